"""Each subject's label, and what the targets share in reading it from a table."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain

from svmclass.data.cohort.follow_up import ENDINGS, FollowUpTimes
from svmclass.data.cohort.label import Label
from svmclass.data.cohort.roster import Roster
from svmclass.errors import InputError
from svmclass.io.names import tidy
from svmclass.io.tables.numerals import level_key, same_level, spellings
from svmclass.words import listed


@dataclass(frozen=True)
class Labelling:
    """The label, its column, and each subject's class."""

    label: Label
    column: int
    truth: Mapping[int, float]  # by row; absent where the subject has no value or class
    follow_up: FollowUpTimes | None = None

    @property
    def class_of(self) -> dict[int, str]:
        """The name of each row's class, or of how its follow-up ended. A number has none."""
        if self.follow_up:
            return {row: ENDINGS[ending] for row, ending in self.follow_up.endings.items()}
        names = self.label.names
        return {row: names[int(code)] for row, code in self.truth.items()} if names else {}

    @property
    def roles(self) -> dict[int, str]:
        """The columns that make the label, which can be nothing else."""
        time = {self.follow_up.column: "the follow-up time"} if self.follow_up else {}
        return time | {self.column: "the target" if self.label.is_number else "the label"}


def leave_out_others(roster: Roster, column: int, labelled: Collection[int]) -> None:
    """Those of another class. One with no value at all is a fault, or is skipped."""
    name, rows = roster.table.header[column], roster.rows
    for row, cell in zip(rows, roster.table.cells(column, rows), strict=True):
        if cell is None:
            if row not in labelled:
                roster.lacks(row, f"a label in {name}")
        elif row not in labelled:
            roster.left_out[row] = f"{name} is {cell}"


def new_names(
    classes: Sequence[Sequence[str]], old: Sequence[str], pairs: Sequence[str]
) -> list[str]:
    """Return each class's name after ``--rename``, given the values that each class pools."""
    class_of = {level_key(value): code for code, values in enumerate(classes) for value in values}
    given: dict[int, str] = {}
    for pair in pairs:
        splits = [
            (tidy(pair[:k]), tidy(pair[k + 1 :])) for k, sign in enumerate(pair) if sign == "="
        ]
        fitting = [
            (key, name) for value, name in splits if name and (key := same_level(value, class_of))
        ]
        if not fitting:
            values = " or ".join(chain(*classes))
            raise InputError(f"--rename {pair}: give VALUE=NAME, where VALUE is {values}.")
        key, name = fitting[0]
        if (earlier := given.setdefault(class_of[key], name)) != name:
            raise InputError(f"--rename calls one class both {earlier} and {name}. Choose one.")
    names = [given.get(code, name) for code, name in enumerate(old)]
    if shared := [name for name in names if names.count(name) > 1]:
        which = "both" if len(names) == 2 else "two"
        raise InputError(f"--rename calls {which} classes {shared[0]}. Give each its own name.")
    return names


def value_counts(cells: Sequence[str]) -> str:
    """As in "CN (23), AD (11)"."""
    spelling = spellings(cells)
    counts = Counter(spelling[level_key(cell)] for cell in cells)
    return listed(f"{value} ({count})" for value, count in counts.most_common())


def label_name(roster: Roster, given: str | None, trained: Label | None) -> str | None:
    """Return the label's column: the one given or else a model's own, if the table has it."""
    if given is None and trained and trained.label and roster.table.has(trained.label):
        return trained.label
    return given


def unlabelled_subjects(roster: Roster, labelling: Labelling) -> list[str]:
    """Return the IDs of the subjects who take part but have no label."""
    return [roster.ids[row] for row in roster.rows if row not in labelling.truth]
