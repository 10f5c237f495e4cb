"""What a volume's maps are drawn on: an anatomical underlay, and one choice of slices."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import scipy

from svmclass.arrays import Floats, Ints
from svmclass.data.spaces.templates import mni152
from svmclass.io.imaging.files import upright
from svmclass.io.imaging.geometry import Geometry

SLICES_IN_PLANE = 5
_DARKEST, _LIGHTEST = 0.3, 0.93  # the greys of tissue. The background is 1, which is white.


@dataclass(frozen=True)
class Anatomy:
    """The underlay and the slices of all the maps of one source.

    Voxels are counted in the maps' grid once it is `upright`: the axes point right, front and up.

    Attributes
    ----------
    affine : array of shape (4, 4)
        From those voxels to mm.
    box : tuple of three slices
        The voxels that are shown.
    cuts : tuple of three lists of int
        The slices to draw across each axis.
    greys : array of three dimensions
        The underlay, in a grid of its own.
    to_greys : array of shape (4, 4)
        From the maps' voxels to that grid's.
    underlay : str
        What it is, for a caption.
    is_template : bool
        Whether it is the MNI152 template.
    space : str
        The name of the space of the coordinates.
    """

    affine: Floats
    box: tuple[slice, ...]
    cuts: tuple[list[int], ...]
    greys: Floats
    to_greys: Floats
    underlay: str
    is_template: bool
    space: str

    @classmethod
    def of(cls, geometry: Geometry, interest: Floats, mean: Floats | None, space: str) -> Self:
        """Choose the underlay and the slices.

        Parameters
        ----------
        geometry : Geometry
        interest : array of shape (n_voxels,)
            How much each voxel deserves to be seen: 0 or more, and NaN outside the mask.
        mean : array of shape (n_voxels,) or None
            The mean image, with NaN outside the mask.
        space : str
            The name of the images' space. If it is an MNI152, the underlay is that template.
        """
        grid, affine = upright(interest, geometry)
        shown = ~np.isnan(grid)
        is_template = space.startswith("MNI152")
        to_greys = np.eye(4)
        if is_template:
            template, template_affine = mni152()
            greys = _as_greys(np.where(template > 0, template, np.nan))
            to_greys = np.linalg.inv(template_affine) @ affine
            voxels = _moved(to_greys, np.indices(grid.shape))
            shown |= scipy.ndimage.map_coordinates(greys, voxels, order=0, cval=1) < 1
            underlay = "the MNI152 template (ICBM 2009a)"
        elif mean is not None:
            greys = _as_greys(upright(mean, geometry)[0])
            underlay = "the training subjects' mean image"
        else:
            greys = np.where(shown, _LIGHTEST, 1.0)
            underlay = "the mask"
        box = tuple(slice(int(inside.min()), int(inside.max()) + 1) for inside in np.nonzero(shown))
        cuts = tuple(_cuts(grid, axis) for axis in range(3))
        return cls(affine, box, cuts, greys, to_greys, underlay, is_template, space)

    @property
    def voxel_size(self) -> Floats:
        """The length of a voxel along each axis, in mm."""
        return np.asarray(np.linalg.norm(self.affine[:3, :3], axis=0))

    @property
    def is_oblique(self) -> bool:
        """Whether a slice's own coordinate changes by more than a voxel between its edges."""
        counts = [span.stop - span.start for span in self.box]
        drifts = np.abs(self.affine[:3, :3] * counts) * (1 - np.eye(3))
        return bool((drifts.sum(axis=1) > self.voxel_size).any())

    def greys_at(self, voxels: Floats) -> Floats:
        """Return the underlay's grey at places (3, ...) in the maps' grid, between voxels too."""
        places = _moved(self.to_greys, voxels)
        return np.asarray(
            scipy.ndimage.map_coordinates(self.greys, places, order=1, mode="grid-constant", cval=1)
        )

    def millimetres(self, axis: int, level: float) -> float:
        """Return the coordinate of a slice across an axis, at the middle of the box."""
        voxel = [(span.start + span.stop - 1) / 2 for span in self.box]
        voxel[axis] = level
        return float(self.affine[axis] @ [*voxel, 1])


def _moved(affine: Floats, voxels: np.ndarray) -> Floats:
    """Apply an affine to points whose first axis holds their three coordinates."""
    return np.asarray((voxels.T @ affine[:3, :3].T + affine[:3, 3]).T)


def _as_greys(image: Floats) -> Floats:
    """Return an image as greys, with white where it is NaN."""
    low, high = np.percentile(image[~np.isnan(image)][::7], [1, 99])
    shares = np.clip((image - low) / (high - low), 0, 1) if high > low else image * 0 + 1
    return np.nan_to_num(_DARKEST + (_LIGHTEST - _DARKEST) * shares, nan=1.0).astype(np.float32)


def _cuts(interest: Floats, axis: int) -> list[int]:
    """Choose the slices across one axis of a grid that has NaN outside the mask.

    The mask's slices are split into runs of equal length. Each run gives the slice of its most
    interesting voxel or, if it has none, the one that lies evenly among the others.
    """
    others = tuple({0, 1, 2} - {axis})
    levels: Ints = np.flatnonzero((~np.isnan(interest)).any(axis=others))
    highest = np.nan_to_num(interest).max(axis=others)
    even = np.linspace(levels[0], levels[-1], SLICES_IN_PLANE + 2)[1:-1]
    cuts = []
    for run, wanted in zip(np.array_split(levels, SLICES_IN_PLANE), even, strict=True):
        if run.size:
            merit = highest[run] if highest[run].any() else -np.abs(run - wanted)
            cuts.append(int(run[merit.argmax()]))
    return cuts
