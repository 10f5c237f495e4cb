"""Masks and atlases, from labels, annots, overlays and volumes."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from nibabel.freesurfer import io as freesurfer

from svmclass.arrays import Bools, Floats, Ints
from svmclass.data.spaces.space import Part
from svmclass.data.spaces.templates import in_fsaverage
from svmclass.errors import InputError
from svmclass.io.imaging.files import format_of, open_image, read_map, reading
from svmclass.io.imaging.geometry import (
    FSAVERAGE_SIZES,
    HEMISPHERES,
    Geometry,
    Surface,
    Volume,
    hemisphere_in_name,
)
from svmclass.io.imaging.mask_values import inside_of
from svmclass.io.text import decode_text
from svmclass.words import listed

_HEMISPHERE_SIZES = (*FSAVERAGE_SIZES, 32492, 59292)  # with fs_LR's
_NO_REGION = re.compile(
    r"^(unknown|\?+|background|corpuscallosum)$|medial[ _.]?wall", re.IGNORECASE
)


@dataclass(frozen=True)
class Atlas:
    """Each feature's region, and the names of those that are regions."""

    region_of: Ints
    names: dict[int, str]


def hemisphere_of(path: Path) -> str:
    """Of a mask or atlas: what the file declares, or else what its name says."""
    declared = open_image(path).hemi if path.suffix.lower() == ".gii" else ""
    named = hemisphere_in_name(path, is_shared=not declared)
    if declared and named not in ("", declared):
        raise InputError(f"{path} is named for one hemisphere, but declares the other. Check it.")
    return declared or named


def assign(files: Sequence[Path], hemis: Sequence[str], option: str) -> list[tuple[Path, ...]]:
    """For each image of a subject: no file, one, or a left and a right for an image of both.

    A file serves the images of its hemisphere: one for them all, or one each in order.
    """
    # To a volume, left_hippocampus.nii is just a name.
    is_loose = any(hemis) or len(hemis) == 1
    named = [hemisphere_of(file) if is_loose else hemisphere_in_name(file) for file in files]
    if sorted(named) == list(HEMISPHERES) and len(hemis) == 1 and not any(hemis):
        return [tuple(files[named.index(hemi)] for hemi in HEMISPHERES)] * len(hemis)
    if len(set(named)) == 1 and not (any(named) and any(hemis)):
        named, hemis = [""] * len(files), [""] * len(hemis)  # the names do not tell them apart
    assigned: list[tuple[Path, ...]] = [()] * len(hemis)
    for hemi in set(named):
        theirs = [file for file, name in zip(files, named, strict=True) if name == hemi]
        images = [k for k, other in enumerate(hemis) if other == hemi]
        if len(theirs) not in (1, len(images)) or not (images or hemi):
            raise InputError(
                f"{option}: cannot tell which images {listed(theirs)} belong to. Give one for all "
                "the images of a hemisphere or one for each, with lh or rh in a surface file's "
                "name."
            )
        for position, image in enumerate(images):
            assigned[image] = (theirs[position % len(theirs)],)
    if files and not any(assigned):
        raise InputError(
            f"{option}: {listed(files)} and the images are not named for the same hemisphere. "
            "Put lh or rh, or {hemi}, in both names."
        )
    return assigned


def assign_by_kind(
    files: Sequence[Path], hemis: Sequence[str], kinds: Sequence[str], option: str
) -> list[tuple[Path, ...]]:
    """As `assign`, but among images of several kinds a file serves only those of its own."""
    theirs = [_kind_of(file) for file in files] if len(set(kinds)) > 1 else []
    if not theirs or not {*theirs} <= {*kinds}:
        return assign(files, hemis, option)
    assigned: dict[int, tuple[Path, ...]] = {}
    for kind in dict.fromkeys(theirs):
        images = [k for k, other in enumerate(kinds) if other == kind]
        masks = [file for file, other in zip(files, theirs, strict=True) if other == kind]
        assigned |= zip(images, assign(masks, [hemis[k] for k in images], option), strict=True)
    return [assigned.get(k, ()) for k in range(len(kinds))]


def atlases_of(parts: Sequence[Part], files: Sequence[Path]) -> list[tuple[Path, ...]]:
    """The files of ``--atlas`` for each part of a feature space."""
    hemis, kinds = [part.hemi for part in parts], [part.geometry.kind for part in parts]
    return assign_by_kind(files, hemis, kinds, "--atlas")


def _kind_of(path: Path) -> str:
    return Surface.kind if path.suffix in (".label", ".annot") else open_image(path).geometry.kind


def _halves(paths: Sequence[Path], geometry: Geometry) -> Geometry:
    """The geometry that each of the files lies on."""
    if len(paths) == 1:
        return geometry
    if not isinstance(geometry, Surface) or geometry.size % 2:
        raise InputError(f"{listed(paths)} are a hemisphere each, but the images have {geometry}.")
    return Surface(geometry.format, (geometry.size // 2,))


def read_masks(
    paths: Sequence[Path], geometry: Geometry, warnings: list[str], notes: list[str]
) -> Bools:
    """`read_mask` for what `assign` gave an image."""
    half = _halves(paths, geometry)
    return np.concatenate([read_mask(path, half, warnings, notes) for path in paths])


def read_regions(paths: Sequence[Path], geometry: Geometry) -> Iterator[tuple[str, str, Ints]]:
    """Each region's hemisphere (if `assign` gave the image two atlases), name and places."""
    for position, path in enumerate(paths):
        atlas = read_atlas(path, _halves(paths, geometry))
        for key, name in atlas.names.items():
            places = np.flatnonzero(atlas.region_of == key) + position * atlas.region_of.size
            yield HEMISPHERES[position] * (len(paths) - 1), name, places


def read_mask(
    path: Path, geometry: Geometry, warnings: list[str], notes: list[str] | None = None
) -> Bools:
    """Which features are inside."""
    mask: Bools
    if path.suffix == ".label":
        mask = _read_label(path, geometry, warnings)
    elif path.suffix == ".annot":
        atlas = read_atlas(path, geometry)
        mask = np.isin(atlas.region_of, list(atlas.names))
    else:
        values = _aligned_values(path, geometry, warnings)
        grid = geometry.shape if isinstance(geometry, Volume) else None
        mask = inside_of(values, grid, path, [] if notes is None else notes)
    if not mask.any():
        raise InputError(f"The mask {path} is empty. Give another to --mask.")
    return mask


def _read_label(path: Path, geometry: Geometry, warnings: list[str]) -> Bools:
    with reading(path):
        _, count, *lines = path.read_bytes().strip().splitlines()
        vertices = np.array([int(line.split()[0]) for line in lines], int)
        if vertices.size != int(count):
            raise EOFError(f"{vertices.size:,} of {int(count):,} vertices")
    last = vertices.max(initial=0)
    if not isinstance(geometry, Surface) or last >= geometry.size or vertices.min(initial=0) < 0:
        raise InputError(
            f"The label {path} goes up to vertex {last:,}, but the images have {geometry}. "
            "Give --mask a label of the same surface."
        )
    if (half := geometry.size / 2) in _HEMISPHERE_SIZES and hemisphere_of(path) == "rh":
        vertices += int(half) * (last < half)  # in an image of both, the left comes first
    if geometry.size in FSAVERAGE_SIZES and vertices.size > 100 and 4 * last < geometry.size + 6:
        warnings.append(
            f"{path.name} stops at vertex {last:,} of {geometry.size:,}, as a label of a smaller "
            "fsaverage would. Check --mask."
        )
    return np.bincount(vertices, minlength=geometry.size) > 0


def _aligned_values(path: Path, geometry: Geometry, warnings: list[str]) -> Floats:
    image, values = read_map(path)
    return geometry.aligned(values, image.geometry, path, warnings)


def read_atlas(path: Path, geometry: Geometry) -> Atlas:
    """In the images' own order."""
    if path.suffix == ".annot":
        with reading(path):
            region_of, _, raw_names = freesurfer.read_annot(path)
        nested = {region_of.size, geometry.size} <= set(FSAVERAGE_SIZES)
        if (
            not isinstance(geometry, Surface)
            or region_of.size < geometry.size
            or (region_of.size > geometry.size and not nested)
        ):
            raise InputError(
                f"{path} has {region_of.size:,} vertices, but the images have {geometry}. "
                "Give one for the same surface."
            )
        if region_of.size != geometry.size:
            region_of = region_of[
                np.argsort(in_fsaverage(region_of.size))[in_fsaverage(geometry.size)]
            ]
        way_out = "Name its regions in UTF-8."
        names = {k: decode_text(name, path, way_out) for k, name in enumerate(raw_names)}
    else:
        values = np.nan_to_num(_aligned_values(path, geometry, []))
        region_of = np.rint(values).astype(int)
        if np.abs(values - region_of).max() > 1e-3:
            raise InputError(f"{path} is no atlas: its values are not whole. Give --atlas labels.")
        names = {int(key): str(key) for key in np.unique(region_of) if key}
        names |= format_of(path).region_names(path)
    return Atlas(region_of, {k: v for k, v in names.items() if not _NO_REGION.search(v)})
