"""The re-thresholded SVM's probabilities, and a chosen operating point."""

import numpy as np
import pytest
from scipy.special import expit
from sklearn.calibration import _sigmoid_calibration
from sklearn.svm import SVC

from svmclass import InputError, RethresholdedSVC, nested_cv
from svmclass.options.catalogue import Options
from svmclass.svm.fitting.threshold import best_threshold
from tests.simulators import risks

Y = np.arange(24) < 8
X = np.random.default_rng(0).normal(size=(24, 30)) + 0.5 * Y[:, None]


def test_the_sigmoid_is_platts_on_libsvms_leave_one_out_scores():
    def centred(kept):
        decision = SVC(kernel="linear", C=0.1, tol=1e-10).fit(X[kept], Y[kept]).decision_function(X)
        return decision - decision[kept].mean()

    inner = [centred(np.arange(24) != k)[k] for k in range(24)]
    a, b = _sigmoid_calibration(np.array(inner), Y)
    found = RethresholdedSVC(Cs=[0.1], probability=True).fit(X, Y).predict_proba(X)[:, 1]
    assert found == pytest.approx(expit(-(a * centred(slice(None)) + b)), abs=1e-4)


@pytest.mark.parametrize("criterion", ["balance", "sensitivity=0.9", "specificity=0.75"])
@pytest.mark.parametrize("groups", [np.arange(24), np.arange(24) // 2])
def test_shared_pairs_give_what_each_fold_would_alone(criterion, groups):
    asked = {"Cs": [0.003, 0.1], "criterion": criterion}
    found = nested_cv(X @ X.T, Y, groups=groups, **asked)
    for out in groups == np.unique(groups)[:, None]:
        svm = RethresholdedSVC(**asked, probability=True).fit(X[~out], Y[~out], groups[~out])
        assert found.probability[out] == pytest.approx(svm.predict_proba(X[out])[:, 1], abs=1e-6)
        assert found.score[out] == pytest.approx(svm.decision_function(X[out]), abs=1e-6)


def test_noise_gives_new_patients_the_prevalence():
    _, excess, _ = risks.on_new_patients(RethresholdedSVC(probability=True), "noise")
    assert excess < 0.008


@pytest.mark.parametrize("criterion", ["sensitivity=0.9", "specificity=0.9"])
def test_new_patients_get_the_rate_that_was_asked_for(criterion):
    model = RethresholdedSVC(criterion=criterion, class_weight="balanced")
    assert risks.rate_reached(model, 40)[0] == pytest.approx(0.9, abs=0.04)


@pytest.mark.slow
def test_so_they_do_from_the_ensemble():
    model = risks.MODELS["unranked ensemble"](members=2, criterion="sensitivity=0.9")
    assert risks.rate_reached(model, 30)[0] == pytest.approx(0.9, abs=0.04)


def test_a_rate_beyond_the_cohorts_reach_goes_past_its_last_score_and_ties_count():
    scores, positive = np.array([1.0, 1, 2, 3, 0, 1]), np.arange(6) < 4
    assert 0.99 < best_threshold(scores, positive, "sensitivity=0.7") < 1
    assert best_threshold(scores, positive, "sensitivity=0.99") < 0


@pytest.mark.parametrize("given", ["sensitivity=90", "sensitivity=1", "specificity=0.0", "ppv=0.9"])
def test_other_criteria_are_refused(given):
    with pytest.raises(InputError, match="a rate between 0 and 1"):
        Options.among({"criterion": given})
