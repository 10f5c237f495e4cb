"""The tables and JSON that a run writes."""

import csv
import json
import math
import re
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from svmclass.io.codec import to_tree

RECORD = "run.json"  # what a results folder says of its run
# What a spreadsheet would run as a formula: these first characters, but for numbers and bare signs.
_FORMULA = re.compile(r"(?![+-]?\d+([.,]\d+)?$|[+-]$)'*[=+\-@\t\r]")


def write_tsv(path: Path, columns: Mapping[str, Iterable[Any]]) -> Path:
    """Text that a spreadsheet would run gets a leading apostrophe; missing numbers are ``n/a``."""
    with path.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file, delimiter="\t", lineterminator="\n")
        writer.writerow(map(as_cell, columns))
        writer.writerows(map(as_cell, row) for row in zip(*columns.values(), strict=True))
    return path


def as_cell(value: Any) -> str:
    """A value as it is written in a table."""
    if isinstance(value, str):
        return f"'{value}" if _FORMULA.match(value) else value
    if value is None or math.isnan(value):
        return "n/a"
    return f"{float(value):.12g}"


def read_tsv(path: Path) -> dict[str, list[str]]:
    """Read back what `write_tsv` wrote."""
    with path.open(encoding="utf-8", newline="") as file:
        rows = [
            [cell[1:] if cell[:1] == "'" and _FORMULA.match(cell[1:]) else cell for cell in row]
            for row in csv.reader(file, delimiter="\t")
        ]
    return {column[0]: list(column[1:]) for column in zip(*rows, strict=True)}


def as_numbers(cells: list[str]) -> np.ndarray:
    """A column that `read_tsv` gave, with NaN for ``n/a``."""
    return np.array([math.nan if cell == "n/a" else float(cell) for cell in cells])


def plain(value: Any) -> Any:
    """Dataclasses and arrays as JSON's own types, with null for NaN."""
    return _as_json(to_tree(value))


def _as_json(node: Any) -> Any:
    node = node.tolist() if isinstance(node, np.ndarray) else node
    if isinstance(node, dict):
        return {key: _as_json(item) for key, item in node.items()}
    if isinstance(node, list):
        return [_as_json(item) for item in node]
    if isinstance(node, float) and not math.isfinite(node):
        return None
    return str(node) if isinstance(node, Path | str) else node


def write_json(path: Path, content: object) -> Path:
    """As UTF-8, with null for NaN."""
    text = json.dumps(plain(content), indent=2, ensure_ascii=False)
    path.write_text(text + "\n", encoding="utf-8")
    return path


def read_json(path: Path) -> Any:
    """What `write_json` wrote."""
    return json.loads(path.read_bytes())


def write_rows(path: Path, rows: Iterable[Mapping[str, Any]]) -> Path:
    """`write_tsv` for one or more rows with the same keys."""
    rows = list(rows)
    return write_tsv(path, {name: [row[name] for row in rows] for name in rows[0]})
