"""Each feature's t statistic for one effect, given the confounds."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import sparse

from svmclass.arrays import Bools, Floats, Ints
from svmclass.svm.fitting.subsets import numbered
from svmclass.svm.kernels.residuals import centred_basis

SUBJECTS, BETWEEN, WITHIN = "subjects", "group means", "within groups"
_MIN_TO_FLIP = 12  # groups: fewer have too few patterns of signs
_MIN_VARIANCE = 1e-6  # of that without the effect, below which float32 has no digits


def indicators(codes: Ints) -> Floats:
    """A column for each code."""
    return np.asarray(codes[:, None] == np.unique(codes), float)


def varies_within(values: Floats, layers: Ints) -> Bools:
    """Tell for each row whether its layer holds different values, and so gives a comparison."""
    _, first, layer = np.unique(layers, return_index=True, return_inverse=True)
    differs = values != values[first][layer]
    return np.asarray(np.bincount(layer, differs)[layer] > 0)


@dataclass(frozen=True)
class Effect:
    """The test of one regressor. Its rows are subjects, or the means of their groups."""

    level: str
    averaging: sparse.csr_array  # (rows, subjects)
    nuisance: Floats  # (rows, q), orthonormal
    contrast: Floats  # the unit vector that the regressor adds to those; zero if it adds none
    weights: Floats  # of the squared residuals, in the contrast's variance
    is_robust: bool
    leverages: Floats
    higher: Bools  # the rows whose value is above the mean: of two classes, the second
    layers: Ints  # rows are permuted within these
    units: Ints  # and flipped together in these
    has_few_features: bool = False  # in the whole family of tests, which changes what is flipped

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
        terms = np.column_stack([covariates[members], indicators(layers)])
        if (np.bincount(blocks, values) / sizes)[blocks].var() >= values.var() / 2:
            level, rows = SUBJECTS if sizes.max() == 1 else BETWEEN, blocks
            own = sparse.csr_array((1 / sizes[blocks], (blocks, np.arange(blocks.size))))
            values, terms, units = own @ values, own @ terms, numbered(None, sizes.size)
            # A group that lies in several layers is exchangeable only with those that do so too.
            spanned = own @ indicators(layers) > 0
            layers = np.unique(spanned, axis=0, return_inverse=True)[1].ravel()
        else:
            level, layers = WITHIN, numbered(blocks * blocks.size + layers, blocks.size)
            units = blocks if sizes.size >= _MIN_TO_FLIP else rows
        basis = centred_basis(np.column_stack([terms, indicators(layers)]))
        nuisance = np.column_stack([np.full(len(basis), len(basis) ** -0.5), basis])
        contrast = values - nuisance @ (values @ nuisance)
        freedom = len(basis) - nuisance.shape[1] - 1
        higher = values > values.mean()
        is_free = freedom > 0 and np.linalg.norm(contrast) > 1e-8 * np.linalg.norm(values)
        if robust:
            # A class needs two rows for a spread, among the layers that hold both classes.
            compared = higher[varies_within(values, layers)]
            is_free &= min(compared.sum(), (~compared).sum()) > 1
        contrast = contrast / np.linalg.norm(contrast) if is_free else 0 * contrast
        left = np.maximum(1 - (nuisance**2).sum(axis=1) - contrast**2, 1e-9)
        weights = contrast**2 / left if robust else np.full(contrast.size, 1 / max(freedom, 1))
        shares = 1 / np.bincount(rows)[rows]
        averaging = sparse.csr_array((shares, (rows, subjects)), (rows.max() + 1, members.size))
        return cls(
            level, averaging, nuisance, contrast, weights, robust, 1 - left, higher, layers, units
        )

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
        return _MIN_VARIANCE * float(self.weights.sum())
