"""Reading and writing GIFTI surface overlays."""

import os
import re
from html import unescape
from pathlib import Path
from typing import Any

import numpy as np
from nibabel.gifti import gifti
from nibabel.nifti1 import intent_codes
from typing_extensions import override

from svmclass.arrays import Floats
from svmclass.io.imaging.formats.base import HOLDS_A_MESH, Format, UnsupportedError, beside
from svmclass.io.imaging.geometry import Geometry, Image, Surface

_STRUCTURE = "AnatomicalStructurePrimary"
_CORTEX = {"lh": "CortexLeft", "rh": "CortexRight"}
_MESH = (intent_codes["pointset"], intent_codes["triangle"])


class Gifti(Format):
    """The GIFTI format for values on a mesh's vertices, with a frame for each data array."""

    name = "gifti"
    suffixes = (".gii",)
    image_class = gifti.GiftiImage

    @override
    def wrap(self, image: Any) -> Image:
        # CAT12 keeps a mesh of both hemispheres beside the values.
        mesh = {array.intent: array.data for array in image.darrays if array.intent in _MESH}
        arrays = [array for array in image.darrays if array.intent not in _MESH]
        if not arrays:
            raise UnsupportedError(HOLDS_A_MESH if mesh else "holds no values. Make it again.")
        maps = np.column_stack([array.data for array in arrays]).T.astype(np.float32)
        structure = image.meta.get(_STRUCTURE) or arrays[0].meta.get(_STRUCTURE)
        hemi = next((hemi for hemi, cortex in _CORTEX.items() if cortex == structure), "")
        scaffold = tuple(np.array(mesh[intent]) for intent in _MESH) if len(mesh) == 2 else ()
        geometry = Surface(self.name, maps.shape[1:], scaffold=scaffold)
        return Image(geometry, len(maps), lambda frames: (maps[frame] for frame in frames), hemi)

    @override
    def files(self, path: Path) -> list[Path]:
        """Return the path with any external files that hold its data, such as CAT12's ``.dat``."""
        if not path.is_file():
            return [path]
        names = re.findall(rb"""ExternalFileName\s*=\s*["']([^"']+)""", path.read_bytes())
        return [path, *(path.parent / unescape(os.fsdecode(name)) for name in dict.fromkeys(names))]

    @override
    def write(self, stem: Path, values: Floats, geometry: Geometry, hemi: str) -> list[Path]:
        """Write a ``.func.gii`` and, if the input held a mesh, a ``.gii`` with that mesh too."""
        # Workbench opens a map only by this suffix, and with its structure in the metadata.
        path = beside(stem, ".func.gii")
        array = gifti.GiftiDataArray(values, meta={"Name": stem.name}, encoding="B64BIN")
        meta = gifti.GiftiMetaData({_STRUCTURE: _CORTEX[hemi]} if hemi else {})
        gifti.GiftiImage(meta=meta, darrays=[array]).to_filename(path)
        if not geometry.scaffold:
            return [path]
        points, faces = geometry.scaffold
        arrays = map(
            gifti.GiftiDataArray, (points.astype(np.float32), faces.astype(np.int32)), _MESH
        )
        with_mesh = beside(stem, ".gii")
        gifti.GiftiImage(darrays=[array, *arrays]).to_filename(with_mesh)
        return [path, with_mesh]

    @override
    def region_names(self, path: Path) -> dict[int, str]:
        labels = gifti.GiftiImage.from_filename(path).labeltable.labels
        return {int(label.key): getattr(label, "label", "") for label in labels}
