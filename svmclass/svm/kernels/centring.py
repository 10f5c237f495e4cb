"""The weights with which a model's scores are centred when some subjects come in groups."""

import numpy as np

from svmclass.arrays import Floats, Ints
from svmclass.svm.factored import Gram
from svmclass.svm.kernels.gram import row_chunks


def centring_weights(kernel: Gram, group_ids: Ints) -> Floats | None:
    """Return each subject's weight in a model's mean score, or None where they all count alike.

    Two scans of one person say less about the mean than two people do. Counted in full, they make
    the centre depend on the size of the group left out, and so on its class if patients have more
    scans. A group of m with an intraclass correlation r counts as m / (1 + (m - 1) r) subjects.

    Parameters
    ----------
    kernel : array of shape (n, n), or Factored
        Its distances within and between groups give the estimate of r.
    group_ids : int array of shape (n,)
        Each subject's group, numbered from 0.

    Returns
    -------
    array of shape (n,) or None
        None if the groups are all of one size, or if r is not clearly above zero.
    """
    n = group_ids.size
    group_sizes = np.bincount(group_ids)
    if group_sizes.max() * group_sizes.size == n:
        return None
    sizes = group_sizes[group_ids]

    norms = kernel.diagonal()
    sum_within = 0.0
    sum_between = 0.0
    sum_squares_between = 0.0
    for rows in row_chunks(n, n):
        squared = np.maximum(norms + norms[rows, None] - 2 * kernel[rows], 0.0)
        same_group = group_ids == group_ids[rows, None]
        squared_between = squared[~same_group]
        sum_within += squared[same_group].sum()
        sum_between += squared_between.sum()
        sum_squares_between += squared_between @ squared_between

    pairs_within = (sizes - 1).sum() / 2
    entries_between = (n - sizes).sum()  # This counts each pair twice, as the sums do.
    within = sum_within / (2 * pairs_within)
    between = sum_between / entries_between
    variance_between = max(sum_squares_between / entries_between - between**2, 0.0)
    if between - within <= 2 * np.sqrt(variance_between / pairs_within):
        return None  # A group's members are no more alike than others, within two standard errors.
    # The estimate uses no label, and rounding keeps it nearly the same across folds.
    correlation = round(1 - within / between, 2)
    weights: Floats = 1 / (1 + (sizes - 1) * correlation)
    return weights
