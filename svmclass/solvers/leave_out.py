"""Exact leave-one-out and leave-two-out scores along a grid of C, without refitting."""

from collections.abc import Callable, Iterator, Sequence

import numpy as np

from svmclass.arrays import Bools, Floats, Ints
from svmclass.factored import Factored, Gram, formed
from svmclass.solvers.certificate import Base, prepare_base
from svmclass.solvers.confound_refit import new_refit
from svmclass.solvers.dual import Solution, box, solve
from svmclass.solvers.tall import solve_tall
from svmclass.solvers.walk import (
    FINAL,
    PENDING,
    SOLVED,
    Blocks,
    LeaveOutScores,
    new_workspace,
    walk,
)
from svmclass.threads import in_threads, one_ahead

# Models times subjects in one compiled call: a fraction of a second, so Ctrl-C is heard.
_WORK_PER_CALL = 10_000_000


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
        self.kernel, self.y, self.block_of, self.costs = kernel, y, blocks, costs
        self.pairs, self.refitted, self.threads = pairs, refitted, threads
        self.pivots = pivots
        self.basis = np.empty((y.size, 0)) if basis is None else basis
        self.weights = np.empty(0) if weights is None else weights
        sizes = np.bincount(blocks)
        self.blocks = Blocks(np.argsort(blocks, kind="stable"), np.append(0, sizes.cumsum()))
        self.most_held_out = 2 * int(sizes.max())
        rows = sizes.size if pairs else 1
        # A pair is solved once, under its earlier block.
        status = np.tri(rows, sizes.size, -1, np.int8) * np.int8(FINAL)
        self.scores = LeaveOutScores(np.empty((rows, y.size)), np.empty((rows, y.size)), status)
        self.solved_afresh = 0

    def along(self, Cs: Sequence[float]) -> Iterator[Solution]:
        """Update ``scores`` for each C in ascending order, yielding the whole cohort's model."""
        status = self.scores.status
        for whole, base in one_ahead(self._whole_cohort(Cs), self.threads):
            status[status == SOLVED] = PENDING
            if base is not None and not status.all():
                self._pivot(whole.C, base)
            if not status.all():
                self._fall_back(whole)
            yield whole

    def _solve(
        self, kernel: Gram, C: float, near: Solution | None, held_out: Bools | None = None
    ) -> Solution:
        if isinstance(kernel, Factored):
            return solve_tall(kernel.features, self.y, C, near, held_out, self.costs)
        return solve(kernel, self.y, C, near.beta if near else None, held_out, self.costs)

    def _whole_cohort(self, Cs: Sequence[float]) -> Iterator[tuple[Solution, Base | None]]:
        """Each C's model, and its tableau while any leave-out model may still need one."""
        whole, matrix = None, formed(self.kernel) if self.pivots else None
        for C in Cs:
            whole, base = self._solve(self.kernel, C, whole), None
            if matrix is not None and (self.scores.status != FINAL).any():
                base = prepare_base(matrix, self.y, C * self.costs, whole, self.basis)
            yield whole, base

    def _pivot(self, C: float, base: Base) -> None:
        y, status, basis = self.y, self.scores.status, self.basis
        lower, upper = box(y, C * self.costs)
        outer = np.flatnonzero(~status.all(axis=1) if self.pairs else status[0] == PENDING)
        # Later blocks have fewer pairs left, so the last calls are short and threads end together.
        calls = max(1 + 8 * (self.threads - 1), status.size * y.size // _WORK_PER_CALL)
        step = -(-outer.size // calls)

        def score(first: int) -> None:
            work = new_workspace(base, self.pairs)
            refit = new_refit(basis, self.most_held_out) if basis.size else None
            share = outer[first : first + step]
            walk(base, y, lower, upper, self.weights, self.blocks, share, self.scores, work, refit)

        list(in_threads(score, range(0, outer.size, step), self.threads))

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
