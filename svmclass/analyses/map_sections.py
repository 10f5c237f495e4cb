"""The drawing of a run's maps as blocks of the page."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from svmclass.analyses.differences.findings import Cluster
from svmclass.analyses.run_maps import TestedMap
from svmclass.io.file_names import file_name
from svmclass.report.blocks import MAX_ROWS, Block, Picture
from svmclass.report.drawing import Drawing
from svmclass.report.drawings import GlassBrain, drawing_of
from svmclass.report.maps import SourceMap
from svmclass.stats.metrics.intervals import ALPHA
from svmclass.targets.result import Result
from svmclass.targets.text_terms import Contrast

MAX_CONTRASTS = 6  # the page draws the maps of only so many pairs of classes
_MIN_CLUSTER_ROWS = MAX_ROWS // 4  # the table shows so many even if they are not significant


@dataclass(frozen=True)
class SourcePictures:
    """A maker of the pictures of one source's maps, for one contrast, such as a pair of classes."""

    result: Result
    contrast: Contrast
    source: str

    def blocks(
        self, stem: str, title: str, source_map: SourceMap, label: str, caption: str
    ) -> Iterator[Block]:
        """Yield a map's picture and any tables under it, or a paragraph on why it is not drawn.

        Parameters
        ----------
        stem : str
            The start of the name of the picture's files, such as "weights".
        title : str
            The start of its title, such as "Weights". The source and contrast are added to this
            and to ``stem``, where a run has several.
        source_map : SourceMap
            The values to draw.
        label : str
            The label of the colour bar or axis.
        caption : str
            Sentences on what the values are. The drawing adds its own, on how they are shown.
        """
        return self._blocks(stem, title, drawing_of(source_map), label, caption)

    def _blocks(
        self, stem: str, title: str, drawing: Drawing, label: str, caption: str
    ) -> Iterator[Block]:
        sources = list(self.result.analysis.features)
        if self.contrast.folder:
            stem += f"-{self.contrast.folder}"
        if len(sources) > 1:
            stem = file_name(stem, sources.index(self.source) + 1, self.source)
        title = full_title(title, self.result, self.source, self.contrast.title)
        if reason := drawing.obstacle():
            yield f"{title}: not drawn, because {reason}. The map is in maps/, for your own viewer."
            return
        caption = " ".join([caption, *drawing.caption(self.source)])
        yield Picture(stem, drawing.figure(label), f"{title}.", caption)
        yield from drawing.tables(title)

    def tested_blocks(
        self,
        stem: str,
        title: str,
        tested: TestedMap,
        label: str,
        caption: str,
        min_size: float | None = None,
    ) -> Iterator[Block]:
        """Yield the picture of a tested map, and pictures of what is significant in it.

        Clusters are outlined if the drawing allows, and otherwise get their own picture. Values
        below ``min_size`` are not coloured. The other arguments are those of `blocks`.
        """
        shown = tested.values
        level = shown.style.significant
        drawing = drawing_of(shown)
        if min_size:
            shown = drawing.restricted_to(
                shown.transformed(lambda own: (np.abs(own) >= min_size) * 1.0)
            )
            caption += (
                f" Only sizes of {min_size:g} or more are coloured, which is no corrected test."
            )
        else:
            caption += " The map is not thresholded."
        if tested.clusters and drawing.can_outline:
            shown = replace(shown, outlined=tested.clusters.values)
            caption += f" Clusters with a corrected {level} are outlined."
        yield from self.blocks(stem, title, shown, label, caption)
        if drawing.obstacle() or not drawing.shows_single_features:
            return

        if tested.clusters and not drawing.can_outline:
            caption = f"Only clusters with a corrected {level} are coloured."
            shown = drawing.restricted_to(tested.clusters)
            yield from self.blocks("clusters", "Significant clusters", shown, label, caption)
        if tested.passing:
            caption = f"Only {drawing.unit} with a family-wise {level} of their own are coloured."
            shown = drawing.restricted_to(tested.passing)
            yield from self.blocks(
                f"{stem}-significant", f"Significant {title.lower()}", shown, label, caption
            )
        if tested.significant and tested.values.anatomy:
            caption = f"Voxels and clusters with a corrected {level} are coloured."
            glass = GlassBrain(drawing.restricted_to(tested.significant))
            yield from self._blocks(
                f"{stem}-glass", f"{title} in a glass brain", glass, label, caption
            )


def full_title(title: str, result: Result, source: str, pair: str) -> str:
    """Return a map's title with its source, if the run has several, and any pair of classes."""
    if len(result.analysis.features) > 1:
        title += f" of {source}"
    return f"{title}, {pair}" if pair else title


def rows_to_show(rows: Sequence[Cluster]) -> Sequence[Cluster]:
    """Return the first of a map's clusters, as many as the page's table is to show."""
    significant = sum(row.p_fwe <= ALPHA for row in rows)
    return rows[: min(max(significant, _MIN_CLUSTER_ROWS), MAX_ROWS)]
