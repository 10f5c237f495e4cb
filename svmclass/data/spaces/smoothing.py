"""FreeSurfer's smoothing: repeated averaging over neighbours, inside a mask."""

import numpy as np
from scipy import sparse

from svmclass.arrays import Bools, Floats, Ints


def smoothing_steps(fwhm: float, vertex_area: float) -> int:
    """How many rounds FreeSurfer takes for a width in mm, given the mean vertex area in mm^2."""
    variance = fwhm**2 / np.log(256)
    return int(1.14 * 4 * np.pi * variance / (7 * vertex_area) + 0.5)


class Smoother:
    """So many steps on one mesh and mask."""

    def __init__(self, faces: Ints, mask: Bools, steps: int) -> None:
        self.mask, self.steps = mask, steps
        links = sparse.csr_array(
            (np.ones(faces.size), (faces.ravel(), faces[:, [1, 2, 0]].ravel())), (mask.size,) * 2
        )
        self.near = ((links + links.T + sparse.eye_array(mask.size)) > 0).astype(float)

    def __call__(self, values: Floats, *, prune: bool = False) -> Floats:
        """Smooth (vertices,) or (vertices, maps). Outside the mask becomes zero.

        With ``prune``, as from FreeSurfer 6 on, the zeros of one map are outside the mask too.
        """
        if self.steps == 0:
            return values
        mask = self.mask & (values != 0) if prune else self.mask
        near = self.near[mask][:, mask]
        averaging, inside = (
            sparse.diags_array(1 / near.sum(axis=1)) @ near,
            values[mask].astype(np.float64),
        )
        for _ in range(self.steps):
            inside = averaging @ inside
        smoothed = np.zeros(values.shape)
        smoothed[mask] = inside
        return smoothed
