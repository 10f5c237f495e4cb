"""Folds that are balanced over sites as well as classes."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.model_selection import StratifiedKFold

import svmclass
from svmclass.errors import InputError
from svmclass.stats.dealing import deal_evenly, deal_subjects
from tests.cohorts import simulate_table

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
OPTIONS = {"label": "dx", "positive": "AD", "columns": "?", "cv": 2, "C": 1}


@given(
    seed=st.integers(0, 999),
    size=st.integers(10, 150),
    k=st.integers(2, 10),
    site_count=st.integers(1, 30),
    class_count=st.integers(2, 5),
)
def test_every_site_and_class_is_shared_out_to_within_one(seed, size, k, site_count, class_count):
    rng = np.random.RandomState(seed)
    sites, classes = rng.randint(site_count, size=size), rng.randint(class_count, size=size)
    folds = deal_evenly(sites, classes, k, rng)
    for codes in (sites, classes):
        for code in np.unique(codes):
            assert np.ptp(np.bincount(folds[codes == code], minlength=k)) <= 1


def with_sites_of(size):
    return simulate_table(n=10 * size).assign(site=[f"S{k // size}" for k in range(10 * size)])


@pytest.mark.parametrize("how", [{"harmonise": "site"}, {"confound": "site", "adjust": True}])
def test_no_seed_refuses_a_cohort_that_another_accepts(how):
    for seed in range(4):
        found = svmclass.rethreshold(with_sites_of(4), seed=seed, **how, **OPTIONS)
        assert (found.predictions.fold.groupby(np.arange(40) // 4).sum() == 2).all()
        with pytest.raises(InputError, match="Cannot"):
            svmclass.rethreshold(with_sites_of(3), seed=seed, **how, **OPTIONS)


def test_a_harmonised_run_can_be_compared_with_a_plain_one():
    table = simulate_table(n=40)
    harmonised = svmclass.rethreshold(table, harmonise="site", **OPTIONS)
    plain = svmclass.rethreshold(table, **OPTIONS)
    difference = harmonised.metrics.model.auc.value - plain.metrics.model.auc.value
    found = svmclass.compare(harmonised, plain).metrics.difference.auc.value
    assert found == pytest.approx(difference)


@pytest.mark.filterwarnings("ignore:The least populated class")
@pytest.mark.parametrize("seed", range(20))
def test_subjects_get_the_folds_of_scikit_learn(seed):
    rng = np.random.default_rng(seed)
    strata, k = rng.choice(4, rng.integers(40, 90), p=[0.05, 0.15, 0.3, 0.5]), rng.integers(2, 11)
    folds = deal_subjects(strata, k, np.random.RandomState(seed))
    splits = StratifiedKFold(k, shuffle=True, random_state=seed).split(strata, strata)
    for fold, (_, test) in enumerate(splits):
        assert np.flatnonzero(folds == fold).tolist() == test.tolist()
