import numpy as np
import pytest
from scipy.spatial.distance import cdist
from sklearn.base import clone
from sklearn.utils.estimator_checks import check_estimator

from svmclass import (
    BalancedEnsembleSVC,
    ComBat,
    ForwardRanker,
    LeastSquaresSVR,
    RethresholdedSVC,
    SpanSVC,
)

REASON = "the ensemble's class follows its score, not a probability of 50%"


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    "estimator",
    [
        *(RethresholdedSVC(kernel) for kernel in ("linear", "rbf", "precomputed")),
        RethresholdedSVC(class_weight="balanced"),
        *(LeastSquaresSVR(kernel) for kernel in ("linear", "rbf", "precomputed")),
        ComBat(),
        SpanSVC(),
        SpanSVC(metric="precomputed"),
        ForwardRanker(features_per_subset=2, n_subsets=3),
        BalancedEnsembleSVC(members=2),
    ],
    ids=repr,
)
def test_scikit_learns_estimator_checks(estimator):
    excused = ("check_classifiers_train", "check_decision_proba_consistency")
    expected = dict.fromkeys(excused, REASON) if isinstance(estimator, BalancedEnsembleSVC) else {}
    results = check_estimator(estimator, expected_failed_checks=expected, on_fail=None)
    assert [
        (own["check_name"], own["exception"]) for own in results if own["status"] == "failed"
    ] == []
    assert sum(own["status"] == "passed" for own in results) > 40


X = np.random.default_rng(0).normal(size=(30, 3))
Y = X[:, 0] > 0.5


@pytest.mark.parametrize("n_jobs", [None, -1])
@pytest.mark.parametrize(
    ("estimator", "fitted"),
    [(BalancedEnsembleSVC(2), "widths_"), (ForwardRanker(1, 3), "frequencies_")],
)
def test_n_jobs_may_be_none_or_negative(estimator, fitted, n_jobs):
    found = clone(estimator).set_params(n_jobs=n_jobs).fit(X, Y)
    np.testing.assert_array_equal(getattr(found, fitted), getattr(estimator.fit(X, Y), fitted))


@pytest.mark.parametrize(
    ("estimator", "changed"),
    [
        (RethresholdedSVC(), {"kernel": "rbf"}),
        (RethresholdedSVC("rbf"), {"kernel": "linear"}),
        (RethresholdedSVC(), {"kernel": "precomputed"}),
        (SpanSVC(), {"metric": "precomputed"}),
        (BalancedEnsembleSVC(2), {"scale": False}),
    ],
)
def test_a_refit_keeps_nothing_of_the_last_fit(estimator, changed):
    square = {"kernel": X @ X.T, "metric": cdist(X, X)}
    given = square[next(iter(changed))] if "precomputed" in changed.values() else X
    before = estimator.fit(X, Y).decision_function(X)
    np.testing.assert_array_equal(estimator.set_params(**changed).decision_function(X), before)
    refitted, fresh = estimator.fit(given, Y), clone(estimator).fit(given, Y)
    assert vars(refitted).keys() == vars(fresh).keys()
    np.testing.assert_array_equal(refitted.decision_function(given), fresh.decision_function(given))
