"""Exact leave-one-out and leave-two-out scores along a grid of C, without refitting."""

from collections.abc import Callable, Iterator, Sequence

import numpy as np

from svmclass.arrays import Bools, Floats, Ints
from svmclass.svm.factored import Factored, Gram, formed
from svmclass.svm.solvers.certificate import Base, Optimum, prepare_base
from svmclass.svm.solvers.climb import Stretch, climb
from svmclass.svm.solvers.confound_refit import Refit, new_refit
from svmclass.svm.solvers.dual import Solution, box, solve
from svmclass.svm.solvers.tall import solve_tall
from svmclass.svm.solvers.walk import (
    FINAL,
    PENDING,
    SOLVED,
    Groups,
    LeaveOutScores,
    new_workspace,
    walk,
)
from svmclass.threads import in_threads, one_ahead

# Models times subjects in one compiled call: a fraction of a second, so Ctrl-C is heard.
_WORK_PER_CALL = 10_000_000
_MAX_SUBJECTS_AT_ONCE = 64
_MAX_SUBJECTS_FORMED = 300  # up to which a tall table is solved sooner on its kernel


class LeaveOut:
    """Every model that lacks one block of subjects or, with ``pairs``, two.

    Parameters
    ----------
    kernel : (n, n), double-centred and divided by its unit
    y : (n,) of -1 and +1
    blocks : (n,), each subject's block, numbered from 0
    pivots : reach each model from the whole cohort's. Otherwise each is solved afresh.
    refitted : gives the kernel for a mask of held-out subjects, where it depends on them
    basis : (n, q), an orthonormal basis of the centred confounds. To pivot, ``refitted`` must be
        a linear regression on them.
    weights : (n,), of each subject in the mean that scores are centred on
    costs : (n,), what C is multiplied by for each subject
    """

    def __init__(
        self,
        kernel: Gram,
        y: Floats,
        blocks: Ints,
        *,
        pairs: bool,
        pivots: bool = True,
        refitted: Callable[[Bools], Gram] | None = None,
        basis: Floats | None = None,
        weights: Floats | None = None,
        costs: Floats | float = 1.0,
        threads: int = 1,
    ) -> None:
        is_formed = not isinstance(kernel, Factored) or (pivots and y.size <= _MAX_SUBJECTS_FORMED)
        self.kernel = np.ascontiguousarray(formed(kernel)) if is_formed else kernel
        self.y, self.block_of = y, blocks
        self.costs = costs * np.ones(y.size)
        self.pairs, self.refitted, self.threads = pairs, refitted, threads
        self.pivots = pivots
        self.basis = np.empty((y.size, 0)) if basis is None else np.ascontiguousarray(basis)
        self.weights = np.empty(0) if weights is None else weights
        sizes = np.bincount(blocks)
        self.blocks = Groups(blocks.argsort(kind="stable"), np.concatenate([[0], sizes.cumsum()]))
        rows = sizes.size if pairs else 1
        # A pair is solved once, under its earlier block.
        status = (np.arange(rows)[:, None] > np.arange(sizes.size)) * np.int8(FINAL)
        self.scores = LeaveOutScores(np.empty((rows, y.size)), np.empty((rows, y.size)), status)
        self.solved_afresh = 0

    def along(self, Cs: Sequence[float]) -> Iterator[Stretch]:
        """The results for each C in ascending order. A stretch is overwritten by the next."""
        if self.pivots and self.y.size <= _MAX_SUBJECTS_AT_ONCE:
            yield from self._at_once(Cs)
            return
        for whole, base in one_ahead(self._whole_cohort(Cs), self.threads):
            self.scores.status[self.scores.status == SOLVED] = PENDING
            if base is not None and not self.scores.status.all():
                self._pivot(whole.C, base)
            yield self._completed(whole)

    def _at_once(self, Cs: Sequence[float]) -> Iterator[Stretch]:
        kernel, y, scores, left = formed(self.kernel), self.y, self.scores, np.array(Cs, float)
        beta, outer = np.zeros(y.size), np.arange(scores.status.shape[1])
        models = self.basis, self.weights, self.blocks, outer, scores, self._new_refit()
        while left.size:
            whole, held_out = (left.size, y.size), (left.size, *scores.centred.shape)
            found = Stretch(*map(np.empty, (whole, whole, held_out, held_out)))
            if done := climb(kernel, y, left, self.costs, beta, *models, found):
                yield Stretch(*(values[:done] for values in found))
            if done < left.size:
                yield self._completed(solve(kernel, y, left[done], beta, None, self.costs))
            left = left[done + 1 :]

    def _completed(self, whole: Solution) -> Stretch:
        if not self.scores.status.all():
            self._fall_back(whole)
        scores = self.scores
        return Stretch(
            whole.beta[None], whole.decision[None], scores.centred[None], scores.plain[None]
        )

    def _new_refit(self) -> Refit | None:
        if not self.basis.size:
            return None
        return new_refit(self.basis, 2 * int(np.diff(self.blocks.starts).max()))

    def _solve(
        self, kernel: Gram, C: float, near: Solution | None, held_out: Bools | None = None
    ) -> Solution:
        if isinstance(kernel, Factored):
            return solve_tall(kernel.features, self.y, C, near, held_out, self.costs)
        start = near.beta if near else None
        if near and 2 * (np.abs(near.beta) >= near.C * self.costs).sum() > (near.beta != 0).sum():
            start = near.beta * (C / near.C)  # most are held at C, and will rise with it
        return solve(kernel, self.y, C, start, held_out, self.costs)

    def _whole_cohort(self, Cs: Sequence[float]) -> Iterator[tuple[Solution, Base | None]]:
        """Each C's model, and its tableau while any leave-out model may still need one."""
        whole, matrix = None, formed(self.kernel) if self.pivots else None
        for C in Cs:
            whole, base = self._solve(self.kernel, C, whole), None
            if matrix is not None and (self.scores.status != FINAL).any():
                bounds = box(self.y, C * self.costs)
                optimum = Optimum(whole.beta, whole.bias, whole.decision, whole.tolerance, *bounds)
                base = prepare_base(matrix, self.y, optimum, self.basis)
            yield whole, base

    def _pivot(self, C: float, base: Base) -> None:
        y, status = self.y, self.scores.status
        lower, upper = box(y, C * self.costs)

        def score(outer: Ints, paired: bool = self.pairs) -> None:
            models = self.weights, self.blocks, outer, paired, self.scores
            walk(base, y, lower, upper, *models, new_workspace(base, paired), self._new_refit())

        if self.pairs:
            score(np.arange(len(status)), paired=False)
        outer = np.flatnonzero(~status.all(axis=1) if self.pairs else status[0] == PENDING)
        # Later blocks have fewer pairs left, so the last calls are short and threads end together.
        calls = max(1 + 8 * (self.threads - 1), status.size * y.size // _WORK_PER_CALL)
        list(in_threads(score, np.array_split(outer, min(calls, outer.size or 1)), self.threads))

    def _fall_back(self, whole: Solution) -> None:
        def score(model: Ints) -> None:
            row, inner = model
            outer = row if self.pairs else inner
            in_outer, in_inner = self.block_of == outer, self.block_of == inner
            held_out = in_outer | in_inner
            kernel = self.kernel if self.refitted is None else self.refitted(held_out)
            fit = self._solve(kernel, whole.C, whole, held_out)
            weights = self.weights[~held_out] if self.weights.size else None
            centred = fit.decision - np.average(fit.decision[~held_out], weights=weights)
            for target, subjects in ((row, in_inner), (inner * self.pairs, in_outer)):
                self.scores.centred[target, subjects] = centred[subjects]
                self.scores.plain[target, subjects] = fit.decision[subjects]
            is_free = (np.abs(fit.beta) < whole.C * self.costs).all()
            self.scores.status[row, inner] = FINAL if is_free else SOLVED

        pending = np.argwhere(self.scores.status == PENDING)
        self.solved_afresh += len(pending)
        list(in_threads(score, pending, self.threads))
