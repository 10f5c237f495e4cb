"""The data of the page's viewer, in which maps can be turned, sliced and clicked.

``viewer.js`` draws it. Arrays go into the page as compressed bytes, in Base64.
"""

import json
import zlib
from abc import ABC, abstractmethod
from base64 import b64encode
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from typing_extensions import override

from svmclass.arrays import Floats, Ints
from svmclass.data.spaces.mesh import Mesh
from svmclass.io.imaging.files import upright
from svmclass.report.anatomy import Anatomy
from svmclass.report.blocks import Viewer
from svmclass.report.colours import palette_of, scale_limit
from svmclass.report.maps import SourceMap
from svmclass.report.style import Style
from svmclass.report.volume_plots import OPAQUE_FROM

MAX_CHARACTERS = 7_000_000  # of the viewer's data, so that a report can still be sent by mail


def _packed(values: np.ndarray, kind: str) -> dict[str, str]:
    """Return an array as the page holds it. ``kind`` names a NumPy type, such as "uint8"."""
    content = zlib.compress(
        np.ascontiguousarray(values, np.dtype(kind).newbyteorder("<")).tobytes(), 3
    )
    return {"packed": b64encode(content).decode(), "kind": kind}


class Scene(ABC):
    """What one source's maps are shown on in the viewer."""

    @abstractmethod
    def sample(self, source_map: SourceMap) -> Floats:
        """Return a map's value at each place of the scene, with NaN where it has none."""

    @abstractmethod
    def described(self) -> dict[str, Any]:
        """Return the scene as the script reads it."""


@dataclass(frozen=True)
class ShownSheet:
    """One hemisphere of a `SurfaceScene`.

    Attributes
    ----------
    hemi : str
    mesh : Mesh
        The inflated surface that is drawn.
    shade : array of shape (n_vertices,)
        Its brightness.
    key : str
        The key of its values in a `SourceMap`.
    places, vertices : int arrays of shape (n_vertices,)
        For each vertex drawn, its position in those values or -1, and the data's own number.
    points : array of shape (n_vertices, 3)
        That vertex's coordinates in the brain, in mm.
    """

    hemi: str
    mesh: Mesh
    shade: Floats
    key: str
    places: Ints
    vertices: Ints
    points: Floats


@dataclass(frozen=True)
class SurfaceScene(Scene):
    """Hemispheres that can be turned, and a sentence on what they leave out."""

    sheets: Sequence[ShownSheet]
    note: str = ""

    @override
    def sample(self, source_map: SourceMap) -> Floats:
        values = source_map.values
        return np.concatenate(
            [np.where(one.places < 0, np.nan, values[one.key][one.places]) for one in self.sheets]
        )

    @override
    def described(self) -> dict[str, Any]:
        sheets = [
            {
                "hemi": sheet.hemi,
                "shape": _packed(sheet.mesh.vertices, "float32"),
                "faces": _packed(sheet.mesh.faces, "uint32"),
                "shade": _packed(255 * sheet.shade, "uint8"),
                "vertices": _packed(sheet.vertices, "uint32"),
                "points": _packed(sheet.points, "float32"),
            }
            for sheet in self.sheets
        ]
        return {"sheets": sheets, "note": self.note}


@dataclass(frozen=True)
class VolumeScene(Scene):
    """Three slices through the box of an anatomy."""

    anatomy: Anatomy

    @override
    def sample(self, source_map: SourceMap) -> Floats:
        (geometry,) = source_map.geometries.values()
        return upright(source_map.flat, geometry)[0][self.anatomy.box].ravel("F")

    @override
    def described(self) -> dict[str, Any]:
        anatomy = self.anatomy
        greys = anatomy.greys_at(np.mgrid[anatomy.box].astype(float))
        affine = anatomy.affine.copy()
        affine[:, 3] = affine @ [*(span.start for span in anatomy.box), 1]
        return {
            "size": list(greys.shape),
            "voxelSize": anatomy.voxel_size.tolist(),
            "affine": affine[:3].tolist(),
            "inverse": np.linalg.inv(affine)[:3].tolist(),
            "greys": _packed(255 * greys.ravel("F"), "uint8"),
            "opaqueFrom": OPAQUE_FROM,
            "note": f"The underlay is {anatomy.underlay}.",
        }


@dataclass(frozen=True)
class Layer:
    """One map that the viewer offers.

    Attributes
    ----------
    name, pair, source : str
        Which map it is, as a `Jump` says.
    title : str
        What the menu calls it.
    label : str
        What its values are.
    values : SourceMap
        With NaN outside the mask.
    centre : float
        The value that means nothing, at the middle of the colour scale.
    p, significant : SourceMap or None
        Its corrected p-values, and 1 at the features that are significant or in a cluster that is.
    """

    name: str
    pair: str
    source: str
    title: str
    label: str
    values: SourceMap
    centre: float = 0.0
    p: SourceMap | None = None
    significant: SourceMap | None = None


@dataclass(frozen=True)
class Regions:
    """An atlas on one source: each feature's region, counted from 1, and the regions' names."""

    numbers: SourceMap
    names: Sequence[str]


def viewer_of(
    layers: Sequence[Layer], scenes: dict[str, Scene], regions: dict[str, Regions], style: Style
) -> Viewer | None:
    """Return the viewer of as many of the layers as fit in a page, or None if none does.

    ``scenes`` and ``regions`` are by source.
    """
    shown_scenes: dict[str, Any] = {}
    shown_layers = []
    left_out = []
    room = MAX_CHARACTERS
    for layer in layers:
        scene = scenes[layer.source]
        described = _described_layer(layer, scene)
        new = {}
        if layer.source not in shown_scenes:
            new[layer.source] = scene.described() | _described_regions(
                regions.get(layer.source), scene
            )
        if (size := len(json.dumps([described, new]))) > room:
            left_out.append(layer.title)
            continue
        room -= size
        shown_scenes |= new
        shown_layers.append(described)
    if not shown_layers:
        return None
    data = {
        "scenes": [scene | {"source": source} for source, scene in shown_scenes.items()],
        "layers": shown_layers,
        "palette": _packed(palette_of(style)(np.linspace(0, 1, 255), bytes=True)[:, :3], "uint8"),
        "significant": style.significant,
    }
    return Viewer(data, tuple(left_out))


def _described_layer(layer: Layer, scene: Scene) -> dict[str, Any]:
    values = scene.sample(layer.values)
    described = {
        "name": layer.name,
        "pair": layer.pair,
        "source": layer.source,
        "title": layer.title,
        "label": layer.label,
        "centre": layer.centre,
        "limit": scale_limit(values - layer.centre),
        "values": _packed(values, "float32"),
    }
    if layer.p:
        described["p"] = _packed(scene.sample(layer.p), "float32")
    if layer.significant:
        described["significant"] = _packed(np.nan_to_num(scene.sample(layer.significant)), "uint8")
    return described


def _described_regions(regions: Regions | None, scene: Scene) -> dict[str, Any]:
    if regions is None:
        return {}
    numbers = np.nan_to_num(scene.sample(regions.numbers))
    return {"regions": _packed(numbers, "uint32"), "regionNames": list(regions.names)}
