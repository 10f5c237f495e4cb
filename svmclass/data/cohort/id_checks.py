"""Checking that each row of a cohort's table has an ID of its own."""

from collections import defaultdict
from collections.abc import Iterator, Mapping

from svmclass.data.cohort.roster import Roster
from svmclass.io.identifiers import VISIT_NAME, bare_id
from svmclass.options.spelling import advice, option
from svmclass.words import joined, listed


def check_ids(roster: Roster) -> None:
    """Note in the roster any IDs that are missing, repeated, commented out or nearly the same."""
    table = roster.table
    rows_of = defaultdict(list)
    spellings_of = defaultdict(set)
    for row in roster.rows:
        if subject := roster.ids[row]:
            rows_of[subject].append(row)
            spellings_of[bare_id(subject)].add(subject)
        else:
            roster.note_lack(row, "an ID")
    commented = [row for row in roster.rows if table.rows[row][0].startswith("#")]
    if 0 < 2 * len(commented) < len(roster.rows):
        roster.warnings.append(
            f"{table.name}: {table.place(*commented)} starts with #, and still counts as a "
            f"subject. To leave one out, delete the line or use {option('exclude')}."
        )
    if duplicates := {subject: rows for subject, rows in rows_of.items() if len(rows) > 1}:
        roster.faults += _duplicate_faults(roster, duplicates)
    if alike := [" and ".join(sorted(ids)) for ids in spellings_of.values() if len(ids) > 1]:
        roster.warnings.append(
            f"These IDs may be one subject twice: {listed(alike)}. If so, {option('exclude')} one."
        )


def _duplicate_faults(roster: Roster, duplicates: Mapping[str, list[int]]) -> Iterator[str]:
    """Yield a fault for each repeated ID, or just one if a column of visits explains them all."""
    table = roster.table
    columns = joined(map(repr, roster.id_names))

    def fault(subject: str, way_out: str) -> str:
        where = f"in column {columns}, on {table.place(*duplicates[subject])}"
        return f"{table.title}: duplicate ID {subject} {where}. {way_out}"

    if visit := _visit_column_name(roster):
        person = roster.id_names[0]
        options = f"{advice('id', person)} {advice('id', visit)} {advice('group', person)}"
        way_out = f"If the rows are one person's visits, add {options}. Otherwise correct it."
        yield fault(next(iter(duplicates)), way_out)
        return
    for subject in duplicates:
        way_out = (
            f"Correct the table, choose another column with {option('id')}, or add "
            f"{advice('exclude', subject)}."
        )
        yield fault(subject, way_out)


def _visit_column_name(roster: Roster) -> str | None:
    """Return the name of a column of visits that, with the one ID column, tells all rows apart."""
    if len(roster.id_columns) > 1:
        return None
    rows = roster.rows
    for column, name in enumerate(roster.table.header):
        if VISIT_NAME.search(name):
            visits = {(roster.ids[row], roster.table.rows[row][column]) for row in rows}
            if len(visits) == len(rows):
                return name
    return None
