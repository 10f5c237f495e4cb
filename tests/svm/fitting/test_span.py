import numpy as np
import pytest
from scipy.spatial.distance import cdist

from svmclass.svm.fitting.span import OneWidth, WidthPerFeature, span_estimate
from tests.oracles import reference
from tests.simulators.cohorts import labels

Y = labels(20, 20)
SIGNS = 2.0 * Y - 1
X = np.random.default_rng(0).random((Y.size, 3)) + 0.35 * Y[:, None]


@pytest.mark.parametrize("metric", [WidthPerFeature(X), OneWidth(cdist(X, X, "sqeuclidean"))])
@pytest.mark.parametrize("log_C", [-2.0, 0.0, 4.0])
def test_the_gradient_agrees_with_finite_differences(metric, log_C):
    def at(logs):
        return span_estimate(metric, SIGNS, np.exp(logs[0]), np.exp(logs[1:]))

    logs = np.array([log_C, -0.5, 0.2, -1.0])[: 1 + metric.n_widths]
    steps = 1e-6 * np.eye(logs.size)
    differences = [(at(logs + step).error - at(logs - step).error) / 2e-6 for step in steps]
    assert at(logs).gradient == pytest.approx(differences, abs=1e-8)


def test_the_unsmoothed_span_predicts_refits_that_keep_their_support_vectors():
    metric, widths, C = WidthPerFeature(X), np.full(3, 0.5), 2.0
    estimate = span_estimate(metric, SIGNS, C, widths, smoothing=0.0)
    ridged = reference.centre(metric.kernel(widths) + np.eye(Y.size) / C)
    compared = 0
    for subject, predicted in zip(
        np.flatnonzero(estimate.support), estimate.left_out_margins, strict=True
    ):
        others = np.arange(Y.size) != subject
        margins = SIGNS * reference.fit_scores(ridged, Y, others, 1e9)[1]
        if np.array_equal((margins < 1 + 1e-5)[others], estimate.support[others]):
            assert predicted == pytest.approx(margins[subject], abs=1e-5)
            compared += 1
    assert compared >= 5
