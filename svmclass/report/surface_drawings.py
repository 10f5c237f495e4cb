"""The ways to show a map on the cortex."""

from collections.abc import Iterator
from functools import partial

import numpy as np
from matplotlib.figure import Figure
from typing_extensions import override

from svmclass.arrays import Floats
from svmclass.data.spaces.mesh import Mesh
from svmclass.data.spaces.templates import fsaverage5, in_fsaverage
from svmclass.io.imaging.geometry import FSAVERAGE_SIZES
from svmclass.options.spelling import option
from svmclass.report import cortex
from svmclass.report.cortex import FSAVERAGE5_VERTICES
from svmclass.report.drawing import ImageDrawing
from svmclass.report.map_plots import Hemisphere, cortex_figure
from svmclass.report.viewer import Scene, ShownSheet, SurfaceScene


class FsaverageViews(ImageDrawing):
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


class MeshViews(ImageDrawing):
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
