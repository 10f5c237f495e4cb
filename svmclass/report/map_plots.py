"""Functions that plot a map on the cortex, on slices of a volume, or as bars.

In every map, NaN marks a feature that is outside the mask.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator
from scipy import ndimage

from svmclass.arrays import Bools, Floats, Ints
from svmclass.io.imaging.files import upright
from svmclass.io.imaging.geometry import Geometry
from svmclass.report import cortex
from svmclass.report.canvas import BLACK, WIDTH, drawable, new_figure, style_axes

MAX_BARS = 20
TICK_FORMAT = "{x:z.3g}"
_MAX_SLICES = 12
_SLICES_IN_ROW = 6
_POSITIVE_BAR = "#b2182b"
_NEGATIVE_BAR = "#2166ac"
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
    panels = [(hemisphere, side) for hemisphere in hemispheres for side in ("lateral", "medial")]
    figure = new_figure(2.45 if len(panels) == 4 else 3.4)
    for axes, (hemisphere, side) in zip(figure.subplots(1, len(panels)), panels, strict=True):
        projection = hemisphere.project(side)
        picture = np.ones((*projection.covered.shape, 3))
        rgb = colours.to_rgba(projection.sample(hemisphere.values))[:, :3]
        picture[projection.covered] = rgb * projection.light[:, None]
        if hemisphere.outlined is not None:
            inside = np.zeros(projection.covered.shape, bool)
            inside[projection.covered] = projection.sample(hemisphere.outlined) >= 0.5
            picture[ndimage.binary_dilation(inside, iterations=3) & ~inside] = 0
        axes.imshow(picture.clip(0, 1), origin="lower")
        axes.set_title(f"{_HEMISPHERE_NAMES[hemisphere.hemi]} {side}")
        axes.set_axis_off()
    return figure


def slices_figure(
    values: Floats, geometry: Geometry, outlined: Floats | None, colours: ScalarMappable
) -> Figure:
    """Draw up to twelve axial slices through a volume, cropped to its mask.

    Parameters
    ----------
    values : array of shape (n_voxels,)
        The map.
    geometry : Geometry
        The volume's grid and orientation.
    outlined : array of shape (n_voxels,) or None
        1 at the voxels to draw a line around, and 0 elsewhere.
    colours : ScalarMappable
        The colour scale.

    Returns
    -------
    Figure
        The slices, without a colour bar.
    """
    grid, affine = upright(values, geometry)
    marked = np.zeros(grid.shape, bool) if outlined is None else upright(outlined, geometry)[0] > 0
    marks = marked.sum(axis=(0, 1))
    levels = _levels_to_show(grid, marks)

    across, along, _ = (
        slice(inside.min(), inside.max() + 1) for inside in np.nonzero(~np.isnan(grid))
    )
    centre = [(span.start + span.stop - 1) / 2 for span in (across, along)]
    grid = grid[across, along]

    voxel_size = np.linalg.norm(affine[:3, :3], axis=0)
    aspect = voxel_size[1] / voxel_size[0]
    columns = min(len(levels), _SLICES_IN_ROW)
    rows = -(-len(levels) // _SLICES_IN_ROW)
    height = min(WIDTH / columns * aspect * grid.shape[1] / grid.shape[0], 2.5)
    figure = new_figure(0.9 + rows * (height + 0.2))
    for position, level in enumerate(levels):
        axes = figure.add_subplot(rows, columns, position + 1)
        picture = colours.to_rgba(grid[:, :, level].T)
        axes.imshow(picture, origin="lower", aspect=aspect, interpolation="nearest")
        if marks[level]:
            _outline(axes, marked[across, along, level].T)
        axes.set_title(f"z = {affine[2] @ [*centre, level, 1]:z.0f} mm", pad=3)
        axes.set_axis_off()
        if position == 0:
            axes.text(0.03, 0.97, "L", ha="left", va="top", transform=axes.transAxes)
            axes.text(0.97, 0.97, "R", ha="right", va="top", transform=axes.transAxes)
    return figure


def _levels_to_show(grid: Floats, marks: Ints) -> list[int]:
    """Choose which axial slices of a volume to draw, and return their indices.

    The slices that are not empty are split into runs of equal length. Each run gives the slice
    with the most ``marks`` (the number of voxels to outline in each slice), or else its middle.
    """
    filled = np.flatnonzero(np.nan_to_num(grid).any(axis=(0, 1)))
    levels = []
    for run in np.array_split(filled, _MAX_SLICES):
        if marks[run].any():
            levels.append(run[marks[run].argmax()])
        elif run.size:
            levels.append(run[run.size // 2])
    return levels


def _outline(axes: Axes, inside: Bools) -> None:
    """Draw a line around the true pixels of a mask, (height, width), along the pixels' edges."""
    padded = np.pad(inside, 1)
    rows, columns = np.nonzero(np.diff(padded, axis=1))
    axes.vlines(columns - 0.5, rows - 1.5, rows - 0.5, color="black", linewidth=0.7)
    rows, columns = np.nonzero(np.diff(padded, axis=0))
    axes.hlines(rows - 0.5, columns - 1.5, columns - 0.5, color="black", linewidth=0.7)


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


def bars_figure(names: tuple[str, ...], values: Floats, label: str) -> Figure:
    """Draw a named horizontal bar for each of the `MAX_BARS` values of largest magnitude."""
    largest = np.argsort(-np.abs(values), kind="stable")[:MAX_BARS]
    shown = values[largest]
    heights = np.arange(largest.size)
    colours = [_POSITIVE_BAR if value > 0 else _NEGATIVE_BAR for value in shown]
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
