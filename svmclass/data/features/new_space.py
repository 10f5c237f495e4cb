"""The feature space and masks of a training cohort, before any scan is read."""

from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from svmclass.arrays import Bools
from svmclass.data.features.layout import Layout, Scans
from svmclass.data.features.scans import Reader
from svmclass.data.features.surfaces import with_surface_kernels
from svmclass.data.spaces.regions import assign_by_kind, read_mask, read_masks
from svmclass.data.spaces.space import FeatureSpace, Part
from svmclass.data.spaces.templates import Template
from svmclass.errors import Faults, InputError
from svmclass.io.imaging.geometry import Volume
from svmclass.options.catalogue import Options
from svmclass.options.spelling import option


class ImageMask(NamedTuple):
    """The mask of one image, and whether it is the user's or a model's rather than a default."""

    inside: Bools | None  # None stands for the features that vary, which are known only at the end
    is_given: bool


def new_space(
    readers: list[Reader],
    scans: Scans,
    layout: Layout,
    options: Options,
    faults: Faults,
    warnings: list[str],
    notes: list[str],
) -> tuple[FeatureSpace, list[ImageMask]]:
    """Return the feature space for training, and each image's mask, before any scan is read.

    The space still has the features that will turn out to be constant or missing. What is
    found on the way is added to ``faults``, ``warnings`` and ``notes``.
    """
    faults += options.conflicts()
    if layout.masked and not scans.mask_files:
        raise InputError("The cohort was read with a mask: connect mask_files.")
    masks = _read_masks(readers, scans, layout, faults, warnings, notes)
    region_file = options.reference_region
    parts = []
    for reader, mask in zip(readers, masks, strict=True):
        inside = np.ones(reader.geometry.size, bool) if mask.inside is None else mask.inside
        reference = None
        if region_file and isinstance(reader.geometry, Volume):
            with faults.collect(f"{option('reference_region')}: "):
                reference = read_mask(region_file, reader.geometry, warnings, notes)
        part = Part(reader.slot.source, reader.hemi, reader.geometry, inside, reference)
        parts.append(replace(part, matrix=reader.matrix or None))
    if region_file and not any(isinstance(part.geometry, Volume) for part in parts):
        faults.append(
            f"{option('reference_region')} applies to volumes, and none of the images is one. "
            "Leave it out."
        )
    masked = [part.source for part, mask in zip(parts, masks, strict=True) if mask.is_given]
    space = FeatureSpace(
        parts=tuple(parts),
        intensity=options.intensity,
        freesurfer=layout.freesurfer,
        derivatives=layout.derivatives,
        reference_region=region_file.name if region_file else None,
        smooth=options.smooth or None,
        masked=tuple(dict.fromkeys(masked)) or None,
    )
    with faults.collect():
        space = with_surface_kernels(space, readers, layout, scans.mesh_files, notes, warnings)
    return space, masks


def _read_masks(
    readers: list[Reader],
    scans: Scans,
    layout: Layout,
    faults: Faults,
    warnings: list[str],
    notes: list[str],
) -> list[ImageMask]:
    """Return each image's mask: the user's, else the template's cortex, else what varies."""
    mask_files = scans.mask_files
    template_dir = layout.template_dir
    hemis = [reader.hemi for reader in readers]
    kinds = [reader.geometry.kind for reader in readers]
    assigned = assign_by_kind(mask_files, hemis, kinds, option("mask"))
    masks = []
    for reader, user_files in zip(readers, assigned, strict=True):
        slot = reader.slot
        paths = user_files
        if not user_files and mask_files:
            name = f"The {slot.hemi} hemisphere of {slot.source}" if slot.hemi else slot.source
            warnings.append(
                f"{name} has no {option('mask')} of its own, so it keeps the default mask."
            )
        if not user_files and slot.from_subjects_dir and template_dir:
            cortex = Template(Path(template_dir)).cortex(slot.hemi)
            paths = (cortex,) if cortex else ()
        mask = ImageMask(None, is_given=False)
        if paths:
            with faults.collect():
                inside = read_masks(paths, reader.geometry, warnings, notes)
                mask = ImageMask(inside, is_given=bool(user_files))
        masks.append(mask)
    return masks
