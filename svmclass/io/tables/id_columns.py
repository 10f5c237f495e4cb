"""Which columns of a table hold IDs, and which only count its rows."""

import re
from collections.abc import Iterable
from itertools import chain

from svmclass.io.identifiers import ID_NAME, PERSON_NAME
from svmclass.io.names import tidy
from svmclass.io.tables.header import is_text
from svmclass.io.tables.table import Table

FRAME_INDEX = "(index)"  # the column that stands for a data frame's unnamed index of integers
_USUAL_IDS = (
    *("participant_id", "fsid", "subject_id", "subjectid", "subjid", "subject", "participant"),
    *("patient_id", "studyid", "id"),
)
# As pandas, R, readr and people with a spreadsheet head a column of row numbers.
_COUNTER_NAME = re.compile(
    r"(?i)column \d+|unnamed: ?[\d.]+|\(?index\)?|idx|level_0|\.\.\.1|#|row([\W_]?(id|no|num\w*))?"
    r"|((s|sr|sl|serial|line)\W*)?(no|nr|num|number)\.?|s/n|rownames?"
    r"|(?-i:X(\.[1xy])?|V1|Obs|_N_)"
)


def has_usual_id(names: Iterable[object]) -> bool:
    """Return whether a column has one of the names that IDs usually have."""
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
    """Return whether most of a column's first cells are no numbers."""
    cells = [row[column] for row in table.rows[:5]]
    words = [cell for cell in cells if not table.is_missing(cell) and is_text([cell])]
    return 2 * len(words) > len(cells)


def tells_rows_apart(table: Table, column: int) -> bool:
    """Return whether nearly every row has a value of its own."""
    return len({row[column] for row in table.rows} - {""}) >= 0.9 * len(table.rows)


def _row_numbers(table: Table, column: int) -> list[int]:
    """Return the column's numbers if it has plain, distinct, whole ones; else none."""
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
    """Return another column that tells the rows apart, and is named as IDs or holds text."""
    others = [k for k in range(len(table.header)) if k != column]
    named = (k for k in others if is_named_as_ids(table.header[k]))
    text = (k for k in others if holds_text(table, k))
    return next((k for k in chain(named, text) if tells_rows_apart(table, k)), None)


def is_row_counter(table: Table, column: int) -> bool:
    """Return whether a column numbers the rows, and so says nothing of whose they are."""
    name, numbers = table.header[column], _row_numbers(table, column)
    if not numbers or is_named_as_ids(name):
        return False
    if is_named_as_counter(name):
        # Sorting or filtering leaves row numbers out of order, but still small.
        return min(numbers) <= 3 * len(numbers)
    is_doubtful = numbers[0] == 0 or other_id_column(table, column) is not None
    return counts_rows(table, column) and is_doubtful


def id_column(table: Table) -> int:
    """Return the column with a usual name; else the first, unless that only counts the rows."""
    if usual := next((name for name in _USUAL_IDS if table.has(name)), None):
        return table.column(usual, "--id")
    if table.header[0] != FRAME_INDEX and is_row_counter(table, 0):
        other = other_id_column(table, 0)
        if other is not None and (other == 1 or is_named_as_ids(table.header[other])):
            return other
    return 0
