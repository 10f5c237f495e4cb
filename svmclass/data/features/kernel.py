"""The linear Gram matrix of the stored images, with all else that evaluation needs."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

import numpy as np

from svmclass.arrays import Bools, Floats
from svmclass.data.features.store import FeatureStore
from svmclass.errors import InputError
from svmclass.io.records import save_record
from svmclass.limits import check_subjects
from svmclass.svm.kernels.gram import chunkwise_gram, double_centre, unit_of
from svmclass.svm.preprocessing.coding import Columns
from svmclass.threads import one_blas_thread


@dataclass(frozen=True)
class Kernel:
    """What ``kernel.npz`` holds."""

    subject_ids: np.ndarray
    gram: Floats | None  # of the images; table columns get their kernel inside each fold
    source_scales: dict[str, float]  # one over each source's unit, where there are several
    table: Columns | None
    image_means: dict[str, Floats]  # for the baselines
    made_with: tuple[str, ...] = ()  # as the store's
    image_features: int | None = None

    @property
    def is_wide(self) -> bool:
        """Whether there are at least as many features as subjects, as is usual for images."""
        if self.image_features is None and self.gram is not None:
            return True
        columns = len(self.table.names) if self.table else 0
        return (self.image_features or 0) + columns >= self.subject_ids.size

    def among(self, subjects: Bools) -> Self:
        """The kernel of some of the subjects, centred on their own mean."""
        return replace(
            self,
            subject_ids=self.subject_ids[subjects],
            gram=None if self.gram is None else double_centre(self.gram[subjects][:, subjects]),
            table=self.table and self.table.rows(subjects),
            image_means={source: means[subjects] for source, means in self.image_means.items()},
        )


def source_grams(store: FeatureStore, threads: int = 1) -> Iterator[tuple[str, Floats]]:
    """The Gram matrix of each source of images."""
    for source in store.space.sources:
        blocks = [block for name, block in store.chunks() if name == source]
        with one_blas_thread():
            gram = chunkwise_gram(store.read, blocks, threads)
        yield source, gram


def kernel_of(store: FeatureStore, threads: int = 1) -> Kernel:
    """The sum over sources, each divided by its unit where there are several."""
    contents, sources = store.contents, store.space.sources
    check_subjects(store.n_subjects)
    if not sources and contents.table is None:
        raise InputError("There are no features: set in_files, stack_files or table_files.")
    total, scales = None, {}
    for source, gram in source_grams(store, threads):
        scales[source] = 1.0 if len(sources) == 1 and not contents.table else 1 / unit_of(gram)
        gram *= scales[source]
        total = gram if total is None else total + gram
    means = {source: scans.means for source, scans in contents.scans.items()}
    ids = np.array(contents.subject_ids)
    return Kernel(
        ids,
        total,
        scales,
        contents.table,
        {} if store.space.intensity else means,
        contents.made_with,
        store.space.size,
    )


def compute_kernel(features_file: Path, folder: Path, threads: int = 1) -> Path:
    """Write ``kernel.npz``."""
    return save_record(folder / "kernel.npz", kernel_of(FeatureStore(features_file), threads))
