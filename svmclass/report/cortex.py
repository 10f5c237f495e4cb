"""Views of an inflated cortex as pixel arrays: orthographic, with a depth buffer."""

from dataclasses import dataclass
from functools import cache

import numpy as np
from scipy import sparse
from scipy.spatial import KDTree

from svmclass.arrays import Bools, Floats, Ints
from svmclass.data.spaces.mesh import Mesh
from svmclass.data.spaces.templates import fsaverage5, in_fsaverage

VERTICES = 10242
_PIXELS_ACROSS, _VERTICES_A_STEP = 620, 130


@dataclass(frozen=True)
class Viewpoint:
    """What each pixel that shows cortex sees."""

    covered: Bools  # (height, width), the lowest row first
    corners: Ints  # (pixels, 3): the vertices of its triangle
    shares: Floats  # (pixels, 3): how near it is to each
    light: Floats  # (pixels,)

    def sample(self, values: Floats) -> Floats:
        """Each pixel's value. NaN marks vertices outside the mask, and does not spread."""
        at_corners = values[self.corners]
        shares = np.where(np.isnan(at_corners), 0.0, self.shares)
        total = shares.sum(axis=1)
        mixed: Floats = (shares * np.nan_to_num(at_corners)).sum(axis=1) / np.maximum(total, 0.5)
        return np.where(total >= 0.5, mixed, np.nan)


def on_fsaverage5(values: Floats, hemi: str) -> Floats:
    """A finer fsaverage starts with its vertices, and a coarser one is filled from the nearest."""
    if values.size >= VERTICES:
        return values[:VERTICES]
    sphere = fsaverage5("sphere", hemi)[0]
    filled: Floats = values[KDTree(sphere[in_fsaverage(values.size)]).query(sphere)[1]]
    return filled


@cache
def view(hemi: str, side: str) -> Viewpoint:
    """Of fsaverage5, from the "lateral" or the "medial" side."""
    sulcal = np.tanh(4 * fsaverage5("sulc", hemi)) / 2 + 0.5
    return view_of(Mesh(*fsaverage5("infl", hemi)), hemi, side, 1 - 0.1 * sulcal)


def inflated(mesh: Mesh) -> Mesh:
    """Smoothed until the sulci open, which takes more steps on a finer mesh."""
    size, ends = len(mesh.vertices), mesh.edges().T
    links = sparse.csr_array((np.ones(ends.shape[1]), tuple(ends)), (size, size))
    links = links + links.T + sparse.eye_array(size)
    mean, vertices = sparse.diags_array(1 / links.sum(axis=1)) @ links, mesh.vertices.astype(float)
    for _ in range(size // _VERTICES_A_STEP):
        vertices = mean @ vertices
    return Mesh(vertices, mesh.faces)


def view_of(mesh: Mesh, hemi: str, side: str, shade: Floats | float = 1.0) -> Viewpoint:
    """Of any mesh whose axes point right, front and up."""
    vertices, faces = mesh.vertices, mesh.faces
    # Seen from the subject's right, the front of the brain is on the right of the picture.
    towards = 1 if (hemi == "rh") == (side == "lateral") else -1
    points = vertices[:, [1, 2, 0]].astype(float) * (towards, 1, towards)
    points = (points - points.min(axis=0)) * (_PIXELS_ACROSS - 1) / np.ptp(points[:, 0])
    first, second, third = points[faces.T]
    normals = np.cross(second - first, third - first)
    covered, corners, shares = _rasterise(points, faces[np.abs(normals[:, 2]) > 1e-9])

    vertex_normals = np.zeros_like(points)
    np.add.at(vertex_normals, faces, normals[:, None])
    facing = np.abs(vertex_normals[:, 2]) / np.linalg.norm(vertex_normals, axis=1).clip(1e-30)
    light = (0.68 + 0.32 * facing) * shade
    return Viewpoint(covered, corners, shares, (light[corners] * shares).sum(axis=1))


def _rasterise(points: Floats, faces: Ints) -> tuple[Bools, Ints, Floats]:
    """Try the pixels of each triangle's bounding box, and keep each pixel's nearest triangle."""
    flat = points[faces, :2]
    origin = np.ceil(flat.min(axis=1)).astype(int)
    box = np.floor(flat.max(axis=1)).astype(int) - origin + 1
    counts = box.prod(axis=1)
    face = np.repeat(np.arange(len(faces)), counts)
    place = np.arange(face.size) - np.repeat(counts.cumsum() - counts, counts)
    pixel = origin[face] + np.column_stack(np.divmod(place, box[face, 1]))

    to_shares = np.linalg.inv(np.concatenate([flat, np.ones((len(faces), 3, 1))], axis=2))
    shares = np.einsum("ij,ijk->ik", pixel, to_shares[face, :2]) + to_shares[face, 2]
    inside = (shares >= -1e-9).all(axis=1)
    corners, shares, pixel = faces[face[inside]], shares[inside], pixel[inside]

    width, height = pixel.max(axis=0) + 1
    index = pixel[:, 1] * width + pixel[:, 0]
    nearest_first = np.argsort(-(points[corners, 2] * shares).sum(axis=1))
    shown, first = np.unique(index[nearest_first], return_index=True)
    covered = np.zeros(height * width, bool)
    covered[shown] = True
    kept = nearest_first[first]
    return covered.reshape(height, width), corners[kept], shares[kept]
