"""The figures of a continuous target."""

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
    """The model's estimates."""

    partial_correlation: Estimate | None = None  # given the confounds
    # Where R squared and the correlation are within sites: the same across them.
    pooled_r2: Estimate | None = None
    pooled_correlation: Estimate | None = None


@dataclass(frozen=True, kw_only=True)
class RegressionBaseline(RegressionMetrics):
    """A simple rival's."""

    mae_difference: Difference  # the model's error less this one's


@dataclass(frozen=True, kw_only=True)
class RegressionCohort(CohortSummary):
    """The target, among those who have it."""

    target: str
    known: int
    mean: float
    sd: float
    lowest: float
    highest: float

    @classmethod
    @override
    def of(cls, label: Label, outcome: Outcome, **common: Any) -> Self:
        """With its spread."""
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
        """The values themselves."""
        return RegressionOutcome(columns["truth"], self.target)

    @property
    @override
    def sizes(self) -> tuple[int, ...]:
        """How many have it."""
        return (self.known,)

    @property
    @override
    def is_testable(self) -> bool:
        """Whether a correlation has an interval."""
        return self.known > 3 and self.highest > self.lowest


@dataclass(frozen=True, kw_only=True)
class RegressionResult(Result):
    """Of a number."""

    model: RegressionPerformance | None = None
    baselines: dict[str, RegressionBaseline] | None = None
    cohort: RegressionCohort
    confounds: dict[str, Association] | None = None

    outcome_type, cohort_type = RegressionOutcome, RegressionCohort
    metrics_type = RegressionMetrics
    model_type, baseline_type = RegressionPerformance, RegressionBaseline
    also_pooled = ("r2", "correlation")

    @property
    @override
    def is_far_below_chance(self) -> bool:
        """Whether the cross-validated correlation's whole interval is."""
        return bool(self.cross_validation and self.model and self.model.correlation.high < 0)

    @override
    def with_calls(self, predicted: np.ndarray, trained: Label) -> Self:
        """Their mean."""
        name = trained.label or self.cohort.target
        return self.with_settings(trained_target=name, mean_predicted=float(predicted.mean()))
