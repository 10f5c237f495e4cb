"""The sections on the final model: its pattern, then its weights and their p-values."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from svmclass.io.results import as_numbers, read_tsv
from svmclass.report.blocks import Block, Picture, Section, Table, file_name
from svmclass.report.canvas import drawable
from svmclass.report.drawings import drawing_of
from svmclass.report.maps import SourceMap, read_maps
from svmclass.report.outputs import Outputs
from svmclass.report.tables import MOST_ROWS
from svmclass.report.wording import ALPHA, SIGNIFICANT, number, p_value


def map_sections(
    outputs: Outputs,
    pattern_files: Sequence[Path],
    weight_files: Sequence[Path],
    p_value_files: Sequence[Path],
    regions_file: Path | None,
) -> list[Section]:
    """From whichever of the files there are."""
    sources = list(outputs.result.analysis.features)
    patterns = read_maps(pattern_files, "pattern", sources)
    weights = read_maps(weight_files, "weights", sources)
    # Without the pattern, the weights' own zeros show the mask.
    weights = {name: found.masked_as(patterns.get(name, found)) for name, found in weights.items()}
    patterns = {name: found.masked_as(found) for name, found in patterns.items()}
    first, second = list(_patterns(outputs, patterns)), list(_weights(outputs, weights))
    if regions_file:
        first += _regions(read_tsv(regions_file))
    if patterns and not weights and outputs.result.analysis.kernel != "linear":
        first.append("The model is not linear, so it has no weights to show.")
    for source, p_values in read_maps(p_value_files, "p_fwe", sources).items():
        if source in weights:
            second += _significant(outputs, source, weights[source], p_values)
    return [Section("Pattern", first), Section("Weights", second)]


def _patterns(outputs: Outputs, patterns: dict[str, SourceMap]) -> Iterator[Block]:
    positive = outputs.positive_name
    if patterns:
        yield (
            "The pattern shows how the features differ along the score of the model fitted on all "
            "subjects. It is descriptive and not thresholded: a model no better than chance has "
            "a pattern too."
        )
    label = (
        f"Covariance with the score\nRed: higher in subjects scored as {drawable(positive, 40)}. "
        "Blue: lower."
    )
    adjusted = ", after adjustment" if outputs.result.analysis.adjusted_for else ""
    caption = (
        f"Each feature's covariance with the score{adjusted}. Red features are higher, and blue "
        f"ones lower, in subjects whose score points to {positive}."
    )
    for source, found in patterns.items():
        yield from _drawn(outputs, "pattern", "Pattern", source, found, label, caption)


def _weight_label(outputs: Outputs) -> str:
    positive = drawable(outputs.positive_name, 40)
    return f"Weight\nRed: higher values favour {positive}. Blue: lower values do."


def _weights(outputs: Outputs, weights: dict[str, SourceMap]) -> Iterator[Block]:
    if weights:
        yield (
            "Weights show how the model computes its score, not where the classes differ: a "
            "feature can get weight of either sign just to cancel noise in others. Read anatomy "
            "from the pattern."
        )
    caption = (
        "With all else fixed, a higher value of a red feature, or a lower value of a blue one, "
        f"moves the score towards {outputs.positive_name}."
    )
    for source, found in weights.items():
        yield from _drawn(
            outputs, "weights", "Weights", source, found, _weight_label(outputs), caption
        )


def _significant(
    outputs: Outputs, source: str, weights: SourceMap, p_values: SourceMap
) -> Iterator[Block]:
    # p-values are stored as float32, in which 0.05 is a little more than 0.05.
    level = ALPHA * (1 + 1e-6)
    count, total = (p_values.flat <= level).sum(), len(weights.names)
    total = total or outputs.result.analysis.features[source]
    drawing = drawing_of(weights)
    yield (
        f"The margin-normalised weight reaches family-wise {SIGNIFICANT} at "
        f"{f'{count:,}' if count else 'none'} of the {total:,} "
        f"{drawing.unit}{_of(outputs, source)}; the smallest "
        f"corrected p is {p_value(float(p_values.flat.min()))}."
    )
    if count:
        yield (
            "The correction holds where there is no effect anywhere. An SVM's weights depend on "
            "each other, so beside a strong effect some features that do not differ can pass too."
        )
    kept = drawing.only(p_values.combined(p_values, lambda p, _: 1.0 * (p <= level)))
    if not count or drawing.obstacle() or not drawing.shows_single_features:
        return
    caption = f"Only weights with family-wise {SIGNIFICANT} are coloured."
    label, title = _weight_label(outputs), "Significant weights"
    yield from _drawn(outputs, "weights-significant", title, source, kept, label, caption)


def _of(outputs: Outputs, source: str) -> str:
    return f" of {source}" if len(outputs.result.analysis.features) > 1 else ""


def _drawn(
    outputs: Outputs,
    kind: str,
    title: str,
    source: str,
    found: SourceMap,
    label: str,
    caption: str,
) -> Iterator[Block]:
    title += _of(outputs, source)
    drawing = drawing_of(found)
    if reason := drawing.obstacle():
        yield f"{title}: not drawn, because {reason}. The map is in maps/, for your own viewer."
        return
    sources = list(outputs.result.analysis.features)
    if len(sources) > 1:
        position = sources.index(source) + 1 if source in sources else 0
        kind = file_name(kind, position, source)
    caption = " ".join([caption, *drawing.caption(outputs.result.analysis, source)])
    yield Picture(kind, drawing.figure(label), f"{title}.", caption)
    yield from drawing.listing(title)


def _regions(columns: dict[str, list[str]]) -> Iterator[Table]:
    pattern, sources = as_numbers(columns["pattern"]), np.array(columns["source"])
    for source in dict.fromkeys(columns["source"]):
        rows = np.flatnonzero(sources == source)
        shown = rows[np.argsort(-np.abs(pattern[rows]), kind="stable")[: MOST_ROWS // 2]]
        cells = {
            "Region": [f"{columns['hemi'][k]} {columns['region'][k]}".strip() for k in shown],
            "Features": [f"{int(columns['features'][k]):,}" for k in shown],
            "Mean pattern": [number(pattern[k], ".3g") for k in shown],
            "Above zero %": [f"{100 * float(columns['share_positive'][k]):.0f}" for k in shown],
        }
        if "weight" in columns:
            cells["Mean weight"] = [number(float(columns["weight"][k]), ".3g") for k in shown]
        if "min_p_fwe" in columns:
            cells["Smallest corrected p of a weight"] = [
                p_value(float(columns["min_p_fwe"][k])) for k in shown
            ]
        of_source = f" of {source}" if rows.size < sources.size else ""
        yield Table(
            f"Regions with the strongest mean pattern{of_source}.",
            list(cells),
            list(zip(*cells.values(), strict=True)),
            f"maps/regions.tsv has all {rows.size:,} regions." if shown.size < rows.size else "",
        )
