"""Linear Gram matrices, and the kernels and coordinates that follow from them."""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np

from svmclass.arrays import Floats
from svmclass.svm.factored import Gram
from svmclass.threads import in_threads

_VALUES_PER_COLUMN_CHUNK = 2_000_000
_PAIRS_PER_ROW_CHUNK = 400_000
_MAX_ROWS_AT_ONCE = 2048  # A Gram matrix of more subjects is computed in bands.
_ROWS_PER_BAND = 1024
_VALUES_IN_CACHE = 50_000
_EPSILON = float(np.finfo(np.float64).eps)


def column_chunks(n_subjects: int, start: int, stop: int) -> list[slice]:
    """Split the features from ``start`` to ``stop`` into slices to be read one at a time.

    Each chunk is small enough to hold in float64 for all subjects, and wide enough to keep BLAS
    busy.
    """
    width = max(_VALUES_PER_COLUMN_CHUNK // n_subjects, 2048)
    return [slice(first, min(first + width, stop)) for first in range(start, stop, width)]


def in_strips(values: Floats) -> Iterator[Floats]:
    """Yield a chunk (n_subjects, n_features) a few columns at a time.

    Work that passes over the values several times is much quicker on a strip that stays in the
    processor's cache.
    """
    width = max(_VALUES_IN_CACHE // len(values), 64)
    for first in range(0, values.shape[1], width):
        yield values[:, first : first + width]


def row_chunks(rows: int, width: int) -> list[slice]:
    """Split the rows of a large (rows, width) matrix into slices, to work on one at a time."""
    height = max(_PAIRS_PER_ROW_CHUNK // max(width, 1), 1)
    return [slice(first, first + height) for first in range(0, rows, height)]


def centred_columns(chunk: Floats) -> Floats:
    """Return a float64 copy of some features (n, d), with each column's mean subtracted.

    In float32, or uncentred, their products would lose digits.
    """
    centred = chunk.astype(np.float64)
    centred -= centred.mean(axis=0)
    return centred


def shifted_columns(chunk: Floats) -> Floats:
    """Return a float64 copy of some features (n, d), with the first row subtracted.

    That keeps digits as centring does, and is quicker. A constant feature becomes exactly zero.
    """
    shifted = chunk.astype(np.float64)
    shifted -= shifted[0].copy()
    return shifted


def chunkwise_gram(
    read: Callable[[slice], Floats], chunks: list[slice], threads: int = 1
) -> Floats:
    """Return the Gram matrix of the centred features, summed a chunk of columns at a time.

    Parameters
    ----------
    read : callable
        Gives the features in a slice of the columns, (n, width).
    chunks : list of slice
        The columns to include. There must be at least one chunk.
    threads : int

    Returns
    -------
    array of shape (n, n)
    """

    def product(columns: slice) -> Floats:
        chunk = centred_columns(read(columns))
        return chunk @ chunk.T

    n = len(read(slice(chunks[0].start, chunks[0].start + 1)))
    if n > _MAX_ROWS_AT_ONCE:
        return _large_gram(read, chunks, n, threads)
    products = in_threads(product, chunks, threads)
    gram = next(products)
    for part in products:
        gram += part
        del part  # Release its memory before the next one is made.
    return gram


def _large_gram(
    read: Callable[[slice], Floats], chunks: list[slice], n: int, threads: int
) -> Floats:
    """Return `chunkwise_gram` by adding to a band of rows at a time, with no second matrix."""
    gram = np.zeros((n, n))
    bands = [slice(first, first + _ROWS_PER_BAND) for first in range(0, n, _ROWS_PER_BAND)]

    def add_lower_triangle(chunk: Floats, rows: slice) -> None:
        gram[rows, : rows.start] += chunk[rows] @ chunk[: rows.start].T
        gram[rows, rows] += chunk[rows] @ chunk[rows].T

    for columns in chunks:
        list(
            in_threads(partial(add_lower_triangle, centred_columns(read(columns))), bands, threads)
        )
    for rows in bands:
        gram[: rows.start, rows] = gram[rows, : rows.start].T
    return gram


def double_centre(kernel: Floats, overwrite: bool = False) -> Floats:
    """Return the kernel (n, n) of the same points with their mean moved to the origin.

    With ``overwrite``, the result takes the memory of ``kernel``.
    """
    means = kernel.sum(axis=0) / len(kernel)
    means -= means.sum() / len(kernel) / 2
    centred = kernel if overwrite else np.empty(kernel.shape)
    for rows in row_chunks(*kernel.shape):
        np.subtract(kernel[rows], means + means[rows, None], out=centred[rows])
    if centred.trace() <= 8 * _EPSILON * len(kernel) * abs(means[0]):
        centred[:] = 0.0  # The points coincide, and all that is left is rounding.
    return centred


def nearest_power_of_two(value: float) -> float:
    """Return the power of two that is nearest on a log scale, or 1 if the value is not positive."""
    return float(2.0 ** round(np.log2(value))) if value > 0 else 1.0


def kernel_unit(centred: Gram) -> float:
    """Return a double-centred kernel's scale: its mean diagonal, rounded to a power of two.

    Rounding keeps the scale the same across folds.
    """
    return nearest_power_of_two(centred.trace() / len(centred))


def squared_distances(gram: Floats) -> Floats:
    """Return the squared distances (n, n) between all the subjects of a Gram matrix."""
    norms = gram.diagonal()
    return np.maximum(norms + norms[:, None] - 2 * gram, 0.0)


def distances_between(points: Floats, others: Floats) -> Floats:
    """Return the squared Euclidean distances (m, n) from ``points`` (m, d) to ``others`` (n, d)."""
    origin = others.mean(axis=0)
    points = points - origin
    others = others - origin
    norms = np.einsum("ij,ij->i", points, points)[:, None] + np.einsum("ij,ij->i", others, others)
    norms -= 2 * points @ others.T
    squared: Floats = np.maximum(norms, 0.0, out=norms)
    return squared


def typical_distance(squared: Floats) -> float:
    """Return the median squared distance between subjects, given all of them as an (n, n) matrix.

    If at least half the pairs coincide, the median is over the others. If all do, the result is 1.
    """
    between = squared[np.triu_indices(len(squared), 1)]
    differing = between[between > 1e-12 * between.max()]
    if differing.size == 0:
        return 1.0
    return float(np.median(between if 2 * differing.size > between.size else differing))


def kernel_from_gram(gram: Floats, gamma: float | None) -> Floats:
    """Return the linear kernel, which is ``gram`` itself, or, given gamma, the RBF kernel minus 1.

    An SVM with a bias ignores the constant, and leaving it out keeps the digits of wide kernels.
    """
    return gram if gamma is None else np.expm1(-gamma * squared_distances(gram))


def principal_axes(gram: Floats) -> tuple[Floats, Floats]:
    """Return the subjects' principal coordinates, and the axes to project new points on.

    Parameters
    ----------
    gram : array of shape (n, n)
        A centred Gram matrix.

    Returns
    -------
    coordinates : array of shape (n, rank)
        Their inner products are ``gram``.
    axes : array of shape (n, rank)
        Any point's products with the n subjects, times the axes, are that point's coordinates.
    """
    variances, directions = np.linalg.eigh(gram)
    kept = variances > 1e-12 * variances[-1]
    lengths = np.sqrt(variances[kept])
    return directions[:, kept] * lengths, directions[:, kept] / lengths
