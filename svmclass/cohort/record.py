"""The cohort file: who takes part, in the words of the user's table, and what was noticed."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from svmclass.errors import InputError
from svmclass.io.model import Label
from svmclass.io.records import load_record


@dataclass(frozen=True)
class Entry:
    subject: str
    label: str  # as typed
    reason: str = ""  # why the subject was left out
    route: str = ""
    in_table: bool = True


@dataclass(frozen=True)
class Cohort:
    entries: tuple[Entry, ...]
    label: Label
    group: str | None = None
    permute_within: str | None = None
    notes: tuple[str, ...] = ()
    warnings: tuple[str, ...] = ()
    simulated: bool = False
    na: tuple[str, ...] = ()

    @property
    def used(self) -> list[Entry]:
        return [entry for entry in self.entries if not entry.reason]


def load_cohort(
    path: Path | None, subject_ids: Sequence[str], labels: Sequence[int | None]
) -> Cohort:
    """The file or, where the subjects came from another node than ReadCohort, a bare cohort."""
    if len(labels) != len(subject_ids):
        raise InputError(f"There are {len(labels)} labels for {len(subject_ids)} subjects.")
    if path is None:
        typed = ("" if label is None else str(int(label)) for label in labels)
        return Cohort(tuple(map(Entry, subject_ids, typed)), Label())
    cohort = load_record(path, Cohort)
    if [entry.subject for entry in cohort.used] != list(subject_ids):
        raise InputError(
            f"{path} lists other subjects than the features do. Use one cohort's files."
        )
    return cohort
