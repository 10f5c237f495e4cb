"""The compiled loop that turns many resamples' sums over subjects into t statistics."""

import numpy as np

from svmclass.arrays import Floats
from svmclass.svm.solvers.jit import compiled
from svmclass.svm.solvers.tableau import add_multiple


@compiled
def signed_squares(
    sums: Floats,
    mixing: Floats,
    fixed_variance: Floats,
    squares: Floats,
    scales: Floats,
    signs: Floats,
    min_variance: float,
    work: Floats,
    out: Floats,
) -> None:
    """Fill ``out`` with the signed squared t statistic, ``t * |t|``, of each resample and feature.

    For one resample and feature::

        terms = mixing @ sums
        variance = fixed_variance + scales @ squares - signs @ terms[1:] ** 2
        out = terms[0] * |terms[0]| / max(variance, min_variance)

    Parameters
    ----------
    sums : array of shape (n_rows, n_resamples, n_features)
        Weighted sums of each feature over the subjects.
    mixing : array of shape (n_terms, n_rows, n_features)
        Turns the sums into terms. The first term is the estimate.
    fixed_variance : array of shape (n_features,)
        The part of the variance that is the same in every resample.
    squares : array of shape (n_parts, n_resamples, n_features)
        Weighted sums of each squared feature over the subjects.
    scales : array of shape (n_parts, n_features)
        The weight of each of those in the variance.
    signs : array of shape (n_terms - 1,)
        The sign with which each later term's square comes off the variance.
    min_variance : float
        The floor on the variance.
    work : array of shape (2, n_features)
        Workspace.
    out : array of shape (n_resamples, n_features)
    """
    variance = work[0]
    term = work[1]
    for resample in range(out.shape[0]):
        estimate = out[resample]
        for k in range(term.size):
            variance[k] = fixed_variance[k]
        for part in range(squares.shape[0]):
            for k in range(term.size):
                variance[k] += scales[part, k] * squares[part, resample, k]
        for position in range(mixing.shape[0]):
            target = term if position else estimate
            for k in range(term.size):
                target[k] = 0
            for row in range(sums.shape[0]):
                for k in range(term.size):
                    target[k] += mixing[position, row, k] * sums[row, resample, k]
            if position:
                for k in range(term.size):
                    term[k] *= term[k]
                add_multiple(variance, -signs[position - 1], term)
        for k in range(term.size):
            estimate[k] *= np.abs(estimate[k]) / (
                variance[k] if variance[k] > min_variance else min_variance
            )
