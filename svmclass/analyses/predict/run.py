"""Applying a saved model to new subjects, and validating it where they have labels."""

from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np

from svmclass.analyses.adapt.fair_figures import (
    allowing_for_matching,
    matched_earlier,
    sites_to_compare_within,
    summaries,
)
from svmclass.analyses.explain.run import explain
from svmclass.analyses.inputs.cohort_file import load_cohort
from svmclass.analyses.performance.clinical import beside_training, missing_column
from svmclass.analyses.performance.files import ResultFiles
from svmclass.arrays import Bools, Floats
from svmclass.data.cohort.columns import read_confounds
from svmclass.data.cohort.label import Label
from svmclass.data.cohort.visits import people_in
from svmclass.data.features.store import FeatureStore
from svmclass.data.spaces.space import FeatureSpace
from svmclass.errors import InputError
from svmclass.io.identifiers import bare_id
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
from svmclass.stats.metrics.intervals import Sampling
from svmclass.stats.outcome import Outcome
from svmclass.svm.fitting.predictions import RegressionRule
from svmclass.svm.fitting.rule import Rule, Scores
from svmclass.svm.fitting.subsets import numbered
from svmclass.svm.preprocessing.alignment import as_trained
from svmclass.svm.preprocessing.coding import UNSEEN, Columns
from svmclass.svm.preprocessing.step import Features, recorded_settings
from svmclass.targets.binary.outcome import BinaryOutcome
from svmclass.targets.binary.result import RiskPerformance
from svmclass.targets.registry import TARGETS
from svmclass.targets.result import Result
from svmclass.targets.settings import Recalibrated, ValidationSettings
from svmclass.words import listed

_NO_IDS = (
    "The model holds no IDs, and its results folder is not beside it, so check yourself that none "
    "of these subjects trained it."
)


def open_together(model_file: Path, features_file: Path) -> tuple[SavedModel, FeatureStore]:
    """A model, and new subjects' features, which must be in its space."""
    model, store = read_usable_model(model_file), FeatureStore(features_file)
    if model.images and model.space and not model.space.matches(store.space):
        raise InputError(
            f"{features_file} is not in the model's feature space. Give model_file to "
            "GatherFeatures too, so that it uses the model's masks."
        )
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
    """Score the subjects of a store, and measure the results against any labels."""
    model, store = open_together(model_file, features_file)
    ids, table = store.contents.subject_ids, store.contents.table
    labels = labels or [None] * len(ids)
    cohort, truth = load_cohort(cohort_file, ids, labels), as_truth(labels)
    if cohort_file is None:
        cohort = replace(cohort, label=model.label)
    _check_same_target(cohort.label, model.label)
    confounds = read_confounds(confounds_file, ids) if confounds_file else None
    points, distances = as_points(model, len(ids), Features(store, table, confounds))
    everyones = None if groups is None else np.asarray(groups)
    histories = cohort.histories
    if refitted := dict(recalibrable(model, confounds, truth, histories)) if just_adapted else {}:
        scores = cross_validated_scores(model, points, confounds, truth, everyones, histories)
    else:
        scores = recalibrated_scores(model, points, confounds)
    scores = allowing_for_matching(scores, model, cohort, confounds, truth, everyones, just_adapted)

    target = TARGETS[cohort.label.kind]
    known = cohort.assessed(labels)
    outcome = target.cohort_outcome(cohort, labels)
    if (sites := sites_to_compare_within(model, confounds, known)) is not None:
        outcome = replace(outcome, sites=numbered(sites[known], outcome.size))
        if outcome.lack_within_sites():
            outcome, sites = outcome.pooled, None
    sampling, calls = Sampling(everyones).among(known), outcome.calls(scores, truth)
    missing, group = _missing(model, table), None if groups is None else cohort.group or "group"
    settings = _analysis(model, cohort.label, ids, refitted, group, bool(missing), just_adapted)
    others = Columns.joined(cohort.described, confounds)
    summary = target.summary(cohort, outcome, sampling.groups)
    if everyones is not None:  # with those who have no label
        summary = replace(summary, groups=np.unique(everyones).size)
    result = target.result_type(
        cohort=summary,
        analysis=settings,
        warnings=(
            *retraining_warnings(model),
            *cohort.warnings,
            *_overlap(settings.also_in_training),
            *unlike_training(model, distances, np.array(ids), table, confounds),
            *_gaps(model, np.array(ids), table),
            *_beyond_training(model.rule, truth, np.array(ids)),
        ),
        notes=cohort.notes if model.subject_ids else (*cohort.notes, _NO_IDS),
        description=(*beside_training(model, others, table, outcome, truth),),
    ).with_calls(calls["predicted"], model.label)
    result = result.with_settings(explained=explains or None)
    columns: dict[str, Any] = {"subject": ids}
    if known.any():
        columns |= {"label": [entry.label for entry in cohort.used], "truth": labels}
        labelled = scores.at((None, known))
        result = _validated(
            result, outcome, labelled, confounds and confounds.rows(known), sampling
        )
        if refitted and isinstance(result.model, RiskPerformance):
            # The folds' intercepts would shuffle an order that the new model keeps.
            final = recalibrated_scores(model, points, confounds).by_class()[known, 1]
            auc = outcome.metrics(Scores(final), sampling).auc
            result = replace(result, model=replace(result.model, probability_auc=auc))
    columns |= calls
    if isinstance(outcome, BinaryOutcome):
        columns |= {"offset": [model.rule.threshold] * len(ids), **scores.columns()}
    columns |= {name: _for_everyone(values, known) for name, values in outcome.columns.items()}
    columns |= {} if groups is None else {"group": list(map(str, groups))}
    columns |= {} if sites is None else {"site": sites.tolist()}
    files = vars(ResultFiles.write(folder, columns | missing, result))
    if explains:
        return files | vars(explain(model, store, points, confounds, folder, atlas_files))
    return files


def _for_everyone(values: np.ndarray, among: Bools) -> list[object]:
    """A column of every subject, from the values of those ``among`` them."""
    cells = np.full(among.size, None)
    cells[among] = values
    return list(cells)


def _check_same_target(given: Label, trained: Label) -> None:
    """Only a node can be given a cohort that was not read for the model."""
    if (given.kind, len(given.names)) != (trained.kind, len(trained.names)):
        raise InputError(
            f"The model predicts {listed(trained.names) or TARGETS[trained.kind].noun}, and the cohort was "
            "read for another target. Give model_file to ReadCohort too."
        )


def _validated(
    result: Result, outcome: Outcome, scores: Scores, confounds: Columns | None, sampling: Sampling
) -> Result:
    matching = None
    if confounds and result.cohort.is_testable:
        matching, result = (
            outcome.matching(confounds),
            result.with_settings(matched_for=confounds.names),
        )
        with suppress(InputError):  # too few to shuffle
            result = result.with_confounds(confounds, outcome, scores, sampling)
    for name, rival in outcome.constant_baselines(scores):
        result = result.with_baseline(name, rival, outcome, scores, sampling)
    return result.with_model(outcome, scores, sampling, matching)


def _beyond_training(rule: Rule, truth: Floats, ids: np.ndarray) -> Iterator[str]:
    """A gap's line holds only over the range that it was fitted on."""
    if not isinstance(rule, RegressionRule):
        return
    centre, spread = rule.line.centre, rule.line.spread
    low, high = rule.extent or (centre - 2.5 * spread, centre + 2.5 * spread)
    if (far := np.maximum(low - truth, truth - high) > spread / 2).any():
        yield (
            f"True values well outside the training range ({'about ' * (not rule.extent)}{low:.4g} "
            f"to {high:.4g}): {listed(ids[far], 6)}. Check their units. Their corrected gaps rest "
            "on a line that training did not test there."
        )


def _missing(model: SavedModel, table: Columns | None) -> dict[str, list[str]]:
    if model.table is None:
        return {}
    values, trained = as_trained(table, model.table.summary), model.table.summary
    are_text = np.array(list(map(bool, trained.levels)))
    return missing_column(trained.names, np.isnan(values) | (are_text & (values == UNSEEN)))


def _analysis(
    model: SavedModel,
    label: Label,
    ids: Sequence[str],
    refitted: Collection[str | None],
    group: str | None,
    has_gaps: bool,
    just_adapted: bool,
) -> ValidationSettings:
    """What the model says of itself. The centres in ``refitted`` were just recalibrated."""
    classes, space = (
        label if model.label.label is None else model.label,
        model.space or FeatureSpace(),
    )
    earlier = [one.subject_ids for one in model.recalibrations if one.site not in refitted]
    earlier += matched_earlier(model, just_adapted)
    # Another visit of a person, or another spelling of their ID, counts as that person.
    seen = [*chain(model.subject_ids, *earlier)]
    people = list(map(bare_id, people_in([*seen, *ids])))
    trained = set(people[: len(seen)])
    again = [one for one, person in zip(ids, people[len(seen) :], strict=True) if person in trained]
    return ValidationSettings(
        method=model.method,
        kernel="linear" if model.is_linear else "rbf",
        members=len(model.rule.sigmoids) * model.rule.has_members,
        trained_on=model.trained_on,
        trained_groups=model.groups,
        trained_positives=model.class_sizes[1] if len(model.class_sizes) == 2 else None,
        trained_classes=classes.names,
        also_in_training=tuple(map(str, again)),
        group=group,
        adjusted_for=model.confounds.summary.names if model.confounds else (),
        averaged_gaps=(has_gaps and not model.is_linear) or None,
        shareable=model.is_shareable or None,
        recalibrations=tuple(
            Recalibrated(
                one.site,
                one.subjects,
                one.sigmoid.intercept,
                one.sigmoid.slope,
                one.site in refitted,
            )
            for one in model.recalibrations
        )
        or None,
        adaptations=summaries(model, just_adapted),
        steps=recorded_settings(model.steps),
        adapted_to=model.adapted_sites or None,
        **space.described(model.table.summary if model.table else None),
    )


def _overlap(seen: Sequence[str]) -> Iterator[str]:
    if seen:
        yield (
            f"Also in the model's training set: {listed(seen, 6)} (metrics.json lists all). "
            "If they are the same people, their scores are no test of it: --exclude them."
        )


def _gaps(model: SavedModel, ids: np.ndarray, table: Columns | None) -> Iterator[str]:
    if model.table is None:
        return
    trained = model.table.summary
    columns = zip(trained.names, np.isnan(as_trained(table, trained)).T, strict=True)
    if missing := [f"{name} ({listed(ids[gaps], 3)})" for name, gaps in columns if gaps.any()]:
        yield (
            "Missing values, for which the results are averages over the training set's: "
            f"{listed(missing)}. predictions.tsv lists them all."
        )
