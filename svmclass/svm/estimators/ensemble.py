"""The balanced ensemble as a scikit-learn classifier."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils.validation import check_is_fitted, validate_data
from typing_extensions import override

from svmclass.arrays import Floats
from svmclass.svm.estimators.contract import (
    BinaryClassifier,
    check_counts,
    forget_fit,
    group_codes,
    seed_from,
    two_classes,
)
from svmclass.svm.estimators.site_column import SiteColumn
from svmclass.svm.fitting.ensemble import fit_ensemble
from svmclass.svm.fitting.ranking import Ranker
from svmclass.svm.fitting.rule import Scores
from svmclass.svm.fitting.threshold import check_criterion
from svmclass.svm.kernels.expansion import Points
from svmclass.svm.preprocessing.coding import Coder, Columns
from svmclass.threads import thread_count


class BalancedEnsembleSVC(BinaryClassifier):
    """An ensemble of span-tuned SVMs on balanced subsets, with risks at the real prevalence.

    The class follows the score, whose threshold balances sensitivity and specificity. So
    "positive" usually means a risk above the prevalence, not above 50%. To rank features too, set
    ``features_per_subset``: after a selector in a pipeline, the risks would be too extreme.

    Parameters
    ----------
    members : int, default=20
        The number of SVMs. Each is fitted on all of the smaller class and as many of the larger.
    scale : bool, default=True
        True for table columns: each is scaled to [0, 1] and has its own width (up to 50 features),
        and a prediction is averaged over the values that a missing one could have had. False for
        images: no scaling, and one width.
    criterion : {"balance", "youden", "sensitivity=0.9", "specificity=0.9"}, default="balance"
        What the threshold aims for: the least difference between sensitivity and specificity, their
        highest sum, or any given rate.
    random_state : int, RandomState or None, default=0
        Seeds the subsets and the inner folds.
    n_jobs : int or None, default=1
        The number of threads; -1 uses all cores. The result does not depend on it.
    features_per_subset : int, optional
        Rank the features as `ForwardRanker` does, and fit the sigmoids and the threshold on scores
        that were held out from the ranking too.
    site : int, optional
        The position of a column of ``X`` that numbers the sites, such as the one that
        ``ComBat(keep_site=True)`` leaves at -1. That column is not a feature. The sites are
        regressed out of the other columns, and out of the kernel, which would otherwise read
        their spread and covariance.

    Attributes
    ----------
    classes_ : ndarray of shape (2,)
        The sorted labels. The second is the positive class.
    threshold_ : float
        What is subtracted from the members' mean score.
    subsets_ : list of ndarray
        The positions of each member's training subjects.
    support_ : ndarray of shape (n_features,)
        A mask of the features that the members use. A column of sites is not counted.
    Cs_ : ndarray of shape (members,)
        Each member's tuned C.
    widths_ : ndarray of shape (members, n_used) or (members, 1)
        Each member's RBF widths, for the features in ``support_`` or one for all.
    n_flat_sigmoids_ : int
        The number of members whose sigmoid came out reversed, and is held at the prevalence.
    n_features_in_ : int
        The number of columns of ``X`` in ``fit``.
    feature_names_in_ : ndarray of shape (n_features_in_,)
        The names of those columns, if ``X`` had names that are all strings.

    Examples
    --------
    >>> X = np.random.default_rng(0).normal(size=(60, 2))
    >>> model = BalancedEnsembleSVC(members=3).fit(X, X[:, 0] > 0.7)
    >>> (model.predict_proba([[-1.0, 0.0], [1.5, 0.0]])[:, 1] > 0.5).tolist()
    [False, True]
    """

    def __init__(
        self,
        members: int = 20,
        scale: bool = True,
        criterion: str = "balance",
        random_state: Any = 0,
        n_jobs: int | None = 1,
        features_per_subset: int | None = None,
        site: int | None = None,
    ) -> None:
        self.members = members
        self.scale = scale
        self.criterion = criterion
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.features_per_subset = features_per_subset
        self.site = site

    def fit(self, X: ArrayLike, y: ArrayLike, groups: ArrayLike | None = None) -> Self:
        """Tune and fit the members, and then their sigmoids and the threshold.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            The training subjects. With ``scale``, NaN marks a missing value.
        y : array-like of shape (n_samples,)
            The labels, of two classes.
        groups : array-like of shape (n_samples,), optional
            Subjects with the same value, such as scans of one person, stay in one inner fold.

        Returns
        -------
        self
            The fitted estimator.
        """
        forget_fit(self)
        check_counts(members=self.members)
        check_criterion(self.criterion)
        finite = "allow-nan" if self.scale else True
        features, labels = validate_data(self, X, y, dtype=float, ensure_all_finite=finite)
        group_ids = group_codes(groups, labels)
        self.classes_, positive = two_classes(labels, group_ids)
        self._site = SiteColumn(features, self.site)
        features, design = self._site.split(features)
        self._coder = Coder.fit(Columns.numeric(features), "range", design) if self.scale else None
        ranker = None
        if self.features_per_subset is not None:
            check_counts(features_per_subset=self.features_per_subset)
            ranker = Ranker(np.arange(features.shape[1]), self.features_per_subset)
        ensemble = fit_ensemble(
            self._points(features, design),
            positive,
            members=self.members,
            per_feature=self.scale,
            ranker=ranker,
            criterion=self.criterion,
            groups=group_ids,
            seed=seed_from(self.random_state),
            threads=thread_count(self.n_jobs),
        )
        self._rule = ensemble.rule
        self.threshold_ = ensemble.rule.threshold
        self.Cs_ = ensemble.Cs
        self.support_ = ensemble.used
        self.subsets_ = list(ensemble.subsets)
        self.widths_ = np.array([member.widths for member in ensemble.members])
        self.n_flat_sigmoids_ = ensemble.rule.flat_sigmoids
        return self

    @override
    def decision_function(self, X: ArrayLike) -> Floats:
        """Return the members' mean standardised score, minus the threshold.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            The subjects, with the columns that ``fit`` was given.

        Returns
        -------
        ndarray of shape (n_samples,)
            The scores, which are above zero for ``classes_[1]``. Use these for ROC curves.
        """
        return self._scores(X).score

    def predict_proba(self, X: ArrayLike) -> Floats:
        """Return the mean of the members' Platt probabilities, at the training prevalence.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            The subjects, with the columns that ``fit`` was given.

        Returns
        -------
        ndarray of shape (n_samples, 2)
            The probability of each class, in the order of ``classes_``.
        """
        return self._scores(X).by_class()

    def vote_share(self, X: ArrayLike) -> Floats:
        """Return the share of members that vote for ``classes_[1]``.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            The subjects, with the columns that ``fit`` was given.

        Returns
        -------
        ndarray of shape (n_samples,)
            Shares from 0 to 1. They are not calibrated probabilities.
        """
        return self._scores(X).columns()["votes"]

    def _points(self, features: Floats, design: Floats | None) -> Points:
        """Return the features as `Points`, filled and scaled if the fit used ``scale``."""
        if self._coder is None:
            return Points(features.copy(), design)
        return Points(
            self._coder.transform(features, design), design, missing=self._coder.missing(features)
        )

    def _scores(self, X: ArrayLike) -> Scores:
        """Validate ``X``, and return the fitted rule's scores, probabilities and votes."""
        check_is_fitted(self)
        finite = "allow-nan" if self._coder else True
        features = validate_data(self, X, dtype=float, ensure_all_finite=finite, reset=False)
        features, design = self._site.split(features)
        return self._rule.apply(self._points(features, design).columns(self.support_))

    @override
    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = self.scale
        return tags
