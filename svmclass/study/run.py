"""From a study to its result files, by whichever method."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

import numpy as np

from svmclass.evaluation.baselines import cross_validate_baseline
from svmclass.evaluation.confounds import report_confounds, stratum
from svmclass.evaluation.folds import HeldOut, HeldOutRisks
from svmclass.io.model_file import write_model
from svmclass.io.results import write_rows, write_tsv
from svmclass.io.space import FeatureSpace
from svmclass.kernels.coding import Columns
from svmclass.kernels.fold import Sample
from svmclass.methods.base import Problem
from svmclass.report.description import write_description
from svmclass.report.journal import write_journal_tables
from svmclass.results import Baseline, Count, CrossValidation, FoldResult, Performance, Result
from svmclass.selection.rule import Rule, Scores
from svmclass.study.clinical import missing_column, with_clinical_figures
from svmclass.study.final_model import saved_model
from svmclass.study.share import check_shareable, shareable
from svmclass.study.study import Study


@dataclass(frozen=True)
class ResultFiles:
    """What a cross-validation or a validation wrote."""

    predictions_file: Path
    metrics_file: Path
    model_file: Path | None = None
    full_model_file: Path | None = None  # the same, unless that is the shareable one
    ranking_file: Path | None = None
    description_file: Path | None = None
    journal_files: list[Path] | None = None

    @classmethod
    def write(cls, folder: Path, predictions: Mapping[str, Any], result: Result) -> Self:
        """All but the model."""
        return cls(
            write_tsv(folder / "predictions.tsv", predictions),
            result.write(folder / "metrics.json"),
            ranking_file=write_rows(folder / "features.tsv", map(vars, result.features))
            if result.features
            else None,
            description_file=write_description(folder / "cohort.tsv", result),
            journal_files=write_journal_tables(folder / "tables", result),
        )


def run_study(study: Study, folder: Path) -> ResultFiles:
    """Cross-validate the method, then fit it on everyone."""
    method, problem, entries = study.method, study.problem, study.cohort.used
    if study.options.shareable:
        check_shareable(study)
    held_out = method.cross_validate(problem)
    final = method.fit(method.fold(problem), problem.target, problem.threads)
    result = _with_flat_sigmoids(_evaluate(study, held_out), held_out, final.rule)
    result = with_clinical_figures(result, study, final)
    if final.loadings is None:
        result = replace(result, warnings=(*result.warnings, *_rbf_warnings(problem.sample)))
        if study.kernel.table and np.isnan(study.kernel.table.values).any():
            result = result.with_settings(averaged_gaps=True)
    result = method.report(result, problem, held_out, final)
    if result.model and result.is_far_below_chance:
        result = result.with_warning(
            f"The {method.noun}'s whole row is an artefact of the folds, and no finding: its AUC, "
            f"{result.model.auc.value:.2f}, is far below chance. A model with little to learn "
            "leans away from whoever was left out. Do not reverse its scores."
        )

    predictions = {
        "subject": [entries[k].subject for k in held_out.subject],
        "label": [entries[k].label for k in held_out.subject],
    }
    columns = predictions | held_out.columns() | predictions
    if (groups := problem.splitting.groups) is not None:
        columns["group"] = list(map(str, groups[held_out.subject]))
    if table := study.kernel.table:
        columns |= missing_column(table.names, np.isnan(table.values)[held_out.subject])
    model = saved_model(study, final, result)
    full = shared = write_model(
        folder / ("full.npz" if study.options.shareable else "model.npz"), model
    )
    if study.options.shareable:
        shared = write_model(folder / "model.npz", shareable(model))
    files = ResultFiles.write(folder, columns, result)
    return replace(files, model_file=shared, full_model_file=full)


def _with_flat_sigmoids(result: Result, held_out: HeldOutRisks, rule: Rule) -> Result:
    flat = held_out.per_fold(held_out.flat_sigmoids)
    count = Count(int(flat.sum()), flat.size * len(rule.sigmoids))
    result = replace(result, flat_sigmoids=count)
    said = (
        f"{count.count} of the folds' {count.of} sigmoids came out reversed, a sign of weak data, "
        "and were held flat at the prevalence."
    )
    if rule.has_members and 4 * count.count > count.of:  # its risks are what an ensemble is for
        return result.with_warning(said)
    return replace(result, notes=(*result.notes, said)) if count.count else result


def _evaluate(study: Study, held_out: HeldOutRisks) -> Result:
    """The figures that every method has."""
    cohort, options, target = study.cohort, study.options, study.problem.target
    scores, groups = held_out.scores(), study.problem.splitting.groups
    space, confounding = study.store.space if study.store else FeatureSpace(), study.confounding
    analysis = CrossValidation(
        method=study.method.name,
        cv=study.cv,
        group=None if groups is None else cohort.group or "group",
        fingerprint=study.fingerprint,
        criterion=options.criterion,
        adjusted_for=confounding.adjusted.names if confounding and confounding.adjusted else (),
        harmonise=confounding.site if confounding else None,
        spline=confounding.curved or None if confounding else None,
        matched_for=confounding.columns.names if confounding else None,
        seed=options.seed,
        shareable=options.shareable or None,
        routes=tuple(sorted({entry.route for entry in cohort.used} - {""})),
        **space.described(study.kernel.table),
    )
    sampling, confounds, matched = study.problem.sampling, None, None
    if confounding and study.matching:
        matched = study.matching.auc(target.values, scores.score, sampling)
        confounds = report_confounds(
            confounding.columns, target, scores, sampling, options.criterion, confounding.curved
        )
    return Result(
        model=Performance(**vars(target.metrics(scores.score, sampling)), matched_auc=matched),
        baselines=dict(_baselines(study, held_out)),
        cohort=cohort.summary(target, groups),
        analysis=analysis,
        warnings=cohort.warnings,
        notes=cohort.notes,
        folds=tuple(_folds(study.problem, scores)) or None,
        confounds=confounds,
    ).with_risks(target, scores, sampling)


def _folds(problem: Problem, scores: Scores) -> Iterator[FoldResult]:
    splitting = problem.splitting
    for repeat, fold, _, members in (
        () if splitting.leaves_one_out else splitting.splits(problem.target)
    ):
        name = str(fold if splitting.sites is None else splitting.sites[members][0])
        found = stratum(name, members, problem.target, scores.at([repeat]), problem.sampling)
        yield FoldResult(**vars(found), repeat=repeat, fold=fold)


def _baselines(study: Study, held_out: HeldOut) -> Iterator[tuple[str, Baseline]]:
    means, table, problem = study.kernel.image_means, study.kernel.table, study.problem
    rivals = {
        "mean" if len(means) == 1 else f"mean_{source}": Columns.numeric(values[:, None])
        for source, values in means.items()
    } | ({"logistic_regression": table} if table else {})
    for name, columns in rivals.items():
        sample = replace(problem.sample, gram=None, table=columns)
        rival = cross_validate_baseline(
            sample, problem.target, problem.splitting, study.options.criterion, problem.threads
        )
        yield name, Baseline.of(rival, held_out, problem.target, problem.sampling)


def _rbf_warnings(sample: Sample) -> Iterator[str]:
    """What regression leaves of a confound, and only a nonlinear kernel can read."""
    if sample.design is not None and sample.gram is not None:
        yield (
            "With confounds or sites regressed out, an RBF kernel can score below chance on images "
            "of thousands of independent values, such as unsmoothed ones. Compare with the linear "
            "SVM."
        )
