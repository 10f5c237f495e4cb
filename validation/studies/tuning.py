"""The accuracy of span tuning beside a grid search's, and the columns that forward ranking picks.

``python -m benchmarks ensemble`` times the same fits.
"""

import numpy as np
from sklearn.datasets import load_breast_cancer, load_diabetes, load_iris, load_wine
from sklearn.feature_selection import SequentialFeatureSelector
from sklearn.model_selection import GridSearchCV
from sklearn.preprocessing import minmax_scale, scale
from sklearn.svm import SVC

from svmclass import ForwardRanker, SpanSVC
from tests import thickness
from tests.real_data import hypothyroidism
from tests.simulators.cohorts import clinical_table
from validation.studies.running import print_table

DRAWS = 30
PICKS = 4
GRID = {"C": np.logspace(-2, 3, 6), "gamma": np.logspace(-3, 2, 6)}


def real_tables():
    """Yield the name, four feature columns and binary labels of each of five public tables."""
    X, y = load_breast_cancer(return_X_y=True)
    yield "Breast cancer", X[:, :4], y == 0
    X, y = load_diabetes(return_X_y=True)
    yield "Diabetes, above the median", X[:, :4], y > np.median(y)
    X, y = load_wine(return_X_y=True)
    yield "Wine, second cultivar", X[:, :4], y == 1
    X, y = load_iris(return_X_y=True)
    yield "Iris, versicolor", X, y == 1
    yield "Hypothyroidism", *hypothyroidism()


def tuned_models():
    """Return an RBF SVM that is tuned by the span, and one tuned by a 10-fold grid search."""
    return SpanSVC(), GridSearchCV(SVC(), GRID, cv=10)


def splits(X, y):
    """Yield ``(X, y)`` of 48 v 48 training subjects and ``(X, y)`` of the rest, for each draw."""
    X = minmax_scale(X)
    for draw in range(DRAWS):
        training = thickness.draw(np.random.default_rng(draw), y, 48, 48)
        rest = np.setdiff1d(np.arange(y.size), training)
        yield (X[training], y[training]), (X[rest], y[rest])


def selection_tasks():
    """Return svmclass's and scikit-learn's forward selectors, each as ``(selector, X, y)``.

    The table is simulated, with signal in its first four columns. `ForwardRanker` draws its own
    balanced subsets of 48 v 48, so scikit-learn's selector is given one of that size.
    """
    rng = np.random.default_rng(0)
    X, y = clinical_table(rng)
    rows = thickness.draw(rng, y, 48, 48)
    peer = SequentialFeatureSelector(SVC(), n_features_to_select=PICKS, cv=10, scoring="roc_auc")
    return (ForwardRanker(), X, y), (peer, scale(X)[rows], y[rows])


def _accuracy_row(name, X, y):
    accuracies = [
        [model.fit(*training).score(*rest) for model in tuned_models()]
        for training, rest in splits(X, y)
    ]
    return name, *(f"{accuracy:.1%}" for accuracy in np.mean(accuracies, axis=0))


def _selection_row():
    ranker, peer = (selector.fit(X, y) for selector, X, y in selection_tasks())
    return np.sort(ranker.frequencies_.argsort()[-PICKS:]), peer.get_support(indices=True)


def main():
    """Run the study and print its results in Markdown."""
    print_table(
        ["96 x 4", "Span accuracy", "Grid accuracy"],
        (_accuracy_row(*table) for table in real_tables()),
    )
    print_table(["ForwardRanker's top four", "scikit-learn's four"], [_selection_row()])
