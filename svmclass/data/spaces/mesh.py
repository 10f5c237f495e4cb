"""Triangle meshes, and FreeSurfer's family of icosahedra."""

from dataclasses import dataclass

import numpy as np

from svmclass.arrays import Floats, Ints

# The icosahedron that fsaverage3 and 4 are split from: a pole, two rings of five, and a pole.
_COARSE_FACES = (
    *((0, 4, 3), (0, 5, 4), (0, 1, 5), (0, 2, 1), (0, 3, 2), (3, 8, 2), (3, 9, 8), (3, 4, 9)),
    *((4, 10, 9), (4, 5, 10), (5, 6, 10), (5, 1, 6), (1, 7, 6), (1, 2, 7), (2, 8, 7), (8, 9, 11)),
    *((9, 10, 11), (10, 6, 11), (6, 7, 11), (7, 8, 11)),
)


@dataclass(frozen=True)
class Mesh:
    """Points, and the three that make each triangle."""

    vertices: Floats
    faces: Ints
    group_area: float | None = None  # of the surfaces that it is the mean of, which shrinks it

    def vertex_areas(self) -> Floats:
        """A third of each of its triangles, scaled to any group's area as FreeSurfer does."""
        first, second, third = self.vertices[self.faces.T].astype(float)
        triangles = np.linalg.norm(np.cross(second - first, third - first), axis=1) / 2
        areas = np.bincount(self.faces.ravel(), np.repeat(triangles / 3, 3), len(self.vertices))
        return areas * (self.group_area / areas.sum() if self.group_area else 1.0)

    def edges(self) -> Ints:
        """(edges, 2), each once."""
        ends = np.sort(self.faces[:, [[0, 1], [1, 2], [2, 0]]].reshape(-1, 2).astype(np.int64))
        size = len(self.vertices)
        return np.column_stack(np.divmod(np.unique(ends @ [size, 1]), size))


def _midpoints(faces: Ints, sides: list[list[int]]) -> tuple[Ints, Ints]:
    """A new vertex on each of these sides of each face, numbered as met, and its two ends."""
    size = int(faces.max()) + 1
    edges = np.sort(faces[:, sides].reshape(-1, 2).astype(np.int64), axis=1)
    _, first, which = np.unique(edges @ [size, 1], return_index=True, return_inverse=True)
    return (size + first.argsort().argsort()[which]).reshape(-1, 3).T, edges[np.sort(first)]


def subdivide(faces: Ints) -> tuple[Ints, Ints]:
    """Split each triangle in four, numbering as fsaverage5 and its finer meshes do.

    Returns the new faces, and the two ends of the edge that each new vertex halves.
    """
    (a, b, c), ((ca, bc, ab), ends) = faces.T, _midpoints(faces, [[2, 0], [1, 2], [0, 1]])
    others = np.column_stack([ca, bc, c, ab, bc, ca, ab, b, bc]).reshape(-1, 3)
    return np.vstack([np.column_stack([a, ab, ca]), others]), ends


def coarse_icosahedron(size: int) -> Floats:
    """The unit sphere of fsaverage3 or fsaverage4, which are numbered by another rule."""
    angles, heights = np.radians([*range(0, 360, 72), *range(-36, 324, 72)]), np.repeat([1, -1], 5)
    rings = np.column_stack([2 * np.cos(angles), 2 * np.sin(angles), heights]) / np.sqrt(5)
    points, faces = np.vstack([[0, 0, 1], rings, [0, 0, -1]]), np.array(_COARSE_FACES)
    while len(points) < size:
        (a, b, c), ((ab, bc, ca), ends) = faces.T, _midpoints(faces, [[0, 1], [1, 2], [2, 0]])
        faces = np.column_stack([a, ab, ca, ab, b, bc, ca, ab, bc, ca, bc, c]).reshape(-1, 3)
        points = np.vstack([points, points[ends].sum(axis=1)])
        points /= np.linalg.norm(points, axis=1, keepdims=True)
    return points
