"""A value for each feature, as files in each source's own geometry."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from svmclass.arrays import Floats
from svmclass.io.images import write_map
from svmclass.io.model import Label
from svmclass.io.results import write_tsv
from svmclass.io.space import FeatureSpace
from svmclass.kernels.coding import TABLE_SOURCE
from svmclass.metrics.classes import pair_names
from svmclass.report.blocks import pair_folder

_COLUMN_NAMES = {"weights": "weight"}


def contrasts_of(label: Label) -> dict[str, str]:
    """The name and subfolder of each set of maps; both are empty where there is just one."""
    names = pair_names(label.names) if label.classes else []
    return {name: pair_folder(number, name) for number, name in enumerate(names, 1)} or {"": ""}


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
        stem = map_path(home, f"{part.hemi}.{name}".lstrip("."), subfolder, part.source * several)
        files += write_map(stem, whole, part.geometry, part.hemi, outside)
    if columns and values.size > space.size:
        cells = {"feature": columns, _COLUMN_NAMES.get(name, name): values[space.size :]}
        files.append(
            write_tsv(map_path(home, f"{name}.tsv", subfolder, TABLE_SOURCE * several), cells)
        )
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
