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
from svmclass.io.tables.numerals import (
    comparable,
    level_key,
    same_level,
    spellings,
)
from svmclass.io.tables.table import Table
from svmclass.limits import MAX_CLASSES
from svmclass.options.spelling import advice
from svmclass.stats.metrics.survival import CENSORED, COMPETING, EVENT
from svmclass.words import listed

_MANY_VALUES = 6
_OPPOSITES = {"<": ">=", "<=": ">", ">": "<=", ">=": "<", "==": "!=", "!=": "=="}


def label_column(table: Table, label: str) -> str:
    """The column that a label names, alone or in a comparison."""
    comparison = None if table.has(label) else Condition.parse(label, table)
    return label if comparison is None else comparison.column


def read_labels(roster: Roster, given: Label, *, training: bool) -> Labelling:
    """In training, a subject in neither class is left out; in validation, only unlabelled."""
    if given.label is None:
        raise InputError("Name the label: --label COLUMN --positive VALUE, or --label 'AGE>=26'.")
    table, rows = roster.table, roster.rows
    column = table.column(label_column(table, given.label), "--label")
    cells = dict(zip(rows, table.cells(column, rows), strict=True))
    comparison = None if table.has(given.label) else Condition.parse(given.label, table)
    if comparison is None:
        label = _name_classes(
            table.header[column], given, [c for c in cells.values() if c], training
        )
        sides = dict.fromkeys(map(level_key, label.positive), True)
        sides |= dict.fromkeys(map(level_key, label.negative), False)
        tested = [None if cell is None else sides.get(level_key(cell)) for cell in cells.values()]
    elif given.positive or given.negative:
        raise InputError(f"--label '{given.label}' names both classes: drop --positive/--negative.")
    else:
        opposite = Condition(comparison.column, _OPPOSITES[comparison.relation], comparison.value)
        label = Label(given.label, (), (), str(comparison), str(opposite))
        tested = comparison.test(table, rows, "--label")
        wanted = same_level(comparison.value, spellings(filter(None, cells.values())))
        others = [cell for cell in cells.values() if cell and level_key(cell) != wanted]
        if comparison.relation not in ORDERINGS and len(spellings(others)) > 1 and not given.time:
            roster.warnings.append(
                f"--label '{given.label}' pools {value_counts(others)} in one class. "
                "Drop any that do not belong with --where."
            )
    truth = {row: bool(side) for row, side in zip(rows, tested, strict=True) if side is not None}
    endings = _endings(roster, label, cells, truth) if given.time or given.horizon else None
    if training:
        leave_out_others(roster, column, endings or truth)
    follow_up = None
    if endings is not None:
        follow_up = FollowUpTimes.read(roster, given, endings)
        if follow_up.column == column:
            raise InputError("--time is the label's own column. Give --label the event's.")
        follow_up.check(roster, training=training)
        label, truth = follow_up.named(label, roster), follow_up.truth
    label = renamed(label, roster.options.rename) if training else label
    return Labelling(label, column, truth, follow_up)


def _endings(
    roster: Roster, label: Label, cells: Mapping[int, str | None], had_event: Mapping[int, bool]
) -> dict[int, int]:
    """How each row's follow-up ended. A value that is neither class's is a competing event."""
    eventless = [cell for row, cell in cells.items() if cell and had_event.get(row) is False]
    others = {row: cell for row, cell in cells.items() if cell and row not in had_event}
    is_pooled_by_comparison = len(spellings(eventless)) > 1 and not label.negative
    if is_pooled_by_comparison or (others and not eventless):
        raise InputError(
            f"Without the event, the label holds {value_counts([*eventless, *others.values()])}, "
            "and it is not clear who was censored and who had a competing event. Give --label the "
            "column alone, --positive the event's value, and --negative that of the censored."
        )
    if others:
        roster.warnings.append(
            f"{value_counts([*others.values()])} counted as a competing event, which rules the "
            "event out as death does. If follow-up just ended there, give that value to "
            "--negative too."
        )
    endings = {row: EVENT if is_event else CENSORED for row, is_event in had_event.items()}
    return endings | dict.fromkeys(others, COMPETING)


def validation_labels(roster: Roster, given: Label, trained: Label) -> Labelling | None:
    """By the model's own label, if the table has it and no other is given."""
    time, horizon = given.time or trained.time, given.horizon or trained.horizon
    if trained.time and not given.time and not roster.table.has(trained.time):
        if given.label and not given.horizon:
            time = horizon = None  # the user's own label, which is warned of below
        elif roster.table.has(label_column(roster.table, given.label or trained.label or "")):
            raise InputError(
                f"The model predicts {trained.positive_name}, and the table has no column "
                f"{trained.time!r}. Name the follow-up with --time."
            )
    if given.label is None:
        if trained.label is None or not roster.table.has(label_column(roster.table, trained.label)):
            return None
        if not (given.positive or given.negative):
            given = trained
        else:
            given = Label(trained.label, given.positive or trained.positive, given.negative)
    labelling = read_labels(roster, replace(given, time=time, horizon=horizon), training=False)
    label = labelling.label
    (positive, negative), (learned, learned_negative) = _meanings(label), _meanings(trained)
    column, relation, value = learned
    is_reverse = positive in (learned_negative, (column, _OPPOSITES[relation], value))
    # A comparison's negative class is everyone else.
    if is_reverse or (not trained.positive and negative == learned):
        raise InputError(
            f"The model's positive class is {trained.positive_name}, so {label.positive_name} "
            "would reverse every result. Leave out --label and --positive. If this table is coded "
            "the other way round, rename its column and give that to --label."
        )
    if trained.label is not None and positive == learned and horizon == trained.horizon:
        label = replace(label, positive_name=trained.positive_name)
        if negative == learned_negative:
            label = replace(label, negative_name=trained.negative_name)
    elif trained.label is not None:
        roster.warnings.append(
            f"The model was trained to find {trained.positive_name}, and is judged here against "
            f"{label.positive_name}. If those differ in meaning, correct --label and --positive."
        )
    placed = {*labelling.truth, *(labelling.follow_up.times if labelling.follow_up else ())}
    if unlabelled := [row for row in roster.rows if row not in placed]:
        roster.warnings.append(
            f"Scored but not validated, with neither {label.positive_name} nor "
            f"{label.negative_name}: {listed((roster.ids[r] for r in unlabelled), 6)}. "
            "If the coding differs, give --positive and --negative."
        )
    return replace(labelling, label=renamed(label, roster.options.rename))


def renamed(label: Label, pairs: Sequence[str]) -> Label:
    """``--rename``. The classes of a comparison are 1 and 0."""
    values = [label.positive, label.negative] if label.positive else [("1",), ("0",)]
    positive, negative = new_names(values, [label.positive_name, label.negative_name], pairs)
    return replace(label, positive_name=positive, negative_name=negative)


def _meanings(label: Label) -> list[tuple[str, str, object]]:
    """Of the positive and the negative class: the same for "dx = 1" and "DX == 1.0"."""
    if not label.positive and (said := Condition.parse(label.label or "")):
        signs = (said.relation, _OPPOSITES[said.relation])
        sides = [(said.column, sign, [said.value]) for sign in signs]
    else:
        sides = [(label.label or "", "==", [*side]) for side in (label.positive, label.negative)]
    return [
        (
            column.casefold(),
            relation,
            comparable(values[0])
            if relation in ORDERINGS
            else {level_key(value).lstrip("0") for value in values},
        )
        for column, relation, values in sides
    ]


def _other_analyses(column: str, spelling: Mapping[str, str]) -> str:
    """For a column of more than two values."""
    values = list(spelling.values())
    if len(values) > _MANY_VALUES and not any(isinstance(comparable(v), str) for v in values):
        return f" Or predict the number, with `svmclass regress` and {advice('target', column)}."
    if not 2 < len(values) <= MAX_CLASSES:
        return ""
    each = advice("classes", values)
    return f" Or tell them all apart, with `svmclass rethreshold` and {each}."


def _name_classes(column: str, given: Label, cells: list[str], training: bool) -> Label:
    spelling = spellings(cells)
    found = f"Column {column!r} holds {value_counts(cells)}."
    others = _other_analyses(column, spelling)
    if not given.positive:
        which = "Name the positive class with --positive"
        which += ", and the other with --negative" * bool(others)
        raise InputError(f"{which}. {found}{others * training}")

    def as_in_table(option: str, values: Sequence[str]) -> tuple[str, ...]:
        spelled = []
        for value in map(tidy, values):
            key = same_level(value, spelling)
            if training and key is None:
                raise InputError(f"{option} {value} is not in the column. {found}")
            spelled.append(value if key is None else spelling[key])
        return tuple(dict.fromkeys(spelled))

    positive = as_in_table("--positive", given.positive)
    negative = as_in_table("--negative", given.negative)
    if not negative:
        negative = tuple(value for value in spelling.values() if value not in positive)
        if len(negative) > 1:
            raise InputError(
                f"{found} Pick the class to compare with by --negative, which repeats to pool "
                f"several.{others * training}"
            )
        if training and not negative:
            raise InputError(f"{found} A second class is needed.")
    if both := [value for value in positive if level_key(value) in map(level_key, negative)]:
        raise InputError(f"--positive and --negative are both {listed(both)}.")
    names = [f"{column} = {' or '.join(side)}" for side in (positive, negative)]
    return Label(column, positive, negative, positive_name=names[0], negative_name=names[1])


def read_binary_labels(roster: Roster, trained: Label | None) -> Labelling | None:
    """Read each subject's class, to train a model or to validate the one that was ``trained``."""
    options = roster.options
    given = Label(
        options.label,
        options.positive,
        options.negative,
        time=options.time,
        horizon=options.horizon,
    )
    if trained:
        return validation_labels(roster, given, trained)
    return read_labels(roster, given, training=True)
