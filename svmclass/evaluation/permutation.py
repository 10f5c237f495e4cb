"""Shuffled labels for a permutation test of the whole nested procedure."""

from collections import defaultdict

import numpy as np

from svmclass.arrays import Floats, Ints
from svmclass.errors import InputError
from svmclass.evaluation.folds import Splitting
from svmclass.evaluation.matching import Matching
from svmclass.selection.subsets import numbered
from svmclass.targets import Target

_SWEEPS = 50
_WHOLE_GROUPS = -1  # in place of the group that a pool of subjects lies in


class Shuffler:
    """Permutes labels only among subjects that are exchangeable under the null.

    Groups with one label trade it with other such groups; a group with both is shuffled inside.
    Nothing crosses ``strata``.
    """

    _stream = 3  # of random numbers

    def __init__(self, target: Target, splitting: Splitting, strata: np.ndarray | None) -> None:
        self.target, self.splitting, labels = target, splitting, target.values
        blocks = numbered(splitting.groups, target.size)
        layer = np.zeros_like(blocks) if strata is None else numbered(strata, target.size)
        # Each subject takes its label from a leader: itself, or the first of its group.
        self.leader = np.arange(target.size)
        pools = defaultdict(list)
        for block in range(blocks.max() + 1):
            members = np.flatnonzero(blocks == block)
            if (labels[members] == labels[members[0]]).all():
                self.leader[members] = members[0]
                pools[_WHOLE_GROUPS, *np.unique(layer[members])].append(members[0])
            else:
                for member in members:
                    pools[block, layer[member]].append(member)
        self.pools: list[Ints] = [
            np.array(pool) for pool in pools.values() if np.unique(labels[pool]).size > 1
        ]
        if not self.pools:
            raise InputError(
                "No labels can be exchanged: each level of --permute-within has only one class. "
                "Permute within another column, or none."
            )

    def draw(self, index: int) -> Target:
        """Permutation ``index``, which is the same whichever job computes it."""
        rng = np.random.default_rng([self.splitting.seed, self._stream, index])
        for _ in range(10_000):
            shuffled = self.target.take(self._order(rng)[self.leader])
            try:
                self.splitting.folds(shuffled)
            except InputError:
                continue  # the real labels met this condition too, so the test stays exact
            return shuffled
        raise InputError("Almost no shuffled labels leave both classes in every training fold.")

    def _order(self, rng: np.random.Generator) -> Ints:
        order = np.arange(self.target.size)
        for pool in self.pools:
            order[pool] = rng.permutation(pool)
        return order


class ConditionalShuffler(Shuffler):
    """Permutes labels so that they follow the confounds as the real ones do (Berrett et al., 2020).

    A chain of random swaps leads from the real labels to a hub, and another from there to each
    permutation. That makes them all exchangeable, whether or not the chains have mixed.
    """

    _stream = 4

    def __init__(
        self, target: Target, splitting: Splitting, strata: np.ndarray | None, matching: Matching
    ) -> None:
        layer = 0 if strata is None else numbered(strata, target.size)
        super().__init__(target, splitting, matching.strata * target.size + layer)
        followers = np.maximum(np.bincount(self.leader), 1)
        self._log_odds = np.bincount(self.leader, matching.log_odds) / followers
        self._movable = np.concatenate(self.pools)
        self._pool = np.repeat(np.arange(len(self.pools)), [pool.size for pool in self.pools])
        self._hub = self._swapped(
            np.arange(target.size), np.random.default_rng([splitting.seed, 5])
        )

    def _order(self, rng: np.random.Generator) -> Ints:
        return self._swapped(self._hub.copy(), rng)

    def _swapped(self, order: Ints, rng: np.random.Generator) -> Ints:
        labels, pool = self.target.values * 1.0, self._pool
        starts = np.flatnonzero(np.diff(pool, prepend=-1))
        is_even = (np.arange(pool.size) - starts[pool]) % 2 == 0
        firsts = np.flatnonzero(is_even[:-1] & (pool[:-1] == pool[1:]))
        for _ in range(_SWEEPS):
            mixed = self._movable[np.argsort(pool + rng.random(pool.size))]
            one, other = mixed[firsts], mixed[firsts + 1]
            gain = (self._log_odds[one] - self._log_odds[other]) * (
                labels[order[other]] - labels[order[one]]
            )
            swaps = rng.logistic(size=firsts.size) < gain
            order[one[swaps]], order[other[swaps]] = order[other[swaps]], order[one[swaps]]
        return order


def p_value(observed: float, null: Floats) -> float:
    """(1 + as good or better) / (1 + permutations). What is undefined is no evidence."""
    return float((1 + (~(null < observed - 1e-12)).sum()) / (1 + null.size))


class MapTest:
    """Two-sided p-values for each feature's statistic, a block of features at a time."""

    def __init__(self, permutations: int) -> None:
        self.largest = np.zeros(1 + permutations)
        self.uncorrected: list[Floats] = []
        self.observed: list[Floats] = []

    def add(self, statistics: Floats) -> None:
        """``statistics`` is (1 + permutations, features), the real labels' first."""
        size = np.abs(statistics)
        # Each feature is put on its own null scale, so that noisy ones do not set the bar for all.
        scale = np.sqrt(np.einsum("ij,ij->j", size, size) / len(size))
        size /= np.where(scale > 0, scale, 1.0)
        self.uncorrected.append((size >= size[0] * (1 - 1e-9)).mean(axis=0))
        self.observed.append(size[0].copy())
        self.largest = np.maximum(self.largest, size.max(axis=1))

    def p_values(self) -> tuple[Floats, Floats]:
        """Uncorrected, and family-wise by the largest statistic of each permutation."""
        below = np.searchsorted(np.sort(self.largest), np.concatenate(self.observed) * (1 - 1e-9))
        return np.concatenate(self.uncorrected), 1 - below / self.largest.size
