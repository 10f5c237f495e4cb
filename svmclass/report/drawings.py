"""A class for each way to show a map, which gives its figure and caption or says why it cannot."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial

import numpy as np
from matplotlib.cm import ScalarMappable
from matplotlib.colors import Normalize
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator
from typing_extensions import override

from svmclass.arrays import Floats
from svmclass.data.spaces.mesh import Mesh
from svmclass.data.spaces.templates import fsaverage5, in_fsaverage
from svmclass.io.imaging.files import upright
from svmclass.io.imaging.geometry import FSAVERAGE_SIZES, Grayordinates, Surface, Volume
from svmclass.io.imaging.networks import Edges, Parcels
from svmclass.options.spelling import option
from svmclass.report import cortex
from svmclass.report.anatomy import Anatomy
from svmclass.report.blocks import ReportTable
from svmclass.report.canvas import drawable, new_figure
from svmclass.report.colours import palette_of, scale_limit
from svmclass.report.cortex import FSAVERAGE5_VERTICES
from svmclass.report.map_plots import (
    MAX_BARS,
    TICK_FORMAT,
    Hemisphere,
    bars_figure,
    cortex_figure,
    structure_means,
)
from svmclass.report.maps import SourceMap
from svmclass.report.viewer import Scene, ShownSheet, SurfaceScene, VolumeScene
from svmclass.report.volume_plots import glass_figure, slices_figure

_MAX_NAMED_NODES = 30


class Drawing(ABC):
    """A way to show one kind of map, such as slices for a volume. `drawing_of` picks the subclass.

    Parameters
    ----------
    source_map : SourceMap
        The map to show.

    Attributes
    ----------
    unit : str
        What a caption calls the map's features, such as "voxels".
    shows_single_features : bool
        Whether the figure shows each feature's value, and not only means over many.
    can_outline : bool
        Whether the figure draws a line around the map's ``outlined`` features.
    """

    unit = "features"
    shows_single_features = True
    can_outline = False

    def __init__(self, source_map: SourceMap) -> None:
        self.map = source_map
        self.palette = palette_of(source_map.style)

    def obstacle(self) -> str | None:
        """Return why the map cannot be drawn, as a clause to follow "because", or else None."""
        if np.nan_to_num(self.map.flat).any():
            return None
        return (
            "nothing passes the threshold" if self.map.is_thresholded else "it is zero everywhere"
        )

    def restricted_to(self, chosen: SourceMap) -> SourceMap:
        """Return a copy of the map that shows only the features where ``chosen`` is 1, not 0."""
        return replace(self.map.combined(chosen, np.multiply), is_thresholded=True)

    def scene(self) -> Scene | None:
        """Return what the page's viewer can show the map on, or None if it cannot show it."""
        return None

    def tables(self, title: str) -> Iterator[ReportTable]:
        """Yield any tables that go under the figure, which has this title."""
        yield from ()

    @abstractmethod
    def figure(self, label: str) -> Figure:
        """Draw the map. Call this only if there is no `obstacle`.

        Parameters
        ----------
        label : str
            What the values are, for the colour bar or the axis.

        Returns
        -------
        Figure
        """

    @abstractmethod
    def caption(self, source: str) -> Iterator[str]:
        """Yield the sentences of the caption that say how to read this kind of figure.

        Parameters
        ----------
        source : str
            The name of the source of features that the map is of.
        """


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


class _ImageDrawing(Drawing):
    """The base of the drawings of maps that have a geometry, as those of images do."""

    def __init__(self, source_map: SourceMap) -> None:
        super().__init__(source_map)
        self.geometry = next(iter(source_map.geometries.values()))
        self.unit = self.geometry.unit

    @override
    def obstacle(self) -> str | None:
        geometries = self.map.geometries.values()
        are_surfaces = all(isinstance(geometry, Surface) for geometry in geometries)
        if len(geometries) > 1 and not are_surfaces:
            return "it is split over two files that are not both surfaces"
        return super().obstacle()

    @override
    def caption(self, source: str) -> Iterator[str]:
        if np.isnan(self.map.flat).any():
            yield f"Dark grey is {self.map.nan_meaning}."

    def _with_colour_bar(
        self, draw: Callable[[ScalarMappable], Figure], values: Floats, label: str
    ) -> Figure:
        """Call ``draw`` with a colour scale that suits these values, and add a labelled bar."""
        limit = scale_limit(values)
        colours = ScalarMappable(Normalize(-limit, limit), self.palette)
        figure = draw(colours)
        figure.colorbar(
            colours,
            ax=figure.axes,
            ticks=MaxNLocator(5, symmetric=True),
            format=TICK_FORMAT,
            label=label,
            location="bottom",
            shrink=0.5,
            aspect=30,
            extend="both",
        )
        return figure


class FsaverageViews(_ImageDrawing):
    """A map on fsaverage, shown on the inflated fsaverage5 surface from both sides."""

    can_outline = True

    def _shown_values(self) -> Floats:
        """Return the map's values at the vertices that fsaverage5 has, for all hemispheres."""
        return np.concatenate([values[:FSAVERAGE5_VERTICES] for values in self.map.values.values()])

    @override
    def obstacle(self) -> str | None:
        for hemi, geometry in self.map.geometries.items():
            is_fsaverage = geometry.size in FSAVERAGE_SIZES and self.map.is_on_fsaverage
            if not (is_fsaverage or self.map.sheets.get(hemi)):
                return (
                    f"its {geometry} are not those of an fsaverage surface, and no "
                    f"{option('mesh')} was given"
                )
            if not hemi:
                return "the names of the input files do not say which hemisphere they hold"
        if any(self.map.sheets.values()):
            return "only one hemisphere has a mesh"
        if reason := super().obstacle():
            return reason
        if not np.nan_to_num(self._shown_values()).any():
            return "none of its values lies on the coarser mesh that is drawn here"
        return None

    @override
    def figure(self, label: str) -> Figure:
        outlined = self.map.outlined
        hemispheres = [
            Hemisphere(
                hemi,
                partial(cortex.view, hemi),
                cortex.on_fsaverage5(values, hemi),
                cortex.on_fsaverage5(outlined[hemi], hemi) if outlined else None,
            )
            for hemi, values in self.map.values.items()
        ]
        return self._with_colour_bar(
            partial(cortex_figure, hemispheres), self._shown_values(), label
        )

    @override
    def scene(self) -> Scene:
        sheets = []
        for hemi, values in self.map.values.items():
            places = cortex.on_fsaverage5(np.arange(values.size, dtype=float), hemi).astype(int)
            points = fsaverage5("white", hemi)[0][in_fsaverage(values.size)[places]]
            mesh = Mesh(*fsaverage5("infl", hemi))
            sheets.append(
                ShownSheet(hemi, mesh, cortex.sulcal_shade(hemi), hemi, places, places, points)
            )
        note = ""
        if self.geometry.size > FSAVERAGE5_VERTICES:
            note = (
                "Only the vertices of fsaverage5 are drawn, so a jump goes to the nearest of them."
            )
        return SurfaceScene(sheets, note)

    @override
    def caption(self, source: str) -> Iterator[str]:
        if self.geometry.size > FSAVERAGE5_VERTICES:
            yield (
                f"Drawn on inflated fsaverage5, which has {FSAVERAGE5_VERTICES:,} of each "
                f"hemisphere's {self.geometry.size:,} vertices."
            )
        else:
            yield "Drawn on inflated fsaverage5."
        freesurfer = self.map.freesurfer
        if not (freesurfer and freesurfer.is_on_fsaverage(source)):
            yield (
                "That the data are on fsaverage is inferred from their number of vertices; another "
                "mesh of that size would be drawn wrongly."
            )
        yield from super().caption(source)


class MeshViews(_ImageDrawing):
    """A surface map, shown from both sides on the user's or the input's own meshes, inflated."""

    can_outline = True

    @override
    def figure(self, label: str) -> Figure:
        outlined = self.map.outlined
        hemispheres = [
            Hemisphere(
                sheet.hemi,
                partial(cortex.project, cortex.inflated(sheet.mesh), sheet.hemi),
                sheet.on_mesh(self.map.values[key]),
                sheet.on_mesh(outlined[key]) if outlined else None,
            )
            for key, sheets in self.map.sheets.items()
            for sheet in sheets
        ]
        return self._with_colour_bar(partial(cortex_figure, hemispheres), self.map.flat, label)

    @override
    def scene(self) -> Scene:
        shown = []
        for key, sheets in self.map.sheets.items():
            for sheet in sheets:
                vertices = np.arange(len(sheet.mesh.vertices))
                places = np.full(vertices.size, -1)
                places[sheet.vertices] = sheet.places
                mesh = cortex.inflated(sheet.mesh)
                shade = np.ones(vertices.size)
                shown.append(
                    ShownSheet(sheet.hemi, mesh, shade, key, places, vertices, sheet.mesh.vertices)
                )
        return SurfaceScene(sorted(shown, key=lambda sheet: sheet.hemi))

    @override
    def caption(self, source: str) -> Iterator[str]:
        yield "Drawn on the images' own mesh, inflated."
        if any(not model.n_vertices for model in self.geometry.brain_models):
            yield "Structures below the cortex are not shown."
        yield from super().caption(source)


class Slices(_ImageDrawing):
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


class StructureBars(_ImageDrawing):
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


class ParcelBars(_ImageDrawing):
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


class Matrix(_ImageDrawing):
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
