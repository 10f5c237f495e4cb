"""Shuffled labels for a permutation test of the whole nested procedure."""

from collections import defaultdict

import numpy as np
from typing_extensions import override

from svmclass.arrays import Floats, Ints
from svmclass.errors import InputError
from svmclass.options.spelling import option
from svmclass.stats.folds import Splitting
from svmclass.stats.metrics.matching import Matching
from svmclass.stats.outcome import Outcome
from svmclass.svm.fitting.subsets import numbered

_SWEEPS = 50
# A pool is keyed by the group that it lies in. A pool of whole groups has this key instead.
_WHOLE_GROUPS = -1


class Shuffler:
    """A source of permuted labels, which moves them only among exchangeable subjects.

    Groups with one label trade it with other such groups. A group with several labels is shuffled
    inside and, if the outcome allows, trades them with a group of its size. A subject whose label
    is not known takes no part.

    Parameters
    ----------
    outcome : Outcome
        The real labels.
    splitting : Splitting
        The groups and the seed. Every permutation must leave its folds enough to train on.
    strata : array of shape (n_subjects,) or None
        Labels never move between subjects whose strata differ.

    Attributes
    ----------
    leader : int array of shape (n_subjects,)
        Whose label each subject takes: its own, or the first's in a group that has one label.
    pools : list of int arrays
        The sets of leaders among whom labels are shuffled.
    mixed : list of int arrays of shape (n_groups, group_size)
        The sets of groups with several labels that may trade them.
    """

    _stream = 3  # It keeps these random numbers apart from others with the same seed.

    def __init__(self, outcome: Outcome, splitting: Splitting, strata: np.ndarray | None) -> None:
        self.outcome = outcome
        self.splitting = splitting
        labels = outcome.values
        group_ids = numbered(splitting.groups, outcome.size)
        stratum_of = np.zeros_like(group_ids) if strata is None else numbered(strata, outcome.size)
        self.leader = np.arange(outcome.size)
        pools = defaultdict(list)
        tradable = defaultdict(list)
        known = outcome.known
        for group in np.unique(group_ids[known]):
            members = np.flatnonzero(known & (group_ids == group))
            if (labels[members] == labels[members[0]]).all():
                self.leader[members] = members[0]
                pools[_WHOLE_GROUPS, *np.unique(stratum_of[members])].append(members[0])
            else:
                for member in members:
                    pools[group, stratum_of[member]].append(member)
                if outcome.trades_mixed_groups:
                    members = members[stratum_of[members].argsort(kind="stable")]
                    tradable[*stratum_of[members]].append(members)
        self.mixed: list[Ints] = [
            np.array(groups) for groups in tradable.values() if len(groups) > 1
        ]
        self.pools: list[Ints] = [
            np.array(pool) for pool in pools.values() if np.unique(labels[pool]).size > 1
        ]
        if not (self.pools or self.mixed):
            raise InputError(
                f"No labels can be exchanged: each level of {option('permute_within')} has only "
                "one value (at each site, if sites are left out). Permute within another column, "
                "or none."
            )

    @property
    def movable(self) -> int:
        """The number of subjects whose label a permutation can change."""
        moving = np.concatenate([*self.pools, *(groups.ravel() for groups in self.mixed)])
        return int(np.isin(self.leader, moving).sum())

    @property
    def scheme(self) -> list[object]:
        """What decides its permutations. Shufflers with equal schemes move subjects alike."""
        return [self.splitting.seed, self._stream, self.leader, self.pools, self.mixed]

    def draw(self, index: int) -> Outcome:
        """Return the permuted outcome numbered ``index``, which is the same in every job."""
        rng = np.random.default_rng([self.splitting.seed, self._stream, index])
        for _ in range(10_000):
            shuffled = self.outcome.take(self._order(rng)[self.leader])
            try:
                self.splitting.folds(shuffled)
            except InputError:
                # The real labels met this condition too, so the test stays exact.
                continue
            return shuffled
        raise InputError("Almost no shuffled labels leave every training fold enough.")

    def _order(self, rng: np.random.Generator) -> Ints:
        """Draw a permutation, as the index of the subject whose label each leader gets."""
        order = np.arange(self.outcome.size)
        for pool in self.pools:
            order[pool] = rng.permutation(pool)
        for groups in self.mixed:
            order[groups] = order[rng.permutation(groups)]
        return order


class ConditionalShuffler(Shuffler):
    """A `Shuffler` whose permuted labels follow the confounds as the real labels do.

    This is the conditional permutation test of Berrett et al. (2020). A chain of random swaps leads
    from the real labels to a hub, and another from there to each permutation. That makes them all
    exchangeable, whether or not the chains have mixed.
    """

    _stream = 4

    def __init__(
        self, outcome: Outcome, splitting: Splitting, strata: np.ndarray | None, matching: Matching
    ) -> None:
        stratum_of = 0 if strata is None else numbered(strata, outcome.size)
        super().__init__(outcome, splitting, matching.strata * outcome.size + stratum_of)
        # A leader stands for its group, and so gets the mean leaning of the members.
        self._leaning = np.zeros(matching.leaning.shape)
        np.add.at(self._leaning, self.leader, matching.leaning)
        self._leaning /= np.maximum(np.bincount(self.leader, minlength=outcome.size), 1)[:, None]
        self._indicators = outcome.indicators
        hub_rng = np.random.default_rng([splitting.seed, 5])
        self._hub = self._swapped(np.arange(outcome.size), hub_rng)

    @property
    @override
    def scheme(self) -> list[object]:
        return [*super().scheme, self._indicators, self._leaning]

    @override
    def _order(self, rng: np.random.Generator) -> Ints:
        return self._swapped(self._hub.copy(), rng)

    def _swapped(self, order: Ints, rng: np.random.Generator) -> Ints:
        """Run the chain of swaps on ``order``, in place. Each is accepted by its likelihood."""
        moves = [_Pairing([pool[:, None] for pool in self.pools])] if self.pools else []
        moves += [_Pairing([groups]) for groups in self.mixed]
        for _ in range(_SWEEPS * len(moves)):
            # The move is chosen at random, so that the chain runs the same way backwards.
            move = moves[rng.integers(len(moves))] if len(moves) > 1 else moves[0]
            first, second = move.draw(rng)
            gain = (self._leaning[first] - self._leaning[second]) * (
                self._indicators[order[second]] - self._indicators[order[first]]
            )
            accepted = rng.logistic(size=len(first)) < gain.sum(axis=(1, 2))
            first = first[accepted]
            second = second[accepted]
            order[first], order[second] = order[second], order[first]
        return order


class _Pairing:
    """A source of random, disjoint pairs of rows, in which both rows come from one pool.

    Each pool is an array (n_rows, row_size) of subjects. A row is one leader, or a whole group.
    """

    def __init__(self, pools: list[Ints]) -> None:
        self._rows = np.concatenate(pools)
        pool = np.repeat(np.arange(len(pools)), list(map(len, pools)))
        self._pool = pool
        starts = np.flatnonzero(np.diff(pool, prepend=-1))
        is_even = (np.arange(pool.size) - starts[pool]) % 2 == 0
        self._firsts = np.flatnonzero(is_even[:-1] & (pool[:-1] == pool[1:]))

    def draw(self, rng: np.random.Generator) -> tuple[Ints, Ints]:
        """Return the first and the second row of each random pair, each (n_pairs, row_size)."""
        shuffled = self._rows[np.argsort(self._pool + rng.random(self._pool.size))]
        return shuffled[self._firsts], shuffled[self._firsts + 1]


def p_value(observed: float, null: Floats) -> float:
    """Return the one-sided permutation p-value of a statistic for which higher is better.

    It is (1 + permutations as good or better) / (1 + permutations). A NaN on either side counts as
    being as good, since what is undefined is no evidence.
    """
    return float((1 + (~(null < observed - 1e-12)).sum()) / (1 + null.size))


def share_reaching(null: Floats, values: Floats) -> Floats:
    """Return for each of ``values`` the share of ``null`` that is at least as large."""
    return np.asarray((null.size - np.searchsorted(np.sort(null), values)) / null.size)
