"""The SVM with a squared hinge loss, which the ensemble uses: a hard margin on ``K + I / C``.

Minimises ``beta' (K + I / C) beta / 2 - y' beta`` subject to ``sum(beta) = 0`` and
``y * beta >= 0``. The matrix is positive definite, so block principal pivoting (Judice and Pires,
1994) ends at the exact optimum, and each cross-validation fold is a few pivots away from it.
`tableau` explains the pivots, and what a swept subject is.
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

NO_FOLD = -1  # the fold of a subject who is never left out
_EMPTY_FOLD = -2  # the fold that the model of all the subjects leaves out
_ON_A_COPY = -1  # stands for the count of listed pivots once a fold has a tableau of its own
_PIVOT_SLACK = 1e-10  # a sign that is wrong by less than this causes no pivot
_KKT_TOLERANCE = 1e-6
_MAX_NEWTON_STEPS = 10
# The steps in a row that may leave no fewer subjects misplaced than an earlier step did.
_PATIENCE = 3


@dataclass(frozen=True)
class Fits:
    """The squared-hinge SVMs of a whole sample and of each of its cross-validation folds.

    Model 0 is fitted on all the subjects, and model ``k + 1`` lacks fold ``k``.

    Attributes
    ----------
    beta : array of shape (n_folds + 1, n)
        The signed dual coefficients.
    bias : array of shape (n_folds + 1,)
    """

    beta: Floats
    bias: Floats


class Workspace(NamedTuple):
    """The results and scratch arrays of the squared-hinge solver, which itself allocates nothing.

    Attributes
    ----------
    solutions : array of shape (n_folds + 1, n + 1)
        Each model's betas and then its bias, with the models ordered as in `Fits`.
    decisions : array of shape (n_folds + 1, n)
        Each model's ``K beta``, which is its decision values without the bias.
    tableau, fold_tableau : arrays of shape (n + 1, n + 1)
        The whole sample's tableau, and room for that of a fold which needs many pivots.
    base_swept, swept : bool arrays of shape (n,)
        The swept subjects of the whole sample's model, and of the model being solved.
    pivots : Pivots
    misplaced : int array of shape (n,)
        The subjects to pivot on next.
    """

    solutions: Floats
    decisions: Floats
    tableau: Floats
    fold_tableau: Floats
    base_swept: Bools
    swept: Bools
    pivots: Pivots
    misplaced: Ints

    @classmethod
    def for_folds(cls, folds: Ints) -> "Workspace":
        """Allocate the solver's workspace, given each subject's fold number, ``folds`` (n,)."""
        n = folds.size
        n_models = folds.max() + 2
        return cls(
            solutions=np.empty((n_models, n + 1)),
            decisions=np.empty((n_models, n)),
            tableau=np.empty((n + 1, n + 1)),
            fold_tableau=np.empty((n + 1, n + 1)),
            base_swept=np.empty(n, bool),
            swept=np.empty(n, bool),
            pivots=new_pivots(n + SWEEPS_PER_PASS, n + 1),
            misplaced=np.empty(n, np.int64),
        )


class Support(NamedTuple):
    """The m support vectors of a squared-hinge SVM, and the linear system that they solve.

    Attributes
    ----------
    members : bool array of shape (n,)
        Which subjects are support vectors.
    beta : array of shape (m,)
        Their signed dual coefficients.
    kernel : array of shape (m, m)
        The kernel among them.
    system : Bordered
        That kernel plus ``I / C``, factorised.
    """

    members: Bools
    beta: Floats
    kernel: Floats
    system: Bordered


def find_support(kernel: Floats, y: Floats, C: float, guess: Bools | None = None) -> Support:
    """Fit a squared-hinge SVM by Newton's method, and return its support vectors.

    Newton's method can cycle. If it has not converged after a few steps, pivoting takes over.

    Parameters
    ----------
    kernel : array of shape (n, n)
    y : array of shape (n,)
        The classes, as -1 and +1.
    C : float
    guess : bool array of shape (n,), optional
        The support vectors to start from. From a near guess, a step or two is enough.

    Returns
    -------
    Support
    """
    members = np.ones(y.size, bool) if guess is None else guess
    for step in range(_MAX_NEWTON_STEPS + 1):
        is_last = step == _MAX_NEWTON_STEPS
        if is_last or not members.any():
            members = solve_squared_hinge(kernel, y, C).beta[0] != 0
        rows = kernel[members]
        support_kernel = rows.compress(members, axis=1)
        system = Bordered(support_kernel, 1 / C)
        beta, bias = system.solve(y[members])
        inside_margin = y * (beta @ rows + bias) < 1
        inside_margin[members] = y[members] * beta > 0
        if is_last or (inside_margin == members).all():
            break
        members = inside_margin
    return Support(members, beta, support_kernel, system)


def solve_squared_hinge(kernel: Floats, y: Floats, C: float, folds: Ints | None = None) -> Fits:
    """Fit a squared-hinge SVM on all the subjects, and on each fold's training subjects.

    Parameters
    ----------
    kernel : array of shape (n, n)
    y : array of shape (n,)
        The classes, as -1 and +1.
    C : float
    folds : int array of shape (n,), optional
        The fold in which each subject is held out, numbered from 0, or `NO_FOLD`.

    Returns
    -------
    Fits

    Raises
    ------
    SolverError
        If a model does not meet the KKT conditions.
    """
    n = y.size
    if folds is None:
        folds = np.full(n, NO_FOLD)
    work = Workspace.for_folds(folds)
    is_certified = solve_into(work, np.array(kernel, order="C"), y, float(C), folds, np.arange(n))
    check_certified(is_certified, C)
    return Fits(work.solutions[:, :n], work.solutions[:, n])


def check_certified(is_certified: bool, C: float) -> None:
    """Raise a `SolverError` that names C, unless the SVM was certified as optimal."""
    if not is_certified:
        raise SolverError(f"The SVM with C = {C:g} did not reach a certified optimum.")


@compiled
def solve_into(
    work: Workspace, kernel: Floats, y: Floats, C: float, folds: Ints, guess: Ints
) -> bool:
    """Fit the squared-hinge SVMs of a sample and its folds, and return whether all are certified.

    Parameters
    ----------
    work : Workspace
        The results go into its ``solutions`` and ``decisions``.
    kernel : array of shape (n, n)
        ``1 / C`` is added to its diagonal in place.
    y, C, folds
        As for `solve_squared_hinge`.
    guess : int array
        The subjects that are taken for support vectors at first. There must be at least one.
    """
    n = y.size
    tableau = work.tableau
    anchor = guess[0]
    for k in range(n):
        kernel[k, k] += 1 / C
    anchor_tableau(kernel, anchor, tableau)
    # The betas' sum never moves, so its row is free to carry the values through the pivots.
    for k in range(n):
        tableau[n, k] = y[anchor] - y[k]
        work.base_swept[k] = k == anchor
    tableau[n, n] = y[anchor]
    sweep(tableau, guess[1:], work.base_swept, work.pivots)
    _solve_folds(work, y, folds)
    return _certify_all(work, kernel, y, C, folds)


@helper
def _certify_all(work: Workspace, kernel: Floats, y: Floats, C: float, folds: Ints) -> bool:
    """Fill ``work.decisions``, and return whether every model in ``work`` meets KKT.

    The check is against ``kernel`` itself, which has ``1 / C`` on its diagonal already: no training
    subject's alpha or margin may be negative, and one of the two must be zero.
    """
    n = y.size
    for model in range(work.solutions.shape[0]):
        beta = work.solutions[model]  # Its last entry is the bias.
        decision = work.decisions[model]
        for k in range(n):
            decision[k] = 0.0
        for k in range(n):
            if beta[k] != 0:
                add_multiple(decision, beta[k], kernel[k])
        for k in range(n):
            slackness = min(y[k] * beta[k], y[k] * (decision[k] + beta[n]) - 1)
            is_sound = abs(slackness) <= _KKT_TOLERANCE and np.isfinite(decision[k] + beta[n])
            if not (is_sound or (model and folds[k] == model - 1)):
                return False
            decision[k] -= beta[k] / C
    return True


@helper
def _list_misplaced(
    value: Floats, y: Floats, folds: Ints, fold: int, swept: Bools, misplaced: Ints
) -> int:
    """Write into ``misplaced`` the subjects that should enter the support, then those to leave it.

    Return their number. The support is ``swept`` (n,), and ``value`` has the beta of each subject
    in it and the margin of each other. The subjects of ``fold`` are held out, so they must leave.
    """
    count = 0
    n_staying = 0
    for k in range(y.size):
        n_staying += swept[k] and folds[k] != fold
    for leaving in (False, True):
        for k in range(y.size):
            if swept[k] == leaving:
                # The betas sum to zero, so somebody must stay swept.
                is_infeasible = y[k] * value[k] < -_PIVOT_SLACK or n_staying == 0
                is_misplaced = leaving if folds[k] == fold else is_infeasible
                if is_misplaced:
                    misplaced[count] = k
                    count += 1
    return count


@helper
def _solve_folds(work: Workspace, y: Floats, folds: Ints) -> None:
    """Fill ``work.solutions`` by pivoting to the whole sample's optimum, and then to each fold's.

    ``work.tableau`` is left at the whole sample's optimum, from which every fold starts.
    """
    solutions, _, tableau, fold_tableau, base_swept, swept, pivots, misplaced = work
    n = y.size
    for model in range(solutions.shape[0]):
        fold = model - 1 if model else _EMPTY_FOLD
        value = solutions[model]
        current = tableau
        count = ZERO
        copy(tableau[n], value)
        for k in range(n):
            swept[k] = base_swept[k]
        min_misplaced = n + 1
        patience = _PATIENCE
        for _ in range(50 * n):
            n_misplaced = _list_misplaced(value, y, folds, fold, swept, misplaced)
            if n_misplaced == 0:
                break
            if n_misplaced < min_misplaced:
                min_misplaced = n_misplaced
                patience = _PATIENCE
            else:
                patience -= 1
            if patience < 0:
                # Murty's rule, which is one pivot on the highest index, cannot cycle.
                for k in range(n_misplaced):
                    misplaced[0] = misplaced[k] if misplaced[k] > misplaced[0] else misplaced[0]
                n_misplaced = 1
            if model and count != _ON_A_COPY:
                if count + n_misplaced <= n // 2:
                    # A fold needs only its values, so its pivots are listed and not written out.
                    for k in misplaced[:n_misplaced]:
                        if add_pivot(tableau, pivots, count, k):
                            swept[k] = not swept[k]
                            count += 1
                    current_row(tableau, pivots, count, n, value)
                    continue
                # There are too many pivots for a list, so go on with a copy of the tableau.
                for k in range(n + 1):
                    current_row(tableau, pivots, count, k, fold_tableau[k])
                current = fold_tableau
                count = ZERO + _ON_A_COPY
            sweep(current, misplaced[:n_misplaced], swept, pivots)
            copy(current[n], value)
        for k in range(n):
            value[k] = value[k] if swept[k] and y[k] * value[k] > 0 else 0.0
            if model == 0:
                base_swept[k] = swept[k]
