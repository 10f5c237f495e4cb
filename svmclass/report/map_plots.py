"""Functions that plot a map on the cortex, or as bars.

In every map, NaN marks a feature that is outside the mask.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
import scipy
from matplotlib.cm import ScalarMappable
from matplotlib.colors import Colormap
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from svmclass.arrays import Floats
from svmclass.io.imaging.geometry import Geometry
from svmclass.report import cortex
from svmclass.report.canvas import BLACK, drawable, new_figure, style_axes

MAX_BARS = 20
TICK_FORMAT = "{x:z.3g}"
_HEMISPHERE_NAMES = {"lh": "Left", "rh": "Right"}


@dataclass(frozen=True)
class Hemisphere:
    """One hemisphere of a surface map, ready to draw.

    Attributes
    ----------
    hemi : {"lh", "rh"}
        Which hemisphere it is.
    project : callable
        Given "lateral" or "medial", it returns the mesh's projection from that side.
    values : array of shape (n_vertices,)
        The map.
    outlined : array of shape (n_vertices,) or None
        1 at the vertices to draw a line around, and 0 elsewhere.
    """

    hemi: str
    project: Callable[[str], cortex.Projection]
    values: Floats
    outlined: Floats | None = None


def cortex_figure(hemispheres: Sequence[Hemisphere], colours: ScalarMappable) -> Figure:
    """Draw a surface map, with a lateral and a medial view of each hemisphere in one row."""
    left_first = sorted(hemispheres, key=lambda hemisphere: hemisphere.hemi)
    panels = [(hemisphere, side) for hemisphere in left_first for side in ("lateral", "medial")]
    figure = new_figure(2.45 if len(panels) == 4 else 3.8)
    for axes, (hemisphere, side) in zip(figure.subplots(1, len(panels)), panels, strict=True):
        projection = hemisphere.project(side)
        # Matplotlib resamples an opaque RGBA picture in half the time that it takes for RGB.
        picture = np.full((*projection.covered.shape, 4), 255, np.uint8)
        rgb = colours.to_rgba(projection.sample(hemisphere.values), bytes=True)[:, :3]
        picture[projection.covered, :3] = rgb * projection.light.clip(0, 1)[:, None]
        if hemisphere.outlined is not None:
            inside = np.zeros(projection.covered.shape, bool)
            inside[projection.covered] = projection.sample(hemisphere.outlined) >= 0.5
            picture[scipy.ndimage.binary_dilation(inside, iterations=3) & ~inside, :3] = 0
        axes.imshow(picture, origin="lower")
        axes.set_title(f"{_HEMISPHERE_NAMES[hemisphere.hemi]} {side}", y=1)
        axes.set_axis_off()
    return figure


def structure_means(values: Floats, geometry: Geometry) -> tuple[tuple[str, ...], Floats]:
    """Return the names of a CIFTI map's brain structures, and the map's mean over each.

    A structure that is wholly outside the mask is left out.
    """
    names = []
    means = []
    ends = np.cumsum([len(model.indices) for model in geometry.brain_models])
    for model, part in zip(geometry.brain_models, np.split(values, ends[:-1]), strict=True):
        if not np.isnan(part).all():
            names.append(model.name)
            means.append(np.nanmean(part))
    return tuple(names), np.array(means)


def bars_figure(names: tuple[str, ...], values: Floats, label: str, palette: Colormap) -> Figure:
    """Draw a named horizontal bar for each of the `MAX_BARS` values of largest magnitude."""
    largest = np.argsort(-np.abs(values), kind="stable")[:MAX_BARS]
    shown = values[largest]
    heights = np.arange(largest.size)
    colours = [palette(0.9 if value > 0 else 0.1) for value in shown]
    figure = new_figure(1.0 + 0.19 * largest.size)
    axes = figure.subplots()
    axes.barh(heights, shown, color=colours)
    axes.axvline(0, color=BLACK, linewidth=0.8)
    axes.set_yticks(heights, [drawable(names[k], 40) for k in largest])
    axes.set_ylim(largest.size - 0.4, -0.6)
    axes.xaxis.set_major_locator(MaxNLocator(6))
    axes.xaxis.set_major_formatter(TICK_FORMAT)
    style_axes(axes)
    figure.supxlabel(label)
    return figure
