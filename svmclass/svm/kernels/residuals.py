"""Linear regression of confounds out of features, or out of their Gram matrix.

``design`` is the confounds' design matrix, (n, q), with an intercept. An *estimator* is a matrix E,
(q, n), that turns the features X into slopes, ``E X``. The residuals are ``R X`` for
``R = I - design @ E``, so a Gram matrix G becomes ``R G R'``.
"""

import numpy as np

from svmclass.arrays import Bools, Floats, Ints
from svmclass.svm.kernels.gram import row_chunks

# Indicators of all a column's levels are collinear with the intercept.
_RANK_TOLERANCE = 1e-10
# Subjects who have this much of a term's leverage have all of it, up to rounding.
_FULL_LEVERAGE = 1 - 1e-9


def estimator(design: Floats, training: Bools | Ints | slice = slice(None)) -> Floats:
    """Return the matrix that turns the training subjects' features into least-squares slopes.

    It is the pseudo-inverse of their rows of ``design`` (n, q), and has the shape (q, n_training).
    """
    return np.linalg.pinv(design[training], rcond=_RANK_TOLERANCE)


def weighted_estimator(design: Floats, weights: Floats) -> Floats:
    """Return the (q, n) matrix that turns features into weighted least-squares slopes.

    ``weights`` (n,) has one weight for each row of ``design`` (n, q).
    """
    root = np.sqrt(weights)
    return estimator(design * root[:, None]) * root


def slopes_among(values: Floats, design: Floats, among: Bools | None) -> Floats:
    """Return the slopes of ``values`` on the confounds, fitted on the subjects ``among``.

    Any slope that those subjects cannot estimate comes from the regression on everyone.

    Parameters
    ----------
    values : array of shape (n,) or (n, d)
    design : array of shape (n, q)
    among : bool array of shape (n,), or None for everyone

    Returns
    -------
    array of shape (q,) or (q, d)
    """
    slopes: Floats = estimator(design) @ values
    if among is None:
        return slopes
    return slopes + estimator(design, among) @ (values - design @ slopes)[among]


def covering(design: Floats, rows: Bools | Ints) -> Bools:
    """Return a mask (n,) of subjects whose confound regression can be applied to everyone.

    They are ``rows``, and any other subject whose row of ``design`` (n, q) is outside the span of
    those rows, as at a rare site that none of them comes from.
    """
    outside_span = design - design @ (estimator(design, rows) @ design[rows])
    chosen: Bools = np.abs(outside_span).max(axis=1) > 1e-6
    chosen[rows] = True
    return chosen


def residuals(features: Floats, design: Floats | None, training: Bools | Ints | slice) -> Floats:
    """Return every subject's features (n, d) minus what their confounds predict.

    The regression on ``design`` (n, q) is fitted on the ``training`` subjects alone. Without a
    design, the features are returned as they are.
    """
    if design is None:
        return features
    if features[0].size < design.shape[1]:  # With many sites, the estimator would cost more.
        slopes = np.linalg.lstsq(design[training], features[training], _RANK_TOLERANCE)[0]
        return np.asarray(features - design @ slopes)
    return features - design @ (estimator(design, training) @ features[training])


def residual_gram(gram: Floats, design: Floats | None, training: Bools | Ints | slice) -> Floats:
    """Return the Gram matrix (n, n) that the features would have with the confounds regressed out.

    The regression on ``design`` (n, q) is fitted on the ``training`` subjects alone. Without a
    design, ``gram`` is returned as it is.
    """
    if design is None:
        return gram
    to_slopes = np.zeros(design.T.shape)
    to_slopes[:, training] = estimator(design, training)
    return regress_out_of_gram(gram, design, to_slopes)


def regress_out_of_gram(gram: Floats, design: Floats, to_slopes: Floats) -> Floats:
    """Return the Gram matrix of a regression's residuals, for any linear estimator of the slopes.

    Parameters
    ----------
    gram : array of shape (n, n)
        The features' Gram matrix, G.
    design : array of shape (n, q)
        The design matrix, D.
    to_slopes : array of shape (q, n)
        The estimator E, which turns the features into slopes.

    Returns
    -------
    array of shape (n, n)
        ``R G R'`` for ``R = I - D E``.
    """
    adjusted = np.empty(gram.shape)
    # R G R' is G - D M - M' D' for M = E G - E G E' D' / 2, which takes one pass over G.
    mixed = to_slopes @ gram
    mixed -= (mixed @ to_slopes.T) @ design.T / 2
    for rows in row_chunks(*gram.shape):
        explained = design[rows] @ mixed + mixed.T[rows] @ design.T
        np.subtract(gram[rows], explained, out=adjusted[rows])
    if adjusted.trace() <= 1e-13 * gram.trace():
        adjusted[:] = 0.0  # The confounds explain everything, and all that is left is rounding.
    return adjusted


def centred_basis(design: Floats) -> Floats:
    """Return an orthonormal basis (n, rank) of a design matrix's columns, after centring them."""
    directions, lengths, _ = np.linalg.svd(design - design.mean(axis=0), full_matrices=False)
    return np.ascontiguousarray(directions[:, lengths > _RANK_TOLERANCE * np.sqrt(len(design))])


def _group_leverages(basis: Floats, group_ids: Ints) -> tuple[Floats, Floats]:
    """Return a centred basis with the intercept added, and each group's total leverage in it."""
    n = group_ids.size
    full_basis = np.column_stack([np.full(n, n**-0.5), basis])
    return full_basis, np.asarray(np.bincount(group_ids, (full_basis**2).sum(axis=1)), float)


def holds_a_level(basis: Floats, group_ids: Ints) -> bool:
    """Return whether leaving out some group makes a term of the confound regression inestimable.

    That happens when a group is a whole site, for example. ``basis`` is the confounds'
    `centred_basis`, and ``group_ids`` (n,) numbers the groups from 0.
    """
    full_basis, leverages = _group_leverages(basis, group_ids)
    return any(
        np.linalg.norm(full_basis[group_ids == group], 2) > _FULL_LEVERAGE
        for group in np.flatnonzero(leverages > _FULL_LEVERAGE)
    )


def two_hold_a_level(basis: Floats, group_ids: Ints) -> bool:
    """Return whether leaving out some two groups makes a term of the confounds inestimable.

    Nested leave-one-out leaves out two groups at a time. ``basis`` is the confounds'
    `centred_basis`, and ``group_ids`` (n,) numbers the groups from 0.
    """
    full_basis, leverages = _group_leverages(basis, group_ids)
    for first in np.flatnonzero(leverages > _FULL_LEVERAGE / 2):
        for second in np.flatnonzero(leverages > _FULL_LEVERAGE - leverages[first]):
            in_pair = (group_ids == first) | (group_ids == second)
            if np.linalg.norm(full_basis[in_pair], 2) > _FULL_LEVERAGE:
                return True
    return False
