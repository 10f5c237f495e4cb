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
from svmclass.svm.kernels.residuals import estimator, less_explained, weighted_estimator

# A cell's variance is shrunk to the pooled one as if by this many subjects, times the scatter of
# the distances. That is 2 for one normal feature, and 2 / d for d independent ones.
_PRIOR_SUBJECTS = 2.5
# The weights depend on the variances, whose estimates need the noise that the weighted fit absorbs.
# Each pass leaves about a tenth of the last one's error.
_PASSES = 4
_MAX_KEPT_VALUES = 2_000_000  # of the inner models' regressions, which every gamma and C use again
_ROUNDING = 1e-8  # relative


class Regression(NamedTuple):
    """Steps 1 and 2, for m regressed subjects."""

    estimator: Floats  # (q, m): turns their features into slopes
    restored: Floats  # (m, r): their further coordinates


class _Spread(NamedTuple):
    """For each subject, estimates that its cell shares."""

    variance: Floats  # summed over the features
    groups: Floats  # how many independent subjects that rests on
    design_effect: Floats  # 1 + (m - 1) r, for a group of m with an intraclass correlation r
    scatter: float  # over all cells: the squared distances' variance over their squared mean


class Confounds:
    """One training set's design (n, q), split into its cells and its numeric terms.

    ``blocks`` numbers the subjects' groups. If the design has other subjects too, ``training`` says
    which are the training set's.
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

    def regression(self, gram: Floats, rows: Ints) -> Regression:
        """Fit steps 1 and 2 on the subjects ``rows``, whose linear Gram matrix (m, m) this is."""
        design = self.design[rows]
        fit = Regression(estimator(design), np.empty((rows.size, 0)))
        if not (self.numeric.size or differ_in_size(self.group_ids[rows])):
            return fit
        for _ in range(_PASSES):
            residual = less_explained(gram, design, fit.estimator)
            if not residual.any():
                break
            precisions = 1 / self._variances(residual + fit.restored @ fit.restored.T, rows)
            fit = Regression(
                weighted_estimator(design, precisions), self._absorbed(precisions, rows)
            )
        return fit

    def group_weights(self, kernel: Floats, rows: Ints) -> Floats | None:
        """Return the subjects' weights in their cells' mean scores, or None if they are equal.

        Two scans of one person say less about a mean than two people do. ``kernel`` is that of
        ``rows`` before step 3.
        """
        if not differ_in_size(self.group_ids[rows]):
            return None
        return 1 / _spread(kernel, self.cell[rows], self.group_ids[rows]).design_effect

    def _variances(self, residual: Floats, rows: Ints) -> Floats:
        """Estimate what each subject counts for, as the variance of an independent one."""
        spread = _spread(residual, self.cell[rows], self.group_ids[rows])
        prior = _PRIOR_SUBJECTS * max(spread.scatter, _ROUNDING)
        pooled = residual.trace() / rows.size
        freedom = spread.groups - 1
        shrunk = (freedom * spread.variance + prior * pooled) / (freedom + prior)
        variances: Floats = shrunk * spread.design_effect
        return variances

    def _absorbed(self, precisions: Floats, rows: Ints) -> Floats:
        """Return coordinates whose inner products are the covariance of the numeric terms' fit."""
        main = self.cells.main_effects(self.design[rows])
        root = np.sqrt(precisions)[:, None]
        numeric = self.numeric[rows]
        within = numeric - main @ (weighted_estimator(main, precisions) @ numeric)
        directions, lengths, _ = np.linalg.svd(root * within, full_matrices=False)
        coordinates: Floats = directions[:, lengths > _ROUNDING * np.linalg.norm(root * numeric)]
        return coordinates / root


def differ_in_size(group_ids: Ints) -> bool:
    """Say whether some of these groups have more subjects than others."""
    return bool(np.ptp(np.bincount(group_ids)[group_ids]))


def _spread(gram: Floats, cell: Ints, group_ids: Ints) -> _Spread:
    """Estimate each cell's variance and intraclass correlation from its subjects' distances."""
    squared = squared_distances(gram)
    same_cell = cell == cell[:, None]
    together = same_cell & (group_ids == group_ids[:, None])
    sizes = together.sum(axis=1)

    def in_cell(values: np.ndarray) -> Floats:
        return np.bincount(cell, values).astype(float)[cell]

    apart = same_cell & ~together
    between = in_cell(squared.sum(axis=1, where=apart)) / np.maximum(in_cell(apart.sum(axis=1)), 1)
    within = in_cell(squared.sum(axis=1, where=together)) / np.maximum(in_cell(sizes - 1), 1)
    unit = np.where(between > 0, between, 1.0)
    correlation = np.maximum(between - within, 0.0) / unit
    scatter = np.square(squared / unit - 1).sum(where=apart) / max(apart.sum(), 1)
    return _Spread(between / 2, in_cell(1 / sizes), 1 + (sizes - 1) * correlation, float(scatter))


class GramAdjustment:
    """The kernels of the models that share one training set, from its linear Gram matrix."""

    def __init__(self, confounds: Confounds, gram: Floats) -> None:
        self.confounds = confounds
        self.gram = gram
        self._kept: dict[bytes, Regression] = {}

    def _regression(self, regressed: Bools) -> Regression:
        key = regressed.tobytes()
        if key in self._kept:
            return self._kept[key]
        rows = np.flatnonzero(regressed)
        regression = self.confounds.regression(self.gram[np.ix_(rows, rows)], rows)
        if len(self._kept) * regression.estimator.size < _MAX_KEPT_VALUES:
            self._kept[key] = regression
        return regression

    def of_residuals(self, regressed: Bools, gamma: float) -> Floats:
        """Return everyone's kernel less one, after steps 1 and 2 on the ``regressed`` subjects."""
        design = self.confounds.design
        regression = self._regression(regressed)
        residual = less_explained(self.gram, design, _widened(regression.estimator, regressed))
        if regression.restored.size:
            restored = _widened(regression.restored.T, regressed)
            residual += restored.T @ restored
        return kernel_from_gram(residual, gamma)

    def less_cells(self, kernel: Floats, regressed: Bools, weights: Floats | None) -> Floats:
        """Take step 3 on such a kernel, given everyone's `Confounds.group_weights`."""
        confounds = self.confounds
        weights = None if weights is None else weights[regressed]
        offsets = confounds.cells.estimator(confounds.cell[regressed], weights)
        # Centring changes no R K R', and gives the trace by which mere rounding is recognised.
        kernel = double_centre(kernel)
        return less_explained(kernel, confounds.terms, _widened(offsets, regressed))


def _widened(matrix: Floats, regressed: Bools) -> Floats:
    """Add a column of zeros for each subject who is not regressed."""
    wide = np.zeros((len(matrix), regressed.size))
    wide[:, regressed] = matrix
    return wide


class FeatureAdjustment:
    """Steps 1 and 2 for one model, fitted on the subjects ``rows`` of the features (n, d)."""

    def __init__(self, confounds: Confounds, features: Floats, rows: Ints) -> None:
        self.confounds = confounds
        self.rows = rows
        centred = features[rows] - features[rows].mean(axis=0)
        self.regression = confounds.regression(centred @ centred.T, rows)
        self.slopes: Floats = self.regression.estimator @ features[rows]
        self.residuals: Floats = features - confounds.design @ self.slopes


class AdjustedRbf:
    """One model's kernel at these widths, after all three steps.

    ``weights`` are the regressed subjects' `Confounds.group_weights`, if those are known already.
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
        self._of_residuals = np.expm1(-0.5 * distances_between(points, points[rows]))

        if weights is None:
            weights = confounds.group_weights(self._of_residuals[rows], rows)
        self._offsets = confounds.cells.estimator(confounds.cell[rows], weights)

    def kernel(self) -> Floats:
        """Return R K R' between everyone and the regressed subjects, (n, m)."""
        terms = self._adjustment.confounds.terms
        rows = self._adjustment.rows
        kernel: Floats = self._of_residuals - (self._of_residuals @ self._offsets.T) @ terms[rows].T
        kernel -= terms @ (self._offsets @ kernel[rows])
        return kernel

    def expansion(self, beta: Floats) -> Expansion:
        """Return the function that gives ``kernel() @ beta`` for any subject who is not regressed.

        Its mean over the regressed subjects is zero already.
        """
        confounds = self._adjustment.confounds
        rows = self._adjustment.rows
        beta = beta - (beta @ confounds.terms[rows]) @ self._offsets
        offsets = -self._offsets @ (self._of_residuals[rows] @ beta)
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
