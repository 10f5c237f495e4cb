"""A run's maps, read back and made into blocks of the page."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from svmclass.io.meshes import Meshes
from svmclass.report.blocks import Block, Picture, file_name
from svmclass.report.drawings import drawing_of
from svmclass.report.maps import SourceMap, read_maps
from svmclass.report.views import Contrast
from svmclass.results.base import CrossValidation, Result, Validation

MOST_CONTRASTS = 6


@dataclass(frozen=True)
class Maps:
    """Reads and draws those of one contrast."""

    result: Result
    contrast: Contrast
    meshes: Meshes

    @property
    def analysis(self) -> CrossValidation | Validation:
        """That of the result."""
        return self.result.analysis

    def read(self, files: Sequence[Path], name: str) -> dict[str, SourceMap]:
        """By source."""
        folder = self.contrast.folder
        own = [file for file in files if not folder or folder in file.parts[-3:-1]]
        found = read_maps(own, name, list(self.analysis.features))
        return {source: self._with_meshes(source, one) for source, one in found.items()}

    def _with_meshes(self, source: str, found: SourceMap) -> SourceMap:
        """Fsaverage is drawn from its own inflated surface, which shows the sulci."""
        if (surfaces := self.analysis.freesurfer) and surfaces.is_on_fsaverage(source):
            return found
        sheets = {hemi: self.meshes.known(one, hemi) for hemi, one in found.geometries.items()}
        unknown = self.result.difference_map.without_mesh if self.result.difference_map else ()
        return replace(found, sheets=sheets, is_on_fsaverage=source not in unknown)

    def of(self, source: str) -> str:
        """Completes a title, where there are several sources or contrasts."""
        pair = f", {self.contrast.title}" * bool(self.contrast.title)
        return f" of {source}" * (len(self.analysis.features) > 1) + pair

    def drawn(
        self, kind: str, title: str, source: str, found: SourceMap, label: str, caption: str
    ) -> Iterator[Block]:
        """Its picture and any listing, or why there is none."""
        title += self.of(source)
        drawing = drawing_of(found)
        if reason := drawing.obstacle():
            yield f"{title}: not drawn, because {reason}. The map is in maps/, for your own viewer."
            return
        sources = list(self.analysis.features)
        kind = "-".join(filter(None, (kind, self.contrast.folder)))
        if len(sources) > 1:
            kind = file_name(kind, sources.index(source) + 1 if source in sources else 0, source)
        caption = " ".join([caption, *drawing.caption(self.analysis, source)])
        yield Picture(kind, drawing.figure(label), f"{title}.", caption)
        yield from drawing.listing(title)
