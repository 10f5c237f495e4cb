"""A user's table: its header, and its columns as text or as numbers."""

import difflib
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

import numpy as np

from svmclass.arrays import Floats
from svmclass.errors import Faults, InputError
from svmclass.io.names import Names, matching, tidy
from svmclass.io.tables.decimals import AmbiguousNumberError, DecimalMarks
from svmclass.io.tables.header import header_position, is_text
from svmclass.io.tables.numerals import (
    MISSING,
    censoring,
    comparable,
    level_key,
    read_number,
    spellings,
)
from svmclass.io.tables.rows import read_rows
from svmclass.io.tables.shifted_rows import shifted_rows
from svmclass.limits import MAX_COLUMNS, check_limit
from svmclass.options.spelling import advice
from svmclass.words import counted, listed

_MISSING_FORMS = {form for cell in MISSING for form in (cell, cell.upper(), "NaN")}


def split_marker(marker: str) -> tuple[str, str]:
    """The glob and the text of ``GLOB=TEXT``. One that holds everywhere, as >=90, has no glob."""
    glob, _, text = marker.rpartition("=")
    return (glob, text) if glob.strip("<>") else ("", marker)


def missing_markers(column: str, na: Sequence[str]) -> set[float | str]:
    """Those of ``--na`` for one column. A marker ``GLOB=TEXT`` holds in the matching ones only."""
    return {
        comparable(tidy(text))
        for glob, text in map(split_marker, na)
        if not glob or matching(glob, [column])
    }


def blank_missing(
    cells: Iterable[str], column: str, na: Sequence[str], usual: Collection[str] = MISSING
) -> list[str | None]:
    """None for each cell that is one of the ``usual`` markers, or one of ``--na``."""
    markers = missing_markers(column, na)
    return [
        None if cell.casefold() in usual or (markers and comparable(cell) in markers) else cell
        for cell in cells
    ]


def as_levels(cells: Sequence[str | None]) -> tuple[Floats, tuple[str, ...]]:
    """Each cell's position among the distinct values, and those values as typed."""
    levels = spellings(cell for cell in cells if cell is not None)
    codes = {key: code for code, key in enumerate(levels)}
    values = [np.nan if cell is None else codes[level_key(cell)] for cell in cells]
    return np.array(values, float), tuple(levels.values())


@dataclass(frozen=True)
class Table:
    """The cells of a file or a data frame, as text."""

    path: Path  # of a data frame, where its copy is kept
    header: list[str]
    rows: list[list[str]]
    lines: Sequence[object]  # each row's line in the file, or its label in the frame
    delimiter: str = ","
    na: Sequence[str] = ()
    frame_name: str | None = None  # what messages call it, if it is a data frame
    is_copy: bool = False  # of a data frame, with only the columns that an earlier run used
    # These grow as columns are read.
    warnings: list[str] = field(default_factory=list)
    censored: dict[str, str] = field(default_factory=dict)  # an example from each such column
    used_columns: set[int] = field(default_factory=set)

    @property
    def title(self) -> str:
        """What a fault calls it."""
        return self.frame_name or str(self.path)

    @property
    def name(self) -> str:
        """What a note calls it."""
        return self.frame_name or self.path.name

    def place(self, *rows: int) -> str:
        """Return where some rows are, as in "line 9" or, in a data frame, "rows 3, 4"."""
        word = "row" if self.frame_name else "line"
        return f"{word}{'s' if len(rows) > 1 else ''} {listed(self.lines[row] for row in rows)}"

    @property
    def _missing(self) -> Collection[str]:
        """A data frame marks its own missing values, so there NA is a word like any other."""
        return ("",) if self.frame_name else MISSING

    def is_missing(self, cell: str) -> bool:
        """Return whether a cell is a missing value, leaving ``--na`` aside."""
        return cell.casefold() in self._missing

    @cached_property
    def names(self) -> Names:
        """The header's index."""
        return Names(self.header)

    @cached_property
    def _by_column(self) -> list[tuple[str, ...]]:
        return list(zip(*self.rows, strict=True))

    @cached_property
    def _marks(self) -> DecimalMarks:
        return DecimalMarks(self._by_column, self.delimiter)

    def has(self, name: str) -> bool:
        """Whether there is such a column."""
        return bool(self.names.find(name))

    def column(self, name: str, option: str) -> int:
        """Its position. ``option`` is what asked for it."""
        found = self.names.find(name)
        if len(found) > 1:
            raise InputError(f"{self.title} has {len(found)} columns named {name!r}. Rename them.")
        if not found:
            near = difflib.get_close_matches(name, self.header, 1)
            hint = f"Did you mean {near[0]!r}?" if near else f"It has {listed(self.header)}."
            hint += " If that is data, add a header row." * (not near and not is_text(self.header))
            missing = f"{option}: {self.title} has no column {name!r}. {hint}"
            raise InputError(" ".join([missing, *self.warnings]))  # such as which sheet was read
        self.used_columns.add(found[0])
        return found[0]

    def _texts(self, column: int, rows: Sequence[int]) -> list[str]:
        return list(map(self._by_column[column].__getitem__, rows))

    def peek(self, column: int, rows: Sequence[int]) -> list[str | None]:
        """Return `cells` without counting the column as used."""
        texts = self._texts(column, rows)
        return blank_missing(texts, self.header[column], self.na, self._missing)

    def cells(self, column: int, rows: Sequence[int]) -> list[str | None]:
        """The text of each cell, or None where it is missing."""
        self.used_columns.add(column)
        return self.peek(column, rows)

    def _plain_numbers(self, column: int, rows: Sequence[int]) -> Floats | None:
        """The quick way, for a column as Python would write it; None for any other."""
        self.used_columns.add(column)
        texts = self._texts(column, rows)
        if not _MISSING_FORMS.isdisjoint(texts):
            texts = ["nan" if text in _MISSING_FORMS else text for text in texts]
        try:
            values = np.array(list(map(float, texts)))
        except ValueError:
            return None
        whole = "".join(texts)
        if "_" in whole or not whole.isascii() or (np.abs(values) >= 1e150).any():
            return None
        markers = missing_markers(self.header[column], self.na)
        if markers:
            values[np.isin(values, [m for m in markers if not isinstance(m, str)])] = np.nan
        return values if self._marks.is_plainly_a_point(column, texts) else None

    def numbers(self, column: int, rows: Sequence[int], way_out: str = "") -> Floats:
        """NaN where missing, and the limit where censored. Any other text is a fault."""
        if (plain := self._plain_numbers(column, rows)) is not None:
            return plain
        cells, name = self.cells(column, rows), self.header[column]
        limits = [cell and censoring(cell)[1] for cell in cells]
        try:
            mark = self._marks.of(column)
        except AmbiguousNumberError as error:
            cell = self.rows[error.row][error.column]
            raise InputError(
                f"{self.title}, {self.place(error.row)}: {cell!r} in column "
                f"{self.header[error.column]!r} could be a decimal or thousands. Save the table "
                "with decimal points and without thousands separators."
            ) from None
        values = [np.nan if limit is None else read_number(limit, mark) for limit in limits]
        if wrong := [k for k, value in enumerate(values) if value is None]:
            found = listed((f"{cells[k]!r} ({self.place(rows[k])})" for k in wrong), 3)
            raise InputError(
                f"{self.title}: column {name!r} should hold numbers but has {found}. Correct it "
                f"or, if the value is unknown, name that marker with --na.{way_out}"
            )
        if censored := [
            cell for cell, limit in zip(cells, limits, strict=True) if cell and cell != limit
        ]:
            self.censored[name] = f"{censored[0]}, {len(censored)} in all"
        if doubt := self._marks.doubts.get(column):
            self.warnings.append(
                f"{self.name}: {doubt!r} in column {name!r} was read as "
                f"{read_number(doubt, mark):g}, but the table has both decimal marks. If that is "
                "wrong, save it with decimal points and without thousands separators."
            )
        return np.array(values, float)

    def typed(
        self, column: int, rows: Sequence[int], as_text: bool | None = None
    ) -> tuple[Floats, tuple[str, ...]]:
        """Values and levels. Unless told, a column is text if most of its distinct values are."""
        if not as_text and (plain := self._plain_numbers(column, rows)) is not None:
            return plain, ()
        cells, way_out = self.cells(column, rows), ""
        if as_text is None:
            distinct = {cell for cell in cells if cell is not None}
            words = sum(isinstance(comparable(cell), str) for cell in distinct)
            as_text = 2 * words > len(distinct)
            way_out = f" If they are categories, add {advice('categorical', self.header[column])}."
        return as_levels(cells) if as_text else (self.numbers(column, rows, way_out), ())


def read_table(path: Path, na: Sequence[str] = ()) -> Table:
    """Without titles, empty rows and, where spaces separate the cells, comments."""
    source = read_rows(path)
    numbered = [(line, _tidied(row)) for line, row in source.numbered]
    numbered = [(line, row) for line, row in numbered if any(row)]
    if source.delimiter == " ":
        numbered = [(line, row) for line, row in numbered if not row[0].startswith("#")]
    if len(numbered) < 2:
        raise InputError(f"{path} needs a header and at least one row below it.")
    start = header_position([row for _, row in numbered[:100]])
    header = numbered[start][1]
    check_limit(len(header), MAX_COLUMNS, f"columns in {path}", "Give so many as images.")
    width = max(k for k, name in enumerate(header) if name) + 1
    body = [(line, row) for line, row in numbered[start + 1 :] if row != header]

    faults = Faults(
        f"{path}, line {line}: {counted(len(row), 'cell')} under a header of {width}. "
        "Look for a missing name or value, an unquoted separator, or R's row names."
        for line, row in body
        if any(row[len(header) :]) or (source.delimiter == " " and len(row) < width)
    )
    if body and not faults:
        for line, row in (body[k] for k in shifted_rows([row for _, row in body], width)):
            filled = counted(len(row), "cell") if len(row) < width else "its cells"
            faults.append(
                f"{path}, line {line}: {filled} ({listed(row, 5)}) under a header of {width} may "
                "have shifted into the wrong columns. Look for a separator that is missing, "
                "doubled or typed as a space. An empty cell needs its separator too."
            )
    Faults(faults[:5]).raise_any()
    short = [line for line, row in body if len(row) < width]
    warnings = list(source.warnings)
    if short:
        warnings.append(
            f"{path.name}: line {listed(short)} has fewer cells than the header, and the last are "
            "taken as missing. Check that the file is whole."
        )
    rows = [row[: len(header)] + [""] * (len(header) - len(row)) for _, row in body]
    used = [k for k, name in enumerate(header) if name or any(row[k] for row in rows)]
    if not rows:
        raise InputError(f"{path} needs a header and at least one row below it.")
    return Table(
        path,
        [header[k] or f"column {k + 1}" for k in used],
        rows if len(used) == len(header) else [[row[k] for k in used] for row in rows],
        [line for line, _ in body],
        source.delimiter,
        na,
        warnings=warnings,
    )


def _tidied(row: list[str]) -> list[str]:
    whole = "".join(row)
    is_tidy = whole.isascii() and whole.isprintable() and " " not in whole
    return row if is_tidy else list(map(tidy, row))
