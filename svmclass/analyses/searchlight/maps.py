"""Joining the searchlight's jobs into maps, with corrected p-values and clusters."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
from scipy import sparse

from svmclass.analyses.analysis import Products
from svmclass.analyses.differences.clusters import ClusterLister, recorded_rows, significant_first
from svmclass.analyses.differences.findings import Cluster
from svmclass.analyses.differences.run import write_clusters
from svmclass.analyses.map_design import columns_allowed_for, columns_compared_within
from svmclass.analyses.map_files import contrast_folders, map_path, write_maps
from svmclass.analyses.searchlight.findings import SearchlightMap
from svmclass.analyses.searchlight.search import ContrastSearch, Scanned, Search, Share
from svmclass.arrays import Floats, Ints
from svmclass.errors import InputError
from svmclass.stats.maps.clusters import Topology
from svmclass.stats.maps.family_wise import EffectMap, cluster_p_values
from svmclass.stats.maps.local_ridge import PANEL_SIZE
from svmclass.stats.maps.local_test import CLUSTER_FORMING_Z
from svmclass.stats.maps.skew import FeatureSkews, SkewEstimator, SourceSkew
from svmclass.stats.metrics.intervals import ALPHA
from svmclass.stats.permutation import share_reaching
from svmclass.threads import in_threads

_ROUNDING = 1e-3  # A resample that equals the real target must reach its z-score, in float32.
_RESAMPLES_AT_ONCE = 100


def write_searchlight(
    search: Search, shares: Sequence[Share], folder: Path, atlas_files: Sequence[Path]
) -> Products:
    """Write the maps of a searchlight from all its ``shares``, and return them with its summary."""
    centre_of = _centre_of_each_feature(search)
    scans = _joined(search, shares, centre_of)
    maps = [_filled_in(scan, centre_of) for scan in scans]
    summary = _summary(search, scans[0], maps)
    permutations = search.subjects.options.permutations
    lister = None
    if permutations:
        topology = search.places.topology()
        maps = list(map(partial(_shrunk_for_skew, search), search.contrasts.values(), maps))
        maps = _corrected(maps, scans, centre_of, topology, search.subjects.options.jobs)
        lister = ClusterLister(search.store, (), search.places, topology, atlas_files)

    store = search.store
    home = folder / "maps"
    subfolders = contrast_folders(search.subjects.cohort.label)
    # The names of any columns only tell the writer that the images are one source of several.
    columns = store.contents.table.names if store.contents.table else ()
    files: defaultdict[str, list[Path]] = defaultdict(list)
    rows: list[Cluster] = []
    for pair, tested in zip(search.contrasts, maps, strict=True):
        values = {"searchlight": tested.shown}
        if lister and tested.p is not None:
            clusters, numbers = lister.clusters(tested, len(rows) + 1)
            rows += [replace(row, pair=pair or None) for row in clusters]
            values |= {"searchlight_p_fwe": tested.p, "searchlight_clusters": numbers}
        for name, one_map in values.items():
            files[name] += write_maps(home, subfolders[pair], name, one_map, store.space, columns)

    table = None
    if permutations:
        rows = significant_first(rows)
        path = map_path(home, "searchlight_clusters.tsv")
        table = write_clusters(path, rows, len(subfolders) > 1, store.space)
        p = np.concatenate([tested.p for tested in maps if tested.p is not None])
        summary = replace(
            summary,
            permutations=permutations,
            significant=int((p <= ALPHA).sum()),
            smallest_p=float(p.min()),
            clusters=recorded_rows(rows),
        )
    outputs = {
        "searchlight_files": files["searchlight"],
        "searchlight_p_files": files["searchlight_p_fwe"],
        "searchlight_cluster_files": files["searchlight_clusters"],
        "searchlight_clusters_file": table,
    }
    return Products(outputs, {"searchlight": summary})


def _centre_of_each_feature(search: Search) -> Ints:
    """Return the feature whose neighbourhood stands for each feature: itself, unless thinned."""
    centre_of = np.empty(search.store.space.size, int)
    for neighbourhoods in search.neighbourhoods:
        feature_at = neighbourhoods.feature_at
        inside = feature_at >= 0
        centre_of[feature_at[inside]] = feature_at[neighbourhoods.centre_of[inside]]
    return centre_of


def _joined(search: Search, shares: Sequence[Share], centre_of: Ints) -> list[Scanned]:
    """Return each contrast's whole scan. Refuse shares of another searchlight, or too few."""
    if {share.fingerprint for share in shares} != {search.fingerprint}:
        raise InputError(
            "The share_files are of another searchlight. Give SearchlightShare and Searchlight the "
            "same inputs and settings."
        )
    by_contrast = zip(*(share.contrasts for share in shares if share.contrasts), strict=True)
    scans = list(map(Scanned.joined, by_contrast))
    if not (scans and np.array_equal(np.sort(scans[0].centres), np.unique(centre_of))):
        raise InputError("The share_files must hold every share of the searchlight, once each.")
    return scans


def _filled_in(scan: Scanned, centre_of: Ints) -> EffectMap:
    """Return the map in which every feature has its centre's z-score and figure."""
    position = np.empty(centre_of.size, int)
    position[scan.centres] = np.arange(scan.centres.size)
    at_features = position[centre_of]
    return EffectMap(scan.z_scores[at_features].astype(float), figures=scan.figures[at_features])


def _shrunk_for_skew(search: Search, contrast: ContrastSearch, tested: EffectMap) -> EffectMap:
    """Return a contrast's map with each source's z-scores shrunk for the skew of its effects."""
    store = search.store
    options = search.subjects.options
    effect = contrast.design.effect
    estimator = SkewEstimator(effect, options.seed)

    def measure(source_size: int, chunk: slice) -> FeatureSkews:
        return estimator.measure(effect.residuals(store.read(chunk)), chunk.start, source_size)

    z_scores = tested.statistics.copy()
    for source, span in store.space.sources.items():
        chunks = [chunk for name, chunk in store.chunks() if name == source]
        skews = in_threads(partial(measure, span.stop - span.start), chunks, options.jobs)
        z_scores[span] = SourceSkew.pooled(list(skews)).shrink_local(z_scores[span])
    return replace(tested, statistics=z_scores)


def _corrected(
    maps: Sequence[EffectMap],
    scans: Sequence[Scanned],
    centre_of: Ints,
    topology: Topology,
    threads: int,
) -> list[EffectMap]:
    """Return the contrasts' maps with p-values that are corrected over all of them together."""
    passing = [_passing(one.statistics) for one in maps]
    real_peak = max(one.statistics.max() for one in maps)
    real_masses = np.hstack([topology.largest(1, *entries) for entries in passing])
    peaks = np.max([scan.peaks for scan in scans], axis=0)
    masses = np.hstack([_largest_masses(scan, centre_of, topology, threads) for scan in scans])
    # There is a null of permutations and a null of flips, and the real target counts in each.
    null_peaks = [np.append(null, real_peak) for null in np.split(peaks, 2)]
    null_masses = [np.vstack([null, real_masses]) for null in np.split(masses, 2)]

    corrected = []
    for number, (one, entries) in enumerate(zip(maps, passing, strict=True)):
        inside = entries[1]
        cluster, mass = topology.clusters(*entries)
        cluster_of = np.full(centre_of.size, -1)
        cluster_of[inside] = cluster
        family = np.empty(mass.size, int)
        family[cluster] = number * topology.families + topology.family[inside]
        p = [share_reaching(null, one.statistics - _ROUNDING) for null in null_peaks]
        cluster_p = [cluster_p_values(null, family, mass) for null in null_masses]
        corrected.append(
            replace(
                one,
                p=np.max(p, axis=0),
                cluster_of=cluster_of,
                masses=mass,
                cluster_p=np.max(cluster_p, axis=0),
            )
        )
    return corrected


def _passing(z_scores: Floats) -> tuple[Ints, Ints, Floats]:
    """Return the features of one map that are in clusters, as `Topology.clusters` takes them."""
    inside = np.flatnonzero(z_scores > CLUSTER_FORMING_Z)
    return np.zeros_like(inside), inside, z_scores[inside] - CLUSTER_FORMING_Z


def _largest_masses(scan: Scanned, centre_of: Ints, topology: Topology, threads: int) -> Floats:
    """Return the mass of each resample's largest cluster, (n_resamples, n_families)."""
    size = centre_of.size
    filling = sparse.csr_array((np.ones(size), (centre_of, np.arange(size))), (size, size))
    excess = sparse.csr_array(
        (scan.passing_z - CLUSTER_FORMING_Z, (scan.passing_resample, scan.passing_centre)),
        (scan.peaks.size, size),
    )

    def of_batch(first: int) -> Floats:
        filled = (excess[first : first + _RESAMPLES_AT_ONCE] @ filling).sorted_indices().tocoo()
        return topology.largest(filled.shape[0], filled.row, filled.col, filled.data)

    firsts = range(0, scan.peaks.size, _RESAMPLES_AT_ONCE)
    return np.vstack(list(in_threads(of_batch, firsts, threads)))


def _summary(search: Search, scan: Scanned, maps: Sequence[EffectMap]) -> SearchlightMap:
    """Return the summary of how the searchlight was made, without any results of its test."""
    effects = [contrast.design.effect for contrast in search.contrasts.values()]
    shapes = ("discs" if patch.mesh else "balls" for patch, _ in search.places.patches)
    return SearchlightMap(
        radius=search.neighbourhoods[0].radius,
        shapes=tuple(dict.fromkeys(shapes)),
        features=search.store.space.size,
        centres=scan.centres.size,
        median_size=round(np.median(scan.sizes)),
        level=effects[0].level,
        given=columns_allowed_for(search.subjects),
        within=columns_compared_within(search.subjects),
        has_panels=any(np.bincount(effect.layers).max() > PANEL_SIZE for effect in effects),
        undefined=search.undefined,
        assumed_fsaverage=tuple(dict.fromkeys(search.places.assumed)),
        mean=float(np.mean([one.shown for one in maps])),
        best=float(np.max([one.shown for one in maps])),
    )
