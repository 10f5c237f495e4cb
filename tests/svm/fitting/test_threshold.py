import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from svmclass.svm.fitting.subsets import balanced_subsets, inner_folds
from svmclass.svm.fitting.threshold import best_cuts, best_threshold
from tests.oracles import reference
from tests.simulators.cohorts import labels


@given(st.integers(0, 999), st.sampled_from(["balance", "youden"]))
def test_the_threshold_is_that_of_an_exhaustive_search(seed, criterion):
    rng = np.random.default_rng(seed)
    y = labels(*rng.integers(3, 9, 2))
    scores = rng.permutation(y.size) // 2 + y * 1.0  # with many ties
    expected, _ = reference.threshold_of(scores, y, criterion)
    assert best_threshold(scores, y, criterion) == expected


def test_each_row_of_each_candidate_is_cut_without_the_scores_that_it_may_not_see():
    rng, y = np.random.default_rng(0), labels(6, 9)
    scores, ignored = rng.normal(size=(3, y.size, y.size)), np.eye(y.size, dtype=bool)
    found = best_cuts(scores, y, "balance", ignored=ignored).threshold
    for index in np.ndindex(found.shape):
        seen = ~ignored[index[1]]
        assert found[index] == reference.threshold_of(scores[index][seen], y[seen])[0]


def test_scores_that_differ_by_rounding_get_threshold_zero_and_rank_last():
    cuts = best_cuts(np.array([[[3 + 1e-12, 3, 3 - 1e-12, 3]]]), labels(2, 2), "balance")
    assert (cuts.threshold.item(), cuts.merit.item()) == (0, -1)


@pytest.mark.parametrize("sizes", [(11, 23), (23, 11), (8, 8)])
def test_subsets_hold_the_whole_minority_and_use_the_majority_evenly(sizes):
    y = labels(*sizes)
    subsets = balanced_subsets(y, 20, np.random.default_rng(0))
    assert all(y[rows].sum() == (~y[rows]).sum() == min(sizes) for rows in subsets)
    uses = np.bincount(np.concatenate(subsets))
    assert max(np.ptp(uses[y]), np.ptp(uses[~y])) <= 1


def test_inner_folds_keep_groups_whole():
    groups = np.arange(60) // 3
    folds = inner_folds(groups < 7, groups, np.random.default_rng(0))
    assert np.ptp(folds.reshape(-1, 3), axis=1).max() == 0
    assert np.bincount(folds).tolist() == [6] * 10
