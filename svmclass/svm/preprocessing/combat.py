"""Parametric ComBat (Johnson et al., 2007; Fortin et al., 2018), a block of features at a time.

A feature's value is ``centre + covariates @ slopes``, plus a residual whose mean and spread depend
on the site. Each site's are shrunk towards those of the source's other features, and removed.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from svmclass.arrays import Bools, Floats, Ints

# Each source's name with (subjects, features), in the order of the features. NaN is missing.
Chunks = Iterable[tuple[str, Floats]]
_ROUNDING = 1e-10
_MAX_ROUNDS = 1000


class _Moments(NamedTuple):
    """Of the residuals at each site, (sites, features)."""

    counts: Floats
    means: Floats
    squares: Floats  # about those means


@dataclass(frozen=True)
class TargetEffect:
    """How harmonised features follow the target within sites.

    It gives the mean and spread that training subjects of any mix of classes or values would have.
    """

    slopes: Floats  # (terms of the target, features)
    spread: Floats  # the SD that is left, given the site, the covariates and the target

    @classmethod
    def fit(cls, blocks: Chunks, sites: Ints, covariates: Floats, terms: Floats) -> Self:
        """Regress each feature on the target's ``terms`` (subjects, terms), within ``sites``."""
        members = sites == np.arange(sites.max() + 1)[:, None]
        regressors = np.hstack([covariates, terms])
        parts = [_regress(values, members, regressors) for _, values in blocks]
        slopes, counts, _, squares = map(np.hstack, zip(*parts, strict=True))
        # The slopes' degrees of freedom stay in, since their errors add as much to `spread_among`.
        freedom = np.maximum(counts - 1, 0).sum(axis=0)
        spread = np.sqrt(squares.sum(axis=0) / np.maximum(freedom, 1))
        return cls(slopes[covariates.shape[1] :], spread)

    def spread_among(self, terms: Floats) -> Floats:
        """Return each feature's expected SD among subjects who have these terms."""
        covariance = np.atleast_2d(np.cov(terms, rowvar=False))
        explained = (self.slopes * (covariance @ self.slopes)).sum(axis=0)
        return np.asarray(np.sqrt(self.spread**2 + np.maximum(explained, 0.0)))

    def pick(self, positions: Sequence[int]) -> Self:
        """Return the effect on only these features."""
        return type(self)(self.slopes[:, list(positions)], self.spread[list(positions)])


@dataclass(frozen=True)
class Combat:
    """The fitted transform. Sites are the rows of ``shift`` and ``scale``."""

    centre: Floats
    slopes: Floats  # (covariates, features)
    spread: Floats  # the pooled SD; NaN for a feature that had no values, and is left as it is
    shift: Floats
    scale: Floats

    @classmethod
    def fit(
        cls, blocks: Chunks, sites: Ints, covariates: Floats, exact_means: bool = False
    ) -> Self:
        """``sites`` counts from 0. With ``exact_means``, only the spreads are shrunk."""
        members = sites == np.arange(sites.max() + 1)[:, None]
        sources, parts = list[str](), []
        for source, values in blocks:
            sources += [source] * values.shape[1]
            parts.append(_regress(values, members, covariates))
        slopes, counts, means, squares = map(np.hstack, zip(*parts, strict=True))
        known = np.maximum(counts.sum(axis=0), 1)
        centre, spread = (counts * means).sum(axis=0) / known, np.sqrt(squares.sum(axis=0) / known)
        spread[spread <= _ROUNDING * np.abs(means).max(axis=0)] = 0.0
        spread[~counts.any(axis=0)] = np.nan
        moments = _Moments(counts, means - centre, squares)
        shift, scale = _site_effects(moments, spread, sources)
        shift = np.where(counts > 0, moments.means, shift) if exact_means else shift
        return cls(centre, slopes, spread, shift, scale)

    def with_site(self, blocks: Chunks, covariates: Floats) -> Self:
        """Add a last site, whose subjects are taken to have the training cohort's mix."""
        moments, sources = self._moments(blocks, covariates)
        return self._with_last(*_site_effects(moments, self.spread, sources))

    def with_matched_site(
        self, blocks: Chunks, covariates: Floats, effect: TargetEffect, terms: Floats
    ) -> Self:
        """Add a last site, brought to the mean and spread that training has for its own mix.

        ``terms`` are its subjects' target, less what training expects of them. Only their mean and
        covariance are used. Scales from each subject's own residual would be largest for the
        features that happen to agree with the labels, and so flatter the scores.
        """
        moments, sources = self._moments(blocks, covariates)
        spread = effect.spread_among(terms)
        spread[~(spread > np.sqrt(_ROUNDING) * self.spread)] = 0.0  # these are only shifted
        # The means are taken as they are, so only the spreads about them are shrunk.
        _, scale = _site_effects(moments._replace(means=0 * moments.means), spread, sources)
        wanted = terms.mean(axis=0) @ effect.slopes
        is_harmonised = (moments.counts > 0) & ~np.isnan(self.spread)
        return self._with_last(np.where(is_harmonised, moments.means - wanted / scale, 0.0), scale)

    def _moments(self, blocks: Chunks, covariates: Floats) -> tuple[_Moments, list[str]]:
        """Return the moments of one site's residuals, and each feature's source."""
        sources, parts = list[str](), []
        everyone, none = np.ones((1, len(covariates)), bool), covariates[:, :0]
        for source, values in blocks:
            columns = slice(len(sources), len(sources) + values.shape[1])
            sources += [source] * values.shape[1]
            parts.append(_regress(values - self._expected(covariates, columns), everyone, none))
        _, *moments = map(np.hstack, zip(*parts, strict=True))
        return _Moments(*moments), sources

    def _with_last(self, shift: Floats, scale: Floats) -> Self:
        return replace(
            self, shift=np.vstack([self.shift, shift]), scale=np.vstack([self.scale, scale])
        )

    def apply(
        self, values: Floats, sites: Ints, covariates: Floats, columns: slice = slice(None)
    ) -> Floats:
        """Harmonised values of these ``columns``, in float64. No row affects another."""
        scale = self.scale[:, columns]
        # As (x - expected - shift) * scale + expected, but exact where the scale is 1.
        harmonised: Floats = values * scale[sites]
        harmonised += (self.centre[columns] * (1 - scale) - self.shift[:, columns] * scale)[sites]
        if covariates.size:
            harmonised += (covariates @ self.slopes[:, columns]) * (1 - scale)[sites]
        return harmonised

    def pick(self, positions: Sequence[int]) -> Self:
        """For only these features."""
        return type(self)(*(values[..., list(positions)] for values in vars(self).values()))

    def _expected(self, covariates: Floats, columns: slice) -> Floats:
        return self.centre[columns] + covariates @ self.slopes[:, columns]


def _alike_in_gaps(values: Floats) -> Iterator[tuple[Bools | slice, Ints | slice]]:
    """The subjects with values, for each set of features that lack the same ones."""
    if not np.isnan(values.sum()):
        yield slice(None), slice(None)
        return
    patterns, which = np.unique(np.isnan(values), axis=1, return_inverse=True)
    for index, missing in enumerate(patterns.T):
        if not missing.all():
            yield ~missing, np.flatnonzero(which.ravel() == index)


def _regress(values: Floats, members: Bools, covariates: Floats) -> list[Floats]:
    """Each feature's slopes within sites, and then its `_Moments`, on the values that it has.

    A covariate that varies only between sites gets no slope: its effect is the site's.
    """
    slopes = np.zeros((covariates.shape[1], values.shape[1]))
    counts, means, squares = np.zeros((3, len(members), values.shape[1]))
    for rows, columns in _alike_in_gaps(values):
        inside = members[:, rows] * 1.0
        counts[:, columns] = sizes = inside.sum(axis=1, keepdims=True)
        averaging = inside / np.maximum(sizes, 1)
        residuals = values[rows][:, columns].astype(np.float64)
        site_means, typical = averaging @ residuals, averaging @ covariates[rows]
        residuals -= inside.T @ site_means
        within = covariates[rows] - inside.T @ typical
        if np.abs(within).max(initial=0) > _ROUNDING * np.abs(covariates).max(initial=0):
            slopes[:, columns] = found = np.linalg.pinv(within, rcond=_ROUNDING) @ residuals
            residuals -= within @ found
            site_means -= typical @ found
        means[:, columns], squares[:, columns] = site_means, inside @ np.square(residuals)
    return [slopes, counts, means, squares]


def _site_effects(
    moments: _Moments, spread: Floats, sources: Sequence[str]
) -> tuple[Floats, Floats]:
    """Each site's shift and scale. A feature that varies only between sites is just shifted."""
    shift = np.where((moments.counts > 0) & ~np.isnan(spread), moments.means, 0.0)
    variance, names = np.ones_like(shift), np.array(sources, object)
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
    """One site's posterior means and variances, of features in pooled SDs."""
    informed = counts > 1
    variances = np.where(informed, squares / np.maximum(counts - 1, 1), 1.0)
    if informed.sum() < 2 or not variances[informed].any():  # there is no prior to estimate
        return np.where(counts > 0, means, 0.0), variances
    usual_mean, between = means[informed].mean(), means[informed].var(ddof=1)
    usual, scatter = variances[informed].mean(), variances[informed].var(ddof=1)
    doubt = scatter / (scatter + usual**2) / 2  # 1 / 2(a - 1) of the inverse gamma: finite always
    variances = np.maximum(variances, _ROUNDING)
    for _ in range(_MAX_ROUNDS):
        shrunk = usual_mean + (means - usual_mean) * (counts * between) / (
            counts * between + variances
        )
        total = squares + counts * (means - shrunk) ** 2
        before, variances = variances, (usual + doubt * total) / (1 + doubt * counts)
        if (np.abs(variances - before) <= _ROUNDING * variances).all():
            break
    return shrunk, variances
