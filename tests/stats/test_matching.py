from itertools import combinations

import numpy as np
import pytest
from scipy.special import expit
from sklearn.metrics import roc_auc_score

from svmclass.stats.folds import Splitting
from svmclass.stats.metrics.intervals import Sampling
from svmclass.stats.metrics.matching import Matching
from svmclass.stats.permutation import ConditionalShuffler
from svmclass.svm.kernels.residuals import residuals
from svmclass.svm.preprocessing.coding import Coder, Columns
from svmclass.svm.preprocessing.confounds import Curve, design_matrix
from svmclass.targets.binary.outcome import BinaryOutcome
from tests.simulators import sites


def test_for_categories_it_is_the_auc_within_their_levels():
    rng = np.random.default_rng(0)
    site = np.arange(90) % 3
    y, score = rng.random(90) < 0.2 + 0.3 * site, rng.normal(size=90) + site
    pairs = [y[site == k].sum() * (~y[site == k]).sum() for k in range(3)]
    expected = np.average(
        [roc_auc_score(y[site == k], score[site == k]) for k in range(3)], weights=pairs
    )
    matching = BinaryOutcome(y).matching(Columns(("site",), site[:, None] * 1.0, (tuple("abc"),)))
    assert matching.auc(y, score, Sampling()).value == pytest.approx(expected)


@pytest.mark.parametrize(("shape", "power"), [("logistic", 1), ("U-shaped", 2)])
def test_a_score_that_is_all_age_gets_one_half(shape, power):
    def aucs(seed):
        rng = np.random.default_rng(seed)
        age = rng.normal(size=200)
        y = rng.random(200) < sites.SHAPES[shape](age)
        matching = BinaryOutcome(y).matching(Columns.numeric(age[:, None]))
        return roc_auc_score(y, age**power), matching.auc_value(y, age**power)

    plain, matched = np.mean(list(map(aucs, range(30))), axis=0)
    assert plain > 0.75
    assert matched == pytest.approx(0.5, abs=0.03)


@pytest.mark.parametrize("n", [34, 3000])
def test_classes_that_age_decides_have_no_matched_auc(n):
    age = np.random.default_rng(0).normal(size=n)
    matching = BinaryOutcome(age > 0.4).matching(Columns.numeric(age[:, None]))
    assert not matching.auc(age > 0.4, age, Sampling()).is_defined


def test_conditional_permutations_come_in_proportion_to_their_odds():
    y, log_odds = np.arange(7) < 3, np.linspace(1.5, -1.5, 7)
    shuffler = ConditionalShuffler(
        BinaryOutcome(y), Splitting(), None, Matching(np.zeros(7, int), log_odds[:, None], None)
    )
    sets = np.array([np.isin(np.arange(7), chosen) for chosen in combinations(range(7), 3)])
    expected = np.average(sets, axis=0, weights=np.exp(sets @ log_odds))
    found = np.mean([shuffler.draw(k).values for k in range(1000)], axis=0)
    np.testing.assert_allclose(found, expected, atol=0.06)


def test_conditional_permutations_keep_groups_and_categories():
    rng, groups = np.random.default_rng(0), np.arange(60) // 2
    site, log_odds = groups % 3, rng.normal(size=30)[groups]
    y = (rng.random(30) < expit(log_odds[::2]))[groups]
    shuffler = ConditionalShuffler(
        BinaryOutcome(y), Splitting(groups=groups), None, Matching(site, log_odds[:, None], None)
    )
    drawn = shuffler.draw(0).values
    assert (drawn != y).any()
    assert (drawn[::2] == drawn[1::2]).all()
    np.testing.assert_array_equal(np.bincount(site, drawn), np.bincount(site, y))


@pytest.mark.slow
@pytest.mark.parametrize("shape", ["logistic", "U-shaped"])
def test_a_label_from_age_alone_is_not_beyond_it(shape):
    auc, _, rejected = sites.beyond_age(shape, n=40, cohorts=30)
    assert auc > 0.65
    assert rejected <= 0.2  # 7 of 30 has a chance of 0.0006 at a true 5%


def test_a_real_effect_is_beyond_age():
    assert sites.beyond_age("logistic", effect=1.5, cohorts=10)[2] >= 0.6


def test_a_spline_removes_a_cubic_and_goes_straight_on():
    age = np.random.default_rng(0).uniform(20, 80, (50, 1))
    curve = Curve.fit(0, age)
    design = design_matrix(Coder.fit(Columns.numeric(age), "standard"), age, [curve])
    np.testing.assert_allclose(residuals((age / 50) ** 3 - age, design, slice(None)), 0, atol=1e-9)
    beyond = curve.terms(np.array([[90.0], [100], [110]]))
    np.testing.assert_allclose(np.diff(beyond, 2, axis=0), 0, atol=1e-12)
