"""An event with follow-up, as two classes at a horizon."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from svmclass.data.cohort.label import Label
from svmclass.data.cohort.losses import nearly_lost
from svmclass.data.cohort.roster import Roster
from svmclass.errors import InputError
from svmclass.stats.metrics.survival import CENSORED, COMPETING, EVENT, Histories
from svmclass.words import listed

_MAX_UNTIMED = 1 / 3  # of one ending. A risk follows the shares of the endings directly.
ENDINGS = {EVENT: "the event", CENSORED: "no event", COMPETING: "a competing event"}


@dataclass(frozen=True)
class FollowUpTimes:
    """By row of the table, when each subject's follow-up ended and how."""

    column: int  # of the times
    horizon: float
    times: dict[int, float]  # those with no time are absent
    endings: Mapping[int, int]  # as in `Histories`

    @classmethod
    def read(cls, roster: Roster, given: Label, endings: Mapping[int, int]) -> Self:
        """Read the times of the rows that have an ending."""
        if given.time is None:
            raise InputError("--horizon needs --time, the column of follow-up times.")
        if given.horizon is None:
            raise InputError("--time needs --horizon, in that column's units.")
        column, rows = roster.table.column(given.time, "--time"), list(endings)
        numbers = zip(rows, roster.table.numbers(column, rows).tolist(), strict=True)
        times = {row: time for row, time in numbers if not np.isnan(time)}
        if negative := [roster.ids[row] for row, time in times.items() if time < 0]:
            raise InputError(
                f"--time {given.time} is below 0 for {listed(negative, 6)}. Correct it or, if that "
                "is a code for a missing value, give it to --na."
            )
        return cls(column, given.horizon, times, endings)

    @property
    def truth(self) -> dict[int, bool]:
        """Each row's class at the horizon. Those who were censored earlier are absent."""
        times = np.array(list(self.times.values()))
        endings = np.array([self.endings[row] for row in self.times])
        histories = Histories(times, endings, self.horizon)
        outcomes = zip(self.times, histories.known, histories.positive.tolist(), strict=True)
        return {row: is_positive for row, is_known, is_positive in outcomes if is_known}

    def named(self, label: Label, roster: Roster) -> Label:
        """The label of the event, with the horizon."""
        time = roster.table.header[self.column]
        by = f"by {time} {self.horizon:g}"
        label = replace(label, time=time, horizon=self.horizon, negative_name=f"no event {by}")
        return replace(label, positive_name=f"{label.positive_name} {by}")

    def check(self, roster: Roster, *, training: bool) -> None:
        """Refuse a horizon that nobody reached. In training, everyone needs a time too.

        A validation may fall short of the horizon, since it then has no negative subjects and
        reports no risk. But competing events would pass for negatives.
        """
        name = roster.table.header[self.column]
        self._check_times_of_every_ending(roster)
        longest = max(self.times.values(), default=np.inf)
        if self.horizon > longest and (training or COMPETING in self.endings.values()):
            raise InputError(
                f"Nobody was followed to --horizon {self.horizon:g}: the longest time is "
                f"{longest:g}. Give the horizon in the units of {name}."
            )
        if training:
            for row in self.endings.keys() - self.times.keys():
                roster.lacks(row, f"a time in {name}")

    def _check_times_of_every_ending(self, roster: Roster) -> None:
        """Refuse a column that has times only for those with the event, or only for the others."""
        table = roster.table
        lost = sorted(self.endings.keys() - self.times.keys())
        endings = {row: ENDINGS[code] for row, code in self.endings.items()}
        ending = nearly_lost(endings, {*lost}, _MAX_UNTIMED)
        if ending is None:
            return
        timed = [*self.times]
        others = [
            name
            for column, name in enumerate(table.header)
            if table.peek(column, lost).count(None) <= len(lost) / 4
            and table.peek(column, timed).count(None) >= len(timed) / 2
        ]
        where = f", such as from {others[0]}" if others else ""
        raise InputError(
            f"Many of those with {ending} lack a time in {table.header[self.column]} "
            f"({listed((roster.ids[row] for row in lost), 4)}), and without them every risk would "
            "be wrong. --time needs one column with the time to the event or, for everyone else, "
            f"to the last contact. Fill in the empty cells{where}."
        )
