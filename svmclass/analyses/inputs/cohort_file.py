"""Loading a cohort, whether or not its subjects came from `ReadCohort`."""

from collections.abc import Sequence
from pathlib import Path

from svmclass.data.cohort.label import Label
from svmclass.data.cohort.record import Cohort, Entry
from svmclass.errors import InputError
from svmclass.io.records import load_record
from svmclass.limits import MAX_CLASSES
from svmclass.targets.multiclass.labels import MULTICLASS
from svmclass.targets.target import Target


def load_cohort(
    path: Path | None,
    subject_ids: Sequence[str],
    labels: Sequence[float | None],
    target: Target | None = None,
) -> Cohort:
    """Read a cohort file or, if there is none, make a bare cohort of these subjects.

    A bare cohort's ``target``, if not given, is two classes or several, as its labels are.
    """
    if len(labels) != len(subject_ids):
        raise InputError(f"There are {len(labels)} labels for {len(subject_ids)} subjects.")
    if path is None:
        typed = ("" if label is None else f"{label:.12g}" for label in labels)
        label = Label(kind=target.name) if target else _label_of_codes(labels)
        return Cohort(tuple(map(Entry, subject_ids, typed)), label)
    cohort = load_record(path, Cohort)
    if [entry.subject for entry in cohort.used] != list(subject_ids):
        raise InputError(
            f"{path} lists other subjects than the features do. Use one cohort's files."
        )
    return cohort


def _label_of_codes(labels: Sequence[float | None]) -> Label:
    count = len(set(labels) - {None})
    if not 2 < count <= MAX_CLASSES:
        return Label()
    classes = tuple(map(str, range(count)))
    return Label(classes=classes, class_names=classes, kind=MULTICLASS)
