"""The map files of a run, read back and sorted by source."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Self

import numpy as np

from svmclass.arrays import Floats
from svmclass.io.geometry import HEMISPHERES, Geometry
from svmclass.io.images import read_map
from svmclass.io.meshes import Sheet
from svmclass.io.results import as_numbers, read_tsv
from svmclass.kernels.coding import TABLE_SOURCE

# A map is written in several formats, of which the first found here is read.
_SUFFIXES = (".tsv", ".csv", ".txt", "scalar.nii", ".pconn.nii", ".mgh", ".func.gii", ".nii.gz")


@dataclass(frozen=True)
class SourceMap:
    """One map of one source of features."""

    values: dict[str, Floats]  # by hemisphere: "lh", "rh" or ""
    geometries: dict[str, Geometry]  # empty for table columns
    names: tuple[str, ...] = ()  # of table columns
    sheets: dict[str, list[Sheet]] = field(default_factory=dict)  # meshes to draw it on
    outlined: dict[str, Floats] | None = None  # 1 where it is
    is_on_fsaverage: bool = True  # if it has as many vertices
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


def read_maps(files: Sequence[Path], name: str, sources: Sequence[str]) -> dict[str, SourceMap]:
    """The maps called ``name``. Where there are several sources, each has its own folder."""
    found: dict[str, dict[str, Path]] = {}
    for suffix in (f"{name}.gii", *_SUFFIXES):  # the first holds its mesh
        for file in files:
            if file.name.endswith(suffix) and name in file.name.split(".")[-3:]:
                hemi = file.name.rpartition(f".{name}.")[0].rpartition(".")[2]
                source = sources[0] if len(sources) == 1 else file.parent.name
                found.setdefault(source, {}).setdefault(hemi * (hemi in HEMISPHERES), file)
    order = {source: position for position, source in enumerate(sources)}
    ranked = sorted(found, key=lambda source: order.get(source, len(order)))
    return {source: _read(source, found[source]) for source in ranked}


def _read(source: str, files: dict[str, Path]) -> SourceMap:
    values, geometries = {}, {}
    for hemi, file in sorted(files.items()):
        if source == TABLE_SOURCE:
            names, cells = read_tsv(file).values()
            return SourceMap({"": as_numbers(cells)}, {}, tuple(names))
        image, values[hemi] = read_map(file)
        geometries[hemi] = image.geometry
    return SourceMap(values, geometries)
