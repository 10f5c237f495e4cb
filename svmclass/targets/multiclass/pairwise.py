"""Several classes: a re-thresholded SVM for each pair of them, on one kernel."""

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
from svmclass.svm.fitting.rethreshold import Rethresholded, Svm, fit_rethresholded, voting_rule
from svmclass.svm.fitting.rule import Rule, Scores
from svmclass.svm.fitting.shared import SharedFolds
from svmclass.svm.fitting.subsets import numbered
from svmclass.svm.fitting.voting import class_scores, pairs_of
from svmclass.svm.kernels.expansion import Points
from svmclass.svm.kernels.residuals import covering, residuals
from svmclass.svm.preprocessing.coding import Columns
from svmclass.svm.preprocessing.fold import Fold
from svmclass.targets.binary.rethreshold import RethresholdMethod
from svmclass.targets.grid_method import GridMethod, grid_settings, noting_collapse
from svmclass.targets.method import Fit, Problem, Workload
from svmclass.targets.multiclass.outcome import MulticlassOutcome
from svmclass.targets.result import FinalModel, Result

_COLUMNS = ("score", "plain_score", "all_tied", "merit")


@dataclass(frozen=True)
class PairwiseHeldOut(HeldOut):
    """Each of these has a column for each pair."""

    plain_score: Floats
    all_tied: Bools

    COLUMNS = (*HeldOut.COLUMNS, "plain_predicted")

    @property
    def plain_predicted(self) -> Ints:
        """The class that the plain SVMs vote for."""
        return np.asarray(class_scores(self.plain_score).argmax(axis=1))


def _spread(fold: Fold, values: Floats, members: Bools) -> Floats:
    """Loadings on a pair's residuals, as loadings on the features of all the training subjects."""
    spread = np.zeros(members.size)
    design = None if fold.design is None else fold.design[members]
    spread[members] = residuals(values, design, slice(None))
    return spread


def _voting(
    fold: Fold, members: Sequence[Bools], svms: Sequence[Svm], thresholds: Sequence[float]
) -> tuple[Rule, Points, Floats | None]:
    weights: Any = [None] * len(svms)
    if svms[0].gamma is None:
        pairs = zip(svms, members, strict=True)
        loadings = np.array([_spread(fold, svm.beta, among) for svm, among in pairs])
        points, weights = fold.projected(loadings)
    else:
        points, loadings = fold.points(), None
    fitted = zip(svms, thresholds, members, weights, strict=True)
    return voting_rule(fitted, points.rows(fold.training)), points, loadings


@dataclass(frozen=True, kw_only=True)
class PairwiseFit(Fit):
    """Each pair's choice, and which of the training subjects it was fitted on."""

    chosen: Sequence[Rethresholded]
    members: Sequence[Bools]

    @classmethod
    def of(cls, fold: Fold, members: Sequence[Bools], chosen: Sequence[Rethresholded]) -> Self:
        """With the rule that they make."""
        svms, thresholds = [one.svm for one in chosen], [one.threshold for one in chosen]
        rule, points, loadings = _voting(fold, members, svms, thresholds)
        merit = float(np.sum([one.merit for one in chosen]))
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
        """With the plain SVMs' scores."""
        svms = [one.plain for one in self.chosen]
        plain, points, _ = _voting(self.fold, self.members, svms, [-s.mean_decision for s in svms])
        return super().held_out(subjects) | {
            "plain_score": plain.apply(points.rows(subjects)).score,
            "all_tied": np.tile([one.all_tied for one in self.chosen], (subjects.sum(), 1)),
        }

    @override
    def expected(self, confounds: Floats) -> Floats:
        """Return a column for each pair, from that pair's own training subjects."""
        columns = []
        for chosen, members in zip(self.chosen, self.members, strict=True):
            training = self.fold.training.copy()
            training[self.fold.training] = members
            columns.append(expected_scores(confounds, chosen.inner - chosen.threshold, training))
        return np.column_stack(columns)

    def by_pair(self, subjects: Bools) -> dict[str, Any]:
        """With each pair's merit too."""
        merits = np.tile([one.merit for one in self.chosen], (subjects.sum(), 1))
        return self.held_out(subjects) | {"merit": merits}

    @property
    @override
    def pattern(self) -> Floats:
        """For each pair, among its own subjects."""
        pairs = zip(self.training_decisions, self.members, strict=True)
        return np.array(
            [
                _spread(self.fold, (row[among] - row[among].mean()) / (among.sum() - 1), among)
                for row, among in pairs
            ]
        )


@dataclass(frozen=True)
class PairwiseMethod(GridMethod[PairwiseFit, PairwiseHeldOut]):
    """Most votes wins. Each pair has its own C, gamma, threshold and confound regression."""

    name, noun, heading = RethresholdMethod.name, RethresholdMethod.noun, RethresholdMethod.heading
    held_out_type = PairwiseHeldOut
    describe = staticmethod(RethresholdMethod.describe)
    describe_saved = staticmethod(RethresholdMethod.describe_saved)

    @classmethod
    @override
    def from_options(cls, options: Options, table: Columns | None, is_wide: bool) -> Self:
        """Refuses a criterion that needs a positive class."""
        if Criterion(options.criterion).rate:
            raise InputError(
                f"{advice('criterion', options.criterion)} has no meaning for several classes, of "
                "which none is positive. Leave it out."
            )
        return cls(RethresholdMethod.from_options(options, table, is_wide).grid)

    def _choose(self, fold: Fold, members: Bools, positive: Bools, threads: int) -> Rethresholded:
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
        """Each pair, by its own inner loop."""
        pairs = list(cast(MulticlassOutcome, outcome).pairs())
        chosen = [self._choose(fold, members, pair.values, threads) for members, pair in pairs]
        return PairwiseFit.of(fold, [members for members, _ in pairs], chosen)

    @override
    def shared_folds(self, problem: Problem) -> PairwiseHeldOut | None:
        """Each pair's own subjects share their inner models."""
        outcome = cast(MulticlassOutcome, problem.outcome)
        blocks, shared = problem.splitting.group_ids(outcome), list(self._shared(problem, outcome))
        if len(shared) < len(pairs_of(len(outcome.names))):
            return None
        nested = [folds.held_out(problem.threads) for _, folds in shared]
        members = [among for among, _ in shared]
        # A pair's model of everyone never held the other classes' subjects.
        whole = PairwiseFit.of(self.fold(problem), members, [f.of_everyone() for _, f in shared])
        columns = whole.by_pair(np.ones(outcome.size, bool))
        for position, (among, found) in enumerate(zip(members, nested, strict=True)):
            for name in _COLUMNS:
                columns[name][among, position] = found[name]
            for block in np.intersect1d(blocks[among], blocks[~among]):
                others, training = (blocks == block) & ~among, (blocks != block) & among
                found = self._without(
                    problem, training, shared[position][1].positive, among, others
                )
                for name in _COLUMNS:
                    columns[name][others, position] = found[name][:, 0]
        if problem.confounds is not None:  # only a pair's own subjects are compared by its score
            columns["expected_score"] = whole.expected(problem.confounds)
            for position, (among, folds) in enumerate(shared):
                columns["expected_score"][among, position] = folds.expected(
                    problem.confounds[among]
                )
        subjects, columns["merit"] = np.arange(outcome.size), columns["merit"].sum(axis=1)
        return PairwiseHeldOut(subjects, 0 * subjects, blocks, outcome.values, **columns)

    def _shared(
        self, problem: Problem, outcome: MulticlassOutcome
    ) -> Iterator[tuple[Bools, SharedFolds]]:
        """For each pair whose folds can share their work, and regress out all the confounds."""
        gram, design = problem.sample.gram, problem.sample.design
        blocks = problem.splitting.group_ids(outcome)
        assert gram is not None
        for members, pair in outcome.pairs():
            if design is None or not covering(design, members)[~members].any():
                folds = SharedFolds(
                    gram[np.ix_(members, members)],
                    None if design is None else design[members],
                    pair.values,
                    self.grid,
                    numbered(blocks[members], pair.size),
                )
                if folds.is_worthwhile:
                    yield members, folds

    def _without(
        self, problem: Problem, training: Bools, positive: Bools, members: Bools, others: Bools
    ) -> dict[str, Any]:
        """One pair's results for ``others``, who share a group with some of its ``members``."""
        fold, everyone = replace(self.fold(problem), training=training), training[training]
        chosen = self._choose(fold, everyone, positive[training[members]], problem.threads)
        return PairwiseFit.of(fold, [everyone], [chosen]).by_pair(others)

    @override
    def report(
        self, result: Result, problem: Problem, held_out: PairwiseHeldOut, final: PairwiseFit
    ) -> Result:
        """With the plain SVMs' vote, and each pair's choices."""
        outcome = cast(MulticlassOutcome, problem.outcome)
        largest = max(int(members.sum()) for members in final.members)
        choices = (FinalModel(one.threshold, one.svm.C, one.svm.gamma) for one in final.chosen)
        result = replace(
            result.with_settings(
                **grid_settings(self.grid, largest, problem.sample.design is not None)
            ),
            plain=outcome.metrics(
                Scores(held_out.by_repeat(held_out.plain_score)), problem.sampling
            ),
            final_model=FinalModel(
                pairs=dict(zip(pair_names(outcome.names), choices, strict=True))
            ),
        )
        return noting_collapse(result, self.grid, held_out.all_tied)

    @override
    def would_share(self, work: Workload) -> bool:
        """As for two classes."""
        return RethresholdMethod(self.grid).would_share(work)

    @override
    def matrices(self, work: Workload) -> float:
        """The largest pair's or, where folds share their work, every pair's."""
        single, n = RethresholdMethod(self.grid), work.subjects
        each = [single.matrices(pair) * (pair.subjects / n) ** 2 for pair in _of_pairs(work)]
        return max(each) + self.would_share(work) * sum(each) / 3


def _of_pairs(work: Workload) -> Iterator[Workload]:
    for pair in pairs_of(len(work.class_sizes)):
        n = sum(work.class_sizes[k] for k in pair)
        yield replace(work, subjects=n, folds=n if work.has_one_kernel else work.folds)
