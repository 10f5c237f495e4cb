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

    It never sees the labels. The sites and covariates are columns of ``X``, as suits pipelines,
    and are left out of the result; or they are given to ``fit`` and ``transform`` beside it.

    Parameters
    ----------
    site : int or str, optional
        The position or name of the column of sites.
    covariates : sequence of int or str
        Numeric columns whose effects are kept, such as age. Never the label.
    exact_means : bool
        Remove the sites' means in full. **Use this before a classifier**: ComBat proper shrinks
        them, and a classifier reads what that leaves, as scores above or below chance.
    keep_site : bool
        Add a last column with each subject's position in ``sites_``. **Use this before an RBF
        kernel**, and give that estimator ``site=-1``: ComBat leaves each site its own covariance.

    Attributes
    ----------
    sites_ : ndarray of shape (n_sites,)
    shift_, scale_ : ndarray of shape (n_sites, n_features)
        What is taken off each site's residuals, and what they are then multiplied by.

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
        """Estimate each site's effects. ``y`` is ignored."""
        forget_fit(self)
        features, names, kept = self._split(X, sites, covariates, reset=True)
        self.sites_, codes, sizes = np.unique(names, return_inverse=True, return_counts=True)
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
        blocks = (
            ("", features[:, block]) for block in column_chunks(len(features), 0, features.shape[1])
        )
        self._combat = Combat.fit(blocks, codes, kept, self.exact_means)
        if self.sites_.size < 2:
            self._combat.scale[:] = 1.0
        self.shift_, self.scale_ = self._combat.shift, self._combat.scale
        return self

    def transform(
        self, X: ArrayLike, sites: ArrayLike | None = None, covariates: ArrayLike | None = None
    ) -> Floats:
        """The harmonised features. No row affects another."""
        check_is_fitted(self)
        features, names, kept = self._split(X, sites, covariates, reset=False)
        rows = {site: row for row, site in enumerate(self.sites_.tolist())}
        if unknown := sorted(map(str, set(names.tolist()) - rows.keys())):
            raise ValueError(
                f"Fitted on the sites {listed(self.sites_)}, but given {listed(unknown)}."
            )
        if kept.shape[1] != len(self._combat.slopes):
            raise ValueError(f"Give the {len(self._combat.slopes)} covariates that fit was given.")
        codes = np.array([rows[name] for name in names.tolist()])
        harmonised = self._combat.apply(features, codes, kept)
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
        """`fit`, then `transform`."""
        return self.fit(X, y, sites, covariates).transform(X, sites, covariates)

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        """Those of ``X``, but for the site and the covariates; then "site", if that is kept."""
        check_is_fitted(self)
        given = OneToOneFeatureMixin.get_feature_names_out(self, input_features)
        names = np.delete(given, self._roles)
        return np.append(names, "site") if self.keep_site else names

    def _split(
        self, X: Any, sites: Any, covariates: Any, reset: bool
    ) -> tuple[Floats, np.ndarray, Floats]:
        """The features, each subject's site, and the covariates."""
        named = [self.covariates] if np.isscalar(self.covariates) else list(self.covariates)
        if (self.site is not None and sites is not None) or (named and covariates is not None):
            raise ValueError("Give the sites and covariates as columns or as arrays, not both.")
        cells = validate_data(self, X, dtype=None, ensure_all_finite=False, reset=reset)
        if reset:
            roles = [*([] if self.site is None else [self.site]), *named]
            self._roles = np.array(list(map(self._position, roles)), int)
        numeric = self._roles[self.site is not None :]
        if self.site is not None:
            sites = cells[:, self._roles[0]]
        names = np.full(len(cells), "none") if sites is None else np.asarray(sites)
        kept = cells[:, numeric] if covariates is None else np.asarray(covariates)
        check_consistent_length(cells, names, kept)
        if any(name is None or str(name) in ("nan", "<NA>") for name in names.tolist()):
            raise ValueError("Every subject needs a site, but some are missing.")
        kept = kept[:, None] if kept.ndim == 1 else kept
        kept = check_array(kept, dtype=float, ensure_min_features=0, input_name="covariates")
        values = np.delete(cells, self._roles, axis=1) if self._roles.size else cells
        features = check_array(values, dtype=[np.float64, np.float32], ensure_all_finite=False)
        if (gaps := ~np.isfinite(features).all(axis=0)).any():
            columns = getattr(self, "feature_names_in_", np.arange(cells.shape[1]))
            lacking = np.delete(columns, self._roles)[gaps]
            raise ValueError(
                f"X has NaN or infinity in the columns {listed(lacking)}. "
                "Fill missing values first, as with SimpleImputer."
            )
        return features, names, kept

    def _position(self, column: int | str) -> int:
        names = list(getattr(self, "feature_names_in_", ()))
        if column in names:
            return names.index(column)
        if isinstance(column, str) or not -self.n_features_in_ <= column < self.n_features_in_:
            raise ValueError(f"X has no column {column!r}.")
        return int(column % self.n_features_in_)
