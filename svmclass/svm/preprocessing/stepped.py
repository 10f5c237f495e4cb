"""Samples whose features each training set prepares for itself, by the run's steps."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np
from typing_extensions import override

from svmclass.arrays import Bools, Floats, Ints
from svmclass.svm.kernels.gram import chunkwise_gram, double_centre, unit_of
from svmclass.svm.kernels.residuals import residuals
from svmclass.svm.preprocessing.coding import Columns
from svmclass.svm.preprocessing.confounds import Confounding
from svmclass.svm.preprocessing.fold import Sample
from svmclass.svm.preprocessing.step import ChunkedImages, Features, Step, fit_steps


@dataclass(frozen=True, kw_only=True)
class PreparedSample(Sample):
    """Every subject, after the steps that one training set has fitted."""

    steps: tuple[Step, ...]
    images: ChunkedImages | None
    sites: Ints | None  # each subject's, if they are harmonised
    source_scales: dict[str, float]  # what each source's Gram matrix was multiplied by

    @override
    def aligned(self, features: Floats, training: Bools) -> Floats:
        # A site that training lacks is regressed out by its own mean, as the others are.
        unseen = _unseen(self.sites, training)
        if not unseen.size:
            return features
        adjusted = residuals(features, self.design, training)
        features = features.copy()
        for site in unseen:
            features[self.sites == site] -= adjusted[self.sites == site].mean(axis=0)
        return features


@dataclass(frozen=True, kw_only=True)
class RawSample(Sample):
    """Every subject as they were read, with the steps that each training set is to fit."""

    steps: tuple[Step, ...]
    images: ChunkedImages | None
    confounds: Columns | None
    sites: Ints | None  # each subject's, if they are harmonised; ``design`` then has them too
    remembers: bool = False  # permutations meet each training set again
    _remembered: dict[bytes, Sample] = field(default_factory=dict, init=False, repr=False)

    is_fixed = False

    @override
    def known_to(self, training: Bools) -> Sample:
        if not self.remembers:
            return self._prepared(training)
        key = training.tobytes()
        if key not in self._remembered:
            # The fitted steps are as large as several images, and only a saved model needs them.
            self._remembered[key] = replace(self._prepared(training), steps=(), images=None)
        return self._remembered[key]

    def _prepared(self, training: Bools) -> PreparedSample:
        raw = Features(None if self.gram is None else self.images, self.table, self.confounds)
        steps, features = fit_steps(self.steps, raw, training)
        gram = None
        source_grams: dict[str, Floats] = {}
        scales: dict[str, float] = {}
        if features.images is not None:
            gram, source_grams, scales = self._gram(features.images, training)
        return PreparedSample(
            gram,
            features.table,
            self._design(training),
            source_grams=source_grams,
            mixtures=self.mixtures,
            steps=steps,
            images=features.images,
            sites=self.sites,
            source_scales=scales,
        )

    def _gram(
        self, images: ChunkedImages, training: Bools
    ) -> tuple[Floats, dict[str, Floats], dict[str, float]]:
        """The sum, any that mixtures need of each source, and what each was multiplied by."""
        scales = dict.fromkeys((source for source, _ in images.chunks()), 1.0)
        total, grams = np.zeros((training.size, training.size)), dict[str, Floats]()
        for source in scales:
            blocks = [block for name, block in images.chunks() if name == source]
            gram = chunkwise_gram(images.read, blocks)
            if len(scales) > 1 or self.table is not None:
                scales[source] = 1 / unit_of(double_centre(gram[np.ix_(training, training)]))
            total += scales[source] * gram
            grams |= {source: scales[source] * gram} if self.mixtures else {}
        return total, grams, scales

    def _design(self, training: Bools) -> Floats | None:
        """Put a site that training lacks at the training sites' mean, where the regression holds."""
        if self.sites is None or self.design is None:
            return self.design
        _, first, site = np.unique(self.sites, return_index=True, return_inverse=True)
        of_sites = (self.design == self.design[first[site]]).all(axis=0)
        replaced = np.isin(self.sites, _unseen(self.sites, training))[:, None] & of_sites
        return np.where(replaced, self.design[training].mean(axis=0), self.design)


def with_preprocessing(
    sample: Sample,
    images: ChunkedImages | None,
    confounding: Confounding | None,
    steps: Sequence[Step],
) -> Sample:
    """Return a sample with the confound regression and the steps that each fold is to fit."""
    design = confounding.design if confounding else None
    if not steps:
        return replace(sample, design=design)
    site = confounding.site_column if confounding else None
    return RawSample(
        sample.gram,
        sample.table,
        design,
        steps=tuple(steps),
        images=images,
        confounds=confounding.columns if confounding else None,
        sites=site.values[:, 0].astype(int) if site else None,
    )


def _unseen(sites: Ints | None, training: Bools) -> Ints:
    return np.empty(0, int) if sites is None else np.setdiff1d(sites, sites[training])
