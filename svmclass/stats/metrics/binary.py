"""Metrics of binary classification: sensitivity, specificity, the AUC and others."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from svmclass.arrays import Bools, Floats
from svmclass.errors import InputError
from svmclass.stats.figures import Metrics
from svmclass.stats.metrics.intervals import UNDEFINED, Difference, Estimate, Sampling
from svmclass.stats.metrics.pairs import wins
from svmclass.stats.metrics.rates import Rate, balanced, mean_recall
from svmclass.stats.metrics.weighting import UNWEIGHTED, Weighting
from svmclass.words import listed


@dataclass(frozen=True)
class BinaryMetrics(Metrics):
    """The performance of a binary classifier, as fractions with 95% intervals.

    Attributes
    ----------
    accuracy, sensitivity, specificity : Estimate
        The share of all, of positive and of negative subjects who are classified correctly. Like
        every attribute, each has a ``value`` and the limits ``low`` and ``high``.
    balanced_accuracy : Estimate
        The mean of sensitivity and specificity.
    ppv, npv : Estimate
        The positive and negative predictive values, at the sample's prevalence.
    auc : Estimate
        The area under the ROC curve. It is NaN if there were no scores.
    """

    accuracy: Estimate
    sensitivity: Estimate
    specificity: Estimate
    balanced_accuracy: Estimate
    ppv: Estimate
    npv: Estimate
    auc: Estimate


def as_positive(labels: ArrayLike, name: str) -> Bools:
    """Return labels as booleans, given booleans, 0 and 1, or -1 and +1.

    Other codings are refused, since they leave the positive class to a guess. ``name`` is what the
    message calls the labels.
    """
    values = np.asarray(labels)
    distinct = set(values.ravel().tolist())
    if not distinct or not (distinct <= {0, 1} or distinct <= {-1, 1}):
        raise InputError(
            f"{name} must be booleans, 0 and 1, or -1 and +1, but holds "
            f"{listed(sorted(map(repr, distinct)), 5) or 'nothing'}. Pass labels == positive_class."
        )
    positive: Bools = values == 1
    return positive


def binary_metrics(
    truth: ArrayLike,
    predicted: ArrayLike,
    score: ArrayLike | None = None,
    *,
    groups: ArrayLike | None = None,
    cross_validated: bool = False,
    folds: int | None = None,
) -> BinaryMetrics:
    """Compute sensitivity, specificity, the AUC and related metrics, with 95% intervals.

    Parameters
    ----------
    truth : array-like of shape (n_subjects,)
        The true classes: booleans, 0 and 1, or -1 and +1. True and 1 are positive.
    predicted : array-like of shape (n_subjects,) or (n_repeats, n_subjects)
        The predicted classes, in any of those codings. Repeats of a cross-validation are averaged,
        and the intervals still count each subject once.
    score : array-like shaped like ``predicted``, optional
        Continuous scores, higher for the positive class. Without them the AUC is NaN.
    groups : array-like of shape (n_subjects,), optional
        Subjects with the same value, such as scans of one person, are not independent. Each
        interval is widened to cover a bootstrap over the groups.
    cross_validated : bool, default=False
        Whether the predictions are held-out ones. The intervals then allow for folds that trained
        on each other's subjects. Otherwise those of proportions are exact (Clopper-Pearson). Either
        way, ``exact_low`` and ``exact_high`` are the exact limits.
    folds : int, optional
        The number of folds, if ``cross_validated`` and not by leave-one-out. The upper limits then
        allow for the final model having more training subjects than the folds' models.

    Returns
    -------
    BinaryMetrics
        ``accuracy``, ``sensitivity``, ``specificity``, ``balanced_accuracy``, ``ppv``, ``npv`` and
        ``auc``. Each has a ``value``, ``low`` and ``high``, which are NaN where undefined.

    Raises
    ------
    InputError
        If the classes have another coding, the shapes disagree, a score is not finite, or ``folds``
        is below 2 or is given without ``cross_validated``.

    Examples
    --------
    >>> rate = binary_metrics([1] * 11 + [0] * 23, [1] * 9 + [0] * 21 + [1] * 4).sensitivity
    >>> f"{rate.value:.1%} ({rate.low:.1%} to {rate.high:.1%})"
    '81.8% (48.2% to 97.7%)'
    """
    positive = as_positive(truth, "truth")
    calls = np.atleast_2d(as_positive(predicted, "predicted"))
    scores = None if score is None else np.atleast_2d(np.asarray(score, float))
    if positive.shape != calls.shape[1:] or (scores is not None and scores.shape != calls.shape):
        raise InputError("truth, predicted and score must have an entry for each subject.")
    if scores is not None and not np.isfinite(scores).all():
        raise InputError("score holds NaN or infinity.")
    if folds is not None and not (cross_validated and folds >= 2):
        raise InputError("folds must be 2 or more, and needs cross_validated=True.")
    sampling = Sampling(None if groups is None else np.asarray(groups), cross_validated, folds)
    return measure_binary(positive, calls, scores, sampling)


def measure_binary(
    positive: Bools,
    calls: Bools,
    scores: Floats | None,
    sampling: Sampling,
    weighting: Weighting = UNWEIGHTED,
) -> BinaryMetrics:
    """Compute the metrics of `binary_metrics`, from arrays that need no checking.

    ``positive`` has the shape (n_subjects,). The predicted classes ``calls`` and any ``scores``
    have the shape (n_repeats, n_subjects).
    """
    weights = weighting.of_subjects([positive, ~positive])

    def rate(hits: Floats, among: Floats | Bools) -> Rate:
        return Rate(hits, among, sampling, weights)

    called_positive = calls.mean(axis=0)
    true_positives = called_positive * positive
    true_negatives = (1 - called_positive) * ~positive
    sensitivity = rate(true_positives, positive)
    specificity = rate(true_negatives, ~positive)
    auc = UNDEFINED
    if scores is not None:
        auc = wins(positive, scores, weighting.of_pairs(positive)).auc(sampling)
    return BinaryMetrics(
        accuracy=rate(true_positives + true_negatives, np.ones(positive.size)).estimate,
        sensitivity=sensitivity.estimate,
        specificity=specificity.estimate,
        balanced_accuracy=balanced([sensitivity, specificity], sampling),
        ppv=rate(true_positives, called_positive).estimate,
        npv=rate(true_negatives, 1 - called_positive).estimate,
        auc=auc,
    )


def auc_value(positive: Bools, scores: Floats, weighting: Weighting = UNWEIGHTED) -> float:
    """Return the AUC of scores (n_repeats, n_subjects), averaged over repeats, with no interval."""
    return wins(positive, scores, weighting.of_pairs(positive)).mean()


def column_auc(positive: Bools, values: Floats) -> float:
    """Return the AUC with which one column of data (n_subjects,) separates two classes.

    Ties in data are exact, so this can sort, which is quicker than comparing all pairs.
    """
    negatives = np.sort(values[~positive])
    positives = values[positive]
    below = negatives.searchsorted(positives) + negatives.searchsorted(positives, "right")
    return float(below.mean() / (2 * negatives.size))


def balanced_accuracy_value(
    positive: Bools, scores: Floats, weighting: Weighting = UNWEIGHTED
) -> float:
    """Return the balanced accuracy of ``scores > 0``, averaged over repeats, with no interval."""
    correct = ((np.atleast_2d(scores) > 0) == positive).mean(axis=0)
    return mean_recall(correct, [positive, ~positive], weighting)


def auc_difference(
    positive: Bools,
    scores: Floats,
    baseline: Floats,
    sampling: Sampling,
    weighting: Weighting = UNWEIGHTED,
) -> Difference:
    """Return the AUC of ``scores`` minus that of ``baseline``, with DeLong's paired test.

    Both have the shape (n_repeats, n_subjects), and are of the same subjects.
    """
    model_wins = wins(positive, scores, weighting.of_pairs(positive))
    return model_wins.less(wins(positive, baseline)).difference(sampling)
