import numpy as np
import pytest
from sklearn.metrics import roc_auc_score
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.svm import SVC

from svmclass import BalancedEnsembleSVC
from svmclass.svm.fitting.ranking import Ranker
from svmclass.svm.solvers.candidates import CandidateScorer
from tests.simulators import risks
from tests.simulators.cohorts import clinical_table


def test_candidates_score_as_libsvm_refitted_on_every_fold_does():
    X, y = clinical_table(np.random.default_rng(0), 40, 20, 5)
    folds, sets, expected = np.arange(40) % 4, [[0], [1, 3], [4, 2, 0]], []
    for features in sets:
        kernel, scores = rbf_kernel(X[:, features], gamma=0.5 / len(features)), np.empty(40)
        for kept in folds != np.arange(4)[:, None]:
            svm = SVC(kernel="precomputed", C=1e8, tol=1e-9)
            svm.fit(kernel[kept][:, kept] + np.eye(30), y[kept])
            decision = svm.decision_function(kernel[:, kept])
            scores[~kept] = decision[~kept] - decision[kept].mean()
        expected.append(roc_auc_score(y, scores))
    assert CandidateScorer(X, 2.0 * y - 1, folds, 1e-8)(sets) == pytest.approx(expected)


def test_the_order_of_the_columns_does_not_change_the_model():
    rng = np.random.default_rng(1)
    X, y = clinical_table(rng, 40, 12, 30)
    X[:, 10:] = X[:, 10:] > 0  # which makes for ties
    order, new = rng.permutation(30), rng.normal(size=(20, 30))
    first, second = (
        BalancedEnsembleSVC(3, features_per_subset=3).fit(X[:, columns], y)
        for columns in (slice(None), order)
    )
    assert np.array_equal(first.support_[order], second.support_)
    assert second.predict_proba(new[:, order]) == pytest.approx(first.predict_proba(new), abs=1e-7)


def test_names_decide_between_columns_that_are_the_same():
    X, y = clinical_table(np.random.default_rng(0), 40, 12, 4)
    X = np.column_stack([X[:, 0] + 3 * y] * 2)
    for names in (["a", "b"], ["b", "a"]):
        ranking = Ranker(np.arange(2), 1, names=names).rank(X, y, None, 0)
        assert np.array(names)[ranking.kept].tolist() == ["a"]


@pytest.mark.slow
def test_ranking_noise_gives_new_patients_the_prevalence():
    auc, excess, _ = risks.on_new_patients(risks.MODELS["ranked ensemble"](members=3), "noise", 10)
    assert auc == pytest.approx(0.5, abs=0.02)
    assert excess < 0.008


@pytest.mark.slow
def test_ranking_finds_a_predictor_that_acts_at_both_ends():
    model = risks.MODELS["ranked ensemble"](members=3)
    auc, excess, _ = risks.on_new_patients(model, "three straight, one U-shaped", 4)
    assert auc > 0.72  # without ranking it is 0.67
    assert excess < -0.02
