"""The layout of files that come from other nodes than ReadCohort."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from svmclass.data.features.layout import Layout, Scans, arrange
from svmclass.errors import InputError
from svmclass.io.imaging.geometry import hemisphere_in_name
from svmclass.words import listed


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
