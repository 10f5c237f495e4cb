"""The result of a binary classification, with the calibration of any risks."""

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
    """A binary model's metrics, with those that only some runs have.

    Attributes
    ----------
    leave_pair_out_auc : Estimate or None
        The AUC when each pair is ranked by a model that was trained on neither subject.
    matched_auc : Estimate or None
        The AUC over the pairs that are alike in the confounds.
    concordance : Estimate or None
        Harrell's C over everyone's follow-up.
    pooled_auc, pooled_balanced_accuracy, pooled_sensitivity, pooled_specificity : Estimate or None
        The metrics across sites, if the model's own are within sites.
    """

    leave_pair_out_auc: Estimate | None = None
    matched_auc: Estimate | None = None
    concordance: Estimate | None = None
    pooled_auc: Estimate | None = None
    pooled_balanced_accuracy: Estimate | None = None
    pooled_sensitivity: Estimate | None = None
    pooled_specificity: Estimate | None = None


@dataclass(frozen=True, kw_only=True)
class RiskPerformance(Calibration, Performance):
    """The discrimination and calibration of a binary model that gives probabilities."""


@dataclass(frozen=True)
class Baseline(BinaryMetrics):
    """The metrics of a simple binary model that the main model is compared with."""

    auc_difference: Difference  # This is the model's AUC minus the baseline's.


@dataclass(frozen=True)
class FollowUp:
    """A summary of the cohort's follow-up, when the label is an event by a horizon.

    Attributes
    ----------
    time : str
        The column of follow-up times.
    horizon : float
        The time by which the event must occur, in that column's units.
    censored : int
        How many subjects were censored before the horizon, and so are in neither class.
    kaplan_meier : Estimate
        The risk by the horizon. With competing events it is Aalen and Johansen's estimate.
    competing : int or None
        How many had a competing event by the horizon. It is None in the results of versions up to
        0.2.0, which left the censored out of every other metric.
    by_site : bool or None
        True if censoring was estimated within sites.
    """

    time: str
    horizon: float
    censored: int
    kaplan_meier: Estimate
    competing: int | None = None
    by_site: bool | None = None

    @property
    def is_weighted(self) -> bool:
        """Whether some subjects were censored, and the others were weighted to stand for them."""
        return bool(self.censored) and self.competing is not None

    @property
    def estimator(self) -> str:
        """The name of the estimator that gave the risk by the horizon."""
        return "Aalen-Johansen" if self.competing else "Kaplan-Meier"


@dataclass(frozen=True)
class RiskBins:
    """The bins of a calibration plot, for the Platt probabilities and for any share of votes."""

    platt: list[RiskBin]
    votes: list[RiskBin] | None = None


@dataclass(frozen=True)
class RankedFeature:
    """How often the ensemble's feature selection picked one column: a row of ``features.tsv``.

    ``frequency`` is the share of the final model's subsets that picked the column, and ``selected``
    is 1 if that model uses it. ``fold_share`` is the share of outer folds that used it.
    """

    feature: str
    frequency: float
    selected: int
    fold_share: float


@dataclass(frozen=True, kw_only=True)
class BinaryCohort(CohortSummary):
    """The cohort of a binary run: the two classes' names and sizes, and any follow-up."""

    positive: str
    negative: str
    positives: int
    negatives: int
    follow_up: FollowUp | None = None

    @classmethod
    @override
    def of(cls, label: Label, outcome: Outcome, **common: Any) -> Self:
        names: dict[str, Any] = {"positive": label.positive_name, "negative": label.negative_name}
        assert isinstance(outcome, BinaryOutcome)
        follow_up = None
        histories = outcome.histories
        if histories and label.time:
            competing = (histories.endings == COMPETING) & (histories.times <= histories.horizon)
            follow_up = FollowUp(
                label.time,
                histories.horizon,
                int((~histories.known).sum()),
                histories.risk(Sampling()),
                int(competing.sum()),
                by_site=None if histories.sites is None else True,
            )
        return cls(**names, **outcome.counts, **common, follow_up=follow_up)

    @override
    def with_groups(self, outcome: Outcome, groups: np.ndarray | None) -> Self:
        cohort = super().with_groups(outcome, groups)
        assert isinstance(outcome, BinaryOutcome)
        if not (self.follow_up and outcome.histories):
            return cohort
        # The interval of the risk by the horizon must allow for the groups too.
        risk = outcome.histories.risk(Sampling(groups))
        return replace(cohort, follow_up=replace(self.follow_up, kaplan_meier=risk))

    @override
    def outcome_in(self, columns: Mapping[str, Floats]) -> Outcome:
        histories = None
        if self.follow_up and "time" in columns:
            endings = columns["event"].astype(int)
            sites = columns["stratum"].astype(int) if "stratum" in columns else None
            histories = Histories(columns["time"], endings, self.follow_up.horizon, sites)
        return BinaryOutcome(columns["truth"] == 1, histories=histories)

    @property
    @override
    def censored(self) -> int:
        return self.follow_up.censored if self.follow_up and self.follow_up.is_weighted else 0

    @property
    @override
    def sizes(self) -> tuple[int, ...]:
        return self.negatives, self.positives

    @property
    @override
    def names(self) -> tuple[str, ...]:
        return self.negative, self.positive

    @property
    @override
    def subsets(self) -> dict[str, tuple[str, int]]:
        return {
            "positive": (self.positive, self.positives),
            "negative": (self.negative, self.negatives),
        }


@dataclass(frozen=True, kw_only=True)
class BinaryResult(Result):
    """The result of a binary classification, with what only models of risk have."""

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

    outcome_type = BinaryOutcome
    cohort_type = BinaryCohort
    metrics_type = BinaryMetrics
    model_type = Performance
    baseline_type = Baseline
    also_pooled = ("auc", "balanced_accuracy", "sensitivity", "specificity")

    @property
    @override
    def has_narrow_intervals(self) -> bool:
        # Only 0.1.0 stored no exact interval beside the reported one.
        return bool(self.cross_validation and self.model and self.model.accuracy.exact_low is None)

    @override
    def with_model(
        self, outcome: Outcome, scores: Scores, sampling: Sampling, matching: Matching | None
    ) -> Self:
        assert isinstance(outcome, BinaryOutcome)
        result = super().with_model(outcome, scores, sampling, matching)
        if outcome.histories and result.model:
            concordance = outcome.histories.concordance(scores.score, sampling, outcome.sites)
            result = replace(result, model=replace(result.model, concordance=concordance))
        return result._with_calibration(outcome, scores, sampling)

    def _with_calibration(self, outcome: BinaryOutcome, scores: Scores, sampling: Sampling) -> Self:
        """Add the calibration and the decision curve, if the scores include probabilities."""
        risk = scores.probability
        if risk is None:
            return self
        if isinstance(self.analysis, ValidationSettings) and self.analysis.was_just_recalibrated:
            sampling = replace(sampling, cross_validated=True)
        positive = outcome.values
        weights = outcome.weighting.weights
        calibrated = calibration(positive, risk, scores.votes, sampling, outcome.censoring)
        if outcome.sites is not None:
            within_sites = outcome.metrics(Scores(risk), sampling).auc
            calibrated = replace(calibrated, probability_auc=within_sites)
        bins = RiskBins(risk_bins(positive, risk, scores.score, sampling, weights))
        if scores.votes is not None:
            vote_bins = risk_bins(positive, scores.votes, scores.score, sampling, weights)
            bins = replace(bins, votes=vote_bins)
        return replace(
            self,
            model=RiskPerformance(**vars(self.model), **vars(calibrated)),
            risk_bins=bins,
            calibration_curve=calibration_curve(positive, risk, sampling, weights),
            net_benefit=net_benefit(positive, risk, weights),
        )

    @override
    def _report_confound(
        self, confound: Columns, outcome: Outcome, scores: Scores, sampling: Sampling, curved: bool
    ) -> ConfoundReport:
        criterion = self.cross_validation.criterion if self.cross_validation else None
        return report_confound(confound, outcome, scores, sampling, criterion or "balance", curved)

    @override
    def with_calls(self, predicted: np.ndarray, trained: Label) -> Self:
        return self.with_settings(predicted_positive=int(predicted.sum()))
