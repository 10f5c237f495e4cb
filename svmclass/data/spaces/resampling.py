"""FreeSurfer's resampling between registered spheres: nearest neighbours, forward and reverse."""

import numpy as np
from scipy import sparse
from scipy.spatial import KDTree

from svmclass.arrays import Floats


class Resampler:
    """Brings any subject's values to one template."""

    def __init__(self, target_sphere: Floats) -> None:
        self.target = _on_unit_sphere(target_sphere)
        self.tree = KDTree(self.target)

    def __call__(self, values: Floats, source_sphere: Floats, *, keep_total: bool) -> Floats:
        """Each target takes the mean of its sources or, to keep the total, its share of each."""
        source = _on_unit_sphere(source_sphere)
        nearest = KDTree(source).query(self.target)[1]
        unused = np.flatnonzero(np.bincount(nearest, minlength=len(source)) == 0)
        targets = np.concatenate([np.arange(len(self.target)), self.tree.query(source[unused])[1]])
        sources = np.concatenate([nearest, unused])
        shared = sources if keep_total else targets
        weights = 1 / np.bincount(shared)[shared]
        links = sparse.coo_array((weights, (targets, sources)), (len(self.target), len(source)))
        resampled: Floats = links @ values
        return resampled


def _on_unit_sphere(vertices: Floats) -> Floats:
    unit: Floats = vertices / np.linalg.norm(vertices, axis=1, keepdims=True)
    return unit
