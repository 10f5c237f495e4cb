"""A script that prints a workbook's first table as JSON. It imports nothing from svmclass."""

import datetime
import json
import resource
import sys
from contextlib import suppress
from pathlib import Path

_MAX_BYTES = 1_500_000_000


def _as_text(cell: object) -> str:
    """Format a cell as text, with whole numbers as integers and dates as times at midnight."""
    if isinstance(cell, float) and cell.is_integer() and abs(cell) < 1e16:
        return str(int(cell))
    return f"{cell} 00:00:00" if type(cell) is datetime.date else str(cell)


def first_table(path: str) -> dict[str, object]:
    """Return the first visible sheet of a workbook that holds a table, as a dictionary.

    ``name`` is the sheet's name, ``rows`` are its numbered rows from column A on, and ``others``
    are the names of the other visible sheets with more than one row.
    """
    from python_calamine import CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

    # Given an open file, Calamine finds the format from the content and not the suffix.
    with Path(path).open("rb") as file:
        book = CalamineWorkbook.from_filelike(file)
    visible = (
        book.get_sheet_by_name(metadata.name)
        for metadata in book.sheets_metadata
        if metadata.visible == SheetVisibleEnum.Visible and metadata.typ == SheetTypeEnum.WorkSheet
    )
    sheets = [sheet for sheet in visible if sheet.height > 1]
    if not sheets:
        return {"name": "", "rows": [], "others": []}
    # A sheet of one column is a page of notes, if there is any other.
    chosen = next((sheet for sheet in sheets if sheet.width > 1), sheets[0])
    indent = [""] * (chosen.start or (0, 0))[1]
    rows = [
        (line, indent + list(map(_as_text, row[-chosen.width :])))
        for line, row in enumerate(chosen.iter_rows(), 1)
        if row.count("") < len(row)
    ]
    others = [sheet.name for sheet in sheets if sheet is not chosen]
    return {"name": chosen.name, "rows": rows, "others": others}


if __name__ == "__main__":
    with suppress(ValueError):  # The limit may be lower already.
        resource.setrlimit(resource.RLIMIT_AS, (_MAX_BYTES, _MAX_BYTES))
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    json.dump(first_table(sys.argv[1]), sys.stdout)
