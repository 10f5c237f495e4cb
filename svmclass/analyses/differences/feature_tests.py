"""Which effect each of a study's features is tested for, and among whom."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from svmclass.analyses.study import Subjects
from svmclass.arrays import Bools, Floats, Ints
from svmclass.data.features.store import FeatureStore
from svmclass.stats.maps.clusters import Topology
from svmclass.stats.maps.effects import Effect, varies_within
from svmclass.stats.maps.family_wise import EffectMap, Features, map_effects
from svmclass.stats.outcome import ClassOutcome
from svmclass.svm.fitting.subsets import numbered
from svmclass.svm.preprocessing.coding import TABLE_SOURCE, Coder


class FeatureTests:
    """The images and then the coded columns, each among the subjects who have it."""

    def __init__(self, store: FeatureStore, subjects: Subjects) -> None:
        self.store, self.subjects, self.names = store, subjects, list[str]()
        self._covariates, self._layers = _nuisance(subjects)
        size, everyone = store.space.size, np.ones(store.n_subjects, bool)
        blocks = defaultdict(list, {everyone.tobytes(): [block for _, block in store.chunks()]})
        if table := store.contents.table:
            coder = Coder.fit(table, "standard")
            self._columns, self.names = coder.transform(table.values), coder.feature_names(table)
            for position, gaps in enumerate(coder.missing(table.values).T, size):
                own = blocks[(~gaps).tobytes()]
                follows = position > size and own and own[-1].stop == position
                own.append(slice(own.pop().start if follows else position, position + 1))
        self._blocks, self.has_gaps = blocks, len(blocks) > 1
        self.by_contrast = [
            list(self._tests(number, members, values))
            for number, (members, values) in enumerate(subjects.outcome.contrasts())
        ]

    def _source_of(self, block: slice) -> str:
        images = (
            name for name, span in self.store.space.sources.items() if block.start < span.stop
        )
        return next(images, TABLE_SOURCE)

    def _read(self, block: slice) -> Floats:
        if block.start < (size := self.store.space.size):
            return self.store.read(block)
        return self._columns[:, block.start - size : block.stop - size]

    def _tests(
        self, contrast: int, members: Bools, values: Floats
    ) -> Iterator[tuple[Effect, Features]]:
        """The first is of the features that everyone has, which alone can form clusters."""
        given = self._covariates, self._layers, self.subjects.groups
        is_robust = isinstance(self.subjects.outcome, ClassOutcome)
        for key, blocks in self._blocks.items():
            known = np.frombuffer(key, bool)
            if np.ptp(own := values[known[members]] if known[members].any() else values[:1]):
                effect = Effect.of(members & known, own, *given, is_robust)
                # Each pair of classes has a skew of its own.
                sources = [(contrast, self._source_of(block)) for block in blocks]
                yield effect, Features(blocks, self._read, sources)

    @property
    def uncompared(self) -> int:
        """How many subjects are at a site, or in a stratum, where the target does not vary."""
        included = np.zeros(self._layers.size, bool)
        compared = np.zeros(self._layers.size, bool)
        for members, values in self.subjects.outcome.contrasts():
            included |= members
            compared[members] |= varies_within(values, self._layers[members])
        return int((included & ~compared).sum())

    def run(self, topology: Topology | None) -> list[EffectMap]:
        """A map for each contrast. What cannot be compared has a t of 0 and a p of 1."""
        options, size = self.subjects.options, self.store.space.size + len(self.names)
        tests = [test for own in self.by_contrast for test in own]
        found = iter(map_effects(tests, topology, options.permutations, options.seed, options.jobs))
        maps = []
        for own in self.by_contrast:
            t, p, cluster_of = np.zeros(size), np.ones(size), np.full(size, -1)
            parts = [(features.positions, next(found)) for _, features in own]
            for at, part in parts:
                t[at] = part.statistics
                if part.p is not None:
                    p[at], cluster_of[at] = part.p, part.cluster_of
            whole = replace(parts[0][1], statistics=t)
            maps.append(whole if whole.p is None else replace(whole, p=p, cluster_of=cluster_of))
        return maps


def _nuisance(subjects: Subjects) -> tuple[Floats, Ints]:
    """Every confound's terms, adjusted for or not; and the sites and strata to permute within."""
    size, confounding = subjects.outcome.size, subjects.confounding
    layers = np.zeros(size, int) if subjects.strata is None else numbered(subjects.strata, size)
    if confounding is None:
        return np.ones((size, 1)), layers
    if confounding.site:
        columns = confounding.columns
        sites = columns.values[:, columns.names.index(confounding.site)].astype(int)
        layers = layers * size + sites
    # Sites that are only left out are never regressed out. They enter as strata, which gives each
    # its own intercept.
    regressed = replace(confounding, adjust=True)
    coding = regressed.codings[0]
    if coding is None or regressed.adjusted is None:
        return np.ones((size, 1)), layers
    return coding.design(regressed.adjusted.values), layers
