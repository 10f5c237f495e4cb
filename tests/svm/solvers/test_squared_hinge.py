import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from svmclass.svm.solvers.squared_hinge import find_support, solve_squared_hinge
from tests.oracles import reference
from tests.simulators.cohorts import labels


@given(st.integers(0, 99), st.integers(-5, 5), st.sampled_from([0.05, 0.5, 5.0]))
def test_the_model_and_its_folds_equal_libsvm_with_a_hard_margin(seed, log_C, gamma):
    rng, y, C = np.random.default_rng(seed), labels(10, 12), 2.0**log_C
    X = rng.normal(size=(y.size, 3)) + y[:, None]
    X[1] = X[-1] = X[0]
    kernel, folds = np.exp(-gamma * reference.distances(X @ X.T)), np.arange(y.size) % 4
    fits = solve_squared_hinge(kernel, 2.0 * y - 1, C, folds)
    ridged = kernel + np.eye(y.size) / C
    for fold, (beta, bias) in enumerate(zip(fits.beta, fits.bias, strict=True), -1):
        _, expected = reference.fit_scores(reference.centre(ridged), y, folds != fold, 1e9)
        assert ridged @ beta + bias == pytest.approx(expected, abs=1e-4)
    for guess in (None, folds == 0):
        found = find_support(kernel, 2.0 * y - 1, C, guess)
        assert found.beta == pytest.approx(fits.beta[0, found.members], abs=1e-7)
        assert fits.beta[0, ~found.members] == pytest.approx(0, abs=1e-7)
