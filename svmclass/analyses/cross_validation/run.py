"""From a study to its result files, by whichever method."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from svmclass.analyses.cross_validation.final_model import saved_model
from svmclass.analyses.cross_validation.fold_jobs import held_out_of
from svmclass.analyses.cross_validation.rbf_check import check_rbf
from svmclass.analyses.cross_validation.share import check_shareable, sharing_notes
from svmclass.analyses.performance.clinical import missing_column, with_description
from svmclass.analyses.performance.files import ResultFiles
from svmclass.analyses.study import Study
from svmclass.data.spaces.space import FeatureSpace
from svmclass.model.file import write_model
from svmclass.model.provenance import MODEL_PROVENANCE
from svmclass.stats.baselines import cross_validate_baseline
from svmclass.stats.confounds import stratum
from svmclass.stats.folds import HeldOut
from svmclass.stats.outcome import ClassOutcome
from svmclass.svm.fitting.rule import Scores
from svmclass.svm.preprocessing.coding import Columns
from svmclass.svm.preprocessing.fold import Sample
from svmclass.svm.preprocessing.step import recorded_settings
from svmclass.targets.method import Problem
from svmclass.targets.registry import text_of
from svmclass.targets.result import FoldResult, Mixture, Result
from svmclass.targets.settings import CrossValidationSettings


def run_study(study: Study, folder: Path, fold_files: Sequence[Path] = ()) -> ResultFiles:
    """Cross-validate the method, unless other jobs have, then fit it on everyone."""
    method, problem, entries = study.method, study.problem, study.cohort.used
    training = study.for_final_model()
    if study.options.shareable:
        check_shareable(training)
    check_rbf(method, training.problem, training.confounding)
    held_out = held_out_of(study, fold_files)
    final = method.fit_best(method.fold(training.problem), training.outcome, problem.threads)
    result = with_description(_evaluate(study, held_out.scores()), study, final)
    if final.fold.added_noise is not None:
        result = result.with_settings(noise_equalised=True)
    if final.loadings is None:
        if problem.sample.design is not None:
            result = result.with_settings(kernel_adjusted=True)
        if study.kernel.table and np.isnan(study.kernel.table.values).any():
            result = result.with_settings(averaged_gaps=True)
    result = _with_mixtures(
        method.report(result, problem, held_out, final), held_out, final.fold.sample
    )
    if result.model and result.is_far_below_chance:
        result = result.with_warning(text_of(result.cohort).below_chance(result, method.noun))

    named = {
        "subject": [entries[k].subject for k in held_out.subject],
        "label": [entries[k].label for k in held_out.subject],
    }
    calls = problem.outcome.calls(held_out.scored.among(vars(held_out)), held_out.truth * 1.0)
    known = problem.outcome.known[held_out.subject]
    named["truth"] = np.where(known, held_out.truth, np.array(None)).tolist()
    columns = named | calls | held_out.columns() | named
    columns |= {name: values[held_out.subject] for name, values in problem.outcome.columns.items()}
    if (groups := problem.splitting.groups) is not None:
        columns["group"] = list(map(str, groups[held_out.subject]))
    if held_out.expected_score is not None and held_out.expected_score.ndim == 1:
        columns["expected_score"] = held_out.expected_score
    if held_out.mixture is not None:
        columns["mixture"] = held_out.mixture.tolist()
    if table := study.kernel.table:
        columns |= missing_column(table.names, np.isnan(table.values)[held_out.subject])
    model = saved_model(training, final, result)
    model_file = write_model(folder / "model.npz", model)
    result = replace(result, notes=(*result.notes, *sharing_notes(training, model.is_linear)))
    files = ResultFiles.write(folder, columns, result)
    return replace(
        files,
        model_file=model_file,
        provenance_file=folder / MODEL_PROVENANCE,
        full_model_file=model_file,
    )


def _with_mixtures(result: Result, held_out: HeldOut, final: Sample) -> Result:
    if held_out.mixture is None:
        return result
    chosen = held_out.per_fold(held_out.mixture)
    mixtures = (
        Mixture(name, dict(weights), int((chosen == name).sum()), name == final.mixture)
        for name, weights in final.mixtures.items()
    )
    return replace(result, mixtures=tuple(mixtures))


def _evaluate(study: Study, scores: Scores) -> Result:
    """The figures that every method has."""
    cohort, options, outcome = study.cohort, study.options, study.problem.outcome
    groups, sampling = study.problem.splitting.groups, study.problem.sampling
    space, confounding = study.store.space if study.store else FeatureSpace(), study.confounding
    settings = CrossValidationSettings(
        method=study.method.name,
        cv=study.cv,
        group=None if groups is None else cohort.group or "group",
        fingerprint=study.fingerprint,
        criterion=options.criterion if isinstance(outcome, ClassOutcome) else None,
        adjusted_for=confounding.adjusted.names if confounding and confounding.adjusted else (),
        steps=recorded_settings(study.steps),
        spline=confounding.curved or None if confounding else None,
        matched_for=confounding.columns.names if confounding else None,
        seed=options.seed,
        less_expected=study.problem.confounds is not None or None,
        balanced_over=_balanced_over(study),
        filled_gaps=study.store.contents.filled or None if study.store else None,
        intervals="effective size" if isinstance(outcome, ClassOutcome) else None,
        shareable=options.shareable or None,
        routes=tuple(sorted({entry.route for entry in cohort.used} - {""})),
        **space.described(study.kernel.table),
    )
    result = study.target.result_type(
        cohort=study.target.summary(cohort, outcome, groups),
        analysis=settings,
        warnings=cohort.warnings,
        notes=cohort.notes,
        baselines={},
        folds=tuple(_folds(study.problem, scores)) or None,
    ).with_model(outcome, scores, sampling, study.matching)
    for name, rival in (*outcome.constant_baselines(scores), *_baselines(study)):
        result = result.with_baseline(name, rival, outcome, scores, sampling)
    if confounding:
        return result.with_confounds(confounding.columns, outcome, scores, sampling)
    return result


def _balanced_over(study: Study) -> str | None:
    splitting = study.problem.splitting
    if study.confounding is None or splitting.balanced_over is None or splitting.k is None:
        return None
    return study.confounding.site or "the adjusted categories"


def _folds(problem: Problem, scores: Scores) -> Iterator[FoldResult]:
    splitting = problem.splitting
    for repeat, fold, _, members in (
        () if splitting.leaves_one_out else splitting.splits(problem.outcome)
    ):
        name = str(fold if splitting.sites is None else splitting.sites[members][0])
        found = stratum(name, members, problem.outcome, scores.at([repeat]), problem.sampling)
        yield FoldResult(**vars(found), repeat=repeat, fold=fold)


def _baselines(study: Study) -> Iterator[tuple[str, Scores]]:
    means, table, problem = study.kernel.image_means, study.kernel.table, study.problem
    rivals = {
        "mean" if len(means) == 1 else f"mean_{source}": Columns.numeric(values[:, None])
        for source, values in means.items()
    } | ({problem.outcome.baseline: table} if table else {})
    for name, columns in rivals.items():
        sample = replace(problem.sample, gram=None, table=columns)
        rival = cross_validate_baseline(
            sample, problem.outcome, problem.splitting, study.options.criterion, problem.threads
        )
        yield name, rival
