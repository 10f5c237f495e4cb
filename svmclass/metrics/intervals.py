"""Estimates with 95% intervals. Each takes one entry a subject, so repeats add no confidence."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from scipy.special import betaincinv, expit, logit, ndtr, ndtri

from svmclass.arrays import Bools, Floats
from svmclass.selection.subsets import numbered

ALPHA = 0.05  # the largest p-value that counts as a finding
Z = float(ndtri(0.975))
_RESAMPLES = 2000
_NO_SPREAD = 1e-24  # a variance that is only rounding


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
        """With that interval beside its own, which is never the narrower."""
        return replace(self.covering(exact), exact_low=exact.low, exact_high=exact.high)


@dataclass(frozen=True)
class Difference(Estimate):
    """One figure less another on the same subjects, with a two-sided p-value."""

    p: float = np.nan

    @classmethod
    def normal(cls, value: float, variance: float) -> Self:
        """Of two fractions."""
        if variance <= _NO_SPREAD:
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
    again as the usual formulas find, so theirs is doubled.
    """

    groups: np.ndarray | None = None
    cross_validated: bool = False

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
        grouped = 0.0 if resampled is None else float(_ratios(resampled).var())
        return (1 + self.cross_validated) * max(independent, grouped)

    def effective(self, weights: Floats | Bools) -> float:
        """How many independent results these subjects are worth, if a group's members agree."""
        sizes = np.bincount(numbered(self.groups, weights.size), weights)
        return float(sizes.sum() ** 2 / (sizes @ sizes) / (1 + self.cross_validated))

    def interval(
        self, value: float, variance: float, resampled: Resampled | None, logistic: bool = False
    ) -> Estimate:
        """A normal interval, on the logit scale if asked. ``variance`` is for independence."""
        half = Z * np.sqrt(self.variance(variance, resampled) if self.cross_validated else variance)
        ends = value + np.array([-half, half])
        if logistic:
            ends = expit(logit(value) + (ends - value) / (value * (1 - value)))
        estimate = Estimate(value, float(ends[0]), float(ends[1]))
        if not self.cross_validated:
            return widened(estimate, resampled)
        return self.covering_normal(estimate, variance, resampled) if logistic else estimate

    def covering_normal(
        self, share: Estimate, variance: float, resampled: Resampled | None
    ) -> Estimate:
        """Stretch a fraction's interval over the plain normal one.

        Wilson's and the logit interval are short on the side of 1. Yet that is where the truth lies
        when classes nearly separate, or the folds' choices of C differ: the folds then make errors
        that the final model does not.
        """
        half = Z * float(np.sqrt(self.variance(variance, resampled)))
        low, high = max(share.value - half, 0.0), min(share.value + half, 1.0)
        return share.covering(Estimate(share.value, low, high))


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


def proportion(hits: Floats, among: Floats | Bools, sampling: Sampling) -> Estimate:
    """With the exact interval or, cross-validated, Wilson's on the effective count."""
    if not among.any():
        return UNDEFINED
    total, resampled = float(among.sum()), sampling.totals(hits, among)
    estimate = widened(exact(float(hits.sum()), total), resampled)
    if not sampling.cross_validated:
        return estimate.with_exact(estimate)
    spread = max(estimate.value * (1 - estimate.value), 0.0)
    if spread > 1e-12:
        worth = spread / sampling.variance(spread / total, resampled)
    else:
        worth = min(sampling.effective(among), total / 2)
    return wilson(estimate.value, worth).with_exact(estimate)


def mean_estimate(values: Floats, sampling: Sampling) -> Estimate:
    """With a normal interval."""
    variance = float(values.var(ddof=1) / values.size) if values.size > 1 else np.nan
    resampled = sampling.totals(values, np.ones(values.size))
    return sampling.interval(float(values.mean()), variance, resampled)


def auc_estimate(
    value: float,
    variance: float,
    resampled: Resampled | None,
    sides: Sequence[Bools],
    sampling: Sampling,
) -> Estimate:
    """With its interval. ``sides`` are the subjects of each class who are in some pair."""
    fewest = min(int(side.sum()) for side in sides)
    if variance > _NO_SPREAD and fewest > 1:
        return sampling.interval(value, variance, resampled, logistic=True)
    # No spread to go by: count only the pairs that share no subject.
    if not sampling.cross_validated:
        return widened(replace(exact(value * fewest, fewest), value=value), resampled)
    return wilson(value, min(map(sampling.effective, sides)))
