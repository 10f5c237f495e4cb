"""Estimates with 95% intervals, which allow for groups and for cross-validation.

Every function takes one entry for each subject, so repeating a cross-validation adds no confidence.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from scipy.special import betaincinv, ndtr, ndtri

from svmclass.arrays import Bools, Floats
from svmclass.svm.fitting.subsets import numbered

ALPHA = 0.05  # This is the largest p-value that counts as a finding.
Z = float(ndtri(0.975))
_RESAMPLES = 2000
NO_SPREAD = 1e-24  # A variance this small is only rounding.


@dataclass(frozen=True)
class Estimate:
    """A value with its 95% interval. Whatever the data do not define is NaN.

    Attributes
    ----------
    value, low, high : float
        The estimate, and the limits of its interval.
    exact_low, exact_high : float or None
        For a proportion, Clopper and Pearson's limits, which take the results as independent.
    """

    value: float
    low: float
    high: float
    exact_low: float | None = None
    exact_high: float | None = None

    @property
    def is_defined(self) -> bool:
        """Whether the estimate has a value that is not NaN. Its interval may still be NaN."""
        return not np.isnan(self.value)

    def covering(self, other: "Estimate") -> Self:
        """Return a copy whose interval is widened to include that of ``other``."""
        return replace(self, low=min(self.low, other.low), high=max(self.high, other.high))

    def with_exact(self, exact: "Estimate") -> Self:
        """Return a copy that records the limits of ``exact`` as its exact limits."""
        return replace(self, exact_low=exact.low, exact_high=exact.high)


@dataclass(frozen=True)
class Difference(Estimate):
    """A paired difference between two models' metrics, with an interval and a two-sided p."""

    p: float = np.nan

    @classmethod
    def normal(cls, value: float, variance: float) -> Self:
        """Build a difference of two fractions, with a normal interval clipped to [-1, 1]."""
        if variance <= NO_SPREAD:
            return cls(value, np.nan, np.nan, p=1.0 if abs(value) < 1e-12 else np.nan)
        error = float(np.sqrt(variance))
        low = max(value - Z * error, -1.0)
        high = min(value + Z * error, 1.0)
        return cls(value, low, high, p=float(2 * ndtr(-abs(value) / error)))


UNDEFINED = Estimate(np.nan, np.nan, np.nan)
# A ratio's numerator and denominator in each resample of the groups.
Resampled = tuple[Floats, Floats]


@dataclass(frozen=True)
class Sampling:
    """How the subjects' results depend on each other, which their intervals must allow for.

    Under cross-validation i helps to score j, and j to score i. That adds up to as much variance
    again as the usual formulas find, so their variance is doubled. AUCs and rates have a closer
    rule, in `svmclass.stats.metrics.held_out`.

    Attributes
    ----------
    groups : array of shape (n_subjects,) or None
        Subjects with the same value are resampled together in a bootstrap.
    cross_validated : bool
        Whether the results are held-out ones.
    folds : int or None
        The number of folds, unless each subject or group was its own.
    """

    groups: np.ndarray | None = None
    cross_validated: bool = False
    folds: int | None = None

    def among(self, members: Bools) -> Self:
        """Return the sampling of the subjects in the mask ``members``."""
        return self if self.groups is None else replace(self, groups=self.groups[members])

    @cached_property
    def resamples(self) -> Floats | None:
        """How often a bootstrap of the groups draws each subject, (n_resamples, n_subjects).

        It is None if there are no groups.
        """
        if self.groups is None:
            return None
        group_ids = numbered(self.groups, len(self.groups))
        count = group_ids.max() + 1
        draws = np.random.default_rng(0).multinomial(count, np.full(count, 1 / count), _RESAMPLES)
        return draws[:, group_ids].astype(float)

    def totals(self, numerators: Floats, denominators: Floats | Bools) -> Resampled | None:
        """Sum a ratio's per-subject numerators and denominators in each bootstrap of the groups.

        The result is two arrays (n_resamples,), or None if there are no groups.
        """
        draws = self.resamples
        return None if draws is None else (draws @ numerators, draws @ denominators)

    def variance(self, independent: float, resampled: Resampled | None) -> float:
        """Inflate a variance for ``independent`` subjects, for any groups and cross-validation.

        ``resampled`` comes from `totals`. Groups never reduce the variance.
        """
        variance = larger_variance(independent, resampled)
        return 2 * variance if self.cross_validated else variance

    def independent_size(self, weights: Floats | Bools, values: Floats | None = None) -> float:
        """Return Kish's effective sample size of weighted subjects who may be in groups.

        The correlation within groups is estimated from ``values`` (n_subjects,). Without them, a
        group's members are taken to agree entirely.
        """
        group_ids = numbered(self.groups, weights.size)
        weights = weights * 1.0
        sizes = np.bincount(group_ids, weights)
        squares = float(weights @ weights)
        cross_products = float(sizes @ sizes) - squares
        correlation = 1.0
        if values is not None and cross_products > 1e-12 * squares:
            centred = weights * (values - np.average(values, weights=weights))
            if (variance := centred @ centred / squares) > NO_SPREAD:
                sums = np.bincount(group_ids, centred)
                covariance = (sums @ sums - centred @ centred) / cross_products
                correlation = float(np.clip(covariance / variance, 0, 1))
        return float(sizes.sum() ** 2 / (squares + correlation * cross_products))

    def effective_size(self, weights: Floats | Bools) -> float:
        """Return how many independent results these weighted subjects are worth.

        A group's members are taken to agree, and cross-validation halves the number.
        """
        size = self.independent_size(weights)
        return size / 2 if self.cross_validated else size

    def interval(self, value: float, variance: float, resampled: Resampled | None) -> Estimate:
        """Return a value with a normal interval, from its variance for independent subjects."""
        if self.cross_validated:
            variance = self.variance(variance, resampled)
        half = Z * np.sqrt(variance)
        estimate = Estimate(value, float(value - half), float(value + half))
        return estimate if self.cross_validated else widened(estimate, resampled)


def larger_variance(independent: float, resampled: Resampled | None) -> float:
    """Return the variance for independent subjects, or the group bootstrap's if that is larger."""
    return max(independent, 0.0 if resampled is None else float(_ratios(resampled).var()))


def _ratios(resampled: Resampled) -> Floats:
    numerators, denominators = resampled
    return numerators[denominators > 0] / denominators[denominators > 0]


def widened(estimate: Estimate, resampled: Resampled | None) -> Estimate:
    """Widen an estimate's interval to cover the middle 95% of any bootstrap of the groups."""
    if resampled is None:
        return estimate
    low, high = np.percentile(_ratios(resampled), [2.5, 97.5])
    return estimate.covering(Estimate(estimate.value, float(low), float(high)))


def clopper_pearson(hits: float, total: float) -> Estimate:
    """Return the proportion ``hits / total`` with Clopper and Pearson's exact 95% interval."""
    low = betaincinv(hits, total - hits + 1, 0.025) if hits > 0 else 0.0
    high = betaincinv(hits + 1, total - hits, 0.975) if hits < total else 1.0
    return Estimate(float(hits / total), float(low), float(high))


def wilson(share: float, total: float) -> Estimate:
    """Return a proportion with Wilson's 95% score interval. ``total`` need not be whole."""
    pull = Z**2 / total
    middle = share + pull / 2
    half = np.sqrt(pull * (share * (1 - share) + pull / 4))
    low = (middle - half) / (1 + pull)
    high = (middle + half) / (1 + pull)
    return Estimate(share, float(np.clip(low, 0, share)), float(np.clip(high, share, 1)))


@dataclass(frozen=True)
class Proportion:
    """A weighted proportion of subjects, from which an estimate and its intervals are computed.

    Attributes
    ----------
    hits, among : arrays of shape (n_subjects,)
        What each subject adds to the numerator and to the denominator. As means over repeats, both
        may be fractions.
    sampling : Sampling
        How the subjects' results depend on each other.
    weights : array of shape (n_subjects,) or None
        Each subject's weight, unless they all count alike.
    """

    hits: Floats
    among: Floats | Bools
    sampling: Sampling
    weights: Floats | None = None

    def weighted(self, values: Floats | Bools) -> Floats:
        """Multiply each subject's value by that subject's weight."""
        return np.asarray(values * (1.0 if self.weights is None else self.weights))

    @cached_property
    def size(self) -> float:
        """Kish's effective size of the denominator: how many equal weights are as precise."""
        counted = self.weighted(self.among)
        return float(counted.sum() ** 2 / self.weighted(counted).sum()) if counted.any() else 0.0

    @cached_property
    def value(self) -> float:
        """The proportion itself: the weighted hits over the weighted denominator."""
        return min(float(self.weighted(self.hits).sum() / self.weighted(self.among).sum()), 1.0)

    @cached_property
    def resampled(self) -> Resampled | None:
        """The numerator and denominator in each bootstrap of the groups, or None without groups."""
        return self.sampling.totals(self.weighted(self.hits), self.weighted(self.among))

    @cached_property
    def exact(self) -> Estimate:
        """The proportion with Clopper and Pearson's interval, widened for any groups."""
        estimate = clopper_pearson(self.value * self.size, self.size)
        return widened(replace(estimate, value=self.value), self.resampled)

    @property
    def estimate(self) -> Estimate:
        """The proportion with the 95% interval that is reported.

        That is the exact interval. Under cross-validation it is widened to cover Wilson's interval
        for half as many subjects.
        """
        if not self.size:
            return UNDEFINED
        if not self.sampling.cross_validated:
            return self.exact.with_exact(self.exact)
        spread = self.value * (1 - self.value)
        if spread > 1e-12:
            size = spread / self.sampling.variance(spread / self.size, self.resampled)
        else:
            size = min(self.sampling.effective_size(self.weighted(self.among)), self.size / 2)
        return wilson(self.value, size).covering(self.exact).with_exact(self.exact)


def mean_estimate(values: Floats, sampling: Sampling) -> Estimate:
    """Return the mean of one value for each subject, with a normal 95% interval."""
    variance = float(values.var(ddof=1) / values.size) if values.size > 1 else np.nan
    resampled = sampling.totals(values, np.ones(values.size))
    return sampling.interval(float(values.mean()), variance, resampled)
