"""A class for each way to show a map, which gives its figure and caption or says why it cannot."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial

import numpy as np
from matplotlib.cm import ScalarMappable
from matplotlib.figure import Figure
from typing_extensions import override

from svmclass.io.imaging.files import upright
from svmclass.io.imaging.geometry import Grayordinates, Surface, Volume
from svmclass.io.imaging.networks import Edges, Parcels
from svmclass.options.spelling import option
from svmclass.report.anatomy import Anatomy
from svmclass.report.blocks import ReportTable
from svmclass.report.canvas import drawable, new_figure
from svmclass.report.drawing import Drawing, ImageDrawing
from svmclass.report.map_plots import MAX_BARS, bars_figure, structure_means
from svmclass.report.maps import SourceMap
from svmclass.report.surface_drawings import FsaverageViews, MeshViews
from svmclass.report.viewer import Scene, VolumeScene
from svmclass.report.volume_plots import glass_figure, slices_figure

_MAX_NAMED_NODES = 30


class ColumnBars(Drawing):
    """A map over a table's columns, shown as a bar for each of the largest values."""

    @override
    def restricted_to(self, chosen: SourceMap) -> SourceMap:
        # The other columns are dropped, so that they get no empty bar.
        kept = np.flatnonzero(chosen.flat)
        names = tuple(self.map.names[k] for k in kept)
        return replace(self.map, values={"": self.map.flat[kept]}, names=names, is_thresholded=True)

    @override
    def figure(self, label: str) -> Figure:
        return bars_figure(self.map.names, self.map.flat, label, self.palette)

    @override
    def caption(self, source: str) -> Iterator[str]:
        yield "Columns are standardised."
        if self.map.has_unselected:
            yield "Those that the model did not select are included."
        if len(self.map.names) > MAX_BARS:
            yield f"The {MAX_BARS} largest of {len(self.map.names):,} are shown."


class Slices(ImageDrawing):
    """A map over a volume, shown on slices of its anatomy in three planes."""

    can_outline = True

    @property
    def anatomy(self) -> Anatomy:
        """The underlay and the slices."""
        assert self.map.anatomy is not None
        return self.map.anatomy

    @override
    def figure(self, label: str) -> Figure:
        outlined = None
        if self.map.outlined:
            outlined = upright(next(iter(self.map.outlined.values())), self.geometry)[0] > 0
        grid = upright(self.map.flat, self.geometry)[0]
        draw = partial(slices_figure, grid, outlined, self.anatomy, not self.map.is_thresholded)
        return self._with_colour_bar(draw, self.map.flat, label)

    @override
    def scene(self) -> Scene:
        return VolumeScene(self.anatomy)

    @override
    def caption(self, source: str) -> Iterator[str]:
        fading = "" if self.map.is_thresholded else ", which shows through the smaller values"
        yield f"The underlay is {self.anatomy.underlay}{fading}."
        yield f"Coordinates are in mm, in {self.anatomy.space} space."
        yield from self._on_sides()

    def _on_sides(self) -> Iterator[str]:
        if not self.geometry.space_code:
            yield "The images store no orientation, so left and right are only assumed."


class GlassBrain(Slices):
    """A thresholded map over a volume, seen through the whole brain from four sides."""

    @override
    def figure(self, label: str) -> Figure:
        draw = partial(glass_figure, upright(self.map.flat, self.geometry)[0], self.anatomy)
        return self._with_colour_bar(draw, self.map.flat, label)

    @override
    def caption(self, source: str) -> Iterator[str]:
        outline = "the MNI152 brain" if self.anatomy.is_template else "the mask"
        yield f"Each line of sight shows its largest value, inside the outline of {outline}."
        yield from self._on_sides()


class StructureBars(ImageDrawing):
    """A CIFTI map with no mesh to draw on, shown as a bar for each brain structure's mean."""

    shows_single_features = False

    @override
    def figure(self, label: str) -> Figure:
        names, means = structure_means(self.map.flat, self.geometry)
        return bars_figure(names, means, label, self.palette)

    @override
    def caption(self, source: str) -> Iterator[str]:
        yield (
            "A CIFTI file holds no surface to draw on, so each bar is the mean over one structure, "
            f"in which opposite signs cancel; up to {MAX_BARS} are shown. To see the map itself, "
            f"give {option('mesh')}, or open the dscalar in maps/ in Connectome Workbench."
        )


class ParcelBars(ImageDrawing):
    """A map over parcels, shown as a bar for each of the largest values."""

    @override
    def figure(self, label: str) -> Figure:
        shown = np.flatnonzero(np.nan_to_num(self.map.flat))
        names = tuple(self.geometry.names[k] for k in shown)
        return bars_figure(names, self.map.flat[shown], label, self.palette)

    @override
    def caption(self, source: str) -> Iterator[str]:
        if np.count_nonzero(np.nan_to_num(self.map.flat)) > MAX_BARS:
            yield f"The {MAX_BARS} largest of {self.geometry} are shown."


class Matrix(ImageDrawing):
    """A map over a network's edges, shown as a matrix with a table of the strongest edges."""

    @override
    def figure(self, label: str) -> Figure:
        return self._with_colour_bar(self._draw_matrix, self.map.flat, label)

    def _draw_matrix(self, colours: ScalarMappable) -> Figure:
        names = self.geometry.names
        matrix = self.geometry.as_stored(self.map.flat, np.nan)
        figure = new_figure(6.2, 5.8)
        axes = figure.subplots()
        end = len(names) + 0.5
        axes.imshow(colours.to_rgba(matrix), interpolation="nearest", extent=(0.5, end, end, 0.5))
        if len(names) <= _MAX_NAMED_NODES:
            places = range(1, len(names) + 1)
            labels = [drawable(name, 16) for name in names]
            axes.set_xticks(places, labels, rotation=90)
            axes.set_yticks(places, labels)
        else:
            axes.set(xlabel="Node", ylabel="Node")
        return figure

    @override
    def caption(self, source: str) -> Iterator[str]:
        yield "Nodes are in the files' order, from 1. Dark grey is the diagonal, or left out."

    @override
    def tables(self, title: str) -> Iterator[ReportTable]:
        values = np.nan_to_num(self.map.flat)
        names = self.geometry.feature_names()
        count = min(MAX_BARS, np.count_nonzero(values))
        strongest = np.argsort(-np.abs(values), kind="stable")[:count]
        rows = [(names[k], f"{values[k]:+z#.3g}") for k in strongest]
        yield ReportTable(f"{title}: the strongest edges.", ("Edge", "Value"), rows)


_DRAWINGS: dict[type, Callable[[SourceMap], Drawing]] = {
    Surface: FsaverageViews,
    Volume: Slices,
    Grayordinates: StructureBars,
    Parcels: ParcelBars,
    Edges: Matrix,
}


def drawing_of(source_map: SourceMap) -> Drawing:
    """Return the drawing that suits a map: on its meshes if it has them, or by its geometry."""
    has_meshes = [
        bool(sheets) and all(sheet.hemi for sheet in sheets)
        for sheets in source_map.sheets.values()
    ]
    if has_meshes and all(has_meshes):
        return MeshViews(source_map)
    geometry = next(iter(source_map.geometries.values()), None)
    return _DRAWINGS.get(type(geometry), ColumnBars)(source_map)
