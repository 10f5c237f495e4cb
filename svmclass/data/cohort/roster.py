"""Which rows of the cohort table take part, and why the others do not."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from svmclass.data.cohort.margins import has_units_row, summary_rows
from svmclass.errors import Faults, InputError
from svmclass.io.identifiers import VISIT_NAME, bare_id, match_ids
from svmclass.io.names import tidy
from svmclass.io.paths import near_names
from svmclass.io.tables.id_columns import FRAME_INDEX, id_column, is_row_counter
from svmclass.io.tables.table import Table, read_table
from svmclass.options.catalogue import Options
from svmclass.options.spelling import advice
from svmclass.words import counted, joined, listed

_MAX_HINTS = 5  # each lists a folder
_UNITS, _SUMMARY = "units or descriptions", "a summary of other rows"


def joined_id(parts: Sequence[str]) -> str:
    """One ID from several columns' cells, as in ``sub-01_ses-2``; none if one is empty."""
    return "_".join(parts) if all(parts) else ""


def no_header(table: Table, subject: str) -> str:
    """The fault of a table whose first row is a subject's."""
    return (
        f"{table.title} has no header row: it starts with the subject {subject}. Add column names."
    )


def open_table(path: Path, na: Sequence[str], frames: Sequence[Table]) -> Table:
    """Return the data frame that stands for this path, or else read the file."""
    frame = next((frame for frame in frames if frame.path == path), None)
    return replace(frame, na=na) if frame else read_table(path, na)


class Roster:
    """Gathers faults rather than raising them, so that one run reports them all."""

    def __init__(self, table: Table, options: Options, frames: Sequence[Table] = ()) -> None:
        self.table, self.options, self.frames = table, options, frames
        self.id_columns = [table.column(name, "--id") for name in options.id] or [id_column(table)]
        self.has_only_row_numbers = not options.id and is_row_counter(table, self.id_columns[0])
        table.used_columns.update(self.id_columns)
        self.is_bids = (
            table.has("session_id")
            and table.header[self.id_columns[0]].casefold() == "participant_id"
        )
        if self.is_bids:
            self.id_columns = [
                *dict.fromkeys([*self.id_columns, table.column("session_id", "--id")])
            ]
        self.people = [row[self.id_columns[0]] for row in table.rows]
        self.full_ids = [joined_id([row[k] for k in self.id_columns]) for row in table.rows]
        self.ids = self.full_ids if len(options.id) > 1 else self.people
        self.left_out: dict[int, str] = {}
        self.causes: dict[int, str] = {}  # where the reason has a subject's particulars
        self.lacking: dict[int, dict[str, str]] = {}  # by row, each thing with its kind
        self._sought: dict[int, Path] = {}  # where a missing file was looked for
        self.taken: set[Path] = set()  # files and folders that are some subject's
        self.routes: dict[int, str] = {}
        self.unlisted: dict[str, str] = {}  # subjects with data but no row
        self.tables = [table]  # all that were opened, whose warnings grow as they are read
        self.regroupings: list[str] = []  # notes of rows that were found to be one person's
        self.joined_by: list[str] = []  # the other tables' columns of IDs
        self.faults, self.warnings, self.notes = Faults(), list[str](), list[str]()
        if self.id_columns[0] and not options.id and is_row_counter(table, 0):
            self.notes.append(
                f"The first column of {table.name} counts its rows, and the IDs are in "
                f"{table.header[self.id_columns[0]]!r}."
            )

    @classmethod
    def read(cls, table_file: Path, options: Options, frames: Sequence[Table] = ()) -> "Roster":
        """Open the cohort's table. Each of ``frames`` stands for the file at its path."""
        return cls(open_table(table_file, options.na, frames), options, frames)

    @classmethod
    def of_ids(
        cls, ids: Sequence[str], origin: Path, options: Options, frames: Sequence[Table] = ()
    ) -> "Roster":
        """For subjects who come with no table."""
        table = Table(origin, ["subject"], [[i] for i in ids], range(1, len(ids) + 1))
        return cls(table, replace(options, id=()), frames)

    @property
    def has_images(self) -> bool:
        """Whether any features were asked for that are no table's."""
        return bool(self.options.subjects_dir or self.options.images or self.options.stack)

    @property
    def rows(self) -> list[int]:
        """Those that still take part."""
        return [row for row in range(len(self.ids)) if row not in self.left_out]

    @property
    def margins(self) -> tuple[int, ...]:
        """The rows that are no subjects, in order."""
        return tuple(sorted(row for row, why in self.left_out.items() if why in (_UNITS, _SUMMARY)))

    def lacks(self, row: int, what: object, kind: str | None = None) -> None:
        """Note something that a subject lacks. ``kind`` is the same for all who lack its like."""
        self.lacking.setdefault(row, {})[str(what)] = kind or str(what)

    def lacks_file(self, row: int, path: Path | str, what: str | None = None) -> None:
        """Note a file or folder that is not there."""
        self.lacks(row, what or path, "a file")
        self._sought.setdefault(row, Path(path))

    def exclude(self) -> None:
        """Apply ``--exclude``, to one row's ID or to all the rows of a person.

        Rows that are no subjects go too.
        """
        for given in map(tidy, self.options.exclude):
            found = match_ids([given], {*self.people, *self.full_ids})[given]
            if len(found) != 1:
                self.faults.append(
                    f"--exclude {given}: "
                    + (f"could be {listed(found)}" if found else f"not an ID in {self.table.title}")
                    + ". Give the ID as the table has it."
                )
            for row in self.rows:
                if found in ([self.people[row]], [self.full_ids[row]]):
                    self.left_out[row] = "--exclude"
        self._leave_out_margins()

    def _leave_out_margins(self) -> None:
        table = self.table
        if 0 not in self.left_out and has_units_row(table, self.people):
            self.left_out[0] = _UNITS
            place = table.place(0)
            self.notes.append(
                f"{place[0].upper()}{place[1:]} of {table.name} holds units or descriptions "
                f"({listed(filter(None, table.rows[0]), 4)}), and is no subject."
            )
        found = sorted(summary_rows(table, self.people).items())
        if summaries := {row: name for row, name in found if row not in self.left_out}:
            self.left_out |= dict.fromkeys(summaries, _SUMMARY)
            if any(self.people[row] != name for row, name in summaries.items()):
                table.used_columns.add(0)
            named = listed(f"{name} ({table.place(row)})" for row, name in summaries.items())
            self.warnings.append(
                f"Left out of {table.name} as a summary of other rows: {named}. If one is a "
                "subject, rename it."
            )

    def take_sessions(self) -> None:
        """Where a BIDS table repeats people, each session is a subject, and each person a group."""
        people = [self.people[row] for row in self.rows]
        if self.is_bids and len(set(people)) < len(people):
            self.ids, person = self.full_ids, self.table.header[self.id_columns[0]]
            self.options = replace(self.options, group=self.options.group or person)
            self.notes.append(
                f"{len(people):,} sessions of {len(set(people)):,} people, kept together by "
                f"{self.options.group}."
            )

    def check_ids(self) -> None:
        """Note IDs that are missing, repeated or suspiciously alike."""
        lines, spellings = defaultdict(list), defaultdict(set)
        for row in self.rows:
            if subject := self.ids[row]:
                lines[subject].append(row)
                spellings[bare_id(subject)].add(subject)
            else:
                self.lacks(row, "an ID")
        commented = [row for row in self.rows if self.table.rows[row][0][:1] == "#"]
        if 0 < 2 * len(commented) < len(self.rows):
            self.warnings.append(
                f"{self.table.name}: {self.table.place(*commented)} starts with #, and still "
                "counts as a subject. To leave one out, delete the line or use --exclude."
            )
        columns = [self.table.header[column] for column in self.id_columns]
        if repeated := {subject: found for subject, found in lines.items() if len(found) > 1}:
            self.faults += self._duplicate_faults(repeated, joined(map(repr, columns)))
        if alike := [" and ".join(sorted(ids)) for ids in spellings.values() if len(ids) > 1]:
            self.warnings.append(
                f"These IDs may be one subject twice: {listed(alike)}. If so, --exclude one."
            )

    def _duplicate_faults(self, lines: dict[str, list[int]], columns: str) -> Iterator[str]:
        person, rows = self.table.header[self.id_columns[0]], self.rows
        visits = (
            name
            for k, name in enumerate(self.table.header)
            if VISIT_NAME.search(name)
            and len({(self.ids[row], self.table.rows[row][k]) for row in rows}) == len(rows)
        )
        visit = next(visits, None) if len(self.id_columns) == 1 else None
        for subject, found in lines.items():
            way_out = "Correct the table, choose another column with --id, or add "
            way_out += f"{advice('exclude', subject)}."
            if visit:
                ids = f"{advice('id', person)} {advice('id', visit)} {advice('group', person)}"
                way_out = f"If the rows are one person's visits, add {ids}. Otherwise correct it."
            where = f"in column {columns}, on {self.table.place(*found)}"
            yield f"{self.table.title}: duplicate ID {subject} {where}. {way_out}"
            if visit:
                return

    def join(
        self,
        available: Iterable[str],
        where: str,
        ids: Sequence[str] | None = None,
        table: Table | None = None,
    ) -> dict[int, str]:
        """Each row's ID as ``where`` spells it. Rows that it lacks are absent.

        ``table`` is the one that is being joined, if it is a table.
        """
        name = self.table.header[self.id_columns[0]]
        are_both_frames = table is not None and name == table.header[0] == FRAME_INDEX
        if self.has_only_row_numbers and not are_both_frames:
            raise InputError(
                f"Column {name!r} of {self.table.title} only counts its rows, so it cannot tell "
                f"who is who in {where}. Name the column of IDs with --id. If these numbers are "
                f"the IDs, add {advice('id', name)}."
            )
        available, ids = set(available), ids or self.ids
        matches = match_ids(ids, available)
        spelled = {}
        for row in self.rows:
            found = matches[ids[row]]
            if len(found) == 1:
                spelled[row] = found[0]
            elif found:
                self.faults.append(
                    f"Subject {self.ids[row]} has no certain match in {where}: "
                    f"{listed(sorted(set(found)))} could be it or another. Spell the IDs alike."
                )
        if respelled := [f"{ids[r]} as {to}" for r, to in spelled.items() if to != ids[r]]:
            self.notes.append(
                f"Matched {counted(len(respelled), 'ID')} spelled differently in {where}: "
                f"{listed(respelled, 4)}."
            )
        if over := sorted(available.difference(*matches.values())):
            if match_ids([heading := self.table.header[self.id_columns[0]]], over)[heading]:
                self.faults.append(no_header(self.table, heading))
            self.unlisted |= dict.fromkeys(over, f"no row in {self.table.name}")
            self.notes.append(
                f"Left over in {where}, with no row in {self.table.name}: {listed(over, 6)}."
            )
        return spelled

    def require(self, name: str, option: str) -> int | None:
        """A column in which every subject needs a value."""
        with self.faults.collect():
            column, rows = self.table.column(name, option), self.rows
            for row, cell in zip(rows, self.table.cells(column, rows), strict=True):
                if cell is None:
                    self.lacks(row, f"a value of {self.table.header[column]}")
            return column
        return None

    def _near(self, row: int) -> str:
        return near_names(self._sought[row], self.taken) if row in self._sought else ""

    def settle(self) -> None:
        """Leave out those who lack something: a fault, unless ``--skip-missing``."""
        names = {row: self.ids[row] or f"on {self.table.place(row)}" for row in self.lacking}
        lacks = {row: listed(self.lacking[row], 4) for row in self.rows if row in names}
        if lacks and len(lacks) == len(self.rows):
            row = next(iter(lacks))
            self.faults.append(
                f"Every subject lacks something; subject {names[row]}, for one, lacks {lacks[row]}."
                f"{self._near(row)} Check the options that name the files, and --id."
            )
        elif not self.options.skip_missing:
            self.faults += [
                f"Subject {names[row]} lacks {what}. Supply it, or use --skip-missing."
                + (self._near(row) if position < _MAX_HINTS else "")
                for position, (row, what) in enumerate(lacks.items())
            ]
        elif lacks:
            self.warnings.append(
                f"--skip-missing left out {counted(len(lacks), 'subject')}: "
                f"{listed(names[row] for row in lacks)}. An analysis saves why in subjects.tsv."
            )
        self.left_out |= {row: f"lacks {what}" for row, what in lacks.items()}
        self.causes |= {
            row: f"lacks {joined(dict.fromkeys(self.lacking[row].values()))}" for row in lacks
        }
