import numpy as np
import pytest

from svmclass import InputError
from svmclass.stats.folds import Splitting
from svmclass.stats.permutation import Shuffler, p_value
from svmclass.targets.binary.outcome import BinaryOutcome
from tests.simulators.cohorts import labels

Y = labels(8, 16)


def draws(y, groups=None, strata=None):
    shuffler = Shuffler(BinaryOutcome(y), Splitting(groups=groups), strata)
    return np.array([shuffler.draw(index).values for index in range(300)])


def test_every_subject_is_equally_likely_to_be_positive():
    shuffled = draws(Y)
    assert (shuffled.sum(axis=1) == 8).all()
    assert shuffled.mean(axis=0) == pytest.approx(1 / 3, abs=0.1)


def test_groups_with_one_label_trade_it_whole():
    shuffled = draws(Y, groups=np.arange(24) // 2)
    assert np.array_equal(shuffled[:, ::2], shuffled[:, 1::2])
    assert shuffled.any(axis=0).all()


def test_groups_with_both_labels_are_shuffled_inside():
    shuffled = draws(np.arange(24) % 2 == 0, groups=np.arange(24) // 2)
    assert np.array_equal(shuffled[:, ::2], ~shuffled[:, 1::2])
    assert shuffled.any(axis=0).all()


def test_labels_never_cross_strata():
    first = (np.arange(24) >= 2) & (np.arange(24) < 10)
    assert (draws(Y, strata=first)[:, first].sum(axis=1) == 6).all()
    with pytest.raises(InputError, match="only one value"):
        draws(Y, strata=Y)


def test_a_p_value_counts_the_real_labels_and_ties():
    assert p_value(0.1 + 0.2, np.array([0.1, 0.3, 0.9])) == 3 / 4
