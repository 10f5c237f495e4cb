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

MIN_SUBJECTS_IN_CELL = 3  # for a term of its own, beside the main effects
_UNKNOWN = -1


@dataclass(frozen=True)
class Cells:
    """The combinations of levels that a training set has."""

    columns: Ints  # the design's indicators: its columns that take two values
    levels: Floats  # (cells, columns): each cell's values of those

    @classmethod
    def of(cls, design: Floats) -> Self:
        """Find them in the training subjects' design (n, q). Numeric confounds take no part."""
        columns = np.flatnonzero(distinct_values(design) == 2)
        return cls(columns, np.unique(design[:, columns], axis=0))

    def numbers(self, design: Floats) -> Ints:
        """Return each subject's cell, counted from 0, or -1 if training had no such cell."""
        known = {tuple(levels): cell for cell, levels in enumerate(self.levels.tolist())}
        rows = design[:, self.columns].tolist()
        return np.array([known.get(tuple(row), _UNKNOWN) for row in rows], int)

    def main_effects(self, design: Floats) -> Floats:
        """Return an intercept and the indicators, (n, 1 + columns)."""
        return np.column_stack([np.ones(len(design)), design[:, self.columns]])

    def terms(self, design: Floats) -> Floats:
        """Return what the coefficients are multiplied by, (n, cells + 1 + columns).

        A subject of a known cell gets that cell's offset. Any other gets the main effects alone, so
        a new site, which stands at the mean of the sites' indicators, gets their mean offset.
        """
        cell = self.numbers(design)[:, None]
        in_cell = cell == np.arange(len(self.levels))
        return np.hstack([in_cell, self.main_effects(design) * (cell == _UNKNOWN)])

    def estimator(self, cell: Ints, weights: Floats | None = None) -> Floats:
        """Return the matrix that turns some subjects' scores into coefficients of the `terms`.

        ``cell`` has those subjects' `numbers`. The regression is on the main effects, and on an
        indicator for each cell that has enough of these subjects.
        """
        weights = np.ones(cell.size) if weights is None else weights
        count = len(self.levels)
        totals = np.bincount(cell, weights, count).astype(float)
        is_empty = totals == 0
        means = (cell == np.arange(count)[:, None]) * weights / totals[cell]

        # Subjects of a cell share their terms, so the regression needs only the cells' means.
        main = np.column_stack([np.ones(count), self.levels])
        main_effects = weighted_estimator(main, totals)
        is_large = np.bincount(cell, minlength=count) >= MIN_SUBJECTS_IN_CELL
        offsets = np.eye(count)
        if not is_large[~is_empty].all():
            full = np.hstack([main, offsets[:, is_large]])
            offsets = full @ weighted_estimator(full, totals)
        offsets[is_empty] = main[is_empty] @ main_effects
        coefficients: Floats = np.vstack([offsets, main_effects]) @ means
        return coefficients


@dataclass(frozen=True)
class CellOffsets:
    """What the cells add to one decision function."""

    cells: Cells
    coefficients: Floats  # of the cells' terms

    def of(self, design: Floats) -> Floats:
        """Return what each subject's cell adds to their decision value, from a design (n, q)."""
        return self.cells.terms(design) @ self.coefficients


def distinct_values(design: Floats) -> Ints:
    """Count the values that each column takes."""
    steps = np.diff(np.sort(design, axis=0), axis=0)
    counts: Ints = 1 + np.count_nonzero(steps, axis=0)
    return counts
