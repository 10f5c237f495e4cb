"""Finding the meshes that an image's values lie on: the user's, the file's own, or fsaverage."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from svmclass.arrays import Floats, Ints
from svmclass.data.spaces.mesh import Mesh
from svmclass.data.spaces.space import Part
from svmclass.data.spaces.templates import fsaverage_white, read_mesh
from svmclass.errors import Faults
from svmclass.io.imaging.geometry import (
    CORTEX,
    FSAVERAGE_SIZES,
    HEMISPHERES,
    Geometry,
    Surface,
    hemisphere_in_name,
)
from svmclass.options.spelling import echoed

_NOT_ANATOMY = re.compile(r"(?i)inflated|sphere|flat")


@dataclass(frozen=True)
class Sheet:
    """One hemisphere of an image, tied to the mesh that its values lie on.

    Attributes
    ----------
    hemi : str
        "lh", "rh", or empty if it is not known.
    mesh : Mesh
        The hemisphere's surface.
    places : int array of shape (n_values,)
        The positions of the hemisphere's values in the flat image.
    vertices : int array of shape (n_values,)
        The mesh's vertex for each of those positions.
    """

    hemi: str
    mesh: Mesh
    places: Ints
    vertices: Ints

    def on_mesh(self, values: Floats) -> Floats:
        """Return a flat image's value at each vertex of the mesh, with NaN where it has none."""
        spread = np.full(len(self.mesh.vertices), np.nan)
        spread[self.vertices] = values[self.places]
        return spread


class Meshes:
    """The surface meshes that the user gave with the ``mesh`` option.

    Each serves the images of its hemisphere that have the same number of vertices.
    """

    def __init__(self, files: Sequence[Path] = ()) -> None:
        self._by_file = {
            file: (hemisphere_in_name(file, is_shared=True), read_mesh(file)) for file in files
        }

    def check(self, parts: Sequence[Part]) -> None:
        """Refuse a mesh that fits none of the images, or is named as inflated, flat or a sphere."""
        usable = _usable_meshes(parts)
        faults = Faults()
        for file, (hemi, mesh) in self._by_file.items():
            # On the command line, the path is shown without a shell's quotes.
            named = echoed("mesh", str(file))
            if _NOT_ANATOMY.search(file.name):
                faults.append(
                    f"{named} would give wrong areas and coordinates. Give the white or "
                    "midthickness surface, which the report inflates for itself."
                )
            elif (hemi, len(mesh.vertices)) not in usable:
                side = f"of {hemi} " if hemi else ""
                faults.append(
                    f"{named} has {len(mesh.vertices):,} vertices, and no surface image "
                    f"{side}has as many. Give the images' own, with lh or rh in both names."
                )
        faults.raise_any()

    def _find(self, hemi: str, size: int) -> Mesh | None:
        """Return the user's mesh of this hemisphere and number of vertices, if there is one."""
        for mesh_hemi, mesh in self._by_file.values():
            if mesh_hemi == hemi and len(mesh.vertices) == size:
                return mesh
        return None

    def known(self, geometry: Geometry, hemi: str) -> list[Sheet]:
        """Return a `Sheet` for each hemisphere of an image whose mesh is known.

        A mesh is known if the user gave it, or if the image's own file holds it.
        """
        if isinstance(geometry, Surface):
            return self._surface_sheets(geometry, hemi)
        sheets = []
        start = 0
        for model in geometry.brain_models:
            side = CORTEX.get(model.structure)
            places = start + np.arange(len(model.indices))
            if side and (mesh := self._find(side, model.n_vertices)):
                sheets.append(Sheet(side, mesh, places, model.indices))
            start += places.size
        return sheets

    def _surface_sheets(self, geometry: Surface, hemi: str) -> list[Sheet]:
        """Return the sheets of a surface image, which may hold one hemisphere or both."""
        size = geometry.size
        half = size // 2
        may_hold_both = not hemi and size % 2 == 0
        if may_hold_both:
            left_mesh = self._find("lh", half)
            right_mesh = self._find("rh", half)
            if left_mesh and right_mesh:
                return _side_by_side([left_mesh, right_mesh])
        mesh = self._find(hemi, size)
        if mesh is None and geometry.scaffold:
            mesh = Mesh(*geometry.scaffold)  # type: ignore[arg-type]
        if mesh is None or len(mesh.vertices) != size:
            return []
        is_left = mesh.faces < half
        if not may_hold_both or (is_left.any(axis=1) != is_left.all(axis=1)).any():
            return [Sheet(hemi, mesh, np.arange(size), np.arange(size))]
        # No face joins the two halves, so they are two hemispheres in one mesh, as CAT12 saves.
        left, right = np.split(mesh.vertices, 2)
        on_left = is_left[:, 0]
        return _side_by_side(
            [Mesh(left, mesh.faces[on_left]), Mesh(right, mesh.faces[~on_left] - half)]
        )


def _usable_meshes(parts: Sequence[Part]) -> set[tuple[str | None, int]]:
    """Return the hemisphere and number of vertices of every mesh that would fit some image."""
    usable: set[tuple[str | None, int]] = set()
    for part in parts:
        geometry = part.geometry
        for model in geometry.brain_models:
            usable.add((CORTEX.get(model.structure), model.n_vertices))
        if isinstance(geometry, Surface):
            usable.add((part.hemi, geometry.size))
            if not part.hemi:
                usable |= {(side, geometry.size // 2) for side in HEMISPHERES}
    return usable


def _side_by_side(meshes: Sequence[Mesh]) -> list[Sheet]:
    """Return the sheets of an image that holds all of a left mesh and then all of a right one."""
    vertices = np.arange(len(meshes[0].vertices))
    pairs = enumerate(zip(HEMISPHERES, meshes, strict=True))
    return [Sheet(hemi, mesh, vertices + k * vertices.size, vertices) for k, (hemi, mesh) in pairs]


def as_fsaverage(part: Part, values: Floats) -> list[Sheet]:
    """Return a list with an image's `Sheet` on fsaverage, or an empty list if it is not on one.

    A surface image of one hemisphere is taken to be on an fsaverage if it has as many vertices.
    But fs_LR and CIVET have meshes of those sizes too, in other orders, and come as GIFTI. So for
    GIFTI, one subject's ``values`` inside the mask must also be smooth along fsaverage's edges.
    """
    geometry = part.geometry
    if not (isinstance(geometry, Surface) and part.hemi and geometry.size in FSAVERAGE_SIZES):
        return []
    mesh = fsaverage_white(geometry.size, part.hemi)
    places = np.arange(geometry.size)
    if geometry.format == "gifti":
        whole = np.full(geometry.size, np.nan)
        whole[part.mask] = values
        steps = np.diff(whole[mesh.edges()]).ravel()
        steps = steps[~np.isnan(steps)]
        is_smooth = (steps**2).sum() < values.var() * steps.size
        if not is_smooth:
            return []
    return [Sheet(part.hemi, mesh, places, places)]
