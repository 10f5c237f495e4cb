"""Reading the labels of three or more classes from a table."""

from svmclass.data.cohort.label import Label
from svmclass.data.cohort.labelling import (
    Labelling,
    label_name,
    leave_out_others,
    new_names,
    unlabelled_subjects,
    value_counts,
)
from svmclass.data.cohort.roster import Roster
from svmclass.errors import Faults, InputError
from svmclass.io.names import tidy
from svmclass.io.tables.numerals import level_key, same_level, spellings
from svmclass.limits import MAX_CLASSES, check_limit
from svmclass.options.spelling import advice
from svmclass.words import joined, listed

MULTICLASS = "multiclass"


def read_multiclass_labels(roster: Roster, trained: Label | None) -> Labelling | None:
    """Read each subject's class, to train a model or to validate the one that was ``trained``."""
    name = label_name(roster, roster.options.label, trained)
    if name is None:
        if roster.options.classes:
            raise InputError("--class needs --label, the column that holds the classes.")
        return None
    column = roster.table.column(name, "--label")
    labelling = _classes(roster, column, trained)
    if trained is None:
        leave_out_others(roster, column, labelling.truth)
    elif unlabelled := unlabelled_subjects(roster, labelling):
        roster.warnings.append(
            f"Scored but not validated, with none of {joined(labelling.label.classes)} in {name}: "
            f"{listed(unlabelled, 6)}. If the coding differs, give --class."
        )
    return labelling


def _classes(roster: Roster, column: int, trained: Label | None) -> Labelling:
    name, rows = roster.table.header[column], roster.rows
    cells = roster.table.cells(column, rows)
    spelling, given = spellings(filter(None, cells)), tuple(map(tidy, roster.options.classes))
    if trained:
        given = _in_trained_order(given, trained)
    else:
        _check_classes(
            given, spelling, f"Column {name!r} holds {value_counts([*filter(None, cells)])}."
        )
    values = tuple(spelling.get(same_level(value, spelling) or "", value) for value in given)
    codes = {level_key(value): code for code, value in enumerate(values)}
    if len(codes) < len(values):
        raise InputError(f"--class names a class twice: {listed(values)}.")
    keys = {row: level_key(cell) for row, cell in zip(rows, cells, strict=True) if cell}
    truth = {row: codes[key] for row, key in keys.items() if key in codes}
    old = trained.class_names if trained and trained.label else values
    names = tuple(new_names([(value,) for value in values], old, roster.options.rename))
    return Labelling(Label(name, classes=values, class_names=names, kind=MULTICLASS), column, truth)


def _check_classes(given: tuple[str, ...], spelling: dict[str, str], found: str) -> None:
    if len(given) < 3:
        raise InputError(
            f"--class is for three or more classes. For two, use --positive and --negative. {found}"
        )
    check_limit(len(given), MAX_CLASSES, "classes", "Merge some or, for a number, use --target.")
    Faults(
        f"{advice('classes', value)} is not in the column. {found}"
        for value in given
        if same_level(value, spelling) is None
    ).raise_any()


def _in_trained_order(given: tuple[str, ...], trained: Label) -> tuple[str, ...]:
    """Another table's codes stand for the model's classes in order, unless they are its own."""
    keys = list(map(level_key, trained.classes))
    places = [keys.index(key) if (key := same_level(one, keys)) else None for one in given]
    if not given or (trained.label and set(places) == {*range(len(keys))}):
        return trained.classes
    is_moved = any(place not in (None, own) for own, place in enumerate(places))
    if len(given) != len(keys) or (trained.label and is_moved and not all(map(str.isdigit, given))):
        raise InputError(
            f"The model's classes are {joined(trained.classes)}. Give --class this table's value "
            "for each, in that order."
        )
    return given
