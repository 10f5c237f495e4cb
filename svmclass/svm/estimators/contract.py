"""Input checks and a base class with which the estimators meet scikit-learn's conventions."""

import warnings
from numbers import Integral
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import check_consistent_length, check_random_state
from sklearn.utils.multiclass import check_classification_targets, type_of_target
from typing_extensions import override

from svmclass.arrays import Bools, Floats, Ints
from svmclass.svm.fitting.subsets import numbered


def two_classes(y: np.ndarray, groups: Ints | None = None) -> tuple[np.ndarray, Bools]:
    """Return the two sorted classes of ``y`` and a mask of the second; refuse any other target."""
    kind = type_of_target(y, input_name="y", raise_unknown=True)
    if kind != "binary":
        raise ValueError(f"Only binary classification is supported. The target is {kind}.")
    classes, codes = coded_classes(y, groups)
    return classes, codes == 1


def coded_classes(y: np.ndarray, groups: Ints | None) -> tuple[np.ndarray, Ints]:
    """Return the sorted classes of ``y``, and each subject's position among them.

    Refuse a single class, or a class that lies within one group. Without ``groups``, warn of a
    class that has one subject.
    """
    check_classification_targets(y)
    classes, codes = np.unique(y, return_inverse=True)
    if classes.size < 2:
        raise ValueError("y has one class; two are needed.")
    group_ids = numbered(groups, y.size)
    for label in classes:
        if np.unique(group_ids[y == label]).size > 1:
            continue
        if groups is not None:
            raise ValueError(f"Class {label} is all in one group; it needs at least two.")
        warnings.warn(f"Class {label} has one subject: too few to tune on.", stacklevel=4)
    return classes, codes


def group_codes(groups: ArrayLike | None, y: np.ndarray) -> Ints | None:
    """Return ``groups`` as integers from 0, or None; refuse a length other than that of ``y``."""
    if groups is None:
        return None
    check_consistent_length(groups, y)
    return numbered(np.asarray(groups), y.size)


def check_counts(**counts: object) -> None:
    """Raise ValueError, naming the keyword, for any value that is not a whole number above 0."""
    for name, count in counts.items():
        if not isinstance(count, Integral) or int(count) < 1:
            raise ValueError(f"{name} must be a whole number of at least 1, not {count!r}.")


def seed_from(random_state: Any) -> int:
    """Return an integer seed for scikit-learn's ``random_state``.

    An integer is the seed itself, as on the command line. Otherwise a seed is drawn.
    """
    if isinstance(random_state, Integral):
        return int(random_state)
    return int(check_random_state(random_state).randint(2**31))


class BinaryClassifier(ClassifierMixin, BaseEstimator):
    """The base of the two-class estimators whose prediction is the sign of their score."""

    classes_: np.ndarray

    def decision_function(self, X: ArrayLike) -> Floats:
        """Return each subject's score, which is above zero for ``classes_[1]``.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            The subjects, with the columns that ``fit`` was given.

        Returns
        -------
        ndarray of shape (n_samples,)
            The scores.
        """
        raise NotImplementedError

    def predict(self, X: ArrayLike) -> np.ndarray:
        """Predict each subject's class from the sign of `decision_function`.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            The subjects, with the columns that ``fit`` was given.

        Returns
        -------
        ndarray of shape (n_samples,)
            ``classes_[1]`` where the score is above zero, and otherwise ``classes_[0]``.
        """
        positive = self.decision_function(X) > 0
        return self.classes_.take(positive.astype(int))

    @override
    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = False
        return tags


def forget_fit(estimator: BaseEstimator) -> None:
    """Delete an estimator's public fitted attributes, since a new fit may not set them all."""
    for name in list(vars(estimator)):
        if name.endswith("_") and not name.startswith("_"):
            delattr(estimator, name)
