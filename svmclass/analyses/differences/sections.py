"""The section on the map of differences."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from svmclass.analyses.differences.findings import DifferenceMap, difference_map_of
from svmclass.analyses.differences.scale_text import relative_note, relative_to
from svmclass.analyses.differences.text import clusters_table, given_in_words, uncompared_in_words
from svmclass.analyses.map_sections import MAX_CONTRASTS, Maps
from svmclass.data.spaces.meshes import Meshes
from svmclass.report.blocks import MAX_ROWS, Block, Section
from svmclass.report.canvas import drawable
from svmclass.report.drawings import drawing_of
from svmclass.report.maps import SourceMap
from svmclass.report.wording import SIGNIFICANT
from svmclass.stats.metrics.intervals import ALPHA
from svmclass.targets.registry import text_of
from svmclass.targets.result import Result
from svmclass.words import joined


def difference_section(
    result: Result,
    meshes: Meshes,
    difference_files: Sequence[Path],
    p_files: Sequence[Path],
    cluster_files: Sequence[Path],
) -> Section:
    """The main map."""
    if not ((found := difference_map_of(result)) and difference_files):
        return Section("Differences", [])
    blocks: list[Block] = list(_introduction(result, found))
    for contrast in text_of(result.cohort).contrasts()[:MAX_CONTRASTS]:
        maps = Maps(result, contrast, meshes)
        p_values, clusters = (
            maps.read(p_files, "difference_p_fwe"),
            maps.read(cluster_files, "clusters"),
        )
        for source, one in maps.read(difference_files, "difference").items():
            blocks += _of_source(
                maps, found, source, one.masked_as(one), p_values.get(source), clusters.get(source)
            )
    passing = sum(row.p_fwe <= ALPHA for row in found.clusters)
    if rows := found.clusters[: int(np.clip(passing, MAX_ROWS // 4, MAX_ROWS))]:
        blocks.append(clusters_table(result, rows))
    return Section("Differences", blocks)


def _introduction(result: Result, found: DifferenceMap) -> Iterator[str]:
    yield (
        "This is the map to publish: each feature's own t statistic"
        f"{given_in_words(found)}. It does not depend on the model or on the other "
        "features, so its corrected p-values hold beside real effects too."
    )
    yield from uncompared_in_words(result, found)
    if note := relative_note(result):
        yield note
    if not found.permutations:
        yield "It was not tested. For corrected p-values and clusters, add --permutations 999."
    if found.without_mesh:
        yield (
            f"The mesh of {joined(found.without_mesh)} is not known, so there are peaks in place "
            "of its clusters. For clusters, give the surface with --mesh."
        )
    if found.assumed_fsaverage:
        yield (
            f"The clusters of {joined(found.assumed_fsaverage)} are on fsaverage, which has as "
            "many vertices. If the data are on another mesh, give it with --mesh."
        )


def _of_source(
    maps: Maps,
    found: DifferenceMap,
    source: str,
    statistics: SourceMap,
    p_values: SourceMap | None,
    clusters: SourceMap | None,
) -> Iterator[Block]:
    higher, drawing = maps.contrast.higher, drawing_of(statistics)
    relative = relative_to(maps.result, source)
    label = (
        f"t{f' of values{relative}' if relative else ''}\nRed: {drawable(higher, 64)}. Blue: lower."
    )
    caption = (
        f"Red features are {higher}{relative}, and blue ones lower. The map is not thresholded."
    )
    passing = [row.cluster for row in found.clusters if row.cluster and row.p_fwe <= ALPHA]
    inside = clusters and clusters.combined(
        clusters, lambda number, _: 1.0 * np.isin(number, passing)
    )
    has_clusters, shown = inside is not None and inside.flat.any(), statistics
    if inside and has_clusters and drawing.outlines:
        shown = replace(statistics, outlined=inside.values)
        caption += f" Clusters with a corrected {SIGNIFICANT} are outlined."
    yield from maps.drawn("difference", "Differences", source, shown, label, caption)
    if drawing.obstacle() or not drawing.shows_single_features:
        return
    if inside and has_clusters and not drawing.outlines:
        caption = f"Only clusters with a corrected {SIGNIFICANT} are coloured."
        yield from maps.drawn(
            "clusters", "Significant clusters", source, drawing.only(inside), label, caption
        )
    if p_values and (p_values.flat <= ALPHA).any():
        kept = drawing.only(p_values.combined(p_values, lambda p, _: 1.0 * (p <= ALPHA)))
        caption = f"Only {drawing.unit} with a family-wise {SIGNIFICANT} of their own are coloured."
        yield from maps.drawn(
            "difference-significant", "Significant differences", source, kept, label, caption
        )
