"""Means over every pair of a positive and a negative subject, of which the AUC is one."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from scipy.special import expit, logit, ndtri, stdtr

from svmclass.arrays import Bools, Floats, Ints
from svmclass.stats.metrics.held_out import effective_size, held_out_interval, pooled_size
from svmclass.stats.metrics.intervals import (
    NO_SPREAD,
    UNDEFINED,
    Difference,
    Estimate,
    Resampled,
    Sampling,
    Z,
    exact,
    larger_variance,
    widened,
)
from svmclass.stats.metrics.weighting import Rows
from svmclass.svm.kernels.gram import row_chunks

# Scores that agree this closely, relative to the largest, differ only by rounding.
_RELATIVE_TIE = 1e-10
# At chance, the AUC of n subjects varies as the share of heads does in this many times n tosses.
_AUC_SHARE = 0.75


@dataclass(frozen=True)
class Pairs:
    """A value for each pair, and a weight unless they count alike."""

    positive: Bools
    values: Rows
    weights: Rows | None = None

    @classmethod
    def of_table(cls, positive: Bools, table: Floats) -> Self:
        """Those that are NaN are left out."""
        return cls(
            positive,
            lambda rows: np.nan_to_num(table[rows]),
            lambda rows: 1.0 - np.isnan(table[rows]),
        )

    def less(self, other: Self) -> Self:
        """The difference in each pair."""
        return replace(self, values=lambda rows: self.values(rows) - other.values(rows))

    @property
    def _shape(self) -> tuple[int, int]:
        return (cases := int(np.count_nonzero(self.positive))), self.positive.size - cases

    def mean(self) -> float:
        """The same as `value`. Without weights it is quicker, as it keeps no sums by subject."""
        if self.weights is not None:
            return self.value
        cases, others = self._shape
        total = sum(self.values(rows).sum() for rows in row_chunks(cases, others))
        return float(total / (cases * others)) if cases and others else np.nan

    def _blocks(self) -> Iterator[tuple[slice, Floats, Floats]]:
        """Some rows, their values times their weights, and those weights."""
        for rows in row_chunks(*self._shape):
            values = self.values(rows)
            if self.weights is None:
                yield rows, values, np.ones(values.shape)
            else:
                yield rows, values * (weights := self.weights(rows)), weights

    @cached_property
    def _by_subject(self) -> Floats:
        """(2, n): the sums of those two over each subject's pairs."""
        sums, positives = np.zeros((2, self.positive.size)), np.flatnonzero(self.positive)
        for rows, *tables in self._blocks():
            for own, table in zip(sums, tables, strict=True):
                own[positives[rows]] = table.sum(axis=1)
                own[~self.positive] += table.sum(axis=0)
        return sums

    @property
    def value(self) -> float:
        """The weighted mean; NaN where no pair counts."""
        total, weight = self._by_subject[:, self.positive].sum(axis=1)
        return float(total / weight) if weight else np.nan

    @property
    def deviations(self) -> Floats:
        """What each subject adds to that mean's error (DeLong et al.)."""
        totals, weights = self._by_subject
        return np.asarray((totals - self.value * weights) / weights[self.positive].sum())

    def resampled(self, draws: Floats | None) -> Resampled | None:
        """Given how often each subject is drawn, (resamples, n)."""
        if draws is None:
            return None
        positives, negatives = draws[:, self.positive], draws[:, ~self.positive]
        totals = np.zeros(len(draws))
        weights = totals * 0 if self.weights else positives.sum(axis=1) * negatives.sum(axis=1)
        for rows, weighted, weight in self._blocks():
            totals += np.einsum("ij,ij->i", negatives @ weighted.T, positives[:, rows])
            if self.weights:
                weights += np.einsum("ij,ij->i", negatives @ weight.T, positives[:, rows])
        return totals, weights

    @property
    def sides(self) -> list[Floats]:
        """For each class, the total weight of each subject's pairs; zero outside the class."""
        return [self._by_subject[1] * side for side in (self.positive, ~self.positive)]

    def auc(self, sampling: Sampling) -> Estimate:
        """The mean of these wins, with its interval."""
        if np.isnan(self.value):
            return UNDEFINED
        resampled = self.resampled(sampling.resamples)
        return auc_estimate(self.value, self.deviations, self.sides, resampled, sampling)

    def difference(self, sampling: Sampling) -> Difference:
        """Of two AUCs, if these are the pairs of one `less` those of the other."""
        resampled = self.resampled(sampling.resamples)
        variance = delong_variance(self.deviations, self.sides)
        return Difference.normal(self.value, sampling.variance(variance, resampled))


def delong_variance(deviations: Floats, sides: Sequence[Floats]) -> float:
    """The variance of an AUC, from each subject's deviation and each class's `Pairs.sides`."""
    classes = (deviations[side > 0] for side in sides)
    return float(sum(own @ own * own.size / max(own.size - 1, 1) for own in classes))


def auc_estimate(
    value: float,
    deviations: Floats,
    sides: Sequence[Floats],
    resampled: Resampled | None,
    sampling: Sampling,
    variance: float | None = None,
) -> Estimate:
    """An AUC with its interval. The ``variance`` is DeLong's, unless it is given."""
    if variance is None:
        variance = delong_variance(deviations, sides)
    if sampling.cross_validated:
        # A deviation over its weight is the subject's share of pairs won, less the mean share.
        sizes = [
            sampling.independent_size(side, deviations / np.where(side > 0, side, np.inf))
            for side in sides
        ]
        variance = larger_variance(variance, resampled)
        size = effective_size(value, variance, min(sizes), _AUC_SHARE * pooled_size(sizes))
        return held_out_interval(value, size, 0.5, sampling.folds)
    fewest = min(int(np.count_nonzero(side)) for side in sides)
    if variance <= NO_SPREAD or fewest < 2:  # count only the pairs that share no subject
        return widened(replace(exact(value * fewest, fewest), value=value), resampled)
    half = Z * np.sqrt(variance) / (value * (1 - value))
    low, high = expit(logit(value) + np.array([-half, half])).tolist()
    return widened(Estimate(value, low, high), resampled)


def wins(positive: Bools, scores: Floats, weights: Rows | None = None) -> Pairs:
    """The share of repeats in which each pair is ranked rightly; ties count a half."""
    repeats = [
        (row[positive, None], row[~positive], _RELATIVE_TIE * np.abs(row).max(initial=0.0))
        for row in np.atleast_2d(scores)
    ]

    def shares(rows: slice) -> Floats:
        leads = ((cases[rows] - others, tie) for cases, others, tie in repeats)
        total = sum(np.sign(lead) * (np.abs(lead) > tie) for lead, tie in leads)
        return np.asarray((total / len(repeats) + 1) / 2)

    return Pairs(positive, shares, weights)


def auc_z_score(auc: float, deviations: Floats, classes: Ints) -> float:
    """The normal deviate of Brunner and Munzel's test, which allows each class its own spread."""
    sizes = np.bincount(classes)
    least = (0.5 / np.sort(sizes)[-2:].prod()) ** 2  # classes that separate show no spread
    parts = np.maximum(np.bincount(classes, deviations**2) * sizes / (sizes - 1), least)
    freedom = parts.sum() ** 2 / (parts**2 / (sizes - 1)).sum()
    return float(-ndtri(stdtr(freedom, (0.5 - auc) / np.sqrt(parts.sum()))))
