"""Linear regression of confounds out of features, or out of their Gram matrix."""

import numpy as np

from svmclass.arrays import Bools, Floats, Ints
from svmclass.svm.kernels.gram import row_chunks

# Indicators of all a column's levels are collinear with the intercept.
_RANK_TOLERANCE = 1e-10
_ALL = 1 - 1e-9  # of a term's leverage


def estimator(design: Floats, training: Bools | Ints | slice = slice(None)) -> Floats:
    """The (q, n_training) matrix that turns the training subjects' features into slopes."""
    return np.linalg.pinv(design[training], rcond=_RANK_TOLERANCE)


def weighted_estimator(design: Floats, weights: Floats) -> Floats:
    """The `estimator` of weighted least squares, for one weight a row of the design."""
    root = np.sqrt(weights)
    return estimator(design * root[:, None]) * root


def slopes_among(values: Floats, design: Floats, among: Bools | None) -> Floats:
    """Of the regression ``among`` some subjects. What they cannot estimate comes from everyone."""
    slopes: Floats = estimator(design) @ values
    if among is None:
        return slopes
    return slopes + estimator(design, among) @ (values - design @ slopes)[among]


def covering(design: Floats, rows: Bools | Ints) -> Bools:
    """``rows``, and any other subject whose confounds they cannot stand for, as at a rare site."""
    gaps = design - design @ (estimator(design, rows) @ design[rows])
    chosen: Bools = np.abs(gaps).max(axis=1) > 1e-6
    chosen[rows] = True
    return chosen


def residuals(features: Floats, design: Floats | None, training: Bools | Ints | slice) -> Floats:
    """Every subject's features less what the training subjects' regression predicts."""
    if design is None:
        return features
    return features - design @ (estimator(design, training) @ features[training])


def residual_gram(gram: Floats, design: Floats | None, training: Bools | Ints | slice) -> Floats:
    """``R G R'``: the Gram matrix of those residuals."""
    if design is None:
        return gram
    slopes = np.zeros(design.T.shape)
    slopes[:, training] = estimator(design, training)
    return less_explained(gram, design, slopes)


def less_explained(gram: Floats, design: Floats, slopes: Floats) -> Floats:
    """``R G R'`` for ``R = I - design @ slopes``, where ``slopes`` (q, n) is any estimator."""
    adjusted = np.empty(gram.shape)
    # With R = I - D E, that is G - D M - M' D' for M = E G - E G E' D' / 2: one pass over G.
    mixed = slopes @ gram
    mixed -= (mixed @ slopes.T) @ design.T / 2
    for rows in row_chunks(*gram.shape):
        explained = design[rows] @ mixed + mixed.T[rows] @ design.T
        np.subtract(gram[rows], explained, out=adjusted[rows])
    if adjusted.trace() <= 1e-13 * gram.trace():
        adjusted[:] = 0.0  # the confounds explain everything, and all that is left is rounding
    return adjusted


def centred_basis(design: Floats) -> Floats:
    """Orthonormal columns that span the design with the intercept taken out."""
    directions, lengths, _ = np.linalg.svd(design - design.mean(axis=0), full_matrices=False)
    return np.ascontiguousarray(directions[:, lengths > _RANK_TOLERANCE * np.sqrt(len(design))])


def _leverages(basis: Floats, blocks: Ints) -> tuple[Floats, Floats]:
    """The basis with its intercept, and how much of it each block holds."""
    whole = np.column_stack([np.full(blocks.size, blocks.size**-0.5), basis])
    return whole, np.asarray(np.bincount(blocks, (whole**2).sum(axis=1)), float)


def holds_a_level(basis: Floats, blocks: Ints) -> bool:
    """Whether the regression loses a term without some block, as when a group is a whole site."""
    whole, held = _leverages(basis, blocks)
    suspects = np.flatnonzero(held > _ALL)
    return any(np.linalg.norm(whole[blocks == block], 2) > _ALL for block in suspects)


def two_hold_a_level(basis: Floats, blocks: Ints) -> bool:
    """Whether it does without some two, as nested leave-one-out takes them."""
    whole, held = _leverages(basis, blocks)
    return any(
        np.linalg.norm(whole[(blocks == one) | (blocks == other)], 2) > _ALL
        for one in np.flatnonzero(held > _ALL / 2)
        for other in np.flatnonzero(held > _ALL - held[one])
    )
