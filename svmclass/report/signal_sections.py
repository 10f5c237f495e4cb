"""The sections on where the signal is: the differences, and each source or region alone."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from svmclass.io.meshes import Meshes
from svmclass.metrics.intervals import ALPHA
from svmclass.report import signal_text
from svmclass.report.blocks import Block, Picture, Section
from svmclass.report.canvas import GREY, MODEL, POSITIVE, blank, drawable, tidy
from svmclass.report.drawings import drawing_of
from svmclass.report.map_blocks import MOST_CONTRASTS, Maps
from svmclass.report.maps import SourceMap
from svmclass.report.signal_scale import relative_note, relative_to
from svmclass.report.tables import MOST_ROWS
from svmclass.report.views import view_of
from svmclass.report.wording import SIGNIFICANT
from svmclass.results.base import Result
from svmclass.results.maps import DifferenceMap, PartScore
from svmclass.words import joined

_MOST_IN_FOREST = 30


def difference_section(
    result: Result,
    meshes: Meshes,
    difference_files: Sequence[Path],
    p_files: Sequence[Path],
    cluster_files: Sequence[Path],
) -> Section:
    """The main map."""
    if not ((found := result.difference_map) and difference_files):
        return Section("Differences", [])
    blocks: list[Block] = list(_introduction(result, found))
    for contrast in view_of(result.cohort).contrasts()[:MOST_CONTRASTS]:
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
    if rows := found.clusters[: int(np.clip(passing, MOST_ROWS // 4, MOST_ROWS))]:
        blocks.append(signal_text.clusters_table(result, rows))
    return Section("Differences", blocks)


def _introduction(result: Result, found: DifferenceMap) -> Iterator[str]:
    yield (
        "This is the map to publish: each feature's own t statistic"
        f"{signal_text.given_in_words(found)}. It does not depend on the model or on the other "
        "features, so its corrected p-values hold beside real effects too."
    )
    yield from signal_text.uncompared_in_words(result, found)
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


def part_sections(
    result: Result, meshes: Meshes, region_map_files: Sequence[Path]
) -> list[Section]:
    """On the sources and the regions, each alone."""
    sources: list[Block] = [signal_text.mixtures_table(result.mixtures)] if result.mixtures else []
    sources += _parts(result, "source", result.sources or ())
    regions = list(_parts(result, "region", result.regions or ()))
    view = view_of(result.cohort)
    (measure, chance), maps = (
        view.chance,
        Maps(result, replace(view.contrasts()[0], title="", folder=""), meshes),
    )
    p_values = maps.read(region_map_files, "region_p_fwe")
    for source, found in maps.read(region_map_files, "region_score").items():
        found = replace(found.masked_as(found), blank="in no region, or outside the mask")
        found = found.combined(found, lambda score, _: score - chance)
        caption = f"Each region's {measure.noun} alone, less chance's. Blue is only noise."
        if (p := p_values.get(source)) and (p.flat <= ALPHA).any():
            found = replace(
                found, outlined=p.combined(p, lambda own, _: 1.0 * (own <= ALPHA)).values
            )
            caption += (
                f" Those with a corrected {SIGNIFICANT} are outlined." * drawing_of(found).outlines
            )
        label = measure.name + f" less {chance:g}" * bool(chance)
        regions += maps.drawn("region-scores", "Regions alone", source, found, label, caption)
    return [Section("Sources", sources), Section("Regions", regions)]


def _parts(result: Result, noun: str, parts: Sequence[PartScore]) -> Iterator[Block]:
    if not parts:
        return
    yield signal_text.parts_table(result, noun, parts)
    best = f"The best {_MOST_IN_FOREST} of {len(parts):,}. " * (len(parts) > _MOST_IN_FOREST)
    tested = f" Filled circles have a corrected {SIGNIFICANT}." * (parts[0].p is not None)
    yield Picture(
        f"{noun}s",
        _forest(result, parts),
        f"Each {noun} alone.",
        f"{best}Bars are 95% confidence intervals. The dotted line is chance, and the dashed one "
        f"the model of all the features.{tested}",
    )


def _forest(result: Result, parts: Sequence[PartScore]) -> Figure:
    (measure, chance), shown = (
        view_of(result.cohort).chance,
        signal_text.ranked(parts)[:_MOST_IN_FOREST],
    )
    axes = (figure := blank(0.9 + 0.2 * len(shown), 5.6)).subplots()
    for height, part in enumerate(shown):
        passes = part.p_fwe is not None and part.p_fwe <= ALPHA
        axes.plot([part.figure.low, part.figure.high], [height] * 2, color=POSITIVE, linewidth=1)
        axes.plot(
            part.figure.value, height, "o", color=POSITIVE, mfc=None if passes else "white", ms=5
        )
    axes.axvline(chance, color=GREY, linestyle=":", linewidth=0.8)
    axes.axvline(measure.of(result.model).value, color=MODEL, linestyle="--", linewidth=0.8)
    axes.set_yticks(
        range(len(shown)), [drawable(signal_text.part_name(one, parts), 56) for one in shown]
    )
    axes.set_ylim(len(shown) - 0.4, -0.6)
    tidy(axes, measure.name)
    return figure
