"""What the results of every target have."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, ClassVar, Self

import numpy as np

from svmclass import __version__
from svmclass.arrays import Floats
from svmclass.evaluation.confounds import Stratum, association
from svmclass.evaluation.description import Characteristic
from svmclass.io.codec import ALWAYS
from svmclass.io.model import Label
from svmclass.io.results import write_json
from svmclass.io.space import FreeSurferSettings
from svmclass.kernels.coding import Columns
from svmclass.metrics.intervals import UNDEFINED, Estimate, Sampling
from svmclass.metrics.matching import Matching
from svmclass.options.kinds import Design
from svmclass.results.adaptation import Adapted
from svmclass.results.maps import DifferenceMap, Mixture, PartScore
from svmclass.selection.predictions import GapLine
from svmclass.selection.rule import Scores
from svmclass.targets import Target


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
    def of(cls, label: Label, target: Target, **common: Any) -> Self:
        """``target`` is of those who have a label."""

    def with_groups(self, target: Target, groups: np.ndarray | None) -> Self:
        """With the number of groups in each class, given the group of the target's subjects."""
        if groups is None or not self.names:
            return self
        counts = (np.unique(groups[target.truth == code]).size for code in range(len(self.names)))
        return replace(self, groups_by_class=tuple(counts))

    @abstractmethod
    def target_of(self, columns: Mapping[str, Floats]) -> Target:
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
class Analysis:
    """What was analysed, and by which method."""

    method: str
    group: str | None
    adjusted_for: tuple[str, ...]
    features: dict[str, int]  # how many each source has
    freesurfer: FreeSurferSettings | None
    intensity: str | None
    reference_region: str | None = None
    smooth: float | None = None
    units: dict[str, str] | None = None  # of the sources that are parcels or edges
    harmonise: str | None = None
    matched_for: tuple[str, ...] | None = None
    filled_gaps: tuple[str, ...] | None = None  # the sources whose scattered gaps were drawn
    averaged_gaps: bool | None = None  # some scores are means over a missing predictor's values
    noise_equalised: bool | None = None  # the final linear model's kernel had noise added
    kernel_adjusted: bool | None = None  # the confounds were removed from an RBF kernel itself
    shareable: bool | None = None
    version: str = __version__


@dataclass(frozen=True, kw_only=True)
class CrossValidation(Analysis):
    """The design, and the settings of whichever method ran."""

    cv: Design
    seed: int
    criterion: str | None = None
    routes: tuple[str, ...]
    fingerprint: str  # the same for two runs if one's permutations can test the other
    permutations: int | None = None
    permute_within: str | None = field(default=None, metadata=ALWAYS)
    spline: tuple[str, ...] | None = None
    less_expected: bool | None = None  # the figure beyond the confounds is of scores less that
    balanced_over: str | None = None  # the column whose levels the k folds share out evenly
    # What the sigmoids were fitted on: "inner" or "cross-fitted" scores. Only 0.1.0 has none.
    platt: str | None = None
    # How the intervals of AUCs and rates were formed. Up to 0.2.0 it is None.
    intervals: str | None = None

    kernel: str | None = None
    C: tuple[float, ...] | None = field(default=None, metadata=ALWAYS)
    gamma: tuple[float, ...] | None = field(default=None, metadata=ALWAYS)
    inner_cv: str | None = None
    inner_loo_up_to: int | None = None  # training sets of so few had leave-one-out instead
    class_weight: str | None = None

    members: int | None = None
    selection: bool | None = None
    features_per_subset: int | None = None
    keep: tuple[str, ...] | None = None
    widths: int | None = None


@dataclass(frozen=True)
class Recalibrated:
    """The new log odds are ``intercept + slope *`` the old."""

    site: str | None
    subjects: int
    intercept: float
    slope: float
    cross_validated: bool  # it was fitted on these subjects, so each got that of other folds


@dataclass(frozen=True, kw_only=True)
class Validation(Analysis):
    """The saved model that was applied."""

    cv: None = field(default=None, metadata=ALWAYS)
    kernel: str
    members: int
    trained_on: int
    trained_groups: int | None = None
    trained_classes: tuple[str, ...]  # in the order of their codes: negative, then positive
    also_in_training: tuple[str, ...]
    predicted_positive: int | None = None
    predicted_counts: tuple[int, ...] | None = None  # of several classes
    trained_target: str | None = None  # a number's name
    mean_predicted: float | None = None
    adapted_to: tuple[str, ...] | None = None  # sites
    adaptations: tuple[Adapted, ...] | None = None  # how; 0.2.0 centred each site, and has none
    explained: bool | None = None
    trained_positives: int | None = None
    recalibrations: tuple[Recalibrated, ...] | None = None

    @property
    def was_just_recalibrated(self) -> bool:
        """On these subjects, whose risks are then cross-validated."""
        return any(one.cross_validated for one in self.recalibrations or ())


@dataclass(frozen=True, kw_only=True)
class FoldResult(Stratum):
    """The results in one outer fold."""

    repeat: int
    fold: int


@dataclass(frozen=True)
class PValues:
    """Of the permutation test, for whichever figures the target has."""

    balanced_accuracy: float | None = None
    auc: float | None = None
    mae: float | None = None
    r2: float | None = None
    correlation: float | None = None
    beyond_confounds: float | None = None  # of the matched AUC, or the partial correlation


@dataclass(frozen=True)
class Count:
    """So many of so many."""

    count: int
    of: int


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
    permutation: PValues | None = None
    cohort: CohortSummary
    analysis: CrossValidation | Validation
    warnings: tuple[str, ...]
    notes: tuple[str, ...]
    final_model: FinalModel | None = None
    folds: tuple[FoldResult, ...] | None = None
    confounds: dict[str, Any] | None = None
    description: tuple[Characteristic, ...] | None = None
    collapsed: Count | None = None  # held-out scores from an SVM with w = 0
    difference_map: DifferenceMap | None = None
    sources: tuple[PartScore, ...] | None = None
    regions: tuple[PartScore, ...] | None = None
    mixtures: tuple[Mixture, ...] | None = None

    target_type: ClassVar[type[Target]]
    cohort_type: ClassVar[type[CohortSummary]]
    model_type: ClassVar[type[Any]]  # the target's metrics, and its figure beyond the confounds
    baseline_type: ClassVar[type[Any]]  # its metrics, and the model's lead
    also_pooled: ClassVar[tuple[str, ...]]  # figures within sites that are given across them too

    @property
    def design(self) -> CrossValidation | None:
        """The analysis, if it was a cross-validation."""
        return self.analysis if isinstance(self.analysis, CrossValidation) else None

    @property
    def pooled(self) -> Estimate | None:
        """The AUC or correlation across sites, if the model's own figures are within them."""
        return getattr(self.model, f"pooled_{self.target_type.ranked_by}", None)

    @property
    def has_narrow_intervals(self) -> bool:
        """Whether it is a cross-validation of version 0.1.0, which did not allow for the folds."""
        return False

    @property
    def permutations(self) -> int:
        """How many tested it."""
        return (self.design and self.design.permutations) or 0

    @property
    def is_far_below_chance(self) -> bool:
        """Whether the cross-validated AUC is."""
        auc = self.model.auc if self.design and self.model else UNDEFINED
        return bool(auc.value < 0.4 or auc.high < 0.5)

    @property
    def beyond(self) -> Estimate | None:
        """The figure that leaves the confounds no credit, if there are any."""
        return getattr(self.model, self.target_type.beyond, None)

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
        self, target: Target, scores: Scores, sampling: Sampling, matching: Matching | None
    ) -> Self:
        """With the figures of scores (repeats, n)."""
        figures = vars(target.metrics(scores, sampling)).copy()
        figures[target.beyond] = matching and target.beyond_estimate(matching, scores, sampling)
        if target.sites is not None:
            pooled = target.pooled.metrics(scores, sampling)
            figures |= {f"pooled_{name}": getattr(pooled, name) for name in self.also_pooled}
        return replace(self, model=self.model_type(**figures))

    def with_baseline(
        self, name: str, rival: Scores, target: Target, scores: Scores, sampling: Sampling
    ) -> Self:
        """With one more, from its scores and the model's on the same folds."""
        lead = target.differences(scores, rival, sampling)[target.lead]
        figures = vars(target.metrics(rival, sampling)) | {f"{target.lead}_difference": lead}
        return replace(
            self, baselines={**(self.baselines or {}), name: self.baseline_type(**figures)}
        )

    def with_confounds(
        self, confounds: Columns, target: Target, scores: Scores, sampling: Sampling
    ) -> Self:
        """With what each has to do with the target, and the results in its strata."""
        curved = (self.design.spline if self.design else None) or ()
        found = {
            name: self._of_confound(confounds.pick([k]), target, scores, sampling, name in curved)
            for k, name in enumerate(confounds.names)
        }
        return replace(self, confounds=found)

    def _of_confound(
        self, confound: Columns, target: Target, scores: Scores, sampling: Sampling, curved: bool
    ) -> Any:
        return association(confound, target, scores, sampling, curved)

    @abstractmethod
    def with_calls(self, predicted: np.ndarray, trained: Label) -> Self:
        """Of a validation: with a summary of the column ``predicted``."""
