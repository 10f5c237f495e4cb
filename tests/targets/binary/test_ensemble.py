from dataclasses import replace

import numpy as np
import pytest
from scipy import stats
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import PredefinedSplit, cross_val_predict

from svmclass import BalancedEnsembleSVC
from svmclass.stats.folds import Splitting
from svmclass.svm.kernels.gram import double_centre
from svmclass.svm.preprocessing.coding import Columns
from svmclass.svm.preprocessing.fold import Sample
from svmclass.targets.binary.ensemble import EnsembleMethod
from svmclass.targets.binary.outcome import BinaryOutcome
from svmclass.targets.method import Problem
from tests.simulators.arrays import cross_validate
from tests.simulators.cohorts import clinical_table

X, Y = clinical_table(np.random.default_rng(0), 60, 20, 6)
X[::9, 1] = np.nan
SAMPLE = Sample(table=Columns.numeric(X))


def test_every_step_is_fitted_inside_the_fold():
    result = cross_validate(
        SAMPLE, Y, EnsembleMethod(members=3, features_per_subset=2), Splitting(3)
    )
    estimator = BalancedEnsembleSVC(members=3, features_per_subset=2)
    folds = PredefinedSplit(result.fold)
    expected = cross_val_predict(estimator, X, Y, cv=folds, method="predict_proba")[:, 1]
    assert result.probability == pytest.approx(expected, abs=1e-6)


@pytest.mark.parametrize("adjusted", [False, True])
def test_held_out_labels_move_nothing_in_their_own_fold(adjusted):
    design = np.column_stack([np.ones(60), X[:, 0] + X[:, 5]]) if adjusted else None
    sample, fold = replace(SAMPLE, design=design), np.arange(60) % 2
    real, flipped = (
        cross_validate(sample, y, EnsembleMethod(2, 2), Splitting(sites=fold))
        for y in (Y, Y ^ (fold == 0))
    )
    assert np.array_equal(real.score[fold == 0], flipped.score[fold == 0])
    assert np.array_equal(real.probability[fold == 0], flipped.probability[fold == 0])


def test_a_site_that_some_members_lack_is_still_regressed_out():
    y, site = np.arange(60) < 10, np.r_[np.arange(54) % 2, [2] * 6]
    design, folds = np.eye(3)[site], Splitting(sites=np.arange(60) % 3)
    values = np.random.default_rng(0).normal(size=(60, 3)) + y[:, None]
    plain, shifted = (
        cross_validate(
            Sample(double_centre(own @ own.T), None, design), y, EnsembleMethod(8), folds
        ).score
        for own in (values, values + 10 * (site == 2)[:, None])
    )
    assert shifted == pytest.approx(plain, abs=1e-5)


def test_the_size_study_equals_separate_runs_at_each_size():
    ensemble = EnsembleMethod(selection=False)
    study = replace(ensemble, size_study=4).study_sizes(
        Problem(SAMPLE, BinaryOutcome(Y), Splitting(3))
    )
    aucs = {}
    for size in study.sizes[:2]:
        alone = cross_validate(SAMPLE, Y, replace(ensemble, members=size.members), Splitting(3, 4))
        aucs[size.members] = [roc_auc_score(Y, trial) for trial in alone.by_repeat(alone.score)]
        assert size.aucs == pytest.approx(aucs[size.members])
    (pair,) = (own for own in study.comparisons if (own.smaller, own.larger) == (1, 3))
    expected = stats.ttest_rel(aucs[3], aucs[1], alternative="greater").pvalue
    assert pair.t_test_p == pytest.approx(expected)
