"""The page's sections on how well each source, and each region, predicts on its own."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from matplotlib.figure import Figure

from svmclass.analyses.map_sections import SourcePictures
from svmclass.analyses.parts.findings import PartScore, parts_of
from svmclass.analyses.parts.text import (
    best_first,
    is_significant,
    mixtures_table,
    part_name,
    parts_table,
    region_kind,
)
from svmclass.analyses.run_maps import RunMaps
from svmclass.report.blocks import Block, Picture, Section
from svmclass.report.canvas import BLACK, new_figure
from svmclass.report.drawings import drawing_of
from svmclass.report.forest import draw_forest
from svmclass.report.wording import SIGNIFICANT
from svmclass.targets.registry import text_of
from svmclass.targets.result import Result

_MAX_IN_FOREST = 30


def part_sections(maps: RunMaps) -> list[Section]:
    """Return the sections "Sources" and "Regions", on the models trained on each one alone."""
    result = maps.result
    parts = parts_of(result)
    sources: list[Block] = []
    if result.mixtures:
        sources.append(mixtures_table(result.mixtures))
    sources += _score_blocks(result, "source", parts.get("source", ()))
    regions = [
        *_score_blocks(result, "region", parts.get("region", ())),
        *_region_maps(maps),
    ]
    return [Section("Sources", sources), Section("Regions", regions)]


def _score_blocks(result: Result, noun: str, parts: Sequence[PartScore]) -> Iterator[Block]:
    """Yield a table and a forest plot of the parts' scores. ``noun`` is "source" or "region"."""
    if not parts:
        return
    yield parts_table(result, noun, parts)
    caption = []
    if len(parts) > _MAX_IN_FOREST:
        caption.append(f"The best {_MAX_IN_FOREST} of {len(parts):,}.")
    caption.append(
        "Bars are 95% confidence intervals. The dotted line is chance, and the dashed one the "
        "model of all the features."
    )
    if parts[0].p is not None:
        caption.append(f"Filled circles have a corrected {SIGNIFICANT}.")
    figure = _forest_figure(result, parts)
    yield Picture(f"{noun}s", figure, f"Each {noun} alone.", " ".join(caption))


def _forest_figure(result: Result, parts: Sequence[PartScore]) -> Figure:
    """Draw the best parts' AUCs or correlations with their intervals, beside the full model's."""
    measures = text_of(result.cohort).measures
    shown = best_first(parts)[:_MAX_IN_FOREST]
    figure = new_figure(0.9 + 0.2 * len(shown), 5.6)
    axes = figure.subplots()
    names = [part_name(part, parts) for part in shown]
    estimates = [part.figure for part in shown]
    passed = list(map(is_significant, shown))
    draw_forest(axes, names, estimates, passed, measures.chance, measures.ranking.name)
    axes.axvline(
        measures.ranking.of(result.model).value, color=BLACK, linestyle="--", linewidth=0.8
    )
    return figure


def _region_maps(maps: RunMaps) -> Iterator[Block]:
    """Yield a picture for each source, with each region coloured by its score above chance."""
    text = text_of(maps.result.cohort)
    kind = region_kind(maps.result)
    label = f"{kind.label} less {kind.centre:g}" if kind.centre else kind.label
    # A region has one score for all the pairs of classes, so its map is in no pair's folder.
    contrast = replace(text.words.contrasts[0], title="", folder="")
    for source, tested in maps.tested(kind).items():
        shown = tested.values.transformed(lambda values: values - kind.centre)
        shown = replace(shown, nan_meaning="in no region, or outside the mask")
        caption = (
            f"Each region's {text.measures.ranking.noun} alone, less chance's. "
            f"{maps.style.low.capitalize()} is only noise."
        )
        if tested.passing and drawing_of(shown).can_outline:
            shown = replace(shown, outlined=tested.passing.values)
            caption += f" Those with a corrected {maps.style.significant} are outlined."
        pictures = SourcePictures(maps.result, contrast, source)
        yield from pictures.blocks("region-scores", kind.title, shown, label, caption)
