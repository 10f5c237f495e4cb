"""Ranking features by how often forward selection picks them (Schiller et al., section 4.3)."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from svmclass.arrays import Bools, Floats, Ints
from svmclass.svm.fitting.subsets import balanced_subsets, inner_folds
from svmclass.svm.fitting.threshold import TIE
from svmclass.svm.solvers.candidates import CandidateScorer
from svmclass.threads import in_threads

SUBSETS = 25
MIN_FREQUENCY = 0.2
# Among hundreds of candidates, the best of a small subset is mostly luck.
SHORTLIST = 20
_SUBSTITUTIONS = 10

Chosen = tuple[int, ...]


@dataclass(frozen=True)
class Ranking:
    """How often each column was picked, and which are kept."""

    frequency: Floats  # the share of subsets that picked each column
    kept: Bools
    weights: Floats  # of each feature: its column's frequency over its SD, or 0 if not kept
    candidates_scored: int


@dataclass(frozen=True)
class Ranker:
    """Selects up to ``most`` columns, besides those in ``keep``, on each balanced subset."""

    column_of: Ints  # of each feature, so that a text column's indicators move together
    most: int
    keep: Sequence[int] = ()
    names: Sequence[str] | None = None  # these decide between columns that hold the same values
    subsets: int = SUBSETS

    def rank(
        self, features: Floats, positive: Bools, groups: Ints | None, seed: int, threads: int = 1
    ) -> Ranking:
        """On these subjects alone."""
        column_of, spread = self.column_of, features.std(axis=0)
        scale = 1 / np.where(spread > 1e-9, spread, np.inf)
        standard, keep = (features - features.mean(axis=0)) * scale, (*dict.fromkeys(self.keep),)
        by_name = np.argsort(np.argsort(self.names))[column_of] if self.names else column_of
        order = _by_promise(standard, positive, by_name)
        columns = dict.fromkeys(column_of[order[scale[order] > 0]].tolist())
        candidates = [k for k in columns if k not in keep][: max(SHORTLIST, 2 * self.most)]
        features_of = {k: np.flatnonzero(column_of == k).tolist() for k in (*keep, *candidates)}
        dealt = balanced_subsets(positive, self.subsets, np.random.default_rng([seed, 1]))

        def select(subset: int) -> tuple[Chosen, int]:
            rows, rng = dealt[subset], np.random.default_rng([seed, 1, subset + 1])
            folds = inner_folds(positive[rows], None if groups is None else groups[rows], rng)
            scorer = CandidateScorer(standard[rows], positive[rows] * 2.0 - 1, folds, TIE)
            known: dict[frozenset[int], float] = {}

            def aucs(sets: list[Chosen]) -> list[float]:
                if new := [one for one in sets if frozenset(one) not in known]:
                    found = scorer([[k for j in one for k in features_of[j]] for one in new])
                    known.update(zip(map(frozenset, new), found.tolist(), strict=True))
                return [known[frozenset(one)] for one in sets]

            return _forward(aucs, candidates, keep, self.most, rng), len(known)

        picks, scored = np.zeros(column_of.max() + 1), 0
        for chosen, count in in_threads(select, range(self.subsets), threads):
            picks[list(chosen)] += 1
            scored += count
        frequency = picks / self.subsets
        kept = frequency >= MIN_FREQUENCY
        kept[max([*keep, *candidates], key=frequency.__getitem__, default=0)] = True
        weights = np.where(scale > 0, frequency[column_of] * scale, 1.0)
        return Ranking(frequency, kept, np.where(kept[column_of], weights, 0.0), scored)


def _by_promise(standard: Floats, positive: Bools, last_resort: Ints) -> Ints:
    """The features by how far the classes differ in location and spread, as in Lepage's test.

    Ties go by the features' values, so the order owes nothing to the table's.
    """
    from scipy.stats import rankdata

    values = standard.round(9)
    location = rankdata(values, axis=0) - (len(values) + 1) / 2
    spread = np.abs(location) - np.abs(location).mean(axis=0)
    # With two values the spread is the location again, and must not count twice.
    spread -= location * (location * spread).sum(axis=0) / ((location**2).sum(axis=0) + 1e-12)
    promise = sum(
        part[positive].sum(axis=0) ** 2 / ((part**2).sum(axis=0) + 1e-6)
        for part in (location, spread)
    )
    return np.lexsort([last_resort, *values[::-1], -np.round(promise, 9)])


def _forward(
    aucs: Callable[[list[Chosen]], list[float]],
    candidates: list[int],
    keep: Chosen,
    most: int,
    rng: np.random.Generator,
) -> Chosen:
    """Add the best column while the AUC improves, trying random substitutions after each."""
    chosen, best = keep, aucs([keep])[0] if keep else -np.inf
    for _ in range(min(most, len(candidates))):
        larger = [(*chosen, column) for column in candidates if column not in chosen]
        if max(found := aucs(larger)) <= best:
            break
        chosen, best = larger[int(np.argmax(found))], max(found)
        for leaving, entering in rng.random((_SUBSTITUTIONS, 2)):
            if outside := [column for column in candidates if column not in chosen]:
                other = list(chosen)
                position = len(keep) + int(leaving * (len(chosen) - len(keep)))
                other[position] = outside[int(entering * len(outside))]
                if (auc := aucs([tuple(other)])[0]) > best:
                    chosen, best = tuple(other), auc
    return chosen
