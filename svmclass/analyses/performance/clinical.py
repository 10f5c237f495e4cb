"""What a clinical paper reports beside performance: the cohort, and how the risk comes about."""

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
    """Add Table 1: the described columns, the confounds and, if they are few, the features."""
    table, outcome = study.kernel.table, study.problem.outcome
    features = table
    if table and len(table.names) > MAX_FEATURES:
        kept = [] if final.columns is None else np.flatnonzero(final.columns).tolist()
        features = table.pick(kept) if 0 < len(kept) <= MAX_FEATURES else None
    confounds = study.confounding.columns if study.confounding else None
    shown = (study.cohort.described, confounds, features)
    return replace(result, description=(*_described(outcome, outcome.truth, *shown),))


def _described(
    outcome: Outcome, truth: Floats, *tables: Columns | None
) -> Iterator[Characteristic]:
    """A target that does not divide the subjects is a row itself."""
    subsets = outcome.subsets(truth)
    if isinstance(outcome, RegressionOutcome) and not np.isnan(truth).all():
        tables = (Columns((outcome.name,), truth[:, None], ((),)), *tables)
    if shown := Columns.joined(*tables):
        yield from describe(shown, with_everyone(subsets, truth.size))


def beside_training(
    model: SavedModel,
    others: Columns | None,
    table: Columns | None,
    outcome: Outcome,
    truth: Floats,
) -> Iterator[Characteristic]:
    """New subjects' ``others``, and features if few, with what the model holds of its own."""
    features = table if table and len(table.names) <= MAX_FEATURES else None
    kept = model.harmonisation.covariates if model.harmonisation else None
    for position, found in enumerate(_described(outcome, truth, others, features)):
        if isinstance(rule := model.rule, RegressionRule) and position == 0 < outcome.size:
            sd = rule.line.spread * np.sqrt(model.trained_on / (model.trained_on - 1))
            trained = {"training": Summary(rule.line.centre, sd=float(sd))}
            found = replace(found, numbers=(found.numbers or {}) | trained)
        for coding in filter(None, (model.table, model.confounds, kept)):
            if place := find_name(found.name, coding.summary.names):
                found = _with_training(found, coding, place[0], model.trained_on)
        yield found


def _with_training(found: Characteristic, coding: Coding, column: int, n: int) -> Characteristic:
    (low, high, mean, sd), levels = coding.summary.values[:, column], coding.summary.levels[column]
    if (
        np.isnan(low) and found.levels and not levels
    ):  # its provenance, and so its extremes, are absent
        low, high = min(map(float, found.levels)), max(map(float, found.levels))
    has_two_values = high > low and np.isclose(sd**2, (mean - low) * (high - mean))
    if found.numbers or not (levels or has_two_values):
        numbers = (found.numbers or {}) | {
            "training": Summary(float(mean), sd=float(sd * np.sqrt(n / (n - 1))))
        }
        return replace(found, numbers=numbers)
    if levels:
        coder = coding.coder.pick([column])
        shares = {
            levels[code]: float(fill) for code, fill in zip(coder.level, coder.fill, strict=True)
        }
        if len(seen := coder.seen[0]) == 2:  # only the second has an indicator
            shares = {levels[seen[0]]: 1 - float(coder.fill[0]), **shares}
    else:
        share = float((mean - low) / (high - low))
        shares = {f"{low:.10g}": 1 - share, f"{high:.10g}": share}
    rows = {level_key(level): (level, cells) for level, cells in (found.levels or {}).items()}
    absent = {key: Summary(0.0, 0) for key in found.missing}
    for level, share in shares.items():
        name, cells = rows.get(level_key(level), (level, absent))
        rows[level_key(level)] = name, cells | {"training": Summary(share)}
    return replace(found, levels=dict(rows.values()))


def missing_column(names: tuple[str, ...], gaps: Bools) -> dict[str, list[str]]:
    """For ``predictions.tsv``: what each row lacked, if any lacked anything."""
    if not gaps.any():
        return {}
    return {"missing": ["; ".join(names[k] for k in np.flatnonzero(row)) for row in gaps]}
