import numpy as np
import pytest
from scipy.optimize import minimize

from svmclass.svm.fitting.sigmoid import fit_sigmoid
from tests.simulators.cohorts import labels

Y = labels(12, 30)
TARGETS = np.where(Y, 13 / 14, 1 / 32)
NOISE = np.random.default_rng(0).normal(size=Y.size)


@pytest.mark.parametrize(
    "scores",
    [NOISE + Y, NOISE + 50.0 * Y, 2.0 * Y - 1, np.full(Y.size, 0.3), NOISE - 2.0 * Y],
    ids=["overlapping", "separable", "two values", "constant", "reversed"],
)
def test_the_sigmoid_agrees_with_an_independent_optimiser(scores):
    def risk(parameters):
        return 1 / (1 + np.exp(-(parameters[0] ** 2) * scores - parameters[1]))

    def loss(parameters):
        p = risk(parameters)
        return -(TARGETS @ np.log(p) + (1 - TARGETS) @ np.log1p(-p))

    best = minimize(loss, [0.1, 0.0], method="Nelder-Mead", options={"xatol": 1e-9, "fatol": 1e-13})
    assert fit_sigmoid(scores, Y)(scores) == pytest.approx(risk(best.x), abs=1e-6)


def test_the_scale_of_the_scores_does_not_matter():
    scores = NOISE + Y
    expected = fit_sigmoid(scores, Y)(scores)
    for moved in (scores * 1e-5, scores * 1e6 + 1e9):
        assert fit_sigmoid(moved, Y)(moved) == pytest.approx(expected, abs=1e-9)
