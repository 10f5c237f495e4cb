import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

from svmclass.stats.metrics.intervals import Sampling
from svmclass.svm.fitting.rule import Scores
from svmclass.svm.preprocessing.coding import Columns
from svmclass.targets.binary.confounds import report_confound
from svmclass.targets.binary.outcome import BinaryOutcome
from tests.simulators.cohorts import labels

Y = labels(16, 32)
SCORES = np.random.default_rng(0).normal(size=(1, Y.size))


def report(values, levels=()):
    column = Columns(("confound",), np.asarray(values, float)[:, None], (levels,))
    return report_confound(column, BinaryOutcome(Y), Scores(SCORES), Sampling(), "balance")


@pytest.mark.parametrize("levels", [(), tuple("abcd")])
def test_a_matched_confound_is_exactly_at_chance(levels):
    alone = report(np.arange(Y.size) % 4, levels).alone
    assert (alone.auc.value, alone.balanced_accuracy.value) == (0.5, 0.5)


@pytest.mark.parametrize("sign", [1, -1])
def test_a_number_has_its_ordinary_auc_in_either_direction(sign):
    age = np.random.default_rng(1).normal(70 + 8 * Y, 8).round()
    assert report(sign * age).alone.auc.value == pytest.approx(roc_auc_score(Y, age))


def test_a_site_is_ranked_by_its_share_of_positives():
    site = np.repeat([0, 1, 2, 0, 1, 2], [2, 10, 4, 14, 6, 12])
    expected = roc_auc_score(Y, np.array([2, 10, 4])[site])
    assert report(site, tuple("abc")).alone.auc.value == pytest.approx(expected)


def test_halves_are_named_with_all_their_digits():
    assert report(1_516_000 + np.arange(Y.size)).strata[0].name == "up to 1516023.5"


def test_many_levels_are_judged_against_shuffled_labels():
    found = report(np.random.default_rng(2).integers(15, size=Y.size), tuple("abcdefghijklmno"))
    assert found.shuffled_auc > 0.7
    assert found.p > 0.05
    assert report(Y, ("a", "b")).p == 1 / 200
