"""The re-thresholded SVM as a scikit-learn classifier."""

import warnings
from collections.abc import Mapping, Sequence
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted, validate_data

from svmclass.arrays import Floats
from svmclass.options.catalogue import Options
from svmclass.options.kinds import Criterion
from svmclass.svm.estimators.contract import (
    coded_classes,
    forget_fit,
    group_codes,
)
from svmclass.svm.estimators.kernel_input import KernelInput
from svmclass.svm.estimators.site_column import SiteColumn
from svmclass.svm.factored import restricted
from svmclass.svm.fitting.grid import Grid, as_class_weight
from svmclass.svm.fitting.rethreshold import fit_rethresholded, voting_rule
from svmclass.svm.fitting.rule import Scores
from svmclass.svm.fitting.voting import class_scores, pairs_of
from svmclass.svm.kernels.expansion import Points
from svmclass.svm.kernels.residuals import residuals


class RethresholdedSVC(ClassifierMixin, BaseEstimator):
    """An SVM whose C, gamma and threshold are chosen by exact leave-one-out.

    Features are not rescaled: put a scaler before it for table columns. With three or more classes
    there is one SVM for each pair, in the order (0, 1), (0, 2), ..., and most votes wins.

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
        For two classes: offer ``predict_proba``, by a sigmoid on the leave-one-out scores. It is
        off, as in ``SVC``, since scikit-learn expects the class to follow a probability of 50%.
    inner : {"auto", "loo", 10}
        The loop that chooses. "auto" is leave-one-out for up to 1,000 subjects, else ten folds.
    site : int, optional
        The position of a column of ``X`` that numbers the sites, as ``ComBat(keep_site=True)``
        leaves at -1. It is no feature: the sites are regressed out of the others, and out of an
        RBF kernel, which would otherwise read their spread and covariance.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        The later of a pair is its positive class.
    C_, gamma_, threshold_ : float or, for several pairs, ndarray of shape (n_pairs,)
        What was chosen. ``gamma_`` is None without "rbf".
    dual_coef_ : ndarray of shape (n_pairs, n_samples)
        ``y * alpha`` of every training subject, less any site's mean.
    coef_ : ndarray of shape (n_pairs, n_features)
        The weights, for "linear".
    intercept_ : ndarray of shape (n_pairs,)
        What is added to the kernel sum to give the score, threshold included. With ``site``, each
        site has an offset too.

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
        inner: str | int = "auto",
        site: int | None = None,
    ) -> None:
        self.kernel = kernel
        self.Cs = Cs
        self.gammas = gammas
        self.criterion = criterion
        self.class_weight = class_weight
        self.probability = probability
        self.inner = inner
        self.site = site

    def fit(self, X: ArrayLike, y: ArrayLike, groups: ArrayLike | None = None) -> Self:
        """Fit. Subjects that share a value of ``groups`` are left out together."""
        forget_fit(self)
        features, labels = validate_data(self, X, y, dtype=[np.float64, np.float32])
        codes = group_codes(groups, labels)
        self.classes_, classes = coded_classes(labels, codes)
        if self.probability and self.classes_.size > 2:
            raise ValueError("Only binary classification is supported with probability=True.")
        self._site = SiteColumn(features, self.site, self.kernel)
        given = KernelInput(*self._site.split(features), self.kernel)
        pairs = pairs_of(self.classes_.size)
        members = [np.isin(classes, pair) for pair in pairs]
        fits, self.dual_coef_ = [], np.zeros((len(pairs), classes.size))
        for pair, among, beta in zip(pairs, members, self.dual_coef_, strict=True):
            grid, gram = self._grid(pair).affordable(classes.size), restricted(given.gram, among)
            blocks = None if codes is None else codes[among]
            design = None if given.design is None else given.design[among]
            fit = fit_rethresholded(gram, classes[among] == pair[1], grid, blocks, design)
            fits.append(fit)
            beta[among] = residuals(fit.svm.beta, design, slice(None))
            if fit.all_tied:
                warnings.warn(Options().as_keywords(grid.tie_warning), stacklevel=2)
        weights = given.weights(self.dual_coef_)
        if self.kernel == "linear":
            self.coef_ = weights
        svms, thresholds = [fit.svm for fit in fits], [fit.threshold for fit in fits]
        chosen: list[Any] = [[svm.C for svm in svms], [svm.gamma for svm in svms], thresholds]
        if len(pairs) == 1:
            self._rule = svms[0].rule(thresholds[0], given.points, weights[0], fits[0].sigmoid)
            self.C_, self.gamma_, self.threshold_ = (values[0] for values in chosen)
        else:
            fitted = zip(svms, thresholds, members, weights, strict=True)
            self._rule = voting_rule(fitted, given.points)
            self.C_, self.gamma_, self.threshold_ = (
                None if None in values else np.array(values) for values in chosen
            )
        intercepts = [function.intercept for function in self._rule.functions]
        self.intercept_ = np.array(intercepts) - self._rule.threshold
        return self

    def _grid(self, pair: tuple[int, int]) -> Grid:
        weight = as_class_weight(self.class_weight, self.classes_.tolist())
        if isinstance(self.class_weight, Mapping):
            weight = weight[pair[0]], weight[pair[1]]
        grid = Grid(self.kernel, self.Cs, self.gammas, self.criterion, weight, str(self.inner))
        if self.classes_.size > 2 and Criterion(self.criterion).rate:
            raise ValueError(f"criterion={self.criterion!r} has no meaning for several classes.")
        return grid

    def decision_function(self, X: ArrayLike) -> Floats:
        """The centred score less the threshold: above zero is ``classes_[1]``.

        With more classes, each one's votes, and a fraction for its summed scores.
        """
        score = self._scores(X).score
        return score if score.ndim == 1 else class_scores(score)

    def predict(self, X: ArrayLike) -> np.ndarray:
        """The class with the most votes."""
        score = self.decision_function(X)
        return self.classes_.take((score > 0) * 1 if score.ndim == 1 else score.argmax(axis=1))

    @available_if(lambda self: self.probability)  # type: ignore[untyped-decorator]
    def predict_proba(self, X: ArrayLike) -> Floats:
        """A column a class, at the training prevalence."""
        return self._scores(X).by_class()

    def _scores(self, X: ArrayLike) -> Scores:
        check_is_fitted(self)
        columns = validate_data(self, X, dtype=np.float64, reset=False)
        return self._rule.apply(Points(*self._site.split(columns)))

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.pairwise = self.kernel == "precomputed"
        tags.classifier_tags.multi_class = not self.probability
        return tags
