"""Numbers as people write them, with a decimal point or a decimal comma."""

import re
from collections import Counter
from collections.abc import Collection, Iterable

MISSING = ("", "na", "n/a", "n.a.", "nan", "null", "#n/a", "#null!", ".")
_EXACT_DIGITS = 15  # longer runs are IDs, which a float would merge
_SPACERS = str.maketrans({"\N{MINUS SIGN}": "-", "\N{RIGHT SINGLE QUOTATION MARK}": "'"})


def _numeral(decimal: str, thousands: str) -> re.Pattern[str]:
    whole = rf"(?:\d+|[1-9]\d{{0,2}}(?:[{thousands}\s']\d{{3}})+)"
    return re.compile(rf"[+-]?(?:{whole}(?:[{decimal}]\d*)?|[{decimal}]\d+)(?:[eE][+-]?\d+)?", re.A)


_NUMERALS = {".": _numeral(".", ","), ",": _numeral(",", ".")}


def read_number(cell: str, decimal: str) -> float | None:
    """The cell's value if ``decimal`` is the decimal mark, or None if it is then no number."""
    cell = cell if cell.isascii() else cell.translate(_SPACERS)
    if not _NUMERALS[decimal].fullmatch(cell):
        return None
    if decimal == ",":
        cell = cell.replace(".", "").replace(",", ".")
    value = float(cell.replace(",", "").replace(" ", "").replace("'", ""))
    return value if abs(value) < 1e150 else None


def decimal_marks(cells: Iterable[str]) -> set[str]:
    """The marks that some cell proves to be decimal: 2,45 and 1.234.567 do, and 2,451 does not."""
    marks: set[str] = set()
    for cell in cells:
        if "." in cell or "," in cell:
            fitting = [mark for mark in ".," if read_number(cell, mark) is not None]
            marks.update(fitting if len(fitting) == 1 else ())
    return marks


def is_ambiguous(cell: str) -> bool:
    """Whether it is one number with a decimal point and another with a decimal comma."""
    readings = {read_number(cell, mark) for mark in ".,"} if "." in cell or "," in cell else set()
    return len(readings - {None}) == 2


def comparable(cell: str) -> float | str:
    """A form in which 1, 1.0 and 1,0 are equal, and so are AD and ad."""
    if len(cell) > _EXACT_DIGITS and cell.isdigit():
        return cell
    for mark in ".,":
        if (number := read_number(cell, mark)) is not None:
            return number
    return cell.casefold()


def level_key(cell: str) -> str:
    """What makes two cells one category: AD and ad are, and 1 and 1.0, but not 1.1 and 1.10."""
    return re.sub(r"^([+-]?\d+)[.,]0+$", r"\1", cell).casefold()


def spellings(cells: Iterable[str]) -> dict[str, str]:
    """Each category, by its `level_key`, as it was most often typed.

    Numbers come first, then text, each in order, so that neither case nor row order moves a value.
    """
    found: dict[str, str] = {}
    counts = Counter(cells)
    for cell in sorted(counts, key=lambda cell: (-counts[cell], cell)):
        found.setdefault(level_key(cell), cell)
    values = {key: comparable(cell) for key, cell in found.items()}
    return {
        key: found[key]
        for key in sorted(found, key=lambda k: (isinstance(values[k], str), values[k], k))
    }


def same_level(wanted: str, keys: Collection[str]) -> str | None:
    """The key of the category that is meant: as typed or, failing that, the one equal number."""
    if level_key(wanted) in keys:
        return level_key(wanted)
    equal = [key for key in keys if comparable(key) == comparable(wanted)]
    return equal[0] if len(equal) == 1 else None


def censoring(cell: str) -> tuple[str, str]:
    """The relation and limit of a cell such as >1700 or 89+; for any other, "" and the cell."""
    match = re.fullmatch(
        r"(<=|>=|=<|=>|[<>\u2264\u2265]) ?([-.,\d][\d.,eE+-]*)|(\d[\d.,]*) ?\+", cell
    )
    if match is None:
        return "", cell
    relation = {"\u2264": "<=", "=<": "<=", "\u2265": ">=", "=>": ">="}.get(match[1], match[1])
    return relation or ">=", match[2] or match[3]
