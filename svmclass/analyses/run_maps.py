"""Reading a finished run's maps back, with what showing them needs."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from svmclass.analyses.differences.findings import Cluster, difference_map_of
from svmclass.analyses.map_files import MapEntry
from svmclass.arrays import Floats
from svmclass.data.spaces.coordinates import voxel_space
from svmclass.data.spaces.meshes import Meshes
from svmclass.io.imaging.geometry import HEMISPHERES, Volume
from svmclass.io.result_files import read_tsv
from svmclass.model.saved import SavedModel
from svmclass.report.anatomy import Anatomy
from svmclass.report.maps import SourceMap, read_source_map
from svmclass.report.style import Style
from svmclass.targets.registry import text_of
from svmclass.targets.result import Result

# A map may be written in several formats, of which the first here is read. A .gii holds its mesh.
_SUFFIXES = (
    *(".gii", ".matrix.tsv", ".tsv", ".mat", ".npy", ".csv", ".txt"),
    *(".dscalar.nii", ".pscalar.nii", ".pconn.nii", ".mgh", ".func.gii", ".nii.gz"),
)


@dataclass(frozen=True)
class MapKind:
    """A kind of map that an analysis writes for people to look at.

    Attributes
    ----------
    name : str
        That of its files.
    title, label : str
        What a menu calls it, and what its values are.
    centre : float
        The value that means nothing.
    p_name, clusters_name : str
        The names of the maps of its corrected p-values and its cluster numbers, if it has any.
    clusters : sequence of Cluster
        The clusters that the result records.
    table : str
        The name of the output that lists all of them.
    is_per_pair : bool
        Whether each pair of classes has its own.
    """

    name: str
    title: str
    label: str
    centre: float = 0.0
    p_name: str = ""
    clusters_name: str = ""
    clusters: Sequence[Cluster] = ()
    table: str = ""
    is_per_pair: bool = True


@dataclass(frozen=True)
class TestedMap:
    """One source's map with NaN outside the mask, and what is significant in it.

    ``passing`` is 1 at the features that are significant by themselves, and ``clusters`` in the
    significant clusters. Each is None if there are none.
    """

    values: SourceMap
    p: SourceMap | None = None
    passing: SourceMap | None = None
    clusters: SourceMap | None = None

    @property
    def significant(self) -> SourceMap | None:
        """The map that is 1 wherever either of those is, or None if nothing is significant."""
        if self.passing and self.clusters:
            return self.passing.combined(self.clusters, np.maximum)
        return self.passing or self.clusters


class RunMaps:
    """The maps of a finished run.

    Parameters
    ----------
    result : Result
    files : mapping
        The run's files, by the names of its outputs. Those that are lists hold its maps.
    meshes : Meshes
        Any surfaces that the user gave to draw on.
    style : Style
    model : SavedModel or None
        The model that it fitted or applied, whose mean image can be the underlay of volumes.
    """

    def __init__(
        self,
        result: Result,
        files: Mapping[str, Any],
        meshes: Meshes,
        style: Style,
        model: SavedModel | None = None,
    ) -> None:
        self.result = result
        self.meshes = meshes
        self.style = style
        self._files = files
        self._model = model
        self._map_files = [file for one in files.values() if isinstance(one, list) for file in one]
        self._anatomies: dict[str, Anatomy] = {}

    def has(self, output: str) -> bool:
        """Return whether the run wrote any file of this output."""
        return bool(self._files.get(output))

    def files_of(self, name: str, folder: str = "") -> dict[str, dict[str, Path]]:
        """Return a map's files by source and hemisphere. ``folder`` is its pair of classes'."""
        sources = self.result.analysis.features
        by_source: dict[str, dict[str, Path]] = {}
        for source in sources:
            for hemi in ("", *HEMISPHERES):
                entry = MapEntry(name, folder, source if len(sources) > 1 else "", hemi)
                formats = entry.files_among(self._map_files)
                if readable := [formats[suffix] for suffix in _SUFFIXES if suffix in formats]:
                    by_source.setdefault(source, {})[hemi] = readable[0]
        return by_source

    def plain(self, name: str, folder: str = "") -> dict[str, SourceMap]:
        """Return each source's map of this name, just as its files have it."""
        files = self.files_of(name, folder) if name else {}
        return {source: read_source_map(source, own) for source, own in files.items()}

    def read(self, name: str, folder: str = "") -> dict[str, SourceMap]:
        """Return each source's map of this name, ready to draw."""
        maps = self.plain(name, folder)
        return {source: self._ready_to_draw(source, one) for source, one in maps.items()}

    def tested(self, kind: MapKind, folder: str = "") -> dict[str, TestedMap]:
        """Return each source's map of a kind, ready to draw, with what is significant in it."""
        return dict(self._with_significance(kind, self.read(kind.name, folder), folder))

    def _with_significance(
        self, kind: MapKind, maps: Mapping[str, SourceMap], folder: str
    ) -> Iterator[tuple[str, TestedMap]]:
        p_maps = self.plain(kind.p_name, folder)
        number_maps = self.plain(kind.clusters_name, folder)
        alpha = self.style.alpha
        numbers = [number for number, p in self._cluster_p_values(kind).items() if p <= alpha]
        for source, values in maps.items():
            passing = clusters = None
            if p_map := p_maps.get(source):
                passing = _unless_empty(p_map.transformed(lambda p: (p <= alpha) * 1.0))
            if number_map := number_maps.get(source):
                clusters = _unless_empty(
                    number_map.transformed(lambda own: np.isin(own, numbers) * 1.0)
                )
            yield source, TestedMap(values.masked_as(values), p_map, passing, clusters)

    def _cluster_p_values(self, kind: MapKind) -> dict[int, float]:
        if kind.table not in self._files:
            return {row.cluster: row.p_fwe for row in kind.clusters if row.cluster}
        table = read_tsv(self._files[kind.table])
        rows = zip(table["cluster"], table["p_fwe"], strict=True)
        return {int(number): float(p) for number, p in rows if number.isdecimal()}

    def _ready_to_draw(self, source: str, source_map: SourceMap) -> SourceMap:
        """Return a map with its meshes or anatomy, and the settings that its caption mentions."""
        freesurfer = self.result.analysis.freesurfer
        selects = bool(self.result.cross_validation and self.result.cross_validation.selection)
        source_map = replace(
            source_map, freesurfer=freesurfer, has_unselected=selects, style=self.style
        )
        if freesurfer and freesurfer.is_on_fsaverage(source):
            # Fsaverage is drawn from its own inflated surface, which shows the sulci.
            return source_map
        geometries = source_map.geometries
        if len(geometries) == 1 and isinstance(next(iter(geometries.values())), Volume):
            return replace(source_map, anatomy=self._anatomy_of(source, source_map))
        sheets = {hemi: self.meshes.known(geometry, hemi) for hemi, geometry in geometries.items()}
        difference_map = difference_map_of(self.result)
        without_mesh = difference_map.without_mesh if difference_map else ()
        return replace(source_map, sheets=sheets, is_on_fsaverage=source not in without_mesh)

    def _anatomy_of(self, source: str, source_map: SourceMap) -> Anatomy:
        """Return a source's underlay and slices, which any difference map chooses."""
        if source not in self._anatomies:
            (geometry,) = source_map.geometries.values()
            mean = self.mean_image(source)
            leading = self._leading_maps.get(source) or TestedMap(source_map.masked_as(source_map))
            sizes = np.abs(leading.values.flat)
            marked = leading.significant
            interest = sizes * (marked.flat if marked else sizes == np.nan_to_num(sizes).max())
            if mean is not None:
                interest = np.where(np.isnan(mean), np.nan, np.nan_to_num(interest))
            elif np.isnan(interest).all():
                interest = np.zeros(interest.size)
            space = voxel_space(geometry, source, self.result.analysis.derivatives)
            self._anatomies[source] = Anatomy.of(geometry, interest, mean, space)
        return self._anatomies[source]

    @cached_property
    def _leading_maps(self) -> dict[str, TestedMap]:
        """Each source's difference map, of the first pair of classes."""
        folder = text_of(self.result.cohort).words.contrasts[0].folder
        kind = difference_kind(self.result)
        return dict(self._with_significance(kind, self.plain(kind.name, folder), folder))

    def mean_image(self, source: str) -> Floats | None:
        """Return the model's mean image of a source with NaN outside the mask, if it has one."""
        model = self._model
        if not (model and model.images and model.space):
            return None
        for part, span in model.space.spans():
            if part.source == source:
                mean = np.full(part.mask.size, np.nan)
                mean[part.mask] = model.images.centre[span]
                return mean
        return None


def difference_kind(result: Result) -> MapKind:
    """Return the kind of the map of t."""
    differences = difference_map_of(result)
    clusters = differences.clusters if differences else ()
    return MapKind(
        "difference",
        "Differences",
        "t",
        0.0,
        "difference_p_fwe",
        "clusters",
        clusters,
        "clusters_file",
    )


def _unless_empty(source_map: SourceMap) -> SourceMap | None:
    return source_map if source_map.flat.any() else None
