"""FreeSurfer's smoothing: repeated averaging over neighbours, inside a mask."""

import numpy as np
from scipy import sparse

from svmclass.arrays import Bools, Floats, Ints


def smoothing_steps(fwhm: float, vertex_area: float) -> int:
    """Return how many rounds of averaging FreeSurfer uses to smooth a surface by ``fwhm`` mm.

    ``vertex_area`` is the mesh's mean area for a vertex, in mm^2.
    """
    variance = fwhm**2 / np.log(256)
    return int(1.14 * 4 * np.pi * variance / (7 * vertex_area) + 0.5)


class Smoother:
    """A smoother of surface maps, which averages each vertex with its neighbours repeatedly.

    Parameters
    ----------
    faces : int array of shape (n_faces, 3)
        The mesh's triangles.
    mask : bool array of shape (n_vertices,)
        The vertices that take part.
    steps : int
        The number of rounds of averaging, as from `smoothing_steps`.
    """

    def __init__(self, faces: Ints, mask: Bools, steps: int) -> None:
        self.mask = mask
        self.steps = steps
        links = sparse.csr_array(
            (np.ones(faces.size), (faces.ravel(), faces[:, [1, 2, 0]].ravel())), (mask.size,) * 2
        )
        self.neighbours = ((links + links.T + sparse.eye_array(mask.size)) > 0).astype(float)

    def __call__(self, values: Floats, *, prune: bool = False) -> Floats:
        """Smooth values of shape (n_vertices,) or (n_vertices, n_maps), zeroing any off the mask.

        With ``prune``, as from FreeSurfer 6 on, the zeros of a single map are outside the mask too.
        With no steps, the values are returned unchanged.
        """
        if self.steps == 0:
            return values
        mask = self.mask & (values != 0) if prune else self.mask
        neighbours = self.neighbours[mask][:, mask]
        averaging = sparse.diags_array(1 / neighbours.sum(axis=1)) @ neighbours
        inside = values[mask].astype(np.float64)
        for _ in range(self.steps):
            inside = averaging @ inside
        smoothed = np.zeros(values.shape)
        smoothed[mask] = inside
        return smoothed
