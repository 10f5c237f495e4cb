"""Listing the clusters and peaks of a map of differences, with their anatomical locations."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from svmclass.analyses.differences.findings import Cluster, DifferenceMap
from svmclass.arrays import Floats
from svmclass.data.features.places import Places, regions_of
from svmclass.data.features.store import FeatureStore
from svmclass.stats.maps.clusters import NO_FAMILY, Topology
from svmclass.stats.maps.family_wise import EffectMap
from svmclass.stats.metrics.intervals import ALPHA
from svmclass.svm.preprocessing.coding import TABLE_SOURCE

_MAX_PEAKS = 10  # listed for each source, of the features that have no neighbours
# A result records every significant row of clusters.tsv, and others up to this many in all.
_MAX_RECORDED = 20
_MAX_SUBPEAKS = 5  # of a cluster
SUBPEAK_SPACING = 20  # the least distance between a cluster's peaks, in mm


def significant_first(rows: Sequence[Cluster]) -> list[Cluster]:
    """Sort by p-value, with significant clusters first, and next those whose peak is."""
    return sorted(rows, key=lambda row: (row.p_fwe > ALPHA, row.smaller_p > ALPHA, row.p_fwe))


def recorded_rows(rows: Sequence[Cluster]) -> tuple[Cluster, ...]:
    """Return the rows that a result records, given all of them with the significant ones first."""
    return tuple(rows[: max(_MAX_RECORDED, sum(row.smaller_p <= ALPHA for row in rows))])


class ClusterLister:
    """The maker of the rows of ``clusters.tsv``, which knows each feature's name and location.

    Parameters
    ----------
    store : FeatureStore
    column_names : sequence of str
        The names of the coded table columns, which follow the image features.
    places : Places
        Each feature's hemisphere, vertex and coordinates.
    topology : Topology
        Which features are neighbours.
    atlas_files : sequence of Path
        The atlases that name each feature's region.

    Attributes
    ----------
    sources : dict of str to slice
        The range of each source's features, including the table's.
    names, regions : ndarray of shape (n_features,)
        Each feature's own name and its region's name, or None where it has none.
    """

    def __init__(
        self,
        store: FeatureStore,
        column_names: Sequence[str],
        places: Places,
        topology: Topology,
        atlas_files: Sequence[Path],
    ) -> None:
        space = store.space
        self.places = places
        self.topology = topology
        self.sources = dict(space.sources)
        if column_names:
            self.sources[TABLE_SOURCE] = slice(space.size, space.size + len(column_names))

        self.names = np.full(topology.family.size, None)
        self.regions = np.full(topology.family.size, None)
        self.names[space.size :] = column_names
        for part, span in space.spans():
            if feature_names := part.geometry.feature_names():
                self.names[span] = np.array(feature_names, object)[part.mask]
            if models := part.geometry.brain_models:
                # A CIFTI file names its subcortical structures, which are those with no vertices.
                structures = np.array(
                    [None if model.n_vertices else model.name for model in models]
                )
                sizes = [len(model.indices) for model in models]
                self.regions[span] = np.repeat(structures, sizes)[part.mask]
        for region in regions_of(space, atlas_files):
            self.regions[region.features] = region.name

    def _row_at(self, feature: int, effect_map: EffectMap, p_fwe: float) -> Cluster:
        """Return the row for one feature by itself, with its location and the given p-value."""
        assert effect_map.p is not None
        x, y, z = (
            None if np.isnan(coordinate) else round(coordinate, 1)
            for coordinate in self.places.points[feature].tolist()
        )
        vertex = self.places.vertices[feature]
        return Cluster(
            source=next(name for name, span in self.sources.items() if feature < span.stop),
            hemi=str(self.places.hemis[feature]),
            sign=int(np.sign(effect_map.statistics[feature])),
            features=1,
            peak=float(effect_map.shown[feature]),
            vertex=int(vertex) if vertex >= 0 else None,
            x=x,
            y=y,
            z=z,
            name=self.names[feature],
            region=self.regions[feature],
            p_fwe=float(p_fwe),
            peak_p_fwe=float(effect_map.p[feature]),
            space=None if x is None else self.places.spaces[self.topology.family[feature]],
        )

    def clusters(self, effect_map: EffectMap, first_number: int) -> tuple[list[Cluster], Floats]:
        """Return a row for each cluster of a map, and each feature's cluster number.

        The clusters are numbered from ``first_number``, in the order of their p-values. The array
        has the shape (n_features,), and is 0 for a feature that is in no cluster.
        """
        assert effect_map.cluster_of is not None
        assert effect_map.masses is not None
        assert effect_map.cluster_p is not None
        # With the features in descending order of |t|, the first of each cluster is its peak.
        inside = np.flatnonzero(effect_map.cluster_of >= 0)
        inside = inside[np.argsort(-np.abs(effect_map.statistics[inside]), kind="stable")]
        cluster_of = effect_map.cluster_of[inside]
        _, firsts, counts = np.unique(cluster_of, return_index=True, return_counts=True)
        sizes = np.bincount(cluster_of, self.topology.sizes[inside])

        order = np.lexsort((-effect_map.masses, effect_map.cluster_p))
        rows = []
        for number, cluster in enumerate(order, first_number):
            peak = inside[firsts[cluster]]
            _, unit = self.places.families[self.topology.family[peak]]
            row = replace(
                self._row_at(peak, effect_map, effect_map.cluster_p[cluster]),
                cluster=number,
                features=int(counts[cluster]),
                size=float(sizes[cluster]),
                unit=unit,
                mass=float(effect_map.masses[cluster]),
            )
            rows.append(row)
        numbers = np.zeros(effect_map.statistics.size)
        numbers[inside] = first_number + order.argsort()[cluster_of]
        return rows, numbers

    def subpeaks(
        self, effect_map: EffectMap, clusters: Sequence[Cluster], numbers: Floats
    ) -> Iterator[Cluster]:
        """Yield the further local maxima of each significant cluster that are well apart.

        ``clusters`` and ``numbers`` are what `clusters` returned for the map.
        """
        for row in clusters:
            if row.p_fwe > ALPHA or row.x is None:
                continue
            features = np.flatnonzero(numbers == row.cluster)
            heights = np.abs(effect_map.statistics[features])
            is_maximum = self.topology.local_maxima(features, heights)
            kept: list[int] = []
            for feature in features[is_maximum][np.argsort(-heights[is_maximum], kind="stable")]:
                distances = np.linalg.norm(
                    self.places.points[kept] - self.places.points[feature], axis=1
                )
                if (distances >= SUBPEAK_SPACING).all():
                    kept.append(feature)
            for feature in kept[1 : 1 + _MAX_SUBPEAKS]:  # The first is the cluster's own peak.
                yield replace(self._row_at(feature, effect_map, row.p_fwe), cluster=row.cluster)

    def peaks(self, effect_map: EffectMap) -> Iterator[Cluster]:
        """Yield rows for each source's strongest features among those that have no neighbours.

        A region gets at most one row.
        """
        p = effect_map.p
        t = effect_map.statistics
        assert p is not None
        for span in self.sources.values():
            is_isolated = (self.topology.family[span] == NO_FAMILY) & (t[span] != 0)
            features = span.start + np.flatnonzero(is_isolated)
            # Skew can give the larger t the larger p-value, if their signs differ.
            order = np.lexsort((-np.abs(t[features]), p[features]))
            strongest: dict[object, int] = {}
            for feature in features[order]:
                place = (self.places.hemis[feature], self.regions[feature] or feature)
                strongest.setdefault(place, feature)
                if len(strongest) == _MAX_PEAKS:
                    break
            for feature in strongest.values():
                yield self._row_at(feature, effect_map, p[feature])

    def with_test_results(
        self,
        summary: DifferenceMap,
        effect_maps: Sequence[EffectMap],
        rows: list[Cluster],
        permutations: int,
    ) -> DifferenceMap:
        """Return the summary with the permutation test's counts, and the first of the ``rows``."""
        p = np.concatenate([tested.p for tested in effect_maps if tested.p is not None])
        is_unconnected_vertex = (self.topology.family == NO_FAMILY) & (self.places.vertices >= 0)
        without_mesh = [
            name for name, span in self.sources.items() if is_unconnected_vertex[span].any()
        ]
        return replace(
            summary,
            permutations=permutations,
            allows_for_skew=True,
            features=p.size,
            significant=int((p <= ALPHA).sum()),
            smallest_p=float(p.min()),
            has_clusters=bool(self.topology.families),
            without_mesh=tuple(without_mesh),
            assumed_fsaverage=tuple(dict.fromkeys(self.places.assumed)),
            clusters=recorded_rows(rows),
        )
