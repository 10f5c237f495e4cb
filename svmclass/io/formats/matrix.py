"""Connectivity matrices as text: bare, as MRtrix writes them, or with names, as XCP-D does."""

import csv
import math
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from svmclass.arrays import Floats
from svmclass.io.formats.base import Format, UnsupportedError, beside
from svmclass.io.geometry import Geometry, Image
from svmclass.io.networks import image_of_matrix, numbered_nodes
from svmclass.io.numerals import MISSING, comparable
from svmclass.io.results import as_cell
from svmclass.io.rows import read_rows
from svmclass.words import counted


class TextMatrix(Format):
    """A map is written back whole, with the input's delimiter and any names."""

    name, suffixes = "matrix", (".csv", ".tsv", ".txt")

    def open(self, path: Path) -> Image:
        """Refuses a table that is no square of numbers."""
        source = read_rows(path)
        rows = [row for _, row in source.numbered if "".join(row).strip() and row[0][:1] != "#"]
        if rows and len(rows[-1]) > len(rows) and not any(row[-1].strip() for row in rows):
            rows = [row[:-1] for row in rows]  # each line ends in a delimiter
        corner, names, body = _without_names(
            [[cell.strip() for cell in row] if i == 0 else row for i, row in enumerate(rows)]
        )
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
        return image_of_matrix(self.name, matrix, names or numbered_nodes(len(body)), (form,))

    def wrap(self, image: Any) -> Image:
        """Nibabel has no class for these."""
        raise NotImplementedError

    def write(self, stem: Path, values: Floats, geometry: Geometry, hemi: str) -> list[Path]:
        """Names are text, also to a spreadsheet."""
        suffix, delimiter, *corner = geometry.scaffold[0].tolist()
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


def _without_names(rows: list[list[str]]) -> tuple[str | None, list[str], list[list[str]]]:
    """The header's cell over any column of names, the names, and the cells of the matrix."""
    first, count = rows[0] if rows else [], len(rows) - 1
    counted_from = [[str(k + start) for k in range(count)] for start in (0, 1)]
    words = sum(
        isinstance(comparable(cell), str) and cell.casefold() not in _NO_NUMBERS for cell in first
    )
    starts = [row[0].strip() for row in rows[1:]]
    has_row_names = (
        count > 0 and sorted(starts) == sorted(first[-count:]) and len(set(starts)) == count
    )
    is_header = 2 * words > len(first) or first in counted_from
    if (
        has_row_names
        and len(rows[1]) == count + 1
        and (
            is_header
            or not first[0]
            or (words and isinstance(comparable(first[0]), str))
            or len(first) == count
        )
    ):
        by_name = {start: row[1:] for start, row in zip(starts, rows[1:], strict=True)}
        names = first[-count:]
        return first[0] if len(first) > count else "", names, [by_name[name] for name in names]
    return (None, first, rows[1:]) if is_header else (None, [], rows)


_NO_NUMBERS = {*MISSING, "inf", "-inf", "+inf", "infinity", "-infinity"}


def _as_numbers(rows: list[list[str]], delimiter: str) -> Floats:
    def read(cell: str) -> float:
        if (cell := cell.strip()).casefold() in MISSING:
            return math.nan
        with suppress(ValueError):
            return float(cell.replace(",", ".") if delimiter == ";" else cell)
        raise UnsupportedError(f"has {cell!r} among its numbers. Correct it, or make it n/a.")

    with suppress(ValueError):
        return np.array(rows, object).astype(float)
    return np.array([list(map(read, row)) for row in rows])
