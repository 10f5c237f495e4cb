"""Turning a Python caller's list or mapping of images into a listing that `--images` reads."""

from collections.abc import Iterator, Mapping
from os import PathLike
from pathlib import Path
from typing import Any

from svmclass.data.sources.listing import SUFFIX, Listing
from svmclass.errors import InputError
from svmclass.io.imaging.files import is_image, save_image
from svmclass.io.imaging.geometry import HEMISPHERES, hemisphere_in_name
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
    return isinstance(value, str | PathLike) and "{" in str(value)


def _are_patterns(values: Any) -> bool:
    """Return whether a value is a list of patterns. A lone entry is no cohort's scans."""
    if not isinstance(values, list | tuple):
        return False
    is_lone_text = len(values) == 1 and isinstance(values[0], str)
    return not values or is_lone_text or any(map(_is_pattern, values))


def _is_source(value: Any) -> bool:
    """Return whether a mapping's value is a whole source, and not one subject's scan or two."""
    if isinstance(value, list | tuple):
        return _are_patterns(value) or len(value) > len(HEMISPHERES)
    return _is_pattern(value) or hasattr(value, "items")


def _listed(scans: Any, number: int, scratch: Path) -> str:
    """Write the listing of one source's scans, and return its path."""
    ids = None
    if isinstance(scans, Mapping):
        ids = tuple(map(str, scans))
        scans = scans.values()
    elif is_image(scans) or not hasattr(scans, "__iter__"):
        raise InputError(
            f"images cannot be one {type(scans).__name__}. Give a pattern, a list with an "
            "image for each row of the table, or a dict of them by ID. "
            "Save a 4D image, and give it to stack=."
        )
    files = []
    sides = set()
    for position, scan in enumerate(scans, 1):
        own = dict(_files_of(scan, scratch / f"images{number}-{position}"))
        sides.add(tuple(own))
        files.append(tuple(own.values()))
    if len(sides) != 1:
        raise InputError(
            "images must have the same hemispheres for everyone: one image, or a left and a right."
        )
    return str(
        write_json(scratch / f"images{number}{SUFFIX}", Listing(sides.pop(), tuple(files), ids))
    )


def _files_of(scan: Any, stem: Path) -> Iterator[tuple[str, str]]:
    """Yield the hemisphere and the file of each of one subject's images."""
    if parts := getattr(getattr(scan, "data", None), "parts", None):  # nilearn's SurfaceImage
        images = {
            hemi: parts[side]
            for hemi, side in zip(HEMISPHERES, ("left", "right"), strict=True)
            if side in parts
        }
    elif (
        isinstance(scan, list | tuple)
        and len(scan) == len(HEMISPHERES)
        and all(map(is_image, scan))
    ):
        images = dict(zip(HEMISPHERES, scan, strict=True))
    elif is_image(scan):
        images = {hemisphere_in_name(Path(scan)) if isinstance(scan, str | PathLike) else "": scan}
    else:
        raise InputError(
            f"images cannot hold a {type(scan).__name__}. Give each subject a path, a nibabel or "
            "nilearn image, or a pair of the left and the right."
        )
    for hemi, image in images.items():
        if not isinstance(image, str | PathLike):
            yield hemi, save_image(image, stem.with_name(f"{stem.name}-{hemi or 'all'}")).name
        elif hemisphere_in_name(Path(image)) not in ("", hemi):
            raise InputError(f"images has {image} as {hemi}. Give the left hemisphere first.")
        else:
            yield hemi, str(Path(image).expanduser().absolute())
