"""The sections on each source and each region alone."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from matplotlib.figure import Figure

from svmclass.analyses.map_sections import Maps
from svmclass.analyses.parts.findings import PartScore, parts_of
from svmclass.analyses.parts.text import mixtures_table, part_name, parts_table, ranked
from svmclass.data.spaces.meshes import Meshes
from svmclass.report.blocks import Block, Picture, Section
from svmclass.report.canvas import GREY, MODEL, POSITIVE, blank, drawable, tidy
from svmclass.report.drawings import drawing_of
from svmclass.report.wording import SIGNIFICANT
from svmclass.stats.metrics.intervals import ALPHA
from svmclass.targets.registry import text_of
from svmclass.targets.result import Result

_MAX_IN_FOREST = 30


def part_sections(
    result: Result, meshes: Meshes, region_map_files: Sequence[Path]
) -> list[Section]:
    """On the sources and the regions, each alone."""
    sources: list[Block] = [mixtures_table(result.mixtures)] if result.mixtures else []
    sources += _parts(result, "source", parts_of(result).get("source", ()))
    regions = list(_parts(result, "region", parts_of(result).get("region", ())))
    view = text_of(result.cohort)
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
    yield parts_table(result, noun, parts)
    best = f"The best {_MAX_IN_FOREST} of {len(parts):,}. " * (len(parts) > _MAX_IN_FOREST)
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
        text_of(result.cohort).chance,
        ranked(parts)[:_MAX_IN_FOREST],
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
    axes.set_yticks(range(len(shown)), [drawable(part_name(one, parts), 56) for one in shown])
    axes.set_ylim(len(shown) - 0.4, -0.6)
    tidy(axes, measure.name)
    return figure
