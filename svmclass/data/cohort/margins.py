"""Rows of a spreadsheet that are no subjects: units under the header, and totals at the foot."""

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
    """As in "AD total" and "Mean (n=24)", but not "total-07"."""
    return bool(_SUMMARY.search(name)) and not _has_digit(name.partition("(")[0])


def summary_rows(table: Table, ids: Sequence[str]) -> dict[int, str]:
    """Each with the word that marks it, which stands for its ID or in the first column."""
    if len(table.header) < 2:  # a bare list has nothing to sum
        return {}
    found = {row: name for row, name in enumerate(ids) if _is_summary(name)}
    firsts, foot = [cells[0] for cells in table.rows], {}
    for row in reversed(range(len(ids))):
        names = [ids[row], *[firsts[row]] * (firsts.count(firsts[row]) == 1)]
        marks = [name for name in names if _is_summary(name) or _SHORT_SUMMARY.fullmatch(name)]
        if not marks:
            break
        foot[row] = marks[0]
    are_numbered = all(_has_digit(name) for row, name in enumerate(ids) if row not in foot)
    return found | foot if are_numbered or any(map(_is_summary, foot.values())) else found


def has_units_row(table: Table, ids: Sequence[str]) -> bool:
    """Whether the first row has no ID like the others', and words over a column of numbers."""
    first, others = table.rows[0], table.rows[1:]
    is_unnamed = not any(map(str.isalnum, ids[0]))
    is_unlike = not _has_digit(ids[0]) and 2 * sum(map(_has_digit, ids)) > len(ids)
    return (
        (is_unnamed or is_unlike)
        and is_text(first)
        and any(
            2 * sum(not is_text([cells[k]]) for cells in others) > len(others)
            for k, cell in enumerate(first)
            if cell.casefold() not in MISSING and (is_unnamed or cell != ids[0])
        )
    )
