"""A run's maps as objects of nibabel, nilearn and pandas, and its viewer for a notebook."""

from collections.abc import Iterator, Sequence
from html import escape
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from svmclass.analyses.explain.run import subject_folder
from svmclass.analyses.map_files import outside_value
from svmclass.analyses.report_files import MAP_NAMES
from svmclass.analyses.run_maps import RunMaps
from svmclass.arrays import Floats
from svmclass.data.spaces.mesh import Mesh
from svmclass.io.imaging.files import in_memory
from svmclass.io.imaging.geometry import SIDES, Grayordinates, Surface, Volume
from svmclass.io.imaging.networks import Edges
from svmclass.report.maps import SourceMap
from svmclass.targets.registry import text_of

_CONTRIBUTION = "contribution"
_VIEWER_HEIGHT = 600  # in pixels


def maps_by_name(maps: RunMaps, ids: Sequence[str]) -> dict[str, Any]:
    """Return every map by name, under its source and pair of classes if there are several.

    Under the name of the contributions, each subject's map is by its ID.
    """
    has_several_sources = len(maps.result.analysis.features) > 1
    found: dict[str, Any] = {}
    for name, folder, keys in _places(maps, ids):
        for source, source_map in maps.read(name, folder).items():
            *outer, last = filter(None, (source if has_several_sources else "", *keys))
            home = found
            for key in outer:
                home = home.setdefault(key, {})
            home[last] = _as_object(source_map, name, maps.files_of(name, folder)[source])
    return found


def _places(maps: RunMaps, ids: Sequence[str]) -> Iterator[tuple[str, str, tuple[str, ...]]]:
    """Yield each name and subfolder that a map can have, with the keys that are to lead to it."""
    contrasts = text_of(maps.result.cohort).words.contrasts
    for name in MAP_NAMES:
        if name == _CONTRIBUTION:
            explained = ids if maps.has("contribution_files") else ()
            for (row, subject), pair in product(enumerate(explained), contrasts):
                yield name, subject_folder(row, subject, pair.folder), (pair.title, name, subject)
        elif any(maps.files_of(name, pair.folder) for pair in contrasts):
            yield from ((name, pair.folder, (pair.title, name)) for pair in contrasts)
        else:
            yield name, "", (name,)


def _as_object(source_map: SourceMap, name: str, files: dict[str, Path]) -> Any:
    """Return a map as a data frame, a nilearn surface image or nibabel images."""
    if source_map.names:
        return pd.DataFrame({name: source_map.flat}, pd.Index(source_map.names, name="feature"))
    geometry = next(iter(source_map.geometries.values()))
    sheets = list(source_map.all_sheets())
    if isinstance(geometry, Surface) and sheets:
        return _surface_image(
            {
                sheet.hemi: (sheet.mesh, sheet.on_mesh(source_map.values[key]))
                for key, sheet, _ in sheets
            }
        )
    objects = {}
    for key, own in source_map.geometries.items():
        values = source_map.values[key]
        if isinstance(own, Surface | Volume | Grayordinates):
            objects[key] = in_memory(files[key])
        elif isinstance(own, Edges):
            objects[key] = pd.DataFrame(
                own.as_stored(values, outside_value(name)), list(own.names), list(own.names)
            )
        else:
            objects[key] = pd.DataFrame({name: values}, pd.Index(own.names, name="feature"))
    return objects if len(objects) > 1 else next(iter(objects.values()))


def _surface_image(hemispheres: dict[str, tuple[Mesh, Floats]]) -> Any:
    from nilearn.surface import InMemoryMesh, SurfaceImage

    meshes = {
        SIDES[hemi]: InMemoryMesh(mesh.vertices, mesh.faces)
        for hemi, (mesh, _) in hemispheres.items()
    }
    data = {SIDES[hemi]: values.astype(np.float32) for hemi, (_, values) in hemispheres.items()}
    return SurfaceImage(meshes, data)


class MapView:
    """A run's interactive viewer, which a notebook shows. ``html`` is a whole page with it."""

    def __init__(self, html: str) -> None:
        self.html = html

    def _repr_html_(self) -> str:
        return (
            f'<iframe srcdoc="{escape(self.html)}" sandbox="allow-scripts" title="Maps" '
            f'width="100%" height="{_VIEWER_HEIGHT}" style="border: 0"></iframe>'
        )
