"""What the confounds say of the target, and so who is alike in them."""

from collections.abc import Callable, Collection
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import expit, log_softmax

from svmclass.arrays import Bools, Floats, Ints
from svmclass.stats.metrics.intervals import Estimate, Sampling
from svmclass.stats.metrics.pairs import Pairs, wins
from svmclass.stats.metrics.weighting import Rows
from svmclass.svm.fitting.logistic import fit_logistic
from svmclass.svm.kernels.gram import row_chunks
from svmclass.svm.kernels.residuals import centred_basis
from svmclass.svm.preprocessing.coding import Coder, Columns
from svmclass.svm.preprocessing.confounds import Curve

CALIPER = 0.5  # on the log odds of the label
_MIN_MATCHED = 3  # of each class
_KNOTS = (2, 3, 5, 8)  # of the curves that are tried
_RIDGE = 1e-4  # only to keep the fit finite where the confounds separate the classes


# From terms (n, q): what the confounds say of the target, and Akaike's criterion.
Propensity = Callable[[Floats], tuple[Floats, float]]


@dataclass(frozen=True)
class Matching:
    """Two subjects are alike if they share every category, and the numbers give them close odds."""

    strata: Ints
    # (n, d): its product with the target's indicators is the log likelihood, but for a constant.
    # With two classes, it is the log odds of the positive one.
    leaning: Floats
    basis: Floats  # (n, q): orthonormal and centred, of the confounds' terms

    @classmethod
    def fit(cls, confounds: Columns, propensity: Propensity, curved: Collection[str] = ()) -> Self:
        """A number's effect is curved if it is named, or if Akaike's criterion prefers that."""
        values = confounds.values
        distinct = [np.unique(column).size for column in values.T]
        numbers = [k for k, levels in enumerate(confounds.levels) if not levels and distinct[k] > 2]
        strata = np.unique(np.delete(values, numbers, axis=1), axis=0, return_inverse=True)[1]
        terms = Coder.fit(confounds, "standard").transform(values)
        for k in numbers:
            curves = (Curve.fit(k, values, knots).terms(values) for knots in _KNOTS)
            straight = [] if confounds.names[k] in curved else [terms]
            candidates = [*straight, *(np.hstack([terms, curve]) for curve in curves)]
            terms = min(candidates, key=lambda one: propensity(centred_basis(one))[1])
        basis = centred_basis(terms)
        return cls(strata.ravel(), propensity(basis)[0] * bool(numbers), basis)

    def with_unknown(self, known: Bools) -> Self:
        """From a matching of the ``known`` subjects, one of everyone: the rest match nobody."""
        strata = self.strata.max() + 1 + np.arange(known.size)
        leaning = np.zeros((known.size, self.leaning.shape[1]))
        basis = np.zeros((known.size, self.basis.shape[1]))
        strata[known], leaning[known], basis[known] = self.strata, self.leaning, self.basis
        return type(self)(strata, leaning, basis)

    def between(self, first: int, second: int, among: Bools) -> Self:
        """Of two of several classes, whose subjects these are."""
        log_odds = self.leaning[among, second] - self.leaning[among, first]
        return type(self)(self.strata[among], log_odds[:, None], self.basis[among])

    def partialled(self, values: Floats) -> Floats:
        """Less their regression on the confounds, along the last axis."""
        centred = values - values.mean(axis=-1, keepdims=True)
        left = centred - centred @ self.basis @ self.basis.T
        return np.asarray(left * (np.abs(left).max() > 1e-9 * np.abs(centred).max()))

    def weights(self, positive: Bools) -> Rows:
        """Of each pair. All zero if the two classes hardly overlap in the confounds.

        Even in a close pair the one with the higher odds is likelier to be the positive. Weighting
        by the chance of the opposite order keeps a score that is all confound at one half.
        """
        odds, strata = self.leaning[positive], self.strata[positive, None]

        def compared(rows: slice) -> tuple[Floats, Bools]:
            lead = odds[rows] - self.leaning[~positive, 0]
            return lead, (strata[rows] == self.strata[~positive]) & (np.abs(lead) <= CALIPER)

        cases, others, crosses = 0, np.zeros((~positive).sum(), bool), False
        for lead, alike in map(compared, row_chunks(len(odds), others.size)):
            cases, others = cases + int(alike.any(axis=1).sum()), others | alike.any(axis=0)
            crosses = crosses or bool((lead[alike] <= 1e-9).any())
        overlap = crosses and min(cases, int(others.sum())) >= _MIN_MATCHED

        def of_rows(rows: slice) -> Floats:
            lead, alike = compared(rows)
            return np.where(alike & overlap, expit(-lead), 0.0)

        return of_rows

    def wins(self, positive: Bools, scores: Floats) -> Pairs:
        """Of scores (repeats, n), with those weights."""
        return wins(positive, scores, self.weights(positive))

    def overlaps(self, positive: Bools) -> bool:
        """Whether any pair has a weight."""
        return not np.isnan(self.auc_value(positive, np.zeros(positive.size)))

    def auc(self, positive: Bools, scores: Floats, sampling: Sampling) -> Estimate:
        """Of scores (repeats, n)."""
        return self.wins(positive, scores).auc(sampling)

    def auc_value(self, positive: Bools, scores: Floats) -> float:
        """With no interval."""
        return self.wins(positive, scores).value


def logistic_propensity(basis: Floats, positive: Bools) -> tuple[Floats, float]:
    """A `Propensity` for two classes."""
    design = np.column_stack([np.ones(positive.size), basis * positive.size**0.5])
    log_odds = design @ fit_logistic(design, positive * 1.0, ridge=_RIDGE)
    deviance = 2 * (np.logaddexp(0.0, log_odds) - positive * log_odds).sum()
    return log_odds[:, None], float(np.nan_to_num(deviance, nan=np.inf) + 2 * design.shape[1])


def multinomial_propensity(basis: Floats, indicators: Floats) -> tuple[Floats, float]:
    """One for several classes, (n, classes)."""
    from scipy.optimize import minimize

    design = np.column_stack([np.ones(len(basis)), basis * len(basis) ** 0.5])

    def loss(weights: Floats) -> tuple[float, Floats]:
        logs = log_softmax(design @ weights.reshape(design.shape[1], -1), axis=1)
        gradient = (design.T @ (np.exp(logs) - indicators)).ravel() + _RIDGE * weights
        return _RIDGE * weights @ weights / 2 - (logs * indicators).sum(), gradient

    found = minimize(loss, np.zeros(design.shape[1] * indicators.shape[1]), jac=True)
    terms = design.shape[1] * (indicators.shape[1] - 1)
    return design @ found.x.reshape(design.shape[1], -1), float(2 * found.fun + 2 * terms)


def normal_propensity(basis: Floats, values: Floats) -> tuple[Floats, float]:
    """One for a number, with Hurvich and Tsai's correction for few subjects."""
    (n, q), fitted = basis.shape, basis @ (values @ basis)
    squares = max(float((values - fitted).var()), 1e-12 * float(values.var())) * n
    criterion = n * np.log(squares) + 2 * (q + 2) * n / (n - q - 3) if n > q + 3 else np.inf
    return fitted[:, None] * max(n - q - 1, 1) / squares, float(criterion)
