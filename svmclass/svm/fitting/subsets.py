"""Inner folds and balanced subsets of a training set."""

import numpy as np

from svmclass.arrays import Bools, Ints

INNER_FOLDS = 10


def numbered(groups: np.ndarray | None, n: int) -> Ints:
    """Return each of ``n`` subjects' group as an integer, counted from 0 in order of appearance.

    Without ``groups``, each subject is a group of their own.
    """
    if groups is None:
        return np.arange(n)
    _, first, codes = np.unique(groups, return_index=True, return_inverse=True)
    renumbered: Ints = first.argsort().argsort()[codes]
    return renumbered


def inner_folds(target: np.ndarray, groups: Ints | None, rng: np.random.Generator) -> Ints:
    """Return each subject's inner fold, of up to ten that are stratified and keep groups whole.

    Groups are sorted by their mean ``target`` (class or value), with ties in random order, and then
    dealt to the folds in turn.
    """
    group_ids = numbered(groups, target.size)
    group_means = np.bincount(group_ids, target) / np.bincount(group_ids)
    rank = np.lexsort((rng.random(group_means.size), group_means)).argsort()
    folds: Ints = (rank % INNER_FOLDS)[group_ids]
    return folds


def balanced_subsets(positive: Bools, count: int, rng: np.random.Generator) -> list[Ints]:
    """Draw ``count`` subsets with equal class sizes, and return the subjects' positions in each.

    A subset has all of the smaller class and as many of the larger, the least used so far first.
    """
    minority, majority = sorted((np.flatnonzero(positive), np.flatnonzero(~positive)), key=len)
    times_used = np.zeros(majority.size)
    subsets = []
    for _ in range(count):
        drawn = np.argsort(times_used + rng.random(majority.size))[: minority.size]
        times_used[drawn] += 1
        subsets.append(np.sort(np.concatenate([minority, majority[drawn]])))
    return subsets
