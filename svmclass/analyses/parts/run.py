"""Each source, or each region of an atlas, through the whole nested procedure alone."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import pairwise
from pathlib import Path
from tempfile import TemporaryFile
from typing import Any

import numpy as np

from svmclass.analyses.analysis import Products
from svmclass.analyses.map_files import write_maps
from svmclass.analyses.parts.findings import PartScore
from svmclass.analyses.study import Study
from svmclass.arrays import Floats
from svmclass.data.features.places import Region, regions_of
from svmclass.data.features.store import FeatureStore
from svmclass.errors import InputError
from svmclass.io.result_files import write_rows
from svmclass.stats.permutation import Shuffler, p_value
from svmclass.svm.kernels.gram import chunkwise_gram, column_chunks
from svmclass.svm.kernels.mixtures import check_several
from svmclass.svm.preprocessing.coding import TABLE_SOURCE
from svmclass.svm.preprocessing.step import ChunkedImages
from svmclass.svm.preprocessing.stepped import RawSample
from svmclass.threads import in_threads

NO_ATLAS = "--by-region needs images, and an atlas with regions inside their mask: give --atlas."


@dataclass(frozen=True)
class PartFiles:
    """What was written."""

    sources_file: Path | None
    region_scores_file: Path | None
    region_map_files: list[Path]


@dataclass(frozen=True)
class _Range:
    """Some consecutive features of others, as `ChunkedImages`."""

    whole: "FeatureStore | _Copied"
    span: slice
    subjects: int

    def chunks(self) -> Iterator[tuple[str, slice]]:
        return (
            ("", one) for one in column_chunks(self.subjects, 0, self.span.stop - self.span.start)
        )

    def read(self, block: slice) -> Floats:
        return self.whole.read(slice(self.span.start + block.start, self.span.start + block.stop))


class _Copied:
    """The store's features in the order of the regions, from one pass over it, on disk."""

    def __init__(self, store: FeatureStore, regions: Sequence[Region], file: Any) -> None:
        features = np.concatenate([region.features for region in regions])
        self._values = np.memmap(file, np.float32, "w+", shape=(features.size, store.n_subjects))
        for _, block in store.chunks():
            if (own := np.flatnonzero((block.start <= features) & (features < block.stop))).size:
                self._values[own] = store.read(block).T[features[own] - block.start]

    def read(self, block: slice) -> Floats:
        return np.ascontiguousarray(self._values[block].T)


def score_parts(study: Study, folder: Path, atlas_files: Sequence[Path] = ()) -> Products:
    """Write a table for whichever were asked for, and return the files and the scores."""
    store, options = study.store, study.options
    assert store is not None
    space, table, size = store.space, store.contents.table, store.n_subjects
    sources = regions = None
    if options.by_source:
        counts = space.counts(table)
        check_several(list(counts), "--by-source")
        images = [_Range(store, span, size) for span in space.sources.values()]
        names = [{"source": source, "features": count} for source, count in counts.items()]
        sources = _scored(study, [*images, *[None] * (TABLE_SOURCE in counts)], names)
    map_files = []
    if options.by_region:
        if not (atlas := list(regions_of(space, atlas_files))):
            raise InputError(NO_ATLAS)
        ends = np.cumsum([0, *(one.features.size for one in atlas)]).tolist()
        names = [
            {"source": r.source, "hemi": r.hemi, "region": r.name, "features": r.features.size}
            for r in atlas
        ]
        with TemporaryFile(dir=folder) as file:
            copied = _Copied(store, atlas, file)
            regions = _scored(
                study, [_Range(copied, slice(*pair), size) for pair in pairwise(ends)], names
            )
        maps = {"region_score": np.zeros(space.size)}
        maps |= {"region_p_fwe": np.ones(space.size)} if options.permutations else {}
        for region, found in zip(atlas, regions, strict=True):
            for values, value in zip(
                maps.values(), (found.figure.value, found.p_fwe), strict=False
            ):
                values[region.features] = np.nan_to_num(value or 0.0)
        for name, values in maps.items():
            map_files += write_maps(
                folder / "maps", "", name, values, space, table.names if table else ()
            )
    key = study.outcome.ranked_by
    files = PartFiles(
        write_rows(folder / "sources.tsv", (_row(one, key) for one in sources))
        if sources
        else None,
        write_rows(folder / "region_scores.tsv", (_row(one, key) for one in regions))
        if regions
        else None,
        map_files,
    )
    return Products(files, {"sources": sources, "regions": regions})


def _row(found: PartScore, key: str) -> dict[str, Any]:
    row: dict[str, Any] = {"source": found.source}
    row |= {} if found.region is None else {"hemi": found.hemi, "region": found.region}
    row |= {"features": found.features, key: found.figure.value}
    row |= {"low": found.figure.low, "high": found.figure.high}
    return (
        row
        | ({} if found.mae is None else {"mae": found.mae})
        | {"p": found.p, "p_fwe": found.p_fwe}
    )


def _scored(
    study: Study, parts: Sequence[ChunkedImages | None], names: Sequence[dict[str, Any]]
) -> tuple[PartScore, ...]:
    """A part is some images or, with None, the table. All meet the same permutations.

    Each is tested by its deviate, since the AUC itself strays further than its permutations do if
    the smaller class is the more varied.
    """
    whole, options, key = study.problem.for_permutations(), study.options, study.outcome.ranked_by
    shuffled = []
    if options.permutations:
        shuffler = Shuffler(whole.outcome, whole.splitting, study.strata)
        shuffled = list(map(shuffler.draw, range(options.permutations)))
    found, z_scores, nulls = [], [], np.empty((len(parts), len(shuffled)))
    for images, named, null in zip(parts, names, nulls, strict=True):
        sample = replace(whole.sample, gram=None, source_grams={}, mixtures={})
        if images is not None:
            gram = chunkwise_gram(
                images.read, [block for _, block in images.chunks()], options.jobs
            )
            sample = replace(sample, gram=gram, table=None)
            sample = replace(sample, images=images) if isinstance(sample, RawSample) else sample
        problem = replace(whole, sample=sample)
        own = options if images is None else replace(options, keep=())
        method = study.method.from_options(
            own, sample.table, named["features"] >= whole.outcome.size
        ).for_problem(problem)
        real = method.cross_validate(problem).scores()
        metrics = whole.outcome.metrics(real, whole.sampling)
        z_scores.append(whole.outcome.z_score(real))
        mae = getattr(metrics, "mae", None)
        figure = getattr(metrics, key)
        found.append(
            PartScore(**named, figure=figure, within=study.cv.column, mae=mae and mae.value)
        )
        each = in_threads(partial(method.scores_for, problem), shuffled, options.jobs)
        null[:] = [one.z_score(scores) for one, scores in zip(shuffled, each, strict=True)]
    if not shuffled:
        return tuple(found)
    largest = np.nan_to_num(nulls, nan=-np.inf, posinf=np.inf).max(axis=0)
    return tuple(
        replace(one, p=p_value(z_score, null), p_fwe=p_value(z_score, largest))
        for one, z_score, null in zip(found, z_scores, nulls, strict=True)
    )
