"""The kernels that a grid tries on one training set."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from svmclass.arrays import Bools, Floats, Ints
from svmclass.factored import Among, Factored, Gram, Training, formed
from svmclass.kernels.centring import centring_weights
from svmclass.kernels.confounds import covering, residual_gram, residuals
from svmclass.kernels.gram import double_centre, kernel_from_gram, unit_of
from svmclass.selection.grid import Grid


@dataclass(frozen=True)
class Candidate:
    """A kernel less the confounds, double-centred and divided by its unit."""

    kernel: Gram
    gamma: float | None
    unit: float
    weights: Floats | None  # of the subjects, in the mean that scores are centred on
    gram: Gram  # the linear one that it was made from
    design: Floats | None

    def refitted(self, held_out: Bools, cover: bool = True) -> Gram:
        """After the confound regression without ``held_out``, but for any that it must cover."""
        if self.design is None:
            return self.kernel
        regressed = covering(self.design, ~held_out) if cover else ~held_out
        kernel = _centred(_adjusted(self.gram, self.design, regressed), self.gamma, overwrite=True)
        kernel /= self.unit
        return kernel


def candidates(
    given: Training, grid: Grid, blocks: Ints, design: Floats | None
) -> Iterator[Candidate]:
    """One for a linear grid, else one for each gamma."""
    is_linear = grid.kernel != "rbf"
    gram = _adjusted(_centred(given if is_linear else formed(given)), design, slice(None))
    for gamma in [None] if is_linear else grid.gammas_for(formed(gram)):
        # With nothing to refit, a large cohort's Gram matrix is scaled where it lies.
        kernel = gram if is_linear and design is None else _centred(gram, gamma)
        unit, weights = unit_of(kernel), centring_weights(kernel, blocks)
        kernel /= unit
        yield Candidate(kernel, gamma, unit, weights, gram, design)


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
