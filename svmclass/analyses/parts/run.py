"""Running the whole nested cross-validation on each source, or each atlas region, alone."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from svmclass.analyses.analysis import Products
from svmclass.analyses.map_files import write_maps
from svmclass.analyses.parts.findings import PartScore
from svmclass.analyses.some_columns import method_for_part, only_columns
from svmclass.analyses.study import Study
from svmclass.arrays import Floats, Ints
from svmclass.data.features.by_feature import FeatureRows, by_feature
from svmclass.data.features.places import Region, regions_of
from svmclass.data.features.store import FeatureStore
from svmclass.errors import InputError
from svmclass.io.result_files import write_rows
from svmclass.options.spelling import option
from svmclass.stats.permutation import p_value
from svmclass.svm.fitting.rule import Scores
from svmclass.svm.kernels.gram import chunkwise_gram, column_chunks
from svmclass.svm.kernels.mixtures import check_several
from svmclass.svm.preprocessing.fold import Sample
from svmclass.svm.preprocessing.step import ChunkedImages
from svmclass.svm.preprocessing.stepped import RawSample
from svmclass.targets.method import Problem
from svmclass.threads import in_batches


def no_atlas_error() -> InputError:
    """Return the error for a run that asks for scores by region, but has no regions."""
    return InputError(
        f"{option('by_region', True)} needs images, and an atlas with regions inside their mask: "
        f"give {option('atlas')}."
    )


def check_several_parts(sources: Sequence[str]) -> None:
    """Refuse ``--by-source`` if there is only one source to score."""
    check_several(
        sources, option("by_source", True), f"each {option('table')}, and {option('columns')}"
    )


@dataclass(frozen=True)
class PartFiles:
    """The paths of the tables and maps of the sources' and regions' scores."""

    sources_file: Path | None
    region_scores_file: Path | None
    region_map_files: list[Path]


@dataclass(frozen=True)
class _Part:
    """A source or an atlas region that is to be cross-validated alone."""

    images: ChunkedImages | None  # None for a table
    n_features: int
    source: str
    hemi: str = ""
    region: str | None = None
    columns: tuple[str, ...] = ()  # the names of a table's


@dataclass(frozen=True)
class _SomeFeatures:
    """Some of a store's features, which can be read as `ChunkedImages`."""

    rows: FeatureRows
    features: Ints

    def chunks(self) -> Iterator[tuple[str, slice]]:
        """Yield the ranges to read, counted among these features, with no source's name."""
        for chunk in column_chunks(self.rows.n_subjects, 0, self.features.size):
            yield "", chunk

    def read(self, chunk: slice) -> Floats:
        """Return a range of these features, (n_subjects, n_features)."""
        return np.ascontiguousarray(self.rows.take(self.features[chunk]).T)


@dataclass(frozen=True)
class _FeatureRange:
    """A range of consecutive features of a store, which can be read as `ChunkedImages`."""

    store: FeatureStore
    span: slice

    def chunks(self) -> Iterator[tuple[str, slice]]:
        """Yield the ranges to read, counted from the start of the span, with no source's name."""
        for chunk in column_chunks(self.store.n_subjects, 0, self.span.stop - self.span.start):
            yield "", chunk

    def read(self, chunk: slice) -> Floats:
        """Return a range of the features within the span, (n_subjects, n_features)."""
        return self.store.read(slice(self.span.start + chunk.start, self.span.start + chunk.stop))


def score_parts(study: Study, folder: Path, atlas_files: Sequence[Path] = ()) -> Products:
    """Cross-validate each source, each atlas region or both, as the study's options ask.

    Parameters
    ----------
    study : Study
        It must have a feature store.
    folder : Path
        Where to write the tables of scores, and the regions' maps.
    atlas_files : sequence of Path
        The atlases that define the regions.

    Returns
    -------
    Products
        The `PartFiles`, and a `PartScore` for each part under "sources" and "regions".
    """
    store = study.store
    assert store is not None
    source_scores = _score_sources(study, store) if study.options.by_source else None
    region_scores = None
    map_files = []
    if study.options.by_region:
        regions = list(regions_of(store.space, atlas_files))
        if not regions:
            raise no_atlas_error()
        region_scores = _score_regions(study, store, regions, folder)
        map_files = _write_region_maps(folder / "maps", store, regions, region_scores)

    figure_name = study.outcome.ranked_by
    files = PartFiles(
        _write_scores(folder / "sources.tsv", source_scores, figure_name),
        _write_scores(folder / "region_scores.tsv", region_scores, figure_name),
        map_files,
    )
    return Products(files, {"sources": source_scores, "regions": region_scores})


def _score_sources(study: Study, store: FeatureStore) -> tuple[PartScore, ...]:
    """Cross-validate each source of images alone, and then each table."""
    parts = [
        _Part(_FeatureRange(store, span), span.stop - span.start, source)
        for source, span in store.space.sources.items()
    ]
    for name, columns in study.cohort.table_parts(store.contents.table).items():
        parts.append(_Part(None, len(columns), name, columns=columns))
    check_several_parts([part.source for part in parts])
    return _score_each(study, parts)


def _score_regions(
    study: Study, store: FeatureStore, regions: Sequence[Region], folder: Path
) -> tuple[PartScore, ...]:
    """Cross-validate each region alone, from a temporary copy of the features in ``folder``."""
    with by_feature(store, folder) as rows:
        parts = []
        for region in regions:
            images = _SomeFeatures(rows, region.features)
            size = region.features.size
            parts.append(_Part(images, size, region.source, region.hemi, region.name))
        return _score_each(study, parts)


def _score_each(study: Study, parts: Sequence[_Part]) -> tuple[PartScore, ...]:
    """Cross-validate each part alone and, with permutations, test them all on the same ones.

    Each part is tested by its z-score, since the AUC itself strays further than its permutations do
    if the smaller class is the more varied.
    """
    options = study.options
    full_problem = study.problem.for_permutations()
    permutations = []
    if options.permutations:
        shuffler = study.shuffler(full_problem)
        permutations = list(map(shuffler.draw, range(options.permutations)))

    part_scores = []
    z_scores = []
    nulls = np.empty((len(parts), len(permutations)))
    for part, null in zip(parts, nulls, strict=True):
        problem = replace(full_problem, sample=_sample_of(part, full_problem.sample, options.jobs))
        method = method_for_part(study, problem, part.n_features)
        scores = method.cross_validate(problem).scores()
        part_scores.append(_part_score(study, part, full_problem, scores))
        z_scores.append(full_problem.outcome.z_score(scores))
        permuted_scores = in_batches(
            partial(method.scores_for_each, problem), permutations, options.jobs
        )
        null[:] = [
            outcome.z_score(permuted)
            for outcome, permuted in zip(permutations, permuted_scores, strict=True)
        ]
    if not permutations:
        return tuple(part_scores)

    # The largest z-score of each permutation, over the parts, gives the family-wise p-values.
    largest = np.nan_to_num(nulls, nan=-np.inf, posinf=np.inf).max(axis=0)
    return tuple(
        replace(score, p=p_value(z_score, null), p_fwe=p_value(z_score, largest))
        for score, z_score, null in zip(part_scores, z_scores, nulls, strict=True)
    )


def _sample_of(part: _Part, full_sample: Sample, threads: int) -> Sample:
    """Return the sample with only one part's features: its images' kernel, or a table."""
    images = part.images
    if images is None:
        return only_columns(full_sample, part.columns)
    gram = chunkwise_gram(images.read, [chunk for _, chunk in images.chunks()], threads)
    sample = replace(full_sample, gram=gram, table=None, source_grams={}, mixtures={})
    return replace(sample, images=images) if isinstance(sample, RawSample) else sample


def _part_score(study: Study, part: _Part, problem: Problem, scores: Scores) -> PartScore:
    """Return a part's figures from its held-out scores, with no p-values yet."""
    metrics = problem.outcome.metrics(scores, problem.sampling)
    mae = getattr(metrics, "mae", None)
    return PartScore(
        source=part.source,
        hemi=part.hemi,
        region=part.region,
        features=part.n_features,
        figure=getattr(metrics, study.outcome.ranked_by),
        within=study.cv.column,
        mae=None if mae is None else mae.value,
    )


def _write_region_maps(
    home: Path, store: FeatureStore, regions: Sequence[Region], scores: Sequence[PartScore]
) -> list[Path]:
    """Write a map of each region's figure and, if they were tested, one of their p-values."""
    space = store.space
    maps = {"region_score": np.zeros(space.size)}
    if scores[0].p_fwe is not None:
        maps["region_p_fwe"] = np.ones(space.size)
    for region, score in zip(regions, scores, strict=True):
        maps["region_score"][region.features] = np.nan_to_num(score.figure.value or 0.0)
        if score.p_fwe is not None:
            maps["region_p_fwe"][region.features] = np.nan_to_num(score.p_fwe)

    table = store.contents.table
    files = []
    for name, values in maps.items():
        files += write_maps(home, "", name, values, space, table.names if table else ())
    return files


def _write_scores(path: Path, scores: Sequence[PartScore] | None, figure_name: str) -> Path | None:
    """Write a TSV with a row for each part and return its path, or None if there are no scores."""
    if not scores:
        return None
    return write_rows(path, (_row(score, figure_name) for score in scores))


def _row(score: PartScore, figure_name: str) -> dict[str, Any]:
    """Return a part's row of the TSV, with its main figure in the column ``figure_name``."""
    row: dict[str, Any] = {"source": score.source}
    if score.region is not None:
        row["hemi"] = score.hemi
        row["region"] = score.region
    row["features"] = score.features
    row[figure_name] = score.figure.value
    row["low"] = score.figure.low
    row["high"] = score.figure.high
    if score.mae is not None:
        row["mae"] = score.mae
    row["p"] = score.p
    row["p_fwe"] = score.p_fwe
    return row
