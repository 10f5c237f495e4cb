"""The least-squares SVM as a scikit-learn regressor."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.utils.validation import check_is_fitted, column_or_1d, validate_data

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
    """Kernel ridge with a free intercept, whose C and gamma are chosen by exact leave-one-out.

    It minimises ``|w|^2 + C sum(e^2)``, so ``Ridge``'s alpha is 1 / C. Features are not rescaled:
    put a scaler before it for table columns.

    Parameters
    ----------
    kernel : {"linear", "rbf", "precomputed"}
    Cs : sequence of float, optional
        Absolute values of C. By default the powers of 4 from 1/256 to 1024, over the kernel's unit.
    gammas : sequence of float, optional
        For "rbf". By default 1/4, 1 and 4 over the median squared distance.
    inner : {"auto", "loo", 10}
        The loop that chooses. "auto" is leave-one-out, which here costs less than ten folds.
    site : int, optional
        The position of a column of ``X`` that numbers the sites, as ``ComBat(keep_site=True)``
        leaves at -1. It is no feature: the sites are regressed out of the others, and out of an
        RBF kernel, which would otherwise read their spread and covariance.

    Attributes
    ----------
    C_, gamma_ : float
        What was chosen. ``gamma_`` is None without "rbf".
    dual_coef_ : ndarray of shape (n_samples,)
    coef_ : ndarray of shape (n_features,)
        The weights, for "linear".
    intercept_ : float
        What is added to the kernel sum to give the prediction. With ``site``, each site has an
        offset too.
    gap_intercept_, gap_slope_ : float
        The line that the leave-one-out gaps, predicted less true, follow against the truth.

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
        """Fit. Subjects that share a value of ``groups`` are left out together."""
        forget_fit(self)
        features, values = validate_data(
            self, X, y, dtype=[np.float64, np.float32], y_numeric=True, ensure_min_samples=2
        )
        grid = Grid(self.kernel, self.Cs, self.gammas, inner=str(self.inner))
        codes = group_codes(groups, values)
        if codes is not None and not codes.any():
            raise ValueError("The subjects are all in one group; at least two are needed.")
        self._site = SiteColumn(features, self.site, self.kernel)
        given = KernelInput(*self._site.split(features), self.kernel)
        fit = fit_least_squares(given.gram, values.astype(np.float64), grid, codes, given.design)
        self.C_ = fit.svm.C
        self.gamma_ = fit.svm.gamma
        self.dual_coef_ = residuals(fit.svm.beta, given.design, slice(None))
        self.gap_intercept_, self.gap_slope_ = fit.line.intercept, fit.line.slope
        weights = given.weights(self.dual_coef_)
        if self.kernel == "linear":
            self.coef_ = weights
        self._rule = fit.rule(given.points, weights)
        self.intercept_ = self._rule.functions[0].intercept + self._rule.offset
        return self

    def predict(self, X: ArrayLike) -> Floats:
        """A number for each row."""
        return self._predictions(X).predicted

    def corrected_gap(self, X: ArrayLike, y: ArrayLike) -> Floats:
        """Predicted less true, less the training set's line. It uses ``y``, so is no accuracy."""
        return np.asarray(self._predictions(X).corrected_gaps(column_or_1d(y, dtype=np.float64)))

    def _predictions(self, X: ArrayLike) -> Predictions:
        check_is_fitted(self)
        columns = validate_data(self, X, dtype=np.float64, reset=False)
        return self._rule.apply(Points(*self._site.split(columns)))

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.pairwise = self.kernel == "precomputed"
        return tags
