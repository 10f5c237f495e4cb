"""A workbook's first table. It is parsed in a process of its own, which a damaged file can end."""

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
_SECONDS = 120
_PARSER = Path(__file__).with_name("workbook_parser.py")
# Calamine gives both of these as empty cells. A formula that came to "" is marked as text.
_UNCALCULATED = re.compile(
    rb'<c r="(\w+)"(?![^>]* t="str")[^>]*><f\b[^>]*>[^<]*(?:</f>)?(?:<v ?/>|<v></v>)?</c>'
)
_ERROR = re.compile(
    rb'<c r="([A-Z]+)(\d+)"[^>]* t="e"[^>]*>(?:<f\b[^>]*>[^<]*(?:</f>)?)?<v>([^<]*)'
)


def read_workbook(path: Path) -> tuple[list[tuple[int, list[str]]], list[str]]:
    """The rows that hold anything, each with its number, and any warning."""
    path.open("rb").close()  # so that the operating system's objections are told as such
    damaged = f"{path} is not a whole {path.suffix.lower()} workbook"
    try:
        parsed = subprocess.run(
            [sys.executable, "-P", _PARSER, path], capture_output=True, timeout=_SECONDS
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
    found = json.loads(parsed.stdout)
    rows = dict(found["rows"])
    if found["name"] and zipfile.is_zipfile(path):
        try:
            _restore_unread(path, found["name"], rows)
        except (InputError, MemoryError):
            raise
        except Exception as error:  # zipfile and the XML parser raise a dozen kinds
            raise InputError(f"{damaged}. Open and save it again, or export it as CSV.") from error
    others = listed(map(repr, found["others"]))
    warning = (
        f"{path.name}: read sheet {found['name']!r}, not {others}. If the table is another, put it "
        "first."
    )
    return list(rows.items()), [warning] if others else []


def _restore_unread(path: Path, name: str, rows: dict[int, list[str]]) -> None:
    """Put errors such as #DIV/0! back, and refuse formulas that a script left without values."""
    with zipfile.ZipFile(path) as book:
        if "xl/workbook.xml" not in book.namelist():
            return
        sheets = ElementTree.fromstring(book.read("xl/workbook.xml")).findall(".//{*}sheet")
        links = ElementTree.fromstring(book.read("xl/_rels/workbook.xml.rels"))
        keys = {sheet.get("name"): {*sheet.attrib.values()} for sheet in sheets}[name]
        target = next(link.attrib["Target"] for link in links if link.get("Id") in keys)
        content = book.read(target[1:] if target.startswith("/") else f"xl/{target}")
    if blank := _UNCALCULATED.findall(content):
        which = "no formula has a" if len(blank) == content.count(b"</f>") else "a formula has no"
        raise InputError(
            f"{path}: {which} value ({listed(map(bytes.decode, blank), 3)}). Open "
            "and save it in a spreadsheet program, or export it as CSV."
        )
    for letters, line, error in _ERROR.findall(content):
        column = reduce(lambda total, letter: 26 * total + letter - ord("@"), letters, 0)
        if column <= len(row := rows.get(int(line), [])):
            row[column - 1] = decode_text(error, path, "Export it as CSV.")
