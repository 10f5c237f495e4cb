"""Dealing subjects into folds that are balanced over the classes and over the sites at once.

Think of each subject as an edge from their site to their class. Cut every site's edges, and every
class's, into hands of k. Colouring the edges so that no hand has a colour twice then balances both
to within one subject, and by König's theorem k colours always suffice.
"""

import numpy as np

from svmclass.arrays import Ints

_FREE = -1


def deal_evenly(sites: Ints, strata: Ints, k: int, rng: np.random.RandomState) -> Ints:
    """Return a fold for each unit. A site's lower strata are balanced among themselves too."""
    luck = rng.permutation(sites.size)
    site_hands = _hands(sites, np.lexsort((luck, strata, sites)), k)
    stratum_hands = _hands(strata, np.lexsort((luck, sites, strata)), k) + site_hands.max() + 1
    ends = np.column_stack([site_hands, stratum_hands])
    holder = np.full((stratum_hands.max() + 1, k), _FREE)  # the unit with each fold in each hand
    folds = np.full(sites.size, _FREE)
    sizes = np.zeros(k, int)
    for unit in luck:
        smallest_first = np.lexsort((rng.permutation(k), sizes))
        fold, other = (
            smallest_first[holder[hand, smallest_first] == _FREE][0] for hand in ends[unit]
        )
        # Free the fold in the second hand too, by swapping the two folds along a chain of units.
        chain = []
        hand, wanted = stratum_hands[unit], fold
        while (link := holder[hand, wanted]) != _FREE:
            chain.append(link)
            hand = ends[link].sum() - hand
            wanted = fold + other - wanted
        for link in chain:
            holder[ends[link], folds[link]] = _FREE
            sizes[folds[link]] -= 1
            folds[link] = fold + other - folds[link]
        folds[unit] = fold
        for link in (*chain, unit):
            holder[ends[link], folds[link]] = link
            sizes[folds[link]] += 1
    return folds


def _hands(codes: Ints, order: Ints, k: int) -> Ints:
    """Number the runs of up to k units with one code, taking the units in this order."""
    ordered = codes[order]
    place = np.arange(codes.size) - np.searchsorted(ordered, ordered)
    hands = np.empty(codes.size, int)
    hands[order] = np.cumsum(place % k == 0) - 1
    return hands
