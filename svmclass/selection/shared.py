"""Nested leave-one-out on a fixed kernel: the model without {i, j} serves outer folds i and j.

Only if their class weights agree, so there is a pass for each. The whole cohort's weights would let
a subject's label into its own score.
"""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy.special import expit

from svmclass.arrays import Bools, Floats, Ints
from svmclass.selection.grid import Grid
from svmclass.selection.rethreshold import (
    Rethresholded,
    Trial,
    best_of,
    choose,
    fit_rethresholded,
    trials,
)
from svmclass.selection.sigmoid import fit_sigmoids
from svmclass.selection.threshold import TIE, Prices, best_cuts, snap

# Groups of many sizes give many class weights, and then a fit for each fold is quicker.
_MOST_PASSES = 4


@dataclass(frozen=True)
class _Pass:
    """Each candidate's trial, and its (candidates, n) held-out scores of the outer loop."""

    tried: list[Trial]
    centred: Floats
    plain: Floats
    inner: Floats  # (blocks, n): the inner scores of each outer fold's best candidate


class SharedFolds:
    """Every fold of leave-one-block-out, for a linear Gram matrix (n, n)."""

    def __init__(
        self, gram: Floats, design: Floats | None, positive: Bools, grid: Grid, blocks: Ints
    ) -> None:
        self.gram, self.design, self.positive = gram, design, positive
        self.grid, self.blocks = grid, blocks
        if grid.class_weight == "balanced":
            self.costs = [grid.costs(positive[blocks != k]) for k in range(blocks.max() + 1)]
        else:
            self.costs = [grid.costs(positive)] * (blocks.max() + 1)
        self._summed = np.zeros((len(self.costs), blocks.size))
        self._passes: dict[Prices, _Pass] = {}

    @property
    def is_worthwhile(self) -> bool:
        """Whether it applies, and is quicker than a fit for each fold."""
        is_loo = self.grid.leaves_one_out(self.positive.size, self.design is not None)
        return is_loo and len(set(self.costs)) <= _MOST_PASSES

    def held_out(self, threads: int = 1) -> dict[str, Any]:
        """Each subject's results, and its fold's choices. Call this first, and once."""
        columns: dict[str, Any] = {}
        for costs in dict.fromkeys(self.costs):
            self._passes[costs] = self._pass(costs, threads)
            found = self._results(self._passes[costs])
            served = np.array([costs == other for other in self.costs])[self.blocks]
            columns = {k: np.where(served, found[k], columns.get(k, found[k])) for k in found}
        return columns

    def pair_wins(self) -> Floats:
        """(positives, negatives), by the sum of all candidates: a tuned one saw their labels."""
        positive, blocks, summed = self.positive, self.blocks, self._summed
        tie = sum(trial.svm.tie for one in self._passes.values() for trial in one.tried)
        lead = summed[blocks[~positive]][:, positive].T - summed[blocks[positive]][:, ~positive]
        wins: Floats = (np.sign(snap(lead, min(TIE, tie))) + 1) / 2
        wins[blocks[positive, None] == blocks[~positive]] = np.nan
        return wins

    def of_everyone(self) -> Rethresholded:
        """The model that leaves nobody out. The outer loop is its inner one."""
        grid, positive = self.grid, self.positive
        if (done := self._passes.get(grid.costs(positive))) is None:
            return fit_rethresholded(self.gram, positive, grid, self.blocks, self.design)
        tried = [
            replace(
                trial,
                cuts=best_cuts(
                    centred[None], positive, grid.criterion, trial.svm.tie, None, grid.prices
                ),
                plain_correct=((plain > trial.svm.tie) == positive).sum(keepdims=True),
            )
            for trial, centred, plain in zip(done.tried, done.centred, done.plain, strict=True)
        ]
        return best_of(tried, list(done.centred), positive)

    def _pass(self, costs: Prices, threads: int) -> _Pass:
        blocks, subjects = self.blocks, np.arange(self.blocks.size)
        tried, centred, plain = [], [], []
        inner, leading = np.empty(self._summed.shape), np.full(len(self._summed), -np.inf)
        for trial, scores in trials(
            self.gram,
            self.positive,
            self.grid,
            blocks,
            self.design,
            costs,
            pairs=True,
            threads=threads,
        ):
            tried.append(trial)
            centred.append(scores.centred[blocks, subjects])
            plain.append(scores.plain[blocks, subjects])
            self._summed += scores.centred
            leads = trial.standing > leading
            inner[leads], leading[leads] = scores.centred[leads], trial.standing[leads]
        return _Pass(tried, np.array(centred), np.array(plain), inner)

    def _results(self, done: _Pass) -> dict[str, np.ndarray]:
        blocks, subjects, tried = self.blocks, np.arange(self.blocks.size), done.tried
        seen = blocks != np.arange(len(done.inner))[:, None]
        slope, intercept = fit_sigmoids(done.inner, self.positive, seen)[blocks].T
        best, best_plain = (index[blocks] for index in choose(tried))
        offset = np.array([trial.cuts.threshold for trial in tried])[best, blocks]
        merit = np.array([trial.cuts.merit for trial in tried])[best, blocks]
        ties, decision = np.array([trial.svm.tie for trial in tried]), done.centred[best, subjects]
        positives, negatives = (
            (side.sum() - np.bincount(blocks, side))[blocks]
            for side in (self.positive, ~self.positive)
        )
        return {
            "merit": merit / (2 * positives * negatives),
            "score": snap(decision - offset, ties[best]),
            "offset": offset,
            "C": np.array([trial.svm.C for trial in tried])[best],
            "gamma": np.array([trial.svm.gamma or np.nan for trial in tried])[best],
            "plain_score": snap(done.plain[best_plain, subjects], ties[best_plain]),
            "probability": expit(slope * decision + intercept),
            "flat_sigmoids": (slope == 0) * 1,
            "all_tied": (merit < 0) | (np.abs(decision) <= ties[best]),
        }
