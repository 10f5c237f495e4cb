"""Reading masks and atlases from labels, annots, overlays and volumes, to fit the images."""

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
from svmclass.options.spelling import option
from svmclass.words import listed

_HEMISPHERE_SIZES = (*FSAVERAGE_SIZES, 32492, 59292)  # with fs_LR's
_NO_REGION = re.compile(
    r"^(unknown|\?+|background|corpuscallosum)$|medial[ _.]?wall", re.IGNORECASE
)


@dataclass(frozen=True)
class Atlas:
    """A division of an image into regions.

    Attributes
    ----------
    region_of : int array of shape (n_values,)
        The label at each place of the image.
    names : dict of int to str
        The name of each label that is a region, and not background.
    """

    region_of: Ints
    names: dict[int, str]


def hemisphere_of(path: Path) -> str:
    """Return a mask's or atlas's hemisphere, from its metadata or else its name, or "" if none."""
    declared = open_image(path).hemi if path.suffix.lower() == ".gii" else ""
    named = hemisphere_in_name(path, is_shared=not declared)
    if declared and named not in ("", declared):
        raise InputError(f"{path} is named for one hemisphere, but declares the other. Check it.")
    return declared or named


def assign(files: Sequence[Path], hemis: Sequence[str], asked_by: str) -> list[tuple[Path, ...]]:
    """Match mask or atlas files to each of a subject's images, by hemisphere.

    A hemisphere may have one file for all its images, or one for each in order.

    Parameters
    ----------
    files : sequence of Path
        The masks or atlases.
    hemis : sequence of str
        Each image's hemisphere: "lh", "rh" or "".
    asked_by : str
        The option that gave the files, spelled as messages should show it.

    Returns
    -------
    list of tuple of Path
        For each image: no file, one, or a left and a right for an image of both hemispheres.
    """
    # Among several volumes, a name such as left_hippocampus.nii says nothing of hemispheres.
    names_may_say_side = any(hemis) or len(hemis) == 1
    find_hemisphere = hemisphere_of if names_may_say_side else hemisphere_in_name
    file_hemis = [find_hemisphere(file) for file in files]
    if sorted(file_hemis) == list(HEMISPHERES) and len(hemis) == 1 and not any(hemis):
        return [tuple(files[file_hemis.index(hemi)] for hemi in HEMISPHERES)]
    if len(set(file_hemis)) == 1 and not (any(file_hemis) and any(hemis)):
        # The names do not tell the files apart, so hemispheres are ignored.
        file_hemis = [""] * len(files)
        hemis = [""] * len(hemis)
    assigned: list[tuple[Path, ...]] = [()] * len(hemis)
    for hemi in set(file_hemis):
        hemi_files = [file for file, name in zip(files, file_hemis, strict=True) if name == hemi]
        images = [k for k, other in enumerate(hemis) if other == hemi]
        if len(hemi_files) not in (1, len(images)) or not (images or hemi):
            raise InputError(
                f"{asked_by}: cannot tell which images {listed(hemi_files)} belong to. Give one "
                "for all the images of a hemisphere or one for each, with lh or rh in a surface "
                "file's name."
            )
        for position, image in enumerate(images):
            assigned[image] = (hemi_files[position % len(hemi_files)],)
    if files and not any(assigned):
        raise InputError(
            f"{asked_by}: {listed(files)} and the images are not named for the same hemisphere. "
            "Put lh or rh, or {hemi}, in both names."
        )
    return assigned


def assign_by_kind(
    files: Sequence[Path], hemis: Sequence[str], kinds: Sequence[str], asked_by: str
) -> list[tuple[Path, ...]]:
    """Match mask or atlas files to a subject's images by kind of geometry, then by hemisphere.

    ``kinds`` gives each image's kind, such as "surface" or "volume". Where the images are of
    several kinds, a file serves only those of its own. Otherwise this is the same as `assign`.
    """
    file_kinds = [_kind_of(file) for file in files] if len(set(kinds)) > 1 else []
    if not file_kinds or not {*file_kinds} <= {*kinds}:
        return assign(files, hemis, asked_by)
    assigned: dict[int, tuple[Path, ...]] = {}
    for kind in dict.fromkeys(file_kinds):
        images = [k for k, other in enumerate(kinds) if other == kind]
        masks = [file for file, other in zip(files, file_kinds, strict=True) if other == kind]
        assigned |= zip(images, assign(masks, [hemis[k] for k in images], asked_by), strict=True)
    return [assigned.get(k, ()) for k in range(len(kinds))]


def atlases_of(parts: Sequence[Part], files: Sequence[Path]) -> list[tuple[Path, ...]]:
    """Return, for each part of a feature space, the atlas files that belong to it."""
    hemis = [part.hemi for part in parts]
    kinds = [part.geometry.kind for part in parts]
    return assign_by_kind(files, hemis, kinds, option("atlas"))


def _kind_of(path: Path) -> str:
    """Return the kind of geometry that a mask or atlas lies on, such as "surface"."""
    return Surface.kind if path.suffix in (".label", ".annot") else open_image(path).geometry.kind


def _geometry_per_file(paths: Sequence[Path], geometry: Geometry) -> Geometry:
    """Return the geometry that each file covers: the whole image for one, or half for two."""
    if len(paths) == 1:
        return geometry
    if not isinstance(geometry, Surface) or geometry.size % 2:
        raise InputError(f"{listed(paths)} are a hemisphere each, but the images have {geometry}.")
    return Surface(geometry.format, (geometry.size // 2,))


def read_masks(
    paths: Sequence[Path], geometry: Geometry, warnings: list[str], notes: list[str]
) -> Bools:
    """Read an image's mask from one file, or from a left and a right one, as one flat array."""
    half = _geometry_per_file(paths, geometry)
    return np.concatenate([read_mask(path, half, warnings, notes) for path in paths])


def read_regions(paths: Sequence[Path], geometry: Geometry) -> Iterator[tuple[str, str, Ints]]:
    """Yield the hemisphere, name and flat positions of each region in an image's atlases.

    ``paths`` are one atlas, or a left and a right one. With one, the hemisphere is "".
    """
    for position, path in enumerate(paths):
        atlas = read_atlas(path, _geometry_per_file(paths, geometry))
        hemi = HEMISPHERES[position] if len(paths) > 1 else ""
        for key, name in atlas.names.items():
            places = np.flatnonzero(atlas.region_of == key) + position * atlas.region_of.size
            yield hemi, name, places


def read_mask(
    path: Path, geometry: Geometry, warnings: list[str], notes: list[str] | None = None
) -> Bools:
    """Read a label, annot or image as a boolean mask of shape (geometry.size,).

    An empty mask is refused. Messages for the user are appended to ``warnings`` and ``notes``.
    """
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
        raise InputError(f"The mask {path} is empty. Give another to {option('mask')}.")
    return mask


def _read_label(path: Path, geometry: Geometry, warnings: list[str]) -> Bools:
    """Read a FreeSurfer ``.label`` file as a boolean mask over a surface's vertices."""
    with reading(path):
        _, count, *lines = path.read_bytes().strip().splitlines()
        vertices = np.array([int(line.split()[0]) for line in lines], int)
        if vertices.size != int(count):
            raise EOFError(f"{vertices.size:,} of {int(count):,} vertices")
    last = vertices.max(initial=0)
    if not isinstance(geometry, Surface) or last >= geometry.size or vertices.min(initial=0) < 0:
        raise InputError(
            f"The label {path} goes up to vertex {last:,}, but the images have {geometry}. "
            f"Give {option('mask')} a label of the same surface."
        )
    half = geometry.size / 2
    if half in _HEMISPHERE_SIZES and hemisphere_of(path) == "rh" and last < half:
        vertices += int(half)  # In an image of both hemispheres, the left comes first.
    if geometry.size in FSAVERAGE_SIZES and vertices.size > 100 and 4 * last < geometry.size + 6:
        warnings.append(
            f"{path.name} stops at vertex {last:,} of {geometry.size:,}, as a label of a smaller "
            f"fsaverage would. Check {option('mask')}."
        )
    return np.bincount(vertices, minlength=geometry.size) > 0


def _aligned_values(path: Path, geometry: Geometry, warnings: list[str]) -> Floats:
    """Read a file's one map, and return its values in the order of the images' geometry."""
    image, values = read_map(path)
    return geometry.aligned(values, image.geometry, path, warnings)


def read_atlas(path: Path, geometry: Geometry) -> Atlas:
    """Read an annot or an image of labels as an `Atlas`, in the order of the images' geometry.

    Labels that are no regions, such as "unknown" and the medial wall, get no name.
    """
    if path.suffix == ".annot":
        region_of, names = _read_annot(path, geometry)
    else:
        values = np.nan_to_num(_aligned_values(path, geometry, []))
        region_of = np.rint(values).astype(int)
        if np.abs(values - region_of).max() > 1e-3:
            raise InputError(
                f"{path} is no atlas: its values are not whole. Give {option('atlas')} labels."
            )
        names = {int(key): str(key) for key in np.unique(region_of) if key}
        names |= format_of(path).region_names(path)
    regions = {key: name for key, name in names.items() if not _NO_REGION.search(name)}
    return Atlas(region_of, regions)


def _read_annot(path: Path, geometry: Geometry) -> tuple[Ints, dict[int, str]]:
    """Return each vertex's label and the labels' names, from a FreeSurfer ``.annot`` file.

    An annot of a finer fsaverage than the images' is reduced to their vertices.
    """
    with reading(path):
        region_of, _, raw_names = freesurfer.read_annot(path)
    are_fsaverages = {region_of.size, geometry.size} <= set(FSAVERAGE_SIZES)
    if (
        not isinstance(geometry, Surface)
        or region_of.size < geometry.size
        or (region_of.size > geometry.size and not are_fsaverages)
    ):
        raise InputError(
            f"{path} has {region_of.size:,} vertices, but the images have {geometry}. "
            "Give one for the same surface."
        )
    if region_of.size != geometry.size:
        annot_vertex = np.argsort(in_fsaverage(region_of.size))
        region_of = region_of[annot_vertex[in_fsaverage(geometry.size)]]
    way_out = "Name its regions in UTF-8."
    return region_of, {k: decode_text(name, path, way_out) for k, name in enumerate(raw_names)}
