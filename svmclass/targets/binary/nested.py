"""`nested_cv`: the re-thresholded SVM, cross-validated on a Gram matrix."""

import warnings
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from svmclass.arrays import Floats
from svmclass.errors import InputError
from svmclass.limits import check_subjects
from svmclass.options.catalogue import Options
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

    Parameters
    ----------
    gram : array of shape (n, n)
        The linear Gram matrix ``X @ X.T``, best of centred features in float64.
    y : array of shape (n,)
        Booleans, 0 and 1, or -1 and +1.
    kernel, Cs, gammas, criterion, class_weight, inner
        As for `RethresholdedSVC`. "rbf" is computed from ``gram``. Balanced weights come from
        each outer fold's training subjects.
    cv : "loo", a number of folds, "10x5", each subject's fold, or a scikit-learn splitter
        "10x5" is ten folds, five times. A splitter is given ``y`` and ``groups``.
    groups : array of shape (n,), optional
        Subjects with the same value leave together, in the inner loop too.
    random_state : int
        Seeds k-fold splits.
    n_jobs : int or None
        Threads; -1 is all. The result does not depend on it.

    Examples
    --------
    >>> X = np.array([[0.0], [1.0], [2.0], [3.0], [7.0], [8.0], [9.0]])
    >>> nested_cv(X @ X.T, [0, 0, 0, 0, 1, 1, 1]).predicted.tolist()
    [0, 0, 0, 0, 1, 1, 1]
    """
    outcome, threads = BinaryOutcome(as_positive(y, "y")), thread_count(n_jobs)
    if outcome.values.ndim != 1:
        raise InputError("y must have one dimension.")
    classes = [min(np.asarray(y).tolist()), 1]
    grid = Grid(kernel, Cs, gammas, criterion, as_class_weight(class_weight, classes), str(inner))
    try:
        check_subjects(outcome.size)
        sample = Sample(_checked_gram(gram, outcome.size))
        splitting = (
            from_splitter(cv, outcome, groups, random_state)
            if is_splitter(cv)
            else Splitting.parse(cv, groups, random_state)
        )
        problem = Problem(sample, outcome, splitting, threads)
        result = RethresholdMethod(grid).for_problem(problem).cross_validate(problem)
    except InputError as error:
        raise Options().for_python(error) from None
    if result.all_tied.any():
        warnings.warn(Options().as_keywords(grid.tie_warning), stacklevel=2)
    return result


def _checked_gram(given: ArrayLike, n: int) -> Floats:
    gram = np.asarray(given, dtype=np.float64)
    if gram.shape != (n, n):
        raise InputError(f"gram must be {n} x {n} to match y, not {gram.shape}. Pass X @ X.T.")
    if not np.isfinite(gram).all():
        raise InputError("gram holds NaN or infinity.")
    rounding, norms = 1e-5 * np.abs(gram).max(), gram.diagonal()
    if (
        np.abs(gram - gram.T).max() > rounding
        or (2 * gram > norms + norms[:, None] + rounding).any()
    ):
        raise InputError("gram is not a matrix of inner products. Pass X @ X.T, not distances.")
    return (gram + gram.T) / 2
