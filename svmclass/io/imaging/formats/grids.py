"""MGH, NIfTI and Analyze: a grid of values, which may be a surface overlay folded to fit."""

import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, ClassVar

import nibabel as nib
import numpy as np
from nibabel.openers import ImageOpener
from typing_extensions import override

from svmclass.arrays import Floats
from svmclass.io.imaging.formats.base import Format, beside
from svmclass.io.imaging.geometry import FSAVERAGE_SIZES, Geometry, Image, Surface, Volume

# A grid with as many points as one of these meshes is that mesh, folded. The last two are fsLR.
_FOLDED_SIZES = (*FSAVERAGE_SIZES[1:], 32492, 59292)


class _Grid(Format):
    """The base of formats that store a 3-D grid, with a frame for each step along later axes."""

    suffix: ClassVar[str]  # of the maps that it writes

    def space_code(self, image: Any) -> int:
        """Return NIfTI's code for the space of a nibabel image's affine, or 0 if it has none."""
        return 2

    @override
    def open(self, path: Path) -> Image:
        """Read frames directly from the file, because nibabel's slicing overflows past 2 GiB."""
        loaded: Any = nib.load(path)
        image = self.wrap(loaded)
        stored = loaded.dataobj
        length = image.geometry.size * stored.dtype.itemsize
        compressed = path.suffix.lower() in (".gz", ".mgz")

        def read(frames: Sequence[int]) -> Iterator[Floats]:
            with ImageOpener(stored.file_like) as file:
                for frame in frames:
                    file.seek(int(stored.offset) + frame * length)
                    raw = file.read(length)
                    if len(raw) < length:
                        raise EOFError(f"{len(raw):,} of {length:,} bytes of frame {frame + 1}")
                    values = np.frombuffer(raw, stored.dtype)
                    if (stored.slope, stored.inter) != (1, 0):
                        values = values * np.float64(stored.slope) + np.float64(stored.inter)
                    # The checksum is checked at the end, and indexed_gzip cannot seek to it.
                    while compressed and frame == frames[-1] and file.read(2**20):
                        pass
                    yield values.astype(np.float32)

        return replace(image, read=read)

    @override
    def wrap(self, image: Any) -> Image:
        full_shape = [int(length) for length in image.shape]  # MGH's own integers are 32-bit
        shape = (*full_shape, 1, 1)[:3]
        size = math.prod(shape)
        kind = Surface if size == max(shape) or size in _FOLDED_SIZES else Volume
        affine = None if image.affine is None else np.array(image.affine)

        def read(frames: Sequence[int]) -> Iterator[Floats]:
            flat = np.asarray(image.dataobj, np.float32).reshape(size, -1, order="F")
            return (flat[:, frame] for frame in frames)

        geometry = kind(self.name, shape, affine, self.space_code(image))
        return Image(geometry, math.prod(full_shape[3:]), read)

    def class_for(self, geometry: Geometry) -> Any:
        """Return the nibabel class in which to write a map of this geometry."""
        return self.image_class

    @override
    def write(self, stem: Path, values: Floats, geometry: Geometry, hemi: str) -> list[Path]:
        """Write the map with a fresh float32 header, since the input's could quantise it."""
        image = self.class_for(geometry)(values.reshape(geometry.shape, order="F"), geometry.affine)
        if isinstance(image, nib.Nifti1Pair):
            image.set_sform(geometry.affine, geometry.space_code or 2)
            image.header.set_xyzt_units("mm")
        image.to_filename(beside(stem, self.suffix))
        return [Path(holder.filename) for holder in image.file_map.values()]


class Mgh(_Grid):
    """FreeSurfer's MGH format, for volumes and surface overlays."""

    name = "mgh"
    suffixes = (".mgh", ".mgz")
    suffix = ".mgz"
    image_class = nib.MGHImage

    @override
    def write(self, stem: Path, values: Floats, geometry: Geometry, hemi: str) -> list[Path]:
        """Write a volume as ``.mgz``, or an overlay as FreeSurfer does: flat and uncompressed."""
        if isinstance(geometry, Surface):
            return [write_overlay(stem, values)]
        return super().write(stem, values, geometry, hemi)


class Nifti(_Grid):
    """The single-file NIfTI-1 and NIfTI-2 formats."""

    name = "nifti"
    suffix = ".nii.gz"
    suffixes: ClassVar[tuple[str, ...]] = (".nii", ".nii.gz")
    image_class: ClassVar[Any] = nib.Nifti1Image

    @override
    def space_code(self, image: Any) -> int:
        return int(image.header["sform_code"] or image.header["qform_code"])

    @override
    def class_for(self, geometry: Geometry) -> Any:
        """Return NIfTI-1, or NIfTI-2 where an axis is too long for it.

        An fsaverage overlay is an exception: nibabel folds it into NIfTI-1 as FreeSurfer does.
        """
        fits = max(geometry.shape) < 2**15 or geometry.shape == (FSAVERAGE_SIZES[-1], 1, 1)
        return nib.Nifti1Image if fits else nib.Nifti2Image


class Analyze(_Grid):
    """The Analyze format: a ``.hdr`` and an ``.img``, with SPM's ``.mat`` for the orientation."""

    name = "analyze"
    suffixes = (".hdr", ".img", ".hdr.gz", ".img.gz")
    suffix = ".img"
    image_class: ClassVar[Any] = nib.AnalyzeImage

    @override
    def space_code(self, image: Any) -> int:
        """Return 0, for no orientation, if the image's ``.mat`` file is absent."""
        mat = getattr(image.file_map.get("mat"), "filename", None)
        return 2 if mat is None or Path(mat).exists() else 0

    @override
    def class_for(self, geometry: Geometry) -> Any:
        return nib.Spm2AnalyzeImage  # This class also writes a .mat.

    @override
    def files(self, path: Path) -> list[Path]:
        names = (
            re.sub(r"(?i)\.(hdr|img)(?=(\.gz)?$)", end, path.name)
            for end in (".hdr", ".img", ".mat")
        )
        companions = [path.with_name(name) for name in names]
        return [file for file in companions if file.exists()] or [path]


class NiftiPair(Analyze):
    """The two-file NIfTI format: a ``.hdr`` and an ``.img``."""

    name = "nifti-pair"
    image_class = nib.Nifti1Pair

    @override
    def space_code(self, image: Any) -> int:
        return Nifti().space_code(image)

    @override
    def claims(self, path: Path) -> bool:
        """Tell a NIfTI pair from Analyze, whose suffixes it shares, by the file's header."""
        return super().claims(path) and any(
            kind.path_maybe_image(path)[0] for kind in (nib.Nifti1Pair, nib.Nifti2Pair)
        )

    @override
    def class_for(self, geometry: Geometry) -> Any:
        return self.image_class


def write_overlay(stem: Path, values: Floats) -> Path:
    """Write one value for each vertex to ``<stem>.mgh``, and return that path."""
    path = beside(stem, ".mgh")
    nib.MGHImage(values.reshape(-1, 1, 1), np.eye(4)).to_filename(path)
    return path
