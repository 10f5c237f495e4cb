"""The score that a fold's model gives to a subject's confounds alone.

A model that reads a site learns the mean target of that site's training subjects. Holding out a
subject with a high target lowers that mean, and so the subject's own score. Among subjects of one
site, held-out scores then run against the target even if there is nothing to find. The inner loop's
scores of the site's training subjects move in just the same way, so subtracting what they predict
removes the bias.
"""

import numpy as np

from svmclass.arrays import Bools, Floats, Ints


def expected_scores(confounds: Floats, inner: Floats, training: Bools) -> Floats:
    """Return the score that one fold's model is expected to give each subject for their confounds.

    Parameters
    ----------
    confounds : ndarray of shape (n_subjects, n_terms)
        Every subject's confound terms, without an intercept.
    inner : ndarray of shape (n_training,)
        The training subjects' held-out scores in the fold's inner loop.
    training : bool array of shape (n_subjects,)
        The fold's training subjects.

    Returns
    -------
    ndarray of shape (n_subjects,)
        The predictions of a linear regression of ``inner`` on the confounds.
    """
    design = np.column_stack([np.full(training.size, training.size**-0.5), confounds])
    return np.asarray(design @ np.linalg.lstsq(design[training], inner, rcond=1e-6)[0])


def expected_by_fold(confounds: Floats, inner: Floats, folds: Ints) -> Floats:
    """Return each subject's `expected_scores` in the outer fold that holds them out, (n_subjects,).

    ``inner`` has each outer fold's inner scores, shape (n_folds, n_subjects), and ``folds`` has
    each subject's outer fold.
    """
    expected = np.empty(folds.size)
    for fold, scores in enumerate(inner):
        training = folds != fold
        expected[~training] = expected_scores(confounds, scores[training], training)[~training]
    return expected
