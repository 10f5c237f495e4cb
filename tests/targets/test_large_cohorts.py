"""Tall tables, large kernels, and the inner loop of ten folds."""

import tracemalloc

import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression

from svmclass import LeastSquaresSVR, RethresholdedSVC, nested_cv
from svmclass.stats.baselines import cross_validate_baseline
from svmclass.stats.folds import Splitting
from svmclass.svm import factored
from svmclass.svm.fitting.baselines import logistic_scores
from svmclass.svm.fitting.subsets import inner_folds
from svmclass.svm.kernels.expansion import Points
from svmclass.svm.preprocessing.coding import Columns
from svmclass.svm.preprocessing.fold import Sample
from svmclass.svm.solvers import leave_out, ridge
from svmclass.targets.binary.outcome import BinaryOutcome
from svmclass.targets.method import Problem
from svmclass.targets.regression import least_squares as regression
from tests.oracles import reference
from tests.simulators.arrays import of_classes, of_number, rethresholding
from tests.simulators.cohorts import image_gram, labels, noise_gram


def posed(kind, n, splitting, adjusted=False, **grid):
    rng = np.random.default_rng(0)
    X, age = rng.normal(size=(n, 4)), rng.normal(size=n)
    liability = X[:, 0] + X[:, 1] + age + rng.normal(size=n)
    design = np.column_stack([age**0, age]) if adjusted else None
    sample = Sample(table=Columns.numeric(X + age[:, None]), design=design)
    if kind == "number":
        return of_number(sample, liability, splitting, **grid)
    grid["class_weight"] = "balanced"
    if kind == "three":
        return of_classes(sample, np.digitize(liability, [0, 1.5]), splitting, **grid)
    return rethresholding(**grid), Problem(sample, BinaryOutcome(liability > 1), splitting)


@pytest.mark.parametrize("kind", ["two", "three", "number"])
@pytest.mark.parametrize("inner", ["loo", "10"])
@pytest.mark.parametrize("adjusted_and_grouped", [False, True])
def test_the_features_space_gives_the_scores_of_the_kernel(
    kind, inner, adjusted_and_grouped, monkeypatch
):
    groups = np.arange(165) * 2 // 3 if adjusted_and_grouped else None
    method, problem = posed(
        kind, 165, Splitting(3, groups=groups), adjusted_and_grouped, inner=inner, Cs=[0.01, 1]
    )
    assert isinstance(method.fold(problem).gram, factored.Factored)
    monkeypatch.setattr(leave_out, "_MAX_SUBJECTS_FORMED", 0)
    found = method.cross_validate(problem).score
    monkeypatch.setattr(factored, "_MIN_TALL_SUBJECTS", 1000)
    assert found == pytest.approx(method.cross_validate(problem).score, abs=1e-6)


@pytest.mark.parametrize("grouped", [False, True])
@pytest.mark.parametrize(("cv", "adjusted"), [("3", False), ("3", True), ("loo", True)])
def test_a_large_cohorts_regression_equals_a_refit(cv, adjusted, grouped, monkeypatch):
    monkeypatch.setattr(regression, "MAX_SUBJECTS_LEFT_OUT", 0)
    monkeypatch.setattr(ridge, "_MAX_FOR_A_SPECTRUM", 0)
    monkeypatch.setattr(ridge, "_CHUNK_ROWS", 4)
    rng, Cs = np.random.default_rng(0), [0.01, 0.3, 50.0]
    y, age = rng.normal(size=(2, 18))
    gram, groups = image_gram(rng, y), np.arange(18) // 2 if grouped else None
    sample = Sample(gram, design=np.column_stack([age**0, age]) if adjusted else None)
    method, problem = of_number(sample, y, Splitting.parse(cv, groups), Cs=Cs)
    assert method.shares_folds(problem) == (cv == "loo" or not adjusted)
    held_out = method.cross_validate(problem)
    found = problem.outcome.calls(held_out.scores().at(0), y) | held_out.columns()
    options = {"groups": groups, "confounds": age if adjusted else None}
    for out in (held_out.fold == fold for fold in range(3)):
        for name, expected in reference.ridge_fold(gram, y, out, Cs, **options).items():
            np.testing.assert_allclose(found[name][out], expected, atol=1e-8, err_msg=name)


def test_ten_inner_folds_equal_a_loop_over_libsvm():
    y, Cs = labels(20, 40), [0.02, 1.0]
    gram = image_gram(np.random.default_rng(0), y)
    found = nested_cv(gram, y, Cs=Cs, cv=3, inner=10)
    for fold in range(3):
        out, inner = found.fold == fold, np.zeros(y.size, int)
        inner[~out] = inner_folds(y[~out], np.arange((~out).sum()), np.random.default_rng(0))
        expected = reference.outer_fold(gram, y, out, Cs, groups=inner)
        assert found.score[out] == pytest.approx(expected.score, abs=1e-5)


@pytest.mark.parametrize("C_per_unit", [None, 2**-10])
def test_ten_inner_folds_find_nothing_in_noise(C_per_unit):
    rng, y, called = np.random.default_rng(0), labels(11, 23), []
    for _ in range(100):
        gram = noise_gram(rng, y.size)
        Cs = C_per_unit and [C_per_unit / gram.diagonal().mean()]
        called.append(nested_cv(gram, y, Cs=Cs, cv=5, inner=10).predicted)
    rates = [np.array(called)[:, side].mean() for side in (y, ~y)]
    assert rates == pytest.approx([0.5, 0.5], abs=0.07)


@pytest.mark.parametrize(
    ("kind", "n", "adjusted", "inner"),
    [
        ("two", 1000, False, "auto"),
        ("two", 1001, False, "10"),
        ("three", 1001, False, "10"),
        ("number", 1001, False, "auto"),
        ("number", 1001, True, "10"),
    ],
)
def test_leave_one_out_is_kept_wherever_it_is_affordable(kind, n, adjusted, inner):
    method, problem = posed(kind, n, Splitting(10), adjusted)
    assert method.for_problem(problem).grid.inner == inner


@pytest.mark.parametrize("estimator", [RethresholdedSVC, LeastSquaresSVR])
def test_an_unknown_inner_loop_is_refused(estimator):
    with pytest.raises(ValueError, match="inner must be"):
        estimator(inner=5).fit(np.eye(12), np.arange(12) % 2)


@pytest.mark.parametrize("kind", ["two", "three", "number"])
def test_a_tall_table_builds_no_table_of_pairs(kind):
    n = 6000
    method, problem = posed(kind, n, Splitting(2), Cs=[0.01])
    method, target = method.for_problem(problem), problem.outcome
    warm_up = posed(kind, 400, Splitting(2), Cs=[0.01], inner="10")
    warm_up[0].cross_validate(warm_up[1])  # loads the compiled code
    tracemalloc.start()
    scores = method.cross_validate(problem).scores()
    rival = cross_validate_baseline(problem.sample, target, problem.splitting, "balance", 1)
    target.metrics(scores, problem.sampling)
    target.differences(scores, rival, problem.sampling)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 8 * n**2 / 6


def test_the_logistic_baseline_is_scikit_learns():
    y, everyone = labels(20, 50), np.ones(70, bool)
    X = np.random.default_rng(0).normal(size=(y.size, 6)) + 0.5 * y[:, None]
    found = logistic_scores(Points(X, None), everyone, y, np.arange(y.size), "balance", 0)
    expected = LogisticRegression(tol=1e-10).fit(X, y).decision_function(X)
    assert np.ptp(found - expected) < 1e-5


def test_a_large_kernel_with_a_negative_eigenvalue_is_fitted_as_a_small_one_is(monkeypatch):
    y, bend = np.random.default_rng(0).normal(size=(2, 30))
    gram = image_gram(np.random.default_rng(1), y) - np.outer(bend, bend)
    expected = LeastSquaresSVR(kernel="precomputed").fit(gram, y).predict(gram)
    monkeypatch.setattr(ridge, "_MAX_FOR_A_SPECTRUM", 0)
    assert LeastSquaresSVR(kernel="precomputed").fit(gram, y).predict(gram) == pytest.approx(
        expected
    )
