"""The cells of the categorical confounds, and the regression of scores on them.

A cell is one combination of levels, such as the women of one site. Regressing the confounds out of
the features gives every cell the same mean, but leaves it its own spread and covariance. An RBF
kernel reads those, so its scores are regressed on the cells too.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from svmclass.arrays import Floats, Ints
from svmclass.svm.kernels.residuals import weighted_estimator

# A cell needs this many subjects to get a term of its own, beside the main effects.
MIN_SUBJECTS_IN_CELL = 3
_UNKNOWN = -1  # the number of a cell that the training set lacks


@dataclass(frozen=True)
class Cells:
    """The combinations of categorical confounds' levels, or cells, that a training set has.

    Attributes
    ----------
    columns : int array of shape (n_indicators,)
        The design matrix's indicators, which are its columns that take two values.
    levels : array of shape (n_cells, n_indicators)
        Each cell's values of those indicators.
    """

    columns: Ints
    levels: Floats

    @classmethod
    def of(cls, design: Floats) -> Self:
        """Find the cells of the categorical confounds in the training subjects' design (n, q).

        Numeric confounds take no part.
        """
        columns = np.flatnonzero(distinct_values(design) == 2)
        return cls(columns, np.unique(design[:, columns], axis=0))

    def numbers(self, design: Floats) -> Ints:
        """Return each subject's cell (n,), counted from 0, or -1 if training had no such cell."""
        cell_of_levels = {tuple(levels): cell for cell, levels in enumerate(self.levels.tolist())}
        rows = design[:, self.columns].tolist()
        return np.array([cell_of_levels.get(tuple(row), _UNKNOWN) for row in rows], int)

    def main_effects(self, design: Floats) -> Floats:
        """Return an intercept and the design's indicator columns, (n, 1 + n_indicators)."""
        return np.column_stack([np.ones(len(design)), design[:, self.columns]])

    def terms(self, design: Floats) -> Floats:
        """Return the regressors by which subjects' cells shift their scores.

        The shape is (n, n_cells + 1 + n_indicators): an indicator for each cell, and then the main
        effects. A subject of a known cell gets that cell's offset. Any other gets the main effects
        alone, so a new site, which stands at the mean of the sites' indicators, gets their mean
        offset.
        """
        cell = self.numbers(design)[:, None]
        in_cell = cell == np.arange(len(self.levels))
        return np.hstack([in_cell, self.main_effects(design) * (cell == _UNKNOWN)])

    def estimator(self, cell: Ints, weights: Floats | None = None) -> Floats:
        """Return the matrix that turns some subjects' scores into coefficients of the `terms`.

        The regression is on the main effects, and on an indicator for each cell that has enough of
        these subjects.

        Parameters
        ----------
        cell : int array of shape (m,)
            Each subject's cell, from `numbers`.
        weights : array of shape (m,), optional
            The subjects' weights in the regression.

        Returns
        -------
        array of shape (n_cells + 1 + n_indicators, m)
        """
        weights = np.ones(cell.size) if weights is None else weights
        n_cells = len(self.levels)
        totals = np.bincount(cell, weights, n_cells).astype(float)
        is_empty = totals == 0
        means = (cell == np.arange(n_cells)[:, None]) * weights / totals[cell]

        # Subjects of a cell share their terms, so the regression needs only the cells' means.
        main = np.column_stack([np.ones(n_cells), self.levels])
        main_effects = weighted_estimator(main, totals)
        is_large = np.bincount(cell, minlength=n_cells) >= MIN_SUBJECTS_IN_CELL
        offsets = np.eye(n_cells)
        if not is_large[~is_empty].all():
            full = np.hstack([main, offsets[:, is_large]])
            offsets = full @ weighted_estimator(full, totals)
        offsets[is_empty] = main[is_empty] @ main_effects
        coefficients: Floats = np.vstack([offsets, main_effects]) @ means
        return coefficients


@dataclass(frozen=True)
class CellOffsets:
    """The shift that each combination of categorical confounds adds to one decision function.

    Attributes
    ----------
    cells : Cells
    coefficients : array of shape (n_cells + 1 + n_indicators,)
        The coefficients of `Cells.terms`.
    """

    cells: Cells
    coefficients: Floats

    def of(self, design: Floats) -> Floats:
        """Return what each subject's cell adds to their decision value, from a design (n, q)."""
        return self.cells.terms(design) @ self.coefficients


def distinct_values(design: Floats) -> Ints:
    """Count the distinct values in each column of a design matrix (n, q)."""
    steps = np.diff(np.sort(design, axis=0), axis=0)
    counts: Ints = 1 + np.count_nonzero(steps, axis=0)
    return counts
