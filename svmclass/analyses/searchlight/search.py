"""Moving the searchlight over the images, or over one job's share of them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, fields
from functools import partial
from hashlib import sha256
from pathlib import Path
from typing import Self

import numpy as np

from svmclass.analyses.map_design import confound_design, permutation_layers
from svmclass.analyses.map_files import contrast_folders
from svmclass.analyses.searchlight.refusals import (
    check_geometry,
    check_radius,
    check_rows,
    nothing_to_compare,
)
from svmclass.analyses.subjects import Subjects
from svmclass.arrays import Floats, Ints
from svmclass.data.features.by_feature import FeatureRows, by_feature
from svmclass.data.features.neighbourhoods import Block, Neighbourhoods
from svmclass.data.features.places import Places
from svmclass.data.features.store import FeatureStore
from svmclass.forecast import timed
from svmclass.stats.maps.local_ridge import Design, LeftOutPairs, hat_factors
from svmclass.stats.maps.local_test import CLUSTER_FORMING_Z, LocalTest
from svmclass.threads import in_threads

_BATCH_VALUES = 500_000  # the most numbers in any array of one batch of centres


@dataclass(frozen=True)
class Scanned:
    """What the searchlight found at some centres, for one contrast.

    Attributes
    ----------
    centres, sizes : int arrays of shape (n_centres,)
        Each centre's feature, and the number of features in its neighbourhood.
    figures, z_scores : arrays of shape (n_centres,)
        The held-out AUC or correlation, and the statistic that is tested.
    peaks : array of shape (n_resamples,)
        The highest z-score of each permutation, and then of each flip of signs.
    passing_resample, passing_centre, passing_z : arrays of shape (n_entries,)
        Each z-score of a resample that is high enough to be in a cluster.
    """

    centres: Ints
    sizes: Ints
    figures: Floats
    z_scores: Floats
    peaks: Floats
    passing_resample: Ints
    passing_centre: Ints
    passing_z: Floats

    @classmethod
    def joined(cls, pieces: Sequence[Self]) -> Self:
        """Join what was found at different centres."""
        names = [field.name for field in fields(cls) if field.name != "peaks"]
        arrays = {name: np.concatenate([getattr(one, name) for one in pieces]) for name in names}
        return cls(peaks=np.max([one.peaks for one in pieces], axis=0), **arrays)


@dataclass(frozen=True)
class Share:
    """The content of one job's file. A job that got no centres has no ``contrasts``."""

    fingerprint: str
    contrasts: tuple[Scanned, ...]


class ContrastSearch:
    """The searchlight of one contrast: two classes, or a regression's target."""

    def __init__(self, design: Design, permutations: int, seed: tuple[int, ...]) -> None:
        self.design = design
        self.pairs = LeftOutPairs(design)
        self._permutations = permutations
        self._seed = seed
        self._test: LocalTest | None = None

    @property
    def is_defined(self) -> bool:
        """Whether the confounds leave anything to compare."""
        return self.design.effect.is_defined and self.pairs.count > 0

    def draw_resamples(self) -> None:
        """Draw the permutations and flips, if there are any. Without them, every z-score is 0."""
        if self._permutations:
            self._test = LocalTest(self.design.effect, self._permutations, self._seed)

    def scan(self, block: Block, values: Floats) -> Scanned:
        """Score a block's centres, given its features' ``values`` (n_features, n_subjects)."""
        residuals = self.design.residuals(values)
        n_features, n_rows = residuals.shape
        residuals = np.vstack([residuals, np.zeros(n_rows)])  # it pads the smaller neighbourhoods
        sizes = np.count_nonzero(block.is_within, axis=1)
        members = np.full((sizes.size, sizes.max()), n_features)
        members[np.arange(sizes.max()) < sizes[:, None]] = np.nonzero(block.is_within)[1]

        figures = np.empty(sizes.size)
        z_scores = np.zeros((sizes.size, 1 + 2 * self._permutations), np.float32)
        values_per_centre = max(sizes.max() * n_rows, 4 * self.pairs.count)
        n_batches = min(sizes.size, -(-sizes.size * values_per_centre // _BATCH_VALUES))
        # Centres of like size go together, so that little is spent on the padding.
        for batch in np.array_split(sizes.argsort(kind="stable"), n_batches):
            factors = hat_factors(residuals.take(members[batch, : sizes[batch[-1]]], axis=0))
            figures[batch] = self.pairs.figures(factors)
            if self._test:
                z_scores[batch] = self._test.z_scores(factors)

        resampled = z_scores[:, 1:]
        centre, resample = np.nonzero(resampled > CLUSTER_FORMING_Z)
        return Scanned(
            centres=block.centres,
            sizes=sizes,
            figures=figures,
            z_scores=z_scores[:, 0].copy(),
            peaks=resampled.max(axis=0),
            passing_resample=resample.astype(np.int32),
            passing_centre=block.centres[centre].astype(np.int32),
            passing_z=resampled[centre, resample],
        )


class Search:
    """A study's searchlight, ready to run. Making one refuses what it cannot do.

    Attributes
    ----------
    store : FeatureStore
    subjects : Subjects
    places : Places
    neighbourhoods : list of Neighbourhoods
        Those of each mesh and each set of voxels.
    contrasts : dict of str to ContrastSearch
        By the name of the pair of classes, which is "" unless the target is multiclass.
    undefined : tuple of str
        The pairs that are not among them, because the confounds leave nothing to compare.
    """

    def __init__(self, store: FeatureStore, subjects: Subjects, mesh_files: Sequence[Path]) -> None:
        radius = subjects.options.searchlight
        assert radius is not None
        self.store = store
        self.subjects = subjects
        self.places = Places(store, mesh_files)
        check_geometry(store.space, self.places)
        patches = [(patch, at) for patch, at in self.places.patches if (at >= 0).any()]
        self.neighbourhoods = list(
            in_threads(lambda one: Neighbourhoods.of(*one, radius), patches, subjects.options.jobs)
        )
        check_radius(self.neighbourhoods)
        pairs = contrast_folders(subjects.cohort.label)
        searches = dict(zip(pairs, self._contrast_searches(), strict=True))
        self.contrasts = {pair: search for pair, search in searches.items() if search.is_defined}
        self.undefined = tuple(pair for pair in pairs if pair not in self.contrasts)
        if not self.contrasts:
            raise nothing_to_compare(subjects)

    def _contrast_searches(self) -> Iterator[ContrastSearch]:
        subjects = self.subjects
        options = subjects.options
        covariates = confound_design(subjects)
        layers = permutation_layers(subjects)
        are_classes = not subjects.cohort.label.is_number
        for number, (members, values) in enumerate(subjects.outcome.contrasts()):
            design = Design.of(members, values, covariates, layers, subjects.groups, are_classes)
            check_rows(design.target.size)
            yield ContrastSearch(design, options.permutations, (options.seed, number))

    @property
    def fingerprint(self) -> str:
        """A hash that is the same for the jobs of one searchlight, and for no others."""
        options = self.subjects.options
        scans = [summary.checksums for summary in self.store.contents.scans.values()]
        facts: list[object] = [options.searchlight, options.permutations, options.seed, scans]
        facts.append(self.store.space.summary)
        for search in self.contrasts.values():
            effect = search.design.effect
            # Another machine's rounding does not reach these digits. Adding zero turns -0 into 0.
            facts += [effect.layers.tolist(), (effect.contrast.round(4) + 0).tolist()]
        return sha256(repr(facts).encode()).hexdigest()[:16]

    def run(self, folder: Path, share: int = 0, n_shares: int = 1) -> Share:
        """Score one share of the centres, counted from 0, with scratch files in ``folder``."""
        blocks = [
            (neighbourhoods, centres)
            for neighbourhoods in self.neighbourhoods
            for centres in neighbourhoods.centres_in_blocks()
        ][share::n_shares]
        for search in self.contrasts.values():
            search.draw_resamples()
        threads = self.subjects.options.jobs
        with by_feature(self.store, folder) as rows:
            scanning = in_threads(partial(self._scan_block, rows), blocks, threads)
            part = f" (part {share + 1} of {n_shares})" if n_shares > 1 else ""
            by_block = list(timed(scanning, len(blocks), "searchlight block", threads, part=part))
        by_contrast = zip(*by_block, strict=True)
        return Share(self.fingerprint, tuple(map(Scanned.joined, by_contrast)))

    def _scan_block(self, rows: FeatureRows, task: tuple[Neighbourhoods, Ints]) -> list[Scanned]:
        neighbourhoods, centres = task
        block = neighbourhoods.block(centres)
        values = rows.take(block.features)
        return [search.scan(block, values) for search in self.contrasts.values()]
