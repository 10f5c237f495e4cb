"""Statistics gathered as scans stream past: their missing values, and what the audit needs."""

import zlib
from collections.abc import Sequence

import numpy as np

from svmclass.arrays import Bools, Floats
from svmclass.data.features.look_alikes import SAMPLED_FEATURES
from svmclass.data.features.store import ScanSummary
from svmclass.io.imaging.geometry import Geometry
from svmclass.io.imaging.networks import Edges

# Pruning leaves no larger share of zeros, and a new subject who lacks more is not scored.
MAX_MISSING_SHARE = 0.15
MAX_LACKING_SHARE = 1 / 3  # a feature that a larger share of the subjects lack is never filled
NOTABLE_MISSING_SHARE = (
    0.01  # a new subject who lacks a larger share of the features gets a warning
)


def max_missing_share(geometry: Geometry) -> float:
    """Return the largest share of a model's features that a new subject may lack."""
    # An absent parcel takes a row and a column, and so twice its share of a matrix.
    return MAX_LACKING_SHARE if isinstance(geometry, Edges) else MAX_MISSING_SHARE


def missing_in(values: Floats, is_pruned: bool) -> Bools:
    """Return which of one scan's values are missing, as a mask of the same shape.

    NaN is missing. In a map from FreeSurfer (``is_pruned``), so are the zeros that its pruning
    leaves, provided that they are few.
    """
    is_missing = np.isnan(values)
    if is_pruned:
        is_zero = values == 0
        if np.count_nonzero(is_zero) <= MAX_MISSING_SHARE * values.size:
            is_missing |= is_zero
    return is_missing


class Tally:
    """Running statistics of one image of every subject, such as all the left thickness maps.

    Attributes
    ----------
    n_features : int
        The number of features that the statistics cover. It falls as features are dropped.
    is_pruned : bool
        Whether the images are FreeSurfer's, in which a few zeros stand for missing values.
    varies : bool array of shape (n_features,)
        Whether each feature differs between any two subjects.
    n_lacking : int array of shape (n_features,)
        The number of subjects who lack each feature.
    sums, absolute_sums : float arrays of shape (n_subjects,)
        The sums of each subject's finite values, and of their absolute values.
    n_zeros, n_missing, n_nan, n_infinite : float arrays of shape (n_subjects,)
        The number of such values in each subject's scan.
    checksums : list of str
        A fingerprint of each subject's scan, for finding copies.
    sample : float array of shape (n_subjects, n_sampled)
        Some features of every scan, for finding subjects who are nearly the same.
    """

    def __init__(self, n_subjects: int, n_features: int, is_pruned: bool) -> None:
        self.n_subjects = n_subjects
        self.n_features = n_features
        self.is_pruned = is_pruned
        self.varies = np.zeros(n_features, bool)
        self.n_lacking = np.zeros(n_features, np.uint16)
        self.sums = np.zeros(n_subjects)
        self.absolute_sums = np.zeros(n_subjects)
        self.n_zeros = np.zeros(n_subjects)
        self.n_missing = np.zeros(n_subjects)
        self.n_nan = np.zeros(n_subjects)
        self.n_infinite = np.zeros(n_subjects)
        self.checksums = [""] * n_subjects
        self.sample = np.zeros((n_subjects, 0), np.float32)
        self._sampled_features = np.zeros(0, int)
        self._first_scan: Floats | None = None
        self._always_zero = np.ones(n_features, bool)

    def add(self, subject: int, values: Floats) -> Floats:
        """Count in one subject's scan, (n_features,), and return it with NaN for missing values."""
        is_missing = missing_in(values, self.is_pruned)
        is_zero = values == 0
        is_finite = np.isfinite(values)
        self.n_zeros[subject] = np.count_nonzero(is_zero)
        self._always_zero &= is_zero
        marked = values
        if not is_finite.all():
            self.n_nan[subject] = np.count_nonzero(np.isnan(values))
            self.n_infinite[subject] = np.count_nonzero(~is_finite) - self.n_nan[subject]
            values = np.where(is_finite, values, np.float32(0))
        if is_missing.any():
            self.n_missing[subject] = np.count_nonzero(is_missing)
            self.n_lacking += is_missing
            marked = np.where(is_missing, np.float32("nan"), values)
        if self._first_scan is None:
            self._first_scan = values
            nonzero = np.flatnonzero(values)
            self._sampled_features = nonzero[:: 1 + nonzero.size // SAMPLED_FEATURES]
            self.sample = np.zeros((self.n_subjects, self._sampled_features.size), np.float32)
        self.sample[subject] = marked[self._sampled_features]
        self.varies |= values != self._first_scan
        self.sums[subject] = values.sum(dtype=np.float64)
        self.absolute_sums[subject] = np.abs(values).sum()
        self.checksums[subject] = f"{zlib.crc32(values.data):x} {self.sums[subject]!r}"
        return marked

    @property
    def is_fillable(self) -> Bools:
        """Whether each feature varies, and is in enough subjects for the others' to be filled."""
        return self.varies & (self.n_lacking <= MAX_LACKING_SHARE * self.n_subjects)

    def choose_features(self, only_varying: bool, with_missing: bool) -> Bools:
        """Return which features to keep, and take the empty or constant ones off the totals.

        Parameters
        ----------
        only_varying : bool
            Drop every feature that is constant. Otherwise drop those that every subject lacks.
        with_missing : bool
            Keep the features that can be filled. Otherwise keep those that every subject has.

        Returns
        -------
        bool array of shape (n_features,)
            The features to keep.
        """
        is_empty = self.n_lacking == self.n_subjects
        constant = ~self.varies if only_varying else is_empty
        if self._first_scan is not None:
            self.sums -= self._first_scan[constant].sum(dtype=np.float64)
            self.n_zeros -= np.count_nonzero(constant & self._always_zero)
        self.n_missing -= np.count_nonzero(is_empty)
        self.n_features -= int(np.count_nonzero(constant))
        kept: Bools = ~constant & (self.is_fillable if with_missing else self.n_lacking == 0)
        return kept

    def narrow(self, sums: Floats, n_features: int) -> None:
        """Restate the totals for just the features that were kept, which nobody now lacks.

        ``sums`` is each subject's sum over those features. The other totals are scaled to suit.
        """
        self.absolute_sums *= n_features / np.maximum(self.n_features - self.n_missing, 1)
        self.n_zeros *= n_features / self.n_features
        self.sums[:] = sums
        self.n_missing[:] = 0
        self.n_features = n_features


def summary_of(tallies: Sequence[Tally]) -> ScanSummary:
    """Return the summary of one source's scans, from the tallies of its hemispheres together."""
    n_features = sum(tally.n_features for tally in tallies)
    n_missing = np.sum([tally.n_missing for tally in tallies], axis=0)
    n_known = np.maximum(n_features - n_missing, 1)
    checksums = zip(*(tally.checksums for tally in tallies), strict=True)
    return ScanSummary(
        means=np.sum([tally.sums for tally in tallies], axis=0) / n_known,
        magnitudes=np.sum([tally.absolute_sums for tally in tallies], axis=0) / n_known,
        zero_shares=np.sum([tally.n_zeros for tally in tallies], axis=0) / n_features,
        checksums=tuple(map(" ".join, checksums)),
    )
