"""A table file's rows as text: delimited text, workbooks, qdec and FSGD."""

import io
import math
import re
from collections import Counter
from dataclasses import dataclass, field
from itertools import islice, pairwise
from operator import itemgetter
from pathlib import Path

from svmclass.errors import InputError
from svmclass.io.paths import unreadable
from svmclass.io.tables.workbook import WORKBOOK_SUFFIXES, read_workbook
from svmclass.limits import MAX_COLUMNS, MAX_TABLE_BYTES, check_limit
from svmclass.words import listed

_SAMPLE_LINES = 60
_OTHER_PROGRAMS = (".numbers", ".sav", ".dta", ".rds", ".mat", ".gz", ".npz", ".npy")
# Characters that no table has: one ends each line, one stands for a ditto mark, one is left unused.
_END, _DITTO, _NOTHING = "\x01", "\x02", "\x03"


@dataclass(frozen=True)
class Rows:
    """A file's cells, before its header is known."""

    numbered: list[tuple[int, list[str]]]  # each with its line in the file
    delimiter: str  # empty for a workbook
    warnings: list[str] = field(default_factory=list)


def read_rows(path: Path, *, is_matrix: bool = False) -> Rows:
    """By the file's suffix and content. NumPy and MRtrix put spaces in a matrix's ``.csv``."""
    suffix = path.suffix.lower()
    try:
        check_limit(path.stat().st_size, MAX_TABLE_BYTES, f"bytes in {path}", "Is it a table?")
        if suffix in WORKBOOK_SUFFIXES:
            numbered, warnings = read_workbook(path)
            return Rows(numbered, "", warnings)
        if suffix in _OTHER_PROGRAMS:
            raise InputError(f"svmclass cannot read {path}. Save it as CSV or .xlsx.")
        text = read_text(path)
    except OSError as error:
        raise unreadable(path, error) from error
    if re.search(r"^\s*GroupDescriptorFile\b", text[:1000], re.IGNORECASE | re.MULTILINE):
        return _fsgd_rows(text)
    lines = text.split("\n")
    delimiter = _delimiter(lines, spaces_allowed=is_matrix or suffix not in (".csv", ".tsv"))
    if suffix == ".dat" and delimiter == "\t":  # a qdec table may mix tabs with spaces
        delimiter = " "
    if delimiter == " ":
        lines = [" ".join(line.split()) for line in lines]
    return Rows(_split(path, lines, delimiter), delimiter)


def read_text(path: Path) -> str:
    """Decoded, with one kind of line end."""
    from charset_normalizer import from_bytes

    # The first that fits: the library's own ranking takes digits for noise, and ≥ for â‰¥.
    encodings = ["utf_8", "utf_16", "cp1252"]
    fitting = from_bytes(
        path.read_bytes(), threshold=math.inf, cp_isolation=encodings, preemptive_behaviour=False
    )
    decoded = min(fitting, key=lambda one: encodings.index(one.encoding), default=None)
    if decoded is None:
        raise InputError(f"{path} is not text in a known encoding. Save it as UTF-8 CSV or .xlsx.")
    text = re.sub("[\0-\x03]", "", str(decoded))
    return re.sub(r"\r+\n?", "\n", text) if "\r" in text else text


def _delimiter(lines: list[str], spaces_allowed: bool) -> str:
    """The one that gives the most lines one number of cells, whatever titles stand above them."""
    sample = islice((line for line in lines if line.strip() and line[0] != "#"), _SAMPLE_LINES)
    unquoted = [re.sub(r'"[^"]*"', "x", line) for line in sample]
    # A comma comes late, since it may be a decimal mark, and a space last, since names hold it.
    counts = {mark: [line.count(mark) for line in unquoted] for mark in "\t;|,"}
    if spaces_allowed:
        counts[" "] = [len(line.split()) - 1 for line in unquoted]
    agreement = {
        mark: max(Counter(filter(None, found)).values(), default=0)
        for mark, found in counts.items()
    }
    best = max(agreement, key=agreement.__getitem__)
    return best if agreement[best] else ","


def _split(path: Path, lines: list[str], delimiter: str) -> list[tuple[int, list[str]]]:
    """Pandas pads short rows, counts no lines and is slow to build many columns.

    So it reads all cells as one column, in which a cell of our own marks the end of each line.
    """
    import pandas as pd

    # With the quoted cells that end on their own line taken out.
    quoted = re.compile(rf'(?<![^{delimiter}]) *"(?:[^"]|"")+"(?= *(?![^{delimiter}]))')
    counts = [(quoted.sub("", line) if '"' in line else line).count(delimiter) for line in lines]
    usual = max(Counter(filter(None, counts)).items(), key=itemgetter(1, 0), default=(0, 0))[0]
    check_limit(usual + 1, MAX_COLUMNS, f"columns in {path}", "Give so many as images.")
    is_row = [count >= usual and bool(line) for count, line in zip(counts, lines, strict=True)]
    ditto = re.compile(rf'(?<![^{delimiter}])"(?![^{delimiter}])')
    odd = [k for k, line in enumerate(lines) if line.count('"') % 2]
    for k in odd:  # among whole rows, a lone mark says "as above", and opens no quotation
        if is_row[k] and is_row[k - 1] and (not any(lines[k + 1 : k + 4]) or is_row[k + 1]):
            lines[k] = ditto.sub(_DITTO, lines[k])
    line_end = delimiter + _END + delimiter
    text = io.StringIO(line_end.join([*lines, ""]))
    options = {"dtype": object, "na_filter": False, "skipinitialspace": True}
    layout = {"sep": _NOTHING, "lineterminator": delimiter, "skip_blank_lines": False}
    try:
        cells = pd.read_csv(text, names=["cell"], **layout, **options)["cell"].to_numpy()
    except pd.errors.ParserError as error:
        unclosed = [k + 1 for k in odd if lines[k].count('"') % 2]
        raise _misquoted(path, listed(unclosed or [1], 3)) from error

    numbered, start = list[tuple[int, list[str]]](), 0
    for first, last in pairwise([-1, *(cells == _END).nonzero()[0].tolist()]):
        row, span = cells[first + 1 : last].tolist(), 1
        if '"' in lines[start] or _DITTO in lines[start]:
            span += sum(cell.count(_END) for cell in row)
            hides_cells = len(row) <= usual <= lines[start].count(delimiter)
            is_in_table = start > 0 and is_row[start - 1]
            if sum(is_row[start : start + span]) > 1 or (hides_cells and is_in_table):
                raise _misquoted(path, start + 1)
            row = [cell.replace(line_end, "\n").replace(_DITTO, '"') for cell in row]
        numbered.append((start + 1, row))
        start += span
    if start < len(lines):
        raise _misquoted(path, start + 1)
    return numbered


def _misquoted(path: Path, line: object) -> InputError:
    return InputError(
        f"{path}, line {line}: a quoted cell runs on over other cells. Check its quotation marks."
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
