"""Table columns, and their coding as numbers from the training subjects alone."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Literal, Self

import numpy as np

from svmclass.arrays import Bools, Floats, Ints

TABLE_SOURCE = "table"  # the name of the one source of features that all columns make up
NUMERIC = -1  # stands in for the level of a feature that is a number, not an indicator
UNSEEN = -1  # the code of a level that training lacked
Scaling = Literal["standard", "range"]


@dataclass(frozen=True)
class Columns:
    """Named table columns of some subjects, numeric or categorical, held in one float array.

    Attributes
    ----------
    names : tuple of str
        The columns' names.
    values : ndarray of shape (n_subjects, n_columns)
        NaN marks a missing value. A categorical column holds positions in its ``levels``.
    levels : tuple of tuple of str
        Each column's categories. They are empty for a numeric column.
    """

    names: tuple[str, ...]
    values: Floats
    levels: tuple[tuple[str, ...], ...]

    @classmethod
    def numeric(cls, values: Floats) -> Self:
        """Wrap an array (n_subjects, n_columns) as numeric columns named x0, x1, and so on."""
        count = values.shape[1]
        return cls(tuple(f"x{k}" for k in range(count)), values, ((),) * count)

    def rows(self, chosen: Bools | Ints) -> Self:
        """Return the same columns for only the ``chosen`` subjects, a mask or positions."""
        return replace(self, values=self.values[chosen])

    @classmethod
    def joined(cls, *tables: "Columns | None") -> Self | None:
        """Put several tables of the same subjects side by side, or return None if all are None.

        If two columns have the same name, the first is kept.
        """
        by_name: dict[str, tuple[Floats, tuple[str, ...]]] = {}
        for table in filter(None, tables):
            for name, values, levels in zip(table.names, table.values.T, table.levels, strict=True):
                by_name.setdefault(name, (values, levels))
        return cls.of(by_name)

    @classmethod
    def of(cls, by_name: Mapping[str, tuple[Floats, tuple[str, ...]]]) -> Self | None:
        """Build columns from a mapping of name to (values, levels); return None if it is empty."""
        if not by_name:
            return None
        values, levels = zip(*by_name.values(), strict=True)
        return cls(tuple(by_name), np.column_stack(values), levels)

    def pick(self, positions: Sequence[int]) -> Self:
        """Return only the columns at these positions, in the order given."""
        return type(self)(
            tuple(self.names[k] for k in positions),
            self.values[:, list(positions)],
            tuple(self.levels[k] for k in positions),
        )


@dataclass(frozen=True)
class Coder:
    """A fitted encoder that turns table columns into numeric features.

    It codes categories as indicators, fills missing values, and then scales. The fill is the mean
    or, with a confound design, what the confounds predict. Regressing them out of a constant fill
    would leave a residual that is nothing but the confounds.

    Attributes
    ----------
    column : int array of shape (n_features,)
        The column behind each feature.
    level : int array of shape (n_features,)
        The level that each feature indicates, or `NUMERIC`.
    seen : tuple of tuple of int
        The codes of each column's levels among the training subjects.
    fill : ndarray of shape (n_features,)
        The training means, which replace missing values.
    origin, scale : ndarray of shape (n_features,)
        A feature is ``(value - origin) * scale``. The scale is zero if it is constant in training.
    fill_slopes : ndarray of shape (n_terms, n_features) or None
        What each term of the confound design adds to the fill.
    """

    column: Ints
    level: Ints
    seen: tuple[tuple[int, ...], ...]
    fill: Floats
    origin: Floats
    scale: Floats
    fill_slopes: Floats | None = None

    @classmethod
    def fit(cls, table: Columns, scaling: Scaling, design: Floats | None = None) -> Self:
        """Learn the levels, fills and scales from the training subjects' columns.

        Parameters
        ----------
        table : Columns
            The training subjects' columns.
        scaling : {"standard", "range"}
            Whether each feature gets mean 0 and SD 1, or the range [0, 1].
        design : ndarray of shape (n_subjects, n_terms), optional
            The same subjects' confounds, from which missing values are then predicted.

        Returns
        -------
        Coder
            The fitted coder.
        """
        seen = _levels_present(table)
        column, level = _feature_layout(seen)
        raw = _raw_features(table.values, column, level, seen)
        present = ~np.isnan(raw)
        fill = np.where(present, raw, 0.0).sum(axis=0) / np.maximum(present.sum(axis=0), 1)
        filled = np.where(present, raw, fill)
        varies = np.ptp(filled, axis=0) > 1e-13 * np.abs(fill)
        slopes = None
        if design is not None:
            slopes = _slopes_where_present(design, filled - fill, present)
            filled = np.where(present, raw, fill + design @ slopes)
        if scaling == "range":
            origin = filled.min(axis=0)
            spread = np.ptp(filled, axis=0)
        else:
            origin = fill
            spread = filled.std(axis=0)
        scale = np.divide(1.0, spread, out=np.zeros_like(spread), where=varies)
        return cls(column, level, seen, fill, origin, scale, slopes)

    def transform(self, values: Floats, design: Floats | None = None) -> Floats:
        """Return the features (n_subjects, n_features) for column values (n_subjects, n_columns).

        A coder that was fitted with confounds needs these subjects' ``design`` too.
        """
        raw = _raw_features(values, self.column, self.level, self.seen)
        fill = self.fill
        if self.fill_slopes is not None:
            assert design is not None
            fill = fill + design @ self.fill_slopes
        coded: Floats = (np.where(np.isnan(raw), fill, raw) - self.origin) * self.scale
        return coded

    def missing(self, values: Floats) -> Bools:
        """Return a mask (n_subjects, n_features) of the features that `transform` fills in.

        A feature is filled where its value is missing, or is a level that training lacked.
        """
        return np.isnan(_raw_features(values, self.column, self.level, self.seen))

    def pick(self, positions: Sequence[int]) -> Self:
        """Return the coder for a table that has only the columns at these ascending positions."""
        kept = np.isin(self.column, positions)
        return type(self)(
            np.searchsorted(positions, self.column[kept]),
            self.level[kept],
            tuple(self.seen[k] for k in positions),
            self.fill[kept],
            self.origin[kept],
            self.scale[kept],
            None if self.fill_slopes is None else self.fill_slopes[:, kept],
        )

    def feature_names(self, table: Columns) -> list[str]:
        """Return each feature's name: ``age`` for a number, or ``site=Leeds`` for an indicator."""
        names = []
        for column, level in zip(self.column, self.level, strict=True):
            name = table.names[column]
            names.append(name if level == NUMERIC else f"{name}={table.levels[column][level]}")
        return names


def _levels_present(table: Columns) -> tuple[tuple[int, ...], ...]:
    """Return the codes of the levels that occur in each column. A numeric column has none."""
    seen = []
    for values, levels in zip(table.values.T, table.levels, strict=True):
        codes = np.unique(values[~np.isnan(values)]) if levels else ()
        seen.append(tuple(int(code) for code in codes))
    return tuple(seen)


def _feature_layout(seen: Sequence[Sequence[int]]) -> tuple[Ints, Ints]:
    """Return the column and the level behind each feature, given each column's levels.

    A number is one feature, as is a column of up to two levels. More levels get an indicator each.
    """
    features: list[tuple[int, int]] = []
    for position, codes in enumerate(seen):
        if len(codes) > 2:
            features += [(position, code) for code in codes]
        else:
            features.append((position, codes[-1] if codes else NUMERIC))
    column, level = np.array(features).T
    return column, level


def _slopes_where_present(design: Floats, values: Floats, present: Bools) -> Floats:
    """Regress each feature on the design, using only the subjects who have a value of it.

    ``values`` and ``present`` are (n_subjects, n_features), and missing values must be zero. The
    slopes have shape (n_terms, n_features).
    """
    moments = np.tensordot(present.T, design[:, :, None] * design[:, None], 1)
    inverses = np.linalg.pinv(moments, rcond=1e-12, hermitian=True)
    slopes: Floats = np.einsum("fqr,rf->qf", inverses, design.T @ values)
    return slopes


def _raw_features(
    values: Floats, column: Ints, level: Ints, seen: Sequence[Sequence[int]]
) -> Floats:
    """Return the features before filling and scaling, with NaN where missing or a new level."""
    raw = values[:, column].astype(np.float64)
    for feature in np.flatnonzero(level != NUMERIC):
        codes = raw[:, feature]
        raw[:, feature] = np.where(
            np.isin(codes, seen[column[feature]]), codes == level[feature], np.nan
        )
    return raw
