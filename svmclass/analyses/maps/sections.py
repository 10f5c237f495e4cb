"""The sections on the final model: its pattern, then its weights."""

from collections.abc import Iterator, Sequence
from itertools import compress
from pathlib import Path
from typing import Any

import numpy as np

from svmclass.analyses.differences.scale_text import relative_to
from svmclass.analyses.map_sections import MAX_CONTRASTS, Maps
from svmclass.data.spaces.meshes import Meshes
from svmclass.io.result_files import as_numbers, read_tsv
from svmclass.report.blocks import MAX_ROWS, Block, ReportTable, Section
from svmclass.report.canvas import drawable
from svmclass.report.maps import SourceMap
from svmclass.report.wording import number
from svmclass.targets.outputs import Outputs
from svmclass.targets.registry import text_of
from svmclass.targets.text import Contrast

_ON_PATTERNS = (
    "The pattern shows how the features differ along the score of the final model. It is "
    "descriptive and not thresholded: a model no better than chance has a pattern too."
)
_ON_WEIGHTS = (
    "Weights show how the model computes its score, not where the subjects differ: a feature can "
    "get weight of either sign just to cancel noise in others. Read anatomy from the differences."
)


def map_sections(
    outputs: Outputs[Any],
    pattern_files: Sequence[Path],
    weight_files: Sequence[Path],
    regions_file: Path | None,
    meshes: Meshes,
) -> list[Section]:
    """From whichever of the files there are."""
    settings, contrasts = outputs.result.analysis, text_of(outputs.result.cohort).contrasts()
    first: list[Block] = [_ON_PATTERNS] * bool(pattern_files)
    second: list[Block] = [_ON_WEIGHTS] * bool(weight_files)
    regions = read_tsv(regions_file) if regions_file else None
    for contrast in contrasts[:MAX_CONTRASTS]:
        maps = Maps(outputs.result, contrast, meshes)
        patterns, weights = maps.read(pattern_files, "pattern"), maps.read(weight_files, "weights")
        # Without the pattern, the weights' own zeros show the mask.
        weights = {name: one.masked_as(patterns.get(name, one)) for name, one in weights.items()}
        first += _patterns(maps, {name: one.masked_as(one) for name, one in patterns.items()})
        first += _regions(regions, contrast) if regions else ()
        second += _weights(maps, weights)
    if pattern_files and len(contrasts) > MAX_CONTRASTS:
        first.append(f"The first {MAX_CONTRASTS} pairs are drawn; maps/ has all {len(contrasts)}.")
    if pattern_files and not weight_files and settings.kernel != "linear":
        first.append("The model is not linear, so it has no weights to show.")
    return [Section("Pattern", first), Section("Weights", second)]


def _patterns(maps: Maps, patterns: dict[str, SourceMap]) -> Iterator[Block]:
    scored, output = maps.contrast.scored, maps.contrast.output
    adjusted = ", after adjustment" if maps.analysis.adjusted_for else ""
    for source, found in patterns.items():
        relative = relative_to(maps.result, source)
        of_values = f", of values{relative}" if relative else ""
        label = (
            f"Covariance with the {output}{of_values}\n"
            f"Red: higher in subjects {drawable(scored, 64)}. Blue: lower."
        )
        caption = (
            f"Each feature's covariance with the {output}{adjusted}. Red features are higher"
            f"{relative}, and blue ones lower, in subjects {scored}."
        )
        yield from maps.drawn("pattern", "Pattern", source, found, label, caption)


def _weights(maps: Maps, weights: dict[str, SourceMap]) -> Iterator[Block]:
    favour = drawable(maps.contrast.favour, 60)
    for source, found in weights.items():
        relative = relative_to(maps.result, source)
        of_values = f" of values{relative}" if relative else ""
        label = f"Weight{of_values}\nRed: higher values {favour}. Blue: lower values do."
        caption = (
            f"With all else fixed, higher values of a red feature{relative}, or lower values of a "
            f"blue one, {maps.contrast.favour}."
        )
        yield from maps.drawn("weights", "Weights", source, found, label, caption)


def _regions(columns: dict[str, list[str]], contrast: Contrast) -> Iterator[ReportTable]:
    if contrast.title:
        own = [pair == contrast.title for pair in columns["pair"]]
        columns = {name: list(compress(cells, own)) for name, cells in columns.items()}
    pattern, sources = as_numbers(columns["pattern"]), np.array(columns["source"])
    for source in dict.fromkeys(columns["source"]):
        rows = np.flatnonzero(sources == source)
        shown = rows[np.argsort(-np.abs(pattern[rows]), kind="stable")[: MAX_ROWS // 2]]
        cells = {
            "Region": [f"{columns['hemi'][k]} {columns['region'][k]}".strip() for k in shown],
            "Features": [f"{int(columns['features'][k]):,}" for k in shown],
            "Mean pattern": [number(pattern[k], ".3g") for k in shown],
            "Above zero %": [f"{100 * float(columns['share_positive'][k]):.0f}" for k in shown],
        }
        if "weight" in columns:
            cells["Mean weight"] = [number(float(columns["weight"][k]), ".3g") for k in shown]
        of_source = f" of {source}" if rows.size < sources.size else ""
        of_source += f", {contrast.title}" * bool(contrast.title)
        yield ReportTable(
            f"Regions with the strongest mean pattern{of_source}.",
            list(cells),
            list(zip(*cells.values(), strict=True)),
            f"maps/regions.tsv has all {rows.size:,} regions." if shown.size < rows.size else "",
        )
