"""How each kind of map is shown: its figure, its caption, and when it cannot be drawn."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from typing import Any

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
from svmclass.report import blocks, cortex
from svmclass.report.canvas import blank, drawable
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
from svmclass.report.wording import number

_OUTSIDE = "#9a9a9a"


class Drawing(ABC):
    """How one kind of map is shown."""

    unit = "features"
    shows_single_features = True
    outlines = False

    def __init__(self, found: SourceMap) -> None:
        self.found = found

    def obstacle(self) -> str | None:
        """Why the map cannot be drawn, if it cannot."""
        return None if np.nan_to_num(self.found.flat).any() else "it is zero everywhere"

    def only(self, chosen: SourceMap) -> SourceMap:
        """The map with nothing shown but where ``chosen`` is true."""
        return self.found.combined(chosen, np.multiply)

    def listing(self, title: str) -> Iterator[blocks.ReportTable]:
        """Any table that goes under the figure."""
        yield from ()

    @abstractmethod
    def figure(self, label: str) -> Figure:
        """With ``label`` on its scale."""

    @abstractmethod
    def caption(self, source: str) -> Iterator[str]:
        """Sentences on how to read the figure."""


class ColumnBars(Drawing):
    """A bar for each of the largest columns."""

    @override
    def only(self, chosen: SourceMap) -> SourceMap:
        """The other columns get no bar at all."""
        kept = np.flatnonzero(chosen.flat)
        names = tuple(self.found.names[k] for k in kept)
        return replace(self.found, values={"": self.found.flat[kept]}, names=names)

    @override
    def figure(self, label: str) -> Figure:
        """The largest first."""
        return bars_figure(self.found.names, self.found.flat, label)

    @override
    def caption(self, source: str) -> Iterator[str]:
        """Which columns are shown."""
        yield "Columns are standardised."
        if self.found.has_unselected:
            yield "Those that the model did not select are included."
        if len(self.found.names) > MAX_BARS:
            yield f"The {MAX_BARS} largest of {len(self.found.names):,} are shown."


class _OfImages(Drawing):
    def __init__(self, found: SourceMap) -> None:
        super().__init__(found)
        self.geometry = next(iter(found.geometries.values()))
        self.unit = self.geometry.unit

    @override
    def obstacle(self) -> str | None:
        geometries = self.found.geometries.values()
        if len(geometries) > 1 and not all(
            isinstance(geometry, Surface) for geometry in geometries
        ):
            return "it is split over two files that are not both surfaces"
        return super().obstacle()

    def _coloured(
        self, draw: Callable[[ScalarMappable], Figure], drawn: Floats, label: str
    ) -> Figure:
        sizes = np.abs(drawn[np.nan_to_num(drawn) != 0])
        limit = float(np.percentile(sizes, 99.9)) if sizes.size else 1.0
        colours = ScalarMappable(
            Normalize(-limit, limit), colormaps["RdBu_r"].with_extremes(bad=_OUTSIDE)
        )
        figure, ticks = draw(colours), MaxNLocator(5, symmetric=True)
        layout: dict[str, Any] = {
            "location": "bottom",
            "shrink": 0.5,
            "aspect": 30,
            "extend": "both",
        }
        figure.colorbar(
            colours, ax=figure.axes, ticks=ticks, format=TICK_FORMAT, label=label, **layout
        )
        return figure

    @override
    def caption(self, source: str) -> Iterator[str]:
        if np.isnan(self.found.flat).any():
            yield f"Dark grey is {self.found.blank}."


class CortexViews(_OfImages):
    """Each hemisphere from both sides."""

    outlines = True

    def _drawn(self) -> Floats:
        return np.concatenate([values[: cortex.VERTICES] for values in self.found.values.values()])

    @override
    def obstacle(self) -> str | None:
        """Only fsaverage's meshes are known."""
        for hemi, geometry in self.found.geometries.items():
            has_mesh = bool(self.found.sheets.get(hemi))
            if not (has_mesh or (geometry.size in FSAVERAGE_SIZES and self.found.is_on_fsaverage)):
                return (
                    f"its {geometry} are not those of an fsaverage surface, and no --mesh was given"
                )
            if not hemi:
                return "the names of the input files do not say which hemisphere they hold"
        if any(self.found.sheets.values()):
            return "only one hemisphere has a mesh"
        too_fine = "none of its values lies on the coarser mesh that is drawn here"
        return super().obstacle() or (None if np.nan_to_num(self._drawn()).any() else too_fine)

    @override
    def figure(self, label: str) -> Figure:
        """On inflated fsaverage5."""
        marks = self.found.outlined
        hemispheres = [
            Hemisphere(
                hemi,
                partial(cortex.view, hemi),
                cortex.on_fsaverage5(values, hemi),
                cortex.on_fsaverage5(marks[hemi], hemi) if marks else None,
            )
            for hemi, values in self.found.values.items()
        ]
        return self._coloured(partial(cortex_figure, hemispheres), self._drawn(), label)

    @override
    def caption(self, source: str) -> Iterator[str]:
        """Which mesh is drawn, and whether that was a guess."""
        size, known = self.geometry.size, self.found.freesurfer
        part = f", which has {cortex.VERTICES:,} of each hemisphere's {size:,} vertices"
        yield f"Drawn on inflated fsaverage5{part if size > cortex.VERTICES else ''}."
        if not (known and known.is_on_fsaverage(source)):
            yield (
                "That the data are on fsaverage is inferred from their number of vertices; another "
                "mesh of that size would be drawn wrongly."
            )
        yield from super().caption(source)


class MeshViews(_OfImages):
    """The same views, of the meshes that the user or the input gave."""

    outlines = True

    def _hemispheres(self) -> Iterator[Hemisphere]:
        found = self.found
        for key, sheets in found.sheets.items():
            for sheet in sheets:
                yield Hemisphere(
                    sheet.hemi,
                    partial(cortex.view_of, cortex.inflated(sheet.mesh), sheet.hemi),
                    sheet.on_mesh(found.values[key]),
                    sheet.on_mesh(found.outlined[key]) if found.outlined else None,
                )

    @override
    def figure(self, label: str) -> Figure:
        """Inflated."""
        return self._coloured(
            partial(cortex_figure, [*self._hemispheres()]), self.found.flat, label
        )

    @override
    def caption(self, source: str) -> Iterator[str]:
        """What is not shown."""
        yield "Drawn on the images' own mesh, inflated."
        if any(not model.n_vertices for model in self.geometry.brain_models):
            yield "Structures below the cortex are not shown."
        yield from super().caption(source)


class Slices(_OfImages):
    """Axial slices through a volume."""

    outlines = True

    @override
    def figure(self, label: str) -> Figure:
        """Of the levels that are not empty."""
        outlined = next(iter((self.found.outlined or {}).values()), None)
        draw = partial(slices_figure, self.found.flat, self.geometry, outlined)
        return self._coloured(draw, self.found.flat, label)

    @override
    def caption(self, source: str) -> Iterator[str]:
        """Which side is which."""
        yield "Axial slices, with the subject's left on the left, as the images' header gives it."
        yield from super().caption(source)


class StructureBars(_OfImages):
    """The mean over each of CIFTI's structures."""

    shows_single_features = False

    @override
    def figure(self, label: str) -> Figure:
        """The largest first."""
        return bars_figure(*structure_means(self.found.flat, self.geometry), label)

    @override
    def caption(self, source: str) -> Iterator[str]:
        """Why there is no picture of the brain."""
        yield (
            "A CIFTI file holds no surface to draw on, so each bar is the mean over one structure, "
            f"in which opposite signs cancel; up to {MAX_BARS} are shown. To see the map itself, "
            "give --mesh, or open the dscalar in maps/ in Connectome Workbench."
        )


class ParcelBars(_OfImages):
    """A bar for each of the largest parcels."""

    @override
    def figure(self, label: str) -> Figure:
        """The largest first."""
        shown = np.flatnonzero(np.nan_to_num(self.found.flat))
        return bars_figure(
            tuple(self.geometry.names[k] for k in shown), self.found.flat[shown], label
        )

    @override
    def caption(self, source: str) -> Iterator[str]:
        """How many are shown."""
        if np.count_nonzero(np.nan_to_num(self.found.flat)) > MAX_BARS:
            yield f"The {MAX_BARS} largest of {self.geometry} are shown."


class Matrix(_OfImages):
    """A cell for each edge."""

    @override
    def figure(self, label: str) -> Figure:
        """With the nodes in the files' order."""
        return self._coloured(self._matrix, self.found.flat, label)

    def _matrix(self, colours: ScalarMappable) -> Figure:
        figure, names = blank(6.2, 5.8), self.geometry.names
        axes, matrix = figure.subplots(), self.geometry.as_stored(self.found.flat, np.nan)
        edge = len(names) + 0.5
        axes.imshow(colours.to_rgba(matrix), interpolation="nearest", extent=(0.5, edge, edge, 0.5))
        if len(names) <= 30:
            places, labels = range(1, len(names) + 1), [drawable(name, 16) for name in names]
            axes.set_xticks(places, labels, rotation=90)
            axes.set_yticks(places, labels)
        else:
            axes.set(xlabel="Node", ylabel="Node")
        return figure

    @override
    def caption(self, source: str) -> Iterator[str]:
        """The order of the nodes."""
        yield "Nodes are in the files' order, from 1. Dark grey is the diagonal, or left out."

    @override
    def listing(self, title: str) -> Iterator[blocks.ReportTable]:
        """The strongest edges, by name."""
        values, names = np.nan_to_num(self.found.flat), self.geometry.feature_names()
        order = np.argsort(-np.abs(values), kind="stable")[
            : min(MAX_BARS, np.count_nonzero(values))
        ]
        rows = [(names[k], number(values[k], "+.3g")) for k in order]
        yield blocks.ReportTable(f"{title}: the strongest edges.", ("Edge", "Value"), rows)


_DRAWINGS: dict[type, Callable[[SourceMap], Drawing]] = {
    Surface: CortexViews,
    Volume: Slices,
    Grayordinates: StructureBars,
    Parcels: ParcelBars,
    Edges: Matrix,
}


def drawing_of(found: SourceMap) -> Drawing:
    """The one for its geometry."""
    sheets = found.sheets.values()
    if sheets and all(own and all(sheet.hemi for sheet in own) for own in sheets):
        return MeshViews(found)
    geometry = next(iter(found.geometries.values()), None)
    return _DRAWINGS.get(type(geometry), ColumnBars)(found)
