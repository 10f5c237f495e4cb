"""Spreadsheet rows that are not subjects: units under the header, and totals at the foot."""

import re
from collections.abc import Sequence

from svmclass.io.tables.header import is_text
from svmclass.io.tables.numerals import MISSING
from svmclass.io.tables.table import Table

_SUMMARY = re.compile(
    r"(?i)(^|\s)((sub)?totals?|sum|means?|averages?|avg|median|overall|st(andar)?d\W*dev\w*)\b"
)
# These could be a subject's name or initials too.
_SHORT_SUMMARY = re.compile(r"(?i)(s\.?d|std|sem?|min(imum)?|max(imum)?|range|count|n|\d\d%)\W*")


def _has_digit(text: str) -> bool:
    return any(map(str.isdigit, text))


def _is_summary(name: str) -> bool:
    """Return whether a cell names a summary: "AD total" or "Mean (n=24)", but not "total-07"."""
    return bool(_SUMMARY.search(name)) and not _has_digit(name.partition("(")[0])


def summary_rows(table: Table, ids: Sequence[str]) -> dict[int, str]:
    """Return the rows that summarise others, such as totals, each with the cell that says so.

    That cell is the row's entry in ``ids`` or, at the foot of the table, its first cell.
    """
    if len(table.header) < 2:  # a bare list has nothing to sum
        return {}
    summaries = {row: name for row, name in enumerate(ids) if _is_summary(name)}
    first_cells = [cells[0] for cells in table.rows]
    foot = {}
    for row in reversed(range(len(ids))):
        names = [ids[row]]
        if first_cells.count(first_cells[row]) == 1:
            names.append(first_cells[row])
        marks = [name for name in names if _is_summary(name) or _SHORT_SUMMARY.fullmatch(name)]
        if not marks:
            break
        foot[row] = marks[0]
    # A short word such as "SD" or "Max" counts only among numbered IDs, or beside a clear summary.
    are_numbered = all(_has_digit(name) for row, name in enumerate(ids) if row not in foot)
    if are_numbered or any(map(_is_summary, foot.values())):
        summaries |= foot
    return summaries


def has_units_row(table: Table, ids: Sequence[str]) -> bool:
    """Return whether the row under a table's header holds units or descriptions, not a subject.

    Such a row has no ID like the others', and has words above a column of numbers.
    """
    first, *others = table.rows
    is_unnamed = not any(map(str.isalnum, ids[0]))
    is_unlike = not _has_digit(ids[0]) and 2 * sum(map(_has_digit, ids)) > len(ids)
    if not ((is_unnamed or is_unlike) and is_text(first)):
        return False
    for column, cell in enumerate(first):
        if cell.casefold() not in MISSING and (is_unnamed or cell != ids[0]):
            n_numbers = sum(not is_text([cells[column]]) for cells in others)
            if 2 * n_numbers > len(others):
                return True
    return False
