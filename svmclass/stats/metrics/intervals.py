"""Estimates with 95% intervals. Each takes one entry a subject, so repeats add no confidence."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from scipy.special import betaincinv, ndtr, ndtri

from svmclass.arrays import Bools, Floats
from svmclass.svm.fitting.subsets import numbered

ALPHA = 0.05  # the largest p-value that counts as a finding
Z = float(ndtri(0.975))
_RESAMPLES = 2000
NO_SPREAD = 1e-24  # a variance that is only rounding


@dataclass(frozen=True)
class Estimate:
    """A value and its 95% interval; NaN where the data do not define it."""

    value: float
    low: float
    high: float
    # Of a proportion: Clopper and Pearson's interval, which takes the results as independent.
    exact_low: float | None = None
    exact_high: float | None = None

    @property
    def is_defined(self) -> bool:
        """Whether there is a value, with or without an interval."""
        return not np.isnan(self.value)

    def covering(self, other: "Estimate") -> Self:
        """With its interval stretched over another's."""
        return replace(self, low=min(self.low, other.low), high=max(self.high, other.high))

    def with_exact(self, exact: "Estimate") -> Self:
        """With the exact interval beside its own."""
        return replace(self, exact_low=exact.low, exact_high=exact.high)


@dataclass(frozen=True)
class Difference(Estimate):
    """One figure less another on the same subjects, with a two-sided p-value."""

    p: float = np.nan

    @classmethod
    def normal(cls, value: float, variance: float) -> Self:
        """Of two fractions."""
        if variance <= NO_SPREAD:
            return cls(value, np.nan, np.nan, p=1.0 if abs(value) < 1e-12 else np.nan)
        error = float(np.sqrt(variance))
        low, high = max(value - Z * error, -1.0), min(value + Z * error, 1.0)
        return cls(value, low, high, p=float(2 * ndtr(-abs(value) / error)))


UNDEFINED = Estimate(np.nan, np.nan, np.nan)
# A ratio's numerator and denominator in each resample of the groups.
Resampled = tuple[Floats, Floats]


@dataclass(frozen=True)
class Sampling:
    """How the subjects' results depend on each other.

    Under cross-validation i helps to score j, and j to score i. That adds up to as much variance
    again as the usual formulas find, so theirs is doubled. AUCs and rates have a closer rule, in
    `svmclass.stats.metrics.held_out`.
    """

    groups: np.ndarray | None = None
    cross_validated: bool = False
    folds: int | None = None  # how many there were, unless each subject or group was its own

    def among(self, members: Bools) -> Self:
        """Of some of the subjects."""
        return self if self.groups is None else replace(self, groups=self.groups[members])

    @cached_property
    def resamples(self) -> Floats | None:
        """How often each subject is drawn when whole groups are resampled, (resamples, n)."""
        if self.groups is None:
            return None
        blocks = numbered(self.groups, len(self.groups))
        count = blocks.max() + 1
        draws = np.random.default_rng(0).multinomial(count, np.full(count, 1 / count), _RESAMPLES)
        return draws[:, blocks].astype(float)

    def totals(self, numerators: Floats, denominators: Floats | Bools) -> Resampled | None:
        """Of a value a subject, if there are groups."""
        draws = self.resamples
        return None if draws is None else (draws @ numerators, draws @ denominators)

    def variance(self, independent: float, resampled: Resampled | None) -> float:
        """From that for independent subjects. Groups never lessen it."""
        return (1 + self.cross_validated) * larger_variance(independent, resampled)

    def independent_size(self, weights: Floats | Bools, values: Floats | None = None) -> float:
        """How many independent subjects these weighted ones are worth (Kish).

        A group's members are taken to be as alike as their ``values`` are or, with none, to agree.
        """
        blocks, weights = numbered(self.groups, weights.size), weights * 1.0
        sizes, apart = np.bincount(blocks, weights), float(weights @ weights)
        together = float(sizes @ sizes) - apart
        likeness = 1.0
        if values is not None and together > 1e-12 * apart:
            centred = weights * (values - np.average(values, weights=weights))
            if (variance := centred @ centred / apart) > NO_SPREAD:
                sums = np.bincount(blocks, centred)
                covariance = (sums @ sums - centred @ centred) / together
                likeness = float(np.clip(covariance / variance, 0, 1))
        return float(sizes.sum() ** 2 / (apart + likeness * together))

    def effective(self, weights: Floats | Bools) -> float:
        """How many independent results these subjects are worth, if a group's members agree."""
        return self.independent_size(weights) / (1 + self.cross_validated)

    def interval(self, value: float, variance: float, resampled: Resampled | None) -> Estimate:
        """A normal interval. ``variance`` is for independence."""
        half = Z * np.sqrt(self.variance(variance, resampled) if self.cross_validated else variance)
        estimate = Estimate(value, float(value - half), float(value + half))
        return estimate if self.cross_validated else widened(estimate, resampled)


def larger_variance(independent: float, resampled: Resampled | None) -> float:
    """The variance for independent subjects or, if it is larger, that over resampled groups."""
    return max(independent, 0.0 if resampled is None else float(_ratios(resampled).var()))


def _ratios(resampled: Resampled) -> Floats:
    numerators, denominators = resampled
    return numerators[denominators > 0] / denominators[denominators > 0]


def widened(estimate: Estimate, resampled: Resampled | None) -> Estimate:
    """Stretch an interval over the middle 95% of resampled ratios. Groups never narrow it."""
    if resampled is None:
        return estimate
    low, high = np.percentile(_ratios(resampled), [2.5, 97.5])
    return estimate.covering(Estimate(estimate.value, float(low), float(high)))


def exact(hits: float, total: float) -> Estimate:
    """Clopper and Pearson's interval."""
    low = betaincinv(hits, total - hits + 1, 0.025) if hits > 0 else 0.0
    high = betaincinv(hits + 1, total - hits, 0.975) if hits < total else 1.0
    return Estimate(float(hits / total), float(low), float(high))


def wilson(share: float, total: float) -> Estimate:
    """The score interval, for a count that need not be whole."""
    pull = Z**2 / total
    middle, half = share + pull / 2, np.sqrt(pull * (share * (1 - share) + pull / 4))
    low, high = (middle - half) / (1 + pull), (middle + half) / (1 + pull)
    return Estimate(share, float(np.clip(low, 0, share)), float(np.clip(high, share, 1)))


@dataclass(frozen=True)
class Proportion:
    """The share of ``hits`` ``among`` some subjects. Over repeats, either may be fractions."""

    hits: Floats
    among: Floats | Bools
    sampling: Sampling
    weights: Floats | None = None

    def weighted(self, values: Floats | Bools) -> Floats:
        """A value for each subject, times its weight."""
        return np.asarray(values * (1.0 if self.weights is None else self.weights))

    @cached_property
    def size(self) -> float:
        """How many subjects of equal weight would be as precise (Kish)."""
        counted = self.weighted(self.among)
        return float(counted.sum() ** 2 / self.weighted(counted).sum()) if counted.any() else 0.0

    @cached_property
    def value(self) -> float:
        """The weighted share."""
        return min(float(self.weighted(self.hits).sum() / self.weighted(self.among).sum()), 1.0)

    @cached_property
    def resampled(self) -> Resampled | None:
        """The share in each resample of the groups, if there are groups."""
        return self.sampling.totals(self.weighted(self.hits), self.weighted(self.among))

    @cached_property
    def exact(self) -> Estimate:
        """The share with Clopper and Pearson's interval, widened for any groups."""
        found = replace(exact(self.value * self.size, self.size), value=self.value)
        return widened(found, self.resampled)

    @property
    def estimate(self) -> Estimate:
        """With the exact interval, stretched if cross-validated over Wilson's on half the count."""
        if not self.size:
            return UNDEFINED
        if not self.sampling.cross_validated:
            return self.exact.with_exact(self.exact)
        if (spread := self.value * (1 - self.value)) > 1e-12:
            worth = spread / self.sampling.variance(spread / self.size, self.resampled)
        else:
            worth = min(self.sampling.effective(self.weighted(self.among)), self.size / 2)
        return wilson(self.value, worth).covering(self.exact).with_exact(self.exact)


def mean_estimate(values: Floats, sampling: Sampling) -> Estimate:
    """With a normal interval."""
    variance = float(values.var(ddof=1) / values.size) if values.size > 1 else np.nan
    resampled = sampling.totals(values, np.ones(values.size))
    return sampling.interval(float(values.mean()), variance, resampled)
