"""Where each image feature is: its neighbours, size, coordinates and region."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from scipy import sparse

from svmclass.arrays import Floats, Ints
from svmclass.data.features.store import FeatureStore
from svmclass.data.spaces.coordinates import MNI305, OWN_MESH, voxel_space
from svmclass.data.spaces.mesh import Mesh
from svmclass.data.spaces.meshes import Meshes, Sheet, as_fsaverage
from svmclass.data.spaces.regions import atlases_of, read_regions
from svmclass.data.spaces.space import FeatureSpace
from svmclass.io.imaging.geometry import Geometry, Volume
from svmclass.io.imaging.networks import Edges
from svmclass.stats.maps.clusters import NO_FAMILY, Topology


@dataclass(frozen=True)
class Region:
    """A region of an atlas, with the features of one source that lie in it."""

    source: str
    hemi: str
    name: str
    features: Ints  # positions among all the image features


def regions_of(space: FeatureSpace, atlas_files: Sequence[Path]) -> Iterator[Region]:
    """Yield, for each image of a feature space, each atlas region that has a feature in it."""
    atlases = atlases_of(space.parts, atlas_files)
    for (part, span), paths in zip(space.spans(), atlases, strict=True):
        feature_at = span.start + np.cumsum(part.mask) - 1
        for hemi, name, places in read_regions(paths, part.geometry):
            features = feature_at[places[part.mask[places]]]
            if features.size:
                yield Region(part.source, hemi or part.hemi, name, features)


@dataclass(frozen=True)
class Patch:
    """Some of an image's vertices, voxels or matrix edges, and which of them are neighbours.

    Two places are neighbours if they share a link: a mesh's edge, a voxel's face, or a node.
    """

    places: Ints  # (n_places,): positions in the flattened image
    incidence: Ints  # (2, n_entries): a position in `places`, and a link that this place has
    sizes: Floats  # (n_places,), in `unit`
    unit: str
    hemi: str = ""
    vertices: Ints | None = None  # (n_places,): each place's number on its mesh
    points: Floats | None = None  # (n_places, 3): coordinates in mm
    mesh: Mesh | None = None


def _surface_patch(sheet: Sheet) -> Patch:
    """Return the patch of an image's vertices on one mesh, linked by the mesh's edges."""
    mesh = sheet.mesh
    edges = mesh.edges()
    position_of = np.full(len(mesh.vertices), -1)  # -1 for a vertex that the image lacks
    position_of[sheet.vertices] = np.arange(sheet.vertices.size)
    incidence = np.array([position_of[edges].ravel(), np.repeat(np.arange(len(edges)), 2)])
    return Patch(
        places=sheet.places,
        incidence=incidence[:, incidence[0] >= 0],
        sizes=mesh.vertex_areas()[sheet.vertices],
        unit="mm2",
        hemi=sheet.hemi,
        vertices=sheet.vertices,
        points=mesh.vertices[sheet.vertices],
        mesh=mesh,
    )


def _voxel_patch(places: Ints, voxels: Ints, affine: Floats | None) -> Patch:
    """Return the patch of some voxels, given as (n_voxels, 3) indices, linked by their faces."""
    if affine is None:
        affine = np.eye(4)
    grid_shape = voxels.max(axis=0) + 2
    # A voxel has its own three lower faces, and those of the next voxel along each axis.
    faces = [
        3 * np.ravel_multi_index((voxels + step * np.eye(3, dtype=int)[axis]).T, grid_shape) + axis
        for axis in range(3)
        for step in (0, 1)
    ]
    return Patch(
        places=places,
        incidence=np.array([np.tile(np.arange(places.size), 6), np.concatenate(faces)]),
        sizes=np.full(places.size, abs(np.linalg.det(affine[:3, :3]))),
        unit="mm3",
        points=voxels @ affine[:3, :3].T + affine[:3, 3],
    )


def _patches_without_mesh(geometry: Geometry, inside: Ints) -> Iterator[Patch]:
    """Yield the patches of a volume's voxels ``inside``, a matrix's edges, or CIFTI's voxels."""
    if isinstance(geometry, Volume):
        voxels = np.column_stack(np.unravel_index(inside, geometry.shape[:3], order="F"))
        yield _voxel_patch(inside, voxels, geometry.affine)
    if isinstance(geometry, Edges):
        places = np.arange(geometry.size)
        incidence = np.array([np.tile(places, 2), np.concatenate(geometry.ends)])
        yield Patch(places, incidence, np.ones(places.size), "edges")
    start = 0
    for model in geometry.brain_models:
        if not model.n_vertices:
            places = start + np.arange(len(model.indices))
            yield _voxel_patch(places, model.indices, geometry.affine)
        start += len(model.indices)


class Places:
    """The location, size and neighbours of every feature, for finding and describing clusters.

    Parameters
    ----------
    store : FeatureStore
        The image features.
    mesh_files : sequence of Path
        The surfaces that the images lie on, if they are not on fsaverage.
    n_columns : int
        The number of table features, which follow the image features and have no place.

    Attributes
    ----------
    points : float array of shape (n_features, 3)
        Each feature's coordinates in mm, or NaN.
    vertices : int array of shape (n_features,)
        Each feature's vertex number, or -1.
    hemis : str array of shape (n_features,)
        Each feature's hemisphere, or "".
    families : list of (str, str)
        The source and the unit of size of each set of features whose clusters can be compared.
    spaces : list of str
        The name of the space of each family's coordinates.
    assumed : list of str
        The sources that are taken to be on fsaverage only because they have as many vertices.
    patches : list of (Patch, int array)
        Each patch, with the feature at each of its places, or -1 outside the mask.
    """

    def __init__(self, store: FeatureStore, mesh_files: Sequence[Path], n_columns: int = 0) -> None:
        n_features = store.space.size + n_columns
        self.points = np.full((n_features, 3), np.nan, np.float32)
        self.vertices = np.full(n_features, -1)
        self.hemis = np.full(n_features, "", "U2")
        self.families: list[tuple[str, str]] = []
        self.assumed: list[str] = []
        self.spaces: list[str] = []
        self.patches: list[tuple[Patch, Ints]] = []
        self._family = np.full(n_features, NO_FAMILY)
        self._sizes = np.zeros(n_features)
        self._incidences = [np.empty((2, 0), int)]  # features over the links that they have
        self._n_links = 0
        meshes = Meshes(mesh_files)
        freesurfer = store.space.freesurfer
        for part, span in store.space.spans():
            sheets = meshes.known(part.geometry, part.hemi)
            is_fsaverage = not sheets or bool(
                freesurfer and freesurfer.is_on_fsaverage(part.source)
            )
            if not sheets:
                sheets = as_fsaverage(part, store.read_subject(0, span))
                if sheets and not store.space.is_pruned(part):
                    self.assumed.append(part.source)
            inside = np.flatnonzero(part.mask)
            feature_at = np.where(part.mask, span.start + np.cumsum(part.mask) - 1, -1)
            self.hemis[span] = part.hemi
            if hemis_and_vertices := part.geometry.vertices():
                hemis, vertices = hemis_and_vertices
                self.vertices[span] = vertices[inside]
                self.hemis[span] = np.where(hemis[inside] == "", part.hemi, hemis[inside])
            patches = [*map(_surface_patch, sheets), *_patches_without_mesh(part.geometry, inside)]
            for patch in patches:
                space = voxel_space(part.geometry, part.source, store.space.derivatives)
                if patch.mesh:
                    space = MNI305 if is_fsaverage else OWN_MESH
                self._add(part.source, patch, feature_at[patch.places], space)

    def _add(self, source: str, patch: Patch, feature_at: Ints, space: str) -> None:
        """Record a patch, given the feature at each of its places, or -1 outside the mask."""
        self.patches.append((patch, feature_at))
        family = (source, patch.unit)
        if family not in self.families:
            self.families.append(family)
            self.spaces.append(space)
        in_mask = feature_at >= 0
        features = feature_at[in_mask]
        self._family[features] = self.families.index(family)
        self._sizes[features] = patch.sizes[in_mask]
        if patch.points is not None:
            self.points[features] = patch.points[in_mask]
        if patch.vertices is not None:
            self.hemis[features] = patch.hemi
            self.vertices[features] = patch.vertices[in_mask]
        positions, links = patch.incidence[:, in_mask[patch.incidence[0]]]
        self._incidences.append(np.array([feature_at[positions], self._n_links + links]))
        self._n_links += int(links.max(initial=-1)) + 1

    def topology(self) -> Topology:
        """Return which features are neighbours, with their sizes, for finding clusters."""
        features, links = np.hstack(self._incidences)
        shape = (self._family.size, max(self._n_links, 1))
        incidence = sparse.csr_array((np.ones(links.size, bool), (features, links)), shape)
        return Topology(incidence, self._sizes, self._family)
