"""Simple rivals to the SVM, on the same folds, centred and re-thresholded as it is."""

from typing import Any

import numpy as np

from svmclass.arrays import Bools, Floats
from svmclass.evaluation.folds import HeldOut, Split, Splitting, pooled
from svmclass.kernels.confounds import covering, residuals
from svmclass.kernels.fold import Fold, Sample
from svmclass.selection.subsets import inner_folds, numbered
from svmclass.selection.threshold import best_threshold, snap
from svmclass.targets import Target


def cross_validate_baseline(
    sample: Sample, target: Target, splitting: Splitting, criterion: str, threads: int = 1
) -> HeldOut:
    """A single column with the sign that training favours; several by logistic regression."""
    positive, blocks = target.values, numbered(splitting.groups, target.size)

    def score(split: Split) -> dict[str, Any]:
        training = split.training
        everyone = Fold(sample.known_to(training), training).points()
        known, truth = everyone.rows(training), positive[training]
        rng = np.random.default_rng(splitting.seed + split.repeat)
        folds, inner = inner_folds(truth, blocks[training], rng), np.zeros(truth.size)
        for fold in range(folds.max() + 1):
            kept = folds != fold
            regressed = kept if known.design is None else covering(known.design, kept)
            adjusted = residuals(known.features, known.design, regressed)
            inner[~kept] = _centred_scores(adjusted, truth, kept)[~kept]
        threshold = best_threshold(inner, truth, criterion)
        adjusted = residuals(everyone.features, everyone.design, training)
        outer = _centred_scores(adjusted, positive, training)
        return {"score": snap(outer[split.held_out] - threshold), "offset": threshold}

    return HeldOut(**pooled(splitting.splits(target), target, score, threads))


def _centred_scores(features: Floats, positive: Bools, training: Bools) -> Floats:
    features = features - features[training].mean(axis=0)
    if features.shape[1] == 1 or np.ptp(positive[training] * 1) == 0:
        # A fitted slope would add only its noise, which reveals who was left out.
        weights = np.sign(snap(features[training & positive].sum(axis=0)))
    else:
        from sklearn.linear_model import LogisticRegression

        solver = "newton-cholesky" if features.shape[1] < 100 else "newton-cg"
        model = LogisticRegression(solver=solver).fit(features[training], positive[training])
        weights = model.coef_[0]
    scores: Floats = features @ weights
    return scores
