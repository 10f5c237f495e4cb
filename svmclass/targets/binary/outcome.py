"""Two classes."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from scipy.special import gammaln
from typing_extensions import override

from svmclass.arrays import Bools, Floats, Ints
from svmclass.stats.metrics.binary import (
    BinaryMetrics,
    auc_difference,
    auc_value,
    balanced_accuracy_value,
    column_auc,
    measure,
)
from svmclass.stats.metrics.intervals import Difference, Estimate, Sampling
from svmclass.stats.metrics.matching import Matching, logistic_propensity
from svmclass.stats.metrics.pairs import auc_z_score, wins
from svmclass.stats.metrics.rates import balanced_difference
from svmclass.stats.metrics.survival import Histories
from svmclass.stats.metrics.weighting import Weighting
from svmclass.stats.outcome import ClassOutcome
from svmclass.svm.fitting.baselines import logistic_scores
from svmclass.svm.fitting.rule import Scores
from svmclass.svm.kernels.expansion import Points
from svmclass.svm.preprocessing.coding import Columns


@dataclass(frozen=True)
class BinaryOutcome(ClassOutcome):
    """``values`` is True in the positive class, and a score above zero says so.

    With follow-up, the classes are an event by a horizon, and no event. A subject who was censored
    earlier is in neither: its value is False, but it is not `known` and has no weight.
    """

    names: tuple[str, str] = ("The positive class", "The negative class")
    histories: Histories | None = None
    # Of a training set: how many subjects each stands for, with the censored who were dropped.
    risk_weights: Floats | None = None

    @override
    def take(self, subjects: Bools | Ints) -> Self:
        """Each subject's follow-up goes with its label."""
        histories = self.histories and self.histories.take(subjects)
        return replace(super().take(subjects), histories=histories, risk_weights=None)

    @property
    @override
    def known(self) -> Bools:
        """All but those who were censored before the horizon."""
        return self.histories.known if self.histories else super().known

    @property
    @override
    def censoring(self) -> Histories | None:
        """The follow-up, if anyone was censored before the horizon."""
        return None if self.known.all() else self.histories

    @property
    @override
    def weighting(self) -> Weighting:
        """With the weights for any censoring."""
        return Weighting(self.censoring.weights if self.censoring else None, self.sites)

    @override
    def for_training(self, subjects: Bools) -> Self:
        """The weights come from the censoring of these subjects alone."""
        own = self.take(subjects)
        if own.censoring is None:
            return own
        return replace(own.take(own.known), risk_weights=own.censoring.weights[own.known])

    @property
    @override
    def columns(self) -> dict[str, np.ndarray]:
        """Any follow-up, and the weights for its censoring."""
        if (histories := self.histories) is None:
            return {}
        columns = {"time": histories.times, "event": histories.endings, "weight": histories.weights}
        return columns if histories.sites is None else columns | {"stratum": histories.sites}

    @override
    def strata(self, folds: int) -> Ints:
        """The class, with the censored as a third."""
        return np.where(self.known, self.values, 2)

    @property
    @override
    def classes(self) -> dict[str, Bools]:
        """The positive, then the negative."""
        return dict(zip(self.names, (self.values, ~self.values & self.known), strict=True))

    @property
    @override
    def counts(self) -> dict[str, Any]:
        """Of each class."""
        positives = int(self.values.sum())
        negatives = int(self.known.sum()) - positives
        return {"positives": positives, "negatives": negatives}

    @property
    @override
    def indicators(self) -> Floats:
        """Of the positive class."""
        return self.values[:, None].astype(float)

    @override
    def given_away_by(self, table: Columns) -> Bools:
        """An AUC of 0.95, or missing in just one class, among too many for that to be chance."""
        positive, n, k, values = self.values, self.size, self.values.sum(), table.values
        if gammaln(n + 1) - gammaln(k + 1) - gammaln(n - k + 1) < np.log(20 * len(table.names)):
            return np.zeros(len(table.names), bool)
        missing = np.isnan(values)
        near: Bools = (
            np.abs(missing[positive].mean(axis=0) - missing[~positive].mean(axis=0)) >= 0.9
        )
        # Such an AUC needs one class's median outside the other's middle half. Gaps make this NaN.
        low, high = np.quantile(values[~positive], [0.25, 0.75], axis=0)
        middle = np.median(values[positive], axis=0)
        has_levels = np.array([bool(levels) for levels in table.levels])
        for column in np.flatnonzero(~near & (has_levels | ~((low < middle) & (middle < high)))):
            known = ~missing[:, column]
            near[column] = _separates(values[known, column], positive[known], has_levels[column])
        return near

    @override
    def subsets(self, truth: Floats) -> dict[str, Bools]:
        """Each class."""
        return {"positive": truth == 1, "negative": truth == 0}

    @override
    def calls(self, scores: Scores, truth: Floats) -> dict[str, Any]:
        """The class and the score."""
        return {"predicted": scores.score > 0, "score": scores.score}

    @override
    def baseline_scores(
        self, everyone: Points, training: Bools, blocks: Ints, criterion: str, seed: int
    ) -> Scores:
        """Logistic regression."""
        return Scores(logistic_scores(everyone, training, self.values, blocks, criterion, seed))

    @override
    def statistics(self, scores: Scores) -> dict[str, float]:
        """Balanced accuracy and the AUC."""
        return {
            "balanced_accuracy": balanced_accuracy_value(self.values, scores.score, self.weighting),
            "auc": auc_value(self.values, scores.score, self.weighting),
        }

    @override
    def z_score(self, scores: Scores) -> float:
        """Of the AUC."""
        pairs = wins(self.values, scores.score, self.weighting.of_pairs(self.values))
        return auc_z_score(pairs.value, pairs.deviations[self.known], self.values[self.known] * 1)

    @override
    def metrics(self, scores: Scores, sampling: Sampling) -> BinaryMetrics:
        """Sensitivity, specificity, the AUC and the rest."""
        calls = np.atleast_2d(scores.score) > 0
        return measure(self.values, calls, scores.score, sampling, self.weighting)

    @override
    def differences(
        self, ours: Scores, theirs: Scores, sampling: Sampling
    ) -> dict[str, Difference]:
        """In the AUC and balanced accuracy."""
        first, second = (((one.score > 0) == self.values).mean(axis=0) for one in (ours, theirs))
        classes = [self.values, ~self.values]
        weights = self.weighting.of_subjects(classes)
        return {
            "auc": auc_difference(self.values, ours.score, theirs.score, sampling, self.weighting),
            "balanced_accuracy": balanced_difference(first - second, classes, sampling, weights),
        }

    @override
    def propensity(self, basis: Floats) -> tuple[Floats, float]:
        """By logistic regression."""
        return logistic_propensity(basis, self.values)

    @override
    def can_be_matched(self, matching: Matching) -> bool:
        """If some pairs of subjects are alike."""
        return matching.overlaps(self.values)

    @override
    def confound_adjusted_value(self, matching: Matching, scores: Scores) -> float:
        """The AUC over pairs of subjects that are alike."""
        return matching.auc_value(self.values, scores.beyond_confounds)

    @override
    def confound_adjusted_estimate(
        self, matching: Matching, scores: Scores, sampling: Sampling
    ) -> Estimate:
        """The same."""
        return matching.auc(self.values, scores.beyond_confounds, sampling)


def _separates(values: Floats, positive: Bools, is_text: bool) -> bool:
    if min(positive.sum(), (~positive).sum()) < 3:
        return False
    if is_text:
        codes = values.astype(int)
        counts = np.bincount(codes)
        if 4 * np.count_nonzero(counts) > codes.size:
            return False
        values = (np.bincount(codes, positive) / np.maximum(counts, 1))[codes]
    return abs(column_auc(positive, values) - 0.5) >= 0.45
