"""A map over one source of features, read back from a run's files to be drawn."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Self

import numpy as np

from svmclass.arrays import Floats
from svmclass.data.spaces.meshes import Sheet
from svmclass.data.spaces.space import FreeSurferSettings
from svmclass.data.spaces.templates import fsaverage_white
from svmclass.io.imaging.files import read_map
from svmclass.io.imaging.geometry import FSAVERAGE_SIZES, Geometry, Surface
from svmclass.io.result_files import as_numbers, read_tsv
from svmclass.report.anatomy import Anatomy
from svmclass.report.style import Style
from svmclass.svm.preprocessing.coding import TABLE_SOURCE


@dataclass(frozen=True)
class SourceMap:
    """A value for each feature of one source, such as its weights, with what drawing them needs.

    Each dictionary has the key "lh" or "rh" for a hemisphere's file, or "" for any other file.

    Attributes
    ----------
    values : dict of str to array of shape (n_features,)
        The map in each file.
    geometries : dict of str to Geometry
        Each file's layout. It is empty if the features are columns of a table.
    names : tuple of str
        The features' names, if they are columns of a table.
    sheets : dict of str to list of Sheet
        Any meshes to draw each file on.
    outlined : dict of str to array of shape (n_features,), or None
        1 at the features to draw a line around, and 0 elsewhere.
    is_on_fsaverage : bool
        Whether a surface that has as many vertices as an fsaverage may be taken to be one.
    freesurfer : FreeSurferSettings or None
        How the run read any FreeSurfer subjects folder.
    has_unselected : bool
        Whether the model left out some of these columns.
    nan_meaning : str
        What the caption says that NaN stands for.
    anatomy : Anatomy or None
        What a volume is drawn on.
    is_thresholded : bool
        Whether the features that are not to be coloured have been set to zero.
    style : Style
    """

    values: dict[str, Floats]
    geometries: dict[str, Geometry]
    names: tuple[str, ...] = ()
    sheets: dict[str, list[Sheet]] = field(default_factory=dict)
    outlined: dict[str, Floats] | None = None
    is_on_fsaverage: bool = True
    freesurfer: FreeSurferSettings | None = None
    has_unselected: bool = False
    nan_meaning: str = "outside the mask, or the same in everyone"
    anatomy: Anatomy | None = None
    is_thresholded: bool = False
    style: Style = field(default_factory=Style)

    @property
    def flat(self) -> Floats:
        """All of the map's values in one array, with the hemispheres end to end."""
        return np.concatenate(list(self.values.values()))

    def all_sheets(self) -> Iterator[tuple[str, Sheet, bool]]:
        """Yield each hemisphere that has a mesh: its key, its sheet, and if that is fsaverage's."""
        for key, geometry in self.geometries.items():
            sheets = self.sheets.get(key, [])
            yield from ((key, sheet, False) for sheet in sheets if sheet.hemi)
            is_fsaverage = isinstance(geometry, Surface) and geometry.size in FSAVERAGE_SIZES
            if key and is_fsaverage and self.is_on_fsaverage and not sheets:
                vertices = np.arange(geometry.size)
                yield key, Sheet(key, fsaverage_white(geometry.size, key), vertices, vertices), True

    def transformed(self, transform: Callable[[Floats], Floats]) -> Self:
        """Return a copy of the map with a function applied to each hemisphere's values."""
        return replace(self, values={hemi: transform(part) for hemi, part in self.values.items()})

    def combined(self, other: Self, combine: Callable[[Floats, Floats], Floats]) -> Self:
        """Return a copy of the map with ``combine(values, other's values)`` in each hemisphere."""
        values = {hemi: combine(part, other.values[hemi]) for hemi, part in self.values.items()}
        return replace(self, values=values)

    def masked_as(self, reference: Self) -> Self:
        """Return a copy of the map with NaN wherever the map ``reference`` is exactly zero.

        An image's map is written with zeros outside the mask. Columns of a table have no mask, so
        their map is returned unchanged.
        """
        if self.names:
            return self
        return self.combined(reference, lambda values, mask: np.where(mask == 0, np.nan, values))


def read_source_map(source: str, files: dict[str, Path]) -> SourceMap:
    """Read one map of one source, from its file for each hemisphere or its only file."""
    values = {}
    geometries = {}
    for hemi, file in sorted(files.items()):
        if source == TABLE_SOURCE:
            names, cells = read_tsv(file).values()
            return SourceMap({"": as_numbers(cells)}, {}, tuple(names))
        image, values[hemi] = read_map(file)
        geometries[hemi] = image.geometry
    return SourceMap(values, geometries)
