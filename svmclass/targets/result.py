"""The base classes of a run's result and its cohort, which ``metrics.json`` stores."""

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
from svmclass.stats.metrics.intervals import UNDEFINED, Difference, Estimate, Sampling
from svmclass.stats.metrics.matching import Matching
from svmclass.stats.outcome import Outcome
from svmclass.svm.fitting.predictions import GapLine
from svmclass.svm.fitting.rule import Scores
from svmclass.svm.preprocessing.coding import Columns
from svmclass.targets.flow import FlowStep
from svmclass.targets.settings import CrossValidationSettings, ValidationSettings

COLUMNS_ALONE = "columns_alone"  # the baseline that is the same method on --columns alone


@dataclass(frozen=True)
class LeftOut:
    """A row of the table that was not analysed, with the reason."""

    subject: str
    reason: str
    cause: str | None = None  # This is the reason without the subject's particulars.


@dataclass(frozen=True, kw_only=True)
class CohortSummary(ABC):
    """A description of who was analysed, stored under ``cohort`` in ``metrics.json``.

    Each target has a subclass, which adds a summary of the outcome, such as the classes' sizes.

    Attributes
    ----------
    subjects : int
        The number of subjects that were analysed.
    groups : int or None
        The number of groups, if the subjects were grouped.
    rows : int
        The number of rows in the table.
    left_out : tuple of LeftOut
        The rows that were not analysed.
    simulated : bool
        Whether the cohort is a simulated one.
    groups_are_people : bool or None
        True if each group is one person, and not, say, a family.
    groups_by_class : tuple of int or None
        The number of groups in each class, in the order of `sizes`.
    flow : tuple of FlowStep or None
        How many rows each cause left out, by class. It is None in versions up to 0.2.0.
    facts : dict of str to str, or None
        The meaning of each measure, such as ``holes``, that was read from a pipeline's files.
    """

    subjects: int
    groups: int | None
    rows: int
    left_out: tuple[LeftOut, ...]
    simulated: bool
    groups_are_people: bool | None = None
    groups_by_class: tuple[int, ...] | None = None
    flow: tuple[FlowStep, ...] | None = None
    facts: dict[str, str] | None = None

    @classmethod
    @abstractmethod
    def of(cls, label: Label, outcome: Outcome, **common: Any) -> Self:
        """Summarise a cohort's outcome.

        Parameters
        ----------
        label : Label
            What the values mean.
        outcome : Outcome
            The values of the subjects who have a label, of shape (n_labelled,).
        **common
            The fields of this base class.
        """

    def with_groups(self, outcome: Outcome, groups: np.ndarray | None) -> Self:
        """Return a copy with each class's number of groups, given each labelled subject's group."""
        if groups is None or not self.names:
            return self
        counts = (np.unique(groups[outcome.truth == code]).size for code in range(len(self.names)))
        return replace(self, groups_by_class=tuple(counts))

    @abstractmethod
    def outcome_in(self, columns: Mapping[str, Floats]) -> Outcome:
        """Rebuild the outcome from the columns of ``predictions.tsv``.

        Parameters
        ----------
        columns : mapping of str to array of shape (n_assessed,)
            ``truth`` and any columns of follow-up, for the subjects who count in the metrics.
        """

    @property
    @abstractmethod
    def sizes(self) -> tuple[int, ...]:
        """The size of each class, by code. For regression, the one count of known values."""

    @property
    def names(self) -> tuple[str, ...]:
        """The name of each class, by code. It is empty for regression."""
        return ()

    @property
    def subsets(self) -> dict[str, tuple[str, int]]:
        """The heading and size of each column of Table 1, by the keys of `Outcome.subsets`."""
        return {}

    @property
    def censored(self) -> int:
        """The number of subjects whose follow-up ended too early to put them in a class."""
        return 0

    @property
    def is_testable(self) -> bool:
        """Whether performance can be measured. A validation may lack a class, or any labels."""
        return all(self.sizes)


@dataclass(frozen=True, kw_only=True)
class FoldResult(Stratum):
    """The model's metrics among the held-out subjects of one outer fold."""

    repeat: int
    fold: int


@dataclass(frozen=True)
class Count:
    """A count out of a total, as in 3 of 40."""

    count: int
    of: int


@dataclass(frozen=True)
class Mixture:
    """A candidate weighting of the sources, and how often the inner loop chose it."""

    name: str
    weights: dict[str, float]
    folds: int  # This many outer folds chose it.
    is_final: bool  # The model of all the subjects chose it.


@dataclass(frozen=True)
class FinalModel:
    """The hyperparameters and threshold of the model that was fitted on all the subjects.

    A field that the method does not have is None. Multiclass models have an entry in ``pairs`` for
    each pair of classes.
    """

    threshold: float | None = None
    C: float | None = None
    gamma: float | None = field(default=None, metadata=ALWAYS)
    risk_at_threshold: float | None = None
    flat_sigmoids: int | None = None
    pairs: "dict[str, FinalModel] | None" = None
    gap_line: GapLine | None = None


@dataclass(frozen=True, kw_only=True)
class Result(ABC):
    """All the metrics, settings and warnings of a run, as ``metrics.json`` stores them.

    Each target has a subclass, which narrows the fields' types and sets the class attributes. A
    part that the run does not have is None.

    Attributes
    ----------
    model : model_type or None
        The model's metrics. None if no subject has a label.
    plain : metrics_type or None
        The metrics of the plain SVM, which keeps its own threshold.
    baselines : dict of str to baseline_type
        The metrics of each simple model on the same folds.
    permutation : Figures of float
        The permutation p-value of each tested metric.
    cohort : CohortSummary
        Who was analysed.
    analysis : CrossValidationSettings or ValidationSettings
        The run's settings.
    warnings, notes : tuple of str
        Reasons to distrust the result, and lesser remarks.
    final_model : FinalModel
        What the model of all the subjects chose.
    folds : tuple of FoldResult
        The metrics in each outer fold.
    confounds : dict
        Each confound's relation to the outcome, and the metrics at its levels.
    description : tuple of Characteristic
        The rows of Table 1.
    collapsed : Count
        How many held-out scores came from an SVM with w = 0.
    mixtures : tuple of Mixture
        The candidate weightings of the sources.
    findings : dict
        What further analyses found. In the file these keys stand beside the others, and each is an
        attribute too.
    outcome_type, cohort_type : type
        The target's subclasses of `Outcome` and `CohortSummary`.
    metrics_type : Metrics subclass
        The type that `Outcome.metrics` returns, as for a stratum or a compared run.
    model_type : type
        Those metrics, with the confound-adjusted metric and the pooled ones.
    baseline_type : type
        Those metrics, with the model's lead over the baseline.
    also_pooled : tuple of str
        The metrics that are also given across sites, when the model's own are within sites.
    """

    model: Any = None
    plain: Any = None
    baselines: dict[str, Any] | None = None
    permutation: Figures[float | None] | None = None
    cohort: CohortSummary
    analysis: CrossValidationSettings | ValidationSettings
    warnings: tuple[str, ...]
    notes: tuple[str, ...]
    final_model: FinalModel | None = None
    folds: tuple[FoldResult, ...] | None = None
    confounds: dict[str, Any] | None = None
    description: tuple[Characteristic, ...] | None = None
    collapsed: Count | None = None
    mixtures: tuple[Mixture, ...] | None = None
    findings: dict[str, Any] = field(default_factory=dict, metadata=FLATTENED)

    outcome_type: ClassVar[type[Outcome]]
    cohort_type: ClassVar[type[CohortSummary]]
    metrics_type: ClassVar[type[Metrics]]
    model_type: ClassVar[type[Any]]
    baseline_type: ClassVar[type[Any]]
    also_pooled: ClassVar[tuple[str, ...]]

    @property
    def cross_validation(self) -> CrossValidationSettings | None:
        """The run's settings if it was a cross-validation, and otherwise None."""
        return self.analysis if isinstance(self.analysis, CrossValidationSettings) else None

    # A type checker that saw this method would allow any attribute.
    if not TYPE_CHECKING:

        def __getattr__(self, name: str) -> Any:
            """Return one of the findings by its name, like any other key of the file."""
            findings = vars(self).get("findings", {})
            if name not in findings:
                raise AttributeError(f"The result has no {name!r}.")
            return findings[name]

    def finding(self, key: str, kind: Any) -> Any:
        """Return what an analysis found, as the type ``kind``, or None if it did not run."""
        return from_tree(self.findings.get(key), kind)

    @property
    def pooled(self) -> Estimate | None:
        """The AUC or correlation across sites if the model's are within sites, and else None."""
        return getattr(self.model, f"pooled_{self.outcome_type.ranked_by}", None)

    @property
    def compared_within(self) -> str | None:
        """The column, such as a site, within whose levels the metrics compare subjects, or None."""
        if self.pooled is None:
            return None
        return self.cross_validation.cv.column if self.cross_validation else self.analysis.harmonise

    @property
    def has_narrow_intervals(self) -> bool:
        """Whether this is a cross-validation by 0.1.0, whose intervals ignored the folds."""
        return False

    @property
    def permutations(self) -> int:
        """The number of permutations that tested the result, or 0 if it was not tested."""
        if self.cross_validation is None:
            return 0
        return self.cross_validation.permutations or 0

    @property
    def is_far_below_chance(self) -> bool:
        """Whether cross-validated performance is so far below chance as to need a warning."""
        auc = self.model.auc if self.cross_validation and self.model else UNDEFINED
        return bool(auc.value < 0.4 or auc.high < 0.5)

    @property
    def confound_adjusted(self) -> Estimate | None:
        """The model's matched AUC or partial correlation, or None if there are no confounds."""
        return getattr(self.model, self.outcome_type.confound_adjusted, None)

    @property
    def gain(self) -> Difference | None:
        """The model's AUC or MAE minus that on ``--columns`` alone, if it had other features."""
        baseline = (self.baselines or {}).get(COLUMNS_ALONE)
        return getattr(baseline, f"{self.outcome_type.lead}_difference", None)

    @property
    def simple_baselines(self) -> dict[str, Any]:
        """The baselines but the one that `gain` is measured from."""
        return {key: one for key, one in (self.baselines or {}).items() if key != COLUMNS_ALONE}

    def write(self, path: Path) -> Path:
        """Write the result to ``path`` in the format of ``metrics.json``. Return the path."""
        return write_json(path, self)

    def with_settings(self, **settings: Any) -> Self:
        """Return a copy in which these fields of the settings, ``analysis``, are replaced."""
        return replace(self, analysis=replace(self.analysis, **settings))

    def with_warning(self, warning: str) -> Self:
        """Return a copy with a warning appended."""
        return replace(self, warnings=(*self.warnings, warning))

    def with_model(
        self, outcome: Outcome, scores: Scores, sampling: Sampling, matching: Matching | None
    ) -> Self:
        """Return a copy with the model's metrics, from its scores (n_repeats, n_subjects).

        Given a ``matching`` on the confounds, they include the confound-adjusted metric.
        """
        figures = vars(outcome.metrics(scores, sampling)).copy()
        if matching is not None:
            adjusted = outcome.confound_adjusted_estimate(matching, scores, sampling)
            figures[outcome.confound_adjusted] = adjusted
        if outcome.sites is not None:
            pooled = outcome.pooled.metrics(scores, sampling)
            figures |= {f"pooled_{name}": getattr(pooled, name) for name in self.also_pooled}
        return replace(self, model=self.model_type(**figures))

    def with_baseline(
        self, name: str, baseline: Scores, outcome: Outcome, scores: Scores, sampling: Sampling
    ) -> Self:
        """Return a copy with a baseline's metrics, and the model's lead over that baseline.

        ``baseline`` and the model's ``scores`` come from the same folds.
        """
        lead = outcome.differences(scores, baseline, sampling)[outcome.lead]
        figures = vars(outcome.metrics(baseline, sampling)) | {f"{outcome.lead}_difference": lead}
        baselines = {**(self.baselines or {}), name: self.baseline_type(**figures)}
        return replace(self, baselines=baselines)

    def with_confounds(
        self, confounds: Columns, outcome: Outcome, scores: Scores, sampling: Sampling
    ) -> Self:
        """Return a copy with each confound's relation to the outcome, and the metrics by level."""
        splines = self.cross_validation.spline if self.cross_validation else None
        reports = {}
        for position, name in enumerate(confounds.names):
            curved = name in (splines or ())
            confound = confounds.pick([position])
            reports[name] = self._report_confound(confound, outcome, scores, sampling, curved)
        return replace(self, confounds=reports)

    def _report_confound(
        self, confound: Columns, outcome: Outcome, scores: Scores, sampling: Sampling, curved: bool
    ) -> Any:
        """Return the entry of ``confounds`` for one column, which ``curved`` makes a spline."""
        return association(confound, outcome, scores, sampling, curved)

    @abstractmethod
    def with_calls(self, predicted: np.ndarray, trained: Label) -> Self:
        """Return a copy whose settings summarise a saved model's predictions.

        Parameters
        ----------
        predicted : array of shape (n_subjects,)
            Each subject's predicted class code or value, whether or not it has a label.
        trained : Label
            What the model predicts.
        """
