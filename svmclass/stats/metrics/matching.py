"""Propensity matching: a model of the outcome from the confounds, and who is alike under it."""

from collections.abc import Callable, Collection
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import expit, log_softmax

from svmclass.arrays import Bools, Floats, Ints
from svmclass.stats.metrics.intervals import Estimate, Sampling
from svmclass.stats.metrics.pairs import Pairs, wins
from svmclass.stats.metrics.weighting import PairRows
from svmclass.svm.fitting.logistic import fit_logistic
from svmclass.svm.kernels.gram import row_chunks
from svmclass.svm.kernels.residuals import centred_basis
from svmclass.svm.preprocessing.coding import Coder, Columns
from svmclass.svm.preprocessing.confounds import Curve

CALIPER = 0.5  # Matched subjects differ by at most this much in the log odds of their label.
_MIN_MATCHED = 3  # Each class needs this many subjects who have a match.
_KNOTS = (2, 3, 5, 8)  # A spline with each of these numbers of knots is tried.
_RIDGE = 1e-4  # This only keeps the fit finite where the confounds separate the classes.


# The signature of `Outcome.propensity`: from a basis of the confounds to a leaning and an AIC.
Propensity = Callable[[Floats], tuple[Floats, float]]


@dataclass(frozen=True)
class Matching:
    """A propensity model, which says which subjects are alike in their confounds.

    Two subjects are alike if they share every categorical confound, and the numeric ones give them
    close odds of the label.

    Attributes
    ----------
    strata : int array of shape (n_subjects,)
        A code for each combination of the categorical confounds.
    leaning : array of shape (n_subjects, n_outcome_terms)
        The fitted natural parameters. Their product with `Outcome.indicators` is the log
        likelihood, up to a constant. With two classes they are the log odds of the positive one.
        They are zero if no confound is numeric.
    basis : array of shape (n_subjects, n_confound_terms)
        The confounds' terms, centred and orthonormal.
    """

    strata: Ints
    leaning: Floats
    basis: Floats

    @classmethod
    def fit(cls, confounds: Columns, propensity: Propensity, curved: Collection[str] = ()) -> Self:
        """Fit the propensity model to the confounds.

        A numeric confound enters as a spline if ``curved`` names it, or if Akaike's criterion
        prefers that to a straight line.
        """
        values = confounds.values
        distinct = [np.unique(column).size for column in values.T]
        numbers = [k for k, levels in enumerate(confounds.levels) if not levels and distinct[k] > 2]
        strata = np.unique(np.delete(values, numbers, axis=1), axis=0, return_inverse=True)[1]
        terms = Coder.fit(confounds, "standard").transform(values)
        for k in numbers:
            curves = (Curve.fit(k, values, knots).terms(values) for knots in _KNOTS)
            straight = [] if confounds.names[k] in curved else [terms]
            candidates = [*straight, *(np.hstack([terms, curve]) for curve in curves)]
            terms = min(candidates, key=lambda candidate: propensity(centred_basis(candidate))[1])
        basis = centred_basis(terms)
        leaning, _ = propensity(basis)
        if not numbers:
            # The strata already match on every confound exactly.
            leaning = 0 * leaning
        return cls(strata.ravel(), leaning, basis)

    def with_unknown(self, known: Bools) -> Self:
        """Extend a matching of the ``known`` subjects to everyone. The others match nobody."""
        strata = self.strata.max() + 1 + np.arange(known.size)
        leaning = np.zeros((known.size, self.leaning.shape[1]))
        basis = np.zeros((known.size, self.basis.shape[1]))
        strata[known] = self.strata
        leaning[known] = self.leaning
        basis[known] = self.basis
        return type(self)(strata, leaning, basis)

    def between(self, first: int, second: int, among: Bools) -> Self:
        """Reduce a multiclass matching to two classes, whose subjects are the mask ``among``."""
        log_odds = self.leaning[among, second] - self.leaning[among, first]
        return type(self)(self.strata[among], log_odds[:, None], self.basis[among])

    def partialled(self, values: Floats) -> Floats:
        """Return the residuals of values (..., n_subjects) after regression on the confounds.

        Residuals that are only rounding are returned as zeros.
        """
        centred = values - values.mean(axis=-1, keepdims=True)
        residuals = centred - centred @ self.basis @ self.basis.T
        if np.abs(residuals).max() > 1e-9 * np.abs(centred).max():
            return np.asarray(residuals)
        return np.asarray(0 * residuals)

    def weights(self, positive: Bools) -> PairRows:
        """Return the weight of each pair of a positive and a negative subject in the matched AUC.

        A pair that is not alike has none, and no pair has any if the classes hardly overlap in the
        confounds. Even in a close pair the one with the higher odds is likelier to be the positive.
        Weighting by the chance of the opposite order keeps a score that is all confound at 0.5.
        """
        log_odds = self.leaning[positive]
        strata = self.strata[positive, None]

        def compare(rows: slice) -> tuple[Floats, Bools]:
            lead = log_odds[rows] - self.leaning[~positive, 0]
            return lead, (strata[rows] == self.strata[~positive]) & (np.abs(lead) <= CALIPER)

        matched_positives = 0
        is_matched_negative = np.zeros((~positive).sum(), bool)
        odds_cross = False
        for rows in row_chunks(len(log_odds), is_matched_negative.size):
            lead, alike = compare(rows)
            matched_positives += int(alike.any(axis=1).sum())
            is_matched_negative |= alike.any(axis=0)
            odds_cross = odds_cross or bool((lead[alike] <= 1e-9).any())
        fewest_matched = min(matched_positives, int(is_matched_negative.sum()))
        overlap = odds_cross and fewest_matched >= _MIN_MATCHED

        def of_rows(rows: slice) -> Floats:
            lead, alike = compare(rows)
            return np.where(alike & overlap, expit(-lead), 0.0)

        return of_rows

    def wins(self, positive: Bools, scores: Floats) -> Pairs:
        """Return how scores (n_repeats, n_subjects) rank each pair, weighted by the matching."""
        return wins(positive, scores, self.weights(positive))

    def overlaps(self, positive: Bools) -> bool:
        """Return whether the two classes overlap enough in the confounds for a matched AUC."""
        return not np.isnan(self.auc_value(positive, np.zeros(positive.size)))

    def auc(self, positive: Bools, scores: Floats, sampling: Sampling) -> Estimate:
        """Return the AUC over matched pairs of scores (n_repeats, n_subjects), with an interval."""
        return self.wins(positive, scores).auc(sampling)

    def auc_value(self, positive: Bools, scores: Floats) -> float:
        """Return the AUC over matched pairs of scores (n_repeats, n_subjects), with no interval."""
        return self.wins(positive, scores).value


def logistic_propensity(basis: Floats, positive: Bools) -> tuple[Floats, float]:
    """Regress a binary outcome on the confounds. Return log odds (n_subjects, 1) and the AIC."""
    design = np.column_stack([np.ones(positive.size), basis * positive.size**0.5])
    log_odds = design @ fit_logistic(design, positive * 1.0, ridge=_RIDGE)
    deviance = 2 * (np.logaddexp(0.0, log_odds) - positive * log_odds).sum()
    return log_odds[:, None], float(np.nan_to_num(deviance, nan=np.inf) + 2 * design.shape[1])


def multinomial_propensity(basis: Floats, indicators: Floats) -> tuple[Floats, float]:
    """Regress one-hot classes on the confounds. Return logits (n_subjects, n_classes) and AIC."""
    from scipy.optimize import minimize

    design = np.column_stack([np.ones(len(basis)), basis * len(basis) ** 0.5])

    def loss(weights: Floats) -> tuple[float, Floats]:
        logs = log_softmax(design @ weights.reshape(design.shape[1], -1), axis=1)
        gradient = (design.T @ (np.exp(logs) - indicators)).ravel() + _RIDGE * weights
        return _RIDGE * weights @ weights / 2 - (logs * indicators).sum(), gradient

    optimum = minimize(loss, np.zeros(design.shape[1] * indicators.shape[1]), jac=True)
    terms = design.shape[1] * (indicators.shape[1] - 1)
    return design @ optimum.x.reshape(design.shape[1], -1), float(2 * optimum.fun + 2 * terms)


def normal_propensity(basis: Floats, values: Floats) -> tuple[Floats, float]:
    """Regress a continuous outcome on the confounds, by least squares.

    Return the fitted values over the error variance, (n_subjects, 1), and the AIC with Hurvich
    and Tsai's correction for few subjects.
    """
    n, q = basis.shape
    fitted = basis @ (values @ basis)
    squares = max(float((values - fitted).var()), 1e-12 * float(values.var())) * n
    aic = n * np.log(squares) + 2 * (q + 2) * n / (n - q - 3) if n > q + 3 else np.inf
    return fitted[:, None] * max(n - q - 1, 1) / squares, float(aic)
