"""The least-squares SVM as a scikit-learn regressor."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.utils.validation import check_is_fitted, column_or_1d, validate_data
from typing_extensions import override

from svmclass.arrays import Floats
from svmclass.svm.estimators.contract import forget_fit, group_codes
from svmclass.svm.estimators.kernel_input import KernelInput
from svmclass.svm.estimators.site_column import SiteColumn
from svmclass.svm.fitting.grid import Grid
from svmclass.svm.fitting.least_squares import fit_least_squares
from svmclass.svm.fitting.predictions import Predictions
from svmclass.svm.kernels.expansion import Points
from svmclass.svm.kernels.residuals import residuals


class LeastSquaresSVR(RegressorMixin, BaseEstimator):
    """Kernel ridge regression with a free intercept, tuned by exact leave-one-out.

    It minimises ``|w|^2 + C sum(e^2)``, so ``Ridge``'s alpha is 1 / C. Features are not rescaled:
    put a scaler before it for table columns.

    Parameters
    ----------
    kernel : {"linear", "rbf", "precomputed"}, default="linear"
        The kernel. With "precomputed", ``X`` holds inner products with the training subjects.
    Cs : sequence of float, optional
        The absolute values of C to try. By default the powers of 4 from 1/256 to 1024, divided by
        the kernel's scale (the power of two nearest to the mean of its centred diagonal).
    gammas : sequence of float, optional
        The values of gamma to try, for "rbf". By default 1/4, 1 and 4, divided by the median
        squared distance between subjects.
    inner : {"auto", "loo", 10}, default="auto"
        The cross-validation that chooses C and gamma. "auto" is leave-one-out, which here costs
        less than ten folds, except for "rbf" with ``site`` and over 100 subjects.
    site : int, optional
        The position of a column of ``X`` that numbers the sites, such as the one that
        ``ComBat(keep_site=True)`` leaves at -1. That column is not a feature. The sites are
        regressed out of the other columns, and out of an RBF kernel, which would otherwise read
        their spread and covariance.

    Attributes
    ----------
    C_ : float
        The chosen C.
    gamma_ : float or None
        The chosen gamma, or None without "rbf".
    dual_coef_ : ndarray of shape (n_samples,)
        Each training subject's coefficient in the kernel sum.
    coef_ : ndarray of shape (n_features,)
        The features' weights. Only "linear" has them.
    intercept_ : float
        What is added to the kernel sum to give the prediction. With ``site``, each site has an
        offset too.
    gap_intercept_, gap_slope_ : float
        The regression of the leave-one-out gaps, predicted minus true, on the true values.
    n_features_in_ : int
        The number of columns of ``X`` in ``fit``.
    feature_names_in_ : ndarray of shape (n_features_in_,)
        The names of those columns, if ``X`` had names that are all strings.

    Examples
    --------
    >>> X, y = [[0.0], [1.0], [2.0], [3.0], [4.0]], [20.0, 30.0, 40.0, 50.0, 60.0]
    >>> LeastSquaresSVR().fit(X, y).predict([[2.5]]).round(1).tolist()
    [45.0]
    """

    def __init__(
        self,
        kernel: str = "linear",
        Cs: Sequence[float] | None = None,
        gammas: Sequence[float] | None = None,
        inner: str | int = "auto",
        site: int | None = None,
    ) -> None:
        self.kernel = kernel
        self.Cs = Cs
        self.gammas = gammas
        self.inner = inner
        self.site = site

    def fit(self, X: ArrayLike, y: ArrayLike, groups: ArrayLike | None = None) -> Self:
        """Choose C and gamma by their held-out squared error, and fit on all the subjects.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            The training subjects. For "precomputed", their kernel, of shape (n_samples, n_samples).
        y : array-like of shape (n_samples,)
            The values to predict.
        groups : array-like of shape (n_samples,), optional
            Subjects with the same value, such as scans of one person, are left out together.

        Returns
        -------
        self
            The fitted estimator.
        """
        forget_fit(self)
        features, values = validate_data(
            self, X, y, dtype=[np.float64, np.float32], y_numeric=True, ensure_min_samples=2
        )
        grid = Grid(self.kernel, self.Cs, self.gammas, inner=str(self.inner))
        group_ids = group_codes(groups, values)
        if group_ids is not None and not group_ids.any():
            raise ValueError("The subjects are all in one group; at least two are needed.")
        self._site = SiteColumn(features, self.site, self.kernel)
        training = KernelInput(*self._site.split(features), self.kernel)
        fit = fit_least_squares(
            training.gram, values.astype(np.float64), grid, group_ids, training.design
        )
        self.C_ = fit.svm.C
        self.gamma_ = fit.svm.gamma
        self.dual_coef_ = residuals(fit.svm.beta, training.design, slice(None))
        self.gap_intercept_ = fit.line.intercept
        self.gap_slope_ = fit.line.slope
        weights = training.weights(self.dual_coef_)
        if self.kernel == "linear":
            self.coef_ = weights
        self._rule = fit.rule(training.points, weights)
        self.intercept_ = self._rule.functions[0].intercept + self._rule.offset
        return self

    def predict(self, X: ArrayLike) -> Floats:
        """Predict each subject's value.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            The subjects, with the columns that ``fit`` was given. For "precomputed", their kernel
            with the training subjects, of shape (n_samples, n_training_samples).

        Returns
        -------
        ndarray of shape (n_samples,)
            The predictions, in the units of ``y``.
        """
        return self._predictions(X).predicted

    def corrected_gap(self, X: ArrayLike, y: ArrayLike) -> Floats:
        """Return each subject's gap, predicted minus true, without its bias towards the mean.

        The line ``gap_intercept_ + gap_slope_ * y`` is subtracted, as in the correction of brain
        age. The result uses ``y``, so it is not a measure of accuracy.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            The subjects, with the columns that ``fit`` was given. For "precomputed", their kernel
            with the training subjects, of shape (n_samples, n_training_samples).
        y : array-like of shape (n_samples,)
            The true values.

        Returns
        -------
        ndarray of shape (n_samples,)
            The corrected gaps, in the units of ``y``.
        """
        return np.asarray(self._predictions(X).corrected_gaps(column_or_1d(y, dtype=np.float64)))

    def _predictions(self, X: ArrayLike) -> Predictions:
        """Validate ``X``, and return the fitted rule's predictions for it."""
        check_is_fitted(self)
        columns = validate_data(self, X, dtype=np.float64, reset=False)
        return self._rule.apply(Points(*self._site.split(columns)))

    @override
    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.pairwise = self.kernel == "precomputed"
        return tags
