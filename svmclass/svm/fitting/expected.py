"""The score that a fold's model gives to a subject's confounds alone.

A model that reads a site learns the mean target of that site's training subjects. Holding out a
subject with a high target lowers that mean, and so the subject's own score. Among subjects of one
site, held-out scores then run against the target even if there is nothing to find. The inner loop's
scores of the site's training subjects move in just the same way, so taking off what they predict
cures it.
"""

import numpy as np

from svmclass.arrays import Bools, Floats, Ints


def expected_scores(confounds: Floats, inner: Floats, training: Bools) -> Floats:
    """Return every subject's expected score, from a regression of one fold's inner scores.

    ``confounds`` are everyone's terms, (n, q), and ``inner`` has a score a training subject.
    """
    design = np.column_stack([np.full(training.size, training.size**-0.5), confounds])
    return np.asarray(design @ np.linalg.lstsq(design[training], inner, rcond=1e-6)[0])


def expected_by_fold(confounds: Floats, inner: Floats, folds: Ints) -> Floats:
    """Return each subject's expected score in their own fold, given (folds, n) inner scores."""
    expected = np.empty(folds.size)
    for fold, scores in enumerate(inner):
        training = folds != fold
        expected[~training] = expected_scores(confounds, scores[training], training)[~training]
    return expected
