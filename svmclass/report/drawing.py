"""The base classes of the ways to show a map."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np
from matplotlib.cm import ScalarMappable
from matplotlib.colors import Normalize
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator
from typing_extensions import override

from svmclass.arrays import Floats
from svmclass.io.imaging.geometry import Surface
from svmclass.report.blocks import ReportTable
from svmclass.report.colours import palette_of, scale_limit
from svmclass.report.map_plots import TICK_FORMAT
from svmclass.report.maps import SourceMap
from svmclass.report.viewer import Scene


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


class ImageDrawing(Drawing):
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
