"""The result of a multiclass classification."""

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
    """A multiclass model's metrics, with those that only some runs have."""

    matched_auc: Estimate | None = None  # This is the mean over the pairs of classes.
    # If the model's own metrics are within sites, these two are across them.
    pooled_auc: Estimate | None = None
    pooled_balanced_accuracy: Estimate | None = None


@dataclass(frozen=True)
class MulticlassBaseline(MulticlassMetrics):
    """The metrics of a simple multiclass model that the main model is compared with."""

    auc_difference: Difference  # This is the model's mean AUC minus the baseline's.


@dataclass(frozen=True, kw_only=True)
class MulticlassCohort(CohortSummary):
    """The cohort of a multiclass run: each class's name and size, in the order of the codes."""

    classes: dict[str, int]

    @classmethod
    @override
    def of(cls, label: Label, outcome: Outcome, **common: Any) -> Self:
        sizes = np.bincount(outcome.values, minlength=len(label.names)).tolist()
        return cls(classes=dict(zip(label.names, sizes, strict=True)), **common)

    @override
    def outcome_in(self, columns: Mapping[str, Floats]) -> MulticlassOutcome:
        return MulticlassOutcome(columns["truth"].astype(int), tuple(self.classes))

    @property
    @override
    def sizes(self) -> tuple[int, ...]:
        return tuple(self.classes.values())

    @property
    @override
    def names(self) -> tuple[str, ...]:
        return tuple(self.classes)

    @property
    @override
    def subsets(self) -> dict[str, tuple[str, int]]:
        return {f"class_{code}": named for code, named in enumerate(self.classes.items())}


@dataclass(frozen=True, kw_only=True)
class MulticlassResult(Result):
    """The result of a multiclass classification.

    ``confusion`` has a row for each true class and a column for each predicted one. Its counts are
    means over the repeats.
    """

    model: MulticlassPerformance | None = None
    plain: MulticlassMetrics | None = None
    baselines: dict[str, MulticlassBaseline] | None = None
    cohort: MulticlassCohort
    confounds: dict[str, Association] | None = None
    confusion: list[list[float]] | None = None

    outcome_type = MulticlassOutcome
    cohort_type = MulticlassCohort
    metrics_type = MulticlassMetrics
    model_type = MulticlassPerformance
    baseline_type = MulticlassBaseline
    also_pooled = ("auc", "balanced_accuracy")

    @override
    def with_model(
        self, outcome: Outcome, scores: Scores, sampling: Sampling, matching: Matching | None
    ) -> Self:
        counts = Classes(outcome.values, len(self.cohort.classes)).confusion(scores.score)
        counts = counts.astype(int) if len(scores.score) == 1 else counts
        result = super().with_model(outcome, scores, sampling, matching)
        return replace(result, confusion=counts.tolist())

    @override
    def with_calls(self, predicted: np.ndarray, trained: Label) -> Self:
        counts = np.bincount(predicted, minlength=len(trained.names))
        return self.with_settings(predicted_counts=tuple(counts.tolist()))
