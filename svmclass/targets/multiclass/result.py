"""The figures of three or more classes."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from typing_extensions import override

from svmclass.arrays import Floats
from svmclass.data.cohort.label import Label
from svmclass.stats.confounds import Association
from svmclass.stats.metrics.intervals import Difference, Estimate, Sampling
from svmclass.stats.metrics.matching import Matching
from svmclass.stats.metrics.multiclass import Classes, MulticlassMetrics
from svmclass.stats.outcome import Outcome
from svmclass.svm.fitting.rule import Scores
from svmclass.targets.multiclass.outcome import MulticlassOutcome
from svmclass.targets.result import CohortSummary, Result


@dataclass(frozen=True)
class MulticlassPerformance(MulticlassMetrics):
    """The model's estimates."""

    matched_auc: Estimate | None = None  # the mean over pairs of classes
    # Where the figures are within sites: these two across them.
    pooled_auc: Estimate | None = None
    pooled_balanced_accuracy: Estimate | None = None


@dataclass(frozen=True)
class MulticlassBaseline(MulticlassMetrics):
    """A simple rival's."""

    auc_difference: Difference  # the model's mean AUC less this one's


@dataclass(frozen=True, kw_only=True)
class MulticlassCohort(CohortSummary):
    """The size of each class, in the order of their codes."""

    classes: dict[str, int]

    @classmethod
    @override
    def of(cls, label: Label, outcome: Outcome, **common: Any) -> Self:
        """By their names."""
        sizes = np.bincount(outcome.values, minlength=len(label.names)).tolist()
        return cls(classes=dict(zip(label.names, sizes, strict=True)), **common)

    @override
    def outcome_in(self, columns: Mapping[str, Floats]) -> MulticlassOutcome:
        """Codes from 0."""
        return MulticlassOutcome(columns["truth"].astype(int), tuple(self.classes))

    @property
    @override
    def sizes(self) -> tuple[int, ...]:
        """Of each class."""
        return tuple(self.classes.values())

    @property
    @override
    def names(self) -> tuple[str, ...]:
        """Likewise."""
        return tuple(self.classes)

    @property
    @override
    def subsets(self) -> dict[str, tuple[str, int]]:
        """Each class."""
        return {f"class_{code}": named for code, named in enumerate(self.classes.items())}


@dataclass(frozen=True, kw_only=True)
class MulticlassResult(Result):
    """Of several classes."""

    model: MulticlassPerformance | None = None
    plain: MulticlassMetrics | None = None
    baselines: dict[str, MulticlassBaseline] | None = None
    cohort: MulticlassCohort
    confounds: dict[str, Association] | None = None
    confusion: list[list[float]] | None = None  # a row a true class; the mean over repeats

    outcome_type, cohort_type = MulticlassOutcome, MulticlassCohort
    metrics_type = MulticlassMetrics
    model_type, baseline_type = MulticlassPerformance, MulticlassBaseline
    also_pooled = ("auc", "balanced_accuracy")

    @override
    def with_model(
        self, outcome: Outcome, scores: Scores, sampling: Sampling, matching: Matching | None
    ) -> Self:
        """With the confusion matrix, too."""
        counts = Classes(outcome.values, len(self.cohort.classes)).confusion(scores.score)
        counts = counts.astype(int) if len(scores.score) == 1 else counts
        result = super().with_model(outcome, scores, sampling, matching)
        return replace(result, confusion=counts.tolist())

    @override
    def with_calls(self, predicted: np.ndarray, trained: Label) -> Self:
        """How many are put in each class."""
        counts = np.bincount(predicted, minlength=len(trained.names))
        return self.with_settings(predicted_counts=tuple(counts.tolist()))
