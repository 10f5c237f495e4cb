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

_COMPARED_COLUMNS = 60  # The later columns of a wide table are alike, and so tell nothing.
_SAMPLED_ROWS = 500
# With this many short rows, and none that ends in an empty cell, the program that saved the file
# is taken to leave out empty last cells.
_MIN_TRIMMED_ROWS = 3
_SEPARATOR = re.compile(r"[\s,;]")


@dataclass(frozen=True)
class _ColumnProfile:
    """What one column of a table usually holds, judged without its few most extreme cells."""

    bounds: tuple[float, float] | None  # of a column of numbers
    categories: Counter[str] | None  # of a column with a few words
    is_empty: bool
    has_separators: bool

    @classmethod
    def of(cls, cells: Sequence[str]) -> Self:
        """Build the profile of a column from a sample of its cells."""
        filled = [cell for cell in cells if cell.casefold() not in MISSING]
        numbers = sorted(value for value in map(_number, filled) if value is not None)
        bounds = None
        categories = None
        if 2 * len(numbers) > len(filled):
            n_trimmed = min(1 + len(numbers) // 20, len(numbers) // 4)
            low = numbers[n_trimmed]
            high = numbers[-1 - n_trimmed]
            reach = high - low or 1.0
            bounds = (low - reach, high + reach)
        else:
            counts = Counter(map(str.casefold, filled))
            if 3 * len(counts) <= len(filled):
                categories = counts
        has_separators = sum(bool(_SEPARATOR.search(cell)) for cell in filled) > len(filled) / 5
        return cls(bounds, categories, not filled, has_separators)

    def fits(self, cell: str) -> bool:
        """Return whether a cell is a plausible value for this column. A missing one always is."""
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
        """Return whether a cell holds a separator, in a column whose cells seldom do."""
        return not self.has_separators and bool(_SEPARATOR.search(cell))


def _number(cell: str) -> float | None:
    """Return a cell's value, or its limit if it is censored, or None if it is text."""
    value = comparable(censoring(cell)[1])
    return None if isinstance(value, str) else value


def shifted_rows(rows: Sequence[list[str]], width: int) -> list[int]:
    """Return the positions of the rows whose cells seem to have shifted into the wrong columns.

    A short row that may have shifted is included. ``width`` is the number of columns that the
    header names.
    """
    usual_length = Counter(map(len, rows)).most_common(1)[0][0]
    short = [k for k, row in enumerate(rows) if len(row) < width]
    padded = [k for k, row in enumerate(rows) if len(row) >= width and not row[width - 1]]
    long = {k for k, row in enumerate(rows) if len(row) > max(width, usual_length)}
    if not (short or padded or long):
        return []
    sample = rows[:: 1 + len(rows) // _SAMPLED_ROWS]
    columns = [
        _ColumnProfile.of([row[k] for row in sample if k < len(row)])
        for k in range(min(width, _COMPARED_COLUMNS))
    ]
    drops_empty_cells = len(short) >= _MIN_TRIMMED_ROWS and not padded
    positions = []
    for k in sorted({*short, *padded, *long}):
        step = 1 if len(rows[k]) <= width else -1
        in_place, shifted = _count_misfits(rows[k], columns, step)
        if len(rows[k]) >= width:
            # One odd cell may be an outlier, unless the row has a cell too many or it is far out.
            is_telling = k in long or _is_far_out(rows[k], columns)
            has_shifted = shifted == 0 and in_place >= (1 if is_telling else 2)
        elif sum(map(bool, rows[k])) == 1:  # an ID alone, a footnote, or cells typed with spaces
            has_shifted = width > 2 and _is_whole_row(rows[k][0], columns, width)
        else:
            has_shifted = shifted < in_place or (shifted == in_place and not drops_empty_cells)
        if has_shifted:
            positions.append(k)
    return positions


def _count_misfits(row: list[str], columns: list[_ColumnProfile], step: int) -> tuple[int, int]:
    """Count the cells that do not fit where they stand, and the fewest that any shift leaves.

    A shift moves every cell from some place onwards by ``step`` columns.
    """
    last_filled = max(k for k, cell in enumerate(row) if cell)
    cells = row[: min(last_filled + 1, len(columns))]
    merged = [column.is_two_cells(cell) for cell, column in zip(cells, columns, strict=False)]
    misfit_here = [merged[k] or not columns[k].fits(cell) for k, cell in enumerate(cells)]
    misfit_moved = [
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
            counts.append(sum(misfit_here[:start]) - explained + sum(misfit_moved[start:]))
    return sum(misfit_here), min(counts, default=len(cells) + 1)


def _is_far_out(row: list[str], columns: list[_ColumnProfile]) -> bool:
    """Return whether a row's last filled cell is typical of the next column, and not of its own."""
    last = max(k for k, cell in enumerate(row) if cell)
    if last + 1 >= len(columns) or (number := _number(row[last])) is None:
        return False
    bounds = columns[last].bounds
    next_bounds = columns[last + 1].bounds
    if bounds is None or next_bounds is None:
        return False
    low, high = next_bounds
    reach = (high - low) / 3
    middle = (bounds[0] + bounds[1]) / 2
    return low + reach <= number <= high - reach and not low <= middle <= high


def _is_whole_row(cell: str, columns: list[_ColumnProfile], width: int) -> bool:
    """Return whether one cell holds a whole row's values, typed with the wrong separator."""
    pieces = [piece for piece in _SEPARATOR.split(cell) if piece]
    fitting = sum(column.fits(piece) for piece, column in zip(pieces, columns, strict=False))
    return len(pieces) == width and fitting >= 0.8 * len(columns)
