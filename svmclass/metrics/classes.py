"""How well the calls among several classes, and each pair's scores, match the truth."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from svmclass.arrays import Floats, Ints
from svmclass.metrics.binary import balanced, mean_of_ratios, wins
from svmclass.metrics.intervals import (
    UNDEFINED,
    Difference,
    Estimate,
    Resampled,
    Sampling,
    auc_estimate,
    pair_mean,
    proportion,
)
from svmclass.selection.voting import class_scores, pairs_of


@dataclass(frozen=True)
class ClassMetrics:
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

    def __init__(self, truth: Ints, count: int) -> None:
        self.truth, self.pairs = truth, pairs_of(count)
        self.members = list(truth == np.arange(count)[:, None])

    def correct(self, scores: Floats) -> Floats:
        """The share of repeats in which each subject is called rightly."""
        return np.asarray((class_scores(scores).argmax(axis=-1) == self.truth).mean(axis=0))

    def confusion(self, scores: Floats) -> Floats:
        """(true, called): the mean count over repeats."""
        called = class_scores(scores).argmax(axis=-1)[..., None] == np.arange(len(self.members))
        return np.asarray(np.array(self.members) @ called.mean(axis=0))

    def wins(self, scores: Floats) -> list[Floats]:
        """For each pair of classes, `wins` by its own score."""
        tables = []
        for position, (first, second) in enumerate(self.pairs):
            among = self.members[first] | self.members[second]
            positive = self.members[second][among]
            own = scores[:, among, position]
            tables.append(wins(positive, own) if among.any() else np.empty((0, 0)))
        return tables

    def measure(self, scores: Floats, names: Sequence[str], sampling: Sampling) -> ClassMetrics:
        """A figure that needs a class with no subjects is undefined."""
        correct, tables, aucs = self.correct(scores), self.wins(scores), []
        recalls = [proportion(correct * side, side, sampling) for side in self.members]
        for table, (first, second) in zip(tables, self.pairs, strict=True):
            among = self.members[first] | self.members[second]
            aucs.append(pair_mean(table, self.members[second][among], sampling.among(among)))
        return ClassMetrics(
            accuracy=proportion(correct, np.ones(correct.size), sampling),
            balanced_accuracy=balanced(recalls, correct, self.members, sampling),
            auc=self.mean_auc(tables, sampling),
            recall=dict(zip(names, recalls, strict=True)),
            pair_auc=dict(zip(pair_names(names), aucs, strict=True)),
        )

    def mean_auc(
        self, tables: Sequence[Floats], sampling: Sampling, weights: Sequence[Floats] | None = None
    ) -> Estimate:
        """Of `wins` (Hand and Till), with DeLong's variance of the mean."""
        weights = weights or [np.ones(table.shape) for table in tables]
        if not all(one.any() for one in weights):
            return UNDEFINED
        return auc_estimate(*self._over_pairs(tables, weights, sampling), self.members, sampling)

    def auc_difference(self, scores: Floats, rival: Floats, sampling: Sampling) -> Difference:
        """The mean AUC of ``scores`` less that of ``rival``."""
        leads = [a - b for a, b in zip(self.wins(scores), self.wins(rival), strict=True)]
        weights = [np.ones(lead.shape) for lead in leads]
        value, variance, resampled = self._over_pairs(leads, weights, sampling)
        return Difference.normal(value, sampling.variance(variance, resampled))

    def _over_pairs(
        self, tables: Sequence[Floats], weights: Sequence[Floats], sampling: Sampling
    ) -> tuple[float, float, Resampled | None]:
        """A subject is in several pairs of classes, so its deviations add before squaring."""
        deviations, values, resampled = np.zeros(self.truth.size), [], []
        for table, weight, (first, second) in zip(tables, weights, self.pairs, strict=True):
            values.append(np.average(table, weights=weight))
            shares = (table - values[-1]) * weight / (weight.sum() * len(tables))
            deviations[self.members[second]] += shares.sum(axis=1)
            deviations[self.members[first]] += shares.sum(axis=0)
            if (draws := sampling.resamples) is not None:
                rows, columns = draws[:, self.members[second]], draws[:, self.members[first]]
                totals = [((rows @ one) * columns).sum(axis=1) for one in (table * weight, weight)]
                resampled.append((totals[0], totals[1]))
        sizes = np.bincount(self.truth)[self.truth]
        variance = float(deviations**2 @ (sizes / np.maximum(sizes - 1, 1)))
        return float(np.mean(values)), variance, mean_of_ratios(resampled)
