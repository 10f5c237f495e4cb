"""Samples whose preprocessing steps are fitted afresh on each training set."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np
from typing_extensions import override

from svmclass.arrays import Bools, Floats, Ints
from svmclass.svm.kernels.gram import chunkwise_gram, double_centre, kernel_unit
from svmclass.svm.kernels.residuals import residuals
from svmclass.svm.preprocessing.coding import Columns
from svmclass.svm.preprocessing.confounds import Confounding
from svmclass.svm.preprocessing.fold import Sample
from svmclass.svm.preprocessing.step import ChunkedImages, Features, Step, fit_steps


@dataclass(frozen=True, kw_only=True)
class PreparedSample(Sample):
    """Every subject's data, after the preprocessing steps that one training set has fitted.

    Attributes
    ----------
    steps : tuple of Step
        The fitted steps.
    images : ChunkedImages or None
        The image features after those steps.
    sites : int array of shape (n_subjects,) or None
        Each subject's site, if sites are harmonised.
    source_scales : dict of str to float
        What each source's Gram matrix was multiplied by.
    """

    steps: tuple[Step, ...]
    images: ChunkedImages | None
    sites: Ints | None
    source_scales: dict[str, float]

    @override
    def aligned(self, features: Floats, training: Bools) -> Floats:
        # A site that training lacks is regressed out by its own mean, as the others are.
        unseen = _unseen_sites(self.sites, training)
        if not unseen.size:
            return features
        adjusted = residuals(features, self.design, training)
        features = features.copy()
        for site in unseen:
            features[self.sites == site] -= adjusted[self.sites == site].mean(axis=0)
        return features


@dataclass(frozen=True, kw_only=True)
class RawSample(Sample):
    """Every subject's data as read, with the preprocessing steps for each training set to fit.

    Its ``gram`` only says whether there are images, and its entries are never read.

    Attributes
    ----------
    steps : tuple of Step
        The steps, not yet fitted.
    images : ChunkedImages or None
        The raw image features.
    confounds : Columns or None
        Every subject's confounds, which the steps may use.
    sites : int array of shape (n_subjects,) or None
        Each subject's site, if sites are harmonised. ``design`` then has terms for them too.
    remembers : bool
        Whether to cache each training set's result, for permutations that meet it again.
    """

    steps: tuple[Step, ...]
    images: ChunkedImages | None
    confounds: Columns | None
    sites: Ints | None
    remembers: bool = False
    _cache: dict[bytes, Sample] = field(default_factory=dict, init=False, repr=False)

    is_fixed = False

    @override
    def prepared_for(self, training: Bools) -> Sample:
        if not self.remembers:
            return self._prepared(training)
        key = training.tobytes()
        if key not in self._cache:
            # The fitted steps are as large as several images, and only a saved model needs them.
            self._cache[key] = replace(self._prepared(training), steps=(), images=None)
        return self._cache[key]

    def _prepared(self, training: Bools) -> PreparedSample:
        """Fit the steps on the ``training`` subjects, and return everyone's data after them."""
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
        """Compute the images' Gram matrix, with each source scaled on the training subjects.

        Returns
        -------
        total : ndarray of shape (n_subjects, n_subjects)
            The sum of the sources' scaled Gram matrices.
        source_grams : dict of str to ndarray
            Each source's term of that sum. It is empty unless mixtures are to be tuned.
        scales : dict of str to float
            What each source's Gram matrix was multiplied by.
        """
        scales = dict.fromkeys((source for source, _ in images.chunks()), 1.0)
        total = None
        source_grams: dict[str, Floats] = {}
        for source in scales:
            chunks = [chunk for name, chunk in images.chunks() if name == source]
            gram = chunkwise_gram(images.read, chunks)
            if len(scales) > 1 or self.table is not None:
                scales[source] = 1 / kernel_unit(double_centre(gram[np.ix_(training, training)]))
                gram *= scales[source]
            if self.mixtures:
                source_grams[source] = gram
            total = gram if total is None else total + gram
        assert total is not None
        return total, source_grams, scales

    def _design(self, training: Bools) -> Floats | None:
        """Return the confound design matrix for one training set, (n_subjects, n_terms).

        A site that training lacks gets the training mean of the site terms, where the regression
        holds.
        """
        if self.sites is None or self.design is None:
            return self.design
        _, first, site = np.unique(self.sites, return_index=True, return_inverse=True)
        is_site_term = (self.design == self.design[first[site]]).all(axis=0)
        replaced = np.isin(self.sites, _unseen_sites(self.sites, training))[:, None] & is_site_term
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


def _unseen_sites(sites: Ints | None, training: Bools) -> Ints:
    """Return the codes of the sites that have no subject in ``training``."""
    return np.empty(0, int) if sites is None else np.setdiff1d(sites, sites[training])
