"""Why each new subject got its result. This explains the model, not the disease."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, cast

import numpy as np

from svmclass.analyses.map_files import contrasts_of, map_path, write_maps
from svmclass.arrays import Floats
from svmclass.data.features.places import regions_of
from svmclass.data.features.store import FeatureStore
from svmclass.errors import InputError
from svmclass.io.result_files import write_rows
from svmclass.model.recalibration import recalibrated_scores
from svmclass.model.saved import SavedModel
from svmclass.model.scoring import preprocessed
from svmclass.report.blocks import file_name
from svmclass.svm.fitting.predictions import Predictions, RegressionRule
from svmclass.svm.fitting.rule import Scores
from svmclass.svm.kernels.expansion import Hyperplane, Points
from svmclass.svm.preprocessing.coding import TABLE_SOURCE, Columns
from svmclass.svm.preprocessing.step import Features

FOLDER, MODEL = "explanations", "model"
_BATCH_VALUES = 20_000_000
Row = dict[str, Any]


@dataclass(frozen=True)
class Explanations:
    """What was written."""

    contributions_file: Path
    region_contributions_file: Path | None = None
    contribution_files: list[Path] | None = None


def check_explicable(model: SavedModel) -> None:
    """Refuse a model of images alone that is not linear."""
    if not (model.is_linear or model.table):
        raise InputError(
            "--explain needs a linear model, or one of table columns. This one has an RBF kernel "
            "of images, whose score is no sum over them."
        )


def explain(
    model: SavedModel,
    store: FeatureStore,
    points: Points,
    confounds: Columns | None,
    folder: Path,
    atlas_files: Sequence[Path] = (),
) -> Explanations:
    """Write ``explanations/``, for the subjects whose points these are."""
    check_explicable(model)
    home, ids = folder / FOLDER, store.contents.subject_ids
    if not model.is_linear:
        changes = _rows(model, ids, "change", list(_averaged_out(model, points, confounds)))
        return Explanations(write_rows(map_path(home, "contributions.tsv"), changes))
    sums, by_region, files = _of_images(model, store, confounds, home, atlas_files)
    terms = [*sums, *_of_the_rest(model, points, sum(values for _, values in sums))]
    return Explanations(
        write_rows(map_path(home, "contributions.tsv"), _rows(model, ids, "contribution", terms)),
        write_rows(map_path(home, "regions.tsv"), _rows(model, ids, "contribution", by_region))
        if by_region
        else None,
        files,
    )


def _rows(
    model: SavedModel, ids: Sequence[str], column: str, terms: Sequence[tuple[Row, Floats]]
) -> Iterator[Row]:
    """Each term has its names, and its values (subjects, pairs)."""
    for row, subject in enumerate(ids):
        for position, pair in enumerate(contrasts_of(model.label)):
            whose = {"subject": subject} | ({"pair": pair} if pair else {})
            yield from (whose | names | {column: values[row, position]} for names, values in terms)


def _of_images(
    model: SavedModel,
    store: FeatureStore,
    confounds: Columns | None,
    home: Path,
    atlas_files: Sequence[Path],
) -> tuple[list[tuple[Row, Floats]], list[tuple[Row, Floats]], list[Path]]:
    """Each source's sum, each region's, and a map a subject of weight times deviation."""
    space, images, pairs = store.space, model.images, contrasts_of(model.label)
    if images is None or images.weights is None:
        return [], [], []
    regions, weights = list(regions_of(space, atlas_files)), np.atleast_2d(images.weights)
    sets = [*space.sources.values(), *(region.features for region in regions)]
    totals, files = np.empty((len(sets), store.n_subjects, len(pairs))), list[Path]()
    prepared = preprocessed(model, Features(store, store.contents.table, confounds)).images
    assert prepared is not None
    step = max(_BATCH_VALUES // space.size, 1)
    columns = model.table.summary.names if model.table else None
    for first in range(0, store.n_subjects, step):
        batch = np.hstack(
            [prepared.read(block)[first : first + step].copy() for _, block in store.chunks()]
        )
        for row, values in enumerate(batch, first):
            terms = np.nan_to_num(values - images.centre) * weights
            totals[:, row] = [terms[:, features].sum(axis=1) for features in sets]
            subject = file_name("subject", row + 1, store.contents.subject_ids[row])
            for subfolder, own in zip(pairs.values(), terms, strict=True):
                place = ".".join(filter(None, (subject, subfolder)))
                files += write_maps(home, place, "contribution", own, space, columns)
    names = [{"source": source, "feature": "all"} for source in space.sources]
    names += [{"source": one.source, "hemi": one.hemi, "region": one.name} for one in regions]
    named: list[tuple[Row, Floats]] = list(zip(names, totals, strict=True))
    return named[: len(space.sources)], named[len(space.sources) :], files


def _of_the_rest(
    model: SavedModel, points: Points, of_images: Floats | float
) -> Iterator[tuple[Row, Floats]]:
    """The columns, then what adjusting takes off, then what a subject at the means would get."""
    functions, rule = cast(Sequence[Hyperplane], model.rule.functions), model.rule
    count, weights = len(functions), np.array([function.weights for function in functions]).T
    totals, explained = rule.decisions(points).T, of_images
    if model.table:
        for position, name in enumerate(model.table.summary.names):
            own = count + np.flatnonzero(model.table.coder.column == position)
            terms = points.features[:, own] @ weights[own]
            explained = explained + terms
            yield {"source": TABLE_SOURCE, "feature": name}, terms
    constant = np.array([one.intercept + one.confound_weights[:1].sum() for one in functions])
    if points.design is not None:
        yield {"source": MODEL, "feature": "confounds"}, totals - explained - constant
    shift = rule.offset if isinstance(rule, RegressionRule) else -rule.threshold
    yield {"source": MODEL, "feature": "baseline"}, np.broadcast_to(constant + shift, totals.shape)


def _outcome(scores: Scores) -> Floats:
    """(subjects, pairs): the risk, or else the prediction, or else the scores."""
    values = scores.predicted if isinstance(scores, Predictions) else scores.probability
    return (scores.score if values is None else values).reshape(len(scores.score), -1)


def _averaged_out(
    model: SavedModel, points: Points, confounds: Columns | None
) -> Iterator[tuple[Row, Floats]]:
    """The outcome, less what it would be if each predictor were missing."""
    assert model.table is not None
    assert points.missing is not None
    whole, column_of = (
        _outcome(recalibrated_scores(model, points, confounds)),
        model.table.coder.column,
    )
    for position, name in enumerate(model.table.summary.names):
        gaps = points.missing.copy()
        gaps[:, -column_of.size :] |= column_of == position
        without = recalibrated_scores(model, replace(points, missing=gaps), confounds)
        yield {"source": TABLE_SOURCE, "feature": name}, whole - _outcome(without)
