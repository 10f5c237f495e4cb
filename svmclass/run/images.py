"""Turning a Python caller's list or mapping of images into a listing that `--images` reads."""

from collections.abc import Iterator, Mapping, Set
from os import PathLike
from pathlib import Path
from typing import Any

import pandas as pd

from svmclass.data.sources.listing import SUFFIX, Listing
from svmclass.errors import InputError
from svmclass.io.imaging.files import is_image, save_image
from svmclass.io.imaging.geometry import HEMISPHERES, SIDES, hemisphere_in_name
from svmclass.io.result_files import write_json


def as_patterns(given: Any, scratch: Path) -> Any:
    """Return ``images=`` with each source that is given scan by scan replaced by its listing.

    The listings, and any images that are only in memory, are written in ``scratch``.
    """
    if isinstance(given, Mapping) and given and all(map(_is_source, given.values())):
        return [
            f"{name}={one if _is_pattern(one) else _listed(one, number, scratch)}"
            for number, (name, source) in enumerate(given.items(), 1)
            for one in (source if _are_patterns(source) else [source])
        ]
    if given is None or isinstance(given, str | PathLike) or _are_patterns(given):
        return given
    return _listed(given, 1, scratch)


def _is_pattern(value: Any) -> bool:
    return isinstance(value, str | PathLike) and ("{" in str(value) or str(value).endswith("="))


def _are_patterns(values: Any) -> bool:
    if not isinstance(values, list | tuple):
        return False
    return not values or any(map(_is_pattern, values))


def _is_source(value: Any) -> bool:
    """Return whether a mapping's value is a whole source, and not one subject's scan or two."""
    if isinstance(value, list | tuple):
        return _are_patterns(value) or len(value) > len(HEMISPHERES)
    return _is_pattern(value) or hasattr(value, "items")


def _listed(scans: Any, number: int, scratch: Path) -> str:
    """Write the listing of one source's scans, and return its path."""
    ids = None
    if isinstance(scans, Mapping) or _is_indexed_by_id(scans):
        ids = tuple(str(subject) for subject, _ in scans.items())
        scans = [scan for _, scan in scans.items()]
    elif is_image(scans) or isinstance(scans, Set) or not hasattr(scans, "__iter__"):
        raise InputError(
            f"images cannot be one {type(scans).__name__}. Give a pattern, a list with an "
            "image for each row of the table, or a dict of them by ID. "
            "Save a 4D image, and give it to stack=."
        )
    files = []
    origins = []
    sides = set()
    for position, scan in enumerate(scans, 1):
        own = dict(_files_of(scan, scratch / f"images{number}-{position}"))
        sides.add(tuple(own))
        files.append(tuple(own.values()))
        origins.append(_origin(scan[0] if isinstance(scan, list | tuple) else scan))
    if len(sides) != 1:
        raise InputError(
            "images must have the same hemispheres for everyone: one image, or a left and a right."
        )
    if ids and len(set(ids)) < len(ids):
        raise InputError("images has the same ID twice. Give each row of the table its own.")
    listing = Listing(sides.pop(), tuple(files), ids, () if ids else tuple(origins))
    return str(write_json(scratch / f"images{number}{SUFFIX}", listing))


def _is_indexed_by_id(scans: Any) -> bool:
    """Return whether scans are a series whose index says whose they are. Refuse one that may."""
    if not isinstance(scans, pd.Series):
        return False
    if scans.index.name is not None or not pd.api.types.is_integer_dtype(scans.index):
        return True
    if scans.index.equals(pd.RangeIndex(len(scans))):
        return False
    raise InputError(
        "images is a series whose index may be IDs or row numbers. Give its to_dict() for IDs, or "
        "its to_list() for the order of the table."
    )


def _origin(image: Any) -> str:
    """Return the path of the file that an image is or was loaded from, or "" if it has none."""
    if isinstance(image, str | PathLike):
        return str(image)
    return getattr(image, "get_filename", str)() or ""


def _files_of(scan: Any, stem: Path) -> Iterator[tuple[str, str]]:
    """Yield the hemisphere and the file of each of one subject's images."""
    if parts := getattr(getattr(scan, "data", None), "parts", None):  # nilearn's SurfaceImage
        images = {hemi: parts[side] for hemi, side in SIDES.items() if side in parts}
    elif (
        isinstance(scan, list | tuple)
        and len(scan) == len(HEMISPHERES)
        and all(map(is_image, scan))
    ):
        images = dict(zip(HEMISPHERES, scan, strict=True))
    elif is_image(scan):
        images = {hemisphere_in_name(Path(_origin(scan))): scan}
    else:
        raise InputError(
            f"images cannot hold a {type(scan).__name__}. Give each subject a path, a nibabel or "
            "nilearn image, or a pair of the left and the right."
        )
    for hemi, image in images.items():
        if hemisphere_in_name(Path(origin := _origin(image))) not in ("", hemi):
            raise InputError(f"images has {origin} as {hemi}. Give the left hemisphere first.")
        if isinstance(image, str | PathLike):
            yield hemi, str(Path(image).expanduser().absolute())
        else:
            yield hemi, save_image(image, stem.with_name(f"{stem.name}-{hemi or 'all'}")).name
