"""Reading the first table of a spreadsheet workbook.

The workbook is parsed in a separate process, since a damaged file can crash the parser.
"""

import json
import re
import subprocess
import sys
import zipfile
from functools import reduce
from pathlib import Path
from xml.etree import ElementTree

from svmclass.errors import InputError
from svmclass.io.text import decode_text
from svmclass.words import listed

WORKBOOK_SUFFIXES = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
_TIMEOUT_SECONDS = 120
_PARSER = Path(__file__).with_name("workbook_parser.py")
# Calamine gives both of these as empty cells. A formula that came to "" is marked as text.
_UNCALCULATED = re.compile(
    rb'<c r="(\w+)"(?![^>]* t="str")[^>]*><f\b[^>]*>[^<]*(?:</f>)?(?:<v ?/>|<v></v>)?</c>'
)
_ERROR = re.compile(
    rb'<c r="([A-Z]+)(\d+)"[^>]* t="e"[^>]*>(?:<f\b[^>]*>[^<]*(?:</f>)?)?<v>([^<]*)'
)


def read_workbook(path: Path) -> tuple[list[tuple[int, list[str]]], list[str]]:
    """Read the first sheet of a workbook that holds a table.

    Returns the rows that are not empty, each as its row number and its cells as text, and a list
    with a warning if other sheets were passed over.
    """
    path.open("rb").close()  # A missing or forbidden file must not be reported as damaged.
    damaged = f"{path} is not a whole {path.suffix.lower()} workbook"
    try:
        parsed = subprocess.run(
            [sys.executable, "-P", _PARSER, path], capture_output=True, timeout=_TIMEOUT_SECONDS
        )
    except subprocess.TimeoutExpired:
        raise InputError(f"{path} takes too long to read. Save the table as CSV.") from None
    if re.search(b"Cell limit|memory allocation|MemoryError|capacity overflow", parsed.stderr):
        raise InputError(
            f"{path} is too large to read, or has a filled cell very far from its table. Delete "
            "that, or save the table as CSV."
        )
    if b"PasswordError" in parsed.stderr:
        raise InputError(f"{path} needs a password. Save it without one, or as CSV.")
    if parsed.returncode:
        raise InputError(f"{damaged}. Open and save it again, or export it as CSV.")
    sheet = json.loads(parsed.stdout)
    rows = dict(sheet["rows"])
    if sheet["name"] and zipfile.is_zipfile(path):
        try:
            _restore_error_cells(path, sheet["name"], rows)
        except (InputError, MemoryError):
            raise
        except Exception as error:  # zipfile and the XML parser raise a dozen kinds
            raise InputError(f"{damaged}. Open and save it again, or export it as CSV.") from error
    if not sheet["others"]:
        return list(rows.items()), []
    others = listed(map(repr, sheet["others"]))
    warning = (
        f"{path.name}: read sheet {sheet['name']!r}, not {others}. If the table is another, put it "
        "first."
    )
    return list(rows.items()), [warning]


def _restore_error_cells(path: Path, name: str, rows: dict[int, list[str]]) -> None:
    """Put errors such as #DIV/0! from the sheet ``name`` of an ``.xlsx`` file back into ``rows``.

    The parser reads them as empty cells. It does the same for formulas that a script saved without
    values, and those are refused.
    """
    with zipfile.ZipFile(path) as book:
        if "xl/workbook.xml" not in book.namelist():
            return
        sheets = ElementTree.fromstring(book.read("xl/workbook.xml")).findall(".//{*}sheet")
        links = ElementTree.fromstring(book.read("xl/_rels/workbook.xml.rels"))
        keys = {sheet.get("name"): {*sheet.attrib.values()} for sheet in sheets}[name]
        target = next(link.attrib["Target"] for link in links if link.get("Id") in keys)
        content = book.read(target[1:] if target.startswith("/") else f"xl/{target}")
    if uncalculated := _UNCALCULATED.findall(content):
        is_every_formula = len(uncalculated) == content.count(b"</f>")
        which = "no formula has a" if is_every_formula else "a formula has no"
        raise InputError(
            f"{path}: {which} value ({listed(map(bytes.decode, uncalculated), 3)}). Open "
            "and save it in a spreadsheet program, or export it as CSV."
        )
    for letters, line, error in _ERROR.findall(content):
        column = reduce(lambda total, letter: 26 * total + letter - ord("@"), letters, 0)
        row = rows.get(int(line), [])
        if column <= len(row):
            row[column - 1] = decode_text(error, path, "Export it as CSV.")
