"""The page's section on the map of differences, which tests each feature on its own."""

from collections.abc import Iterator

from svmclass.analyses.differences.findings import DifferenceMap, difference_map_of
from svmclass.analyses.differences.scale_text import relative_note, relative_to
from svmclass.analyses.differences.text import (
    clusters_table,
    effect_size_in_words,
    effect_size_name,
    uncompared_in_words,
)
from svmclass.analyses.map_sections import MAX_CONTRASTS, SourcePictures, rows_to_show
from svmclass.analyses.map_text import given_in_words
from svmclass.analyses.run_maps import RunMaps, TestedMap, difference_kind
from svmclass.options.spelling import option
from svmclass.report.blocks import Block, Section
from svmclass.report.canvas import drawable
from svmclass.report.maps import SourceMap
from svmclass.targets.registry import text_of
from svmclass.targets.result import Result
from svmclass.words import joined


def difference_section(maps: RunMaps) -> Section:
    """Return the section "Differences": each source's t and effect sizes, and the clusters.

    It is empty if the run has no map of differences.
    """
    result = maps.result
    differences = difference_map_of(result)
    blocks: list[Block] = []
    for contrast in text_of(result.cohort).words.contrasts[:MAX_CONTRASTS]:
        sizes = maps.read("effect_size", contrast.folder)
        for source, tested in maps.tested(difference_kind(result), contrast.folder).items():
            pictures = SourcePictures(result, contrast, source)
            blocks += _t_blocks(pictures, tested)
            if differences and source in sizes:
                blocks += _size_blocks(
                    pictures, sizes[source].masked_as(sizes[source]), differences
                )
    if not (differences and blocks):
        return Section("Differences", [])
    if rows := rows_to_show(differences.clusters):
        blocks.append(clusters_table(result, rows, differences.subpeaks or ()))
    return Section("Differences", [*_introduction(result, differences), *blocks])


def _introduction(result: Result, differences: DifferenceMap) -> Iterator[str]:
    """Yield the paragraphs that say what the map of differences is, and what limits it has."""
    yield (
        "This is the map to publish: each feature's own t statistic"
        f"{given_in_words(differences.given)}. It does not depend on the model or on the other "
        "features, so its corrected p-values hold beside real effects too."
    )
    if change := result.analysis.change:
        yield (
            f"The features are rates of change {change.rate_unit}, so higher means a faster rise "
            "or a slower fall."
        )
    if result.analysis.tangent:
        yield "It is of the edges as they were read, although the model saw them in tangent space."
    yield from uncompared_in_words(result, differences)
    if note := relative_note(result):
        yield note
    if not differences.permutations:
        yield (
            "It was not tested. For corrected p-values and clusters, add "
            f"{option('permutations', 999)}."
        )
    if differences.without_mesh:
        yield (
            f"The mesh of {joined(differences.without_mesh)} is not known, so there are peaks in "
            f"place of its clusters. For clusters, give the surface with {option('mesh')}."
        )
    if differences.assumed_fsaverage:
        yield (
            f"The clusters of {joined(differences.assumed_fsaverage)} are on fsaverage, which has "
            f"as many vertices. If the data are on another mesh, give it with {option('mesh')}."
        )


def _t_blocks(pictures: SourcePictures, tested: TestedMap) -> Iterator[Block]:
    """Yield the picture of one source's t statistics, and pictures of what is significant in it."""
    style = tested.values.style
    higher = pictures.contrast.higher
    relative = relative_to(pictures.result, pictures.source)
    of_values = f" of values{relative}" if relative else ""
    high = style.high.capitalize()
    label = f"t{of_values}\n{high}: {drawable(higher, 64)}. {style.low.capitalize()}: lower."
    caption = f"{high} features are {higher}{relative}, and {style.low} ones lower."
    return pictures.tested_blocks("difference", "Differences", tested, label, caption, style.min_t)


def _size_blocks(
    pictures: SourcePictures, sizes: SourceMap, differences: DifferenceMap
) -> Iterator[Block]:
    """Yield the picture of one source's effect sizes."""
    caption = (
        f"Each feature's effect size is {effect_size_in_words(differences)}, with the sign of its "
        "t. The largest overstate what new subjects would show."
    )
    return pictures.blocks(
        "effect-size", "Effect sizes", sizes, effect_size_name(differences), caption
    )
