"""From a study to its result files, by whichever method."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

import numpy as np

from svmclass.evaluation.baselines import cross_validate_baseline
from svmclass.evaluation.confounds import stratum
from svmclass.evaluation.folds import HeldOut
from svmclass.io.model_file import write_model
from svmclass.io.model_provenance import MODEL_PROVENANCE
from svmclass.io.results import write_rows, write_tsv
from svmclass.io.space import FeatureSpace
from svmclass.kernels.coding import Columns
from svmclass.kernels.fold import Sample
from svmclass.methods.base import Problem
from svmclass.report.description import write_description
from svmclass.report.journal import write_journal_tables
from svmclass.report.views import view_of
from svmclass.results.base import CrossValidation, FoldResult, Result
from svmclass.results.files import RESULTS
from svmclass.results.maps import Mixture
from svmclass.selection.rule import Scores
from svmclass.study.clinical import missing_column, with_clinical_figures
from svmclass.study.final_model import saved_model
from svmclass.study.fold_jobs import held_out_of
from svmclass.study.rbf_check import check_rbf
from svmclass.study.share import check_shareable, sharing_notes
from svmclass.study.study import Study
from svmclass.targets.base import Categories


@dataclass(frozen=True)
class ResultFiles:
    """What a cross-validation or a validation wrote."""

    predictions_file: Path
    metrics_file: Path
    model_file: Path | None = None
    provenance_file: Path | None = None
    full_model_file: Path | None = None  # the model, where its provenance is beside it
    ranking_file: Path | None = None
    description_file: Path | None = None
    journal_files: list[Path] | None = None

    @classmethod
    def write(cls, folder: Path, predictions: Mapping[str, Any], result: Result) -> Self:
        """All but the model."""
        files = cls(
            write_tsv(folder / "predictions.tsv", predictions),
            result.write(folder / "metrics.json"),
            description_file=write_description(folder / "cohort.tsv", result),
            journal_files=write_journal_tables(folder / "tables", result),
        )
        if ranked := getattr(result, "features", None):
            return replace(
                files, ranking_file=write_rows(folder / "features.tsv", map(vars, ranked))
            )
        return files


def run_study(study: Study, folder: Path, fold_files: Sequence[Path] = ()) -> ResultFiles:
    """Cross-validate the method, unless other jobs have, then fit it on everyone."""
    method, problem, entries = study.method, study.problem, study.cohort.used
    training = study.for_final_model()
    if study.options.shareable:
        check_shareable(training)
    check_rbf(method, training.problem, training.confounding)
    held_out = held_out_of(study, fold_files)
    final = method.fit_best(method.fold(training.problem), training.target, problem.threads)
    result = with_clinical_figures(_evaluate(study, held_out.scores()), study, final)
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
        result = result.with_warning(view_of(result.cohort).below_chance(result, method.noun))

    named = {
        "subject": [entries[k].subject for k in held_out.subject],
        "label": [entries[k].label for k in held_out.subject],
    }
    calls = problem.target.calls(held_out.scored.among(vars(held_out)), held_out.truth * 1.0)
    known = problem.target.known[held_out.subject]
    named["truth"] = np.where(known, held_out.truth, np.array(None)).tolist()
    columns = named | calls | held_out.columns() | named
    columns |= {name: values[held_out.subject] for name, values in problem.target.columns.items()}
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
    cohort, options, target = study.cohort, study.options, study.problem.target
    groups, sampling = study.problem.splitting.groups, study.problem.sampling
    space, confounding = study.store.space if study.store else FeatureSpace(), study.confounding
    analysis = CrossValidation(
        method=study.method.name,
        cv=study.cv,
        group=None if groups is None else cohort.group or "group",
        fingerprint=study.fingerprint,
        criterion=options.criterion if isinstance(target, Categories) else None,
        adjusted_for=confounding.adjusted.names if confounding and confounding.adjusted else (),
        harmonise=confounding.site if confounding else None,
        spline=confounding.curved or None if confounding else None,
        matched_for=confounding.columns.names if confounding else None,
        seed=options.seed,
        less_expected=study.problem.confounds is not None or None,
        balanced_over=_balanced_over(study),
        filled_gaps=study.store.contents.filled or None if study.store else None,
        intervals="effective size" if isinstance(target, Categories) else None,
        shareable=options.shareable or None,
        routes=tuple(sorted({entry.route for entry in cohort.used} - {""})),
        **space.described(study.kernel.table),
    )
    result = RESULTS[type(target)](
        cohort=cohort.summary(target, groups),
        analysis=analysis,
        warnings=cohort.warnings,
        notes=cohort.notes,
        baselines={},
        folds=tuple(_folds(study.problem, scores)) or None,
    ).with_model(target, scores, sampling, study.matching)
    for name, rival in (*target.trivial_rivals(scores), *_baselines(study)):
        result = result.with_baseline(name, rival, target, scores, sampling)
    if confounding:
        return result.with_confounds(confounding.columns, target, scores, sampling)
    return result


def _balanced_over(study: Study) -> str | None:
    splitting = study.problem.splitting
    if study.confounding is None or splitting.balanced_over is None or splitting.k is None:
        return None
    return study.confounding.site or "the adjusted categories"


def _folds(problem: Problem, scores: Scores) -> Iterator[FoldResult]:
    splitting = problem.splitting
    for repeat, fold, _, members in (
        () if splitting.leaves_one_out else splitting.splits(problem.target)
    ):
        name = str(fold if splitting.sites is None else splitting.sites[members][0])
        found = stratum(name, members, problem.target, scores.at([repeat]), problem.sampling)
        yield FoldResult(**vars(found), repeat=repeat, fold=fold)


def _baselines(study: Study) -> Iterator[tuple[str, Scores]]:
    means, table, problem = study.kernel.image_means, study.kernel.table, study.problem
    rivals = {
        "mean" if len(means) == 1 else f"mean_{source}": Columns.numeric(values[:, None])
        for source, values in means.items()
    } | ({problem.target.baseline: table} if table else {})
    for name, columns in rivals.items():
        sample = replace(problem.sample, gram=None, table=columns)
        rival = cross_validate_baseline(
            sample, problem.target, problem.splitting, study.options.criterion, problem.threads
        )
        yield name, rival
