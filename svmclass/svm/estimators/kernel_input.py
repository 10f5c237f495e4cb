"""An estimator's training input, features or a precomputed kernel, in the forms that fits need."""

from functools import cached_property

import numpy as np

from svmclass.arrays import Floats
from svmclass.svm.factored import Factored, Gram, formed, is_tall
from svmclass.svm.kernels.expansion import Points
from svmclass.svm.kernels.gram import centred_columns, chunkwise_gram, column_chunks


class KernelInput:
    """The ``X`` that was given to ``fit``, as a Gram matrix for tuning and as points for a rule.

    Parameters
    ----------
    X : ndarray of shape (n_samples, n_features) or (n_samples, n_samples)
        The features, without any column of sites, or their precomputed kernel.
    design : ndarray of shape (n_samples, n_terms) or None
        The design matrix of the regression on site.
    kernel : {"linear", "rbf", "precomputed"}
        The estimator's kernel.
    """

    def __init__(self, X: Floats, design: Floats | None, kernel: str) -> None:
        if kernel == "precomputed" and X.shape[0] != X.shape[1]:
            raise ValueError(f"A precomputed kernel must be square, not {X.shape}.")
        self.X = X
        self.design = design
        self.kernel = kernel
        self._chunks = column_chunks(len(X), 0, X.shape[1])

    @cached_property
    def gram(self) -> Gram:
        """The training subjects' linear Gram matrix, shape (n_samples, n_samples)."""
        if self.kernel == "precomputed":
            return (self.X.astype(np.float64) + self.X.T) / 2
        if is_tall(*self.X.shape):
            return Factored(centred_columns(self.X))
        return chunkwise_gram(lambda columns: self.X[:, columns], self._chunks)

    @property
    def points(self) -> Points:
        """The training subjects in the form that a `Rule` scores. Only an RBF rule keeps them."""
        if self.kernel == "precomputed":
            return Points(formed(self.gram))
        return Points(self.X.astype(np.float64) if self.kernel == "rbf" else self.X, self.design)

    def weights(self, beta: Floats) -> Floats:
        """Convert dual coefficients (..., n_samples) to weights on the columns of ``X``.

        For a kernel other than "linear", the coefficients are returned as they are.
        """
        if self.kernel != "linear":
            return beta
        return np.hstack([beta @ centred_columns(self.X[:, chunk]) for chunk in self._chunks])
