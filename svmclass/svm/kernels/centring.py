"""Where a model's scores are centred when some subjects come in groups."""

import numpy as np

from svmclass.arrays import Floats, Ints
from svmclass.svm.factored import Gram
from svmclass.svm.kernels.gram import row_chunks


def centring_weights(kernel: Gram, groups: Ints) -> Floats | None:
    """Each subject's weight in the mean score, or None where they all count alike.

    Two scans of one person say less about the mean than two people do. Counted in full, they make
    the centre depend on the size of the group left out, and so on its class if patients have more
    scans. A group of m with an intraclass correlation r counts as m / (1 + (m - 1) r) subjects.
    """
    sizes = np.bincount(groups)
    if sizes.max() * sizes.size == groups.size:
        return None
    sizes = sizes[groups]
    norms, inside, outside, squares = kernel.diagonal(), 0.0, 0.0, 0.0
    for rows in row_chunks(groups.size, groups.size):
        squared = np.maximum(norms + norms[rows, None] - 2 * kernel[rows], 0.0)
        together = groups == groups[rows, None]
        others = squared[~together]
        inside += squared[together].sum()
        outside, squares = outside + others.sum(), squares + others @ others
    pairs, strangers = (sizes - 1).sum() / 2, (groups.size - sizes).sum()
    within, between = inside / (2 * pairs), outside / strangers
    if between - within <= 2 * np.sqrt(max(squares / strangers - between**2, 0.0) / pairs):
        return None  # no more alike than strangers, within two standard errors
    # It uses no label, and rounding keeps it nearly the same across folds.
    weights: Floats = 1 / (1 + (sizes - 1) * round(1 - within / between, 2))
    return weights
