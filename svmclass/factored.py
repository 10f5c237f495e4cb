"""A linear Gram matrix of few features and many subjects, which need never be formed."""

from dataclasses import dataclass

import numpy as np

from svmclass.arrays import Bools, Floats

_FEWEST_SUBJECTS = 100  # with fewer, the matrix itself is the quicker


@dataclass(frozen=True)
class Factored:
    """``features @ features.T``, with those operations of an array that need no more memory."""

    features: Floats

    def __len__(self) -> int:
        return len(self.features)

    def __getitem__(self, rows: slice) -> Floats:
        return self.features[rows] @ self.features.T

    def __matmul__(self, loadings: Floats) -> Floats:
        return self.features @ (self.features.T @ loadings)

    def __truediv__(self, divisor: float) -> "Factored":
        return Factored(self.features / np.sqrt(divisor))

    def diagonal(self) -> Floats:
        """Each subject's squared length."""
        return np.asarray(np.einsum("ij,ij->i", self.features, self.features))

    def trace(self) -> float:
        """Their sum."""
        return float(self.diagonal().sum())


Gram = Floats | Factored


def is_tall(subjects: int, features: int) -> bool:
    """Whether a linear model is better fitted on the features than on their Gram matrix."""
    return subjects >= max(2 * features, _FEWEST_SUBJECTS)


def formed(gram: Gram) -> Floats:
    """The (n, n) matrix."""
    return gram[:] if isinstance(gram, Factored) else gram


def restricted(gram: Gram, members: Bools) -> Gram:
    """Of some of the subjects."""
    if members.all():
        return gram
    if isinstance(gram, Factored):
        return Factored(gram.features[members])
    return gram[np.ix_(members, members)]
