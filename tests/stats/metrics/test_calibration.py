import numpy as np
import pytest

from svmclass.stats.metrics.calibration import (
    calibration_curve,
    net_benefit,
    observed_over_expected,
)
from svmclass.stats.metrics.intervals import Sampling


def test_net_benefit_of_a_worked_example():
    """Of 902 with 87 events, acting above 10% finds 65 and alarms 225 (Vickers and Elkin, 2006)."""
    positive = np.arange(902) < 87
    risk = np.repeat([0.3, 0.05, 0.3, 0.05], [65, 22, 225, 590])[None]
    (found,) = (one for one in net_benefit(positive, risk) if one.threshold == 0.1)
    assert found.model == pytest.approx(0.0443, abs=5e-5)
    assert found.everyone == pytest.approx(87 / 902 - 815 / 902 / 9)


def test_the_smooth_curve_is_a_weighted_regression_and_follows_the_truth():
    rng = np.random.default_rng(0)
    risk = rng.uniform(0.05, 0.95, 4000)
    positive = rng.random(4000) < 0.2 + risk / 2
    curve = calibration_curve(positive, risk[None], Sampling())
    for point in curve:
        gap = risk - point.predicted
        tricube = (1 - (abs(gap) / np.quantile(abs(gap), 0.75)).clip(max=1) ** 3) ** 3
        expected = np.polyfit(gap, positive, 1, w=tricube**0.5)[1]
        assert point.observed.value == pytest.approx(expected, abs=1e-6)
        assert point.observed.value == pytest.approx(0.2 + point.predicted / 2, abs=0.06)
        assert 0.02 < point.observed.high - point.observed.low < 0.1


def test_a_constant_risk_gives_one_point_and_the_plain_ratio():
    positive, risk = np.arange(20) < 8, np.full((2, 20), 0.2)
    (point,) = calibration_curve(positive, risk, Sampling())
    assert (point.predicted, point.observed.value) == pytest.approx((0.2, 0.4))
    assert observed_over_expected(positive, risk, Sampling()).value == pytest.approx(2)
