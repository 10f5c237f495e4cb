"""A small renderer of cortical surfaces, by orthographic projection with a depth buffer."""

from dataclasses import dataclass
from functools import cache

import numpy as np
import scipy
from scipy import sparse

from svmclass.arrays import Bools, Floats
from svmclass.data.spaces.mesh import Mesh
from svmclass.data.spaces.templates import fsaverage5, in_fsaverage
from svmclass.svm.solvers.depth_buffer import rasterise

FSAVERAGE5_VERTICES = 10242  # in each hemisphere
_PIXELS_ACROSS = 620
_VERTICES_PER_SMOOTHING_STEP = 130


@dataclass(frozen=True)
class Projection:
    """A mesh seen from one side: which point of the surface each pixel of the picture shows.

    Attributes
    ----------
    covered : bool array of shape (height, width)
        The pixels that show the surface, with the lowest row first. There are n_pixels of them.
    interpolation : sparse array of shape (n_pixels, n_vertices)
        Each of those pixels' barycentric coordinates in the triangle that it shows.
    light : array of shape (n_pixels,)
        Each pixel's brightness, up to 1.
    """

    covered: Bools
    interpolation: sparse.csr_array
    light: Floats

    def sample(self, values: Floats) -> Floats:
        """Interpolate values at the vertices, (n_vertices,), to the covered pixels, (n_pixels,).

        NaN marks a vertex outside the mask. It does not spread: a pixel is NaN only if such
        vertices have over half of its weight.
        """
        total = self.interpolation @ ~np.isnan(values)
        mixed = self.interpolation @ np.nan_to_num(values) / np.maximum(total, 0.5)
        return np.where(total >= 0.5, mixed, np.nan)


def on_fsaverage5(values: Floats, hemi: str) -> Floats:
    """Resample one hemisphere's values from an fsaverage of any resolution to fsaverage5.

    A finer mesh starts with the vertices of fsaverage5, so its other values are dropped. From a
    coarser mesh, each vertex takes the value of the nearest one.
    """
    if values.size >= FSAVERAGE5_VERTICES:
        return values[:FSAVERAGE5_VERTICES]
    sphere = fsaverage5("sphere", hemi)[0]
    _, nearest = scipy.spatial.KDTree(sphere[in_fsaverage(values.size)]).query(sphere)
    resampled: Floats = values[nearest]
    return resampled


@cache
def view(hemi: str, side: str) -> Projection:
    """Return the projection of an inflated fsaverage5 hemisphere, with its sulci shaded.

    ``hemi`` is "lh" or "rh", and ``side`` is "lateral" or "medial".
    """
    return project(Mesh(*fsaverage5("infl", hemi)), hemi, side, sulcal_shade(hemi))


def sulcal_shade(hemi: str) -> Floats:
    """Return a brightness for each vertex of fsaverage5, which is lower in the sulci."""
    depth = np.tanh(4 * fsaverage5("sulc", hemi)) / 2 + 0.5
    return np.asarray(1 - 0.1 * depth)


def inflated(mesh: Mesh) -> Mesh:
    """Return a mesh smoothed until its sulci open, which takes more steps if the mesh is finer."""
    size = len(mesh.vertices)
    ends = mesh.edges().T
    links = sparse.csr_array((np.ones(ends.shape[1]), tuple(ends)), (size, size))
    links = links + links.T + sparse.eye_array(size)
    neighbour_mean = sparse.diags_array(1 / links.sum(axis=1)) @ links
    vertices = mesh.vertices.astype(float)
    for _ in range(size // _VERTICES_PER_SMOOTHING_STEP):
        vertices = neighbour_mean @ vertices
    return Mesh(vertices, mesh.faces)


def project(mesh: Mesh, hemi: str, side: str, shade: Floats | float = 1.0) -> Projection:
    """Project a hemisphere's mesh onto a picture, as seen from one side.

    Parameters
    ----------
    mesh : Mesh
        A surface whose axes point right, front and up.
    hemi : {"lh", "rh"}
        The hemisphere that the mesh is of.
    side : {"lateral", "medial"}
        The side to look at.
    shade : float or array of shape (n_vertices,)
        A factor for the brightness at each vertex.

    Returns
    -------
    Projection
        The point of the surface that each pixel shows.
    """
    faces = mesh.faces
    # Seen from the subject's right, the front of the brain is on the right of the picture.
    towards = 1 if (hemi == "rh") == (side == "lateral") else -1
    points = mesh.vertices[:, [1, 2, 0]].astype(float) * (towards, 1, towards)
    points = (points - points.min(axis=0)) * (_PIXELS_ACROSS - 1) / np.ptp(points[:, 0])
    covered, corners, weights = rasterise(points, faces)
    entries = (weights.ravel(), corners.ravel(), np.arange(0, corners.size + 1, 3))
    interpolation = sparse.csr_array(entries, (len(corners), len(points)))

    first, second, third = points[faces.T]
    normals = np.cross(second - first, third - first)
    vertex_normals = np.zeros_like(points)
    np.add.at(vertex_normals, faces, normals[:, None])
    facing = np.abs(vertex_normals[:, 2]) / np.linalg.norm(vertex_normals, axis=1).clip(1e-30)
    light = (0.68 + 0.32 * facing) * shade
    return Projection(covered, interpolation, interpolation @ light)
