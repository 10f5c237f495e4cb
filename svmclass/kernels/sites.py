"""Samples from several sites, which each training set harmonises for itself."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from typing import Protocol

import numpy as np

from svmclass.arrays import Bools, Floats, Ints
from svmclass.kernels.coding import TABLE_SOURCE, Columns
from svmclass.kernels.combat import Blocks, Combat
from svmclass.kernels.confounds import residuals
from svmclass.kernels.fold import Sample
from svmclass.kernels.gram import blockwise_gram, double_centre, unit_of

LEAST_AT_NEW_SITE = 5


class ImageBlocks(Protocol):
    """Image features that are read a range at a time."""

    def blocks(self) -> Iterator[tuple[str, slice]]:
        """Ranges within a source, in order."""

    def read(self, block: slice) -> Floats:
        """(subjects, features)."""


@dataclass(frozen=True)
class HarmonisedImages:
    """Images that are harmonised as they are read."""

    raw: ImageBlocks
    combat: Combat | None
    sites: Ints
    covariates: Floats

    def blocks(self) -> Iterator[tuple[str, slice]]:
        """Those of the raw images."""
        return self.raw.blocks()

    def read(self, block: slice) -> Floats:
        """(subjects, features)."""
        assert self.combat is not None
        return self.combat.apply(self.raw.read(block), self.sites, self.covariates, block)


def image_blocks(images: ImageBlocks, rows: Bools) -> Blocks:
    """Some subjects' images, for `Combat`."""
    return ((source, images.read(block)[rows]) for source, block in images.blocks())


def table_blocks(table: Columns, rows: Bools, training: bool = True) -> Blocks:
    """Likewise their columns. Categories and indicators have no spread to harmonise."""
    values = table.values[rows]
    if training:
        steps = np.count_nonzero(np.diff(np.sort(values, axis=0), axis=0) > 0, axis=0)
        values = np.where((steps < 2) | np.array(list(map(bool, table.levels))), np.nan, values)
    return [(TABLE_SOURCE, values)]


@dataclass(frozen=True, kw_only=True)
class HarmonisedSample(Sample):
    """Every subject, after the ComBat of one training set."""

    sites: Ints  # each subject's row of the transforms
    covariates: Floats
    of_images: Combat | None
    of_table: Combat | None
    source_scales: dict[str, float]

    def aligned(self, features: Floats, training: Bools) -> Floats:
        """A site that training lacks is regressed out by its own mean, as the others are."""
        unseen = np.setdiff1d(self.sites, self.sites[training])
        if not unseen.size:
            return features
        left, features = residuals(features, self.design, training), features.copy()
        for site in unseen:
            features[self.sites == site] -= left[self.sites == site].mean(axis=0)
        return features


@dataclass(frozen=True, kw_only=True)
class MultiSiteSample(Sample):
    """As it was read. ``design`` has the sites in it; ``covariates`` are the effects to keep."""

    sites: Ints
    covariates: Floats
    images: ImageBlocks | None = None
    remembers: bool = False  # permutations meet each training set again
    _remembered: dict[bytes, Sample] = field(default_factory=dict, init=False, repr=False)

    is_fixed = False

    def known_to(self, training: Bools) -> Sample:
        """With ComBat fitted on ``training``, and other sites estimated from their own subjects."""
        if not self.remembers:
            return self.harmonised(training)
        if (key := training.tobytes()) not in self._remembered:
            self._remembered[key] = replace(self.harmonised(training), of_images=None)
        return self._remembered[key]

    def harmonised(self, training: Bools) -> HarmonisedSample:
        """`known_to`, afresh. It uses no label."""
        seen = np.unique(self.sites[training])
        unseen = np.setdiff1d(self.sites, seen)
        rows = np.argsort(np.append(seen, unseen))[np.unique(self.sites, return_inverse=True)[1]]

        def fit(blocks: Callable[[Bools], Blocks]) -> Combat:
            combat = Combat.fit(blocks(training), rows[training], self.covariates[training])
            for members in self.sites == unseen[:, None]:
                combat = combat.with_site(blocks(members), self.covariates[members])
            return combat

        images, table = None if self.gram is None else self.images, self.table
        gram, of_images, of_table = None, None, None
        grams, scales = dict[str, Floats](), dict[str, float]()
        if images is not None:
            of_images = fit(lambda members: image_blocks(images, members))
            gram, grams, scales = self._gram(
                HarmonisedImages(images, of_images, rows, self.covariates), training
            )
        if (given := table) is not None:
            of_table = fit(lambda members: table_blocks(given, members, members is training))
            table = replace(given, values=of_table.apply(given.values, rows, self.covariates))
        return HarmonisedSample(
            gram,
            table,
            self._design(training, unseen),
            source_grams=grams,
            mixtures=self.mixtures,
            sites=rows,
            covariates=self.covariates,
            of_images=of_images,
            of_table=of_table,
            source_scales=scales,
        )

    def _gram(
        self, images: ImageBlocks, training: Bools
    ) -> tuple[Floats, dict[str, Floats], dict[str, float]]:
        """The sum, any that mixtures need of each source, and what each was multiplied by."""
        scales = dict.fromkeys((source for source, _ in images.blocks()), 1.0)
        total, grams = np.zeros((training.size, training.size)), dict[str, Floats]()
        for source in scales:
            blocks = [block for name, block in images.blocks() if name == source]
            gram = blockwise_gram(images.read, blocks)
            if len(scales) > 1 or self.table is not None:
                scales[source] = 1 / unit_of(double_centre(gram[np.ix_(training, training)]))
            total += scales[source] * gram
            grams |= {source: scales[source] * gram} if self.mixtures else {}
        return total, grams, scales

    def _design(self, training: Bools, unseen: Ints) -> Floats:
        """An unseen site stands at the training sites' mean, where their regression holds."""
        assert self.design is not None
        _, first, site = np.unique(self.sites, return_index=True, return_inverse=True)
        of_sites = (self.design == self.design[first[site]]).all(axis=0)
        replaced = np.isin(self.sites, unseen)[:, None] & of_sites
        return np.where(replaced, self.design[training].mean(axis=0), self.design)
