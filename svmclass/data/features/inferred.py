"""Inferring the layout of image files that come from other nodes than ReadCohort."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from svmclass.data.features.layout import Layout, Scans, Slot, assign_slots
from svmclass.errors import InputError
from svmclass.io.imaging.geometry import hemisphere_in_name
from svmclass.words import listed


def infer_layout(scans: Scans, subject_ids: Sequence[str]) -> tuple[Scans, Layout]:
    """Work out from their names what a cohort's image files are.

    Other nodes give a subject's hemispheres in no fixed order, so the files are reordered too.

    Parameters
    ----------
    scans : Scans
        Each subject's files, and any stacks, which must have a frame for each subject.
    subject_ids : sequence of str
        The subjects, in the order of their files and frames.

    Returns
    -------
    scans : Scans
        The same files, in the order of the layout's slots.
    layout : Layout
        The source and hemisphere of each file.
    """
    n_subjects = len(subject_ids)
    if repeated := [subject for subject, count in Counter(subject_ids).items() if count > 1]:
        raise InputError(f"subject_ids has duplicates: {listed(repeated)}.")
    if scans.in_files and len(scans.in_files) != n_subjects:
        raise InputError(f"in_files has {len(scans.in_files)} entries for {n_subjects} IDs.")
    _check_order(scans.in_files, subject_ids)
    slots: list[Slot] = []
    in_files: list[list[Path]] = []
    for subject, files in zip(subject_ids, scans.in_files, strict=False):
        ordered_files, subject_slots = _in_slot_order(files, "images")
        if not in_files:
            slots = subject_slots
        elif subject_slots != slots:
            raise InputError(
                f"Subject {subject} has {listed(files)}, which are not as many, or not of the same "
                f"hemispheres, as the files of {subject_ids[0]}."
            )
        in_files.append(ordered_files)
    stack_files, stack_slots = _in_slot_order(scans.stack_files, "stack")
    layout = Layout(
        subject_ids=tuple(subject_ids),
        slots=(*slots, *stack_slots),
        frames=tuple(range(n_subjects)),
        n_frames=n_subjects,
    )
    return replace(scans, in_files=in_files, stack_files=stack_files), layout


def _in_slot_order(files: Sequence[Path], name: str) -> tuple[list[Path], list[Slot]]:
    """Return some files with their hemispheres paired, left first, and the slot of each."""
    assigned = assign_slots(list(map(hemisphere_in_name, files)), name)
    return [files[position] for position, _ in assigned], [slot for _, slot in assigned]


def _check_order(in_files: Sequence[Sequence[Path]], subject_ids: Sequence[str]) -> None:
    """Refuse files that are plainly named for these subjects, but come in another order."""
    paths = [" ".join(map(str, files)) for files in in_files]
    misplaced = []
    # Each subject is looked for in every path, so a large cohort is only sampled.
    for row in range(0, len(paths), 1 + len(paths) // 200):
        subject = subject_ids[row]
        whole_id = re.compile(rf"(?<![^\W_]){re.escape(subject)}(?![^\W_])")
        named_rows = [
            k for k, path in enumerate(paths) if subject in path and whole_id.search(path)
        ]
        if not named_rows:
            return  # the files are not named for their subjects
        if row not in named_rows:
            misplaced.append(f"{subject} is given {in_files[row][0]}")
    if misplaced:
        raise InputError(
            f"in_files is not in the order of subject_ids: {listed(misplaced, 3)}. Reorder it."
        )
