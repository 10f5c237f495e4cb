import numpy as np
import pandas as pd
import pytest
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LinearRegression
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler, StandardScaler

from svmclass.svm.kernels.gram import chunkwise_gram, double_centre, kernel_from_gram, kernel_unit
from svmclass.svm.kernels.residuals import residual_gram
from svmclass.svm.preprocessing.coding import Coder, Columns


def test_the_streamed_gram_keeps_the_digits_that_float32_would_lose():
    X = (2.5 + 0.01 * np.random.default_rng(0).normal(size=(9, 50_001))).astype(np.float32)
    centred = X.astype(np.longdouble) - X.astype(np.longdouble).mean(axis=0)
    blocks = [slice(start, start + 7000) for start in range(0, X.shape[1], 7000)]
    one, two = (chunkwise_gram(lambda columns: X[:, columns], blocks, jobs) for jobs in (1, 2))
    assert one == pytest.approx((centred @ centred.T).astype(float), abs=1e-12)
    assert np.array_equal(one, two)


def test_the_unit_is_the_mean_centred_diagonal_to_the_nearest_power_of_two():
    points = np.array([[7.0], [13.0]])  # each is 3 from their mean
    assert kernel_unit(double_centre(points @ points.T)) == 8


@pytest.mark.parametrize("gamma", [None, 0.02])
def test_adjusting_the_kernel_equals_regression_on_the_features(gamma):
    rng = np.random.default_rng(0)
    X, training = rng.normal(size=(30, 40)), np.arange(30) % 5 > 0
    confounds = np.column_stack([rng.normal(size=30), pd.get_dummies(np.arange(30) % 3)])
    left = X - LinearRegression().fit(confounds[training], X[training]).predict(confounds)
    design = np.column_stack([np.ones(30), confounds])
    found = kernel_from_gram(residual_gram(X @ X.T, design, training), gamma)
    expected = left @ left.T if gamma is None else rbf_kernel(left, gamma=gamma) - 1
    assert found == pytest.approx(expected, abs=1e-10)


@pytest.mark.parametrize(
    ("name", "scaler"), [("standard", StandardScaler), ("range", MinMaxScaler)]
)
def test_columns_are_imputed_and_scaled_on_the_training_subjects(name, scaler):
    rng = np.random.default_rng(0)
    X = np.where(rng.random((40, 3)) < 0.2, np.nan, rng.normal(5, 3, (40, 3)))
    expected = make_pipeline(SimpleImputer(), scaler()).fit(X[:30]).transform(X)
    assert Coder.fit(Columns.numeric(X[:30]), name).transform(X) == pytest.approx(expected)


def test_a_column_that_is_constant_in_training_has_no_effect():
    coder = Coder.fit(Columns.numeric(np.full((7, 1), 0.1)), "standard")
    assert coder.transform(np.array([[99.0]])).tolist() == [[0.0]]


def test_a_level_that_training_lacks_counts_as_missing():
    table = Columns(("site",), np.array([[0.0], [0.0], [1.0], [2.0]]), (("a", "b", "c", "d"),))
    unseen, missing = Coder.fit(table, "range").transform(np.array([[3.0], [np.nan]]))
    assert unseen.tolist() == missing.tolist() == [0.5, 0.25, 0.25]


def test_a_large_cohorts_gram_matrix_is_that_of_one_product_on_any_threads():
    X = np.random.default_rng(0).normal(3, 1, (2100, 30))
    blocks = [slice(0, 12), slice(12, 30)]
    one, two = (chunkwise_gram(lambda columns: X[:, columns], blocks, jobs) for jobs in (1, 2))
    centred = X - X.mean(axis=0)
    assert np.abs(one - centred @ centred.T).max() < 1e-12
    assert np.array_equal(one, two)
    assert np.array_equal(one, one.T)
