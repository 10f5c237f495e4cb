"""Rates of right calls, such as sensitivity, and their mean over the classes."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from typing_extensions import override

from svmclass.arrays import Bools, Floats
from svmclass.stats.metrics.held_out import effective_size, held_out_interval, pooled_size
from svmclass.stats.metrics.intervals import (
    UNDEFINED,
    Difference,
    Estimate,
    Proportion,
    Resampled,
    Sampling,
    larger_variance,
    widened,
)
from svmclass.stats.metrics.weighting import Weighting


@dataclass(frozen=True)
class Rate(Proportion):
    """The share of some subjects who are called rightly."""

    @cached_property
    def effective_size(self) -> float:
        """The number of independent results that it is worth."""
        size = min(self.size, self.sampling.independent_size(self.weighted(self.among)))
        binomial = self.value * (1 - self.value) / self.size
        return effective_size(self.value, larger_variance(binomial, self.resampled), size, size)

    @property
    @override
    def estimate(self) -> Estimate:
        """The rate with the exact interval or, if it is cross-validated, that of held-out rates."""
        if not self.size:
            return UNDEFINED
        if not self.sampling.cross_validated:
            return self.exact.with_exact(self.exact)
        return held_out_interval(self.value, self.effective_size).with_exact(self.exact)


def mean_of_ratios(ratios: Iterable[Resampled | None]) -> Resampled | None:
    """The mean of some ratios, in each resample of the groups that defines them all."""
    if not (found := [one for one in ratios if one is not None]):
        return None
    numerators, denominators = np.array(found).swapaxes(0, 1)
    if not (defined := (denominators > 0).all(axis=0)).any():
        return None
    return (numerators / np.where(defined, denominators, 1)).mean(axis=0), defined * 1.0


def mean_recall(correct: Floats, classes: Sequence[Bools], weighting: Weighting) -> float:
    """Balanced accuracy with no interval, from how often each subject is called rightly."""
    weights = weighting.of_subjects(classes)
    counted = np.array(classes) * (1.0 if weights is None else weights)
    return float((counted @ correct / counted.sum(axis=1)).mean())


def balanced(recalls: Sequence[Rate], sampling: Sampling) -> Estimate:
    """Balanced accuracy: the mean of the classes' recalls."""
    if not all(recall.size for recall in recalls):
        return UNDEFINED
    resampled = mean_of_ratios(recall.resampled for recall in recalls)
    exact = widened(_mean_of([recall.exact for recall in recalls]), resampled)
    if not sampling.cross_validated:
        return exact.with_exact(exact)
    size = pooled_size([recall.effective_size for recall in recalls])
    found = held_out_interval(exact.value, size, 1 / len(recalls), sampling.folds)
    combined = _mean_of([recall.estimate for recall in recalls])
    return replace(found, low=min(found.low, combined.low)).with_exact(exact)


def _mean_of(estimates: Sequence[Estimate]) -> Estimate:
    """Combine independent intervals by squaring and adding their half-widths (Newcombe)."""
    value = sum(one.value for one in estimates) / len(estimates)
    below = math.hypot(*(one.value - one.low for one in estimates)) / len(estimates)
    above = math.hypot(*(one.high - one.value for one in estimates)) / len(estimates)
    return Estimate(value, value - below, value + above)


def balanced_difference(
    leads: Floats, classes: Sequence[Bools], sampling: Sampling, weights: Floats | None = None
) -> Difference:
    """A difference in balanced accuracy, from how much more often each subject is called rightly.

    Each class gets one more disagreement, so that few give no false certainty (Agresti and Min).
    """
    shares = np.array(classes) * (1.0 if weights is None else weights)
    shares /= shares.sum(axis=1, keepdims=True)
    means = shares @ leads
    scatter = (shares**2 * (leads - means[:, None]) ** 2).sum()
    one_more = ((shares**2).sum(axis=1) ** 2).sum()
    resampled = mean_of_ratios(sampling.totals(leads * own, own) for own in shares)
    variance = sampling.variance(float(scatter + one_more) / len(classes) ** 2, resampled)
    return Difference.normal(float(means.mean()), variance)
