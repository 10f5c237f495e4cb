"""Hot-deck imputation of a new subject's missing predictors, from the most alike training subjects.

Those training subjects are the *donors*. A single fill such as the mean may be a place where nobody
is, and a narrow RBF kernel vanishes there.
"""

from dataclasses import replace

import numpy as np

from svmclass.arrays import Bools, Floats, Ints
from svmclass.svm.kernels.expansion import Points
from svmclass.svm.kernels.residuals import estimator

DONORS = 30  # for each subject, at most


def completions(new: Points, training: Points | None) -> tuple[Points, Ints]:
    """Fill in new subjects' missing features, once from each of their nearest training subjects.

    Parameters
    ----------
    new : Points
        The subjects to be scored.
    training : Points or None
        The possible donors. Without them, ``new`` is returned as it is.

    Returns
    -------
    completed : Points
        One row for a subject with nothing missing, and a row for each donor of any other.
    subject_of_row : int array of shape (n_rows,)
        The position in ``new`` of each row's subject.
    """
    n_new = len(new.features)
    if training is None or new.missing is None or not new.missing.any():
        return new, np.arange(n_new)
    pool = _DonorPool(training, new.missing.shape[1])
    completed = [pool.complete(new.rows(np.array([subject]))) for subject in range(n_new)]
    subject_of_row = np.repeat(np.arange(n_new), [len(rows) for rows in completed])
    return replace(new.rows(subject_of_row), features=np.vstack(completed)), subject_of_row


class _DonorPool:
    """The training subjects, prepared for finding the nearest to a subject with missing values.

    Distances are between confound-adjusted features, in units of each one's standard deviation.
    """

    def __init__(self, training: Points, n_features: int) -> None:
        n_donors = len(training.features)
        # Donors that are equally near must not be the table's first rows, which may be one class.
        self.donors = training.rows(np.random.default_rng(0).permutation(n_donors))
        features = self.donors.features
        design = self.donors.design
        missing = self.donors.missing
        self.missing: Bools = np.zeros((n_donors, n_features), bool) if missing is None else missing
        self.slopes = None if design is None else estimator(design) @ features
        self.residuals = self.donors.adjusted(self.slopes)
        # An infinite spread keeps a constant feature out of the distances.
        self.spread = np.where(np.ptp(features, axis=0) > 1e-9, features.std(axis=0), np.inf)

        # An indicator takes at most two values, not counting those that were filled in.
        first_observed = features[self.missing.argmin(axis=0), np.arange(n_features)]
        observed = np.where(self.missing, first_observed, features)
        self.is_indicator = (np.diff(np.sort(observed, axis=0), axis=0) > 1e-9).sum(axis=0) < 2

    def complete(self, subject: Points) -> Floats:
        """Return one subject's features with the missing ones filled from each donor, (donors, d).

        A subject with nothing missing gets a single row.
        """
        assert subject.missing is not None
        missing = subject.missing[0]
        if not missing.any():
            return subject.features
        adjusted = subject.adjusted(self.slopes)
        distances = (((self.residuals - adjusted) / self.spread)[:, ~missing] ** 2).sum(axis=1)
        # Only the donors that lack the fewest of the wanted features are eligible.
        n_lacking = self.missing[:, missing].sum(axis=1)
        eligible = np.flatnonzero(n_lacking == n_lacking.min())
        nearest = eligible[np.argsort(distances[eligible].round(9), kind="stable")[:DONORS]]
        # A donor's number is moved to the subject's own confounds; a category is taken as it is.
        moved = self.residuals[nearest] + (subject.features - adjusted)
        donated = np.where(self.is_indicator, self.donors.features[nearest], moved)
        return np.where(missing, donated, subject.features)
