"""ComBat as a scikit-learn transformer."""

import warnings
from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, OneToOneFeatureMixin, TransformerMixin
from sklearn.utils import check_array, check_consistent_length
from sklearn.utils.validation import check_is_fitted, validate_data

from svmclass.arrays import Floats
from svmclass.svm.estimators.contract import forget_fit
from svmclass.svm.kernels.gram import column_chunks
from svmclass.svm.preprocessing.combat import Combat
from svmclass.words import listed


class ComBat(TransformerMixin, BaseEstimator):
    """Remove each site's mean and spread from every feature, by parametric empirical Bayes.

    The labels are never used. The sites and covariates may be columns of ``X``, as suits pipelines,
    and are then left out of the result. They may instead be given to ``fit`` and ``transform``.

    Parameters
    ----------
    site : int or str, optional
        The position or name of the column of sites.
    covariates : sequence of int or str, default=()
        The numeric columns whose effects are kept, such as age. Never include the label.
    exact_means : bool, default=False
        Remove the sites' means in full. **Use this before a classifier**: ComBat proper shrinks
        them, and a classifier reads what that leaves, as scores above or below chance.
    keep_site : bool, default=False
        Add a last column with each subject's position in ``sites_``. **Use this before an RBF
        kernel**, and give that estimator ``site=-1``: ComBat leaves each site its own covariance.

    Attributes
    ----------
    sites_ : ndarray of shape (n_sites,)
        The sites seen in ``fit``, sorted.
    shift_ : ndarray of shape (n_sites, n_features)
        What is subtracted from each site's residuals.
    scale_ : ndarray of shape (n_sites, n_features)
        What the shifted residuals are multiplied by.
    n_features_in_ : int
        The number of columns of ``X`` in ``fit``.
    feature_names_in_ : ndarray of shape (n_features_in_,)
        The names of those columns, if ``X`` had names that are all strings.

    Examples
    --------
    >>> X = [[0, 1.0], [0, 3.0], [1, 11.0], [1, 13.0]]
    >>> ComBat(site=0).fit_transform(X).round(1).ravel().tolist()
    [6.3, 7.7, 6.3, 7.7]
    """

    def __init__(
        self,
        site: int | str | None = None,
        covariates: Sequence[int | str] = (),
        exact_means: bool = False,
        keep_site: bool = False,
    ) -> None:
        self.site = site
        self.covariates = covariates
        self.exact_means = exact_means
        self.keep_site = keep_site

    def fit(
        self,
        X: ArrayLike,
        y: Any = None,
        sites: ArrayLike | None = None,
        covariates: ArrayLike | None = None,
    ) -> Self:
        """Estimate each site's shift and scale. Every site needs at least two subjects.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_columns)
            The features, with any columns that the ``site`` and ``covariates`` parameters name.
            Missing values are not allowed.
        y : None
            Ignored. It is accepted for the sake of pipelines.
        sites : array-like of shape (n_samples,), optional
            Each subject's site, if that is not a column of ``X``.
        covariates : array-like of shape (n_samples, n_covariates), optional
            The values whose effects are kept, if they are not columns of ``X``.

        Returns
        -------
        self
            The fitted estimator.
        """
        forget_fit(self)
        features, site_names, covariate_values = self._split(X, sites, covariates, reset=True)
        self.sites_, codes, sizes = np.unique(site_names, return_inverse=True, return_counts=True)
        if len(features) < 2:
            raise ValueError("ComBat needs more than one sample.")
        if (sizes < 2).any():
            raise ValueError(
                f"These sites have one subject, so no spread: {listed(self.sites_[sizes < 2])}. "
                "Merge them with others, or leave them out."
            )
        if self.sites_.size < 2:
            warnings.warn(
                "There is one site, so nothing to harmonise. Give site= or sites=.", stacklevel=2
            )
        ranges = column_chunks(len(features), 0, features.shape[1])
        chunks = (("", features[:, columns]) for columns in ranges)
        self._combat = Combat.fit(chunks, codes, covariate_values, self.exact_means)
        if self.sites_.size < 2:
            self._combat.scale[:] = 1.0
        self.shift_ = self._combat.shift
        self.scale_ = self._combat.scale
        return self

    def transform(
        self, X: ArrayLike, sites: ArrayLike | None = None, covariates: ArrayLike | None = None
    ) -> Floats:
        """Harmonise subjects from the sites seen in ``fit``. No row affects another.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_columns)
            The features, with any columns that the ``site`` and ``covariates`` parameters name.
            Missing values are not allowed.
        sites : array-like of shape (n_samples,), optional
            Each subject's site, if that is not a column of ``X``.
        covariates : array-like of shape (n_samples, n_covariates), optional
            The values whose effects are kept, if they are not columns of ``X``.

        Returns
        -------
        ndarray of shape (n_samples, n_features) or (n_samples, n_features + 1)
            The harmonised features, without the columns of sites and covariates. With
            ``keep_site``, a last column has each subject's position in ``sites_``.
        """
        check_is_fitted(self)
        features, site_names, covariate_values = self._split(X, sites, covariates, reset=False)
        code_of = {site: code for code, site in enumerate(self.sites_.tolist())}
        unknown = sorted(map(str, set(site_names.tolist()) - code_of.keys()))
        if unknown:
            raise ValueError(
                f"Fitted on the sites {listed(self.sites_)}, but given {listed(unknown)}."
            )
        if covariate_values.shape[1] != len(self._combat.slopes):
            raise ValueError(f"Give the {len(self._combat.slopes)} covariates that fit was given.")
        codes = np.array([code_of[name] for name in site_names.tolist()])
        harmonised = self._combat.apply(features, codes, covariate_values)
        if self.keep_site:
            return np.column_stack([harmonised, codes.astype(harmonised.dtype)])
        return harmonised

    def fit_transform(
        self,
        X: ArrayLike,
        y: Any = None,
        sites: ArrayLike | None = None,
        covariates: ArrayLike | None = None,
    ) -> Floats:
        """Estimate the sites' effects, and remove them from the same subjects.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_columns)
            The features, with any columns that the ``site`` and ``covariates`` parameters name.
            Missing values are not allowed.
        y : None
            Ignored. It is accepted for the sake of pipelines.
        sites : array-like of shape (n_samples,), optional
            Each subject's site, if that is not a column of ``X``.
        covariates : array-like of shape (n_samples, n_covariates), optional
            The values whose effects are kept, if they are not columns of ``X``.

        Returns
        -------
        ndarray of shape (n_samples, n_features) or (n_samples, n_features + 1)
            The harmonised features, without the columns of sites and covariates. With
            ``keep_site``, a last column has each subject's position in ``sites_``.
        """
        return self.fit(X, y, sites, covariates).transform(X, sites, covariates)

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        """Return the names of the columns that `transform` gives.

        Parameters
        ----------
        input_features : array-like of str, optional
            The names of the columns of ``X``. By default those seen in ``fit``, or x0, x1, ...

        Returns
        -------
        ndarray of str
            The names without the site and the covariates, and then "site" with ``keep_site``.
        """
        check_is_fitted(self)
        input_names = OneToOneFeatureMixin.get_feature_names_out(self, input_features)
        names = np.delete(input_names, self._non_features)
        return np.append(names, "site") if self.keep_site else names

    def _split(
        self, X: Any, sites: Any, covariates: Any, reset: bool
    ) -> tuple[Floats, np.ndarray, Floats]:
        """Validate the input, and return its features, each subject's site and the covariates.

        ``reset`` is true in ``fit``, which records where the columns are.
        """
        named = [self.covariates] if np.isscalar(self.covariates) else list(self.covariates)
        if (self.site is not None and sites is not None) or (named and covariates is not None):
            raise ValueError("Give the sites and covariates as columns or as arrays, not both.")
        table = validate_data(self, X, dtype=None, ensure_all_finite=False, reset=reset)
        if reset:
            columns: list[Any] = named if self.site is None else [self.site, *named]
            self._non_features = np.array([self._position(column) for column in columns], int)
        covariate_columns = self._non_features
        if self.site is not None:
            sites = table[:, self._non_features[0]]
            covariate_columns = self._non_features[1:]
        site_names = np.full(len(table), "none") if sites is None else np.asarray(sites)
        values = table[:, covariate_columns] if covariates is None else np.asarray(covariates)
        check_consistent_length(table, site_names, values)
        if any(name is None or str(name) in ("nan", "<NA>") for name in site_names.tolist()):
            raise ValueError("Every subject needs a site, but some are missing.")
        if values.ndim == 1:
            values = values[:, None]
        values = check_array(values, dtype=float, ensure_min_features=0, input_name="covariates")
        return self._features(table), site_names, values

    def _features(self, table: np.ndarray) -> Floats:
        """Return the columns to harmonise as floats, and refuse any with NaN or infinity."""
        values = table
        if self._non_features.size:
            values = np.delete(table, self._non_features, axis=1)
        features: Floats = check_array(
            values, dtype=[np.float64, np.float32], ensure_all_finite=False
        )
        has_missing = ~np.isfinite(features).all(axis=0)
        if has_missing.any():
            columns = getattr(self, "feature_names_in_", np.arange(table.shape[1]))
            incomplete = np.delete(columns, self._non_features)[has_missing]
            raise ValueError(
                f"X has NaN or infinity in the columns {listed(incomplete)}. "
                "Fill missing values first, as with SimpleImputer."
            )
        return features

    def _position(self, column: int | str) -> int:
        """Return the non-negative position in ``X`` of a column given by name or position."""
        names = list(getattr(self, "feature_names_in_", ()))
        if column in names:
            return names.index(column)
        if isinstance(column, str) or not -self.n_features_in_ <= column < self.n_features_in_:
            raise ValueError(f"X has no column {column!r}.")
        return int(column % self.n_features_in_)
