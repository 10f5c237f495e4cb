"""A user's table: its header, and its columns as text or as numbers."""

import difflib
import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from functools import cached_property
from itertools import pairwise
from pathlib import Path

import numpy as np

from svmclass.arrays import Floats
from svmclass.errors import Faults, InputError
from svmclass.io.numerals import comparable, decimal_marks, is_ambiguous, read_number, spellings
from svmclass.io.rows import read_rows
from svmclass.limits import MOST_COLUMNS, check_limit
from svmclass.words import counted, listed

MISSING = ("", "na", "n/a", "n.a.", "nan", "null", "#n/a", "#null!", ".")
_USUAL_IDS = (
    *("participant_id", "fsid", "subject_id", "subjectid", "subjid", "subject", "participant"),
    *("patient_id", "studyid", "id"),
)


def tidy(text: str) -> str:
    """Without stray, doubled or invisible spaces, and with accents composed."""
    if not text.isascii():
        text = unicodedata.normalize("NFC", text).translate({0x200B: None, 0xFEFF: None})
    return " ".join(text.split())


def find_name(name: str, names: Sequence[str]) -> list[int]:
    """Where a name stands: exactly or, failing that, in another letter case."""
    wanted = tidy(name)
    return [k for k, other in enumerate(names) if other == wanted] or [
        k for k, other in enumerate(names) if other.casefold() == wanted.casefold()
    ]


def matching(glob: str, names: Sequence[str]) -> list[int]:
    """A name as it stands comes first, since names may hold brackets."""
    return find_name(glob, names) or [
        k for k, name in enumerate(names) if fnmatchcase(name.casefold(), glob.casefold())
    ]


def blank_missing(cells: Iterable[str], column: str, na: Sequence[str]) -> list[str | None]:
    """None for each missing cell. A marker ``GLOB=TEXT`` holds in the matching columns only."""
    markers = set()
    for marker in na:
        glob, _, text = marker.rpartition("=")
        if not glob or matching(glob, [column]):
            markers.add(comparable(tidy(text if glob else marker)))
    return [
        None if cell.casefold() in MISSING or (markers and comparable(cell) in markers) else cell
        for cell in cells
    ]


def as_levels(cells: Sequence[str | None]) -> tuple[Floats, tuple[str, ...]]:
    """Each cell's position among the distinct values, and those values as typed."""
    levels = spellings(cell for cell in cells if cell is not None)
    codes = {key: code for code, key in enumerate(levels)}
    values = [np.nan if cell is None else codes[comparable(cell)] for cell in cells]
    return np.array(values, float), tuple(levels.values())


@dataclass(frozen=True)
class Table:
    """Cells as text, each row with its line in the file."""

    path: Path
    header: list[str]
    rows: list[list[str]]
    lines: list[int]
    delimiter: str = ","
    na: Sequence[str] = ()
    warnings: Sequence[str] = ()

    def has(self, name: str) -> bool:
        """Whether there is such a column."""
        return bool(find_name(name, self.header))

    def column(self, name: str, option: str) -> int:
        """Its position. ``option`` is what asked for it."""
        found = find_name(name, self.header)
        if len(found) > 1:
            raise InputError(f"{self.path} has {len(found)} columns named {name!r}. Rename them.")
        if not found:
            near = difflib.get_close_matches(name, self.header, 1)
            hint = f"Did you mean {near[0]!r}?" if near else f"It has {listed(self.header)}."
            missing = f"{option}: {self.path} has no column {name!r}. {hint}"
            raise InputError(" ".join([missing, *self.warnings]))  # such as which sheet was read
        return found[0]

    def id_column(self, name: str | None = None) -> int:
        """The one named, else one with a usual name, else the first."""
        if name is not None:
            return self.column(name, "--id")
        usual = next((usual for usual in _USUAL_IDS if self.has(usual)), None)
        return 0 if usual is None else self.column(usual, "--id")

    def cells(self, column: int, rows: Sequence[int]) -> list[str | None]:
        """The text of each cell, or None where it is missing."""
        return blank_missing((self.rows[row][column] for row in rows), self.header[column], self.na)

    def numbers(self, column: int, rows: Sequence[int], way_out: str = "") -> Floats:
        """NaN where missing. Any other cell that is no number is a fault."""
        cells, mark = self.cells(column, rows), self._decimal_mark(column)
        values = [np.nan if cell is None else read_number(cell, mark) for cell in cells]
        wrong = [k for k, value in enumerate(values) if value is None]
        if wrong:
            found = listed((f"{cells[k]!r} (line {self.lines[rows[k]]})" for k in wrong), 3)
            raise InputError(
                f"{self.path}: column {self.header[column]!r} should hold numbers but has {found}. "
                f"Correct it, or name a missing-value marker with --na.{way_out}"
            )
        return np.array(values, float)

    def typed(
        self, column: int, rows: Sequence[int], as_text: bool | None = None
    ) -> tuple[Floats, tuple[str, ...]]:
        """Values and levels. Unless told, a column is text if most of its cells are."""
        cells = self.cells(column, rows)
        if as_text is None:
            distinct = {cell for cell in cells if cell is not None}
            words = sum(isinstance(comparable(cell), str) for cell in distinct)
            as_text = 2 * words > len(distinct)
        if as_text:
            return as_levels(cells)
        return self.numbers(column, rows, " If they are categories, add --categorical."), ()

    @cached_property
    def _marks_in_use(self) -> set[str]:
        return decimal_marks(cell for row in self.rows for cell in row)

    def _decimal_mark(self, column: int) -> str:
        """From the column's own cells if they tell, and otherwise from the whole table's."""
        cells = [row[column] for row in self.rows]
        marks = decimal_marks(cells)
        unsure = [k for k, cell in enumerate(cells) if is_ambiguous(cell)]
        if len(marks) == 2 or not unsure:
            return max(marks, default=".")  # with both, the cells that have a comma are reported
        if marks:
            mark = max(marks)
            other = ",."[mark == ","]
            # Among 2.45 and 2.6, a lone 2,451 is as likely a slip as two thousand.
            if any(other in cell and decimal_marks([cell]) for cell in cells):
                return mark
            unsure = [k for k in unsure if other in cells[k]]
            if not unsure:
                return mark
        elif guess := self._mark_elsewhere({c for k in unsure for c in ".," if c in cells[k]}):
            return guess
        raise InputError(
            f"{self.path}, line {self.lines[unsure[0]]}: {cells[unsure[0]]!r} in column "
            f"{self.header[column]!r} could be a decimal or thousands. Save the table with decimal "
            "points and without thousands separators."
        )

    def _mark_elsewhere(self, written: set[str]) -> str | None:
        """For a column with nothing but the likes of 2.451, or of 2,451."""
        is_workbook = not self.delimiter  # whose real numbers are always read with a point
        if written == {"."}:
            return "." if is_workbook or "," not in self._marks_in_use else None
        marks = self._marks_in_use or ({","} if self.delimiter == ";" else set())
        if written == {","} and len(marks) == 1 and not (is_workbook and marks == {"."}):
            return max(marks)
        return None


def read_table(path: Path, na: Sequence[str] = ()) -> Table:
    """Without titles, comments and empty rows."""
    source = read_rows(path)
    numbered = [(line, [tidy(cell) for cell in row]) for line, row in source.numbered]
    numbered = [(line, row) for line, row in numbered if any(row)]
    if source.delimiter == " ":
        numbered = [(line, row) for line, row in numbered if not row[0].startswith("#")]
    if len(numbered) < 2:
        raise InputError(f"{path} needs a header and at least one row below it.")
    start = _header_position([row for _, row in numbered[:100]])
    header = numbered[start][1]
    check_limit(len(header), MOST_COLUMNS, f"columns in {path}", "Give so many as images.")
    width = max(k for k, name in enumerate(header) if name) + 1
    body = [(line, row) for line, row in numbered[start + 1 :] if row != header]

    faults, short = Faults(), []
    for line, row in body:
        if any(row[len(header) :]) or (source.delimiter == " " and len(row) < width):
            faults.append(
                f"{path}, line {line}: {counted(len(row), 'cell')} under a header of {width}. "
                "Look for a missing name or value, an unquoted separator, or R's row names."
            )
        elif len(row) < width:
            short.append(line)
    Faults(faults[:5]).raise_any()
    warnings = list(source.warnings)
    if short:
        warnings.append(
            f"{path.name}: line {listed(short)} has fewer cells than the header, and the last are "
            "taken as missing. Check that the file is whole."
        )
    rows = [row + [""] * (len(header) - len(row)) for _, row in body]
    used = [k for k, name in enumerate(header) if name or any(row[k] for row in rows)]
    return Table(
        path,
        [header[k] or f"column {k + 1}" for k in used],
        [[row[k] for k in used] for row in rows],
        [line for line, _ in body],
        source.delimiter,
        na,
        warnings,
    )


def _is_text(row: list[str]) -> bool:
    return all(isinstance(comparable(cell), str) for cell in row)


def _are_names(row: list[str], body: list[list[str]]) -> bool:
    """Words that stand over some numbers, and never turn up again in their columns."""
    values = {(k, cell) for other in body if other != row for k, cell in enumerate(other)}
    return (
        _is_text(row)
        and not all(map(_is_text, body))
        and not any(cell.casefold() in MISSING or (k, cell) in values for k, cell in enumerate(row))
    )


def _header_position(rows: list[list[str]]) -> int:
    """The first row that is not a title, a comment or a "Key:, value" line."""
    filled = [sum(map(bool, row)) for row in rows]
    widest = max(filled)
    usual = max(filled[len(filled) // 2 :])
    for position, (row, below) in enumerate(pairwise(rows)):
        count = filled[position]
        is_detail = row[0].endswith(":") and not row[-1].endswith(":") and count <= 2
        cut_by_commas = len(row) < len(below) and _is_text(below)
        # A header may start with "#" too, but then no row of names follows it.
        is_comment = row[0].startswith("#") and _are_names(below, rows[position + 2 :])
        if is_detail or cut_by_commas or is_comment:
            continue
        unnamed_index = not row[0] and count == widest - 1
        is_remark = row[0].startswith(("#", "sep="))
        if count == widest or unnamed_index or (2 * count > usual and not is_remark):
            return position
    return 0


def has_usual_id(names: Iterable[object]) -> bool:
    """Whether a column has one of the names that IDs usually have."""
    return any(tidy(str(name)).casefold() in _USUAL_IDS for name in names)
