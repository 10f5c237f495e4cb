import numpy as np
import pandas as pd
import pytest
from sklearn.model_selection import StratifiedKFold, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.svm import SVC

from svmclass import ComBat
from svmclass.svm.preprocessing.combat import Combat
from tests.simulators.sites import multi_site_cohort

X, Y, SITE = multi_site_cohort(np.random.default_rng(0), features=12)
AGE = np.random.default_rng(1).normal(size=(Y.size, 1)) + SITE[:, None]


@pytest.mark.parametrize(
    ("name", "covariate"), [("sites-only", None), ("with-covariate", [1, 0] * 5)]
)
def test_it_equals_rs_neurocombat(data, name, covariate):
    given, expected = (pd.read_csv(data / f"combat/{n}.csv").to_numpy().T for n in ("input", name))
    found = ComBat().fit_transform(given, sites=np.arange(10) // 5, covariates=covariate)
    assert (np.abs(found - expected) / expected.std(axis=0)).max() < 1e-4


def test_columns_of_a_frame_serve_as_the_arrays_do():
    frame = pd.DataFrame(X).add_prefix("x").assign(site=np.array(list("abc"))[SITE], age=AGE)
    found = ComBat("site", ["age"]).set_output(transform="pandas").fit_transform(frame)
    assert list(found) == list(frame)[:-2]
    np.testing.assert_allclose(found, ComBat().fit_transform(X, sites=SITE, covariates=AGE))


def test_constant_features_are_finite_and_do_not_sway_the_others():
    odd = np.column_stack([np.full(Y.size, 2.1), SITE * 0.3])
    found = ComBat().fit_transform(np.hstack([X, odd]), sites=SITE, covariates=AGE)
    np.testing.assert_allclose(found[:, :-2], ComBat().fit_transform(X, sites=SITE, covariates=AGE))
    np.testing.assert_allclose(found[:, -2:], np.tile(odd.mean(axis=0), (Y.size, 1)))


@pytest.mark.parametrize("width", [1, 2, 12])
def test_a_feature_that_is_constant_at_one_site_is_finite(width):
    given = X[:, :width].copy()
    given[SITE == 0, 0] = 4.0
    assert np.abs(ComBat().fit_transform(given, sites=SITE)).max() < 20


def test_a_single_feature_gets_each_sites_own_mean_and_spread():
    found = pd.Series(ComBat().fit_transform(X[:, :1], sites=SITE)[:, 0]).groupby(SITE)
    np.testing.assert_allclose(found.mean(), X[:, 0].mean())
    assert np.ptp(found.std()) < 1e-12


def test_a_covariate_that_is_a_property_of_the_site_changes_nothing():
    found = ComBat().fit_transform(X, sites=SITE, covariates=np.array([1.5, 3, 3])[SITE])
    np.testing.assert_allclose(found, ComBat().fit_transform(X, sites=SITE))


def test_a_feature_is_estimated_from_the_values_that_it_has():
    gaps = np.arange(Y.size) % 4 == 0
    lacking = np.where(gaps[:, None], np.nan, X)
    found, expected = (
        Combat.fit([("", lacking)], SITE, AGE),
        Combat.fit([("", X[~gaps])], SITE[~gaps], AGE[~gaps]),
    )
    for name, values in vars(expected).items():
        np.testing.assert_allclose(getattr(found, name), values)


def test_blocks_change_nothing_and_sources_have_their_own_priors():
    def scale(*blocks):
        return Combat.fit(blocks, SITE, AGE).scale

    np.testing.assert_allclose(scale(("a", X[:, :5]), ("a", X[:, 5:])), scale(("a", X)))
    np.testing.assert_allclose(
        scale(("a", X[:, :5]), ("b", X[:, 5:]))[:, :5], scale(("a", X[:, :5]))
    )


def test_what_cannot_be_harmonised_is_named():
    with pytest.raises(ValueError, match="one subject, so no spread: 7"):
        ComBat().fit(X, sites=np.where(np.arange(Y.size) == 0, 7, SITE))
    with pytest.raises(ValueError, match="NaN or infinity in the columns 3"):
        ComBat().fit(np.where(X[0, 3] == X, np.nan, X), sites=SITE)
    with pytest.raises(ValueError, match="sites 0, 1, 2, but given 3"):
        ComBat().fit(X, sites=SITE).transform(X, sites=SITE + 1)
    with pytest.warns(UserWarning, match="nothing to harmonise"):
        np.testing.assert_allclose(ComBat().fit_transform(X), X)


def test_exact_means_keep_a_pipeline_at_chance_on_noise():
    def auc(seed):
        X, y, site = multi_site_cohort(np.random.default_rng(seed), differ=False)
        pipeline = make_pipeline(ComBat(site=0, exact_means=True), SVC(kernel="linear"))
        folds = StratifiedKFold(5, shuffle=True, random_state=seed)
        return cross_val_score(pipeline, np.column_stack([site, X]), y, cv=folds, scoring="roc_auc")

    assert np.mean(list(map(auc, range(20)))) == pytest.approx(0.5, abs=0.05)
