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
SIDES = {"lh": "left", "rh": "right"}  # in words, as nilearn names them too

# The number of vertices in a hemisphere of fsaverage3, 4, 5, 6 and fsaverage itself.
FSAVERAGE_SIZES = (642, 2562, 10242, 40962, 163842)
CORTEX = {"CIFTI_STRUCTURE_CORTEX_LEFT": "lh", "CIFTI_STRUCTURE_CORTEX_RIGHT": "rh"}
_HEMISPHERE_IN_NAME = re.compile(r"(?<![A-Za-z])([lr])h(?![A-Za-z])|(?:hemi-|\.)([LR])(?=[._])")
# These forms are not trusted in a subject's file, where they could be part of an ID.
_SIDE_IN_NAME = re.compile(r"(?<![A-Za-z])(?:([LR])H?|(?i:(l)eft|(r)ight))(?![A-Za-z\d])")

_KINDS: dict[str, type["Geometry"]] = {}


@dataclass(frozen=True)
class BrainModel:
    """One anatomical structure of a CIFTI file, with the vertices or voxels that it covers."""

    structure: str
    indices: Ints  # vertices (n,), or voxels (n, 3)
    n_vertices: int  # of the whole surface; 0 for voxels

    @property
    def name(self) -> str:
        """The structure's name for a reader, such as "Thalamus right"."""
        return self.structure.removeprefix("CIFTI_STRUCTURE_").replace("_", " ").capitalize()


@dataclass(frozen=True)
class Geometry:
    """Where each of an image's values lies. Surfaces, volumes and the other kinds are subclasses.

    Attributes
    ----------
    format : str
        The name of the `Format` of the file that the image came from.
    shape : tuple of int
        The shape of one frame, whose values are flattened in Fortran order.
    affine : float array of shape (4, 4), or None
        The transform from voxel indices to millimetres.
    space_code : int
        NIfTI's code for the affine's space. It is 0 where the file has no orientation.
    brain_models : tuple of BrainModel
        The structures of a dense CIFTI file.
    volume_shape : tuple of int
        The shape of the grid that the brain models' voxels index.
    names : tuple of str
        The names of the parcels, or of a matrix's nodes.
    scaffold : tuple of array
        Whatever a map needs to be written as the input was, such as its mesh. A saved model does
        not keep it.
    kind : str
        The subclass's name in saved files.
    unit : str
        What the values belong to, in the plural, such as "voxels".
    portable : tuple of str
        The formats that every map is written in, besides the input's.
    """

    format: str
    shape: tuple[int, ...]
    affine: Floats | None = None
    space_code: int = 2
    brain_models: tuple[BrainModel, ...] = ()
    volume_shape: tuple[int, ...] = ()
    names: tuple[str, ...] = ()
    scaffold: tuple[np.ndarray, ...] = ()
    kind: str = field(default="", init=False)

    unit: ClassVar[str]
    portable: ClassVar[tuple[str, ...]] = ()

    @override
    def __init_subclass__(cls) -> None:
        _KINDS[getattr(cls.kind, "default", cls.kind)] = cls

    @classmethod
    def of_kind(cls, kind: str) -> type["Geometry"]:
        """Return the subclass that a saved file names by its ``kind``, such as "surface"."""
        return _KINDS[kind]

    @property
    def size(self) -> int:
        """The number of values in one frame of the image."""
        return math.prod(self.shape)

    @override
    def __str__(self) -> str:
        return f"{self.size:,} {self.unit}"

    def difference_from(self, other: "Geometry") -> str | None:
        """Return how this geometry differs from another, or None if their values correspond.

        The text completes a sentence about a file, as in "has 642 vertices, not 2,562 vertices".
        """
        return f"has {self}, not {other}" if str(self) != str(other) else None

    def aligned(
        self, values: Floats, source: "Geometry", path: Path, warnings: list[str]
    ) -> Floats:
        """Put the values of a mask or atlas in this geometry's order, or refuse them.

        Parameters
        ----------
        values : float array of shape (source.size,)
            The mask or atlas.
        source : Geometry
            The geometry that the mask or atlas lies on.
        path : Path
            Its file, for messages.
        warnings : list of str
            A list to which any warning for the user is appended.

        Returns
        -------
        float array of shape (self.size,)
            A value for each place of this geometry.
        """
        if (conformed := self.conformed(values, source)) is not None:
            return conformed
        if difference := source.difference_from(self):
            raise InputError(f"{path} {difference}, unlike the images. Resample it to their space.")
        return values

    def conformed(self, values: Floats, source: "Geometry") -> Floats | None:
        """Reorder a subject's values from the geometry ``source`` to this one, by their names.

        Returns None if no reordering is needed or possible. Only parcels and edges have names.
        """
        return None

    def as_stored(self, values: Floats, outside: float) -> Floats:
        """Return a flat map laid out as its file holds it, with ``outside`` in any extra places."""
        return values

    def feature_names(self) -> list[str]:
        """Return a name for each of the image's values, or an empty list if they have none."""
        return []

    def vertices(self) -> tuple[np.ndarray, Ints] | None:
        """Return each value's hemisphere and mesh vertex, or None if no values lie on a mesh.

        Both arrays have shape (size,). The hemisphere is "" where the geometry does not say, and
        the vertex is -1 for a voxel.
        """
        return None

    def _affine_difference(self, other: "Geometry") -> str | None:
        """Return how far two affines differ, as text, or None if they agree or one is absent."""
        if self.affine is None or other.affine is None:
            return None
        shift = np.abs(self.affine - other.affine).max()
        if shift < 1e-3:
            return None
        return f"has another affine (entries differ by up to {shift:.3g} mm)"


@dataclass(frozen=True)
class Surface(Geometry):
    """The geometry of values on a mesh's vertices, which a file may fold into a grid."""

    kind: str = field(default="surface", init=False)
    unit = "vertices"
    portable = ("mgh", "gifti")

    @override
    def vertices(self) -> tuple[np.ndarray, Ints]:
        return np.full(self.size, ""), np.arange(self.size)


@dataclass(frozen=True)
class Volume(Geometry):
    """The geometry of values on a 3-D grid of voxels."""

    kind: str = field(default="volume", init=False)
    unit = "voxels"
    portable = ("nifti",)

    @override
    def __str__(self) -> str:
        return f"a grid of {' x '.join(map(str, self.shape))} voxels"

    @override
    def difference_from(self, other: Geometry) -> str | None:
        return super().difference_from(other) or self._affine_difference(other)

    @override
    def aligned(self, values: Floats, source: Geometry, path: Path, warnings: list[str]) -> Floats:
        """Match voxels of equal size by index, with a warning, if either has no orientation."""
        if source.difference_from(self) and 0 in (source.space_code, self.space_code):
            sizes = [
                np.linalg.norm(geometry.affine[:3, :3], axis=0)
                for geometry in (source, self)
                if geometry.affine is not None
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
    """The geometry of a dense CIFTI file: the vertices and voxels of its brain models."""

    kind: str = field(default="grayordinates", init=False)
    unit = "grayordinates"

    @override
    def vertices(self) -> tuple[np.ndarray, Ints]:
        models = self.brain_models
        hemis = [CORTEX.get(model.structure, "") for model in models]
        indices = [m.indices if m.n_vertices else np.full(len(m.indices), -1) for m in models]
        return np.repeat(hemis, list(map(len, indices))), np.concatenate(indices)

    def _places(self) -> list[tuple[object, ...]]:
        """Return a hashable key for each value: its structure, mesh size and vertex or voxel."""
        return [
            (model.structure, model.n_vertices, *index)
            for model in self.brain_models
            for index in model.indices.reshape(len(model.indices), -1).tolist()
        ]

    @override
    def difference_from(self, other: Geometry) -> str | None:
        are_alike = len(self.brain_models) == len(other.brain_models) and all(
            (model.structure, model.n_vertices) == (other_model.structure, other_model.n_vertices)
            and np.array_equal(model.indices, other_model.indices)
            for model, other_model in zip(self.brain_models, other.brain_models, strict=True)
        )
        difference = None if are_alike else "has other brain models"
        return super().difference_from(other) or difference or self._affine_difference(other)

    @override
    def aligned(self, values: Floats, source: Geometry, path: Path, warnings: list[str]) -> Floats:
        """Look up each vertex and voxel in the mask or atlas, with zero for any that it lacks.

        Atlases often keep the medial wall or lack the subcortex, so the two need not be equal.
        """
        if not isinstance(source, Grayordinates):
            return super().aligned(values, source, path, warnings)
        value_at = dict(zip(source._places(), values.tolist(), strict=True))
        needed = self._places()
        meshes = {model.structure: model.n_vertices for model in self.brain_models}
        other_mesh = any(
            meshes.get(m.structure, m.n_vertices) != m.n_vertices for m in source.brain_models
        )
        if other_mesh or self._affine_difference(source) or value_at.keys().isdisjoint(needed):
            raise InputError(
                f"{path} has other brain models than the images. Resample it to theirs."
            )
        return np.array([value_at.get(place, 0.0) for place in needed])


@dataclass(frozen=True)
class Image:
    """An opened image file, whose frames are read on demand.

    Attributes
    ----------
    geometry : Geometry
        Where each frame's values lie.
    n_frames : int
        The number of maps in the file.
    read : callable
        Takes frame numbers in rising order, and yields each frame with shape (geometry.size,).
    hemi : str
        "lh" or "rh" if the file's own metadata say so, and otherwise empty.
    matrix : str
        The variable that was read from a MATLAB file, unless it is named for the subject.
    """

    geometry: Geometry
    n_frames: int
    read: Callable[[Sequence[int]], Iterator[Floats]]
    hemi: str = ""
    matrix: str = ""


def hemisphere_in_name(path: Path | str, *, is_shared: bool = False) -> str:
    """Return "lh" or "rh" as a file's name says, or "" if the name gives neither or both.

    A file that all subjects share (``is_shared``), such as a mask, may also say L, LH or left
    anywhere in its name.
    """
    name = Path(path).name
    matches = _HEMISPHERE_IN_NAME.findall(name)
    if is_shared and not matches:
        matches = _SIDE_IN_NAME.findall(name)
    sides = {"".join(match).lower() for match in matches}
    return f"{sides.pop()}h" if len(sides) == 1 else ""
