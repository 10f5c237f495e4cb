"""Exact leave-one-out and leave-two-out scores of an SVM along a grid of C.

Each leave-out model is reached by a few pivots from the model of the whole cohort. Any that cannot
be reached or certified in that way is solved afresh.
"""

from collections.abc import Callable, Iterator, Sequence

import numpy as np

from svmclass.arrays import Bools, Floats, Ints
from svmclass.svm.factored import Factored, Gram, formed
from svmclass.svm.solvers.certificate import Base, Optimum, prepare_base
from svmclass.svm.solvers.climb import Stretch, climb
from svmclass.svm.solvers.confound_refit import Refit, new_refit
from svmclass.svm.solvers.dual import Solution, box, solve
from svmclass.svm.solvers.relabel import CutRule, Relabelled, climb_each
from svmclass.svm.solvers.tall import solve_tall
from svmclass.svm.solvers.walk import (
    FINAL,
    PENDING,
    SOLVED,
    GroupMembers,
    LeaveOutScores,
    new_workspace,
    walk,
)
from svmclass.threads import in_threads, one_ahead

# Models times subjects in one compiled call: a fraction of a second, so that Ctrl-C is heard.
_WORK_PER_CALL = 10_000_000
# Up to this many subjects, the whole grid of C is solved in one compiled call.
MAX_SUBJECTS_AT_ONCE = 64
# Up to this many subjects, even a table of few features is solved sooner on its kernel.
_MAX_SUBJECTS_FORMED = 300


class LeaveOut:
    """A solver for every SVM that lacks one group of subjects or, with ``pairs``, two groups.

    Parameters
    ----------
    kernel : array of shape (n, n), or Factored
        Double-centred, and divided by its unit.
    y : array of shape (n,)
        The classes, as -1 and +1.
    group_ids : int array of shape (n,)
        Each subject's group, numbered from 0. A group's subjects are left out together.
    pairs : bool
        Whether to leave out every pair of groups too, as nested leave-one-out needs.
    pivots : bool
        Whether to reach each model from the whole cohort's. Otherwise each is solved afresh.
    refitted : callable, optional
        Gives the kernel for a mask of held-out subjects, where the kernel depends on them.
    basis : array of shape (n, q), optional
        An orthonormal basis of the centred confounds. To pivot, ``refitted`` must be a linear
        regression on them.
    weights : array of shape (n,), optional
        Each subject's weight in the mean that scores are centred on.
    costs : float or array of shape (n,)
        What C is multiplied by for each subject.
    threads : int

    Attributes
    ----------
    scores : LeaveOutScores
        The held-out scores at the latest C.
    solved_afresh : int
        How many leave-out models have been solved without pivoting.
    """

    def __init__(
        self,
        kernel: Gram,
        y: Floats,
        group_ids: Ints,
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
        self.y = y
        self.group_ids = group_ids
        self.pairs = pairs
        self.pivots = pivots
        self.refitted = refitted
        self.basis = np.empty((y.size, 0)) if basis is None else np.ascontiguousarray(basis)
        self.weights = np.empty(0) if weights is None else weights
        self.costs = costs * np.ones(y.size)
        self.threads = threads

        sizes = np.bincount(group_ids)
        self.groups = GroupMembers(
            members=group_ids.argsort(kind="stable"), starts=np.concatenate([[0], sizes.cumsum()])
        )
        n_rows = sizes.size if pairs else 1
        # A pair is solved once, in the row of its earlier group, so the other entry is never due.
        status = np.full((n_rows, sizes.size), PENDING, np.int8)
        status[np.arange(n_rows)[:, None] > np.arange(sizes.size)] = FINAL
        self.scores = LeaveOutScores(np.empty((n_rows, y.size)), np.empty((n_rows, y.size)), status)
        self.solved_afresh = 0

    def along(self, Cs: Sequence[float]) -> Iterator[Stretch]:
        """Yield the whole cohort's models and the held-out scores for ascending values of C.

        Each `Stretch` covers one or more consecutive values. The next may overwrite its arrays.
        """
        if self.pivots and self.y.size <= MAX_SUBJECTS_AT_ONCE:
            yield from self._along_at_once(Cs)
            return
        for whole, base in one_ahead(self._whole_cohort_models(Cs), self.threads):
            self.scores.status[self.scores.status == SOLVED] = PENDING
            if base is not None and self._has_pending():
                self._solve_by_pivoting(whole.C, base)
            yield self._complete(whole)

    def under_each(self, positives: Bools, Cs: Sequence[float], rule: CutRule) -> Relabelled:
        """Solve all the pairs and cut their scores, with each row of ``positives`` in place of y.

        That is for a small cohort without confounds, and in place of `along`.
        """
        shape = (len(positives), len(Cs))
        n_groups = len(self.scores.status)
        results = Relabelled(
            centred=np.zeros((*shape, self.y.size)),
            threshold=np.zeros((*shape, n_groups)),
            merit=np.zeros((*shape, n_groups), np.int64),
            is_solved=np.empty(len(positives), bool),
        )
        climb_each(
            formed(self.kernel),
            positives,
            np.array(Cs, float),
            self.costs,
            self.weights,
            self.groups,
            self.scores,
            self._new_stretch(len(Cs)),
            rule,
            results,
        )
        return results

    def _new_stretch(self, n_Cs: int) -> Stretch:
        """Allocate the results for so many values of C."""
        scores_shape = (n_Cs, *self.scores.centred.shape)
        return Stretch(
            beta=np.empty((n_Cs, self.y.size)),
            decision=np.empty((n_Cs, self.y.size)),
            centred=np.empty(scores_shape),
            plain=np.empty(scores_shape),
        )

    def _has_pending(self) -> bool:
        """Return whether any leave-out model is still to be solved at the current C."""
        return not self.scores.status.all()  # `PENDING` is the only status that is zero.

    def _along_at_once(self, Cs: Sequence[float]) -> Iterator[Stretch]:
        """Yield a small cohort's leave-out results, solving many values of C in each compiled call.

        A C at which the compiled code stops short is completed here, and the next call resumes.
        """
        kernel = formed(self.kernel)
        y = self.y
        remaining = np.array(Cs, float)
        beta = np.zeros(y.size)
        all_groups = np.arange(self.scores.status.shape[1])
        refit = self._new_refit()
        while remaining.size:
            results = self._new_stretch(remaining.size)
            n_done = climb(
                kernel,
                y,
                remaining,
                self.costs,
                beta,
                self.basis,
                self.weights,
                self.groups,
                all_groups,
                self.scores,
                refit,
                results,
            )
            if n_done:
                yield Stretch(*(values[:n_done] for values in results))
            if n_done < remaining.size:
                yield self._complete(solve(kernel, y, remaining[n_done], beta, None, self.costs))
            remaining = remaining[n_done + 1 :]

    def _complete(self, whole: Solution) -> Stretch:
        """Solve any leave-out models still pending, and return the results at ``whole.C``."""
        if self._has_pending():
            self._solve_afresh(whole)
        scores = self.scores
        return Stretch(
            whole.beta[None], whole.decision[None], scores.centred[None], scores.plain[None]
        )

    def _new_refit(self) -> Refit | None:
        """Allocate one thread's workspace to refit the confounds, or return None without any."""
        if not self.basis.size:
            return None
        max_group_size = int(np.diff(self.groups.starts).max())
        return new_refit(self.basis, 2 * max_group_size)

    def _solve(
        self, kernel: Gram, C: float, near: Solution | None, held_out: Bools | None = None
    ) -> Solution:
        """Fit one SVM with the solver that suits the kernel, warm-started from ``near``."""
        if isinstance(kernel, Factored):
            return solve_tall(kernel.features, self.y, C, near, held_out, self.costs)
        start = None
        if near is not None:
            start = near.beta
            n_at_C = (np.abs(near.beta) >= near.C * self.costs).sum()
            if 2 * n_at_C > (near.beta != 0).sum():
                # Most support vectors are held at C, and will rise with it.
                start = near.beta * (C / near.C)
        return solve(kernel, self.y, C, start, held_out, self.costs)

    def _whole_cohort_models(self, Cs: Sequence[float]) -> Iterator[tuple[Solution, Base | None]]:
        """Yield the SVM of all the subjects at each C, with the tableau to pivot from.

        The tableau is None if pivoting is off, or once no leave-out model can change any more.
        """
        matrix = formed(self.kernel) if self.pivots else None
        whole = None
        for C in Cs:
            whole = self._solve(self.kernel, C, whole)
            base = None
            if matrix is not None and (self.scores.status != FINAL).any():
                bounds = box(self.y, C * self.costs)
                optimum = Optimum(whole.beta, whole.bias, whole.decision, whole.tolerance, *bounds)
                base = prepare_base(matrix, self.y, optimum, self.basis)
            yield whole, base

    def _solve_by_pivoting(self, C: float, base: Base) -> None:
        """Score the pending leave-out models that can be reached from the whole cohort's SVM."""
        status = self.scores.status
        lower, upper = box(self.y, C * self.costs)

        def score(outer_groups: Ints, paired: bool = self.pairs) -> None:
            walk(
                base,
                self.y,
                lower,
                upper,
                self.weights,
                self.groups,
                outer_groups,
                paired,
                self.scores,
                new_workspace(base, paired),
                self._new_refit(),
            )

        if self.pairs:
            score(np.arange(len(status)), paired=False)
            pending = np.flatnonzero(~status.all(axis=1))
        else:
            pending = np.flatnonzero(status[0] == PENDING)
        # Later groups have fewer pairs left, so the last calls are short and threads end together.
        n_calls = max(1 + 8 * (self.threads - 1), status.size * self.y.size // _WORK_PER_CALL)
        n_calls = min(n_calls, max(pending.size, 1))
        list(in_threads(score, np.array_split(pending, n_calls), self.threads))

    def _solve_afresh(self, whole: Solution) -> None:
        """Fit and score each pending leave-out model, warm-started from the whole cohort's SVM."""

        def score(model: Ints) -> None:
            row, inner = model
            outer = row if self.pairs else inner
            in_outer = self.group_ids == outer
            in_inner = self.group_ids == inner
            held_out = in_outer | in_inner
            kernel = self.kernel if self.refitted is None else self.refitted(held_out)
            fit = self._solve(kernel, whole.C, whole, held_out)

            weights = self.weights[~held_out] if self.weights.size else None
            centred = fit.decision - np.average(fit.decision[~held_out], weights=weights)
            # Each group of a pair is scored in the other group's row.
            inner_row = inner if self.pairs else 0
            for target_row, subjects in ((row, in_inner), (inner_row, in_outer)):
                self.scores.centred[target_row, subjects] = centred[subjects]
                self.scores.plain[target_row, subjects] = fit.decision[subjects]
            none_at_C = (np.abs(fit.beta) < whole.C * self.costs).all()
            self.scores.status[row, inner] = FINAL if none_at_C else SOLVED

        pending = np.argwhere(self.scores.status == PENDING)
        self.solved_afresh += len(pending)
        list(in_threads(score, pending, self.threads))
