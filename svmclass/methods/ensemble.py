"""The whole ensemble procedure on one training set, and its cross-validation."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from svmclass.arrays import Bools, Floats, Ints
from svmclass.evaluation.folds import HeldOut, Splitting, score_folds
from svmclass.kernels.coding import Coder
from svmclass.kernels.confounds import residuals
from svmclass.kernels.expansion import Points
from svmclass.kernels.fold import Sample
from svmclass.selection.ensemble import Ensemble, fit_ensemble
from svmclass.selection.ranking import Ranking, rank_columns
from svmclass.selection.subsets import numbered
from svmclass.selection.threshold import best_threshold, snap


@dataclass(frozen=True)
class Recipe:
    members: int = 20
    features_per_subset: int = 5
    selection: bool = True  # applies to tables without images
    keep: tuple[int, ...] = ()  # columns that ranking may not drop
    criterion: str = "balance"


@dataclass(frozen=True)
class Trained:
    ensemble: Ensemble
    held_out_scores: Floats  # (members, training subjects)
    coder: Coder | None
    ranking: Ranking | None
    used: Bools  # which of the sample's features the members see
    everyone: Points


def train(
    sample: Sample,
    positive: Bools,
    training: Bools,
    recipe: Recipe,
    groups: np.ndarray | None,
    seed: int,
    threads: int = 1,
) -> Trained:
    """Scale, rank, tune, calibrate and threshold, all on the training subjects."""
    table = None if sample.table is None else sample.coded_table(training, "range")
    features, ranking = sample.points(table), None
    used = np.ones(features.shape[1], bool)
    blocks = numbered(groups, positive.size)[training]
    if table is not None and sample.gram is None and recipe.selection:
        ranking = rank_columns(
            residuals(features, sample.design, training)[training],
            positive[training],
            table.coder.column,
            most=recipe.features_per_subset,
            keep=recipe.keep,
            groups=blocks,
            seed=seed,
            threads=threads,
        )
        used = ranking.kept[table.coder.column]
    everyone = Points(features[:, used], sample.design)
    ensemble, scores = fit_ensemble(
        everyone.rows(training),
        positive[training],
        members=recipe.members,
        per_feature=sample.gram is None,
        criterion=recipe.criterion,
        groups=blocks,
        seed=seed,
        threads=threads,
    )
    return Trained(ensemble, scores, table.coder if table else None, ranking, used, everyone)


@dataclass(frozen=True)
class EnsembleResult(HeldOut):
    probability: Floats
    votes: Floats
    flat_sigmoids: Ints  # in the subject's fold
    score_by_size: Floats  # (rows, sizes): the score of the first few members alone
    kept: Bools | None = None  # (rows, columns): what ranking kept in the subject's fold

    def per_fold(self, column: np.ndarray) -> np.ndarray:
        _, first = np.unique([self.repeat, self.fold], axis=1, return_index=True)
        return column[first]


def cross_validate(
    sample: Sample,
    positive: Bools,
    recipe: Recipe,
    splitting: Splitting,
    threads: int = 1,
    sizes: tuple[int, ...] = (),
) -> EnsembleResult:
    def score(training: Bools, repeat: int) -> dict[str, Any]:
        fit = train(sample, positive, training, recipe, splitting.groups, splitting.seed + repeat)
        new = fit.everyone.rows(~training)
        verdicts, by_size = fit.ensemble.judge(new), np.empty((len(new.features), len(sizes)))
        for position, size in enumerate(sizes):
            inner = fit.held_out_scores[:size].mean(axis=0)
            threshold = best_threshold(inner, positive[training], recipe.criterion)
            first = replace(fit.ensemble, members=fit.ensemble.members[:size])
            by_size[:, position] = snap(first.decisions(new).mean(axis=0) - threshold)
        columns = {
            "score": verdicts.score,
            "offset": fit.ensemble.threshold,
            "probability": verdicts.probability,
            "votes": verdicts.votes,
            "flat_sigmoids": sum(member.sigmoid.slope == 0 for member in fit.ensemble.members),
            "score_by_size": by_size,
        }
        return columns if fit.ranking is None else {**columns, "kept": fit.ranking.kept[None]}

    return EnsembleResult(**score_folds(splitting.folds(positive), positive, score, threads))
