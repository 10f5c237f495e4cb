"""Nested leave-one-out on a fixed kernel: the model without {i, j} serves outer folds i and j.

Only if their class weights agree, so there is a pass for each. The whole cohort's weights would let
a subject's label into its own score.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import expit

from svmclass.arrays import Bools, Floats, Ints
from svmclass.svm.fitting.expected import expected_by_fold
from svmclass.svm.fitting.grid import Grid
from svmclass.svm.fitting.rethreshold import (
    Rethresholded,
    Trials,
    best_of,
    fit_rethresholded,
    judged,
    trials,
)
from svmclass.svm.fitting.sigmoid import fit_sigmoids
from svmclass.svm.fitting.threshold import TIE, Prices, snap
from svmclass.svm.kernels.adjusted_rbf import differ_in_size
from svmclass.svm.kernels.residuals import centred_basis, two_hold_a_level

# Groups of many sizes give many class weights, and then a fit for each fold is quicker.
_MAX_PASSES = 4
Columns = dict[str, np.ndarray]


@dataclass(frozen=True)
class _Pass:
    """Each candidate's trial, and its (candidates, n) held-out scores of the outer loop."""

    tried: Trials
    centred: Floats
    plain: Floats
    inner: Floats  # (blocks, n): the inner scores of each outer fold's best candidate


class SharedFolds:
    """Every fold of leave-one-block-out, for a linear Gram matrix (n, n)."""

    def __init__(
        self, gram: Floats, design: Floats | None, positive: Bools, grid: Grid, group_ids: Ints
    ) -> None:
        self.gram, self.design, self.positive = gram, design, positive
        self.grid, self.group_ids = grid, group_ids
        if grid.class_weight == "balanced":
            self.costs = [grid.costs(positive[group_ids != k]) for k in range(group_ids.max() + 1)]
        else:
            self.costs = [grid.costs(positive)] * (group_ids.max() + 1)
        self._summed = np.zeros((len(self.costs), group_ids.size))
        self._passes: dict[Prices, _Pass] = {}

    @property
    def is_worthwhile(self) -> bool:
        """Whether it applies, and is quicker than a fit for each fold."""
        if self.design is not None and two_hold_a_level(centred_basis(self.design), self.group_ids):
            return False
        if self.design is not None and self.grid.kernel == "rbf" and differ_in_size(self.group_ids):
            return False  # each fold weighs its own groups
        is_loo = self.grid.leaves_one_out(self.positive.size, self.design is not None)
        return is_loo and len(set(self.costs)) <= _MAX_PASSES

    def held_out(self, threads: int = 1) -> dict[str, Any]:
        """Each subject's results, and its fold's choices."""
        return self._by_own_pass(self._results, threads)

    def scores(self) -> Floats:
        """Those alone."""
        found = self._by_own_pass(lambda done: {"score": self._scores(done)}, 1)
        return found["score"]

    def expected(self, confounds: Floats) -> Floats:
        """Return what each subject's fold gives to their confounds alone."""

        def read(done: _Pass) -> Columns:
            best = done.tried.standing.argmax(axis=0)
            thresholds = done.tried.cuts.threshold[best, np.arange(best.size)]
            inner = done.inner - thresholds[:, None]
            return {"expected": expected_by_fold(confounds, inner, self.group_ids)}

        return self._by_own_pass(read, 1)["expected"]

    def _by_own_pass(self, read: Callable[[_Pass], Columns], threads: int) -> Columns:
        columns: Columns = {}
        for costs in dict.fromkeys(self.costs):
            if costs not in self._passes:
                self._passes[costs] = self._pass(costs, threads)
            found = read(self._passes[costs])
            if columns:
                served = np.array([costs == other for other in self.costs])[self.group_ids]
                found = {name: np.where(served, found[name], columns[name]) for name in found}
            columns = found
        return columns

    def pair_wins(self) -> Floats:
        """(positives, negatives), by the sum of all candidates: a tuned one saw their labels."""
        positive, group_ids, summed = self.positive, self.group_ids, self._summed
        tie = sum(svm.tie for one in self._passes.values() for svm in one.tried.svms)
        lead = (
            summed[group_ids[~positive]][:, positive].T - summed[group_ids[positive]][:, ~positive]
        )
        wins: Floats = (np.sign(snap(lead, min(TIE, tie))) + 1) / 2
        wins[group_ids[positive, None] == group_ids[~positive]] = np.nan
        return wins

    def of_everyone(self) -> Rethresholded:
        """The model that leaves nobody out. The outer loop, once run, is its inner one."""
        grid, positive = self.grid, self.positive
        if (done := self._passes.get(grid.costs(positive))) is None:
            return fit_rethresholded(self.gram, positive, grid, self.group_ids, self.design)
        scores = done.centred[:, None], done.plain[:, None]
        tried = judged(done.tried.svms, done.tried.C_ranks, *scores, positive, grid)
        return best_of(tried, done.centred, positive)

    def _pass(self, costs: Prices, threads: int) -> _Pass:
        group_ids, subjects = self.group_ids, np.arange(self.group_ids.size)
        tried, centred, plain = [], [], []
        inner, leading = np.empty(self._summed.shape), np.full(len(self._summed), -np.inf)
        for some, scores in trials(
            self.gram,
            self.positive,
            self.grid,
            group_ids,
            self.design,
            costs,
            pairs=True,
            threads=threads,
        ):
            tried.append(some)
            centred.append(scores.centred[:, group_ids, subjects])
            plain.append(scores.plain[:, group_ids, subjects])
            self._summed += scores.centred.sum(axis=0)
            standing = some.standing
            best, highest = standing.argmax(axis=0), standing.max(axis=0)
            leads = np.flatnonzero(highest > leading)
            inner[leads], leading[leads] = scores.centred[best[leads], leads], highest[leads]
        return _Pass(Trials.joined(tried), np.concatenate(centred), np.concatenate(plain), inner)

    def _scores(self, done: _Pass) -> Floats:
        group_ids, tried = self.group_ids, done.tried
        best = tried.standing.argmax(axis=0)[group_ids]
        decision = done.centred[best, np.arange(group_ids.size)]
        return snap(decision - tried.cuts.threshold[best, group_ids], tried.ties[best])

    def _results(self, done: _Pass) -> Columns:
        group_ids, subjects, tried = self.group_ids, np.arange(self.group_ids.size), done.tried
        seen = group_ids != np.arange(len(done.inner))[:, None]
        slope, intercept = fit_sigmoids(done.inner, self.positive, seen * 1.0)[group_ids].T
        best, best_plain = (index[group_ids] for index in tried.choose())
        offset, merit = tried.cuts.threshold[best, group_ids], tried.cuts.merit[best, group_ids]
        ties, decision = tried.ties, done.centred[best, subjects]
        # One subject alone can score 0 by lying at the mean.
        zeros = (np.abs(done.inner) <= ties[tried.standing.argmax(axis=0), None]).sum(axis=1)
        is_flat = np.array([svm.is_flat for svm in tried.svms])[best] | (zeros[group_ids] > 1)
        is_flat &= np.abs(decision) <= ties[best]
        positives, negatives = (
            (side.sum() - np.bincount(group_ids, side))[group_ids]
            for side in (self.positive, ~self.positive)
        )
        return {
            "merit": merit / (2 * positives * negatives),
            "score": self._scores(done),
            "offset": offset,
            "C": np.array([svm.C for svm in tried.svms])[best],
            "gamma": np.array([svm.gamma or np.nan for svm in tried.svms])[best],
            "plain_score": snap(done.plain[best_plain, subjects], ties[best_plain]),
            "probability": expit(slope * decision + intercept),
            "flat_sigmoids": (slope == 0) * 1,
            "all_tied": (merit < 0) | is_flat,
        }
