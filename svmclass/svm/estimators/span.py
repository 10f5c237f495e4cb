"""The span-tuned SVM as a scikit-learn classifier."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils.validation import check_is_fitted, check_non_negative, validate_data
from typing_extensions import override

from svmclass.arrays import Floats
from svmclass.svm.estimators.contract import BinaryClassifier, check_counts, forget_fit, two_classes
from svmclass.svm.fitting.span import Metric, OneWidth, metric_for, tune
from svmclass.svm.kernels.expansion import rbf
from svmclass.svm.preprocessing.coding import Coder, Columns
from svmclass.svm.solvers.squared_hinge import solve_squared_hinge


class SpanSVC(BinaryClassifier):
    """An RBF SVM on ``K + I / C``, tuned by the gradient of its leave-one-out span estimate.

    Features are scaled to [0, 1] on the training set, and each gets its own width. Past 50
    features, or on precomputed distances, there is one width.

    Parameters
    ----------
    metric : {"euclidean", "precomputed"}
        With "precomputed", X holds Euclidean distances (not squared) to the training subjects.
    max_iter : int
        Iterations of L-BFGS.

    Attributes
    ----------
    C_ : float
    widths_ : ndarray of shape (n_features,) or (1,)
        In units of each feature's training range, or of the distances. Wide means ignored.
    span_error_ : float
        The smoothed estimate of the leave-one-out error.
    dual_coef_ : ndarray of shape (1, n_samples)
    intercept_ : ndarray of shape (1,)
    n_iter_ : int

    Examples
    --------
    >>> X = [[-3.0], [-2.5], [-0.5], [0.0], [0.5], [2.5], [3.0]]
    >>> SpanSVC().fit(X, [1, 1, 0, 0, 0, 1, 1]).predict([[-2.8], [0.1], [2.8]]).tolist()
    [1, 0, 1]
    """

    def __init__(self, metric: str = "euclidean", max_iter: int = 15) -> None:
        self.metric = metric
        self.max_iter = max_iter

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Tune C and the widths, and fit."""
        forget_fit(self)
        check_counts(max_iter=self.max_iter)
        features, labels = validate_data(self, X, y, dtype=np.float64)
        self.classes_, positive = two_classes(labels)
        signs = np.where(positive, 1.0, -1.0)
        metric = self._fit_metric(features)
        tuned = tune(metric, signs, self.max_iter)
        fit = solve_squared_hinge(metric.kernel(tuned.widths), signs, tuned.C)
        self.C_, self.widths_, self.span_error_ = tuned.C, tuned.widths, tuned.error
        self.dual_coef_, self.intercept_, self.n_iter_ = fit.beta, fit.bias, tuned.iterations
        return self

    def _fit_metric(self, features: Floats) -> Metric:
        self._coder: Coder | None = None
        self._training: Floats = np.empty((0, 0))
        if self.metric == "euclidean":
            self._coder = Coder.fit(Columns.numeric(features), "range")
            self._training = self._coder.transform(features)
            return metric_for(self._training, per_feature=True)
        if self.metric != "precomputed":
            raise ValueError(f"metric must be euclidean or precomputed, not {self.metric!r}.")
        if features.shape[0] != features.shape[1]:
            raise ValueError(f"Precomputed distances must be square, not {features.shape}.")
        check_non_negative(features, "SpanSVC")
        return OneWidth(features**2)

    @override
    def decision_function(self, X: ArrayLike) -> Floats:
        """f(x): above zero is ``classes_[1]``."""
        check_is_fitted(self)
        features = validate_data(self, X, dtype=np.float64, reset=False)
        if self._coder is None:
            kernel = np.exp(-0.5 * (features / self.widths_) ** 2)
        else:
            kernel = rbf(self._coder.transform(features), self._training, self.widths_)
        decision: Floats = kernel @ self.dual_coef_[0] + self.intercept_[0]
        return decision

    @override
    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.pairwise = tags.input_tags.positive_only = self.metric == "precomputed"
        return tags
