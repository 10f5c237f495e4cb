"""Applying a saved model to new subjects, and validating it where they have labels."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from svmclass.cohort.columns import read_confounds
from svmclass.cohort.patterns import Pattern
from svmclass.cohort.read import Inputs, open_roster, read_cohort
from svmclass.cohort.record import load_cohort
from svmclass.cohort.roster import Roster
from svmclass.cohort.subjects_dir import subject_folders
from svmclass.errors import InputError
from svmclass.features.store import FeatureStore
from svmclass.io.model import Coding, SavedModel
from svmclass.io.results import write_json, write_tsv
from svmclass.kernels.coding import Columns
from svmclass.options import CohortOptions, FeatureOptions
from svmclass.study.model import Judged, as_trained, judge, read_usable_model
from svmclass.study.summary import (
    ResultFiles,
    add_calibration,
    describe_cohort,
    describe_features,
    score_metrics,
)
from svmclass.words import listed


def read_new_cohort(
    model_file: Path, table_file: Path | None, options: CohortOptions, features: FeatureOptions
) -> Inputs:
    """With no table, the subjects are all that the subjects folder or the pattern holds."""
    model = read_usable_model(model_file, with_scans=False)
    if table_file is not None and table_file.is_dir():
        table_file, features = None, replace(features, subjects_dir=table_file)
    features = _with_own_settings(features, model)
    options = replace(options, na=(*model.na, *options.na))
    if table_file is not None:
        return read_cohort(open_roster(table_file, options), features, model)
    if model.confounds:
        raise InputError(
            f"The model is adjusted for {listed(model.confounds.summary.names)}. "
            "Give a TABLE with each subject's ID and those values."
        )
    if features.subjects_dir is not None:
        origin = Path(features.subjects_dir)
        ids = subject_folders(origin, Path(features.template or "").name)
    elif features.images:
        origin = Path(features.images[0])
        ids = sorted(Pattern.by_hemisphere(features.images[0])[0].subjects())
    else:
        raise InputError(
            "Give a TABLE of subjects, or --subjects-dir or --images to take them all."
        )
    if not ids:
        raise InputError(f"Found no subjects in {origin}. Check the path, or list them in a TABLE.")
    return read_cohort(Roster.of_ids(ids, origin, options), features, model)


def _with_own_settings(features: FeatureOptions, model: SavedModel) -> FeatureOptions:
    own = model.space.freesurfer if model.space else None
    if own is None or features.subjects_dir is None:
        return features
    template = features.template or own.template
    if (
        tuple(features.measure) not in ((), own.measures)
        or features.fwhm not in (None, own.fwhm)
        or Path(template).name != own.template
    ):
        raise InputError(
            f"The model was trained on {listed(own.measures)} at {own.fwhm:g} mm on "
            f"{own.template}. Leave out --measure, --fwhm and --template, and it uses those."
        )
    return replace(features, measure=own.measures, fwhm=own.fwhm, template=template)


def apply_model(
    model_file: Path,
    features_file: Path,
    folder: Path,
    labels: Sequence[int | None] | None = None,
    groups: Sequence[object] | None = None,
    confounds_file: Path | None = None,
    cohort_file: Path | None = None,
) -> ResultFiles:
    model, store = read_usable_model(model_file), FeatureStore(features_file)
    if model.images and model.space and not model.space.matches(store.space):
        raise InputError(
            f"{features_file} is not in the model's feature space. Give model_file to "
            "GatherFeatures too, so that it uses the model's masks."
        )
    ids, table = store.contents.subject_ids, store.contents.table
    labels = labels or [None] * len(ids)
    cohort = load_cohort(cohort_file, ids, labels)
    if cohort_file is None:
        cohort = replace(cohort, label=model.label)
    confounds = read_confounds(confounds_file, ids) if confounds_file else None
    judged = judge(model, len(ids), store.read, table, confounds)

    known = np.array([label is not None for label in labels])
    positive = np.array([label == 1 for label in labels])[known]
    grouped = None if groups is None else np.asarray(groups)[known]
    risks = {"probability": judged.probability, "votes": judged.votes}
    outputs = {"score": judged.score} | {k: v for k, v in risks.items() if v is not None}
    classes = cohort.label if model.label.label is None else model.label
    summary: dict[str, Any] = {
        "cohort": describe_cohort(cohort, positive, grouped),
        "analysis": {
            "method": model.method,
            "cv": None,
            "kernel": "linear" if model.linear else "rbf",
            "members": len(model.rbf.sigmoids) if model.rbf else 0,
            "trained_on": len(model.subject_ids),
            "trained_classes": [classes.negative_name, classes.positive_name],
            "also_in_training": np.array(ids)[np.isin(ids, model.subject_ids)].tolist(),
            "group": None if groups is None else cohort.group or "group",
            "adjusted_for": model.confounds.summary.names if model.confounds else [],
            "predicted_positive": int((judged.score > 0).sum()),
            **describe_features(model.space, model.table.summary if model.table else None),
        },
        "warnings": [*cohort.warnings, *_warnings(model, judged, np.array(ids), table, confounds)],
        "notes": cohort.notes,
    }
    columns: dict[str, Any] = {"subject": ids}
    if known.any():
        columns |= {"label": [entry.label for entry in cohort.used], "truth": labels}
        summary["model"] = score_metrics(positive, judged.score[None, known], grouped)
        if "probability" in outputs:
            labelled = {name: values[None, known] for name, values in outputs.items()}
            add_calibration(summary, positive, labelled, grouped)
    columns |= {"predicted": judged.score > 0, "score": judged.score}
    columns |= {"offset": [model.threshold] * len(ids), **outputs}
    return ResultFiles(
        write_tsv(folder / "predictions.tsv", columns), write_json(folder / "metrics.json", summary)
    )


def _warnings(
    model: SavedModel,
    judged: Judged,
    ids: np.ndarray,
    table: Columns | None,
    confounds: Columns | None,
) -> Iterator[str]:
    if (seen := np.isin(ids, model.subject_ids)).any():
        yield (
            f"Also in the model's training set: {listed(ids[seen], 6)} (metrics.json lists all). "
            "If they are the same people, their scores are no test of it: --exclude them."
        )
    if model.images and judged.image_distance is not None:
        far = judged.image_distance > 2 * model.images.largest_distance
        if far.any():
            yield (
                f"Images far outside the training range: {listed(ids[far])}. Check their units "
                "and processing, or --exclude them."
            )
    for given, coding in ((table, model.table), (confounds, model.confounds)):
        if coding:
            yield from _range_warnings(as_trained(given, coding), coding, ids)


def _range_warnings(values: np.ndarray, coding: Coding, ids: np.ndarray) -> Iterator[str]:
    trained, recoded, outside, new_levels, missing = coding.summary, [], [], [], []
    for name, levels, column, (low, high, mean, sd) in zip(
        trained.names, trained.levels, values.T, trained.values.T, strict=True
    ):
        known = column[~np.isnan(column)]
        if known.size < column.size:
            missing.append(f"{name} ({listed(ids[np.isnan(column)], 3)})")
        if levels and (column < 0).any():
            new_levels.append(f"{name} ({listed(ids[column < 0], 3)})")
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
