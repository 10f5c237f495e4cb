"""A class for each way to show a map, which gives its figure and caption or says why it cannot."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial

import numpy as np
from matplotlib import colormaps
from matplotlib.cm import ScalarMappable
from matplotlib.colors import Normalize
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator
from typing_extensions import override

from svmclass.arrays import Floats
from svmclass.io.imaging.geometry import FSAVERAGE_SIZES, Grayordinates, Surface, Volume
from svmclass.io.imaging.networks import Edges, Parcels
from svmclass.options.spelling import option
from svmclass.report import cortex
from svmclass.report.blocks import ReportTable
from svmclass.report.canvas import drawable, new_figure
from svmclass.report.cortex import FSAVERAGE5_VERTICES
from svmclass.report.map_plots import (
    MAX_BARS,
    TICK_FORMAT,
    Hemisphere,
    bars_figure,
    cortex_figure,
    slices_figure,
    structure_means,
)
from svmclass.report.maps import SourceMap
from svmclass.report.wording import format_number

_NAN_COLOUR = "#9a9a9a"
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

    def obstacle(self) -> str | None:
        """Return why the map cannot be drawn, as a clause to follow "because", or else None."""
        return None if np.nan_to_num(self.map.flat).any() else "it is zero everywhere"

    def restricted_to(self, chosen: SourceMap) -> SourceMap:
        """Return a copy of the map that shows only the features where ``chosen`` is 1, not 0."""
        return self.map.combined(chosen, np.multiply)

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
        return replace(self.map, values={"": self.map.flat[kept]}, names=names)

    @override
    def figure(self, label: str) -> Figure:
        return bars_figure(self.map.names, self.map.flat, label)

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
    draw: Callable[[ScalarMappable], Figure], values: Floats, label: str
) -> Figure:
    """Call ``draw`` with a colour scale that suits these values, and add a labelled colour bar.

    The scale is symmetric about zero. It ends at the 99.9th percentile of the non-zero magnitudes.
    """
    magnitudes = np.abs(values[np.nan_to_num(values) != 0])
    limit = float(np.percentile(magnitudes, 99.9)) if magnitudes.size else 1.0
    palette = colormaps["RdBu_r"].with_extremes(bad=_NAN_COLOUR)
    colours = ScalarMappable(Normalize(-limit, limit), palette)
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
        return _with_colour_bar(partial(cortex_figure, hemispheres), self._shown_values(), label)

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
        return _with_colour_bar(partial(cortex_figure, hemispheres), self.map.flat, label)

    @override
    def caption(self, source: str) -> Iterator[str]:
        yield "Drawn on the images' own mesh, inflated."
        if any(not model.n_vertices for model in self.geometry.brain_models):
            yield "Structures below the cortex are not shown."
        yield from super().caption(source)


class Slices(_ImageDrawing):
    """A map over a volume, shown as axial slices."""

    can_outline = True

    @override
    def figure(self, label: str) -> Figure:
        outlined = next(iter(self.map.outlined.values())) if self.map.outlined else None
        draw = partial(slices_figure, self.map.flat, self.geometry, outlined)
        return _with_colour_bar(draw, self.map.flat, label)

    @override
    def caption(self, source: str) -> Iterator[str]:
        yield "Axial slices, with the subject's left on the left, as the images' header gives it."
        yield from super().caption(source)


class StructureBars(_ImageDrawing):
    """A CIFTI map with no mesh to draw on, shown as a bar for each brain structure's mean."""

    shows_single_features = False

    @override
    def figure(self, label: str) -> Figure:
        names, means = structure_means(self.map.flat, self.geometry)
        return bars_figure(names, means, label)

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
        return bars_figure(names, self.map.flat[shown], label)

    @override
    def caption(self, source: str) -> Iterator[str]:
        if np.count_nonzero(np.nan_to_num(self.map.flat)) > MAX_BARS:
            yield f"The {MAX_BARS} largest of {self.geometry} are shown."


class Matrix(_ImageDrawing):
    """A map over a network's edges, shown as a matrix with a table of the strongest edges."""

    @override
    def figure(self, label: str) -> Figure:
        return _with_colour_bar(self._draw_matrix, self.map.flat, label)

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
        rows = [(names[k], format_number(values[k], "+.3g")) for k in strongest]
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
