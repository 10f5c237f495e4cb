"""The re-thresholded SVM as a scikit-learn classifier."""

import warnings
from collections.abc import Mapping, Sequence
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted, validate_data
from typing_extensions import override

from svmclass.arrays import Bools, Floats
from svmclass.options.kinds import Criterion
from svmclass.options.spelling import keyword, spelled_as
from svmclass.svm.estimators.contract import coded_classes, forget_fit, group_codes
from svmclass.svm.estimators.kernel_input import KernelInput
from svmclass.svm.estimators.site_column import SiteColumn
from svmclass.svm.factored import restricted
from svmclass.svm.fitting.grid import Grid, as_class_weight
from svmclass.svm.fitting.rethreshold import Rethresholded, fit_rethresholded
from svmclass.svm.fitting.rule import Scores
from svmclass.svm.fitting.svm import voting_rule
from svmclass.svm.fitting.voting import class_scores, pairs_of
from svmclass.svm.kernels.expansion import Points
from svmclass.svm.kernels.residuals import residuals


class RethresholdedSVC(ClassifierMixin, BaseEstimator):
    """An SVM whose C, gamma and threshold are chosen by exact leave-one-out.

    Features are not rescaled: put a scaler before it for table columns. With three or more classes
    there is one SVM for each pair, in the order (0, 1), (0, 2), ..., and most votes wins.

    Parameters
    ----------
    kernel : {"linear", "rbf", "precomputed"}, default="linear"
        The kernel. With "precomputed", ``X`` holds inner products with the training subjects.
    Cs : sequence of float, optional
        The absolute values of C to try. By default 1/4, 1, 4, 16 and 64, divided by the kernel's
        scale (the power of two nearest to the mean of its centred diagonal).
    gammas : sequence of float, optional
        The values of gamma to try, for "rbf". By default 1/4, 1 and 4, divided by the median
        squared distance between subjects.
    criterion : {"balance", "youden", "sensitivity=0.9", "specificity=0.9"}, default="balance"
        What the threshold aims for: the least difference between sensitivity and specificity, their
        highest sum, or any given rate. A rate needs two classes.
    class_weight : None, "balanced" or dict, default=None
        A factor on C for each class; "balanced" is inverse to its size. Use that with few features
        and unequal classes, where the SVM may otherwise give every subject one score. A dictionary
        prices the two errors, so the criterion then weighs their counts in place of their rates.
    probability : bool, default=False
        For two classes: offer ``predict_proba``, by a sigmoid on the leave-one-out scores. It is
        off, as in ``SVC``, since scikit-learn expects the class to follow a probability of 50%.
    inner : {"auto", "loo", 10}, default="auto"
        The cross-validation that chooses C, gamma and the threshold. "auto" is leave-one-out for up
        to 1,000 subjects (100 for "rbf" with ``site``), and otherwise ten folds.
    site : int, optional
        The position of a column of ``X`` that numbers the sites, such as the one that
        ``ComBat(keep_site=True)`` leaves at -1. That column is not a feature. The sites are
        regressed out of the other columns, and out of an RBF kernel, which would otherwise read
        their spread and covariance.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        The sorted labels. The later of a pair is its positive class.
    C_ : float or ndarray of shape (n_pairs,)
        The chosen C. It is an array for three or more classes, as are the next two.
    gamma_ : float, ndarray of shape (n_pairs,) or None
        The chosen gamma, or None without "rbf".
    threshold_ : float or ndarray of shape (n_pairs,)
        The chosen threshold, on decision values that are centred on the training subjects.
    dual_coef_ : ndarray of shape (n_pairs, n_samples)
        ``y * alpha`` of every training subject, less any site's mean.
    coef_ : ndarray of shape (n_pairs, n_features)
        The features' weights. Only "linear" has them.
    intercept_ : ndarray of shape (n_pairs,)
        What is added to the kernel sum to give the score, threshold included. With ``site``, each
        site has an offset too.
    n_features_in_ : int
        The number of columns of ``X`` in ``fit``.
    feature_names_in_ : ndarray of shape (n_features_in_,)
        The names of those columns, if ``X`` had names that are all strings.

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
        """Choose C, gamma and the threshold on held-out scores, and fit on all the subjects.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            The training subjects. For "precomputed", their kernel, of shape (n_samples, n_samples).
        y : array-like of shape (n_samples,)
            The labels, of two or more classes.
        groups : array-like of shape (n_samples,), optional
            Subjects with the same value, such as scans of one person, are left out together.

        Returns
        -------
        self
            The fitted estimator.
        """
        forget_fit(self)
        features, labels = validate_data(self, X, y, dtype=[np.float64, np.float32])
        group_ids = group_codes(groups, labels)
        self.classes_, class_codes = coded_classes(labels, group_ids)
        if self.probability and self.classes_.size > 2:
            raise ValueError("Only binary classification is supported with probability=True.")
        self._site = SiteColumn(features, self.site, self.kernel)
        training = KernelInput(*self._site.split(features), self.kernel)

        pairs = pairs_of(self.classes_.size)
        pair_masks = [np.isin(class_codes, pair) for pair in pairs]
        fits = []
        self.dual_coef_ = np.zeros((len(pairs), class_codes.size))
        for pair, in_pair, dual_coef in zip(pairs, pair_masks, self.dual_coef_, strict=True):
            grid = self._grid(pair).affordable(class_codes.size)
            gram = restricted(training.gram, in_pair)
            positive = class_codes[in_pair] == pair[1]
            pair_groups = None if group_ids is None else group_ids[in_pair]
            design = None if training.design is None else training.design[in_pair]
            fit = fit_rethresholded(gram, positive, grid, pair_groups, design)
            fits.append(fit)
            dual_coef[in_pair] = residuals(fit.svm.beta, design, slice(None))
            if fit.all_tied:
                with spelled_as(keyword):
                    warnings.warn(grid.tie_warning, stacklevel=2)
        self._store(fits, pair_masks, training)
        return self

    def _store(
        self, fits: Sequence[Rethresholded], pair_masks: Sequence[Bools], training: KernelInput
    ) -> None:
        """Set the scoring rule and the fitted attributes from the fit of each pair of classes."""
        weights = training.weights(self.dual_coef_)
        if self.kernel == "linear":
            self.coef_ = weights
        svms = [fit.svm for fit in fits]
        thresholds = [fit.threshold for fit in fits]
        if len(fits) == 1:
            self._rule = svms[0].rule(thresholds[0], training.points, weights[0], fits[0].sigmoid)
        else:
            by_pair = zip(svms, thresholds, pair_masks, weights, strict=True)
            self._rule = voting_rule(by_pair, training.points)
        self.C_ = _scalar_or_array([svm.C for svm in svms])
        self.gamma_ = _scalar_or_array([svm.gamma for svm in svms])
        self.threshold_ = _scalar_or_array(thresholds)
        intercepts = [function.intercept for function in self._rule.functions]
        self.intercept_ = np.array(intercepts) - self._rule.threshold

    def _grid(self, pair: tuple[int, int]) -> Grid:
        """Return the search settings for one pair of class codes, with that pair's weights."""
        weight = as_class_weight(self.class_weight, self.classes_.tolist())
        if isinstance(self.class_weight, Mapping):
            weight = weight[pair[0]], weight[pair[1]]
        grid = Grid(self.kernel, self.Cs, self.gammas, self.criterion, weight, str(self.inner))
        if self.classes_.size > 2 and Criterion(self.criterion).rate:
            raise ValueError(f"criterion={self.criterion!r} has no meaning for several classes.")
        return grid

    def decision_function(self, X: ArrayLike) -> Floats:
        """Return each subject's score or, with three or more classes, a score for each class.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            The subjects, with the columns that ``fit`` was given. For "precomputed", their kernel
            with the training subjects, of shape (n_samples, n_training_samples).

        Returns
        -------
        ndarray of shape (n_samples,) or (n_samples, n_classes)
            With two classes, the centred decision value minus the threshold, which is above zero
            for ``classes_[1]``. With more, each class's votes, plus a fraction of a vote from its
            summed scores to break ties.
        """
        score = self._scores(X).score
        return score if score.ndim == 1 else class_scores(score)

    def predict(self, X: ArrayLike) -> np.ndarray:
        """Predict each subject's class: by the sign of the score, or by the most votes.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            The subjects, with the columns that ``fit`` was given. For "precomputed", their kernel
            with the training subjects, of shape (n_samples, n_training_samples).

        Returns
        -------
        ndarray of shape (n_samples,)
            Labels from ``classes_``.
        """
        score = self.decision_function(X)
        class_codes = (score > 0).astype(int) if score.ndim == 1 else score.argmax(axis=1)
        return np.asarray(self.classes_.take(class_codes))

    @available_if(lambda self: self.probability)  # type: ignore[untyped-decorator]
    def predict_proba(self, X: ArrayLike) -> Floats:
        """Return Platt probabilities at the training prevalence. It needs ``probability=True``.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            The subjects, with the columns that ``fit`` was given. For "precomputed", their kernel
            with the training subjects, of shape (n_samples, n_training_samples).

        Returns
        -------
        ndarray of shape (n_samples, 2)
            The probability of each class, in the order of ``classes_``.
        """
        return self._scores(X).by_class()

    def _scores(self, X: ArrayLike) -> Scores:
        """Validate ``X``, and return the fitted rule's scores for it."""
        check_is_fitted(self)
        columns = validate_data(self, X, dtype=np.float64, reset=False)
        return self._rule.apply(Points(*self._site.split(columns)))

    @override
    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.pairwise = self.kernel == "precomputed"
        tags.classifier_tags.multi_class = not self.probability
        return tags


def _scalar_or_array(by_pair: Sequence[float | None]) -> float | Floats | None:
    """Return a single pair's value as it is, and several as an array, or None if they are None."""
    if len(by_pair) == 1:
        return by_pair[0]
    return None if None in by_pair else np.array(by_pair)
