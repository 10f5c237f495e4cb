"""The compiled loop over leave-one-out and leave-two-out models."""

from typing import NamedTuple

import numpy as np

from svmclass.arrays import Floats, Ints
from svmclass.svm.solvers.certificate import Base, certify
from svmclass.svm.solvers.confound_refit import Refit, condition_error, refit_regression
from svmclass.svm.solvers.dual import gradient_range
from svmclass.svm.solvers.jit import ZERO, allocating, compiled, helper
from svmclass.svm.solvers.path import CONTROL, FAILED, SWEPT, VALUE, Path, drop
from svmclass.svm.solvers.tableau import Pivots, new_pivots, write_out

# What is known of a model. FINAL: no beta is held at C, so it is optimal for every larger C too.
PENDING, SOLVED, FINAL = range(3)
_MAX_PIVOTS, _MAX_LISTED = 200, 10
# The rows of a workspace's vectors.
_DIRECTION, _BETA, _MARGIN, _LOWER, _UPPER = range(5)


class Groups(NamedTuple):
    """Subjects that leave together: block ``g`` is ``members[starts[g]:starts[g + 1]]``."""

    members: Ints
    starts: Ints


class LeaveOutScores(NamedTuple):
    """Held-out scores.

    With one row, column ``s`` is scored by the model without the block of ``s``. With a row a
    block, the model of row ``g`` also lacks block ``g``.
    """

    centred: Floats
    plain: Floats
    status: Ints  # (rows, blocks)


class Workspace(NamedTuple):
    """The memory that one thread's walk needs."""

    pivots: Pivots
    outer_tableau: Floats
    outer_state: Floats
    state: Floats
    vectors: Floats
    held_out: Ints


@allocating
def new_workspace(base: Base, pairs: bool) -> Workspace:
    """For models reached from ``base``."""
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
def _append_block(blocks: Groups, block: int, held_out: Ints, count: int) -> int:
    for position in range(blocks.starts[block], blocks.starts[block + 1]):
        held_out[count] = blocks.members[position]
        count += 1
    return count


@helper
def _drop_all(path: Path, count: int, held_out: Ints) -> int:
    for subject in held_out:
        count = drop(path, count, subject)
        if count == FAILED:
            break
    return count


@helper
def _bias_shift(path: Path, held_out: Ints, tolerance: float, vectors: Floats) -> float:
    """With no free subject the bias is an interval: the distance to its midpoint."""
    state, n = path.state, path.lower.size
    for k in range(n):
        if (
            state[SWEPT, k]
            and path.lower[k] + tolerance < state[VALUE, k] < path.upper[k] - tolerance
        ):
            return 0.0
    beta, margin = vectors[_BETA], vectors[_MARGIN]
    lower, upper = vectors[_LOWER, :n], vectors[_UPPER, :n]
    for k in range(n):
        beta[k] = state[VALUE if state[SWEPT, k] else CONTROL, k]
        margin[k] = state[CONTROL if state[SWEPT, k] else VALUE, k]
        lower[k], upper[k] = path.lower[k], path.upper[k]
    for subject in held_out:
        beta[subject] = lower[subject] = upper[subject] = 0.0
    highest, lowest = gradient_range(beta, margin, lower, upper, tolerance)
    return -(highest + lowest) / 2


@helper
def _mean_decision(state: Floats, y: Floats, held_out: Ints, weights: Floats) -> float:
    """Over the training subjects, who count alike if ``weights`` is empty."""
    n = y.size
    if weights.size == 0:  # the kernel is double-centred, so f sums to n * bias over everyone
        total = n * state[VALUE, n]
        for subject in held_out:
            total -= state[VALUE, subject] + y[subject]
        return float(total / (n - held_out.size))
    total, count = 0.0, 0.0
    for k in range(n):
        total += weights[k] * (state[CONTROL if state[SWEPT, k] else VALUE, k] + y[k])
        count += weights[k]
    for subject in held_out:
        total -= weights[subject] * (state[VALUE, subject] + y[subject])
        count -= weights[subject]
    return float(total / count)


@helper
def _is_final(state: Floats, lower: Floats, upper: Floats) -> bool:
    control, at_bound = state[CONTROL], 0
    for k in range(lower.size):
        at_bound += abs(control[k]) == upper[k] - lower[k]
    return at_bound == 0


@helper
def _are_idle(state: Floats, subjects: Ints) -> bool:
    """Whether their betas rest at zero, so that the model is optimal without them too."""
    busy = 0
    for k in subjects:
        busy += (state[SWEPT, k] != 0) | (state[CONTROL, k] != 0)
    return busy == 0


@helper
def count_pending(status: Ints) -> int:
    """Of one row."""
    pending = 0
    for block in range(status.size):
        pending += status[block] == PENDING
    return pending


@compiled
def walk(
    base: Base,
    y: Floats,
    lower: Floats,
    upper: Floats,
    weights: Floats,
    blocks: Groups,
    outer_blocks: Ints,
    paired: bool,
    scores: LeaveOutScores,
    work: Workspace,
    refit: Refit | None,
) -> None:
    """Score the pending models of ``outer_blocks``: alone or, if ``paired``, with each later block.

    A block's own model also serves its pair with any block that is idle in it, so walk those first,
    on one thread. A model that cannot be reached or certified stays pending.
    """
    state, status, slack = work.state, scores.status, base.slack / 8
    has_pairs, n_blocks = status.shape[0] > 1, status.shape[1]
    is_shared = has_pairs and not paired and refit is None
    for outer in outer_blocks:
        row = outer if has_pairs else 0
        first, last = (outer + 1, n_blocks) if paired else (outer, outer + 1)
        pending = count_pending(status[row, first:last])
        if pending == 0:
            continue
        n_outer = _append_block(blocks, outer, work.held_out, ZERO)
        tableau, origin, listed = base.tableau, base.state, ZERO
        if paired:  # all the pairs start from the model without the outer block
            _copy_state(base.state, state)
            path = Path(tableau, work.pivots, state, work.vectors[_DIRECTION], lower, upper, slack)
            count = _drop_all(path, ZERO, work.held_out[:n_outer])
            if count != FAILED:
                origin = work.outer_state
                _copy_state(state, origin)
                # A few pairs need fewer rows than the whole tableau has.
                if count <= _MAX_LISTED and pending * (count + 1) < y.size:
                    listed = count
                elif count:
                    tableau = work.outer_tableau
                    write_out(base.tableau, work.pivots, count, tableau)
        path = Path(tableau, work.pivots, state, work.vectors[_DIRECTION], lower, upper, slack)

        for inner in range(first, last):
            if status[row, inner] != PENDING:
                continue
            n_held = _append_block(blocks, inner, work.held_out, n_outer) if paired else n_outer
            held_out = work.held_out[:n_held]
            _copy_state(origin, state)
            count = _drop_all(path, listed, held_out)
            if refit is not None and count != FAILED:
                count = refit_regression(path, count, refit, held_out, y)
            if count == FAILED or not certify(base, state, work.vectors[_DIRECTION]):
                continue
            if refit is not None and not condition_error(refit, held_out, state, y) <= base.slack:
                continue

            outcome = FINAL if _is_final(state, lower, upper) else SOLVED
            for other in range(n_blocks) if is_shared else range(inner, inner + 1):
                pair = (row, other) if row <= other else (other, row)
                if is_shared:
                    n_held = n_outer
                    if other != outer:
                        n_held = _append_block(blocks, other, work.held_out, n_outer)
                    held_out = work.held_out[:n_held]
                    if status[pair] != PENDING or not _are_idle(state, held_out[n_outer:]):
                        continue
                centre = _mean_decision(state, y, held_out, weights)
                shift = _bias_shift(path, held_out, 2 * base.slack, work.vectors)
                for position in range(n_held):
                    subject = held_out[position]
                    target = other if has_pairs and position < n_outer else row
                    decision = state[VALUE, subject] + y[subject]
                    scores.centred[target, subject] = decision - centre
                    scores.plain[target, subject] = decision + shift
                status[pair] = outcome
