"""The regression that gives each feature's t statistic for one effect, given the confounds."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from scipy import sparse

from svmclass.arrays import Bools, Floats, Ints
from svmclass.svm.fitting.subsets import numbered
from svmclass.svm.kernels.gram import shifted_columns
from svmclass.svm.kernels.residuals import centred_basis

# The levels at which an effect can be tested.
SUBJECTS = "subjects"
BETWEEN = "group means"
WITHIN = "within groups"
_MIN_GROUPS_TO_FLIP = 12  # Fewer groups have too few patterns of signs.
# This is a share of the variance without the effect. Below it, float32 has no digits left.
_MIN_VARIANCE = 1e-6


def indicators(codes: Ints) -> Floats:
    """Return the one-hot coding of integer codes, of shape (n_rows, n_distinct_codes)."""
    return np.asarray(codes[:, None] == np.unique(codes), float)


def varies_within(values: Floats, layers: Ints) -> Bools:
    """Return for each row whether the values differ within its layer, such as its site."""
    _, first, layer = np.unique(layers, return_index=True, return_inverse=True)
    differs = values != values[first][layer]
    return np.asarray(np.bincount(layer, differs)[layer] > 0)


@dataclass(frozen=True)
class Effect:
    """The design of a t test of one regressor, which is applied to every feature.

    Its rows are subjects, or the means of groups of subjects.

    Attributes
    ----------
    level : str
        `SUBJECTS`, `BETWEEN` (the rows are group means) or `WITHIN` (compared within groups).
    averaging : sparse array of shape (n_rows, n_subjects)
        Turns all subjects' features into the rows.
    nuisance : array of shape (n_rows, n_terms)
        An orthonormal basis of the intercept, the covariates and the layers.
    contrast : array of shape (n_rows,)
        The unit vector that the regressor adds to that basis, or zeros if it adds none.
    length : float
        The length of the regressor's residual, of which ``contrast`` is the direction.
    weights : array of shape (n_rows,)
        The weight of each squared residual in the variance of the estimate.
    is_robust : bool
        Whether that variance is HC2, which allows for unequal variances.
    leverages : array of shape (n_rows,)
        The diagonal of the whole model's hat matrix.
    higher : bool array of shape (n_rows,)
        The rows whose regressor is above its mean. Of two classes, they are the second.
    layers : int array of shape (n_rows,)
        Rows are permuted only within a layer.
    units : int array of shape (n_rows,)
        The rows of a unit have their signs flipped together.
    has_few_features : bool
        Whether the whole family of tests has few features, which changes what `Flipped` flips.
    """

    level: str
    averaging: sparse.csr_array
    nuisance: Floats
    contrast: Floats
    length: float
    weights: Floats
    is_robust: bool
    leverages: Floats
    higher: Bools
    layers: Ints
    units: Ints
    has_few_features: bool = False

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
        """Set up the test of one regressor, adjusted for covariates.

        Parameters
        ----------
        members : bool array of shape (n_subjects,)
            The subjects in the test.
        values : array of shape (n_members,)
            The regressor.
        covariates : array of shape (n_subjects, n_covariates)
            The confounds' terms.
        layers : int array of shape (n_subjects,)
            The strata, such as sites. Each has its own intercept, and is permuted by itself.
        groups : array of shape (n_subjects,) or None
            Groups are averaged, unless the regressor differs more within them than between them.
        robust : bool
            Use the HC2 variance, which without covariates is Welch's.

        Returns
        -------
        Effect
        """
        layers = numbered(layers[members], values.size)
        group_ids = numbered(None if groups is None else groups[members], values.size)
        group_sizes = np.bincount(group_ids)
        terms = np.column_stack([covariates[members], indicators(layers)])
        group_means = np.bincount(group_ids, values) / group_sizes
        if group_means[group_ids].var() >= values.var() / 2:
            level = SUBJECTS if group_sizes.max() == 1 else BETWEEN
            rows = group_ids
            to_group_means = sparse.csr_array(
                (1 / group_sizes[group_ids], (group_ids, np.arange(group_ids.size)))
            )
            values = to_group_means @ values
            terms = to_group_means @ terms
            units = numbered(None, group_sizes.size)
            # A group that lies in several layers is exchangeable only with those that do so too.
            spanned = to_group_means @ indicators(layers) > 0
            layers = np.unique(spanned, axis=0, return_inverse=True)[1].ravel()
        else:
            level = WITHIN
            rows = numbered(None, values.size)
            layers = numbered(group_ids * group_ids.size + layers, group_ids.size)
            units = group_ids if group_sizes.size >= _MIN_GROUPS_TO_FLIP else rows

        basis = centred_basis(np.column_stack([terms, indicators(layers)]))
        nuisance = np.column_stack([np.full(len(basis), len(basis) ** -0.5), basis])
        contrast = _unit_contrast(values, nuisance, layers, robust)
        residual_shares = np.maximum(1 - (nuisance**2).sum(axis=1) - contrast**2, 1e-9)
        if robust:
            weights = contrast**2 / residual_shares
        else:
            weights = np.full(contrast.size, 1 / max(len(basis) - nuisance.shape[1] - 1, 1))
        shares = 1 / np.bincount(rows)[rows]
        averaging = sparse.csr_array(
            (shares, (rows, np.flatnonzero(members))), (rows.max() + 1, members.size)
        )
        return cls(
            level=level,
            averaging=averaging,
            nuisance=nuisance,
            contrast=contrast,
            length=float(contrast @ values),
            weights=weights,
            is_robust=robust,
            leverages=1 - residual_shares,
            higher=values > values.mean(),
            layers=layers,
            units=units,
        )

    @property
    def is_defined(self) -> bool:
        """Whether the effect can be tested: the confounds leave something of the regressor."""
        return bool(self.contrast.any())

    @property
    def degrees_of_freedom(self) -> int:
        """The residual degrees of freedom of the regression, but at least 1."""
        return max(self.contrast.size - self.nuisance.shape[1] - 1, 1)

    @cached_property
    def _has_a_row_for_each_subject(self) -> bool:
        """Whether the rows are just the subjects, so that no features need averaging."""
        n_rows, n_subjects = self.averaging.shape
        return bool(n_rows == n_subjects and (self.averaging.diagonal() == 1).all())

    def residuals(self, features: Floats) -> Floats:
        """Regress the nuisance terms out of features (n_subjects, n_features).

        The result has the shape (n_rows, n_features). Each column has a mean square of 1, or is 0
        if the confounds explain the feature entirely.
        """
        values = self._rows_of(features)
        explained = self.nuisance.T @ values
        values -= np.dot(self.nuisance, explained)
        after = _sums_of_squares(values)
        values *= _unit_scales(after + _sums_of_squares(explained), after, len(values))
        return values

    def _rows_of(self, features: Floats) -> Floats:
        """Return the features' rows in float64, shifted so that a constant one is exactly zero."""
        if not self._has_a_row_for_each_subject:
            features = self.averaging @ features.astype(np.float64)
        return shifted_columns(features)

    def statistics(self, residuals: Floats) -> Floats:
        """Return each feature's observed t statistic, from its `residuals` (n_rows, n_features)."""
        if not self.is_defined:
            return np.zeros(residuals.shape[1])
        estimates = self.contrast @ residuals
        if not self.is_robust:
            return self._ordinary_t(estimates)
        variances = self.weights @ (residuals - np.outer(self.contrast, estimates)) ** 2
        return np.asarray(estimates / np.sqrt(np.maximum(variances, self.min_variance)))

    def _ordinary_t(self, estimates: Floats) -> Floats:
        # The weights are equal, and the squared residuals of a feature that varies sum to n_rows.
        variances = self.weights[0] * (self.contrast.size - estimates**2)
        return np.asarray(estimates / np.sqrt(np.maximum(variances, self.min_variance)))

    def t_and_sizes(self, features: Floats) -> Floats:
        """Return the `statistics` and the `sizes` of features (n_subjects, n_features), stacked."""
        if self.is_robust or not self.is_defined:
            residuals = self.residuals(features)
            return np.array([self.statistics(residuals), self.sizes(residuals)])
        # An ordinary t follows from sums of squares, which spares forming the residuals.
        values = self._rows_of(features)
        before = _sums_of_squares(values)
        after = before - _sums_of_squares(self.nuisance.T @ values)
        estimates = (self.contrast @ values) * _unit_scales(before, after, len(values))
        return np.array([self._ordinary_t(estimates), estimates / np.sqrt(len(values))])

    def sizes(self, residuals: Floats) -> Floats:
        """Return each feature's effect size, from its `residuals` (n_rows, n_features).

        Between classes it is Hedges' g: the adjusted difference in residual standard deviations,
        less its bias in small samples. Otherwise it is the partial correlation.
        """
        correlations = np.asarray(self.contrast @ residuals / np.sqrt(len(residuals)))
        if not (self.is_robust and self.is_defined):
            return correlations
        freedom = self.degrees_of_freedom
        unexplained = np.maximum(1 - correlations**2, _MIN_VARIANCE)
        cohens_d = correlations * np.sqrt(freedom / unexplained) / self.length
        return np.asarray(cohens_d * (1 - 3 / (4 * freedom - 1)))

    @property
    def min_variance(self) -> float:
        """A floor on the estimate's variance, which keeps t finite for a perfect fit."""
        return _MIN_VARIANCE * float(self.weights.sum())


def _unit_contrast(values: Floats, nuisance: Floats, layers: Ints, robust: bool) -> Floats:
    """Return the regressor's residual on ``nuisance`` at unit length, or zeros if untestable."""
    contrast = values - nuisance @ (values @ nuisance)
    has_spare_rows = len(nuisance) - nuisance.shape[1] - 1 > 0
    is_testable = has_spare_rows and np.linalg.norm(contrast) > 1e-8 * np.linalg.norm(values)
    if robust:
        # A class needs two rows for a spread, among the layers that hold both classes.
        higher = (values > values.mean())[varies_within(values, layers)]
        is_testable &= min(higher.sum(), (~higher).sum()) > 1
    return np.asarray(contrast / np.linalg.norm(contrast) if is_testable else 0 * contrast)


def _sums_of_squares(values: Floats) -> Floats:
    return np.asarray(np.einsum("ij,ij->j", values, values))


def _unit_scales(before: Floats, after: Floats, n_rows: int) -> Floats:
    """Return what gives residuals a mean square of 1, or 0 where they are only rounding.

    ``before`` and ``after`` are each feature's sums of squares, before and after the regression.
    """
    return np.asarray(1 / np.sqrt(np.where(after > 1e-12 * before, after / n_rows, np.inf)))
