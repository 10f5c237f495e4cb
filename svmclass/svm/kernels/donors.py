"""The values that a missing predictor could have had: those of the most alike training subjects.

A fill such as the mean is a place where nobody is, and a narrow kernel vanishes there.
"""

from dataclasses import replace

import numpy as np

from svmclass.arrays import Bools, Floats, Ints
from svmclass.svm.kernels.expansion import Points
from svmclass.svm.kernels.residuals import estimator

DONORS = 30


def completions(new: Points, training: Points | None) -> tuple[Points, Ints]:
    """Each subject once or, with gaps, once for each donor; and whose each of those rows is."""
    if training is None or new.missing is None or not new.missing.any():
        return new, np.arange(len(new.features))
    pool = _Pool(training, new.missing.shape[1])
    rows = [pool.complete(new.rows(np.array([k]))) for k in range(len(new.features))]
    owner = np.repeat(np.arange(len(rows)), list(map(len, rows)))
    return replace(new.rows(owner), features=np.vstack(rows)), owner


class _Pool:
    def __init__(self, training: Points, width: int) -> None:
        size = len(training.features)
        # Donors that are equally near must not be the table's first rows, which may be one class.
        self.donors = training.rows(np.random.default_rng(0).permutation(size))
        features, design, missing = self.donors.features, self.donors.design, self.donors.missing
        self.missing: Bools = np.zeros((size, width), bool) if missing is None else missing
        self.slopes = None if design is None else estimator(design) @ features
        self.residuals = self.donors.adjusted(self.slopes)
        self.spread = np.where(np.ptp(features, axis=0) > 1e-9, features.std(axis=0), np.inf)
        known = np.where(
            self.missing, features[self.missing.argmin(axis=0), np.arange(width)], features
        )
        self.is_flag = (np.diff(np.sort(known, axis=0), axis=0) > 1e-9).sum(axis=0) < 2

    def complete(self, subject: Points) -> Floats:
        """Its features, (donors, d)."""
        assert subject.missing is not None
        if not (missing := subject.missing[0]).any():
            return subject.features
        own, lacking = subject.adjusted(self.slopes), self.missing[:, missing].sum(axis=1)
        distances = (((self.residuals - own) / self.spread)[:, ~missing] ** 2).sum(axis=1)
        able = np.flatnonzero(lacking == lacking.min())
        nearest = able[np.argsort(distances[able].round(9), kind="stable")[:DONORS]]
        # A donor's number is moved to the subject's own confounds; a category is taken as it is.
        moved = self.residuals[nearest] + (subject.features - own)
        given = np.where(self.is_flag, self.donors.features[nearest], moved)
        return np.where(missing, given, subject.features)
