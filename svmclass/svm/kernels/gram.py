"""Linear Gram matrices, and the kernels and coordinates that follow from them."""

from collections.abc import Callable

import numpy as np

from svmclass.arrays import Floats
from svmclass.svm.factored import Gram
from svmclass.threads import in_threads

_BLOCK_VALUES = 2_000_000
_BLOCK_PAIRS = 400_000
_EPSILON = float(np.finfo(np.float64).eps)


def column_chunks(n_subjects: int, start: int, stop: int) -> list[slice]:
    """Ranges of features small enough to hold in float64, and wide enough to keep BLAS busy."""
    width = max(_BLOCK_VALUES // n_subjects, 2048)
    return [slice(first, min(first + width, stop)) for first in range(start, stop, width)]


def row_chunks(rows: int, width: int) -> list[slice]:
    """Ranges of the rows of a table of pairs, which is too large to hold whole."""
    height = max(_BLOCK_PAIRS // max(width, 1), 1)
    return [slice(first, first + height) for first in range(0, rows, height)]


def centred_columns(block: Floats) -> Floats:
    """A float64 copy less its column means. In float32, or uncentred, products lose digits."""
    centred = block.astype(np.float64)
    centred -= centred.mean(axis=0)
    return centred


def chunkwise_gram(
    read: Callable[[slice], Floats], blocks: list[slice], threads: int = 1
) -> Floats:
    """The Gram matrix of centred features, of which ``read`` gives a range of columns."""

    def product(columns: slice) -> Floats:
        block = centred_columns(read(columns))
        return block @ block.T

    products = in_threads(product, blocks, threads)
    gram = next(products)
    for part in products:
        gram += part
        del part  # before the next is made
    return gram


def double_centre(kernel: Floats, overwrite: bool = False) -> Floats:
    """The kernel of the same points with their mean moved to the origin."""
    means = kernel.sum(axis=0) / len(kernel)
    means -= means.sum() / len(kernel) / 2
    centred = kernel if overwrite else np.empty(kernel.shape)
    for rows in row_chunks(*kernel.shape):
        np.subtract(kernel[rows], means + means[rows, None], out=centred[rows])
    if centred.trace() <= 8 * _EPSILON * len(kernel) * abs(means[0]):
        centred[:] = 0.0  # the points coincide, and all that is left is rounding
    return centred


def nearest_power_of_two(value: float) -> float:
    """On a log scale; 1 for zero."""
    return float(2.0 ** round(np.log2(value))) if value > 0 else 1.0


def unit_of(centred: Gram) -> float:
    """The scale of a double-centred kernel. Rounding keeps it the same across folds."""
    return nearest_power_of_two(centred.trace() / len(centred))


def squared_distances(gram: Floats) -> Floats:
    """Between the subjects of a Gram matrix."""
    norms = gram.diagonal()
    return np.maximum(norms + norms[:, None] - 2 * gram, 0.0)


def distances_between(points: Floats, others: Floats) -> Floats:
    """Squared Euclidean distances, (m, d) by (n, d) to (m, n)."""
    origin = others.mean(axis=0)
    points, others = points - origin, others - origin
    norms = np.einsum("ij,ij->i", points, points)[:, None] + np.einsum("ij,ij->i", others, others)
    squared: Floats = np.maximum(norms - 2 * points @ others.T, 0.0)
    return squared


def typical_distance(squared: Floats) -> float:
    """The median squared distance between subjects, of those that differ if most coincide."""
    between = squared[np.triu_indices(len(squared), 1)]
    differing = between[between > 1e-12 * between.max()]
    if differing.size == 0:
        return 1.0
    return float(np.median(between if 2 * differing.size > between.size else differing))


def kernel_from_gram(gram: Floats, gamma: float | None) -> Floats:
    """The linear kernel or, given gamma, the RBF kernel less one.

    An SVM with a bias ignores the constant, and leaving it out keeps the digits of wide kernels.
    """
    return gram if gamma is None else np.expm1(-gamma * squared_distances(gram))


def principal_axes(gram: Floats) -> tuple[Floats, Floats]:
    """Coordinates (n, r) with the inner products of a centred Gram matrix, and axes (n, r).

    Any point's products with the n subjects, times the axes, are its coordinates.
    """
    variances, directions = np.linalg.eigh(gram)
    kept = variances > 1e-12 * variances[-1]
    lengths = np.sqrt(variances[kept])
    return directions[:, kept] * lengths, directions[:, kept] / lengths
