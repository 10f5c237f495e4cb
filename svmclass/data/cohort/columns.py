"""Table columns as features or confounds, joined to the cohort by ID."""

import re
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np

from svmclass.arrays import Floats
from svmclass.data.cohort.joins import join_table
from svmclass.data.cohort.roster import Roster
from svmclass.errors import InputError
from svmclass.io.identifiers import SITE_NAME
from svmclass.io.names import Names, find_name, matching
from svmclass.io.records import load_record
from svmclass.io.tables.numerals import comparable, level_key
from svmclass.io.tables.reading import read_table
from svmclass.io.tables.table import Table
from svmclass.limits import MAX_COLUMNS, check_limit
from svmclass.options.catalogue import Options
from svmclass.options.spelling import advice, option
from svmclass.svm.preprocessing.coding import Columns
from svmclass.words import listed

_DECORATED_NUMBER = re.compile(r"\W{0,2}\d+([.,]\d+)?[^\d]{0,6}")  # 45%, 54 kg, (0.16), <5
_MAX_GRADES = 8  # so few decorated numbers may be categories, such as the stages 1a to 4b


class TypedColumn(NamedTuple):
    """A column's cells, read as numbers or as categories."""

    values: Floats  # (n_subjects,): numbers, or positions in `levels`; NaN where missing
    levels: tuple[str, ...]  # empty for a numeric column

    def equals(self, other: "TypedColumn") -> bool:
        """Return whether two columns hold the same values, however their levels are spelled."""
        if list(map(level_key, self.levels)) != list(map(level_key, other.levels)):
            return False
        return np.array_equal(self.values, other.values, equal_nan=True)


@dataclass(frozen=True)
class SourceColumn:
    """A column of some table, and where each of the roster's rows is in that table."""

    table: Table
    column: int
    row_of: dict[int, int]

    @property
    def name(self) -> str:
        """The column's name in its table's header."""
        return self.table.header[self.column]

    @property
    def home(self) -> Table:
        """The table in which the user keeps the column, for messages to name."""
        return self.table.home_of(self.column)[0]

    @property
    def long_name(self) -> str:
        """The column's name as ``table:column``, for when two tables have columns of one name."""
        return f"{self.home.given_name or self.home.path.stem}:{self.name}"

    def typed(self, rows: list[int], as_text: bool | None) -> TypedColumn:
        """Read the column for some rows of the roster.

        It is read as categories if ``as_text``, as numbers if that is False, and by what its cells
        look like if that is None.
        """
        self.table.column(self.name, "")  # refuses a name that two columns share
        table_rows = list(map(self.row_of.__getitem__, rows))
        return TypedColumn(*self.table.typed(self.column, table_rows, as_text))


@dataclass(frozen=True)
class Confounds:
    """The content of ``confounds.npz``: the subjects' IDs, and their values of each confound."""

    subject_ids: tuple[str, ...]
    columns: Columns


def cohort_columns(roster: Roster, columns: Sequence[int]) -> list[SourceColumn]:
    """Return the columns at these positions in the cohort's own table, each once."""
    same_rows = {row: row for row in range(len(roster.ids))}
    return [SourceColumn(roster.table, column, same_rows) for column in dict.fromkeys(columns)]


def joined_columns(roster: Roster, table: Table) -> list[SourceColumn]:
    """Join a table to the cohort by ID, and return all its columns but IDs and row numbers."""
    roster.tables.append(table)
    join = join_table(roster, table)
    roster.join_column_names += [table.header[column] for column in join.id_columns]
    columns = (k for k in range(len(table.header)) if k not in join.id_columns)
    return [SourceColumn(table, column, join.row_of) for column in columns]


def described_columns(
    roster: Roster, joined: Sequence[SourceColumn], rows: list[int]
) -> Columns | None:
    """Read the columns of ``--describe``, from the cohort's table or among the ``joined`` columns.

    Values may be missing. The result is None if there are no such columns.
    """
    offered = [*cohort_columns(roster, range(len(roster.table.header))), *joined]
    names = [column.name for column in offered]
    typed = {}
    for glob in roster.options.describe:
        with roster.faults.collect():
            positions = matching(glob, names) or [roster.table.column(glob, option("describe"))]
            for position in positions:
                column = offered[position]
                if position not in roster.id_columns and column.name not in typed:
                    as_text = True if _categorical_positions(roster, [column], rows) else None
                    typed[column.name] = column.typed(rows, as_text)
    return Columns.of(typed)


def _categorical_positions(
    roster: Roster, offered: Sequence[SourceColumn], rows: list[int]
) -> set[int]:
    """Return the positions of the columns whose numbers are to be read as category codes.

    They are those of ``--categorical``, and those that are named like a site and hold integers.
    """
    names = [column.name for column in offered]
    positions = {k for glob in roster.options.categorical for k in matching(glob, names)}
    for position, column in enumerate(offered):
        if position in positions or not SITE_NAME.search(column.name):
            continue
        cells = column.table.peek(column.column, [column.row_of[row] for row in rows])
        codes = {level_key(cell) for cell in cells if cell is not None}
        if codes and all(re.fullmatch(r"-?\d+", code) for code in codes):
            positions.add(position)
            if len(codes) > 2:
                roster.notes.append(
                    f"The {len(codes)} whole numbers in {column.name} are taken for categories, "
                    "by its name. If they are a quantity, rename the column."
                )
    return positions


def confound_column(
    roster: Roster, name: str, asked_by: str, joined: Sequence[SourceColumn]
) -> SourceColumn:
    """Find a confound's column, and note in the roster the subjects who have no value in it.

    Parameters
    ----------
    roster : Roster
        The cohort. Its own table is searched first.
    name : str
        The confound's name.
    asked_by : str
        What a fault calls the option or model that needs the confound.
    joined : sequence of SourceColumn
        The columns of other tables. If several have the name, their values must agree.

    Returns
    -------
    SourceColumn
        The confound's column.
    """
    candidates = [joined[k] for k in find_name(name, [column.name for column in joined])]
    if roster.table.has(name) or not candidates:
        position = roster.table.column(name, asked_by)
        # The cohort's own column outranks a table of features. One that was joined does not.
        rivals = candidates if roster.table.origin(position) else []
        candidates = [*cohort_columns(roster, [position]), *rivals]
    column, *others = candidates
    rows = [row for row in roster.rows if row in column.row_of]
    cells = column.table.cells(column.column, [column.row_of[row] for row in rows])
    for other in others:
        shared_rows = [row for row in rows if row in other.row_of]
        if not column.typed(shared_rows, None).equals(other.typed(shared_rows, None)):
            raise InputError(
                f"{asked_by}: {name!r} differs between {column.home.title} and "
                f"{other.home.title}. Keep it in one."
            )
    for row, cell in zip(rows, cells, strict=True):
        if cell is None and column.table is roster.table:
            roster.note_empty_cell(row, column.column)
        elif cell is None:
            roster.note_lack(row, f"a value of {column.name}")
    return column


def read_columns(
    roster: Roster, offered: list[SourceColumn], rows: list[int], site: str | None = None
) -> Columns | None:
    """Read columns as numbers or categories, and add a fault for any that cannot be used.

    Parameters
    ----------
    roster : Roster
        The cohort, which gathers the faults.
    offered : list of SourceColumn
        The columns to read. One that several tables have is kept once if they agree, and
        otherwise once for each, under its `long_name`.
    rows : list of int
        The rows of the roster to read.
    site : str, optional
        The name of the column that is harmonised, which is always read as categories.

    Returns
    -------
    Columns or None
        Values of shape (len(rows), n_columns), or None if there are no columns.
    """
    check_limit(len(offered), MAX_COLUMNS, "columns", "Choose fewer, or give them as images.")
    names = [column.name for column in offered]
    site_positions = find_name(site, names) if site else []
    categorical = {*site_positions, *_categorical_positions(roster, offered, rows)}
    versions_of: dict[str, list[tuple[SourceColumn, TypedColumn]]] = defaultdict(list)
    for position, column in enumerate(offered):
        with roster.faults.collect():
            typed = column.typed(rows, True if position in categorical else None)
            if position in site_positions and len(typed.levels) > len(rows) / 2:
                raise InputError(
                    f"{option('harmonise')} needs a column of sites, and {column.name!r} has "
                    f"{len(typed.levels)} values among {len(rows)} subjects. For a quantity, use "
                    f"{option('confound')} with {option('adjust', True)}."
                )
            _check_usable(column, typed, position in categorical)
            if not any(typed.equals(other) for _, other in versions_of[column.name]):
                versions_of[column.name].append((column, typed))
    named = [
        (name if len(versions) == 1 else column.long_name, typed)
        for name, versions in versions_of.items()
        for column, typed in versions
    ]
    if len(dict(named)) < len(named):
        roster.faults.append(
            "Two tables of one name have columns of one name. Name them, as in "
            f"{option('table', 'NAME=FILE')}."
        )
    return Columns.of(dict(named))


def read_as_trained(
    roster: Roster, offered: list[SourceColumn], trained: Columns, rows: list[int]
) -> Columns | None:
    """Read the columns that a saved model needs, each with the type that it had in training.

    They are found among ``offered`` by the names in ``trained``. One that is absent is a fault.
    """
    names = Names(column.name for column in offered)
    long_names = Names(column.long_name for column in offered)
    typed = {}
    absent = []
    for name, levels in zip(trained.names, trained.levels, strict=True):
        with roster.faults.collect():
            columns = [offered[k] for k in names.find(name) or long_names.find(name)]
            versions = [column.typed(rows, bool(levels)) for column in columns]
            if not columns:
                absent.append(name)
            elif all(map(versions[0].equals, versions)):
                typed[name] = versions[0]
            else:
                tables = listed(column.home.title for column in columns)
                raise InputError(f"Column {name!r} differs between {tables}. Keep it in one.")
    if absent:
        roster.faults.append(
            f"The model needs columns that were not found: {listed(absent)}. Add them to TABLE, "
            f"or give their file with {option('table')} or their folder with "
            f"{option('subjects_dir')}."
        )
    return Columns.of(typed)


def origins_of(
    offered: Sequence[SourceColumn], features: Columns | None
) -> dict[str, SourceColumn]:
    """Return the column that each feature was read from. Of equal copies, it is the first."""
    names = set(features.names if features else ())
    origins: dict[str, SourceColumn] = {}
    for column in offered:
        for name in names & {column.name, column.long_name}:
            origins.setdefault(name, column)
    return origins


def counts_by_table(origins: Mapping[str, SourceColumn]) -> dict[str, int]:
    """Return how many of the features each named table gave."""
    names = (column.table.given_name for column in origins.values())
    return dict(Counter(filter(None, names)))


def split_by_origin(
    roster: Roster, origins: Mapping[str, SourceColumn]
) -> tuple[tuple[str, ...], dict[str, tuple[str, ...]]]:
    """Return the features that ``--columns`` chose, and the others by their tables' names.

    It chooses the cohort's own columns, and any other table's that it names in full.
    """
    named_in_full = Names(roster.options.columns)
    chosen = []
    by_table = defaultdict(list)
    for name, column in origins.items():
        if column.table is roster.table or named_in_full.find(column.name):
            chosen.append(name)
        else:
            by_table[column.table.given_name or column.table.path.stem].append(name)
    return tuple(chosen), {table: tuple(names) for table, names in by_table.items()}


def _check_usable(column: SourceColumn, typed: TypedColumn, is_categorical: bool) -> None:
    """Refuse a column that is empty, is free text, or has numbers with units such as "54 kg"."""
    values, levels = typed
    if not levels and not np.isnan(values).all():
        return
    decorated = [level for level in levels if _DECORATED_NUMBER.fullmatch(level)]
    if not is_categorical and len(decorated) > max(_MAX_GRADES, len(levels) / 2):
        examples = [level for level in decorated if isinstance(comparable(level), str)] or levels
        raise InputError(
            f"{column.home.title}: column {column.name!r} has numbers with units or other marks "
            f"({listed(examples, 3)}). Save plain numbers or, for categories, add "
            f"{advice('categorical', column.name)}."
        )
    n_known = np.count_nonzero(~np.isnan(values))
    if n_known == 0:
        problem = "is empty for these subjects"
    elif len(levels) > 2 and len(levels) >= 0.8 * n_known:
        problem = f"is text with a different value in nearly every row ({listed(levels, 3)})"
    else:
        return
    raise InputError(
        f"{column.home.title}: column {column.name!r} {problem}, so nothing can be learned from "
        f"it. Leave it out, or add {advice('drop_columns', column.name)}."
    )


def columns_for(paths: Sequence[Path], subject_ids: Sequence[str]) -> Columns | None:
    """Read tables that have a column of IDs, and return their other columns for these subjects.

    The rows are in the order of ``subject_ids``. A subject who has no row is refused.
    """
    roster = Roster.of_ids(subject_ids, Path("subject_ids"), Options())
    offered = [column for path in paths for column in joined_columns(roster, read_table(path))]
    roster.leave_out_lacking()
    roster.faults.raise_any()
    columns = read_columns(roster, offered, roster.rows)
    roster.faults.raise_any()
    return columns


def read_confounds(path: Path, subject_ids: Sequence[str]) -> Columns:
    """Read the subjects' confounds, in the order of ``subject_ids``, and refuse a missing value.

    The file is either ``confounds.npz`` from `ReadCohort`, or any table of IDs and confounds.
    """
    if path.suffix == ".npz":
        record = load_record(path, Confounds)
        check_same_subjects(path, record.subject_ids, subject_ids)
        return record.columns
    columns = columns_for([path], subject_ids)
    if columns is None:
        raise InputError(f"{path} must have IDs, then a column for each confound.")
    missing = [
        f"{columns.names[column]} of {subject_ids[row]}"
        for row, column in np.argwhere(np.isnan(columns.values))
    ]
    if missing:
        raise InputError(f"{path} lacks {listed(missing)}. Every subject needs every confound.")
    return columns


def check_same_subjects(
    path: Path, ids_in_file: Sequence[str], expected_ids: Sequence[str]
) -> None:
    """Refuse a file that was made for other subjects, or for these in another order."""
    if tuple(ids_in_file) != tuple(expected_ids):
        raise InputError(f"{path} is for other subjects, or another order. Use one cohort's files.")
