"""Simple rivals to the SVM, fitted on one training set. Each scores every subject."""

import numpy as np

from svmclass.arrays import Bools, Floats, Ints
from svmclass.kernels.confounds import covering, residuals
from svmclass.kernels.expansion import Points
from svmclass.selection.predictions import Predictions, standardised
from svmclass.selection.subsets import inner_folds
from svmclass.selection.threshold import best_threshold, snap


def logistic_scores(
    everyone: Points, training: Bools, truth: Bools, blocks: Ints, criterion: str, seed: int
) -> Floats:
    """Centred and re-thresholded, as the SVM is. ``truth`` and ``blocks`` are of ``training``."""
    known = everyone.rows(training)
    folds, inner = inner_folds(truth, blocks, np.random.default_rng(seed)), np.zeros(truth.size)
    for fold in range(folds.max() + 1):
        kept = folds != fold
        regressed = kept if known.design is None else covering(known.design, kept)
        adjusted = residuals(known.features, known.design, regressed)
        inner[~kept] = _centred_scores(adjusted, kept, truth[kept])[~kept]
    adjusted = residuals(everyone.features, everyone.design, training)
    return snap(
        _centred_scores(adjusted, training, truth) - best_threshold(inner, truth, criterion)
    )


def _centred_scores(features: Floats, training: Bools, truth: Bools) -> Floats:
    """A single column with the sign that training favours; several by logistic regression."""
    features = features - features[training].mean(axis=0)
    if features.shape[1] == 1 or np.ptp(truth * 1) == 0:
        # A fitted slope would add only its noise, which reveals who was left out.
        weights = np.sign(snap(features[training][truth].sum(axis=0)))
    else:
        from sklearn.linear_model import LogisticRegression

        solver = "newton-cholesky" if features.shape[1] < 100 else "newton-cg"
        weights = LogisticRegression(solver=solver).fit(features[training], truth).coef_[0]
    scores: Floats = features @ weights
    return scores


def linear_predictions(everyone: Points, training: Bools, truth: Floats) -> Predictions:
    """Ridge regression with a penalty of 1, which is next to none on standardised columns."""
    features = residuals(everyone.features, everyone.design, training)
    features = features - features[training].mean(axis=0)
    known, mean = features[training], truth.mean()
    if known.shape[1] <= len(known):
        weights = np.linalg.solve(known.T @ known + np.eye(known.shape[1]), (truth - mean) @ known)
    else:
        weights = np.linalg.solve(known @ known.T + np.eye(len(known)), truth - mean) @ known
    centred = features @ weights
    spread = centred[training].std()
    return Predictions(
        standardised(centred, spread * (spread > 1e-12 * truth.std())),
        predicted=centred + mean,
        training_mean=np.full(centred.size, mean),
    )
