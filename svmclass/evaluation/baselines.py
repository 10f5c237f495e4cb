"""Simple rivals to the SVM, on the same folds, centred and re-thresholded as it is."""

from typing import Any

import numpy as np

from svmclass.arrays import Bools, Floats
from svmclass.evaluation.folds import HeldOut, Splitting, score_folds
from svmclass.kernels.coding import Columns
from svmclass.kernels.confounds import covering, residuals
from svmclass.kernels.expansion import Points
from svmclass.kernels.fold import Sample
from svmclass.selection.subsets import inner_folds, numbered
from svmclass.selection.threshold import best_threshold, snap


def cross_validate_baseline(
    table: Columns,
    positive: Bools,
    splitting: Splitting,
    criterion: str,
    design: Floats | None = None,
    threads: int = 1,
) -> HeldOut:
    """A single feature with the sign that training favours; several by logistic regression."""
    sample, blocks = Sample(None, table, design), numbered(splitting.groups, positive.size)

    def score(training: Bools, repeat: int) -> dict[str, Any]:
        features = sample.coded_table(training, "standard").features
        own, truth = Points(features, design).rows(training), positive[training]
        rng = np.random.default_rng(splitting.seed + repeat)
        folds, inner = inner_folds(truth, blocks[training], rng), np.zeros(truth.size)
        for fold in range(folds.max() + 1):
            kept = folds != fold
            regressed = kept if own.design is None else covering(own.design, kept)
            adjusted = residuals(own.features, own.design, regressed)
            inner[~kept] = _centred_scores(adjusted, truth, kept)[~kept]
        threshold = best_threshold(inner, truth, criterion)
        outer = _centred_scores(residuals(features, design, training), positive, training)
        return {"score": snap(outer[~training] - threshold), "offset": threshold}

    return HeldOut(**score_folds(splitting.folds(positive), positive, score, threads))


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
