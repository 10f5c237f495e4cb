"""Family-wise p-values of features and clusters, by the largest of each resample."""

from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np
from scipy.special import stdtrit

from svmclass.arrays import Floats, Ints
from svmclass.stats.maps.clusters import NO_FAMILY, Topology
from svmclass.stats.maps.effects import Effect
from svmclass.stats.maps.nulls import NULLS, Drawn, Null, nulls_for
from svmclass.stats.maps.skew import FeatureSkews, SkewEstimator, SourceSkew
from svmclass.stats.permutation import share_reaching
from svmclass.threads import in_threads

CLUSTER_FORMING_P = 0.001  # two-sided
_FEW_FEATURES = 10
_STREAM = 6  # of random numbers
_MAX_AT_ONCE, _ROW_VALUES = 1000, 16_000_000
_ROUNDING = 1 - 1e-4  # a resample that is the real labels must count, although it is in float32


@dataclass(frozen=True)
class Features:
    """Ascending ranges, and what reads one of them as (subjects, features)."""

    blocks: Sequence[slice]
    read: Callable[[slice], Floats]
    # Each block's source. Blocks of one source share an estimate of skew, across tests too.
    sources: Sequence[Hashable]

    @cached_property
    def positions(self) -> Ints:
        """Of them all."""
        return np.concatenate([np.arange(0), *(np.arange(b.start, b.stop) for b in self.blocks)])


@dataclass(frozen=True)
class EffectMap:
    """One effect's map. Clusters are in no order."""

    statistics: Floats  # t itself, while p-values and masses are of t shrunk for skew
    p: Floats | None = None
    cluster_of: Ints | None = None  # each feature's, or -1
    masses: Floats | None = None
    cluster_p: Floats | None = None


def cluster_threshold(effect: Effect) -> float:
    """The size that a feature's shrunk t must pass to be in a cluster."""
    return float(stdtrit(effect.freedom, 1 - CLUSTER_FORMING_P / 2))


def map_effects(
    tests: Sequence[tuple[Effect, Features]],
    topology: Topology | None,
    permutations: int,
    seed: int,
    threads: int = 1,
) -> list[EffectMap]:
    """Each effect on its own features. The p-values are corrected over them all together."""
    if topology is None or not permutations:
        return [EffectMap(_t_statistics(*test, threads)) for test in tests]
    if sum(features.positions.size for _, features in tests) < _FEW_FEATURES:
        tests = [(replace(effect, has_few_features=True), features) for effect, features in tests]
    # The nulls are of plain t, which is what the shrunk t would be without skew.
    plain, maps = _plain_and_shrunk(tests, seed, threads)
    # The real labels come first in each kind of null.
    peaks, found = np.zeros((len(NULLS), 1 + permutations)), []
    masses = np.zeros((len(NULLS), 1 + permutations, len(tests), topology.families))
    peaks[:, 0] = max(np.abs(one).max(initial=0) for one in maps)
    for position, ((effect, features), statistics) in enumerate(zip(tests, maps, strict=True)):
        threshold, at = cluster_threshold(effect), features.positions
        inside = np.flatnonzero(
            (np.abs(statistics) > threshold) & (topology.family[at] != NO_FAMILY)
        )
        excess = statistics[inside] - threshold * np.sign(statistics[inside])
        found.append((inside, *topology.clusters(0 * inside, at[inside], excess)))
        masses[:, :1, position] = topology.largest(1, 0 * inside, at[inside], excess)
        if effect.is_defined:
            nulls = [kind(effect, (seed, _STREAM, position)) for kind in nulls_for(effect)]
            own, largest = _resampled(nulls, features, topology, permutations, threads)
            # Permutation, the first, stands in for any kind that this effect does not have.
            rows = [k if k < len(nulls) else 0 for k in range(len(NULLS))]
            peaks[:, 1:] = np.maximum(peaks[:, 1:], own[rows])
            masses[:, 1:, position] = largest[rows]

    tested = []
    for position, (statistics, (inside, cluster, mass)) in enumerate(zip(maps, found, strict=True)):
        cluster_of, family = np.full(statistics.size, -1), np.empty(mass.size, int)
        cluster_of[inside] = cluster
        family[cluster] = topology.family[tests[position][1].positions[inside]]
        family += position * topology.families
        p = np.max([share_reaching(null, np.abs(statistics) * _ROUNDING) for null in peaks], axis=0)
        of_clusters = [_over_families(null.reshape(len(null), -1), family, mass) for null in masses]
        tested.append(EffectMap(plain[position], p, cluster_of, mass, np.max(of_clusters, axis=0)))
    return tested


def _t_statistics(effect: Effect, features: Features, threads: int) -> Floats:
    def of(block: slice) -> Floats:
        return effect.statistics(effect.residuals(features.read(block)))

    return np.concatenate([[], *in_threads(of, features.blocks, threads)])


def _plain_and_shrunk(
    tests: Sequence[tuple[Effect, Features]], seed: int, threads: int
) -> tuple[list[Floats], list[Floats]]:
    """Return each test's t, and the same shrunk for its source's skew, from one pass."""
    source_sizes = Counter[Hashable]()
    for _, features in tests:
        for block, source in zip(features.blocks, features.sources, strict=True):
            source_sizes[source] += block.stop - block.start

    def measure(
        effect: Effect, estimator: SkewEstimator, features: Features, index: int
    ) -> tuple[Hashable, Floats, FeatureSkews]:
        block = features.blocks[index]
        source = features.sources[index]
        residuals = effect.residuals(features.read(block))
        skews = estimator.measure(residuals, block.start, source_sizes[source])
        return source, effect.statistics(residuals), skews

    by_test = []
    by_source = defaultdict(list)
    for effect, features in tests:
        work = partial(measure, effect, SkewEstimator(effect, seed), features)
        blocks = list(in_threads(work, range(len(features.blocks)), threads))
        by_test.append(blocks)
        for source, _, skews in blocks:
            by_source[source].append(skews)

    skew = {source: SourceSkew.pooled(skews) for source, skews in by_source.items()}
    plain = []
    shrunk = []
    for blocks in by_test:
        plain.append(np.concatenate([[], *(t for _, t, _ in blocks)]))
        shrunk.append(np.concatenate([[], *(skew[source].shrink(t) for source, t, _ in blocks)]))
    return plain, shrunk


def _over_families(largest: Floats, family: Ints, masses: Floats) -> Floats:
    """Each family's masses are on the scale of its own null, so that none sets the bar for all."""
    if not masses.size:
        return masses
    scales = np.quantile(largest, 0.9, axis=0, method="lower")
    scales = np.where(scales > 0, scales, np.maximum(largest.mean(axis=0), 1e-300))
    return share_reaching((largest / scales).max(axis=1), masses / scales[family] * _ROUNDING)


def _resampled(
    nulls: Sequence[Null], features: Features, topology: Topology, count: int, threads: int
) -> tuple[Floats, Floats]:
    """Each null's largest t, and its largest masses. Memory is that of one batch of resamples."""
    peaks, masses = np.zeros((len(nulls), count)), np.zeros((len(nulls), count, topology.families))
    at_once = int(np.clip(_ROW_VALUES // sum(null.size for null in nulls), 8, _MAX_AT_ONCE))
    for first in range(0, count, at_once):
        batch = slice(first, first + at_once)
        drawn = [null.draw(range(count)[batch]) for null in nulls]
        work = partial(_of_block, nulls, drawn, features, topology)
        passing: list[list[tuple[Ints, Ints, Floats]]] = [[] for _ in nulls]
        for found in in_threads(work, features.blocks, threads):
            for k, (largest, entries) in enumerate(found):
                peaks[k, batch] = np.maximum(peaks[k, batch], largest)
                passing[k] += entries
        for k, entries in enumerate(passing):
            if entries:
                joined = map(np.concatenate, zip(*entries, strict=True))
                masses[k, batch] = topology.largest(len(peaks[k, batch]), *joined)
    return peaks, masses


def _of_block(
    nulls: Sequence[Null],
    drawn: Sequence[Drawn],
    features: Features,
    topology: Topology,
    block: slice,
) -> list[tuple[Floats, list[tuple[Ints, Ints, Floats]]]]:
    effect, found = nulls[0].effect, []
    residuals, threshold = effect.residuals(features.read(block)), cluster_threshold(effect)
    is_linked = topology.family[block] != NO_FAMILY
    for null, rows in zip(nulls, drawn, strict=True):
        largest, entries = np.zeros(rows[0].shape[1]), []
        for first, signed in null.squares(rows, residuals):
            squares = np.abs(signed)
            largest = np.maximum(largest, squares.max(axis=1))
            if is_linked.any():
                row, column = np.divmod(np.flatnonzero(squares > threshold**2), squares.shape[1])
                kept = is_linked[first + column]
                row, column = row[kept], column[kept]
                excess = np.copysign(np.sqrt(squares[row, column]) - threshold, signed[row, column])
                entries.append((row, block.start + first + column, excess))
        found.append((np.sqrt(largest), entries))
    return found
