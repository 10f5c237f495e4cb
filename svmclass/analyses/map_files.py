"""Writing a value for each feature as map files, in each source's own format and geometry."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from svmclass.arrays import Floats
from svmclass.data.cohort.label import Label
from svmclass.data.spaces.space import FeatureSpace
from svmclass.io.file_names import pair_folder
from svmclass.io.imaging.files import write_map
from svmclass.io.result_files import write_tsv
from svmclass.stats.metrics.multiclass import pair_names
from svmclass.svm.preprocessing.coding import TABLE_SOURCE

# The heading of a map's values in the TSV of table columns, where it is not the map's own name.
_COLUMN_NAMES = {"weights": "weight"}


def contrast_folders(label: Label) -> dict[str, str]:
    """Return the subfolder of each set of maps, by the name of its pair of classes.

    A multiclass target has one set for each pair. Any other target has a single set, whose name and
    subfolder are both empty.
    """
    names = pair_names(label.names) if label.classes else []
    if not names:
        return {"": ""}
    return {name: pair_folder(number, name) for number, name in enumerate(names, 1)}


@dataclass(frozen=True)
class MapEntry:
    """The identity of one map of a run, from which the path of its file follows.

    The writer and the report both make entries from the run's pairs of classes and its sources, so
    no file's name is ever taken apart.

    Attributes
    ----------
    name : str
        What the map shows, such as "pattern".
    pair_folder : str
        The subfolder of its pair of classes. It is empty unless the target is multiclass.
    source_folder : str
        The subfolder of its source. It is empty unless there are several sources.
    hemi : str
        The hemisphere of a surface map, or empty.
    """

    name: str
    pair_folder: str
    source_folder: str
    hemi: str = ""

    @property
    def _folders(self) -> tuple[str, ...]:
        return tuple(filter(None, (self.pair_folder, self.source_folder)))

    @property
    def _short_stem(self) -> str:
        return f"{self.hemi}.{self.name}" if self.hemi else self.name

    def stem_in(self, home: Path) -> Path:
        """Return the map's path under the folder ``home``, without a suffix."""
        return map_path(home, self._short_stem, *self._folders)

    def files_among(self, files: Iterable[Path]) -> dict[str, Path]:
        """Return this map's files, by their suffix, from a node's or a results folder's files."""
        by_suffix = {}
        for file in files:
            is_in_its_folder = file.parts[-1 - len(self._folders) : -1] == self._folders
            stems = [".".join([*self._folders, self._short_stem])]
            if is_in_its_folder:
                stems.append(self._short_stem)
            for stem in stems:
                if file.name.startswith(f"{stem}."):
                    by_suffix[file.name.removeprefix(stem)] = file
        return by_suffix


def write_maps(
    home: Path,
    subfolder: str,
    name: str,
    values: Floats,
    space: FeatureSpace,
    columns: Sequence[str] | None,
) -> list[Path]:
    """Write one value per feature as an image for each source, and a TSV for the table columns.

    Parameters
    ----------
    home : Path
        The folder of all the maps.
    subfolder : str
        The folder of this set of maps within ``home``, or empty.
    name : str
        What the map shows. A name with the word "p", such as "difference_p_fwe", marks p-values.
    values : ndarray of shape (n_image_features,) or (n_image_features + n_columns,)
        The values of the image features, followed by those of any table columns.
    space : FeatureSpace
        The masks and geometry of the image features.
    columns : sequence of str, or None
        The names of the table columns.

    Returns
    -------
    list of Path
        The files that were written.
    """
    outside = outside_value(name)
    stored = _rounded_down(values) if _holds_p_values(name) else values
    n_sources = len(space.sources) + (1 if columns else 0)

    files: list[Path] = []
    for part, span in space.spans():
        unmasked = np.full(part.mask.size, outside, np.float32)
        unmasked[part.mask] = stored[span]
        entry = MapEntry(name, subfolder, part.source if n_sources > 1 else "", part.hemi)
        written = write_map(entry.stem_in(home), unmasked, part.geometry, part.hemi, outside)
        files += map(_apart_from_tables, written)
    if columns and values.size > space.size:
        cells = {"feature": columns, _COLUMN_NAMES.get(name, name): values[space.size :]}
        stem = MapEntry(name, subfolder, TABLE_SOURCE if n_sources > 1 else "").stem_in(home)
        files.append(write_tsv(stem.with_name(f"{stem.name}.tsv"), cells))
    return files


def outside_value(name: str) -> float:
    """Return the value that the map of this name has outside the mask."""
    # A p-value of zero there would read as the strongest evidence on the map.
    return 1.0 if _holds_p_values(name) else 0.0


def _holds_p_values(name: str) -> bool:
    return "p" in name.split("_")


def _apart_from_tables(file: Path) -> Path:
    """Rename a matrix of cluster numbers in TSV, whose name the table of clusters has."""
    if file.name.endswith("clusters.tsv"):
        return file.rename(file.with_suffix(".matrix.tsv"))
    return file


def _rounded_down(p: Floats) -> Floats:
    """Return p-values as float32, never rounding up.

    The float32 nearest to 0.05 is above it, and would fail the threshold that the p-value met.
    """
    nearest = p.astype(np.float32)
    return np.where(nearest > p, np.nextafter(nearest, np.float32(0)), nearest)


def map_path(home: Path, name: str, *subfolders: str) -> Path:
    """Create the subfolders under ``home``, and return the path for a file there.

    The file's name is prefixed with the subfolders too, since Nipype's DataSink does not keep them.
    """
    folder = home.joinpath(*subfolders)
    folder.mkdir(parents=True, exist_ok=True)
    return folder / ".".join([*filter(None, subfolders), name])


def published_name(name: Path) -> Path:
    """Return a file's relative path in a results folder, without the prefix of `map_path`.

    A results folder keeps a map's subfolders, so the file's name need not repeat them.
    """
    prefix = "".join(f"{subfolder}." for subfolder in name.parts[1:-1])
    return name.with_name(name.name.removeprefix(prefix))
