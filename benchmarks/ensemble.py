"""Span tuning against a grid search, and forward ranking against scikit-learn's."""

from functools import partial

import numpy as np
from sklearn.datasets import load_breast_cancer, load_diabetes, load_iris, load_wine
from sklearn.feature_selection import SequentialFeatureSelector
from sklearn.model_selection import GridSearchCV
from sklearn.preprocessing import minmax_scale, scale
from sklearn.svm import SVC

from benchmarks.measure import duration, timed
from svmclass import ForwardRanker, SpanSVC
from tests import thickness
from tests.real_data import hypothyroidism
from tests.simulators.cohorts import clinical_table
from validation.studies.running import print_table

DRAWS = 30
GRID = {"C": np.logspace(-2, 3, 6), "gamma": np.logspace(-3, 2, 6)}


def real_tables():
    """Four columns of each."""
    X, y = load_breast_cancer(return_X_y=True)
    yield "Breast cancer", X[:, :4], y == 0
    X, y = load_diabetes(return_X_y=True)
    yield "Diabetes, above the median", X[:, :4], y > np.median(y)
    X, y = load_wine(return_X_y=True)
    yield "Wine, second cultivar", X[:, :4], y == 1
    X, y = load_iris(return_X_y=True)
    yield "Iris, versicolor", X, y == 1
    yield "Hypothyroidism", *hypothyroidism()


def tuning_row(name, X, y):
    """Trained on 48 v 48 and tested on everyone else."""
    X, models = minmax_scale(X), (SpanSVC(), GridSearchCV(SVC(), GRID, cv=10))
    seconds, accuracy = np.zeros((2, DRAWS, 2))
    for draw in range(DRAWS):
        rows = thickness.draw(np.random.default_rng(draw), y, 48, 48)
        rest = np.setdiff1d(np.arange(y.size), rows)
        for k, model in enumerate(models):
            seconds[draw, k] = timed(partial(model.fit, X[rows], y[rows]))[0]
            accuracy[draw, k] = model.score(X[rest], y[rest])
    ours, theirs = np.median(seconds, axis=0)
    shares = (f"{share:.1%}" for share in accuracy.mean(axis=0))
    return name, duration(ours), duration(theirs), f"{theirs / ours:.0f}", *shares


def ranking_row():
    """A candidate is one set of columns, cross-validated on 48 v 48 subjects."""
    rng = np.random.default_rng(0)
    X, y = clinical_table(rng)
    seconds, ranker = timed(partial(ForwardRanker().fit, X, y), 3)
    rows, picks = thickness.draw(rng, y, 48, 48), 4
    selector = SequentialFeatureSelector(
        SVC(), n_features_to_select=picks, cv=10, scoring="roc_auc"
    )
    theirs = timed(partial(selector.fit, scale(X)[rows], y[rows]))[0]
    ours, theirs = seconds / ranker.n_candidates_, theirs / sum(range(30, 30 - picks, -1))
    chosen = (np.sort(ranker.frequencies_.argsort()[-picks:]), selector.get_support(indices=True))
    return duration(ours), duration(theirs), f"{theirs / ours:.0f}", *chosen


def main():
    print_table(
        ["96 x 4", "SpanSVC", "Grid search", "Times as fast", "Span accuracy", "Grid accuracy"],
        (tuning_row(*table) for table in real_tables()),
    )
    print_table(
        ["ForwardRanker, a candidate", "scikit-learn", "Times as fast", "Top four", "Its four"],
        [ranking_row()],
    )
