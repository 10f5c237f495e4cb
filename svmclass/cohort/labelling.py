"""What is to be predicted, from the options or from a model: two classes, several or a number."""

from dataclasses import replace

import numpy as np

from svmclass.cohort.labels import (
    Labelling,
    leave_out_others,
    new_names,
    read_labels,
    validation_labels,
    value_counts,
)
from svmclass.cohort.roster import Roster
from svmclass.errors import Faults, InputError
from svmclass.io.model import Label
from svmclass.io.names import find_name, tidy
from svmclass.io.numerals import level_key, same_level, spellings
from svmclass.limits import MOST_CLASSES, check_limit
from svmclass.options import names_in
from svmclass.options.spelling import advice, flag
from svmclass.targets import Number, SeveralClasses, TwoClasses
from svmclass.words import joined, listed

_OPTIONS_OF = {
    TwoClasses: names_in("label"),
    SeveralClasses: ("label", "classes", "rename"),
    Number: ("target",),
}


def read_labelling(roster: Roster, trained: Label | None) -> Labelling | None:
    """For training or, given what a model was ``trained`` on, for any validation of it."""
    options = roster.options
    kind = (trained or Label(classes=options.classes, is_number=bool(options.target))).kind
    what = f"a model of {kind.kind}" if trained else "--target" if options.target else "--class"
    Faults(
        f"{flag(name)} has no meaning with {what}. Leave it out."
        for name in names_in("label", "classes", "target")
        if getattr(options, name) not in (None, ()) and name not in _OPTIONS_OF[kind]
    ).raise_any()
    if kind is TwoClasses:
        given = Label(options.label, options.positive, options.negative)
        given = replace(given, time=options.time, horizon=options.horizon)
        if trained:
            return validation_labels(roster, given, trained)
        return read_labels(roster, given, training=True)
    name = options.target or options.label
    if name is None and trained and trained.label and roster.table.has(trained.label):
        name = trained.label
    if name is None:
        if options.classes:
            raise InputError("--class needs --label, the column that holds the classes.")
        return None
    column = roster.table.column(name, "--target" if kind is Number else "--label")
    labelling = (_number if kind is Number else _classes)(roster, column, trained)
    if trained is None:
        leave_out_others(roster, column, labelling.truth)
    elif unknown := [roster.ids[row] for row in roster.rows if row not in labelling.truth]:
        lack = "no value" if kind is Number else f"none of {joined(labelling.label.classes)}"
        roster.warnings.append(
            f"Scored but not validated, with {lack} in {name}: {listed(unknown, 6)}."
            + " If the coding differs, give --class." * (kind is SeveralClasses)
        )
    return labelling


def _number(roster: Roster, column: int, trained: Label | None) -> Labelling:
    name, rows = roster.table.header[column], roster.rows
    if trained and trained.label and not find_name(name, [trained.label]):
        roster.warnings.append(
            f"The model was trained to predict {trained.label}, and is judged here against {name}. "
            "If those differ in meaning or in units, correct --target."
        )
    values = zip(rows, roster.table.numbers(column, rows).tolist(), strict=True)
    truth = {row: value for row, value in values if not np.isnan(value)}
    return Labelling(Label(name, is_number=True), column, truth)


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
    return Labelling(Label(name, classes=values, class_names=names), column, truth)


def _check_classes(given: tuple[str, ...], spelling: dict[str, str], found: str) -> None:
    if len(given) < 3:
        raise InputError(
            f"--class is for three or more classes. For two, use --positive and --negative. {found}"
        )
    check_limit(len(given), MOST_CLASSES, "classes", "Merge some or, for a number, use --target.")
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
