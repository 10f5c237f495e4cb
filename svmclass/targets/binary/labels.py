"""Reading the labels of two classes from a table."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from svmclass.data.cohort.conditions import ORDERINGS, Condition
from svmclass.data.cohort.follow_up import FollowUpTimes
from svmclass.data.cohort.label import Label
from svmclass.data.cohort.labelling import Labelling, leave_out_others, new_names, value_counts
from svmclass.data.cohort.roster import Roster
from svmclass.errors import InputError
from svmclass.io.names import tidy
from svmclass.io.tables.numerals import comparable, level_key, same_level, spellings
from svmclass.io.tables.table import Table
from svmclass.limits import MAX_CLASSES
from svmclass.options.spelling import advice, echoed, option, uses_flags
from svmclass.stats.metrics.survival import CENSORED, COMPETING, EVENT
from svmclass.words import listed

_MANY_VALUES = 6
_OPPOSITES = {"<": ">=", "<=": ">", ">": "<=", ">=": "<", "==": "!=", "!=": "=="}

# A class as (column, relation, value), in a form that is equal for "dx = 1" and "DX == 1.0".
_Meaning = tuple[str, str, object]


def label_column(table: Table, label: str) -> str:
    """Return the column that a label names, whether alone or in a comparison like "AGE>=26"."""
    comparison = None if table.has(label) else Condition.parse(label, table)
    return label if comparison is None else comparison.column


def read_labels(roster: Roster, requested: Label, *, training: bool) -> Labelling:
    """Read each subject's class, and any follow-up, as the label ``requested`` defines them.

    A subject in neither class is left out in training. In validation it is only unlabelled.
    """
    if requested.label is None:
        raise InputError(
            f"Name the label: {option('label', 'COLUMN')} {option('positive', 'VALUE')}, or "
            f"{option('label', 'AGE>=26')}."
        )
    table = roster.table
    rows = roster.rows
    column = table.column(label_column(table, requested.label), option("label"))
    cells = dict(zip(rows, table.cells(column, rows), strict=True))
    comparison = None if table.has(requested.label) else Condition.parse(requested.label, table)
    if comparison is None:
        requested = replace(
            requested,
            positive=table.as_cells(column, requested.positive),
            negative=table.as_cells(column, requested.negative),
        )
        if training:
            _refuse_emptied_class(roster, column, [*requested.positive, *requested.negative])
        label, sides = _classes_by_value(table.header[column], requested, cells, training)
    else:
        label, sides = _classes_by_comparison(roster, requested, comparison, cells)
    truth = {row: bool(side) for row, side in zip(rows, sides, strict=True) if side is not None}
    has_follow_up = requested.time or requested.horizon
    endings = _endings(roster, label, cells, truth) if has_follow_up else None
    if training:
        leave_out_others(roster, column, endings or truth)
    follow_up = None
    if endings is not None:
        follow_up = FollowUpTimes.read(roster, requested, endings)
        if follow_up.column == column:
            raise InputError(
                f"{option('time')} is the label's own column. Give {option('label')} the event's."
            )
        follow_up.check(roster, training=training)
        label = follow_up.named(label, roster)
        truth = follow_up.truth
    if training:
        label = renamed(label, roster.options.rename)
    return Labelling(label, column, truth, follow_up)


def _refuse_emptied_class(roster: Roster, column: int, values: Sequence[str]) -> None:
    """Refuse a class whose rows have all been left out, and say by what."""
    rows = range(len(roster.table.rows))
    keys = [cell and level_key(cell) for cell in roster.table.peek(column, rows)]
    for value in values:
        key = same_level(tidy(value), set(filter(None, keys)))
        own = [row for row in rows if key and keys[row] == key]
        if own and all(row in roster.left_out for row in own):
            causes = dict.fromkeys(roster.left_out[row] for row in own)
            raise InputError(
                f"Every subject with {roster.table.header[column]} = {value} is left out, by "
                f"{listed(causes, 3)}."
            )


def _classes_by_value(
    column: str, requested: Label, cells: Mapping[int, str | None], training: bool
) -> tuple[Label, list[bool | None]]:
    """Return the label of a column's listed values, and each row's class, or None for neither."""
    label = _name_classes(column, requested, [cell for cell in cells.values() if cell], training)
    sides = dict.fromkeys(map(level_key, label.positive), True)
    sides |= dict.fromkeys(map(level_key, label.negative), False)
    return label, [None if cell is None else sides.get(level_key(cell)) for cell in cells.values()]


def _classes_by_comparison(
    roster: Roster, requested: Label, comparison: Condition, cells: Mapping[int, str | None]
) -> tuple[Label, list[bool | None]]:
    """Return the label of a comparison, and whether each row meets it, or None if missing."""
    if uses_flags():
        as_typed = f"{option('label')} '{requested.label}'"
    else:
        as_typed = option("label", requested.label)
    if requested.positive or requested.negative:
        raise InputError(
            f"{as_typed} names both classes: drop {option('positive')}/{option('negative')}."
        )
    opposite = Condition(comparison.column, _OPPOSITES[comparison.relation], comparison.value)
    label = Label(requested.label, (), (), str(comparison), str(opposite))
    sides = comparison.test(roster.table, roster.rows, option("label"))
    column = roster.table.column(comparison.column, option("label"))
    (as_cell,) = roster.table.as_cells(column, [comparison.value])
    wanted = same_level(as_cell, spellings(filter(None, cells.values())))
    others = [cell for cell in cells.values() if cell and level_key(cell) != wanted]
    if comparison.relation not in ORDERINGS and len(spellings(others)) > 1 and not requested.time:
        roster.warnings.append(
            f"{as_typed} pools {value_counts(others)} in one class. "
            f"Drop any that do not belong with {option('where')}."
        )
    return label, sides


def _endings(
    roster: Roster, label: Label, cells: Mapping[int, str | None], had_event: Mapping[int, bool]
) -> dict[int, int]:
    """Return how each row's follow-up ended. A value of neither class is a competing event."""
    eventless = [cell for row, cell in cells.items() if cell and had_event.get(row) is False]
    others = {row: cell for row, cell in cells.items() if cell and row not in had_event}
    is_pooled_by_comparison = len(spellings(eventless)) > 1 and not label.negative
    if is_pooled_by_comparison or (others and not eventless):
        raise InputError(
            f"Without the event, the label holds {value_counts([*eventless, *others.values()])}, "
            "and it is not clear who was censored and who had a competing event. Give "
            f"{option('label')} the column alone, {option('positive')} the event's value, and "
            f"{option('negative')} that of the censored."
        )
    if others:
        roster.warnings.append(
            f"{value_counts([*others.values()])} counted as a competing event, which rules the "
            "event out as death does. If follow-up just ended there, give that value to "
            f"{option('negative')} too."
        )
    endings = {row: EVENT if is_event else CENSORED for row, is_event in had_event.items()}
    return endings | dict.fromkeys(others, COMPETING)


def validation_labels(roster: Roster, requested: Label, trained: Label) -> Labelling | None:
    """Read the labels that validate a saved model, or return None if the table has none.

    The label that the model was ``trained`` on is used, unless another is ``requested``.
    """
    time, horizon = _follow_up_to_validate(roster.table, requested, trained)
    if requested.label is None:
        if trained.label is None or not roster.table.has(label_column(roster.table, trained.label)):
            return None
        if requested.positive or requested.negative:
            positive = requested.positive or trained.positive
            requested = Label(trained.label, positive, requested.negative)
        else:
            requested = trained
    labelling = read_labels(roster, replace(requested, time=time, horizon=horizon), training=False)
    label = _checked_against_training(roster, labelling.label, horizon, trained)
    labelled = {*labelling.truth, *(labelling.follow_up.times if labelling.follow_up else ())}
    if unlabelled := [roster.ids[row] for row in roster.rows if row not in labelled]:
        roster.warnings.append(
            f"Scored but not validated, with neither {label.positive_name} nor "
            f"{label.negative_name}: {listed(unlabelled, 6)}. "
            f"If the coding differs, give {option('positive')} and {option('negative')}."
        )
    return replace(labelling, label=renamed(label, roster.options.rename))


def _follow_up_to_validate(
    table: Table, requested: Label, trained: Label
) -> tuple[str | None, float | None]:
    """Return the column of times and the horizon for a validation. They default to the model's."""
    if trained.time and not requested.time and not table.has(trained.time):
        if requested.label and not requested.horizon:
            # The user has given a label without follow-up, which gets a warning later.
            return None, None
        if table.has(label_column(table, requested.label or trained.label or "")):
            raise InputError(
                f"The model predicts {trained.positive_name}, and the table has no column "
                f"{trained.time!r}. Name the follow-up with {option('time')}."
            )
    return requested.time or trained.time, requested.horizon or trained.horizon


def _checked_against_training(
    roster: Roster, label: Label, horizon: float | None, trained: Label
) -> Label:
    """Return a validation's label, with the model's names for the classes that mean the same.

    A label that reverses the model's is refused, and one that differs from it gets a warning.
    """
    positive, negative = _meanings(label)
    trained_positive, trained_negative = _meanings(trained)
    column, relation, value = trained_positive
    is_reverse = positive in (trained_negative, (column, _OPPOSITES[relation], value))
    # A comparison's negative class is everyone else.
    if is_reverse or (not trained.positive and negative == trained_positive):
        raise InputError(
            f"The model's positive class is {trained.positive_name}, so {label.positive_name} "
            f"would reverse every result. Leave out {option('label')} and {option('positive')}. "
            "If this table is coded the other way round, rename its column and give that to "
            f"{option('label')}."
        )
    if trained.label is None:
        _refuse_reversed_names(label, trained)
        return label
    if positive != trained_positive or horizon != trained.horizon:
        roster.warnings.append(
            f"The model was trained to find {trained.positive_name}, and is judged here against "
            f"{label.positive_name}. If those differ in meaning, correct {option('label')} and "
            f"{option('positive')}."
        )
        return label
    label = replace(label, positive_name=trained.positive_name)
    if negative == trained_negative:
        label = replace(label, negative_name=trained.negative_name)
    return label


def _refuse_reversed_names(label: Label, trained: Label) -> None:
    """Refuse a positive class that a model from a node, which knows no column, calls negative."""
    words = {level_key(value) for value in trained.negative if isinstance(comparable(value), str)}
    if words & set(map(level_key, label.positive)):
        raise InputError(
            f"The model's positive class is {trained.positive_name}, so {label.positive_name} "
            f"would reverse every result. Correct {option('positive')}."
        )


def renamed(label: Label, pairs: Sequence[str]) -> Label:
    """Return a label with its classes renamed by ``pairs`` of the form VALUE=NAME.

    The values of a comparison's classes are 1 and 0.
    """
    values = [label.positive, label.negative] if label.positive else [("1",), ("0",)]
    positive, negative = new_names(values, [label.positive_name, label.negative_name], pairs)
    return replace(label, positive_name=positive, negative_name=negative)


def _meanings(label: Label) -> tuple[_Meaning, _Meaning]:
    """Return what a label's positive and negative classes mean, however they were spelled."""
    comparison = None if label.positive else Condition.parse(label.label or "")
    if comparison is None:
        column = label.label or ""
        return _meaning(column, "==", label.positive), _meaning(column, "==", label.negative)
    return (
        _meaning(comparison.column, comparison.relation, [comparison.value]),
        _meaning(comparison.column, _OPPOSITES[comparison.relation], [comparison.value]),
    )


def _meaning(column: str, relation: str, values: Sequence[str]) -> _Meaning:
    if relation in ORDERINGS:
        return column.casefold(), relation, comparable(values[0])
    return column.casefold(), relation, {level_key(value).lstrip("0") for value in values}


def _other_analyses(column: str, spelling: Mapping[str, str]) -> str:
    """Return a sentence that suggests regression or multiclass, if the column suits either."""
    values = list(spelling.values())
    if len(values) > _MANY_VALUES and not any(isinstance(comparable(v), str) for v in values):
        return f" Or predict the number, with `svmclass regress` and {advice('target', column)}."
    if not 2 < len(values) <= MAX_CLASSES:
        return ""
    each = advice("classes", values)
    return f" Or tell them all apart, with `svmclass rethreshold` and {each}."


def _name_classes(column: str, requested: Label, cells: list[str], training: bool) -> Label:
    """Return the label with each class's values as the column spells them, and their names.

    If no negative value is requested, it is the column's only other value.
    """
    spelling = spellings(cells)
    contents = f"Column {column!r} holds {value_counts(cells)}."
    alternatives = _other_analyses(column, spelling)
    suggestion = alternatives if training else ""
    if not requested.positive:
        request = f"Name the positive class with {option('positive')}"
        if alternatives:
            request += f", and the other with {option('negative')}"
        raise InputError(f"{request}. {contents}{suggestion}")

    def as_in_table(name: str, values: Sequence[str]) -> tuple[str, ...]:
        spelled = []
        for value in map(tidy, values):
            key = same_level(value, spelling)
            if training and key is None:
                as_typed = echoed(name, value)
                raise InputError(f"{as_typed} is not in the column. {contents}")
            spelled.append(value if key is None else spelling[key])
        return tuple(dict.fromkeys(spelled))

    positive = as_in_table("positive", requested.positive)
    negative = as_in_table("negative", requested.negative)
    if not negative:
        negative = tuple(value for value in spelling.values() if value not in positive)
        if len(negative) > 1:
            raise InputError(
                f"{contents} Pick the class to compare with by {option('negative')}, which "
                f"repeats to pool several.{suggestion}"
            )
        if training and not negative:
            raise InputError(f"{contents} A second class is needed.")
    if both := [value for value in positive if level_key(value) in map(level_key, negative)]:
        raise InputError(f"{option('positive')} and {option('negative')} are both {listed(both)}.")
    names = [f"{column} = {' or '.join(side)}" for side in (positive, negative)]
    return Label(column, positive, negative, positive_name=names[0], negative_name=names[1])


def read_binary_labels(roster: Roster, trained: Label | None) -> Labelling | None:
    """Read each subject's class, to train a model or to validate the one that was ``trained``."""
    options = roster.options
    requested = Label(
        options.label,
        options.positive,
        options.negative,
        time=options.time,
        horizon=options.horizon,
    )
    if trained:
        return validation_labels(roster, requested, trained)
    return read_labels(roster, requested, training=True)
