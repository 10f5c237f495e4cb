"""The map files of a run, read back and sorted by source."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Self

import numpy as np

from svmclass.arrays import Floats
from svmclass.data.spaces.meshes import Sheet
from svmclass.data.spaces.space import FreeSurferSettings
from svmclass.io.imaging.files import read_map
from svmclass.io.imaging.geometry import Geometry
from svmclass.io.result_files import as_numbers, read_tsv
from svmclass.svm.preprocessing.coding import TABLE_SOURCE


@dataclass(frozen=True)
class SourceMap:
    """One map of one source of features."""

    values: dict[str, Floats]  # by hemisphere: "lh", "rh" or ""
    geometries: dict[str, Geometry]  # empty for table columns
    names: tuple[str, ...] = ()  # of table columns
    sheets: dict[str, list[Sheet]] = field(default_factory=dict)  # meshes to draw it on
    outlined: dict[str, Floats] | None = None  # 1 where it is
    is_on_fsaverage: bool = True  # if it has as many vertices
    freesurfer: FreeSurferSettings | None = None  # how the run read any subjects folder
    has_unselected: bool = False  # whether the model left out some of these columns
    blank: str = "outside the mask, or the same in everyone"  # what NaN stands for

    @property
    def flat(self) -> Floats:
        """The hemispheres end to end."""
        return np.concatenate(list(self.values.values()))

    def combined(self, other: Self, combine: Callable[[Floats, Floats], Floats]) -> Self:
        """With another map of the same source, hemisphere by hemisphere."""
        values = {hemi: combine(mine, other.values[hemi]) for hemi, mine in self.values.items()}
        return replace(self, values=values)

    def masked_as(self, pattern: Self) -> Self:
        """With NaN where that map of an image is exactly zero, as it is outside the mask."""
        if self.names:
            return self
        return self.combined(pattern, lambda mine, other: np.where(other == 0, np.nan, mine))


def read_source_map(source: str, files: dict[str, Path]) -> SourceMap:
    """Read one map of one source, from its file for each hemisphere or its only file."""
    values, geometries = {}, {}
    for hemi, file in sorted(files.items()):
        if source == TABLE_SOURCE:
            names, cells = read_tsv(file).values()
            return SourceMap({"": as_numbers(cells)}, {}, tuple(names))
        image, values[hemi] = read_map(file)
        geometries[hemi] = image.geometry
    return SourceMap(values, geometries)
