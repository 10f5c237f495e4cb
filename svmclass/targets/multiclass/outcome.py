"""Three or more classes, told apart a pair at a time."""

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
    """``values`` count from 0. A score has a last axis, for the pairs."""

    names: tuple[str, ...]  # in the results
    spelled: tuple[str, ...] = ()  # in the table

    @property
    @override
    def classes(self) -> dict[str, Bools]:
        """In their order."""
        return {f"The class {name}": self.values == k for k, name in enumerate(self.names)}

    @property
    @override
    def indicators(self) -> Floats:
        """Of each class."""
        return np.asarray(np.eye(len(self.names))[self.values])

    @property
    def measured(self) -> Classes:
        """For its figures."""
        return Classes(self.values, len(self.names), self.weighting)

    def pairs(self) -> Iterator[tuple[Bools, BinaryOutcome]]:
        """Each pair's subjects, and their target, in which the later class is positive."""
        for first, second in pairs_of(len(self.names)):
            members = (self.values == first) | (self.values == second)
            sites = self.weighting.among(members).sites
            yield members, BinaryOutcome(self.values[members] == second, sites=sites)

    @override
    def contrasts(self) -> Iterator[tuple[Bools, Floats]]:
        """One for each pair."""
        return ((members, pair.values * 1.0) for members, pair in self.pairs())

    @property
    def _pair_columns(self) -> list[str]:
        return [f"pair_{first}_{second}" for first, second in pairs_of(len(self.names))]

    @override
    def given_away_by(self, table: Columns) -> Bools:
        """Those that nearly set some class apart from each of the others."""
        apart = np.ones((len(self.names), len(table.names)), bool)
        for pair, (members, outcome) in zip(pairs_of(len(self.names)), self.pairs(), strict=True):
            apart[list(pair)] &= outcome.given_away_by(table.rows(members))
        return np.asarray(apart.any(axis=0))

    @override
    def subsets(self, truth: Floats) -> dict[str, Bools]:
        """Each class."""
        return {f"class_{k}": truth == k for k in range(len(self.names))}

    @override
    def calls(self, scores: Scores, truth: Floats) -> dict[str, Any]:
        """The class, each class's votes, and each pair's score."""
        by_class = class_scores(scores.score)
        called = by_class.argmax(axis=1)
        return {
            "predicted": called,
            "predicted_label": [(self.spelled or self.names)[k] for k in called],
            **{f"score_{name}": one for name, one in zip(self.names, by_class.T, strict=True)},
            **dict(zip(self._pair_columns, scores.score.T, strict=True)),
        }

    @override
    def scores_in(self, columns: Mapping[str, Floats]) -> Scores:
        """The pairs'."""
        return Scores(np.stack([columns[name] for name in self._pair_columns], axis=-1))

    @override
    def baseline_scores(
        self, everyone: Points, training: Bools, blocks: Ints, criterion: str, seed: int
    ) -> Scores:
        """That of two classes, for each pair."""
        everyone = replace(
            everyone, features=residuals(everyone.features, everyone.design, training)
        )
        scores = []
        for members, outcome in self.pairs():
            among = training.copy()
            among[training] = members
            scores.append(
                outcome.baseline_scores(everyone, among, blocks[members], criterion, seed)
            )
        return Scores(np.column_stack([one.score for one in scores]))

    @override
    def statistics(self, scores: Scores) -> dict[str, float]:
        """Balanced accuracy and the mean AUC."""
        measured = self.measured
        recall = mean_recall(measured.correct(scores.score), measured.members, self.weighting)
        aucs = [table.value for table in measured.wins(scores.score)]
        return {"balanced_accuracy": recall, "auc": float(np.mean(aucs))}

    @override
    def z_score(self, scores: Scores) -> float:
        """Of the mean AUC."""
        return self.measured.z_score(scores.score)

    @override
    def metrics(self, scores: Scores, sampling: Sampling) -> MulticlassMetrics:
        """Each class's recall, each pair's AUC, and their means."""
        return self.measured.measure(scores.score, self.names, sampling)

    @override
    def differences(
        self, ours: Scores, theirs: Scores, sampling: Sampling
    ) -> dict[str, Difference]:
        """In the mean AUC and balanced accuracy."""
        measured = self.measured
        leads = measured.correct(ours.score) - measured.correct(theirs.score)
        weights = self.weighting.of_subjects(measured.members)
        return {
            "auc": measured.auc_difference(ours.score, theirs.score, sampling),
            "balanced_accuracy": balanced_difference(leads, measured.members, sampling, weights),
        }

    @override
    def propensity(self, basis: Floats) -> tuple[Floats, float]:
        """By multinomial regression."""
        return multinomial_propensity(basis, self.indicators)

    def _matchings(self, matching: Matching) -> list[tuple[Matching, Bools]]:
        return [
            (matching.between(*pair, members), outcome.values)
            for pair, (members, outcome) in zip(
                pairs_of(len(self.names)), self.pairs(), strict=True
            )
        ]

    @override
    def can_be_matched(self, matching: Matching) -> bool:
        """If every pair of classes can."""
        return all(own.overlaps(positive) for own, positive in self._matchings(matching))

    @override
    def confound_adjusted_value(self, matching: Matching, scores: Scores) -> float:
        """The mean of the pairs' matched AUCs."""
        return self.confound_adjusted_estimate(matching, scores, Sampling()).value

    @override
    def confound_adjusted_estimate(
        self, matching: Matching, scores: Scores, sampling: Sampling
    ) -> Estimate:
        """The same."""
        weights = [own.weights(positive) for own, positive in self._matchings(matching)]
        return self.measured.mean_auc(
            self.measured.wins(scores.beyond_confounds, weights), sampling
        )
