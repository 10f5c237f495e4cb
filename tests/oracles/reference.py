"""The nested analysis as a scikit-learn script would do it, with one libsvm fit for each model.

This module shares no code with svmclass. The tests check svmclass's answers against it, and the
benchmarks time it. Throughout, ``gram`` is the (n, n) matrix of inner products of all the subjects,
and ``training`` and ``held_out`` are boolean masks of shape (n,).
"""

from dataclasses import dataclass
from fractions import Fraction
from itertools import combinations, pairwise

import numpy as np
from scipy.special import logit
from sklearn.kernel_ridge import KernelRidge
from sklearn.linear_model import LogisticRegression
from sklearn.svm import SVC

TIGHT = 1e-10
# Without its cells a kernel is singular, and in float32 libsvm then never converges more closely.
SINGULAR = 1e-7


def centre(kernel):
    """Return the (n, n) kernel after subtracting the subjects' mean in feature space."""
    return kernel - kernel.mean(axis=0) - kernel.mean(axis=1)[:, None] + kernel.mean()


def power_of_two(value):
    """Return the power of two that is nearest to ``value`` on a logarithmic scale."""
    return 2.0 ** round(np.log2(value))


def default_Cs(kernel):
    """Return the five default values of C, scaled by the centred kernel's mean diagonal."""
    return 2.0 ** np.arange(-2, 7, 2) / power_of_two(centre(kernel).diagonal().mean())


def distances(gram):
    """Return the (n, n) squared Euclidean distances between subjects, from their inner products."""
    return gram.diagonal() + gram.diagonal()[:, None] - 2 * gram


def default_gammas(gram):
    """Return the three default RBF gammas, scaled by the median squared distance."""
    median = np.median(distances(gram)[np.triu_indices(len(gram), 1)])
    return np.array([0.25, 1, 4]) / power_of_two(median)


def residual_maker(design, training, weights):
    """Return the (n, n) matrix that turns every subject's values into residuals.

    The regression on ``design``, of shape (n, terms), is fitted by weighted least squares to the
    ``training`` subjects alone.
    """
    root = np.sqrt(weights[training])
    maker = np.eye(len(design))
    maker[:, training] -= design @ np.linalg.pinv(design[training] * root[:, None], 1e-10) * root
    return maker


def split_confounds(confounds):
    """Split the confounds into indicator columns and numeric columns, and find each subject's cell.

    A cell is one combination of the indicators' values. Returns the indicators with an intercept,
    the numeric columns, and an integer cell for each subject.
    """
    columns = np.column_stack([np.ones(len(confounds)), confounds])
    is_numeric = np.array([len(set(column)) > 2 for column in columns.T])
    cells = np.unique(columns[:, ~is_numeric], axis=0, return_inverse=True)[1].ravel()
    return columns[:, ~is_numeric], columns[:, is_numeric], cells


def are_uneven(groups):
    """Return whether the groups differ in how many scans they have."""
    return len(set(np.unique(groups, return_counts=True)[1])) > 1


def cell_spreads(gram, training, cells, groups):
    """Return each subject's design effect, and the variance of the features in the subject's cell.

    The design effect grows with the number of correlated scans in the subject's group. Each cell's
    variance is shrunk towards the pooled variance. Both arrays have shape (n,).
    """
    squared = distances(gram)
    effects = np.ones(len(gram))
    variances = np.zeros(len(gram))
    freedom = np.zeros(len(gram))
    ratios = []
    for cell in set(cells[training]):
        members = np.flatnonzero(training & (cells == cell))
        pairs = list(combinations(members, 2))
        apart = [squared[i, j] for i, j in pairs if groups[i] != groups[j]]
        together = [squared[i, j] for i, j in pairs if groups[i] == groups[j]]
        if not apart:
            continue
        ratios.extend(apart / np.mean(apart))
        variances[members] = np.mean(apart) / 2
        freedom[members] = len(set(groups[members])) - 1
        correlation = max(1 - np.mean(together) / np.mean(apart), 0) if together else 0
        for i in members:
            effects[i] += correlation * (np.sum(groups[members] == groups[i]) - 1)
    prior = 2.5 * max(np.var(ratios), 1e-8)
    pooled = gram.diagonal()[training].mean()
    return effects, (freedom * variances + prior * pooled) / (freedom + prior)


def gram_for_rbf(gram, training, confounds, groups):
    """Return the confound-adjusted Gram matrix from which an RBF kernel is computed.

    It holds the residuals of a weighted regression on the confounds, with the noise that the
    numeric terms absorbed added back.
    """
    indicators, numeric, cells = split_confounds(confounds)
    design = np.hstack([indicators, numeric])

    def fit_covariance(terms, weights):
        terms = terms * training[:, None]
        return terms @ np.linalg.pinv(terms.T @ (terms * weights[:, None]), 1e-13) @ terms.T

    maker = residual_maker(design, training, np.ones(len(gram)))
    adjusted = maker @ gram @ maker.T
    if numeric.size or are_uneven(groups[training]):
        for _ in range(4):
            effects, variances = cell_spreads(adjusted, training, cells, groups)
            weights = 1 / (effects * variances)
            maker = residual_maker(design, training, weights)
            absorbed = fit_covariance(design, weights) - fit_covariance(indicators, weights)
            adjusted = maker @ gram @ maker.T + absorbed
    return adjusted


def cell_weights(gram, training, gamma, confounds, groups):
    """Return each subject's weight in its confound cell's mean score, or None if all are equal.

    Weights differ only for an RBF kernel with confounds, and groups of unequal sizes.
    """
    if gamma is None or confounds is None or not are_uneven(groups[training]):
        return None
    kernel = np.exp(-gamma * distances(gram_for_rbf(gram, training, confounds, groups)))
    return 1 / cell_spreads(kernel, training, split_confounds(confounds)[2], groups)[0]


def kernel_for(gram, training, gamma=None, confounds=None, groups=None, weights=None):
    """Return the (n, n) kernel of all subjects, less the confounds as fitted on ``training``.

    The kernel is linear if ``gamma`` is None, and otherwise RBF.
    """
    ones = np.ones(len(gram))
    if confounds is None:
        # libsvm caches kernels in float32, so it is given centred ones.
        return gram if gamma is None else centre(np.exp(-gamma * distances(gram)))
    if gamma is None:
        maker = residual_maker(np.column_stack([ones, confounds]), training, ones)
        return maker @ gram @ maker.T
    groups = np.arange(len(gram)) if groups is None else groups
    weights = ones if weights is None else weights
    kernel = np.exp(-gamma * distances(gram_for_rbf(gram, training, confounds, groups)))
    indicators, _, cells = split_confounds(confounds)
    large = [cells == cell for cell in set(cells) if np.sum(cells[training] == cell) >= 3]
    maker = residual_maker(np.column_stack([indicators, *large]), training, weights)
    is_new_cell = ~np.isin(cells, cells[training])
    maker[is_new_cell] = residual_maker(indicators, training, weights)[is_new_cell]
    return maker @ kernel @ maker.T


def fit_scores(kernel, y, training, C, tol=TIGHT, weights=None, costs=None):
    """Fit one libsvm model to ``training``, and return all subjects' centred and plain scores.

    Centred scores have the training subjects' mean score, weighted by ``weights``, subtracted.
    ``costs`` are scikit-learn's class weights.
    """
    svm = SVC(kernel="precomputed", C=C, class_weight=costs, tol=tol, max_iter=10_000_000)
    svm.fit(kernel[np.ix_(training, training)], y[training])
    support = np.flatnonzero(training)[svm.support_]
    plain = kernel[:, support] @ svm.dual_coef_[0] + svm.intercept_[0]
    centre = np.average(plain[training], weights=None if weights is None else weights[training])
    return plain - centre, plain


def threshold_of(scores, y, criterion="balance"):
    """Return the best threshold midway between two scores, and its sensitivity plus specificity.

    The criterion "balance" brings the two rates closest together. Any other maximises their sum.
    """
    options = []
    for low, high in pairwise(np.unique(scores)):
        if high - low < 1e-12:  # copies of one scan, which only rounding tells apart
            continue
        cut = (low + high) / 2
        sensitivity = Fraction(int((scores[y] > cut).sum()), int(y.sum()))
        specificity = Fraction(int((scores[~y] < cut).sum()), int((~y).sum()))
        gap, total = abs(sensitivity - specificity), sensitivity + specificity
        options.append(((gap, -total) if criterion == "balance" else (-total, gap), cut, total))
    return min(options)[1:]


@dataclass
class Fold:
    """The held-out scores of one outer fold, with the threshold (``offset``) and C chosen.

    ``score`` is centred and has the threshold subtracted. ``plain_score`` is from an ordinary SVM
    whose C was tuned for accuracy.
    """

    score: np.ndarray
    plain_score: np.ndarray
    offset: float
    C: float


def outer_fold(
    gram, y, held_out, Cs, *, gamma=None, confounds=None, groups=None, criterion="balance",
    tol=TIGHT, centred=True, weights=None, balanced=False,
):  # fmt: skip
    """Tune C and the threshold by leave-one-out on the other subjects, and score ``held_out``.

    Subjects who share a value of ``groups`` leave the inner loop together. ``centred=False``
    thresholds the raw scores, and ``balanced=True`` weights the classes equally. Returns a `Fold`.
    """
    groups = np.arange(y.size) if groups is None else groups
    training = ~held_out
    counts = {side: (y[training] == side).sum() for side in (False, True)}
    costs = {side: training.sum() / (2 * n) for side, n in counts.items()} if balanced else None
    fixed = kernel_for(gram, training, gamma) if confounds is None else None
    if gamma is not None and confounds is not None:
        tol = max(tol, SINGULAR)
    if weights is None:
        weights = cell_weights(gram, training, gamma, confounds, groups)

    def kernel(kept):
        return kernel_for(gram, kept, gamma, confounds, groups, weights) if fixed is None else fixed

    inner = np.zeros((len(Cs), 2, y.size))
    for group in np.unique(groups[training]):
        leaving = groups == group
        own = kernel(training & ~leaving)
        for scores, C in zip(inner, Cs, strict=True):
            fitted = fit_scores(own, y, training & ~leaving, C, tol, weights, costs)
            scores[:, leaving] = np.array(fitted)[:, leaving]
    kind = 0 if centred else 1
    cuts = [threshold_of(scores[kind, training], y[training], criterion) for scores in inner]
    correct = [((scores[1] > 0) == y)[training].sum() for scores in inner]
    best = max(range(len(Cs)), key=lambda k: (cuts[k][1], -k))
    plain = max(range(len(Cs)), key=lambda k: (correct[k], k))
    own, offset = kernel(training), cuts[best][0]
    return Fold(
        fit_scores(own, y, training, Cs[best], tol, weights, costs)[kind][held_out] - offset,
        fit_scores(own, y, training, Cs[plain], tol, costs=costs)[1][held_out],
        offset,
        Cs[best],
    )


def leave_one_out(gram, y, Cs, subjects=None, **options):
    """Return a `Fold` for each of the indices ``subjects`` (by default all), left out alone."""
    everyone = np.arange(y.size)
    chosen = everyone if subjects is None else subjects
    return [outer_fold(gram, y, everyone == subject, Cs, **options) for subject in chosen]


def calibration_slope(y, risk):
    """Return the slope of a logistic regression of ``y`` on the risks' log odds; 1 is ideal."""
    log_odds = logit(np.clip(risk, 1e-6, 1 - 1e-6))
    spread = log_odds.std()
    standard = (log_odds - log_odds.mean())[:, None] / spread
    return unpenalised_logistic().fit(standard, y).coef_[0, 0] / spread


def pair_scores(gram, classes, held_out, Cs=None, **options):
    """Score ``held_out`` with an SVM for each pair of classes, fitted to that pair alone.

    Returns shape (2, held out, pairs): the re-thresholded scores, and then the plain ones.
    """
    folds = []
    for pair in combinations(range(classes.max() + 1), 2):
        members = np.isin(classes, pair)
        own = default_Cs(gram[np.ix_(members, members)]) if Cs is None else Cs
        unused = held_out | ~members
        fold = outer_fold(gram, classes == pair[1], unused, own, **options)
        folds.append([fold.score[held_out[unused]], fold.plain_score[held_out[unused]]])
    return np.transpose(folds, (1, 2, 0))


def voted(scores):
    """Return the class that wins one subject's pairwise votes. The summed scores break a tie."""
    count = round((1 + (1 + 8 * len(scores)) ** 0.5) / 2)
    votes, sums = np.zeros((2, count))
    for (first, second), score in zip(combinations(range(count), 2), scores, strict=True):
        votes[second if score > 0 else first] += 1
        sums[[first, second]] += -score, score
    return max(range(count), key=lambda k: (votes[k], sums[k]))


def ridge_predictions(kernel, y, training, C):
    """Return all subjects' predictions from a centred ``KernelRidge`` fitted to ``training``."""
    kernel = kernel[:, training] - kernel[np.ix_(training, training)].mean(axis=0)
    kernel -= kernel.mean(axis=1, keepdims=True)
    model = KernelRidge(alpha=1 / C, kernel="precomputed")
    mean = y[training].mean()
    return model.fit(kernel[training], y[training] - mean).predict(kernel) + mean


def ridge_fold(gram, y, held_out, Cs, *, gamma=None, confounds=None, groups=None):
    """Tune kernel ridge regression by leave-one-out on the others, and predict ``held_out``.

    Returns a dictionary of the columns that svmclass writes to ``predictions.tsv``.
    """
    groups, training = np.arange(y.size) if groups is None else groups, ~held_out
    inner, means = np.zeros((len(Cs), y.size)), np.zeros(y.size)
    weights = cell_weights(gram, training, gamma, confounds, groups)
    for group in np.unique(groups[training]):
        leaving = groups == group
        kernel = kernel_for(gram, kept := training & ~leaving, gamma, confounds, groups, weights)
        means[leaving] = y[kept].mean()
        for row, C in zip(inner, Cs, strict=True):
            row[leaving] = ridge_predictions(kernel, y, kept, C)[leaving]
    best = ((inner - y)[:, training] ** 2).sum(axis=1).argmin()
    kernel = kernel_for(gram, training, gamma, confounds, groups, weights)
    fitted = ridge_predictions(kernel, y, training, Cs[best])
    predicted = fitted[held_out]
    middle = np.average(fitted[training], weights=None if weights is None else weights[training])
    line = np.polyfit(y[training], (inner[best] - y)[training], 1)
    spread = np.sqrt(((inner[best] - means)[training] ** 2).mean())
    return {
        "predicted": predicted,
        "corrected_gap": predicted - y[held_out] - np.polyval(line, y[held_out]),
        "score": (predicted - middle) / spread,
        "C": np.full(predicted.size, Cs[best]),
    }


def unpenalised_logistic(**options):
    """scikit-learn's logistic regression with no penalty, which 1.10 spells in a new way."""
    has_alpha = "alpha" in LogisticRegression().get_params()
    return LogisticRegression(**({"alpha": 1e-12} if has_alpha else {"C": 1e12}), **options)
