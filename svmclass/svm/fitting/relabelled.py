"""The held-out scores of `SharedFolds` for many labellings of a small cohort at once."""

import numpy as np

from svmclass.arrays import Bools, Floats, Ints
from svmclass.svm.fitting.candidates import candidate_kernels
from svmclass.svm.fitting.grid import Grid
from svmclass.svm.fitting.threshold import snap
from svmclass.svm.fitting.trials import DEFAULT_CS, standing_of, tie_at
from svmclass.svm.solvers.leave_out import MAX_SUBJECTS_AT_ONCE, LeaveOut
from svmclass.svm.solvers.relabel import CutRule


def can_relabel(grid: Grid, n_subjects: int) -> bool:
    """Return whether `relabelled_scores` serves this grid and cohort, if it has no confounds."""
    return (
        n_subjects <= MAX_SUBJECTS_AT_ONCE
        and grid.leaves_one_out(n_subjects, adjusted=False)
        and grid.class_weight is None
        and grid.criterion in ("balance", "youden")
    )


def relabelled_scores(
    gram: Floats, positives: Bools, grid: Grid, group_ids: Ints
) -> list[Floats | None]:
    """Return the held-out scores (n,) of nested leave-one-group-out under each labelling.

    ``positives`` has the shape (n_labellings, n). A labelling gets None if one of its models
    cannot be reached by pivoting.
    """
    subjects = np.arange(group_ids.size)
    outer = group_ids == np.arange(group_ids.max() + 1)[:, None]
    by_kernel = []
    C_ranks: list[int] = []
    ties: list[float] = []
    for candidate in candidate_kernels(gram, grid, group_ids, None):
        Cs = grid.scaled_Cs(DEFAULT_CS, candidate.unit)
        own_ties = list(map(tie_at, Cs))
        rule = CutRule(outer, np.array(own_ties), grid.criterion == "balance", np.empty(0))
        y = np.where(positives[0], 1.0, -1.0)
        solver = LeaveOut(candidate.kernel, y, group_ids, pairs=True, weights=candidate.weights)
        by_kernel.append(solver.under_each(positives, Cs, rule))
        C_ranks += range(len(Cs))
        ties += own_ties

    # These have the shape (n_labellings, n_candidates, n), where each subject has their fold's.
    centred = np.hstack([results.centred for results in by_kernel])
    thresholds = np.hstack([results.threshold for results in by_kernel])[..., group_ids]
    merits = np.hstack([results.merit for results in by_kernel])[..., group_ids]
    best = standing_of(merits, np.array(C_ranks)).argmax(axis=1)
    chosen = (np.arange(len(positives))[:, None], best, subjects)
    scores = snap(centred[chosen] - thresholds[chosen], np.array(ties)[best])
    is_solved = np.all([results.is_solved for results in by_kernel], axis=0)
    return [own if solved else None for own, solved in zip(scores, is_solved, strict=True)]
