"""Noisier slopes in one class must not, by themselves, tell the classes apart."""

from types import SimpleNamespace

import numpy as np
import pytest
from scipy import stats

import svmclass
from svmclass.analyses.unequal_follow_up import follows_target
from svmclass.targets.binary.outcome import BinaryOutcome
from tests.simulators.follow_up import OPTIONS, unequal_follow_up

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


def visits(ratio, seed=0, effect=0.0):
    return unequal_follow_up(30, 60, ratio, np.random.default_rng(seed), effect=effect)


@pytest.mark.slow
def test_the_linear_model_stays_at_chance_on_noise_and_finds_real_change():
    def auc(table):
        return svmclass.rethreshold(table, **OPTIONS, cv=5, C=1).metrics.model.auc.value

    assert stats.ttest_1samp([auc(visits(3, seed)) for seed in range(10)], 0.5).pvalue > 0.001
    assert auc(visits(3, effect=3)) > 0.8


def test_labels_are_permuted_among_people_who_were_followed_alike():
    with pytest.warns(UserWarning, match="confound='follow_up'"):
        results = svmclass.rethreshold(visits(2), **OPTIONS, cv=5, C=1, permutations=19)
    assert results.metrics.analysis.permute_within == "follow-up"


@pytest.mark.parametrize(
    ("ratio", "options", "cause"),
    [
        (3, {"kernel": "rbf"}, "An RBF kernel would read that noise"),
        (3, {"criterion": "sensitivity=0.9"}, "even a linear model would read it"),
        (100, {"permutations": 19}, "too few for a permutation test"),
    ],
)
def test_a_run_that_could_read_the_noise_is_refused(ratio, options, cause):
    with pytest.raises(svmclass.InputError, match=cause):
        svmclass.rethreshold(visits(ratio), **OPTIONS, cv=5, **options)


def test_an_rbf_model_is_not_validated_on_people_with_unequal_follow_up():
    training = visits(1).assign(years=[0, 2] * 90)
    model = svmclass.rethreshold(training, **OPTIONS, kernel="rbf", C=1, cv=3)
    new = visits(3, seed=1).assign(subject=lambda table: "new" + table.subject)
    with pytest.raises(svmclass.InputError, match="reads that noise"):
        svmclass.predict(model, new)
    assert len(svmclass.predict(model, new.drop(columns="dx")).predictions) == 90


@pytest.mark.parametrize(("ratio", "lowest", "highest"), [(1, 0, 0.11), (2, 0.9, 1)])
def test_relatives_who_were_followed_together_count_as_one(ratio, lowest, highest):
    rng = np.random.default_rng(0)
    family = np.repeat(np.arange(40), rng.integers(1, 6, 40))
    is_patient = np.arange(40) < 15
    outcome = BinaryOutcome(is_patient[family])

    def is_found():
        years = rng.lognormal(0, 0.4, 40) / np.where(is_patient, ratio, 1)
        return follows_target(SimpleNamespace(noise=2 / years[family] ** 2), outcome, family)

    assert lowest <= np.mean([is_found() for _ in range(1000)]) <= highest
