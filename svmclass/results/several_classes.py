"""The figures of three or more classes."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from svmclass.arrays import Floats
from svmclass.evaluation.confounds import Association
from svmclass.io.model import Label
from svmclass.metrics.classes import Classes, ClassMetrics
from svmclass.metrics.intervals import Difference, Estimate, Sampling
from svmclass.metrics.matching import Matching
from svmclass.results.base import CohortSummary, Result
from svmclass.selection.rule import Scores
from svmclass.targets import SeveralClasses, Target


@dataclass(frozen=True)
class ClassesPerformance(ClassMetrics):
    """The model's estimates."""

    matched_auc: Estimate | None = None  # the mean over pairs of classes
    # Where the figures are within sites: these two across them.
    pooled_auc: Estimate | None = None
    pooled_balanced_accuracy: Estimate | None = None


@dataclass(frozen=True)
class ClassesBaseline(ClassMetrics):
    """A simple rival's."""

    auc_difference: Difference  # the model's mean AUC less this one's


@dataclass(frozen=True, kw_only=True)
class ClassesCohort(CohortSummary):
    """The size of each class, in the order of their codes."""

    classes: dict[str, int]

    @classmethod
    def of(cls, label: Label, target: Target, **common: Any) -> Self:
        """By their names."""
        sizes = np.bincount(target.values, minlength=len(label.names)).tolist()
        return cls(classes=dict(zip(label.names, sizes, strict=True)), **common)

    def target_of(self, columns: Mapping[str, Floats]) -> SeveralClasses:
        """Codes from 0."""
        return SeveralClasses(columns["truth"].astype(int), tuple(self.classes))

    @property
    def sizes(self) -> tuple[int, ...]:
        """Of each class."""
        return tuple(self.classes.values())

    @property
    def names(self) -> tuple[str, ...]:
        """Likewise."""
        return tuple(self.classes)

    @property
    def subsets(self) -> dict[str, tuple[str, int]]:
        """Each class."""
        return {f"class_{code}": named for code, named in enumerate(self.classes.items())}


@dataclass(frozen=True, kw_only=True)
class ClassesResult(Result):
    """Of several classes."""

    model: ClassesPerformance | None = None
    plain: ClassMetrics | None = None
    baselines: dict[str, ClassesBaseline] | None = None
    cohort: ClassesCohort
    confounds: dict[str, Association] | None = None
    confusion: list[list[float]] | None = None  # a row a true class; the mean over repeats

    target_type, cohort_type = SeveralClasses, ClassesCohort
    model_type, baseline_type = ClassesPerformance, ClassesBaseline
    also_pooled = ("auc", "balanced_accuracy")

    def with_model(
        self, target: Target, scores: Scores, sampling: Sampling, matching: Matching | None
    ) -> Self:
        """With the confusion matrix, too."""
        counts = Classes(target.values, len(self.cohort.classes)).confusion(scores.score)
        counts = counts.astype(int) if len(scores.score) == 1 else counts
        result = super().with_model(target, scores, sampling, matching)
        return replace(result, confusion=counts.tolist())

    def with_calls(self, predicted: np.ndarray, trained: Label) -> Self:
        """How many are put in each class."""
        counts = np.bincount(predicted, minlength=len(trained.names))
        return self.with_settings(predicted_counts=tuple(counts.tolist()))
