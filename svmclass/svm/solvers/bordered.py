"""Linear systems ``[[A, 1], [1', 0]]`` with a positive definite A, as an SVM with a bias gives."""

import numpy as np
from scipy.linalg.lapack import dpotrf, dpotri, dpotrs

from svmclass.arrays import Floats
from svmclass.errors import SolverError


class Bordered:
    """The factorised matrix ``[[A, 1], [1', 0]]``, where A is a kernel plus a diagonal ridge.

    Parameters
    ----------
    kernel : array of shape (m, m)
    ridge : float or array of shape (m,)
        What is added to the kernel's diagonal.
    overwrite : bool
        Whether the Cholesky factor may take the kernel's memory.

    Raises
    ------
    SolverError
        If A is not positive definite.
    """

    def __init__(self, kernel: Floats, ridge: Floats | float, overwrite: bool = False) -> None:
        matrix = kernel if overwrite else kernel.copy()
        matrix.flat[:: len(matrix) + 1] += ridge
        self._cholesky, failed = dpotrf(matrix.T, lower=True, overwrite_a=True)
        if failed:
            raise SolverError("An SVM's kernel is not positive definite.")
        self._solved_ones: Floats = dpotrs(self._cholesky, np.ones(len(matrix)), lower=True)[0]

    def solve(self, values: Floats, total: float = 0.0) -> tuple[Floats, float]:
        """Return the beta (m,) and bias for which ``A beta + bias = values``.

        The entries of beta sum to ``total``.
        """
        without_bias = dpotrs(self._cholesky, values, lower=True)[0]
        bias = float((without_bias.sum() - total) / self._solved_ones.sum())
        return without_bias - bias * self._solved_ones, bias

    def inverse(self) -> Floats:
        """Return the bordered matrix's inverse without the bias's row and column, (m, m)."""
        triangle = dpotri(self._cholesky, lower=True)[0]
        inverse: Floats = triangle + triangle.T
        inverse.flat[:: len(inverse) + 1] /= 2
        inverse -= np.outer(self._solved_ones, self._solved_ones / self._solved_ones.sum())
        return inverse
