"""A map on the cortex, on slices or as bars. NaN is outside the mask."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator
from scipy import ndimage

from svmclass.arrays import Bools, Floats
from svmclass.io.imaging.files import upright
from svmclass.io.imaging.geometry import Geometry
from svmclass.report import cortex
from svmclass.report.canvas import MODEL, WIDTH, blank, drawable, tidy

MAX_BARS = 20
_SLICES_IN_ROW, _MAX_SLICES = 6, 12
_RED, _BLUE = "#b2182b", "#2166ac"
_SIDES = {"lh": "Left", "rh": "Right"}
TICK_FORMAT = "{x:z.3g}"


@dataclass(frozen=True)
class Hemisphere:
    """Values by vertex, any vertices to outline, and the view of its mesh from either side."""

    hemi: str
    view: Callable[[str], cortex.Viewpoint]
    values: Floats
    outlined: Floats | None = None


def cortex_figure(hemispheres: Sequence[Hemisphere], colours: ScalarMappable) -> Figure:
    """Each from both sides."""
    views = [(one, side) for one in hemispheres for side in ("lateral", "medial")]
    figure = blank(2.45 if len(views) == 4 else 3.4)
    for axes, (one, side) in zip(figure.subplots(1, len(views)), views, strict=True):
        view = one.view(side)
        picture = np.ones((*view.covered.shape, 3))
        picture[view.covered] = (
            colours.to_rgba(view.sample(one.values))[:, :3] * view.light[:, None]
        )
        if one.outlined is not None:
            inside = np.zeros(view.covered.shape, bool)
            inside[view.covered] = view.sample(one.outlined) >= 0.5
            picture[ndimage.binary_dilation(inside, iterations=3) & ~inside] = 0
        axes.imshow(picture.clip(0, 1), origin="lower")
        axes.set_title(f"{_SIDES[one.hemi]} {side}")
        axes.set_axis_off()
    return figure


def _outline(axes: Axes, inside: Bools) -> None:
    """Along the voxels' own edges."""
    padded = np.pad(inside, 1)
    (rows, columns), (above, along) = (np.nonzero(np.diff(padded, axis=axis)) for axis in (1, 0))
    axes.vlines(columns - 0.5, rows - 1.5, rows - 0.5, color="black", linewidth=0.7)
    axes.hlines(above - 0.5, along - 1.5, along - 0.5, color="black", linewidth=0.7)


def slices_figure(
    values: Floats, geometry: Geometry, outlined: Floats | None, colours: ScalarMappable
) -> Figure:
    """Up to twelve axial slices. Of each run of levels, that with the most to outline."""
    grid, affine = upright(values, geometry)
    across, along, _ = (
        slice(inside.min(), inside.max() + 1) for inside in np.nonzero(~np.isnan(grid))
    )
    filled = np.flatnonzero(np.nan_to_num(grid).any(axis=(0, 1)))
    marked = np.zeros(grid.shape, bool) if outlined is None else upright(outlined, geometry)[0] > 0
    marks, runs = marked.sum(axis=(0, 1)), filter(len, np.array_split(filled, _MAX_SLICES))
    levels = [run[marks[run].argmax() if marks[run].any() else run.size // 2] for run in runs]
    centre = [(span.start + span.stop - 1) / 2 for span in (across, along)]
    grid, voxel = grid[across, along], np.linalg.norm(affine[:3, :3], axis=0)
    aspect = voxel[1] / voxel[0]
    columns, rows = min(len(levels), _SLICES_IN_ROW), -(-len(levels) // _SLICES_IN_ROW)
    height = min(WIDTH / columns * aspect * grid.shape[1] / grid.shape[0], 2.5)
    figure = blank(0.9 + rows * (height + 0.2))
    for position, level in enumerate(levels):
        axes = figure.add_subplot(rows, columns, position + 1)
        axes.imshow(
            colours.to_rgba(grid[:, :, level].T),
            origin="lower",
            aspect=aspect,
            interpolation="nearest",
        )
        if marks[level]:
            _outline(axes, marked[across, along, level].T)
        axes.set_title(f"z = {affine[2] @ [*centre, level, 1]:z.0f} mm", pad=3)
        axes.set_axis_off()
        for x, side in ((0.03, "left"), (0.97, "right")) if position == 0 else ():
            axes.text(x, 0.97, side[0].upper(), ha=side, va="top", transform=axes.transAxes)
    return figure


def structure_means(values: Floats, geometry: Geometry) -> tuple[tuple[str, ...], Floats]:
    """The names of CIFTI's structures, and each one's mean."""
    names, means = [], []
    ends = np.cumsum([len(model.indices) for model in geometry.brain_models])
    for model, part in zip(geometry.brain_models, np.split(values, ends[:-1]), strict=True):
        if not np.isnan(part).all():
            names.append(model.name)
            means.append(np.nanmean(part))
    return tuple(names), np.array(means)


def bars_figure(names: tuple[str, ...], values: Floats, label: str) -> Figure:
    """The largest values, of either sign."""
    largest = np.argsort(-np.abs(values), kind="stable")[:MAX_BARS]
    figure = blank(1.0 + 0.19 * largest.size)
    axes = figure.subplots()
    shown, heights = values[largest], np.arange(largest.size)
    axes.barh(heights, shown, color=[_RED if value > 0 else _BLUE for value in shown])
    axes.axvline(0, color=MODEL, linewidth=0.8)
    axes.set_yticks(heights, [drawable(names[k], 40) for k in largest])
    axes.set_ylim(largest.size - 0.4, -0.6)
    axes.xaxis.set_major_locator(MaxNLocator(6))
    axes.xaxis.set_major_formatter(TICK_FORMAT)
    tidy(axes)
    figure.supxlabel(label)
    return figure
