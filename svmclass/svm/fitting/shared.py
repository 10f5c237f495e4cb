"""Nested leave-one-out on a fixed kernel, in which the outer folds share their inner models.

The model without groups i and j serves the inner loops of both outer folds i and j. That holds only
if the two folds have the same class weights, so there is one pass for each distinct set of weights.
Using the whole cohort's weights instead would let a subject's label into their own score.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import expit

from svmclass.arrays import Bools, Floats, Ints
from svmclass.svm.fitting.expected import expected_by_fold
from svmclass.svm.fitting.grid import Grid
from svmclass.svm.fitting.rethreshold import Rethresholded, best_candidate, fit_rethresholded
from svmclass.svm.fitting.sigmoid import fit_sigmoids
from svmclass.svm.fitting.threshold import TIE, ClassWeights, snap
from svmclass.svm.fitting.trials import Trials, judge_candidates, run_trials
from svmclass.svm.kernels.adjusted_rbf import differ_in_size
from svmclass.svm.kernels.residuals import centred_basis, two_hold_a_level

# Groups of many sizes give many class weights, and then a fit for each fold is quicker.
_MAX_PASSES = 4
SubjectArrays = dict[str, np.ndarray]  # named results, each of shape (n_subjects,)


@dataclass(frozen=True)
class _Pass:
    """The results of a nested leave-one-out under one set of class weights.

    Attributes
    ----------
    tried : Trials
        How each candidate did in each outer fold's inner loop.
    centred, plain : ndarray of shape (n_candidates, n_subjects)
        Each candidate's held-out scores in the outer loop: centred, and as the SVM gives them.
    inner : ndarray of shape (n_groups, n_subjects)
        The centred inner scores of each outer fold's best candidate.
    """

    tried: Trials
    centred: Floats
    plain: Floats
    inner: Floats


class SharedFolds:
    """Nested leave-one-group-out for the re-thresholded SVM, with all outer folds solved together.

    Parameters
    ----------
    gram : ndarray of shape (n_subjects, n_subjects)
        The cohort's linear Gram matrix, which must be the same in every fold.
    design : ndarray of shape (n_subjects, n_terms) or None
        The confounds, which each model regresses out afresh.
    positive : bool array of shape (n_subjects,)
        Which subjects are in the positive class.
    grid : Grid
        The kernel, the candidates and the criterion.
    group_ids : int array of shape (n_subjects,)
        The groups, numbered from 0. Each is one outer fold.

    Attributes
    ----------
    costs : list of tuple of two floats
        The class weights of each outer fold.
    """

    def __init__(
        self, gram: Floats, design: Floats | None, positive: Bools, grid: Grid, group_ids: Ints
    ) -> None:
        self.gram = gram
        self.design = design
        self.positive = positive
        self.grid = grid
        self.group_ids = group_ids
        n_groups = group_ids.max() + 1
        if grid.class_weight == "balanced":
            self.costs = [grid.costs(positive[group_ids != group]) for group in range(n_groups)]
        else:
            self.costs = [grid.costs(positive)] * n_groups
        # Each outer fold's inner scores, summed over all the candidates that have been tried.
        self._summed_scores = np.zeros((n_groups, group_ids.size))
        self._passes: dict[ClassWeights, _Pass] = {}

    @property
    def is_worthwhile(self) -> bool:
        """Whether the folds can share their models, and that is quicker than a fit for each."""
        if self.design is not None:
            if two_hold_a_level(centred_basis(self.design), self.group_ids):
                return False
            if self.grid.kernel == "rbf" and differ_in_size(self.group_ids):
                return False  # Each fold would weigh its own groups differently.
        is_loo = self.grid.leaves_one_out(self.positive.size, self.design is not None)
        return is_loo and len(set(self.costs)) <= _MAX_PASSES

    def held_out(self, threads: int = 1) -> dict[str, Any]:
        """Return each subject's held-out results and their fold's choices, as named arrays (n,).

        The results are ``score``, ``plain_score`` and ``probability``. The fold's choices are
        ``C``, ``gamma`` and ``offset`` (the threshold), with its ``merit`` (inner balanced
        accuracy), ``flat_sigmoids`` and ``all_tied``.
        """
        return self._gather(self._results, threads)

    def scores(self) -> Floats:
        """Return each subject's held-out score, (n,), without the other results of `held_out`."""
        return self._gather(lambda solved: {"score": self._scores(solved)})["score"]

    def expected(self, confounds: Floats) -> Floats:
        """Return the score that each subject's fold gives to their ``confounds`` alone, (n,)."""

        def read(solved: _Pass) -> SubjectArrays:
            best = solved.tried.standing.argmax(axis=0)
            thresholds = solved.tried.cuts.threshold[best, np.arange(best.size)]
            inner = solved.inner - thresholds[:, None]
            return {"expected": expected_by_fold(confounds, inner, self.group_ids)}

        return self._gather(read)["expected"]

    def pair_wins(self) -> Floats:
        """Return whether each positive outscores each negative when both are left out together.

        The result has shape (n_positive, n_negative). It is 1 for a win, 0 for a loss, 0.5 for a
        tie and NaN within a group. The scores are the sum over all candidates, because a tuned one
        was chosen with the pair's labels. Call `held_out` or `scores` first.
        """
        positive = self.positive
        positive_groups = self.group_ids[positive]
        negative_groups = self.group_ids[~positive]
        summed = self._summed_scores
        tie = sum(svm.tie for solved in self._passes.values() for svm in solved.tried.svms)
        lead = summed[negative_groups][:, positive].T - summed[positive_groups][:, ~positive]
        wins: Floats = (np.sign(snap(lead, min(TIE, tie))) + 1) / 2
        wins[positive_groups[:, None] == negative_groups] = np.nan
        return wins

    def of_everyone(self) -> Rethresholded:
        """Return the model that is tuned and fitted on the whole cohort.

        Its inner loop is this cross-validation's outer loop, which is reused if it has been run
        with the whole cohort's class weights.
        """
        grid = self.grid
        positive = self.positive
        solved = self._passes.get(grid.costs(positive))
        if solved is None:
            return fit_rethresholded(self.gram, positive, grid, self.group_ids, self.design)
        tried = judge_candidates(
            solved.tried.svms,
            solved.tried.C_ranks,
            solved.centred[:, None],
            solved.plain[:, None],
            positive,
            grid,
        )
        return best_candidate(tried, solved.centred, positive)

    def _gather(self, read: Callable[[_Pass], SubjectArrays], threads: int = 1) -> SubjectArrays:
        """Return what ``read`` gives each subject from the pass with their fold's class weights.

        A pass is run the first time that it is needed.
        """
        gathered: SubjectArrays = {}
        for costs in dict.fromkeys(self.costs):
            if costs not in self._passes:
                self._passes[costs] = self._run_pass(costs, threads)
            arrays = read(self._passes[costs])
            if gathered:
                has_costs = np.array([costs == other for other in self.costs])[self.group_ids]
                arrays = {
                    name: np.where(has_costs, arrays[name], gathered[name]) for name in arrays
                }
            gathered = arrays
        return gathered

    def _run_pass(self, costs: ClassWeights, threads: int) -> _Pass:
        """Solve every model that lacks one or two groups, under one set of class weights."""
        group_ids = self.group_ids
        subjects = np.arange(group_ids.size)
        tried = []
        centred = []
        plain = []
        inner = np.empty(self._summed_scores.shape)
        best_standing = np.full(len(inner), -np.inf)
        for trials, scores in run_trials(
            self.gram,
            self.positive,
            self.grid,
            group_ids,
            self.design,
            costs,
            pairs=True,
            threads=threads,
        ):
            tried.append(trials)
            centred.append(scores.centred[:, group_ids, subjects])
            plain.append(scores.plain[:, group_ids, subjects])
            self._summed_scores += scores.centred.sum(axis=0)
            # The next batch overwrites the scores, so each fold's best so far are copied out now.
            best = trials.standing.argmax(axis=0)
            highest = trials.standing.max(axis=0)
            improved = np.flatnonzero(highest > best_standing)
            inner[improved] = scores.centred[best[improved], improved]
            best_standing[improved] = highest[improved]
        return _Pass(Trials.joined(tried), np.concatenate(centred), np.concatenate(plain), inner)

    def _scores(self, solved: _Pass) -> Floats:
        """Return each subject's held-out score from their fold's best candidate and threshold."""
        group_ids = self.group_ids
        tried = solved.tried
        best = tried.standing.argmax(axis=0)[group_ids]
        decision = solved.centred[best, np.arange(group_ids.size)]
        return snap(decision - tried.cuts.threshold[best, group_ids], tried.ties[best])

    def _results(self, solved: _Pass) -> SubjectArrays:
        """Return the arrays that `held_out` describes, from a single pass."""
        group_ids = self.group_ids
        subjects = np.arange(group_ids.size)
        tried = solved.tried
        in_training = group_ids != np.arange(len(solved.inner))[:, None]
        sigmoids = fit_sigmoids(solved.inner, self.positive, in_training.astype(float))
        slope, intercept = sigmoids[group_ids].T
        best, best_plain = (by_fold[group_ids] for by_fold in tried.choose())
        merit = tried.cuts.merit[best, group_ids]
        decision = solved.centred[best, subjects]
        n_positive = self._count_in_training(self.positive)
        n_negative = self._count_in_training(~self.positive)
        return {
            "merit": merit / (2 * n_positive * n_negative),
            "score": self._scores(solved),
            "offset": tried.cuts.threshold[best, group_ids],
            "C": np.array([svm.C for svm in tried.svms])[best],
            "gamma": np.array([svm.gamma or np.nan for svm in tried.svms])[best],
            "plain_score": snap(solved.plain[best_plain, subjects], tried.ties[best_plain]),
            "probability": expit(slope * decision + intercept),
            "flat_sigmoids": (slope == 0).astype(int),
            "all_tied": (merit < 0) | self._is_flat(solved, decision),
        }

    def _count_in_training(self, in_class: Bools) -> Floats:
        """Return, for each subject, how many of a class are in their fold's training set."""
        by_fold = in_class.sum() - np.bincount(self.group_ids, in_class)
        return np.asarray(by_fold[self.group_ids])

    def _is_flat(self, solved: _Pass, decision: Floats) -> Bools:
        """Return whether each subject's centred ``decision`` is from a model that has w = 0."""
        tried = solved.tried
        best_by_fold = tried.standing.argmax(axis=0)
        best = best_by_fold[self.group_ids]
        n_zeros = (np.abs(solved.inner) <= tried.ties[best_by_fold, None]).sum(axis=1)
        is_flat: Bools = np.array([svm.is_flat for svm in tried.svms])[best]
        # One subject alone can score 0 by lying at the mean, so it takes two to show a flat model.
        is_flat |= n_zeros[self.group_ids] > 1
        is_flat &= np.abs(decision) <= tried.ties[best]
        return is_flat
