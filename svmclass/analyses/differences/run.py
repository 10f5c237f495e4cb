"""The map to publish: each feature's effect given the confounds, with its clusters."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, fields, replace
from pathlib import Path

import numpy as np

from svmclass.analyses.differences.feature_tests import FeatureTests
from svmclass.analyses.differences.findings import Cluster, DifferenceMap
from svmclass.analyses.map_files import contrasts_of, map_path, write_maps
from svmclass.analyses.study import Subjects
from svmclass.arrays import Floats
from svmclass.data.cohort.record import GATHERED
from svmclass.data.features.places import Places, regions_of
from svmclass.data.features.store import FeatureStore
from svmclass.data.spaces.space import FeatureSpace
from svmclass.io.names import find_name
from svmclass.io.result_files import write_tsv
from svmclass.stats.maps.clusters import NO_FAMILY, Topology
from svmclass.stats.maps.family_wise import EffectMap
from svmclass.stats.maps.nulls import nulls_for
from svmclass.stats.metrics.intervals import ALPHA
from svmclass.svm.preprocessing.coding import TABLE_SOURCE

_MAX_PEAKS, _MAX_RECORDED = 10, 20


@dataclass(frozen=True)
class DifferenceFiles:
    """What was written."""

    difference_files: list[Path]
    difference_p_files: list[Path]
    cluster_files: list[Path]
    clusters_file: Path | None


def map_differences(
    store: FeatureStore,
    subjects: Subjects,
    folder: Path,
    atlas_files: Sequence[Path] = (),
    mesh_files: Sequence[Path] = (),
) -> tuple[DifferenceFiles, DifferenceMap]:
    """Write the maps under ``folder/maps``, and return their files and their summary."""
    subjects.cohort.check_connected(GATHERED, store.contents.made_with)
    options, space = subjects.options, store.space
    tests = FeatureTests(store, subjects)
    names, effects = tests.names, [own[0][0] for own in tests.by_contrast]
    places = Places(store, mesh_files, len(names)) if options.permutations else None
    topology = places.topology() if places else None
    tested = tests.run(topology)

    pairs, home = contrasts_of(subjects.cohort.label), folder / "maps"
    files, rows = defaultdict[str, list[Path]](list), list[Cluster]()
    lister = _Lister(store, names, places, topology, atlas_files) if places and topology else None
    for (pair, subfolder), found in zip(pairs.items(), tested, strict=True):
        maps = {"difference": found.statistics, "difference_p_fwe": found.p}
        if lister:
            own, numbers = lister.clusters(
                found, 1 + max((r.cluster or 0 for r in rows), default=0)
            )
            rows += (replace(row, pair=pair or None) for row in (*own, *lister.peaks(found)))
            maps["clusters"] = numbers[: space.size] if lister.topology.families else None
        for name, values in maps.items():
            if values is not None:
                files[name] += write_maps(home, subfolder, name, values, space, names)
    rows.sort(key=lambda row: (row.p_fwe > ALPHA, row.least_p > ALPHA, row.p_fwe))

    summary = DifferenceMap(
        is_robust=effects[0].is_robust,
        level=effects[0].level,
        nulls=tuple(kind.__name__.lower() for kind in nulls_for(effects[0])),
        given=_given(subjects),
        within=_within(subjects),
        uncompared=tests.uncompared,
        relative=_relative_sources(space),
        has_gaps=tests.has_gaps,
        undefined=tuple(
            pair for pair, one in zip(pairs, effects, strict=True) if not one.is_defined
        ),
    )
    if lister:
        summary = lister.summarised(summary, tested, rows, options.permutations)
    listing = None
    if lister:
        listing = _write_clusters(map_path(home, "clusters.tsv"), rows, len(pairs) > 1, space)
    written = DifferenceFiles(
        files["difference"], files["difference_p_fwe"], files["clusters"], listing
    )
    return written, summary


def _given(subjects: Subjects) -> tuple[str, ...]:
    names = subjects.confounding.columns.names if subjects.confounding else ()
    return tuple(dict.fromkeys([*names, *_within(subjects)]))


def _within(subjects: Subjects) -> tuple[str, ...]:
    """Name the columns whose levels are compared apart: harmonised sites, folds and strata."""
    names = list(subjects.permuted_within)
    if (confounding := subjects.confounding) is None:
        return tuple(names)
    # An option may spell a confound's name in another case than the table does.
    confounds = confounding.columns.names
    for position, name in enumerate(names):
        if found := find_name(name, confounds):
            names[position] = confounds[found[0]]
    if confounding.site:
        names.insert(0, confounding.site)
    return tuple(dict.fromkeys(names))


def _relative_sources(space: FeatureSpace) -> tuple[str, ...]:
    """Name the sources that were divided by their global mean, or by a reference region's."""
    divided = (part.source for part in space.parts if space.intensity or part.reference is not None)
    return tuple(dict.fromkeys(divided))


def _write_clusters(
    path: Path, rows: Sequence[Cluster], has_pairs: bool, space: FeatureSpace
) -> Path:
    names = (one.name for one in fields(Cluster) if has_pairs or one.name != "pair")
    columns = {name: [getattr(row, name) for row in rows] for name in names}
    if relative := _relative_sources(space):
        reference = "global mean" if space.intensity else "reference region"
        columns["relative_to"] = [reference if row.source in relative else None for row in rows]
    return write_tsv(path, columns)


class _Lister:
    """Makes the rows of ``clusters.tsv``."""

    def __init__(
        self,
        store: FeatureStore,
        columns: Sequence[str],
        places: Places,
        topology: Topology,
        atlas_files: Sequence[Path],
    ) -> None:
        space, self.places, self.topology = store.space, places, topology
        table = {TABLE_SOURCE: slice(space.size, space.size + len(columns))} if columns else {}
        self.sources = space.sources | table
        self.names, self.regions = np.full((2, topology.family.size), None)
        self.names[space.size :] = columns
        for part, span in space.spans():
            if named := part.geometry.feature_names():
                self.names[span] = np.array(named, object)[part.mask]
            if models := part.geometry.brain_models:
                below = np.array([None if one.n_vertices else one.name for one in models])
                self.regions[span] = np.repeat(below, [len(m.indices) for m in models])[part.mask]
        for region in regions_of(space, atlas_files):
            self.regions[region.features] = region.name

    def _at(self, feature: int, found: EffectMap, p: float) -> Cluster:
        places = self.places
        assert found.p is not None
        x, y, z = (
            None if np.isnan(one) else round(one, 1) for one in places.points[feature].tolist()
        )
        return Cluster(
            source=next(name for name, span in self.sources.items() if feature < span.stop),
            hemi=str(places.hemis[feature]),
            sign=int(np.sign(found.statistics[feature])),
            features=1,
            peak=float(found.statistics[feature]),
            vertex=int(places.vertices[feature]) if places.vertices[feature] >= 0 else None,
            x=x,
            y=y,
            z=z,
            name=self.names[feature],
            region=self.regions[feature],
            p_fwe=float(p),
            peak_p_fwe=float(found.p[feature]),
        )

    def clusters(self, found: EffectMap, first: int) -> tuple[list[Cluster], Floats]:
        """Numbered from ``first`` in the order of their p-values; and each feature's number."""
        assert found.cluster_of is not None
        assert found.masses is not None
        assert found.cluster_p is not None
        inside = np.flatnonzero(found.cluster_of >= 0)
        inside = inside[np.argsort(-np.abs(found.statistics[inside]), kind="stable")]
        cluster, order = found.cluster_of[inside], np.lexsort((-found.masses, found.cluster_p))
        _, peaks, counts = np.unique(cluster, return_index=True, return_counts=True)
        sizes = np.bincount(cluster, self.topology.sizes[inside])
        rows = [
            replace(
                self._at(inside[peaks[k]], found, found.cluster_p[k]),
                cluster=number,
                features=int(counts[k]),
                size=float(sizes[k]),
                unit=self.places.families[self.topology.family[inside[peaks[k]]]][1],
                mass=float(found.masses[k]),
            )
            for number, k in enumerate(order, first)
        ]
        numbers = np.zeros(found.statistics.size)
        numbers[inside] = first + order.argsort()[cluster]
        return rows, numbers

    def peaks(self, found: EffectMap) -> Iterator[Cluster]:
        """The strongest of each source's features that have no neighbours, one for each region."""
        assert found.p is not None
        for span in self.sources.values():
            loose = (self.topology.family[span] == NO_FAMILY) & (found.statistics[span] != 0)
            features = span.start + np.flatnonzero(loose)
            best: dict[object, int] = {}
            # Skew can give the larger t the larger p-value, if their signs differ.
            order = np.lexsort((-np.abs(found.statistics[features]), found.p[features]))
            for feature in features[order]:
                best.setdefault(
                    (self.places.hemis[feature], self.regions[feature] or feature), feature
                )
                if len(best) == _MAX_PEAKS:
                    break
            yield from (self._at(feature, found, found.p[feature]) for feature in best.values())

    def summarised(
        self, summary: DifferenceMap, tested: Sequence[EffectMap], rows: list[Cluster], count: int
    ) -> DifferenceMap:
        """With what the test found."""
        p = np.concatenate([one.p for one in tested if one.p is not None])
        loose = (self.topology.family == NO_FAMILY) & (self.places.vertices >= 0)
        kept = max(_MAX_RECORDED, sum(row.least_p <= ALPHA for row in rows))
        return replace(
            summary,
            permutations=count,
            allows_for_skew=True,
            features=p.size,
            significant=int((p <= ALPHA).sum()),
            smallest_p=float(p.min()),
            has_clusters=bool(self.topology.families),
            without_mesh=tuple(name for name, span in self.sources.items() if loose[span].any()),
            assumed_fsaverage=tuple(dict.fromkeys(self.places.assumed)),
            clusters=tuple(rows[:kept]),
        )
