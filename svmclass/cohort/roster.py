"""Which rows of the cohort table take part, and why the others do not."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path

from svmclass.errors import Faults
from svmclass.io.identifiers import bare_id, match_ids
from svmclass.io.tables import Table, tidy
from svmclass.options.catalogue import Options
from svmclass.options.spelling import advice
from svmclass.words import counted, joined, listed


class Roster:
    """Gathers faults rather than raising them, so that one run reports them all."""

    def __init__(self, table: Table, options: Options) -> None:
        self.table, self.options = table, options
        self.id_column = table.id_column(options.id)
        self.ids = [row[self.id_column] for row in table.rows]
        self.left_out: dict[int, str] = {}
        self.causes: dict[int, str] = {}  # where the reason has a subject's particulars
        self._lacking: dict[int, dict[str, str]] = defaultdict(dict)
        self.routes: dict[int, str] = {}
        self.unlisted: dict[str, str] = {}  # subjects with data but no row
        self.faults, self.warnings = Faults(), list(table.warnings)
        self.notes: list[str] = []

    @classmethod
    def of_ids(cls, ids: Sequence[str], origin: Path, options: Options) -> "Roster":
        """For subjects who come with no table."""
        lines = list(range(1, len(ids) + 1))
        return cls(Table(origin, [options.id or "subject"], [[i] for i in ids], lines), options)

    @property
    def rows(self) -> list[int]:
        """Those that still take part."""
        return [row for row in range(len(self.ids)) if row not in self.left_out]

    def lacks(self, row: int, what: object, kind: str | None = None) -> None:
        """Note something that a subject lacks. ``kind`` is the same for all who lack its like."""
        self._lacking[row][str(what)] = kind or str(what)

    def exclude(self) -> None:
        """Apply ``--exclude``."""
        for given in self.options.exclude:
            found = match_ids([tidy(given)], self.ids)[tidy(given)]
            if len(found) != 1:
                self.faults.append(
                    f"--exclude {given}: "
                    + (f"could be {listed(found)}" if found else f"not an ID in {self.table.path}")
                    + ". Give the ID as the table has it."
                )
            for row in self.rows:
                if [self.ids[row]] == found:
                    self.left_out[row] = "--exclude"

    def check_ids(self) -> None:
        """Note IDs that are missing, repeated or suspiciously alike."""
        lines, spellings = defaultdict(list), defaultdict(set)
        for row in self.rows:
            if subject := self.ids[row]:
                lines[subject].append(self.table.lines[row])
                spellings[bare_id(subject)].add(subject)
            else:
                self.lacks(row, "an ID")
        for subject, found in lines.items():
            if len(found) > 1:
                self.faults.append(
                    f"{self.table.path}: duplicate ID {subject} in column "
                    f"{self.table.header[self.id_column]!r}, on lines {listed(found)}. Correct the "
                    f"table, choose another column with --id, or add {advice('exclude', subject)}."
                )
        if alike := [" and ".join(sorted(ids)) for ids in spellings.values() if len(ids) > 1]:
            self.warnings.append(
                f"These IDs may be one subject twice: {listed(alike)}. If so, --exclude one."
            )

    def join(self, available: Iterable[str], where: str) -> dict[int, str]:
        """Each row's ID as ``where`` spells it. Rows that it lacks are absent."""
        available = set(available)
        matches = match_ids(self.ids, available)
        spelled = {}
        for row in self.rows:
            found = matches[self.ids[row]]
            if len(found) == 1:
                spelled[row] = found[0]
            elif found:
                self.faults.append(
                    f"Subject {self.ids[row]} has no certain match in {where}: "
                    f"{listed(sorted(set(found)))} could be it or another. Spell the IDs alike."
                )
        if respelled := [
            f"{self.ids[r]} as {to}" for r, to in spelled.items() if to != self.ids[r]
        ]:
            self.notes.append(
                f"Matched {counted(len(respelled), 'ID')} spelled differently in {where}: "
                f"{listed(respelled, 4)}."
            )
        if over := sorted(available.difference(*matches.values())):
            self.unlisted |= dict.fromkeys(over, f"no row in {self.table.path.name}")
            self.notes.append(
                f"Left over in {where}, with no row in {self.table.path.name}: {listed(over, 6)}."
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

    def settle(self) -> None:
        """Leave out those who lack something: a fault, unless ``--skip-missing``."""
        names = {row: self.ids[row] or f"on line {self.table.lines[row]}" for row in self._lacking}
        lacks = {row: listed(self._lacking[row], 4) for row in self.rows if row in names}
        if lacks and len(lacks) == len(self.rows):
            row = next(iter(lacks))
            self.faults.append(
                f"Every subject lacks something; subject {names[row]}, for one, lacks {lacks[row]}."
                " Check --id and the options that name the files. (--skip-missing leaves nobody.)"
            )
        elif not self.options.skip_missing:
            self.faults += [
                f"Subject {names[row]} lacks {what}. Supply it, or use --skip-missing."
                for row, what in lacks.items()
            ]
        elif lacks:
            self.warnings.append(
                f"--skip-missing left out {counted(len(lacks), 'subject')}: "
                f"{listed(names[row] for row in lacks)}. An analysis saves why in subjects.tsv."
            )
        self.left_out |= {row: f"lacks {what}" for row, what in lacks.items()}
        self.causes |= {
            row: f"lacks {joined(dict.fromkeys(self._lacking[row].values()))}" for row in lacks
        }
