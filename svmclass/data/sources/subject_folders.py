"""Matching a cohort's rows to the folders in a FreeSurfer subjects folder."""

import re
from collections import Counter, defaultdict
from collections.abc import Mapping
from pathlib import Path

from svmclass.data.cohort.roster import Roster
from svmclass.data.sources.patterns import is_plain_name
from svmclass.errors import InputError
from svmclass.io.identifiers import bare_id, match_ids
from svmclass.io.paths import near_names
from svmclass.options.spelling import echoed, option
from svmclass.words import listed

# Where subjects are in a subjects folder, in fMRIPrep's output, and in Clinica's.
_SUBJECT_GLOBS = (
    "*",
    "sourcedata/freesurfer/*",
    "freesurfer/*",
    "subjects/sub-*/ses-*/t1/freesurfer_cross_sectional/*",
    "sub-*/ses-*/t1/freesurfer_cross_sectional/*",
)


def subject_folders(subjects_dir: Path, template: str) -> dict[str, Path]:
    """Return every FreeSurfer subject's folder by its name, without fsaverage or ``template``."""
    if not subjects_dir.is_dir():
        hint = near_names(subjects_dir) or " Check the path."
        raise InputError(f"{echoed('subjects_dir', str(subjects_dir))} is not a folder.{hint}")
    for subject_glob in _SUBJECT_GLOBS:
        folders = {
            folder.name: folder
            for folder in sorted(subjects_dir.glob(subject_glob))
            if ((folder / "surf").is_dir() or (folder / "stats").is_dir())
            and not folder.name.startswith("fsaverage")
            and folder.name not in (template, "lh.EC_average", "rh.EC_average")
        }
        if folders:
            return folders
    return {}


def match_folders(
    roster: Roster, folders: Mapping[str, Path], subjects_dir: Path, parent: Path
) -> dict[int, Path]:
    """Find each row's FreeSurfer folder, and note in the roster who has none.

    Parameters
    ----------
    roster : Roster
        The subjects to look for.
    folders : mapping of str to Path
        Every subject's folder by its name, from `subject_folders`.
    subjects_dir : Path
        The folder that the user gave, for messages to name.
    parent : Path
        The folder in which a missing subject's folder is expected.

    Returns
    -------
    dict of int to Path
        The folder of each row of the roster that has one.
    """
    name_of = _folder_names_by_id(roster, list(folders))
    ids = _ids_to_look_for(roster, name_of)
    if not roster.is_bids:  # a BIDS table says which session, so no other may stand in
        name_of = _with_sole_sessions(roster, name_of, ids)
    spelling_of = roster.match_subjects(name_of, str(subjects_dir), ids)
    folder_of = {row: folders[name_of[spelling]] for row, spelling in spelling_of.items()}
    roster.claimed_paths.update(folder_of.values())
    for row in roster.rows:
        subject = roster.ids[row]
        if not is_plain_name(subject):
            roster.faults.append(f"The ID {subject!r} would lead to another folder. Rename it.")
        if row not in folder_of:
            missing = parent / _qdec_folder_names(roster).get(subject, subject)
            roster.note_missing_file(row, missing, f"the folder {missing}")
    return folder_of


def _qdec_folder_names(roster: Roster) -> dict[str, str]:
    """Return each visit's folder name by its ID, if the cohort is a longitudinal qdec table."""
    table = roster.table
    if not table.has("fsid-base"):
        return {}
    base_column = table.column("fsid-base", option("subjects_dir"))
    return {
        visit: visit if ".long." in visit else f"{visit}.long.{cells[base_column]}"
        for visit, cells in zip(roster.ids, table.rows, strict=True)
    }


def _folder_names_by_id(roster: Roster, names: list[str]) -> dict[str, str]:
    """Return the folders' names, each under the ID that stands for it.

    That is usually the name itself. A visit's ID stands for the longitudinal folder
    ``<visit>.long.<base>`` if the visit has no other folder.
    """
    if qdec_names := _qdec_folder_names(roster):
        return {visit: name for visit, name in qdec_names.items() if name in names}
    name_of = {name: name for name in names}
    cohort_ids = set(map(bare_id, roster.ids))
    folder_ids = set(map(bare_id, names))
    visit_of = {name: name.partition(".long.")[0] for name in names if ".long." in name}
    n_longitudinal = Counter(visit_of.values())
    taken = []
    passed_over = []
    for name, visit in visit_of.items():
        if bare_id(visit) in cohort_ids and bare_id(name) not in cohort_ids:
            if bare_id(visit) in folder_ids:
                passed_over.append(name)
            elif n_longitudinal[visit] == 1:
                name_of[visit] = name_of.pop(name)
                taken.append(name)
    if taken:
        roster.notes.append(f"Took longitudinal folders for visits: {listed(taken, 4)}.")
    if passed_over:
        roster.warnings.append(
            f"Took cross-sectional folders, although {listed(passed_over, 4)} exist. To use those, "
            f"give their full names in the {option('id')} column, or add a column fsid-base."
        )
    return name_of


def _ids_to_look_for(roster: Roster, name_of: Mapping[str, str]) -> list[str]:
    """Return each row's ID: with its session if a folder is named so, and else the usual one."""
    matches = match_ids(roster.full_ids, name_of)
    return [
        full_id if matches[full_id] else subject
        for full_id, subject in zip(roster.full_ids, roster.ids, strict=True)
    ]


def _with_sole_sessions(
    roster: Roster, name_of: Mapping[str, str], ids: list[str]
) -> dict[str, str]:
    """Return the folder names by ID, with ``sub-01`` standing for a sole ``sub-01_ses-A``.

    A subject who has no folder of their own, but several sessions' folders, is a fault.
    """
    name_of = dict(name_of)
    sessions_of = defaultdict(list)
    for name in name_of:
        if session := re.fullmatch(r"(sub-[^_]+)_ses-[^_.]+", name):
            sessions_of[session[1]].append(name)
    unmatched = [subject for subject, matches in match_ids(ids, name_of).items() if not matches]
    taking_part = {ids[row] for row in roster.rows}
    for subject, people in match_ids(unmatched, sessions_of).items():
        sessions = sessions_of[people[0]] if len(people) == 1 else []
        if len(sessions) == 1:
            name_of[people[0]] = name_of.pop(sessions[0])
        elif sessions and subject in taking_part:
            roster.faults.append(
                f"Subject {subject} has several sessions: {listed(sessions)}. Give the table the "
                "columns participant_id and session_id, with a row for each session to use."
            )
    return name_of
