"""The ensemble's SVM: a hard margin on ``K + I / C``, which is a squared hinge loss on ``K``.

Minimises ``beta' (K + I / C) beta / 2 - y' beta`` subject to ``sum(beta) = 0`` and
``y * beta >= 0``. The matrix is positive definite, so block principal pivoting (Judice and Pires,
1994) ends at the exact optimum, and each cross-validation fold is a few pivots away from it.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from svmclass.arrays import Bools, Floats, Ints
from svmclass.errors import SolverError
from svmclass.svm.solvers.bordered import Bordered
from svmclass.svm.solvers.jit import ZERO, compiled, helper
from svmclass.svm.solvers.tableau import (
    SWEEPS_PER_PASS,
    Pivots,
    add_multiple,
    add_pivot,
    anchor_tableau,
    copy,
    current_row,
    new_pivots,
    sweep,
)

NO_FOLD = -1  # of a subject who is never left out
_NOBODY = -2  # the fold that the whole sample's model leaves out
_ON_A_COPY = -1  # in place of a count of pivots
_SLACK = 1e-10
_CERTIFIED = 1e-6
_MAX_STEPS = 10


@dataclass(frozen=True)
class Fits:
    """Row 0 is the model of all the subjects; row ``k + 1`` lacks fold ``k``."""

    beta: Floats
    bias: Floats


class Workspace(NamedTuple):
    """All that `solve_into` writes, since compiled code allocates nothing."""

    solutions: Floats  # a row a model, as in `Fits`: the betas, then the bias
    decisions: Floats  # each model's kernel sum for each subject
    tableau: Floats
    spare: Floats
    base_swept: Bools
    swept: Bools
    pivots: Pivots
    found: Ints

    @classmethod
    def for_folds(cls, folds: Ints) -> "Workspace":
        """For these subjects' folds."""
        n, models = folds.size, folds.max() + 2
        return cls(
            np.empty((models, n + 1)),
            np.empty((models, n)),
            np.empty((n + 1, n + 1)),
            np.empty((n + 1, n + 1)),
            np.empty(n, bool),
            np.empty(n, bool),
            new_pivots(n + SWEEPS_PER_PASS, n + 1),
            np.empty(n, np.int64),
        )


class Support(NamedTuple):
    """The support vectors of a model of all the subjects."""

    members: Bools
    beta: Floats
    kernel: Floats  # among them
    system: Bordered


def find_support(kernel: Floats, y: Floats, C: float, guess: Bools | None = None) -> Support:
    """By Newton's method, which from a near ``guess`` takes a step or two. It can cycle."""
    members = np.ones(y.size, bool) if guess is None else guess
    for step in range(_MAX_STEPS + 1):
        if step == _MAX_STEPS or not members.any():
            members = solve_squared_hinge(kernel, y, C).beta[0] != 0
        rows = kernel[members]
        system = Bordered(among := rows.compress(members, axis=1), 1 / C)
        beta, bias = system.solve(y[members])
        inside = y * (beta @ rows + bias) < 1
        inside[members] = y[members] * beta > 0
        if step == _MAX_STEPS or (inside == members).all():
            break
        members = inside
    return Support(members, beta, among, system)


def solve_squared_hinge(kernel: Floats, y: Floats, C: float, folds: Ints | None = None) -> Fits:
    """Fit all the subjects and, with ``folds`` (n,), every fold's training subjects."""
    n = y.size
    folds = np.full(n, NO_FOLD) if folds is None else folds
    work, guess = Workspace.for_folds(folds), np.arange(n)
    check_certified(solve_into(work, np.array(kernel, order="C"), y, float(C), folds, guess), C)
    return Fits(work.solutions[:, :n], work.solutions[:, n])


def check_certified(is_certified: bool, C: float) -> None:
    """Stop the run otherwise."""
    if not is_certified:
        raise SolverError(f"The SVM with C = {C:g} did not reach a certified optimum.")


@compiled
def solve_into(
    work: Workspace, kernel: Floats, y: Floats, C: float, folds: Ints, guess: Ints
) -> bool:
    """Whether every model is certified. The ridge is added to ``kernel`` in place."""
    n, tableau, anchor = y.size, work.tableau, guess[0]
    for k in range(n):
        kernel[k, k] += 1 / C
    anchor_tableau(kernel, anchor, tableau)
    # The betas' sum never moves, so its row is free to carry the values through the pivots.
    for k in range(n):
        tableau[n, k], work.base_swept[k] = y[anchor] - y[k], k == anchor
    tableau[n, n] = y[anchor]
    sweep(tableau, guess[1:], work.base_swept, work.pivots)
    _solve_folds(work, y, folds)
    # KKT against the kernel itself: no alpha or margin is negative, and one of the two is zero.
    for model in range(work.solutions.shape[0]):
        beta, decision = work.solutions[model], work.decisions[model]
        for k in range(n):
            decision[k] = 0.0
        for k in range(n):
            if beta[k] != 0:
                add_multiple(decision, beta[k], kernel[k])
        for k in range(n):
            slackness = min(y[k] * beta[k], y[k] * (decision[k] + beta[n]) - 1)
            is_sound = abs(slackness) <= _CERTIFIED and np.isfinite(decision[k] + beta[n])
            if not (is_sound or (model and folds[k] == model - 1)):
                return False
            decision[k] -= beta[k] / C
    return True


@helper
def _misplaced(value: Floats, y: Floats, folds: Ints, fold: int, swept: Bools, found: Ints) -> int:
    """List the subjects to pivot on: those that should enter, then those that should leave."""
    count, staying = 0, 0
    for k in range(y.size):
        staying += swept[k] and folds[k] != fold
    for leaving in (False, True):
        for k in range(y.size):
            if swept[k] == leaving:
                # The betas sum to zero, so somebody must stay swept.
                infeasible = y[k] * value[k] < -_SLACK or staying == 0
                if leaving if folds[k] == fold else infeasible:
                    found[count] = k
                    count += 1
    return count


@helper
def _solve_folds(work: Workspace, y: Floats, folds: Ints) -> None:
    """Leave the tableau at the whole sample's optimum, and fill the solutions."""
    solutions, _, tableau, spare, base_swept, swept, pivots, found = work
    n = y.size
    for model in range(solutions.shape[0]):
        fold = model - 1 if model else _NOBODY
        value, current, count = solutions[model], tableau, ZERO
        copy(tableau[n], value)
        for k in range(n):
            swept[k] = base_swept[k]
        fewest, patience = n + 1, 3
        for _ in range(50 * n):
            wrong = _misplaced(value, y, folds, fold, swept, found)
            if wrong == 0:
                break
            fewest, patience = (wrong, 3) if wrong < fewest else (fewest, patience - 1)
            if patience < 0:  # Murty's rule, one pivot on the highest index, cannot cycle
                for k in range(wrong):
                    found[0] = found[k] if found[k] > found[0] else found[0]
                wrong = 1
            if (
                model and count != _ON_A_COPY and count + wrong <= n // 2
            ):  # a fold needs only its values
                for k in found[:wrong]:
                    if add_pivot(tableau, pivots, count, k):
                        swept[k] = not swept[k]
                        count += 1
                current_row(tableau, pivots, count, n, value)
                continue
            if model and count != _ON_A_COPY:  # too many pivots for a list: work on a copy
                for k in range(n + 1):
                    current_row(tableau, pivots, count, k, spare[k])
                current, count = spare, ZERO + _ON_A_COPY
            sweep(current, found[:wrong], swept, pivots)
            copy(current[n], value)
        for k in range(n):
            value[k] = value[k] if swept[k] and y[k] * value[k] > 0 else 0.0
            if model == 0:
                base_swept[k] = swept[k]
