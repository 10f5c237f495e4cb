"""Table columns as features or confounds, joined to the cohort by ID."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from svmclass.arrays import Floats
from svmclass.data.cohort.joins import join_table
from svmclass.data.cohort.roster import Roster
from svmclass.errors import InputError
from svmclass.io.identifiers import SITE_NAME
from svmclass.io.names import Names, find_name, matching
from svmclass.io.records import load_record
from svmclass.io.tables.numerals import comparable, level_key
from svmclass.io.tables.table import Table, read_table
from svmclass.limits import MAX_COLUMNS, check_limit
from svmclass.options.catalogue import Options
from svmclass.options.spelling import advice
from svmclass.svm.preprocessing.coding import Columns
from svmclass.words import listed

Typed = tuple[Floats, tuple[str, ...]]
_DECORATED_NUMBER = re.compile(r"\W{0,2}\d+([.,]\d+)?[^\d]{0,6}")  # 45%, 54 kg, (0.16), <5
_MAX_GRADES = 8  # such as the stages 1a to 4b


@dataclass(frozen=True)
class SourceColumn:
    """A column of some table, and where each of the roster's rows is in that table."""

    table: Table
    column: int
    row_of: dict[int, int]

    @property
    def name(self) -> str:
        """As its table has it."""
        return self.table.header[self.column]

    @property
    def long_name(self) -> str:
        """With its table's name, for where two tables share a column's."""
        return f"{self.table.path.stem}:{self.name}"

    def typed(self, rows: list[int], as_text: bool | None) -> Typed:
        """Its values and levels for these rows of the roster."""
        self.table.column(self.name, "")  # refuses a name that two columns share
        return self.table.typed(self.column, list(map(self.row_of.__getitem__, rows)), as_text)


@dataclass(frozen=True)
class Confounds:
    """What ``confounds.npz`` holds."""

    subject_ids: tuple[str, ...]
    columns: Columns


def cohort_columns(roster: Roster, columns: Sequence[int]) -> list[SourceColumn]:
    """Columns of the cohort's own table."""
    everyone = {row: row for row in range(len(roster.ids))}
    return [SourceColumn(roster.table, column, everyone) for column in dict.fromkeys(columns)]


def described_columns(
    roster: Roster, joined: Sequence[SourceColumn], rows: list[int]
) -> Columns | None:
    """``--describe``, from any table. Values may be missing."""
    offered, typed = [*cohort_columns(roster, range(len(roster.table.header))), *joined], {}
    names = [column.name for column in offered]
    for glob in roster.options.describe:
        with roster.faults.collect():
            for k in matching(glob, names) or [roster.table.column(glob, "--describe")]:
                if k not in roster.id_columns and names[k] not in typed:
                    as_text = bool(_as_categories(roster, [offered[k]], rows))
                    typed[names[k]] = offered[k].typed(rows, as_text or None)
    return Columns.of(typed)


def joined_columns(roster: Roster, table: Table) -> list[SourceColumn]:
    """``--table``: every column but those of IDs and row numbers."""
    roster.tables.append(table)
    join = join_table(roster, table)
    roster.joined_by += [table.header[column] for column in join.id_columns]
    columns = (k for k in range(len(table.header)) if k not in join.id_columns)
    return [SourceColumn(table, column, join.row_of) for column in columns]


def _as_categories(roster: Roster, offered: Sequence[SourceColumn], rows: list[int]) -> set[int]:
    """Return the positions of the columns whose numbers are codes, by their names or as asked."""
    names = [column.name for column in offered]
    found = {k for glob in roster.options.categorical for k in matching(glob, names)}
    for position, column in enumerate(offered):
        if position in found or not SITE_NAME.search(column.name):
            continue
        cells = column.table.peek(column.column, [column.row_of[row] for row in rows])
        codes = {level_key(cell) for cell in cells if cell is not None}
        if codes and all(re.fullmatch(r"-?\d+", code) for code in codes):
            found.add(position)
            if len(codes) > 2:
                roster.notes.append(
                    f"The {len(codes)} whole numbers in {column.name} are taken for categories, "
                    "by its name. If they are a quantity, rename the column."
                )
    return found


def confound_column(
    roster: Roster, name: str, option: str, joined: Sequence[SourceColumn]
) -> SourceColumn:
    """From the cohort's table or, if that lacks it, from another. Every subject needs a value."""
    elsewhere = [joined[k] for k in find_name(name, [column.name for column in joined])]
    if roster.table.has(name) or not elsewhere:
        column = cohort_columns(roster, [roster.table.column(name, option)])[0]
    else:
        column = elsewhere[0]
    rows = [row for row in roster.rows if row in column.row_of]
    cells = column.table.cells(column.column, [column.row_of[row] for row in rows])
    for other in () if roster.table.has(name) else elsewhere[1:]:
        shared = [row for row in rows if row in other.row_of]
        if not _same(column.typed(shared, None), other.typed(shared, None)):
            raise InputError(
                f"{option}: {name!r} differs between {column.table.title} and {other.table.title}. "
                "Keep it in one."
            )
    for row, cell in zip(rows, cells, strict=True):
        if cell is None:
            roster.lacks(row, f"a value of {column.name}")
    return column


def read_columns(
    roster: Roster, offered: list[SourceColumn], rows: list[int], site: str | None = None
) -> Columns | None:
    """Type the columns on these rows. Those that tables share are kept once if they agree."""
    check_limit(len(offered), MAX_COLUMNS, "columns", "Choose fewer, or give them as images.")
    names = [column.name for column in offered]
    sites = find_name(site, names) if site else []
    as_text = {*sites, *_as_categories(roster, offered, rows)}
    by_name: dict[str, list[tuple[SourceColumn, Typed]]] = defaultdict(list)
    for position, column in enumerate(offered):
        with roster.faults.collect():
            typed = column.typed(rows, position in as_text or None)
            if position in sites and len(typed[1]) > len(rows) / 2:
                raise InputError(
                    f"--harmonise needs a column of sites, and {column.name!r} has "
                    f"{len(typed[1])} values among {len(rows)} subjects. For a quantity, use "
                    "--confound with --adjust."
                )
            _check_usable(column, typed, position in as_text)
            if not any(_same(typed, other) for _, other in by_name[column.name]):
                by_name[column.name].append((column, typed))
    columns = [
        (name if len(found) == 1 else column.long_name, typed)
        for name, found in by_name.items()
        for column, typed in found
    ]
    if len(dict(columns)) < len(columns):
        roster.faults.append("Two tables of one name have columns of one name. Rename a table.")
    return Columns.of(dict(columns))


def read_as_trained(
    roster: Roster, offered: list[SourceColumn], trained: Columns, rows: list[int]
) -> Columns | None:
    """The columns that a model needs, by name, each of the type that it had in training."""
    names = Names(column.name for column in offered)
    long_names = Names(column.long_name for column in offered)
    columns, absent = {}, []
    for name, levels in zip(trained.names, trained.levels, strict=True):
        with roster.faults.collect():
            found = [offered[k] for k in names.find(name) or long_names.find(name)]
            typed = [column.typed(rows, bool(levels)) for column in found]
            if not found:
                absent.append(name)
            elif all(_same(typed[0], other) for other in typed):
                columns[name] = typed[0]
            else:
                tables = listed(column.table.title for column in found)
                raise InputError(f"Column {name!r} differs between {tables}. Keep it in one.")
    if absent:
        roster.faults.append(
            f"The model needs columns that were not found: {listed(absent)}. Add them to TABLE, "
            "or give their file with --table or their folder with --subjects-dir."
        )
    return Columns.of(columns)


def _same(first: Typed, second: Typed) -> bool:
    levels = [list(map(level_key, names)) for names in (first[1], second[1])]
    return levels[0] == levels[1] and np.array_equal(first[0], second[0], equal_nan=True)


def _check_usable(column: SourceColumn, typed: Typed, categorical: bool) -> None:
    values, levels = typed
    if not levels and not np.isnan(values).all():
        return
    decorated = [level for level in levels if _DECORATED_NUMBER.fullmatch(level)]
    if not categorical and len(decorated) > max(_MAX_GRADES, len(levels) / 2):
        examples = [level for level in decorated if isinstance(comparable(level), str)] or levels
        raise InputError(
            f"{column.table.title}: column {column.name!r} has numbers with units or other marks "
            f"({listed(examples, 3)}). Save plain numbers or, for categories, add "
            f"{advice('categorical', column.name)}."
        )
    known = np.count_nonzero(~np.isnan(values))
    if known == 0:
        problem = "is empty for these subjects"
    elif len(levels) > 2 and len(levels) >= 0.8 * known:
        problem = f"is text with a different value in nearly every row ({listed(levels, 3)})"
    else:
        return
    raise InputError(
        f"{column.table.title}: column {column.name!r} {problem}, so nothing can be learned from "
        f"it. Leave it out, or add {advice('drop_columns', column.name)}."
    )


def columns_for(paths: Sequence[Path], subject_ids: Sequence[str]) -> Columns | None:
    """Tables with IDs in their first column, in the order of ``subject_ids``."""
    roster = Roster.of_ids(subject_ids, Path("subject_ids"), Options())
    offered = [column for path in paths for column in joined_columns(roster, read_table(path))]
    roster.settle()
    roster.faults.raise_any()
    columns = read_columns(roster, offered, roster.rows)
    roster.faults.raise_any()
    return columns


def read_confounds(path: Path, subject_ids: Sequence[str]) -> Columns:
    """A file from `ReadCohort`, or any table of IDs and confounds."""
    if path.suffix == ".npz":
        record = load_record(path, Confounds)
        check_same_subjects(path, record.subject_ids, subject_ids)
        return record.columns
    columns = columns_for([path], subject_ids)
    if columns is None:
        raise InputError(f"{path} must have IDs, then a column for each confound.")
    if gaps := [
        f"{columns.names[k]} of {subject_ids[row]}"
        for row, k in np.argwhere(np.isnan(columns.values))
    ]:
        raise InputError(f"{path} lacks {listed(gaps)}. Every subject needs every confound.")
    return columns


def check_same_subjects(path: Path, found: Sequence[str], wanted: Sequence[str]) -> None:
    """Refuse a file that was made for other subjects."""
    if tuple(found) != tuple(wanted):
        raise InputError(f"{path} is for other subjects, or another order. Use one cohort's files.")
