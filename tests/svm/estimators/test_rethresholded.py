import numpy as np
import pytest
from sklearn.datasets import load_breast_cancer
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from svmclass import RethresholdedSVC
from tests.simulators.cohorts import image_features, labels

Y = labels(11, 23)
X, NEW = (image_features(np.random.default_rng(seed), Y) for seed in (0, 1))


@pytest.mark.parametrize("kernel", ["linear", "rbf"])
def test_scores_are_libsvms_centred_and_shifted(kernel):
    model = RethresholdedSVC(kernel).fit(X, Y)
    svc = SVC(kernel=kernel, C=model.C_, gamma=model.gamma_ or 1.0, tol=1e-10).fit(X, Y)
    expected = svc.decision_function(NEW) - svc.decision_function(X).mean() - model.threshold_
    assert model.decision_function(NEW) == pytest.approx(expected, abs=1e-5)
    if kernel == "linear":
        assert model.coef_ == pytest.approx(svc.coef_, abs=1e-6)


def test_a_precomputed_kernel_gives_the_linear_model():
    expected = RethresholdedSVC().fit(X, Y).decision_function(NEW)
    model = RethresholdedSVC("precomputed").fit(X @ X.T, Y)
    assert model.decision_function(NEW @ X.T) == pytest.approx(expected, abs=1e-9)


def test_any_two_labels_will_do():
    names = np.array(["control", "patient"])
    expected = names[RethresholdedSVC().fit(X, Y).predict(NEW).astype(int)]
    assert RethresholdedSVC().fit(X, names[Y * 1]).predict(NEW).tolist() == expected.tolist()


def test_it_matches_an_svc_in_a_pipeline_on_real_data():
    ours, theirs = (
        cross_val_score(make_pipeline(StandardScaler(), svm), *load_breast_cancer(return_X_y=True))
        for svm in (RethresholdedSVC(), SVC(kernel="linear"))
    )
    assert ours.mean() == pytest.approx(theirs.mean(), abs=0.02)
