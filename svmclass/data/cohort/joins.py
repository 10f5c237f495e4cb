"""Finding each subject's row in another table, by the column that holds the cohort's IDs."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from svmclass.data.cohort.roster import Roster, joined_id, no_header
from svmclass.errors import InputError
from svmclass.io.identifiers import IdFinder, bare_id, match_ids
from svmclass.io.names import find_name
from svmclass.io.tables import id_columns
from svmclass.io.tables.table import Table
from svmclass.options.spelling import advice
from svmclass.words import listed

_MAX_CHECKED = 5  # of the columns that both tables have


@dataclass(frozen=True)
class _Key:
    """One way to pair the cohort's rows with a table's."""

    columns: tuple[int, ...]
    cohort_ids: Sequence[str]  # for each row of the cohort: its person, or its visit
    table_ids: Sequence[str]  # for each row of the table: its cell, or the ID found inside it
    is_inside_names: bool = False
    unclear: dict[int, list[str]] = field(default_factory=dict)  # rows that hold several IDs

    @cached_property
    def rows_of(self) -> dict[str, list[int]]:
        """The table's rows for each of its IDs."""
        rows = defaultdict(list)
        for row, subject in enumerate(self.table_ids):
            if subject:
                rows[subject].append(row)
        return rows

    @cached_property
    def pairs(self) -> dict[int, list[int]]:
        """The table's rows for each row of the cohort that has any."""
        matches = match_ids(self.cohort_ids, self.rows_of)
        return {
            row: self.rows_of[matches[subject][0]]
            for row, subject in enumerate(self.cohort_ids)
            if matches[subject]
        }

    @property
    def reach(self) -> int:
        """How many of the cohort's rows it finds."""
        return len(self.pairs) + len(self.unclear)

    def agrees_with(self, other: "_Key") -> bool:
        """Return whether the two give no subject different rows."""
        shared = self.pairs.keys() & other.pairs.keys()
        return all({*self.pairs[row]} & {*other.pairs[row]} for row in shared)


@dataclass(frozen=True)
class Join:
    """A table's row for each row of the cohort that has one, and its columns that are IDs."""

    row_of: dict[int, int]
    id_columns: frozenset[int]


def join_table(roster: Roster, table: Table) -> Join:
    """Pair the rows. Subjects without one are marked as lacking it; doubt raises `InputError`."""
    key, rivals = _choose_key(roster, table)
    table.used_columns.update(key.columns)
    _tell_key(roster, table, key)
    spelled = roster.join(key.rows_of, table.name, key.cohort_ids, table)
    row_of = {}
    repeated = {}
    for row in roster.rows:
        if row not in spelled:
            roster.lacks(row, f"a row in {table.title}", f"a row in {table.name}")
            continue
        found = key.rows_of[spelled[row]]
        row_of[row] = found[0]
        if len(found) > 1:
            repeated[spelled[row]] = table.place(*found)
    if repeated:
        named = listed((f"{subject}, on {place}" for subject, place in repeated.items()), 3)
        way_out = (
            "If the rows are visits, keep one a subject, or give both tables a column of visits "
            "and name it with a second --id."
            if 2 * len(repeated) > len(set(spelled.values()))
            else "Correct it, or --exclude the subject."
        )
        roster.faults.append(f"{table.title}: duplicate ID {named}. {way_out}")
    roster.faults += _contradictions(roster, table, key, row_of)
    counters = {
        column
        for column in _first_and_named(roster, table)
        if id_columns.is_row_counter(table, column) or id_columns.numbers_rows(table, column)
    }
    return Join(row_of, frozenset({*key.columns, *rivals, *counters}))


def _choose_key(roster: Roster, table: Table) -> tuple[_Key, list[int]]:
    """Return the key, and the other columns that hold the cohort's IDs too."""
    names = [roster.table.header[column] for column in roster.id_columns]
    if len(names) > 1 and all(map(table.has, names)):
        columns = tuple(table.column(name, "--id") for name in names)
        cells = [joined_id([row[k] for k in columns]) for row in table.rows]
        return _Key(columns, roster.full_ids, cells), []
    if names[0] == table.header[0] == id_columns.FRAME_INDEX:
        return _key_of(roster, table, 0), []
    if match_ids([table.header[0]], roster.people)[table.header[0]]:
        raise InputError(no_header(table, table.header[0]))
    keys = [_key_of(roster, table, column) for column in _candidates(roster, table)]
    has_second = any(key.columns == (1,) for key in keys)
    if len(table.header) > 1 and not has_second and id_columns.is_row_counter(table, 0):
        # Row numbers push the IDs into second place. So many ages would not match by chance.
        second = _key_of(roster, table, 1)
        is_whole = second.reach >= 0.9 * len(roster.ids) and id_columns.tells_rows_apart(table, 1)
        if is_whole and not id_columns.is_row_counter(table, 1):
            keys.append(second)
    most = max((key.reach for key in keys), default=0)
    if not most:
        raise InputError(_no_ids(roster, table))
    keys = sorted((key for key in keys if 2 * key.reach > most), key=lambda key: -key.reach)
    return _least_doubtful(roster, table, keys), [key.columns[0] for key in keys]


def _first_and_named(roster: Roster, table: Table) -> list[int]:
    """Return the columns whose place or name lets them hold IDs, the likeliest first."""
    as_cohort = find_name(roster.table.header[roster.id_columns[0]], table.header)
    named = [
        k
        for k, name in enumerate(table.header)
        if id_columns.is_named_as_ids(name) or id_columns.is_named_as_counter(name)
    ]
    return [*dict.fromkeys([*as_cohort, *named, 0])]


def _candidates(roster: Roster, table: Table) -> Iterator[int]:
    """Yield the columns that may hold IDs. Numbers elsewhere, such as ages, match by chance."""
    likely = _first_and_named(roster, table)
    text = [k for k in range(len(table.header)) if id_columns.holds_text(table, k)]
    for column in dict.fromkeys([*likely, *text]):
        is_given = bool(find_name(table.header[column], roster.options.id))
        if is_given or not id_columns.is_row_counter(table, column):
            yield column


def _key_of(roster: Roster, table: Table, column: int) -> _Key:
    """Read a column's cells as IDs or, if few of them are, as names with an ID inside."""
    cells = [row[column] for row in table.rows]
    # The table may have a row for each visit, or one for each person.
    forms = (roster.ids, roster.people, roster.full_ids)
    whole = max((_Key((column,), ids, cells) for ids in forms), key=lambda key: key.reach)
    if 2 * whole.reach > len(roster.ids) or not id_columns.holds_text(table, column):
        return whole
    inside = _key_inside(column, cells, roster.full_ids)
    # A person's name must not give one visit the row of another.
    names_visits = inside.reach or any("ses-" in cell for cell in cells)
    if roster.full_ids != roster.people and not names_visits:
        inside = _key_inside(column, cells, roster.people)
    return inside if inside.reach > 2 * whole.reach else whole


def _key_inside(column: int, cells: list[str], ids: Sequence[str]) -> _Key:
    found = list(map(IdFinder(ids).inside, cells))
    table_ids = [own[0] if len(own) == 1 else cell for own, cell in zip(found, cells, strict=True)]
    unclear = {row: own for row, own in enumerate(found) if len(own) > 1}
    return _Key((column,), ids, table_ids, is_inside_names=True, unclear=unclear)


def _least_doubtful(roster: Roster, table: Table, keys: list[_Key]) -> _Key:
    """Choose among columns that each find most subjects, or refuse."""

    def name(key: _Key) -> str:
        return table.header[key.columns[0]]

    def may_be_counter(key: _Key) -> bool:
        if find_name(name(key), roster.options.id):
            return False
        is_unnamed = id_columns.is_named_as_counter(name(key))
        return is_unnamed or id_columns.counts_rows(table, key.columns[0])

    def is_respelled(key: _Key) -> bool:
        return set(key.cohort_ids).isdisjoint(key.table_ids)

    cohorts = roster.table.header[roster.id_columns[0]]
    named_alike = [key for key in keys if find_name(name(key), [cohorts])]
    if not all(map(keys[0].agrees_with, keys)):
        # A twin's or a rater's ID is among the cohort's too, but is not named as the subject's.
        own = [key for key in keys if key in named_alike or id_columns.names_people(name(key))]
        keys = own if named_alike else keys
        keys = [key for key in keys if key in named_alike or not may_be_counter(key)] or keys
        keys = [key for key in keys if not (may_be_counter(key) and is_respelled(key))] or keys
        keys = named_alike if named_alike and roster.options.id else keys
    if rival := next((key for key in keys if not keys[0].agrees_with(key)), None):
        raise InputError(
            f"{table.title}: the columns {name(keys[0])!r} and {name(rival)!r} both hold the "
            "cohort's IDs, but on different rows. Delete the one that is not the subject's own."
        )
    key = keys[0]
    if not may_be_counter(key):
        return key
    other = id_columns.other_id_column(table, key.columns[0])
    # A column that the cohort has too either confirms the join or contradicts it.
    is_unconfirmed = len(keys) == 1 and not _shared_identifiers(roster, table, key)
    names_people = id_columns.names_people(name(key)) and name(key).casefold() != "id"
    is_doubtful = is_respelled(key) or not names_people
    if other is not None and is_unconfirmed and is_doubtful:
        raise InputError(
            f"{table.title}: column {name(key)!r} may only count the rows, and "
            f"{table.header[other]!r} ({listed((row[other] for row in table.rows), 2)}) does not "
            f"hold the cohort's IDs ({listed(roster.people, 2)}). Spell the IDs as the cohort "
            f"does. If {name(key)!r} holds them after all, call it {cohorts!r} and add "
            f"{advice('id', cohorts)}."
        )
    return key


def _no_ids(roster: Roster, table: Table) -> str:
    column = id_columns.id_column(table)
    cells = listed((row[column] for row in table.rows), 2)
    is_counter = id_columns.is_row_counter(table, column)
    what = "only counts the rows, and no other holds" if is_counter else "holds none of"
    cohorts = roster.table.header[roster.id_columns[0]]
    way_out = f"Give that table a column {cohorts!r} with those IDs, or choose others with --id"
    if is_counter and table.has(cohorts):
        way_out = f"Add a column of IDs to both. If these are IDs, add {advice('id', cohorts)}"
    return (
        f"{table.title}: column {table.header[column]!r} ({cells}) {what} the cohort's IDs "
        f"({listed(roster.people, 2)}). {way_out}."
    )


def _tell_key(roster: Roster, table: Table, key: _Key) -> None:
    """Note a key that is not the usual one, and refuse cells that could be several subjects'."""
    column = key.columns[0]
    name = table.header[column]
    if key.unclear:
        row, ids = next(iter(key.unclear.items()))
        raise InputError(
            f"{table.title}, {table.place(row)}: {table.rows[row][column]!r} holds more than one "
            f"of the cohort's IDs ({listed(ids)}). Put the IDs alone in column {name!r}."
        )
    if key.is_inside_names:
        row = next(iter(key.pairs.values()))[0]
        roster.notes.append(
            f"The IDs of {table.name} were found inside its column {name!r}, such as "
            f"{key.table_ids[row]} in {table.rows[row][column]}."
        )
    elif column and len(key.columns) == 1:
        roster.notes.append(f"The IDs of {table.name} are in column {name!r}.")


def _shared_identifiers(roster: Roster, table: Table, key: _Key) -> list[tuple[int, int]]:
    """Return the places, in the cohort and the table, of other columns that could pair the rows."""
    cohort = roster.table
    is_numbered = id_columns.numbers_rows(table, key.columns[0])
    shared = []
    for ours, name in enumerate(cohort.header):
        # Measurements of one name may be of two occasions, so they only check mere numbering.
        if ours in roster.id_columns or not (is_numbered or id_columns.is_named_as_ids(name)):
            continue
        for theirs in table.names.find(name):
            sides = ((cohort, ours), (table, theirs))
            is_counter = any(id_columns.counts_rows(*side) for side in sides)
            if theirs in key.columns or is_counter or id_columns.is_named_as_counter(name):
                continue
            here, there = ({bare_id(row[k]) for row in side.rows} for side, k in sides)
            overlap = len(here & there) / min(len(here), len(there))
            if overlap > 0.5 and id_columns.tells_rows_apart(table, theirs):
                shared.append((ours, theirs))
        if len(shared) >= _MAX_CHECKED:
            break
    return shared


def _contradictions(
    roster: Roster, table: Table, key: _Key, row_of: dict[int, int]
) -> Iterator[str]:
    """Yield a fault if another column, which both tables have, pairs the rows otherwise."""
    cohort = roster.table
    for ours, theirs in _shared_identifiers(roster, table, key):
        there = [bare_id(row[theirs]) for row in table.rows]
        moved = [row for row, to in row_of.items() if bare_id(cohort.rows[row][ours]) != there[to]]
        if 2 * len(moved) > len(row_of):
            name = cohort.header[ours]
            yield (
                f"Joined by {table.header[key.columns[0]]!r}, most rows of {table.title} have "
                f"another {name!r} than in {cohort.name}. If that tells the subjects apart, add "
                f"{advice('id', name)}. If not, delete it from one table."
            )
            return
