"""What a clinical paper reports beside performance: the cohort, and how the risk comes about."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from svmclass.arrays import Bools, Floats
from svmclass.evaluation.description import (
    MOST_FEATURES,
    Characteristic,
    Summary,
    describe,
    with_everyone,
)
from svmclass.io.model import Coding, SavedModel
from svmclass.io.names import find_name
from svmclass.io.numerals import level_key
from svmclass.kernels.coding import Columns
from svmclass.methods.base import Fit
from svmclass.results.base import Result
from svmclass.results.two_classes import BinaryResult, EventsPerPredictor, RiskByPredictor
from svmclass.selection.predictions import NumberRule
from svmclass.study.study import Study
from svmclass.targets import Number, Target

MOST_PREDICTORS, MOST_SUBJECTS, _MOST_VALUES = 12, 100, 7


def with_clinical_figures(result: Result, study: Study, final: Fit) -> Result:
    """Table 1, events per predictor, and the risk by predictor."""
    table, target = study.kernel.table, study.problem.target
    features = table
    if table and len(table.names) > MOST_FEATURES:
        kept = [] if final.columns is None else np.flatnonzero(final.columns).tolist()
        features = table.pick(kept) if 0 < len(kept) <= MOST_FEATURES else None
    confounds = study.confounding.columns if study.confounding else None
    shown = (study.cohort.described, confounds, features)
    result = replace(result, description=(*_described(target, target.truth, *shown),))
    if final.fold.table is None or not isinstance(result, BinaryResult):
        return result
    if study.problem.sample.gram is None:
        events = min(result.cohort.positives, result.cohort.negatives)
        count = sum(max(len(seen) - 1, 1) for seen in final.fold.table.coder.seen)
        result = replace(
            result, events_per_predictor=EventsPerPredictor(events, count, events / count)
        )
    return replace(result, risk_by_predictor=tuple(_risk_by_predictor(final)))


def _described(target: Target, truth: Floats, *tables: Columns | None) -> Iterator[Characteristic]:
    """A target that does not divide the subjects is a row itself."""
    subsets = target.subsets(truth)
    if isinstance(target, Number) and not np.isnan(truth).all():
        tables = (Columns((target.name,), truth[:, None], ((),)), *tables)
    if shown := Columns.joined(*tables):
        yield from describe(shown, with_everyone(subsets, truth.size))


def _risk_by_predictor(fit: Fit) -> Iterator[RiskByPredictor]:
    """Partial dependence, for the columns that the score follows most closely."""
    coded, table = fit.fold.table, fit.fold.sample.table
    assert coded is not None
    assert table is not None
    column_of = coded.coder.column
    used = np.flatnonzero(
        np.ones(column_of.size) if fit.columns is None else fit.columns[column_of]
    )
    rows = np.sort(np.random.default_rng(0).permutation(len(table.values))[:MOST_SUBJECTS])
    points, features = fit.points.rows(rows), coded.features[rows][:, used]
    score = fit.rule.apply(points).score
    closeness = abs((score - score.mean()) @ features) / (features.std(axis=0) + 1e-12)
    closest = dict.fromkeys(
        column_of[used[np.argsort(-closeness.round(6), kind="stable")]].tolist()
    )
    for column in list(closest)[:MOST_PREDICTORS]:
        coder, levels, risks = coded.coder.pick([column]), table.levels[column], []
        places = points.features.shape[1] - used.size + np.flatnonzero(column_of[used] == column)
        values = _values_to_try(table.values[:, column], bool(levels))
        for value in values:
            assert points.gaps is not None
            given = replace(points, features=points.features.copy(), gaps=points.gaps.copy())
            given.features[:, places] = coder.transform(
                np.full((rows.size, 1), value), points.design
            )
            given.gaps[:, places] = False  # type: ignore[index]
            risks.append(float(fit.rule.apply(given).by_class()[:, 1].mean()))
        found = RiskByPredictor(table.names[column], tuple(risks))
        if levels:
            yield replace(found, levels=tuple(levels[int(value)] for value in values))
        else:
            yield replace(found, values=tuple(values.tolist()))


def _values_to_try(column: Floats, is_text: bool) -> Floats:
    """The commonest categories, or numbers from the 5th to the 95th percentile."""
    distinct, counts = np.unique(known := column[~np.isnan(column)], return_counts=True)
    if is_text or distinct.size <= _MOST_VALUES:
        return np.sort(distinct[np.argsort(-counts, kind="stable")[:_MOST_VALUES]])
    return np.unique(np.quantile(known, np.linspace(0.05, 0.95, _MOST_VALUES)))


def beside_training(
    model: SavedModel, others: Columns | None, table: Columns | None, target: Target, truth: Floats
) -> Iterator[Characteristic]:
    """New subjects' ``others``, and features if few, with what the model holds of its own."""
    features = table if table and len(table.names) <= MOST_FEATURES else None
    kept = model.harmonisation.covariates if model.harmonisation else None
    for position, found in enumerate(_described(target, truth, others, features)):
        if isinstance(rule := model.rule, NumberRule) and position == 0 < target.size:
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
