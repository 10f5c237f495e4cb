"""A map on the cortex, on slices or as bars. NaN is outside the mask."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.cm import ScalarMappable
from matplotlib.colors import Normalize
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from svmclass.arrays import Floats
from svmclass.io.geometry import Geometry, Grayordinates, Surface, Volume
from svmclass.io.images import upright
from svmclass.report import cortex
from svmclass.report.canvas import MODEL, WIDTH, blank, drawable, tidy
from svmclass.report.maps import SourceMap
from svmclass.results import Analysis, CrossValidation
from svmclass.surface.mesh import FSAVERAGE_SIZES

MOST_BARS = 20
_SLICES_IN_ROW, _MOST_SLICES = 6, 12
_RED, _BLUE, _OUTSIDE = "#b2182b", "#2166ac", "#9a9a9a"
_SIDES = {"lh": "Left", "rh": "Right"}
_TICK_FORMAT = "{x:z.3g}"


class Drawing(ABC):
    """How one kind of map is shown."""

    unit = "features"
    shows_single_features = True

    def __init__(self, found: SourceMap) -> None:
        self.found = found

    def obstacle(self) -> str | None:
        """Why the map cannot be drawn, if it cannot."""
        return None if np.nan_to_num(self.found.flat).any() else "it is zero everywhere"

    def only(self, chosen: SourceMap) -> SourceMap:
        """The map with nothing shown but where ``chosen`` is true."""
        return self.found.combined(chosen, np.multiply)

    @abstractmethod
    def figure(self, label: str) -> Figure:
        """With ``label`` on its scale."""

    @abstractmethod
    def caption(self, analysis: Analysis, source: str) -> Iterator[str]:
        """Sentences on how to read the figure."""


class ColumnBars(Drawing):
    """A bar for each of the largest columns."""

    def only(self, chosen: SourceMap) -> SourceMap:
        """The other columns get no bar at all."""
        kept = np.flatnonzero(chosen.flat)
        return SourceMap({"": self.found.flat[kept]}, {}, tuple(self.found.names[k] for k in kept))

    def figure(self, label: str) -> Figure:
        """The largest first."""
        return _bars(self.found.names, self.found.flat, label)

    def caption(self, analysis: Analysis, source: str) -> Iterator[str]:
        """Which columns are shown."""
        yield "Columns are standardised."
        if isinstance(analysis, CrossValidation) and analysis.selection:
            yield "Those that the model did not select are included."
        if len(self.found.names) > MOST_BARS:
            yield f"The {MOST_BARS} largest of {len(self.found.names):,} are shown."


class _OfImages(Drawing):
    def __init__(self, found: SourceMap) -> None:
        super().__init__(found)
        self.geometry = next(iter(found.geometries.values()))
        self.unit = self.geometry.unit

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
            colours, ax=figure.axes, ticks=ticks, format=_TICK_FORMAT, label=label, **layout
        )
        return figure

    def caption(self, analysis: Analysis, source: str) -> Iterator[str]:
        if np.isnan(self.found.flat).any():
            yield "Dark grey is outside the mask, or the same in everyone."


class CortexViews(_OfImages):
    """Each hemisphere from both sides."""

    def _drawn(self) -> Floats:
        return np.concatenate([values[: cortex.VERTICES] for values in self.found.values.values()])

    def obstacle(self) -> str | None:
        """Only fsaverage's meshes are known."""
        for hemi, geometry in self.found.geometries.items():
            if geometry.size not in FSAVERAGE_SIZES:
                return f"its {geometry} are not those of an fsaverage surface"
            if not hemi:
                return "the names of the input files do not say which hemisphere they hold"
        too_fine = "none of its values lies on the coarser mesh that is drawn here"
        return super().obstacle() or (None if np.nan_to_num(self._drawn()).any() else too_fine)

    def figure(self, label: str) -> Figure:
        """On inflated fsaverage5."""
        return self._coloured(partial(_surfaces, self.found.values), self._drawn(), label)

    def caption(self, analysis: Analysis, source: str) -> Iterator[str]:
        """Which mesh is drawn, and whether that was a guess."""
        size, known = self.geometry.size, analysis.freesurfer
        part = f", which has {cortex.VERTICES:,} of each hemisphere's {size:,} vertices"
        yield f"Drawn on inflated fsaverage5{part if size > cortex.VERTICES else ''}."
        if not (
            known and source in known.measures and known.template.rstrip("3456") == "fsaverage"
        ):
            yield (
                "That the data are on fsaverage is inferred from their number of vertices; another "
                "mesh of that size would be drawn wrongly."
            )
        yield from super().caption(analysis, source)


class Slices(_OfImages):
    """Axial slices through a volume."""

    def figure(self, label: str) -> Figure:
        """Of the levels that are not empty."""
        return self._coloured(
            partial(_slices, self.found.flat, self.geometry), self.found.flat, label
        )

    def caption(self, analysis: Analysis, source: str) -> Iterator[str]:
        """Which side is which."""
        yield "Axial slices, with the subject's left on the left, as the images' header gives it."
        yield from super().caption(analysis, source)


class StructureBars(_OfImages):
    """The mean over each of CIFTI's structures."""

    shows_single_features = False

    def figure(self, label: str) -> Figure:
        """The largest first."""
        return _bars(*_structure_means(self.found.flat, self.geometry), label)

    def caption(self, analysis: Analysis, source: str) -> Iterator[str]:
        """Why there is no picture of the brain."""
        yield (
            "A CIFTI file holds no surface to draw on, so each bar is the mean over one structure, "
            f"in which opposite signs cancel; up to {MOST_BARS} are shown. Open the dscalar in "
            "maps/ in Connectome Workbench to see the map itself."
        )


_DRAWINGS: dict[type, Callable[[SourceMap], Drawing]] = {
    Surface: CortexViews,
    Volume: Slices,
    Grayordinates: StructureBars,
}


def drawing_of(found: SourceMap) -> Drawing:
    """The one for its geometry."""
    geometry = next(iter(found.geometries.values()), None)
    return _DRAWINGS.get(type(geometry), ColumnBars)(found)


def _surfaces(values: dict[str, Floats], colours: ScalarMappable) -> Figure:
    views = [(hemi, side) for hemi in values for side in ("lateral", "medial")]
    figure = blank(2.45 if len(views) == 4 else 3.4)
    for axes, (hemi, side) in zip(figure.subplots(1, len(views)), views, strict=True):
        view = cortex.view(hemi, side)
        seen = colours.to_rgba(view.sample(cortex.on_fsaverage5(values[hemi], hemi)))
        picture = np.ones((*view.covered.shape, 3))
        picture[view.covered] = seen[:, :3] * view.light[:, None]
        axes.imshow(picture.clip(0, 1), origin="lower")
        axes.set_title(f"{_SIDES[hemi]} {side}")
        axes.set_axis_off()
    return figure


def _slices(values: Floats, geometry: Geometry, colours: ScalarMappable) -> Figure:
    grid, affine = upright(values, geometry)
    across, along, _ = (
        slice(inside.min(), inside.max() + 1) for inside in np.nonzero(~np.isnan(grid))
    )
    filled = np.flatnonzero(np.nan_to_num(grid).any(axis=(0, 1)))
    levels = [part[part.size // 2] for part in np.array_split(filled, _MOST_SLICES) if part.size]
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
        axes.set_title(f"z = {affine[2] @ [*centre, level, 1]:z.0f} mm", pad=3)
        axes.set_axis_off()
        for x, side in ((0.03, "left"), (0.97, "right")) if position == 0 else ():
            axes.text(x, 0.97, side[0].upper(), ha=side, va="top", transform=axes.transAxes)
    return figure


def _structure_means(values: Floats, geometry: Geometry) -> tuple[tuple[str, ...], Floats]:
    names, means = [], []
    ends = np.cumsum([len(model.indices) for model in geometry.brain_models])
    for model, part in zip(geometry.brain_models, np.split(values, ends[:-1]), strict=True):
        if not np.isnan(part).all():
            name = model.structure.removeprefix("CIFTI_STRUCTURE_")
            names.append(name.replace("_", " ").capitalize())
            means.append(np.nanmean(part))
    return tuple(names), np.array(means)


def _bars(names: tuple[str, ...], values: Floats, label: str) -> Figure:
    largest = np.argsort(-np.abs(values), kind="stable")[:MOST_BARS]
    figure = blank(1.0 + 0.19 * largest.size)
    axes = figure.subplots()
    shown, heights = values[largest], np.arange(largest.size)
    axes.barh(heights, shown, color=[_RED if value > 0 else _BLUE for value in shown])
    axes.axvline(0, color=MODEL, linewidth=0.8)
    axes.set_yticks(heights, [drawable(names[k], 40) for k in largest])
    axes.set_ylim(largest.size - 0.4, -0.6)
    axes.xaxis.set_major_locator(MaxNLocator(6))
    axes.xaxis.set_major_formatter(_TICK_FORMAT)
    tidy(axes)
    figure.supxlabel(label)
    return figure
