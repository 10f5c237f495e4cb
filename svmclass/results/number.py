"""The figures of a continuous target."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from svmclass.arrays import Floats
from svmclass.evaluation.confounds import Association
from svmclass.io.model import Label
from svmclass.metrics.intervals import Difference, Estimate
from svmclass.metrics.number import NumberMetrics
from svmclass.results.base import CohortSummary, Result
from svmclass.targets import Number, Target


@dataclass(frozen=True)
class NumberPerformance(NumberMetrics):
    """The model's estimates."""

    partial_correlation: Estimate | None = None  # given the confounds
    # Where R squared and the correlation are within sites: the same across them.
    pooled_r2: Estimate | None = None
    pooled_correlation: Estimate | None = None


@dataclass(frozen=True, kw_only=True)
class NumberBaseline(NumberMetrics):
    """A simple rival's."""

    mae_difference: Difference  # the model's error less this one's


@dataclass(frozen=True, kw_only=True)
class NumberCohort(CohortSummary):
    """The target, among those who have it."""

    target: str
    known: int
    mean: float
    sd: float
    lowest: float
    highest: float

    @classmethod
    def of(cls, label: Label, target: Target, **common: Any) -> Self:
        """With its spread."""
        values = target.values if target.size else np.array([np.nan])
        return cls(
            target=label.label or Number.name,
            known=target.size,
            mean=float(values.mean()),
            sd=float(values.std(ddof=1)) if values.size > 1 else np.nan,
            lowest=float(values.min()),
            highest=float(values.max()),
            **common,
        )

    def target_of(self, columns: Mapping[str, Floats]) -> Target:
        """The values themselves."""
        return Number(columns["truth"], self.target)

    @property
    def sizes(self) -> tuple[int, ...]:
        """How many have it."""
        return (self.known,)

    @property
    def is_testable(self) -> bool:
        """Whether a correlation has an interval."""
        return self.known > 3 and self.highest > self.lowest


@dataclass(frozen=True, kw_only=True)
class NumberResult(Result):
    """Of a number."""

    model: NumberPerformance | None = None
    baselines: dict[str, NumberBaseline] | None = None
    cohort: NumberCohort
    confounds: dict[str, Association] | None = None

    target_type, cohort_type = Number, NumberCohort
    model_type, baseline_type = NumberPerformance, NumberBaseline
    also_pooled = ("r2", "correlation")

    @property
    def is_far_below_chance(self) -> bool:
        """Whether the cross-validated correlation's whole interval is."""
        return bool(self.design and self.model and self.model.correlation.high < 0)

    def with_calls(self, predicted: np.ndarray, trained: Label) -> Self:
        """Their mean."""
        name = trained.label or self.cohort.target
        return self.with_settings(trained_target=name, mean_predicted=float(predicted.mean()))
