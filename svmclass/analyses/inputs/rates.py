"""The sources of a cohort whose rows are visits, offered as each person's rates of change."""

from collections import Counter
from dataclasses import replace
from pathlib import Path

import numpy as np
from typing_extensions import override

from svmclass.data.cohort.change import Change, Visits, slopes
from svmclass.data.cohort.columns import SourceColumn, cohort_columns, read_as_trained, read_columns
from svmclass.data.cohort.odd_values import value_warnings
from svmclass.data.cohort.people import Repeats
from svmclass.data.cohort.rate_columns import fixed_columns, rate_table, visit_columns
from svmclass.data.cohort.timelines import Timelines
from svmclass.data.features.layout import Layout, Scans
from svmclass.data.sources.locate import LocatedSources
from svmclass.model.saved import SavedModel
from svmclass.options.spelling import option
from svmclass.svm.preprocessing.coding import Columns
from svmclass.words import listed

# Months in place of years make follow-up 12 times as long, and weeks in place of days 7 times less.
_MAX_FOLLOW_UP_RATIO = 6.0


class SourcesOverVisits(LocatedSources):
    """A run's sources, found for every visit and offered by person.

    The methods take rows of the roster of people. ``columns`` are as at each person's first visit,
    which is where confounds come from. The scans are those of every visit, and `gather_features`
    turns them into rates.
    """

    def __init__(self, timelines: Timelines) -> None:
        timelines.leave_out_others_visits()
        super().__init__(timelines.visits)
        self._timelines = timelines
        self._visit_columns = self.columns
        self._leave_out_incomplete_visits()
        self.columns = self._at_first_visits(self._visit_columns)

    def _leave_out_incomplete_visits(self) -> None:
        """Leave out the visits that lack something, and the people who then have only one."""
        timelines = self._timelines
        people = timelines.people
        self.roster.leave_out_lacking()
        complete = set(super().rows_with_every_file())
        for row in set(self.roster.rows) - complete:
            self.roster.left_out[row] = "a fault"
        for person in people.rows:
            if timelines.follow_up(person):
                continue
            if self.roster.options.skip_missing:
                people.note_lack(person, "two whole visits")
            else:  # What the visits lack is a fault already.
                people.left_out[person] = "a fault"
        timelines.recount()

    def _at_first_visits(self, columns: list[SourceColumn]) -> list[SourceColumn]:
        """Return joined columns with each person's row taken from their first visit."""
        timelines = self._timelines
        visits_of = {person: timelines.rows_of(person) for person in timelines.people.rows}
        first_visit = {person: rows[0] for person, rows in visits_of.items() if rows}
        row_of_table: dict[int, dict[int, int]] = {}
        for column in columns:
            if id(column.table) not in row_of_table:
                row_of_table[id(column.table)] = {
                    person: column.row_of[row]
                    for person, row in first_visit.items()
                    if row in column.row_of
                }
        return [replace(column, row_of=row_of_table[id(column.table)]) for column in columns]

    def _person_of(self, rows: list[int]) -> dict[int, int]:
        """Return the position in ``rows`` of each visit's person, in the table's order."""
        visits = (
            (visit, position)
            for position, person in enumerate(rows)
            for visit in self._timelines.rows_of(person)
        )
        return dict(sorted(visits))

    @override
    def repeats(self) -> list[Repeats]:
        return []

    @override
    def report(self) -> None:
        timelines = self._timelines
        timelines.leave_out_others_visits()
        super().report()
        for person in timelines.people.rows:
            routes = {self.roster.routes.get(row, "") for row in timelines.rows_of(person)}
            timelines.people.routes[person] = " and ".join(sorted(routes - {""}))

    @override
    def rows_with_every_file(self) -> list[int]:
        return self._timelines.people.rows

    @override
    def scans(self, rows: list[int]) -> Scans:
        person_of = self._person_of(rows)
        scans = super().scans(list(person_of))
        uses = Counter(
            (self.roster.ids[visit], path)
            for visit, paths in zip(person_of, scans.in_files, strict=False)
            for path in paths
        )
        if shared := [path for (_, path), count in uses.items() if count > 1]:
            self.roster.faults.append(
                f"Several visits lead to one file, such as {shared[0]}. Put the column that names "
                f"the visit in the pattern, as {{visit}}, or give it as a second {option('id')}."
            )
        return scans

    @override
    def layout(self, rows: list[int]) -> Layout:
        timelines = self._timelines
        header = self.roster.table.header
        person_of = self._person_of(rows)
        change = Change(
            over=header[timelines.time_column],
            person=header[timelines.person_column],
            from_dates=timelines.from_dates,
            label_visit=self.roster.options.label_visit if timelines.label_changes else None,
            mean_follow_up=float(f"{np.mean(list(map(timelines.follow_up, rows))):.2g}"),
        )
        visits = Visits(
            change,
            ids=tuple(map(timelines.visit_id, person_of)),
            person=np.array(list(person_of.values())),
            times=np.array([timelines.time_of[row] for row in person_of]),
            noise=np.empty(0),
        )
        fits = (slopes(visits.times[own], np.zeros((own.size, 1))) for own in visits.by_person())
        return replace(
            super().layout(list(person_of)),
            subject_ids=tuple(timelines.people.ids[row] for row in rows),
            visits=replace(visits, noise=np.concatenate([noise for _, noise in fits])),
        )

    @override
    def files_read(self, rows: list[int]) -> list[Path]:
        return super().files_read(list(self._person_of(rows)))

    def layout_with_rates(
        self, candidates: list[SourceColumn], rows: list[int], model: SavedModel | None
    ) -> Layout:
        """Return the layout of these people, with the rates of the table features.

        ``candidates`` are the columns to train on. With a ``model``, its own are read instead.
        """
        layout = self.layout(rows)
        visits = layout.visits
        assert visits is not None
        change = visits.change
        trained = model.change if model else None
        if table := self._table_by_visit(candidates, list(self._person_of(rows)), model):
            self.roster.warnings += value_warnings(table, list(visits.ids))
            by_person = visits.by_person()
            fixed = trained.fixed_columns if trained else None
            if fixed is None:
                fixed = tuple(fixed_columns(table, visits.times, by_person))
            rates, noise = rate_table(table, fixed, visits.times, by_person)
            change = replace(change, fixed_columns=fixed)
            # A column that was not measured at every visit has noisier slopes than the scans.
            noise = np.where(np.isnan(noise), visits.noise, noise)
            visits = replace(visits, change=change, noise=noise)
            layout = replace(layout, table=rates, visits=visits)
            if len(fixed) == len(table.names) and not layout.slots:
                self.roster.faults.append(
                    f"No feature has a rate of change: none of {listed(fixed)} changes between "
                    "visits, except with time itself. Check that the tables have a row a visit."
                )
        if trained:
            self._check_units(change, trained)
        self.roster.notes.append(_account_of(visits))
        return layout

    def _table_by_visit(
        self, candidates: list[SourceColumn], visit_rows: list[int], model: SavedModel | None
    ) -> Columns | None:
        """Return the table features with a row for each visit, or None if there are none."""
        roster = self.roster
        if model is None:
            columns = visit_columns(self._timelines, candidates, self._visit_columns)
            return read_columns(roster, columns, visit_rows)
        if model.table is None:
            return None
        offered = cohort_columns(roster, range(len(roster.table.header))) + self._visit_columns
        return read_as_trained(roster, offered, model.table.summary, visit_rows)

    def _check_units(self, change: Change, trained: Change) -> None:
        """Add a fault if new subjects' times seem to be in other units than training's."""
        ratio = change.mean_follow_up / trained.mean_follow_up
        if not 1 / _MAX_FOLLOW_UP_RATIO < ratio < _MAX_FOLLOW_UP_RATIO:
            self.roster.faults.append(
                f"These subjects were followed for {change.mean_follow_up:g} on average, by "
                f"{change.over}, and the model's for {trained.mean_follow_up:g}, with rates "
                f"{trained.rate_unit}. Give the times in the model's units. If they are, its "
                "rates cannot be compared with theirs."
            )


def _account_of(visits: Visits) -> str:
    """Return a note on how the visits became rates, and which visit gave the other values."""
    change = visits.change
    note = (
        f"Rates of change {change.rate_unit}, from {len(visits.ids):,} visits of "
        f"{visits.noise.size:,} people by {change.person}. Confounds come from each person's first "
        "visit that has a value"
    )
    if change.label_visit == "last":
        note += ", and the label from the last."
    else:
        note += ", and so does the label."
    if change.fixed_columns:
        note += f" So do these features, which have no rate: {listed(change.fixed_columns, 6)}."
    return note
