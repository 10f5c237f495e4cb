"""Forward-selection ranking as a scikit-learn selector."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator
from sklearn.feature_selection import SelectorMixin
from sklearn.utils import ClassifierTags
from sklearn.utils.validation import check_is_fitted, validate_data
from typing_extensions import override

from svmclass.arrays import Bools
from svmclass.svm.estimators.contract import (
    check_counts,
    forget_fit,
    group_codes,
    seed_from,
    two_classes,
)
from svmclass.svm.fitting.ranking import SUBSETS, Ranker
from svmclass.svm.preprocessing.coding import Coder, Columns
from svmclass.threads import thread_count


class ForwardRanker(SelectorMixin, BaseEstimator):
    """Keep the features that forward selection picks on at least one balanced subset in five.

    The candidates are the twenty features that differ most between the classes, or twice
    ``features_per_subset`` if that is more. Each subset adds the one that most improves an RBF
    SVM's 10-fold AUC, and tries ten random substitutions after each addition.
    Missing values count as the feature's mean.

    Parameters
    ----------
    features_per_subset : int, default=5
        The most features that one subset may pick.
    n_subsets : int, default=25
        The number of subsets. Each has all of the smaller class and as many of the larger.
    random_state : int, RandomState or None, default=0
        Seeds the subsets, their folds and the substitutions.
    n_jobs : int or None, default=1
        The number of threads; -1 uses all cores. The result does not depend on it.

    Attributes
    ----------
    frequencies_ : ndarray of shape (n_features,)
        The share of subsets that picked each feature.
    support_ : ndarray of shape (n_features,)
        A mask of the features that are kept. The most frequent one always is.
    n_candidates_ : int
        How many sets of features were cross-validated.
    n_features_in_ : int
        The number of columns of ``X`` in ``fit``.
    feature_names_in_ : ndarray of shape (n_features_in_,)
        The names of those columns, if ``X`` had names that are all strings.

    Examples
    --------
    >>> X = np.random.default_rng(0).normal(size=(40, 4))
    >>> ranker = ForwardRanker(features_per_subset=1).fit(X, X[:, 2] > 0.5)
    >>> ranker.get_support().tolist()
    [False, False, True, False]
    """

    def __init__(
        self,
        features_per_subset: int = 5,
        n_subsets: int = SUBSETS,
        random_state: Any = 0,
        n_jobs: int | None = 1,
    ) -> None:
        self.features_per_subset = features_per_subset
        self.n_subsets = n_subsets
        self.random_state = random_state
        self.n_jobs = n_jobs

    def fit(self, X: ArrayLike, y: ArrayLike, groups: ArrayLike | None = None) -> Self:
        """Run forward selection on each subset, and count how often it picks each feature.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            The training subjects. NaN marks a missing value.
        y : array-like of shape (n_samples,)
            The labels, of two classes.
        groups : array-like of shape (n_samples,), optional
            Subjects with the same value, such as scans of one person, stay in one fold.

        Returns
        -------
        self
            The fitted estimator.
        """
        forget_fit(self)
        check_counts(features_per_subset=self.features_per_subset, n_subsets=self.n_subsets)
        features, labels = validate_data(self, X, y, dtype=float, ensure_all_finite="allow-nan")
        group_ids = group_codes(groups, labels)
        coder = Coder.fit(Columns.numeric(features), "range")
        ranker = Ranker(
            np.arange(features.shape[1]), self.features_per_subset, subsets=self.n_subsets
        )
        _, positive = two_classes(labels, group_ids)
        ranking = ranker.rank(
            coder.transform(features),
            positive,
            group_ids,
            seed_from(self.random_state),
            thread_count(self.n_jobs),
        )
        self.frequencies_ = ranking.frequency
        self.support_ = ranking.kept
        self.n_candidates_ = ranking.candidates_scored
        return self

    def _get_support_mask(self) -> Bools:
        """Return the mask of kept features, from which ``SelectorMixin`` makes ``transform``."""
        check_is_fitted(self)
        return self.support_

    @override
    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        tags.target_tags.required = True
        tags.classifier_tags = ClassifierTags(multi_class=False)  # It needs exactly two classes.
        return tags
