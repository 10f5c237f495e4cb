"""Run as a script, this prints a workbook's first table as JSON. It imports nothing of ours."""

import datetime
import json
import resource
import sys
from contextlib import suppress
from pathlib import Path

_MAX_BYTES = 1_500_000_000


def _as_text(cell: object) -> str:
    if isinstance(cell, float) and cell.is_integer() and abs(cell) < 1e16:
        return str(int(cell))
    return f"{cell} 00:00:00" if type(cell) is datetime.date else str(cell)


def first_table(path: str) -> dict[str, object]:
    """The sheet's ``name``, its numbered ``rows`` from column A on, and the ``others``."""
    from python_calamine import CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

    with Path(path).open("rb") as file:  # so that the content decides the format, not the suffix
        book = CalamineWorkbook.from_filelike(file)
    sheets = [
        sheet
        for about in book.sheets_metadata
        if (about.visible, about.typ) == (SheetVisibleEnum.Visible, SheetTypeEnum.WorkSheet)
        and (sheet := book.get_sheet_by_name(about.name)).height > 1
    ]
    if not sheets:
        return {"name": "", "rows": [], "others": []}
    # A sheet of one column is a page of notes, if there is any other.
    taken = next((sheet for sheet in sheets if sheet.width > 1), sheets[0])
    indent = [""] * (taken.start or (0, 0))[1]
    rows = [
        (line, indent + list(map(_as_text, row[-taken.width :])))
        for line, row in enumerate(taken.iter_rows(), 1)
        if row.count("") < len(row)
    ]
    others = [sheet.name for sheet in sheets if sheet is not taken]
    return {"name": taken.name, "rows": rows, "others": others}


if __name__ == "__main__":
    with suppress(ValueError):  # the limit is lower already
        resource.setrlimit(resource.RLIMIT_AS, (_MAX_BYTES, _MAX_BYTES))
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    json.dump(first_table(sys.argv[1]), sys.stdout)
