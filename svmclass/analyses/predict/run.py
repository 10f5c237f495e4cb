"""Applying a saved model to new subjects, and validating it where they have labels."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from svmclass.analyses.adapt.fair_figures import allowing_for_matching, sites_to_compare_within
from svmclass.analyses.explain.run import explain
from svmclass.analyses.inputs.cohort_file import load_cohort
from svmclass.analyses.performance.clinical import describe_beside_training, missing_column
from svmclass.analyses.performance.files import ResultFiles
from svmclass.analyses.predict.cautions import (
    extrapolation_warnings,
    missing_value_warnings,
    overlap_warnings,
    training_id_notes,
)
from svmclass.analyses.predict.settings import validation_settings
from svmclass.analyses.unequal_follow_up import check_validation
from svmclass.arrays import Bools, Floats
from svmclass.data.cohort.columns import read_confounds
from svmclass.data.cohort.label import BINARY, Label
from svmclass.data.cohort.record import Cohort
from svmclass.data.features.store import FeatureStore
from svmclass.errors import InputError
from svmclass.model.file import read_usable_model
from svmclass.model.novelty import unlike_training
from svmclass.model.recalibration import (
    as_truth,
    cross_validated_scores,
    recalibrable,
    recalibrated_scores,
)
from svmclass.model.retraining import retraining_warnings
from svmclass.model.saved import SavedModel
from svmclass.model.scoring import as_points
from svmclass.model.swaps import refuse_swapped_sources
from svmclass.stats.metrics.intervals import Sampling
from svmclass.stats.outcome import Outcome
from svmclass.svm.fitting.rule import Scores
from svmclass.svm.fitting.subsets import numbered
from svmclass.svm.kernels.expansion import Points
from svmclass.svm.preprocessing.alignment import align_columns
from svmclass.svm.preprocessing.coding import UNSEEN, Columns
from svmclass.svm.preprocessing.step import Features
from svmclass.targets.binary.result import RiskPerformance
from svmclass.targets.registry import TARGETS, outcome_of
from svmclass.targets.result import Result
from svmclass.targets.settings import ValidationSettings
from svmclass.words import listed

_SUBJECTS_TO_COMPARE = 20  # with the mean training image, to see whether sources are swapped


@dataclass(frozen=True)
class _NewSubjects:
    """The subjects to score, with what is known of them besides their images."""

    ids: Sequence[str]
    cohort: Cohort
    labels: Sequence[float | None]  # None where unknown
    groups: Sequence[object] | None
    table: Columns | None
    confounds: Columns | None

    @cached_property
    def truth(self) -> Floats:
        """Each subject's class code or value, with NaN where it is unknown."""
        return as_truth(self.labels)

    @cached_property
    def assessed(self) -> Bools:
        """The mask of the subjects who count in the figures: the labelled and the censored."""
        return self.cohort.assessed(self.labels)

    @cached_property
    def group_array(self) -> np.ndarray | None:
        """Each subject's group as an array, or None if there are no groups."""
        return None if self.groups is None else np.asarray(self.groups)

    @cached_property
    def sampling(self) -> Sampling:
        """The assessed subjects' groups, which the intervals must allow for."""
        return Sampling(self.group_array).among(self.assessed)

    @property
    def group_column(self) -> str | None:
        """The name of the column that groups the subjects, or None if there are no groups."""
        if self.groups is None:
            return None
        return self.cohort.group or "group"


def open_together(model_file: Path, features_file: Path) -> tuple[SavedModel, FeatureStore]:
    """Open a model and new subjects' features. Refuse features outside the model's space."""
    model = read_usable_model(model_file)
    store = FeatureStore(features_file)
    if model.images and model.space and not model.space.matches(store.space):
        raise InputError(
            f"{features_file} is not in the model's feature space. Give model_file to "
            "GatherFeatures too, so that it uses the model's masks."
        )
    if bool(model.change) != bool(store.contents.visits):
        raise InputError(
            f"Only one of the model and {features_file} is of rates of change. Read the subjects "
            "with ReadCohort, and give it model_file."
        )
    if model.images and model.space:
        subjects = range(min(len(store.contents.subject_ids), _SUBJECTS_TO_COMPARE))
        rows = (store.read_subject(k, slice(0, store.space.size)) for k in subjects)
        refuse_swapped_sources(model.space, model.images.centre, rows)
    return model, store


def apply_model(
    model_file: Path,
    features_file: Path,
    folder: Path,
    labels: Sequence[float | None] | None = None,
    groups: Sequence[object] | None = None,
    confounds_file: Path | None = None,
    cohort_file: Path | None = None,
    just_adapted: bool = False,
    explains: bool = False,
    atlas_files: Sequence[Path] = (),
) -> dict[str, Any]:
    """Score new subjects with a saved model, and measure its performance against any labels.

    Parameters
    ----------
    model_file : Path
        The saved model.
    features_file : Path
        The new subjects' `FeatureStore`.
    folder : Path
        Where to write the results.
    labels : sequence of float or None, of length n_subjects, optional
        Each subject's class code or value, or None where it is unknown.
    groups : sequence of length n_subjects, optional
        Subjects with the same value are not independent, which the intervals allow for.
    confounds_file : Path, optional
        A table of the subjects' confounds, for subgroups and for a model that was adjusted.
    cohort_file : Path, optional
        The saved `Cohort`. Without one, the labels mean what they did in training.
    just_adapted : bool
        Whether the model was just adapted with these subjects' labels. If so, the adaptation is
        cross-validated, so that it does not flatter the figures.
    explains : bool
        Whether also to write each feature's contribution to each subject's score.
    atlas_files : sequence of Path
        The atlases over whose regions the contributions are summed.

    Returns
    -------
    dict
        The files that were written, by the names of the analysis's outputs.
    """
    model, store = open_together(model_file, features_file)
    subjects = _read_subjects(model, store, labels, groups, confounds_file, cohort_file)
    features = Features(store, subjects.table, subjects.confounds)
    points, distances = as_points(model, len(subjects.ids), features)
    just_recalibrated = _recalibrated_sites(model, subjects) if just_adapted else []
    scores = _fair_scores(model, subjects, points, bool(just_recalibrated), just_adapted)

    outcome, sites = _outcome_and_sites(model, subjects)
    calls = outcome.calls(scores, subjects.truth)
    missing = _missing_column(model, subjects.table)
    settings = validation_settings(
        model,
        subjects.cohort.label,
        subjects.ids,
        just_recalibrated=just_recalibrated,
        just_adapted=just_adapted,
        group_column=subjects.group_column,
        has_missing_values=bool(missing),
    )
    result = _unvalidated_result(model, subjects, outcome, settings, distances)
    result = result.with_calls(calls["predicted"], model.label)
    result = result.with_settings(explained=explains or None, tables=subjects.cohort.tables)
    if subjects.assessed.any():
        if visits := store.contents.visits:
            check_validation(
                visits, outcome, subjects.sampling.groups, subjects.assessed, model.is_linear
            )
        result = _with_performance(result, subjects, outcome, scores)
        if just_recalibrated:
            result = _with_final_risk_auc(result, model, subjects, outcome, points)

    columns = _prediction_columns(model, subjects, outcome, scores, calls, sites)
    files = vars(ResultFiles.write(folder, columns | missing, result))
    if explains:
        return files | vars(explain(model, store, points, subjects.confounds, folder, atlas_files))
    return files


def _read_subjects(
    model: SavedModel,
    store: FeatureStore,
    labels: Sequence[float | None] | None,
    groups: Sequence[object] | None,
    confounds_file: Path | None,
    cohort_file: Path | None,
) -> _NewSubjects:
    """Read the cohort and the confounds of a store's subjects."""
    ids = store.contents.subject_ids
    labels = labels or [None] * len(ids)
    cohort = load_cohort(cohort_file, ids, labels)
    if cohort_file is None:
        cohort = replace(cohort, label=model.label)
    _check_same_target(cohort.label, model.label)
    confounds = read_confounds(confounds_file, ids) if confounds_file else None
    return _NewSubjects(ids, cohort, labels, groups, store.contents.table, confounds)


def _check_same_target(label: Label, trained: Label) -> None:
    """Refuse a cohort that was read for another kind of target, or another number of classes.

    This can happen only to a node, since a command reads the cohort for its model.
    """
    if label.kind != trained.kind or len(label.names) != len(trained.names):
        predicted = listed(trained.names) or TARGETS[trained.kind].noun
        raise InputError(
            f"The model predicts {predicted}, and the cohort was read for another target. Give "
            "model_file to ReadCohort too."
        )


def _recalibrated_sites(model: SavedModel, subjects: _NewSubjects) -> list[str | None]:
    """Return the sites whose risks adapting to these subjects recalibrates. None is everyone."""
    sites = recalibrable(model, subjects.confounds, subjects.truth, subjects.cohort.histories)
    return [site for site, _ in sites]


def _fair_scores(
    model: SavedModel,
    subjects: _NewSubjects,
    points: Points,
    was_recalibrated: bool,
    just_adapted: bool,
) -> Scores:
    """Return everyone's scores, cross-validating whatever the model just learned from them."""
    cohort = subjects.cohort
    confounds = subjects.confounds
    truth = subjects.truth
    groups = subjects.group_array
    if was_recalibrated:
        scores = cross_validated_scores(model, points, confounds, truth, groups, cohort.histories)
    else:
        scores = recalibrated_scores(model, points, confounds)
    return allowing_for_matching(scores, model, cohort, confounds, truth, groups, just_adapted)


def _outcome_and_sites(
    model: SavedModel, subjects: _NewSubjects
) -> tuple[Outcome, np.ndarray | None]:
    """Return the assessed subjects' outcome, and everyone's site if figures are within sites."""
    outcome = outcome_of(subjects.cohort, subjects.labels)
    sites = sites_to_compare_within(model, subjects.confounds, subjects.assessed)
    if sites is None:
        return outcome, None
    outcome = replace(outcome, sites=numbered(sites[subjects.assessed], outcome.size))
    if outcome.lack_within_sites():
        return outcome.pooled, None
    return outcome, sites


def _unvalidated_result(
    model: SavedModel,
    subjects: _NewSubjects,
    outcome: Outcome,
    settings: ValidationSettings,
    distances: Floats,
) -> Result:
    """Return a result with the cohort, the settings and the warnings, but no performance yet.

    ``distances`` are those of each subject's images from the training mean, (n_subjects,).
    """
    cohort = subjects.cohort
    table = subjects.table
    target = TARGETS[cohort.label.kind]
    summary = target.summary(cohort, outcome, subjects.sampling.groups)
    if subjects.group_array is not None:
        # The count of groups includes the subjects who have no label.
        summary = replace(summary, groups=np.unique(subjects.group_array).size)

    ids = np.array(subjects.ids)
    warnings = (
        *retraining_warnings(model),
        *cohort.warnings,
        *overlap_warnings(settings.also_in_training),
        *unlike_training(model, distances, ids, table, subjects.confounds),
        *missing_value_warnings(model, ids, table),
        *extrapolation_warnings(model.rule, subjects.truth, ids),
    )
    described = Columns.joined(cohort.described, subjects.confounds)
    return target.result_type(
        cohort=summary,
        analysis=settings,
        warnings=warnings,
        notes=(*cohort.notes, *training_id_notes(model)),
        description=tuple(
            describe_beside_training(model, described, table, outcome, subjects.truth)
        ),
    )


def _with_performance(
    result: Result, subjects: _NewSubjects, outcome: Outcome, all_scores: Scores
) -> Result:
    """Add the figures of the assessed subjects: the model's, the baselines' and by confound."""
    scores = all_scores.at((None, subjects.assessed))  # as one repeat, (1, n_assessed)
    sampling = subjects.sampling
    matching = None
    if subjects.confounds and result.cohort.is_testable:
        confounds = subjects.confounds.rows(subjects.assessed)
        matching = outcome.matching(confounds)
        result = result.with_settings(matched_for=confounds.names)
        with suppress(InputError):  # There may be too few subjects to shuffle.
            result = result.with_confounds(confounds, outcome, scores, sampling)
    for name, baseline in outcome.constant_baselines(scores):
        result = result.with_baseline(name, baseline, outcome, scores, sampling)
    return result.with_model(outcome, scores, sampling, matching)


def _with_final_risk_auc(
    result: Result, model: SavedModel, subjects: _NewSubjects, outcome: Outcome, points: Points
) -> Result:
    """Measure the risks' AUC on the recalibrated model's own risks, not the cross-validated ones.

    Each fold has its own intercept, which would shuffle an order that the new model keeps.
    """
    if not isinstance(result.model, RiskPerformance):
        return result
    risks = recalibrated_scores(model, points, subjects.confounds).by_class()[subjects.assessed, 1]
    auc = outcome.metrics(Scores(risks), subjects.sampling).auc
    return replace(result, model=replace(result.model, probability_auc=auc))


def _prediction_columns(
    model: SavedModel,
    subjects: _NewSubjects,
    outcome: Outcome,
    scores: Scores,
    calls: Mapping[str, Any],
    sites: np.ndarray | None,
) -> dict[str, Any]:
    """Return the columns of ``predictions.tsv``, all but ``missing``, with a row per subject."""
    columns: dict[str, Any] = {"subject": subjects.ids}
    if subjects.assessed.any():
        columns["label"] = [entry.label for entry in subjects.cohort.used]
        columns["truth"] = subjects.labels
    columns.update(calls)
    if model.label.kind == BINARY:
        columns["offset"] = [model.rule.threshold] * len(subjects.ids)
        columns.update(scores.columns())
    for name, values in outcome.columns.items():
        columns[name] = _for_everyone(values, subjects.assessed)
    if subjects.groups is not None:
        columns["group"] = list(map(str, subjects.groups))
    if sites is not None:
        columns["site"] = sites.tolist()
    return columns


def _for_everyone(values: np.ndarray, members: Bools) -> list[object]:
    """Return a cell for every subject: the ``values`` for the ``members``, and None for others."""
    cells = np.full(members.size, None)
    cells[members] = values
    return list(cells)


def _missing_column(model: SavedModel, table: Columns | None) -> dict[str, list[str]]:
    """Return the column that names each subject's missing predictors, if anyone has some.

    A category that training never saw counts as missing.
    """
    if model.table is None:
        return {}
    trained = model.table.summary
    values = align_columns(table, trained)
    is_categorical = np.array([bool(levels) for levels in trained.levels])
    return missing_column(trained.names, np.isnan(values) | (is_categorical & (values == UNSEEN)))
