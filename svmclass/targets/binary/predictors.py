"""The predictors of a risk: how many events each has, and how the final model's risk follows it."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from svmclass.arrays import Floats
from svmclass.svm.preprocessing.coding import Coder
from svmclass.targets.method import Fit

MAX_PREDICTORS, MAX_SUBJECTS, _MAX_VALUES = 12, 100, 7


@dataclass(frozen=True)
class RiskByPredictor:
    """The final model's mean risk, were a sample of subjects given each of these values."""

    predictor: str
    risks: tuple[float, ...]
    values: tuple[float, ...] | None = None
    levels: tuple[str, ...] | None = None


@dataclass(frozen=True)
class EventsPerPredictor:
    """The smaller class, over the candidate predictors with their indicators."""

    events: int
    predictors: int
    value: float


def risk_by_predictor(fit: Fit) -> Iterator[RiskByPredictor]:
    """Partial dependence, for the columns that the score follows most closely."""
    coded, table = fit.fold.table, fit.fold.sample.table
    assert coded is not None
    assert table is not None
    column_of = coded.coder.column
    used = np.flatnonzero(
        np.ones(column_of.size) if fit.columns is None else fit.columns[column_of]
    )
    rows = np.sort(np.random.default_rng(0).permutation(len(table.values))[:MAX_SUBJECTS])
    points, features = fit.points.rows(rows), coded.features[rows][:, used]
    score = fit.rule.apply(points).score
    closeness = abs((score - score.mean()) @ features) / (features.std(axis=0) + 1e-12)
    closest = dict.fromkeys(
        column_of[used[np.argsort(-closeness.round(6), kind="stable")]].tolist()
    )
    for column in list(closest)[:MAX_PREDICTORS]:
        coder, levels, risks = coded.coder.pick([column]), table.levels[column], []
        places = points.features.shape[1] - used.size + np.flatnonzero(column_of[used] == column)
        values = _values_to_try(table.values[:, column], bool(levels))
        for value in values:
            assert points.missing is not None
            given = replace(points, features=points.features.copy(), missing=points.missing.copy())
            given.features[:, places] = coder.transform(
                np.full((rows.size, 1), value), points.design
            )
            given.missing[:, places] = False  # type: ignore[index]
            risks.append(float(fit.rule.apply(given).by_class()[:, 1].mean()))
        found = RiskByPredictor(table.names[column], tuple(risks))
        if levels:
            yield replace(found, levels=tuple(levels[int(value)] for value in values))
        else:
            yield replace(found, values=tuple(values.tolist()))


def _values_to_try(column: Floats, is_text: bool) -> Floats:
    """The commonest categories, or numbers from the 5th to the 95th percentile."""
    distinct, counts = np.unique(known := column[~np.isnan(column)], return_counts=True)
    if is_text or distinct.size <= _MAX_VALUES:
        return np.sort(distinct[np.argsort(-counts, kind="stable")[:_MAX_VALUES]])
    return np.unique(np.quantile(known, np.linspace(0.05, 0.95, _MAX_VALUES)))


def events_per_predictor(events: int, coder: Coder) -> EventsPerPredictor:
    """Divide the size of the smaller class by the number of columns and their indicators."""
    predictors = sum(max(len(seen) - 1, 1) for seen in coder.seen)
    return EventsPerPredictor(events, predictors, events / predictors)
