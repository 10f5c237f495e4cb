"""Reading every scan once, into the feature store."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from svmclass.arrays import Bools
from svmclass.data.features.filling import fill_gaps
from svmclass.data.features.gaps import (
    is_to_be_filled,
    loss_faults,
    tell_filled,
    tell_of_gaps,
    value_faults,
)
from svmclass.data.features.layout import Layout, Scans
from svmclass.data.features.look_alikes import look_alikes
from svmclass.data.features.scans import Files, Reader, Stack
from svmclass.data.features.store import Contents, StoreWriter
from svmclass.data.features.tally import Tally, summary_of
from svmclass.data.spaces.regions import assign_by_kind, read_mask, read_masks
from svmclass.data.spaces.space import FeatureSpace, Part
from svmclass.data.spaces.templates import Template
from svmclass.errors import Faults, InputError
from svmclass.io.imaging.geometry import Volume
from svmclass.limits import MAX_IMAGE_FEATURES, check_limit
from svmclass.options.catalogue import Options
from svmclass.options.spelling import flag
from svmclass.words import listed


def gather_features(
    path: Path | None,
    scans: Scans,
    layout: Layout,
    options: Options | None = None,
    trained: FeatureSpace | None = None,
) -> Contents:
    """Write the store to ``path`` or, with None, only read and check.

    Given a ``trained`` space, the scans must be in it, and its masks and settings are used.
    """
    options, faults, warnings, notes = options or Options(), Faults(), list[str](), list[str]()
    ids, readers = np.array(layout.subject_ids), _open_readers(scans, layout, faults)
    faults.raise_any()
    if trained is None:
        stored, masks = _new_space(readers, scans, layout, options, warnings, notes, faults)
    else:
        _check_as_trained(readers, trained)
        stored, masks = trained, [_Mask(part.mask, True) for part in trained.parts]
        stored = replace(stored, parts=tuple(map(_writable, trained.parts, readers)))
    check_limit(stored.size, MAX_IMAGE_FEATURES, "image features", "Use --mask, or resample.")

    writer = None if path is None else StoreWriter(path, ids.size, stored.size)
    like = "the other subjects" if trained is None else "the model's images"
    tallies, in_mask, parts = defaultdict(list), np.ones(stored.size, bool), []
    filled: list[str] = []
    for reader, mask, (part, span) in zip(readers, masks, stored.spans(), strict=True):
        tally = Tally(ids.size, span.stop - span.start, stored.is_pruned(part))
        with faults.collect():
            for subject, values in enumerate(reader.read(part, stored.smooth, like, options.jobs)):
                if isinstance(values, InputError):
                    faults.append(f"Subject {ids[subject]}: {values}")
                    continue
                inside = tally.add(
                    subject,
                    np.ascontiguousarray(values if mask.inside is None else values[mask.inside]),
                )
                if writer and not faults:
                    writer.write(subject, span.start, inside)
        faults += value_faults(reader, tally, ids, mask.is_given, trained is not None)
        if trained is None:
            fills = is_to_be_filled(part, tally)
            in_mask[span] = tally.keep(mask.inside is None, fills)
            if not faults:
                faults += loss_faults(part, tally, in_mask[span], ids)
            if not faults and not (tally.varies & in_mask[span]).any():
                why = (
                    "has gaps wherever the subjects differ"
                    if tally.varies.any()
                    else "is the same for every subject"
                )
                faults.append(f"{reader.name(0)} {why}. Check the files.")
            if tally.gaps.any() and not faults:
                tell_of_gaps(part, tally, in_mask[span], ids, notes, warnings)
                filled += [part.source] if fills else []
                if writer:
                    _settle_gaps(writer, tally, span, in_mask[span], layout.subject_ids, fills)
            whole = part.mask.copy()
            whole[part.mask] = in_mask[span]
            part = replace(part, mask=whole)
        elif tally.gaps.any():
            tell_filled(part, tally, ids, notes, warnings)
        tallies[part.source].append(tally)
        parts.append(part)
    faults.raise_any()

    space = replace(stored, parts=tuple(parts))
    summaries = {source: summary_of(alike) for source, alike in tallies.items()}
    for source, summary in summaries.items():
        if space.intensity and (dim := summary.means <= 0).any():
            raise InputError(
                f"--intensity cannot divide by a mean that is not above zero, as in {source} of "
                f"{listed(ids[dim])}. Check the mask, or --exclude them."
            )
    made_with = ("layout_file",) * layout.from_cohort + ("mask_files",) * any(
        m.is_given for m in masks
    )
    contents = Contents(
        layout.subject_ids,
        space,
        in_mask,
        summaries,
        layout.table,
        tuple(warnings),
        tuple(dict.fromkeys(notes)),
        made_with,
        filled=tuple(dict.fromkeys(filled)),
        look_alikes=_look_alikes(tallies, layout.subject_ids),
    )
    if writer:
        writer.finish(contents)
    return contents


def _settle_gaps(
    writer: StoreWriter, tally: Tally, span: slice, kept: Bools, ids: Sequence[str], fills: bool
) -> None:
    """Fill any gaps that remain, and take the sums again over just the features that were kept."""
    if fills:
        fill_gaps(writer, span.start + np.flatnonzero(kept), ids)
    rows = (writer.read(subject, span)[kept] for subject in range(len(ids)))
    tally.narrow(np.array([row.sum(dtype=np.float64) for row in rows]), int(kept.sum()))


def _look_alikes(
    tallies: Mapping[str, Sequence[Tally]], ids: Sequence[str]
) -> dict[str, tuple[tuple[str, ...], ...]]:
    samples = {source: np.hstack([one.sample for one in own]) for source, own in tallies.items()}
    return {
        source: tuple((ids[first], ids[second]) for first, second in look_alikes(sample))
        for source, sample in samples.items()
    }


class _Mask(NamedTuple):
    inside: Bools | None  # None: the features that vary
    is_given: bool


def _new_space(
    readers: list[Reader],
    scans: Scans,
    layout: Layout,
    options: Options,
    warnings: list[str],
    notes: list[str],
    faults: Faults,
) -> tuple[FeatureSpace, list[_Mask]]:
    """Before the features that vary, and that every subject has, are known."""
    faults += options.conflicts()
    if layout.masked and not scans.mask_files:
        raise InputError("The cohort was read with a mask: connect mask_files.")
    masks, parts, region = (
        _masks(readers, scans.mask_files, layout, warnings, notes, faults),
        [],
        options.reference_region,
    )
    for reader, mask in zip(readers, masks, strict=True):
        inside, reference = (
            np.ones(reader.geometry.size, bool) if mask.inside is None else mask.inside,
            None,
        )
        if region and isinstance(reader.geometry, Volume):
            with faults.collect("--reference-region: "):
                reference = read_mask(region, reader.geometry, warnings, notes)
        parts.append(Part(reader.slot.source, reader.hemi, reader.geometry, inside, reference))
    if not any(isinstance(part.geometry, Volume) for part in parts):
        faults += [
            f"{flag(name)} applies to volumes, and none of the images is one. Leave it out."
            for name in ("reference_region", "smooth")
            if getattr(options, name)
        ]
    settings = (
        options.intensity,
        layout.freesurfer,
        region.name if region else None,
        options.smooth or None,
    )
    return FeatureSpace(tuple(parts), *settings), masks


def _open_readers(scans: Scans, layout: Layout, faults: Faults) -> list[Reader]:
    by_slot = list(zip(*scans.in_files, strict=True))
    if len(by_slot) + len(scans.stack_files) != len(layout.slots):
        raise InputError("The files are not those of layout_file. Connect both from ReadCohort.")
    readers: list[Reader] = []
    for slot, files in zip(layout.slots, by_slot, strict=False):
        with faults.collect():
            readers.append(Files(slot, files, layout))
    for slot, file in zip(layout.slots[len(by_slot) :], scans.stack_files, strict=True):
        with faults.collect():
            readers.append(Stack(slot, file, layout))
    return readers


def _masks(
    readers: list[Reader],
    files: Sequence[Path],
    layout: Layout,
    warnings: list[str],
    notes: list[str],
    faults: Faults,
) -> list[_Mask]:
    """The user's mask, else the template's cortex, else the features that vary."""
    masks = [_Mask(None, False)] * len(readers)
    hemis, kinds = [r.hemi for r in readers], [r.geometry.kind for r in readers]
    for k, given in enumerate(assign_by_kind(files, hemis, kinds, "--mask")):
        slot, paths = readers[k].slot, given
        if not given and files:
            name = f"The {slot.hemi} hemisphere of {slot.source}" if slot.hemi else slot.source
            warnings.append(f"{name} has no --mask of its own, so it keeps the default mask.")
        if not given and slot.from_subjects_dir and layout.template_dir:
            paths = tuple(filter(None, [Template(Path(layout.template_dir)).cortex(slot.hemi)]))
        if paths:
            with faults.collect():
                inside = read_masks(paths, readers[k].geometry, warnings, notes)
                masks[k] = _Mask(inside, bool(given))
    return masks


def _writable(part: Part, reader: Reader) -> Part:
    """A model keeps no scaffold, so maps of new subjects take that of their own files."""
    own = reader.geometry
    if not own.scaffold or (own.kind, own.shape) != (part.geometry.kind, part.geometry.shape):
        return part
    if own.names != part.geometry.names:  # its nodes are in another order
        return part
    return replace(part, geometry=replace(part.geometry, format=own.format, scaffold=own.scaffold))


def _check_as_trained(readers: list[Reader], trained: FeatureSpace) -> None:
    if len(readers) != len(trained.parts) or any(
        reader.hemi and part.hemi and reader.hemi != part.hemi
        for reader, part in zip(readers, trained.parts, strict=True)
    ):
        needed = listed(f"{part.source} {part.hemi}".strip() for part in trained.parts) or "none"
        given = listed(f"{r.slot.source} {r.hemi}".strip() for r in readers) or "none"
        raise InputError(
            f"The model needs these images of each subject: {needed}. Given: {given}. "
            "Use --subjects-dir, --images or --stack as in training."
        )
