"""Small versions of the coverage benchmark. Each bound is some three standard errors off."""

import numpy as np
import pytest
from scipy.stats import binomtest, norm

from svmclass import binary_metrics
from svmclass.stats.metrics.binary import auc_difference
from svmclass.stats.metrics.intervals import Sampling
from svmclass.stats.metrics.rates import balanced_difference
from tests.simulators.cohorts import labels
from tests.simulators.coverage import SMALL, Setting, coverage, rejections

Y = labels(40, 60)
SCORES, RIVAL = np.random.default_rng(0).normal(size=(2, Y.size)) + 0.8 * Y - 0.4


@pytest.mark.parametrize("signal", ["none", "weak", "strong"])
def test_intervals_cover_the_final_models_truth(signal):
    found = coverage(Setting(SMALL, 300, True, signal, "loo"), cohorts=200)
    for name in ("auc", "balanced_accuracy", "sensitivity", "specificity"):
        covered, truth_below, _ = found[name]
        assert covered >= 0.87
        assert truth_below <= 0.09


def test_equal_models_are_seldom_called_different_and_unequal_ones_often():
    weak, none, strong = (Setting(SMALL, 300, True, s, "loo") for s in ("weak", "none", "strong"))
    assert (rejections(weak, weak, 200)[:, 0] <= 0.09).all()
    assert rejections(strong, none, 60)[0, 0] >= 0.6


def test_a_cross_validated_rate_has_wilsons_lower_limit_and_the_arcsine_upper_one():
    found = binary_metrics(Y, np.arange(Y.size) < 20, cross_validated=True).sensitivity
    assert found.low == pytest.approx(binomtest(10, 20).proportion_ci(method="wilson").low)
    assert found.high == pytest.approx(np.sin(np.pi / 4 + norm.isf(0.025) / 80**0.5) ** 2)
    assert (found.exact_low, found.exact_high) == pytest.approx(binomtest(20, 40).proportion_ci())


def test_a_high_auc_in_a_small_cohort_has_a_lower_limit_well_above_chance():
    y = labels(11, 23)
    scores = norm.ppf(np.append(np.arange(0.5, 11) / 11, np.arange(0.5, 23) / 23)) + 2 * y
    found = binary_metrics(y, scores > 1, scores, cross_validated=True).auc
    assert found.value == pytest.approx(0.92, abs=0.01)
    assert 0.65 < found.low < binary_metrics(y, scores > 1, scores).auc.low


def test_few_folds_raise_only_the_upper_limit_and_an_auc_far_below_chance_reaches_it():
    loo, three = (
        binary_metrics(Y, SCORES > 0, SCORES, cross_validated=True, folds=k).auc for k in (None, 3)
    )
    assert three.low == loo.low
    assert three.high > loo.high
    assert binary_metrics(Y, ~Y, -1.0 * Y, cross_validated=True).auc.high == 0.5


def test_by_default_the_intervals_are_the_exact_ones():
    found = binary_metrics(Y, SCORES > 0).specificity
    assert (found.low, found.high) == (found.exact_low, found.exact_high)


def test_a_cross_validated_difference_has_twice_the_variance():
    plain, crossed = (auc_difference(Y, SCORES, RIVAL, Sampling(None, cv)) for cv in (False, True))
    assert (crossed.high - crossed.low) / (plain.high - plain.low) == pytest.approx(2**0.5)
    assert crossed.p == pytest.approx(2 * norm.sf(norm.isf(plain.p / 2) / 2**0.5))


def test_copies_of_each_subject_in_a_group_add_no_confidence():
    copies = np.repeat(np.arange(Y.size), 3)
    once = binary_metrics(Y, SCORES > 0, SCORES, cross_validated=True)
    thrice = binary_metrics(
        Y[copies], SCORES[copies] > 0, SCORES[copies], groups=copies, cross_validated=True
    )
    for name, found in vars(thrice).items():
        expected = getattr(once, name)
        assert (found.low, found.high) == pytest.approx((expected.low, expected.high), abs=0.015)


def test_models_that_make_the_same_calls_are_not_certainly_equal():
    found = balanced_difference(0.0 * Y, [Y, ~Y], Sampling())
    assert (found.value, found.p) == (0, 1)
    assert found.low < 0 < found.high
