"""Metrics of multiclass classification by one-against-one voting."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from svmclass.arrays import Floats, Ints
from svmclass.stats.figures import Metrics
from svmclass.stats.metrics.intervals import UNDEFINED, Difference, Estimate, Resampled, Sampling
from svmclass.stats.metrics.pairs import Pairs, auc_estimate, auc_z_score, delong_variance, wins
from svmclass.stats.metrics.rates import Rate, balanced, mean_of_ratios
from svmclass.stats.metrics.weighting import UNWEIGHTED, PairRows, Weighting
from svmclass.svm.fitting.voting import class_scores, pairs_of


@dataclass(frozen=True)
class MulticlassMetrics(Metrics):
    """The performance of a multiclass classifier, as fractions with 95% intervals.

    ``recall`` is keyed by class and ``pair_auc`` by `pair_names`. ``auc`` is the mean over pairs.
    """

    accuracy: Estimate
    balanced_accuracy: Estimate
    auc: Estimate
    recall: dict[str, Estimate]
    pair_auc: dict[str, Estimate]


def pair_names(names: Sequence[str]) -> list[str]:
    """Return a name such as "AD v control" for each pair of classes.

    The class that a score above zero stands for comes first.
    """
    return [f"{names[second]} v {names[first]}" for first, second in pairs_of(len(names))]


class Classes:
    """The true classes of a multiclass problem, against which pairwise scores are measured.

    The methods take scores of shape (n_repeats, n_subjects, n_pairs).

    Parameters
    ----------
    truth : int array of shape (n_subjects,)
        Each subject's class, from 0.
    count : int
        The number of classes, some of which may have no subjects.
    weighting : Weighting
        How much each subject and each pair of subjects counts.

    Attributes
    ----------
    members, among : lists of bool arrays of shape (n_subjects,)
        The subjects of each class, and those of each pair of classes.
    """

    def __init__(self, truth: Ints, count: int, weighting: Weighting = UNWEIGHTED) -> None:
        self.weighting = weighting
        self.truth = truth
        self.pairs = pairs_of(count)
        self.members = list(truth == np.arange(count)[:, None])
        self.among = [self.members[first] | self.members[second] for first, second in self.pairs]

    def correct(self, scores: Floats) -> Floats:
        """Return the share of repeats in which each subject is classified correctly."""
        return np.asarray((class_scores(scores).argmax(axis=-1) == self.truth).mean(axis=0))

    def confusion(self, scores: Floats) -> Floats:
        """Return the confusion matrix (true class, predicted class), averaged over repeats."""
        called = class_scores(scores).argmax(axis=-1)[..., None] == np.arange(len(self.members))
        return np.asarray(np.array(self.members) @ called.mean(axis=0))

    def wins(self, scores: Floats, weights: Sequence[PairRows] | None = None) -> list[Pairs]:
        """Return for each pair of classes how its own score ranks their subjects.

        ``weights``, one for each pair of classes, replace those of the `weighting`.
        """
        tables = []
        for position, ((_, second), among) in enumerate(zip(self.pairs, self.among, strict=True)):
            positive = self.members[second][among]
            pair_weights = (
                weights[position] if weights else self.weighting.among(among).of_pairs(positive)
            )
            tables.append(wins(positive, scores[:, among, position], pair_weights))
        return tables

    def measure(
        self, scores: Floats, names: Sequence[str], sampling: Sampling
    ) -> MulticlassMetrics:
        """Compute all the multiclass metrics. Those that need an empty class are NaN."""
        correct = self.correct(scores)
        tables = self.wins(scores)
        weights = self.weighting.of_subjects(self.members)
        recalls = [Rate(correct * side, side, sampling, weights) for side in self.members]
        aucs = [
            table.auc(sampling.among(among))
            for table, among in zip(tables, self.among, strict=True)
        ]
        return MulticlassMetrics(
            accuracy=Rate(correct, np.ones(correct.size), sampling, weights).estimate,
            balanced_accuracy=balanced(recalls, sampling),
            auc=self.mean_auc(tables, sampling),
            recall={name: rate.estimate for name, rate in zip(names, recalls, strict=True)},
            pair_auc=dict(zip(pair_names(names), aucs, strict=True)),
        )

    def mean_auc(self, tables: Sequence[Pairs], sampling: Sampling) -> Estimate:
        """Return Hand and Till's mean AUC over pairs of classes, given the tables from `wins`.

        Its interval comes from DeLong's variance of that mean.
        """
        if any(np.isnan(table.value) for table in tables):
            return UNDEFINED
        value, resampled = self._over_pairs(tables, sampling)
        return auc_estimate(
            value, self._deviations(tables), self._class_weights(tables), resampled, sampling
        )

    def auc_difference(self, scores: Floats, baseline: Floats, sampling: Sampling) -> Difference:
        """Return the mean AUC of ``scores`` minus that of ``baseline``, with a paired test."""
        differences = [
            a.less(b) for a, b in zip(self.wins(scores), self.wins(baseline), strict=True)
        ]
        value, resampled = self._over_pairs(differences, sampling)
        variance = delong_variance(self._deviations(differences), self._class_weights(differences))
        return Difference.normal(value, sampling.variance(variance, resampled))

    def z_score(self, scores: Floats) -> float:
        """Return how many standard errors the mean AUC over pairs of classes is above chance."""
        tables = self.wins(scores)
        mean = float(np.mean([table.value for table in tables]))
        return auc_z_score(mean, self._deviations(tables), self.truth)

    def _deviations(self, tables: Sequence[Pairs]) -> Floats:
        """Return each subject's contribution to the error of the mean AUC, (n_subjects,).

        A subject is in several pairs of classes, so its deviations are added before squaring.
        """
        deviations = np.zeros(self.truth.size)
        for table, among in zip(tables, self.among, strict=True):
            deviations[among] += table.deviations / len(tables)
        return deviations

    def _class_weights(self, tables: Sequence[Pairs]) -> list[Floats]:
        """Return for each class each subject's weight in the mean AUC, or 0 outside the class."""
        weights = np.zeros(self.truth.size)
        for table, among in zip(tables, self.among, strict=True):
            in_pair = np.add(*table.class_weights)
            weights[among] += in_pair / in_pair.sum()
        return [weights * members for members in self.members]

    def _over_pairs(
        self, tables: Sequence[Pairs], sampling: Sampling
    ) -> tuple[float, Resampled | None]:
        """Return the mean over pairs of classes, and the same in each bootstrap of any groups."""
        draws = sampling.resamples
        resampled = (
            table.resampled(None if draws is None else draws[:, among])
            for table, among in zip(tables, self.among, strict=True)
        )
        return float(np.mean([table.value for table in tables])), mean_of_ratios(resampled)
