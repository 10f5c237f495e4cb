"""The AUC among subjects who are alike in the confounds."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import expit

from svmclass.arrays import Bools, Floats, Ints
from svmclass.kernels.coding import Coder, Columns
from svmclass.kernels.confounds import Curve, centred_basis
from svmclass.metrics.binary import wins
from svmclass.metrics.intervals import Estimate, Sampling, pair_mean
from svmclass.selection.sigmoid import fit_logistic

CALIPER = 0.5  # on the log odds of the label
_LEAST_MATCHED = 3  # of each class
_KNOTS = (2, 3, 5, 8)  # of the curves that are tried
_RIDGE = 1e-4  # only to keep the fit finite where the confounds separate the classes


@dataclass(frozen=True)
class Matching:
    """Two subjects are alike if they share every category, and the numbers give them close odds."""

    strata: Ints
    log_odds: Floats  # of the positive class, given the confounds

    @classmethod
    def fit(cls, confounds: Columns, positive: Bools, curved: Collection[str] = ()) -> Self:
        """A number's effect is curved if it is named, or if Akaike's criterion prefers that."""
        values = confounds.values
        distinct = [np.unique(column).size for column in values.T]
        numbers = [k for k, levels in enumerate(confounds.levels) if not levels and distinct[k] > 2]
        strata = np.unique(np.delete(values, numbers, axis=1), axis=0, return_inverse=True)[1]
        if not numbers:
            return cls(strata.ravel(), np.zeros(positive.size))
        terms = Coder.fit(confounds, "standard").transform(values)
        for k in numbers:
            curves = (Curve.fit(k, values, knots).terms(values) for knots in _KNOTS)
            straight = [] if confounds.names[k] in curved else [terms]
            candidates = [*straight, *(np.hstack([terms, curve]) for curve in curves)]
            terms = min(candidates, key=lambda one: _propensity(one, positive)[1])
        return cls(strata.ravel(), _propensity(terms, positive)[0])

    def weights(self, positive: Bools) -> Floats:
        """(positives, negatives). All zero if the classes hardly overlap in the confounds.

        Even in a close pair the one with the higher odds is likelier to be the positive. Weighting
        by the chance of the opposite order keeps a score that is all confound at one half.
        """
        lead = self.log_odds[positive, None] - self.log_odds[~positive]
        alike = (self.strata[positive, None] == self.strata[~positive]) & (np.abs(lead) <= CALIPER)
        matched = min(int(alike.any(axis=axis).sum()) for axis in (0, 1))
        overlap = matched >= _LEAST_MATCHED and (lead[alike] <= 1e-9).any()
        weights: Floats = np.where(alike & overlap, expit(-lead), 0.0)
        return weights

    def auc(self, positive: Bools, scores: Floats, sampling: Sampling) -> Estimate:
        """Of scores (repeats, n)."""
        return pair_mean(wins(positive, scores), positive, sampling, self.weights(positive))

    def auc_value(self, positive: Bools, scores: Floats) -> float:
        """With no interval."""
        weights = self.weights(positive)
        return (
            float(np.average(wins(positive, scores), weights=weights)) if weights.any() else np.nan
        )


def _propensity(terms: Floats, positive: Bools) -> tuple[Floats, float]:
    """A logistic regression's log odds, and Akaike's criterion."""
    design = np.column_stack([np.ones(positive.size), centred_basis(terms) * positive.size**0.5])
    log_odds = design @ fit_logistic(design, positive * 1.0, ridge=_RIDGE)
    deviance = 2 * (np.logaddexp(0.0, log_odds) - positive * log_odds).sum()
    return log_odds, float(np.nan_to_num(deviance, nan=np.inf) + 2 * design.shape[1])
