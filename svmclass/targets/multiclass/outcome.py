"""The outcome of a multiclass classification, whose classes are compared a pair at a time."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from typing_extensions import override

from svmclass.arrays import Bools, Floats, Ints
from svmclass.stats.metrics.intervals import Difference, Estimate, Sampling
from svmclass.stats.metrics.matching import Matching, multinomial_propensity
from svmclass.stats.metrics.multiclass import Classes, MulticlassMetrics
from svmclass.stats.metrics.rates import balanced_difference, mean_recall
from svmclass.stats.outcome import ClassOutcome
from svmclass.svm.fitting.rule import Scores
from svmclass.svm.fitting.voting import class_scores, pairs_of
from svmclass.svm.kernels.expansion import Points
from svmclass.svm.kernels.residuals import residuals
from svmclass.svm.preprocessing.coding import Columns
from svmclass.targets.binary.outcome import BinaryOutcome


@dataclass(frozen=True)
class MulticlassOutcome(ClassOutcome):
    """The subjects' classes in a multiclass problem. ``values`` are codes from 0.

    Its scores have a last axis with an entry for each pair of classes. ``names`` are what the
    results call the classes, and ``spelled`` is how the table writes them.
    """

    names: tuple[str, ...]
    spelled: tuple[str, ...] = ()

    @property
    @override
    def classes(self) -> dict[str, Bools]:
        return {f"The class {name}": self.values == k for k, name in enumerate(self.names)}

    @property
    @override
    def indicators(self) -> Floats:
        return np.asarray(np.eye(len(self.names))[self.values])

    @property
    def measured(self) -> Classes:
        """The true classes with their weighting, as the object that computes the metrics."""
        return Classes(self.values, len(self.names), self.weighting)

    def pairs(self) -> Iterator[tuple[Bools, BinaryOutcome]]:
        """Yield for each pair of classes a mask of its subjects, and their binary outcome.

        The class with the higher code is the positive one.
        """
        for first, second in pairs_of(len(self.names)):
            members = (self.values == first) | (self.values == second)
            sites = self.weighting.among(members).sites
            yield members, BinaryOutcome(self.values[members] == second, sites=sites)

    @override
    def contrasts(self) -> Iterator[tuple[Bools, Floats]]:
        return ((members, pair.values * 1.0) for members, pair in self.pairs())

    @property
    def _pair_columns(self) -> list[str]:
        """The names of the columns of ``predictions.tsv`` that hold the pairs' scores."""
        return [f"pair_{first}_{second}" for first, second in pairs_of(len(self.names))]

    @override
    def given_away_by(self, table: Columns) -> Bools:
        """Find the columns that nearly separate some class from each of the other classes."""
        apart = np.ones((len(self.names), len(table.names)), bool)
        for pair, (members, outcome) in zip(pairs_of(len(self.names)), self.pairs(), strict=True):
            apart[list(pair)] &= outcome.given_away_by(table.rows(members))
        return np.asarray(apart.any(axis=0))

    @override
    def subsets(self, truth: Floats) -> dict[str, Bools]:
        return {f"class_{k}": truth == k for k in range(len(self.names))}

    @override
    def calls(self, scores: Scores, truth: Floats) -> dict[str, Any]:
        by_class = class_scores(scores.score)
        called = by_class.argmax(axis=1)
        return {
            "predicted": called,
            "predicted_label": [(self.spelled or self.names)[k] for k in called],
            **{
                f"score_{name}": column for name, column in zip(self.names, by_class.T, strict=True)
            },
            **dict(zip(self._pair_columns, scores.score.T, strict=True)),
        }

    @override
    def scores_in(self, columns: Mapping[str, Floats]) -> Scores:
        return Scores(np.stack([columns[name] for name in self._pair_columns], axis=-1))

    @override
    def baseline_scores(
        self, points: Points, training: Bools, group_ids: Ints, criterion: str, seed: int
    ) -> Scores:
        points = replace(points, features=residuals(points.features, points.design, training))
        scores = []
        for members, outcome in self.pairs():
            among = training.copy()
            among[training] = members
            scores.append(
                outcome.baseline_scores(points, among, group_ids[members], criterion, seed)
            )
        return Scores(np.column_stack([pair.score for pair in scores]))

    @override
    def statistics(self, scores: Scores) -> dict[str, float]:
        measured = self.measured
        recall = mean_recall(measured.correct(scores.score), measured.members, self.weighting)
        aucs = [table.value for table in measured.wins(scores.score)]
        return {"balanced_accuracy": recall, "auc": float(np.mean(aucs))}

    @override
    def z_score(self, scores: Scores) -> float:
        return self.measured.z_score(scores.score)

    @override
    def metrics(self, scores: Scores, sampling: Sampling) -> MulticlassMetrics:
        return self.measured.measure(scores.score, self.names, sampling)

    @override
    def differences(
        self, first: Scores, second: Scores, sampling: Sampling
    ) -> dict[str, Difference]:
        measured = self.measured
        leads = measured.correct(first.score) - measured.correct(second.score)
        weights = self.weighting.of_subjects(measured.members)
        return {
            "auc": measured.auc_difference(first.score, second.score, sampling),
            "balanced_accuracy": balanced_difference(leads, measured.members, sampling, weights),
        }

    @override
    def propensity(self, basis: Floats) -> tuple[Floats, float]:
        return multinomial_propensity(basis, self.indicators)

    def _matchings(self, matching: Matching) -> list[tuple[Matching, Bools]]:
        """Return for each pair of classes its own matching, and which subjects are positive."""
        return [
            (matching.between(*pair, members), outcome.values)
            for pair, (members, outcome) in zip(
                pairs_of(len(self.names)), self.pairs(), strict=True
            )
        ]

    @override
    def can_be_matched(self, matching: Matching) -> bool:
        return all(
            pair_matching.overlaps(positive)
            for pair_matching, positive in self._matchings(matching)
        )

    @override
    def confound_adjusted_value(self, matching: Matching, scores: Scores) -> float:
        return self.confound_adjusted_estimate(matching, scores, Sampling()).value

    @override
    def confound_adjusted_estimate(
        self, matching: Matching, scores: Scores, sampling: Sampling
    ) -> Estimate:
        weights = [
            pair_matching.weights(positive) for pair_matching, positive in self._matchings(matching)
        ]
        measured = self.measured
        return measured.mean_auc(measured.wins(scores.beyond_confounds, weights), sampling)
