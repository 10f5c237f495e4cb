"""Finding the row of a table that names its columns."""

from collections import Counter
from itertools import pairwise

from svmclass.io.tables.numerals import MISSING, comparable


def is_text(row: list[str]) -> bool:
    """Return whether none of a row's cells is a number."""
    return all(isinstance(comparable(cell), str) for cell in row)


def _are_names(row: list[str], body: list[list[str]]) -> bool:
    """Return whether a row looks like a header: words, above numbers, that never recur below."""
    values = {(k, cell) for other in body if other != row for k, cell in enumerate(other)}
    return (
        is_text(row)
        and not all(map(is_text, body))
        and not any(cell.casefold() in MISSING or (k, cell) in values for k, cell in enumerate(row))
    )


def header_position(rows: list[list[str]]) -> int:
    """Return the index of the header among a table's first rows.

    The header is the first row that is not a title, a comment or a "Key:, value" line.
    """
    filled = [sum(map(bool, row)) for row in rows]
    widest = max(filled)
    usual_filled = max(filled[len(filled) // 2 :])
    usual_length = Counter(map(len, rows[len(rows) // 2 :])).most_common(1)[0][0]
    for position, (row, below) in enumerate(pairwise(rows)):
        n_filled = filled[position]
        is_key_value = row[0].endswith(":") and not row[-1].endswith(":") and n_filled <= 2
        is_split_title = len(row) < len(below) and len(row) != usual_length and is_text(below)
        # A header may start with "#" too, but then no row of names follows it.
        is_comment = row[0].startswith("#") and _are_names(below, rows[position + 2 :])
        if is_key_value or is_split_title or is_comment:
            continue
        unnamed_index = not row[0] and n_filled == widest - 1
        is_remark = row[0].startswith(("#", "sep="))
        # Names may be few, but a row that has them over the same cells as the rest is no title.
        is_sparse_header = (
            n_filled > 1
            and len(row) == usual_length
            and not any(map(is_text, rows[position + 1 :]))
        )
        is_full = 2 * n_filled > usual_filled or is_sparse_header
        if n_filled == widest or unnamed_index or (is_full and not is_remark):
            return position
    return 0
