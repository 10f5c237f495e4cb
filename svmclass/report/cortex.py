"""A small renderer of cortical surfaces, by orthographic projection with a depth buffer."""

from dataclasses import dataclass
from functools import cache

import numpy as np
from scipy import sparse
from scipy.spatial import KDTree

from svmclass.arrays import Bools, Floats, Ints
from svmclass.data.spaces.mesh import Mesh
from svmclass.data.spaces.templates import fsaverage5, in_fsaverage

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
    corners : int array of shape (n_pixels, 3)
        The vertices of the triangle that each of those pixels shows.
    weights : array of shape (n_pixels, 3)
        Each pixel's barycentric coordinates in its triangle.
    light : array of shape (n_pixels,)
        Each pixel's brightness, up to 1.
    """

    covered: Bools
    corners: Ints
    weights: Floats
    light: Floats

    def sample(self, values: Floats) -> Floats:
        """Interpolate values at the vertices, (n_vertices,), to the covered pixels, (n_pixels,).

        NaN marks a vertex outside the mask. It does not spread: a pixel is NaN only if such
        vertices have over half of its weight.
        """
        at_corners = values[self.corners]
        weights = np.where(np.isnan(at_corners), 0.0, self.weights)
        total = weights.sum(axis=1)
        mixed: Floats = (weights * np.nan_to_num(at_corners)).sum(axis=1) / np.maximum(total, 0.5)
        return np.where(total >= 0.5, mixed, np.nan)


def on_fsaverage5(values: Floats, hemi: str) -> Floats:
    """Resample one hemisphere's values from an fsaverage of any resolution to fsaverage5.

    A finer mesh starts with the vertices of fsaverage5, so its other values are dropped. From a
    coarser mesh, each vertex takes the value of the nearest one.
    """
    if values.size >= FSAVERAGE5_VERTICES:
        return values[:FSAVERAGE5_VERTICES]
    sphere = fsaverage5("sphere", hemi)[0]
    _, nearest = KDTree(sphere[in_fsaverage(values.size)]).query(sphere)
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
    first, second, third = points[faces.T]
    normals = np.cross(second - first, third - first)
    covered, corners, weights = _rasterise(points, faces[np.abs(normals[:, 2]) > 1e-9])

    vertex_normals = np.zeros_like(points)
    np.add.at(vertex_normals, faces, normals[:, None])
    facing = np.abs(vertex_normals[:, 2]) / np.linalg.norm(vertex_normals, axis=1).clip(1e-30)
    light = (0.68 + 0.32 * facing) * shade
    return Projection(covered, corners, weights, (light[corners] * weights).sum(axis=1))


def _rasterise(points: Floats, faces: Ints) -> tuple[Bools, Ints, Floats]:
    """Find the triangle nearest to the viewer at each pixel.

    Parameters
    ----------
    points : array of shape (n_vertices, 3)
        Each vertex's column and row in the picture, and its nearness to the viewer.
    faces : int array of shape (n_faces, 3)
        The triangles, none of which may be seen edge on.

    Returns
    -------
    covered, corners, weights : arrays
        The attributes of a `Projection` that have these names.
    """
    # The candidates are all the pixels in each triangle's bounding box.
    flat = points[faces, :2]
    origin = np.ceil(flat.min(axis=1)).astype(int)
    box = np.floor(flat.max(axis=1)).astype(int) - origin + 1
    counts = box.prod(axis=1)
    face = np.repeat(np.arange(len(faces)), counts)
    place = np.arange(face.size) - np.repeat(counts.cumsum() - counts, counts)
    pixel = origin[face] + np.column_stack(np.divmod(place, box[face, 1]))

    # A pixel is inside its triangle if none of its barycentric coordinates is negative.
    to_weights = np.linalg.inv(np.concatenate([flat, np.ones((len(faces), 3, 1))], axis=2))
    weights = np.einsum("ij,ijk->ik", pixel, to_weights[face, :2]) + to_weights[face, 2]
    inside = (weights >= -1e-9).all(axis=1)
    corners = faces[face[inside]]
    weights = weights[inside]
    pixel = pixel[inside]

    # Of the triangles that cover a pixel, the nearest hides the others.
    width, height = pixel.max(axis=0) + 1
    index = pixel[:, 1] * width + pixel[:, 0]
    nearest_first = np.argsort(-(points[corners, 2] * weights).sum(axis=1))
    shown, first = np.unique(index[nearest_first], return_index=True)
    covered = np.zeros(height * width, bool)
    covered[shown] = True
    kept = nearest_first[first]
    return covered.reshape(height, width), corners[kept], weights[kept]
