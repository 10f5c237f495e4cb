"""CIFTI-2 files: dense and parcellated scalars, parcellated connectivity, and dense labels."""

from collections.abc import Iterator, Sequence
from functools import reduce
from operator import add
from pathlib import Path
from typing import Any

import numpy as np
from nibabel.cifti2.cifti2 import Cifti2Header, Cifti2Image
from nibabel.cifti2.cifti2_axes import BrainModelAxis, LabelAxis, ParcelsAxis, ScalarAxis
from nibabel.cifti2.parse_cifti2 import Cifti2Parser
from typing_extensions import override

from svmclass.arrays import Floats
from svmclass.io.imaging.formats.base import Format, UnsupportedError, beside
from svmclass.io.imaging.geometry import BrainModel, Geometry, Grayordinates, Image
from svmclass.io.imaging.networks import Parcels, image_of_matrix


class Cifti(Format):
    """The CIFTI-2 format. Maps are written on the input's own brain models or parcels."""

    name = "cifti"
    suffixes = (".nii",)
    image_class = Cifti2Image

    @override
    def claims(self, path: Path) -> bool:
        """Tell CIFTI from NIfTI, whose suffix it shares, by the file's header."""
        return super().claims(path) and bool(Cifti2Image.path_maybe_image(path)[0])

    @override
    def wrap(self, image: Any) -> Image:
        axis = image.header.get_axis(1)
        row_axis = image.header.get_axis(0)
        is_connectivity = isinstance(row_axis, ParcelsAxis | BrainModelAxis)

        def read(frames: Sequence[int]) -> Iterator[Floats]:
            return (np.asarray(image.dataobj[frame], np.float32) for frame in frames)

        if isinstance(axis, ParcelsAxis) and len(image.shape) == 2:
            # The parcels' definitions are kept as XML, so that maps can be written on them.
            parcels = Cifti2Header.from_axes((ScalarAxis([""]), axis)).to_xml()
            names = tuple(map(str, axis.name))
            scaffold = (np.frombuffer(parcels, np.uint8),)
            if not is_connectivity:
                return Image(
                    Parcels(self.name, (len(axis),), names=names, scaffold=scaffold),
                    len(row_axis),
                    read,
                )
            if isinstance(row_axis, ParcelsAxis) and tuple(row_axis.name) == names:
                return image_of_matrix(self.name, np.asarray(image.dataobj), names, scaffold)
        if not isinstance(axis, BrainModelAxis) or is_connectivity:
            raise UnsupportedError(
                "is a kind of CIFTI that svmclass does not read. Give a dscalar, pscalar or pconn."
            )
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
        return Image(geometry, image.shape[0], read)

    @override
    def write(self, stem: Path, values: Floats, geometry: Geometry, hemi: str) -> list[Path]:
        maps = ScalarAxis([stem.name])
        if geometry.scaffold:
            parser: Any = Cifti2Parser()
            parser.parse(string=geometry.scaffold[0].tobytes())
            axis = parser.header.get_axis(1)
            suffix = ".pscalar.nii"
            intent = "ConnParcelScalr"
        else:
            axis = _brain_model_axis(geometry)
            suffix = ".dscalar.nii"
            intent = "ConnDenseScalar"
        if values.ndim == 2:
            maps = axis
            suffix = ".pconn.nii"
            intent = "ConnParcels"
        image = Cifti2Image(np.atleast_2d(values), (maps, axis))
        image.nifti_header.set_intent(intent, name=intent)
        path = beside(stem, suffix)
        image.to_filename(path)
        return [path]

    @override
    def region_names(self, path: Path) -> dict[int, str]:
        image: Any = Cifti2Image.from_filename(path)
        axis = image.header.get_axis(0)
        labels = axis.label[0] if isinstance(axis, LabelAxis) else {}
        return {int(key): name for key, (name, _) in labels.items()}


def _brain_model_axis(geometry: Geometry) -> Any:
    """Rebuild nibabel's `BrainModelAxis` from a geometry's brain models."""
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
    return reduce(add, parts)
