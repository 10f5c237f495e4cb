"""Where each feature is: its neighbours, size, coordinates and region."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from scipy import sparse

from svmclass.arrays import Floats, Ints
from svmclass.data.features.store import FeatureStore
from svmclass.data.spaces.meshes import Meshes, Sheet, as_fsaverage
from svmclass.data.spaces.regions import atlases_of, read_regions
from svmclass.data.spaces.space import FeatureSpace
from svmclass.io.imaging.geometry import Geometry, Volume
from svmclass.io.imaging.networks import Edges
from svmclass.stats.maps.clusters import NO_FAMILY, Topology


@dataclass(frozen=True)
class Region:
    """Of an atlas, in one source."""

    source: str
    hemi: str
    name: str
    features: Ints


def regions_of(space: FeatureSpace, atlas_files: Sequence[Path]) -> Iterator[Region]:
    """Those that have any features."""
    for (part, span), paths in zip(
        space.spans(), atlases_of(space.parts, atlas_files), strict=True
    ):
        feature_at = span.start + np.cumsum(part.mask) - 1
        for hemi, name, places in read_regions(paths, part.geometry):
            if (features := feature_at[places[part.mask[places]]]).size:
                yield Region(part.source, hemi or part.hemi, name, features)


@dataclass(frozen=True)
class _Patch:
    """Some of an image's places, whose neighbours are known."""

    places: Ints
    ends: Ints  # (2, entries): a position among those places, and a link that it has
    sizes: Floats
    unit: str
    hemi: str = ""
    vertices: Ints | None = None
    points: Floats | None = None


def _of_sheet(sheet: Sheet) -> _Patch:
    mesh, edges = sheet.mesh, sheet.mesh.edges()
    position = np.full(len(mesh.vertices), -1)
    position[sheet.vertices] = np.arange(sheet.vertices.size)
    ends = np.array([position[edges].ravel(), np.repeat(np.arange(len(edges)), 2)])
    areas, points = mesh.vertex_areas()[sheet.vertices], mesh.vertices[sheet.vertices]
    return _Patch(
        sheet.places, ends[:, ends[0] >= 0], areas, "mm2", sheet.hemi, sheet.vertices, points
    )


def _of_voxels(places: Ints, voxels: Ints, affine: Floats | None) -> _Patch:
    """A voxel has its own three lower faces, and those of the next along each axis."""
    affine, shape = np.eye(4) if affine is None else affine, voxels.max(axis=0) + 2
    faces = [
        3 * np.ravel_multi_index((voxels + step * np.eye(3, dtype=int)[axis]).T, shape) + axis
        for axis in range(3)
        for step in (0, 1)
    ]
    ends = np.array([np.tile(np.arange(places.size), 6), np.concatenate(faces)])
    sizes = np.full(places.size, abs(np.linalg.det(affine[:3, :3])))
    return _Patch(places, ends, sizes, "mm3", points=voxels @ affine[:3, :3].T + affine[:3, 3])


def _without_mesh(geometry: Geometry, inside: Ints) -> Iterator[_Patch]:
    if isinstance(geometry, Volume):
        voxels = np.column_stack(np.unravel_index(inside, geometry.shape[:3], order="F"))
        yield _of_voxels(inside, voxels, geometry.affine)
    if isinstance(geometry, Edges):
        places = np.arange(geometry.size)
        ends = np.array([np.tile(places, 2), np.concatenate(geometry.ends)])
        yield _Patch(places, ends, np.ones(places.size), "edges")
    start = 0
    for model in geometry.brain_models:
        if not model.n_vertices:
            yield _of_voxels(start + np.arange(len(model.indices)), model.indices, geometry.affine)
        start += len(model.indices)


class Places:
    """Of a store's image features, and then of ``columns`` more that have no place."""

    def __init__(self, store: FeatureStore, mesh_files: Sequence[Path], columns: int = 0) -> None:
        size, meshes = store.space.size + columns, Meshes(mesh_files)
        self.points, self.vertices = np.full((size, 3), np.nan, np.float32), np.full(size, -1)
        self.hemis = np.full(size, "", "U2")
        self.families: list[tuple[str, str]] = []  # each one's source, and the unit of its sizes
        self.assumed: list[str] = []  # sources that are taken to be on fsaverage
        self._family, self._sizes = np.full(size, NO_FAMILY), np.zeros(size)
        self._ends, self._links = [np.empty((2, 0), int)], 0
        for part, span in store.space.spans():
            sheets, inside = meshes.known(part.geometry, part.hemi), np.flatnonzero(part.mask)
            if not sheets and (sheets := as_fsaverage(part, store.read_subject(0, span))):
                self.assumed += [part.source] * (not store.space.is_pruned(part))
            feature_at = np.where(part.mask, span.start + np.cumsum(part.mask) - 1, -1)
            self.hemis[span] = part.hemi
            if hemis_and_vertices := part.geometry.vertices():
                hemis, self.vertices[span] = (one[inside] for one in hemis_and_vertices)
                self.hemis[span] = np.where(hemis == "", part.hemi, hemis)
            for patch in (*map(_of_sheet, sheets), *_without_mesh(part.geometry, inside)):
                self._add(part.source, patch, feature_at[patch.places])

    def _add(self, source: str, patch: _Patch, features: Ints) -> None:
        if (source, patch.unit) not in self.families:
            self.families.append((source, patch.unit))
        kept = features >= 0
        own = features[kept]
        self._family[own], self._sizes[own] = (
            self.families.index((source, patch.unit)),
            patch.sizes[kept],
        )
        if patch.points is not None:
            self.points[own] = patch.points[kept]
        if patch.vertices is not None:
            self.hemis[own], self.vertices[own] = patch.hemi, patch.vertices[kept]
        positions, links = patch.ends[:, kept[patch.ends[0]]]
        self._ends.append(np.array([features[positions], self._links + links]))
        self._links += int(links.max(initial=-1)) + 1

    def topology(self) -> Topology:
        """For finding clusters."""
        features, links = np.hstack(self._ends)
        shape = (self._family.size, max(self._links, 1))
        incidence = sparse.csr_array((np.ones(links.size, bool), (features, links)), shape)
        return Topology(incidence, self._sizes, self._family)
