"""What the results of every target have."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np

from svmclass.arrays import Floats
from svmclass.data.cohort.label import Label
from svmclass.io.codec import ALWAYS, FLATTENED, from_tree
from svmclass.io.result_files import write_json
from svmclass.stats.confounds import Stratum, association
from svmclass.stats.description import Characteristic
from svmclass.stats.figures import Figures, Metrics
from svmclass.stats.metrics.intervals import UNDEFINED, Estimate, Sampling
from svmclass.stats.metrics.matching import Matching
from svmclass.stats.outcome import Outcome
from svmclass.svm.fitting.predictions import GapLine
from svmclass.svm.fitting.rule import Scores
from svmclass.svm.preprocessing.coding import Columns
from svmclass.targets.settings import CrossValidationSettings, ValidationSettings


@dataclass(frozen=True)
class LeftOut:
    """A row of the table that was not analysed."""

    subject: str
    reason: str
    cause: str | None = None  # the reason without this subject's particulars


@dataclass(frozen=True, kw_only=True)
class CohortSummary(ABC):
    """Who was analysed. Each kind of target adds what they were."""

    subjects: int
    groups: int | None
    rows: int
    left_out: tuple[LeftOut, ...]
    simulated: bool
    groups_are_people: bool | None = None  # and not, say, families
    groups_by_class: tuple[int, ...] | None = None  # in the order of `sizes`

    @classmethod
    @abstractmethod
    def of(cls, label: Label, outcome: Outcome, **common: Any) -> Self:
        """``target`` is of those who have a label."""

    def with_groups(self, outcome: Outcome, groups: np.ndarray | None) -> Self:
        """With the number of groups in each class, given the group of the target's subjects."""
        if groups is None or not self.names:
            return self
        counts = (np.unique(groups[outcome.truth == code]).size for code in range(len(self.names)))
        return replace(self, groups_by_class=tuple(counts))

    @abstractmethod
    def outcome_in(self, columns: Mapping[str, Floats]) -> Outcome:
        """From ``truth`` and any follow-up in ``predictions.tsv``, of those who were assessed."""

    @property
    @abstractmethod
    def sizes(self) -> tuple[int, ...]:
        """Of the classes in the order of their codes or, for a number, of all who have it."""

    @property
    def names(self) -> tuple[str, ...]:
        """Of any classes, in that order."""
        return ()

    @property
    def subsets(self) -> dict[str, tuple[str, int]]:
        """The heading and size of each of the target's."""
        return {}

    @property
    def censored(self) -> int:
        """How many of the subjects have follow-up, but too little to be in a class."""
        return 0

    @property
    def is_testable(self) -> bool:
        """A validation may lack a class, or have no labels at all."""
        return all(self.sizes)


@dataclass(frozen=True, kw_only=True)
class FoldResult(Stratum):
    """The results in one outer fold."""

    repeat: int
    fold: int


@dataclass(frozen=True)
class Count:
    """So many of so many."""

    count: int
    of: int


@dataclass(frozen=True)
class Mixture:
    """One of the weightings of the sources that the inner loop chose among."""

    name: str
    weights: dict[str, float]
    folds: int  # that chose it
    is_final: bool


@dataclass(frozen=True)
class FinalModel:
    """What the model of everyone chose."""

    threshold: float | None = None
    C: float | None = None
    gamma: float | None = field(default=None, metadata=ALWAYS)
    risk_at_threshold: float | None = None
    flat_sigmoids: int | None = None
    pairs: "dict[str, FinalModel] | None" = None
    gap_line: GapLine | None = None


@dataclass(frozen=True, kw_only=True)
class Result(ABC):
    """Every figure of a run. A part that the run does not have is None.

    Each kind of target has a subclass, which says what its figures are.
    """

    model: Any = None  # None where nobody has a label
    plain: Any = None
    baselines: dict[str, Any] | None = None
    permutation: Figures[float | None] | None = None  # p-values
    cohort: CohortSummary
    analysis: CrossValidationSettings | ValidationSettings
    warnings: tuple[str, ...]
    notes: tuple[str, ...]
    final_model: FinalModel | None = None
    folds: tuple[FoldResult, ...] | None = None
    confounds: dict[str, Any] | None = None
    description: tuple[Characteristic, ...] | None = None
    collapsed: Count | None = None  # held-out scores from an SVM with w = 0
    mixtures: tuple[Mixture, ...] | None = None
    # What further analyses found. In ``metrics.json`` these keys stand beside the others.
    findings: dict[str, Any] = field(default_factory=dict, metadata=FLATTENED)

    outcome_type: ClassVar[type[Outcome]]
    cohort_type: ClassVar[type[CohortSummary]]
    metrics_type: ClassVar[type[Metrics]]  # of a stratum, or of one of two runs
    model_type: ClassVar[type[Any]]  # the target's metrics, and its figure beyond the confounds
    baseline_type: ClassVar[type[Any]]  # its metrics, and the model's lead
    also_pooled: ClassVar[tuple[str, ...]]  # figures within sites that are given across them too

    @property
    def cross_validation(self) -> CrossValidationSettings | None:
        """The analysis, if it was a cross-validation."""
        return self.analysis if isinstance(self.analysis, CrossValidationSettings) else None

    if not TYPE_CHECKING:  # which would then allow any attribute

        def __getattr__(self, name: str) -> Any:
            """Make each of the findings an attribute, as every other key of the file is."""
            findings = vars(self).get("findings", {})
            if name not in findings:
                raise AttributeError(f"The result has no {name!r}.")
            return findings[name]

    def finding(self, key: str, kind: Any) -> Any:
        """Return what an analysis found, as the type ``kind``, or None if it did not run."""
        return from_tree(self.findings.get(key), kind)

    @property
    def pooled(self) -> Estimate | None:
        """The AUC or correlation across sites, if the model's own figures are within them."""
        return getattr(self.model, f"pooled_{self.outcome_type.ranked_by}", None)

    @property
    def compared_within(self) -> str | None:
        """The column within whose levels the model's figures compare subjects, if there is one."""
        if self.pooled is None:
            return None
        return self.cross_validation.cv.column if self.cross_validation else self.analysis.harmonise

    @property
    def has_narrow_intervals(self) -> bool:
        """Whether it is a cross-validation of version 0.1.0, which did not allow for the folds."""
        return False

    @property
    def permutations(self) -> int:
        """How many tested it."""
        return (self.cross_validation and self.cross_validation.permutations) or 0

    @property
    def is_far_below_chance(self) -> bool:
        """Whether the cross-validated AUC is."""
        auc = self.model.auc if self.cross_validation and self.model else UNDEFINED
        return bool(auc.value < 0.4 or auc.high < 0.5)

    @property
    def confound_adjusted(self) -> Estimate | None:
        """The figure that leaves the confounds no credit, if there are any."""
        return getattr(self.model, self.outcome_type.confound_adjusted, None)

    def write(self, path: Path) -> Path:
        """As ``metrics.json``."""
        return write_json(path, self)

    def with_settings(self, **settings: Any) -> Self:
        """With more fields of the analysis."""
        return replace(self, analysis=replace(self.analysis, **settings))

    def with_warning(self, warning: str) -> Self:
        """With one more."""
        return replace(self, warnings=(*self.warnings, warning))

    def with_model(
        self, outcome: Outcome, scores: Scores, sampling: Sampling, matching: Matching | None
    ) -> Self:
        """With the figures of scores (repeats, n)."""
        figures = vars(outcome.metrics(scores, sampling)).copy()
        figures[outcome.confound_adjusted] = matching and outcome.confound_adjusted_estimate(
            matching, scores, sampling
        )
        if outcome.sites is not None:
            pooled = outcome.pooled.metrics(scores, sampling)
            figures |= {f"pooled_{name}": getattr(pooled, name) for name in self.also_pooled}
        return replace(self, model=self.model_type(**figures))

    def with_baseline(
        self, name: str, rival: Scores, outcome: Outcome, scores: Scores, sampling: Sampling
    ) -> Self:
        """With one more, from its scores and the model's on the same folds."""
        lead = outcome.differences(scores, rival, sampling)[outcome.lead]
        figures = vars(outcome.metrics(rival, sampling)) | {f"{outcome.lead}_difference": lead}
        return replace(
            self, baselines={**(self.baselines or {}), name: self.baseline_type(**figures)}
        )

    def with_confounds(
        self, confounds: Columns, outcome: Outcome, scores: Scores, sampling: Sampling
    ) -> Self:
        """With what each has to do with the target, and the results in its strata."""
        curved = (self.cross_validation.spline if self.cross_validation else None) or ()
        found = {
            name: self._of_confound(confounds.pick([k]), outcome, scores, sampling, name in curved)
            for k, name in enumerate(confounds.names)
        }
        return replace(self, confounds=found)

    def _of_confound(
        self, confound: Columns, outcome: Outcome, scores: Scores, sampling: Sampling, curved: bool
    ) -> Any:
        return association(confound, outcome, scores, sampling, curved)

    @abstractmethod
    def with_calls(self, predicted: np.ndarray, trained: Label) -> Self:
        """Of a validation: with a summary of the column ``predicted``."""
