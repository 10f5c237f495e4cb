"""A run's maps, read back and made into blocks of the page."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from svmclass.analyses.differences.findings import difference_map_of
from svmclass.analyses.map_files import MapEntry
from svmclass.data.spaces.meshes import Meshes
from svmclass.io.imaging.geometry import HEMISPHERES
from svmclass.report.blocks import Block, Picture, file_name
from svmclass.report.drawings import drawing_of
from svmclass.report.maps import SourceMap, read_source_map
from svmclass.targets.result import Result
from svmclass.targets.settings import CrossValidationSettings, ValidationSettings
from svmclass.targets.text import Contrast

MAX_CONTRASTS = 6

# A map may be written in several formats, of which the first here is read. A .gii holds its mesh.
_SUFFIXES = (
    *(".gii", ".tsv", ".csv", ".txt", ".dscalar.nii", ".pscalar.nii", ".pconn.nii"),
    *(".mgh", ".func.gii", ".nii.gz"),
)


@dataclass(frozen=True)
class Maps:
    """Reads and draws those of one contrast."""

    result: Result
    contrast: Contrast
    meshes: Meshes

    @property
    def analysis(self) -> CrossValidationSettings | ValidationSettings:
        """That of the result."""
        return self.result.analysis

    def read(self, files: Sequence[Path], name: str) -> dict[str, SourceMap]:
        """Return each source's map of this name, for the sources that have one among the files."""
        # A model that was fitted on a kernel alone names no sources, but their folders do.
        sources = self.analysis.features or dict.fromkeys(file.parent.name for file in files)
        maps = {}
        for source in sources:
            by_hemisphere = {}
            for hemi in ("", *HEMISPHERES):
                entry = MapEntry(
                    name, self.contrast.folder, source if len(sources) > 1 else "", hemi
                )
                formats = entry.files_among(files)
                if readable := [formats[suffix] for suffix in _SUFFIXES if suffix in formats]:
                    by_hemisphere[hemi] = readable[0]
            if by_hemisphere:
                maps[source] = self._with_meshes(source, read_source_map(source, by_hemisphere))
        return maps

    def _with_meshes(self, source: str, found: SourceMap) -> SourceMap:
        """Fsaverage is drawn from its own inflated surface, which shows the sulci."""
        selects = bool(self.result.cross_validation and self.result.cross_validation.selection)
        found = replace(found, freesurfer=self.analysis.freesurfer, has_unselected=selects)
        if (surfaces := self.analysis.freesurfer) and surfaces.is_on_fsaverage(source):
            return found
        sheets = {hemi: self.meshes.known(one, hemi) for hemi, one in found.geometries.items()}
        difference_map = difference_map_of(self.result)
        unknown = difference_map.without_mesh if difference_map else ()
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
        caption = " ".join([caption, *drawing.caption(source)])
        yield Picture(kind, drawing.figure(label), f"{title}.", caption)
        yield from drawing.listing(title)
