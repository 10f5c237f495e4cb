"""A fitted regression, and what it says of some subjects."""

from dataclasses import dataclass

import numpy as np
from typing_extensions import override

from svmclass.arrays import Floats
from svmclass.svm.fitting.rule import Rule, Scores
from svmclass.svm.kernels.expansion import Points


@dataclass(frozen=True)
class GapLine:
    """How the gap, predicted less true, followed the true value in training's inner loop."""

    intercept: float
    slope: float
    scatter: float  # the SD about the line
    subjects: float  # how many independent ones it rests on
    centre: float  # the mean and SD of their true values
    spread: float

    def variance_at(self, value: float) -> float:
        """Of the line's own estimate."""
        return self.scatter**2 * (1 + ((value - self.centre) / self.spread) ** 2) / self.subjects


@dataclass(frozen=True, kw_only=True)
class Predictions(Scores):
    """``score`` is the prediction, centred and divided by its spread in the inner loop.

    It is what correlates with the truth. Pooled predictions would not do: leaving a subject out
    moves the training mean away from it, and changes how far the model shrinks.
    """

    predicted: Floats
    training_mean: Floats
    gap_intercept: Floats | None = None
    gap_slope: Floats | None = None
    line: GapLine | None = None  # where one model scored them all

    def corrected_gaps(self, truth: Floats) -> Floats | None:
        """What is left of the gaps without the line."""
        if self.gap_intercept is None or self.gap_slope is None:
            return None
        return self.predicted - truth - self.gap_intercept - self.gap_slope * truth


def standardised(centred: Floats, spread: Floats | float) -> Floats:
    """Zero for a model that predicts one value."""
    return np.asarray(centred / np.where(spread > 0, spread, np.inf))


@dataclass(frozen=True, kw_only=True)
class RegressionRule(Rule):
    """One centred function, and the ``offset`` that makes it a prediction."""

    offset: float
    spread: float
    line: GapLine
    extent: tuple[float, ...] = ()  # the lowest and highest true value in training

    @override
    def apply(self, new: Points) -> Predictions:
        """Nothing here depends on who else is scored."""
        centred = self.decisions(new)[0]
        return Predictions(
            standardised(centred, self.spread),
            predicted=centred + self.offset,
            training_mean=np.full(centred.size, self.line.centre),
            gap_intercept=np.full(centred.size, self.line.intercept),
            gap_slope=np.full(centred.size, self.line.slope),
            line=self.line,
        )
