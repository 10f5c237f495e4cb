"""The result of a regression."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from typing_extensions import override

from svmclass.arrays import Floats
from svmclass.data.cohort.label import Label
from svmclass.stats.confounds import Association
from svmclass.stats.metrics.intervals import Difference, Estimate
from svmclass.stats.metrics.regression import RegressionMetrics
from svmclass.stats.outcome import Outcome
from svmclass.targets.regression.outcome import RegressionOutcome
from svmclass.targets.result import CohortSummary, Result


@dataclass(frozen=True)
class RegressionPerformance(RegressionMetrics):
    """A regression model's metrics, with those that only some runs have."""

    partial_correlation: Estimate | None = None  # The confounds are partialled out.
    # If the model's R squared and correlation are within sites, these two are across them.
    pooled_r2: Estimate | None = None
    pooled_correlation: Estimate | None = None


@dataclass(frozen=True, kw_only=True)
class RegressionBaseline(RegressionMetrics):
    """The metrics of a simple regression that the main model is compared with."""

    mae_difference: Difference  # This is the model's error minus the baseline's.


@dataclass(frozen=True, kw_only=True)
class RegressionCohort(CohortSummary):
    """The cohort of a regression: the outcome's name, and the distribution of its known values."""

    target: str
    known: int
    mean: float
    sd: float
    lowest: float
    highest: float

    @classmethod
    @override
    def of(cls, label: Label, outcome: Outcome, **common: Any) -> Self:
        values = outcome.values if outcome.size else np.array([np.nan])
        return cls(
            target=label.label or RegressionOutcome.name,
            known=outcome.size,
            mean=float(values.mean()),
            sd=float(values.std(ddof=1)) if values.size > 1 else np.nan,
            lowest=float(values.min()),
            highest=float(values.max()),
            **common,
        )

    @override
    def outcome_in(self, columns: Mapping[str, Floats]) -> Outcome:
        return RegressionOutcome(columns["truth"], self.target)

    @property
    @override
    def sizes(self) -> tuple[int, ...]:
        return (self.known,)

    @property
    @override
    def is_testable(self) -> bool:
        # A correlation needs four subjects for an interval.
        return self.known > 3 and self.highest > self.lowest


@dataclass(frozen=True, kw_only=True)
class RegressionResult(Result):
    """The result of a regression."""

    model: RegressionPerformance | None = None
    baselines: dict[str, RegressionBaseline] | None = None
    cohort: RegressionCohort
    confounds: dict[str, Association] | None = None

    outcome_type = RegressionOutcome
    cohort_type = RegressionCohort
    metrics_type = RegressionMetrics
    model_type = RegressionPerformance
    baseline_type = RegressionBaseline
    also_pooled = ("r2", "correlation")

    @property
    @override
    def is_far_below_chance(self) -> bool:
        return bool(self.cross_validation and self.model and self.model.correlation.high < 0)

    @override
    def with_calls(self, predicted: np.ndarray, trained: Label) -> Self:
        name = trained.label or self.cohort.target
        return self.with_settings(trained_target=name, mean_predicted=float(predicted.mean()))
