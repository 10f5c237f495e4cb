"""Linear Gram matrices that are not formed until they must be."""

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


@dataclass(frozen=True)
class Among:
    """Some subjects' part of a matrix. Whoever forms it has the only copy, and may overwrite it."""

    whole: Floats
    members: Bools


Gram = Floats | Factored
Training = Gram | Among  # as a method is given it


def is_tall(subjects: int, features: int) -> bool:
    """Whether a linear model is better fitted on the features than on their Gram matrix."""
    return subjects >= max(2 * features, _FEWEST_SUBJECTS)


def formed(gram: Training) -> Floats:
    """The (n, n) matrix."""
    if isinstance(gram, Among):
        return gram.whole[np.ix_(gram.members, gram.members)]
    return gram[:] if isinstance(gram, Factored) else gram


def restricted(gram: Training, members: Bools) -> Factored | Among:
    """Of some of the subjects."""
    if isinstance(gram, Factored):
        return Factored(gram.features[members])
    if not isinstance(gram, Among):
        return Among(gram, members)
    both = gram.members.copy()
    both[gram.members] = members
    return Among(gram.whole, both)
