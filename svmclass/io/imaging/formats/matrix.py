"""Connectivity matrices as text: bare, as MRtrix writes them, or with names, as XCP-D does."""

import csv
import math
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
from typing_extensions import override

from svmclass.arrays import Floats
from svmclass.io.imaging.formats.base import Format, UnsupportedError, beside
from svmclass.io.imaging.geometry import Geometry, Image
from svmclass.io.imaging.networks import image_of_matrix, numbered_nodes
from svmclass.io.names import tidy
from svmclass.io.result_files import as_cell
from svmclass.io.tables.decimals import AmbiguousNumberError, DecimalMarks
from svmclass.io.tables.numerals import MISSING, comparable, read_number
from svmclass.io.tables.rows import read_rows
from svmclass.io.tables.table import missing_markers
from svmclass.words import counted, listed


class TextMatrix(Format):
    """A map is written back whole, with the input's delimiter and any names."""

    name, suffixes = "matrix", (".csv", ".tsv", ".txt")

    def __init__(self, na: Sequence[str] = ()) -> None:
        self.na = na

    @override
    def with_markers(self, na: Sequence[str]) -> Format:
        """Return the format that takes these for missing values too."""
        return TextMatrix(na)

    @override
    def open(self, path: Path) -> Image:
        """Refuses a table that is no square of numbers."""
        source = read_rows(path, is_matrix=True)
        markers = missing_markers("", self.na)
        rows = [row for _, row in source.numbered]
        if words := {marker for marker in markers if isinstance(marker, str)}:
            rows = [["nan" if tidy(c).casefold() in words else c for c in row] for row in rows]
        corner, names, body = _without_names(_trimmed(rows))
        if (
            len(body) < 2
            or {len(row) for row in body} != {len(body)}
            or len(names) not in (0, len(body))
        ):
            widths = " or ".join(map(str, sorted({len(row) for row in body})[:3]))
            raise UnsupportedError(
                f"is no square matrix: it has {counted(len(body), 'row')} of {widths or 0} values. "
                "If it is cut short, copy it again. A table with a row a subject goes to --table."
            )
        form = np.array(
            [path.suffix.lower(), source.delimiter, *([] if corner is None else [corner])]
        )
        matrix = _as_numbers(body, source.delimiter)
        matrix[np.isin(matrix, [*(markers - words)])] = np.nan
        return image_of_matrix(self.name, matrix, names or numbered_nodes(len(body)), (form,))

    @override
    def wrap(self, image: Any) -> Image:
        """Nibabel has no class for these."""
        raise NotImplementedError

    @override
    def write(self, stem: Path, values: Floats, geometry: Geometry, hemi: str) -> list[Path]:
        """Names are text, also to a spreadsheet."""
        suffix, delimiter, *corner = geometry.scaffold[0].tolist() if geometry.scaffold else _PLAIN
        names, rows = (
            list(map(as_cell, geometry.names)),
            [[f"{v:.9g}" for v in row] for row in values.tolist()],
        )
        if corner:
            rows = [
                [as_cell(corner[0]), *names],
                *([name, *row] for name, row in zip(names, rows, strict=True)),
            ]
        elif geometry.names != numbered_nodes(len(names)):
            rows = [names, *rows]
        with (path := beside(stem, suffix)).open("w", encoding="utf-8", newline="") as file:
            csv.writer(file, delimiter=delimiter, lineterminator="\n").writerows(rows)
        return [path]


def _is_word(cell: str) -> bool:
    return isinstance(comparable(cell), str) and cell.casefold() not in _NO_NUMBERS


def _trimmed(rows: list[list[str]]) -> list[list[str]]:
    """Without comments, empty rows and a delimiter that ends each line."""
    rows = [row for row in rows if row[0][:1] != "#" and not row[0].startswith("sep=")]
    # Pandas writes NaN as nothing, so an empty row that completes a bare square is a node's.
    wide = [row for row in rows if len(row) > 1 or row[0].strip()]
    if {len(row) for row in wide} == {len(wide)} and not any(_is_word(r[0].strip()) for r in wide):
        rows = wide
    else:
        rows = [row for row in wide if "".join(row).strip()]
        if rows and len(rows[-1]) >= len(rows) and not any(row[-1].strip() for row in rows):
            rows = [row[:-1] for row in rows]
    return [[cell.strip() for cell in row] for row in rows[:1]] + rows[1:]


def _are_labels(cells: list[str], rows: list[list[str]]) -> bool:
    """Whether numbers along the top and the side name nodes. A symmetric matrix has such too."""
    corner = rows[0][0]
    if not all(cell.removesuffix(".0").isdecimal() for cell in cells):
        return False
    if corner:
        return _is_word(corner)
    has_diagonal = any("".join(row[k : k + 1]).strip() for k, row in enumerate(rows) if k)
    return has_diagonal or cells == sorted(cells, key=float)


def _without_names(rows: list[list[str]]) -> tuple[str | None, list[str], list[list[str]]]:
    """The header's cell over any column of names, the names, and the cells of the matrix."""
    first, count = rows[0] if rows else [], len(rows) - 1
    counted_from = [[str(k + start) for k in range(count)] for start in (0, 1)]
    is_header = 2 * sum(map(_is_word, first)) > len(first) or first in counted_from
    if count < 1 or len(rows[1]) != count + 1:
        return (None, first, rows[1:]) if is_header else (None, [], rows)
    names, starts = first[-count:], [row[0].strip() for row in rows[1:]]
    is_named = any(map(_is_word, names)) or _are_labels(names, rows)
    if sorted(starts) == sorted(names) and len(set(starts)) == count:
        if is_named or len(first) == count:
            by_name = {start: row[1:] for start, row in zip(starts, rows[1:], strict=True)}
            return first[0] if len(first) > count else "", names, [by_name[name] for name in names]
    elif is_header and first[:-count] in ([], [""]) and starts in counted_from:  # R's row numbers
        return "", names, [row[1:] for row in rows[1:]]
    elif is_header and all(map(_is_word, starts)):
        unlike = listed(sorted({*starts} ^ {*names}), 4) or "some are repeated"
        raise UnsupportedError(
            f"does not name each node once in its header and once in its rows ({unlike}). "
            "Correct the names. A table with a row a subject goes to --table."
        )
    return (None, first, rows[1:]) if is_header else (None, [], rows)


_PLAIN = (".csv", ",")
_NO_NUMBERS = {*MISSING, "inf", "-inf", "+inf", "infinity", "-infinity", "-nan"}


def _as_numbers(rows: list[list[str]], delimiter: str) -> Floats:
    """Read the cells as a table's column would be read, with one decimal mark for them all."""
    whole = "".join(map("".join, rows))
    if "_" not in whole and delimiter != ";":  # Python would read 1_0 as 10
        with suppress(ValueError):
            return np.array(rows, object).astype(float)
    cells = [tidy(cell) for row in rows for cell in row]
    try:
        mark = DecimalMarks([cells], delimiter).of(0)
    except AmbiguousNumberError as error:
        raise UnsupportedError(
            f"has {cells[error.row]!r}, which could be a decimal or thousands. Save it with "
            "decimal points and without thousands separators."
        ) from None

    def read(cell: str) -> float:
        if cell.casefold() in MISSING:
            return math.nan
        if cell.casefold() in _NO_NUMBERS:
            return float(cell)
        if (value := read_number(cell, mark)) is None:
            raise UnsupportedError(
                f"has {cell!r} among its numbers. Correct it or, if the value is unknown, name "
                "that marker with --na."
            )
        return value

    return np.array(list(map(read, cells))).reshape(len(rows), -1)
