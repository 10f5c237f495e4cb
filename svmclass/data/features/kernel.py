"""The linear Gram matrix of the stored images, with the rest of what cross-validation needs."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Self

import numpy as np

from svmclass.arrays import Bools, Floats
from svmclass.data.cohort.change import Visits
from svmclass.data.features.store import Contents, FeatureStore, PooledScans
from svmclass.data.spaces.space import ImageSummary
from svmclass.errors import InputError
from svmclass.io.records import save_record
from svmclass.limits import check_subjects
from svmclass.svm.kernels.gram import chunkwise_gram, double_centre, kernel_unit
from svmclass.svm.preprocessing.coding import Columns
from svmclass.threads import one_blas_thread

_MIN_SHARE_LEFT = 0.01  # of a shared Gram matrix's trace, after it is centred on fewer subjects


@dataclass(frozen=True)
class Kernel:
    """The content of ``kernel.npz``: the images' Gram matrix, and the table features.

    Attributes
    ----------
    subject_ids : str array of shape (n_subjects,)
        The subjects, in the order of the rows.
    gram : float array of shape (n_subjects, n_subjects), or None
        The centred linear kernel of the images, summed over sources. None if there are no images.
    source_scales : dict of str to float
        The factor on each source's Gram matrix in that sum: one over its unit if there are several.
    table : Columns or None
        The table features, which get their kernel inside each fold.
    image_means : dict of str to float array of shape (n_subjects,)
        The mean of each subject's scan in each source, for the baselines.
    made_with : tuple of str
        The outputs of `ReadCohort` that went into the features.
    images : ImageSummary
        How many features each image source has, and how they were prepared.
    visits : Visits or None
        The subjects' visits, if the features are rates of change.
    """

    subject_ids: np.ndarray
    gram: Floats | None
    source_scales: dict[str, float]
    table: Columns | None
    image_means: dict[str, Floats]
    made_with: tuple[str, ...] = ()
    images: ImageSummary = field(default_factory=ImageSummary)

    visits: Visits | None = None

    @property
    def is_wide(self) -> bool:
        """Whether there are at least as many features as subjects, as is usual for images."""
        if not self.images.counts and self.gram is not None:
            return True
        n_columns = len(self.table.names) if self.table else 0
        return sum(self.images.counts.values()) + n_columns >= self.subject_ids.size

    def among(self, subjects: Bools) -> Self:
        """Return the kernel of the subjects in a boolean mask, centred on their own mean."""
        return replace(
            self,
            subject_ids=self.subject_ids[subjects],
            gram=None if self.gram is None else double_centre(self.gram[subjects][:, subjects]),
            table=self.table.rows(subjects) if self.table else None,
            image_means={source: means[subjects] for source, means in self.image_means.items()},
        )


@dataclass(frozen=True)
class SharedGrams:
    """Each source's Gram matrix over the subjects of several analyses, whose scans are pooled."""

    contents: Contents
    grams: dict[str, Floats]

    def for_part_of(self, contents: Contents, source: str) -> Floats | None:
        """Return a source's centred Gram matrix for some of the subjects, given their contents.

        It is None unless they have the very same features. They may have more, where another
        subject lacks some, and ``--intensity`` then divides their scans by other means.
        """
        mine = _pooled_parts(contents, source)
        shared = _pooled_parts(self.contents, source)
        if not mine or len(mine) != len(shared):
            return None
        for (mask, scans), (shared_mask, shared_scans) in zip(mine, shared, strict=True):
            # Features that only the larger cohort has are constant in this one, and add nothing.
            if scans.preparation != shared_scans.preparation or (mask & ~shared_mask).any():
                return None
        everyone = zip(*(scans.scans for _, scans in shared), strict=True)
        row_of = {scans: row for row, scans in enumerate(everyone)}
        rows = [row_of[scans] for scans in zip(*(scans.scans for _, scans in mine), strict=True)]
        means = self.contents.scans[source].means[rows]
        if contents.space.intensity and not np.array_equal(contents.scans[source].means, means):
            return None
        gram = self.grams[source]
        if rows == list(range(len(gram))):
            return gram.copy()
        centred = double_centre(gram[np.ix_(rows, rows)])
        # A wild scan among the others would have taken the digits that tell these subjects apart.
        return centred if centred.trace() > _MIN_SHARE_LEFT * gram.diagonal()[rows].sum() else None


def _pooled_parts(contents: Contents, source: str) -> list[tuple[Bools, PooledScans]]:
    """Return the mask and the scans of each of a source's parts. There are none without a pool."""
    parts = zip(contents.space.parts, contents.pooled, strict=False)
    return [(part.mask, scans) for part, scans in parts if part.source == source]


def source_grams(
    store: FeatureStore, threads: int = 1, shared: SharedGrams | None = None
) -> Iterator[tuple[str, Floats]]:
    """Yield each image source's name and its centred Gram matrix, (n_subjects, n_subjects)."""
    for source in store.space.sources:
        gram = shared.for_part_of(store.contents, source) if shared else None
        if gram is None:
            chunks = [chunk for name, chunk in store.chunks() if name == source]
            with one_blas_thread():
                gram = chunkwise_gram(store.read, chunks, threads)
        yield source, gram


def kernel_of(store: FeatureStore, threads: int = 1, shared: SharedGrams | None = None) -> Kernel:
    """Compute the kernel of a feature store, as the sum of its image sources' Gram matrices.

    If there are several sources, counting a table as one, each matrix is first divided by its
    unit (`kernel_unit`), so that no source outweighs the others by its scale.
    """
    contents = store.contents
    sources = store.space.sources
    check_subjects(store.n_subjects)
    if not sources and contents.table is None:
        raise InputError("There are no features: set in_files, stack_files or table_files.")
    has_one_source = len(sources) == 1 and not contents.table
    total = None
    scales = {}
    for source, gram in source_grams(store, threads, shared):
        scales[source] = 1.0 if has_one_source else 1 / kernel_unit(gram)
        gram *= scales[source]
        total = gram if total is None else total + gram
    image_means = {}
    if not store.space.intensity:  # which makes every scan's mean 1
        image_means = {source: scans.means for source, scans in contents.scans.items()}
    return Kernel(
        subject_ids=np.array(contents.subject_ids),
        gram=total,
        source_scales=scales,
        table=contents.table,
        image_means=image_means,
        made_with=contents.made_with,
        images=store.space.summary,
        visits=contents.visits,
    )


def compute_kernel(features_file: Path, folder: Path, threads: int = 1) -> Path:
    """Compute the kernel of a feature store, save it as ``kernel.npz``, and return that path."""
    return save_record(folder / "kernel.npz", kernel_of(FeatureStore(features_file), threads))
