"""Telling which columns of a table hold subject IDs, and which only number its rows."""

import re
from collections.abc import Iterable
from itertools import chain

from svmclass.io.identifiers import ID_NAME, PERSON_NAME
from svmclass.io.names import tidy
from svmclass.io.tables.header import is_text
from svmclass.io.tables.table import Table
from svmclass.options.spelling import option

FRAME_INDEX = "(index)"  # the column that stands for a data frame's unnamed index of integers
_USUAL_IDS = (
    *("participant_id", "fsid", "subject_id", "subjectid", "subjid", "subject", "participant"),
    *("patient_id", "studyid", "id"),
)
# The names that pandas, R, readr and people with a spreadsheet give a column of row numbers.
_COUNTER_NAME = re.compile(
    r"(?i)column \d+|unnamed: ?[\d.]+|\(?index\)?|idx|level_0|\.\.\.1|#|row([\W_]?(id|no|num\w*))?"
    r"|((s|sr|sl|serial|line)\W*)?(no|nr|num|number)\.?|s/n|rownames?"
    r"|(?-i:X(\.[1xy])?|V1|Obs|_N_)"
)


def has_usual_id(names: Iterable[object]) -> bool:
    """Return whether any of some column names is a usual one for IDs, such as participant_id."""
    return any(tidy(str(name)).casefold() in _USUAL_IDS for name in names)


def is_named_as_counter(name: str) -> bool:
    """Return whether a column's name, or its lack of one, is that of row numbers."""
    return bool(_COUNTER_NAME.fullmatch(name))


def names_people(name: str) -> bool:
    """Return whether a column's name says that it identifies the row's own person."""
    return bool(PERSON_NAME.match(name)) or has_usual_id([name])


def is_named_as_ids(name: str) -> bool:
    """Return whether a column's name says that it identifies people or their records."""
    is_named = ID_NAME.search(name) or names_people(name)
    return bool(is_named) and not is_named_as_counter(name)


def holds_text(table: Table, column: int) -> bool:
    """Return whether most of a column's first five cells are text, and not numbers or missing."""
    cells = [row[column] for row in table.rows[:5]]
    words = [cell for cell in cells if not table.is_missing(cell) and is_text([cell])]
    return 2 * len(words) > len(cells)


def tells_rows_apart(table: Table, column: int) -> bool:
    """Return whether a column has distinct values in at least nine in ten of a table's rows."""
    return len({row[column] for row in table.rows} - {""}) >= 0.9 * len(table.rows)


def _row_numbers(table: Table, column: int) -> list[int]:
    """Return a column's integers if most cells are plain integers and none repeats, or else []."""
    numbers = [int(row[column]) for row in table.rows if re.fullmatch(r"0|[1-9]\d*", row[column])]
    is_plain = 2 * len(numbers) > len(table.rows) and len(set(numbers)) == len(numbers)
    return numbers if is_plain else []


def numbers_rows(table: Table, column: int) -> bool:
    """Return whether the column holds 1, 2, 3, ... or 0, 1, 2, ..., in any order."""
    numbers = _row_numbers(table, column)
    return bool(numbers) and min(numbers) <= 1 and max(numbers) - min(numbers) == len(numbers) - 1


def counts_rows(table: Table, column: int) -> bool:
    """Return whether the column runs 1, 2, 3, ... or 0, 1, 2, ... down the table."""
    numbers = _row_numbers(table, column)
    return numbers_rows(table, column) and numbers == sorted(numbers)


def other_id_column(table: Table, column: int) -> int | None:
    """Return the position of a column, other than ``column``, that could hold IDs, or None.

    Such a column has mostly distinct values, and is named like IDs or holds text.
    """
    others = [k for k in range(len(table.header)) if k != column]
    named = (k for k in others if is_named_as_ids(table.header[k]))
    text = (k for k in others if holds_text(table, k))
    return next((k for k in chain(named, text) if tells_rows_apart(table, k)), None)


def is_row_counter(table: Table, column: int) -> bool:
    """Return whether a column only numbers a table's rows, and so does not identify subjects."""
    name = table.header[column]
    numbers = _row_numbers(table, column)
    if not numbers or is_named_as_ids(name):
        return False
    if is_named_as_counter(name):
        # Sorting or filtering leaves row numbers out of order, but still small.
        return min(numbers) <= 3 * len(numbers)
    is_doubtful = numbers[0] == 0 or other_id_column(table, column) is not None
    return counts_rows(table, column) and is_doubtful


def id_column(table: Table) -> int:
    """Return the position of the column that holds a table's subject IDs.

    That is a column with a usual name for IDs, or else the first. If the first only numbers the
    rows, a better candidate is taken where there is one.
    """
    for name in _USUAL_IDS:
        if table.has(name):
            return table.column(name, option("id"))
    if table.header[0] != FRAME_INDEX and is_row_counter(table, 0):
        other = other_id_column(table, 0)
        if other is not None and (other == 1 or is_named_as_ids(table.header[other])):
            return other
    return 0
