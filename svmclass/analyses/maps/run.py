"""The weights and the pattern in the input's own geometry, in one pass over the features."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from svmclass.analyses.map_files import contrasts_of, map_path, write_maps
from svmclass.arrays import Floats
from svmclass.data.cohort.columns import check_same_subjects, read_confounds
from svmclass.data.features.places import Region, regions_of
from svmclass.data.features.store import FeatureStore
from svmclass.errors import InputError
from svmclass.io.result_files import write_rows
from svmclass.model.file import read_model
from svmclass.model.provenance import MODEL_PROVENANCE
from svmclass.model.saved import Loadings
from svmclass.model.scoring import design_of
from svmclass.svm.kernels.gram import centred_columns
from svmclass.svm.preprocessing.coding import TABLE_SOURCE, Coder
from svmclass.svm.preprocessing.step import ChunkedImages, Features, apply_steps, fit_steps


@dataclass(frozen=True)
class MapFiles:
    """The maps that were written."""

    pattern_files: list[Path]
    weight_files: list[Path]
    regions_file: Path | None


def export_maps(
    model_file: Path,
    features_file: Path,
    folder: Path,
    atlas_files: Sequence[Path] = (),
    confounds_file: Path | None = None,
) -> MapFiles:
    """Write the maps of a model, under ``folder/maps``."""
    model, store = read_model(model_file, with_scans=False), FeatureStore(features_file)
    if not model.subject_ids:
        raise InputError(
            f"{model_file} can give maps only beside its run.json or {MODEL_PROVENANCE}. Connect "
            "the model_file of the node that trained it."
        )
    everyone = store.contents.subject_ids
    trained = np.ones(len(everyone), bool)
    if model.label.horizon:  # those who were censored before it did not train the model
        trained = np.isin(everyone, model.subject_ids)
        store = store.among(trained)
    check_same_subjects(features_file, store.contents.subject_ids, model.subject_ids)
    space, table = store.space, store.contents.table
    if set(space.sources) != set(model.loadings.source_scales) - {TABLE_SOURCE} or (
        model.space and not model.space.matches(space)
    ):
        raise InputError(f"{model_file} was not fitted on the features in {features_file}.")
    confounds = read_confounds(confounds_file, everyone).rows(trained) if confounds_file else None
    has_gaps = model.confounds and table and np.isnan(table.values).any()
    if confounds is None and (has_gaps or model.harmonisation):
        what = "is harmonised" if model.harmonisation else "filled its gaps from confounds"
        raise InputError(f"{model_file} {what}: set confounds_file.")
    design = design_of(model, model.confounds, confounds) if has_gaps and model.confounds else None
    if table:
        # The model's steps keep only the columns that it uses, and the maps have them all.
        all_subjects = np.ones(store.n_subjects, bool)
        table = fit_steps(model.steps, Features(None, table, confounds), all_subjects)[1].table
    coder = None if table is None else Coder.fit(table, "standard", design)
    standard = coder.transform(table.values, design) if coder and table else None
    images = apply_steps(model.steps, Features(store, None, confounds)).images
    assert images is not None
    files, regions = defaultdict[str, list[Path]](list), list[dict[str, Any]]()
    names = coder.feature_names(table) if coder and table else None
    home, pairs = folder / "maps", contrasts_of(model.label)
    computed = _compute(images, standard, model.loadings, len(pairs))
    for (pair, subfolder), maps in zip(pairs.items(), computed, strict=True):
        for name, values in maps.items():
            files[name] += write_maps(home, subfolder, name, values, space, names)
        named = {"pair": pair} if pair else {}
        regions += (named | _region_row(one, maps) for one in regions_of(space, atlas_files))
    return MapFiles(
        files["pattern"],
        files["weights"],
        write_rows(map_path(home, "regions.tsv"), regions) if regions else None,
    )


def _compute(
    images: ChunkedImages,
    table: Floats | None,
    loadings: Loadings,
    count: int,
) -> Iterator[dict[str, Floats]]:
    """The maps of each of ``count`` functions, as vectors: the images' features, then columns."""

    def blocks() -> Iterator[tuple[str, Floats]]:
        for source, block in images.chunks():
            yield source, centred_columns(images.read(block))
        if table is not None:
            yield TABLE_SOURCE, table

    found = defaultdict(list)
    for source, values in blocks():
        found["pattern"].append(np.atleast_2d(loadings.pattern @ values))
        if loadings.weights is not None:
            weights = loadings.source_scales[source] * (loadings.weights @ values)
            found["weights"].append(np.atleast_2d(weights))
    for position in range(count):
        yield {name: np.hstack([one[position] for one in parts]) for name, parts in found.items()}


def _region_row(region: Region, maps: dict[str, Floats]) -> dict[str, Any]:
    among = {name: values[region.features] for name, values in maps.items()}
    row = {"source": region.source, "hemi": region.hemi, "region": region.name}
    figures = {"features": region.features.size, "pattern": among["pattern"].mean()}
    figures["share_positive"] = (among["pattern"] > 0).mean()
    if "weights" in among:
        figures["weight"] = among["weights"].mean()
    return row | figures
