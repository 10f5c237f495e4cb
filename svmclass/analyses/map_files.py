"""A value for each feature, as files in each source's own geometry."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from svmclass.arrays import Floats
from svmclass.data.cohort.label import Label
from svmclass.data.spaces.space import FeatureSpace
from svmclass.io.imaging.files import write_map
from svmclass.io.result_files import write_tsv
from svmclass.report.blocks import pair_folder
from svmclass.stats.metrics.multiclass import pair_names
from svmclass.svm.preprocessing.coding import TABLE_SOURCE

_COLUMN_NAMES = {"weights": "weight"}


def contrasts_of(label: Label) -> dict[str, str]:
    """The name and subfolder of each set of maps; both are empty where there is just one."""
    names = pair_names(label.names) if label.classes else []
    return {name: pair_folder(number, name) for number, name in enumerate(names, 1)} or {"": ""}


@dataclass(frozen=True)
class MapEntry:
    """One line of the manifest of a run's maps: what a map shows, and from that where it is.

    The writer and the report both make entries from the run's pairs and sources, so no file's
    name is ever taken apart.
    """

    name: str  # such as "pattern"
    pair_folder: str  # empty unless there are several classes
    source_folder: str  # empty unless there are several sources
    hemi: str = ""

    @property
    def _folders(self) -> tuple[str, ...]:
        return tuple(filter(None, (self.pair_folder, self.source_folder)))

    @property
    def _short_stem(self) -> str:
        return f"{self.hemi}.{self.name}" if self.hemi else self.name

    def stem_in(self, home: Path) -> Path:
        """Return the path to write it to under ``home``, without a suffix."""
        return map_path(home, self._short_stem, *self._folders)

    def files_among(self, files: Iterable[Path]) -> dict[str, Path]:
        """Return its file in each format by the suffix, from a node's or a results folder's."""
        found = {}
        for file in files:
            is_in_its_folder = file.parts[-1 - len(self._folders) : -1] == self._folders
            stems = [".".join([*self._folders, self._short_stem])]
            if is_in_its_folder:
                stems.append(self._short_stem)
            for stem in stems:
                if file.name.startswith(f"{stem}."):
                    found[file.name.removeprefix(stem)] = file
        return found


def write_maps(
    home: Path,
    subfolder: str,
    name: str,
    values: Floats,
    space: FeatureSpace,
    columns: Sequence[str] | None,
) -> list[Path]:
    """``values`` are of the image features and then of ``columns``, if they go so far."""
    is_p, files = "p" in name.split("_"), list[Path]()
    # A p-value of zero outside the mask would read as the strongest evidence on the map.
    outside, stored = float(is_p), _rounded_down(values) if is_p else values
    several = len(space.sources) + bool(columns) > 1
    for part, span in space.spans():
        whole = np.full(part.mask.size, outside, np.float32)
        whole[part.mask] = stored[span]
        stem = MapEntry(name, subfolder, part.source if several else "", part.hemi).stem_in(home)
        files += write_map(stem, whole, part.geometry, part.hemi, outside)
    if columns and values.size > space.size:
        cells = {"feature": columns, _COLUMN_NAMES.get(name, name): values[space.size :]}
        stem = MapEntry(name, subfolder, TABLE_SOURCE if several else "").stem_in(home)
        files.append(write_tsv(stem.with_name(f"{stem.name}.tsv"), cells))
    return files


def _rounded_down(p: Floats) -> Floats:
    """The float32 nearest to 0.05 is above it, and would fail the threshold that it met."""
    nearest = p.astype(np.float32)
    return np.where(nearest > p, np.nextafter(nearest, np.float32(0)), nearest)


def map_path(home: Path, name: str, *subfolders: str) -> Path:
    """The subfolders are in the name too, since Nipype's DataSink keeps none."""
    (folder := home.joinpath(*subfolders)).mkdir(parents=True, exist_ok=True)
    return folder / ".".join([*filter(None, subfolders), name])


def published_name(name: Path) -> Path:
    """Where a node's file goes in a results folder, in which a map's subfolders say enough."""
    return name.with_name(name.name.removeprefix("".join(f"{part}." for part in name.parts[1:-1])))
