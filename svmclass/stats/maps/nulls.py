"""The null distributions of an effect's t statistics, by resampling residuals.

Each is valid where another fails, so a p-value is the largest that they give.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from typing import cast

import numpy as np
from typing_extensions import override

from svmclass.arrays import Floats, Ints
from svmclass.stats.maps.effects import WITHIN, Effect, indicators
from svmclass.svm.solvers.statistics import signed_squares

# A batch of resamples, as two arrays (n_vectors, n_resamples, n_rows). The first multiplies the
# residuals, and the second their squares.
Drawn = tuple[Floats, Floats]


def _centre_within(vectors: Floats, sets: Ints) -> Floats:
    """Subtract from each vector (n_vectors, n_rows) its mean within each set of rows."""
    members = indicators(sets)
    return np.asarray(vectors - (vectors @ members / members.sum(axis=0)) @ members.T)


def _factorise(vectors: Floats, tolerance: float = 1e-10) -> tuple[Floats, Floats]:
    """Return ``mixing`` and the fewest orthonormal ``axes`` with ``mixing @ axes == vectors``."""
    _, lengths, axes = np.linalg.svd(vectors, full_matrices=False)
    axes = axes[lengths > tolerance]
    return (vectors @ axes.T).astype(np.float32), axes.astype(np.float32)


def _products(vectors: Floats, values: Floats) -> Floats:
    """Multiply (n_vectors, n_resamples, n_rows) by (n_rows, n_features) in one matrix product."""
    flat = vectors.reshape(-1, len(values)) @ values
    return flat.reshape(*vectors.shape[:2], values.shape[1])


class Null(ABC):
    """The base class of the ways to resample residuals under the null hypothesis.

    The estimate from a resample x has the variance ``weights @ x**2 - sum(signs * (directions @
    x)**2)``. So the few vectors in that formula are resampled in place of the many features, and
    one matrix product serves all the resamples.

    Parameters
    ----------
    effect : Effect
        The test whose t statistics are resampled.
    seed : tuple of int
        Seeds the resamples. Each subclass draws its own.
    """

    def __init__(self, effect: Effect, seed: tuple[int, ...]) -> None:
        self.effect = effect
        self.seed = (*seed, NULLS.index(type(self)))
        model = np.column_stack([effect.nuisance, effect.contrast])
        weighted = effect.weights[:, None] * model
        # Refitting the model takes a quadratic form of low rank off the variance. Its
        # eigenvectors are the directions.
        both = np.hstack([model, weighted - model @ (model.T @ weighted) / 2])
        basis, halves = np.linalg.qr(self._without_null_part(both.T).T)
        first, second = np.split(halves, 2, axis=1)
        eigenvalues, eigenvectors = np.linalg.eigh(first @ second.T + second @ first.T)
        kept = np.abs(eigenvalues) > 1e-10 * effect.weights.max()
        directions = (basis @ eigenvectors[:, kept] * np.sqrt(np.abs(eigenvalues[kept]))).T
        # Without confounds these vectors are mixtures of one or two, and only those are multiplied.
        vectors = self._split_by_class(np.vstack([effect.contrast, directions]))
        self._mixing, self._rows = _factorise(vectors)
        self._signs = np.sign(eigenvalues[kept], dtype=np.float32)
        # The weights are factorised too, apart from what is the same in every resample.
        weights, moving = self._weights_and_moving_part()
        self._fixed_weights = (weights - moving).astype(np.float32)
        self._weighting, self._weights = _factorise(moving, 1e-10 * effect.weights.max())

    def _weights_and_moving_part(self) -> tuple[Floats, Floats]:
        """Return each row's weight in the variance of the estimated effect, and a part of it.

        That part is what must be recomputed for each resample; the rest of the weight is the same
        in all of them. Both have the shape (1, n_rows), or (2, n_rows) where each class's residuals
        keep their own spread.
        """
        weights = self.effect.weights[None]
        return weights, 0 * weights

    def _without_null_part(self, vectors: Floats) -> Floats:
        """Remove from each vector any part whose product with every resample is zero."""
        return vectors

    def _split_by_class(self, vectors: Floats) -> Floats:
        """Return the contrast and the directions, (n_vectors, n_rows), unchanged.

        A subclass in which each class's residuals keep their own spread returns two rows for each
        vector instead, one for each class, so that the classes can be scaled apart.
        """
        return vectors

    @property
    def size(self) -> int:
        """The number of values that `draw` returns for each resample."""
        return int(self._rows.size + self._weights.size)

    def _generators(self, indices: range) -> Iterator[np.random.Generator]:
        return (np.random.default_rng([*self.seed, index]) for index in indices)

    @abstractmethod
    def draw(self, indices: range) -> Drawn:
        """Draw the resamples with these indices. Each is the same in whichever batch it is drawn.

        Returns two arrays (n_vectors, n_resamples, n_rows), for `squares`.
        """

    def prepared(self, residuals: Floats) -> tuple[Floats, Floats]:
        """Return the values to resample, and the scale that they get after resampling.

        The values have the shape of ``residuals``, (n_rows, n_features). The scales have the shape
        (1, n_features), or (2, n_features) if each class has its own.
        """
        return residuals, np.ones((1, residuals.shape[1]))

    def squares(self, drawn: Drawn, residuals: Floats) -> Floats:
        """Return the resamples' signed squares of t, ``t * abs(t)``, in float32.

        ``drawn`` is a batch of resamples from `draw`, and ``residuals`` (n_rows, n_features) come
        from `Effect.residuals`. The result has the shape (n_resamples, n_features).
        """
        values, scales = (array.astype(np.float32) for array in self.prepared(residuals))
        mixings = self._mixing.reshape(len(scales), -1, len(self._rows))
        squared = values**2
        sums = _products(drawn[0], values)
        signed: Floats = np.empty_like(sums[0])
        signed_squares(
            sums=sums,
            mixing=np.tensordot(mixings, scales, (0, 0)),
            fixed_variance=(scales**2 * (self._fixed_weights @ squared)).sum(0),
            squares=_products(drawn[1], squared),
            scales=self._weighting.T @ scales**2,
            signs=self._signs,
            min_variance=cast(float, np.float32(self.effect.min_variance)),
            work=np.empty((2, values.shape[1]), np.float32),
            out=signed,
        )
        return signed


class Permuted(Null):
    """Freedman and Lane's null, which permutes the residuals within layers.

    It is valid where subjects are exchangeable, however skewed their errors are.
    """

    @override
    def _without_null_part(self, vectors: Floats) -> Floats:
        return _centre_within(vectors, self.effect.layers)

    @override
    def _weights_and_moving_part(self) -> tuple[Floats, Floats]:
        weights = self.effect.weights[None]
        return weights, _centre_within(weights, self.effect.layers)

    def orders(self, indices: range) -> Ints:
        """Return the row that each residual moves to in each resample, (n_resamples, n_rows)."""
        layers = self.effect.layers
        orders = np.empty((len(indices), layers.size), int)
        orders[:, layers.argsort(kind="stable")] = [
            np.argsort(layers + rng.random(layers.size)) for rng in self._generators(indices)
        ]
        return orders

    @override
    def draw(self, indices: range) -> Drawn:
        orders = self.orders(indices)
        return self._rows.take(orders, axis=1), self._weights.take(orders, axis=1)


class Rescaled(Permuted):
    """A permutation null for two classes whose errors have one skewed shape but unequal spreads.

    The errors are standardised in their own class, and take the spread of the one that they join.
    That is only approximately valid.
    """

    @override
    def _weights_and_moving_part(self) -> tuple[Floats, Floats]:
        effect = self.effect
        weights = effect.weights * np.array([~effect.higher, effect.higher])
        return weights, _centre_within(weights, effect.layers)

    @override
    def _without_null_part(self, vectors: Floats) -> Floats:
        return vectors

    @override
    def _split_by_class(self, vectors: Floats) -> Floats:
        higher = self.effect.higher
        return _centre_within(np.vstack([vectors * ~higher, vectors * higher]), self.effect.layers)

    @override
    def prepared(self, residuals: Floats) -> tuple[Floats, Floats]:
        effect = self.effect
        members = indicators(self.effect.higher * 1)
        errors = residuals - np.outer(effect.contrast, effect.contrast @ residuals)
        errors /= np.sqrt(1 - effect.leverages)[:, None]
        sizes = members.sum(axis=0)
        squares = errors**2
        pooled = squares.mean(axis=0)
        variances = (members / sizes).T @ squares
        # In sparse features chance alone gives any ratio of spreads, and such resamples would
        # hide every effect. So the variances' difference loses the share that chance would give.
        chance = squares.var(axis=0) * (1 / sizes).sum()
        squared_difference = np.maximum(
            (variances[1] - variances[0]) ** 2, np.maximum(chance, 1e-24)
        )
        spreads = np.sqrt(variances + (pooled - variances) * chance / squared_difference)
        errors /= members @ np.maximum(spreads, 1e-6)
        return _centre_within(errors.T, effect.layers).T, spreads


class Flipped(Null):
    """The sign-flipping null, which is valid for symmetric errors with any unequal variances."""

    @override
    def _without_null_part(self, vectors: Floats) -> Floats:
        units = self.effect.units
        return _centre_within(vectors, units) if units.max() + 1 < units.size else vectors

    def flips(self, indices: range) -> Floats:
        """Return each row's sign, -1 or +1, in each resample, of shape (n_resamples, n_rows)."""
        units = self.effect.units
        signs = [rng.choice([-1, 1], units.max() + 1) for rng in self._generators(indices)]
        return np.array(signs, np.float32).take(units, axis=1)

    @override
    def draw(self, indices: range) -> Drawn:
        flips = self.flips(indices)
        return self._rows[:, None] * flips, self._weights[:, None] * flips

    @override
    def prepared(self, residuals: Floats) -> tuple[Floats, Floats]:
        """Return the values whose signs are flipped, with a scale of one.

        Flips would take a real effect for unequal variances, unless t is robust to those. So an
        ordinary t flips the errors of the whole model, each as if it were left out (HC3). Those
        errors give a noisy scale, which only averages out over many features. With few, a real
        effect costs less than that noise, and the residuals are flipped as they are.
        """
        effect = self.effect
        if effect.is_robust or effect.has_few_features:
            return super().prepared(residuals)
        errors = residuals - np.outer(effect.contrast, effect.contrast @ residuals)
        errors /= 1 - effect.leverages[:, None]
        return super().prepared(errors - effect.nuisance @ (effect.nuisance.T @ errors))


NULLS: tuple[type[Null], ...] = (Permuted, Flipped, Rescaled)


def nulls_for(effect: Effect) -> tuple[type[Null], ...]:
    """Return the kinds of null distribution that an effect is tested against.

    `Rescaled` applies only to classes that are compared between subjects or groups, since only they
    have a spread each.
    """
    return NULLS if effect.is_robust and effect.level != WITHIN else NULLS[:2]
