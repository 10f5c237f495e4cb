"""Simple rivals to the SVM, fitted on one training set. Each scores every subject."""

import numpy as np

from svmclass.arrays import Bools, Floats, Ints
from svmclass.svm.fitting.logistic import fit_logistic
from svmclass.svm.fitting.predictions import Predictions, standardised
from svmclass.svm.fitting.subsets import inner_folds
from svmclass.svm.fitting.threshold import best_threshold, snap
from svmclass.svm.kernels.expansion import Points
from svmclass.svm.kernels.residuals import covering, residuals

_MAX_FOR_NEWTON = 100  # columns


def logistic_scores(
    everyone: Points, training: Bools, truth: Bools, blocks: Ints, criterion: str, seed: int
) -> Floats:
    """Centred and re-thresholded, as the SVM is. ``truth`` and ``blocks`` are of ``training``."""
    known, adjusted = (
        everyone.rows(training),
        residuals(everyone.features, everyone.design, training),
    )
    scores, whole = _centred_scores(adjusted, training, truth)
    folds, inner = inner_folds(truth, blocks, np.random.default_rng(seed)), np.zeros(truth.size)
    for fold in range(folds.max() + 1):
        kept = folds != fold
        regressed = kept if known.design is None else covering(known.design, kept)
        adjusted = residuals(known.features, known.design, regressed)
        inner[~kept] = _centred_scores(adjusted, kept, truth[kept], whole)[0][~kept]
    return snap(scores - best_threshold(inner, truth, criterion))


def _centred_scores(
    features: Floats, training: Bools, truth: Bools, start: Floats | None = None
) -> tuple[Floats, Floats | None]:
    """A single column with the sign that training favours; several by logistic regression.

    Also gives a ``start`` for fits on nearly the same subjects.
    """
    features = features - features[training].mean(axis=0)
    known, count = features[training], features.shape[1]
    if count == 1 or np.ptp(truth * 1) == 0:
        # A fitted slope would add only its noise, which reveals who was left out.
        return features @ np.sign(snap(known[truth].sum(axis=0))), None
    if count > _MAX_FOR_NEWTON:
        from sklearn.linear_model import LogisticRegression

        return features @ LogisticRegression(solver="newton-cg").fit(known, truth).coef_[0], None
    # The same model, without the checks that take most of scikit-learn's time on a small table.
    design, ridge = np.column_stack([known, np.ones(truth.size)]), np.append(np.ones(count), 0.0)
    weights = fit_logistic(design, truth * 1.0, ridge=ridge, start=start)
    return features @ weights[:-1], weights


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
