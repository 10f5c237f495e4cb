"""FreeSurfer's resampling between registered spheres: nearest neighbours, forward and reverse."""

import numpy as np
import scipy
from scipy import sparse

from svmclass.arrays import Floats


class Resampler:
    """A resampler of subjects' surface values onto one template, given the template's sphere."""

    def __init__(self, target_sphere: Floats) -> None:
        self.target = _on_unit_sphere(target_sphere)
        self.tree = scipy.spatial.KDTree(self.target)

    def __call__(self, values: Floats, source_sphere: Floats, *, keep_total: bool) -> Floats:
        """Resample one subject's values onto the template's vertices.

        Parameters
        ----------
        values : float array of shape (n_source_vertices,)
            The values on the subject's own mesh.
        source_sphere : float array of shape (n_source_vertices, 3)
            The subject's sphere, registered to the template.
        keep_total : bool
            If true, each source's value is shared among its targets, which keeps the sum of a
            measure such as area. Otherwise, each target takes the mean of its sources.

        Returns
        -------
        float array of shape (n_target_vertices,)
            The values on the template.
        """
        source = _on_unit_sphere(source_sphere)
        # Each target vertex is linked to its nearest source. Then each source that is still unused
        # is linked to its nearest target.
        nearest = scipy.spatial.KDTree(source).query(self.target)[1]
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
