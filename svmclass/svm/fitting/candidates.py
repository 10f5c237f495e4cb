"""The kernels that a grid search tries on one training set."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np

from svmclass.arrays import Bools, Floats, Ints
from svmclass.svm.factored import Among, Factored, Gram, Training, formed
from svmclass.svm.fitting.grid import Grid
from svmclass.svm.kernels.adjusted_rbf import Confounds, GramAdjustment
from svmclass.svm.kernels.centring import centring_weights
from svmclass.svm.kernels.gram import double_centre, kernel_from_gram, kernel_unit
from svmclass.svm.kernels.residuals import covering, residual_gram, residuals

# The inner models' kernels are cached up to this many entries in all, since every C uses them.
_MAX_CACHED_VALUES = 2_000_000


@dataclass(frozen=True)
class Candidate:
    """One kernel for the inner loop to try: linear, or RBF at one gamma.

    Attributes
    ----------
    kernel : Gram of shape (n, n)
        The kernel with the confounds removed, double-centred and divided by ``unit``.
    gamma : float or None
        The RBF parameter, or None for a linear kernel.
    unit : float
        The kernel's scale: the power of two nearest to the mean of its centred diagonal.
    weights : ndarray of shape (n,) or None
        Each subject's weight in the mean that scores are centred on. None means equal weights.
    design : ndarray of shape (n, n_terms) or None
        The design matrix of the confound regression.
    adjustment : GramAdjustment or None
        What removes the confounds from an RBF kernel, if there are any.
    """

    kernel: Gram
    gamma: float | None
    unit: float
    weights: Floats | None
    design: Floats | None
    adjustment: GramAdjustment | None = None
    _cache: dict[bytes, Gram] = field(default_factory=dict, init=False, repr=False)

    @property
    def confounds(self) -> Confounds | None:
        """The confounds that were removed from an RBF kernel, or None for any other kernel."""
        return None if self.adjustment is None else self.adjustment.confounds

    def refitted(self, held_out: Bools, cover: bool = True) -> Gram:
        """Return the kernel (n, n) after refitting the confound regression without ``held_out``.

        With ``cover``, a held-out subject stays in the regression if the others cannot estimate
        their confounds' effect, as at a rare site.
        """
        if self.design is None:
            return self.kernel
        key = np.append(held_out, cover).tobytes()
        if key in self._cache:
            return self._cache[key]
        kernel = self._kernel_given(covering(self.design, ~held_out) if cover else ~held_out)
        size = kernel.features.size if isinstance(kernel, Factored) else kernel.size
        if (len(self._cache) + 1) * size <= _MAX_CACHED_VALUES:
            self._cache[key] = kernel
        return kernel

    def _kernel_given(self, regressed: Bools) -> Gram:
        """Return the kernel whose confound regression is fitted on the subjects ``regressed``."""
        if self.adjustment is None:
            # The residuals of everyone's residuals are those of the features themselves.
            return _centred(_adjusted(self.kernel, self.design, regressed), overwrite=True)
        assert self.gamma is not None
        kernel = self.adjustment.residual_kernel(regressed, self.gamma)
        kernel = self.adjustment.regress_out_cells(kernel, regressed, self.weights)
        kernel = double_centre(kernel, overwrite=True)
        kernel /= self.unit
        return kernel


def candidate_kernels(
    training_gram: Training, grid: Grid, group_ids: Ints, design: Floats | None
) -> Iterator[Candidate]:
    """Yield the grid's kernels for a training set: one if it is linear, else one for each gamma.

    ``training_gram`` is the linear Gram matrix (n, n). ``design`` (n, n_terms) has the confounds to
    regress out, and ``group_ids`` (n,) numbers the groups of related subjects.
    """
    is_linear = grid.kernel != "rbf"
    gram = _centred(training_gram if is_linear else formed(training_gram))
    gram = _adjusted(gram, design, slice(None))
    if design is not None and not is_linear:
        adjustment = GramAdjustment(Confounds(design, group_ids), formed(gram))
        yield from (_adjusted_rbf(adjustment, gamma) for gamma in grid.gammas_for(adjustment.gram))
        return
    gammas: Sequence[float | None] = [None] if is_linear else grid.gammas_for(formed(gram))
    for gamma in gammas:
        # A linear kernel takes the Gram matrix's memory, which spares a large cohort a copy.
        kernel = _centred(gram, gamma, overwrite=is_linear) if design is not None or gamma else gram
        unit = kernel_unit(kernel)
        weights = centring_weights(kernel, group_ids)
        kernel /= unit
        yield Candidate(kernel, gamma, unit, weights, design)


def _adjusted_rbf(adjustment: GramAdjustment, gamma: float) -> Candidate:
    """Return the RBF candidate at one gamma, with the confounds regressed out over all subjects."""
    confounds = adjustment.confounds
    everyone = np.ones(len(adjustment.gram), bool)
    kernel = adjustment.residual_kernel(everyone, gamma)
    weights = confounds.group_weights(kernel, np.flatnonzero(everyone))
    kernel = double_centre(adjustment.regress_out_cells(kernel, everyone, weights), overwrite=True)
    unit = kernel_unit(kernel)
    kernel /= unit
    return Candidate(kernel, gamma, unit, weights, confounds.design, adjustment)


def _centred(gram: Training, gamma: float | None = None, overwrite: bool = False) -> Gram:
    """Return the double-centred kernel of a Gram matrix: linear or, given ``gamma``, RBF."""
    if isinstance(gram, Among):
        return double_centre(formed(gram), overwrite=True)
    if not isinstance(gram, Factored):
        return double_centre(kernel_from_gram(gram, gamma), overwrite)
    return _zero_if_rounding(gram.features - gram.features.mean(axis=0), gram, 1e-26)


def _adjusted(gram: Gram, design: Floats | None, training: Bools | slice) -> Gram:
    """Return the Gram matrix of the residuals of a confound regression fitted on ``training``."""
    if not isinstance(gram, Factored):
        return residual_gram(gram, design, training)
    return _zero_if_rounding(residuals(gram.features, design, training), gram, 1e-13)


def _zero_if_rounding(remainder: Floats, original: Factored, min_share: float) -> Factored:
    """Return the Gram matrix of the features ``remainder``, or zeros if they are only rounding.

    They count as rounding if they keep at most ``min_share`` of the ``original`` sum of squares.
    """
    if np.vdot(remainder, remainder) > min_share * original.trace():
        return Factored(remainder)
    return Factored(np.zeros_like(remainder))
