"""The figures of two classes, and of risks."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from typing_extensions import override

from svmclass.arrays import Floats
from svmclass.data.cohort.label import Label
from svmclass.stats.metrics.binary import BinaryMetrics
from svmclass.stats.metrics.calibration import (
    Calibration,
    CurvePoint,
    NetBenefit,
    RiskBin,
    calibration,
    calibration_curve,
    net_benefit,
    risk_bins,
)
from svmclass.stats.metrics.intervals import Difference, Estimate, Sampling
from svmclass.stats.metrics.matching import Matching
from svmclass.stats.metrics.survival import COMPETING, Histories
from svmclass.stats.outcome import Outcome
from svmclass.svm.fitting.rule import Scores
from svmclass.svm.preprocessing.coding import Columns
from svmclass.targets.binary.confounds import ConfoundReport, report_confound
from svmclass.targets.binary.outcome import BinaryOutcome
from svmclass.targets.binary.predictors import EventsPerPredictor, RiskByPredictor
from svmclass.targets.binary.size_study import SizeStudy
from svmclass.targets.result import CohortSummary, Count, Result
from svmclass.targets.settings import ValidationSettings


@dataclass(frozen=True, kw_only=True)
class Performance(BinaryMetrics):
    """The model's estimates."""

    leave_pair_out_auc: Estimate | None = None
    matched_auc: Estimate | None = None  # over the pairs that are alike in the confounds
    concordance: Estimate | None = None  # Harrell's, over any follow-up of everyone
    # Where the figures are within sites: these across them.
    pooled_auc: Estimate | None = None
    pooled_balanced_accuracy: Estimate | None = None
    pooled_sensitivity: Estimate | None = None
    pooled_specificity: Estimate | None = None


@dataclass(frozen=True, kw_only=True)
class RiskPerformance(Calibration, Performance):
    """Those of a model that gives probabilities."""


@dataclass(frozen=True)
class Baseline(BinaryMetrics):
    """A simple rival's estimates."""

    auc_difference: Difference  # the model's AUC less this one's


@dataclass(frozen=True)
class FollowUp:
    """Of an outcome at a horizon."""

    time: str
    horizon: float
    censored: int  # before the horizon, and so in neither class
    kaplan_meier: Estimate  # the risk by the horizon; with competing events, Aalen and Johansen's
    # How many had a competing event by the horizon. It is None in the results of versions up to
    # 0.2.0, which left the censored out of every other figure.
    competing: int | None = None
    by_site: bool | None = None  # censoring was estimated within sites

    @property
    def is_weighted(self) -> bool:
        """Whether some were censored, and the others were weighted to stand for them."""
        return bool(self.censored) and self.competing is not None

    @property
    def estimator(self) -> str:
        """The name of the estimate of the risk."""
        return "Aalen-Johansen" if self.competing else "Kaplan-Meier"


@dataclass(frozen=True)
class RiskBins:
    """Observed against predicted risk, for the probabilities and for the share of votes."""

    platt: list[RiskBin]
    votes: list[RiskBin] | None = None


@dataclass(frozen=True)
class RankedFeature:
    """A row of ``features.tsv``."""

    feature: str
    frequency: float
    selected: int
    fold_share: float


@dataclass(frozen=True, kw_only=True)
class BinaryCohort(CohortSummary):
    """The two classes."""

    positive: str
    negative: str
    positives: int
    negatives: int
    follow_up: FollowUp | None = None

    @classmethod
    @override
    def of(cls, label: Label, outcome: Outcome, **common: Any) -> Self:
        """With their names and sizes."""
        names: dict[str, Any] = {"positive": label.positive_name, "negative": label.negative_name}
        assert isinstance(outcome, BinaryOutcome)
        follow_up = None
        if (histories := outcome.histories) and label.time:
            competing = (histories.endings == COMPETING) & (histories.times <= histories.horizon)
            follow_up = FollowUp(
                label.time,
                histories.horizon,
                int((~histories.known).sum()),
                histories.risk(Sampling()),
                int(competing.sum()),
                by_site=histories.sites is not None or None,
            )
        return cls(**names, **outcome.counts, **common, follow_up=follow_up)

    @override
    def with_groups(self, outcome: Outcome, groups: np.ndarray | None) -> Self:
        """The interval of the risk by any horizon allows for them too."""
        cohort = super().with_groups(outcome, groups)
        assert isinstance(outcome, BinaryOutcome)
        if not (self.follow_up and outcome.histories):
            return cohort
        risk = outcome.histories.risk(Sampling(groups))
        return replace(cohort, follow_up=replace(self.follow_up, kaplan_meier=risk))

    @override
    def outcome_in(self, columns: Mapping[str, Floats]) -> Outcome:
        """1 is positive."""
        histories = None
        if self.follow_up and "time" in columns:
            endings = columns["event"].astype(int)
            sites = columns["stratum"].astype(int) if "stratum" in columns else None
            histories = Histories(columns["time"], endings, self.follow_up.horizon, sites)
        return BinaryOutcome(columns["truth"] == 1, histories=histories)

    @property
    @override
    def censored(self) -> int:
        """How many of the subjects were censored before the horizon."""
        return self.follow_up.censored if self.follow_up and self.follow_up.is_weighted else 0

    @property
    @override
    def sizes(self) -> tuple[int, ...]:
        """Negative, then positive."""
        return self.negatives, self.positives

    @property
    @override
    def names(self) -> tuple[str, ...]:
        """Likewise."""
        return self.negative, self.positive

    @property
    @override
    def subsets(self) -> dict[str, tuple[str, int]]:
        """Positive, then negative."""
        return {
            "positive": (self.positive, self.positives),
            "negative": (self.negative, self.negatives),
        }


@dataclass(frozen=True, kw_only=True)
class BinaryResult(Result):
    """Of two classes."""

    model: RiskPerformance | Performance | None = None
    plain: BinaryMetrics | None = None
    baselines: dict[str, Baseline] | None = None
    cohort: BinaryCohort
    confounds: dict[str, ConfoundReport] | None = None
    events_per_predictor: EventsPerPredictor | None = None
    risk_bins: RiskBins | None = None
    calibration_curve: list[CurvePoint] | None = None
    net_benefit: list[NetBenefit] | None = None
    risk_by_predictor: tuple[RiskByPredictor, ...] | None = None
    flat_sigmoids: Count | None = None
    features: tuple[RankedFeature, ...] | None = None
    size_study: SizeStudy | None = None

    outcome_type, cohort_type = BinaryOutcome, BinaryCohort
    metrics_type = BinaryMetrics
    model_type, baseline_type = Performance, Baseline
    also_pooled = ("auc", "balanced_accuracy", "sensitivity", "specificity")

    @property
    @override
    def has_narrow_intervals(self) -> bool:
        """Those of 0.1.0 have no exact interval beside them."""
        return bool(self.cross_validation and self.model and self.model.accuracy.exact_low is None)

    @override
    def with_model(
        self, outcome: Outcome, scores: Scores, sampling: Sampling, matching: Matching | None
    ) -> Self:
        """With the concordance over any follow-up, and the calibration of any risks."""
        assert isinstance(outcome, BinaryOutcome)
        result = super().with_model(outcome, scores, sampling, matching)
        if outcome.histories and result.model:
            concordance = outcome.histories.concordance(scores.score, sampling, outcome.sites)
            result = replace(result, model=replace(result.model, concordance=concordance))
        if (risk := scores.probability) is None:
            return result
        if isinstance(self.analysis, ValidationSettings) and self.analysis.was_just_recalibrated:
            sampling = replace(sampling, cross_validated=True)
        positive, binned = outcome.values, (one for one in (risk, scores.votes) if one is not None)
        calibrated = calibration(positive, risk, scores.votes, sampling, outcome.censoring)
        weights = outcome.weighting.weights
        if outcome.sites is not None:
            within_sites = outcome.metrics(Scores(risk), sampling).auc
            calibrated = replace(calibrated, probability_auc=within_sites)
        return replace(
            result,
            model=RiskPerformance(**vars(result.model), **vars(calibrated)),
            risk_bins=RiskBins(
                *(risk_bins(positive, one, scores.score, sampling, weights) for one in binned)
            ),
            calibration_curve=calibration_curve(positive, risk, sampling, weights),
            net_benefit=net_benefit(positive, risk, weights),
        )

    @override
    def _of_confound(
        self, confound: Columns, outcome: Outcome, scores: Scores, sampling: Sampling, curved: bool
    ) -> ConfoundReport:
        criterion = (
            self.cross_validation.criterion if self.cross_validation else None
        ) or "balance"
        return report_confound(confound, outcome, scores, sampling, criterion, curved)

    @override
    def with_calls(self, predicted: np.ndarray, trained: Label) -> Self:
        """How many are positive."""
        return self.with_settings(predicted_positive=int(predicted.sum()))
