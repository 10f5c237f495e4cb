"""The least-squares SVM, and its leave-out errors in closed form.

It minimises ``|w|^2 / 2 + C sum(e^2) / 2``, with some terms free of the penalty. Its residuals are
``R y``, and the model without the subjects S errs on them by ``inv(R[S, S]) (R y)[S]``.
"""

import numpy as np

from svmclass.arrays import Floats, Ints


class Spectrum:
    """A kernel (n, n) beyond the free terms, whose orthonormal basis (n, q) spans the constant."""

    def __init__(self, kernel: Floats, free: Floats | None = None) -> None:
        free = np.full((len(kernel), 1), len(kernel) ** -0.5) if free is None else free
        projected = kernel - free @ (free.T @ kernel)
        # The free terms get the eigenvalue -1, which sets them apart from the kernel's zeros.
        projected -= (projected @ free + free) @ free.T
        variances, directions = np.linalg.eigh(projected)
        self.variances = variances[free.shape[1] :].clip(0)
        self.directions = directions[:, free.shape[1] :]

    def beta(self, y: Floats, C: float) -> Floats:
        """The dual coefficients."""
        beta: Floats = self.directions @ (y @ self.directions * C / (1 + C * self.variances))
        return beta

    def root(self, C: float) -> Floats:
        """F, with ``R = F F'``. At C = 0, R is that of least squares on the free terms alone."""
        root: Floats = self.directions / np.sqrt(1 + C * self.variances)
        return root


class Blocks:
    """Subjects that leave together, and the errors of the models that lack them."""

    def __init__(self, blocks: Ints) -> None:
        self.blocks, sizes = blocks, np.bincount(blocks)
        order = np.argsort(blocks, kind="stable")
        self._by_size = [
            order[sizes[blocks[order]] == size].reshape(-1, size) for size in np.unique(sizes)
        ]

    def one_out(self, root: Floats, y: Floats) -> Floats:
        """(1, n): each subject's error by the model without its block."""
        residuals, errors = root @ (y @ root), np.empty(y.size)
        for members in self._by_size:
            own = root[members] @ root[members].swapaxes(1, 2)
            errors[members] = np.linalg.solve(own, residuals[members, None])[..., 0]
        return errors[None]

    def two_out(self, root: Floats, y: Floats) -> Floats:
        """(blocks, n): the same, but the models of row g also lack block g."""
        maker = root @ root.T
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
