"""How well the calls among several classes, and each pair's scores, match the truth."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from svmclass.arrays import Floats, Ints
from svmclass.stats.figures import Metrics
from svmclass.stats.metrics.intervals import UNDEFINED, Difference, Estimate, Resampled, Sampling
from svmclass.stats.metrics.pairs import Pairs, auc_estimate, auc_z_score, delong_variance, wins
from svmclass.stats.metrics.rates import Rate, balanced, mean_of_ratios
from svmclass.stats.metrics.weighting import UNWEIGHTED, Rows, Weighting
from svmclass.svm.fitting.voting import class_scores, pairs_of


@dataclass(frozen=True)
class MulticlassMetrics(Metrics):
    """Fractions with their intervals. ``auc`` is the mean over pairs."""

    accuracy: Estimate
    balanced_accuracy: Estimate
    auc: Estimate
    recall: dict[str, Estimate]
    pair_auc: dict[str, Estimate]


def pair_names(names: Sequence[str]) -> list[str]:
    """As in "AD v control": the class that a score above zero stands for comes first."""
    return [f"{names[second]} v {names[first]}" for first, second in pairs_of(len(names))]


class Classes:
    """Each subject's class, from 0. Scores are (repeats, n, pairs)."""

    def __init__(self, truth: Ints, count: int, weighting: Weighting = UNWEIGHTED) -> None:
        self.weighting = weighting
        self.truth, self.pairs = truth, pairs_of(count)
        self.members = list(truth == np.arange(count)[:, None])
        self.among = [self.members[first] | self.members[second] for first, second in self.pairs]

    def correct(self, scores: Floats) -> Floats:
        """The share of repeats in which each subject is called rightly."""
        return np.asarray((class_scores(scores).argmax(axis=-1) == self.truth).mean(axis=0))

    def confusion(self, scores: Floats) -> Floats:
        """(true, called): the mean count over repeats."""
        called = class_scores(scores).argmax(axis=-1)[..., None] == np.arange(len(self.members))
        return np.asarray(np.array(self.members) @ called.mean(axis=0))

    def wins(self, scores: Floats, weights: Sequence[Rows] | None = None) -> list[Pairs]:
        """For each pair of classes, `wins` by its own score; with other ``weights``, if given."""
        tables = []
        for position, ((_, second), among) in enumerate(zip(self.pairs, self.among, strict=True)):
            positive = self.members[second][among]
            own = weights[position] if weights else self.weighting.among(among).of_pairs(positive)
            tables.append(wins(positive, scores[:, among, position], own))
        return tables

    def measure(
        self, scores: Floats, names: Sequence[str], sampling: Sampling
    ) -> MulticlassMetrics:
        """A figure that needs a class with no subjects is undefined."""
        correct, tables = self.correct(scores), self.wins(scores)
        weights = self.weighting.of_subjects(self.members)
        recalls = [Rate(correct * side, side, sampling, weights) for side in self.members]
        aucs = [
            one.auc(sampling.among(among)) for one, among in zip(tables, self.among, strict=True)
        ]
        return MulticlassMetrics(
            accuracy=Rate(correct, np.ones(correct.size), sampling, weights).estimate,
            balanced_accuracy=balanced(recalls, sampling),
            auc=self.mean_auc(tables, sampling),
            recall={name: one.estimate for name, one in zip(names, recalls, strict=True)},
            pair_auc=dict(zip(pair_names(names), aucs, strict=True)),
        )

    def mean_auc(self, tables: Sequence[Pairs], sampling: Sampling) -> Estimate:
        """Of `wins` (Hand and Till), with DeLong's variance of the mean."""
        if any(np.isnan(table.value) for table in tables):
            return UNDEFINED
        value, resampled = self._over_pairs(tables, sampling)
        return auc_estimate(
            value, self._deviations(tables), self._sides(tables), resampled, sampling
        )

    def auc_difference(self, scores: Floats, rival: Floats, sampling: Sampling) -> Difference:
        """The mean AUC of ``scores`` less that of ``rival``."""
        leads = [a.less(b) for a, b in zip(self.wins(scores), self.wins(rival), strict=True)]
        value, resampled = self._over_pairs(leads, sampling)
        variance = delong_variance(self._deviations(leads), self._sides(leads))
        return Difference.normal(value, sampling.variance(variance, resampled))

    def z_score(self, scores: Floats) -> float:
        """Of the mean AUC, from chance."""
        tables = self.wins(scores)
        mean = float(np.mean([table.value for table in tables]))
        return auc_z_score(mean, self._deviations(tables), self.truth)

    def _deviations(self, tables: Sequence[Pairs]) -> Floats:
        """A subject is in several pairs of classes, so its deviations add before squaring."""
        deviations = np.zeros(self.truth.size)
        for table, among in zip(tables, self.among, strict=True):
            deviations[among] += table.deviations / len(tables)
        return deviations

    def _sides(self, tables: Sequence[Pairs]) -> list[Floats]:
        """For each class, each subject's weight in the mean AUC; zero outside the class."""
        weights = np.zeros(self.truth.size)
        for table, among in zip(tables, self.among, strict=True):
            own = np.add(*table.sides)
            weights[among] += own / own.sum()
        return [weights * members for members in self.members]

    def _over_pairs(
        self, tables: Sequence[Pairs], sampling: Sampling
    ) -> tuple[float, Resampled | None]:
        """The mean over the pairs of classes, and that in each resample of any groups."""
        draws = sampling.resamples
        resampled = (
            table.resampled(None if draws is None else draws[:, among])
            for table, among in zip(tables, self.among, strict=True)
        )
        return float(np.mean([table.value for table in tables])), mean_of_ratios(resampled)
