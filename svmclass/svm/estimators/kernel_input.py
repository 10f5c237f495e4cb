"""What an estimator was given: features, or their precomputed kernel."""

from functools import cached_property

import numpy as np

from svmclass.arrays import Floats
from svmclass.svm.factored import Factored, Gram, formed, is_tall
from svmclass.svm.kernels.expansion import Points
from svmclass.svm.kernels.gram import centred_columns, chunkwise_gram, column_chunks


class KernelInput:
    """``X`` in ``fit``, for the kernel "linear", "rbf" or "precomputed"; and any sites' design."""

    def __init__(self, X: Floats, design: Floats | None, kernel: str) -> None:
        if kernel == "precomputed" and X.shape[0] != X.shape[1]:
            raise ValueError(f"A precomputed kernel must be square, not {X.shape}.")
        self.X = X
        self.design = design
        self.kernel = kernel
        self._blocks = column_chunks(len(X), 0, X.shape[1])

    @cached_property
    def gram(self) -> Gram:
        """The linear Gram matrix."""
        if self.kernel == "precomputed":
            return (self.X.astype(np.float64) + self.X.T) / 2
        if is_tall(*self.X.shape):
            return Factored(centred_columns(self.X))
        return chunkwise_gram(lambda columns: self.X[:, columns], self._blocks)

    @property
    def points(self) -> Points:
        """As a rule sees the training subjects. Only an RBF rule keeps them."""
        if self.kernel == "precomputed":
            return Points(formed(self.gram))
        return Points(self.X.astype(np.float64) if self.kernel == "rbf" else self.X, self.design)

    def weights(self, beta: Floats) -> Floats:
        """Of the columns of ``X``, for dual coefficients (..., n)."""
        if self.kernel != "linear":
            return beta
        return np.hstack([beta @ centred_columns(self.X[:, block]) for block in self._blocks])
