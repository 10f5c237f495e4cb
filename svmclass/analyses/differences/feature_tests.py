"""Setting up the mass-univariate tests: each feature's effect, and the subjects it is tested in."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from svmclass.analyses.map_design import confound_design, permutation_layers
from svmclass.analyses.subjects import Subjects
from svmclass.arrays import Bools, Floats, Ints
from svmclass.data.features.store import FeatureStore
from svmclass.stats.maps.clusters import Topology
from svmclass.stats.maps.effects import Effect, varies_within
from svmclass.stats.maps.family_wise import EffectMap, MappedFeatures, map_effects
from svmclass.svm.preprocessing.coding import TABLE_SOURCE, Coder, Columns


def _read(store: FeatureStore, columns: Floats, chunk: slice) -> Floats:
    """Return a range of image features or of coded columns, (n_subjects, n_features).

    As a method it would make a cycle of references, and a study would keep each analysis's arrays.
    """
    first_column = store.space.size
    if chunk.start < first_column:
        return store.read(chunk)
    return columns[:, chunk.start - first_column : chunk.stop - first_column]


class FeatureTests:
    """The t tests of a study's image features and table columns against the target.

    Features are numbered with the images first and the coded table columns after them. Each is
    tested among the subjects who have a value of it.

    Attributes
    ----------
    column_names : list of str
        The names of the coded table columns.
    has_missing_values : bool
        Whether some columns are tested among fewer subjects than the rest.
    by_contrast : list of list of (Effect, Features)
        For each map, a test for each set of features that the same subjects have. The first test is
        of the features that everyone has, which alone can form clusters.
    """

    def __init__(self, store: FeatureStore, subjects: Subjects) -> None:
        self.store = store
        self.subjects = subjects
        self.column_names: list[str] = []
        self._columns: Floats = np.empty((store.n_subjects, 0))
        self._layers = permutation_layers(subjects)
        self._covariates = confound_design(subjects)

        # The ranges of features, keyed by the bytes of the mask of the subjects who have them.
        self._chunks_by_subjects: defaultdict[bytes, list[slice]] = defaultdict(list)
        everyone = np.ones(store.n_subjects, bool)
        self._chunks_by_subjects[everyone.tobytes()] = [chunk for _, chunk in store.chunks()]
        if store.contents.table:
            self._add_table(store.contents.table)
        self.has_missing_values = len(self._chunks_by_subjects) > 1
        self.by_contrast = [
            list(self._tests(contrast, members, values))
            for contrast, (members, values) in enumerate(subjects.outcome.contrasts())
        ]

    def _add_table(self, table: Columns) -> None:
        """Code the table's columns, and join neighbours that the same subjects have into chunks."""
        coder = Coder.fit(table, "standard")
        self._columns = coder.transform(table.values)
        self.column_names = coder.feature_names(table)
        first_column = self.store.space.size
        for position, is_missing in enumerate(coder.missing(table.values).T, first_column):
            chunks = self._chunks_by_subjects[(~is_missing).tobytes()]
            # A chunk never holds both image features and columns.
            if position > first_column and chunks and chunks[-1].stop == position:
                chunks[-1] = slice(chunks[-1].start, position + 1)
            else:
                chunks.append(slice(position, position + 1))

    def _source_of(self, chunk: slice) -> str:
        """Return the name of the source that a range of features belongs to."""
        for name, span in self.store.space.sources.items():
            if chunk.start < span.stop:
                return name
        return TABLE_SOURCE

    def _tests(
        self, contrast: int, members: Bools, values: Floats
    ) -> Iterator[tuple[Effect, MappedFeatures]]:
        """Yield one contrast's test of each set of features that the same subjects have.

        ``members`` marks the contrast's subjects, and ``values`` holds the regressor for each of
        them. Features among whose subjects the regressor does not vary get no test.
        """
        is_robust = not self.subjects.cohort.label.is_number
        for key, chunks in self._chunks_by_subjects.items():
            has_feature = np.frombuffer(key, bool)
            regressor = values[has_feature[members]]
            if regressor.size == 0 or np.ptp(regressor) == 0:
                continue
            effect = Effect.of(
                members & has_feature,
                regressor,
                self._covariates,
                self._layers,
                self.subjects.groups,
                is_robust,
            )
            # Each pair of classes has a skew of its own.
            sources = [(contrast, self._source_of(chunk)) for chunk in chunks]
            yield effect, MappedFeatures(chunks, partial(_read, self.store, self._columns), sources)

    @property
    def uncompared(self) -> int:
        """The number of subjects at a site, or in a stratum, where the target does not vary."""
        included = np.zeros(self._layers.size, bool)
        compared = np.zeros(self._layers.size, bool)
        for members, values in self.subjects.outcome.contrasts():
            included |= members
            compared[members] |= varies_within(values, self._layers[members])
        return int((included & ~compared).sum())

    def run(self, topology: Topology | None) -> list[EffectMap]:
        """Run all the tests, and return a map of every feature for each contrast.

        ``topology`` says which features are neighbours. Without it there are no p-values.
        """
        options = self.subjects.options
        all_tests = [test for tests in self.by_contrast for test in tests]
        results = iter(
            map_effects(all_tests, topology, options.permutations, options.seed, options.jobs)
        )
        maps = []
        for tests in self.by_contrast:
            pieces = [(features.positions, next(results)) for _, features in tests]
            maps.append(self._joined_map(pieces))
        return maps

    def _joined_map(self, pieces: Sequence[tuple[Ints, EffectMap]]) -> EffectMap:
        """Join the results of one contrast's tests, each with its features' positions, into a map.

        A feature that could not be tested has a t of 0 and a p of 1.
        """
        n_features = self.store.space.size + len(self.column_names)
        t = np.zeros(n_features)
        sizes = np.zeros(n_features)
        p = np.ones(n_features)
        cluster_of = np.full(n_features, -1)
        for positions, piece in pieces:
            t[positions] = piece.statistics
            sizes[positions] = piece.effect_sizes
            if piece.p is not None:
                p[positions] = piece.p
                cluster_of[positions] = piece.cluster_of
        _, with_clusters = pieces[0]
        joined = replace(with_clusters, statistics=t, effect_sizes=sizes)
        return joined if joined.p is None else replace(joined, p=p, cluster_of=cluster_of)
