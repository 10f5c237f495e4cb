"""The page's sections on the final model's maps: its activation pattern, and its weights."""

from collections.abc import Iterator
from itertools import compress
from pathlib import Path

import numpy as np

from svmclass.analyses.differences.scale_text import relative_to
from svmclass.analyses.map_sections import MAX_CONTRASTS, SourcePictures
from svmclass.analyses.run_maps import RunMaps
from svmclass.io.result_files import as_numbers, read_tsv
from svmclass.report.blocks import MAX_ROWS, Block, ReportTable, Section
from svmclass.report.canvas import drawable
from svmclass.report.maps import SourceMap
from svmclass.report.wording import format_number
from svmclass.targets.registry import text_of
from svmclass.targets.text_terms import Contrast

_ON_PATTERNS = (
    "The pattern shows how the features differ along the score of the final model. It is "
    "descriptive and not thresholded: a model no better than chance has a pattern too."
)
_ON_WEIGHTS = (
    "Weights show how the model computes its score, not where the subjects differ: a feature can "
    "get weight of either sign just to cancel noise in others. Read anatomy from the differences."
)
_ON_TANGENT_SPACE = (
    "The pattern and any weights are of the edges in tangent space. Each of those mixes many "
    "correlations, so read which connections differ from the map of differences."
)
_MAX_REGIONS = MAX_ROWS // 2


def map_sections(maps: RunMaps, regions_file: Path | None) -> list[Section]:
    """Return the sections "Pattern" and "Weights", each of which is empty if it has no files.

    ``regions_file`` is ``maps/regions.tsv``, with the maps' means over each region of any atlas.
    """
    settings = maps.result.analysis
    contrasts = text_of(maps.result.cohort).words.contrasts
    regions = read_tsv(regions_file) if regions_file else None
    pattern_blocks: list[Block] = []
    weight_blocks: list[Block] = []
    has_patterns = False
    for contrast in contrasts[:MAX_CONTRASTS]:
        patterns = maps.read("pattern", contrast.folder)
        for source, pattern in patterns.items():
            has_patterns = True
            pictures = SourcePictures(maps.result, contrast, source)
            pattern_blocks += _pattern_blocks(pictures, pattern.masked_as(pattern))
        if regions:
            pattern_blocks += _region_tables(regions, contrast)
        for source, weights in maps.read("weights", contrast.folder).items():
            # Without the pattern, the weights' own zeros show the mask.
            masked = weights.masked_as(patterns.get(source, weights))
            weight_blocks += _weight_blocks(SourcePictures(maps.result, contrast, source), masked)
    if has_patterns:
        pattern_blocks[:0] = (
            [_ON_PATTERNS, _ON_TANGENT_SPACE] if settings.tangent else [_ON_PATTERNS]
        )
        if len(contrasts) > MAX_CONTRASTS:
            pattern_blocks.append(
                f"The first {MAX_CONTRASTS} pairs are drawn; maps/ has all {len(contrasts)}."
            )
        if not weight_blocks and settings.kernel != "linear":
            pattern_blocks.append("The model is not linear, so it has no weights to show.")
    if weight_blocks:
        weight_blocks.insert(0, _ON_WEIGHTS)
    return [Section("Pattern", pattern_blocks), Section("Weights", weight_blocks)]


def _pattern_blocks(pictures: SourcePictures, pattern: SourceMap) -> Iterator[Block]:
    """Yield the captioned picture of one source's activation pattern."""
    contrast = pictures.contrast
    high = pattern.style.high.capitalize()
    low = pattern.style.low
    adjusted = ", after adjustment" if pictures.result.analysis.adjusted_for else ""
    relative = relative_to(pictures.result, pictures.source)
    of_values = f", of values{relative}" if relative else ""
    label = (
        f"Covariance with the {contrast.output}{of_values}\n"
        f"{high}: higher in subjects {drawable(contrast.scored, 64)}. {low.capitalize()}: lower."
    )
    caption = (
        f"Each feature's covariance with the {contrast.output}{adjusted}. {high} features are "
        f"higher{relative}, and {low} ones lower, in subjects {contrast.scored}."
    )
    return pictures.blocks("pattern", "Pattern", pattern, label, caption)


def _weight_blocks(pictures: SourcePictures, weights: SourceMap) -> Iterator[Block]:
    """Yield the captioned picture of one source's weights."""
    favour = pictures.contrast.favour
    high = weights.style.high
    low = weights.style.low
    relative = relative_to(pictures.result, pictures.source)
    of_values = f" of values{relative}" if relative else ""
    label = (
        f"Weight{of_values}\n{high.capitalize()}: higher values {drawable(favour, 60)}. "
        f"{low.capitalize()}: lower values do."
    )
    caption = (
        f"With all else fixed, higher values of a {high} feature{relative}, or lower values of a "
        f"{low} one, {favour}."
    )
    return pictures.blocks("weights", "Weights", weights, label, caption)


def _region_tables(columns: dict[str, list[str]], contrast: Contrast) -> Iterator[ReportTable]:
    """Yield a table for each source of its regions with the strongest pattern in one contrast.

    ``columns`` are those of ``maps/regions.tsv``.
    """
    if contrast.title:
        in_contrast = [pair == contrast.title for pair in columns["pair"]]
        columns = {name: list(compress(cells, in_contrast)) for name, cells in columns.items()}
    pattern = as_numbers(columns["pattern"])
    sources = np.array(columns["source"])
    for source in dict.fromkeys(columns["source"]):
        rows = np.flatnonzero(sources == source)
        shown = rows[np.argsort(-np.abs(pattern[rows]), kind="stable")[:_MAX_REGIONS]]
        cells = {
            "Region": [f"{columns['hemi'][k]} {columns['region'][k]}".strip() for k in shown],
            "Features": [f"{int(columns['features'][k]):,}" for k in shown],
            "Mean pattern": [format_number(pattern[k], ".3g") for k in shown],
            "Above zero %": [f"{100 * float(columns['share_positive'][k]):.0f}" for k in shown],
        }
        if "weight" in columns:
            weights = [float(columns["weight"][k]) for k in shown]
            cells["Mean weight"] = [format_number(weight, ".3g") for weight in weights]
        of_source = f" of {source}" if rows.size < sources.size else ""
        of_pair = f", {contrast.title}" if contrast.title else ""
        yield ReportTable(
            f"Regions with the strongest mean pattern{of_source}{of_pair}.",
            list(cells),
            list(zip(*cells.values(), strict=True)),
            f"maps/regions.tsv has all {rows.size:,} regions." if shown.size < rows.size else "",
        )
