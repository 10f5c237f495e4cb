"""The part of scikit-learn's contract that all the estimators share."""

import warnings
from numbers import Integral
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import check_consistent_length, check_random_state
from sklearn.utils.multiclass import check_classification_targets, type_of_target

from svmclass.arrays import Bools, Floats, Ints
from svmclass.svm.fitting.subsets import numbered


def two_classes(y: np.ndarray, groups: Ints | None = None) -> tuple[np.ndarray, Bools]:
    """The sorted classes, and who is in the second."""
    kind = type_of_target(y, input_name="y", raise_unknown=True)
    if kind != "binary":
        raise ValueError(f"Only binary classification is supported. The target is {kind}.")
    classes, codes = coded_classes(y, groups)
    return classes, codes == 1


def coded_classes(y: np.ndarray, groups: Ints | None) -> tuple[np.ndarray, Ints]:
    """The sorted classes, and each subject's place among them."""
    check_classification_targets(y)
    classes, codes = np.unique(y, return_inverse=True)
    if classes.size < 2:
        raise ValueError("y has one class; two are needed.")
    blocks = numbered(groups, y.size)
    for label in classes:
        if np.unique(blocks[y == label]).size > 1:
            continue
        if groups is not None:
            raise ValueError(f"Class {label} is all in one group; it needs at least two.")
        warnings.warn(f"Class {label} has one subject: too few to tune on.", stacklevel=4)
    return classes, codes


def group_codes(groups: ArrayLike | None, y: np.ndarray) -> Ints | None:
    """The groups, numbered."""
    if groups is None:
        return None
    check_consistent_length(groups, y)
    return numbered(np.asarray(groups), y.size)


def check_counts(**counts: object) -> None:
    """Each must be a whole number of at least 1."""
    for name, count in counts.items():
        if not isinstance(count, Integral) or int(count) < 1:
            raise ValueError(f"{name} must be a whole number of at least 1, not {count!r}.")


def seed_from(random_state: Any) -> int:
    """A whole number is the seed itself, as ``--seed`` is."""
    if isinstance(random_state, Integral):
        return int(random_state)
    return int(check_random_state(random_state).randint(2**31))


class BinaryClassifier(ClassifierMixin, BaseEstimator):
    """A classifier whose class follows the sign of its score."""

    classes_: np.ndarray

    def decision_function(self, X: ArrayLike) -> Floats:
        """The score of each row."""
        raise NotImplementedError

    def predict(self, X: ArrayLike) -> np.ndarray:
        """``classes_[1]`` where the score is above zero, otherwise ``classes_[0]``."""
        positive = self.decision_function(X) > 0
        return self.classes_.take(positive.astype(int))

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = False
        return tags


def forget_fit(estimator: BaseEstimator) -> None:
    """Drop all that an earlier fit left, some of which the next may not set again."""
    for name in [name for name in vars(estimator) if name.endswith("_") and name[0] != "_"]:
        delattr(estimator, name)
