"""A missing predictor is averaged over the values that it could have had."""

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

import svmclass
from svmclass import BalancedEnsembleSVC
from svmclass.stats.folds import Splitting
from svmclass.svm.kernels.donors import DONORS, completions
from svmclass.svm.kernels.expansion import Points
from tests.simulators import sites
from tests.simulators.arrays import cross_validate, rethresholding
from tests.support import ROOT

RNG = np.random.default_rng(0)
X = np.column_stack([np.arange(DONORS) % 2, RNG.normal(size=(DONORS, 2))])
Y = X[:, 0] + X[:, 1] + RNG.normal(size=DONORS) > 1


@pytest.mark.parametrize("column", [0, 1])
def test_in_a_small_cohort_the_risk_is_the_mean_over_every_known_value(column):
    training = X.copy()
    training[:3, column] = np.nan
    model, rows = BalancedEnsembleSVC(3).fit(training, Y), np.tile([1, 0.3, -1], (DONORS - 2, 1))
    rows[:, column] = [np.nan, *X[3:, column]]
    for found in (model.predict_proba(rows), model.decision_function(rows)):
        assert found[0] == pytest.approx(found[1:].mean(axis=0))
    assert model.predict_proba(rows[:1]) == pytest.approx(model.predict_proba(rows)[:1], abs=1e-12)


def test_donors_are_alike_in_what_is_known():
    line = np.linspace(0, 1, 300)
    subject = Points(np.array([[0.9, 0.5]]), missing=np.array([[False, True]]))
    points, _ = completions(subject, Points(np.column_stack([line, 1 - line])))
    assert points.features == pytest.approx(np.tile([0.9, 0.1], (DONORS, 1)), abs=0.051)


def test_equally_near_donors_are_not_the_first_rows():
    nothing_known = Points(np.zeros((1, 1)), missing=np.ones((1, 1), bool))
    points, _ = completions(nothing_known, Points(np.arange(300.0)[:, None]))
    assert points.features.mean() == pytest.approx(150, abs=60)


def test_a_donors_number_moves_to_the_subjects_own_confounds():
    design = np.column_stack([np.ones(100), np.linspace(20, 80, 100)])
    subject = Points(np.zeros((1, 1)), np.array([[1.0, 75.0]]), missing=np.ones((1, 1), bool))
    points, _ = completions(subject, Points(2 * design[:, 1:], design))
    assert points.features == pytest.approx(150)


def test_a_model_of_the_first_release_averages_too():
    folder = ROOT / "tests/release/0.1.0"
    model, old = (
        svmclass.load_model(folder / "models/ensemble-columns.npz"),
        pd.read_csv(folder / "old.csv"),
    )
    rows = old.iloc[[0] * (len(old) + 1)].assign(a=[np.nan, *old.a])
    risk = model.predict_proba(rows)[:, 1]
    assert risk[0] == pytest.approx(risk[1:].mean())


@pytest.mark.parametrize("sizes", [sites.EVEN, sites.UNEVEN])
@pytest.mark.slow
def test_columns_that_a_site_lacks_do_not_give_its_prevalence_away(sizes):
    def auc(seed):
        X, y, site = sites.multi_site_cohort(np.random.default_rng(seed), sizes, 8, differ=False)
        X[site == 2, :4] = np.nan
        sample, method = sites.prepared(X, site, "adjusted", True), rethresholding("rbf", [1.0])
        return roc_auc_score(y, cross_validate(sample, y, method, Splitting(3)).score)

    assert np.mean(list(map(auc, range(25)))) == pytest.approx(0.5, abs=0.05)
