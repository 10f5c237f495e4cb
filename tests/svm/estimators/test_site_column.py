"""Estimators that are told each subject's site."""

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import PredefinedSplit, cross_val_predict
from sklearn.pipeline import make_pipeline

from svmclass import BalancedEnsembleSVC, ComBat, LeastSquaresSVR, RethresholdedSVC
from tests.oracles import reference

RNG = np.random.default_rng(0)
SITE = np.arange(30) % 3
X = RNG.normal(size=(30, 5)) * (1 + SITE[:, None]) + SITE[:, None]
WITH_SITE = np.column_stack([X, SITE])
HELD_OUT = np.arange(30) >= 24
KERNELS = [("linear", None), ("rbf", 0.05)]


@pytest.mark.parametrize(("kernel", "gamma"), KERNELS)
def test_the_classifier_equals_a_loop_over_libsvm(kernel, gamma):
    y = X[:, 0] > np.median(X[:, 0])
    model = RethresholdedSVC(kernel, [0.5], gamma and [gamma], site=-1)
    model.fit(WITH_SITE[~HELD_OUT], y[~HELD_OUT])
    options = {"gamma": gamma, "confounds": np.eye(3)[SITE]}
    expected = reference.outer_fold(X @ X.T, y, HELD_OUT, [0.5], **options).score
    np.testing.assert_allclose(model.decision_function(WITH_SITE[HELD_OUT]), expected, atol=1e-5)


@pytest.mark.parametrize(("kernel", "gamma"), KERNELS)
def test_the_regressor_equals_a_loop_over_kernel_ridge(kernel, gamma):
    y = X[:, 0] + X[:, 1] ** 2
    Cs = [0.1, 10.0]
    model = LeastSquaresSVR(kernel, Cs, gamma and [gamma], site=5)
    model.fit(WITH_SITE[~HELD_OUT], y[~HELD_OUT])
    expected = reference.ridge_fold(
        X @ X.T, y, HELD_OUT, Cs, gamma=gamma, confounds=np.eye(3)[SITE]
    )
    np.testing.assert_allclose(model.predict(WITH_SITE[HELD_OUT]), expected["predicted"], atol=1e-8)


@pytest.mark.slow
@pytest.mark.parametrize(
    "model",
    [RethresholdedSVC("rbf", [2.0], [0.05], inner=10), BalancedEnsembleSVC(2, scale=False)],
    ids=["rethresholded", "ensemble"],
)
def test_a_pipeline_reads_no_covariance_that_combat_leaves(model):
    def mean_auc(pipeline, cohorts):
        aucs = []
        for seed in range(cohorts):
            rng = np.random.default_rng(seed)
            site = np.arange(120) % 2
            y = rng.random(120) < 0.15 + 0.7 * site
            # Twenty features move together at one site, and are independent at the other.
            features = rng.normal(size=(120, 20)) + 3 * rng.normal(size=(120, 1)) * site[:, None]
            table = np.column_stack([site, features])
            folds = PredefinedSplit(np.arange(120) % 3)
            scores = cross_val_predict(pipeline, table, y, cv=folds, method="decision_function")
            aucs.append(roc_auc_score(y, scores))
        return np.mean(aucs)

    model.set_params(site=None)
    assert mean_auc(make_pipeline(ComBat(0, exact_means=True), model), 3) > 0.65
    model.set_params(site=-1)
    told = make_pipeline(ComBat(0, keep_site=True), model)
    assert mean_auc(told, 25) == pytest.approx(0.5, abs=0.05)


def test_combat_names_the_column_that_it_keeps():
    table = pd.DataFrame(X).add_prefix("x").assign(place=np.array(["York", "Bath", "Hull"])[SITE])
    combat = ComBat("place", keep_site=True).set_output(transform="pandas")
    harmonised = combat.fit_transform(table)
    assert (combat.sites_[harmonised.site.astype(int)] == table.place).all()
    np.testing.assert_allclose(harmonised.iloc[:, :-1], ComBat("place").fit_transform(table))


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"site": 6}, "position of a column"),
        ({"site": "site"}, "position of a column"),
        ({"site": 0}, "have one subject"),
        ({"site": -1, "kernel": "precomputed"}, "precomputed"),
    ],
)
def test_what_is_no_column_of_sites_is_refused(options, words):
    with pytest.raises(ValueError, match=words):
        RethresholdedSVC(**options).fit(WITH_SITE, X[:, 0] > 0)


def test_a_site_that_training_lacked_is_refused():
    model = LeastSquaresSVR("rbf", site=-1).fit(WITH_SITE[SITE < 2], X[SITE < 2, 0])
    with pytest.raises(ValueError, match="but given 2"):
        model.predict(WITH_SITE)
