"""Summaries of a risk model's predictors: partial dependence, and events per predictor."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from svmclass.arrays import Floats, Ints
from svmclass.svm.preprocessing.coding import Coder
from svmclass.targets.method import Fit

MAX_PREDICTORS = 12
MAX_SUBJECTS = 100
_MAX_VALUES = 7


@dataclass(frozen=True)
class RiskByPredictor:
    """The partial dependence of the final model's risk on one table column.

    ``risks`` are the mean risks of a sample of subjects, were they all given each of the ``values``
    or, for a categorical column, each of the ``levels``.
    """

    predictor: str
    risks: tuple[float, ...]
    values: tuple[float, ...] | None = None
    levels: tuple[str, ...] | None = None


@dataclass(frozen=True)
class EventsPerPredictor:
    """The size of the smaller class, the number of candidate predictors, and their ratio.

    A categorical column counts once for each of its indicators.
    """

    events: int
    predictors: int
    value: float


def risk_by_predictor(fit: Fit) -> Iterator[RiskByPredictor]:
    """Yield the risk's partial dependence on each of the columns that the score follows most."""
    coded = fit.fold.table
    table = fit.fold.sample.table
    assert coded is not None
    assert table is not None
    column_of = coded.coder.column
    is_used = np.ones(column_of.size, bool) if fit.columns is None else fit.columns[column_of]
    used = np.flatnonzero(is_used)
    rows = np.sort(np.random.default_rng(0).permutation(len(table.values))[:MAX_SUBJECTS])
    points = fit.points.rows(rows)
    score = fit.rule.apply(points).score
    closest = _columns_by_closeness(score, coded.features[rows][:, used], column_of[used])
    # The table's features come after any coordinates of the images.
    first_feature = points.features.shape[1] - used.size
    for column in closest[:MAX_PREDICTORS]:
        coder = coded.coder.pick([column])
        levels = table.levels[column]
        places = first_feature + np.flatnonzero(column_of[used] == column)
        values = _values_to_try(table.values[:, column], bool(levels))
        risks = []
        for value in values:
            assert points.missing is not None
            altered = replace(
                points, features=points.features.copy(), missing=points.missing.copy()
            )
            altered.features[:, places] = coder.transform(
                np.full((rows.size, 1), value), points.design
            )
            altered.missing[:, places] = False  # type: ignore[index]
            risks.append(float(fit.rule.apply(altered).by_class()[:, 1].mean()))
        dependence = RiskByPredictor(table.names[column], tuple(risks))
        if levels:
            yield replace(dependence, levels=tuple(levels[int(value)] for value in values))
        else:
            yield replace(dependence, values=tuple(values.tolist()))


def _columns_by_closeness(score: Floats, features: Floats, column_of: Ints) -> list[int]:
    """Return the features' columns, starting with the one that correlates most with the score."""
    closeness = abs((score - score.mean()) @ features) / (features.std(axis=0) + 1e-12)
    order = np.argsort(-closeness.round(6), kind="stable")
    return list(dict.fromkeys(column_of[order].tolist()))


def _values_to_try(column: Floats, is_text: bool) -> Floats:
    """Return a column's commonest values, or else quantiles from its 5th to 95th percentile."""
    known = column[~np.isnan(column)]
    distinct, counts = np.unique(known, return_counts=True)
    if is_text or distinct.size <= _MAX_VALUES:
        return np.sort(distinct[np.argsort(-counts, kind="stable")[:_MAX_VALUES]])
    return np.unique(np.quantile(known, np.linspace(0.05, 0.95, _MAX_VALUES)))


def events_per_predictor(events: int, coder: Coder) -> EventsPerPredictor:
    """Divide the number of events by that of the predictors, counting each indicator as one."""
    predictors = sum(max(len(seen) - 1, 1) for seen in coder.seen)
    return EventsPerPredictor(events, predictors, events / predictors)
