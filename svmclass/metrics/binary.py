"""How well predictions and scores match the truth."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from svmclass.arrays import Bools, Floats
from svmclass.errors import InputError
from svmclass.metrics.intervals import (
    UNDEFINED,
    Difference,
    Estimate,
    Resampled,
    Sampling,
    pair_difference,
    pair_mean,
    proportion,
    widened,
)
from svmclass.words import listed

# Scores that agree this closely, relative to the largest, differ only by rounding.
_RELATIVE_TIE = 1e-10


@dataclass(frozen=True)
class BinaryMetrics:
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
    sampling = Sampling(None if groups is None else np.asarray(groups), cross_validated)
    return measure(positive, calls, scores, sampling)


def measure(
    positive: Bools, calls: Bools, scores: Floats | None, sampling: Sampling
) -> BinaryMetrics:
    """`binary_metrics` of calls and scores (repeats, n) that are known to be sound."""
    called = calls.mean(axis=0)
    found, cleared = called * positive, (1 - called) * ~positive
    sensitivity = proportion(found, positive, sampling)
    specificity = proportion(cleared, ~positive, sampling)
    return BinaryMetrics(
        accuracy=proportion(found + cleared, np.ones(positive.size), sampling),
        sensitivity=sensitivity,
        specificity=specificity,
        balanced_accuracy=_balanced(sensitivity, specificity, found + cleared, positive, sampling),
        ppv=proportion(found, called, sampling),
        npv=proportion(cleared, 1 - called, sampling),
        auc=UNDEFINED if scores is None else pair_mean(wins(positive, scores), positive, sampling),
    )


def _class_means(values: Floats, positive: Bools, sampling: Sampling) -> Resampled | None:
    """The mean of the two classes' means, in each resample of the groups."""
    first, second = (sampling.totals(values * side, side) for side in (positive, ~positive))
    if first is None or second is None:
        return None
    return first[0] * second[1] + second[0] * first[1], 2 * first[1] * second[1]


def _balanced(
    first: Estimate, second: Estimate, correct: Floats, positive: Bools, sampling: Sampling
) -> Estimate:
    if not (first.is_defined and second.is_defined):
        return UNDEFINED
    resampled = _class_means(correct, positive, sampling)
    exact = (Estimate(r.value, r.exact_low or 0.0, r.exact_high or 1.0) for r in (first, second))
    independent = widened(_mean_of_two(*exact), resampled)
    if not sampling.cross_validated:
        return independent.with_exact(independent)
    rates = ((first.value, positive.sum()), (second.value, (~positive).sum()))
    variance = sum(abs(rate * (1 - rate)) / count for rate, count in rates) / 4
    estimate = sampling.covering_normal(_mean_of_two(first, second), variance, resampled)
    return estimate.with_exact(independent)


def _mean_of_two(first: Estimate, second: Estimate) -> Estimate:
    """Combine two independent intervals by squaring and adding their half-widths (Newcombe)."""
    value = (first.value + second.value) / 2
    below = np.hypot(first.value - first.low, second.value - second.low) / 2
    above = np.hypot(first.high - first.value, second.high - second.value) / 2
    return Estimate(value, float(value - below), float(value + above))


def wins(positive: Bools, scores: Floats) -> Floats:
    """(positives, negatives): the share of repeats in which a pair is ranked rightly, ties half."""
    rows = np.atleast_2d(scores)
    total = np.zeros((positive.sum(), (~positive).sum()))
    for row in rows:
        lead = row[positive, None] - row[~positive]
        total += np.sign(lead) * (np.abs(lead) > _RELATIVE_TIE * np.abs(row).max())
    return (total / len(rows) + 1) / 2


def auc_value(positive: Bools, scores: Floats) -> float:
    """The mean over repeats, with no interval."""
    return float(wins(positive, scores).mean())


def column_auc(positive: Bools, values: Floats) -> float:
    """Of data, whose ties are exact: by sorting, which is quicker than a table of all pairs."""
    others, cases = np.sort(values[~positive]), values[positive]
    below = others.searchsorted(cases) + others.searchsorted(cases, "right")
    return float(below.mean() / (2 * others.size))


def balanced_accuracy_value(positive: Bools, scores: Floats) -> float:
    """The mean over repeats, with no interval."""
    calls = np.atleast_2d(scores) > 0
    return float(calls[:, positive].mean() + 1 - calls[:, ~positive].mean()) / 2


def auc_difference(
    positive: Bools, scores: Floats, rival: Floats, sampling: Sampling
) -> Difference:
    """The AUC of ``scores`` less that of ``rival`` on the same subjects."""
    return pair_difference(wins(positive, scores) - wins(positive, rival), positive, sampling)


def balanced_accuracy_difference(
    positive: Bools, scores: Floats, rival: Floats, sampling: Sampling
) -> Difference:
    """Likewise. Each class gets one more disagreement, so that few give no false certainty.

    That is Agresti and Min's adjustment of the variance.
    """
    ours, theirs = (((np.atleast_2d(one) > 0) == positive).mean(axis=0) for one in (scores, rival))
    sides = [(ours - theirs)[side] for side in (positive, ~positive)]
    variance = sum((side.size * side.var() + 1) / (2 * side.size) ** 2 for side in sides)
    resampled = _class_means(ours - theirs, positive, sampling)
    value = float(np.mean([side.mean() for side in sides]))
    return Difference.normal(value, sampling.variance(variance, resampled))
