"""The record of an evaluation or a validation. Its fields are the keys of ``metrics.json``."""

from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Self, cast

from svmclass import __version__
from svmclass.errors import InputError
from svmclass.evaluation.confounds import ConfoundReport, Stratum
from svmclass.evaluation.description import Characteristic
from svmclass.evaluation.folds import HeldOut
from svmclass.evaluation.size_study import SizeStudy
from svmclass.io.codec import ALWAYS, from_tree
from svmclass.io.paths import unreadable
from svmclass.io.results import read_json, write_json
from svmclass.io.space import FreeSurferSettings
from svmclass.metrics.binary import BinaryMetrics, auc_difference
from svmclass.metrics.calibration import (
    Calibration,
    CurvePoint,
    NetBenefit,
    RiskBin,
    calibration,
    calibration_curve,
    net_benefit,
    risk_bins,
)
from svmclass.metrics.intervals import UNDEFINED, Difference, Estimate, Sampling
from svmclass.options.kinds import Design
from svmclass.selection.rule import Scores
from svmclass.targets import Target


@dataclass(frozen=True, kw_only=True)
class Performance(BinaryMetrics):
    """The model's estimates."""

    leave_pair_out_auc: Estimate | None = None
    matched_auc: Estimate | None = None  # over the pairs that are alike in the confounds


@dataclass(frozen=True, kw_only=True)
class RiskPerformance(Calibration, Performance):
    """Those of a model that gives probabilities."""


@dataclass(frozen=True)
class Baseline(BinaryMetrics):
    """A simple rival's estimates."""

    auc_difference: Difference  # the model's AUC less this one's

    @classmethod
    def of(cls, rival: HeldOut, model: HeldOut, target: Target, sampling: Sampling) -> Self:
        """From the two's results on the same folds."""
        ours, theirs = (one.by_repeat(one.score) for one in (model, rival))
        lead = auc_difference(target.values, ours, theirs, sampling)
        return cls(**vars(target.metrics(theirs, sampling)), auc_difference=lead)


@dataclass(frozen=True)
class LeftOut:
    """A row of the table that was not analysed."""

    subject: str
    reason: str
    cause: str | None = None  # the reason without this subject's particulars


@dataclass(frozen=True)
class FollowUp:
    """Of an outcome at a horizon."""

    time: str
    horizon: float
    censored: int  # before the horizon, and so in neither class
    kaplan_meier: Estimate  # the risk by the horizon, with those counted too


@dataclass(frozen=True)
class CohortSummary:
    """Who was analysed."""

    positive: str
    negative: str
    positives: int
    negatives: int
    subjects: int
    groups: int | None
    rows: int
    left_out: tuple[LeftOut, ...]
    simulated: bool
    follow_up: FollowUp | None = None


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
    averaged_gaps: bool | None = None  # some scores are means over a missing predictor's values
    shareable: bool | None = None
    version: str = __version__


@dataclass(frozen=True, kw_only=True)
class CrossValidation(Analysis):
    """The design, and the settings of whichever method ran."""

    cv: Design
    seed: int
    criterion: str
    routes: tuple[str, ...]
    fingerprint: str  # the same for two runs if one's permutations can test the other
    permutations: int | None = None
    permute_within: str | None = field(default=None, metadata=ALWAYS)
    spline: tuple[str, ...] | None = None
    platt: str | None = None  # what the sigmoids were fitted on: "inner" or "cross-fitted" scores

    kernel: str | None = None
    C: tuple[float, ...] | None = field(default=None, metadata=ALWAYS)
    gamma: tuple[float, ...] | None = field(default=None, metadata=ALWAYS)
    inner_cv: str | None = None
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
    trained_classes: tuple[str, str]  # negative, then positive
    also_in_training: tuple[str, ...]
    predicted_positive: int
    adapted_to: tuple[str, ...] | None = None  # sites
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
    """Of the permutation test."""

    balanced_accuracy: float
    auc: float
    beyond_confounds: float | None = None  # of the matched AUC


@dataclass(frozen=True)
class RiskBins:
    """Observed against predicted risk, for the probabilities and for the share of votes."""

    platt: list[RiskBin]
    votes: list[RiskBin] | None = None


@dataclass(frozen=True)
class RiskByPredictor:
    """The final model's mean risk, were everyone given each of these values."""

    predictor: str
    risks: tuple[float, ...]
    values: tuple[float, ...] | None = None
    levels: tuple[str, ...] | None = None


@dataclass(frozen=True)
class EventsPerPredictor:
    """The smaller class, over the candidate predictors with their indicators."""

    events: int
    predictors: int
    value: float


@dataclass(frozen=True)
class Count:
    """So many of so many."""

    count: int
    of: int


@dataclass(frozen=True)
class RankedFeature:
    """A row of ``features.tsv``."""

    feature: str
    frequency: float
    selected: int
    fold_share: float


@dataclass(frozen=True)
class FinalModel:
    """What the model of everyone chose."""

    threshold: float
    C: float | None = None
    gamma: float | None = field(default=None, metadata=ALWAYS)
    risk_at_threshold: float | None = None
    flat_sigmoids: int | None = None


class _Metrics:
    """What ``metrics.json`` holds."""

    @classmethod
    def read(cls, path: Path) -> Self:
        """The file of this or any earlier version."""
        return cast(Self, _read(path, cls))

    def write(self, path: Path) -> Path:
        """As ``metrics.json``."""
        return write_json(path, self)


def _read(path: Path, kind: Any) -> Any:
    try:
        return from_tree(read_json(path), kind)
    except OSError as error:
        raise unreadable(path, error) from error
    except (ValueError, TypeError, LookupError) as error:
        raise InputError(f"{path} is not the whole metrics.json of an svmclass run.") from error


@dataclass(frozen=True, kw_only=True)
class Result(_Metrics):
    """Every figure of a run. A part that the run does not have is None."""

    model: RiskPerformance | Performance | None = None  # None where nobody has a label
    plain: BinaryMetrics | None = None
    baselines: dict[str, Baseline] | None = None
    permutation: PValues | None = None
    cohort: CohortSummary
    analysis: CrossValidation | Validation
    warnings: tuple[str, ...]
    notes: tuple[str, ...]
    final_model: FinalModel | None = None
    folds: tuple[FoldResult, ...] | None = None
    confounds: dict[str, ConfoundReport] | None = None
    description: tuple[Characteristic, ...] | None = None
    events_per_predictor: EventsPerPredictor | None = None
    risk_bins: RiskBins | None = None
    calibration_curve: list[CurvePoint] | None = None
    net_benefit: list[NetBenefit] | None = None
    risk_by_predictor: tuple[RiskByPredictor, ...] | None = None
    collapsed: Count | None = None  # held-out scores from an SVM with w = 0
    flat_sigmoids: Count | None = None
    features: tuple[RankedFeature, ...] | None = None
    size_study: SizeStudy | None = None

    @property
    def design(self) -> CrossValidation | None:
        """The analysis, if it was a cross-validation."""
        return self.analysis if isinstance(self.analysis, CrossValidation) else None

    @property
    def has_narrow_intervals(self) -> bool:
        """Whether it is a cross-validation of version 0.1.0, which did not allow for the folds."""
        return bool(self.design and self.model and self.model.accuracy.exact_low is None)

    @property
    def is_far_below_chance(self) -> bool:
        """Whether the cross-validated AUC is, which only the folds themselves bring about."""
        auc = self.model.auc if self.design and self.model else UNDEFINED
        return auc.value < 0.4 or auc.high < 0.5

    @property
    def has_both_classes(self) -> bool:
        """A validation may have one, or no labels at all."""
        return bool(self.cohort.positives and self.cohort.negatives)

    def with_settings(self, **settings: Any) -> Self:
        """With more fields of the analysis."""
        return replace(self, analysis=replace(self.analysis, **settings))

    def with_warning(self, warning: str) -> Self:
        """With one more."""
        return replace(self, warnings=(*self.warnings, warning))

    def with_risks(self, target: Target, scores: Scores, sampling: Sampling) -> Self:
        """With the calibration of scores (repeats, n), if they have probabilities."""
        if (risk := scores.probability) is None:
            return self
        positive, binned = target.values, (one for one in (risk, scores.votes) if one is not None)
        calibrated = calibration(positive, risk, scores.votes, sampling)
        return replace(
            self,
            model=RiskPerformance(**vars(self.model), **vars(calibrated)),
            risk_bins=RiskBins(
                *(risk_bins(positive, one, scores.score, sampling) for one in binned)
            ),
            calibration_curve=calibration_curve(positive, risk, sampling),
            net_benefit=net_benefit(positive, risk),
        )


@dataclass(frozen=True)
class Compared:
    """One of two runs."""

    name: str  # of its folder, if it has one
    model: BinaryMetrics
    analysis: CrossValidation | Validation
    matched_auc: Estimate | None = None


@dataclass(frozen=True)
class Differences:
    """A less B."""

    auc: Difference
    balanced_accuracy: Difference


@dataclass(frozen=True)
class Comparison(_Metrics):
    """Two runs on the same subjects and folds."""

    difference: Differences
    a: Compared
    b: Compared
    cohort: CohortSummary
    warnings: tuple[str, ...]


def read_metrics(path: Path) -> Comparison | Result:
    """The ``metrics.json`` of any command."""
    return cast(Comparison | Result, _read(path, Comparison | Result))


@dataclass(frozen=True)
class Checked:
    """What ``check`` found."""

    cohort: CohortSummary
    features: dict[str, int]
    notes: tuple[str, ...]
    warnings: tuple[str, ...]
