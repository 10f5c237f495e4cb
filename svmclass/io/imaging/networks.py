"""Geometries whose values have names: parcels, and the edges between them."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np
from typing_extensions import override

from svmclass.arrays import Floats, Ints
from svmclass.io.imaging.geometry import Geometry, Image
from svmclass.words import listed


@dataclass(frozen=True)
class _Named(Geometry):
    @override
    def difference_from(self, other: Geometry) -> str | None:
        """The names must agree too."""
        unlike = sorted({*self.names} ^ {*other.names})
        renamed = f"has other names ({listed(unlike, 3) or 'in another order'})"
        return super().difference_from(other) or (renamed if self.names != other.names else None)

    def _places_in(self, source: Geometry) -> Ints | None:
        """Where each name is in ``source``, or one past its last. None unless most are there."""
        places = {name: place for place, name in enumerate(source.names)}
        shared = len(places.keys() & {*self.names})
        if (
            type(source) is not type(self)
            or 2 * shared <= len(self.names)
            or _is_numbered(source) != _is_numbered(self)
        ):
            return None
        # Without names, nothing says which node a smaller matrix lacks.
        if (_is_numbered(self) or len(places) < len(source.names)) and source.names != self.names:
            return None
        return np.array([places.get(name, len(places)) for name in self.names])


def numbered_nodes(count: int) -> tuple[str, ...]:
    """The names of a matrix that has none."""
    return tuple(f"node {number}" for number in range(1, count + 1))


def _is_numbered(geometry: Geometry) -> bool:
    return geometry.names == numbered_nodes(len(geometry.names))


@dataclass(frozen=True)
class Parcels(_Named):
    """A value for each named region."""

    kind: str = field(default="parcels", init=False)
    unit = "parcels"

    @override
    def conformed(self, values: Floats, source: Geometry) -> Floats | None:
        """With NaN for a parcel that the subject lacks."""
        places = None if source.names == self.names else self._places_in(source)
        return None if places is None else np.append(values, np.float32("nan"))[places]

    @override
    def feature_names(self) -> list[str]:
        """The parcels'."""
        return list(self.names)


@dataclass(frozen=True)
class Edges(_Named):
    """A connectivity matrix, row by row: above the diagonal or, if it is directed, off it."""

    kind: str = field(default="edges", init=False)
    unit = "edges"

    @property
    def is_directed(self) -> bool:
        """Whether each pair of nodes has two edges."""
        return self.size == len(self.names) * (len(self.names) - 1)

    @property
    def ends(self) -> tuple[Ints, ...]:
        """Each edge's row and column."""
        off_diagonal = ~np.eye(len(self.names), dtype=bool)
        return np.nonzero(off_diagonal if self.is_directed else np.triu(off_diagonal))

    @override
    def __str__(self) -> str:
        kind = "directed" if self.is_directed else "symmetric"
        return f"a {kind} matrix of {len(self.names)} nodes"

    @override
    def as_stored(self, values: Floats, outside: float) -> Floats:
        """The whole matrix."""
        matrix, (rows, columns) = np.full((len(self.names),) * 2, outside, values.dtype), self.ends
        matrix[columns, rows] = values
        matrix[rows, columns] = values
        return matrix

    @override
    def conformed(self, values: Floats, source: Geometry) -> Floats | None:
        """With NaN for the edges of a node that the subject lacks."""
        places = self._places_in(source) if source.difference_from(self) else None
        if places is None or (isinstance(source, Edges) and source.is_directed > self.is_directed):
            return None
        matrix = np.pad(source.as_stored(values, np.nan), (0, 1), constant_values=np.nan)
        edges: Floats = matrix[np.ix_(places, places)][self.ends]
        return edges

    @override
    def aligned(self, values: Floats, source: Geometry, path: Path, warnings: list[str]) -> Floats:
        """A bare matrix of the right size has the images' nodes."""
        if _is_numbered(source) and len(source.names) == len(self.names):
            source = replace(source, names=self.names)
        return super().aligned(values, source, path, warnings)

    @override
    def feature_names(self) -> list[str]:
        """Each edge's two nodes."""
        link = " to " if self.is_directed else " \N{EN DASH} "
        return [self.names[a] + link + self.names[b] for a, b in zip(*self.ends, strict=True)]


def image_of_matrix(
    format: str, matrix: Floats, names: Sequence[str], scaffold: tuple[np.ndarray, ...] = ()
) -> Image:
    """One that fills a single triangle is symmetric. The diagonal is no edge."""
    above = np.triu_indices(len(matrix), 1)
    upper, lower = matrix[above], matrix.T[above]
    scale = np.abs(upper[np.isfinite(upper)]).max(initial=0)
    if not np.nan_to_num(upper).any() and np.nan_to_num(lower).any():
        values = lower
    elif not np.nan_to_num(lower).any() or np.allclose(
        upper, lower, 1e-4, 1e-6 * scale, equal_nan=True
    ):
        values = upper
    else:
        values = matrix[~np.eye(len(matrix), dtype=bool)]
    geometry = Edges(format, values.shape, names=tuple(names), scaffold=scaffold)
    with np.errstate(over="ignore"):  # infinity is refused later, with the subject's name
        edges = values.astype(np.float32)
    return Image(geometry, 1, lambda _: iter([edges]))
