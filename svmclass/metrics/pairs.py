"""Means over every pair of a positive and a negative subject, of which the AUC is one."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from scipy.special import ndtri, stdtr

from svmclass.arrays import Bools, Floats, Ints
from svmclass.kernels.gram import row_blocks
from svmclass.metrics.intervals import (
    UNDEFINED,
    Difference,
    Estimate,
    Resampled,
    Sampling,
    auc_estimate,
)

# Scores that agree this closely, relative to the largest, differ only by rounding.
_RELATIVE_TIE = 1e-10

Rows = Callable[[slice], Floats]  # of a table (positives, negatives), which is never held whole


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

    def unweighted_mean(self) -> float:
        """Quicker than `value`, since it keeps no sums by subject for an interval."""
        cases, others = self._shape
        total = sum(self.values(rows).sum() for rows in row_blocks(cases, others))
        return float(total / (cases * others)) if cases and others else np.nan

    def _blocks(self) -> Iterator[tuple[slice, Floats, Floats]]:
        """Some rows, their values times their weights, and those weights."""
        for rows in row_blocks(*self._shape):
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
    def _sides(self) -> list[Bools]:
        """The subjects of each class who are in some pair."""
        return [(self._by_subject[1] > 0) & side for side in (self.positive, ~self.positive)]

    @property
    def _variance(self) -> float:
        squares = self.deviations**2
        return float(sum(squares[s].sum() * s.sum() / max(s.sum() - 1, 1) for s in self._sides))

    def auc(self, sampling: Sampling) -> Estimate:
        """With its interval formed on the logit scale."""
        if np.isnan(self.value):
            return UNDEFINED
        resampled = self.resampled(sampling.resamples)
        return auc_estimate(self.value, self._variance, resampled, self._sides, sampling)

    def difference(self, sampling: Sampling) -> Difference:
        """Of two AUCs, if these are the pairs of one `less` those of the other."""
        resampled = self.resampled(sampling.resamples)
        return Difference.normal(self.value, sampling.variance(self._variance, resampled))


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


def auc_deviate(auc: float, deviations: Floats, classes: Ints) -> float:
    """The normal deviate of Brunner and Munzel's test, which allows each class its own spread."""
    sizes = np.bincount(classes)
    least = (0.5 / np.sort(sizes)[-2:].prod()) ** 2  # classes that separate show no spread
    parts = np.maximum(np.bincount(classes, deviations**2) * sizes / (sizes - 1), least)
    freedom = parts.sum() ** 2 / (parts**2 / (sizes - 1)).sum()
    return float(-ndtri(stdtr(freedom, (0.5 - auc) / np.sqrt(parts.sum()))))
