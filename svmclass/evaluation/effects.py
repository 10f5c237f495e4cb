"""Each feature's t statistic for one effect given the confounds, and its null distributions.

Both nulls resample the residuals of the confounds (Freedman and Lane). Permuting them is right
where subjects are exchangeable, however skewed. Flipping their signs is right where errors are
symmetric, however unequal their variances. Each fails in the other's case, so a p-value is the
larger of the two.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import sparse

from svmclass.arrays import Bools, Floats, Ints
from svmclass.kernels.confounds import centred_basis
from svmclass.selection.subsets import numbered

SUBJECTS, BETWEEN, WITHIN = "subjects", "group means", "within groups"
_LEAST_TO_FLIP = 12  # groups: fewer have too few patterns of signs
_LEAST_VARIANCE = 1e-6  # of that without the effect, below which float32 has no digits
_PRODUCT_VALUES = 2_000_000


def _indicators(codes: Ints) -> Floats:
    return np.asarray(codes[:, None] == np.unique(codes), float)


@dataclass(frozen=True)
class Effect:
    """The test of one regressor. Its rows are subjects, or the means of their groups."""

    level: str
    averaging: sparse.csr_array  # (rows, subjects)
    nuisance: Floats  # (rows, q), orthonormal
    contrast: Floats  # the unit vector that the regressor adds to those; zero if it adds none
    weights: Floats  # of the squared residuals, in the contrast's variance
    leverages: Floats | None  # unless that variance is robust
    layers: Ints  # rows are permuted within these
    units: Ints  # and flipped together in these

    @classmethod
    def of(
        cls,
        members: Bools,
        values: Floats,
        covariates: Floats,
        layers: Ints,
        groups: np.ndarray | None,
        robust: bool,
    ) -> Self:
        """``values`` are of ``members``, and the other arrays of everyone.

        Groups are averaged, unless the values differ more within groups than between them.
        ``robust`` takes the HC2 variance, which without covariates is Welch's.
        """
        subjects, layers = np.flatnonzero(members), numbered(layers[members], values.size)
        blocks = numbered(None if groups is None else groups[members], values.size)
        sizes, rows = np.bincount(blocks), numbered(None, values.size)
        terms = np.column_stack([covariates[members], _indicators(layers)])
        if (np.bincount(blocks, values) / sizes)[blocks].var() >= values.var() / 2:
            level, rows = SUBJECTS if sizes.max() == 1 else BETWEEN, blocks
            own = sparse.csr_array((1 / sizes[blocks], (blocks, np.arange(blocks.size))))
            values, terms, units = own @ values, own @ terms, numbered(None, sizes.size)
            # A group that lies in several layers is exchangeable only with those that do so too.
            spanned = own @ _indicators(layers) > 0
            layers = np.unique(spanned, axis=0, return_inverse=True)[1].ravel()
        else:
            level, layers = WITHIN, numbered(blocks * blocks.size + layers, blocks.size)
            units = blocks if sizes.size >= _LEAST_TO_FLIP else rows
        basis = centred_basis(np.column_stack([terms, _indicators(layers)]))
        nuisance = np.column_stack([np.full(len(basis), len(basis) ** -0.5), basis])
        contrast = values - nuisance @ (values @ nuisance)
        freedom = len(basis) - nuisance.shape[1] - 1
        is_free = freedom > 0 and np.linalg.norm(contrast) > 1e-8 * np.linalg.norm(values)
        contrast = contrast / np.linalg.norm(contrast) if is_free else 0 * contrast
        left = np.maximum(1 - (nuisance**2).sum(axis=1) - contrast**2, 1e-9)
        weights = contrast**2 / left if robust else np.full(contrast.size, 1 / max(freedom, 1))
        shares = 1 / np.bincount(rows)[rows]
        averaging = sparse.csr_array((shares, (rows, subjects)), (rows.max() + 1, members.size))
        leverages = None if robust else 1 - left
        return cls(level, averaging, nuisance, contrast, weights, leverages, layers, units)

    @property
    def is_defined(self) -> bool:
        """Whether the confounds leave anything of the regressor."""
        return bool(self.contrast.any())

    @property
    def freedom(self) -> int:
        """Of the residuals."""
        return max(self.contrast.size - self.nuisance.shape[1] - 1, 1)

    def residuals(self, features: Floats) -> Floats:
        """(rows, features), each with a mean square of 1, or 0 where the confounds explain it."""
        values = self.averaging @ features.astype(np.float64)
        values -= values[0].copy()  # so that a constant is exactly zero
        before = np.einsum("ij,ij->j", values, values)
        values -= self.nuisance @ (self.nuisance.T @ values)
        after = np.einsum("ij,ij->j", values, values)
        return np.asarray(
            values / np.sqrt(np.where(after > 1e-12 * before, after / len(values), np.inf))
        )

    def to_flip(self, residuals: Floats) -> Floats:
        """Flips would take a real effect for unequal variances, unless t is robust to those.

        So an ordinary t flips the errors of the whole model, each as if it were left out (HC3).
        """
        if self.leverages is None:
            return residuals
        errors = residuals - np.outer(self.contrast, self.contrast @ residuals)
        errors /= 1 - self.leverages[:, None]
        return np.asarray(errors - self.nuisance @ (self.nuisance.T @ errors))

    def statistics(self, residuals: Floats) -> Floats:
        """Of the real labels."""
        if not self.is_defined:
            return np.zeros(residuals.shape[1])
        estimates = self.contrast @ residuals
        variances = self.weights @ (residuals - np.outer(self.contrast, estimates)) ** 2
        return np.asarray(estimates / np.sqrt(np.maximum(variances, self.least_variance)))

    @property
    def least_variance(self) -> float:
        """It keeps t finite where a feature is the effect itself."""
        return _LEAST_VARIANCE * float(self.weights.sum())


class Resampling:
    """An effect's statistics for permuted or for flipped residuals x.

    The variance of a resample is ``weights @ x**2 - sum(signs * (directions @ x)**2)``, so one
    matrix product serves them all.
    """

    def __init__(self, effect: Effect, flips: bool, seed: tuple[int, ...]) -> None:
        self.effect, self.flips, self.seed = effect, flips, (*seed, int(flips))
        model = np.column_stack([effect.nuisance, effect.contrast])
        weighted = effect.weights[:, None] * model
        both = np.hstack([model, weighted - model @ (model.T @ weighted) / 2])
        kept = effect.units if flips else effect.layers
        if not flips or kept.max() + 1 < kept.size:  # every resample sums to zero in each of these
            sets = _indicators(kept)
            both -= sets @ (sets.T @ both / sets.sum(axis=0)[:, None])
        basis, halves = np.linalg.qr(both)
        first, second = np.split(halves, 2, axis=1)
        sizes, turned = np.linalg.eigh(first @ second.T + second @ first.T)
        needed = np.abs(sizes) > 1e-10 * effect.weights.max()
        directions = (basis @ turned[:, needed] * np.sqrt(np.abs(sizes[needed]))).T
        self._rows = np.vstack([effect.contrast, directions]).astype(np.float32)
        self._signs = np.sign(sizes[needed])

    @property
    def size(self) -> int:
        """How many values a resample's rows hold."""
        return int(self._rows.size + self._rows.shape[1])

    def draw(self, indices: range) -> tuple[Floats, Floats]:
        """(rows, resamples, n) and the weights: the same, however the indices are split."""
        effect, weights = self.effect, self.effect.weights.astype(np.float32)
        rng = (np.random.default_rng([*self.seed, index]) for index in indices)
        if self.flips:
            signs = np.array(
                [one.choice([-1, 1], effect.units.max() + 1) for one in rng], np.float32
            )
            return self._rows[:, None] * signs[:, effect.units], weights[None]
        orders = np.empty((len(indices), weights.size), int)
        orders[:, effect.layers.argsort(kind="stable")] = [
            np.argsort(effect.layers + one.random(weights.size)) for one in rng
        ]
        return np.ascontiguousarray(self._rows[:, orders]), weights[orders]

    def squares(
        self, drawn: tuple[Floats, Floats], residuals: Floats
    ) -> Iterator[tuple[int, Floats, Floats]]:
        """For ranges of features: the first, each resample's t squared, and its estimate."""
        rows, weights = drawn
        residuals = self.effect.to_flip(residuals) if self.flips else residuals
        flat, values = rows.reshape(-1, rows.shape[2]), residuals.astype(np.float32)
        width = max(_PRODUCT_VALUES // len(flat), 64)
        for first in range(0, values.shape[1], width):
            own = values[:, first : first + width]
            estimates, *others = (flat @ own).reshape(*rows.shape[:2], -1)
            variances = np.broadcast_to(weights @ own**2, estimates.shape).copy()
            for sign, other in zip(self._signs, others, strict=True):
                (np.subtract if sign > 0 else np.add)(
                    variances, np.square(other, out=other), out=variances
                )
            np.maximum(variances, self.effect.least_variance, out=variances)
            yield first, np.divide(estimates**2, variances, out=variances), estimates
