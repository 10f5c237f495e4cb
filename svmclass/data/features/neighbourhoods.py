"""The features within a radius of each feature: discs along a surface, and balls in a volume."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import scipy
from typing_extensions import override

from svmclass.arrays import Bools, Floats, Ints
from svmclass.data.features.places import Patch
from svmclass.data.spaces.geodesics import step_lengths, true_to_scale
from svmclass.svm.solvers.reach import within_reach

# These two are shares of the radius. Centres are thinned where a mesh's edges are shorter than the
# first, so that every vertex is still within the second of a centre.
_FINE_EDGE = 1 / 8
THINNING = 1 / 5
_BLOCK_SIZE = 128
_ROUNDING = 1 + 1e-6  # a voxel at exactly the radius is inside, though its affine is in float32


@dataclass(frozen=True)
class Block:
    """Some centres that lie close together, and their neighbourhoods.

    Attributes
    ----------
    centres : int array of shape (n_centres,)
    features : int array of shape (n_features,)
        Every feature that is in any of the neighbourhoods.
    is_within : bool array of shape (n_centres, n_features)
        Which of them are in each centre's. A centre is in its own.
    """

    centres: Ints
    features: Ints
    is_within: Bools


class Neighbourhoods(ABC):
    """The neighbourhoods on one mesh, or in one set of voxels. A place is a vertex or a voxel.

    Attributes
    ----------
    radius : float
        In mm.
    points : array of shape (n_places, 3)
        Each place's coordinates in mm.
    feature_at : int array of shape (n_places,)
        Each place's feature, or -1 outside the mask.
    centre_of : int array of shape (n_places,)
        The place whose neighbourhood stands for each place. It is the place itself, unless the
        centres are thinned.
    spacing : float
        The median distance from a place to those next to it, in mm.
    typical_size : float
        Roughly how many features a neighbourhood has, away from the edge of the mask.
    """

    spacing: float
    typical_size: float

    def __init__(self, points: Floats, feature_at: Ints, radius: float) -> None:
        self.radius = radius
        self.points = points
        self.feature_at = feature_at
        self.centre_of = np.arange(feature_at.size)

    @staticmethod
    def of(patch: Patch, feature_at: Ints, radius: float) -> "Neighbourhoods":
        """Return the neighbourhoods of a patch of vertices or voxels, given its features."""
        kind = _Balls if patch.mesh is None else _Discs
        return kind(patch, feature_at, radius)

    def centres_in_blocks(self) -> Iterator[Ints]:
        """Yield the places that are centres, in small sets that lie close together."""
        is_centre = self.centre_of == np.arange(self.centre_of.size)
        waiting = [np.flatnonzero(is_centre & (self.feature_at >= 0))]
        while waiting:
            places = waiting.pop()
            if places.size <= _BLOCK_SIZE:
                yield places
                continue
            points = self.points[places]
            along_longest_side = points[:, np.ptp(points, axis=0).argmax()]
            waiting += np.array_split(places[along_longest_side.argsort(kind="stable")], 2)

    def block(self, centres: Ints) -> Block:
        """Return the neighbourhoods of the centres at some places that lie close together."""
        reach = self.radius * _ROUNDING
        points = self.points[centres]
        # No path is shorter than a straight line, so nothing outside this box is within reach.
        nearby = np.arange(len(self.points))
        for axis in range(3):
            coordinates = self.points[nearby, axis]
            low = points[:, axis].min() - reach
            high = points[:, axis].max() + reach
            nearby = nearby[(low <= coordinates) & (coordinates <= high)]
        is_within = self._is_within(centres, nearby, reach)
        is_used = is_within.any(axis=0) & (self.feature_at[nearby] >= 0)
        return Block(
            self.feature_at[centres], self.feature_at[nearby[is_used]], is_within[:, is_used]
        )

    @abstractmethod
    def _is_within(self, centres: Ints, nearby: Ints, limit: float) -> Bools:
        """Return which nearby places are within ``limit`` of each centre, (n_centres, n_nearby)."""


class _Balls(Neighbourhoods):
    """Balls of voxels, by their distance in world coordinates."""

    def __init__(self, patch: Patch, feature_at: Ints, radius: float) -> None:
        assert patch.points is not None
        super().__init__(patch.points, feature_at, radius)
        sample = self.points[:: max(1, len(self.points) // 1000)]
        to_nearest = scipy.spatial.KDTree(self.points).query(sample, [2])[0]
        self.spacing = float(np.median(to_nearest)) / _ROUNDING
        self.typical_size = 4 / 3 * np.pi * radius**3 / patch.sizes[0]

    @override
    def _is_within(self, centres: Ints, nearby: Ints, limit: float) -> Bools:
        return np.asarray(
            scipy.spatial.distance.cdist(self.points[centres], self.points[nearby]) <= limit
        )


class _Discs(Neighbourhoods):
    """Discs of vertices, by their distance along the mesh. A path may leave the mask."""

    def __init__(self, patch: Patch, feature_at: Ints, radius: float) -> None:
        mesh = patch.mesh
        assert mesh is not None
        on_mesh = np.full(len(mesh.vertices), -1)
        on_mesh[patch.vertices] = feature_at
        super().__init__(true_to_scale(mesh), on_mesh, radius)
        self._steps = step_lengths(self.points, mesh.faces)
        sides = self.points[mesh.faces[:, 0]] - self.points[mesh.faces[:, 1]]
        self.spacing = float(np.median(np.linalg.norm(sides, axis=1)))
        self.typical_size = np.pi * radius**2 / patch.sizes.mean()
        if self.spacing < _FINE_EDGE * radius:
            self._thin()

    def _thin(self) -> None:
        """Keep only enough centres to have one near each vertex, and give each vertex its own."""
        limit = THINNING * self.radius
        short_steps = self._steps.copy()
        short_steps.data[short_steps.data > limit] = 0
        short_steps.eliminate_zeros()
        starts = short_steps.indptr.tolist()
        is_covered = np.zeros(self.feature_at.size, bool)
        inside = np.flatnonzero(self.feature_at >= 0)
        centres = []
        for vertex in inside.tolist():
            if not is_covered[vertex]:
                centres.append(vertex)
                is_covered[short_steps.indices[starts[vertex] : starts[vertex + 1]]] = True
        _, _, nearest = scipy.sparse.csgraph.dijkstra(
            short_steps, indices=centres, limit=limit, min_only=True, return_predecessors=True
        )
        self.centre_of[inside] = nearest[inside]

    @override
    def _is_within(self, centres: Ints, nearby: Ints, limit: float) -> Bools:
        return within_reach(self._steps, centres, nearby, limit)
