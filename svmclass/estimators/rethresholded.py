"""The re-thresholded SVM as a scikit-learn classifier."""

import warnings
from collections.abc import Mapping, Sequence
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted, validate_data

from svmclass.arrays import Floats
from svmclass.estimators.contract import BinaryClassifier, forget_fit, group_codes, two_classes
from svmclass.kernels.expansion import Points
from svmclass.kernels.gram import (
    blockwise_gram,
    centred_columns,
    column_blocks,
)
from svmclass.options.catalogue import Options
from svmclass.selection.rethreshold import Grid, as_class_weight, fit_rethresholded
from svmclass.selection.rule import Scores


class RethresholdedSVC(BinaryClassifier):
    """An SVM whose C, gamma and threshold are chosen by exact leave-one-out.

    Features are not rescaled: put a scaler before it for table columns.

    Parameters
    ----------
    kernel : {"linear", "rbf", "precomputed"}
    Cs : sequence of float, optional
        Absolute values of C. By default 1/4, 1, 4, 16 and 64 over the kernel's unit.
    gammas : sequence of float, optional
        For "rbf". By default 1/4, 1 and 4 over the median squared distance.
    criterion : {"balance", "youden", "sensitivity=0.9", "specificity=0.9"}
        The least difference between sensitivity and specificity, their highest sum, or any rate.
    class_weight : None, "balanced" or dict
        A factor on C for each class; "balanced" is inverse to its size. Use that with few features
        and unequal classes, where the SVM may otherwise give every subject one score. A dictionary
        prices the two errors, so the criterion then weighs their counts in place of their rates.
    probability : bool
        Offer ``predict_proba``, by a sigmoid on the leave-one-out scores. It is off by default, as
        in ``SVC``, since scikit-learn expects the class to follow a probability of 50%.

    Attributes
    ----------
    classes_ : ndarray of shape (2,)
        The second is the positive class.
    C_, gamma_, threshold_ : float
        What was chosen. ``gamma_`` is None without "rbf".
    dual_coef_ : ndarray of shape (1, n_samples)
        ``y * alpha`` of every training subject.
    coef_ : ndarray of shape (1, n_features)
        The weights, for "linear".
    intercept_ : ndarray of shape (1,)
        What is added to the kernel sum to give the score, threshold included.

    Examples
    --------
    >>> X = [[0.0], [1.0], [2.0], [3.0], [7.0], [8.0], [9.0]]
    >>> y = ["control"] * 4 + ["patient"] * 3
    >>> RethresholdedSVC().fit(X, y).predict([[1.5], [8.5]]).tolist()
    ['control', 'patient']
    """

    def __init__(
        self,
        kernel: str = "linear",
        Cs: Sequence[float] | None = None,
        gammas: Sequence[float] | None = None,
        criterion: str = "balance",
        class_weight: str | Mapping[Any, float] | None = None,
        probability: bool = False,
    ) -> None:
        self.kernel = kernel
        self.Cs = Cs
        self.gammas = gammas
        self.criterion = criterion
        self.class_weight = class_weight
        self.probability = probability

    def fit(self, X: ArrayLike, y: ArrayLike, groups: ArrayLike | None = None) -> Self:
        """Fit. Subjects that share a value of ``groups`` are left out together."""
        forget_fit(self)
        features, labels = validate_data(self, X, y, dtype=[np.float64, np.float32])
        codes = group_codes(groups, labels)
        self.classes_, positive = two_classes(labels, codes)
        weight = as_class_weight(self.class_weight, self.classes_.tolist())
        grid = Grid(self.kernel, self.Cs, self.gammas, self.criterion, weight)
        blocks = column_blocks(len(features), 0, features.shape[1])
        if self.kernel != "precomputed":
            gram = blockwise_gram(lambda columns: features[:, columns], blocks)
        elif features.shape[0] == features.shape[1]:
            gram = (features.astype(np.float64) + features.T) / 2
        else:
            raise ValueError(f"A precomputed kernel must be square, not {features.shape}.")

        fit = fit_rethresholded(gram, positive, grid, codes)
        if fit.all_tied:
            warnings.warn(Options().as_keywords(grid.tie_warning), stacklevel=2)
        svm, weights = fit.svm, fit.svm.beta
        self.C_, self.gamma_, self.threshold_ = svm.C, svm.gamma, fit.threshold
        self.dual_coef_ = svm.beta[None]
        if self.kernel == "linear":
            weights = np.hstack([svm.beta @ centred_columns(features[:, b]) for b in blocks])
            self.coef_ = weights[None]
        training = gram if self.kernel == "precomputed" else features
        training = training.astype(np.float64) if self.kernel == "rbf" else training
        self._rule = svm.rule(fit.threshold, Points(training), weights, fit.sigmoid)
        self.intercept_ = np.array([self._rule.functions[0].intercept - fit.threshold])
        return self

    def decision_function(self, X: ArrayLike) -> Floats:
        """The centred score less the threshold: above zero is ``classes_[1]``."""
        return self._scores(X).score

    @available_if(lambda self: self.probability)  # type: ignore[untyped-decorator]
    def predict_proba(self, X: ArrayLike) -> Floats:
        """A column a class, at the training prevalence."""
        return self._scores(X).by_class()

    def _scores(self, X: ArrayLike) -> Scores:
        check_is_fitted(self)
        return self._rule.apply(Points(validate_data(self, X, dtype=np.float64, reset=False)))

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.pairwise = self.kernel == "precomputed"
        return tags
