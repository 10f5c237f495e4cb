"""A linear model in its features' own space."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from svmclass.svm.solvers import tall
from svmclass.svm.solvers.tall import solve_tall
from tests.oracles import reference
from tests.simulators.cohorts import labels
from tests.svm.solvers.test_leave_out import any_C, assert_kkt


def table(kind, columns, seed):
    rng, y = np.random.default_rng(seed), labels(30, 90)
    X = rng.normal(size=(y.size, columns)) + {"noise": 0, "apart": 9}.get(kind, 0.7) * y[:, None]
    if kind == "yes or no":
        X = (X > 0.5) * 1.0
    if kind == "copied":
        X = np.hstack([X, X, 0 * X])
    X -= X.mean(axis=0)
    return X / np.sqrt(X.var(axis=0).sum()), y


tables = st.builds(
    table,
    st.sampled_from(["signal", "noise", "apart", "yes or no", "copied"]),
    st.sampled_from([1, 3, 20]),
    st.integers(0, 99),
)


@given(tables, any_C)
def test_a_fit_meets_the_kkt_conditions_cold_and_warm(case, C):
    X, y = case[0], 2.0 * case[1] - 1
    held_out = np.arange(y.size) % 7 == 0
    whole = solve_tall(X, y, C / 4)
    assert_kkt(X @ X.T, y, C / 4, whole, np.ones(y.size, bool))
    assert_kkt(X @ X.T, y, C, solve_tall(X, y, C, whole, held_out), ~held_out)


@pytest.mark.parametrize("C", [0.05, 4.0])
def test_scores_with_class_weights_equal_libsvms(C):
    X, y = table("signal", 5, 0)
    found = solve_tall(X, 2.0 * y - 1, C, costs=np.where(y, 2.0, 0.7)).decision
    costs = {True: 2.0, False: 0.7}
    _, expected = reference.fit_scores(X @ X.T, y, np.ones(y.size, bool), C, costs=costs)
    assert found == pytest.approx(expected, abs=1e-5)


@pytest.mark.parametrize("C", [0.25, 64.0])
def test_subjects_far_from_the_margin_rest_and_the_fit_still_equals_libsvms(C, monkeypatch):
    rng, y = np.random.default_rng(0), labels(200, 600)
    X = (rng.normal(size=(y.size, 4)) + 0.7 * y[:, None]) / 2
    training = np.arange(y.size) % 10 > 0
    monkeypatch.delattr(tall, "solve")  # so that the general solver cannot finish the work
    whole = solve_tall(X, 2.0 * y - 1, C)
    found = solve_tall(X, 2.0 * y - 1, C, whole, ~training)
    assert_kkt(X @ X.T, 2.0 * y - 1, C, found, training)
    _, expected = reference.fit_scores(X @ X.T, y, training, C)
    # libsvm holds its kernel in float32, so its error grows with C.
    assert found.decision == pytest.approx(expected, abs=2e-5 * C)


def test_where_newton_stalls_the_general_solver_finishes(monkeypatch):
    X, y = table("signal", 5, 0)
    expected = solve_tall(X, 2.0 * y - 1, 4.0).decision
    monkeypatch.setattr(tall, "_MAX_STEPS", 3)
    assert solve_tall(X, 2.0 * y - 1, 4.0).decision == pytest.approx(expected, abs=1e-7)
