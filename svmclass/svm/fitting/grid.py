"""The settings of the inner loop: which C and gamma it tries, and how it leaves subjects out."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from svmclass.arrays import Bools, Floats, Ints
from svmclass.options.spelling import advice
from svmclass.svm.fitting.subsets import inner_folds
from svmclass.svm.fitting.threshold import ClassWeights, check_criterion
from svmclass.svm.kernels.gram import nearest_power_of_two, squared_distances, typical_distance
from svmclass.words import listed

DEFAULT_GAMMAS = (0.25, 1.0, 4.0)  # divided by the median squared distance
# An RBF kernel after confound regression is rebuilt for every model, so past this many subjects
# its inner loop has ten folds.
MAX_SUBJECTS_REBUILT = 100
# The largest cohort whose inner loop is leave-one-out by default.
MAX_SUBJECTS_LEFT_OUT = 1000


@dataclass(frozen=True)
class Grid:
    """The hyperparameters that an inner loop searches, and how it judges them.

    Attributes
    ----------
    kernel : {"linear", "rbf", "precomputed"}
        The kind of kernel.
    Cs, gammas : sequence of float, optional
        The values to try. They are absolute, as in libsvm. The defaults are scaled to the data.
    criterion : str
        How a classifier's threshold is chosen; see `best_cuts`.
    class_weight : None, "balanced" or tuple of two floats
        What C is multiplied by in the negative class, and in the positive.
    inner : {"auto", "loo", "10"}
        The inner loop: leave-one-out, ten folds, or whichever suits the size of the cohort.
    """

    kernel: str = "linear"
    Cs: Sequence[float] | None = None
    gammas: Sequence[float] | None = None
    criterion: str = "balance"
    class_weight: str | ClassWeights | None = None
    inner: str = "auto"

    def __post_init__(self) -> None:
        if self.inner not in ("auto", "loo", "10"):
            raise ValueError(f"inner must be 'auto', 'loo' or 10, not {self.inner!r}.")
        if self.kernel not in ("linear", "rbf", "precomputed"):
            raise ValueError(f"kernel must be linear, rbf or precomputed, not {self.kernel!r}.")
        check_criterion(self.criterion)
        for name, values in (("Cs", self.Cs), ("gammas", self.gammas)):
            if values is not None and not _are_positive(values):
                raise ValueError(f"{name} must be positive numbers, not {values!r}.")
        if self.explicit_weights:
            is_valid = _are_positive(self.explicit_weights)
        else:
            is_valid = self.class_weight in (None, "balanced")
        if not is_valid:
            raise ValueError(
                "class_weight must be None, 'balanced' or a dictionary of positive numbers, not "
                f"{self.class_weight!r}."
            )

    @property
    def explicit_weights(self) -> ClassWeights | None:
        """The two class weights if the user gave them as numbers, and otherwise None."""
        return self.class_weight if isinstance(self.class_weight, tuple) else None

    def costs(self, positive: Bools) -> ClassWeights:
        """Return what C is multiplied by in the negative class, and in the positive.

        ``positive`` has the labels of an outer training set, from which "balanced" weights follow.
        """
        if self.class_weight != "balanced":
            return self.explicit_weights or (1.0, 1.0)
        prevalence = float(positive.mean())
        return 0.5 / (1 - prevalence), 0.5 / prevalence

    def leaves_one_out(self, n: int, adjusted: bool) -> bool:
        """Return whether the inner loop is leave-one-out, and not ten folds, for ``n`` subjects.

        ``adjusted`` says whether confounds are regressed out.
        """
        if self.inner != "auto":
            return self.inner == "loo"
        return not (adjusted and self.kernel == "rbf" and n > MAX_SUBJECTS_REBUILT)

    def affordable(self, subjects: int) -> Self:
        """Return the grid with ten inner folds if ``inner`` is "auto" and the cohort is large."""
        is_costly = self.inner == "auto" and subjects > MAX_SUBJECTS_LEFT_OUT
        return replace(self, inner="10") if is_costly else self

    def folds(self, target: np.ndarray, group_ids: Ints, adjusted: bool, seed: int) -> Ints | None:
        """Return each training subject's inner fold, or None if the inner loop is leave-one-out.

        The folds are stratified by ``target``, the classes or values, and keep groups whole.
        ``adjusted`` says whether confounds are regressed out.
        """
        if self.leaves_one_out(target.size, adjusted):
            return None
        return inner_folds(target, group_ids, np.random.default_rng(seed))

    def scaled_Cs(self, default_Cs: Sequence[float], unit: float) -> Sequence[float]:
        """Return the values of C to try, ascending, on a kernel that was divided by ``unit``."""
        return default_Cs if self.Cs is None else [float(C) * unit for C in np.unique(self.Cs)]

    @property
    def tie_warning(self) -> str:
        """The warning, with its likely cause, for an SVM that gives every subject one score."""
        if self.kernel == "rbf":
            cause = (
                "The features may not vary, or gamma may be far from 1 over their squared "
                "distances."
            )
        elif self.class_weight == "balanced":
            cause = "The features may not vary, or the classes may follow the sites or groups."
        else:
            cause = (
                "That is common with few features and unequal classes: use "
                f"{advice('class_weight', 'balanced')}."
            )
        return f"The SVM, or its inner loop, gives every subject the same score (w = 0). {cause}"

    def gammas_for(self, gram: Floats) -> Sequence[float]:
        """Return the RBF gammas to try, ascending, for a linear Gram matrix (n, n).

        Unless the user gave them, they are scaled by the median squared distance between subjects.
        """
        if self.gammas is not None:
            return [float(gamma) for gamma in np.unique(self.gammas)]
        median = nearest_power_of_two(typical_distance(squared_distances(gram)))
        return [gamma / median for gamma in DEFAULT_GAMMAS]


def _are_positive(numbers: Any) -> bool:
    """Return whether there is at least one value, and all are finite numbers above zero."""
    values = np.asarray(numbers)
    are_numbers = values.size > 0 and values.dtype.kind in "iuf"
    return bool(are_numbers and np.isfinite(values).all() and (values > 0).all())


def as_class_weight(class_weight: Any, classes: Sequence[Any]) -> Any:
    """Convert scikit-learn's ``class_weight`` to the form that `Grid` takes.

    A dictionary becomes a tuple in the order of ``classes``, with 1 for a class that it leaves out.
    "none" becomes None, and anything else is returned as it is.
    """
    if not isinstance(class_weight, Mapping):
        return None if class_weight == "none" else class_weight
    unknown = [key for key in class_weight if key not in classes]
    if unknown:
        raise ValueError(f"class_weight names {listed(unknown)}, which is not a class of y.")
    return tuple(class_weight.get(name, 1.0) for name in classes)
