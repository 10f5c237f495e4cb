"""What a clinical paper reports beside performance: the cohort's Table 1, and missing values."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from svmclass.analyses.study import Study
from svmclass.arrays import Bools, Floats
from svmclass.io.names import find_name
from svmclass.io.tables.numerals import level_key
from svmclass.model.saved import SavedModel
from svmclass.stats.description import (
    MAX_FEATURES,
    Characteristic,
    Summary,
    describe,
    with_everyone,
)
from svmclass.stats.outcome import Outcome
from svmclass.svm.fitting.predictions import RegressionRule
from svmclass.svm.preprocessing.coding import Columns
from svmclass.svm.preprocessing.confounds import Coding
from svmclass.targets.method import Fit
from svmclass.targets.regression.outcome import RegressionOutcome
from svmclass.targets.result import Result


def with_description(result: Result, study: Study, final: Fit) -> Result:
    """Return the result with Table 1: the described columns, confounds and table features.

    If there are too many features to list, only those that the ``final`` fit selected are shown,
    and none if those are too many as well.
    """
    outcome = study.problem.outcome
    features = study.kernel.table
    if features and len(features.names) > MAX_FEATURES:
        selected = [] if final.columns is None else np.flatnonzero(final.columns).tolist()
        features = features.pick(selected) if 0 < len(selected) <= MAX_FEATURES else None
    confounds = study.confounding.columns if study.confounding else None
    rows = _describe_columns(outcome, outcome.truth, study.cohort.described, confounds, features)
    return replace(result, description=tuple(rows))


def _describe_columns(
    outcome: Outcome, truth: Floats, *tables: Columns | None
) -> Iterator[Characteristic]:
    """Yield a row of Table 1 for each column of the tables, for everyone and for each class.

    A regression's target does not divide the subjects, so it is the first row itself.
    """
    subsets = outcome.subsets(truth)
    if isinstance(outcome, RegressionOutcome) and not np.isnan(truth).all():
        tables = (Columns((outcome.name,), truth[:, None], ((),)), *tables)
    columns = Columns.joined(*tables)
    if columns:
        yield from describe(columns, with_everyone(subsets, truth.size))


def describe_beside_training(
    model: SavedModel,
    described: Columns | None,
    table: Columns | None,
    outcome: Outcome,
    truth: Floats,
) -> Iterator[Characteristic]:
    """Yield the rows of Table 1 for new subjects, beside the training subjects' summaries.

    Parameters
    ----------
    model : SavedModel
        The model, which holds summaries of its training subjects' features and confounds.
    described : Columns or None
        The new subjects' confounds, and the other columns that the user asked to describe.
    table : Columns or None
        The new subjects' table features. They are shown only if they are few.
    outcome : Outcome
        The outcome of the new subjects who have a label.
    truth : ndarray of shape (n_subjects,)
        Every new subject's class code or value, with NaN where it is unknown.
    """
    features = table if table and len(table.names) <= MAX_FEATURES else None
    combat_covariates = model.harmonisation.covariates if model.harmonisation else None
    for position, row in enumerate(_describe_columns(outcome, truth, described, features)):
        if isinstance(model.rule, RegressionRule) and position == 0 and outcome.size > 0:
            line = model.rule.line
            row = _with_training_mean(row, line.centre, line.spread, model.trained_on)
        for coding in filter(None, (model.table, model.confounds, combat_covariates)):
            if matches := find_name(row.name, coding.summary.names):
                row = _with_training_summary(row, coding, matches[0], model.trained_on)
        yield row


def _with_training_summary(
    row: Characteristic, coding: Coding, column: int, n_training: int
) -> Characteristic:
    """Add to a row of Table 1 the training subjects' mean and SD, or their share of each level."""
    low, high, mean, sd = coding.summary.values[:, column]
    levels = coding.summary.levels[column]
    if np.isnan(low) and row.levels and not levels:
        # The extremes are in the model's provenance, which is absent.
        low = min(map(float, row.levels))
        high = max(map(float, row.levels))
    # Only a column with nothing between its extremes has this much variance.
    has_two_values = high > low and np.isclose(sd**2, (mean - low) * (high - mean))
    if row.numbers or not (levels or has_two_values):
        return _with_training_mean(row, float(mean), sd, n_training)
    if levels:
        return _with_training_shares(row, _level_shares(coding, column))
    share = float((mean - low) / (high - low))
    return _with_training_shares(row, {f"{low:.10g}": 1 - share, f"{high:.10g}": share})


def _with_training_mean(
    row: Characteristic, mean: float, population_sd: float, n_training: int
) -> Characteristic:
    """Add the training subjects' mean and sample SD to a row of Table 1."""
    sd = float(population_sd * np.sqrt(n_training / (n_training - 1)))
    return replace(row, numbers=(row.numbers or {}) | {"training": Summary(mean, sd=sd)})


def _level_shares(coding: Coding, column: int) -> dict[str, float]:
    """Return the share of the training subjects who had each level of a categorical column."""
    levels = coding.summary.levels[column]
    coder = coding.coder.pick([column])
    # The value that fills a missing indicator is its mean, which is the level's share.
    shares = {levels[code]: float(fill) for code, fill in zip(coder.level, coder.fill, strict=True)}
    seen = coder.seen[0]
    if len(seen) == 2:  # Of two levels, only the second has an indicator.
        return {levels[seen[0]]: 1 - float(coder.fill[0]), **shares}
    return shares


def _with_training_shares(row: Characteristic, shares: dict[str, float]) -> Characteristic:
    """Add each level's training share to a row of Table 1, even if no new subject has the level."""
    by_key = {level_key(level): (level, cells) for level, cells in (row.levels or {}).items()}
    empty_cells = {subset: Summary(0.0, 0) for subset in row.missing}
    for level, share in shares.items():
        name, cells = by_key.get(level_key(level), (level, empty_cells))
        by_key[level_key(level)] = name, cells | {"training": Summary(share)}
    return replace(row, levels=dict(by_key.values()))


def missing_column(names: tuple[str, ...], is_missing: Bools) -> dict[str, list[str]]:
    """Return the column ``missing`` of ``predictions.tsv``, which names the values each row lacked.

    ``is_missing`` has the shape (n_rows, n_names). If nothing is missing, there is no such column,
    and the dictionary is empty.
    """
    if not is_missing.any():
        return {}
    return {"missing": ["; ".join(names[k] for k in np.flatnonzero(row)) for row in is_missing]}
