"""The outcome of a binary classification, with any censored follow-up."""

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
    measure_binary,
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
    """The subjects' classes in a binary problem. ``values`` is True for the positive class.

    A score above zero predicts the positive class. With follow-up, the classes are an event by a
    horizon, and no event. A subject who was censored earlier is in neither: its value is False, but
    it is not `known` and has no weight.

    Attributes
    ----------
    names : tuple of str
        What messages call the positive and the negative class.
    histories : Histories or None
        The subjects' follow-up, which moves with their labels when those are shuffled.
    risk_weights : array of shape (n_subjects,) or None
        In a training set, how many subjects each stands for, counting the censored who were
        dropped.
    """

    names: tuple[str, str] = ("The positive class", "The negative class")
    histories: Histories | None = None
    risk_weights: Floats | None = None

    @override
    def take(self, subjects: Bools | Ints) -> Self:
        histories = None if self.histories is None else self.histories.take(subjects)
        return replace(super().take(subjects), histories=histories, risk_weights=None)

    @property
    @override
    def known(self) -> Bools:
        return self.histories.known if self.histories else super().known

    @property
    @override
    def censoring(self) -> Histories | None:
        return None if self.known.all() else self.histories

    @property
    @override
    def weighting(self) -> Weighting:
        return Weighting(self.censoring.weights if self.censoring else None, self.sites)

    @override
    def for_training(self, subjects: Bools) -> Self:
        training = self.take(subjects)
        if training.censoring is None:
            return training
        # The weights come from the censoring of the training subjects alone.
        return replace(
            training.take(training.known), risk_weights=training.censoring.weights[training.known]
        )

    @property
    @override
    def columns(self) -> dict[str, np.ndarray]:
        histories = self.histories
        if histories is None:
            return {}
        columns = {"time": histories.times, "event": histories.endings, "weight": histories.weights}
        return columns if histories.sites is None else columns | {"stratum": histories.sites}

    @override
    def strata(self, folds: int) -> Ints:
        # The censored subjects are a third stratum.
        return np.where(self.known, self.values, 2)

    @property
    @override
    def classes(self) -> dict[str, Bools]:
        return dict(zip(self.names, (self.values, ~self.values & self.known), strict=True))

    @property
    @override
    def counts(self) -> dict[str, Any]:
        positives = int(self.values.sum())
        negatives = int(self.known.sum()) - positives
        return {"positives": positives, "negatives": negatives}

    @property
    @override
    def indicators(self) -> Floats:
        return self.values[:, None].astype(float)

    @override
    def given_away_by(self, table: Columns) -> Bools:
        """Find the columns that have an AUC of 0.95, or are missing in just one class.

        In a cohort so small that a column could do that by chance, none is reported.
        """
        positive = self.values
        values = table.values
        n = self.size
        k = positive.sum()
        log_labellings = gammaln(n + 1) - gammaln(k + 1) - gammaln(n - k + 1)
        if log_labellings < np.log(20 * len(table.names)):
            return np.zeros(len(table.names), bool)
        missing = np.isnan(values)
        leaks: Bools = (
            np.abs(missing[positive].mean(axis=0) - missing[~positive].mean(axis=0)) >= 0.9
        )
        # Such an AUC needs one class's median outside the other's middle half, which rules out
        # most columns quickly. Missing values make these NaN, and such columns are checked in full.
        low, high = np.quantile(values[~positive], [0.25, 0.75], axis=0)
        median = np.median(values[positive], axis=0)
        overlaps = (low < median) & (median < high)
        has_levels = np.array([bool(levels) for levels in table.levels])
        for column in np.flatnonzero(~leaks & (has_levels | ~overlaps)):
            known = ~missing[:, column]
            leaks[column] = _separates(values[known, column], positive[known], has_levels[column])
        return leaks

    @override
    def subsets(self, truth: Floats) -> dict[str, Bools]:
        return {"positive": truth == 1, "negative": truth == 0}

    @override
    def calls(self, scores: Scores, truth: Floats) -> dict[str, Any]:
        return {"predicted": scores.score > 0, "score": scores.score}

    @override
    def baseline_scores(
        self, points: Points, training: Bools, group_ids: Ints, criterion: str, seed: int
    ) -> Scores:
        return Scores(logistic_scores(points, training, self.values, group_ids, criterion, seed))

    @override
    def statistics(self, scores: Scores) -> dict[str, float]:
        return {
            "balanced_accuracy": balanced_accuracy_value(self.values, scores.score, self.weighting),
            "auc": auc_value(self.values, scores.score, self.weighting),
        }

    @override
    def z_score(self, scores: Scores) -> float:
        pairs = wins(self.values, scores.score, self.weighting.of_pairs(self.values))
        return auc_z_score(pairs.value, pairs.deviations[self.known], self.values[self.known] * 1)

    @override
    def metrics(self, scores: Scores, sampling: Sampling) -> BinaryMetrics:
        calls = np.atleast_2d(scores.score) > 0
        return measure_binary(self.values, calls, scores.score, sampling, self.weighting)

    @override
    def differences(
        self, first: Scores, second: Scores, sampling: Sampling
    ) -> dict[str, Difference]:
        first_correct = ((first.score > 0) == self.values).mean(axis=0)
        second_correct = ((second.score > 0) == self.values).mean(axis=0)
        leads = first_correct - second_correct
        classes = [self.values, ~self.values]
        weights = self.weighting.of_subjects(classes)
        return {
            "auc": auc_difference(self.values, first.score, second.score, sampling, self.weighting),
            "balanced_accuracy": balanced_difference(leads, classes, sampling, weights),
        }

    @override
    def propensity(self, basis: Floats) -> tuple[Floats, float]:
        return logistic_propensity(basis, self.values)

    @override
    def can_be_matched(self, matching: Matching) -> bool:
        return matching.overlaps(self.values)

    @override
    def confound_adjusted_value(self, matching: Matching, scores: Scores) -> float:
        return matching.auc_value(self.values, scores.beyond_confounds)

    @override
    def confound_adjusted_estimate(
        self, matching: Matching, scores: Scores, sampling: Sampling
    ) -> Estimate:
        return matching.auc(self.values, scores.beyond_confounds, sampling)


def _separates(values: Floats, positive: Bools, is_text: bool) -> bool:
    """Return whether a column separates the classes with an AUC of 0.95, in either direction.

    A categorical column is scored by each level's share of positives. It needs four subjects for
    each level, since many small levels would separate any classes.
    """
    if min(positive.sum(), (~positive).sum()) < 3:
        return False
    if is_text:
        codes = values.astype(int)
        counts = np.bincount(codes)
        if 4 * np.count_nonzero(counts) > codes.size:
            return False
        values = (np.bincount(codes, positive) / np.maximum(counts, 1))[codes]
    return abs(column_auc(positive, values) - 0.5) >= 0.45
