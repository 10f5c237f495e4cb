"""Reading every scan once, into the feature store."""

import re
import zlib
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from svmclass.arrays import Bools, Floats
from svmclass.errors import Faults, InputError
from svmclass.features.layout import Layout, arrange
from svmclass.features.scans import Files, Stack
from svmclass.features.store import Contents, ScanSummary, StoreWriter
from svmclass.io.geometry import hemisphere_in_name
from svmclass.io.regions import assign, read_mask
from svmclass.io.space import FeatureSpace, Part
from svmclass.io.templates import Template
from svmclass.limits import MOST_IMAGE_FEATURES, check_limit
from svmclass.words import listed


@dataclass(frozen=True)
class Scans:
    """The image files of a cohort."""

    in_files: Sequence[Sequence[Path]] = ()
    stack_files: Sequence[Path] = ()
    mask_files: Sequence[Path] = ()


def infer_layout(scans: Scans, subject_ids: Sequence[str]) -> tuple[Scans, Layout]:
    """For files from other nodes, whose hemispheres come in no fixed order: go by their names."""
    if repeated := [subject for subject, count in Counter(subject_ids).items() if count > 1]:
        raise InputError(f"subject_ids has duplicates: {listed(repeated)}.")
    if scans.in_files and len(scans.in_files) != len(subject_ids):
        raise InputError(f"in_files has {len(scans.in_files)} entries for {len(subject_ids)} IDs.")
    _check_order(scans.in_files, subject_ids)
    arranged = [arrange(list(map(hemisphere_in_name, files)), "images") for files in scans.in_files]
    slots = [slot for _, slot in arranged[0]] if arranged else []
    in_files = []
    for subject, files, places in zip(subject_ids, scans.in_files, arranged, strict=False):
        if [slot for _, slot in places] != slots:
            raise InputError(
                f"Subject {subject} has {listed(files)}, which are not as many, or not of the same "
                f"hemispheres, as the files of {subject_ids[0]}."
            )
        in_files.append([files[position] for position, _ in places])
    stacks = arrange(list(map(hemisphere_in_name, scans.stack_files)), "stack")
    n = len(subject_ids)
    return (
        replace(scans, in_files=in_files, stack_files=[scans.stack_files[k] for k, _ in stacks]),
        Layout(tuple(subject_ids), (*slots, *(slot for _, slot in stacks)), tuple(range(n)), n),
    )


def _check_order(in_files: Sequence[Sequence[Path]], subject_ids: Sequence[str]) -> None:
    """Refuse files that are plainly named for these subjects, but come in another order."""
    paths, misplaced = [" ".join(map(str, files)) for files in in_files], []
    for row in range(0, len(paths), 1 + len(paths) // 200):
        subject = subject_ids[row]
        whole = re.compile(rf"(?<![^\W_]){re.escape(subject)}(?![^\W_])")
        owners = [k for k, path in enumerate(paths) if subject in path and whole.search(path)]
        if not owners:
            return
        if row not in owners:
            misplaced.append(f"{subject} is given {in_files[row][0]}")
    if misplaced:
        raise InputError(
            f"in_files is not in the order of subject_ids: {listed(misplaced, 3)}. Reorder it."
        )


class _Tally:
    """What one slot's scans were like, kept as they stream past."""

    def __init__(self, n_subjects: int, width: int) -> None:
        self.first: Floats | None = None
        self.varies, self.never_finite = np.zeros(width, bool), np.ones(width, bool)
        self.sums, self.zeros, self.not_finite = np.zeros((3, n_subjects))
        self.checksums = [""] * n_subjects

    def add(self, subject: int, values: Floats) -> None:
        unusable = ~np.isfinite(values)
        self.never_finite &= unusable
        self.not_finite[subject] = np.count_nonzero(unusable)
        if self.not_finite[subject]:
            values = np.where(unusable, np.float32(0), values)
        if self.first is None:
            self.first = values
        self.varies |= values != self.first
        self.sums[subject] = values.sum(dtype=np.float64)
        self.zeros[subject] = np.count_nonzero(values == 0)
        self.checksums[subject] = f"{zlib.crc32(values.data):x} {self.sums[subject]!r}"

    def keep_varying(self) -> Bools:
        """The default mask. Takes the constant features, NaN for all included, off the totals."""
        if self.first is not None:
            constant = self.first[~self.varies]
            self.sums -= constant.sum(dtype=np.float64)
            self.zeros -= np.count_nonzero(constant == 0)
            self.not_finite -= np.count_nonzero(self.never_finite)
        return self.varies


def gather_features(
    path: Path | None,
    scans: Scans,
    layout: Layout,
    intensity: str | None = None,
    trained: FeatureSpace | None = None,
    threads: int = 1,
) -> Contents:
    """Write the store to ``path`` or, with None, only read and check.

    Given a ``trained`` space, the scans must be in it, and its masks and settings are used.
    """
    faults, warnings, n = Faults(), list[str](), len(layout.subject_ids)
    readers = _open_readers(scans, layout, faults)
    faults.raise_any()
    if trained is None:
        if layout.masked and not scans.mask_files:
            raise InputError("The cohort was read with a mask: connect mask_files.")
        masks = _masks(readers, scans.mask_files, layout, warnings, faults)
        whole = [np.ones(reader.geometry.size, bool) for reader in readers]
        parts = [
            Part(reader.slot.source, reader.hemi, reader.geometry, every if mask is None else mask)
            for reader, mask, every in zip(readers, masks, whole, strict=True)
        ]
        stored = FeatureSpace(tuple(parts), intensity, layout.freesurfer)
    else:
        _check_as_trained(readers, trained)
        stored, masks = trained, [part.mask for part in trained.parts]
    check_limit(stored.size, MOST_IMAGE_FEATURES, "image features", "Use --mask, or resample.")

    writer = None if path is None else StoreWriter(path, n, stored.size)
    like = "the other subjects" if trained is None else "the model's images"
    tallies, in_mask, parts = [], np.ones(stored.size, bool), []
    for reader, mask, (part, span) in zip(readers, masks, stored.spans(), strict=True):
        tally = _Tally(n, span.stop - span.start)
        with faults.collect():
            for subject, values in enumerate(reader.read(part.geometry, like, threads)):
                if isinstance(values, InputError):
                    faults.append(f"Subject {layout.subject_ids[subject]}: {values}")
                    continue
                inside = np.ascontiguousarray(values if mask is None else values[mask])
                tally.add(subject, inside)
                if writer and not faults:
                    writer.write(subject, span.start, inside)
        if mask is None:
            in_mask[span] = tally.keep_varying()
            part = replace(part, mask=in_mask[span])
        faults += [
            f"Subject {layout.subject_ids[subject]}: {reader.name(subject)} has NaN or infinity "
            f"inside the mask, at {tally.not_finite[subject]:,.0f} of {part.geometry}. Give a "
            "--mask that leaves them out, or --exclude the subject."
            for subject in map(int, np.flatnonzero(tally.not_finite > 0))
        ]
        if trained is None and not faults and not tally.varies.any():
            faults.append(f"{reader.name(0)} is the same for every subject. Check the files.")
        tallies.append(tally)
        parts.append(part)
    faults.raise_any()

    space = replace(stored, parts=tuple(parts))
    summaries = _summarise(space, tallies)
    for source, summary in summaries.items():
        if space.intensity and (dim := np.flatnonzero(summary.means <= 0)).size:
            raise InputError(
                f"--intensity cannot divide by a mean that is not above zero, as in {source} of "
                f"{listed(layout.subject_ids[k] for k in dim)}. Check the mask, or --exclude them."
            )
    made_with = ("layout_file",) * layout.from_cohort + ("mask_files",) * any(
        m is not None for m in masks
    )
    contents = Contents(
        layout.subject_ids, space, in_mask, summaries, layout.table, tuple(warnings), made_with
    )
    if writer:
        writer.finish(contents)
    return contents


def _open_readers(scans: Scans, layout: Layout, faults: Faults) -> list[Files | Stack]:
    by_slot = list(zip(*scans.in_files, strict=True))
    if len(by_slot) + len(scans.stack_files) != len(layout.slots):
        raise InputError("The files are not those of layout_file. Connect both from ReadCohort.")
    readers: list[Files | Stack] = []
    for slot, files in zip(layout.slots, by_slot, strict=False):
        with faults.collect():
            readers.append(Files(slot, files, layout))
    for slot, file in zip(layout.slots[len(by_slot) :], scans.stack_files, strict=True):
        with faults.collect():
            readers.append(Stack(slot, file, layout))
    return readers


def _masks(
    readers: list[Files | Stack],
    files: Sequence[Path],
    layout: Layout,
    warnings: list[str],
    faults: Faults,
) -> list[Bools | None]:
    """The user's mask, else the template's cortex, else None: the features that vary."""
    masks: list[Bools | None] = [None] * len(readers)
    for k, file in enumerate(assign(files, [reader.hemi for reader in readers], "--mask")):
        slot = readers[k].slot
        if file is None and files:
            name = f"The {slot.hemi} hemisphere of {slot.source}" if slot.hemi else slot.source
            warnings.append(f"{name} has no --mask of its own, so it keeps the default mask.")
        if file is None and slot.from_subjects_dir and layout.template_dir:
            file = Template(Path(layout.template_dir)).cortex(slot.hemi)
        if file is not None:
            with faults.collect():
                masks[k] = read_mask(file, readers[k].geometry, warnings)
    return masks


def _check_as_trained(readers: list[Files | Stack], trained: FeatureSpace) -> None:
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


def _summarise(space: FeatureSpace, tallies: list[_Tally]) -> dict[str, ScanSummary]:
    summaries = {}
    for source, span in space.sources.items():
        parts = [t for t, part in zip(tallies, space.parts, strict=True) if part.source == source]
        size = span.stop - span.start
        summaries[source] = ScanSummary(
            means=np.sum([tally.sums for tally in parts], axis=0) / size,
            zero_shares=np.sum([tally.zeros for tally in parts], axis=0) / size,
            checksums=tuple(map(" ".join, zip(*(tally.checksums for tally in parts), strict=True))),
        )
    return summaries
