"""P-values corrected over analyses, against their definitions."""

import numpy as np
import pytest

from svmclass.stats import multiplicity
from svmclass.stats.multiplicity import false_discovery, family_wise
from svmclass.stats.permutation import p_value


def permuted(statistics, scheme="same"):
    return multiplicity.Tested(p_value(statistics[0], statistics[1:]), statistics, scheme)


def test_tests_that_share_nothing_get_holms_and_benjamini_and_hochbergs_values():
    tests = [multiplicity.Tested(p) for p in (0.04, 0.01, 0.03, 0.005, 0.5)]
    assert family_wise(tests) == pytest.approx([0.09, 0.04, 0.09, 0.025, 0.5])
    assert false_discovery(tests) == pytest.approx([0.05, 0.025, 0.05, 0.025, 0.5])


def test_shared_permutations_give_the_step_down_minimum_p():
    rng = np.random.default_rng(0)
    statistics = (rng.normal(size=(5, 100)) + rng.normal(size=100)).round(1)  # with ties
    statistics[:, 0] = [4, 3, 2.5, 1, -1]
    each = (statistics[:, None, :] >= statistics[:, :, None]).mean(axis=2)
    order = each[:, 0].argsort(kind="stable")
    steps = [(each[order[k:]].min(axis=0) <= each[order[k], 0]).mean() for k in range(5)]
    found = family_wise(list(map(permuted, statistics)))
    assert found[order] == pytest.approx(np.maximum.accumulate(steps))


def test_copies_of_one_test_cost_nothing_unless_their_permutations_differ():
    statistics = np.append(9, np.arange(99) / 99)
    assert family_wise([permuted(statistics)] * 4) == pytest.approx([0.01] * 4)
    assert family_wise([permuted(statistics, name) for name in "aabc"]) == pytest.approx([0.03] * 4)


def test_an_undefined_statistic_is_no_evidence():
    tests = [permuted(np.array([np.nan, 0, 1])), permuted(np.array([2, np.nan, 1]))]
    assert family_wise(tests)[0] == 1
    assert family_wise(tests)[1] >= 2 / 3


@pytest.mark.parametrize("count", range(1, 30))
def test_the_number_of_permutations_that_the_warning_asks_for_is_enough(count):
    tests = [multiplicity.Tested(1 / (20 * count)), *[multiplicity.Tested(1.0)] * (count - 1)]
    assert max(family_wise(tests)[0], false_discovery(tests)[0]) <= 0.05
