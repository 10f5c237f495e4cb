"""CIFTI-2 dense scalar and dense label files."""

from collections.abc import Iterator, Sequence
from functools import reduce
from operator import add
from pathlib import Path
from typing import Any

import numpy as np
from nibabel.cifti2.cifti2 import Cifti2Image
from nibabel.cifti2.cifti2_axes import BrainModelAxis, LabelAxis, ScalarAxis

from svmclass.arrays import Floats
from svmclass.io.formats.base import Format, beside
from svmclass.io.geometry import BrainModel, Geometry, Grayordinates, Image


class Cifti(Format):
    """Dense scalars, and dense labels as atlases."""

    name, suffixes, image_class = "cifti", (".nii",), Cifti2Image

    def claims(self, path: Path) -> bool:
        """It shares NIfTI's suffix, so the header decides."""
        return super().claims(path) and bool(Cifti2Image.path_maybe_image(path)[0])

    def wrap(self, image: Any) -> Image:
        """A frame for each map."""
        axis = image.header.get_axis(1)
        if not isinstance(axis, BrainModelAxis):
            raise ValueError("it is not a dense CIFTI file; give a dscalar")
        models = tuple(
            BrainModel(str(name), part.vertex, int(part.nvertices[name]))
            if name in part.nvertices
            else BrainModel(str(name), part.voxel, 0)
            for name, _, part in axis.iter_structures()
        )
        geometry = Grayordinates(
            self.name,
            (len(axis),),
            axis.affine,
            brain_models=models,
            volume_shape=tuple(axis.volume_shape or ()),
        )

        def read(frames: Sequence[int]) -> Iterator[Floats]:
            return (np.asarray(image.dataobj[frame], np.float32) for frame in frames)

        return Image(geometry, image.shape[0], read)

    def write(self, stem: Path, values: Floats, geometry: Geometry, hemi: str) -> list[Path]:
        """On the input's own brain models."""
        parts = [
            BrainModelAxis.from_surface(model.indices, model.n_vertices, model.structure)
            if model.n_vertices
            else BrainModelAxis(
                model.structure,
                voxel=model.indices,
                affine=geometry.affine,
                volume_shape=geometry.volume_shape,
            )
            for model in geometry.brain_models
        ]
        image = Cifti2Image(values[None], (ScalarAxis([stem.name]), reduce(add, parts)))
        image.nifti_header.set_intent("ConnDenseScalar", name="ConnDenseScalar")
        path = beside(stem, ".dscalar.nii")
        image.to_filename(path)
        return [path]

    def region_names(self, path: Path) -> dict[int, str]:
        """From the label table of a dlabel."""
        image: Any = Cifti2Image.from_filename(path)
        axis = image.header.get_axis(0)
        labels = axis.label[0] if isinstance(axis, LabelAxis) else {}
        return {int(key): name for key, (name, _) in labels.items()}
