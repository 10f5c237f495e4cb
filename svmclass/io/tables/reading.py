"""Reading a file as a `Table`: finding its header, and refusing rows that do not fit it."""

from collections.abc import Sequence
from pathlib import Path

from svmclass.errors import Faults, InputError
from svmclass.io.names import tidy
from svmclass.io.tables.codebook import Codebook
from svmclass.io.tables.header import header_position
from svmclass.io.tables.labelled import PROGRAM_OF, read_variables
from svmclass.io.tables.numerals import comparable
from svmclass.io.tables.rows import read_rows
from svmclass.io.tables.shifted_rows import shifted_rows
from svmclass.io.tables.table import Table, missing_markers
from svmclass.limits import MAX_COLUMNS, check_limit
from svmclass.words import counted, listed


def read_table(path: Path, na: Sequence[str] = ()) -> Table:
    """Read a user's table from delimited text, a workbook, or a file of FSGD, SPSS or Stata.

    Titles, empty rows and columns, repeated headers and, where spaces separate the cells, comments
    are dropped. ``na`` are the user's own markers of missing values.
    """
    if path.suffix.lower() in PROGRAM_OF:
        return _read_labelled_table(path, na)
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

    _check_row_shapes(path, body, len(header), width, source.delimiter)
    short = [line for line, row in body if len(row) < width]
    warnings = list(source.warnings)
    if short:
        warnings.append(
            f"{path.name}: line {listed(short)} has fewer cells than the header, and the last are "
            "taken as missing. Check that the file is whole."
        )
    rows = [row[: len(header)] + [""] * (len(header) - len(row)) for _, row in body]
    kept = [k for k, name in enumerate(header) if name or any(row[k] for row in rows)]
    if not rows:
        raise InputError(f"{path} needs a header and at least one row below it.")
    if len(kept) < len(header):
        rows = [[row[k] for k in kept] for row in rows]
    return Table(
        path,
        [header[k] or f"column {k + 1}" for k in kept],
        rows,
        [line for line, _ in body],
        source.delimiter,
        na,
        warnings=warnings,
    )


def _read_labelled_table(path: Path, na: Sequence[str]) -> Table:
    """Read an SPSS or Stata file, with the labels of each categorical variable as its cells."""
    variables = read_variables(path)
    columns = []
    codebooks = {}
    for variable in variables:
        cells = variable.codes
        if labels := variable.labels:
            # A marker may be a code or a label, and must not count in what the labels mean.
            markers = missing_markers(variable.name, na)
            marked = {
                code
                for code in set(cells)
                if not markers.isdisjoint(map(comparable, (code, labels.get(code, code))))
            }
            cells = ["" if code in marked else code for code in cells]
            codebook = Codebook.of(labels, set(cells) - {""})
            cells = [code and codebook.cell_of(code) for code in cells]
            codebooks[variable.name] = codebook
        columns.append(cells)
    numbered = [(k, list(row)) for k, row in enumerate(zip(*columns, strict=True), 1) if any(row)]
    if not numbered:
        raise InputError(f"{path} has no rows.")
    header = [variable.name for variable in variables]
    rows = [row for _, row in numbered]
    return Table(path, header, rows, [k for k, _ in numbered], "", na, codebooks=codebooks)


def _check_row_shapes(
    path: Path, body: list[tuple[int, list[str]]], header_length: int, width: int, delimiter: str
) -> None:
    """Refuse rows with too many cells, or with cells that have shifted into the wrong columns.

    ``body`` holds each row with its line number. ``header_length`` counts all the header's cells,
    and ``width`` counts them up to the last one that has a name.
    """
    faults = Faults(
        f"{path}, line {line}: {counted(len(row), 'cell')} under a header of {width}. "
        "Look for a missing name or value, an unquoted separator, or R's row names."
        for line, row in body
        if any(row[header_length:]) or (delimiter == " " and len(row) < width)
    )
    if body and not faults:
        for position in shifted_rows([row for _, row in body], width):
            line, row = body[position]
            filled = counted(len(row), "cell") if len(row) < width else "its cells"
            faults.append(
                f"{path}, line {line}: {filled} ({listed(row, 5)}) under a header of {width} may "
                "have shifted into the wrong columns. Look for a separator that is missing, "
                "doubled or typed as a space. An empty cell needs its separator too."
            )
    Faults(faults[:5]).raise_any()


def _tidied(row: list[str]) -> list[str]:
    """Return a row with `tidy` applied to each cell, skipping that work where it is not needed."""
    joined = "".join(row)
    is_tidy = joined.isascii() and joined.isprintable() and " " not in joined
    return row if is_tidy else list(map(tidy, row))
