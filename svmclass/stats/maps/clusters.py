"""Clusters: sets of neighbouring features whose statistics pass a threshold with one sign."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from svmclass.arrays import Bools, Floats, Ints

NO_FAMILY = -1


@dataclass(frozen=True)
class Topology:
    """The neighbourhood structure of the features, from which clusters are formed.

    Attributes
    ----------
    links : sparse array of shape (n_features, n_links)
        Features are neighbours if they share a link: a mesh's edge, a voxel's face, or a node.
    sizes : array of shape (n_features,)
        Each feature's extent, such as its area or volume.
    family : int array of shape (n_features,)
        Cluster masses are compared only within a family, such as a source. A feature with no known
        links has `NO_FAMILY`.
    """

    links: sparse.csr_array
    sizes: Floats
    family: Ints

    @property
    def families(self) -> int:
        """The number of families of features that can form clusters."""
        return int(self.family.max(initial=NO_FAMILY)) + 1

    def clusters(self, maps: Ints, features: Ints, excess: Floats) -> tuple[Ints, Floats]:
        """Join neighbouring supra-threshold features of one sign, in many maps at once.

        Parameters
        ----------
        maps, features : int arrays of shape (n_entries,)
            Each entry is one feature that passes the threshold in one map.
        excess : array of shape (n_entries,)
            How far the statistic is beyond the threshold, with the statistic's sign.

        Returns
        -------
        cluster : int array of shape (n_entries,)
            Each entry's cluster.
        masses : array of shape (n_clusters,)
            Each cluster's mass: its size times its mean absolute excess.
        """
        if not features.size:
            return features, excess
        entry, link = self.links[features].nonzero()
        # Entries are joined if they agree in their map, their sign and a link.
        keys = (2 * maps.astype(np.int64) + (excess > 0))[entry] * self.links.shape[1] + link
        _, first, shared = np.unique(keys, return_index=True, return_inverse=True)
        joins = (np.ones(entry.size, bool), (entry, entry[first][shared]))
        cluster = sparse.csgraph.connected_components(
            sparse.csr_array(joins, (features.size,) * 2), False
        )[1]
        return cluster, np.bincount(cluster, np.abs(excess) * self.sizes[features]).astype(float)

    def local_maxima(self, features: Ints, heights: Floats) -> Bools:
        """Return which of some features have no higher neighbour among them."""
        entry, link = self.links[features].nonzero()
        highest = np.full(self.links.shape[1], -np.inf)
        np.maximum.at(highest, link, heights[entry])
        return np.asarray(np.bincount(entry, highest[link] > heights[entry], features.size) == 0)

    def largest(self, count: int, maps: Ints, features: Ints, excess: Floats) -> Floats:
        """Return the greatest cluster mass in each of ``count`` maps, (count, n_families).

        The other arguments are those of `clusters`.
        """
        cluster, masses = self.clusters(maps, features, excess)
        largest = np.zeros((count, self.families))
        np.maximum.at(largest, (maps, self.family[features]), masses[cluster])
        return largest
