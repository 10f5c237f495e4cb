"""Linear Gram matrices that are not formed until they must be.

A Gram matrix of n subjects takes n^2 values. `Factored` stands for one by its features, and `Among`
stands for a part of a larger one. `formed` turns either into a plain array.
"""

from dataclasses import dataclass

import numpy as np

from svmclass.arrays import Bools, Floats

_MIN_TALL_SUBJECTS = 100  # With fewer, it is quicker to work on the Gram matrix itself.


@dataclass(frozen=True)
class Factored:
    """The Gram matrix ``features @ features.T``, held as its features, (n_subjects, n_features).

    It supports those operations of an array that do not need the whole matrix: ``len``, a slice of
    rows, multiplication by a vector or matrix, division by a number, the diagonal and the trace.
    """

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
        """Return the Gram matrix's diagonal, which is each subject's squared norm."""
        return np.asarray(np.einsum("ij,ij->i", self.features, self.features))

    def trace(self) -> float:
        """Return the sum of the Gram matrix's diagonal."""
        return float(self.diagonal().sum())


@dataclass(frozen=True)
class Among:
    """The rows and columns of a Gram matrix that belong to some subjects, not yet copied out.

    Whoever calls `formed` on it has the only copy of that submatrix, and may overwrite it.

    Attributes
    ----------
    whole : array of shape (n_subjects, n_subjects)
        The Gram matrix of everyone.
    members : bool array of shape (n_subjects,)
        The subjects that are selected.
    """

    whole: Floats
    members: Bools


Gram = Floats | Factored
Training = Gram | Among  # The forms in which a method is given its training subjects' Gram matrix.


def is_tall(subjects: int, features: int) -> bool:
    """Return whether a linear model is better fitted on the features than on their Gram matrix.

    That is so for a large cohort with at least twice as many subjects as features.
    """
    return subjects >= max(2 * features, _MIN_TALL_SUBJECTS)


def formed(gram: Training) -> Floats:
    """Return a Gram matrix as a plain (n, n) array. One that is an array already is not copied."""
    if isinstance(gram, Among):
        return gram.whole[np.ix_(gram.members, gram.members)]
    return gram[:] if isinstance(gram, Factored) else gram


def restricted(gram: Training, members: Bools) -> Factored | Among:
    """Return the Gram matrix of the subjects that ``members`` (n,) selects, without forming it."""
    if isinstance(gram, Factored):
        return Factored(gram.features[members])
    if not isinstance(gram, Among):
        return Among(gram, members)
    members_of_whole = gram.members.copy()
    members_of_whole[gram.members] = members
    return Among(gram.whole, members_of_whole)
