"""Finding subjects who are far more alike than any others, as one person under two IDs would be."""

import numpy as np

from svmclass.arrays import Floats, Ints

SAMPLED_FEATURES = 1000  # of each image, which is enough to tell people apart
_MIN_FEATURES = 10
# The distance to the fifth-nearest subject is a usual one, even if all were scanned a few times.
_N_NEIGHBOURS = 5
_MAX_RATIO = 0.6  # of a suspect pair's distance to the usual one
_FALSE_ALARMS = 0.001  # expected in a cohort of different people
_CHUNK_SIZE = 1000  # subjects whose distances are held at a time


def look_alikes(values: Floats) -> list[tuple[int, int]]:
    """Return the pairs of subjects whose features are far closer than those of any others.

    Parameters
    ----------
    values : float array of shape (n_subjects, n_features)
        The features, with NaN where one is missing.

    Returns
    -------
    list of (int, int)
        The two rows of each pair, in increasing order. It is empty if there are too few subjects
        or finely graded features to tell.
    """
    n_subjects = len(values)
    n_neighbours = min(_N_NEIGHBOURS, n_subjects // 3)
    values = values[:, :: 1 + values.shape[1] // SAMPLED_FEATURES]
    n_steps = np.count_nonzero(np.diff(np.sort(values, axis=0), axis=0) > 0, axis=0)
    # Flags and short scales are often equal in different people.
    is_finely_graded = n_steps > min(n_subjects / 4, 20)
    if n_neighbours < 2 or is_finely_graded.sum() < _MIN_FEATURES:
        return []
    points = _partly_whitened(_z_scores(values[:, is_finely_graded])).astype(np.float32)
    neighbours, squared = _nearest_neighbours(points, n_neighbours)
    # A pair's usual distance is the smaller of the two subjects' distances to their last neighbour.
    usual = np.minimum(squared[:, -1:], squared[neighbours, -1])
    # In d dimensions, a neighbour comes within a ratio r by chance about r^d of the time.
    chance = _FALSE_ALARMS / (n_subjects * n_neighbours)
    ratio = min(_MAX_RATIO, chance ** (1 / _intrinsic_dimension(squared)))
    rows, ranks = np.nonzero(squared < ratio**2 * usual)
    pairs = zip(rows.tolist(), neighbours[rows, ranks].tolist(), strict=True)
    return sorted({(min(pair), max(pair)) for pair in pairs})


def _nearest_neighbours(points: Floats, n_neighbours: int) -> tuple[Ints, Floats]:
    """Return the rows of each point's nearest neighbours, and the squared distances to them.

    Both have shape (n_points, n_neighbours), with the nearest first.
    """
    n_points = len(points)
    norms = np.einsum("ij,ij->i", points, points)
    neighbours = np.empty((n_points, n_neighbours), int)
    squared = np.empty((n_points, n_neighbours))
    for start in range(0, n_points, _CHUNK_SIZE):
        chunk = slice(start, start + _CHUNK_SIZE)
        to_all = norms[chunk, None] + norms - 2 * points[chunk] @ points.T
        np.fill_diagonal(to_all[:, chunk], np.inf)
        neighbours[chunk] = np.argpartition(to_all, range(n_neighbours), axis=1)[:, :n_neighbours]
        squared[chunk] = np.take_along_axis(to_all, neighbours[chunk], axis=1)
    return neighbours, squared


def _z_scores(values: Floats) -> Floats:
    """Return each column's z-scores, with 0 for a missing value.

    Ranks in their place would crowd together the subjects who are extreme in everything.
    """
    z_scores = (values - np.nanmean(values, axis=0)) / np.nanstd(values, axis=0)
    return np.asarray(np.nan_to_num(z_scores), np.float64)


def _partly_whitened(centred: Floats) -> Floats:
    """Return the subjects' principal coordinates, with the strongest quarter shrunk to one size.

    Two people of one age and head size are otherwise near each other in every feature at once.
    """
    directions, singular_values, _ = np.linalg.svd(centred, full_matrices=False)
    cap = singular_values[singular_values.size // 4]
    return np.asarray(directions * np.minimum(singular_values, cap))


def _intrinsic_dimension(squared: Floats) -> float:
    """Estimate in how many dimensions neighbours differ, from squared distances to the nearest.

    The logarithm of the k-th distance over the one before is exponential, with a rate of k - 1
    times that number (Levina and Bickel, 2004). The last two are the least likely to be rescans.
    """
    last = np.maximum(squared[:, -1], 1e-12)
    second_last = np.maximum(squared[:, -2], 1e-12)
    rate = 1 / max(np.log(last / second_last).mean() / 2, 1e-12)
    return float(rate / (squared.shape[1] - 1))
