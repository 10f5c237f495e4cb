"""The balanced ensemble with Platt probabilities (Schiller et al.)."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np

from svmclass.arrays import Bools, Floats, Ints
from svmclass.errors import InputError
from svmclass.evaluation.folds import HeldOut, Split, pooled
from svmclass.evaluation.size_study import SIZES, SizeStudy, compare_sizes
from svmclass.io.names import find_name
from svmclass.kernels.coding import Columns
from svmclass.kernels.confounds import residuals
from svmclass.kernels.fold import Fold
from svmclass.methods.base import (
    CRITERIA_IN_WORDS,
    Fit,
    Method,
    Problem,
    Workload,
    adjustment_in_words,
)
from svmclass.metrics.binary import auc_value
from svmclass.options.catalogue import Options
from svmclass.results import Count, CrossValidation, FinalModel, RankedFeature, Result, Validation
from svmclass.selection.ensemble import Ensemble, fit_ensemble
from svmclass.selection.ranking import LEAST_FREQUENCY, SUBSETS, Ranking, rank_columns
from svmclass.selection.rule import Scores
from svmclass.selection.subsets import INNER_FOLDS
from svmclass.selection.threshold import best_threshold, snap
from svmclass.targets import Target
from svmclass.words import counted, joined, listed


@dataclass(frozen=True)
class EnsembleResult(HeldOut):
    """The columns of ``predictions.tsv``, and what each subject's fold chose."""

    probability: Floats
    votes: Floats
    flat_sigmoids: Ints
    kept: Bools | None = None  # (rows, columns): what ranking kept

    COLUMNS = (*HeldOut.COLUMNS, "probability", "votes")

    def per_fold(self, column: np.ndarray) -> np.ndarray:
        """One entry for each fold, of a column that its subjects share."""
        _, first = np.unique([self.repeat, self.fold], axis=1, return_index=True)
        return column[first]


@dataclass(frozen=True, kw_only=True)
class EnsembleFit(Fit):
    """The members, and the ranking that chose their columns."""

    ensemble: Ensemble
    ranking: Ranking | None

    def held_out(self, subjects: Bools) -> dict[str, Any]:
        """With the fold's count of flat sigmoids, and its columns."""
        kept = {} if self.ranking is None else {"kept": self.ranking.kept[None]}
        return super().held_out(subjects) | {"flat_sigmoids": self.rule.flat_sigmoids, **kept}


@dataclass(frozen=True)
class EnsembleMethod(Method[EnsembleFit, EnsembleResult]):
    """Ranking, then span-tuned SVMs on balanced subsets, each with a sigmoid."""

    members: int = Options.members
    features_per_subset: int = Options.features_per_subset
    selection: bool = True  # applies to tables without images
    keep: tuple[int, ...] = ()  # columns that ranking may not drop
    criterion: str = Options.criterion
    size_study: int = field(default=0, repr=False)  # it changes no score

    name, noun, heading = "ensemble", "SVM ensemble", "Ensemble"
    scaling, held_out_type = "range", EnsembleResult

    @classmethod
    def from_options(cls, options: Options, table: Columns | None, is_wide: bool) -> Self:
        """Refuses to keep a column that is no feature."""
        names = table.names if table else ()
        if absent := [name for name in options.keep if not find_name(name, names)]:
            raise InputError(
                f"--keep {listed(absent)}: not among the features. Add it to --columns."
            )
        return cls(
            options.members,
            options.features_per_subset,
            not options.no_selection,
            tuple(find_name(name, names)[0] for name in options.keep),
            options.criterion,
            options.size_study,
        )

    def fit(self, fold: Fold, target: Target, threads: int = 1) -> EnsembleFit:
        """Rank, tune, calibrate and threshold."""
        points, ranking, has_images = fold.points(), None, fold.sample.gram is not None
        used = np.ones(points.features.shape[1], bool)
        if fold.table and not has_images and self.selection:
            ranking = rank_columns(
                residuals(points.features, points.design, fold.training)[fold.training],
                target.values,
                fold.table.coder.column,
                most=self.features_per_subset,
                keep=self.keep,
                groups=fold.blocks,
                seed=fold.seed,
                threads=threads,
            )
            used = ranking.kept[fold.table.coder.column]
        points = replace(points, features=points.features[:, used])
        ensemble = fit_ensemble(
            points.rows(fold.training),
            target.values,
            members=self.members,
            per_feature=not has_images,
            criterion=self.criterion,
            groups=fold.blocks,
            seed=fold.seed,
            threads=threads,
        )
        return EnsembleFit(
            fold=fold,
            rule=ensemble.rule,
            points=points,
            columns=ranking.kept if ranking else None,
            ensemble=ensemble,
            ranking=ranking,
        )

    def report(
        self, result: Result, problem: Problem, held_out: EnsembleResult, final: EnsembleFit
    ) -> Result:
        """With the calibration, the selected columns and any size study."""
        table, rule = problem.sample.table, final.rule
        scores = Scores(
            *map(held_out.by_repeat, (held_out.score, held_out.probability, held_out.votes))
        )
        flat = held_out.per_fold(held_out.flat_sigmoids)
        risk = np.mean([sigmoid(np.array(rule.threshold)) for sigmoid in rule.sigmoids])
        result = result.with_risks(problem.target, scores, problem.sampling).with_settings(
            members=self.members,
            selection=final.ranking is not None,
            features_per_subset=self.features_per_subset,
            keep=tuple(table.names[k] for k in self.keep) if table else (),
            widths=final.ensemble.members[0].widths.size,
        )
        result = replace(
            result,
            flat_sigmoids=Count(int(flat.sum()), flat.size * self.members),
            final_model=FinalModel(
                rule.threshold, risk_at_threshold=float(risk), flat_sigmoids=rule.flat_sigmoids
            ),
            features=_ranked_features(table.names, final.ranking, held_out) if table else None,
            size_study=self.study_sizes(problem) if self.size_study else None,
        )
        reversed_sigmoids = (
            f"{flat.sum()} of the folds' {flat.size * self.members} sigmoids came out reversed, "
            "a sign of weak data, and were held flat at the prevalence."
        )
        if flat.mean() > self.members / 4:
            return result.with_warning(reversed_sigmoids)
        return replace(result, notes=(*result.notes, reversed_sigmoids)) if flat.any() else result

    def study_sizes(self, problem: Problem) -> SizeStudy:
        """Cross-validate each size on several foldings: of the run's own folds, or else of ten."""
        target, splitting, largest = (
            problem.target,
            problem.splitting,
            replace(self, members=SIZES[-1]),
        )
        foldings = replace(splitting, k=splitting.k or 10, repeats=self.size_study, sites=None)

        def score(split: Split) -> dict[str, Floats]:
            fit, positive = largest.fit_without(problem, split), target.values[split.training]
            decisions, scores = fit.rule.decisions(fit.points.rows(split.held_out)), []
            for size in SIZES:
                inner = fit.ensemble.held_out_scores[:size].mean(axis=0)
                threshold = best_threshold(inner, positive, self.criterion)
                scores.append(snap(decisions[:size].mean(axis=0) - threshold))
            return {"scores": np.column_stack(scores)}

        scores = pooled(foldings.splits(target), target, score, problem.threads)["scores"]
        by_size = scores.T.reshape(len(SIZES), self.size_study, -1)
        return compare_sizes([[auc_value(target.values, row) for row in rows] for rows in by_size])

    def seconds(self, work: Workload, permutations: float) -> float:
        """A fit for each candidate of the ranking, and some thirty for each member."""
        fit = 3e-4 + 3e-10 * (2 * work.smallest_class) ** 3
        ranks = bool(work.columns) and not work.has_images and self.selection
        candidates = ranks * SUBSETS * (work.columns + 10) * min(self.features_per_subset, 4)
        folds = (1 + permutations) * work.folds + 10 * self.size_study
        return folds * fit * (candidates + 30 * self.members)

    @staticmethod
    def describe(analysis: CrossValidation) -> Iterator[str]:
        """The members, the ranking, the tuning and the sigmoids."""
        assert analysis.members
        assert analysis.features_per_subset
        yield (
            "The classifier was an ensemble of support vector machines (SVMs) with Gaussian "
            f"kernels (Schiller et al., 2009). It had {counted(analysis.members, 'member')}, each "
            "trained on all of the smaller class and an equally large random sample of the other."
        )
        if analysis.selection:
            kept = f", besides {joined(analysis.keep)} (always kept)," if analysis.keep else ""
            yield (
                f"Within each training set, forward selection by {INNER_FOLDS}-fold AUC picked up "
                f"to {counted(analysis.features_per_subset, 'column')}{kept} on each of {SUBSETS} "
                f"balanced subsets, and columns picked on at least {LEAST_FREQUENCY:.0%} of them "
                "(failing that, the one picked most often) were used."
            )
        else:
            yield "There was no feature selection."
        widths = "kernel widths (one for each feature)"
        if analysis.widths == 1 and not analysis.selection:
            widths = "single kernel width"
        yield (
            f"Each member's cost C and {widths} were tuned by minimising the span estimate "
            "of its leave-one-out error (Chapelle et al., 2002), and its decision values were "
            "centred on their mean over its own training subjects and divided by the standard "
            "deviation of its held-out values."
        )
        yield (
            "A sigmoid (Platt, 1999; Lin et al., 2007) turned each member's decision value into a "
            f"probability. It was fitted on the whole training set, using {INNER_FOLDS}-fold "
            "values for the member's own subjects, so that it reflects the training prevalence, "
            "and was held flat if its slope came out reversed. The predicted risk was the mean of "
            "these probabilities. Classes and the AUC came from the score: the members' mean "
            f"decision value less the threshold that {CRITERIA_IN_WORDS[analysis.criterion]} on "
            "the same inner values, after giving subjects outside a member the mean of their "
            "class inside it."
        )
        once = ", and once per training set for feature selection" if analysis.selection else ""
        yield from adjustment_in_words(analysis, f"every member and each of its inner models{once}")

    @staticmethod
    def describe_saved(analysis: Validation) -> str:
        """Its size."""
        return f"{counted(analysis.members, 'member')}; Schiller et al., 2009"


def _ranked_features(
    names: tuple[str, ...], ranking: Ranking | None, held_out: EnsembleResult
) -> tuple[RankedFeature, ...]:
    """Without ranking, every column is always selected."""
    if ranking is None or held_out.kept is None:
        return tuple(RankedFeature(name, 1.0, 1, 1.0) for name in names)
    in_folds = held_out.per_fold(held_out.kept).mean(axis=0)
    return tuple(
        RankedFeature(names[k], ranking.frequency[k], int(ranking.kept[k]), in_folds[k])
        for k in np.argsort(-ranking.frequency, kind="stable")
    )
