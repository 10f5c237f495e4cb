"""How well predictions and scores match the truth."""

import math
from collections.abc import Iterable, Sequence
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
    proportion,
    widened,
)
from svmclass.metrics.pairs import wins
from svmclass.words import listed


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
        balanced_accuracy=balanced(
            [sensitivity, specificity], found + cleared, [positive, ~positive], sampling
        ),
        ppv=proportion(found, called, sampling),
        npv=proportion(cleared, 1 - called, sampling),
        auc=UNDEFINED if scores is None else wins(positive, scores).auc(sampling),
    )


def mean_of_ratios(ratios: Iterable[Resampled | None]) -> Resampled | None:
    """In each resample of the groups that defines them all, if any does."""
    if not (found := [one for one in ratios if one is not None]):
        return None
    numerators, denominators = np.array(found).swapaxes(0, 1)
    if not (defined := (denominators > 0).all(axis=0)).any():
        return None
    return (numerators / np.where(defined, denominators, 1)).mean(axis=0), defined * 1.0


def _class_means(values: Floats, classes: Sequence[Bools], sampling: Sampling) -> Resampled | None:
    return mean_of_ratios(sampling.totals(values * side, side) for side in classes)


def balanced(
    recalls: Sequence[Estimate], correct: Floats, classes: Sequence[Bools], sampling: Sampling
) -> Estimate:
    """The mean of the classes' recalls."""
    if not all(recall.is_defined for recall in recalls):
        return UNDEFINED
    resampled = _class_means(correct, classes, sampling)
    exact = [Estimate(r.value, r.exact_low or 0.0, r.exact_high or 1.0) for r in recalls]
    independent = widened(_mean_of(exact), resampled)
    if not sampling.cross_validated:
        return independent.with_exact(independent)
    rates = zip((recall.value for recall in recalls), classes, strict=True)
    variance = sum(abs(rate * (1 - rate)) / side.sum() for rate, side in rates) / len(classes) ** 2
    return sampling.covering_normal(_mean_of(recalls), variance, resampled).with_exact(independent)


def _mean_of(estimates: Sequence[Estimate]) -> Estimate:
    """Combine independent intervals by squaring and adding their half-widths (Newcombe)."""
    value = sum(one.value for one in estimates) / len(estimates)
    below = math.hypot(*(one.value - one.low for one in estimates)) / len(estimates)
    above = math.hypot(*(one.high - one.value for one in estimates)) / len(estimates)
    return Estimate(value, value - below, value + above)


def auc_value(positive: Bools, scores: Floats) -> float:
    """The mean over repeats, with no interval."""
    return wins(positive, scores).unweighted_mean()


def column_auc(positive: Bools, values: Floats) -> float:
    """Of data, whose ties are exact: by sorting, which is quicker than a table of all pairs."""
    others, cases = np.sort(values[~positive]), values[positive]
    below = others.searchsorted(cases) + others.searchsorted(cases, "right")
    return float(below.mean() / (2 * others.size))


def balanced_accuracy_value(positive: Bools, scores: Floats) -> float:
    """The mean over repeats, with no interval."""
    calls = np.atleast_2d(scores) > 0
    found, alarms = calls[:, positive], calls[:, ~positive]
    return float(found.sum() / found.size + 1 - alarms.sum() / alarms.size) / 2


def auc_difference(
    positive: Bools, scores: Floats, rival: Floats, sampling: Sampling
) -> Difference:
    """The AUC of ``scores`` less that of ``rival`` on the same subjects."""
    return wins(positive, scores).less(wins(positive, rival)).difference(sampling)


def balanced_difference(leads: Floats, classes: Sequence[Bools], sampling: Sampling) -> Difference:
    """In balanced accuracy, from how much more often each subject is called rightly.

    Each class gets one more disagreement, so that few give no false certainty (Agresti and Min).
    """
    sides = [leads[side] for side in classes]
    variance = sum((side.size * side.var() + 1) / (len(sides) * side.size) ** 2 for side in sides)
    value = float(np.mean([side.mean() for side in sides]))
    resampled = _class_means(leads, classes, sampling)
    return Difference.normal(value, sampling.variance(variance, resampled))
