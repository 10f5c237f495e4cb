"""Ranking features by how often forward selection picks them (Schiller et al., section 4.3)."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np

from svmclass.arrays import Bools, Floats, Ints
from svmclass.selection.subsets import balanced_subsets, inner_folds
from svmclass.selection.threshold import snap
from svmclass.solvers.squared_hinge import solve_squared_hinge
from svmclass.threads import in_threads

SUBSETS = 25
LEAST_FREQUENCY = 0.2
_SUBSTITUTIONS = 10
_C = 1.0

Chosen = frozenset[int]


@dataclass(frozen=True)
class Ranking:
    """How often each column was picked, and which are kept."""

    frequency: Floats  # the share of subsets that picked each column
    kept: Bools
    candidates_scored: int


def rank_columns(
    features: Floats,
    positive: Bools,
    column_of: Ints,
    *,
    most: int,
    keep: Sequence[int] = (),
    groups: Ints | None = None,
    subsets: int = SUBSETS,
    seed: int = 0,
    threads: int = 1,
) -> Ranking:
    """Select up to ``most`` columns, besides those in ``keep``, on each balanced subset.

    ``column_of`` names each feature's column, so that a text column's indicators move together.
    """
    spread = features.std(axis=0)
    varies = spread > 1e-9
    standard = (features - features.mean(axis=0)) / np.where(varies, spread, np.inf)
    candidates = sorted(set(column_of[varies].tolist()) - set(keep))
    dealt = balanced_subsets(positive, subsets, np.random.default_rng([seed, 1]))

    def select(subset: int) -> tuple[Chosen, int]:
        rows, rng = dealt[subset], np.random.default_rng([seed, 1, subset + 1])
        folds = inner_folds(positive[rows], None if groups is None else groups[rows], rng)
        auc = cache(_auc_of(standard[rows], positive[rows], column_of, folds))
        return _forward(auc, candidates, frozenset(keep), most, rng), auc.cache_info().misses

    picks, scored = np.zeros(column_of.max() + 1), 0
    for chosen, count in in_threads(select, range(subsets), threads):
        picks[list(chosen)] += 1
        scored += count
    frequency = picks / subsets
    kept = frequency >= LEAST_FREQUENCY
    kept[frequency.argmax()] = True
    return Ranking(frequency, kept, scored)


def _forward(
    auc: Callable[[Chosen], float],
    candidates: list[int],
    keep: Chosen,
    most: int,
    rng: np.random.Generator,
) -> Chosen:
    """Add the best column while the AUC improves, trying random substitutions after each."""
    chosen, best = keep, auc(keep) if keep else -np.inf
    for _ in range(min(most, len(candidates))):
        larger = max((chosen | {column} for column in candidates if column not in chosen), key=auc)
        if auc(larger) <= best:
            break
        chosen = larger
        for _ in range(_SUBSTITUTIONS):
            if outside := [column for column in candidates if column not in chosen]:
                leaving, entering = int(rng.choice(sorted(chosen - keep))), int(rng.choice(outside))
                chosen = max(chosen, chosen - {leaving} | {entering}, key=auc)
        best = auc(chosen)
    return chosen


def _auc_of(
    standard: Floats, positive: Bools, column_of: Ints, folds: Ints
) -> Callable[[Chosen], float]:
    """The cross-validated AUC of a set of columns, at fixed C and a width to suit their number."""
    y, subjects = np.where(positive, 1.0, -1.0), np.arange(positive.size)
    training = folds != np.arange(folds.max() + 1)[:, None]
    averaging = training / training.sum(axis=1, keepdims=True)
    features_of = [np.flatnonzero(column_of == column) for column in range(column_of.max() + 1)]

    def auc(chosen: Chosen) -> float:
        points = standard[:, np.concatenate([features_of[column] for column in sorted(chosen)])]
        points = points / np.sqrt(points.shape[1])
        half = -0.5 * (points**2).sum(axis=1, keepdims=True)
        ones = np.ones_like(half)
        kernel = np.exp(np.hstack([points, half, ones]) @ np.hstack([points, ones, half]).T)
        decisions = solve_squared_hinge(kernel, y, _C, folds).beta[1:] @ kernel
        scores = decisions[folds, subjects] - (decisions * averaging).sum(axis=1)[folds]
        return float(np.sign(snap(scores[positive, None] - scores[~positive])).mean() + 1) / 2

    return auc
