"""What the scans were like, noted as they stream past: their gaps, and what the audit needs."""

import zlib
from collections.abc import Sequence
from typing import cast

import numpy as np

from svmclass.arrays import Bools, Floats
from svmclass.data.features.look_alikes import SAMPLED_FEATURES
from svmclass.data.features.store import ScanSummary
from svmclass.io.imaging.geometry import Geometry
from svmclass.io.imaging.networks import Edges

# A larger share of zeros is no pruning, and a new subject with more gaps is not scored.
MAX_GAPS = 0.15
MAX_LACKING = 1 / 3  # a feature that a larger share of the subjects lack is never filled
NOTABLE_GAPS = 0.01  # in a new subject, more than this is warned of


def most_gaps(geometry: Geometry) -> float:
    """Return the share of a model's features that a new subject may lack."""
    # An absent parcel takes a row and a column, and so twice its share of a matrix.
    return MAX_LACKING if isinstance(geometry, Edges) else MAX_GAPS


def gaps_in(values: Floats, is_pruned: bool) -> Bools:
    """Where a scan has no value: NaN, or the few zeros that FreeSurfer's pruning leaves."""
    gaps = np.isnan(values)
    if is_pruned and np.count_nonzero(zeros := values == 0) <= MAX_GAPS * values.size:
        gaps |= zeros
    return gaps


class Tally:
    """Of one file of each subject."""

    def __init__(self, n_subjects: int, width: int, is_pruned: bool) -> None:
        self.is_pruned, self.first = is_pruned, cast(Floats | None, None)
        self.varies, self.subjects_with_gap = np.zeros(width, bool), np.zeros(width, np.uint16)
        self.sums, self.sizes, self.zeros, self.gaps, self.nans, self.infinite = np.zeros(
            (6, n_subjects)
        )
        self.width, self._always_zero = width, np.ones(width, bool)
        self.checksums = [""] * n_subjects
        self.sample = np.zeros((n_subjects, 0), np.float32)  # some features of every scan
        self._sampled = np.zeros(0, int)

    def add(self, subject: int, values: Floats) -> Floats:
        """Returns the values with NaN in every gap."""
        gaps, marked = gaps_in(values, self.is_pruned), values
        self.zeros[subject] = np.count_nonzero(zeros := values == 0)
        self._always_zero &= zeros
        if not (finite := np.isfinite(values)).all():
            self.nans[subject] = np.count_nonzero(np.isnan(values))
            self.infinite[subject] = np.count_nonzero(~finite) - self.nans[subject]
            values = np.where(finite, values, np.float32(0))
        if gaps.any():
            self.gaps[subject], marked = (
                np.count_nonzero(gaps),
                np.where(gaps, np.float32("nan"), values),
            )
            self.subjects_with_gap += gaps
        if self.first is None:
            self.first = values
            present = np.flatnonzero(values)
            self._sampled = present[:: 1 + present.size // SAMPLED_FEATURES]
            self.sample = np.zeros((len(self.sums), self._sampled.size), np.float32)
        self.sample[subject] = marked[self._sampled]
        self.varies |= values != self.first
        self.sums[subject] = values.sum(dtype=np.float64)
        self.sizes[subject] = np.abs(values).sum()
        self.checksums[subject] = f"{zlib.crc32(values.data):x} {self.sums[subject]!r}"
        return marked

    @property
    def is_common(self) -> Bools:
        """The features that vary, and that enough subjects have for the others' to be filled."""
        return self.varies & (self.subjects_with_gap <= MAX_LACKING * len(self.sums))

    def keep(self, only_varying: bool, with_missing: bool) -> Bools:
        """Return the features that every subject has or, ``with_gaps``, that most have.

        Those that never vary are taken off the totals.
        """
        constant = ~self.varies if only_varying else self.subjects_with_gap == len(self.sums)
        if self.first is not None:
            self.sums -= self.first[constant].sum(dtype=np.float64)
            self.zeros -= np.count_nonzero(constant & self._always_zero)
        self.gaps -= np.count_nonzero(self.subjects_with_gap == len(self.sums))
        self.width -= int(np.count_nonzero(constant))
        kept: Bools = ~constant & (self.is_common if with_missing else self.subjects_with_gap == 0)
        return kept

    def narrow(self, sums: Floats, width: int) -> None:
        """Take the sums over just the features that were kept, in which nobody has a gap."""
        self.sizes *= width / np.maximum(self.width - self.gaps, 1)
        self.zeros *= width / self.width
        self.sums[:], self.gaps[:], self.width = sums, 0, width


def summary_of(tallies: Sequence[Tally]) -> ScanSummary:
    """Of one source, whose hemispheres count together."""

    def total(name: str) -> Floats:
        return cast(Floats, np.sum([getattr(tally, name) for tally in tallies], axis=0))

    counts = np.maximum(total("width") - total("gaps"), 1)
    return ScanSummary(
        means=total("sums") / counts,
        magnitudes=total("sizes") / counts,
        zero_shares=total("zeros") / total("width"),
        checksums=tuple(map(" ".join, zip(*(tally.checksums for tally in tallies), strict=True))),
    )
