"""What the readers and writers ask of an image format."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from pathlib import Path
from typing import Any, ClassVar

import nibabel as nib

from svmclass.arrays import Floats
from svmclass.io.imaging.geometry import Geometry, Image

HOLDS_A_MESH = "holds a mesh, and no value for each vertex. Give the map that lies on it."


class Format(ABC):
    """One format. To add another, subclass this and put it in `FORMATS`."""

    name: ClassVar[str]  # as geometries and saved models record it
    suffixes: ClassVar[tuple[str, ...]] = ()
    image_class: ClassVar[Any] = ()  # nibabel's

    def claims(self, path: Path) -> bool:
        """Whether the file is of this format, if no earlier format claims it."""
        return path.name.lower().endswith(self.suffixes)

    def with_markers(self, na: Sequence[str]) -> "Format":
        """Return the format that takes these for missing values too. Only text has markers."""
        return self

    def open(self, path: Path) -> Image:
        """Read the header, and as little else as the format allows."""
        return self.wrap(nib.load(path))

    @abstractmethod
    def wrap(self, image: Any) -> Image:
        """From one of nibabel's images."""

    @abstractmethod
    def write(self, stem: Path, values: Floats, geometry: Geometry, hemi: str) -> list[Path]:
        """Write one map of float32, and return its files."""

    def files(self, path: Path) -> list[Path]:
        """The file, with any others that reading it opens."""
        return [path]

    def region_names(self, path: Path) -> dict[int, str]:
        """Those of an atlas, where the format has a place for them."""
        return {}


def beside(stem: Path, suffix: str) -> Path:
    """Unlike ``with_suffix``, this keeps the dots of ``lh.pattern``."""
    return stem.with_name(stem.name + suffix)


class UnsupportedError(Exception):
    """A whole file that holds something else. Its message completes a sentence about the file."""
