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
    """A geometry whose parcels or nodes have names, by which subjects' values can be matched."""

    @override
    def difference_from(self, other: Geometry) -> str | None:
        difference = super().difference_from(other)
        if difference or self.names == other.names:
            return difference
        unshared = sorted({*self.names} ^ {*other.names})
        return f"has other names ({listed(unshared, 3) or 'in another order'})"

    def _places_in(self, source: Geometry) -> Ints | None:
        """Return the position in ``source`` of each of this geometry's names.

        A name that ``source`` lacks gets one past its last position. The result is None if the two
        cannot be matched by name, as when half of the names or more are absent.
        """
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
    """Return the names "node 1", "node 2", ... for a matrix that has none of its own."""
    return tuple(f"node {number}" for number in range(1, count + 1))


def _is_numbered(geometry: Geometry) -> bool:
    return geometry.names == numbered_nodes(len(geometry.names))


@dataclass(frozen=True)
class Parcels(_Named):
    """The geometry of an image with one value for each named brain region."""

    kind: str = field(default="parcels", init=False)
    unit = "parcels"

    @override
    def conformed(self, values: Floats, source: Geometry) -> Floats | None:
        """Reorder a subject's parcels by name, with NaN for any that the subject lacks."""
        places = None if source.names == self.names else self._places_in(source)
        return None if places is None else np.append(values, np.float32("nan"))[places]

    @override
    def feature_names(self) -> list[str]:
        return list(self.names)


@dataclass(frozen=True)
class Edges(_Named):
    """The geometry of a connectivity matrix, whose edges are taken row by row.

    A symmetric matrix has the edges above its diagonal, and a directed one all those off it.
    """

    kind: str = field(default="edges", init=False)
    unit = "edges"

    @property
    def is_directed(self) -> bool:
        """Whether the matrix is asymmetric, so that each pair of nodes has two edges."""
        return self.size == len(self.names) * (len(self.names) - 1)

    @property
    def ends(self) -> tuple[Ints, ...]:
        """The row and the column of each edge in the matrix, as two arrays of shape (n_edges,)."""
        off_diagonal = ~np.eye(len(self.names), dtype=bool)
        return np.nonzero(off_diagonal if self.is_directed else np.triu(off_diagonal))

    @override
    def __str__(self) -> str:
        kind = "directed" if self.is_directed else "symmetric"
        return f"a {kind} matrix of {len(self.names)} nodes"

    @override
    def as_stored(self, values: Floats, outside: float) -> Floats:
        """Return the edges as a square matrix, with ``outside`` on the diagonal."""
        matrix = np.full((len(self.names),) * 2, outside, values.dtype)
        (rows, columns) = self.ends
        matrix[columns, rows] = values
        matrix[rows, columns] = values
        return matrix

    @override
    def conformed(self, values: Floats, source: Geometry) -> Floats | None:
        """Reorder a subject's edges by node name, with NaN for those of an absent node."""
        places = self._places_in(source) if source.difference_from(self) else None
        loses_direction = isinstance(source, Edges) and source.is_directed and not self.is_directed
        if places is None or loses_direction:
            return None
        matrix = np.pad(source.as_stored(values, np.nan), (0, 1), constant_values=np.nan)
        edges: Floats = matrix[np.ix_(places, places)][self.ends]
        return edges

    @override
    def aligned(self, values: Floats, source: Geometry, path: Path, warnings: list[str]) -> Floats:
        """Take an unnamed mask or atlas of the right size to have the images' nodes, in order."""
        if _is_numbered(source) and len(source.names) == len(self.names):
            source = replace(source, names=self.names)
        return super().aligned(values, source, path, warnings)

    @override
    def feature_names(self) -> list[str]:
        link = " to " if self.is_directed else " \N{EN DASH} "
        return [self.names[a] + link + self.names[b] for a, b in zip(*self.ends, strict=True)]


def image_of_matrix(
    format: str, matrix: Floats, names: Sequence[str], scaffold: tuple[np.ndarray, ...] = ()
) -> Image:
    """Return a connectivity matrix of shape (n_nodes, n_nodes) as an `Image` of its edges.

    The diagonal is dropped, and a matrix that fills only one triangle counts as symmetric.
    ``format``, the nodes' ``names`` and ``scaffold`` go into the image's `Edges` geometry.
    """
    above = np.triu_indices(len(matrix), 1)
    upper = matrix[above]
    lower = matrix.T[above]
    scale = np.abs(upper[np.isfinite(upper)]).max(initial=0)
    if not np.nan_to_num(upper).any() and np.nan_to_num(lower).any():
        values = lower
    elif not np.nan_to_num(lower).any() or np.allclose(
        upper, lower, rtol=1e-4, atol=1e-6 * scale, equal_nan=True
    ):
        values = upper
    else:
        values = matrix[~np.eye(len(matrix), dtype=bool)]
    geometry = Edges(format, values.shape, names=tuple(names), scaffold=scaffold)
    with np.errstate(over="ignore"):  # Infinity is refused later, with the subject's name.
        edges = values.astype(np.float32)
    return Image(geometry, 1, lambda _: iter([edges]))
