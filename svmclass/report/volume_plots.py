"""Functions that plot a volume's map on slices of its anatomy, and in a glass brain."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.figure import Figure

from svmclass.arrays import Bools, Floats
from svmclass.report.anatomy import Anatomy
from svmclass.report.canvas import BLACK, GREY, WIDTH, new_figure

# A value is opaque from this share of the colour scale up. The anatomy shows through smaller ones.
OPAQUE_FROM = 0.6
_FINEST_MM = 1.0  # of the underlay's pixels
_AXIAL_FIRST = (2, 1, 0)
_MAX_ASPECT = 1.6  # of a panel's height to its width


def slices_figure(
    grid: Floats, outlined: Bools | None, anatomy: Anatomy, fades: bool, colours: ScalarMappable
) -> Figure:
    """Draw a row each of axial, coronal and sagittal slices through a map, on its underlay.

    Parameters
    ----------
    grid : array of three dimensions
        The upright map, with NaN outside the mask.
    outlined : bool array of that shape, or None
        The voxels to draw a line around.
    anatomy : Anatomy
    fades : bool
        Whether small values are transparent. If not, only zero is.
    colours : ScalarMappable
    """
    lengths = [span.stop - span.start for span in anatomy.box] * anatomy.voxel_size
    columns = max(map(len, anatomy.cuts))
    aspects = [lengths[_in_plane(axis)[1]] / lengths[_in_plane(axis)[0]] for axis in _AXIAL_FIRST]
    heights = np.clip(aspects, 1 / _MAX_ASPECT, _MAX_ASPECT) * min(WIDTH / columns, 1.5)
    figure = new_figure(1.5 + heights.sum())
    panels = figure.subplots(3, columns, squeeze=False, height_ratios=heights)
    for axis, row in zip(_AXIAL_FIRST, panels, strict=True):
        for axes in row:
            axes.set_axis_off()
        for axes, level in zip(row, anatomy.cuts[axis], strict=False):
            extent = _draw_underlay(axes, anatomy, axis, level)
            values = _slice_of(grid, anatomy, axis, level)
            _draw_values(axes, values, extent, fades, colours)
            if outlined is not None:
                _outline(axes, _slice_of(outlined, anatomy, axis, level), extent)
            title = f"{'xyz'[axis]} = {anatomy.millimetres(axis, level):z.0f}"
            # An oblique slice has no one coordinate.
            axes.set_title("Oblique" if anatomy.is_oblique else title, pad=3)
        # A letter between two slices could be read as either's, so they stand at the row's ends.
        _mark_sides(row[0], row[len(anatomy.cuts[axis]) - 1], "PA" if axis == 0 else "LR")
    return figure


def _in_plane(axis: int) -> tuple[int, int]:
    """Return the axes that run across and up a slice through this one."""
    across, up = sorted({0, 1, 2} - {axis})
    return across, up


def _slice_of(grid: np.ndarray, anatomy: Anatomy, axis: int, level: int) -> np.ndarray:
    """Return a slice of the anatomy's box as a picture, with its lowest row first."""
    index: list[slice | int] = list(anatomy.box)
    index[axis] = level
    return grid[tuple(index)].T


def _extent(anatomy: Anatomy, axis: int) -> tuple[float, float, float, float]:
    """Return the left, right, bottom and top of a slice through an axis, in mm."""
    ends: list[float] = []
    for own in _in_plane(axis):
        span = anatomy.box[own]
        start = anatomy.millimetres(own, span.start - 0.5)
        ends += [start, start + (span.stop - span.start) * anatomy.voxel_size[own]]
    left, right, bottom, top = ends
    return left, right, bottom, top


def _draw_underlay(
    axes: Axes, anatomy: Anatomy, axis: int, level: int
) -> tuple[float, float, float, float]:
    """Draw one slice of the underlay, finer than the voxels. Return its extent."""
    steps = np.ceil(anatomy.voxel_size / _FINEST_MM) if anatomy.is_template else np.ones(3)
    positions = [
        span.start - 0.5 + (np.arange(step * (span.stop - span.start)) + 0.5) / step
        for span, step in zip(anatomy.box, steps, strict=True)
    ]
    positions[axis] = np.array([level], float)
    greys = anatomy.greys_at(np.array(np.meshgrid(*positions, indexing="ij"))).squeeze(axis).T
    extent = _extent(anatomy, axis)
    axes.imshow(
        greys, "gray", vmin=0, vmax=1, origin="lower", extent=extent, interpolation="bilinear"
    )
    return extent


def _draw_values(
    axes: Axes,
    values: Floats,
    extent: tuple[float, float, float, float],
    fades: bool,
    colours: ScalarMappable,
) -> None:
    sizes = np.abs(np.nan_to_num(values))
    picture = colours.to_rgba(np.nan_to_num(values))
    picture[..., 3] = (
        np.minimum(sizes / (OPAQUE_FROM * colours.get_clim()[1]), 1) if fades else sizes > 0
    )
    axes.imshow(picture, origin="lower", extent=extent, interpolation="nearest")


def _outline(axes: Axes, inside: Bools, extent: tuple[float, float, float, float]) -> None:
    """Draw a line around the true pixels of a picture, along the pixels' edges."""
    across = np.linspace(*extent[:2], inside.shape[1] + 1)
    up = np.linspace(*extent[2:], inside.shape[0] + 1)
    rows, columns = np.nonzero(np.diff(np.pad(inside, ((0, 0), (1, 1))), axis=1))
    axes.vlines(across[columns], up[rows], up[rows + 1], color="black", linewidth=0.6)
    rows, columns = np.nonzero(np.diff(np.pad(inside, ((1, 1), (0, 0))), axis=0))
    axes.hlines(up[rows], across[columns], across[columns + 1], color="black", linewidth=0.6)


def _mark_sides(first: Axes, last: Axes, letters: str) -> None:
    """Write one letter at the left of the first panel, and the other at the right of the last."""
    first.text(0, 1, letters[0], ha="left", va="top", color=BLACK, transform=first.transAxes)
    last.text(1, 1, letters[1], ha="right", va="top", color=BLACK, transform=last.transAxes)


def glass_figure(grid: Floats, anatomy: Anatomy, colours: ScalarMappable) -> Figure:
    """Draw the largest value along each line of sight through an upright map.

    The views are of the left half from the left, from behind, of the right half from the right, and
    from above.
    """
    box = grid[anatomy.box]
    x = np.array([anatomy.millimetres(0, level) for level in range(len(grid))])[anatomy.box[0]]
    is_left = x < (0 if x[0] < 0 < x[-1] else x.mean())
    views = (
        ("Left", 0, box[is_left], "AP"),
        ("From behind", 1, box, "LR"),
        ("Right", 0, box[~is_left], "PA"),
        ("From above", 2, box, "LR"),
    )
    figure = new_figure(2.9)
    panels = figure.subplots(1, len(views), gridspec_kw={"wspace": 0.12})
    for axes, (title, axis, part, sides) in zip(panels, views, strict=True):
        extent = _extent(anatomy, axis)
        values = np.nan_to_num(part)
        highest = values.max(axis=axis, initial=0)
        lowest = values.min(axis=axis, initial=0)
        _draw_values(axes, np.where(highest >= -lowest, highest, lowest).T, extent, False, colours)
        if anatomy.is_template and not anatomy.is_oblique:
            from nilearn.plotting.glass_brain import plot_brain_schematics  # a slow import

            plot_brain_schematics(axes, "xyz"[axis], alpha=0.6, linewidth=0.7, clip_on=False)
            axes.autoscale()
        else:
            _outline(axes, np.asarray((~np.isnan(box)).any(axis=axis)).T, extent)
            for lines in axes.collections:
                lines.set(color=GREY, clip_on=False)
        if sides == "AP":
            axes.invert_xaxis()
        axes.set_aspect("equal", adjustable="datalim")  # The panels fill one height.
        axes.set_title(title)
        axes.set_axis_off()
        _mark_sides(axes, axes, sides)
    return figure
