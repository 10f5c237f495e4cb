"""Ranking features by how often forward selection picks them (Schiller et al., section 4.3)."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from svmclass.arrays import Bools, Floats, Ints
from svmclass.svm.fitting.subsets import balanced_subsets, inner_folds
from svmclass.svm.fitting.threshold import TIE
from svmclass.svm.solvers.candidates import CandidateScorer
from svmclass.threads import in_threads

SUBSETS = 25
MIN_FREQUENCY = 0.2  # a column is kept if this share of the subsets pick it
# Only this many columns are candidates: among hundreds, the best on a small subset is mostly luck.
SHORTLIST = 20
_SUBSTITUTIONS = 10  # random swaps that are tried after each column is added

ColumnSet = tuple[int, ...]  # the positions of some table columns


@dataclass(frozen=True)
class Ranking:
    """The result of feature ranking: how often each table column was picked, and which are kept.

    Attributes
    ----------
    frequency : ndarray of shape (n_columns,)
        The share of subsets that picked each column.
    kept : bool array of shape (n_columns,)
        The columns picked at least `MIN_FREQUENCY` of the time, and always the most frequent.
    weights : ndarray of shape (n_features,)
        For each feature, its column's frequency divided by its SD, or 0 if it is not kept.
    candidates_scored : int
        How many sets of columns were cross-validated, summed over the subsets.
    """

    frequency: Floats
    kept: Bools
    weights: Floats
    candidates_scored: int


@dataclass(frozen=True)
class Ranker:
    """Ranks table columns by running forward selection on many class-balanced subsets.

    Attributes
    ----------
    column_of : int array of shape (n_features,)
        The column that each feature codes, so that a text column's indicators move together.
    max_columns : int
        The most columns that one subset may pick, besides those in ``keep``.
    keep : sequence of int
        Columns that are always selected.
    names : sequence of str, optional
        The columns' names, which decide between columns that hold the same values.
    subsets : int
        The number of balanced subsets.
    """

    column_of: Ints
    max_columns: int
    keep: Sequence[int] = ()
    names: Sequence[str] | None = None
    subsets: int = SUBSETS

    def rank(
        self, features: Floats, positive: Bools, groups: Ints | None, seed: int, threads: int = 1
    ) -> Ranking:
        """Run forward selection on each balanced subset, and count how often it picks each column.

        Parameters
        ----------
        features : ndarray of shape (n_subjects, n_features)
            The coded features of the training subjects, with no missing values.
        positive : bool array of shape (n_subjects,)
            Which subjects are in the positive class.
        groups : int array of shape (n_subjects,) or None
            Subjects with the same value stay in one fold.
        seed : int
            Seeds the subsets, their folds and the random substitutions.
        threads : int
            The number of subsets worked on at once. The result does not depend on it.

        Returns
        -------
        Ranking
            Each column's frequency, and the features' weights.
        """
        column_of = self.column_of
        spread = features.std(axis=0)
        scale = 1 / np.where(spread > 1e-9, spread, np.inf)
        z_scores = (features - features.mean(axis=0)) * scale
        keep = tuple(dict.fromkeys(self.keep))
        candidates = self._shortlist(z_scores, positive, varies=scale > 0)
        features_of = {
            column: np.flatnonzero(column_of == column).tolist() for column in (*keep, *candidates)
        }
        subsets = balanced_subsets(positive, self.subsets, np.random.default_rng([seed, 1]))

        def select(subset: int) -> tuple[ColumnSet, int]:
            """Return the columns that one subset picks, and how many sets of columns it scored."""
            rows = subsets[subset]
            rng = np.random.default_rng([seed, 1, subset + 1])
            folds = inner_folds(positive[rows], None if groups is None else groups[rows], rng)
            scorer = CandidateScorer(z_scores[rows], positive[rows] * 2.0 - 1, folds, TIE)
            aucs = _CachedAucs(scorer, features_of)
            picked = _forward_selection(aucs, candidates, keep, self.max_columns, rng)
            return picked, len(aucs.cache)

        times_picked = np.zeros(column_of.max() + 1)
        n_scored = 0
        for picked, count in in_threads(select, range(self.subsets), threads):
            times_picked[list(picked)] += 1
            n_scored += count
        frequency = times_picked / self.subsets
        kept = frequency >= MIN_FREQUENCY
        most_frequent = max([*keep, *candidates], key=frequency.__getitem__, default=0)
        kept[most_frequent] = True
        weights = np.where(scale > 0, frequency[column_of] * scale, 1.0)
        return Ranking(frequency, kept, np.where(kept[column_of], weights, 0.0), n_scored)

    def _shortlist(self, z_scores: Floats, positive: Bools, varies: Bools) -> list[int]:
        """Return the columns for forward selection to try, those that separate the classes first.

        Columns in ``keep`` are left out, as are those with no feature that ``varies``.
        """
        tie_breaker = self.column_of
        if self.names:
            tie_breaker = np.argsort(np.argsort(self.names))[self.column_of]
        order = _order_by_separation(z_scores, positive, tie_breaker)
        columns = dict.fromkeys(self.column_of[order[varies[order]]].tolist())
        optional = [column for column in columns if column not in self.keep]
        return optional[: max(SHORTLIST, 2 * self.max_columns)]


class _CachedAucs:
    """The cross-validated AUCs of sets of columns on one subset, each computed only once."""

    def __init__(self, scorer: CandidateScorer, features_of: Mapping[int, list[int]]) -> None:
        self.scorer = scorer
        self.features_of = features_of
        self.cache: dict[frozenset[int], float] = {}

    def __call__(self, column_sets: list[ColumnSet]) -> list[float]:
        """Return the cross-validated AUC of an SVM on each set of columns."""
        unscored = [columns for columns in column_sets if frozenset(columns) not in self.cache]
        if unscored:
            feature_sets = [
                [feature for column in columns for feature in self.features_of[column]]
                for columns in unscored
            ]
            aucs = self.scorer(feature_sets).tolist()
            self.cache.update(zip(map(frozenset, unscored), aucs, strict=True))
        return [self.cache[frozenset(columns)] for columns in column_sets]


def _order_by_separation(z_scores: Floats, positive: Bools, tie_breaker: Ints) -> Ints:
    """Return the features' positions, from the one whose classes differ most to the least.

    The difference is in both location and spread, as in Lepage's test. Ties go by the features'
    values and only then by ``tie_breaker``, so the order owes nothing to the table's.
    """
    from scipy.stats import rankdata

    values = z_scores.round(9)
    location = rankdata(values, axis=0) - (len(values) + 1) / 2
    spread = np.abs(location) - np.abs(location).mean(axis=0)
    # With two values the spread is the location again, and must not count twice.
    spread -= location * (location * spread).sum(axis=0) / ((location**2).sum(axis=0) + 1e-12)
    separation = sum(
        ranks[positive].sum(axis=0) ** 2 / ((ranks**2).sum(axis=0) + 1e-6)
        for ranks in (location, spread)
    )
    return np.lexsort([tie_breaker, *values[::-1], -np.round(separation, 9)])


def _forward_selection(
    aucs_of: Callable[[list[ColumnSet]], list[float]],
    candidates: list[int],
    keep: ColumnSet,
    max_columns: int,
    rng: np.random.Generator,
) -> ColumnSet:
    """Return ``keep`` and up to ``max_columns`` of the candidates, chosen greedily by their AUC.

    The best column is added for as long as the AUC improves. After each addition, random swaps of a
    chosen column for another candidate are tried, and kept if they improve it too.
    """
    chosen = keep
    best_auc = aucs_of([keep])[0] if keep else -np.inf
    for _ in range(min(max_columns, len(candidates))):
        larger_sets = [(*chosen, column) for column in candidates if column not in chosen]
        aucs = aucs_of(larger_sets)
        if max(aucs) <= best_auc:
            break
        chosen = larger_sets[int(np.argmax(aucs))]
        best_auc = max(aucs)
        for leaving, entering in rng.random((_SUBSTITUTIONS, 2)):
            unchosen = [column for column in candidates if column not in chosen]
            if not unchosen:
                continue
            swapped = list(chosen)
            position = len(keep) + int(leaving * (len(chosen) - len(keep)))
            swapped[position] = unchosen[int(entering * len(unchosen))]
            auc = aucs_of([tuple(swapped)])[0]
            if auc > best_auc:
                chosen = tuple(swapped)
                best_auc = auc
    return chosen
