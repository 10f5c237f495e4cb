"""Dealing subjects or groups into k folds that are balanced over the classes, and any sites."""

import warnings

import numpy as np

from svmclass.arrays import Ints
from svmclass.svm.fitting.subsets import numbered

_FREE = -1


def deal_subjects(strata: Ints, k: int, rng: np.random.RandomState) -> Ints:
    """Return each subject's fold, from 0, with every stratum spread evenly over k folds.

    These are the folds of scikit-learn's shuffled ``StratifiedKFold``, whose import takes a second.
    """
    strata = numbered(strata, strata.size)
    folds = np.empty(strata.size, int)
    n_dealt = 0
    for stratum, size in enumerate(np.bincount(strata)):
        seats = np.sort(np.arange(n_dealt, n_dealt + size) % k)
        folds[strata == stratum] = rng.permutation(seats)
        n_dealt += size
    return folds


def deal_groups(strata: Ints, group_ids: Ints, k: int, rng: np.random.RandomState) -> Ints:
    """Return each subject's fold, from 0, with whole groups, and strata as even as they allow."""
    from sklearn.model_selection import StratifiedGroupKFold

    # This splitter's own shuffle loses the stratification in scikit-learn 1.6.
    groups = rng.permutation(group_ids.max() + 1)[group_ids]
    folds = np.empty(strata.size, int)
    with warnings.catch_warnings():
        # A fold without the smaller class is fine: scores are pooled.
        warnings.filterwarnings("ignore", "The least populated class")
        for fold, (_, test) in enumerate(StratifiedGroupKFold(k).split(strata, strata, groups)):
            folds[test] = fold
    return folds


def deal_evenly(sites: Ints, strata: Ints, k: int, rng: np.random.RandomState) -> Ints:
    """Assign units to k folds, so that each site and each stratum is spread evenly.

    A site's lowest strata, taken together, are spread evenly too.

    Think of each unit as an edge from its site to its stratum. Cut every site's edges, and every
    stratum's, into hands of k. Colouring the edges so that no hand has a colour twice then balances
    both to within one unit, and by König's theorem k colours always suffice.

    Parameters
    ----------
    sites, strata : int arrays of shape (n_units,)
        The site and the stratum, such as the class, of each subject or group.
    k : int
        The number of folds.
    rng : RandomState
        Chooses among the balanced assignments.

    Returns
    -------
    int array of shape (n_units,)
        Each unit's fold, from 0.
    """
    random_order = rng.permutation(sites.size)
    site_hands = _hands(sites, np.lexsort((random_order, strata, sites)), k)
    stratum_hands = (
        _hands(strata, np.lexsort((random_order, sites, strata)), k) + site_hands.max() + 1
    )
    ends = np.column_stack([site_hands, stratum_hands])
    # For each hand and fold, this is the unit of that hand which has that fold.
    holder = np.full((stratum_hands.max() + 1, k), _FREE)
    folds = np.full(sites.size, _FREE)
    sizes = np.zeros(k, int)
    for unit in random_order:
        smallest_first = np.lexsort((rng.permutation(k), sizes))
        # Find the smallest fold that is free in the site's hand, and that in the stratum's.
        fold, other_fold = (
            smallest_first[holder[hand, smallest_first] == _FREE][0] for hand in ends[unit]
        )
        # Free the fold in the second hand too, by swapping the two folds along a chain of units.
        chain = []
        hand = stratum_hands[unit]
        wanted = fold
        while (link := holder[hand, wanted]) != _FREE:
            chain.append(link)
            hand = ends[link].sum() - hand
            wanted = fold + other_fold - wanted
        for link in chain:
            holder[ends[link], folds[link]] = _FREE
            sizes[folds[link]] -= 1
            folds[link] = fold + other_fold - folds[link]
        folds[unit] = fold
        for link in (*chain, unit):
            holder[ends[link], folds[link]] = link
            sizes[folds[link]] += 1
    return folds


def _hands(codes: Ints, order: Ints, k: int) -> Ints:
    """Return each unit's hand: a run of up to k units with one code, taken in ``order``."""
    ordered = codes[order]
    place = np.arange(codes.size) - np.searchsorted(ordered, ordered)
    hands = np.empty(codes.size, int)
    hands[order] = np.cumsum(place % k == 0) - 1
    return hands
