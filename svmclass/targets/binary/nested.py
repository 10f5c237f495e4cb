"""`nested_cv`: the re-thresholded SVM, cross-validated on a Gram matrix."""

import warnings
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from svmclass.arrays import Floats
from svmclass.errors import InputError
from svmclass.limits import check_subjects
from svmclass.options.spelling import keyword, spelled_as
from svmclass.stats.folds import Splitting
from svmclass.stats.metrics.binary import as_positive
from svmclass.stats.splitter import from_splitter, is_splitter
from svmclass.svm.fitting.grid import Grid, as_class_weight
from svmclass.svm.preprocessing.fold import Sample
from svmclass.targets.binary.outcome import BinaryOutcome
from svmclass.targets.binary.rethreshold import NestedResult, RethresholdMethod
from svmclass.targets.method import Problem
from svmclass.threads import thread_count


def nested_cv(
    gram: ArrayLike,
    y: ArrayLike,
    *,
    kernel: str = "linear",
    Cs: Sequence[float] | None = None,
    gammas: Sequence[float] | None = None,
    criterion: str = "balance",
    class_weight: str | Mapping[Any, float] | None = None,
    inner: str | int = "auto",
    cv: Any = "loo",
    groups: ArrayLike | None = None,
    random_state: int = 0,
    n_jobs: int | None = 1,
) -> NestedResult:
    """Score every subject by a re-thresholded SVM that was tuned and trained without it.

    Within each outer training set, an inner cross-validation chooses C, gamma and the decision
    threshold. The held-out scores therefore give a leak-free estimate of performance.

    Parameters
    ----------
    gram : array-like of shape (n_subjects, n_subjects)
        The linear Gram matrix ``X @ X.T``. It is most accurate from centred features in float64.
    y : array-like of shape (n_subjects,)
        The classes: booleans, 0 and 1, or -1 and +1. True and 1 are positive.
    kernel : {"linear", "rbf"}, default="linear"
        The SVM's kernel. The RBF kernel is computed from ``gram``.
    Cs : sequence of float, optional
        The candidates for the cost C. By default they are a grid scaled to the kernel.
    gammas : sequence of float, optional
        The candidates for the RBF kernel's gamma. By default they are a grid scaled to the median
        squared distance between subjects.
    criterion : str, default="balance"
        How the threshold is chosen: "balance" for the least difference between sensitivity and
        specificity, "youden" for their highest sum, or a rate to reach, as in "sensitivity=0.9" or
        "specificity=0.9".
    class_weight : "balanced" or dict, optional
        A factor on C for each class, as for `RethresholdedSVC`. Balanced weights come from each
        outer fold's training subjects.
    inner : {"auto", "loo", 10}, default="auto"
        The inner cross-validation: leave-one-out or ten folds. "auto" is leave-one-out, unless a
        large cohort makes that costly.
    cv : str, int, array-like or splitter, default="loo"
        The outer cross-validation: "loo", a number of stratified folds, "10x5" for ten folds five
        times, each subject's fold, or a scikit-learn splitter. A splitter is given ``y`` and
        ``groups``.
    groups : array-like of shape (n_subjects,), optional
        Subjects with the same value are held out together, in the inner loop too.
    random_state : int, default=0
        Seeds k-fold splits.
    n_jobs : int or None, default=1
        The number of threads, or -1 for all. The result does not depend on it.

    Returns
    -------
    NestedResult
        Arrays such as ``score``, ``predicted`` and ``probability``, with an entry for each held-out
        subject in each repeat. ``to_frame()`` gives them as a data frame.

    Raises
    ------
    InputError
        If ``gram`` is not a Gram matrix of these subjects, ``y`` has another coding, or a class is
        too small for the folds.

    Warns
    -----
    UserWarning
        If some fold's SVM gives every subject the same score.

    Examples
    --------
    >>> X = np.array([[0.0], [1.0], [2.0], [3.0], [7.0], [8.0], [9.0]])
    >>> nested_cv(X @ X.T, [0, 0, 0, 0, 1, 1, 1]).predicted.tolist()
    [0, 0, 0, 0, 1, 1, 1]
    """
    outcome = BinaryOutcome(as_positive(y, "y"))
    threads = thread_count(n_jobs)
    if outcome.values.ndim != 1:
        raise InputError("y must have one dimension.")
    classes = [min(np.asarray(y).tolist()), 1]
    grid = Grid(kernel, Cs, gammas, criterion, as_class_weight(class_weight, classes), str(inner))
    with spelled_as(keyword):
        check_subjects(outcome.size)
        sample = Sample(_checked_gram(gram, outcome.size))
        if is_splitter(cv):
            splitting = from_splitter(cv, outcome, groups, random_state)
        else:
            splitting = Splitting.parse(cv, groups, random_state)
        problem = Problem(sample, outcome, splitting, threads)
        result = RethresholdMethod(grid).for_problem(problem).cross_validate(problem)
        if result.all_tied.any():
            warnings.warn(grid.tie_warning, stacklevel=2)
    return result


def _checked_gram(matrix: ArrayLike, n: int) -> Floats:
    """Return a symmetric float64 copy of an (n, n) Gram matrix. Refuse any other matrix."""
    gram = np.asarray(matrix, dtype=np.float64)
    if gram.shape != (n, n):
        raise InputError(f"gram must be {n} x {n} to match y, not {gram.shape}. Pass X @ X.T.")
    if not np.isfinite(gram).all():
        raise InputError("gram holds NaN or infinity.")
    rounding = 1e-5 * np.abs(gram).max()
    norms = gram.diagonal()
    if (
        np.abs(gram - gram.T).max() > rounding
        or (2 * gram > norms + norms[:, None] + rounding).any()
    ):
        raise InputError("gram is not a matrix of inner products. Pass X @ X.T, not distances.")
    return (gram + gram.T) / 2
