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
    metric : {"euclidean", "precomputed"}, default="euclidean"
        With "precomputed", ``X`` holds Euclidean distances (not squared) to the training subjects.
    max_iter : int, default=15
        The most iterations of L-BFGS that tuning may take.

    Attributes
    ----------
    classes_ : ndarray of shape (2,)
        The sorted labels. The second is the positive class.
    C_ : float
        The tuned C.
    widths_ : ndarray of shape (n_features,) or (1,)
        The tuned RBF widths, in units of each feature's training range, or of the distances. A
        feature with a large width is all but ignored.
    span_error_ : float
        The smoothed estimate of the leave-one-out error.
    dual_coef_ : ndarray of shape (1, n_samples)
        ``y * alpha`` of every training subject.
    intercept_ : ndarray of shape (1,)
        What is added to the kernel sum to give the score.
    n_iter_ : int
        The number of iterations that tuning took.
    n_features_in_ : int
        The number of columns of ``X`` in ``fit``.
    feature_names_in_ : ndarray of shape (n_features_in_,)
        The names of those columns, if ``X`` had names that are all strings.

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
        """Tune C and the RBF widths, and fit the SVM.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            The training subjects. For "precomputed", their distances, (n_samples, n_samples).
        y : array-like of shape (n_samples,)
            The labels, of two classes.

        Returns
        -------
        self
            The fitted estimator.
        """
        forget_fit(self)
        check_counts(max_iter=self.max_iter)
        features, labels = validate_data(self, X, y, dtype=np.float64)
        self.classes_, positive = two_classes(labels)
        signs = np.where(positive, 1.0, -1.0)
        metric = self._fit_metric(features)
        tuned = tune(metric, signs, self.max_iter)
        fit = solve_squared_hinge(metric.kernel(tuned.widths), signs, tuned.C)
        self.C_ = tuned.C
        self.widths_ = tuned.widths
        self.span_error_ = tuned.error
        self.dual_coef_ = fit.beta
        self.intercept_ = fit.bias
        self.n_iter_ = tuned.iterations
        return self

    def _fit_metric(self, features: Floats) -> Metric:
        """Return the tunable kernel of the training data, and keep what scoring will need."""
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
        """Return the SVM's decision value for each subject.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            The subjects, with the columns that ``fit`` was given. For "precomputed", their
            distances to the training subjects, of shape (n_samples, n_training_samples).

        Returns
        -------
        ndarray of shape (n_samples,)
            The scores, which are above zero for ``classes_[1]``.
        """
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
        is_precomputed = self.metric == "precomputed"
        tags.input_tags.pairwise = is_precomputed
        tags.input_tags.positive_only = is_precomputed
        return tags
