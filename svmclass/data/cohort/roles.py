"""Choosing which table columns are features.

A wildcard, or a whole ``--table``, takes no column that has another role in the analysis and no
measure of a scan's quality. Either can tell the class without telling anything of the brain. A
column that ``--columns`` names in full is a feature all the same.
"""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence

from svmclass.data.cohort.columns import SourceColumn, cohort_columns
from svmclass.data.cohort.roster import Roster
from svmclass.errors import InputError
from svmclass.io.identifiers import PERSON_NAME
from svmclass.io.names import Names, find_name, matching, structure_key
from svmclass.io.tables.id_columns import is_named_as_counter, is_row_counter, tells_rows_apart
from svmclass.options.spelling import advice, echoed, option
from svmclass.words import listed

_QUALITY = "a measure of quality"
# The names of measures of quality, as FreeSurfer, MRIQC, fMRIPrep, CAT12, ABIDE and ADNI
# write them.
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
    *,
    label_roles: Mapping[int, str],
    person_columns: Sequence[int],
    path_columns: Sequence[str],
    has_images: bool,
) -> list[SourceColumn]:
    """Return the table columns to learn from, and note in the roster those that are set aside.

    Parameters
    ----------
    roster : Roster
        The cohort. Its own columns are candidates if ``--columns`` matches them.
    joined : sequence of SourceColumn
        The columns of the other tables, which are all candidates.
    label_roles : mapping of int to str
        The role of each of the cohort's columns that makes the label, by position.
    person_columns : sequence of int
        The positions of the cohort's columns that show one person on several rows.
    path_columns : sequence of str
        The names of the cohort's columns that are part of the image files' paths.
    has_images : bool
        Whether the run has images too. If not, setting every candidate aside is a fault.

    Returns
    -------
    list of SourceColumn
        The features, with the cohort's own columns first.
    """
    offered = _without_dropped(roster, [*_named_columns(roster, joined, label_roles), *joined])
    roles = _Roles(roster, offered, label_roles, person_columns, path_columns)
    features = []
    set_aside = defaultdict(list)
    for column in offered:
        if role := roles.role_of(column):
            set_aside[column.table.name, role].append(column.name)
        else:
            features.append(column)
    for (table_name, role), names in set_aside.items():
        note = f"No feature in {table_name}, as {role}: {listed(names, 4)}."
        if role not in label_roles.values():
            note += f" To use one as a feature, name it in full: {advice('columns', names[0])}."
        roster.notes.append(note)
    if offered and not features and not has_images:
        roster.faults.append(f"No column is left to learn from. {roster.notes[-1]}")
    return features


class _Roles:
    """The roles, such as "a confound" or "an ID", that keep columns from being features."""

    def __init__(
        self,
        roster: Roster,
        offered: Sequence[SourceColumn],
        label_roles: Mapping[int, str],
        person_columns: Sequence[int],
        path_columns: Sequence[str],
    ) -> None:
        header = roster.table.header
        self._cohort_table = roster.table
        self._named_in_full = Names(roster.options.columns)
        # Roles go by a name's `structure_key`, so that a copy in another table has the role too.
        self._label_roles = {structure_key(header[k]): role for k, role in label_roles.items()}
        self._other_roles = _option_roles(roster, path_columns)
        self._other_roles |= {structure_key(header[k]): "the person" for k in person_columns}
        self._radiomics_tables = {
            id(column.table) for column in offered if column.name.startswith("diagnostics_")
        }
        # A table of nothing but measures of quality, such as head motion, was given for them. So
        # was one from MRIQC, which has a column bids_name.
        self._tables_with_measures = {
            id(column.table)
            for column in offered
            if not (_is_quality(column) or column.table.has("bids_name"))
        }

    def role_of(self, column: SourceColumn) -> str | None:
        """Return the role that keeps a column from being a feature, or None if it is one."""
        name = column.name
        table = column.table
        is_in_cohort = table is self._cohort_table
        if role := self._label_roles.get(structure_key(name)):
            return role
        if self._named_in_full.find(name) and (is_in_cohort or not self._cohort_table.has(name)):
            return None
        if role := self._other_roles.get(structure_key(name)):
            return role
        if is_in_cohort and is_named_as_counter(name) and is_row_counter(table, column.column):
            return "a row number"
        if PERSON_NAME.match(name) and tells_rows_apart(table, column.column):
            return "an ID"
        if id(table) in self._radiomics_tables and re.match("diagnostics_|(Image|Mask)$", name):
            return "PyRadiomics' diagnostics"
        if id(table) in self._tables_with_measures and _is_quality(column):
            return _QUALITY
        return None


def _is_quality(column: SourceColumn) -> bool:
    """Return whether a column is named as a measure of a scan's quality, such as head motion."""
    if column.name == "IQR":  # CAT12's image quality rating; elsewhere an interquartile range
        return column.table.has("TIV") or column.table.has("NCR")
    return bool(_QUALITY_NAME.search(column.name))


def _option_roles(roster: Roster, path_columns: Sequence[str]) -> dict[str, str]:
    """Return the role of each column that an option names, by its `structure_key`."""
    options = roster.options
    names_of: dict[str, Sequence[str | None]] = {
        "a part of the files' names": path_columns,
        "a confound": options.confound,
        "the permutations' strata": [options.permute_within],
        "the folds": [options.cv.column if options.cv else None],
        "the harmonised site": [options.harmonise],
        "the group": [options.group],
    }
    return {structure_key(name): role for role, names in names_of.items() for name in names if name}


def _named_columns(
    roster: Roster, joined: Sequence[SourceColumn], label_roles: Mapping[int, str]
) -> list[SourceColumn]:
    """Return the cohort's own columns that ``--columns`` matches, except the IDs and the label."""
    roles = {**dict.fromkeys(roster.id_columns, "the subject ID"), **label_roles}
    joined_names = Names(column.name for column in joined)
    chosen = []
    for glob in roster.options.columns:
        matches = matching(glob, roster.table.header)
        # The copy of a data frame lacks what a wildcard matched but did not take.
        if not matches and (joined_names.find(glob) or roster.table.is_copy):
            continue
        with roster.faults.collect():
            matches = matches or [roster.table.column(glob, option("columns"))]
            features = [column for column in matches if column not in roles]
            if not features:
                role = roles[matches[-1]]
                raise InputError(f"{echoed('columns', glob)} is {role}, which cannot be a feature.")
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
        if not (dropped or may_be_gone or matching(glob, roster.join_column_names)):
            roster.faults.append(
                f"{echoed('drop_columns', glob)} matches no feature. Check its spelling."
            )
        offered = [column for position, column in enumerate(offered) if position not in dropped]
    return offered
