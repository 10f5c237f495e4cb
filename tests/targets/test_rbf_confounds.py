"""An RBF kernel is at chance once the confounds are removed, or its run is refused."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.stats import sem

import svmclass
from svmclass import InputError
from svmclass.analyses.cross_validation.rbf_check import shuffled_figure
from svmclass.targets.binary.outcome import BinaryOutcome
from tests.simulators import rbf

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
RNG = np.random.default_rng(0)
SIZE = 90
AGE = RNG.normal(size=SIZE)
SITE = np.arange(SIZE) % 3
NOISE = RNG.normal(size=(SIZE, 20))
LIABILITY = 2 * AGE + RNG.logistic(size=SIZE)
PEOPLE = pd.DataFrame(
    {
        "subject": [f"s{k}" for k in range(SIZE)],
        "age": 60 + 10 * AGE,
        "site": np.array(["Bath", "Hull", "York"])[SITE],
        "sex": np.where(np.arange(SIZE) % 2, "F", "M"),
        "ill": 1 * (LIABILITY > 0),
        "stage": np.array(["early", "middle", "late"])[np.digitize(LIABILITY, [-1, 1])],
        "score": LIABILITY,
    }
)
RUNS = {
    "two classes": (svmclass.rethreshold, {"label": "ill", "positive": 1, "kernel": "rbf", "C": 2}),
    "three classes": (
        svmclass.rethreshold,
        {"label": "stage", "classes": ["early", "middle", "late"], "kernel": "rbf", "C": 2},
    ),
    "regression": (svmclass.regress, {"target": "score", "kernel": "rbf"}),
    "ensemble": (
        svmclass.ensemble,
        {"label": "ill", "positive": 1, "members": 2, "no_selection": True},
    ),
}


def table_of(features):
    return pd.concat([PEOPLE, pd.DataFrame(features).add_prefix("x")], axis=1)


def run(name, table, **options):
    function, asked = RUNS[name]
    inner = {} if name == "ensemble" else {"inner": 10}
    return function(table, **asked | inner | options, columns="x*", adjust=True)


@pytest.mark.slow
@pytest.mark.parametrize("method", ["two classes", "ensemble"])
@pytest.mark.parametrize(
    "setting",
    [rbf.TABLE, replace(rbf.INDEPENDENT, confounds=rbf.AGE, spline=True)],
    ids=["site, few features", "site and a spline, very many"],
)
def test_nothing_is_found_where_only_the_confounds_differ(setting, method):
    # A cohort's AUC has an SD of about 0.07, so the bound is three and a half standard errors.
    problems = (rbf.simulated(replace(setting, cv=3), method, seed)[0] for seed in range(25))
    assert np.mean([rbf.figure(one, method) for one in problems]) == pytest.approx(0.5, abs=0.05)


@pytest.mark.parametrize("method", ["two classes", "regression"])
@pytest.mark.parametrize("rescans", [False, True])
def test_the_stand_in_is_at_chance_among_very_many_features(method, rescans):
    setting = replace(rbf.INDEPENDENT, confounds=rbf.AGE, rescans=rescans)
    drawn = (rbf.simulated(setting, method, seed) for seed in range(3))
    figures = [shuffled_figure(rbf.METHODS[method], *one) for one in drawn]
    assert np.mean([one.mean - one.chance for one in figures]) == pytest.approx(0, abs=0.05)


@pytest.mark.slow
@pytest.mark.parametrize("method", ["two classes", "ensemble"])
def test_an_effect_that_only_an_rbf_kernel_sees_is_found_and_not_refused(method):
    figures, refused = rbf.outcomes(rbf.SOUND["a strong effect on the spread"], method, 4)
    assert figures.mean() > 0.75
    assert refused.sum() <= 1


@pytest.mark.parametrize("name", RUNS)
def test_a_spread_that_follows_age_is_refused_and_the_linear_kernel_named(name):
    table = table_of(NOISE * np.exp(0.4 * AGE[:, None]))
    remedy = "svmclass rethreshold" if name == "ensemble" else "kernel.*linear"
    with pytest.raises(InputError, match=f"after adjusting for age.*{remedy}"):
        run(name, table, confound=["site", "age"], cv=3)


def test_shuffles_that_resemble_each_other_give_a_less_certain_mean():
    def in_independent_errors(slope):
        problem, confounding = rbf.simulated(replace(rbf.TABLE, confounds=rbf.AGE), "ensemble", 0)
        age = confounding.columns.values[:, 1]
        target = BinaryOutcome(slope * age + np.random.default_rng(0).logistic(size=age.size) > 0)
        problem = replace(problem, outcome=target)
        figure = shuffled_figure(rbf.METHODS["ensemble"], problem, confounding)
        return figure.standard_error / sem(figure.values)

    assert in_independent_errors(0) == pytest.approx(1, abs=0.1)
    assert in_independent_errors(8) > 2  # age nearly decides the label


def test_the_linear_kernel_and_categorical_confounds_are_not_checked():
    problem, confounding = rbf.simulated(replace(rbf.TABLE, confounds=rbf.AGE), "linear", 0)
    assert shuffled_figure(rbf.METHODS["linear"], problem, confounding) is None
    problem, confounding = rbf.simulated(replace(rbf.TABLE, confounds=rbf.SEX), "ensemble", 0)
    assert shuffled_figure(rbf.METHODS["ensemble"], problem, confounding) is None


def test_the_check_gives_the_same_figures_again():
    setting = replace(rbf.TABLE, confounds=rbf.AGE, cv="loo", harmonise=True)
    drawn = rbf.simulated(setting, "ensemble", 0)
    first, second = (shuffled_figure(rbf.METHODS["ensemble"], *drawn) for _ in range(2))
    np.testing.assert_array_equal(first.values, second.values)


@pytest.mark.slow
@pytest.mark.parametrize("name", RUNS)
def test_a_saved_model_scores_new_subjects_as_their_fold_did(name, tmp_path):
    table = table_of(NOISE * (1 + SITE[:, None]) + AGE[:, None])
    confounds = ["site", "sex", "age"]
    folds = run(name, table, confound=confounds, cv=3).predictions
    is_new = (folds.fold == 0).to_numpy()
    run(name, table[~is_new], confound=confounds, cv=3, out=tmp_path / "trained")
    scored = svmclass.predict(tmp_path / "trained/model.npz", table[is_new]).predictions
    columns = [name for name in folds if name.startswith(("score", "pair_"))] or ["predicted"]
    np.testing.assert_allclose(scored[columns], folds.loc[is_new, columns], atol=1e-6)
    assert "out of the kernel itself" in (tmp_path / "trained/report.html").read_text()


@pytest.mark.parametrize("name", ["two classes", "ensemble"])
def test_a_label_that_is_the_site_is_not_found_once_the_site_is_removed(name):
    table = table_of(NOISE * (1 + SITE[:, None])).assign(ill=1 * (SITE == 2))
    found = run(name, table, confound="site", cv=3).metrics.model
    assert found.auc.value == pytest.approx(0.5, abs=0.2)
