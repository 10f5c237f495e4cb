"""Choosing each column's decimal mark, where a cell such as 2,451 or 2.451 does not tell."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from svmclass.io.tables.numerals import censoring, decimal_marks, is_ambiguous

_MILLIONS = re.compile(r"\.\d{3}\.\d{3}")


@dataclass
class AmbiguousNumberError(Exception):
    """The error for a cell whose separator could mark decimals or thousands, with its position."""

    column: int
    row: int


class DecimalMarks:
    """The decimal mark, point or comma, of each of a table's columns.

    A column's own cells decide if they can. Where they cannot, the other columns and the file's
    delimiter are consulted, and a choice that they speak against is recorded in ``doubts``.
    """

    def __init__(self, columns: Sequence[Sequence[str]], delimiter: str) -> None:
        self.columns = columns
        self.delimiter = delimiter
        self.doubts: dict[int, str] = {}  # an example cell for each doubtful column
        self._comma_in_use = False
        # The error to raise if a column was guessed to have points, and another has commas.
        self._assumed_point: AmbiguousNumberError | None = None

    @cached_property
    def _may_group_by_points(self) -> bool:
        """Whether anything in the table hints that points separate thousands, as in 2.451."""
        texts = map(" ".join, self.columns)
        return self.delimiter == ";" or any("," in text or _MILLIONS.search(text) for text in texts)

    @cached_property
    def _n_columns_proving(self) -> Counter[str]:
        """For each decimal mark, the number of columns with a cell that can only be read by it."""
        return Counter(mark for column in self.columns for mark in decimal_marks(set(column)))

    @property
    def _proved_marks(self) -> set[str]:
        """The decimal marks that some cell of the table proves to be in use."""
        return set(self._n_columns_proving)

    def is_plainly_a_point(self, column: int, cells: Sequence[str]) -> bool:
        """Return whether a column's decimal mark is surely a point, with no need to call `of`.

        ``cells`` are those of the column that are being read, all of which `float` accepts.
        """
        joined = "".join(self.columns[column])
        if "," in joined:
            return False
        if "." not in joined or any("." in cell and not is_ambiguous(cell) for cell in cells):
            return True
        return not self._may_group_by_points

    def of(self, column: int) -> str:
        """Return a column's decimal mark, "." or ",".

        Raises `AmbiguousNumberError` if the mark cannot be told, or if a point was only guessed for
        one column and another that was asked about has decimal commas.
        """
        cells = [censoring(cell)[1] for cell in self.columns[column]]
        marks = decimal_marks(cells)
        ambiguous_rows = [k for k, cell in enumerate(cells) if is_ambiguous(cell)]
        if len(marks) == 2 or not ambiguous_rows:
            mark: str | None = max(marks, default=".")  # With both, the commas are reported.
        elif marks:
            mark = max(marks)
            other = "." if mark == "," else ","
            # Among 2.45 and 2.6, a lone 2,451 is as likely a slip as two thousand.
            if not any(other in cell and decimal_marks([cell]) for cell in cells):
                ambiguous_rows = [k for k in ambiguous_rows if other in cells[k]]
                mark = None if ambiguous_rows else mark
            # Where all other columns have 2.45, one 1.560.838 does not make 8.675 thousands.
            elif (
                self._n_columns_proving[mark] == 1
                and self._n_columns_proving[other]
                and mark not in "".join(cells)
            ):
                mark = None
        else:
            mark = self._guess(column, cells, ambiguous_rows)
        if mark is None:
            raise AmbiguousNumberError(column, ambiguous_rows[0])
        self._comma_in_use |= mark == ","
        if self._comma_in_use and self._assumed_point:
            raise self._assumed_point
        return mark

    def _guess(self, column: int, cells: list[str], ambiguous_rows: list[int]) -> str | None:
        """Guess the decimal mark of a column whose cells prove neither, or return None.

        Such a column has only whole numbers and, in ``ambiguous_rows``, cells like 2.451 or 2,451.
        """
        separators = {mark for k in ambiguous_rows for mark in ".," if mark in cells[k]}
        has_hundreds = any(re.fullmatch(r"\d{3}", cell) for cell in cells)
        is_workbook = not self.delimiter  # A workbook's numeric cells are read with a point.
        if separators == {"."}:
            if is_workbook and has_hundreds and "," in self._proved_marks:
                self.doubts[column] = cells[ambiguous_rows[0]]
            if self.delimiter == ";" and has_hundreds and not self._proved_marks:
                return None
            if is_workbook or "," not in self._proved_marks:
                return "."
            if self.delimiter == ";":
                self.doubts[column] = cells[ambiguous_rows[0]]
            self._assumed_point = AmbiguousNumberError(column, ambiguous_rows[0])
            return None if has_hundreds else "."
        if separators != {","}:
            return None
        if "." not in self._proved_marks:
            return "," if self._proved_marks or self.delimiter == ";" else None
        if is_workbook or ("," in self._proved_marks and self.delimiter != ";"):
            return None
        if any(cell.isdigit() and cell != "0" for cell in cells):
            return None if self.delimiter == ";" else "."
        self.doubts[column] = cells[ambiguous_rows[0]]
        return {";": ",", ",": "."}.get(self.delimiter)
