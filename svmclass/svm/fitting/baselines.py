"""The baseline models that an SVM is compared with: logistic regression and ridge regression."""

import numpy as np

from svmclass.arrays import Bools, Floats, Ints
from svmclass.svm.fitting.logistic import fit_logistic
from svmclass.svm.fitting.predictions import Predictions, standardised
from svmclass.svm.fitting.subsets import inner_folds
from svmclass.svm.fitting.threshold import best_threshold, snap
from svmclass.svm.kernels.expansion import Points
from svmclass.svm.kernels.residuals import covering, residuals

_MAX_COLUMNS_FOR_NEWTON = 100


def logistic_scores(
    everyone: Points, training: Bools, truth: Bools, group_ids: Ints, criterion: str, seed: int
) -> Floats:
    """Fit the logistic baseline on the training subjects, and return every subject's score.

    The scores are centred and re-thresholded in an inner loop, as the SVM's are.

    Parameters
    ----------
    everyone : Points
        The features and confounds of all subjects, training and held out.
    training : bool array of shape (n_subjects,)
        The subjects to fit on.
    truth : bool array of shape (n_training,)
        Which training subjects are positive.
    group_ids : int array of shape (n_training,)
        Training subjects with the same value stay in one inner fold.
    criterion : str
        How the threshold is chosen; see `best_cuts`.
    seed : int
        Seeds the inner folds.

    Returns
    -------
    ndarray of shape (n_subjects,)
        Scores, of which those above zero predict the positive class.
    """
    training_points = everyone.rows(training)
    design = training_points.design
    adjusted = residuals(everyone.features, everyone.design, training)
    scores, warm_start = _centred_scores(adjusted, training, truth)

    folds = inner_folds(truth, group_ids, np.random.default_rng(seed))
    inner_scores = np.zeros(truth.size)
    for fold in range(folds.max() + 1):
        kept = folds != fold
        regressed = kept if design is None else covering(design, kept)
        adjusted = residuals(training_points.features, design, regressed)
        fold_scores, _ = _centred_scores(adjusted, kept, truth[kept], warm_start)
        inner_scores[~kept] = fold_scores[~kept]
    return snap(scores - best_threshold(inner_scores, truth, criterion))


def _centred_scores(
    features: Floats, training: Bools, truth: Bools, start: Floats | None = None
) -> tuple[Floats, Floats | None]:
    """Return every subject's logistic-regression score, centred on the training subjects.

    A single feature is its own score, with the sign that the training subjects favour. The second
    result is the fitted weights, or None; they are a good ``start`` for nearly the same subjects.
    """
    features = features - features[training].mean(axis=0)
    training_features = features[training]
    n_features = features.shape[1]
    has_one_class = np.ptp(truth.astype(int)) == 0
    if n_features == 1 or has_one_class:
        # A fitted slope would add only its noise, which reveals who was left out.
        return features @ np.sign(snap(training_features[truth].sum(axis=0))), None
    if n_features > _MAX_COLUMNS_FOR_NEWTON:
        from sklearn.linear_model import LogisticRegression

        model = LogisticRegression(solver="newton-cg").fit(training_features, truth)
        return features @ model.coef_[0], None
    # This is the same model, without the checks that take most of scikit-learn's time on a small
    # table. The intercept comes last and is not penalised.
    design = np.column_stack([training_features, np.ones(truth.size)])
    ridge = np.append(np.ones(n_features), 0.0)
    weights = fit_logistic(design, truth.astype(float), ridge=ridge, start=start)
    return features @ weights[:-1], weights


def linear_predictions(everyone: Points, training: Bools, truth: Floats) -> Predictions:
    """Fit the linear baseline on the training subjects, and return every subject's prediction.

    The model is ridge regression with a penalty of 1, which is next to none on standardised
    columns. ``training`` is a mask over ``everyone``, and ``truth`` has the training subjects'
    values, shape (n_training,).
    """
    features = residuals(everyone.features, everyone.design, training)
    features = features - features[training].mean(axis=0)
    X = features[training]
    n_training, n_features = X.shape
    mean = truth.mean()
    if n_features <= n_training:
        weights = np.linalg.solve(X.T @ X + np.eye(n_features), (truth - mean) @ X)
    else:
        weights = np.linalg.solve(X @ X.T + np.eye(n_training), truth - mean) @ X
    centred = features @ weights
    spread = centred[training].std()
    varies = spread > 1e-12 * truth.std()
    return Predictions(
        standardised(centred, spread if varies else 0.0),
        predicted=centred + mean,
        training_mean=np.full(centred.size, mean),
    )
