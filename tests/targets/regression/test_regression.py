"""The least-squares SVM against scikit-learn's ridge, refitted for every fold."""

from dataclasses import replace

import numpy as np
import pytest
from scipy import stats
from sklearn.linear_model import Ridge, RidgeCV

from svmclass import LeastSquaresSVR
from svmclass.analyses.permutations.run import null_statistics
from svmclass.stats.folds import Splitting
from svmclass.stats.metrics.intervals import Sampling
from svmclass.stats.permutation import Shuffler
from svmclass.svm.preprocessing.coding import Columns
from svmclass.svm.preprocessing.fold import Sample
from svmclass.targets.binary.outcome import BinaryOutcome
from svmclass.targets.regression.outcome import RegressionOutcome
from tests.oracles import reference
from tests.simulators.arrays import measured, of_number, rethresholding
from tests.simulators.cohorts import image_gram
from tests.simulators.targets import Setting, conditional_rejections, coverage, on_noise, rejections

RNG = np.random.default_rng(0)
Y = 50 + 10 * RNG.normal(size=19)
GRAM, AGE = image_gram(RNG, (Y - 50) / 10), RNG.normal(size=Y.size) + Y / 10
DESIGN = np.column_stack([np.ones(Y.size), AGE])
GROUPS = RNG.permutation(np.repeat(np.arange(10), (1, 1, 1, 2, 2, 2, 2, 2, 3, 3)))
CS = [0.01, 0.3, 50.0]


@pytest.mark.parametrize("gamma", [None, 0.1])
@pytest.mark.parametrize("adjusted", [False, True])
@pytest.mark.parametrize(("cv", "groups"), [("loo", None), ("loo", GROUPS), ("3", GROUPS)])
def test_every_fold_equals_a_refit(cv, groups, adjusted, gamma):
    kernel = {"kernel": "rbf", "gammas": [gamma]} if gamma else {}
    sample = Sample(GRAM, design=DESIGN if adjusted else None)
    method, problem = of_number(sample, Y, Splitting.parse(cv, groups), Cs=CS, **kernel)
    held_out = method.cross_validate(problem)
    found = problem.outcome.calls(held_out.scores().at(0), Y) | held_out.columns()
    options = {"gamma": gamma, "groups": groups, "confounds": AGE if adjusted else None}
    for fold in np.unique(held_out.fold):
        out = held_out.fold == fold
        for name, expected in reference.ridge_fold(GRAM, Y, out, CS, **options).items():
            np.testing.assert_allclose(found[name][out], expected, atol=1e-8, err_msg=name)


def test_few_columns_and_a_large_C_lose_no_digits():
    X = RNG.normal(size=(Y.size, 2))
    method, problem = of_number(Sample(X @ X.T), Y, Cs=[1e6])
    others = ~np.eye(Y.size, dtype=bool)
    expected = [Ridge(1e-6).fit(X[rows], Y[rows]).predict(X[~rows])[0] for rows in others]
    np.testing.assert_allclose(method.cross_validate(problem).predicted, expected, atol=1e-6)


def test_a_subjects_own_value_does_not_reach_its_prediction():
    def first(own):
        method, problem = of_number(Sample(GRAM, design=DESIGN), np.append(own, Y[1:]))
        return problem.outcome.calls(method.cross_validate(problem).scores().at((0, [0])), Y[:1])

    ours, theirs = first(Y[0]), first(500.0)
    np.testing.assert_allclose(list(ours.values()), list(theirs.values()), atol=1e-8)


def test_the_estimator_equals_ridge_tuned_by_leave_one_out():
    X = RNG.normal(size=(Y.size, 30)) + Y[:, None] / 20
    ours, theirs = LeastSquaresSVR(Cs=CS).fit(X, Y), RidgeCV(1 / np.array(CS)).fit(X, Y)
    assert ours.C_ * theirs.alpha_ == pytest.approx(1)
    np.testing.assert_allclose([*ours.coef_, ours.intercept_], [*theirs.coef_, theirs.intercept_])
    line = ours.gap_intercept_ + ours.gap_slope_ * Y
    np.testing.assert_allclose(ours.corrected_gap(X, Y), theirs.predict(X) - Y - line, atol=1e-9)


def test_the_figures_are_the_textbooks():
    method, problem = of_number(Sample(GRAM), Y)
    held_out, found = method.cross_validate(problem), measured(method, problem)
    gaps, constant = held_out.predicted - Y, (Y.sum() - Y) / (Y.size - 1) - Y
    assert found.mae.value == pytest.approx(np.abs(gaps).mean())
    assert found.rmse.value == pytest.approx(np.sqrt((gaps**2).mean()))
    assert found.r2.value == pytest.approx(1 - gaps @ gaps / (constant @ constant))
    assert found.correlation.value == pytest.approx(stats.pearsonr(Y, held_out.score).statistic)
    target, scores = problem.outcome, held_out.scores()
    ((_, rival),) = target.constant_baselines(scores)
    difference = target.differences(scores, rival, Sampling())["mae"]
    expected = stats.ttest_rel(np.abs(gaps), np.abs(constant))
    assert (difference.low, difference.high, difference.p) == pytest.approx(
        (*expected.confidence_interval(), expected.pvalue)
    )


def test_the_partial_correlation_is_that_of_the_residuals():
    method, problem = of_number(Sample(GRAM), Y)
    scores, site = method.cross_validate(problem).scores(), np.arange(Y.size) % 3
    matching = problem.outcome.matching(Columns(("site",), site[:, None] * 1.0, (tuple("abc"),)))
    left = [v - (np.bincount(site, v) / np.bincount(site))[site] for v in (Y, scores.score[0])]
    assert problem.outcome.confound_adjusted_value(matching, scores) == pytest.approx(
        np.corrcoef(left)[0, 1]
    )


def test_features_that_do_not_vary_predict_the_training_mean():
    method, problem = of_number(Sample(np.ones((Y.size, Y.size))), Y)
    found = measured(method, problem)
    assert found.r2.value == pytest.approx(0)
    assert not found.correlation.is_defined


def test_folds_are_balanced_over_the_range():
    y = np.random.default_rng(1).exponential(size=200)
    for fold in Splitting(10, 2).splits(RegressionOutcome(y)):
        assert (
            np.histogram(y[fold.held_out], np.quantile(y, np.arange(11) / 10))[0].tolist()
            == [2] * 10
        )


def test_people_whose_values_differ_by_visit_trade_them_whole():
    groups = np.repeat(np.arange(8), 2)
    shuffler = Shuffler(
        RegressionOutcome(10.0 * groups + np.arange(16) % 2), Splitting(groups=groups), None
    )
    owners = np.array([shuffler.draw(k).values // 10 for k in range(50)])
    np.testing.assert_array_equal(owners[:, ::2], owners[:, 1::2])
    assert np.unique(owners[:, 0]).size > 4


@pytest.mark.parametrize(
    "setting",
    [
        Setting(34, 8),
        Setting(34, 400, skewed=True),
        Setting(34, 400, adjusted=True),
        Setting(34, 400, kernel="rbf"),
    ],
    ids=str,
)
def test_on_noise_nothing_correlates(setting):
    correlation, r2 = on_noise(setting, 400)
    assert abs(correlation) < 0.05
    assert r2 < 0


def test_more_scans_of_the_older_do_not_give_them_away():
    assert abs(on_noise(Setting(20, 400, cv="uneven"), 40)[0]) < 0.2


@pytest.mark.parametrize("signal", [0.0, 0.5])
def test_the_intervals_cover(signal):
    assert coverage(Setting(34, 400, signal), 150).min() >= 0.9


@pytest.mark.slow
def test_p_values_seldom_reject_the_null_and_find_a_signal_beyond_age():
    assert rejections(Setting(20, 100), 100, 19).max() <= 0.13
    assert conditional_rejections(Setting(30, 100), 60, 19)[0] <= 0.15
    assert conditional_rejections(Setting(50, 100, 3.0), 10, 19)[0] >= 0.7


@pytest.mark.parametrize("groups", [None, GROUPS])
@pytest.mark.parametrize("is_number", [True, False])
def test_a_term_that_only_two_subjects_carry_is_refitted_fold_by_fold(groups, is_number):
    """As when scanner follows site in all but two. Without both, no closed form holds."""
    site = np.arange(Y.size) % 2.0
    odd = np.isin(np.arange(Y.size), [0, np.argmax(GROUPS[0] != GROUPS)])
    sample = Sample(GRAM, design=np.column_stack([Y**0, site, np.where(odd, 1 - site, site)]))
    method, problem = of_number(sample, Y, Splitting(groups=groups), Cs=CS)
    if not is_number:
        method, problem = rethresholding(Cs=CS), replace(problem, outcome=BinaryOutcome(Y > 50))
    found, refitted = method.cross_validate(problem), method.fold_by_fold(problem)
    np.testing.assert_allclose(found.score, refitted.score, atol=1e-7)


def test_folds_kept_from_the_real_target_do_not_flatter_its_error():
    """A model that learns only the mean does better on folds that are balanced for its target."""

    def excess(seed):
        rng = np.random.default_rng(seed)
        y, gram = rng.normal(size=40), np.eye(40) - 1 / 40
        method, problem = of_number(Sample(gram), y, Splitting(5, seed=seed), Cs=[1.0])
        problem = replace(problem, splitting=problem.splitting.fixed(problem.outcome))
        real, shuffled = problem.outcome, Shuffler(problem.outcome, problem.splitting, None).draw(0)
        first, second = (
            null_statistics(problem, t, method.scores_for(problem, t)) for t in (real, shuffled)
        )
        assert first["mae"] == pytest.approx(
            real.statistics(method.scores_for(problem, real))["mae"]
        )
        return second["mae"] / first["mae"] - 1

    assert np.abs(list(map(excess, range(5)))).max() < 1e-9
