"""The least-squares SVM, and its leave-out errors in closed form.

It minimises ``|w|^2 / 2 + C sum(e^2) / 2``, with some terms free of the penalty. Its residuals are
``R y``, and the model without the subjects S errs on them by ``inv(R[S, S]) (R y)[S]``.
"""

from dataclasses import dataclass

import numpy as np

from svmclass.arrays import Floats, Ints
from svmclass.factored import Factored, Gram


@dataclass(frozen=True)
class ResidualMaker:
    """R, which is ``root @ root.T`` or, for a kernel of few features, the identity less that."""

    root: Floats
    is_complement: bool

    def __matmul__(self, y: Floats) -> Floats:
        product = self.root @ (y @ self.root)
        return y - product if self.is_complement else product

    def within(self, members: Ints | slice) -> Floats:
        """Its square part for each set of members, (..., size)."""
        rows = self.root[members]
        product: Floats = rows @ rows.swapaxes(-1, -2)
        return np.eye(product.shape[-1]) - product if self.is_complement else product


class Spectrum:
    """A kernel (n, n) beyond the free terms, whose orthonormal basis (n, q) spans the constant."""

    def __init__(self, kernel: Gram, free: Floats | None = None) -> None:
        self.free = free = np.full((len(kernel), 1), len(kernel) ** -0.5) if free is None else free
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


class Blocks:
    """Subjects that leave together, and the errors of the models that lack them."""

    def __init__(self, blocks: Ints) -> None:
        self.blocks, sizes = blocks, np.bincount(blocks)
        order = np.argsort(blocks, kind="stable")
        self._by_size = [
            order[sizes[blocks[order]] == size].reshape(-1, size) for size in np.unique(sizes)
        ]

    def one_out(self, maker: ResidualMaker, y: Floats) -> Floats:
        """(1, n): each subject's error by the model without its block."""
        residuals, errors = maker @ y, np.empty(y.size)
        for members in self._by_size:
            own = maker.within(members)
            errors[members] = np.linalg.solve(own, residuals[members, None])[..., 0]
        return errors[None]

    def two_out(self, factors: ResidualMaker, y: Floats) -> Floats:
        """(blocks, n): the same, but the models of row g also lack block g."""
        maker = factors.within(slice(None))
        residuals, errors = maker @ y, np.empty((self.blocks.max() + 1, y.size))
        if len(errors) == y.size:
            pivots = maker.diagonal()
            left = pivots - maker**2 / pivots[:, None]
            np.fill_diagonal(left, 1.0)
            errors[self.blocks] = (residuals - maker * (residuals / pivots)[:, None]) / left
            errors[self.blocks, np.arange(y.size)] = residuals / pivots
            return errors
        owns = [maker[members[:, :, None], members[:, None]] for members in self._by_size]
        for block, row in enumerate(errors):
            outer = np.flatnonzero(self.blocks == block)
            pull = np.linalg.solve(maker[np.ix_(outer, outer)], maker[outer]).T
            left = residuals - pull @ residuals[outer]
            for members, own in zip(self._by_size, owns, strict=True):
                system = own - pull[members] @ maker[members[:, :, None], outer].swapaxes(1, 2)
                system[self.blocks[members[:, 0]] == block] = np.eye(members.shape[1])
                row[members] = np.linalg.solve(system, left[members, None])[..., 0]
            row[outer] = np.linalg.solve(maker[np.ix_(outer, outer)], residuals[outer])
        return errors

    def means(self, y: Floats, pairs: bool) -> Floats:
        """The training means of the models of `two_out`, or else of `one_out`."""
        sums, sizes = np.bincount(self.blocks, y), np.bincount(self.blocks)
        total, count = y.sum() - sums[self.blocks][None], y.size - sizes[self.blocks][None]
        if pairs:
            others = self.blocks != np.arange(sizes.size)[:, None]
            total, count = total - others * sums[:, None], count - others * sizes[:, None]
        return np.asarray(total / count)
