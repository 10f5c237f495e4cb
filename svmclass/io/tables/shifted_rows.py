"""Rows whose cells stand in the wrong columns, as after a separator that was lost or doubled.

Some programs leave out a row's empty last cells, and a spreadsheet pads a short row with them. So
a row's length alone does not tell. Its cells are compared with what their columns usually hold,
both where they stand and one place over.
"""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

from svmclass.io.tables.numerals import MISSING, censoring, comparable

_COMPARED_COLUMNS = 60  # the first; the rest of a wide table are alike, and so tell nothing
_SAMPLED_ROWS = 500
_HABIT = 3  # this many short rows, and none that ends in an empty cell, are a program's doing
_SEPARATOR = re.compile(r"[\s,;]")


@dataclass(frozen=True)
class _Usual:
    """What a column holds, judged without its few oddest cells."""

    bounds: tuple[float, float] | None  # of a column of numbers
    categories: Counter[str] | None  # of a column with a few words
    is_empty: bool
    has_separators: bool

    @classmethod
    def of(cls, cells: Sequence[str]) -> Self:
        filled = [cell for cell in cells if cell.casefold() not in MISSING]
        numbers = sorted(value for value in map(_number, filled) if value is not None)
        bounds = categories = None
        if 2 * len(numbers) > len(filled):
            odd = min(1 + len(numbers) // 20, len(numbers) // 4)
            low, high = numbers[odd], numbers[-1 - odd]
            reach = high - low or 1.0
            bounds = (low - reach, high + reach)
        elif 3 * len(counts := Counter(map(str.casefold, filled))) <= len(filled):
            categories = counts
        has_separators = sum(bool(_SEPARATOR.search(cell)) for cell in filled) > len(filled) / 5
        return cls(bounds, categories, not filled, has_separators)

    def fits(self, cell: str) -> bool:
        if cell.casefold() in MISSING:
            return True
        if self.is_empty:
            return False
        number = _number(cell)
        if self.bounds:
            return number is not None and self.bounds[0] <= number <= self.bounds[1]
        if self.categories:
            return self.categories[cell.casefold()] > 1
        return number is None

    def is_two_cells(self, cell: str) -> bool:
        return not self.has_separators and bool(_SEPARATOR.search(cell))


def _number(cell: str) -> float | None:
    value = comparable(censoring(cell)[1])
    return None if isinstance(value, str) else value


def shifted_rows(rows: Sequence[list[str]], width: int) -> list[int]:
    """Return the positions of the rows that have shifted, or are short and may have.

    ``width`` is the number of columns that the header names.
    """
    usual_length = Counter(map(len, rows)).most_common(1)[0][0]
    short = [k for k, row in enumerate(rows) if len(row) < width]
    padded = [k for k, row in enumerate(rows) if len(row) >= width and not row[width - 1]]
    long = {k for k, row in enumerate(rows) if len(row) > max(width, usual_length)}
    if not (short or padded or long):
        return []
    sample = rows[:: 1 + len(rows) // _SAMPLED_ROWS]
    columns = [
        _Usual.of([row[k] for row in sample if k < len(row)])
        for k in range(min(width, _COMPARED_COLUMNS))
    ]
    is_habit = len(short) >= _HABIT and not padded
    found = []
    for k in sorted({*short, *padded, *long}):
        in_place, shifted = _misfits(rows[k], columns, 1 if len(rows[k]) <= width else -1)
        if len(rows[k]) >= width:
            # One odd cell may be an outlier, unless the row has a cell too many or it is far out.
            is_telling = k in long or _is_far_out(rows[k], columns)
            has_shifted = shifted == 0 and in_place >= (1 if is_telling else 2)
        elif sum(map(bool, rows[k])) == 1:  # an ID alone, a footnote, or cells typed with spaces
            has_shifted = width > 2 and _is_whole_row(rows[k][0], columns, width)
        else:
            has_shifted = shifted < in_place or (shifted == in_place and not is_habit)
        if has_shifted:
            found.append(k)
    return found


def _misfits(row: list[str], columns: list[_Usual], step: int) -> tuple[int, int]:
    """Count the cells that do not fit where they stand, and the fewest that any shift leaves.

    A shift moves every cell from some place onwards by ``step`` columns.
    """
    last_filled = max(k for k, cell in enumerate(row) if cell)
    cells = row[: min(last_filled + 1, len(columns))]
    merged = [column.is_two_cells(cell) for cell, column in zip(cells, columns, strict=False)]
    here = [merged[k] or not columns[k].fits(cell) for k, cell in enumerate(cells)]
    moved = [
        0 <= k + step < len(columns) and not columns[k + step].fits(cell)
        for k, cell in enumerate(cells)
    ]
    counts = []
    for start in range(1, len(cells) + 1):
        # A cell that holds two values explains the shift of those after it.
        explained = step > 0 and merged[start - 1]
        moves_some = start <= last_filled
        has_room = step > 0 or not cells[start - 1]
        if (moves_some and has_room) or explained:
            counts.append(sum(here[:start]) - explained + sum(moved[start:]))
    return sum(here), min(counts, default=len(cells) + 1)


def _is_far_out(row: list[str], columns: list[_Usual]) -> bool:
    """Return whether the last filled cell is usual for the next column, and far from its own."""
    last = max(k for k, cell in enumerate(row) if cell)
    if last + 1 >= len(columns) or (number := _number(row[last])) is None:
        return False
    own, following = columns[last].bounds, columns[last + 1].bounds
    if own is None or following is None:
        return False
    low, high = following
    reach = (high - low) / 3
    own_middle = (own[0] + own[1]) / 2
    return low + reach <= number <= high - reach and not low <= own_middle <= high


def _is_whole_row(cell: str, columns: list[_Usual], width: int) -> bool:
    pieces = [piece for piece in _SEPARATOR.split(cell) if piece]
    fitting = sum(column.fits(piece) for piece, column in zip(pieces, columns, strict=False))
    return len(pieces) == width and fitting >= 0.8 * len(columns)
