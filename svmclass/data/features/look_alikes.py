"""Subjects who are far more alike than any others, as one person under two IDs would be."""

import numpy as np

from svmclass.arrays import Floats

SAMPLED_FEATURES = 1000  # of each image, which is enough to tell people apart
_MIN_FEATURES = 10
_NEIGHBOUR = 5  # the distance to this one is the usual one, even if all were scanned a few times
_LARGEST_RATIO = 0.6
_FALSE_ALARMS = 0.001  # in a cohort of different people
_BAND = 1000  # subjects at a time


def look_alikes(values: Floats) -> list[tuple[int, int]]:
    """Return the pairs of rows of (subjects, features) that are far nearer than any others."""
    size = len(values)
    neighbour = min(_NEIGHBOUR, size // 3)
    values = values[:, :: 1 + values.shape[1] // SAMPLED_FEATURES]
    ordered = np.sort(values, axis=0)
    # Flags and short scales are often equal in different people.
    is_rich = np.count_nonzero(np.diff(ordered, axis=0) > 0, axis=0) > min(size / 4, 20)
    if neighbour < 2 or is_rich.sum() < _MIN_FEATURES:
        return []
    points = _levelled(_standardised(values[:, is_rich])).astype(np.float32)
    norms = np.einsum("ij,ij->i", points, points)
    nearest = np.empty((size, neighbour), int)
    squared = np.empty((size, neighbour))
    for start in range(0, size, _BAND):
        band = slice(start, start + _BAND)
        distances = norms[band, None] + norms - 2 * points[band] @ points.T
        np.fill_diagonal(distances[:, band], np.inf)
        nearest[band] = np.argpartition(distances, range(neighbour), axis=1)[:, :neighbour]
        squared[band] = np.take_along_axis(distances, nearest[band], axis=1)
    usual = np.minimum(squared[:, -1:], squared[nearest, -1])
    # In d dimensions, a neighbour comes within a ratio r by chance about r^d of the time.
    chance = _FALSE_ALARMS / (size * neighbour)
    ratio = min(_LARGEST_RATIO, chance ** (1 / _dimensions(squared)))
    rows, places = np.nonzero(squared < ratio**2 * usual)
    pairs = zip(rows.tolist(), nearest[rows, places].tolist(), strict=True)
    return sorted({(min(pair), max(pair)) for pair in pairs})


def _standardised(values: Floats) -> Floats:
    """Return z-scores, with 0 for a gap. Ranks would crowd those who are extreme in everything."""
    scores = (values - np.nanmean(values, axis=0)) / np.nanstd(values, axis=0)
    return np.asarray(np.nan_to_num(scores), np.float64)


def _levelled(centred: Floats) -> Floats:
    """Return principal coordinates, with the strongest quarter shrunk to one size.

    Two people of one age and head size are otherwise near each other in every feature at once.
    """
    left, singular, _ = np.linalg.svd(centred, full_matrices=False)
    return np.asarray(left * np.minimum(singular, singular[singular.size // 4]))


def _dimensions(squared: Floats) -> float:
    """Estimate in how many dimensions neighbours differ, from squared distances to the nearest.

    The logarithm of the k-th distance over the one before is exponential, with a rate of k - 1
    times that number (Levina and Bickel, 2004). The last two are the least likely to be rescans.
    """
    last, before = np.maximum(squared[:, -1], 1e-12), np.maximum(squared[:, -2], 1e-12)
    rate = 1 / max(np.log(last / before).mean() / 2, 1e-12)
    return float(rate / (squared.shape[1] - 1))
