"""Finding the row of a table that names its columns."""

from collections import Counter
from itertools import pairwise

from svmclass.io.tables.numerals import MISSING, comparable


def is_text(row: list[str]) -> bool:
    """Whether no cell is a number."""
    return all(isinstance(comparable(cell), str) for cell in row)


def _are_names(row: list[str], body: list[list[str]]) -> bool:
    """Words that stand over some numbers, and never turn up again in their columns."""
    values = {(k, cell) for other in body if other != row for k, cell in enumerate(other)}
    return (
        is_text(row)
        and not all(map(is_text, body))
        and not any(cell.casefold() in MISSING or (k, cell) in values for k, cell in enumerate(row))
    )


def header_position(rows: list[list[str]]) -> int:
    """The first row that is not a title, a comment or a "Key:, value" line."""
    filled = [sum(map(bool, row)) for row in rows]
    widest = max(filled)
    usual = max(filled[len(filled) // 2 :])
    length = Counter(map(len, rows[len(rows) // 2 :])).most_common(1)[0][0]
    for position, (row, below) in enumerate(pairwise(rows)):
        count = filled[position]
        is_detail = row[0].endswith(":") and not row[-1].endswith(":") and count <= 2
        cut_by_commas = len(row) < len(below) and len(row) != length and is_text(below)
        # A header may start with "#" too, but then no row of names follows it.
        is_comment = row[0].startswith("#") and _are_names(below, rows[position + 2 :])
        if is_detail or cut_by_commas or is_comment:
            continue
        unnamed_index = not row[0] and count == widest - 1
        is_remark = row[0].startswith(("#", "sep="))
        # Names may be few, but a row that has them over the same cells as the rest is no title.
        is_sparse_header = (
            count > 1 and len(row) == length and not any(map(is_text, rows[position + 1 :]))
        )
        is_full = 2 * count > usual or is_sparse_header
        if count == widest or unnamed_index or (is_full and not is_remark):
            return position
    return 0
