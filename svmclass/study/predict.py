"""Applying a saved model to new subjects, and validating it where they have labels."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from svmclass.arrays import Floats
from svmclass.cohort.columns import read_confounds
from svmclass.cohort.record import load_cohort
from svmclass.errors import InputError
from svmclass.evaluation.matching import Matching
from svmclass.features.store import FeatureStore
from svmclass.io.model import SavedModel
from svmclass.io.model_file import read_usable_model
from svmclass.io.results import write_tsv
from svmclass.io.space import FeatureSpace
from svmclass.kernels.coding import UNSEEN, Columns
from svmclass.metrics.intervals import Sampling
from svmclass.results import Performance, Result, Validation
from svmclass.selection.rule import Scores
from svmclass.study.run import ResultFiles
from svmclass.study.scoring import as_points, as_trained
from svmclass.words import listed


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
    labels: Sequence[int | None] | None = None,
    groups: Sequence[object] | None = None,
    confounds_file: Path | None = None,
    cohort_file: Path | None = None,
) -> ResultFiles:
    """Score the subjects of a store, and measure the results against any labels."""
    model, store = open_together(model_file, features_file)
    ids, table = store.contents.subject_ids, store.contents.table
    labels = labels or [None] * len(ids)
    cohort = load_cohort(cohort_file, ids, labels)
    if cohort_file is None:
        cohort = replace(cohort, label=model.label)
    confounds = read_confounds(confounds_file, ids) if confounds_file else None
    points, distances = as_points(model, len(ids), store.read, table, confounds)
    scores = model.rule.apply(points)

    known, target = np.array([label is not None for label in labels]), cohort.label.target(labels)
    grouped = None if groups is None else np.asarray(groups)[known]
    classes = cohort.label if model.label.label is None else model.label
    space = model.space or FeatureSpace()
    analysis = Validation(
        method=model.method,
        kernel="linear" if model.is_linear else "rbf",
        members=len(model.rule.sigmoids),
        trained_on=len(model.subject_ids),
        trained_classes=(classes.negative_name, classes.positive_name),
        also_in_training=_in_training(model, ids),
        group=None if groups is None else cohort.group or "group",
        adjusted_for=model.confounds.summary.names if model.confounds else (),
        **_harmonised(model),
        predicted_positive=int((scores.score > 0).sum()),
        **space.described(model.table.summary if model.table else None),
    )
    result = Result(
        cohort=cohort.summary(target, grouped),
        analysis=analysis,
        warnings=(*cohort.warnings, *_warnings(model, distances, np.array(ids), table, confounds)),
        notes=cohort.notes,
    )
    columns: dict[str, Any] = {"subject": ids}
    if known.any():
        columns |= {"label": [entry.label for entry in cohort.used], "truth": labels}
        labelled = Scores(
            **{name: values[None, known] for name, values in scores.columns().items()}
        )
        sampling = Sampling(grouped)
        matched = None
        if confounds and model.needed_confounds and result.has_both_classes:
            matching = Matching.fit(confounds.rows(known), target.values)
            matched = matching.auc(target.values, labelled.score, sampling)
            result = result.with_settings(matched_for=confounds.names)
        performance = Performance(
            **vars(target.metrics(labelled.score, sampling)), matched_auc=matched
        )
        result = replace(result, model=performance).with_risks(target, labelled, sampling)
    columns |= {"predicted": scores.score > 0, "score": scores.score}
    columns |= {"offset": [model.rule.threshold] * len(ids), **scores.columns()}
    columns |= {} if groups is None else {"group": list(map(str, groups))}
    return ResultFiles(
        write_tsv(folder / "predictions.tsv", columns), result.write(folder / "metrics.json")
    )


def _in_training(model: SavedModel, ids: Iterable[str]) -> tuple[str, ...]:
    """Those whose person was, in any BIDS session."""
    people = {subject.partition("_ses-")[0] for subject in model.subject_ids}
    return tuple(str(subject) for subject in ids if subject.partition("_ses-")[0] in people)


def _harmonised(model: SavedModel) -> dict[str, Any]:
    """The fields of the analysis that say so."""
    harmonisation, confounds = model.harmonisation, model.confounds
    if harmonisation is None or confounds is None:
        return {}
    trained = confounds.summary.levels[confounds.summary.names.index(harmonisation.column)]
    return {
        "harmonise": harmonisation.column,
        "adapted_to": harmonisation.sites[len(trained) :] or None,
    }


def _warnings(
    model: SavedModel,
    distances: Floats,
    ids: np.ndarray,
    table: Columns | None,
    confounds: Columns | None,
) -> Iterator[str]:
    if (seen := np.isin(ids, _in_training(model, ids))).any():
        yield (
            f"Also in the model's training set: {listed(ids[seen], 6)} (metrics.json lists all). "
            "If they are the same people, their scores are no test of it: --exclude them."
        )
    if model.images and (far := model.images.are_far(distances)).any():
        yield (
            f"Images far outside the training range: {listed(ids[far])}. Check their units and "
            "processing, or --exclude them."
        )
    if model.table:
        yield from _range_warnings(as_trained(table, model.table.summary), model.table.summary, ids)
    needed = model.needed_confounds
    # An unknown category of a confound is refused, or is a site that the model was adapted to.
    if needed and (numeric := [k for k, levels in enumerate(needed.levels) if not levels]):
        yield from _range_warnings(
            as_trained(confounds, needed.pick(numeric)), needed.pick(numeric), ids
        )


def _range_warnings(values: np.ndarray, trained: Columns, ids: np.ndarray) -> Iterator[str]:
    recoded, outside, new_levels, missing = [], [], [], []
    for name, levels, column, (low, high, mean, sd) in zip(
        trained.names, trained.levels, values.T, trained.values.T, strict=True
    ):
        known = column[~np.isnan(column)]
        if known.size < column.size:
            missing.append(f"{name} ({listed(ids[np.isnan(column)], 3)})")
        if levels and (column == UNSEEN).any():
            new_levels.append(f"{name} ({listed(ids[column == UNSEEN], 3)})")
        if levels or not known.size or sd == 0:
            continue
        now_flags = np.isin(known, (0, 1)).all() and known.any() and high >= 10
        shrunk = known.size >= 10 and 0 < known.std() < sd / 20
        shifted = known.size >= 5 and abs(np.median(known) - mean) > 3 * sd
        if now_flags or shrunk or shifted:
            recoded.append(f"{name} ({known.min():g} to {known.max():g}, was {low:g} to {high:g})")
        elif (far := np.maximum(low - column, column - high) > min(2 * sd, high - low)).any():
            outside.append(f"{name} ({listed(ids[far], 3)})")
    for found, message in (
        (
            recoded,
            "Columns that look recoded since training: {}. Correct them, or train without them "
            "(--drop-columns).",
        ),
        (
            outside,
            "Values far outside the training range: {}. Check them, or --exclude the subjects.",
        ),
        (
            new_levels,
            "Categories that training never saw, taken as missing: {}. Check their spelling.",
        ),
        (
            missing,
            "Missing values, filled in from the training set: {}. Supply them, or use --exclude.",
        ),
    ):
        if found:
            yield message.format(listed(found))
