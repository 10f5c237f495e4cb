"""Choosing a least-squares SVM's C and gamma by its squared error in an inner loop."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from svmclass.arrays import Bools, Floats, Ints
from svmclass.svm.factored import Among, Training, formed, restricted
from svmclass.svm.fitting.candidates import Candidate, candidates
from svmclass.svm.fitting.expected import expected_by_fold
from svmclass.svm.fitting.grid import Grid
from svmclass.svm.fitting.predictions import GapLine, RegressionRule, standardised
from svmclass.svm.fitting.rethreshold import Svm
from svmclass.svm.fitting.subsets import numbered
from svmclass.svm.kernels.expansion import Points
from svmclass.svm.kernels.residuals import centred_basis, holds_a_level, two_hold_a_level
from svmclass.svm.solvers.ridge import Groups, Spectrum, decomposed

DEFAULT_CS = tuple(4.0**power for power in range(-4, 6))  # over the kernel's unit
_ROUNDING = 1e-12  # of a prediction, in SDs of the target


@dataclass(frozen=True)
class _Trial:
    svm: Svm
    centred: Floats  # held-out predictions less their models' training means, (rows, n)


@dataclass(frozen=True)
class LeastSquares:
    """What the inner loop chose, and how its held-out predictions went."""

    svm: Svm
    loss: float  # the sum of their squared errors
    spread: float
    line: GapLine
    extent: tuple[float, float]
    inner: Floats  # its held-out predictions, less their models' training means

    def rule(self, training: Points, weights: Floats | None) -> RegressionRule:
        """A linear model needs its features' ``weights``."""
        return RegressionRule(
            (self.svm.function(training, weights),),
            training=None if self.svm.gamma is None else training,
            offset=self.line.centre + self.svm.mean_decision,
            spread=self.spread,
            line=self.line,
            extent=self.extent,
        )


def _has_closed_form(grid: Grid, design: Floats | None, blocks: Ints) -> bool:
    """An RBF kernel changes with each confound regression."""
    if design is None:
        return True
    return grid.kernel != "rbf" and not holds_a_level(centred_basis(design), blocks)


def _trials(
    gram: Training,
    y: Floats,
    grid: Grid,
    blocks: Ints,
    design: Floats | None,
    leaving: Groups,
) -> Iterator[_Trial]:
    """Each has a row for every outer fold of ``leaving``, or one. ``y`` is centred.

    Ridge on residual features has the weights of ridge with the confounds as free terms. So its
    prediction is the difference between the errors of those terms alone and of that whole model.
    """
    errors, folds = leaving.errors, leaving.blocks
    is_closed, free = _has_closed_form(grid, design, folds), None
    if is_closed and design is not None:
        free = np.column_stack([np.full(y.size, y.size**-0.5), centred_basis(design)])
    for one in candidates(gram, grid, blocks, design):
        Cs = grid.scaled_Cs(DEFAULT_CS, one.unit)
        spectrum = decomposed(one.kernel, free, max(Cs))
        if is_closed:
            unexplained = errors(spectrum.maker(0.0), y)
            inner = (unexplained - errors(spectrum.maker(C), y) for C in Cs)
        else:
            inner = (row[None] for row in _refitted(one, y, folds, Cs))
        for C, centred in zip(Cs, inner, strict=True):
            beta, is_flat = spectrum.beta(y, C), not one.kernel.trace()
            centre = float(np.average(one.kernel @ beta, weights=one.weights))
            beta = beta / one.unit
            svm = Svm(
                C / one.unit, one.gamma, beta, centre, 0.0, one.weights, is_flat, one.confounds
            )
            yield _Trial(svm, centred)


def _refitted(candidate: Candidate, y: Floats, folds: Ints, Cs: Sequence[float]) -> Floats:
    """(Cs, n), with the confound regression and the model solved afresh without each fold."""
    centred = np.empty((y.size, len(Cs)))
    for fold in np.unique(folds):
        kept, betas = folds != fold, np.zeros(centred.shape)
        kernel = candidate.refitted(~kept)
        own = restricted(kernel, kept)
        spectrum = Spectrum(formed(own) if isinstance(own, Among) else own)
        betas[kept] = np.transpose([spectrum.beta(y[kept], C) for C in Cs])
        fitted = kernel @ betas
        centred[~kept] = fitted[~kept] - fitted[kept].mean(axis=0)
    return centred.T


def _lines(gaps: Floats, y: Floats, seen: Bools) -> tuple[Floats, Floats]:
    """The intercept and slope of each row's gaps on the true values that it has ``seen``."""
    count = seen.sum(axis=1)
    centre, mean_gap = seen @ y / count, (gaps * seen).sum(axis=1) / count
    deviations = (y - centre[:, None]) * seen
    squares = (deviations**2).sum(axis=1)
    slope = (deviations * gaps).sum(axis=1) / np.where(
        squares > _ROUNDING * y.var(), squares, np.inf
    )
    return mean_gap - slope * centre, slope


def _spreads(centred: Floats, y: Floats, seen: Bools) -> Floats:
    spreads = np.sqrt((centred**2 * seen).sum(axis=1) / seen.sum(axis=1))
    return np.where(spreads > _ROUNDING * y.std(), spreads, 0.0)


def fit_least_squares(
    gram: Training,
    y: Floats,
    grid: Grid,
    groups: np.ndarray | None = None,
    design: Floats | None = None,
    *,
    seed: int = 0,
) -> LeastSquares:
    """Fit on a training set's linear Gram matrix (n, n), leaving out one group at a time."""
    blocks, mean = numbered(groups, y.size), float(y.mean())
    sizes, everyone = np.bincount(blocks), np.ones((1, y.size), bool)
    folds = grid.folds(y, blocks, design is not None, seed)
    inner = Groups(blocks if folds is None else folds)
    shortfall = inner.means(y - mean) - (y - mean)
    best = min(
        _trials(gram, y - mean, grid, blocks, design, inner),
        key=lambda trial: float(((trial.centred + shortfall) ** 2).sum()),
    )
    gaps = best.centred + shortfall
    intercept, slope = (float(one[0]) for one in _lines(gaps, y, everyone))
    scatter, worth = float((gaps - slope * y).std()), float(y.size**2 / (sizes @ sizes))
    return LeastSquares(
        best.svm,
        float((gaps**2).sum()),
        float(_spreads(best.centred, y, everyone)[0]),
        GapLine(intercept, slope, scatter, worth, mean, float(y.std()) or 1.0),
        (float(y.min()), float(y.max())),
        best.centred[0],
    )


def nested_least_squares(
    gram: Floats,
    y: Floats,
    grid: Grid,
    blocks: Ints,
    outer: Ints,
    design: Floats | None,
    confounds: Floats | None = None,
) -> dict[str, Any] | None:
    """Every ``outer`` fold from one decomposition, if there is a closed form.

    ``design`` is regressed out. Given ``confounds``, each subject has an expected score too.
    """
    if grid.inner == "10" or not _has_closed_form(grid, design, blocks):
        return None
    if design is not None and two_hold_a_level(centred_basis(design), blocks):
        return None
    mean, subjects = y.mean(), np.arange(y.size)
    leaving = Groups(blocks, outer)
    means = leaving.means(y - mean) + mean
    seen = outer != np.arange(len(means))[:, None]
    best, least, chosen = (
        np.empty(means.shape),
        np.full(len(means), np.inf),
        np.empty((2, len(means))),
    )
    for trial in _trials(gram, y - mean, grid, blocks, design, leaving):
        if trial.svm.weights is not None:  # each fold weighs its own groups
            return None
        loss = ((trial.centred + means - y) ** 2 * seen).sum(axis=1)
        leads = loss < least
        best[leads], least[leads] = trial.centred[leads], loss[leads]
        chosen[:, leads] = [[trial.svm.C], [trial.svm.gamma or np.nan]]
    intercept, slope = _lines(best + means - y, y, seen)
    centred, training_mean = best[outer, subjects], means[outer, subjects]
    spreads = _spreads(best, y, seen)[outer]
    expected = {}
    if confounds is not None:
        expected["expected_score"] = standardised(expected_by_fold(confounds, best, outer), spreads)
    return expected | {
        "score": standardised(centred, spreads),
        "predicted": centred + training_mean,
        "training_mean": training_mean,
        "gap_intercept": intercept[outer],
        "gap_slope": slope[outer],
        "merit": -least[outer],
        "C": chosen[0, outer],
        "gamma": chosen[1, outer],
    }
