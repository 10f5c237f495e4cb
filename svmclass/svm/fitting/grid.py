"""What the inner loop tries, and how it leaves subjects out."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from svmclass.arrays import Bools, Floats, Ints
from svmclass.svm.fitting.subsets import inner_folds
from svmclass.svm.fitting.threshold import Prices, check_criterion
from svmclass.svm.kernels.gram import nearest_power_of_two, squared_distances, typical_distance
from svmclass.words import listed

DEFAULT_GAMMAS = (0.25, 1.0, 4.0)  # over the median squared distance
# An RBF kernel after confound regression is rebuilt for every model, so past this many subjects
# its inner loop has ten folds.
MAX_SUBJECTS_REBUILT = 100
MAX_SUBJECTS_LEFT_OUT = 1000  # in a cohort whose inner loop is leave-one-out, by default


@dataclass(frozen=True)
class Grid:
    """The candidates and the criterion. Values that are given are absolute, as in libsvm."""

    kernel: str = "linear"
    Cs: Sequence[float] | None = None
    gammas: Sequence[float] | None = None
    criterion: str = "balance"
    class_weight: str | Prices | None = None  # "balanced", or each class's own
    inner: str = "auto"

    def __post_init__(self) -> None:
        if self.inner not in ("auto", "loo", "10"):
            raise ValueError(f"inner must be 'auto', 'loo' or 10, not {self.inner!r}.")
        if self.kernel not in ("linear", "rbf", "precomputed"):
            raise ValueError(f"kernel must be linear, rbf or precomputed, not {self.kernel!r}.")
        check_criterion(self.criterion)
        for name, given in (("Cs", self.Cs), ("gammas", self.gammas)):
            if given is not None and not _are_positive(given):
                raise ValueError(f"{name} must be positive numbers, not {given!r}.")
        prices = self.prices
        if not (_are_positive(prices) if prices else self.class_weight in (None, "balanced")):
            raise ValueError(
                "class_weight must be None, 'balanced' or a dictionary of positive numbers, not "
                f"{self.class_weight!r}."
            )

    @property
    def prices(self) -> Prices | None:
        """The class weights, if they are the user's own."""
        return self.class_weight if isinstance(self.class_weight, tuple) else None

    def costs(self, training: Bools) -> Prices:
        """What C is multiplied by in each class, given the labels of an outer training set."""
        if self.class_weight != "balanced":
            return self.prices or (1.0, 1.0)
        share = float(training.mean())
        return 0.5 / (1 - share), 0.5 / share

    def leaves_one_out(self, n: int, adjusted: bool) -> bool:
        """Whether the inner loop does, for n training subjects."""
        if self.inner != "auto":
            return self.inner == "loo"
        return not (adjusted and self.kernel == "rbf" and n > MAX_SUBJECTS_REBUILT)

    def affordable(self, subjects: int) -> Self:
        """With ten inner folds, if that was left open and the cohort is large."""
        is_costly = self.inner == "auto" and subjects > MAX_SUBJECTS_LEFT_OUT
        return replace(self, inner="10") if is_costly else self

    def folds(self, target: np.ndarray, blocks: Ints, adjusted: bool, seed: int) -> Ints | None:
        """Each training subject's inner fold, unless every block is one."""
        if self.leaves_one_out(target.size, adjusted):
            return None
        return inner_folds(target, blocks, np.random.default_rng(seed))

    def scaled_Cs(self, usual: Sequence[float], unit: float) -> Sequence[float]:
        """In ascending order, for a kernel that was divided by its unit."""
        return usual if self.Cs is None else [float(C) * unit for C in np.unique(self.Cs)]

    @property
    def tie_warning(self) -> str:
        """What to tell the user when every score ties."""
        return "The SVM, or its inner loop, gives every subject the same score (w = 0). " + (
            "The features may not vary, or gamma may be far from 1 over their squared distances."
            if self.kernel == "rbf"
            else "The features may not vary, or the classes may follow the sites or groups."
            if self.class_weight == "balanced"
            else "That is common with few features and unequal classes: use --class-weight "
            "'balanced'."
        )

    def gammas_for(self, gram: Floats) -> Sequence[float]:
        """The candidates of an RBF kernel on this Gram matrix."""
        if self.gammas is not None:
            return [float(gamma) for gamma in np.unique(self.gammas)]
        median = nearest_power_of_two(typical_distance(squared_distances(gram)))
        return [gamma / median for gamma in DEFAULT_GAMMAS]


def _are_positive(given: Any) -> bool:
    values = np.asarray(given)
    are_numbers = values.size and values.dtype.kind in "iuf"
    return bool(are_numbers and np.isfinite(values).all() and (values > 0).all())


def as_class_weight(given: Any, classes: Sequence[Any]) -> Any:
    """For `Grid`, from scikit-learn's form: a dictionary by class, in which 1 is the default."""
    if not isinstance(given, Mapping):
        return None if given == "none" else given
    if strangers := [key for key in given if key not in classes]:
        raise ValueError(f"class_weight names {listed(strangers)}, which is not a class of y.")
    return tuple(given.get(name, 1.0) for name in classes)
