"""Rates of correct classification, such as sensitivity, and their mean over the classes."""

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
    """The proportion of some subjects who are classified correctly, such as a sensitivity."""

    @cached_property
    def effective_size(self) -> float:
        """The number of independent subjects that would estimate this rate as precisely."""
        size = min(self.size, self.sampling.independent_size(self.weighted(self.among)))
        binomial = self.value * (1 - self.value) / self.size
        return effective_size(self.value, larger_variance(binomial, self.resampled), size, size)

    @property
    @override
    def estimate(self) -> Estimate:
        """The rate with its exact interval, or with `held_out_interval` if cross-validated."""
        if not self.size:
            return UNDEFINED
        if not self.sampling.cross_validated:
            return self.exact.with_exact(self.exact)
        return held_out_interval(self.value, self.effective_size).with_exact(self.exact)


def mean_of_ratios(ratios: Iterable[Resampled | None]) -> Resampled | None:
    """Return the mean of several ratios in each bootstrap of the groups, or None without groups.

    A resample in which any ratio is undefined gets a denominator of zero.
    """
    resampled = [ratio for ratio in ratios if ratio is not None]
    if not resampled:
        return None
    numerators, denominators = np.array(resampled).swapaxes(0, 1)
    defined = (denominators > 0).all(axis=0)
    if not defined.any():
        return None
    return (numerators / np.where(defined, denominators, 1)).mean(axis=0), defined * 1.0


def mean_recall(correct: Floats, classes: Sequence[Bools], weighting: Weighting) -> float:
    """Return the balanced accuracy, with no interval.

    ``correct`` (n_subjects,) is the share of repeats in which each subject is classified correctly,
    and ``classes`` has a mask of the subjects for each class.
    """
    weights = weighting.of_subjects(classes)
    counted = np.array(classes) * (1.0 if weights is None else weights)
    return float((counted @ correct / counted.sum(axis=1)).mean())


def balanced(recalls: Sequence[Rate], sampling: Sampling) -> Estimate:
    """Return the balanced accuracy, which is the mean of the classes' recalls, with an interval."""
    if not all(recall.size for recall in recalls):
        return UNDEFINED
    resampled = mean_of_ratios(recall.resampled for recall in recalls)
    exact = widened(_mean_of([recall.exact for recall in recalls]), resampled)
    if not sampling.cross_validated:
        return exact.with_exact(exact)
    size = pooled_size([recall.effective_size for recall in recalls])
    held_out = held_out_interval(exact.value, size, 1 / len(recalls), sampling.folds)
    combined = _mean_of([recall.estimate for recall in recalls])
    return replace(held_out, low=min(held_out.low, combined.low)).with_exact(exact)


def _mean_of(estimates: Sequence[Estimate]) -> Estimate:
    """Average independent estimates, adding their half-widths in quadrature (Newcombe)."""
    value = sum(part.value for part in estimates) / len(estimates)
    below = math.hypot(*(part.value - part.low for part in estimates)) / len(estimates)
    above = math.hypot(*(part.high - part.value for part in estimates)) / len(estimates)
    return Estimate(value, value - below, value + above)


def balanced_difference(
    leads: Floats, classes: Sequence[Bools], sampling: Sampling, weights: Floats | None = None
) -> Difference:
    """Return the paired difference between two models' balanced accuracies.

    Each class gets one more disagreement, so that few give no false certainty (Agresti and Min).

    Parameters
    ----------
    leads : array of shape (n_subjects,)
        The share of repeats in which the first model is right, minus that of the second.
    classes : sequence of bool arrays of shape (n_subjects,)
        The subjects of each class.
    sampling : Sampling
        How the subjects' results depend on each other.
    weights : array of shape (n_subjects,), optional
        Each subject's weight.

    Returns
    -------
    Difference
    """
    shares = np.array(classes) * (1.0 if weights is None else weights)
    shares /= shares.sum(axis=1, keepdims=True)
    means = shares @ leads
    scatter = (shares**2 * (leads - means[:, None]) ** 2).sum()
    one_more = ((shares**2).sum(axis=1) ** 2).sum()
    resampled = mean_of_ratios(sampling.totals(leads * in_class, in_class) for in_class in shares)
    variance = sampling.variance(float(scatter + one_more) / len(classes) ** 2, resampled)
    return Difference.normal(float(means.mean()), variance)
