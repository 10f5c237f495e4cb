"""An RBF kernel from which the confounds are removed.

The residuals of an ordinary regression suit a linear kernel, but an RBF kernel also reads their
sizes. So it takes three steps, each fitted on one model's training subjects, and none on a label:

1. The confounds are regressed out of the features. With a numeric confound, or groups of unequal
   size, each subject is weighted by its precision. Otherwise the slopes' error would be correlated
   with the residuals, and a new subject's residual, which holds that error, would resemble some.
2. The training subjects get back the noise that the numeric confounds' slopes absorbed, as further
   coordinates. Otherwise those of high leverage would lie nearer to everyone. New subjects lost no
   noise, so their further coordinates are zero.
3. The cells of the categorical confounds are regressed out of the kernel: K becomes R K R'.

`GramAdjustment` does this to a Gram matrix, for inner loops. `FeatureAdjustment` does the same to
features, and gives the function that scores new subjects.
"""

from typing import NamedTuple

import numpy as np

from svmclass.arrays import Bools, Floats, Ints
from svmclass.svm.kernels.cells import CellOffsets, Cells, distinct_values
from svmclass.svm.kernels.expansion import Expansion
from svmclass.svm.kernels.gram import (
    distances_between,
    double_centre,
    kernel_from_gram,
    squared_distances,
)
from svmclass.svm.kernels.residuals import estimator, regress_out_of_gram, weighted_estimator

# A cell's variance is shrunk to the pooled one as if by this many subjects, times the scatter of
# the distances. That is 2 for one normal feature, and 2 / d for d independent ones.
_PRIOR_SUBJECTS = 2.5
# The weights depend on the variances, whose estimates need the noise that the weighted fit absorbs.
# Each pass leaves about a tenth of the last one's error.
_PASSES = 4
# The inner models' regressions are cached up to this size, since every gamma and C uses them again.
_MAX_CACHED_VALUES = 2_000_000
_ROUNDING = 1e-8  # A relative size below this is only rounding.


class ConfoundRegression(NamedTuple):
    """A regression of the confounds out of m subjects' features, with the noise that it absorbed.

    Attributes
    ----------
    estimator : array of shape (q, m)
        Turns the subjects' features into slopes.
    restored : array of shape (m, r)
        Further coordinates, which give the subjects back the noise that the numeric confounds'
        slopes absorbed. Without numeric confounds, r is 0.
    """

    estimator: Floats
    restored: Floats


class _CellSpread(NamedTuple):
    """Estimates of how the features vary within each subject's cell of categorical confounds.

    Attributes
    ----------
    variance : array of shape (m,)
        The cell's variance, summed over the features.
    n_groups : array of shape (m,)
        How many independent groups that variance rests on.
    design_effect : array of shape (m,)
        ``1 + (k - 1) r``, for a subject in a group of k with an intraclass correlation r.
    scatter : float
        The squared distances' variance divided by their squared mean, over all cells.
    """

    variance: Floats
    n_groups: Floats
    design_effect: Floats
    scatter: float


class Confounds:
    """One training set's confounds, split into categorical cells and numeric terms.

    Parameters
    ----------
    design : array of shape (n, q)
        The confounds' design matrix.
    group_ids : int array of shape (n,)
        Each subject's group, numbered from 0.
    training : bool array of shape (n,), optional
        The training subjects, if the design has other subjects too.

    Attributes
    ----------
    cells : Cells
        The combinations of levels among the training subjects.
    cell : int array of shape (n,)
        Each subject's cell.
    terms : array of shape (n, n_terms)
        Each subject's `Cells.terms`.
    numeric : array of shape (n, n_numeric)
        The design's columns that take more than two values in training.
    """

    def __init__(
        self, design: Floats, group_ids: Ints, training: Bools | slice = slice(None)
    ) -> None:
        self.design = design
        self.group_ids = group_ids
        self.cells = Cells.of(design[training])
        self.cell = self.cells.numbers(design)
        self.terms = self.cells.terms(design)
        self.numeric = design[:, distinct_values(design[training]) > 2]

    def regression(self, gram: Floats, rows: Ints) -> ConfoundRegression:
        """Fit the confound regression on some subjects, weighting each by its precision.

        With no numeric confound and groups of one size, this is ordinary least squares.

        Parameters
        ----------
        gram : array of shape (m, m)
            The linear Gram matrix of those subjects.
        rows : int array of shape (m,)
            Their rows of the design.

        Returns
        -------
        ConfoundRegression
        """
        design = self.design[rows]
        fit = ConfoundRegression(estimator(design), np.empty((rows.size, 0)))
        if not (self.numeric.size or differ_in_size(self.group_ids[rows])):
            return fit
        for _ in range(_PASSES):
            residual = regress_out_of_gram(gram, design, fit.estimator)
            if not residual.any():
                break
            precisions = 1 / self._variances(residual + fit.restored @ fit.restored.T, rows)
            fit = ConfoundRegression(
                weighted_estimator(design, precisions), self._absorbed_noise(precisions, rows)
            )
        return fit

    def group_weights(self, kernel: Floats, rows: Ints) -> Floats | None:
        """Return the subjects' weights (m,) in their cells' mean scores, or None if all are equal.

        Two scans of one person say less about a mean than two people do. ``kernel`` (m, m) is that
        of the subjects ``rows``, before the cells are regressed out of it.
        """
        if not differ_in_size(self.group_ids[rows]):
            return None
        return 1 / _cell_spread(kernel, self.cell[rows], self.group_ids[rows]).design_effect

    def _variances(self, residual: Floats, rows: Ints) -> Floats:
        """Estimate the variance (m,) of each of the subjects ``rows``, to weight a regression by.

        It is the variance of the subject's cell, shrunk towards the pooled one, and inflated for a
        subject in a correlated group. ``residual`` (m, m) is the residuals' Gram matrix.
        """
        spread = _cell_spread(residual, self.cell[rows], self.group_ids[rows])
        prior = _PRIOR_SUBJECTS * max(spread.scatter, _ROUNDING)
        pooled = residual.trace() / rows.size
        degrees_of_freedom = spread.n_groups - 1
        shrunk = (degrees_of_freedom * spread.variance + prior * pooled) / (
            degrees_of_freedom + prior
        )
        variances: Floats = shrunk * spread.design_effect
        return variances

    def _absorbed_noise(self, precisions: Floats, rows: Ints) -> Floats:
        """Return coordinates (m, r) for the noise that the numeric confounds' slopes absorb.

        Their inner products are the covariance of those terms' fitted values, in the regression on
        the subjects ``rows`` that is weighted by ``precisions`` (m,).
        """
        main = self.cells.main_effects(self.design[rows])
        root = np.sqrt(precisions)[:, None]
        numeric = self.numeric[rows]
        within = numeric - main @ (weighted_estimator(main, precisions) @ numeric)
        directions, lengths, _ = np.linalg.svd(root * within, full_matrices=False)
        coordinates: Floats = directions[:, lengths > _ROUNDING * np.linalg.norm(root * numeric)]
        return coordinates / root


def differ_in_size(group_ids: Ints) -> bool:
    """Return whether some groups have more subjects than others, given each subject's group."""
    return bool(np.ptp(np.bincount(group_ids)[group_ids]))


def _cell_spread(gram: Floats, cell: Ints, group_ids: Ints) -> _CellSpread:
    """Estimate each cell's variance and intraclass correlation from its subjects' distances.

    ``gram`` (m, m) gives the distances. ``cell`` and ``group_ids`` (m,) number each subject's
    combination of categorical confounds, and each subject's group.
    """
    squared = squared_distances(gram)
    same_cell = cell == cell[:, None]
    together = same_cell & (group_ids == group_ids[:, None])
    sizes = together.sum(axis=1)

    def cell_total(values: np.ndarray) -> Floats:
        """Return, for each subject, the sum of ``values`` (m,) over that subject's cell."""
        return np.bincount(cell, values).astype(float)[cell]

    apart = same_cell & ~together
    pairs_apart = np.maximum(cell_total(apart.sum(axis=1)), 1)
    pairs_together = np.maximum(cell_total(sizes - 1), 1)
    between = cell_total(squared.sum(axis=1, where=apart)) / pairs_apart
    within = cell_total(squared.sum(axis=1, where=together)) / pairs_together
    unit = np.where(between > 0, between, 1.0)
    correlation = np.maximum(between - within, 0.0) / unit
    scatter = np.square(squared / unit - 1).sum(where=apart) / max(apart.sum(), 1)
    return _CellSpread(
        variance=between / 2,
        n_groups=cell_total(1 / sizes),
        design_effect=1 + (sizes - 1) * correlation,
        scatter=float(scatter),
    )


class GramAdjustment:
    """A builder of confound-adjusted RBF kernels from one training set's linear Gram matrix.

    Each inner model fits the adjustment on its own training subjects, the ``regressed`` ones.

    Parameters
    ----------
    confounds : Confounds
    gram : array of shape (n, n)
    """

    def __init__(self, confounds: Confounds, gram: Floats) -> None:
        self.confounds = confounds
        self.gram = gram
        self._cache: dict[bytes, ConfoundRegression] = {}

    def _regression(self, regressed: Bools) -> ConfoundRegression:
        """Return the confound regression on the subjects of a mask, from the cache if possible."""
        key = regressed.tobytes()
        if key in self._cache:
            return self._cache[key]
        rows = np.flatnonzero(regressed)
        regression = self.confounds.regression(self.gram[np.ix_(rows, rows)], rows)
        if len(self._cache) * regression.estimator.size < _MAX_CACHED_VALUES:
            self._cache[key] = regression
        return regression

    def residual_kernel(self, regressed: Bools, gamma: float) -> Floats:
        """Return the RBF kernel minus 1, (n, n), of everyone's confound-adjusted features.

        The regression is fitted on the subjects of the mask ``regressed``, who also get back the
        noise that it absorbed. These are the module's steps 1 and 2.
        """
        design = self.confounds.design
        regression = self._regression(regressed)
        residual = regress_out_of_gram(
            self.gram, design, _pad_columns(regression.estimator, regressed)
        )
        if regression.restored.size:
            restored = _pad_columns(regression.restored.T, regressed)
            residual += restored.T @ restored
        return kernel_from_gram(residual, gamma)

    def regress_out_cells(self, kernel: Floats, regressed: Bools, weights: Floats | None) -> Floats:
        """Regress the cells of the categorical confounds out of a kernel: the module's step 3.

        Parameters
        ----------
        kernel : array of shape (n, n)
            From `residual_kernel`.
        regressed : bool array of shape (n,)
            The subjects that the regression is fitted on.
        weights : array of shape (n,) or None
            Everyone's `Confounds.group_weights`.

        Returns
        -------
        array of shape (n, n)
        """
        confounds = self.confounds
        weights = None if weights is None else weights[regressed]
        offsets = confounds.cells.estimator(confounds.cell[regressed], weights)
        # Centring changes no R K R', and gives the trace by which mere rounding is recognised.
        kernel = double_centre(kernel)
        return regress_out_of_gram(kernel, confounds.terms, _pad_columns(offsets, regressed))


def _pad_columns(matrix: Floats, regressed: Bools) -> Floats:
    """Widen a matrix (k, m) to (k, n), with zeros for the subjects outside the mask (n,)."""
    padded = np.zeros((len(matrix), regressed.size))
    padded[:, regressed] = matrix
    return padded


class FeatureAdjustment:
    """The features with the confounds regressed out, as one model of an RBF kernel needs them.

    Parameters
    ----------
    confounds : Confounds
    features : array of shape (n, d)
    rows : int array of shape (m,)
        The subjects that the regression is fitted on.

    Attributes
    ----------
    regression : ConfoundRegression
    slopes : array of shape (q, d)
    residuals : array of shape (n, d)
        Everyone's features, minus what their confounds predict.
    """

    def __init__(self, confounds: Confounds, features: Floats, rows: Ints) -> None:
        self.confounds = confounds
        self.rows = rows
        centred = features[rows] - features[rows].mean(axis=0)
        self.regression = confounds.regression(centred @ centred.T, rows)
        self.slopes: Floats = self.regression.estimator @ features[rows]
        self.residuals: Floats = features - confounds.design @ self.slopes


class AdjustedRbf:
    """One model's RBF kernel, with the confounds removed from the features and then the kernel.

    Parameters
    ----------
    adjustment : FeatureAdjustment
        The features' regression on the confounds, fitted on the model's m training subjects.
    widths : array of shape (d,) or (1,)
        The kernel's width for each feature, or one for all.
    weights : array of shape (m,), optional
        The training subjects' `Confounds.group_weights`, if those are known already.
    """

    def __init__(
        self, adjustment: FeatureAdjustment, widths: Floats, weights: Floats | None = None
    ) -> None:
        self._adjustment = adjustment
        self._widths = widths
        confounds = adjustment.confounds
        rows = adjustment.rows

        scaled = adjustment.residuals / widths
        # The further coordinates stand for noise of all the features, so they shrink as those do.
        total = np.square(adjustment.residuals[rows]).sum()
        shrinkage = np.sqrt(np.square(scaled[rows]).sum() / total) if total else 0.0
        self._restored = shrinkage * adjustment.regression.restored
        points = np.pad(scaled, ((0, 0), (0, self._restored.shape[1])))
        points[rows, scaled.shape[1] :] = self._restored
        self._residual_kernel = np.expm1(-0.5 * distances_between(points, points[rows]))

        if weights is None:
            weights = confounds.group_weights(self._residual_kernel[rows], rows)
        self._offsets = confounds.cells.estimator(confounds.cell[rows], weights)

    def kernel(self) -> Floats:
        """Return the adjusted kernel between everyone and the training subjects, (n, m)."""
        terms = self._adjustment.confounds.terms
        rows = self._adjustment.rows
        kernel: Floats = (
            self._residual_kernel - (self._residual_kernel @ self._offsets.T) @ terms[rows].T
        )
        kernel -= terms @ (self._offsets @ kernel[rows])
        return kernel

    def expansion(self, beta: Floats) -> Expansion:
        """Return the decision function that scores new subjects, for dual coefficients (m,).

        It gives ``kernel() @ beta`` for any subject outside the training set. The mean of
        ``kernel() @ beta`` over the training subjects is zero already.
        """
        confounds = self._adjustment.confounds
        rows = self._adjustment.rows
        beta = beta - (beta @ confounds.terms[rows]) @ self._offsets
        offsets = -self._offsets @ (self._residual_kernel[rows] @ beta)
        # A new subject's further coordinates are zero, so they only scale each training subject's
        # kernel, by one more than this.
        scaling = np.expm1(-0.5 * np.square(self._restored).sum(axis=1))
        return Expansion(
            rows,
            beta * (1 + scaling),
            float(beta @ scaling),
            self._widths,
            self._adjustment.slopes,
            CellOffsets(confounds.cells, offsets),
        )
