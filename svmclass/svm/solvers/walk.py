"""The compiled loop that reaches and scores each leave-one-out and leave-two-out SVM.

For each model, `path` drops the held-out subjects from the whole cohort's optimum,
`confound_refit` refits any confound regression, and `certificate` checks the result.
"""

from typing import NamedTuple

import numpy as np

from svmclass.arrays import Floats, Ints
from svmclass.svm.solvers.certificate import Base, certify
from svmclass.svm.solvers.confound_refit import Refit, condition_error, refit_regression
from svmclass.svm.solvers.dual import gradient_range
from svmclass.svm.solvers.jit import ZERO, allocating, compiled, helper
from svmclass.svm.solvers.path import CONTROL, FAILED, SWEPT, VALUE, Path, drop
from svmclass.svm.solvers.tableau import Pivots, new_pivots, write_out

# The status of a leave-out model.
PENDING = 0  # It is still to be solved at this C.
SOLVED = 1
FINAL = 2  # It is solved and no beta is held at C, so it is optimal for every larger C too.

# A model that needs more pivots than this stays pending.
_MAX_PIVOTS = 200
# An outer group that takes more pivots than this has them written into a tableau for its pairs.
_MAX_LISTED = 10

# The rows of a workspace's vectors.
_DIRECTION = 0
_BETA = 1
_MARGIN = 2
_LOWER = 3
_UPPER = 4


class GroupMembers(NamedTuple):
    """The subjects of each group that is left out together, packed into two integer arrays.

    The subjects of group ``g`` are ``members[starts[g]:starts[g + 1]]``.
    """

    members: Ints
    starts: Ints


class LeaveOutScores(NamedTuple):
    """The held-out decision values of all the leave-out SVMs at one C.

    Column ``s`` is scored by a model that lacks the group of subject ``s``. Leave-one-out has one
    row. Leave-two-out has a row for each group, and the models of row ``g`` also lack group ``g``.

    Attributes
    ----------
    centred : array of shape (n_rows, n)
        Each decision value minus its model's mean over the training subjects.
    plain : array of shape (n_rows, n)
        The decision values themselves.
    status : int array of shape (n_rows, n_groups)
        Whether each model is `PENDING`, `SOLVED` or `FINAL`.
    """

    centred: Floats
    plain: Floats
    status: Ints


class Workspace(NamedTuple):
    """The scratch arrays that one thread needs to solve leave-out models by pivoting.

    Attributes
    ----------
    pivots : Pivots
    outer_tableau, outer_state : arrays
        The tableau and state of the model without an outer group, from which its pairs start.
    state : array of shape (STATE_ROWS, size)
        The model that is being solved.
    vectors : array of shape (5, size)
    held_out : int array of shape (size,)
        The subjects that the model lacks, with those of the outer group first.
    """

    pivots: Pivots
    outer_tableau: Floats
    outer_state: Floats
    state: Floats
    vectors: Floats
    held_out: Ints


@allocating
def new_workspace(base: Base, pairs: bool) -> Workspace:
    """Allocate one thread's scratch arrays for the leave-out models reached from ``base``.

    With ``pairs``, they include the second tableau that leave-two-out needs.
    """
    size = len(base.tableau)
    return Workspace(
        pivots=new_pivots(min(2 * size + 8, _MAX_PIVOTS), size),
        outer_tableau=np.empty((size if pairs else 0, size)),
        outer_state=np.empty(base.state.shape),
        state=np.empty(base.state.shape),
        vectors=np.empty((_UPPER + 1, size)),
        held_out=np.empty(size, np.int64),
    )


@helper
def _copy_state(source: Floats, target: Floats) -> None:
    for k in range(target.size):
        target.flat[k] = source.flat[k]


@helper
def _append_group(groups: GroupMembers, group: int, held_out: Ints, n_held: int) -> int:
    """Write a group's subjects into ``held_out`` after its first ``n_held``. Return the total."""
    for position in range(groups.starts[group], groups.starts[group + 1]):
        held_out[n_held] = groups.members[position]
        n_held += 1
    return n_held


@helper
def _drop_all(path: Path, count: int, held_out: Ints) -> int:
    """Take each of ``held_out`` out of an SVM. Return the new number of pivots, or `FAILED`."""
    for subject in held_out:
        count = drop(path, count, subject)
        if count == FAILED:
            break
    return count


@helper
def _bias_shift(path: Path, held_out: Ints, tolerance: float, vectors: Floats) -> float:
    """Return what to add to a leave-out SVM's bias to put it midway among the optimal biases.

    That is 0 if some beta is further than ``tolerance`` from both its bounds, which fixes the bias.
    Otherwise a whole interval of biases is optimal. ``vectors`` is workspace.
    """
    state = path.state
    n = path.lower.size
    for k in range(n):
        if (
            state[SWEPT, k]
            and path.lower[k] + tolerance < state[VALUE, k] < path.upper[k] - tolerance
        ):
            return 0.0
    beta = vectors[_BETA]
    margin = vectors[_MARGIN]
    lower = vectors[_LOWER, :n]
    upper = vectors[_UPPER, :n]
    for k in range(n):
        beta[k] = state[VALUE if state[SWEPT, k] else CONTROL, k]
        margin[k] = state[CONTROL if state[SWEPT, k] else VALUE, k]
        lower[k] = path.lower[k]
        upper[k] = path.upper[k]
    for subject in held_out:
        beta[subject] = lower[subject] = upper[subject] = 0.0
    highest, lowest = gradient_range(beta, margin, lower, upper, tolerance)
    return -(highest + lowest) / 2


@helper
def _mean_decision(state: Floats, y: Floats, held_out: Ints, weights: Floats) -> float:
    """Return a leave-out SVM's mean decision value over its training subjects.

    The mean is weighted by ``weights`` (n,), unless that array is empty.
    """
    n = y.size
    if weights.size == 0:
        # The kernel is double-centred, so everyone's decision values sum to n times the bias.
        total = n * state[VALUE, n]
        for subject in held_out:
            total -= state[VALUE, subject] + y[subject]
        return float(total / (n - held_out.size))
    total = 0.0
    total_weight = 0.0
    for k in range(n):
        total += weights[k] * (state[CONTROL if state[SWEPT, k] else VALUE, k] + y[k])
        total_weight += weights[k]
    for subject in held_out:
        total -= weights[subject] * (state[VALUE, subject] + y[subject])
        total_weight -= weights[subject]
    return float(total / total_weight)


@helper
def _is_final(state: Floats, lower: Floats, upper: Floats) -> bool:
    """Return whether no beta of an SVM is held at C, so that a larger C would not change it."""
    control = state[CONTROL]
    n_at_C = 0
    for k in range(lower.size):
        n_at_C += abs(control[k]) == upper[k] - lower[k]
    return n_at_C == 0


@helper
def _are_idle(state: Floats, subjects: Ints) -> bool:
    """Return whether these subjects' betas rest at zero, so the SVM is optimal without them."""
    n_active = 0
    for k in subjects:
        n_active += (state[SWEPT, k] != 0) | (state[CONTROL, k] != 0)
    return n_active == 0


@helper
def count_pending(status: Ints) -> int:
    """Count the leave-out models that are still to be solved, in one row of their statuses."""
    pending = 0
    for group in range(status.size):
        pending += status[group] == PENDING
    return pending


@compiled
def walk(
    base: Base,
    y: Floats,
    lower: Floats,
    upper: Floats,
    weights: Floats,
    groups: GroupMembers,
    outer_groups: Ints,
    paired: bool,
    scores: LeaveOutScores,
    work: Workspace,
    refit: Refit | None,
) -> None:
    """Solve and score the pending leave-out SVMs of some groups, by pivoting from the full model.

    A model that cannot be reached or certified stays pending.

    The model without one group also serves for that group's pair with any other whose betas are all
    zero in it. So for leave-two-out, call this first with ``paired`` false, on one thread.

    Parameters
    ----------
    base : Base
        The whole cohort's optimum.
    y : array of shape (n,)
        The classes, as -1 and +1.
    lower, upper : arrays of shape (n,)
        The bounds on beta.
    weights : array of shape (n,) or (0,)
        Each subject's weight in the mean that scores are centred on. If empty, all count alike.
    groups : GroupMembers
    outer_groups : int array
        The groups to leave out in this call.
    paired : bool
        Whether to leave out each of those together with each later group, or else alone.
    scores : LeaveOutScores
        Updated with each solved model's scores and status.
    work : Workspace
    refit : Refit or None
        The workspace for refitting the confound regression, if there is one.
    """
    state = work.state
    status = scores.status
    slack = base.slack / 8
    has_pairs = status.shape[0] > 1
    n_groups = status.shape[1]
    serves_pairs = has_pairs and not paired and refit is None
    for outer in outer_groups:
        row = outer if has_pairs else 0
        if paired:
            first = outer + 1
            last = n_groups
        else:
            first = outer
            last = outer + 1
        n_pending = count_pending(status[row, first:last])
        if n_pending == 0:
            continue

        n_outer = _append_group(groups, outer, work.held_out, ZERO)
        tableau = base.tableau
        origin = base.state
        n_listed = ZERO
        if paired:
            # All the pairs start from the model without the outer group.
            _copy_state(base.state, state)
            path = Path(tableau, work.pivots, state, work.vectors[_DIRECTION], lower, upper, slack)
            count = _drop_all(path, ZERO, work.held_out[:n_outer])
            if count != FAILED:
                origin = work.outer_state
                _copy_state(state, origin)
                # A few pairs need fewer rows than the whole tableau has.
                if count <= _MAX_LISTED and n_pending * (count + 1) < y.size:
                    n_listed = count
                elif count:
                    tableau = work.outer_tableau
                    write_out(base.tableau, work.pivots, count, tableau)
        path = Path(tableau, work.pivots, state, work.vectors[_DIRECTION], lower, upper, slack)

        for inner in range(first, last):
            if status[row, inner] != PENDING:
                continue
            n_held = _append_group(groups, inner, work.held_out, n_outer) if paired else n_outer
            held_out = work.held_out[:n_held]
            _copy_state(origin, state)
            count = _drop_all(path, n_listed, held_out)
            if refit is not None and count != FAILED:
                count = refit_regression(path, count, refit, held_out, y)
            if count == FAILED or not certify(base, state, work.vectors[_DIRECTION]):
                continue
            if refit is not None and not condition_error(refit, held_out, state, y) <= base.slack:
                continue

            new_status = FINAL if _is_final(state, lower, upper) else SOLVED
            partners = range(n_groups) if serves_pairs else range(inner, inner + 1)
            for partner in partners:
                pair = (row, partner) if row <= partner else (partner, row)
                if serves_pairs:
                    n_held = n_outer
                    if partner != outer:
                        n_held = _append_group(groups, partner, work.held_out, n_outer)
                    held_out = work.held_out[:n_held]
                    if status[pair] != PENDING or not _are_idle(state, held_out[n_outer:]):
                        continue
                centre = _mean_decision(state, y, held_out, weights)
                shift = _bias_shift(path, held_out, 2 * base.slack, work.vectors)
                for position in range(n_held):
                    subject = held_out[position]
                    # Each group of a pair is scored in the other group's row.
                    target_row = partner if has_pairs and position < n_outer else row
                    decision = state[VALUE, subject] + y[subject]
                    scores.centred[target_row, subject] = decision - centre
                    scores.plain[target_row, subject] = decision + shift
                status[pair] = new_status
