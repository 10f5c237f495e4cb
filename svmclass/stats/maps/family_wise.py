"""Family-wise corrected p-values of features and clusters, from each resample's maximum."""

from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import chain

import numpy as np
from scipy.special import stdtrit

from svmclass.arrays import Floats, Ints
from svmclass.forecast import timed
from svmclass.stats.maps.clusters import NO_FAMILY, Topology
from svmclass.stats.maps.effects import Effect
from svmclass.stats.maps.nulls import NULLS, Drawn, Null, nulls_for
from svmclass.stats.maps.skew import FeatureSkews, SkewEstimator, SourceSkew
from svmclass.stats.permutation import share_reaching
from svmclass.svm.kernels.gram import in_strips
from svmclass.threads import in_threads

CLUSTER_FORMING_P = 0.001  # This is two-sided.
_FEW_FEATURES = 10
_STREAM = 6  # It keeps these random numbers apart from others with the same seed.
# A batch of resamples is limited both in their number and in the values that are drawn for them.
_MAX_BATCH_SIZE = 1000
_MAX_BATCH_VALUES = 16_000_000
_STRIP_WIDTH = 256  # The products of so many features stay in the processor's cache.
# A resample that equals the real labels must count as reaching them, although it is in float32.
_ROUNDING = 1 - 1e-4

# The features that pass the cluster threshold, as `Topology.clusters` takes them.
_Entries = tuple[Ints, Ints, Floats]


@dataclass(frozen=True)
class MappedFeatures:
    """The features that one effect is tested on, which are read a chunk at a time.

    Attributes
    ----------
    chunks : sequence of slice
        Ranges of features, in ascending order.
    read : callable
        Returns a chunk's values, of shape (n_subjects, chunk_width).
    sources : sequence of hashable
        Each chunk's source. Chunks of one source share an estimate of skew, across tests too.
    """

    chunks: Sequence[slice]
    read: Callable[[slice], Floats]
    sources: Sequence[Hashable]

    @cached_property
    def positions(self) -> Ints:
        """The index of every feature in the chunks, in order."""
        ranges = [np.arange(chunk.start, chunk.stop) for chunk in self.chunks]
        return np.concatenate([np.arange(0), *ranges])


@dataclass(frozen=True)
class EffectMap:
    """The t statistics of one effect, with corrected p-values if it was resampled.

    Attributes
    ----------
    statistics : array of shape (n_features,)
        The plain t. The p-values and masses are those of t shrunk for skew.
    p : array of shape (n_features,) or None
        Each feature's family-wise p-value.
    cluster_of : int array of shape (n_features,) or None
        Each feature's cluster, or -1. The clusters are in no particular order.
    masses, cluster_p : arrays of shape (n_clusters,) or None
        Each cluster's mass, and its family-wise p-value.
    figures : array of shape (n_features,) or None
        What is reported of each feature, if that is not the statistic that was tested.
    effect_sizes : array of shape (n_features,) or None
        Hedges' g, or the partial correlation.
    """

    statistics: Floats
    p: Floats | None = None
    cluster_of: Ints | None = None
    masses: Floats | None = None
    cluster_p: Floats | None = None
    figures: Floats | None = None
    effect_sizes: Floats | None = None

    @property
    def shown(self) -> Floats:
        """The value that is reported for each feature."""
        return self.statistics if self.figures is None else self.figures


def cluster_threshold(effect: Effect) -> float:
    """Return the value that a feature's shrunk t must exceed, in size, to be in a cluster."""
    return float(stdtrit(effect.degrees_of_freedom, 1 - CLUSTER_FORMING_P / 2))


def map_effects(
    tests: Sequence[tuple[Effect, MappedFeatures]],
    topology: Topology | None,
    permutations: int,
    seed: int,
    threads: int = 1,
) -> list[EffectMap]:
    """Test each effect on its features, and correct the p-values over all the tests together.

    Parameters
    ----------
    tests : sequence of (Effect, Features)
        Each effect, with the features that it is tested on.
    topology : Topology or None
        Which features are neighbours. With None, only the t statistics are returned.
    permutations : int
        The number of resamples of each kind. With 0, only the t statistics are returned.
    seed : int
        Seeds the resamples.
    threads : int
        How many chunks are worked on at once. The result does not depend on it.

    Returns
    -------
    list of EffectMap
        One for each test.
    """
    if topology is None or not permutations:
        return [_untested(*test, threads) for test in tests]
    if sum(features.positions.size for _, features in tests) < _FEW_FEATURES:
        tests = [(replace(effect, has_few_features=True), features) for effect, features in tests]
    # The nulls are of plain t, which is what the shrunk t would be without skew.
    plain, shrunk = _plain_and_shrunk(tests, seed, threads)
    # The real labels come first in each kind of null.
    null_peaks = np.zeros((len(NULLS), 1 + permutations))
    null_masses = np.zeros((len(NULLS), 1 + permutations, len(tests), topology.families))
    null_peaks[:, 0] = max(np.abs(statistics).max(initial=0) for statistics in shrunk)
    observed_clusters = []
    for position, (effect, features) in enumerate(tests):
        inside, entries = _passing(shrunk[position], effect, features, topology)
        observed_clusters.append((inside, *topology.clusters(*entries)))
        null_masses[:, :1, position] = topology.largest(1, *entries)
        if effect.is_defined:
            nulls = [kind(effect, (seed, _STREAM, position)) for kind in nulls_for(effect)]
            peaks, masses = _resampled_maxima(nulls, features, topology, permutations, threads)
            # Permutation, the first, stands in for any kind that this effect does not have.
            rows = [k if k < len(nulls) else 0 for k in range(len(NULLS))]
            null_peaks[:, 1:] = np.maximum(null_peaks[:, 1:], peaks[rows])
            null_masses[:, 1:, position] = masses[rows]

    maps = []
    for position, (inside, cluster, mass) in enumerate(observed_clusters):
        _, features = tests[position]
        sizes = np.abs(shrunk[position]) * _ROUNDING
        p = np.max([share_reaching(null, sizes) for null in null_peaks], axis=0)
        cluster_of = np.full(sizes.size, -1)
        cluster_of[inside] = cluster
        family = np.empty(mass.size, int)
        family[cluster] = topology.family[features.positions[inside]]
        family += position * topology.families
        by_null = [
            cluster_p_values(null.reshape(len(null), -1), family, mass) for null in null_masses
        ]
        cluster_p = np.max(by_null, axis=0)
        maps.append(
            replace(plain[position], p=p, cluster_of=cluster_of, masses=mass, cluster_p=cluster_p)
        )
    return maps


def _passing(
    statistics: Floats, effect: Effect, features: MappedFeatures, topology: Topology
) -> tuple[Ints, _Entries]:
    """Return the indices of the observed statistics that are in clusters, and their entries."""
    threshold = cluster_threshold(effect)
    is_linked = topology.family[features.positions] != NO_FAMILY
    inside = np.flatnonzero((np.abs(statistics) > threshold) & is_linked)
    excess = statistics[inside] - threshold * np.sign(statistics[inside])
    return inside, (np.zeros_like(inside), features.positions[inside], excess)


def _untested(effect: Effect, features: MappedFeatures, threads: int) -> EffectMap:
    def of_chunk(chunk: slice) -> list[Floats]:
        return list(map(effect.t_and_sizes, in_strips(features.read(chunk))))

    return _joined(chain.from_iterable(in_threads(of_chunk, features.chunks, threads)))


def _joined(pieces: Iterable[Floats]) -> EffectMap:
    """Return the map of consecutive pieces, each with a row of t and one of effect sizes."""
    t, sizes = np.hstack([np.empty((2, 0)), *pieces])
    return EffectMap(t, effect_sizes=sizes)


def _plain_and_shrunk(
    tests: Sequence[tuple[Effect, MappedFeatures]], seed: int, threads: int
) -> tuple[list[EffectMap], list[Floats]]:
    """Return each test's plain map and its t statistics shrunk for skew, from one pass."""
    source_sizes = Counter[Hashable]()
    for _, features in tests:
        for chunk, source in zip(features.chunks, features.sources, strict=True):
            source_sizes[source] += chunk.stop - chunk.start

    def measure(
        effect: Effect, estimator: SkewEstimator, features: MappedFeatures, index: int
    ) -> list[tuple[Hashable, Floats, FeatureSkews]]:
        first = features.chunks[index].start
        source = features.sources[index]
        strips = []
        for values in in_strips(features.read(features.chunks[index])):
            residuals = effect.residuals(values)
            skews = estimator.measure(residuals, first, source_sizes[source])
            t_and_sizes = np.array([effect.statistics(residuals), effect.sizes(residuals)])
            strips.append((source, t_and_sizes, skews))
            first += values.shape[1]
        return strips

    by_test = []
    by_source = defaultdict(list)
    for effect, features in tests:
        work = partial(measure, effect, SkewEstimator(effect, seed), features)
        chunks = list(chain.from_iterable(in_threads(work, range(len(features.chunks)), threads)))
        by_test.append(chunks)
        for source, _, skews in chunks:
            by_source[source].append(skews)

    skew = {source: SourceSkew.pooled(skews) for source, skews in by_source.items()}
    plain = []
    shrunk = []
    for chunks in by_test:
        plain.append(_joined(piece for _, piece, _ in chunks))
        by_chunk = (skew[source].shrink(t) for source, (t, _), _ in chunks)
        shrunk.append(np.concatenate([[], *by_chunk]))
    return plain, shrunk


def cluster_p_values(largest: Floats, family: Ints, masses: Floats) -> Floats:
    """Return each cluster's p-value, corrected over all the families of features.

    ``largest`` (n_resamples, n_families) holds each resample's greatest masses, and ``family`` and
    ``masses`` describe the observed clusters. Each family's masses are put on the scale of its own
    null, so that no family sets the bar for all.
    """
    if not masses.size:
        return masses
    scales = np.quantile(largest, 0.9, axis=0, method="lower")
    scales = np.where(scales > 0, scales, np.maximum(largest.mean(axis=0), 1e-300))
    return share_reaching((largest / scales).max(axis=1), masses / scales[family] * _ROUNDING)


def _resampled_maxima(
    nulls: Sequence[Null], features: MappedFeatures, topology: Topology, count: int, threads: int
) -> tuple[Floats, Floats]:
    """Return the largest absolute t, and the largest cluster masses, of ``count`` resamples.

    Their shapes are (n_nulls, count) and (n_nulls, count, n_families). Only one batch of
    resamples is in memory at a time.
    """
    peaks = np.zeros((len(nulls), count))
    masses = np.zeros((len(nulls), count, topology.families))
    values_per_resample = sum(null.size for null in nulls)
    batch_size = int(np.clip(_MAX_BATCH_VALUES // values_per_resample, 8, _MAX_BATCH_SIZE))
    for first in range(0, count, batch_size):
        batch = slice(first, first + batch_size)
        drawn = [null.draw(range(count)[batch]) for null in nulls]
        work = partial(_resample_chunk, nulls, drawn, features, topology)
        passing: list[list[_Entries]] = [[] for _ in nulls]
        part = f" (from permutation {first + 1:,} of {count:,})" if batch_size < count else ""
        by_chunk = in_threads(work, features.chunks, threads)
        for by_null in timed(by_chunk, len(features.chunks), "map block", threads, part=part):
            for k, (largest, entries) in enumerate(by_null):
                peaks[k, batch] = np.maximum(peaks[k, batch], largest)
                passing[k] += entries
        for k, entries in enumerate(passing):
            if entries:
                joined = map(np.concatenate, zip(*entries, strict=True))
                masses[k, batch] = topology.largest(len(peaks[k, batch]), *joined)
    return peaks, masses


def _resample_chunk(
    nulls: Sequence[Null],
    drawn: Sequence[Drawn],
    features: MappedFeatures,
    topology: Topology,
    chunk: slice,
) -> list[tuple[Floats, list[_Entries]]]:
    """Return for each null the resamples' largest absolute t in a chunk, and cluster entries."""
    effect = nulls[0].effect
    values = features.read(chunk)
    largest = np.zeros((len(nulls), drawn[0][0].shape[1]))
    entries: list[list[_Entries]] = [[] for _ in nulls]
    threshold = cluster_threshold(effect)
    for first in range(0, values.shape[1], _STRIP_WIDTH):
        residuals = effect.residuals(values[:, first : first + _STRIP_WIDTH])
        positions = chunk.start + first + np.arange(residuals.shape[1])
        is_linked = topology.family[positions] != NO_FAMILY
        for k, null in enumerate(nulls):
            signed = null.squares(drawn[k], residuals)
            squares = np.abs(signed)
            largest[k] = np.maximum(largest[k], squares.max(axis=1))
            if is_linked.any():
                row, column = np.divmod(np.flatnonzero(squares > threshold**2), positions.size)
                kept = is_linked[column]
                row = row[kept]
                column = column[kept]
                excess = np.copysign(np.sqrt(squares[row, column]) - threshold, signed[row, column])
                entries[k].append((row, positions[column], excess))
    return list(zip(np.sqrt(largest), entries, strict=True))
