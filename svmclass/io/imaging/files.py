"""Opening an image of any supported format, and writing a map back in that format."""

import gzip
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any

import nibabel as nib
import numpy as np
from nibabel import orientations

from svmclass.arrays import Floats
from svmclass.errors import InputError
from svmclass.io.imaging.formats import FORMATS
from svmclass.io.imaging.formats.arrays import MatlabMatrix
from svmclass.io.imaging.formats.base import Format, UnsupportedError
from svmclass.io.imaging.geometry import Geometry, Image, Volume
from svmclass.io.paths import unreadable
from svmclass.limits import MAX_IMAGE_FEATURES, check_limit
from svmclass.options.spelling import option


@contextmanager
def reading(path: Path) -> Iterator[None]:
    """Turn any error in the block that reads ``path`` into an `InputError` that names the cause.

    A damaged file can raise almost anything inside nibabel, and all of it means the same to a user.
    """
    try:
        yield
    except (InputError, MemoryError):
        raise
    except UnsupportedError as error:
        raise InputError(f"{path} {error}") from error
    except (FileNotFoundError, PermissionError, IsADirectoryError) as error:
        raise unreadable(path, error) from error
    except Exception as error:
        reason = " ".join(str(error).split())[:160] or type(error).__name__
        raise InputError(_diagnose(path, reason)) from error


def _diagnose(path: Path, reason: str) -> str:
    """Return a message on why a file could not be parsed, judging by its first bytes."""
    try:
        with path.open("rb") as file:
            start = file.read(100)
    except OSError as error:
        return str(unreadable(path, error))
    if start.startswith((b"version https://git-lfs", b"/annex/objects/")):
        return (
            f"{path} only points to its content. Fetch that, with `datalad get` or `git lfs pull`."
        )
    if start.startswith(b"\x1f\x8b") and path.suffix.lower() not in (".gz", ".mgz"):
        return (
            f"{path} is compressed, which its name does not say. Add .gz to it, or decompress it."
        )
    if path.suffix.lower() in (".gz", ".mgz") and len(start) == 100 and start[:2] != b"\x1f\x8b":
        return f"{path} is not compressed, although its name says so. Rename it."
    return f"{path} is cut short or damaged ({reason}). Copy it again."


def format_of(path: Path) -> Format:
    """Return the image format of a file, which is the first in `FORMATS` that claims it."""
    with reading(path):
        return next(format for format in FORMATS if format.claims(path))


def is_image(source: object) -> bool:
    """Return whether an object is a path or a nibabel image, and so can go to `open_image`."""
    return isinstance(source, (str, PathLike, *(format.image_class for format in FORMATS)))


def holds_variables(path: Path) -> bool:
    """Return whether a file is MATLAB's by its name, and so may hold several matrices."""
    return MatlabMatrix().claims(path)


def matrix_names(path: Path) -> list[str]:
    """Return the sorted names of the square matrices in a ``.mat`` file, and [] for any other."""
    with reading(path):
        return format_of(path).matrix_names(path)


def open_image(source: Any, na: Sequence[str] = (), matrix: str = "") -> Image:
    """Open a path or a nibabel image as an `Image`, whose frames can then be read.

    ``na`` are the user's markers of missing values, which apply to matrices saved as text.
    ``matrix`` is the variable to read from a ``.mat`` file, which is needed if it has several.
    """
    path = name_of(source)
    with reading(path):
        if isinstance(source, str | PathLike):
            image = format_of(path).with_markers(na).with_variable(matrix).open(path)
        else:
            image = next(f for f in FORMATS if isinstance(source, f.image_class)).wrap(source)
    check_limit(image.geometry.size, MAX_IMAGE_FEATURES, f"values in {path}", "Resample it.")

    def read(frames: Sequence[int]) -> Iterator[Floats]:
        with reading(path):
            yield from image.read(frames)

    return replace(image, read=read)


def name_of(source: Any) -> Path:
    """Return the path by which messages name an image, given as a path or as a nibabel image."""
    if isinstance(source, str | PathLike):
        return Path(source)
    return Path(source.get_filename() or "An image in memory")


def read_map(source: Any, na: Sequence[str] = (), matrix: str = "") -> tuple[Image, Floats]:
    """Read a path or a nibabel image that must hold exactly one map.

    Returns the opened image and its flat values, of shape (n_values,).
    """
    image = open_image(source, na, matrix)
    if image.n_frames != 1:
        raise InputError(
            f"{name_of(source)} holds {image.n_frames} maps where one is expected. Extract the one "
            f"you mean. A file with a frame a subject can go to {option('stack')}."
        )
    (values,) = image.read([0])
    return image, values


def files_of(path: Path) -> list[Path]:
    """Return an image's path with any companion files that hold part of it, such as a ``.hdr``."""
    return next(f for f in FORMATS if path.name.lower().endswith(f.suffixes)).files(path)


def write_map(
    stem: Path, values: Floats, geometry: Geometry, hemi: str, outside: float = 0.0
) -> list[Path]:
    """Write a map in the input images' format, and in the portable formats for its geometry.

    Parameters
    ----------
    stem : Path
        The path without a suffix.
    values : float array of shape (geometry.size,)
        The map, which is written as float32.
    geometry : Geometry
        Where the values lie.
    hemi : {"lh", "rh", ""}
        The hemisphere, for formats that record it.
    outside : float, default=0.0
        The value for places that the file has and the geometry lacks: a matrix's diagonal.

    Returns
    -------
    list of Path
        The files that were written.
    """
    by_name = {format.name: format for format in FORMATS}
    values = geometry.as_stored(values.astype(np.float32), outside)
    own = geometry.format
    if own == "cifti" and geometry.names and not geometry.scaffold:
        own = "matrix"  # A model does not keep the parcels' vertices, and text needs none.
    formats = (by_name[name] for name in dict.fromkeys([*geometry.portable, own]))
    return [file for format in formats for file in format.write(stem, values, geometry, hemi)]


def in_memory(path: Path) -> Any:
    """Return a map that `write_map` wrote as a nibabel image that no longer needs its file."""
    content = path.read_bytes()
    image_class: Any = type(nib.load(path))
    return image_class.from_bytes(gzip.decompress(content) if path.suffix == ".gz" else content)


def save_image(image: Any, stem: Path) -> Path:
    """Save a nibabel image, or an array of values at vertices, without changing a value."""
    if isinstance(image, np.ndarray):
        image = nib.MGHImage(np.asarray(image, np.float32).reshape(len(image), 1, 1, -1), np.eye(4))
    if getattr(image, "affine", True) is None:
        raise InputError("An image has no affine, so nothing says where its voxels are.")
    opened, values = read_map(image)
    files = write_map(stem, values, opened.geometry, opened.hemi)
    # A volume's first file is NIfTI, which needs no companion. Others keep their own format.
    return files[0] if isinstance(opened.geometry, Volume) else files[-1]


def upright(values: Floats, geometry: Geometry) -> tuple[Floats, Floats]:
    """Return a flat volume as a 3-D array in the orientation nearest to RAS, and its new affine."""
    affine = np.eye(4) if geometry.affine is None else geometry.affine
    orientation = orientations.io_orientation(affine)
    grid = orientations.apply_orientation(values.reshape(geometry.shape, order="F"), orientation)
    return grid, affine @ orientations.inv_ornt_aff(orientation, geometry.shape)
