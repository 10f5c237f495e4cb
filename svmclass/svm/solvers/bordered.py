"""Systems ``[[A, 1], [1', 0]]`` of a positive definite A, which an SVM with a bias gives."""

import numpy as np
from scipy.linalg.lapack import dpotrf, dpotri, dpotrs

from svmclass.arrays import Floats
from svmclass.errors import SolverError


class Bordered:
    """A is ``kernel`` (m, m) with ``ridge`` added to its diagonal."""

    def __init__(self, kernel: Floats, ridge: Floats | float, overwrite: bool = False) -> None:
        matrix = kernel if overwrite else kernel.copy()
        matrix.flat[:: len(matrix) + 1] += ridge
        self._root, failed = dpotrf(matrix.T, lower=True, overwrite_a=True)
        if failed:
            raise SolverError("An SVM's kernel is not positive definite.")
        self._towards_ones: Floats = dpotrs(self._root, np.ones(len(matrix)), lower=True)[0]

    def solve(self, values: Floats, total: float = 0.0) -> tuple[Floats, float]:
        """The coefficients, which sum to ``total``, and the bias."""
        found = dpotrs(self._root, values, lower=True)[0]
        bias = float((found.sum() - total) / self._towards_ones.sum())
        return found - bias * self._towards_ones, bias

    def inverse(self) -> Floats:
        """Its first m rows and columns."""
        half, ones = dpotri(self._root, lower=True)[0], self._towards_ones
        whole: Floats = half + half.T
        whole.flat[:: len(whole) + 1] /= 2
        whole -= np.outer(ones, ones / ones.sum())
        return whole
