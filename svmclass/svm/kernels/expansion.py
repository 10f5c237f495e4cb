"""Decision functions: a hyperplane, or a sum of RBF kernels over training subjects."""

from dataclasses import dataclass, replace

import numpy as np

from svmclass.arrays import Bools, Floats, Ints
from svmclass.svm.kernels.cells import CellOffsets
from svmclass.svm.kernels.gram import distances_between


@dataclass(frozen=True)
class Points:
    """Subjects' features (m, d) and, where confounds are removed, their design (m, q)."""

    features: Floats
    design: Floats | None = None
    # New images only: the squared distance from the space that the training images span.
    remainder: Floats | None = None
    missing: Bools | None = None  # (m, d): the features that were missing, and are only filled in
    # At sites that a model was adapted to: added to the decision values, (m, functions or 1).
    offsets: Floats | None = None

    def rows(self, chosen: np.ndarray) -> "Points":
        """Some of the subjects."""
        parts = {name: part[chosen] for name, part in vars(self).items() if part is not None}
        return Points(**parts)

    def columns(self, chosen: Bools) -> "Points":
        """Some of the features."""
        missing = None if self.missing is None else self.missing[:, chosen]
        return replace(self, features=self.features[:, chosen], missing=missing)

    def with_missing(self, last: Bools | None) -> "Points":
        """Given those of the last features, which are the table's."""
        if last is None:
            return self
        missing = np.pad(last, ((0, 0), (self.features.shape[1] - last.shape[1], 0)))
        return replace(self, missing=missing)

    def adjusted(self, slopes: Floats | None) -> Floats:
        """The features less what the confounds predict."""
        if slopes is None or self.design is None:
            return self.features
        return self.features - self.design @ slopes


def rbf(points: Floats, others: Floats, widths: Floats) -> Floats:
    """``exp(-sum((x - x')^2 / (2 width^2)))``, with one width a feature or one for all."""
    kernel: Floats = np.exp(-0.5 * distances_between(points / widths, others / widths))
    return kernel


@dataclass(frozen=True)
class Expansion:
    """``sum(beta * (K(x, training[rows]) - 1)) + intercept``, after its own confound regression."""

    rows: Ints
    beta: Floats
    intercept: float
    widths: Floats
    slopes: Floats | None
    offsets: CellOffsets | None = None  # what is added for a subject's categorical confounds

    def decide(self, new: Points, training: Points | None) -> Floats:
        """The decision value of each new subject."""
        assert training is not None
        support = training.rows(self.rows).adjusted(self.slopes) / self.widths
        squared = distances_between(new.adjusted(self.slopes) / self.widths, support)
        if new.remainder is not None:
            squared += new.remainder[:, None] / self.widths[0] ** 2
        # The kernel less one keeps more digits. The intercept makes up any difference.
        decisions: Floats = np.expm1(-0.5 * squared) @ self.beta + self.intercept
        if self.offsets is not None:
            assert new.design is not None
            decisions += self.offsets.of(new.design)
        return decisions

    def divided_by(self, divisor: float) -> "Expansion":
        """Return the function whose decision values are this one's over ``divisor``."""
        offsets = self.offsets
        if offsets is not None:
            offsets = replace(offsets, coefficients=offsets.coefficients / divisor)
        return replace(
            self, beta=self.beta / divisor, intercept=self.intercept / divisor, offsets=offsets
        )


@dataclass(frozen=True)
class Hyperplane:
    """``features @ weights + design @ confound_weights + intercept``."""

    weights: Floats
    confound_weights: Floats
    intercept: float

    def decide(self, new: Points, training: Points | None) -> Floats:
        """The decision value of each new subject."""
        shift = 0.0 if new.design is None else new.design @ self.confound_weights
        # Unlike @, this makes no float64 copy of float32 features.
        decisions: Floats = np.einsum("ij,j->i", new.features, self.weights)
        return decisions + shift + self.intercept
