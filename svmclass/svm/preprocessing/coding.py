"""Table columns, and their coding as numbers from the training subjects alone."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Literal, Self

import numpy as np

from svmclass.arrays import Bools, Floats, Ints

TABLE_SOURCE = "table"  # all columns are one source of features
NUMERIC = -1  # in place of a level, for a feature that indicates none
UNSEEN = -1  # the code of a level that training lacked
Scaling = Literal["standard", "range"]


@dataclass(frozen=True)
class Columns:
    """Values (n, p) with NaN where missing. A text column holds positions in its ``levels``."""

    names: tuple[str, ...]
    values: Floats
    levels: tuple[tuple[str, ...], ...]  # empty for a numeric column

    @classmethod
    def numeric(cls, values: Floats) -> Self:
        """Of an array, with made-up names."""
        count = values.shape[1]
        return cls(tuple(f"x{k}" for k in range(count)), values, ((),) * count)

    def rows(self, chosen: Bools | Ints) -> Self:
        """Some of the subjects."""
        return replace(self, values=self.values[chosen])

    @classmethod
    def joined(cls, *tables: "Columns | None") -> Self | None:
        """Side by side. Of columns with one name, the first is kept."""
        found: dict[str, tuple[Floats, tuple[str, ...]]] = {}
        for table in filter(None, tables):
            for name, values, levels in zip(table.names, table.values.T, table.levels, strict=True):
                found.setdefault(name, (values, levels))
        return cls.of(found)

    @classmethod
    def of(cls, typed: Mapping[str, tuple[Floats, tuple[str, ...]]]) -> Self | None:
        """From each name's values and levels, if there are any."""
        if not typed:
            return None
        values, levels = zip(*typed.values(), strict=True)
        return cls(tuple(typed), np.column_stack(values), levels)

    def pick(self, positions: Sequence[int]) -> Self:
        """Some of the columns."""
        return type(self)(
            tuple(self.names[k] for k in positions),
            self.values[:, list(positions)],
            tuple(self.levels[k] for k in positions),
        )


@dataclass(frozen=True)
class Coder:
    """Turns columns into features: indicators for text, a fill where missing, then a scale.

    The fill is the mean or, with a confound ``design``, what the confounds predict. Regressing
    them out of a constant fill would leave a residual that is nothing but the confounds.
    """

    column: Ints  # the column behind each feature
    level: Ints  # the level that it indicates, or NUMERIC
    seen: tuple[tuple[int, ...], ...]  # each column's levels among the training subjects
    fill: Floats
    origin: Floats
    scale: Floats  # a multiplier; zero for a feature that is constant in training
    fill_slopes: Floats | None = None  # (q, features): what the design adds to the fill

    @classmethod
    def fit(cls, table: Columns, scaling: Scaling, design: Floats | None = None) -> Self:
        """From the training subjects' columns."""
        seen = tuple(
            tuple(int(code) for code in np.unique(values[~np.isnan(values)])) if levels else ()
            for values, levels in zip(table.values.T, table.levels, strict=True)
        )
        features = [
            (column, level)
            for column, codes in enumerate(seen)
            for level in (codes if len(codes) > 2 else codes[-1:] or (NUMERIC,))
        ]
        column, level = np.array(features).T
        raw = _indicate(table.values, column, level, seen)
        known = ~np.isnan(raw)
        fill = np.where(known, raw, 0.0).sum(axis=0) / np.maximum(known.sum(axis=0), 1)
        filled = np.where(known, raw, fill)
        varies, slopes = np.ptp(filled, axis=0) > 1e-13 * np.abs(fill), None
        if design is not None:
            slopes = _slopes_where_known(design, filled - fill, known)
            filled = np.where(known, raw, fill + design @ slopes)
        low, span = filled.min(axis=0), np.ptp(filled, axis=0)
        origin, spread = (low, span) if scaling == "range" else (fill, filled.std(axis=0))
        scale = np.divide(1.0, spread, out=np.zeros_like(spread), where=varies)
        return cls(column, level, seen, fill, origin, scale, slopes)

    def transform(self, values: Floats, design: Floats | None = None) -> Floats:
        """Any subjects' features, (n, features)."""
        raw, fill = _indicate(values, self.column, self.level, self.seen), self.fill
        if self.fill_slopes is not None:
            assert design is not None
            fill = fill + design @ self.fill_slopes
        coded: Floats = (np.where(np.isnan(raw), fill, raw) - self.origin) * self.scale
        return coded

    def missing(self, values: Floats) -> Bools:
        """Which of those features are fills: for a missing value, or a level that is new."""
        return np.isnan(_indicate(values, self.column, self.level, self.seen))

    def pick(self, positions: Sequence[int]) -> Self:
        """The coder of a table that has only these columns, in ascending order."""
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
        """Such as ``age`` and ``site=Leeds``."""
        return [
            table.names[column] + (f"={table.levels[column][level]}" if level != NUMERIC else "")
            for column, level in zip(self.column, self.level, strict=True)
        ]


def _slopes_where_known(design: Floats, values: Floats, known: Bools) -> Floats:
    """Each feature's least-squares slopes, (q, features). Its unknown ``values`` must be zero."""
    moments = np.tensordot(known.T, design[:, :, None] * design[:, None], 1)
    inverses = np.linalg.pinv(moments, rcond=1e-12, hermitian=True)
    slopes: Floats = np.einsum("fqr,rf->qf", inverses, design.T @ values)
    return slopes


def _indicate(values: Floats, column: Ints, level: Ints, seen: Sequence[Sequence[int]]) -> Floats:
    raw = values[:, column].astype(np.float64)
    for feature in np.flatnonzero(level != NUMERIC):
        codes = raw[:, feature]
        raw[:, feature] = np.where(
            np.isin(codes, seen[column[feature]]), codes == level[feature], np.nan
        )
    return raw
