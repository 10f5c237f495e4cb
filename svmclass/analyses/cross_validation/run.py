"""Cross-validating a study's method, fitting the final model, and writing the result files."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from svmclass.analyses.cross_validation.final_model import saved_model
from svmclass.analyses.cross_validation.fold_jobs import held_out_of
from svmclass.analyses.cross_validation.rbf_check import check_rbf
from svmclass.analyses.cross_validation.share import check_shareable, sharing_notes
from svmclass.analyses.performance.clinical import missing_column, with_description
from svmclass.analyses.performance.files import ResultFiles
from svmclass.analyses.some_columns import method_for_part, only_columns
from svmclass.analyses.study import Study
from svmclass.model.file import write_model
from svmclass.model.provenance import MODEL_PROVENANCE
from svmclass.stats.baselines import cross_validate_baseline
from svmclass.stats.confounds import stratum
from svmclass.stats.folds import HeldOut
from svmclass.svm.fitting.rule import Scores
from svmclass.svm.preprocessing.coding import Columns
from svmclass.svm.preprocessing.fold import Sample
from svmclass.svm.preprocessing.step import recorded_settings
from svmclass.targets.method import Fit, Problem
from svmclass.targets.registry import text_of
from svmclass.targets.result import COLUMNS_ALONE, FoldResult, Mixture, Result
from svmclass.targets.settings import CrossValidationSettings


def run_study(study: Study, folder: Path, fold_files: Sequence[Path] = ()) -> ResultFiles:
    """Cross-validate the study's method, fit the final model on everyone, and write the results.

    Parameters
    ----------
    study : Study
    folder : Path
        Where to write the files.
    fold_files : sequence of Path
        The files of `score_folds`, if other jobs have already fitted the outer folds.

    Returns
    -------
    ResultFiles
        The predictions, the metrics, the result's tables and the saved model.
    """
    method = study.method
    training = study.for_final_model()
    if study.options.shareable:
        check_shareable(training)
    check_rbf(method, training.problem, training.confounding)

    held_out = held_out_of(study, fold_files)
    final = method.fit_best(method.fold(training.problem), training.outcome, study.problem.threads)
    result = _full_result(study, held_out, final)
    columns = _prediction_columns(study, held_out)

    model = saved_model(training, final, result)
    model = replace(model, class_scores=_class_scores(study, held_out))
    model_file = write_model(folder / "model.npz", model)
    result = replace(result, notes=(*result.notes, *sharing_notes(training, model.is_linear)))
    return replace(
        ResultFiles.write(folder, columns, result),
        model_file=model_file,
        provenance_file=folder / MODEL_PROVENANCE,
        full_model_file=model_file,
    )


def _class_scores(study: Study, held_out: HeldOut) -> tuple[tuple[float, ...], ...] | None:
    """Return the mean and SD of each of two classes' held-out scores, or None for other targets."""
    outcome = study.outcome
    if len(study.cohort.label.names) != 2:
        return None
    scores = held_out.by_repeat(held_out.score)
    by_class = (scores[:, outcome.known & (outcome.values == code)] for code in (0, 1))
    return tuple((float(own.mean()), float(own.std(ddof=1))) for own in by_class)


def _full_result(study: Study, held_out: HeldOut, final: Fit) -> Result:
    """Return the content of ``metrics.json``, from the outer folds and the final fit."""
    result = _evaluate(study, held_out.scores())
    result = with_description(result, study, final)
    result = _with_kernel_settings(result, study, final)
    result = study.method.report(result, study.problem, held_out, final)
    result = _with_mixtures(result, held_out, final.fold.sample)
    if result.model and result.is_far_below_chance:
        result = result.with_warning(text_of(result.cohort).below_chance_warning(result))
    return result


def _evaluate(study: Study, scores: Scores) -> Result:
    """Return the figures that every method has: overall, by fold, of baselines and by confound.

    ``scores`` are the held-out scores, of shape (n_repeats, n_subjects).
    """
    problem = study.problem
    outcome = problem.outcome
    sampling = problem.sampling
    result = study.target.result_type(
        analysis=_settings(study),
        cohort=study.target.summary(study.cohort, outcome, problem.splitting.groups),
        warnings=study.cohort.warnings,
        notes=study.cohort.notes,
        baselines={},
        folds=tuple(_fold_results(problem, scores)) or None,
    )
    result = result.with_model(outcome, scores, sampling, study.matching)
    for name, baseline in (*outcome.constant_baselines(scores), *_fitted_baselines(study)):
        result = result.with_baseline(name, baseline, outcome, scores, sampling)
    if study.confounding:
        result = result.with_confounds(study.confounding.columns, outcome, scores, sampling)
    return result


def _settings(study: Study) -> CrossValidationSettings:
    """Return the record of how the study was run. A setting that does not apply is None."""
    cohort = study.cohort
    options = study.options
    confounding = study.confounding
    is_classification = not cohort.label.is_number
    images = study.store.space.summary if study.store else study.kernel.images
    filled_sources = study.store.contents.filled if study.store else ()
    splines = confounding.curved if confounding else ()
    group_column = cohort.group or "group"
    return CrossValidationSettings(
        method=study.method.name,
        cv=study.cv,
        group=None if study.problem.splitting.groups is None else group_column,
        fingerprint=study.fingerprint,
        criterion=options.criterion if is_classification else None,
        adjusted_for=confounding.adjusted.names if confounding and confounding.adjusted else (),
        steps=recorded_settings(study.steps),
        spline=splines or None,
        matched_for=confounding.columns.names if confounding else None,
        seed=options.seed,
        less_expected=None if study.problem.confounds is None else True,
        balanced_over=_balanced_over(study),
        change=study.change,
        filled_gaps=filled_sources or None,
        intervals="effective size" if is_classification else None,
        shareable=options.shareable or None,
        routes=tuple(sorted({entry.route for entry in cohort.used} - {""})),
        tables=cohort.tables,
        columns_alone=study.columns_beside_others or None,
        **images.described(study.kernel.table),
    )


def _balanced_over(study: Study) -> str | None:
    """Return the name of the column whose levels the k folds share out evenly, if there is one."""
    splitting = study.problem.splitting
    if study.confounding is None or splitting.balanced_over is None or splitting.k is None:
        return None
    return study.confounding.site or "the adjusted categories"


def _fold_results(problem: Problem, scores: Scores) -> Iterator[FoldResult]:
    """Yield the figures within each outer fold. Leave-one-out has none."""
    splitting = problem.splitting
    if splitting.leaves_one_out:
        return
    for repeat, fold, _, members in splitting.splits(problem.outcome):
        name = str(fold if splitting.sites is None else splitting.sites[members][0])
        figures = stratum(name, members, problem.outcome, scores.at([repeat]), problem.sampling)
        yield FoldResult(**vars(figures), repeat=repeat, fold=fold)


def _fitted_baselines(study: Study) -> Iterator[tuple[str, Scores]]:
    """Yield the name and held-out scores of each simple model that the method is compared with.

    There is one on the mean value of each source's images, and one on the table columns. Where
    ``--columns`` stands beside other features, that one takes only those columns, and the method
    itself on them is a further baseline.
    """
    problem = study.problem
    image_means = study.kernel.image_means
    predictors = {}
    for source, means in image_means.items():
        name = "mean" if len(image_means) == 1 else f"mean_{source}"
        predictors[name] = Columns.numeric(means[:, None])
    columns = study.kernel.table
    if chosen := study.columns_beside_others:
        alone = replace(problem, sample=only_columns(problem.sample, chosen), confounds=None)
        method = method_for_part(study, alone, len(chosen))
        yield COLUMNS_ALONE, method.cross_validate(alone).scores()
        columns = alone.sample.table
    if columns:
        predictors[problem.outcome.baseline] = columns

    for name, columns in predictors.items():
        sample = replace(problem.sample, gram=None, table=columns)
        scores = cross_validate_baseline(
            sample, problem.outcome, problem.splitting, study.options.criterion, problem.threads
        )
        yield name, scores


def _with_kernel_settings(result: Result, study: Study, final: Fit) -> Result:
    """Record how the final fit's kernel dealt with the confounds and with missing values."""
    if final.fold.added_noise is not None:
        result = result.with_settings(noise_equalised=True)
    is_linear = final.loadings is not None
    if is_linear:
        return result
    if study.problem.sample.design is not None:
        result = result.with_settings(kernel_adjusted=True)
    if study.kernel.table and np.isnan(study.kernel.table.values).any():
        result = result.with_settings(averaged_gaps=True)
    return result


def _with_mixtures(result: Result, held_out: HeldOut, final: Sample) -> Result:
    """Record how many folds chose each weighting of the sources, and which the final fit chose."""
    if held_out.mixture is None:
        return result
    chosen = held_out.per_fold(held_out.mixture)
    mixtures = (
        Mixture(name, dict(weights), int((chosen == name).sum()), name == final.mixture)
        for name, weights in final.mixtures.items()
    )
    return replace(result, mixtures=tuple(mixtures))


def _prediction_columns(study: Study, held_out: HeldOut) -> dict[str, Any]:
    """Return the columns of ``predictions.tsv``, which has a row per subject and repeat."""
    outcome = study.problem.outcome
    rows = held_out.subject
    entries = study.cohort.used
    identity = {
        "subject": [entries[k].subject for k in rows],
        "label": [entries[k].label for k in rows],
        "truth": np.where(outcome.known[rows], held_out.truth, np.array(None)).tolist(),
    }
    calls = outcome.calls(held_out.scored.among(vars(held_out)), held_out.truth * 1.0)
    # The identifying columns come first, and their values replace those of the same name.
    columns: dict[str, Any] = identity | calls | held_out.columns() | identity
    for name, values in outcome.columns.items():
        columns[name] = values[rows]

    groups = study.problem.splitting.groups
    if groups is not None:
        columns["group"] = list(map(str, groups[rows]))
    if held_out.expected_score is not None and held_out.expected_score.ndim == 1:
        columns["expected_score"] = held_out.expected_score
    if held_out.mixture is not None:
        columns["mixture"] = held_out.mixture.tolist()
    table = study.kernel.table
    if table:
        columns |= missing_column(table.names, np.isnan(table.values)[rows])
    return columns
