"""A small cohort's nested leave-one-out under many labellings, in one compiled call.

Python's share of each permutation would otherwise hold the GIL for a third of the time.
"""

from typing import NamedTuple

import numpy as np

from svmclass.arrays import Bools, Floats, Ints
from svmclass.svm.solvers.climb import Stretch, climb
from svmclass.svm.solvers.cuts import cut_rows
from svmclass.svm.solvers.jit import allocating
from svmclass.svm.solvers.tableau import clear
from svmclass.svm.solvers.walk import GroupMembers, LeaveOutScores


class CutRule(NamedTuple):
    """How each outer fold chooses its threshold. `cuts.cut_rows` describes the attributes."""

    ignored: Bools
    ties: Floats
    balances: bool
    prices: Floats


class Relabelled(NamedTuple):
    """The results under each labelling, at each C.

    Attributes
    ----------
    centred : array of shape (n_labellings, n_Cs, n)
        Each subject's centred score from the model that lacks their group.
    threshold, merit : arrays of shape (n_labellings, n_Cs, n_groups)
        Each outer fold's best cut of its inner scores.
    is_solved : bool array of shape (n_labellings,)
        Whether pivoting reached every model. If not, the labelling's results are not filled in.
    """

    centred: Floats
    threshold: Floats
    merit: Ints
    is_solved: Bools


@allocating
def climb_each(
    kernel: Floats,
    positives: Bools,
    Cs: Floats,
    costs: Floats,
    weights: Floats,
    groups: GroupMembers,
    scores: LeaveOutScores,
    stretch: Stretch,
    rule: CutRule,
    out: Relabelled,
) -> None:
    """Solve every leave-two-out SVM, and cut each outer fold's scores, under each labelling.

    ``positives`` has the shape (n_labellings, n). ``scores``, in which no model is solved yet,
    and ``stretch`` are workspace. `climb.climb` describes the other arguments.
    """
    n_groups, n = rule.ignored.shape
    y = np.empty(n)
    beta = np.empty(n)
    order = np.empty(n, np.int64)
    all_groups = np.empty(n_groups, np.int64)
    no_confounds = np.empty((n, 0))
    fresh = LeaveOutScores(scores.centred, scores.plain, np.empty((n_groups, n_groups), np.int8))
    for labelling in range(len(positives)):
        positive = positives[labelling]
        clear(beta)
        for k in range(n):
            y[k] = 1.0 if positive[k] else -1.0
            order[k] = k
        for group in range(n_groups):
            all_groups[group] = group
            for other in range(n_groups):
                fresh.status[group, other] = scores.status[group, other]

        n_done = climb(
            kernel,
            y,
            Cs,
            costs,
            beta,
            no_confounds,
            weights,
            groups,
            all_groups,
            fresh,
            None,
            stretch,
        )
        out.is_solved[labelling] = n_done == Cs.size
        if n_done < Cs.size:
            continue
        cut_rows(
            stretch.centred,
            positive,
            rule.ignored,
            rule.ties,
            rule.balances,
            rule.prices,
            order,
            out.threshold[labelling],
            out.merit[labelling],
        )
        for rank in range(Cs.size):
            for group in range(n_groups):
                for subject in groups.members[groups.starts[group] : groups.starts[group + 1]]:
                    out.centred[labelling, rank, subject] = stretch.centred[rank, group, subject]
