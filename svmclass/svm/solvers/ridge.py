"""The least-squares SVM, and its leave-out errors in closed form.

It minimises ``|w|^2 / 2 + C sum(e^2) / 2``, with some terms free of the penalty. Its residuals are
``R y``, and the model without the subjects S errs on them by ``inv(R[S, S]) (R y)[S]``.
"""

from dataclasses import dataclass

import numpy as np
from scipy.linalg.lapack import dpotrf, dpotri

from svmclass.arrays import Bools, Floats, Ints
from svmclass.errors import SolverError
from svmclass.svm.factored import Factored, Gram

_MAX_FOR_A_SPECTRUM = 1000  # subjects
_WORST_CONDITION = 1e9  # of a system that is inverted
_BAND = 256  # rows


@dataclass(frozen=True)
class ResidualMaker:
    """R, which is ``root @ root.T`` or, for a kernel of few features, the identity less that."""

    root: Floats
    is_complement: bool

    def __matmul__(self, y: Floats) -> Floats:
        product = self.root @ (y @ self.root)
        return y - product if self.is_complement else product

    def within(self, members: Ints) -> Floats:
        """Its square part for each set of members, (..., size)."""
        rows = self.root[members]
        product: Floats = rows @ rows.swapaxes(-1, -2)
        return np.eye(product.shape[-1]) - product if self.is_complement else product

    def rows(self, members: Ints) -> Floats:
        """(members, n)."""
        product: Floats = self.root[members] @ self.root.T
        if self.is_complement:
            product *= -1
            product[np.arange(members.size), members] += 1
        return product


@dataclass(frozen=True)
class FormedMaker:
    """R itself."""

    matrix: Floats

    def __matmul__(self, y: Floats) -> Floats:
        return self.matrix @ y

    def within(self, members: Ints) -> Floats:
        """Its square part for each set of members, (..., size)."""
        return self.matrix[members[..., None], members[..., None, :]]

    def rows(self, members: Ints) -> Floats:
        """(members, n)."""
        return self.matrix[members]


Maker = ResidualMaker | FormedMaker


class Spectrum:
    """A kernel (n, n) beyond the free terms, whose orthonormal basis (n, q) spans the constant."""

    def __init__(self, kernel: Gram, free: Floats | None = None) -> None:
        self.free = free = _constant(len(kernel)) if free is None else free
        self.is_partial = isinstance(kernel, Factored)  # it lacks the directions of no variance
        if isinstance(kernel, Factored):
            beyond = kernel.features - free @ (free.T @ kernel.features)
            self.directions, lengths, _ = np.linalg.svd(beyond, full_matrices=False)
            self.variances = lengths**2
            return
        projected = kernel - free @ (free.T @ kernel)
        # The free terms get the eigenvalue -1, which sets them apart from the kernel's zeros.
        projected -= (projected @ free + free) @ free.T
        variances, directions = np.linalg.eigh(projected)
        self.variances = variances[free.shape[1] :].clip(0)
        self.directions = directions[:, free.shape[1] :]

    def beta(self, y: Floats, C: float) -> Floats:
        """The dual coefficients."""
        if self.is_partial:
            return C * (self.maker(C) @ y)
        beta: Floats = self.directions @ (y @ self.directions * C / (1 + C * self.variances))
        return beta

    def maker(self, C: float) -> ResidualMaker:
        """At C = 0, it is that of least squares on the free terms alone."""
        if not self.is_partial:
            return ResidualMaker(self.directions / np.sqrt(1 + C * self.variances), False)
        fitted = self.directions * np.sqrt(C * self.variances / (1 + C * self.variances))
        return ResidualMaker(np.hstack([self.free, fitted]), True)


class Inverses:
    """As `Spectrum`, in a fifth of its memory. Each C's maker overwrites the last."""

    def __init__(self, kernel: Floats, free: Floats) -> None:
        self.kernel, self.free = kernel, free
        self._matrix, self._C = np.empty(kernel.shape), 0.0

    def beta(self, y: Floats, C: float) -> Floats:
        """The dual coefficients."""
        return C * (self.maker(C) @ y)

    def factorise(self, C: float) -> bool:
        """Whether ``I + C K`` is positive definite, as it then is for any smaller C."""
        np.multiply(self.kernel, C, out=self._matrix)
        self._matrix.flat[:: len(self.kernel) + 1] += 1
        self._C = 0.0
        return not dpotrf(self._matrix.T, overwrite_a=True)[1]

    def maker(self, C: float) -> Maker:
        """The inverse of ``I + C K``, less what the free terms take of it."""
        matrix, n = self._matrix, len(self.kernel)
        if C == 0:
            return ResidualMaker(self.free, True)
        if C != self._C:
            if not self.factorise(C):
                raise SolverError("The kernel is not a matrix of inner products.")
            dpotri(matrix.T, overwrite_c=True)  # the lower triangle
            bands = [slice(first, first + _BAND) for first in range(0, n, _BAND)]
            for band in bands:
                matrix[band, band] += np.tril(matrix[band, band], -1).T
                matrix[band, band.stop :] = matrix[band.stop :, band].T
            taken = matrix @ self.free
            shares = np.linalg.solve(self.free.T @ taken, taken.T)
            for band in bands:
                matrix[band] -= taken[band] @ shares
            self._C = C
        return FormedMaker(matrix)


def decomposed(kernel: Gram, free: Floats | None, largest_C: float) -> Spectrum | Inverses:
    """Whichever suits the kernel."""
    is_large = len(kernel) > _MAX_FOR_A_SPECTRUM and largest_C * kernel.trace() < _WORST_CONDITION
    if is_large and not isinstance(kernel, Factored):
        inverses = Inverses(kernel, _constant(len(kernel)) if free is None else free)
        if inverses.factorise(largest_C):
            return inverses
    return Spectrum(kernel, free)


def _constant(n: int) -> Floats:
    return np.full((n, 1), n**-0.5)


class Groups:
    """Subjects that leave together, and the errors of the models that lack them.

    With ``outer`` folds of whole blocks, the models of row g also lack fold g. Its own subjects
    are scored by the model that lacks only them.
    """

    def __init__(self, blocks: Ints, outer: Ints | None = None) -> None:
        self.blocks, self.outer, sizes = blocks, outer, np.bincount(blocks)
        order = np.argsort(blocks, kind="stable")
        self._by_size = [
            order[sizes[blocks[order]] == size].reshape(-1, size) for size in np.unique(sizes)
        ]

    def errors(self, maker: Maker, y: Floats) -> Floats:
        """(rows, n): each subject's, by the model without its block."""
        residuals, outer = maker @ y, self.outer
        if outer is not None and outer.max() + 1 == y.size:
            return _without_pairs(maker.rows(np.arange(y.size)), residuals, outer)
        owns = [(members, maker.within(members)) for members in self._by_size]
        errors = np.empty((1 if outer is None else outer.max() + 1, y.size))
        if outer is None:
            for members, own in owns:
                errors[0, members] = np.linalg.solve(own, residuals[members, None])[..., 0]
            return errors
        for fold, row in enumerate(errors):
            row[:] = _without_fold(maker, residuals, owns, outer == fold)
        return errors

    def means(self, y: Floats) -> Floats:
        """The training means of those models."""
        sums, sizes = (np.bincount(self.blocks, one)[self.blocks] for one in (y, None))
        if self.outer is None:
            return np.asarray((y.sum() - sums) / (y.size - sizes))[None]
        others = self.outer != np.arange(self.outer.max() + 1)[:, None]
        total = y.sum() - np.bincount(self.outer, y)[:, None] - others * sums
        return np.asarray(total / (y.size - np.bincount(self.outer)[:, None] - others * sizes))


def _without_fold(
    maker: Maker, residuals: Floats, owns: list[tuple[Ints, Floats]], leaving: Bools
) -> Floats:
    """Each subject's error without their block, whose part of R is in ``owns``, and one fold."""
    links, errors = maker.rows(np.flatnonzero(leaving)).T, np.empty(residuals.size)
    inverse = np.linalg.inv(links[leaving])
    held_out = inverse @ residuals[leaving]
    left = residuals - links @ held_out
    for members, own in owns:
        system = own - _quadratic_parts(links, inverse, members)
        system[leaving[members[:, 0]]] = np.eye(members.shape[1])
        errors[members] = np.linalg.solve(system, left[members, None])[..., 0]
    errors[leaving] = held_out
    return errors


def _quadratic_parts(links: Floats, middle: Floats, members: Ints) -> Floats:
    """The square parts of ``links @ middle @ links.T``, a band at a time to spare memory."""
    bands = (links[band] for band in np.split(members, range(_BAND, len(members), _BAND)))
    return np.concatenate([np.tensordot(rows, middle, 1) @ rows.swapaxes(1, 2) for rows in bands])


def _without_pairs(maker: Floats, residuals: Floats, outer: Ints) -> Floats:
    """Where every subject is a fold."""
    pivots, errors = maker.diagonal(), np.empty(maker.shape)
    left = pivots - maker**2 / pivots[:, None]
    np.fill_diagonal(left, 1.0)
    errors[outer] = (residuals - maker * (residuals / pivots)[:, None]) / left
    errors[outer, np.arange(outer.size)] = residuals / pivots
    return errors
