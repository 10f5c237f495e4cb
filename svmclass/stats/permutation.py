"""Shuffled labels for a permutation test of the whole nested procedure."""

from collections import defaultdict

import numpy as np
from typing_extensions import override

from svmclass.arrays import Floats, Ints
from svmclass.errors import InputError
from svmclass.stats.folds import Splitting
from svmclass.stats.metrics.matching import Matching
from svmclass.stats.outcome import Outcome
from svmclass.svm.fitting.subsets import numbered

_SWEEPS = 50
_WHOLE_GROUPS = -1  # in place of the group that a pool of subjects lies in


class Shuffler:
    """Permutes labels only among subjects that are exchangeable under the null.

    Groups with one label trade it with other such groups. A group with several is shuffled inside
    and, if the target allows, trades them with a group of its size. Nothing crosses ``strata``,
    and a subject whose label is not known takes no part.
    """

    _stream = 3  # of random numbers

    def __init__(self, outcome: Outcome, splitting: Splitting, strata: np.ndarray | None) -> None:
        self.outcome, self.splitting, labels = outcome, splitting, outcome.values
        blocks = numbered(splitting.groups, outcome.size)
        layer = np.zeros_like(blocks) if strata is None else numbered(strata, outcome.size)
        # Each subject takes its label from a leader: itself, or the first of its group.
        self.leader = np.arange(outcome.size)
        pools, alike = defaultdict(list), defaultdict(list)
        known = outcome.known
        for block in np.unique(blocks[known]):
            members = np.flatnonzero(known & (blocks == block))
            if (labels[members] == labels[members[0]]).all():
                self.leader[members] = members[0]
                pools[_WHOLE_GROUPS, *np.unique(layer[members])].append(members[0])
            else:
                for member in members:
                    pools[block, layer[member]].append(member)
                if outcome.trades_mixed_groups:
                    members = members[layer[members].argsort(kind="stable")]
                    alike[*layer[members]].append(members)
        self.mixed: list[Ints] = [np.array(groups) for groups in alike.values() if len(groups) > 1]
        self.pools: list[Ints] = [
            np.array(pool) for pool in pools.values() if np.unique(labels[pool]).size > 1
        ]
        if not (self.pools or self.mixed):
            raise InputError(
                "No labels can be exchanged: each level of --permute-within has only one value "
                "(at each site, if sites are left out). Permute within another column, or none."
            )

    @property
    def movable(self) -> int:
        """How many subjects can get another's label."""
        moving = np.concatenate([*self.pools, *(groups.ravel() for groups in self.mixed)])
        return int(np.isin(self.leader, moving).sum())

    def draw(self, index: int) -> Outcome:
        """Permutation ``index``, which is the same whichever job computes it."""
        rng = np.random.default_rng([self.splitting.seed, self._stream, index])
        for _ in range(10_000):
            shuffled = self.outcome.take(self._order(rng)[self.leader])
            try:
                self.splitting.folds(shuffled)
            except InputError:
                continue  # the real labels met this condition too, so the test stays exact
            return shuffled
        raise InputError("Almost no shuffled labels leave every training fold enough.")

    def _order(self, rng: np.random.Generator) -> Ints:
        order = np.arange(self.outcome.size)
        for pool in self.pools:
            order[pool] = rng.permutation(pool)
        for groups in self.mixed:
            order[groups] = order[rng.permutation(groups)]
        return order


class ConditionalShuffler(Shuffler):
    """Permutes labels so that they follow the confounds as the real ones do (Berrett et al., 2020).

    A chain of random swaps leads from the real labels to a hub, and another from there to each
    permutation. That makes them all exchangeable, whether or not the chains have mixed.
    """

    _stream = 4

    def __init__(
        self, outcome: Outcome, splitting: Splitting, strata: np.ndarray | None, matching: Matching
    ) -> None:
        layer = 0 if strata is None else numbered(strata, outcome.size)
        super().__init__(outcome, splitting, matching.strata * outcome.size + layer)
        self._leaning = np.zeros(matching.leaning.shape)
        np.add.at(self._leaning, self.leader, matching.leaning)
        self._leaning /= np.maximum(np.bincount(self.leader, minlength=outcome.size), 1)[:, None]
        self._indicators = outcome.indicators
        self._hub = self._swapped(
            np.arange(outcome.size), np.random.default_rng([splitting.seed, 5])
        )

    @override
    def _order(self, rng: np.random.Generator) -> Ints:
        return self._swapped(self._hub.copy(), rng)

    def _swapped(self, order: Ints, rng: np.random.Generator) -> Ints:
        moves = [_Pairing([pool[:, None] for pool in self.pools])] if self.pools else []
        moves += [_Pairing([groups]) for groups in self.mixed]
        for _ in range(_SWEEPS * len(moves)):
            # Chosen at random, so that the chain runs the same way backwards.
            one, other = moves[rng.integers(len(moves)) if len(moves) > 1 else 0].draw(rng)
            gain = (self._leaning[one] - self._leaning[other]) * (
                self._indicators[order[other]] - self._indicators[order[one]]
            )
            swaps = rng.logistic(size=len(one)) < gain.sum(axis=(1, 2))
            order[one[swaps]], order[other[swaps]] = order[other[swaps]], order[one[swaps]]
        return order


class _Pairing:
    """Random pairs of rows, (rows, subjects), within each of some pools."""

    def __init__(self, pools: list[Ints]) -> None:
        self._rows = np.concatenate(pools)
        self._pool = pool = np.repeat(np.arange(len(pools)), list(map(len, pools)))
        starts = np.flatnonzero(np.diff(pool, prepend=-1))
        is_even = (np.arange(pool.size) - starts[pool]) % 2 == 0
        self._firsts = np.flatnonzero(is_even[:-1] & (pool[:-1] == pool[1:]))

    def draw(self, rng: np.random.Generator) -> tuple[Ints, Ints]:
        mixed = self._rows[np.argsort(self._pool + rng.random(self._pool.size))]
        return mixed[self._firsts], mixed[self._firsts + 1]


def p_value(observed: float, null: Floats) -> float:
    """(1 + as good or better) / (1 + permutations). What is undefined is no evidence."""
    return float((1 + (~(null < observed - 1e-12)).sum()) / (1 + null.size))


def share_reaching(null: Floats, values: Floats) -> Floats:
    """For each value, the share of ``null`` that is at least as large."""
    return np.asarray((null.size - np.searchsorted(np.sort(null), values)) / null.size)
