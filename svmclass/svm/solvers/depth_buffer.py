"""The compiled loop that finds which triangle of a mesh each pixel of a picture shows."""

import math

import numpy as np

from svmclass.arrays import Bools, Floats, Ints
from svmclass.svm.solvers.jit import compiled

_ON_THE_EDGE = -1e-9  # so that rounding leaves no gap between two triangles


def rasterise(points: Floats, faces: Ints) -> tuple[Bools, Ints, Floats]:
    """Find the triangle nearest to the viewer at each pixel.

    Parameters
    ----------
    points : array of shape (n_vertices, 3)
        Each vertex's column and row in the picture, and its nearness to the viewer, all from 0.
    faces : int array of shape (n_faces, 3)
        The triangles.

    Returns
    -------
    covered : bool array of shape (height, width)
        The pixels that show a triangle. There are n_pixels of them.
    corners : int array of shape (n_pixels, 3)
        The vertices of the triangle that each of those pixels shows.
    weights : array of shape (n_pixels, 3)
        Each pixel's barycentric coordinates in its triangle.
    """
    # Compiled code checks no index.
    points = np.ascontiguousarray(np.asarray_chkfinite(points).clip(0), float)
    faces = np.arange(len(points))[np.ascontiguousarray(faces)]
    width, height = points[:, :2].max(axis=0).astype(int) + 1
    nearness = np.full((height, width), -np.inf)
    shown = np.empty((height, width), int)
    weights = np.empty((height, width, 3))
    _paint(points, faces, nearness, shown, weights)
    covered = nearness > -np.inf
    return covered, faces.take(shown[covered], axis=0), weights[covered]


@compiled
def _paint(points: Floats, faces: Ints, nearness: Floats, shown: Ints, weights: Floats) -> None:
    """Paint each triangle on the pixels where it is nearer to the viewer than any so far.

    ``nearness`` and ``shown`` (height, width) and ``weights`` (height, width, 3) are updated with
    its nearness, its number and the barycentric coordinates.
    """
    for face in range(len(faces)):
        a = points[faces[face, 0]]
        b = points[faces[face, 1]]
        c = points[faces[face, 2]]
        area = (b[0] - a[0]) * (c[1] - a[1]) - (b[1] - a[1]) * (c[0] - a[0])
        if not abs(area) > 1e-9:
            continue  # It is seen edge on.
        rows = range(math.ceil(min(a[1], b[1], c[1])), int(max(a[1], b[1], c[1])) + 1)
        columns = range(math.ceil(min(a[0], b[0], c[0])), int(max(a[0], b[0], c[0])) + 1)
        for y in rows:
            for x in columns:
                of_a = ((b[0] - x) * (c[1] - y) - (b[1] - y) * (c[0] - x)) / area
                of_b = ((c[0] - x) * (a[1] - y) - (c[1] - y) * (a[0] - x)) / area
                of_c = 1 - of_a - of_b
                near = of_a * a[2] + of_b * b[2] + of_c * c[2]
                if min(of_a, of_b, of_c) >= _ON_THE_EDGE and near > nearness[y, x]:
                    nearness[y, x] = near
                    shown[y, x] = face
                    weights[y, x, 0] = of_a
                    weights[y, x, 1] = of_b
                    weights[y, x, 2] = of_c
