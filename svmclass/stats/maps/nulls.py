"""The null distributions of an effect's t statistics, by resampling residuals.

Each is right where another fails, so a p-value is the largest that they give.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from typing import cast

import numpy as np
from typing_extensions import override

from svmclass.arrays import Floats, Ints
from svmclass.stats.maps.effects import WITHIN, Effect, indicators
from svmclass.svm.solvers.statistics import signed_squares

Drawn = tuple[Floats, Floats]  # each (rows, resamples, n): for the values, and for their squares
_WIDTH = 256  # features, whose products then stay in cache


def _less_means(rows: Floats, sets: Ints) -> Floats:
    members = indicators(sets)
    return np.asarray(rows - (rows @ members / members.sum(axis=0)) @ members.T)


def _factors(rows: Floats, least: float = 1e-10) -> tuple[Floats, Floats]:
    """Mixtures, and the fewest orthonormal rows that they turn into these."""
    _, lengths, axes = np.linalg.svd(rows, full_matrices=False)
    axes = axes[lengths > least]
    return (rows @ axes.T).astype(np.float32), axes.astype(np.float32)


class Null(ABC):
    """A resample x has the variance ``weights @ x**2 - sum(signs * (directions @ x)**2)``.

    So one matrix product serves all the resamples.
    """

    def __init__(self, effect: Effect, seed: tuple[int, ...]) -> None:
        self.effect, self.seed = effect, (*seed, NULLS.index(type(self)))
        model = np.column_stack([effect.nuisance, effect.contrast])
        weighted = effect.weights[:, None] * model
        both = np.hstack([model, weighted - model @ (model.T @ weighted) / 2])
        basis, halves = np.linalg.qr(self._needed(both.T).T)
        first, second = np.split(halves, 2, axis=1)
        sizes, turned = np.linalg.eigh(first @ second.T + second @ first.T)
        kept = np.abs(sizes) > 1e-10 * effect.weights.max()
        directions = (basis @ turned[:, kept] * np.sqrt(np.abs(sizes[kept]))).T
        # Without confounds these rows are mixtures of one or two, which are all that is multiplied.
        self._mixing, self._rows = _factors(self._split(np.vstack([effect.contrast, directions])))
        self._signs = np.sign(sizes[kept], dtype=np.float32)
        # Likewise for the weights, of which a part is the same in every resample.
        whole, moving = self._weights_and_moving_part()
        self._still = (whole - moving).astype(np.float32)
        self._weighting, self._weights = _factors(moving, 1e-10 * effect.weights.max())

    def _weights_and_moving_part(self) -> tuple[Floats, Floats]:
        weights = self.effect.weights[None]
        return weights, 0 * weights

    def _needed(self, rows: Floats) -> Floats:
        """Less any part of them whose product with every resample is zero."""
        return rows

    def _split(self, rows: Floats) -> Floats:
        return rows

    @property
    def size(self) -> int:
        """How many values a resample's rows hold."""
        return int(self._rows.size + self._weights.size)

    def _generators(self, indices: range) -> Iterator[np.random.Generator]:
        return (np.random.default_rng([*self.seed, index]) for index in indices)

    @abstractmethod
    def draw(self, indices: range) -> Drawn:
        """The same, however the indices are split."""

    def prepared(self, residuals: Floats) -> tuple[Floats, Floats]:
        """What is resampled, and the scale (1 or classes, features) that it then gets."""
        return residuals, np.ones((1, residuals.shape[1]))

    def squares(self, drawn: Drawn, residuals: Floats) -> Iterator[tuple[int, Floats]]:
        """For ranges of features: the first, and each resample's t times its size."""
        values, scales = (one.astype(np.float32) for one in self.prepared(residuals))
        mixings = self._mixing.reshape(len(scales), -1, len(self._rows))
        least = cast(float, np.float32(self.effect.least_variance))
        for first in range(0, values.shape[1], _WIDTH):
            own, scale = values[:, first : first + _WIDTH], scales[:, first : first + _WIDTH]
            squared = own**2
            sums, squares = (
                (rows.reshape(-1, len(own)) @ powers).reshape(*rows.shape[:2], own.shape[1])
                for rows, powers in zip(drawn, (own, squared), strict=True)
            )
            mixing = np.tensordot(mixings, scale, (0, 0))
            work, found = np.empty((2, own.shape[1]), np.float32), np.empty_like(sums[0])
            still, shares = (
                (scale**2 * (self._still @ squared)).sum(0),
                self._weighting.T @ scale**2,
            )
            signed_squares(sums, mixing, still, squares, shares, self._signs, least, work, found)
            yield first, found


class Permuted(Null):
    """Freedman and Lane's: right where subjects are exchangeable, however skewed."""

    @override
    def _needed(self, rows: Floats) -> Floats:
        return _less_means(rows, self.effect.layers)

    @override
    def _weights_and_moving_part(self) -> tuple[Floats, Floats]:
        weights = self.effect.weights[None]
        return weights, _less_means(weights, self.effect.layers)

    def orders(self, indices: range) -> Ints:
        """(resamples, n): the row that each residual is moved to."""
        layers = self.effect.layers
        orders = np.empty((len(indices), layers.size), int)
        orders[:, layers.argsort(kind="stable")] = [
            np.argsort(layers + rng.random(layers.size)) for rng in self._generators(indices)
        ]
        return orders

    @override
    def draw(self, indices: range) -> Drawn:
        """Within layers."""
        orders = self.orders(indices)
        return self._rows.take(orders, axis=1), self._weights.take(orders, axis=1)


class Rescaled(Permuted):
    """Nearly right where two classes' errors have one skewed shape, and a spread each.

    The errors are standardised in their own class, and take the spread of the one that they join.
    """

    @override
    def _weights_and_moving_part(self) -> tuple[Floats, Floats]:
        effect = self.effect
        weights = effect.weights * np.array([~effect.higher, effect.higher])
        return weights, _less_means(weights, effect.layers)

    @override
    def _needed(self, rows: Floats) -> Floats:
        return rows

    @override
    def _split(self, rows: Floats) -> Floats:
        higher = self.effect.higher
        return _less_means(np.vstack([rows * ~higher, rows * higher]), self.effect.layers)

    @override
    def prepared(self, residuals: Floats) -> tuple[Floats, Floats]:
        """Those standardised errors, and the spreads."""
        effect, members = self.effect, indicators(self.effect.higher * 1)
        errors = residuals - np.outer(effect.contrast, effect.contrast @ residuals)
        errors /= np.sqrt(1 - effect.leverages)[:, None]
        sizes, squares = members.sum(axis=0), errors**2
        pooled, variances = squares.mean(axis=0), (members / sizes).T @ squares
        # In sparse features chance alone gives any ratio of spreads, and such resamples would
        # hide every effect. So the gap loses the share that chance would give it.
        chance = squares.var(axis=0) * (1 / sizes).sum()
        gap = np.maximum((variances[1] - variances[0]) ** 2, np.maximum(chance, 1e-24))
        spreads = np.sqrt(variances + (pooled - variances) * chance / gap)
        errors /= members @ np.maximum(spreads, 1e-6)
        return _less_means(errors.T, effect.layers).T, spreads


class Flipped(Null):
    """Right where errors are symmetric, whatever their variances follow."""

    @override
    def _needed(self, rows: Floats) -> Floats:
        units = self.effect.units
        return _less_means(rows, units) if units.max() + 1 < units.size else rows

    def flips(self, indices: range) -> Floats:
        """(resamples, n) of -1 and +1."""
        units = self.effect.units
        signs = [rng.choice([-1, 1], units.max() + 1) for rng in self._generators(indices)]
        return np.array(signs, np.float32).take(units, axis=1)

    @override
    def draw(self, indices: range) -> Drawn:
        """No weight moves."""
        flips = self.flips(indices)
        return self._rows[:, None] * flips, self._weights[:, None] * flips

    @override
    def prepared(self, residuals: Floats) -> tuple[Floats, Floats]:
        """Flips would take a real effect for unequal variances, unless t is robust to those.

        So an ordinary t flips the errors of the whole model, each as if it were left out (HC3).
        Those errors give a noisy scale, which only averages out over many features. With few, a
        real effect costs less than that noise, and the residuals are flipped as they are.
        """
        effect = self.effect
        if effect.is_robust or effect.has_few_features:
            return super().prepared(residuals)
        errors = residuals - np.outer(effect.contrast, effect.contrast @ residuals)
        errors /= 1 - effect.leverages[:, None]
        return super().prepared(errors - effect.nuisance @ (effect.nuisance.T @ errors))


NULLS: tuple[type[Null], ...] = (Permuted, Flipped, Rescaled)


def nulls_for(effect: Effect) -> tuple[type[Null], ...]:
    """Only classes that are compared between subjects or groups have a spread each."""
    return NULLS if effect.is_robust and effect.level != WITHIN else NULLS[:2]
