"""Opening an image of any format, and writing a map back in it."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
from nibabel import orientations

from svmclass.arrays import Floats
from svmclass.errors import InputError
from svmclass.io.imaging.formats import FORMATS
from svmclass.io.imaging.formats.base import Format, UnsupportedError
from svmclass.io.imaging.geometry import Geometry, Image
from svmclass.io.paths import unreadable
from svmclass.limits import MAX_IMAGE_FEATURES, check_limit


@contextmanager
def reading(path: Path) -> Iterator[None]:
    """A damaged file can raise almost anything inside nibabel; each means the same to the user."""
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
        raise InputError(_what_is_wrong(path, reason)) from error


def _what_is_wrong(path: Path, reason: str) -> str:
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
    """The first format that claims the file."""
    with reading(path):
        return next(format for format in FORMATS if format.claims(path))


def is_image(given: object) -> bool:
    """Whether it is a path, or one of nibabel's images."""
    return isinstance(given, (str, PathLike, *(format.image_class for format in FORMATS)))


def open_image(source: Any, na: Sequence[str] = ()) -> Image:
    """A path, or one of nibabel's images. ``na`` are the missing-value markers of ``--na``."""
    path = name_of(source)
    with reading(path):
        if isinstance(source, str | PathLike):
            image = format_of(path).with_markers(na).open(path)
        else:
            image = next(f for f in FORMATS if isinstance(source, f.image_class)).wrap(source)
    check_limit(image.geometry.size, MAX_IMAGE_FEATURES, f"values in {path}", "Resample it.")

    def read(frames: Sequence[int]) -> Iterator[Floats]:
        with reading(path):
            yield from image.read(frames)

    return replace(image, read=read)


def name_of(source: Any) -> Path:
    """The path, or that of the file that an image was loaded from."""
    is_path = isinstance(source, str | PathLike)
    return Path(source if is_path else source.get_filename() or "An image in memory")


def read_map(source: Any, na: Sequence[str] = ()) -> tuple[Image, Floats]:
    """A file that must hold exactly one map."""
    image = open_image(source, na)
    if image.n_frames != 1:
        raise InputError(
            f"{name_of(source)} holds {image.n_frames} maps where one is expected. Extract the one "
            "you mean. A file with a frame a subject can go to --stack."
        )
    (values,) = image.read([0])
    return image, values


def files_of(path: Path) -> list[Path]:
    """The file, with any others that reading it opens."""
    return next(f for f in FORMATS if path.name.lower().endswith(f.suffixes)).files(path)


def write_map(
    stem: Path, values: Floats, geometry: Geometry, hemi: str, outside: float = 0.0
) -> list[Path]:
    """In the formats that any viewer of its geometry opens, and in the input's own."""
    named, values = (
        {format.name: format for format in FORMATS},
        geometry.as_stored(values.astype(np.float32), outside),
    )
    formats = (named[name] for name in dict.fromkeys([*geometry.portable, geometry.format]))
    return [file for format in formats for file in format.write(stem, values, geometry, hemi)]


def upright(values: Floats, geometry: Geometry) -> tuple[Floats, Floats]:
    """A volume with its axes nearest to right, front and up, and the affine that then holds."""
    affine = np.eye(4) if geometry.affine is None else geometry.affine
    turn = orientations.io_orientation(affine)
    grid = orientations.apply_orientation(values.reshape(geometry.shape, order="F"), turn)
    return grid, affine @ orientations.inv_ornt_aff(turn, geometry.shape)
