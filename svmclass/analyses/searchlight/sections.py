"""The page's section on the searchlight."""

from collections.abc import Iterator
from dataclasses import replace

from svmclass.analyses.analysis import ReportInputs
from svmclass.analyses.map_sections import MAX_CONTRASTS, SourcePictures, rows_to_show
from svmclass.analyses.map_text import given_in_words
from svmclass.analyses.searchlight.findings import SearchlightMap
from svmclass.analyses.searchlight.text import (
    figure_name,
    searchlight_clusters_table,
    searchlight_kind,
    thinning_in_words,
)
from svmclass.options.spelling import option
from svmclass.report.blocks import Block
from svmclass.targets.registry import text_of
from svmclass.words import joined


def searchlight_blocks(run: ReportInputs, searchlight: SearchlightMap) -> Iterator[Block]:
    """Yield what the searchlight is, each source's map, and the table of clusters."""
    result = run.result
    yield (
        f"Each place shows the held-out {figure_name(result)} of a linear least-squares SVM on the "
        f"features within {searchlight.radius:g} mm of it{given_in_words(searchlight.given)}. "
        "A high value says that the neighbourhood carries information, not that its centre does."
    )
    yield from thinning_in_words(searchlight)
    if searchlight.assumed_fsaverage:
        yield (
            f"Distances for {joined(searchlight.assumed_fsaverage)} are on fsaverage, which has as "
            f"many vertices. If the data are on another mesh, give it with {option('mesh')}."
        )
    kind = searchlight_kind(result, searchlight)
    style = run.maps.style
    label = kind.label + (f" less {kind.centre:g}" if kind.centre else "")
    caption = f"{style.high.capitalize()} is above chance, and {style.low} is only noise."
    for contrast in text_of(result.cohort).words.contrasts[:MAX_CONTRASTS]:
        for source, tested in run.maps.tested(kind, contrast.folder).items():
            shown = replace(tested, values=tested.values.transformed(lambda own: own - kind.centre))
            pictures = SourcePictures(result, contrast, source)
            yield from pictures.tested_blocks("searchlight", "Searchlight", shown, label, caption)
    if rows := rows_to_show(searchlight.clusters):
        yield searchlight_clusters_table(result, rows)
