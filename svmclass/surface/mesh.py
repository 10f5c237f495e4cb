"""Triangle meshes, and FreeSurfer's family of icosahedra."""

from dataclasses import dataclass

import numpy as np

from svmclass.arrays import Floats, Ints

# Vertices of fsaverage3 to fsaverage. Each is the first vertices of the next.
FSAVERAGE_SIZES = (642, 2562, 10242, 40962, 163842)


@dataclass(frozen=True)
class Mesh:
    """Points, and the three that make each triangle."""

    vertices: Floats
    faces: Ints

    def area(self) -> float:
        """Of all its triangles."""
        first, second, third = self.vertices[self.faces.T]
        return float(np.linalg.norm(np.cross(second - first, third - first), axis=1).sum() / 2)


def subdivide(faces: Ints) -> tuple[Ints, Ints]:
    """Split each triangle in four, numbering as FreeSurfer does.

    Returns the new faces, and the two ends of the edge that each new vertex halves.
    """
    size = int(faces.max()) + 1
    edges = np.sort(faces[:, [[2, 0], [1, 2], [0, 1]]].reshape(-1, 2).astype(np.int64), axis=1)
    _, first, which = np.unique(edges @ [size, 1], return_index=True, return_inverse=True)
    ca, bc, ab = (size + first.argsort().argsort()[which]).reshape(-1, 3).T
    a, b, c = faces.T
    others = np.column_stack([ca, bc, c, ab, bc, ca, ab, b, bc]).reshape(-1, 3)
    return np.vstack([np.column_stack([a, ab, ca]), others]), edges[np.sort(first)]
