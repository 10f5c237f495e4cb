"""Nested cross-validation of the re-thresholded SVM."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from svmclass.arrays import Bools, Floats, Ints
from svmclass.errors import InputError
from svmclass.evaluation.folds import HeldOut, Splitting, fold_columns, score_folds
from svmclass.kernels.fold import Sample
from svmclass.kernels.gram import kernel_from_gram
from svmclass.limits import check_subjects
from svmclass.metrics.binary import as_positive
from svmclass.selection.rethreshold import Grid, choose, fit_rethresholded, trials
from svmclass.selection.threshold import TIE, snap


@dataclass(frozen=True)
class NestedResult(HeldOut):
    """The columns of ``predictions.tsv``, as arrays."""

    C: Floats
    gamma: Floats  # NaN for the linear kernel
    plain_score: Floats
    all_tied: Bools  # the fold's SVM had w = 0
    # (positives, negatives): 1 where a model trained on neither ranks the pair rightly, 1/2 for a
    # tie, NaN within a group. None unless the folds share their leave-two-out models.
    pair_wins: Floats | None = None

    @property
    def plain_predicted(self) -> Ints:
        return (self.plain_score > 0).astype(int)


def nested_cv(
    gram: ArrayLike,
    y: ArrayLike,
    *,
    kernel: str = "linear",
    Cs: Sequence[float] | None = None,
    gammas: Sequence[float] | None = None,
    criterion: str = "balance",
    cv: str | int | ArrayLike = "loo",
    groups: ArrayLike | None = None,
    random_state: int = 0,
    n_jobs: int = 1,
) -> NestedResult:
    """Score every subject by a re-thresholded SVM that was tuned and trained without it.

    Parameters
    ----------
    gram : array of shape (n, n)
        The linear Gram matrix ``X @ X.T``, best of centred features in float64.
    y : array of shape (n,)
        Booleans, 0 and 1, or -1 and +1.
    kernel, Cs, gammas, criterion
        As for `RethresholdedSVC`. "rbf" is computed from ``gram``.
    cv : "loo", a number of folds, "10x5" (ten folds, five times), or each subject's fold
    groups : array of shape (n,), optional
        Subjects with the same value leave together, in the inner loop too.
    random_state : int
        Seeds k-fold splits.
    n_jobs : int
        Threads. The result does not depend on it.

    Examples
    --------
    >>> X = np.array([[0.0], [1.0], [2.0], [3.0], [7.0], [8.0], [9.0]])
    >>> nested_cv(X @ X.T, [0, 0, 0, 0, 1, 1, 1]).predicted.tolist()
    [0, 0, 0, 0, 1, 1, 1]
    """
    positive = as_positive(y, "y")
    check_subjects(positive.size)
    if positive.ndim != 1 or n_jobs < 1:
        raise InputError("y must have one dimension, and n_jobs must be at least 1.")
    sample = Sample(_checked_gram(gram, positive.size))
    if isinstance(cv, str) and cv.startswith("by:"):
        raise InputError(f"In place of cv={cv!r}, pass that column's values as cv.")
    splitting = Splitting.parse(cv, groups, random_state)
    grid = Grid(kernel, Cs, gammas, criterion)
    result = cross_validate(sample, positive, grid, splitting, n_jobs)
    if result.all_tied.any():
        warnings.warn(grid.tie_warning, stacklevel=2)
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


def cross_validate(
    sample: Sample, positive: Bools, grid: Grid, splitting: Splitting, threads: int = 1
) -> NestedResult:
    folds = splitting.folds(positive)
    if (
        splitting.leaves_one_out
        and sample.table is None
        and grid.leaves_one_out(positive.size, sample.design is not None)
    ):
        return _from_shared_pairs(sample, positive, grid, folds, threads)

    def score(training: Bools, repeat: int) -> dict[str, Any]:
        gram, own = sample.linear_gram(training), np.ix_(training, training)
        fit = fit_rethresholded(
            gram[own],
            positive[training],
            grid,
            None if splitting.groups is None else splitting.groups[training],
            None if sample.design is None else sample.design[training],
            seed=splitting.seed + repeat,
        )
        kernel, plain = (
            kernel_from_gram(gram, svm.gamma)[:, training] for svm in (fit.svm, fit.plain)
        )
        plain_score = fit.plain.centred(plain[~training], plain[training]) + fit.plain.mean_decision
        return {
            "score": fit.score(kernel[~training], kernel[training]),
            "offset": fit.threshold,
            "C": fit.svm.C,
            "gamma": fit.svm.gamma or np.nan,
            "plain_score": snap(plain_score, fit.plain.tie),
            "all_tied": fit.all_tied,
        }

    return NestedResult(**score_folds(folds, positive, score, threads))


def _from_shared_pairs(
    sample: Sample, positive: Bools, grid: Grid, folds: Ints, threads: int
) -> NestedResult:
    """With a fixed kernel, the model without {i, j} serves outer fold i and outer fold j."""
    assert sample.gram is not None
    blocks, subjects = folds[0], np.arange(positive.size)
    tried, centred, plain = [], [], []
    summed = np.zeros((blocks.max() + 1, positive.size))
    for trial, scores in trials(
        sample.gram, positive, grid, blocks, sample.design, pairs=True, threads=threads
    ):
        tried.append(trial)
        centred.append(scores.centred[blocks, subjects])
        plain.append(scores.plain[blocks, subjects])
        summed += scores.centred
    best, best_plain = (index[blocks] for index in choose(tried))
    offset = np.array([trial.cuts.threshold for trial in tried])[best, blocks]
    ties = np.array([trial.svm.tie for trial in tried])

    # A pair is judged by the sum of all candidates: a tuned choice would have seen its labels.
    lead = summed[blocks[~positive]][:, positive].T - summed[blocks[positive]][:, ~positive]
    wins = (np.sign(snap(lead, min(TIE, ties.sum()))) + 1) / 2
    wins[blocks[positive, None] == blocks[~positive]] = np.nan
    return NestedResult(
        **fold_columns(folds, positive),
        score=snap(np.array(centred)[best, subjects] - offset, ties[best]),
        offset=offset,
        C=np.array([trial.svm.C for trial in tried])[best],
        gamma=np.array([trial.svm.gamma or np.nan for trial in tried])[best],
        plain_score=snap(np.array(plain)[best_plain, subjects], ties[best_plain]),
        all_tied=np.array([trial.cuts.merit for trial in tried])[best, blocks] < 0,
        pair_wins=wins,
    )
