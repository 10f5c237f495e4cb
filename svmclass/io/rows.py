"""A table file's rows as text: delimited text, workbooks, qdec and FSGD."""

import csv
import io
import re
import zipfile
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from svmclass.errors import InputError
from svmclass.limits import MOST_TABLE_BYTES, check_limit
from svmclass.words import listed

_SAMPLE_LINES, _SAMPLE_CHARACTERS = 60, 200_000
_OTHER_PROGRAMS = (".xls", ".ods", ".numbers", ".sav", ".dta", ".rds", ".mat", ".gz", ".npz")


@dataclass(frozen=True)
class Rows:
    """A file's cells, before its header is known."""

    numbered: list[tuple[int, list[str]]]  # each with its line in the file
    delimiter: str  # empty for a workbook
    warnings: list[str] = field(default_factory=list)


def read_rows(path: Path) -> Rows:
    """By the file's suffix and content."""
    try:
        check_limit(path.stat().st_size, MOST_TABLE_BYTES, f"bytes in {path}", "Is it a table?")
        if path.suffix.lower() in (".xlsx", ".xlsm"):
            return _workbook_rows(path)
        if path.suffix.lower() in _OTHER_PROGRAMS:
            raise InputError(f"svmclass cannot read {path}. Save it as CSV or .xlsx.")
        text = read_text(path)
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}. Check the path.") from error
    if re.search(r"^\s*GroupDescriptorFile\b", text[:1000], re.IGNORECASE | re.MULTILINE):
        return _fsgd_rows(text)
    delimiter = " " if path.suffix.lower() == ".dat" else _delimiter(text, path.suffix.lower())
    if delimiter == " ":
        text = re.sub(r"[^\S\n]+", " ", text).replace(" \n", "\n")
    reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True)
    numbered = []
    try:
        for row in reader:
            if any(cell.count("\n") and cell.count(delimiter) > len(row) for cell in row):
                raise csv.Error("a quoted cell runs on over other rows")
            numbered.append((reader.line_num, row))
    except csv.Error as error:
        line = numbered[-1][0] + 1 if numbered else 1
        raise InputError(f"{path}, line {line}: {error}. Check its quotation marks.") from error
    return Rows(numbered, delimiter)


def read_text(path: Path) -> str:
    """Decoded, with one kind of line end."""
    from charset_normalizer import from_bytes

    # Tables are mostly digits and punctuation, which the default threshold can take for noise.
    encodings = ["utf_8", "utf_16", "cp1252"]
    decoded = from_bytes(path.read_bytes(), threshold=1.0, cp_isolation=encodings).best()
    if decoded is None:
        raise InputError(f"{path} is not text in a known encoding. Save it as UTF-8 CSV or .xlsx.")
    return re.sub(r"\r+\n?", "\n", str(decoded).replace("\0", ""))


def _delimiter(text: str, suffix: str) -> str:
    from clevercsv import Detector

    lines = [line for line in text[:_SAMPLE_CHARACTERS].split("\n") if line.strip()]
    sample = "\n".join(lines[: max(min(_SAMPLE_LINES, len(lines) - 1), 2)])
    allowed = list(",;\t|" if suffix in (".csv", ".tsv") else ",;\t| ")
    dialect = Detector().detect(sample, delimiters=allowed) if sample else None
    return (dialect and dialect.delimiter) or ","


def _workbook_rows(path: Path) -> Rows:
    from openpyxl import load_workbook

    try:
        book = load_workbook(io.BytesIO(path.read_bytes()), data_only=True)
    except (zipfile.BadZipFile, KeyError, ValueError, SyntaxError) as error:
        raise InputError(f"{path} is not a whole .xlsx workbook. Save it again.") from error
    sheets = [sheet for sheet in book if sheet.sheet_state == "visible" and sheet.max_row > 1]
    if not sheets:
        return Rows([], "")
    # A sheet of one column is a page of notes, if there is any other.
    taken = next((sheet for sheet in sheets if sheet.max_column > 1), sheets[0])
    rows = [["" if cell is None else str(cell) for cell in row] for row in taken.values]
    if any("" in row for row in rows):
        _check_calculated(path, taken)
    others = listed(repr(sheet.title) for sheet in sheets if sheet is not taken)
    warning = (
        f"{path.name}: read sheet {taken.title!r}, not {others}. If the table is another, put it "
        "first."
    )
    return Rows(list(enumerate(rows, 1)), "", [warning] if others else [])


def _check_calculated(path: Path, values: Any) -> None:
    """A workbook that a script wrote has formulas but none of their values."""
    from openpyxl import load_workbook

    sheet = load_workbook(io.BytesIO(path.read_bytes()))[values.title]
    formulas = [cell for row in sheet for cell in row if cell.data_type == "f"]
    results = (values[cell.coordinate] for cell in formulas)
    # A formula that came to "" has no value either, but is marked as text.
    if formulas and all(cell.value is None and cell.data_type == "n" for cell in results):
        raise InputError(
            f"{path}: no formula has a value ({listed((c.coordinate for c in formulas), 3)}). "
            "Open and save it in a spreadsheet program, or export it as CSV."
        )


def _fsgd_rows(text: str) -> Rows:
    """FreeSurfer's group descriptor as the columns ``fsid``, ``class`` and its variables."""
    header, inputs = ["fsid", "class"], []
    for line, content in enumerate(text.split("\n"), 1):
        tag, *cells = content.partition("#")[0].split() or [""]
        if tag.lower() == "variables":
            header += cells
        elif tag.lower() == "input":
            inputs.append((line, cells))
    return Rows([(1, header), *inputs], " ")
