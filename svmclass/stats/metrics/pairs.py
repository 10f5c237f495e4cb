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
    clopper_pearson,
    larger_variance,
    widened,
)
from svmclass.stats.metrics.weighting import PairRows
from svmclass.svm.kernels.gram import row_chunks

# Scores that agree this closely, relative to the largest, differ only by rounding.
_RELATIVE_TIE = 1e-10
# At chance, the AUC of n subjects varies as the share of heads does in this many times n tosses.
_AUC_SHARE = 0.75


@dataclass(frozen=True)
class Pairs:
    """A value for every pair of a positive and a negative subject, such as who scores higher.

    The table has the shape (n_positives, n_negatives), and is computed a chunk of rows at a time.
    If the values come from `wins`, their mean is the AUC.

    Attributes
    ----------
    positive : bool array of shape (n_subjects,)
        The true classes.
    values : callable
        Returns a slice of the table's rows.
    weights : callable or None
        Returns the weights of the same rows. With None, all pairs count alike.
    """

    positive: Bools
    values: PairRows
    weights: PairRows | None = None

    @classmethod
    def of_table(cls, positive: Bools, table: Floats) -> Self:
        """Wrap a whole table (n_positives, n_negatives). Pairs that are NaN get no weight."""
        return cls(
            positive,
            lambda rows: np.nan_to_num(table[rows]),
            lambda rows: 1.0 - np.isnan(table[rows]),
        )

    def less(self, other: Self) -> Self:
        """Return these pairs' values minus those of ``other``, keeping these pairs' weights."""
        return replace(self, values=lambda rows: self.values(rows) - other.values(rows))

    @property
    def _shape(self) -> tuple[int, int]:
        n_positives = int(np.count_nonzero(self.positive))
        return n_positives, self.positive.size - n_positives

    def mean(self) -> float:
        """Return the mean over all pairs, as `value` does, but faster if there are no weights.

        It then keeps no sums by subject.
        """
        if self.weights is not None:
            return self.value
        n_positives, n_negatives = self._shape
        total = sum(self.values(rows).sum() for rows in row_chunks(n_positives, n_negatives))
        return float(total / (n_positives * n_negatives)) if n_positives and n_negatives else np.nan

    def _chunks(self) -> Iterator[tuple[slice, Floats, Floats]]:
        """Yield each chunk's rows, its values times their weights, and the weights."""
        for rows in row_chunks(*self._shape):
            values = self.values(rows)
            if self.weights is None:
                yield rows, values, np.ones(values.shape)
            else:
                weights = self.weights(rows)
                yield rows, values * weights, weights

    @cached_property
    def _by_subject(self) -> Floats:
        """The sums of weighted values and of weights in each subject's pairs, (2, n_subjects)."""
        sums = np.zeros((2, self.positive.size))
        positives = np.flatnonzero(self.positive)
        for rows, *tables in self._chunks():
            for totals, table in zip(sums, tables, strict=True):
                totals[positives[rows]] = table.sum(axis=1)
                totals[~self.positive] += table.sum(axis=0)
        return sums

    @property
    def value(self) -> float:
        """The weighted mean over all pairs, or NaN if no pair has any weight."""
        total, weight = self._by_subject[:, self.positive].sum(axis=1)
        return float(total / weight) if weight else np.nan

    @property
    def deviations(self) -> Floats:
        """Each subject's contribution to the error of the mean over pairs (DeLong et al.)."""
        totals, weights = self._by_subject
        return np.asarray((totals - self.value * weights) / weights[self.positive].sum())

    def resampled(self, draws: Floats | None) -> Resampled | None:
        """Return the mean's numerator and denominator in each bootstrap, or None with no draws.

        ``draws`` (n_resamples, n_subjects) is how often each subject is drawn.
        """
        if draws is None:
            return None
        positives = draws[:, self.positive]
        negatives = draws[:, ~self.positive]
        totals = np.zeros(len(draws))
        weights = totals * 0 if self.weights else positives.sum(axis=1) * negatives.sum(axis=1)
        for rows, weighted, weight in self._chunks():
            totals += np.einsum("ij,ij->i", negatives @ weighted.T, positives[:, rows])
            if self.weights:
                weights += np.einsum("ij,ij->i", negatives @ weight.T, positives[:, rows])
        return totals, weights

    @property
    def class_weights(self) -> list[Floats]:
        """The total weight of each subject's pairs, as an array (n_subjects,) for each class.

        The positive class comes first. Each array is zero outside its class.
        """
        return [self._by_subject[1] * side for side in (self.positive, ~self.positive)]

    def auc(self, sampling: Sampling) -> Estimate:
        """Return the AUC, which is the mean of a table of `wins`, with its 95% interval."""
        if np.isnan(self.value):
            return UNDEFINED
        resampled = self.resampled(sampling.resamples)
        return auc_estimate(self.value, self.deviations, self.class_weights, resampled, sampling)

    def difference(self, sampling: Sampling) -> Difference:
        """Return the paired difference of two AUCs, for one table of wins `less` another."""
        resampled = self.resampled(sampling.resamples)
        variance = delong_variance(self.deviations, self.class_weights)
        return Difference.normal(self.value, sampling.variance(variance, resampled))


def delong_variance(deviations: Floats, class_weights: Sequence[Floats]) -> float:
    """Return DeLong's variance of an AUC, from `Pairs.deviations` and `Pairs.class_weights`."""
    by_class = (deviations[weights > 0] for weights in class_weights)
    return float(sum(part @ part * part.size / max(part.size - 1, 1) for part in by_class))


def auc_estimate(
    value: float,
    deviations: Floats,
    class_weights: Sequence[Floats],
    resampled: Resampled | None,
    sampling: Sampling,
    variance: float | None = None,
) -> Estimate:
    """Return an AUC with its 95% interval.

    A cross-validated AUC gets `held_out_interval`. Any other gets a normal interval on the logit
    scale.

    Parameters
    ----------
    value : float
        The AUC.
    deviations : array of shape (n_subjects,)
        Each subject's contribution to its error.
    class_weights : sequence of arrays of shape (n_subjects,)
        For each class, the total weight of each subject's pairs, or zero outside the class.
    resampled : tuple of arrays or None
        The AUC's numerator and denominator in each bootstrap of the groups.
    sampling : Sampling
        How the subjects' results depend on each other.
    variance : float, optional
        The AUC's variance for independent subjects, if it is not DeLong's.

    Returns
    -------
    Estimate
    """
    if variance is None:
        variance = delong_variance(deviations, class_weights)
    if sampling.cross_validated:
        # A deviation over its weight is the subject's share of pairs won, less the mean share.
        sizes = [
            sampling.independent_size(weights, deviations / np.where(weights > 0, weights, np.inf))
            for weights in class_weights
        ]
        variance = larger_variance(variance, resampled)
        size = effective_size(value, variance, min(sizes), _AUC_SHARE * pooled_size(sizes))
        return held_out_interval(value, size, 0.5, sampling.folds)
    fewest = min(int(np.count_nonzero(weights)) for weights in class_weights)
    if variance <= NO_SPREAD or fewest < 2:
        # With no variance to go by, count only the pairs that share no subject.
        return widened(replace(clopper_pearson(value * fewest, fewest), value=value), resampled)
    half = Z * np.sqrt(variance) / (value * (1 - value))
    low, high = expit(logit(value) + np.array([-half, half])).tolist()
    return widened(Estimate(value, low, high), resampled)


def wins(positive: Bools, scores: Floats, weights: PairRows | None = None) -> Pairs:
    """Return for each positive-negative pair the share of repeats that rank the positive higher.

    ``scores`` has the shape (n_subjects,) or (n_repeats, n_subjects), and a tie counts a half. The
    mean of the result is the AUC.
    """
    repeats = [
        (row[positive, None], row[~positive], _RELATIVE_TIE * np.abs(row).max(initial=0.0))
        for row in np.atleast_2d(scores)
    ]

    def shares(rows: slice) -> Floats:
        leads = ((positives[rows] - negatives, tie) for positives, negatives, tie in repeats)
        total = sum(np.sign(lead) * (np.abs(lead) > tie) for lead, tie in leads)
        return np.asarray((total / len(repeats) + 1) / 2)

    return Pairs(positive, shares, weights)


def auc_z_score(auc: float, deviations: Floats, classes: Ints) -> float:
    """Return the z score of an AUC against 0.5, by Brunner and Munzel's test.

    The test allows each class its own spread. ``deviations`` are those of `Pairs.deviations`, and
    ``classes`` are the same subjects' codes.
    """
    sizes = np.bincount(classes)
    # Classes that separate entirely show no spread, so the variance needs a floor.
    min_variance = (0.5 / np.sort(sizes)[-2:].prod()) ** 2
    parts = np.maximum(np.bincount(classes, deviations**2) * sizes / (sizes - 1), min_variance)
    degrees_of_freedom = parts.sum() ** 2 / (parts**2 / (sizes - 1)).sum()
    return float(-ndtri(stdtr(degrees_of_freedom, (0.5 - auc) / np.sqrt(parts.sum()))))
