"""Inner folds and balanced subsets of a training set."""

import numpy as np

from svmclass.arrays import Bools, Ints

INNER_FOLDS = 10


def numbered(groups: np.ndarray | None, n: int) -> Ints:
    """Groups numbered from 0 in order of appearance; without groups, each subject is its own."""
    if groups is None:
        return np.arange(n)
    _, first, codes = np.unique(groups, return_index=True, return_inverse=True)
    renumbered: Ints = first.argsort().argsort()[codes]
    return renumbered


def inner_folds(target: np.ndarray, groups: Ints | None, rng: np.random.Generator) -> Ints:
    """Deal whole groups to up to ten folds, in the order of their class or value."""
    blocks = numbered(groups, target.size)
    share = np.bincount(blocks, target) / np.bincount(blocks)
    place = np.lexsort((rng.random(share.size), share)).argsort()
    folds: Ints = (place % INNER_FOLDS)[blocks]
    return folds


def balanced_subsets(positive: Bools, count: int, rng: np.random.Generator) -> list[Ints]:
    """All of the smaller class with as many of the larger, the least used so far first."""
    minority, majority = sorted((np.flatnonzero(positive), np.flatnonzero(~positive)), key=len)
    uses = np.zeros(majority.size)
    subsets = []
    for _ in range(count):
        dealt = np.argsort(uses + rng.random(majority.size))[: minority.size]
        uses[dealt] += 1
        subsets.append(np.sort(np.concatenate([minority, majority[dealt]])))
    return subsets
