"""Where an image's values lie: on a surface, in a grid, or on CIFTI's brain models."""

import math
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import ClassVar

import numpy as np
from typing_extensions import override

from svmclass.arrays import Floats, Ints
from svmclass.errors import InputError

HEMISPHERES = ("lh", "rh")

# The vertices of fsaverage3 to fsaverage.
FSAVERAGE_SIZES = (642, 2562, 10242, 40962, 163842)
CORTEX = {"CIFTI_STRUCTURE_CORTEX_LEFT": "lh", "CIFTI_STRUCTURE_CORTEX_RIGHT": "rh"}
_HEMISPHERE_IN_NAME = re.compile(r"(?<![A-Za-z])([lr])h(?![A-Za-z])|(?:hemi-|\.)([LR])(?=[._])")
# In a subject's file these could be part of an ID.
_SIDE_IN_NAME = re.compile(r"(?<![A-Za-z])(?:([LR])H?|(?i:(l)eft|(r)ight))(?![A-Za-z\d])")

_KINDS: dict[str, type["Geometry"]] = {}


@dataclass(frozen=True)
class BrainModel:
    """One structure of a CIFTI file."""

    structure: str
    indices: Ints  # vertices (n,), or voxels (n, 3)
    n_vertices: int  # of the whole surface; 0 for voxels

    @property
    def name(self) -> str:
        """Such as "Thalamus right"."""
        return self.structure.removeprefix("CIFTI_STRUCTURE_").replace("_", " ").capitalize()


@dataclass(frozen=True)
class Geometry:
    """Where each of an image's values lies. Each kind is a subclass."""

    format: str  # the name of the file's `Format`
    shape: tuple[int, ...]  # flattened in Fortran order
    affine: Floats | None = None
    space_code: int = 2  # NIfTI's name for the affine's space; 0 where the file has no orientation
    brain_models: tuple[BrainModel, ...] = ()
    volume_shape: tuple[int, ...] = ()  # of the brain models' voxels
    names: tuple[str, ...] = ()  # of parcels or nodes
    # What a map needs to be written as the input was, such as its mesh. A model does not keep it.
    scaffold: tuple[np.ndarray, ...] = ()
    kind: str = field(default="", init=False)

    unit: ClassVar[str]  # what its values belong to, in the plural
    portable: ClassVar[tuple[str, ...]] = ()  # formats that every map is written in too

    @override
    def __init_subclass__(cls) -> None:
        _KINDS[getattr(cls.kind, "default", cls.kind)] = cls

    @classmethod
    def of_kind(cls, kind: str) -> type["Geometry"]:
        """The subclass that a saved file names."""
        return _KINDS[kind]

    @property
    def size(self) -> int:
        """The number of values."""
        return math.prod(self.shape)

    @override
    def __str__(self) -> str:
        return f"{self.size:,} {self.unit}"

    def difference_from(self, other: "Geometry") -> str | None:
        """Why values of the two cannot be compared place by place, if they cannot."""
        return f"has {self}, not {other}" if str(self) != str(other) else None

    def aligned(
        self, values: Floats, source: "Geometry", path: Path, warnings: list[str]
    ) -> Floats:
        """The values of the mask or atlas at ``path``, which lie on ``source``, in this order."""
        if (conformed := self.conformed(values, source)) is not None:
            return conformed
        if difference := source.difference_from(self):
            raise InputError(f"{path} {difference}, unlike the images. Resample it to their space.")
        return values

    def conformed(self, values: Floats, source: "Geometry") -> Floats | None:
        """A subject's values on ``source`` in this order, if names say where each belongs."""
        return None

    def as_stored(self, values: Floats, outside: float) -> Floats:
        """A map as its file holds it, with ``outside`` wherever there is no feature."""
        return values

    def feature_names(self) -> list[str]:
        """Empty, unless each value has a name."""
        return []

    def vertices(self) -> tuple[np.ndarray, Ints] | None:
        """If any values are a mesh's: each one's hemisphere where it says, and its vertex or -1."""
        return None

    def _shift_from(self, other: "Geometry") -> str | None:
        if self.affine is None or other.affine is None:
            return None
        shift = np.abs(self.affine - other.affine).max()
        return (
            None if shift < 1e-3 else f"has another affine (entries differ by up to {shift:.3g} mm)"
        )


@dataclass(frozen=True)
class Surface(Geometry):
    """The vertices of a mesh, which a file may fold into a grid."""

    kind: str = field(default="surface", init=False)
    unit, portable = "vertices", ("mgh", "gifti")

    @override
    def vertices(self) -> tuple[np.ndarray, Ints]:
        """In the file's order."""
        return np.full(self.size, ""), np.arange(self.size)


@dataclass(frozen=True)
class Volume(Geometry):
    """A grid of voxels."""

    kind: str = field(default="volume", init=False)
    unit, portable = "voxels", ("nifti",)

    @override
    def __str__(self) -> str:
        return f"a grid of {' x '.join(map(str, self.shape))} voxels"

    @override
    def difference_from(self, other: Geometry) -> str | None:
        """The affine must agree too."""
        return super().difference_from(other) or self._shift_from(other)

    @override
    def aligned(self, values: Floats, source: Geometry, path: Path, warnings: list[str]) -> Floats:
        """Where either has no orientation, voxels of one size are matched as they come."""
        if source.difference_from(self) and 0 in (source.space_code, self.space_code):
            sizes = [
                np.linalg.norm(one.affine[:3, :3], axis=0)
                for one in (source, self)
                if one.affine is not None
            ]
            if np.allclose(sizes[0], sizes[-1], atol=1e-3):
                source = replace(source, affine=None)
                warnings.append(
                    f"{path.name} or the images store no orientation, so they are matched voxel "
                    "by voxel. Check that left and right agree."
                )
        return super().aligned(values, source, path, warnings)


@dataclass(frozen=True)
class Grayordinates(Geometry):
    """The vertices and voxels of CIFTI's brain models."""

    kind: str = field(default="grayordinates", init=False)
    unit = "grayordinates"

    @override
    def vertices(self) -> tuple[np.ndarray, Ints]:
        """Those of the cortex."""
        models = self.brain_models
        hemis = [CORTEX.get(model.structure, "") for model in models]
        own = [m.indices if m.n_vertices else np.full(len(m.indices), -1) for m in models]
        return np.repeat(hemis, list(map(len, own))), np.concatenate(own)

    def _places(self) -> list[tuple[object, ...]]:
        return [
            (model.structure, model.n_vertices, *index)
            for model in self.brain_models
            for index in model.indices.reshape(len(model.indices), -1).tolist()
        ]

    @override
    def difference_from(self, other: Geometry) -> str | None:
        """The brain models must agree too."""
        are_alike = len(self.brain_models) == len(other.brain_models) and all(
            (mine.structure, mine.n_vertices) == (theirs.structure, theirs.n_vertices)
            and np.array_equal(mine.indices, theirs.indices)
            for mine, theirs in zip(self.brain_models, other.brain_models, strict=True)
        )
        unlike = None if are_alike else "has other brain models"
        return super().difference_from(other) or unlike or self._shift_from(other)

    @override
    def aligned(self, values: Floats, source: Geometry, path: Path, warnings: list[str]) -> Floats:
        """Place by place, since atlases often keep the medial wall or lack the subcortex."""
        if not isinstance(source, Grayordinates):
            return super().aligned(values, source, path, warnings)
        value_at, needed = dict(zip(source._places(), values.tolist(), strict=True)), self._places()
        meshes = {model.structure: model.n_vertices for model in self.brain_models}
        other_mesh = any(
            meshes.get(m.structure, m.n_vertices) != m.n_vertices for m in source.brain_models
        )
        if other_mesh or self._shift_from(source) or value_at.keys().isdisjoint(needed):
            raise InputError(
                f"{path} has other brain models than the images. Resample it to theirs."
            )
        return np.array([value_at.get(place, 0.0) for place in needed])


@dataclass(frozen=True)
class Image:
    """An opened file. ``read`` yields the flat frames asked for, which must be in rising order."""

    geometry: Geometry
    n_frames: int
    read: Callable[[Sequence[int]], Iterator[Floats]]
    hemi: str = ""  # where the file itself says


def hemisphere_in_name(path: Path | str, *, is_shared: bool = False) -> str:
    """Either hemisphere's short name, or nothing where the file's name gives neither or both.

    A file that all subjects share, such as a mask, may also say L, LH or left anywhere.
    """
    matches = _HEMISPHERE_IN_NAME.findall(name := Path(path).name)
    found = {"".join(match).lower() for match in matches or _SIDE_IN_NAME.findall(name * is_shared)}
    return f"{found.pop()}h" if len(found) == 1 else ""
