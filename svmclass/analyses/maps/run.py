"""Computing a model's weights and activation pattern, and writing them as maps."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from svmclass.analyses.map_files import contrast_folders, map_path, write_maps
from svmclass.arrays import Floats
from svmclass.data.cohort.columns import check_same_subjects, read_confounds
from svmclass.data.features.places import Region, regions_of
from svmclass.data.features.store import FeatureStore
from svmclass.errors import InputError
from svmclass.io.result_files import write_rows
from svmclass.model.file import read_model
from svmclass.model.provenance import MODEL_PROVENANCE
from svmclass.model.saved import Loadings, SavedModel
from svmclass.model.scoring import design_of
from svmclass.svm.kernels.gram import in_strips, shifted_columns
from svmclass.svm.preprocessing.coding import TABLE_SOURCE, Coder, Columns
from svmclass.svm.preprocessing.step import ChunkedImages, Features, apply_steps, fit_steps


@dataclass(frozen=True)
class MapFiles:
    """The paths of a model's pattern maps, its weight maps and their table by region."""

    pattern_files: list[Path]
    weight_files: list[Path]
    regions_file: Path | None
    region_number_files: list[Path]


def export_maps(
    model_file: Path,
    features_file: Path,
    folder: Path,
    atlas_files: Sequence[Path] = (),
    confounds_file: Path | None = None,
) -> MapFiles:
    """Write a model's activation pattern, and any weights, as maps in the input's own geometry.

    They are computed in one pass over the training subjects' features.

    Parameters
    ----------
    model_file : Path
        The saved model, which must be beside its provenance.
    features_file : Path
        The `FeatureStore` that the model was trained on.
    folder : Path
        The maps are written in its subfolder ``maps``.
    atlas_files : sequence of Path
        The atlases for a table of the maps' means in each region.
    confounds_file : Path, optional
        The training subjects' confounds. A harmonised model needs them, and so does an adjusted one
        whose table has missing values.

    Returns
    -------
    MapFiles
    """
    model = read_model(model_file, with_scans=False)
    store, confounds = _training_features(model, model_file, features_file, confounds_file)
    table, column_names = _standardised_table(model, store, confounds)
    images = apply_steps(model.steps, Features(store, None, confounds)).images
    assert images is not None

    home = folder / "maps"
    subfolders = contrast_folders(model.label)
    maps_by_pair = _compute_maps(images, table, model.loadings, len(subfolders))
    files: defaultdict[str, list[Path]] = defaultdict(list)
    regions = list(regions_of(store.space, atlas_files))
    region_rows = []
    for (pair, subfolder), maps in zip(subfolders.items(), maps_by_pair, strict=True):
        for name, values in maps.items():
            files[name] += write_maps(home, subfolder, name, values, store.space, column_names)
        for number, region in enumerate(regions, 1):
            region_rows.append(_region_row(pair, region, maps) | {"number": number})
    if regions:
        numbers = np.zeros(store.space.size)
        for number, region in enumerate(regions, 1):
            numbers[region.features] = number
        files["numbers"] = write_maps(
            home, "", "region_numbers", numbers, store.space, column_names
        )
    regions_file = write_rows(map_path(home, "regions.tsv"), region_rows) if region_rows else None
    return MapFiles(files["pattern"], files["weights"], regions_file, files["numbers"])


def _training_features(
    model: SavedModel, model_file: Path, features_file: Path, confounds_file: Path | None
) -> tuple[FeatureStore, Columns | None]:
    """Return the features and confounds of the model's training subjects. Refuse any others."""
    store = FeatureStore(features_file)
    if not model.subject_ids:
        raise InputError(
            f"{model_file} can give maps only beside its run.json or {MODEL_PROVENANCE}. Connect "
            "the model_file of the node that trained it."
        )
    all_ids = store.contents.subject_ids
    trained = np.ones(len(all_ids), bool)
    if model.label.horizon:  # Subjects who were censored before it did not train the model.
        trained = np.isin(all_ids, model.subject_ids)
        store = store.among(trained)
    check_same_subjects(features_file, store.contents.subject_ids, model.subject_ids)
    image_sources = set(model.loadings.source_scales) - {TABLE_SOURCE}
    has_other_sources = set(store.space.sources) != image_sources
    if has_other_sources or (model.space and not model.space.matches(store.space)):
        raise InputError(f"{model_file} was not fitted on the features in {features_file}.")

    if confounds_file:
        return store, read_confounds(confounds_file, all_ids).rows(trained)
    if model.harmonisation or _fills_from_confounds(model, store.contents.table):
        reason = "is harmonised" if model.harmonisation else "filled its gaps from confounds"
        raise InputError(f"{model_file} {reason}: set confounds_file.")
    return store, None


def _fills_from_confounds(model: SavedModel, table: Columns | None) -> bool:
    """Return whether the training table has missing values that the model filled from confounds."""
    return bool(model.confounds and table and np.isnan(table.values).any())


def _standardised_table(
    model: SavedModel, store: FeatureStore, confounds: Columns | None
) -> tuple[Floats | None, Sequence[str] | None]:
    """Return the training table, preprocessed and standardised, and its coded columns' names.

    The values have the shape (n_subjects, n_coded_columns). Both are None if there is no table.
    """
    table = store.contents.table
    if not table:
        return None, None
    design = None
    if model.confounds and _fills_from_confounds(model, table):
        design = design_of(model, model.confounds, confounds)
    # The steps are fitted again, since the model's keep only the columns that it uses, and the maps
    # have them all.
    everyone = np.ones(store.n_subjects, bool)
    _, prepared = fit_steps(model.steps, Features(None, table, confounds), everyone)
    assert prepared.table is not None
    coder = Coder.fit(prepared.table, "standard", design)
    return coder.transform(prepared.table.values, design), coder.feature_names(prepared.table)


def _compute_maps(
    images: ChunkedImages, table: Floats | None, loadings: Loadings, n_functions: int
) -> Iterator[dict[str, Floats]]:
    """Yield the "pattern" and any "weights" of each of the model's decision functions.

    Parameters
    ----------
    images : ChunkedImages
        The training images, preprocessed.
    table : ndarray of shape (n_subjects, n_coded_columns), or None
        The training table, standardised.
    loadings : Loadings
        The weight of each training subject in each map.
    n_functions : int
        The number of pairs of classes for a multiclass model, or else 1.

    Yields
    ------
    dict of str to ndarray of shape (n_image_features + n_coded_columns,)
    """

    of_table = {"pattern": np.atleast_2d(loadings.pattern)}
    if loadings.weights is not None:
        of_table["weights"] = np.atleast_2d(loadings.weights)
    # Centring the loadings has the effect of centring the images, which are far larger.
    of_images = {name: own - own.mean(axis=1, keepdims=True) for name, own in of_table.items()}

    pieces = defaultdict(list)

    def add(source: str, values: Floats, by_name: dict[str, Floats]) -> None:
        for name, own in by_name.items():
            scale = loadings.source_scales[source] if name == "weights" else 1.0
            pieces[name].append(scale * (own @ values))

    for source, chunk in images.chunks():
        for strip in in_strips(images.read(chunk)):
            add(source, shifted_columns(strip), of_images)
    if table is not None:
        add(TABLE_SOURCE, table, of_table)
    for function in range(n_functions):
        yield {
            name: np.hstack([piece[function] for piece in map_pieces])
            for name, map_pieces in pieces.items()
        }


def _region_row(pair: str, region: Region, maps: dict[str, Floats]) -> dict[str, Any]:
    """Return a row of ``regions.tsv``, with the mean of each map in one region."""
    pattern = maps["pattern"][region.features]
    row: dict[str, Any] = {"pair": pair} if pair else {}
    row |= {
        "source": region.source,
        "hemi": region.hemi,
        "region": region.name,
        "features": region.features.size,
        "pattern": pattern.mean(),
        "share_positive": (pattern > 0).mean(),
    }
    if "weights" in maps:
        row["weight"] = maps["weights"][region.features].mean()
    return row
