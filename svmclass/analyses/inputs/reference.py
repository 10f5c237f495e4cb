"""Which of a table's subjects a new site is to be matched on: ``--reference``."""

import re

from svmclass.data.cohort.conditions import Condition
from svmclass.data.cohort.label import Label
from svmclass.data.cohort.reference import Reference, means_all
from svmclass.data.cohort.roster import Roster
from svmclass.errors import InputError
from svmclass.io.identifiers import SITE_NAME
from svmclass.io.names import find_name
from svmclass.io.tables.id_columns import is_named_as_ids, tells_rows_apart
from svmclass.io.tables.numerals import level_key, spellings
from svmclass.model.saved import SavedModel
from svmclass.options.spelling import advice

_ANSWERS = ("yes", "no", "true", "false")
_DIAGNOSIS = re.compile(
    r"(?i)(dx|diag|diagnosis)([\W_].*)?|.*[\W_](dx|diagnosis)|(research[\W_]?)?group|status|"
    r"disease|(is[\W_]?)?(patient|control|case|healthy)"
)


def read_reference(roster: Roster, model: SavedModel | None) -> Reference | None:
    """Find who meets ``--reference`` or the model's own conditions, if there is either."""
    asked = roster.options.reference
    if asked is None:
        return _as_in_training(roster, model) if model and model.mix else None
    if model is None:
        raise InputError("--reference is for adapting a model to a new site: set model_file.")
    if means_all(asked):
        return Reference.of_all()
    comparison = Condition.parse(asked, roster.table)
    if comparison is None:
        raise InputError(
            f"{advice('reference', asked)}: give a comparison, such as 'dx==control', or the word "
            "all."
        )
    rows = _meeting(comparison, roster, roster.rows)
    subjects = tuple(roster.ids[row] for row in rows)
    named_class = _named_class(comparison, model.label)
    return Reference(asked, (asked,), subjects, named_class, holds_id=_is_on_ids(roster, asked))


def selection_of(roster: Roster) -> tuple[str, ...]:
    """Return conditions that all the subjects meet: those of ``--where``, and any one diagnosis.

    The table of a regression often holds healthy people only, and so needs no ``--where``.
    """
    options = roster.options
    # A condition on the IDs names a subject, and says nothing of what the others are like.
    conditions = [text for text in options.where if not _is_on_ids(roster, text)]
    for name in _open_diagnoses(roster, options.where, options.target) if options.target else ():
        cells = roster.table.cells(roster.table.header.index(name), roster.rows)
        if len(values := spellings(filter(None, cells))) == 1:
            conditions += [f"{name}=={value}" for value in values.values()]
    return tuple(conditions)


def _is_on_ids(roster: Roster, condition: str) -> bool:
    """Return whether a condition holds someone's ID, which a model must not."""
    table = roster.table
    comparison = Condition.parse(condition, table)
    assert comparison is not None
    if SITE_NAME.search(comparison.column) or not table.has(comparison.column):
        return False
    column = table.column(comparison.column, "--where")
    is_group = find_name(comparison.column, filter(None, [roster.options.group]))
    singles_out = not comparison.orders and tells_rows_apart(table, column)
    is_id = column == roster.id_columns[0] or is_named_as_ids(comparison.column)
    return bool(is_id or is_group or singles_out)


def _open_diagnoses(roster: Roster, conditions: tuple[str, ...], outcome: str | None) -> list[str]:
    """Return the columns that are named like a diagnosis, and have no condition or other role."""
    options = roster.options
    comparisons = (Condition.parse(condition, roster.table) for condition in conditions)
    taken = [one.column for one in comparisons if one]
    taken += filter(None, (outcome, options.group, options.harmonise))
    taken += [roster.table.header[column] for column in roster.id_columns]
    return [
        name
        for name in roster.table.header
        if _DIAGNOSIS.fullmatch(name) and not find_name(name, taken)
    ]


def _as_in_training(roster: Roster, model: SavedModel) -> Reference | None:
    """Refuses nothing, since the conditions matter only if there turns out to be a new site."""
    assert model.mix is not None
    conditions = model.mix.conditions
    diagnoses = []
    if model.label.is_number:
        outcome = roster.options.target or model.label.label
        diagnoses = _open_diagnoses(roster, conditions, outcome)
    if not (conditions or diagnoses):
        return None
    rows = roster.rows
    untestable = []
    for condition in conditions:
        comparison = Condition.parse(condition, roster.table)
        assert comparison is not None
        try:
            rows = _meeting(comparison, roster, rows)
        except InputError:
            untestable.append(condition)
    subjects = tuple(roster.ids[row] for row in rows)
    return Reference(None, conditions, subjects, None, tuple(untestable), tuple(diagnoses))


def _meeting(comparison: Condition, roster: Roster, rows: list[int]) -> list[int]:
    """A subject whose cell is missing is not known to meet the condition, and so does not."""
    holds = comparison.test(roster.table, rows, "--reference")
    return [row for row, meets in zip(rows, holds, strict=True) if meets]


def _named_class(comparison: Condition, label: Label) -> int | None:
    """Return the code of the class that a condition such as ``group==control`` names, if any.

    A number, a letter or an answer names none: ``healthy==1`` and ``control==yes`` would otherwise
    be taken for the patients of a model whose positive class is 1 or yes.
    """
    value = comparison.value
    is_word = sum(map(str.isalpha, value)) > 1 and value.casefold() not in _ANSWERS
    if comparison.relation != "==" or not is_word or label.horizon is not None:
        return None
    classes = [[name] for name in label.classes] or [[*label.negative], [*label.positive]]
    for code, values in enumerate(classes):
        if level_key(value) in map(level_key, values):
            return code
    return None
