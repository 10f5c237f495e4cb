"""The kernels that a grid tries on one training set."""

from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np

from svmclass.arrays import Bools, Floats, Ints
from svmclass.svm.factored import Among, Factored, Gram, Training, formed
from svmclass.svm.fitting.grid import Grid
from svmclass.svm.kernels.adjusted_rbf import Confounds, GramAdjustment
from svmclass.svm.kernels.centring import centring_weights
from svmclass.svm.kernels.gram import double_centre, kernel_from_gram, unit_of
from svmclass.svm.kernels.residuals import covering, residual_gram, residuals

_MAX_KEPT_VALUES = 2_000_000  # of the inner models' kernels, which every C uses again


@dataclass(frozen=True)
class Candidate:
    """A kernel less the confounds, double-centred and divided by its unit."""

    kernel: Gram
    gamma: float | None
    unit: float
    weights: Floats | None  # of the subjects, in the mean that scores are centred on
    gram: Gram  # the linear one that it was made from
    design: Floats | None
    adjustment: GramAdjustment | None = None  # of an RBF kernel with confounds
    _kept: dict[bytes, Floats] = field(default_factory=dict, init=False, repr=False)

    @property
    def confounds(self) -> Confounds | None:
        """The confounds as an RBF kernel removes them, if it does."""
        return None if self.adjustment is None else self.adjustment.confounds

    def refitted(self, held_out: Bools, cover: bool = True) -> Gram:
        """After the confound regression without ``held_out``, but for any that it must cover."""
        if self.design is None:
            return self.kernel
        key = np.append(held_out, cover).tobytes()
        if key in self._kept:
            return self._kept[key]
        regressed = covering(self.design, ~held_out) if cover else ~held_out
        if self.adjustment is None:
            linear = _centred(_adjusted(self.gram, self.design, regressed), overwrite=True)
            linear /= self.unit
            return linear
        assert self.gamma is not None
        kernel = self.adjustment.of_residuals(regressed, self.gamma)
        kernel = self.adjustment.less_cells(kernel, regressed, self.weights)
        kernel = double_centre(kernel, overwrite=True)
        kernel /= self.unit
        if (len(self._kept) + 1) * kernel.size <= _MAX_KEPT_VALUES:
            self._kept[key] = kernel
        return kernel


def candidates(
    given: Training, grid: Grid, blocks: Ints, design: Floats | None
) -> Iterator[Candidate]:
    """One for a linear grid, else one for each gamma."""
    is_linear = grid.kernel != "rbf"
    gram = _adjusted(_centred(given if is_linear else formed(given)), design, slice(None))
    if design is not None and not is_linear:
        adjustment = GramAdjustment(Confounds(design, blocks), formed(gram))
        yield from (_adjusted_rbf(adjustment, gamma) for gamma in grid.gammas_for(adjustment.gram))
        return
    for gamma in [None] if is_linear else grid.gammas_for(formed(gram)):
        # With nothing to refit, a large cohort's Gram matrix is scaled where it lies.
        kernel = gram if is_linear and design is None else _centred(gram, gamma)
        unit, weights = unit_of(kernel), centring_weights(kernel, blocks)
        kernel /= unit
        yield Candidate(kernel, gamma, unit, weights, gram, design)


def _adjusted_rbf(adjustment: GramAdjustment, gamma: float) -> Candidate:
    confounds = adjustment.confounds
    everyone = np.ones(len(adjustment.gram), bool)
    kernel = adjustment.of_residuals(everyone, gamma)
    weights = confounds.group_weights(kernel, np.flatnonzero(everyone))
    kernel = double_centre(adjustment.less_cells(kernel, everyone, weights), overwrite=True)
    unit = unit_of(kernel)
    kernel /= unit
    return Candidate(kernel, gamma, unit, weights, adjustment.gram, confounds.design, adjustment)


def _centred(gram: Training, gamma: float | None = None, overwrite: bool = False) -> Gram:
    if isinstance(gram, Among):
        return double_centre(formed(gram), overwrite=True)
    if not isinstance(gram, Factored):
        return double_centre(kernel_from_gram(gram, gamma), overwrite)
    return _unless_rounding(gram.features - gram.features.mean(axis=0), gram, 1e-26)


def _adjusted(gram: Gram, design: Floats | None, training: Bools | slice) -> Gram:
    if not isinstance(gram, Factored):
        return residual_gram(gram, design, training)
    return _unless_rounding(residuals(gram.features, design, training), gram, 1e-13)


def _unless_rounding(left: Floats, whole: Factored, share: float) -> Factored:
    return Factored(left if np.vdot(left, left) > share * whole.trace() else np.zeros_like(left))
