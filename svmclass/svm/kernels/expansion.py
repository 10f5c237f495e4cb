"""Fitted decision functions, linear and RBF, and the subjects' features that they score."""

from dataclasses import dataclass, replace

import numpy as np

from svmclass.arrays import Bools, Floats, Ints
from svmclass.svm.kernels.cells import CellOffsets
from svmclass.svm.kernels.gram import distances_between


@dataclass(frozen=True)
class Points:
    """Some subjects' features and confounds, in the form that a decision function scores.

    Attributes
    ----------
    features : array of shape (m, d)
    design : array of shape (m, q), optional
        The confounds' design matrix, where confounds are removed.
    remainder : array of shape (m,), optional
        For new images only: the squared distance from the space that the training images span.
    missing : bool array of shape (m, d), optional
        The features that were missing, and are only filled in.
    offsets : array of shape (m, n_functions) or (m, 1), optional
        What is added to the decision values, at sites that a model was adapted to.
    """

    features: Floats
    design: Floats | None = None
    remainder: Floats | None = None
    missing: Bools | None = None
    offsets: Floats | None = None

    def rows(self, chosen: np.ndarray) -> "Points":
        """Return the points of the subjects that a mask or an array of indices selects."""
        parts = {name: part[chosen] for name, part in vars(self).items() if part is not None}
        return Points(**parts)

    def columns(self, chosen: Bools) -> "Points":
        """Return the same subjects with only the features that the mask ``chosen`` (d,) selects."""
        missing = None if self.missing is None else self.missing[:, chosen]
        return replace(self, features=self.features[:, chosen], missing=missing)

    def with_missing(self, table_missing: Bools | None) -> "Points":
        """Return the points with a record of which values were missing from the table.

        ``table_missing`` (m, k) covers the last k features, which are the table's. If it is None,
        the points are returned as they are.
        """
        if table_missing is None:
            return self
        n_image_features = self.features.shape[1] - table_missing.shape[1]
        return replace(self, missing=np.pad(table_missing, ((0, 0), (n_image_features, 0))))

    def adjusted(self, slopes: Floats | None) -> Floats:
        """Return the features (m, d) minus what the confounds predict by ``slopes`` (q, d).

        Without slopes or confounds, the features are returned as they are.
        """
        if slopes is None or self.design is None:
            return self.features
        return self.features - self.design @ slopes


def rbf(points: Floats, others: Floats, widths: Floats) -> Floats:
    """Return the RBF kernel (m, n) between ``points`` (m, d) and ``others`` (n, d).

    It is ``exp(-sum((x - x')^2 / (2 width^2)))``, with one width for each feature or one for all.
    """
    exponents = distances_between(points / widths, others / widths)
    exponents *= -0.5
    kernel: Floats = np.exp(exponents, out=exponents)
    return kernel


@dataclass(frozen=True)
class Expansion:
    """An RBF decision function, ``sum(beta * (K(x, training[rows]) - 1)) + intercept``.

    Attributes
    ----------
    rows : int array of shape (n_terms,)
        The training subjects that the sum runs over.
    beta : array of shape (n_terms,)
        Their coefficients.
    intercept : float
    widths : array of shape (d,) or (1,)
        The kernel's width for each feature, or one for all.
    slopes : array of shape (q, d) or None
        The confound regression that is taken off the features before the kernel is computed.
    offsets : CellOffsets, optional
        What is added to the decision value for a subject's categorical confounds.
    """

    rows: Ints
    beta: Floats
    intercept: float
    widths: Floats
    slopes: Floats | None
    offsets: CellOffsets | None = None

    def decide(self, new: Points, training: Points | None) -> Floats:
        """Return the decision value of each new subject, (m,). ``training`` must be given."""
        assert training is not None
        support = training.rows(self.rows).adjusted(self.slopes) / self.widths
        squared = distances_between(new.adjusted(self.slopes) / self.widths, support)
        if new.remainder is not None:
            squared += new.remainder[:, None] / self.widths[0] ** 2
        # The kernel minus one keeps more digits. The intercept makes up any difference.
        decisions: Floats = np.expm1(-0.5 * squared) @ self.beta + self.intercept
        if self.offsets is not None:
            assert new.design is not None
            decisions += self.offsets.of(new.design)
        return decisions

    def divided_by(self, divisor: float) -> "Expansion":
        """Return the function whose decision values are this one's divided by ``divisor``."""
        offsets = self.offsets
        if offsets is not None:
            offsets = replace(offsets, coefficients=offsets.coefficients / divisor)
        return replace(
            self, beta=self.beta / divisor, intercept=self.intercept / divisor, offsets=offsets
        )


@dataclass(frozen=True)
class Hyperplane:
    """A linear decision function, ``features @ weights + design @ confound_weights + intercept``.

    Attributes
    ----------
    weights : array of shape (d,)
    confound_weights : array of shape (q,)
        The weights on the confounds' design matrix, which take off what the confounds predict.
    intercept : float
    """

    weights: Floats
    confound_weights: Floats
    intercept: float

    def decide(self, new: Points, training: Points | None) -> Floats:
        """Return the decision value of each new subject, (m,). ``training`` is not used."""
        shift = 0.0 if new.design is None else new.design @ self.confound_weights
        # Unlike @, this makes no float64 copy of float32 features.
        decisions: Floats = np.einsum("ij,j->i", new.features, self.weights)
        return decisions + shift + self.intercept
