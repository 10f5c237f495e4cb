"""Mapping each feature's association with the target, given the confounds, and its clusters."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields, replace
from pathlib import Path

from svmclass.analyses.differences.clusters import ClusterLister, significant_first
from svmclass.analyses.differences.feature_tests import FeatureTests
from svmclass.analyses.differences.findings import Cluster, DifferenceMap
from svmclass.analyses.map_design import columns_allowed_for, columns_compared_within
from svmclass.analyses.map_files import contrast_folders, map_path, write_maps
from svmclass.analyses.subjects import Subjects
from svmclass.data.features.places import Places
from svmclass.data.features.store import FeatureStore
from svmclass.data.spaces.space import FeatureSpace
from svmclass.io.result_files import write_tsv
from svmclass.stats.maps.family_wise import EffectMap
from svmclass.stats.maps.nulls import nulls_for


@dataclass(frozen=True)
class DifferenceFiles:
    """The paths of the maps of t, p-values, cluster numbers and effect sizes, and their tables."""

    difference_files: list[Path]
    difference_p_files: list[Path]
    cluster_files: list[Path]
    clusters_file: Path | None
    effect_size_files: list[Path]
    subpeaks_file: Path | None


def map_differences(
    store: FeatureStore,
    subjects: Subjects,
    folder: Path,
    atlas_files: Sequence[Path] = (),
    mesh_files: Sequence[Path] = (),
) -> tuple[DifferenceFiles, DifferenceMap]:
    """Test each feature against the target, given the confounds, and write the maps.

    There is always a map of t. With permutations there are family-wise p-values and clusters too.

    Parameters
    ----------
    store : FeatureStore
    subjects : Subjects
        The store's subjects, with their outcome, confounds and the run's options.
    folder : Path
        The files are written in its subfolder ``maps``.
    atlas_files : sequence of Path
        The atlases that name each cluster's region.
    mesh_files : sequence of Path
        The meshes on which to form clusters, for surfaces other than fsaverage.

    Returns
    -------
    files : DifferenceFiles
    summary : DifferenceMap
        What ``metrics.json`` records of the tests.
    """
    permutations = subjects.options.permutations
    tests = FeatureTests(store, subjects)
    lister = None
    if permutations:
        places = Places(store, mesh_files, len(tests.column_names))
        topology = places.topology()
        effect_maps = tests.run(topology)
        lister = ClusterLister(store, tests.column_names, places, topology, atlas_files)
    else:
        effect_maps = tests.run(None)

    home = folder / "maps"
    subfolders = contrast_folders(subjects.cohort.label)
    files, rows, subpeaks = _write_effect_maps(home, subfolders, effect_maps, tests, lister)
    summary = _describe_tests(tests, list(subfolders))
    clusters_file = subpeaks_file = None
    if lister:
        summary = lister.with_test_results(summary, effect_maps, rows, permutations)
        has_pairs = len(subfolders) > 1
        clusters_file = write_clusters(map_path(home, "clusters.tsv"), rows, has_pairs, store.space)
        if subpeaks:
            summary = replace(summary, subpeaks=tuple(subpeaks))
            subpeaks_file = write_clusters(
                map_path(home, "subpeaks.tsv"), subpeaks, has_pairs, store.space
            )
    written = DifferenceFiles(
        files["difference"],
        files["difference_p_fwe"],
        files["clusters"],
        clusters_file,
        files["effect_size"],
        subpeaks_file,
    )
    return written, summary


def _write_effect_maps(
    home: Path,
    subfolders: Mapping[str, str],
    effect_maps: Sequence[EffectMap],
    tests: FeatureTests,
    lister: ClusterLister | None,
) -> tuple[defaultdict[str, list[Path]], list[Cluster], list[Cluster]]:
    """Write each contrast's maps, numbering the clusters through all the contrasts.

    Returns
    -------
    files : dict of str to list of Path
        The files of each kind of map, by its name.
    rows : list of Cluster
        The clusters and peaks, with the significant ones first. There are none without ``lister``.
    subpeaks : list of Cluster
        The further peaks of the significant clusters.
    """
    space = tests.store.space
    files: defaultdict[str, list[Path]] = defaultdict(list)
    rows: list[Cluster] = []
    subpeaks: list[Cluster] = []
    next_number = 1
    for (pair, subfolder), effect_map in zip(subfolders.items(), effect_maps, strict=True):
        assert effect_map.effect_sizes is not None
        maps = {"difference": effect_map.statistics, "effect_size": effect_map.effect_sizes}
        if effect_map.p is not None:
            maps["difference_p_fwe"] = effect_map.p
        if lister:
            clusters, numbers = lister.clusters(effect_map, next_number)
            next_number += len(clusters)
            for row in (*clusters, *lister.peaks(effect_map)):
                rows.append(replace(row, pair=pair or None))
            for row in lister.subpeaks(effect_map, clusters, numbers):
                subpeaks.append(replace(row, pair=pair or None))
            if lister.topology.families:
                maps["clusters"] = numbers[: space.size]
        for name, values in maps.items():
            files[name] += write_maps(home, subfolder, name, values, space, tests.column_names)
    return files, significant_first(rows), subpeaks


def _describe_tests(tests: FeatureTests, pairs: Sequence[str]) -> DifferenceMap:
    """Return the summary of how the features were tested, without any permutation's results.

    ``pairs`` names each contrast. It is one empty name unless the target is multiclass.
    """
    # Each contrast's first test is of the features that every subject has.
    effects = [contrast_tests[0][0] for contrast_tests in tests.by_contrast]
    undefined = [pair for pair, effect in zip(pairs, effects, strict=True) if not effect.is_defined]
    return DifferenceMap(
        is_robust=effects[0].is_robust,
        level=effects[0].level,
        nulls=tuple(null_type.__name__.lower() for null_type in nulls_for(effects[0])),
        given=columns_allowed_for(tests.subjects),
        within=columns_compared_within(tests.subjects),
        uncompared=tests.uncompared,
        relative=_relative_sources(tests.store.space),
        has_gaps=tests.has_missing_values,
        undefined=tuple(undefined),
    )


def _relative_sources(space: FeatureSpace) -> tuple[str, ...]:
    """Return the sources that were divided by their global mean, or by a reference region's."""
    divided = (part.source for part in space.parts if space.intensity or part.reference is not None)
    return tuple(dict.fromkeys(divided))


def write_clusters(
    path: Path, rows: Sequence[Cluster], has_pairs: bool, space: FeatureSpace
) -> Path:
    """Write a table of clusters. It has the column ``pair`` only for a multiclass target."""
    names = [field.name for field in fields(Cluster) if has_pairs or field.name != "pair"]
    columns = {name: [getattr(row, name) for row in rows] for name in names}
    if relative := _relative_sources(space):
        reference = "global mean" if space.intensity else "reference region"
        columns["relative_to"] = [reference if row.source in relative else None for row in rows]
    return write_tsv(path, columns)
