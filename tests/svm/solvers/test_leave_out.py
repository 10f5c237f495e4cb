from itertools import combinations
from unittest.mock import patch

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.svm import SVC

from svmclass.errors import SolverError
from svmclass.svm.kernels.residuals import centred_basis, residuals
from svmclass.svm.solvers import certificate, dual, leave_out
from svmclass.svm.solvers.dual import solve
from svmclass.svm.solvers.leave_out import LeaveOut
from svmclass.svm.solvers.path import SWEPT
from tests.oracles import reference
from tests.simulators.cohorts import image_gram, labels, noise_gram

KINDS = ("images", "duplicates", "low rank", "near identity", "rbf")
SIZES = ((3, 9), (7, 7), (6, 7), (5, 11))


def scaled(kernel):
    kernel = reference.centre(kernel)
    return kernel / reference.power_of_two(kernel.diagonal().mean())


def hard_case(kind, sizes, seed):
    rng, y = np.random.default_rng(seed), labels(*sizes)
    if kind == "near identity":
        return scaled(noise_gram(rng, y.size)), 2.0 * y - 1
    X = rng.normal(size=(y.size, 2 if kind in ("low rank", "rbf") else 40)) + 0.4 * y[:, None]
    if kind == "duplicates":
        X[1], X[-1], X[-2] = X[0], X[0], X[-3]  # within a class, and across the two
    gram = X @ X.T
    return scaled(np.exp(-reference.distances(gram)) if kind == "rbf" else gram), 2.0 * y - 1


hard_cases = st.builds(
    hard_case, st.sampled_from(KINDS), st.sampled_from(SIZES), st.integers(0, 99)
)
any_C = st.integers(-10, 12).map(lambda power: 2.0**power)


def assert_kkt(kernel, y, C, fit, training):
    alpha, margin = y * fit.beta, y * (kernel @ fit.beta + fit.bias)
    slack = 1e-9 * min(1, C) + np.finfo(float).eps * (y.size * C * kernel.max() + 8)
    assert (alpha[~training] == 0).all()
    assert ((alpha >= 0) & (alpha <= C)).all()
    assert abs(fit.beta.sum()) <= slack
    assert (margin[training & (alpha < C - slack)] >= 1 - slack).all()
    assert (margin[training & (alpha > slack)] <= 1 + slack).all()


def pair_scores(kernel, y, Cs, **options):
    models = LeaveOut(kernel, y, np.arange(y.size), pairs=True, **options)
    list(models.along(Cs))
    return models


@given(hard_cases, any_C)
def test_a_fit_meets_the_kkt_conditions(case, C):
    kernel, y = case
    assert_kkt(kernel, y, C, solve(kernel, y, C), np.ones(y.size, bool))


@given(hard_cases, any_C)
def test_every_pair_has_the_scores_of_a_model_that_meets_the_kkt_conditions(case, C):
    kernel, y = case
    scores = pair_scores(kernel, y, [C / 4, C]).scores
    for i, j in combinations(range(y.size), 2):
        held_out = np.isin(np.arange(y.size), [i, j])
        fit = solve(kernel, y, C, held_out=held_out)
        assert_kkt(kernel, y, C, fit, ~held_out)
        centred = fit.decision - fit.decision[~held_out].mean()
        assert scores.centred[[j, i], [i, j]] == pytest.approx(
            centred[[i, j]], abs=1e-7 * min(1, C)
        )
        assert scores.plain[[j, i], [i, j]] == pytest.approx(fit.decision[[i, j]], abs=1e-7)


@pytest.mark.parametrize("gamma", [None, 0.05])
@pytest.mark.parametrize("C", [2.0**-6, 1.0, 64.0])
def test_scores_equal_libsvm_refits(gamma, C):
    y = labels(6, 11)
    gram = image_gram(np.random.default_rng(0), y)
    kernel = scaled(reference.kernel_for(gram, None, gamma))
    scores = pair_scores(kernel, 2.0 * y - 1, [C]).scores
    for i, j in np.ndindex(y.size, y.size):
        centred, plain = reference.fit_scores(kernel, y, ~np.isin(np.arange(y.size), [i, j]), C)
        assert scores.centred[i, j] == pytest.approx(centred[j], abs=1e-5)
        assert scores.plain[i, j] == pytest.approx(plain[j], abs=1e-5)


@pytest.mark.parametrize(("sizes", "threads"), [((9, 21), 1), ((24, 46), 2)])
def test_groups_that_are_no_support_vectors_have_the_scores_of_libsvm_refits(sizes, threads):
    rng, y = np.random.default_rng(0), labels(*sizes)
    X = rng.normal(size=(y.size, 5)) + 1.5 * y[:, None]
    kernel, blocks = scaled(X @ X.T), np.arange(y.size) * 2 // 5
    weights = 1 / np.bincount(blocks)[blocks]
    models = LeaveOut(kernel, 2.0 * y - 1, blocks, pairs=True, weights=weights, threads=threads)
    *_, last = models.along([4.0, 16.0])
    assert (np.bincount(blocks, last.beta[-1] != 0) == 0).mean() > 0.3
    for one, other in np.ndindex(models.scores.status.shape):
        training, scored = ~np.isin(blocks, [one, other]), blocks == other
        centred, _ = reference.fit_scores(kernel, y, training, 16.0, weights=weights)
        assert models.scores.centred[one, scored] == pytest.approx(centred[scored], abs=1e-4)


@pytest.mark.parametrize("kind", ["images", "duplicates"])
@pytest.mark.parametrize("C", [4.0, 64.0])
def test_many_free_subjects_are_settled_at_once_or_else_in_turn(kind, C):
    y = labels(150, 300)
    rows = np.arange(y.size) // 2 * 2 if kind == "duplicates" else np.arange(y.size)
    rows[100:] = np.arange(100, y.size)
    kernel = scaled(image_gram(np.random.default_rng(0), y, 0.0)[np.ix_(rows, rows)])
    with patch.object(dual, "solve_active_set", wraps=dual.solve_active_set) as settled:
        fit = solve(kernel, 2.0 * y - 1, C)
    assert settled.call_count == 1 or (settled.called and kind == "duplicates")
    assert_kkt(kernel, 2.0 * y - 1, C, fit, np.ones(y.size, bool))


def test_images_are_solved_by_pivoting_and_not_by_the_fallback():
    y = labels(11, 23)
    kernel = scaled(image_gram(np.random.default_rng(0), y))
    assert pair_scores(kernel, 2.0 * y - 1, [0.25, 1, 4, 16, 64]).solved_afresh <= 28  # 1%


@pytest.mark.parametrize("n_sites", [2, 30])
@pytest.mark.parametrize("group_size", [1, 3])
def test_few_features_at_many_sites_are_solved_by_pivoting_as_libsvm_solves_them(
    n_sites, group_size
):
    rng = np.random.default_rng(0)
    y = 2.0 * labels(60, 120) - 1
    design = np.eye(n_sites)[np.arange(y.size) % n_sites]
    features = residuals(rng.normal(size=(y.size, 3)) + y[:, None] / 3, design, slice(None))
    groups = np.arange(y.size) // group_size

    def refitted(held_out):
        adjusted = residuals(features, design, ~held_out)
        return adjusted @ adjusted.T

    basis = centred_basis(design)
    solver = LeaveOut(features @ features.T, y, groups, pairs=False, refitted=refitted, basis=basis)
    (found,) = solver.along([1.0])
    assert solver.solved_afresh <= 2
    for held_out in groups == np.unique(groups)[::5, None]:
        kernel = refitted(held_out)[:, ~held_out]
        svm = SVC(kernel="precomputed", tol=1e-8).fit(kernel[~held_out], y[~held_out])
        expected = svm.decision_function(kernel[held_out])
        np.testing.assert_allclose(found.plain[0, 0, held_out], expected, atol=1e-4)


def test_the_certificate_catches_a_damaged_tableau(monkeypatch):
    kernel, y = hard_case("images", (5, 11), 0)
    sound = pair_scores(kernel, y, [4.0])

    def damaged_base(kernel, y, whole, basis):
        base = certificate.prepare_base(kernel * 1.0001, y, whole, basis)
        swept, gaps = base.state[SWEPT, :-1] > 0, np.empty((3, y.size + 1))
        certificate.measure_residuals(kernel, basis, base.tableau, swept, gaps, base.residuals)
        return base

    monkeypatch.setattr(leave_out, "MAX_SUBJECTS_AT_ONCE", 0)
    monkeypatch.setattr(leave_out, "prepare_base", damaged_base)
    damaged = pair_scores(kernel, y, [4.0])
    assert damaged.solved_afresh > sound.solved_afresh + 100
    assert damaged.scores.centred == pytest.approx(sound.scores.centred, abs=1e-8)


@given(hard_cases)
def test_a_whole_grid_at_once_gives_the_scores_of_one_C_at_a_time(case):
    def scores():
        models = LeaveOut(*case, np.arange(case[1].size), pairs=True)
        return np.concatenate([found.centred.copy() for found in models.along([0.01, 1.0, 64.0])])

    at_once = scores()
    with patch.object(leave_out, "MAX_SUBJECTS_AT_ONCE", 0):
        assert scores() == pytest.approx(at_once, abs=1e-7)


def test_a_fit_that_cannot_be_certified_raises(monkeypatch):
    kernel, y = hard_case("images", (5, 11), 0)
    kernel[2, 3] = kernel[3, 2] = np.nan
    monkeypatch.setattr(dual, "_MAX_ROUNDS", 5)
    with pytest.raises(SolverError):
        solve(kernel, y, 1.0)


def test_threads_change_no_bit():
    kernel, y = hard_case("rbf", (24, 44), 0)
    one, two = (pair_scores(kernel, y, [0.25, 4.0], threads=threads) for threads in (1, 2))
    assert np.array_equal(one.scores.centred, two.scores.centred)
