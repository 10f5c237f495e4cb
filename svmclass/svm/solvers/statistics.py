"""Many resamples' t statistics, from their products with the features, in one pass."""

import numpy as np

from svmclass.arrays import Floats
from svmclass.svm.solvers.jit import compiled
from svmclass.svm.solvers.tableau import add_multiple


@compiled
def signed_squares(
    sums: Floats,
    mixing: Floats,
    still: Floats,
    squares: Floats,
    scales: Floats,
    signs: Floats,
    least: float,
    work: Floats,
    found: Floats,
) -> None:
    """Fill ``found`` (resamples, features) with t times its size.

    ``mixing`` (terms, rows, features) turns ``sums`` (rows, resamples, features) into the estimate
    and the terms whose squares, with their ``signs``, come off the variance. That starts as
    ``still`` plus the sum of ``squares`` (parts, resamples, features) times ``scales``.
    """
    variance, term = work[0], work[1]
    for resample in range(found.shape[0]):
        estimate = found[resample]
        for k in range(term.size):
            variance[k] = still[k]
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
            estimate[k] *= np.abs(estimate[k]) / (variance[k] if variance[k] > least else least)
