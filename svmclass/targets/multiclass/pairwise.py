"""Multiclass classification by a re-thresholded SVM for each pair of classes, on one kernel."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self, cast

import numpy as np
from typing_extensions import override

from svmclass.arrays import Bools, Floats, Ints
from svmclass.errors import InputError
from svmclass.options.catalogue import Options
from svmclass.options.kinds import Criterion
from svmclass.options.spelling import advice
from svmclass.stats.folds import HeldOut
from svmclass.stats.metrics.multiclass import pair_names
from svmclass.stats.outcome import Outcome
from svmclass.svm.factored import restricted
from svmclass.svm.fitting.expected import expected_scores
from svmclass.svm.fitting.rethreshold import Rethresholded, fit_rethresholded
from svmclass.svm.fitting.rule import Rule, Scores
from svmclass.svm.fitting.shared import SharedFolds
from svmclass.svm.fitting.subsets import numbered
from svmclass.svm.fitting.svm import Svm, voting_rule
from svmclass.svm.fitting.voting import class_scores, pairs_of
from svmclass.svm.kernels.expansion import Points
from svmclass.svm.kernels.residuals import covering, residuals
from svmclass.svm.preprocessing.coding import Columns
from svmclass.svm.preprocessing.fold import Fold
from svmclass.targets.binary.rethreshold import RethresholdMethod
from svmclass.targets.grid_method import GridMethod, grid_settings, with_grid_report
from svmclass.targets.method import Fit, Problem, Workload
from svmclass.targets.multiclass.outcome import MulticlassOutcome
from svmclass.targets.result import FinalModel, Result

_PAIR_COLUMNS = ("score", "plain_score", "all_tied", "merit")


@dataclass(frozen=True)
class PairwiseHeldOut(HeldOut):
    """The held-out results of a multiclass run.

    ``score``, ``plain_score`` and ``all_tied`` have the shape (n_rows, n_pairs).
    """

    plain_score: Floats
    all_tied: Bools

    COLUMNS = (*HeldOut.COLUMNS, "plain_predicted")

    @property
    def plain_predicted(self) -> Ints:
        """The code of the class that the plain SVMs vote for, in each row."""
        return np.asarray(class_scores(self.plain_score).argmax(axis=1))


def _training_loadings(fold: Fold, values: Floats, members: Bools) -> Floats:
    """Turn loadings on one pair's residuals into loadings on all training subjects' features.

    ``members`` (n_training,) marks the pair's subjects, and ``values`` has an entry for each of
    them.
    """
    loadings = np.zeros(members.size)
    design = None if fold.design is None else fold.design[members]
    loadings[members] = residuals(values, design, slice(None))
    return loadings


def _voting_rule_for(
    fold: Fold, members: Sequence[Bools], svms: Sequence[Svm], thresholds: Sequence[float]
) -> tuple[Rule, Points, Floats | None]:
    """Return the pairs' voting rule, the fold's subjects as it takes them, and any loadings."""
    weights: Any = [None] * len(svms)
    if svms[0].gamma is None:
        pairs = zip(svms, members, strict=True)
        loadings = np.array([_training_loadings(fold, svm.beta, among) for svm, among in pairs])
        points, weights = fold.projected(loadings)
    else:
        points = fold.points()
        loadings = None
    fitted = zip(svms, thresholds, members, weights, strict=True)
    return voting_rule(fitted, points.rows(fold.training)), points, loadings


@dataclass(frozen=True, kw_only=True)
class PairwiseFit(Fit):
    """A fitted multiclass model: a re-thresholded SVM for each pair of classes.

    For each pair, ``chosen`` holds what its inner loop chose, and ``members`` a mask (n_training,)
    of the subjects that it was fitted on.
    """

    chosen: Sequence[Rethresholded]
    members: Sequence[Bools]

    @classmethod
    def of(cls, fold: Fold, members: Sequence[Bools], chosen: Sequence[Rethresholded]) -> Self:
        """Assemble the fit, with its voting rule, from each pair's chosen SVM."""
        svms = [pair.svm for pair in chosen]
        thresholds = [pair.threshold for pair in chosen]
        rule, points, loadings = _voting_rule_for(fold, members, svms, thresholds)
        merit = float(np.sum([pair.merit for pair in chosen]))
        return cls(
            merit=merit,
            fold=fold,
            rule=rule,
            points=points,
            loadings=loadings,
            chosen=chosen,
            members=members,
        )

    @override
    def held_out(self, subjects: Bools) -> dict[str, Any]:
        svms = [pair.plain for pair in self.chosen]
        thresholds = [-svm.mean_decision for svm in svms]
        plain, points, _ = _voting_rule_for(self.fold, self.members, svms, thresholds)
        return super().held_out(subjects) | {
            "plain_score": plain.apply(points.rows(subjects)).score,
            "all_tied": np.tile([pair.all_tied for pair in self.chosen], (subjects.sum(), 1)),
        }

    @override
    def expected(self, confounds: Floats) -> Floats:
        """Return expected scores (n_subjects, n_pairs), each from that pair's own subjects."""
        columns = []
        for chosen, members in zip(self.chosen, self.members, strict=True):
            training = self.fold.training.copy()
            training[self.fold.training] = members
            columns.append(expected_scores(confounds, chosen.inner - chosen.threshold, training))
        return np.column_stack(columns)

    def by_pair(self, subjects: Bools) -> dict[str, Any]:
        """Return the columns of `held_out`, and each pair's merit as (n_held_out, n_pairs)."""
        merits = np.tile([pair.merit for pair in self.chosen], (subjects.sum(), 1))
        return self.held_out(subjects) | {"merit": merits}

    @property
    @override
    def pattern(self) -> Floats:
        """The loadings (n_pairs, n_training) of each pair's pattern, among its own subjects."""
        loadings = []
        for decisions, members in zip(self.training_decisions, self.members, strict=True):
            centred = decisions[members] - decisions[members].mean()
            loadings.append(_training_loadings(self.fold, centred / (members.sum() - 1), members))
        return np.array(loadings)


@dataclass(frozen=True)
class PairwiseMethod(GridMethod[PairwiseFit, PairwiseHeldOut]):
    """One-against-one multiclass classification, in which the class with most votes wins.

    Each pair of classes has its own C, gamma, threshold and confound regression.
    """

    name = RethresholdMethod.name
    noun = RethresholdMethod.noun
    heading = RethresholdMethod.heading
    held_out_type = PairwiseHeldOut
    describe = staticmethod(RethresholdMethod.describe)
    describe_saved = staticmethod(RethresholdMethod.describe_saved)

    @classmethod
    @override
    def from_options(cls, options: Options, table: Columns | None, is_wide: bool) -> Self:
        if Criterion(options.criterion).rate:
            raise InputError(
                f"{advice('criterion', options.criterion)} has no meaning for several classes, of "
                "which none is positive. Leave it out."
            )
        return cls(RethresholdMethod.from_options(options, table, is_wide).grid)

    def _choose(self, fold: Fold, members: Bools, positive: Bools, threads: int) -> Rethresholded:
        """Run the inner loop on one pair's training subjects, and return what it chose."""
        return fit_rethresholded(
            restricted(fold.gram, members),
            positive,
            self.grid,
            fold.group_ids[members],
            None if fold.design is None else fold.design[members],
            seed=fold.seed,
            threads=threads,
        )

    @override
    def fit(self, fold: Fold, outcome: Outcome, threads: int = 1) -> PairwiseFit:
        pairs = list(cast(MulticlassOutcome, outcome).pairs())
        chosen = [self._choose(fold, members, pair.values, threads) for members, pair in pairs]
        return PairwiseFit.of(fold, [members for members, _ in pairs], chosen)

    @override
    def shared_folds(self, problem: Problem) -> PairwiseHeldOut | None:
        """Compute all the folds at once, with each pair's own subjects sharing inner models."""
        outcome = cast(MulticlassOutcome, problem.outcome)
        group_ids = problem.splitting.group_ids(outcome)
        shared = list(self._shared(problem, outcome))
        if len(shared) < len(pairs_of(len(outcome.names))):
            return None
        nested = [folds.held_out(problem.threads) for _, folds in shared]
        # A pair's model of everyone never held the other classes' subjects, so it can score them.
        whole = PairwiseFit.of(
            self.fold(problem),
            [members for members, _ in shared],
            [folds.of_everyone() for _, folds in shared],
        )
        columns = whole.by_pair(np.ones(outcome.size, bool))
        for position, (members, folds) in enumerate(shared):
            for name in _PAIR_COLUMNS:
                columns[name][members, position] = nested[position][name]
            # Those who share a group with some of the pair's subjects need a model without it.
            for group in np.intersect1d(group_ids[members], group_ids[~members]):
                others = (group_ids == group) & ~members
                training = (group_ids != group) & members
                refit = self._score_without_group(
                    problem, training, folds.positive, members, others
                )
                for name in _PAIR_COLUMNS:
                    columns[name][others, position] = refit[name][:, 0]
        if problem.confounds is not None:
            # Only a pair's own subjects are compared by its score.
            columns["expected_score"] = whole.expected(problem.confounds)
            for position, (members, folds) in enumerate(shared):
                expected = folds.expected(problem.confounds[members])
                columns["expected_score"][members, position] = expected
        columns["merit"] = columns["merit"].sum(axis=1)
        subjects = np.arange(outcome.size)
        return PairwiseHeldOut(
            subject=subjects,
            repeat=np.zeros_like(subjects),
            fold=group_ids,
            truth=outcome.values,
            **columns,
        )

    def _shared(
        self, problem: Problem, outcome: MulticlassOutcome
    ) -> Iterator[tuple[Bools, SharedFolds]]:
        """Yield the subjects and shared folds of each pair of classes that can share work.

        A pair can if that pays, and if its confound regression covers the other classes' subjects.
        """
        gram = problem.sample.gram
        design = problem.sample.design
        group_ids = problem.splitting.group_ids(outcome)
        assert gram is not None
        for members, pair in outcome.pairs():
            if design is None or not covering(design, members)[~members].any():
                folds = SharedFolds(
                    gram[np.ix_(members, members)],
                    None if design is None else design[members],
                    pair.values,
                    self.grid,
                    numbered(group_ids[members], pair.size),
                )
                if folds.is_worthwhile:
                    yield members, folds

    def _score_without_group(
        self, problem: Problem, training: Bools, positive: Bools, members: Bools, others: Bools
    ) -> dict[str, Any]:
        """Refit one pair on ``training``, and score ``others``, whose group was left out.

        The three masks have the shape (n_subjects,). ``members`` are the pair's subjects, and
        ``positive`` has an entry for each of them.
        """
        fold = replace(self.fold(problem), training=training)
        everyone = training[training]
        chosen = self._choose(fold, everyone, positive[training[members]], problem.threads)
        return PairwiseFit.of(fold, [everyone], [chosen]).by_pair(others)

    @override
    def report(
        self, result: Result, problem: Problem, held_out: PairwiseHeldOut, final: PairwiseFit
    ) -> Result:
        outcome = cast(MulticlassOutcome, problem.outcome)
        largest = max(int(members.sum()) for members in final.members)
        settings = grid_settings(self.grid, largest, problem.sample.design is not None)
        plain = Scores(held_out.by_repeat(held_out.plain_score))
        choices = {
            name: FinalModel(chosen.threshold, chosen.svm.C, chosen.svm.gamma)
            for name, chosen in zip(pair_names(outcome.names), final.chosen, strict=True)
        }
        result = replace(
            result.with_settings(**settings),
            plain=outcome.metrics(plain, problem.sampling),
            final_model=FinalModel(pairs=choices),
        )
        return with_grid_report(result, self.grid, held_out.all_tied)

    @override
    def would_share(self, work: Workload) -> bool:
        return RethresholdMethod(self.grid).would_share(work)

    @override
    def matrices(self, work: Workload) -> float:
        binary = RethresholdMethod(self.grid)
        by_pair = [
            binary.matrices(pair) * (pair.subjects / work.subjects) ** 2
            for pair in _pair_workloads(work)
        ]
        # Pairs are fitted one at a time, but shared folds keep a part of every pair's arrays.
        kept = sum(by_pair) / 3 if self.would_share(work) else 0
        return max(by_pair) + kept


def _pair_workloads(work: Workload) -> Iterator[Workload]:
    """Yield the size of the binary problem of each pair of classes."""
    for pair in pairs_of(len(work.class_sizes)):
        n = sum(work.class_sizes[k] for k in pair)
        yield replace(work, subjects=n, folds=n if work.has_one_kernel else work.folds)
