"""Keeps a linear kernel from reading the error of the confound regression.

Among very many independent features, the Gram matrix is mostly each subject's own noise: its
diagonal, and the entries within a group. Call that part S, the regression's hat matrix H, and
R = I - H. A new subject's score holds the slopes' error, by way of H S R. That is zero if all the
subjects are equally noisy and independent. If not, as where sites differ in spread or patients are
scanned again, it makes the score a function of the very confounds that were removed.

So where that term could outweigh the scores' own noise, the training subjects' Gram matrix gets
c I - S added, as if each had further noise of its own that brought them all to one level.
"""

import numpy as np
from scipy import sparse

from svmclass.arrays import Floats, Ints
from svmclass.svm.kernels.residuals import centred_basis, residual_gram

_MAX_PASSES = 50  # each leaves about twice a subject's leverage of the last one's error
# Among equally noisy subjects the diagonal varies 1.4 times as much as the other entries.
_BY_CHANCE = 2.0
_TOLERANCE = 0.01  # of the typical entry between groups


def equalising_noise(gram: Floats, design: Floats, blocks: Ints) -> sparse.csr_array | None:
    """Return what to add to a training set's Gram matrix (n, n), or None if it needs nothing.

    ``design`` (n, q) has the confounds, and ``blocks`` numbers the groups. No label is used.
    """
    size = blocks.size
    basis = np.column_stack([np.full(size, size**-0.5), centred_basis(design)])
    rows, columns = np.nonzero(blocks == blocks[:, None])
    entries_between = (size - basis.shape[1]) ** 2 - rows.size  # that the regression leaves free
    residual = residual_gram(gram, design, slice(None))
    observed = residual[rows, columns]
    squares = float(np.vdot(residual, residual))
    if not squares or entries_between <= 0 or basis.shape[1] == 1:
        return None

    def typical_entry(noise: Floats, matched: Floats) -> float:
        """The size of what R S R leaves of the kernel, which gives the scores their own noise."""
        left = squares - 2 * float(observed @ noise) + float(matched @ noise)
        return float(np.sqrt(max(left, 0.0) / entries_between))

    noise = (rows == columns) * residual.trace() / (size - basis.shape[1])
    leak, matched = _after_regression(noise, rows, columns, basis)
    typical = typical_entry(noise, matched)
    if np.sqrt(np.mean((observed - matched) ** 2)) <= _BY_CHANCE * typical:
        return None

    # The regression takes a share of each subject's noise, so S is found by matching R S R.
    for _ in range(_MAX_PASSES):
        noise = noise + observed - matched
        leak, matched = _after_regression(noise, rows, columns, basis)
        typical = typical_entry(noise, matched)
        if np.abs(observed - matched).max() <= _TOLERANCE * typical:
            break
    if np.linalg.norm(leak[:, 1:], 2) <= np.sqrt(size) * typical:
        return None
    # No eigenvalue of S is above this level, so the Gram matrix stays positive semi-definite.
    level = np.bincount(rows, np.abs(noise)).max()
    return sparse.csr_array((level * (rows == columns) - noise, (rows, columns)))


def _after_regression(
    noise: Floats, rows: Ints, columns: Ints, basis: Floats
) -> tuple[Floats, Floats]:
    """Return R S times the orthonormal ``basis`` of H, and R S R where S has its entries."""
    weighted = np.zeros(basis.shape)
    np.add.at(weighted, rows, noise[:, None] * basis[columns])
    leak = weighted - basis @ (basis.T @ weighted)
    explained = basis[rows] * weighted[columns] + leak[rows] * basis[columns]
    return leak, noise - explained.sum(axis=1)
