"""GIFTI overlays."""

from pathlib import Path
from typing import Any

import numpy as np
from nibabel.gifti import gifti
from nibabel.nifti1 import intent_codes

from svmclass.arrays import Floats
from svmclass.io.formats.base import Format, beside
from svmclass.io.geometry import Geometry, Image, Surface

_STRUCTURE = "AnatomicalStructurePrimary"
_CORTEX = {"lh": "CortexLeft", "rh": "CortexRight"}


class Gifti(Format):
    """Values on one hemisphere's vertices."""

    name, suffixes, image_class = "gifti", (".gii",), gifti.GiftiImage

    def wrap(self, image: Any) -> Image:
        """A frame for each data array."""
        if not image.darrays or any(a.intent == intent_codes["pointset"] for a in image.darrays):
            raise ValueError("it holds a mesh, or nothing, and not a value for each vertex")
        maps = np.column_stack([array.data for array in image.darrays]).T.astype(np.float32)
        named = image.meta.get(_STRUCTURE) or image.darrays[0].meta.get(_STRUCTURE)
        hemi = next((hemi for hemi, cortex in _CORTEX.items() if cortex == named), "")
        geometry = Surface(self.name, maps.shape[1:])
        return Image(geometry, len(maps), lambda frames: (maps[frame] for frame in frames), hemi)

    def write(self, stem: Path, values: Floats, geometry: Geometry, hemi: str) -> list[Path]:
        """Workbench opens a map only by this suffix, with its structure in the metadata."""
        path = beside(stem, ".func.gii")
        array = gifti.GiftiDataArray(values, meta={"Name": stem.name}, encoding="B64BIN")
        meta = gifti.GiftiMetaData({_STRUCTURE: _CORTEX[hemi]} if hemi else {})
        gifti.GiftiImage(meta=meta, darrays=[array]).to_filename(path)
        return [path]

    def region_names(self, path: Path) -> dict[int, str]:
        """From its label table."""
        labels = gifti.GiftiImage.from_filename(path).labeltable.labels
        return {int(label.key): getattr(label, "label", "") for label in labels}
