"""How well predictions and scores match the truth."""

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
    """Fractions, each with ``value``, ``low`` and ``high``."""

    accuracy: Estimate
    sensitivity: Estimate
    specificity: Estimate
    balanced_accuracy: Estimate
    ppv: Estimate
    npv: Estimate
    auc: Estimate


def as_positive(labels: ArrayLike, name: str) -> Bools:
    """Who is positive. Other codings are refused, since they leave that to a guess."""
    values = np.asarray(labels)
    found = set(values.ravel().tolist())
    if not found or not (found <= {0, 1} or found <= {-1, 1}):
        raise InputError(
            f"{name} must be booleans, 0 and 1, or -1 and +1, but holds "
            f"{listed(sorted(map(repr, found)), 5) or 'nothing'}. Pass labels == positive_class."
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
    """Sensitivity, specificity and the rest, with 95% intervals.

    Parameters
    ----------
    truth : array of shape (n,)
        Booleans, 0 and 1, or -1 and +1.
    predicted : array of shape (n,) or (repeats, n)
        Repeats are averaged, and the intervals still count n subjects.
    score : array shaped like ``predicted``, optional
        For the AUC.
    groups : array of shape (n,), optional
        Widens each interval to cover a bootstrap over groups.
    cross_validated : bool
        Allow for folds that trained on each other's subjects. Otherwise the intervals of
        proportions are exact; either way, ``exact_low`` and ``exact_high`` are.
    folds : int, optional
        The number of folds, if ``cross_validated`` and not by leave-one-out. The upper limits
        then allow for the final model having more training subjects than the folds' models.

    Examples
    --------
    >>> found = binary_metrics([1] * 11 + [0] * 23, [1] * 9 + [0] * 21 + [1] * 4).sensitivity
    >>> f"{found.value:.1%} ({found.low:.1%} to {found.high:.1%})"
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
    return measure(positive, calls, scores, sampling)


def measure(
    positive: Bools,
    calls: Bools,
    scores: Floats | None,
    sampling: Sampling,
    weighting: Weighting = UNWEIGHTED,
) -> BinaryMetrics:
    """`binary_metrics` of calls and scores (repeats, n) that are known to be sound."""
    weights = weighting.of_subjects([positive, ~positive])

    def rate(hits: Floats, among: Floats | Bools) -> Rate:
        return Rate(hits, among, sampling, weights)

    called = calls.mean(axis=0)
    found = called * positive
    cleared = (1 - called) * ~positive
    sensitivity = rate(found, positive)
    specificity = rate(cleared, ~positive)
    auc = UNDEFINED
    if scores is not None:
        auc = wins(positive, scores, weighting.of_pairs(positive)).auc(sampling)
    return BinaryMetrics(
        accuracy=rate(found + cleared, np.ones(positive.size)).estimate,
        sensitivity=sensitivity.estimate,
        specificity=specificity.estimate,
        balanced_accuracy=balanced([sensitivity, specificity], sampling),
        ppv=rate(found, called).estimate,
        npv=rate(cleared, 1 - called).estimate,
        auc=auc,
    )


def auc_value(positive: Bools, scores: Floats, weighting: Weighting = UNWEIGHTED) -> float:
    """The mean AUC over repeats, with no interval."""
    return wins(positive, scores, weighting.of_pairs(positive)).mean()


def column_auc(positive: Bools, values: Floats) -> float:
    """Of data, whose ties are exact: by sorting, which is quicker than a table of all pairs."""
    others, cases = np.sort(values[~positive]), values[positive]
    below = others.searchsorted(cases) + others.searchsorted(cases, "right")
    return float(below.mean() / (2 * others.size))


def balanced_accuracy_value(
    positive: Bools, scores: Floats, weighting: Weighting = UNWEIGHTED
) -> float:
    """The mean balanced accuracy over repeats, with no interval."""
    correct = ((np.atleast_2d(scores) > 0) == positive).mean(axis=0)
    return mean_recall(correct, [positive, ~positive], weighting)


def auc_difference(
    positive: Bools,
    scores: Floats,
    rival: Floats,
    sampling: Sampling,
    weighting: Weighting = UNWEIGHTED,
) -> Difference:
    """The AUC of ``scores`` less that of ``rival`` on the same subjects."""
    ours = wins(positive, scores, weighting.of_pairs(positive))
    return ours.less(wins(positive, rival)).difference(sampling)
