"""The rule of a fitted regression, and its predictions for some subjects."""

from dataclasses import dataclass

import numpy as np
from typing_extensions import override

from svmclass.arrays import Floats
from svmclass.svm.fitting.rule import Rule, Scores
from svmclass.svm.kernels.expansion import Points


@dataclass(frozen=True)
class GapLine:
    """The regression of the gap (predicted minus true) on the true value, in the inner loop.

    Predictions shrink towards the mean, so the gap falls as the true value rises. Subtracting this
    line removes that bias, as in the correction of brain age.

    Attributes
    ----------
    intercept, slope : float
        The line, in the target's units.
    scatter : float
        The SD of the gaps about the line.
    subjects : float
        The effective number of independent subjects that the line was fitted on.
    centre, spread : float
        The mean and SD of those subjects' true values.
    """

    intercept: float
    slope: float
    scatter: float
    subjects: float
    centre: float
    spread: float

    def variance_at(self, value: float) -> float:
        """Return the sampling variance of the fitted line's height at one true value."""
        return self.scatter**2 * (1 + ((value - self.centre) / self.spread) ** 2) / self.subjects


@dataclass(frozen=True, kw_only=True)
class Predictions(Scores):
    """A regression model's output for some subjects. Each array has shape (n_subjects,).

    Attributes
    ----------
    score : ndarray
        The prediction, centred and divided by its spread in the inner loop. This is what to
        correlate with the truth. Pooled predictions would not do: leaving a subject out moves the
        training mean away from them, and changes how far the model shrinks.
    predicted : ndarray
        The prediction, in the target's units.
    training_mean : ndarray
        The mean target of the subjects that each prediction's model was trained on.
    gap_intercept, gap_slope : ndarray or None
        The `GapLine` of each prediction's model.
    line : GapLine or None
        The whole line, if one model scored all the subjects.
    """

    predicted: Floats
    training_mean: Floats
    gap_intercept: Floats | None = None
    gap_slope: Floats | None = None
    line: GapLine | None = None

    def corrected_gaps(self, truth: Floats) -> Floats | None:
        """Return predicted minus true, less the `GapLine` at ``truth``; None without a line."""
        if self.gap_intercept is None or self.gap_slope is None:
            return None
        return self.predicted - truth - self.gap_intercept - self.gap_slope * truth


def standardised(centred: Floats, spread: Floats | float) -> Floats:
    """Return centred predictions divided by their ``spread``, or zero where the spread is zero."""
    return np.asarray(centred / np.where(spread > 0, spread, np.inf))


@dataclass(frozen=True, kw_only=True)
class RegressionRule(Rule):
    """A fitted regression model: one centred decision function, plus an offset.

    Attributes
    ----------
    offset : float
        What is added to the function's value to give a prediction.
    spread : float
        The spread of the centred predictions in the inner loop, which scores are divided by.
    line : GapLine
        How the gaps followed the true values in the inner loop.
    extent : tuple of float
        The lowest and highest true value in training.
    """

    offset: float
    spread: float
    line: GapLine
    extent: tuple[float, ...] = ()

    @override
    def apply(self, new: Points) -> Predictions:
        centred = self.decisions(new)[0]
        return Predictions(
            standardised(centred, self.spread),
            predicted=centred + self.offset,
            training_mean=np.full(centred.size, self.line.centre),
            gap_intercept=np.full(centred.size, self.line.intercept),
            gap_slope=np.full(centred.size, self.line.slope),
            line=self.line,
        )
