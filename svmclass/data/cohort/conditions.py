"""Conditions on a column, such as ``AGE>=26``. They are parsed, never evaluated."""

import operator
import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain

import numpy as np
from typing_extensions import override

from svmclass.data.cohort.roster import Roster
from svmclass.errors import InputError
from svmclass.io.names import tidy
from svmclass.io.tables.numerals import (
    MISSING,
    censoring,
    comparable,
    level_key,
    same_level,
    spellings,
)
from svmclass.io.tables.table import Table
from svmclass.options.spelling import advice

ORDERINGS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}


@dataclass(frozen=True)
class Condition:
    """A column, a relation and a value, as in ``AGE>=26``."""

    column: str
    relation: str
    value: str

    @classmethod
    def parse(cls, text: str, table: Table | None = None) -> "Condition | None":
        """None if the text has no relation in it. A name may have one, as in "sex (1=m)"."""
        text = tidy(text)
        readings = [
            cls(name, "==" if sign[0] == "=" else sign[0], _unquoted(text[sign.end() :].strip()))
            for sign in re.finditer(r"<=|>=|==|!=|=|<|>", text)
            if (name := _unquoted(text[: sign.start()].strip()))
        ]
        named = [reading for reading in readings if table and table.has(reading.column)]
        outside_brackets = (r for r in readings if r.column.count("(") == r.column.count(")"))
        return named[-1] if named else next(chain(outside_brackets, readings), None)

    @property
    def orders(self) -> bool:
        """Whether it takes the column for a quantity."""
        return self.relation in ORDERINGS

    @override
    def __str__(self) -> str:
        return f"{self.column} {self.relation} {self.value}"

    def test(self, table: Table, rows: Sequence[int], option: str) -> list[bool | None]:
        """None where the cell is missing."""
        column, wanted = table.column(self.column, option), comparable(self.value)
        cells = table.cells(column, rows)
        if self.relation in ORDERINGS:
            if isinstance(wanted, str):
                raise InputError(f"{option} {self}: {self.value!r} is not a number.")
            values = table.numbers(column, rows)
            return [
                None if cell is None else self._orders(cell, value, wanted, option)
                for cell, value in zip(cells, values, strict=True)
            ]
        equal = self.relation == "=="
        is_category = any(cell and cell.casefold() == wanted for cell in cells)  # in a data frame
        if wanted in MISSING and not is_category:
            return [(cell is None) == equal for cell in cells]
        key = same_level(self.value, spellings(filter(None, cells)))
        return [None if cell is None else (level_key(cell) == key) == equal for cell in cells]

    def _orders(self, cell: str, value: float, wanted: float, option: str) -> bool:
        """A censored cell stands for a range, all of which must be on one side."""
        relation, holds = censoring(cell)[0], ORDERINGS[self.relation]
        if relation:
            far = np.inf if ">" in relation else -np.inf
            value = value if "=" in relation else np.nextafter(value, far)
            if holds(value, wanted) != holds(far, wanted):
                raise InputError(
                    f"{option} {self}: {cell!r} could be on either side. Choose another limit, or "
                    f"take it as missing with {advice('na', f'{self.column}={cell}')}."
                )
        return bool(holds(value, wanted))


def _unquoted(text: str) -> str:
    return re.sub(r"""^(["'])(.*)\1$""", r"\2", text)


def apply_where(roster: Roster, text: str) -> None:
    """A missing cell differs from every value, and meets no other comparison."""
    comparison = Condition.parse(text, roster.table)
    if comparison is None:
        raise InputError(f"--where {text}: give a comparison, such as 'site==A' or 'age>=50'.")
    rows = roster.rows
    for row, holds in zip(rows, comparison.test(roster.table, rows, "--where"), strict=True):
        if not (comparison.relation == "!=" if holds is None else holds):
            roster.left_out[row] = f"--where {text}"
    if len(roster.rows) == len(rows):
        roster.notes.append(f"--where {text} left nobody out.")
    elif not roster.rows:
        raise InputError(f"--where {text} leaves no subjects. Check its value against the table.")
