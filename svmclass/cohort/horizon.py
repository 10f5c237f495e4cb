"""An event with follow-up, as two classes at a horizon."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from svmclass.cohort.roster import Roster
from svmclass.errors import InputError
from svmclass.io.model import Label
from svmclass.metrics.survival import kaplan_meier_risk
from svmclass.results.two_classes import FollowUp
from svmclass.words import listed

_CENSORED = "censored before the horizon"


@dataclass(frozen=True)
class Outcomes:
    """By row, each subject's time and whether it ended in the event."""

    column: int
    horizon: float
    times: dict[int, float]
    had_event: dict[int, bool]

    @classmethod
    def read(cls, roster: Roster, given: Label, had_event: dict[int, bool]) -> Self:
        """Those with no time are absent."""
        if given.time is None:
            raise InputError("--horizon needs --time, the column of follow-up times.")
        if given.horizon is None:
            raise InputError("--time needs --horizon, in that column's units.")
        column, rows = roster.table.column(given.time, "--time"), list(had_event)
        numbers = zip(rows, roster.table.numbers(column, rows).tolist(), strict=True)
        times = {row: time for row, time in numbers if not np.isnan(time)}
        if negative := [roster.ids[row] for row, time in times.items() if time < 0]:
            raise InputError(
                f"--time {given.time} is below 0 for {listed(negative, 6)}. Correct it or, if that "
                "is a code for a missing value, give it to --na."
            )
        return cls(column, given.horizon, times, had_event)

    @property
    def truth(self) -> dict[int, bool]:
        """An event by the horizon is positive, and follow-up that reaches it negative."""
        return {
            row: self.had_event[row] and time <= self.horizon
            for row, time in self.times.items()
            if self.had_event[row] or time >= self.horizon
        }

    @property
    def censored(self) -> set[int]:
        """Those in neither class."""
        return self.times.keys() - self.truth.keys()

    def named(self, label: Label, roster: Roster) -> Label:
        """The label of the event, with the horizon."""
        time = roster.table.header[self.column]
        by = f"by {time} {self.horizon:g}"
        label = replace(label, time=time, horizon=self.horizon, negative_name=f"no event {by}")
        return replace(label, positive_name=f"{label.positive_name} {by}")

    def leave_out(self, roster: Roster) -> None:
        """Of training, those in neither class. Refuses a horizon that nobody reached."""
        if self.horizon > (longest := max(self.times.values(), default=np.inf)):
            raise InputError(
                f"Nobody was followed to --horizon {self.horizon:g}: the longest time is "
                f"{longest:g}. Give the horizon in the units of {roster.table.header[self.column]}."
            )
        for row in self.had_event.keys() - self.times.keys():
            roster.lacks(row, f"a time in {roster.table.header[self.column]}")
        for row in self.censored:
            roster.left_out[row] = f"censored at {self.times[row]:g}, before the horizon"
            roster.causes[row] = _CENSORED

    def follow_up(self, roster: Roster) -> FollowUp | None:
        """Of those who are analysed, and those who would be but for censoring."""
        rows = [
            row
            for row in self.times
            if row not in roster.left_out or roster.causes.get(row) == _CENSORED
        ]
        if not rows:
            return None
        times, events = (np.array([of[row] for row in rows]) for of in (self.times, self.had_event))
        risk = kaplan_meier_risk(times, events, self.horizon)
        censored = len(self.censored.intersection(rows))
        return FollowUp(roster.table.header[self.column], self.horizon, censored, risk)
