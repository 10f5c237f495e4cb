"""The RBF kernel without its confounds, against the oracle's plain matrices."""

import numpy as np
import pytest

from svmclass.stats.folds import Splitting
from svmclass.svm.kernels.adjusted_rbf import AdjustedRbf, Confounds, FeatureAdjustment
from svmclass.svm.kernels.cells import Cells
from svmclass.svm.kernels.expansion import Points
from svmclass.svm.preprocessing.fold import Sample
from tests.oracles import reference
from tests.simulators.arrays import cross_validate, rethresholding

RNG = np.random.default_rng(0)
SIZE = 36
SITE = np.arange(SIZE) % 3
# The first site has one woman, the second two, and the third many.
SEX = np.isin(np.arange(SIZE), [0, 1, 4, 2, 5, 8, 11, 14, 35]) * 1.0
AGE = RNG.normal(size=SIZE)
X = RNG.normal(size=(SIZE, 6)) * (1 + SITE[:, None]) + AGE[:, None]
ALONE = np.arange(SIZE)
RESCANNED = np.where((ALONE >= 21) & (ALONE < 27), ALONE - 6, ALONE)
X[21:27] = X[15:21] + 0.4 * RNG.normal(size=(6, 6))
CONFOUNDS = {
    "site": np.eye(3)[SITE],
    "site and sex": np.column_stack([np.eye(3)[SITE], SEX]),
    "age": AGE[:, None],
    "all": np.column_stack([np.eye(3)[SITE], SEX, AGE]),
}


def with_intercept(confounds):
    return np.column_stack([np.ones(len(confounds)), confounds])


@pytest.mark.parametrize("groups", [ALONE, RESCANNED], ids=["alone", "rescanned"])
@pytest.mark.parametrize("name", CONFOUNDS)
def test_the_kernel_and_its_expansion_equal_the_oracles(name, groups):
    # The first subject is held out, and is the only one of its cell.
    training = (ALONE > 0) & (ALONE < 30)
    rows = np.flatnonzero(training)
    gamma = 0.02
    given = X @ X.T, training, gamma, CONFOUNDS[name], groups
    expected = reference.kernel_for(*given, reference.cell_weights(*given))[:, training]

    points = Points(X, with_intercept(CONFOUNDS[name]))
    adjustment = FeatureAdjustment(Confounds(points.design, groups, training), X, rows)
    adjusted = AdjustedRbf(adjustment, np.array([(2 * gamma) ** -0.5]))
    np.testing.assert_allclose(adjusted.kernel(), expected, atol=1e-9)

    beta = np.random.default_rng(1).normal(size=rows.size)
    decisions = adjusted.expansion(beta).decide(points.rows(~training), points)
    np.testing.assert_allclose(decisions, expected[~training] @ beta, atol=1e-9)


@pytest.mark.parametrize("groups", [None, RESCANNED], ids=["alone", "rescanned"])
def test_every_inner_model_removes_sparse_cells_as_a_loop_over_libsvm_does(groups):
    y = np.random.default_rng(2).permutation(SIZE) < 14
    if groups is not None:
        y = y[groups]
    confounds = CONFOUNDS["all"]
    Cs = [0.5, 8.0]
    sample = Sample(X @ X.T, design=with_intercept(confounds))
    method = rethresholding("rbf", Cs, [0.02])
    result = cross_validate(sample, y, method, Splitting.parse(4, groups))
    for fold in range(4):
        held_out = result.fold == fold
        options = {"gamma": 0.02, "confounds": confounds, "groups": groups}
        expected = reference.outer_fold(X @ X.T, y, held_out, Cs, **options)
        np.testing.assert_allclose(result.score[held_out], expected.score, atol=1e-5)


def test_a_new_site_gets_the_training_subjects_mean_offset():
    design = with_intercept(np.eye(3)[SITE])[:20]
    scores = X[:20, 0]
    cells = Cells.of(design)
    coefficients = cells.estimator(cells.numbers(design)) @ scores
    new_site = design.mean(axis=0, keepdims=True)
    assert cells.terms(new_site) @ coefficients == pytest.approx(scores.mean())
    by_site = [scores[SITE[:20] == site].mean() for site in range(3)]
    assert cells.terms(design[:3]) @ coefficients == pytest.approx(by_site)


def test_a_numeric_confound_makes_no_cells():
    assert len(Cells.of(with_intercept(CONFOUNDS["age"])).levels) == 1
    assert len(Cells.of(with_intercept(CONFOUNDS["all"])).levels) == 6


def test_training_subjects_get_back_the_noise_that_a_numeric_slope_took():
    features = 20_000
    rng = np.random.default_rng(3)
    age = np.append(rng.normal(size=19), 6.0)  # the last has a leverage of about two thirds
    noise = rng.normal(size=(20, features))
    everyone = np.arange(20)
    adjustment = FeatureAdjustment(Confounds(with_intercept(age), everyone), noise, everyone)
    left = np.square(adjustment.residuals).sum(axis=1) / features
    restored = np.square(adjustment.regression.restored).sum(axis=1) / features
    assert left[-1] < 0.6
    np.testing.assert_allclose(left + restored, 19 / 20, atol=0.05)
