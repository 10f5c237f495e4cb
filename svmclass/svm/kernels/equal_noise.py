"""A correction that keeps a linear kernel from reading the error of the confound regression.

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

# Each pass multiplies the error by about twice a subject's leverage.
_MAX_PASSES = 50
# Among equally noisy subjects the diagonal varies 1.4 times as much as the other entries.
_MAX_CHANCE_RATIO = 2.0
_TOLERANCE = 0.01  # as a fraction of the typical entry between groups


def equalising_noise(gram: Floats, design: Floats, group_ids: Ints) -> sparse.csr_array | None:
    """Return what to add to a training Gram matrix so that all its subjects are equally noisy.

    No label is used.

    Parameters
    ----------
    gram : array of shape (n, n)
        The training subjects' linear Gram matrix, before the confounds are regressed out.
    design : array of shape (n, q)
        The confounds' design matrix.
    group_ids : int array of shape (n,)
        Each subject's group. The subjects of a group may share noise.

    Returns
    -------
    sparse array of shape (n, n) or None
        ``c I - S``, which has entries only within groups. It is None if the noise is even enough
        already, or if too little of the confounds would leak into the scores to matter.
    """
    n = group_ids.size
    basis = np.column_stack([np.full(n, n**-0.5), centred_basis(design)])
    rows, columns = np.nonzero(group_ids == group_ids[:, None])
    # These are the entries between groups that the regression leaves free to vary.
    entries_between = (n - basis.shape[1]) ** 2 - rows.size
    residual = residual_gram(gram, design, slice(None))
    observed = residual[rows, columns]
    squares = float(np.vdot(residual, residual))
    if not squares or entries_between <= 0 or basis.shape[1] == 1:
        return None

    def typical_entry(noise: Floats, matched: Floats) -> float:
        """Return the root mean square of the residual Gram entries that R S R does not explain.

        Those entries give the scores their own noise.
        """
        unexplained = squares - 2 * float(observed @ noise) + float(matched @ noise)
        return float(np.sqrt(max(unexplained, 0.0) / entries_between))

    noise = (rows == columns) * residual.trace() / (n - basis.shape[1])
    leak, matched = _after_regression(noise, rows, columns, basis)
    typical = typical_entry(noise, matched)
    if np.sqrt(np.mean((observed - matched) ** 2)) <= _MAX_CHANCE_RATIO * typical:
        return None

    # The regression takes a share of each subject's noise, so S is found by matching R S R.
    for _ in range(_MAX_PASSES):
        noise = noise + observed - matched
        leak, matched = _after_regression(noise, rows, columns, basis)
        typical = typical_entry(noise, matched)
        if np.abs(observed - matched).max() <= _TOLERANCE * typical:
            break
    if np.linalg.norm(leak[:, 1:], 2) <= np.sqrt(n) * typical:
        return None
    # No eigenvalue of S is above this level, so the Gram matrix stays positive semi-definite.
    level = np.bincount(rows, np.abs(noise)).max()
    return sparse.csr_array((level * (rows == columns) - noise, (rows, columns)))


def _after_regression(
    noise: Floats, rows: Ints, columns: Ints, basis: Floats
) -> tuple[Floats, Floats]:
    """Return what the confound regression makes of the subjects' noise covariance, S.

    Parameters
    ----------
    noise, rows, columns : arrays of shape (n_entries,)
        The entries of the sparse matrix S, and their positions.
    basis : array of shape (n, rank)
        An orthonormal basis of the confounds and the intercept, which R projects out.

    Returns
    -------
    leak : array of shape (n, rank)
        ``R S basis``, through which the confounds reach the scores.
    matched : array of shape (n_entries,)
        The entries of ``R S R`` at the same positions.
    """
    weighted = np.zeros(basis.shape)
    np.add.at(weighted, rows, noise[:, None] * basis[columns])
    leak = weighted - basis @ (basis.T @ weighted)
    explained = basis[rows] * weighted[columns] + leak[rows] * basis[columns]
    return leak, noise - explained.sum(axis=1)
