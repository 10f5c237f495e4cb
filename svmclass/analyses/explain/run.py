"""Splitting each new subject's score into the contributions of the features.

This explains the model, not the disease.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, cast

import numpy as np

from svmclass.analyses.map_files import contrast_folders, map_path, write_maps
from svmclass.arrays import Floats, Ints
from svmclass.data.features.places import regions_of
from svmclass.data.features.store import FeatureStore
from svmclass.errors import InputError
from svmclass.io.file_names import file_name
from svmclass.io.result_files import write_rows
from svmclass.model.recalibration import recalibrated_scores
from svmclass.model.saved import SavedModel
from svmclass.model.scoring import preprocessed
from svmclass.options.spelling import option
from svmclass.svm.fitting.predictions import Predictions, RegressionRule
from svmclass.svm.fitting.rule import Scores
from svmclass.svm.kernels.expansion import Hyperplane, Points
from svmclass.svm.preprocessing.coding import TABLE_SOURCE, Columns
from svmclass.svm.preprocessing.step import Features

FOLDER = "explanations"
MODEL = "model"  # the source of the terms that belong to no feature
_MAX_BATCH_VALUES = 20_000_000  # how many image values are held at once

Row = dict[str, Any]
# One term of the score: the cells that name it, and its values of shape (n_subjects, n_pairs).
# A model that is not multiclass counts as having one pair.
Term = tuple[Row, Floats]


@dataclass(frozen=True)
class Explanations:
    """The paths of the tables and maps that explain new subjects' scores."""

    contributions_file: Path
    region_contributions_file: Path | None = None
    contribution_files: list[Path] | None = None


def check_explicable(model: SavedModel) -> None:
    """Refuse to explain a model that has an RBF kernel of images and no table columns."""
    if not (model.is_linear or model.table):
        raise InputError(
            f"{option('explain', True)} needs a linear model, or one of table columns. This one "
            "has an RBF kernel of images, whose score is no sum over them."
        )


def explain(
    model: SavedModel,
    store: FeatureStore,
    points: Points,
    confounds: Columns | None,
    folder: Path,
    atlas_files: Sequence[Path] = (),
) -> Explanations:
    """Write what each feature contributed to each new subject's result.

    A linear model's score is split into terms that add up to it. For any other model, each table
    column gets the change in the result from knowing it, as against its being missing.

    Parameters
    ----------
    model : SavedModel
    store : FeatureStore
        The new subjects' features.
    points : Points
        The same subjects, as the model's rule scores them.
    confounds : Columns or None
        The same subjects' confounds.
    folder : Path
        The files are written in its subfolder ``explanations``.
    atlas_files : sequence of Path
        The atlases over whose regions the images' contributions are summed.

    Returns
    -------
    Explanations
    """
    check_explicable(model)
    home = folder / FOLDER
    ids = store.contents.subject_ids

    def write(name: str, value_column: str, terms: Sequence[Term]) -> Path:
        return write_rows(map_path(home, name), _rows(model, ids, value_column, terms))

    if not model.is_linear:
        changes = list(_changes_from_knowing(model, points, confounds))
        return Explanations(write("contributions.tsv", "change", changes))

    by_source, by_region, map_files = _image_terms(model, store, confounds, home, atlas_files)
    image_total = sum(values for _, values in by_source)
    terms = [*by_source, *_other_terms(model, points, image_total)]
    contributions_file = write("contributions.tsv", "contribution", terms)
    regions_file = write("regions.tsv", "contribution", by_region) if by_region else None
    return Explanations(contributions_file, regions_file, map_files)


def _rows(
    model: SavedModel, ids: Sequence[str], value_column: str, terms: Sequence[Term]
) -> Iterator[Row]:
    """Yield a row of a TSV for each subject, pair of classes and term."""
    for row, subject in enumerate(ids):
        for position, pair in enumerate(contrast_folders(model.label)):
            identity = {"subject": subject}
            if pair:
                identity["pair"] = pair
            for names, values in terms:
                yield identity | names | {value_column: values[row, position]}


def _image_terms(
    model: SavedModel,
    store: FeatureStore,
    confounds: Columns | None,
    home: Path,
    atlas_files: Sequence[Path],
) -> tuple[list[Term], list[Term], list[Path]]:
    """Write a map of each subject's image contributions, and sum them by source and by region.

    A feature's contribution is its weight times its deviation from the training mean.

    Returns
    -------
    by_source : list of Term
    by_region : list of Term
    map_files : list of Path
    """
    images = model.images
    if images is None or images.weights is None:
        return [], [], []
    space = store.space
    subfolders = contrast_folders(model.label).values()
    regions = list(regions_of(space, atlas_files))
    weights = np.atleast_2d(images.weights)
    columns = model.table.summary.names if model.table else None
    feature_sets: list[slice | Ints] = list(space.sources.values())
    feature_sets += [region.features for region in regions]

    totals = np.empty((len(feature_sets), store.n_subjects, len(subfolders)))
    map_files: list[Path] = []
    for row, values in enumerate(_preprocessed_images(model, store, confounds)):
        contributions = np.nan_to_num(values - images.centre) * weights
        totals[:, row] = [contributions[:, features].sum(axis=1) for features in feature_sets]
        for subfolder, of_pair in zip(subfolders, contributions, strict=True):
            place = subject_folder(row, store.contents.subject_ids[row], subfolder)
            map_files += write_maps(home, place, "contribution", of_pair, space, columns)

    names: list[Row] = [{"source": source, "feature": "all"} for source in space.sources]
    for region in regions:
        names.append({"source": region.source, "hemi": region.hemi, "region": region.name})
    terms: list[Term] = list(zip(names, totals, strict=True))
    n_sources = len(space.sources)
    return terms[:n_sources], terms[n_sources:], map_files


def subject_folder(row: int, subject: str, pair_folder: str) -> str:
    """Return the folder of the maps of the subject in this row, for any pair of classes."""
    return ".".join(filter(None, (file_name("subject", row + 1, subject), pair_folder)))


def _preprocessed_images(
    model: SavedModel, store: FeatureStore, confounds: Columns | None
) -> Iterator[Floats]:
    """Yield each subject's image features after the model's preprocessing, (n_features,).

    The store is read by ranges of features, so subjects are gathered in batches to bound memory.
    """
    images = preprocessed(model, Features(store, store.contents.table, confounds)).images
    assert images is not None
    batch_size = max(_MAX_BATCH_VALUES // store.space.size, 1)
    for first in range(0, store.n_subjects, batch_size):
        batch = slice(first, first + batch_size)
        yield from np.hstack([images.read(chunk)[batch].copy() for _, chunk in store.chunks()])


def _other_terms(model: SavedModel, points: Points, image_total: Floats | float) -> Iterator[Term]:
    """Yield the terms of a linear model's score other than the images'.

    They are one for each table column, then what adjusting for the confounds takes off, and then
    the baseline that a subject at the training means would get. ``image_total`` is the sum of the
    images' terms, (n_subjects, n_pairs).
    """
    rule = model.rule
    functions = cast(Sequence[Hyperplane], rule.functions)
    weights = np.array([function.weights for function in functions]).T
    decisions = rule.decisions(points).T
    explained = image_total
    if model.table:
        for position, name in enumerate(model.table.summary.names):
            # The points have one feature of the images for each function, and then the table's.
            features = len(functions) + np.flatnonzero(model.table.coder.column == position)
            contributions = points.features[:, features] @ weights[features]
            explained = explained + contributions
            yield {"source": TABLE_SOURCE, "feature": name}, contributions

    constant = np.array(
        [function.intercept + function.confound_weights[:1].sum() for function in functions]
    )
    if points.design is not None:
        yield {"source": MODEL, "feature": "confounds"}, decisions - explained - constant
    shift = rule.offset if isinstance(rule, RegressionRule) else -rule.threshold
    baseline = np.broadcast_to(constant + shift, decisions.shape)
    yield {"source": MODEL, "feature": "baseline"}, baseline


def _changes_from_knowing(
    model: SavedModel, points: Points, confounds: Columns | None
) -> Iterator[Term]:
    """Yield for each table column the result, less what it would be if that column were missing."""
    assert model.table is not None
    assert points.missing is not None
    with_all = _explained_values(recalibrated_scores(model, points, confounds))
    column_of = model.table.coder.column
    for position, name in enumerate(model.table.summary.names):
        missing = points.missing.copy()
        missing[:, -column_of.size :] |= column_of == position
        without = recalibrated_scores(model, replace(points, missing=missing), confounds)
        yield {"source": TABLE_SOURCE, "feature": name}, with_all - _explained_values(without)


def _explained_values(scores: Scores) -> Floats:
    """Return a regression's predictions, any risks, or else the scores, (n_subjects, n_pairs)."""
    if isinstance(scores, Predictions):
        values = scores.predicted
    elif scores.probability is not None:
        values = scores.probability
    else:
        values = scores.score
    return values.reshape(len(scores.score), -1)
