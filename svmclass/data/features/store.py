"""The feature store: every subject's image features on disk, never held whole.

A store is one file: a row of float32 values for each subject, then an archive with the `Contents`.
The archive is written last, so a store that was cut short cannot be opened. A store of scans that
are in a `ScanPool` has only the archive, which says where they are.
"""

import errno
import shutil
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from copy import copy
from dataclasses import dataclass, field, replace
from itertools import compress
from pathlib import Path
from typing import Self

import numpy as np

from svmclass.arrays import Bools, Floats, Ints
from svmclass.data.cohort.change import Visits
from svmclass.data.spaces.space import FeatureSpace
from svmclass.errors import InputError
from svmclass.io.records import load_record, save_record
from svmclass.options.spelling import option
from svmclass.svm.kernels.gram import column_chunks
from svmclass.svm.preprocessing.coding import Columns

_BYTES = 4  # of one stored value


@dataclass(frozen=True)
class ScanSummary:
    """Summary statistics of each subject's scan in one source, for the audit and the baselines.

    Each field has an entry for each subject. They are taken inside the mask, and before
    ``--intensity`` divides the scans by their means.
    """

    means: Floats
    magnitudes: Floats  # mean absolute values
    zero_shares: Floats
    checksums: tuple[str, ...]

    def among(self, subjects: Bools) -> "ScanSummary":
        """Return the summary of just the subjects in a boolean mask."""
        return ScanSummary(
            self.means[subjects],
            self.magnitudes[subjects],
            self.zero_shares[subjects],
            tuple(compress(self.checksums, subjects)),
        )


@dataclass(frozen=True)
class PooledScans:
    """Where one image of every subject is in a `ScanPool`."""

    preparation: str  # a hash of how the scans were prepared
    scans: tuple[str, ...]  # a hash of what each subject's was read from
    files: tuple[str, ...]
    rows: Ints
    row_length: int

    def read(self, subject: int) -> Floats:
        """Return one subject's whole scan."""
        offset = int(self.rows[subject]) * self.row_length * _BYTES
        return np.fromfile(self.files[subject], np.float32, self.row_length, offset=offset)


@dataclass(frozen=True)
class _Stretch:
    """Where a range of consecutive features is on disk."""

    features: slice
    columns: Ints  # each feature's position in a row
    files: Sequence[str]  # each subject's
    starts: Ints  # the position of each subject's row in its file, counted in values

    def read_into(self, values: Floats, features: slice, subjects: Ints) -> None:
        """Fill ``values`` (n_subjects, n_features) with some of these features."""
        offset = self.features.start
        columns = self.columns[features.start - offset : features.stop - offset]
        # One read covers a subject's features, with any dropped columns in between.
        first = int(columns[0])
        buffer = np.empty(int(columns[-1]) + 1 - first, np.float32)
        kept = columns - first
        positions = ((self.starts[subjects] + first) * _BYTES).tolist()
        with ExitStack() as stack:
            opened = {
                name: stack.enter_context(Path(name).open("rb", buffering=0))
                for name in set(self.files)
            }
            for subject, position, row in zip(subjects.tolist(), positions, values, strict=True):
                file = opened[self.files[subject]]
                file.seek(position)
                target = row if buffer.size == row.size else buffer
                if file.readinto(target.data) != target.nbytes:
                    raise OSError(errno.EIO, "The stored features are cut short", file.name)
                if target is buffer:
                    row[:] = buffer[kept]


@dataclass(frozen=True)
class Contents:
    """All that a feature store holds besides the images' values, including the table features."""

    subject_ids: tuple[str, ...]
    space: FeatureSpace
    in_mask: Bools  # which stored columns are features: the default mask is known only at the end
    scans: dict[str, ScanSummary]  # by source
    table: Columns | None
    warnings: tuple[str, ...]
    notes: tuple[str, ...] = ()
    made_with: tuple[str, ...] = ()  # the outputs of ReadCohort that went into the store
    filled: tuple[str, ...] = ()  # the sources whose scattered missing values were filled
    # For each source, the pairs of subjects whose scans are far more alike than any others.
    look_alikes: dict[str, tuple[tuple[str, ...], ...]] = field(default_factory=dict)

    # Where some sources are in tangent space, each feature's stored column before that transform.
    raw_columns: Ints | None = None
    # Where the features are rates of change, the visits and the summaries of their own scans.
    # `look_alikes` then has the IDs of visits.
    visits: Visits | None = None
    visit_scans: dict[str, ScanSummary] = field(default_factory=dict)
    # Where each part's scans are, if the store has no rows of its own.
    pooled: tuple[PooledScans, ...] = ()

    def among(self, subjects: Bools) -> Self:
        """Return the contents for just the subjects in a boolean mask."""
        return replace(
            self,
            subject_ids=tuple(compress(self.subject_ids, subjects)),
            scans={source: scans.among(subjects) for source, scans in self.scans.items()},
            table=self.table.rows(subjects) if self.table else None,
        )


class StoreWriter:
    """A feature store that is being written. Rows can be written in any order, from any thread."""

    def __init__(self, path: Path, n_subjects: int, n_columns: int) -> None:
        needed = n_subjects * n_columns * _BYTES
        free = shutil.disk_usage(path.parent).free
        if needed > free:
            raise InputError(
                f"The features need {needed / 1e9:.3g} GB of scratch space in {path.parent}, and "
                f"{free / 1e9:.3g} GB are free. Put {option('work_dir')} on a larger disk, or use "
                f"{option('mask')}."
            )
        self.path = path
        self.n_columns = n_columns
        path.write_bytes(b"")

    def write(self, subject: int, start: int, values: Floats) -> None:
        """Write contiguous float32 values into one subject's row, from the column ``start`` on."""
        with self.path.open("r+b") as file:
            file.seek((subject * self.n_columns + start) * _BYTES)
            file.write(values.data)

    def read(self, subject: int, span: slice) -> Floats:
        """Return the values that were written to a range of the columns in one subject's row."""
        offset = (subject * self.n_columns + span.start) * _BYTES
        return np.fromfile(self.path, np.float32, span.stop - span.start, offset=offset)

    def finish(self, contents: Contents) -> None:
        """Append the store's contents to the file, after which `FeatureStore` can open it."""
        save_record(self.path, contents, mode="a")


class FeatureStore:
    """A cohort's image features on disk, read for all subjects a chunk of features at a time.

    Attributes
    ----------
    path : Path
        The store's file.
    contents : Contents
        The subjects' IDs, the table features, and the summaries of the scans.
    space : FeatureSpace
        What each image feature is.
    n_subjects : int
        The number of subjects.
    """

    def __init__(self, path: Path) -> None:
        self.path = path
        self.contents = load_record(path, Contents)
        self.space = self.contents.space
        self.n_subjects = len(self.contents.subject_ids)
        self._span_of = self.space.sources
        self._rows = np.arange(self.n_subjects)  # each subject's position among those stored
        self._stretches = self._pooled_stretches() or [self._own_stretch()]

    def _own_stretch(self) -> _Stretch:
        in_mask = self.contents.in_mask
        files = [str(self.path)] * self.n_subjects
        features = slice(0, self.space.size)
        return _Stretch(features, np.flatnonzero(in_mask), files, self._rows * in_mask.size)

    def _pooled_stretches(self) -> list[_Stretch]:
        return [
            _Stretch(span, np.flatnonzero(part.mask), pooled.files, pooled.rows * pooled.row_length)
            for (part, span), pooled in zip(self.space.spans(), self.contents.pooled, strict=False)
        ]

    def among(self, subjects: Bools) -> Self:
        """Return a store of just the subjects in a boolean mask, which reads the same file."""
        subset = copy(self)
        subset.contents = self.contents.among(subjects)
        subset.n_subjects = int(subjects.sum())
        subset._rows = self._rows[subjects]
        return subset

    def with_raw_edges(self) -> Self:
        """Return a store of the same features, with any matrices as read, not in tangent space."""
        raw = copy(self)
        if self.contents.raw_columns is not None:
            raw._stretches = [replace(self._stretches[0], columns=self.contents.raw_columns)]
        return raw

    def chunks(self) -> Iterator[tuple[str, slice]]:
        """Yield ranges of features small enough to hold in memory, each with its source's name."""
        for source, span in self._span_of.items():
            for chunk in column_chunks(self.n_subjects, span.start, span.stop):
                yield source, chunk

    def read(self, chunk: slice) -> Floats:
        """Return a range of one source's features, as float32 of shape (n_subjects, n_features).

        With ``--intensity``, each subject's values are divided by the mean of that subject's scan.
        """
        values = self._as_stored(chunk, self._rows)
        if self.space.intensity:
            source = next(name for name, span in self._span_of.items() if chunk.start < span.stop)
            values /= self.contents.scans[source].means[:, None]
        return values

    def read_subject(self, subject: int, chunk: slice) -> Floats:
        """Return one subject's values of a range of features, not divided by ``--intensity``."""
        return np.asarray(self._as_stored(chunk, self._rows[[subject]])[0])

    def _as_stored(self, chunk: slice, subjects: Ints) -> Floats:
        start, stop, _ = chunk.indices(self._stretches[-1].features.stop)
        values = np.empty((subjects.size, stop - start), np.float32)
        for stretch in self._stretches:
            first = max(start, stretch.features.start)
            end = min(stop, stretch.features.stop)
            if first < end:
                stretch.read_into(
                    values[:, first - start : end - start], slice(first, end), subjects
                )
        return values

    def read_stored(self, subject: int) -> Floats:
        """Return every stored column of one subject, in float64, divided by any ``--intensity``.

        The store must have rows of its own.
        """
        (stretch,) = self._stretches
        offset = stretch.starts[self._rows[subject]] * _BYTES
        row = np.fromfile(self.path, np.float32, self.contents.in_mask.size, offset=offset).astype(
            np.float64
        )
        if self.space.intensity:
            for source, span in self._span_of.items():
                row[stretch.columns[span]] /= self.contents.scans[source].means[subject]
        return row
