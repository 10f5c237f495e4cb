"""A correction that shrinks t statistics on the side where skewed errors lengthen their tail.

Where the estimate of an effect is skewed to the right, a low estimate comes with a low variance, so
t has a long tail to the left, and the other way round. No resampling of the residuals repeats that.
Nor can a feature's own skew correct it, because the samples that mislead are those that happen to
lack their outliers. So the skew is estimated from all the features of a source together.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import sparse

from svmclass.arrays import Floats
from svmclass.stats.maps.effects import Effect

# How much t is shrunk for each unit of the estimate's skewness. It was set by simulation.
SHRINKAGE = 1.5
# How much a searchlight's z is shrunk for each unit of squared skewness. It was set likewise.
LOCAL_SHRINKAGE = 6.0
_STREAM = 7  # It keeps these random numbers apart from others with the same seed.
# The number of patterns of signs, and the minimum number of flipped features in a source.
_FLIPS = 256
# The floor on an estimate's variance, where the residuals have a mean square of 1.
_MIN_VARIANCE = 1e-6


@dataclass(frozen=True)
class FeatureSkews:
    """The skewness of each feature's estimated effect. Features with no errors are left out."""

    observed: Floats
    noise: Floats  # This is the mean square that the skewness would have for symmetric errors.


class SkewEstimator:
    """A tool that measures the skewness of one effect's estimate, a chunk of features at a time."""

    def __init__(self, effect: Effect, seed: int) -> None:
        self._effect = effect
        self._model = np.column_stack([effect.nuisance, effect.contrast])
        # Rows that are flipped together are not independent, so their terms are added first.
        rows = np.arange(effect.units.size)
        weights = effect.contrast / np.sqrt(1 - effect.leverages)
        self._terms = sparse.csr_array((weights, (effect.units, rows)))
        rng = np.random.default_rng([seed, _STREAM])
        self._signs = rng.choice([-1.0, 1.0], (effect.units.max() + 1, _FLIPS))[effect.units]

    def measure(self, residuals: Floats, first: int, source_size: int) -> FeatureSkews:
        """Return the skewness of the estimated effect in each feature of a chunk.

        The noise is found by flipping the errors' signs and fitting the model again. Once for each
        feature is enough in an image, and a source of few features takes more.

        Parameters
        ----------
        residuals : array of shape (n_rows, n_features)
            The chunk, from `Effect.residuals`.
        first : int
            The position of the chunk's first feature, which picks the patterns of signs.
        source_size : int
            The number of features in the chunk's source.

        Returns
        -------
        FeatureSkews
        """
        errors = self._errors(residuals)
        observed, has_errors = self._skewness(errors)
        # Fitting again shrinks each error by its leverage, which this undoes beforehand.
        errors /= 1 - self._effect.leverages[:, None]
        positions = first + np.arange(errors.shape[1])
        repeats = math.ceil(_FLIPS / source_size)
        noise = np.zeros(positions.size)
        for repeat in range(repeats):
            signs = self._signs[:, (positions * repeats + repeat) % _FLIPS]
            flipped, _ = self._skewness(self._errors(errors * signs))
            noise += flipped**2 / repeats
        return FeatureSkews(observed[has_errors], noise[has_errors])

    def _errors(self, values: Floats) -> Floats:
        """Return the residuals of ``values`` (n_rows, n_features) under the whole model."""
        return np.asarray(values - self._model @ (self._model.T @ values))

    def _skewness(self, errors: Floats) -> tuple[Floats, np.ndarray]:
        """Return each estimate's skewness, and whether it has the variance to have one."""
        terms = self._terms @ errors
        squares = terms * terms
        variances = squares.sum(axis=0)
        third_moments = np.einsum("ij,ij->j", squares, terms)
        skewness = third_moments / np.maximum(variances, _MIN_VARIANCE) ** 1.5
        return skewness, variances > _MIN_VARIANCE


@dataclass(frozen=True)
class SourceSkew:
    """The mean skewness of a source's estimates, and how far one feature's may lie from it."""

    mean: float
    spread: float

    @classmethod
    def pooled(cls, chunks: Sequence[FeatureSkews]) -> Self:
        """Estimate a source's mean skewness, and its spread, from all its chunks of features."""
        observed = np.concatenate([chunk.observed for chunk in chunks])
        if not observed.size:
            return cls(0.0, 0.0)
        noise = np.concatenate([chunk.noise for chunk in chunks]).mean()
        # Skews of both signs cancel in the mean, but show as more variance than noise gives.
        between_features = max(observed.var() - noise, 0.0)
        # A few features say little of their skew. So two standard errors of the mean are added,
        # up to the noise of a single feature.
        uncertainty = noise * min(2**2 / observed.size, 1.0)
        return cls(float(observed.mean()), float(np.sqrt(between_features + uncertainty)))

    def shrink(self, t: Floats) -> Floats:
        """Return t statistics shrunk for the skew. Each keeps its sign, and none grows."""
        against = np.maximum(self.spread - np.sign(t) * self.mean, 0.0)
        return np.asarray(t / (1 + SHRINKAGE * against))

    def shrink_local(self, z: Floats) -> Floats:
        """Return a searchlight's z-scores shrunk for the skew.

        Its statistic sums squared effects, so a skew of either sign inflates it, by its square.
        It is never shrunk more than a t statistic would be.
        """
        skew = abs(self.mean) + self.spread
        return np.asarray(z / (1 + min(LOCAL_SHRINKAGE * skew**2, SHRINKAGE * skew)))
