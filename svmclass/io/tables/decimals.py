"""Which decimal mark a column has, where 2,451 or 2.451 alone would not say."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from svmclass.io.tables.numerals import censoring, decimal_marks, is_ambiguous

_MILLIONS = re.compile(r"\.\d{3}\.\d{3}")


@dataclass
class AmbiguousNumberError(Exception):
    """The first cell that could be read two ways."""

    column: int
    row: int


class DecimalMarks:
    """A column's own cells decide if they can. The other columns only help where they cannot."""

    def __init__(self, columns: Sequence[Sequence[str]], delimiter: str) -> None:
        self.columns, self.delimiter = columns, delimiter
        self.doubts: dict[int, str] = {}  # a cell of each column that the others speak against
        self._comma_in_use = False
        self._assumed_point: AmbiguousNumberError | None = None

    @cached_property
    def _may_group_by_points(self) -> bool:
        """Whether anything hints at the custom by which 2.451 is thousands."""
        texts = map(" ".join, self.columns)
        return self.delimiter == ";" or any("," in one or _MILLIONS.search(one) for one in texts)

    @cached_property
    def _proofs(self) -> Counter[str]:
        """How many columns prove each mark."""
        return Counter(mark for column in self.columns for mark in decimal_marks(set(column)))

    @property
    def _elsewhere(self) -> set[str]:
        return set(self._proofs)

    def is_plainly_a_point(self, column: int, cells: Sequence[str]) -> bool:
        """For cells that Python can read: whether `of` need not be asked."""
        if "," in (whole := "".join(self.columns[column])):
            return False
        is_proved = "." not in whole or any("." in one and not is_ambiguous(one) for one in cells)
        return is_proved or not self._may_group_by_points

    def of(self, column: int) -> str:
        """Raises `AmbiguousNumberError`, also where two columns that are used disagree."""
        cells = [censoring(cell)[1] for cell in self.columns[column]]
        marks, unsure = (
            decimal_marks(cells),
            [k for k, cell in enumerate(cells) if is_ambiguous(cell)],
        )
        if len(marks) == 2 or not unsure:
            mark: str | None = max(marks, default=".")  # with both, the commas are reported
        elif marks:
            mark, other = max(marks), ",."[marks == {","}]
            # Among 2.45 and 2.6, a lone 2,451 is as likely a slip as two thousand.
            if not any(other in cell and decimal_marks([cell]) for cell in cells):
                unsure = [k for k in unsure if other in cells[k]]
                mark = None if unsure else mark
            # Where all other columns have 2.45, one 1.560.838 does not make 8.675 thousands.
            elif self._proofs[mark] == 1 and self._proofs[other] and mark not in "".join(cells):
                mark = None
        else:
            mark = self._guess(column, cells, unsure)
        if mark is None:
            raise AmbiguousNumberError(column, unsure[0])
        self._comma_in_use |= mark == ","
        if self._comma_in_use and self._assumed_point:
            raise self._assumed_point
        return mark

    def _guess(self, column: int, cells: list[str], unsure: list[int]) -> str | None:
        """For a column with nothing but whole numbers and the likes of 2.451, or of 2,451."""
        written = {mark for k in unsure for mark in ".," if mark in cells[k]}
        has_hundreds = any(re.fullmatch(r"\d{3}", cell) for cell in cells)
        is_workbook = not self.delimiter  # whose real numbers are always read with a point
        if written == {"."}:
            if is_workbook and has_hundreds and "," in self._elsewhere:
                self.doubts[column] = cells[unsure[0]]
            if self.delimiter == ";" and has_hundreds and not self._elsewhere:
                return None
            if is_workbook or "," not in self._elsewhere:
                return "."
            if self.delimiter == ";":
                self.doubts[column] = cells[unsure[0]]
            self._assumed_point = AmbiguousNumberError(column, unsure[0])
            return None if has_hundreds else "."
        if written != {","}:
            return None
        if "." not in self._elsewhere:
            return "," if self._elsewhere or self.delimiter == ";" else None
        if is_workbook or ("," in self._elsewhere and self.delimiter != ";"):
            return None
        if any(cell.isdigit() and cell != "0" for cell in cells):
            return None if self.delimiter == ";" else "."
        self.doubts[column] = cells[unsure[0]]
        return {";": ",", ",": "."}.get(self.delimiter)
