"""Parametric ComBat (Johnson et al., 2007; Fortin et al., 2018), a chunk of features at a time.

A feature's value is ``centre + covariates @ slopes``, plus a residual whose mean and spread depend
on the site. Each site's mean and spread are shrunk towards those of the source's other features at
that site, and then removed.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from svmclass.arrays import Bools, Floats, Ints

# Consecutive chunks of features: each is its source's name and its values, (subjects, features).
# NaN marks a missing value.
Chunks = Iterable[tuple[str, Floats]]
_ROUNDING = 1e-10
_MAX_ROUNDS = 1000


class _Moments(NamedTuple):
    """The count, mean and sum of squares of each site's residuals, each (n_sites, n_features)."""

    counts: Floats
    means: Floats
    squares: Floats  # sums of squares about those means


@dataclass(frozen=True)
class TargetEffect:
    """A linear model of how the harmonised features depend on the target, within sites.

    It gives the mean and spread that training subjects of any mix of classes or values would have.
    """

    slopes: Floats  # (terms of the target, features)
    spread: Floats  # each feature's residual SD, given the site, the covariates and the target

    @classmethod
    def fit(cls, chunks: Chunks, sites: Ints, covariates: Floats, terms: Floats) -> Self:
        """Regress each feature on the target and the covariates, within sites.

        Parameters
        ----------
        chunks : iterable of (str, ndarray of shape (n_subjects, n_chunk_features))
            The harmonised features, each chunk with the name of its source.
        sites : int array of shape (n_subjects,)
            Each subject's site, counted from 0.
        covariates : ndarray of shape (n_subjects, n_covariates)
            The confounds whose effects ComBat keeps.
        terms : ndarray of shape (n_subjects, n_terms)
            The target as regressors: its value, or an indicator of each class but the first.
        """
        at_site = sites == np.arange(sites.max() + 1)[:, None]
        regressors = np.hstack([covariates, terms])
        parts = [_regress(values, at_site, regressors) for _, values in chunks]
        slopes, counts, _, squares = map(np.hstack, zip(*parts, strict=True))
        # The slopes' degrees of freedom stay in, since their errors add as much to `spread_among`.
        freedom = np.maximum(counts - 1, 0).sum(axis=0)
        spread = np.sqrt(squares.sum(axis=0) / np.maximum(freedom, 1))
        return cls(slopes[covariates.shape[1] :], spread)

    def spread_among(self, terms: Floats) -> Floats:
        """Return each feature's expected SD among subjects with these target ``terms``."""
        covariance = np.atleast_2d(np.cov(terms, rowvar=False))
        explained = (self.slopes * (covariance @ self.slopes)).sum(axis=0)
        return np.asarray(np.sqrt(self.spread**2 + np.maximum(explained, 0.0)))

    def pick(self, positions: Sequence[int]) -> Self:
        """Return the target's effect on only the features at these positions."""
        return type(self)(self.slopes[:, list(positions)], self.spread[list(positions)])


@dataclass(frozen=True)
class Combat:
    """A fitted ComBat transform, which removes each site's mean and spread from the features.

    Attributes
    ----------
    centre : ndarray of shape (n_features,)
        Each feature's intercept, averaged over the training subjects' sites.
    slopes : ndarray of shape (n_covariates, n_features)
        The covariates' effects, which are kept.
    spread : ndarray of shape (n_features,)
        The pooled residual SD. It is NaN for a feature that had no values, which is left as it is.
    shift, scale : ndarray of shape (n_sites, n_features)
        What is subtracted from each site's residuals, and what they are then multiplied by.
    """

    centre: Floats
    slopes: Floats
    spread: Floats
    shift: Floats
    scale: Floats

    @classmethod
    def fit(
        cls, chunks: Chunks, sites: Ints, covariates: Floats, exact_means: bool = False
    ) -> Self:
        """Estimate the covariates' effects and each site's shift and scale from training subjects.

        Parameters
        ----------
        chunks : iterable of (str, ndarray of shape (n_subjects, n_chunk_features))
            The features, each chunk with the name of its source. Each source has its own priors.
        sites : int array of shape (n_subjects,)
            Each subject's site, counted from 0.
        covariates : ndarray of shape (n_subjects, n_covariates)
            The terms whose effects are kept, without an intercept.
        exact_means : bool
            Whether to remove the sites' means in full, so that only their spreads are shrunk.

        Returns
        -------
        Combat
            The fitted transform.
        """
        at_site = sites == np.arange(sites.max() + 1)[:, None]
        sources: list[str] = []
        parts = []
        for source, values in chunks:
            sources += [source] * values.shape[1]
            parts.append(_regress(values, at_site, covariates))
        slopes, counts, means, squares = map(np.hstack, zip(*parts, strict=True))
        n_values = np.maximum(counts.sum(axis=0), 1)
        centre = (counts * means).sum(axis=0) / n_values
        spread = np.sqrt(squares.sum(axis=0) / n_values)
        spread[spread <= _ROUNDING * np.abs(means).max(axis=0)] = 0.0
        spread[~counts.any(axis=0)] = np.nan
        moments = _Moments(counts, means - centre, squares)
        shift, scale = _site_effects(moments, spread, sources)
        if exact_means:
            shift = np.where(counts > 0, moments.means, shift)
        return cls(centre, slopes, spread, shift, scale)

    def with_site(self, chunks: Chunks, covariates: Floats) -> Self:
        """Return the transform with one more site, estimated from that site's own subjects.

        ``chunks`` and ``covariates`` are of those subjects, as in `fit`. They are assumed to have
        the training cohort's mix of classes or values.
        """
        moments, sources = self._moments(chunks, covariates)
        return self._with_new_site(*_site_effects(moments, self.spread, sources))

    def with_matched_site(
        self, chunks: Chunks, covariates: Floats, effect: TargetEffect, terms: Floats
    ) -> Self:
        """Return the transform with one more site, allowing for its mix of classes or values.

        The site gets the mean and spread that training subjects of the same mix would have.

        Parameters
        ----------
        chunks, covariates
            The features and covariates of the new site's subjects, as in `fit`.
        effect : TargetEffect
            How the features depended on the target in training.
        terms : ndarray of shape (n_subjects, n_terms)
            Those subjects' target, minus what training expects of them. Only the mean and
            covariance are used. Scales from each subject's own residual would be largest for the
            features that happen to agree with the labels, and so flatter the scores.
        """
        moments, sources = self._moments(chunks, covariates)
        spread = effect.spread_among(terms)
        spread[~(spread > np.sqrt(_ROUNDING) * self.spread)] = 0.0  # These are only shifted.
        # The means are taken as they are, so only the spreads about them are shrunk.
        _, scale = _site_effects(moments._replace(means=0 * moments.means), spread, sources)
        wanted_means = terms.mean(axis=0) @ effect.slopes
        is_harmonised = (moments.counts > 0) & ~np.isnan(self.spread)
        shift = np.where(is_harmonised, moments.means - wanted_means / scale, 0.0)
        return self._with_new_site(shift, scale)

    def _moments(self, chunks: Chunks, covariates: Floats) -> tuple[_Moments, list[str]]:
        """Return the moments of a new site's residuals, and the name of each feature's source."""
        sources: list[str] = []
        parts = []
        one_site = np.ones((1, len(covariates)), bool)
        no_covariates = covariates[:, :0]
        for source, values in chunks:
            columns = slice(len(sources), len(sources) + values.shape[1])
            sources += [source] * values.shape[1]
            parts.append(
                _regress(values - self._expected(covariates, columns), one_site, no_covariates)
            )
        _, *moments = map(np.hstack, zip(*parts, strict=True))
        return _Moments(*moments), sources

    def _with_new_site(self, shift: Floats, scale: Floats) -> Self:
        """Return the transform with a last row added to its ``shift`` and ``scale``."""
        return replace(
            self, shift=np.vstack([self.shift, shift]), scale=np.vstack([self.scale, scale])
        )

    def apply(
        self, values: Floats, sites: Ints, covariates: Floats, columns: slice = slice(None)
    ) -> Floats:
        """Remove the sites' effects from some subjects' features. No row affects another.

        Parameters
        ----------
        values : ndarray of shape (n_subjects, n_chunk_features)
            The features to harmonise.
        sites : int array of shape (n_subjects,)
            Each subject's site, as a row of ``shift``.
        covariates : ndarray of shape (n_subjects, n_covariates)
            The terms whose effects are kept.
        columns : slice
            The range of the fitted features that ``values`` holds; all of them by default.

        Returns
        -------
        ndarray of shape (n_subjects, n_chunk_features)
            The harmonised values, in float64.
        """
        scale = self.scale[:, columns]
        # This equals (x - expected - shift) * scale + expected, but is exact where the scale is 1.
        harmonised: Floats = values * scale[sites]
        harmonised += (self.centre[columns] * (1 - scale) - self.shift[:, columns] * scale)[sites]
        if covariates.size:
            harmonised += (covariates @ self.slopes[:, columns]) * (1 - scale)[sites]
        return harmonised

    def pick(self, positions: Sequence[int]) -> Self:
        """Return the transform for only the features at these positions."""
        return type(self)(*(values[..., list(positions)] for values in vars(self).values()))

    def _expected(self, covariates: Floats, columns: slice) -> Floats:
        """Return the values of a range of features that the covariates predict, with no site."""
        return self.centre[columns] + covariates @ self.slopes[:, columns]


def _missing_patterns(values: Floats) -> Iterator[tuple[Bools | slice, Ints | slice]]:
    """Yield an index of (subjects, features) for each pattern of missing values.

    The features are those that share the pattern, and the subjects are those who have their values.
    """
    if not np.isnan(values.sum()):
        yield slice(None), slice(None)
        return
    patterns, pattern_of_feature = np.unique(np.isnan(values), axis=1, return_inverse=True)
    for index, missing in enumerate(patterns.T):
        if not missing.all():
            yield ~missing, np.flatnonzero(pattern_of_feature.ravel() == index)


def _regress(values: Floats, at_site: Bools, covariates: Floats) -> list[Floats]:
    """Regress each feature on the covariates within sites, using the subjects who have a value.

    A covariate that varies only between sites gets no slope: its effect is the site's.

    Parameters
    ----------
    values : ndarray of shape (n_subjects, n_features)
        One chunk of the features, with NaN where missing.
    at_site : bool array of shape (n_sites, n_subjects)
        The subjects of each site.
    covariates : ndarray of shape (n_subjects, n_covariates)
        The regressors, without an intercept.

    Returns
    -------
    list of ndarray
        The slopes (n_covariates, n_features), and then the three arrays of `_Moments`.
    """
    slopes = np.zeros((covariates.shape[1], values.shape[1]))
    counts, means, squares = np.zeros((3, len(at_site), values.shape[1]))
    for rows, columns in _missing_patterns(values):
        indicators = at_site[:, rows] * 1.0
        sizes = indicators.sum(axis=1, keepdims=True)
        averaging = indicators / np.maximum(sizes, 1)
        residuals = values[rows][:, columns].astype(np.float64)
        site_means = averaging @ residuals
        covariate_means = averaging @ covariates[rows]
        residuals -= indicators.T @ site_means
        within = covariates[rows] - indicators.T @ covariate_means
        if np.abs(within).max(initial=0) > _ROUNDING * np.abs(covariates).max(initial=0):
            fitted_slopes = np.linalg.pinv(within, rcond=_ROUNDING) @ residuals
            slopes[:, columns] = fitted_slopes
            residuals -= within @ fitted_slopes
            site_means -= covariate_means @ fitted_slopes
        counts[:, columns] = sizes
        means[:, columns] = site_means
        squares[:, columns] = indicators @ np.square(residuals)
    return [slopes, counts, means, squares]


def _site_effects(
    moments: _Moments, spread: Floats, sources: Sequence[str]
) -> tuple[Floats, Floats]:
    """Return each site's empirical-Bayes shift and scale, both (n_sites, n_features).

    ``spread`` has each feature's pooled SD, and ``sources`` its source, within which the priors are
    shared. A feature that varies only between sites is just shifted.
    """
    shift = np.where((moments.counts > 0) & ~np.isnan(spread), moments.means, 0.0)
    variance = np.ones_like(shift)
    names = np.array(sources, object)
    for source in dict.fromkeys(sources):
        varying = np.flatnonzero((names == source) & (spread > 0))
        sd = spread[varying]
        for site, (counts, means, squares) in enumerate(zip(*moments, strict=True)):
            mean, variance[site, varying] = _shrink(
                counts[varying], means[varying] / sd, squares[varying] / sd**2
            )
            shift[site, varying] = mean * sd
    return shift, np.where(variance > _ROUNDING, variance, 1.0) ** -0.5


def _shrink(counts: Floats, means: Floats, squares: Floats) -> tuple[Floats, Floats]:
    """Return the empirical-Bayes mean and variance of each feature at one site.

    The arguments are the site's `_Moments` in pooled SDs, each of shape (n_features,). The normal
    prior on the means and the inverse-gamma prior on the variances are estimated across features.
    """
    has_variance = counts > 1
    variances = np.where(has_variance, squares / np.maximum(counts - 1, 1), 1.0)
    if has_variance.sum() < 2 or not variances[has_variance].any():
        # There is no prior to estimate.
        return np.where(counts > 0, means, 0.0), variances
    prior_mean = means[has_variance].mean()
    variance_of_means = means[has_variance].var(ddof=1)
    prior_variance = variances[has_variance].mean()
    variance_of_variances = variances[has_variance].var(ddof=1)
    # This is 1 / (2 (a - 1)) for the inverse gamma's shape a. Unlike a, it is always finite.
    data_weight = variance_of_variances / (variance_of_variances + prior_variance**2) / 2
    variances = np.maximum(variances, _ROUNDING)
    for _ in range(_MAX_ROUNDS):
        evidence = counts * variance_of_means
        shrunk_means = prior_mean + (means - prior_mean) * evidence / (evidence + variances)
        total_squares = squares + counts * (means - shrunk_means) ** 2
        previous = variances
        variances = (prior_variance + data_weight * total_squares) / (1 + data_weight * counts)
        if (np.abs(variances - previous) <= _ROUNDING * variances).all():
            break
    return shrunk_means, variances
