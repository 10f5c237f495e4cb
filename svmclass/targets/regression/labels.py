"""Reading the values that a regression predicts from a table."""

import numpy as np

from svmclass.data.cohort.label import Label
from svmclass.data.cohort.labelling import (
    Labelling,
    label_name,
    leave_out_others,
    unlabelled_subjects,
)
from svmclass.data.cohort.roster import Roster
from svmclass.io.names import find_name
from svmclass.options.spelling import option
from svmclass.words import listed

REGRESSION = "regression"


def read_regression_labels(roster: Roster, trained: Label | None) -> Labelling | None:
    """Read each subject's value, to train a model or to validate the one that was ``trained``."""
    name = label_name(roster, roster.options.target, trained)
    if name is None:
        return None
    column = roster.table.column(name, option("target"))
    labelling = _read_values(roster, column, trained)
    if trained is None:
        leave_out_others(roster, column, labelling.truth)
    elif unlabelled := unlabelled_subjects(roster, labelling):
        roster.warnings.append(
            f"Scored but not validated, with no value in {name}: {listed(unlabelled, 6)}."
        )
    return labelling


def _read_values(roster: Roster, column: int, trained: Label | None) -> Labelling:
    """Read a column's known values. Warn if it is not the column that the model was trained on."""
    name = roster.table.header[column]
    rows = roster.rows
    if trained and trained.label and not find_name(name, [trained.label]):
        roster.warnings.append(
            f"The model was trained to predict {trained.label}, and is judged here against {name}. "
            f"If those differ in meaning or in units, correct {option('target')}."
        )
    values = zip(rows, roster.table.numbers(column, rows).tolist(), strict=True)
    truth = {row: value for row, value in values if not np.isnan(value)}
    return Labelling(Label(name, kind=REGRESSION), column, truth)
