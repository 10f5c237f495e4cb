"""Sets of neighbouring features that pass a threshold with one sign."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from svmclass.arrays import Floats, Ints

NO_FAMILY = -1


@dataclass(frozen=True)
class Topology:
    """Features are neighbours if they share a link: a mesh's edge, a voxel's face, or a node."""

    links: sparse.csr_array  # (features, links)
    sizes: Floats
    # Masses compare only within a family, such as a source. `NO_FAMILY` where no links are known.
    family: Ints

    @property
    def families(self) -> int:
        """How many there are."""
        return int(self.family.max(initial=NO_FAMILY)) + 1

    def clusters(self, maps: Ints, features: Ints, excess: Floats) -> tuple[Ints, Floats]:
        """Each entry's cluster, and each cluster's mass: its size times its mean excess.

        An entry is a feature that passes the threshold in one of any number of maps, by ``excess``
        in the direction of its sign.
        """
        if not features.size:
            return features, excess
        entry, link = self.links[features].nonzero()
        keys = (2 * maps.astype(np.int64) + (excess > 0))[entry] * self.links.shape[1] + link
        _, first, shared = np.unique(keys, return_index=True, return_inverse=True)
        joins = (np.ones(entry.size, bool), (entry, entry[first][shared]))
        cluster = connected_components(sparse.csr_array(joins, (features.size,) * 2), False)[1]
        return cluster, np.bincount(cluster, np.abs(excess) * self.sizes[features]).astype(float)

    def largest(self, count: int, maps: Ints, features: Ints, excess: Floats) -> Floats:
        """(count, families): the greatest mass in each map."""
        cluster, masses = self.clusters(maps, features, excess)
        largest = np.zeros((count, self.families))
        np.maximum.at(largest, (maps, self.family[features]), masses[cluster])
        return largest
