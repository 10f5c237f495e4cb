"""The feature store: every subject's image features on disk, never held whole.

One file: a float32 row a subject, then an archive with the `Contents`. The archive is written
last, so a store that was cut short cannot be opened.
"""

import os
import shutil
from collections.abc import Iterator
from copy import copy
from dataclasses import dataclass, field, replace
from itertools import compress
from pathlib import Path
from typing import Self

import numpy as np

from svmclass.arrays import Bools, Floats
from svmclass.data.spaces.space import FeatureSpace
from svmclass.errors import InputError
from svmclass.io.records import load_record, save_record
from svmclass.svm.kernels.gram import column_chunks
from svmclass.svm.preprocessing.coding import Columns

_BYTES = 4


@dataclass(frozen=True)
class ScanSummary:
    """One source's scans, a value a subject, inside the mask and before ``--intensity``."""

    means: Floats
    magnitudes: Floats  # mean absolute values
    zero_shares: Floats
    checksums: tuple[str, ...]

    def among(self, subjects: Bools) -> "ScanSummary":
        """The summary of some of the subjects' scans."""
        return ScanSummary(
            self.means[subjects],
            self.magnitudes[subjects],
            self.zero_shares[subjects],
            tuple(compress(self.checksums, subjects)),
        )


@dataclass(frozen=True)
class Contents:
    """All that a store holds besides the values."""

    subject_ids: tuple[str, ...]
    space: FeatureSpace
    in_mask: Bools  # which stored columns are features: the default mask is known only at the end
    scans: dict[str, ScanSummary]
    table: Columns | None
    warnings: tuple[str, ...]
    notes: tuple[str, ...] = ()
    made_with: tuple[str, ...] = ()  # those of ReadCohort's outputs that went into it
    filled: tuple[str, ...] = ()  # the sources whose scattered gaps were filled
    # For each source, the pairs of subjects whose scans are far more alike than any others.
    look_alikes: dict[str, tuple[tuple[str, ...], ...]] = field(default_factory=dict)

    def among(self, subjects: Bools) -> Self:
        """The contents for some of the subjects."""
        return replace(
            self,
            subject_ids=tuple(compress(self.subject_ids, subjects)),
            scans={source: scans.among(subjects) for source, scans in self.scans.items()},
            table=self.table and self.table.rows(subjects),
        )


class StoreWriter:
    """Rows can be written in any order, from any thread."""

    def __init__(self, path: Path, n_subjects: int, width: int) -> None:
        needed, free = n_subjects * width * _BYTES, shutil.disk_usage(path.parent).free
        if needed > free:
            raise InputError(
                f"The features need {needed / 1e9:.3g} GB of scratch space in {path.parent}, and "
                f"{free / 1e9:.3g} GB are free. Put --work-dir on a larger disk, or use --mask."
            )
        self.path, self.width = path, width
        path.write_bytes(b"")

    def write(self, subject: int, start: int, values: Floats) -> None:
        """Part of one subject's row."""
        with self.path.open("r+b") as file:
            file.seek((subject * self.width + start) * _BYTES)
            file.write(values.data)

    def read(self, subject: int, span: slice) -> Floats:
        """What was written there."""
        offset = (subject * self.width + span.start) * _BYTES
        return np.fromfile(self.path, np.float32, span.stop - span.start, offset=offset)

    def finish(self, contents: Contents) -> None:
        """Make the store readable."""
        save_record(self.path, contents, mode="a")


class FeatureStore:
    """Reads a store by blocks of features."""

    def __init__(self, path: Path) -> None:
        self.path, self.contents = path, load_record(path, Contents)
        self.space, self.n_subjects = self.contents.space, len(self.contents.subject_ids)
        self._stored_at = np.flatnonzero(self.contents.in_mask)
        self._sources = self.space.sources
        self._rows = np.arange(self.n_subjects)  # where each subject is in the file

    def among(self, subjects: Bools) -> Self:
        """The store of some of the subjects, which reads the same file."""
        part = copy(self)
        part.contents = self.contents.among(subjects)
        part.n_subjects = int(subjects.sum())
        part._rows = self._rows[subjects]
        return part

    def chunks(self) -> Iterator[tuple[str, slice]]:
        """Ranges of features within a source, each small enough to hold for every subject."""
        for source, span in self._sources.items():
            for block in column_chunks(self.n_subjects, span.start, span.stop):
                yield source, block

    def read(self, block: slice) -> Floats:
        """(subjects, features) in float32, for a range within one source."""
        positions = self._stored_at[block]
        first, width = int(positions[0]), self.contents.in_mask.size
        span, offsets = int(positions[-1]) + 1 - first, positions - first
        values = np.empty((self.n_subjects, positions.size), np.float32)
        with self.path.open("rb", buffering=0) as file:
            for subject, row in zip(self._rows.tolist(), values, strict=True):
                raw = os.pread(file.fileno(), span * _BYTES, (subject * width + first) * _BYTES)
                stored = np.frombuffer(raw, np.float32)
                row[:] = stored if span == positions.size else stored[offsets]
        if self.space.intensity:
            source = next(name for name, span in self._sources.items() if block.start < span.stop)
            values /= self.contents.scans[source].means[:, None]
        return values

    def read_subject(self, subject: int, block: slice) -> Floats:
        """One subject's stored values of such a range."""
        width = self.contents.in_mask.size
        row = np.fromfile(self.path, np.float32, width, offset=self._rows[subject] * width * _BYTES)
        return row[self._stored_at[block]]
