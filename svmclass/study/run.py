"""From a study to its result files, by whichever method."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from svmclass.arrays import Floats
from svmclass.evaluation.baselines import cross_validate_baseline
from svmclass.evaluation.confounds import gaps_that_follow, report_confound, stratum
from svmclass.evaluation.folds import HeldOut
from svmclass.io.model_file import write_model
from svmclass.io.results import write_rows, write_tsv
from svmclass.io.space import FeatureSpace
from svmclass.kernels.coding import Columns
from svmclass.kernels.fold import Sample
from svmclass.methods.base import Problem
from svmclass.metrics.binary import auc_difference
from svmclass.results import Baseline, CrossValidation, FoldResult, Performance, Result
from svmclass.study.final_model import saved_model
from svmclass.study.study import Study
from svmclass.words import listed


@dataclass(frozen=True)
class ResultFiles:
    """What a cross-validation or a validation wrote."""

    predictions_file: Path
    metrics_file: Path
    model_file: Path | None = None
    ranking_file: Path | None = None


def run_study(study: Study, folder: Path) -> ResultFiles:
    """Cross-validate the method, then fit it on everyone."""
    method, problem, entries = study.method, study.problem, study.cohort.used
    held_out = method.cross_validate(problem)
    final = method.fit(method.fold(problem), problem.target, problem.threads)
    result = _evaluate(study, held_out)
    if final.loadings is None:
        result = replace(result, warnings=(*result.warnings, *_rbf_warnings(problem.sample)))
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
    ranking_file = None
    if result.features:
        ranking_file = write_rows(folder / "features.tsv", map(vars, result.features))
    return ResultFiles(
        write_tsv(folder / "predictions.tsv", columns),
        result.write(folder / "metrics.json"),
        write_model(folder / "model.npz", saved_model(study, final, result)),
        ranking_file,
    )


def _evaluate(study: Study, held_out: HeldOut) -> Result:
    """The figures that every method has."""
    cohort, options, target = study.cohort, study.options, study.problem.target
    scores, groups = held_out.by_repeat(held_out.score), study.problem.splitting.groups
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
        routes=tuple(sorted({entry.route for entry in cohort.used} - {""})),
        **space.described(study.kernel.table),
    )
    sampling, confounds, matched = study.problem.sampling, None, None
    if confounding and study.matching:
        matched = study.matching.auc(target.values, scores, sampling)
        confounds = {
            name: report_confound(
                confounding.columns.pick([k]),
                target,
                scores,
                sampling,
                options.criterion,
                name in confounding.curved,
            )
            for k, name in enumerate(confounding.columns.names)
        }
    return Result(
        model=Performance(**vars(target.metrics(scores, sampling)), matched_auc=matched),
        baselines=dict(_baselines(study, scores)),
        cohort=cohort.summary(target, groups),
        analysis=analysis,
        warnings=cohort.warnings,
        notes=cohort.notes,
        folds=tuple(_folds(study.problem, scores)) or None,
        confounds=confounds,
    )


def _folds(problem: Problem, scores: Floats) -> Iterator[FoldResult]:
    splitting = problem.splitting
    for repeat, fold, _, members in (
        () if splitting.leaves_one_out else splitting.splits(problem.target)
    ):
        name = str(fold if splitting.sites is None else splitting.sites[members][0])
        found = stratum(name, members, problem.target, scores[[repeat]], problem.sampling)
        yield FoldResult(**vars(found), repeat=repeat, fold=fold)


def _baselines(study: Study, scores: Floats) -> Iterator[tuple[str, Baseline]]:
    means, table, problem = study.kernel.image_means, study.kernel.table, study.problem
    target, sampling = problem.target, problem.sampling
    rivals = {
        "mean" if len(means) == 1 else f"mean_{source}": Columns.numeric(values[:, None])
        for source, values in means.items()
    } | ({"logistic_regression": table} if table else {})
    for name, columns in rivals.items():
        sample = replace(problem.sample, gram=None, table=columns)
        rival = cross_validate_baseline(
            sample, target, problem.splitting, study.options.criterion, problem.threads
        )
        theirs = rival.by_repeat(rival.score)
        lead = auc_difference(target.values, scores, theirs, sampling)
        yield name, Baseline(**vars(target.metrics(theirs, sampling)), auc_difference=lead)


def _rbf_warnings(sample: Sample) -> Iterator[str]:
    """What regression leaves of a confound, and only a nonlinear kernel can read."""
    if sample.design is None:
        return
    if sample.table and (gaps := gaps_that_follow(sample.table, sample.design)):
        yield (
            f"Which values are missing follows the confounds in {listed(gaps, 6)}. An RBF kernel "
            "reads that despite their regression, so this result may be the confounds' alone. Use "
            "--drop-columns, or the linear SVM."
        )
    if sample.gram is not None:
        yield (
            "With confounds or sites regressed out, an RBF kernel can score below chance on images "
            "of thousands of independent values, such as unsmoothed ones. Compare with the linear "
            "SVM."
        )
