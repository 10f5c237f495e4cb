"""The meshes that an image's values lie on: the user's, the file's own, or fsaverage."""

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

_NOT_ANATOMY = re.compile(r"(?i)inflated|sphere|flat")


@dataclass(frozen=True)
class Sheet:
    """One hemisphere of an image."""

    hemi: str
    mesh: Mesh
    places: Ints  # in the image
    vertices: Ints  # of the mesh, at those places

    def on_mesh(self, values: Floats) -> Floats:
        """The image's values by vertex; NaN where it has none."""
        spread = np.full(len(self.mesh.vertices), np.nan)
        spread[self.vertices] = values[self.places]
        return spread


class Meshes:
    """Those of ``--mesh``. Each serves the images of its hemisphere that have as many vertices."""

    def __init__(self, files: Sequence[Path] = ()) -> None:
        self._given = {
            file: (hemisphere_in_name(file, is_shared=True), read_mesh(file)) for file in files
        }

    def check(self, parts: Sequence[Part]) -> None:
        """Refuse one that serves no part, or whose areas and coordinates are not the brain's."""
        faults, wanted = Faults(), set()
        for geometry, hemi in ((part.geometry, part.hemi) for part in parts):
            wanted |= {(CORTEX.get(one.structure), one.n_vertices) for one in geometry.brain_models}
            if isinstance(geometry, Surface):
                wanted |= {(hemi, geometry.size)}
                wanted |= {(side, geometry.size // 2) for side in HEMISPHERES if not hemi}
        for file, (hemi, mesh) in self._given.items():
            if _NOT_ANATOMY.search(file.name):
                faults.append(
                    f"--mesh {file} would give wrong areas and coordinates. Give the white or "
                    "midthickness surface, which the report inflates for itself."
                )
            elif (hemi, len(mesh.vertices)) not in wanted:
                side = f"of {hemi} " * bool(hemi)
                faults.append(
                    f"--mesh {file} has {len(mesh.vertices):,} vertices, and no surface image "
                    f"{side}has as many. Give the images' own, with lh or rh in both names."
                )
        faults.raise_any()

    def _find(self, hemi: str, size: int) -> Mesh | None:
        alike = (mesh for own, mesh in self._given.values() if own == hemi)
        return next((mesh for mesh in alike if len(mesh.vertices) == size), None)

    def known(self, geometry: Geometry, hemi: str) -> list[Sheet]:
        """Those that were given, or that the image's file holds."""
        sheets, start = [], 0
        for model in geometry.brain_models:
            side, places = CORTEX.get(model.structure), start + np.arange(len(model.indices))
            if side and (mesh := self._find(side, model.n_vertices)):
                sheets.append(Sheet(side, mesh, places, model.indices))
            start += places.size
        if not isinstance(geometry, Surface):
            return sheets
        size = geometry.size
        halves = [self._find(side, size // 2) for side in HEMISPHERES if not (hemi or size % 2)]
        if halves and None not in halves:
            return _side_by_side([*filter(None, halves)])
        own = Mesh(*geometry.scaffold) if geometry.scaffold else None  # type: ignore[arg-type]
        if (mesh := self._find(hemi, size) or own) is None or len(mesh.vertices) != size:
            return []
        is_left = mesh.faces < size // 2
        if hemi or size % 2 or (is_left.any(axis=1) != is_left.all(axis=1)).any():
            return [Sheet(hemi, mesh, np.arange(size), np.arange(size))]
        (left, right), on_left = np.split(mesh.vertices, 2), is_left[:, 0]  # as CAT12 joins them
        return _side_by_side(
            [Mesh(left, mesh.faces[on_left]), Mesh(right, mesh.faces[~on_left] - size // 2)]
        )


def _side_by_side(meshes: Sequence[Mesh]) -> list[Sheet]:
    vertices = np.arange(len(meshes[0].vertices))
    pairs = enumerate(zip(HEMISPHERES, meshes, strict=True))
    return [Sheet(hemi, mesh, vertices + k * vertices.size, vertices) for k, (hemi, mesh) in pairs]


def as_fsaverage(part: Part, values: Floats) -> list[Sheet]:
    """The part's one sheet, if it has as many vertices as an fsaverage.

    fs_LR and CIVET have meshes of those sizes too, in other orders, and come as GIFTI. So that
    format must show it: one subject's ``values`` must be smooth along fsaverage's edges.
    """
    geometry = part.geometry
    if not (isinstance(geometry, Surface) and part.hemi and geometry.size in FSAVERAGE_SIZES):
        return []
    mesh, places = fsaverage_white(geometry.size, part.hemi), np.arange(geometry.size)
    if geometry.format == "gifti":
        whole = np.full(geometry.size, np.nan)
        whole[part.mask] = values
        steps = np.diff(whole[mesh.edges()]).ravel()
        if not (steps[~np.isnan(steps)] ** 2).sum() < values.var() * (~np.isnan(steps)).sum():
            return []
    return [Sheet(part.hemi, mesh, places, places)]
