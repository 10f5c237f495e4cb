"""The balanced ensemble with Platt probabilities (Schiller et al.)."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
from typing_extensions import override

from svmclass.arrays import Bools, Floats
from svmclass.errors import InputError
from svmclass.io.names import find_name
from svmclass.options.catalogue import Options
from svmclass.options.spelling import option, uses_flags
from svmclass.references import Bibliography
from svmclass.stats.folds import HeldOutRisks, Split, score_folds
from svmclass.stats.outcome import Outcome
from svmclass.svm.fitting.ensemble import CROSS_FOLDS, CROSS_MEMBERS, Ensemble, fit_ensemble
from svmclass.svm.fitting.ranking import MIN_FREQUENCY, SHORTLIST, SUBSETS, Ranker, Ranking
from svmclass.svm.fitting.rule import Scores
from svmclass.svm.fitting.subsets import INNER_FOLDS
from svmclass.svm.fitting.threshold import best_threshold, snap
from svmclass.svm.preprocessing.coding import Columns
from svmclass.svm.preprocessing.fold import Fold
from svmclass.targets.binary.outcome import BinaryOutcome
from svmclass.targets.binary.result import RankedFeature
from svmclass.targets.binary.risk_fit import RiskFit
from svmclass.targets.binary.size_study import SIZES, SizeStudy, compare_sizes
from svmclass.targets.method import Method, Problem, Workload
from svmclass.targets.method_text import adjustment_in_words, criterion_in_words
from svmclass.targets.result import Result
from svmclass.targets.settings import CrossValidationSettings, ValidationSettings
from svmclass.words import counted, joined, listed


@dataclass(frozen=True)
class EnsembleHeldOut(HeldOutRisks):
    """The held-out results of the SVM ensemble.

    ``votes`` (n_rows,) is the share of the members that vote positive. ``kept`` (n_rows, n_columns)
    marks the columns that the row's fold selected, and is None without feature selection.
    """

    votes: Floats
    kept: Bools | None = None

    COLUMNS = (*HeldOutRisks.COLUMNS, "probability", "votes")


@dataclass(frozen=True, kw_only=True)
class EnsembleFit(RiskFit):
    """A fitted SVM ensemble: its members, and the ranking that chose their columns."""

    ensemble: Ensemble

    @property
    @override
    def inner_scores(self) -> Floats:
        return np.asarray(self.ensemble.held_out_scores.mean(axis=0) - self.rule.threshold)

    @override
    def held_out(self, subjects: Bools) -> dict[str, Any]:
        kept = {} if self.columns is None else {"kept": self.columns[None]}
        return super().held_out(subjects) | kept


@dataclass(frozen=True)
class EnsembleMethod(Method[EnsembleFit, EnsembleHeldOut]):
    """An ensemble of RBF SVMs on balanced subsets, each span-tuned and with a Platt sigmoid.

    Attributes
    ----------
    members : int
        The number of SVMs.
    features_per_subset : int
        The most columns that forward selection picks on each balanced subset.
    selection : bool
        Whether columns are selected first. That applies only to a table without images.
    keep : tuple of int
        The positions of the columns that selection may not drop.
    criterion : str
        How the threshold is chosen.
    size_study : int
        The number of foldings on which sizes of ensemble are compared, or 0. It changes no score,
        and so is not in the ``repr``.
    """

    members: int = Options.members
    features_per_subset: int = Options.features_per_subset
    selection: bool = True
    keep: tuple[int, ...] = ()
    criterion: str = Options.criterion
    size_study: int = field(default=0, repr=False)

    name = "ensemble"
    noun = "SVM ensemble"
    heading = "Ensemble"
    scaling = "range"
    held_out_type = EnsembleHeldOut

    @classmethod
    @override
    def from_options(cls, options: Options, table: Columns | None, is_wide: bool) -> Self:
        if options.shareable:
            raise InputError(
                f"{option('shareable', True)} cannot be used with the ensemble, whose members "
                "score by their subjects' features. The linear model of `svmclass rethreshold` "
                "gives risks too."
            )
        names = table.names if table else ()
        if absent := [name for name in options.keep if not find_name(name, names)]:
            asked = f"{option('keep')} {listed(absent)}" if uses_flags() else option("keep", absent)
            raise InputError(f"{asked}: not among the features. Add it to {option('columns')}.")
        return cls(
            members=options.members,
            features_per_subset=options.features_per_subset,
            selection=not options.no_selection,
            keep=tuple(find_name(name, names)[0] for name in options.keep),
            criterion=options.criterion,
            size_study=options.size_study,
        )

    @property
    @override
    def is_linear(self) -> bool:
        return False

    @override
    def fit(self, fold: Fold, outcome: Outcome, threads: int = 1) -> EnsembleFit:
        points = fold.points()
        table = fold.sample.table
        ranker = None
        if fold.table and table and fold.sample.gram is None and self.selection:
            column_of = fold.table.coder.column
            ranker = Ranker(column_of, self.features_per_subset, self.keep, table.names)
        assert isinstance(outcome, BinaryOutcome)
        ensemble = fit_ensemble(
            points.rows(fold.training),
            outcome.values,
            members=self.members,
            per_feature=fold.sample.gram is None,
            ranker=ranker,
            criterion=self.criterion,
            groups=fold.group_ids,
            risk_weights=outcome.risk_weights,
            seed=fold.seed,
            threads=threads,
        )
        return EnsembleFit(
            fold=fold,
            rule=ensemble.rule,
            points=points.columns(ensemble.used),
            columns=ensemble.ranking.kept if ensemble.ranking else None,
            ensemble=ensemble,
        )

    @override
    def shares_folds(self, problem: Problem) -> bool:
        # Each fold draws its own members, so there is nothing to share.
        return False

    @override
    def report(
        self, result: Result, problem: Problem, held_out: EnsembleHeldOut, final: EnsembleFit
    ) -> Result:
        table = problem.sample.table
        ranking = final.ensemble.ranking
        result = final.with_predictors(final.with_flat_sigmoids(result, held_out))
        if ranking:
            unranked = replace(self, selection=False).cross_validate(problem).scores()
            result = result.with_baseline(
                "unranked_ensemble", unranked, problem.outcome, held_out.scores(), problem.sampling
            )
        result = result.with_settings(
            members=self.members,
            selection=ranking is not None,
            features_per_subset=self.features_per_subset,
            keep=tuple(table.names[k] for k in self.keep) if table else (),
            widths=final.ensemble.members[0].widths.size,
            platt="cross-fitted" if final.ensemble.is_cross_fitted else "inner",
        )
        return replace(
            result,
            final_model=final.choices,
            features=_ranked_features(table.names, ranking, held_out) if table else None,
            size_study=self.study_sizes(problem) if self.size_study else None,
        )

    def study_sizes(self, problem: Problem) -> SizeStudy:
        """Compare the cross-validated AUCs of ensembles of several sizes, over repeated foldings.

        Each folding has as many folds as the run has or, if it is not k-fold, up to ten.
        """
        outcome = problem.outcome
        splitting = problem.splitting
        largest = replace(self, members=SIZES[-1])
        folds = splitting.k or splitting.max_folds(outcome, 10)
        foldings = replace(splitting, k=folds, repeats=self.size_study, sites=None)

        def score(split: Split) -> dict[str, Floats]:
            fit = largest.fit_without(problem, split)
            positive = outcome.values[fit.fold.training]
            decisions = fit.rule.decisions(fit.points.rows(split.held_out))
            scores = []
            for size in SIZES:
                inner = fit.ensemble.held_out_scores[:size].mean(axis=0)
                threshold = best_threshold(inner, positive, self.criterion)
                scores.append(snap(decisions[:size].mean(axis=0) - threshold))
            return {"scores": np.column_stack(scores)}

        scores = score_folds(foldings.splits(outcome), outcome, score, problem.threads)["scores"]
        by_size = scores.T.reshape(len(SIZES), self.size_study, -1)
        return compare_sizes(
            [[outcome.statistics(Scores(row))["auc"] for row in rows] for rows in by_size]
        )

    @override
    def matrices(self, work: Workload) -> float:
        # A member trains on this share of the subjects. The last term is the images' coordinates.
        share = 2 * min(work.class_sizes) / work.subjects
        return 7 * share**2 + 2 * share + (3 if work.has_images else 0)

    @staticmethod
    @override
    def describe(settings: CrossValidationSettings, cite: Bibliography) -> Iterator[str]:
        assert settings.members
        yield (
            "The classifier was an ensemble of support vector machines (SVMs) with Gaussian "
            f"kernels ({cite('schiller2009')}). It had {counted(settings.members, 'member')}, each "
            "trained on all of the smaller class and an equally large random sample of the other."
        )
        yield from _selection_in_words(settings, cite)
        widths = "kernel widths (one for each feature)"
        if settings.selection and settings.platt:
            widths = "kernel width (on standardised columns, weighted by how often each was picked)"
        elif settings.widths == 1 and not settings.selection:
            widths = "single kernel width"
        yield (
            f"Each member's cost C and {widths} were tuned by minimising the span estimate "
            f"of its leave-one-out error ({cite('chapelle2002')}), and its decision values were "
            "centred on their mean over its own training subjects and divided by the standard "
            "deviation of its held-out values."
        )
        yield from _calibration_in_words(settings, cite)
        once = ", and once per training set for feature selection" if settings.selection else ""
        yield from adjustment_in_words(settings, f"every member and each of its inner models{once}")

    @staticmethod
    @override
    def describe_saved(settings: ValidationSettings, cite: Bibliography) -> str:
        return f"{counted(settings.members, 'member')}; {cite('schiller2009')}"


def _selection_in_words(settings: CrossValidationSettings, cite: Bibliography) -> Iterator[str]:
    """Yield the methods text on how the ensemble's columns were selected."""
    if not settings.selection:
        yield "There was no feature selection."
        return
    assert settings.features_per_subset
    shortlist = max(SHORTLIST, 2 * settings.features_per_subset)
    if settings.platt and sum(settings.features.values()) > shortlist:
        yield (
            f"Within each training set, the {shortlist} columns that differed most between "
            f"the classes in location and spread (after {cite('lepage1971')}) were the candidates."
        )
    kept = f", besides {joined(settings.keep)} (always kept)," if settings.keep else ""
    yield (
        f"Within each training set, forward selection by {INNER_FOLDS}-fold AUC picked up "
        f"to {counted(settings.features_per_subset, 'column')}{kept} on each of {SUBSETS} "
        f"balanced subsets, and columns picked on at least {MIN_FREQUENCY:.0%} of them "
        "(failing that, the one picked most often) were used."
    )


def _calibration_in_words(settings: CrossValidationSettings, cite: Bibliography) -> Iterator[str]:
    """Yield the methods text on how the ensemble's sigmoids and threshold were fitted."""
    shifted = ", after giving subjects outside a member the mean of their class inside it"
    values = f"{INNER_FOLDS}-fold values for the member's own subjects"
    if settings.platt == "cross-fitted":
        size = counted(min(settings.members or 1, CROSS_MEMBERS), "member")
        steps = "ranking and tuning" if settings.selection else "tuning"
        values = f"values from a {CROSS_FOLDS}-fold cross-validation of the {steps}, with {size}"
        shifted = ""
    yield (
        f"A sigmoid ({cite('platt1999', 'lin2007')}) turned each member's decision value into a "
        f"probability. It was fitted on the whole training set, using {values}, so that it "
        "reflects the training prevalence, and was held flat if its slope came out reversed. The "
        "predicted risk was the mean of these probabilities. Classes and the AUC came from the "
        "score: the members' mean decision value less the threshold that "
        f"{criterion_in_words(settings.criterion)} on the same inner values{shifted}."
    )


def _ranked_features(
    names: tuple[str, ...], ranking: Ranking | None, held_out: EnsembleHeldOut
) -> tuple[RankedFeature, ...]:
    """Return the rows of ``features.tsv``, with the most often picked column first.

    Without a ranking, every column counts as always selected.
    """
    if ranking is None or held_out.kept is None:
        return tuple(RankedFeature(name, 1.0, 1, 1.0) for name in names)
    in_folds = held_out.per_fold(held_out.kept).mean(axis=0)
    return tuple(
        RankedFeature(names[k], ranking.frequency[k], int(ranking.kept[k]), in_folds[k])
        for k in np.argsort(-ranking.frequency, kind="stable")
    )
