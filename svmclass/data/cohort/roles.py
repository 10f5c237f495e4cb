"""Which of the columns on offer are features.

A wildcard, or a whole ``--table``, takes no column that has another role in the design and no
measure of a scan's quality. Either can tell the class without telling anything of the brain. A
column that ``--columns`` names in full is a feature all the same.
"""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence

from svmclass.data.cohort.columns import SourceColumn, cohort_columns
from svmclass.data.cohort.roster import Roster
from svmclass.data.sources.patterns import Pattern
from svmclass.errors import InputError
from svmclass.io.identifiers import PERSON_NAME
from svmclass.io.names import Names, find_name, matching, structure_key
from svmclass.io.tables.id_columns import is_named_as_counter, is_row_counter, tells_rows_apart
from svmclass.options.spelling import advice
from svmclass.words import listed

_QUALITY = "a measure of quality"
# As FreeSurfer, MRIQC, fMRIPrep, CAT12, ABIDE and ADNI call them.
_QUALITY_NAME = re.compile(
    r"(?i)(surface|^[lr]h)_?holes|(?<![a-z])(qc|qa|dvars|qoala\w*)(?![a-z])|qc$"
    r"|^([lr]h|left|right|mean|avg|total)?[\W_]?euler[\W_]?(n(o|um\w*)|index|total)?[\W_]?([lr]h)?$"
    r"|framewise_?displacement|^(func_)?(mean|max|median|perc|num)[\W_]?fd$|^fd_(mean|num|perc)$"
    r"|^(image|scan|func|anat)[\W_]?quality|^(anat_|func_)?(cjv|cnr|efc|fber|t?snrd?(_\w+)?)$"
    r"|^(NCR|ICR)$"
)


def feature_columns(
    roster: Roster,
    joined: Sequence[SourceColumn],
    outcome: Mapping[int, str],
    people: Sequence[int],
) -> list[SourceColumn]:
    """Return the columns of ``--columns`` and ``--table`` that are to be learned from.

    ``outcome`` has the role of each column that makes the label. ``people`` are the columns that
    show one person on several rows.
    """
    header = roster.table.header
    offered = _without_dropped(roster, [*_named_columns(roster, joined, outcome), *joined])
    never = {structure_key(header[column]): role for column, role in outcome.items()}
    roles = _design_roles(roster) | {structure_key(header[k]): "the person" for k in people}
    asked_for = Names(roster.options.columns)
    has_diagnostics = {id(one.table) for one in offered if one.name.startswith("diagnostics_")}
    # A table of nothing else, such as of head motion, was given for them.
    has_measures = {
        id(one.table)
        for one in offered
        if not (_is_quality(one) or one.table.has("bids_name"))  # MRIQC's
    }

    def role_of(column: SourceColumn) -> str | None:
        name, is_own = column.name, column.table is roster.table
        if role := never.get(structure_key(name)):
            return role
        if asked_for.find(name) and (is_own or not roster.table.has(name)):
            return None
        if role := roles.get(structure_key(name)):
            return role
        if is_own and is_named_as_counter(name) and is_row_counter(column.table, column.column):
            return "a row number"
        if PERSON_NAME.match(name) and tells_rows_apart(column.table, column.column):
            return "an ID"
        if id(column.table) in has_diagnostics and re.match("diagnostics_|(Image|Mask)$", name):
            return "PyRadiomics' diagnostics"
        return _QUALITY if id(column.table) in has_measures and _is_quality(column) else None

    features = []
    set_aside = defaultdict(list)
    for column in offered:
        if role := role_of(column):
            set_aside[column.table.name, role].append(column.name)
        else:
            features.append(column)
    for (table, role), names in set_aside.items():
        note = f"No feature in {table}, as {role}: {listed(names, 4)}."
        if role not in never.values():
            note += f" To use one as a feature, name it in full: {advice('columns', names[0])}."
        roster.notes.append(note)
    if offered and not features and not roster.has_images:
        roster.faults.append(f"No column is left to learn from. {roster.notes[-1]}")
    return features


def _is_quality(column: SourceColumn) -> bool:
    if column.name == "IQR":  # CAT12's image quality rating; elsewhere an interquartile range
        return column.table.has("TIV") or column.table.has("NCR")
    return bool(_QUALITY_NAME.search(column.name))


def _design_roles(roster: Roster) -> dict[str, str]:
    """Return the role of each column that an option names, by its `structure_key`."""
    options = roster.options
    fields = [name for text in options.images for name in Pattern.by_hemisphere(text)[0].fields]
    named: dict[str, Sequence[str | None]] = {
        "a part of the files' names": [name for name in fields if name != "subject"],
        "a confound": options.confound,
        "the permutations' strata": [options.permute_within],
        "the folds": [options.cv.column if options.cv else None],
        "the harmonised site": [options.harmonise],
        "the group": [options.group],
    }
    return {structure_key(name): role for role, names in named.items() for name in names if name}


def _named_columns(
    roster: Roster, joined: Sequence[SourceColumn], outcome: Mapping[int, str]
) -> list[SourceColumn]:
    """Return the cohort's own columns that ``--columns`` matches, but for the IDs and the label."""
    roles = {**dict.fromkeys(roster.id_columns, "the subject ID"), **outcome}
    elsewhere = Names(column.name for column in joined)
    chosen = []
    for glob in roster.options.columns:
        found = matching(glob, roster.table.header)
        # The copy of a data frame lacks what a wildcard matched but did not take.
        if not found and (elsewhere.find(glob) or roster.table.is_copy):
            continue
        with roster.faults.collect():
            found = found or [roster.table.column(glob, "--columns")]
            features = [column for column in found if column not in roles]
            if not features:
                role = roles[found[-1]]
                raise InputError(f"--columns {glob} is {role}, which cannot be a feature.")
            chosen += features
    return cohort_columns(roster, chosen)


def _without_dropped(roster: Roster, offered: list[SourceColumn]) -> list[SourceColumn]:
    """Return the columns that ``--drop-columns`` leaves. A glob that matches none is a fault."""
    # The copy of a data frame lacks the columns that were dropped, and a failed join offers none.
    may_be_gone = any(table.is_copy for table in roster.tables) or bool(roster.faults)
    for glob in roster.options.drop_columns:
        dropped = set(
            matching(glob, [column.name for column in offered])
            or find_name(glob, [column.long_name for column in offered])
        )
        if not (dropped or may_be_gone or matching(glob, roster.joined_by)):
            roster.faults.append(f"--drop-columns {glob} matches no feature. Check its spelling.")
        offered = [column for k, column in enumerate(offered) if k not in dropped]
    return offered
