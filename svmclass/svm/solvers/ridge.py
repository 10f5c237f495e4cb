"""The least-squares SVM (kernel ridge regression), and its leave-out errors in closed form.

It minimises ``|w|^2 / 2 + C sum(e^2) / 2``, where the errors e are true minus predicted values.
Some terms, the intercept among them, are free of the penalty: the *free terms*.

The residuals are ``R y`` for an (n, n) matrix R, the *residual maker*, which does not depend on y.
The model without the subjects S errs on them by ``inv(R[S, S]) (R y)[S]``.
"""

from dataclasses import dataclass

import numpy as np
from scipy.linalg.lapack import dpotrf, dpotri

from svmclass.arrays import Bools, Floats, Ints
from svmclass.errors import SolverError
from svmclass.svm.factored import Factored, Gram

# With more subjects than this, inverting for each C is preferred to an eigendecomposition.
_MAX_FOR_A_SPECTRUM = 1000
# The largest condition number of a system that may be inverted.
_MAX_CONDITION = 1e9
_CHUNK_ROWS = 256


@dataclass(frozen=True)
class FactoredMaker:
    """A ridge regression's residual maker R, held as a factor. ``maker @ y`` gives the residuals.

    Attributes
    ----------
    root : array of shape (n, rank)
    is_complement : bool
        Whether R is ``I - root @ root.T``, as for a kernel of few features, or ``root @ root.T``.
    """

    root: Floats
    is_complement: bool

    def __matmul__(self, y: Floats) -> Floats:
        product = self.root @ (y @ self.root)
        return y - product if self.is_complement else product

    def submatrices(self, members: Ints) -> Floats:
        """Return ``R[S, S]`` for each row S of ``members`` (n_sets, m), as (n_sets, m, m)."""
        rows = self.root[members]
        product: Floats = rows @ rows.swapaxes(-1, -2)
        return np.eye(product.shape[-1]) - product if self.is_complement else product

    def rows(self, members: Ints) -> Floats:
        """Return the residual maker's rows for the subjects ``members`` (m,), as (m, n)."""
        product: Floats = self.root[members] @ self.root.T
        if self.is_complement:
            product *= -1
            product[np.arange(members.size), members] += 1
        return product


@dataclass(frozen=True)
class FormedMaker:
    """A ridge regression's residual maker R, held whole, (n, n). ``maker @ y`` is the residuals."""

    matrix: Floats

    def __matmul__(self, y: Floats) -> Floats:
        return self.matrix @ y

    def submatrices(self, members: Ints) -> Floats:
        """Return ``R[S, S]`` for each row S of ``members`` (n_sets, m), as (n_sets, m, m)."""
        return self.matrix[members[..., None], members[..., None, :]]

    def rows(self, members: Ints) -> Floats:
        """Return the residual maker's rows for the subjects ``members`` (m,), as (m, n)."""
        return self.matrix[members]


ResidualMaker = FactoredMaker | FormedMaker


class Spectrum:
    """A kernel's eigendecomposition, from which ridge regression at any C follows cheaply.

    Parameters
    ----------
    kernel : array of shape (n, n), or Factored
    free : array of shape (n, q), optional
        An orthonormal basis of the unpenalised terms, which must span the constant. They are
        projected out of the kernel first. The default is the intercept alone.

    Attributes
    ----------
    directions : array of shape (n, rank)
        The eigenvectors.
    variances : array of shape (rank,)
        The eigenvalues.
    is_partial : bool
        Whether the directions of no variance are left out, as they are for a factored kernel.
    """

    def __init__(self, kernel: Gram, free: Floats | None = None) -> None:
        if free is None:
            free = _intercept_basis(len(kernel))
        self.free = free
        self.is_partial = isinstance(kernel, Factored)
        if isinstance(kernel, Factored):
            adjusted = kernel.features - free @ (free.T @ kernel.features)
            self.directions, singular_values, _ = np.linalg.svd(adjusted, full_matrices=False)
            self.variances = singular_values**2
            return
        projected = kernel - free @ (free.T @ kernel)
        # The free terms get the eigenvalue -1, which sets them apart from the kernel's zeros.
        projected -= (projected @ free + free) @ free.T
        variances, directions = np.linalg.eigh(projected)
        self.variances = variances[free.shape[1] :].clip(0)
        self.directions = directions[:, free.shape[1] :]

    def beta(self, y: Floats, C: float) -> Floats:
        """Return the dual coefficients (n,) of the ridge regression of ``y`` (n,) at this C."""
        if self.is_partial:
            return C * (self.maker(C) @ y)
        beta: Floats = self.directions @ (y @ self.directions * C / (1 + C * self.variances))
        return beta

    def maker(self, C: float) -> FactoredMaker:
        """Return the matrix that turns targets into the ridge regression's residuals at this C.

        At C = 0, the regression is least squares on the unpenalised terms alone.
        """
        if not self.is_partial:
            root = self.directions / np.sqrt(1 + C * self.variances)
            return FactoredMaker(root, is_complement=False)
        fitted = self.directions * np.sqrt(C * self.variances / (1 + C * self.variances))
        return FactoredMaker(np.hstack([self.free, fitted]), is_complement=True)


class Inverses:
    """Ridge regression on a large kernel, by one matrix inversion for each C.

    It gives the same results as `Spectrum`, in a fifth of the memory.

    Parameters
    ----------
    kernel : array of shape (n, n)
    free : array of shape (n, q)
        An orthonormal basis of the unpenalised terms, which must span the constant.
    """

    def __init__(self, kernel: Floats, free: Floats) -> None:
        self.kernel = kernel
        self.free = free
        self._matrix = np.empty(kernel.shape)
        self._C = 0.0  # the C whose residual maker is in `_matrix`, or 0 if none is

    def beta(self, y: Floats, C: float) -> Floats:
        """Return the dual coefficients (n,) of the ridge regression of ``y`` (n,) at this C."""
        return C * (self.maker(C) @ y)

    def factorise(self, C: float) -> bool:
        """Take the Cholesky factor of ``I + C K``, and return whether that is positive definite.

        If it is, then it is for any smaller C too.
        """
        np.multiply(self.kernel, C, out=self._matrix)
        self._matrix.flat[:: len(self.kernel) + 1] += 1
        self._C = 0.0
        _, failed = dpotrf(self._matrix.T, overwrite_a=True)
        return not failed

    def maker(self, C: float) -> ResidualMaker:
        """Return the matrix that turns targets into the ridge regression's residuals at this C.

        It is the inverse of ``I + C K``, minus the part that the unpenalised terms explain. A call
        with another C overwrites it.
        """
        if C == 0:
            return FactoredMaker(self.free, is_complement=True)
        matrix = self._matrix
        if C != self._C:
            if not self.factorise(C):
                raise SolverError("The kernel is not a matrix of inner products.")
            # LAPACK fills only the lower triangle of the inverse, which the loop then mirrors.
            dpotri(matrix.T, overwrite_c=True)
            starts = range(0, len(matrix), _CHUNK_ROWS)
            chunks = [slice(start, start + _CHUNK_ROWS) for start in starts]
            for chunk in chunks:
                matrix[chunk, chunk] += np.tril(matrix[chunk, chunk], -1).T
                matrix[chunk, chunk.stop :] = matrix[chunk.stop :, chunk].T
            solved_free = matrix @ self.free
            coefficients = np.linalg.solve(self.free.T @ solved_free, solved_free.T)
            for chunk in chunks:
                matrix[chunk] -= solved_free[chunk] @ coefficients
            self._C = C
        return FormedMaker(matrix)


def decomposed(kernel: Gram, free: Floats | None, largest_C: float) -> Spectrum | Inverses:
    """Return the ridge solver that suits a kernel, for any C up to ``largest_C``.

    That is `Inverses` for a large, well-conditioned matrix, and otherwise `Spectrum`. ``free``
    (n, q) is an orthonormal basis of the unpenalised terms, or None for the intercept alone.
    """
    suits_inversion = (
        len(kernel) > _MAX_FOR_A_SPECTRUM and largest_C * kernel.trace() < _MAX_CONDITION
    )
    if suits_inversion and not isinstance(kernel, Factored):
        inverses = Inverses(kernel, _intercept_basis(len(kernel)) if free is None else free)
        if inverses.factorise(largest_C):
            return inverses
    return Spectrum(kernel, free)


def _intercept_basis(n: int) -> Floats:
    """Return the constant column of unit length, (n, 1)."""
    return np.full((n, 1), n**-0.5)


class RidgeLeaveOut:
    """Leave-one-group-out cross-validation of a ridge regression, in closed form.

    Parameters
    ----------
    group_ids : int array of shape (n,)
        Each subject's group, numbered from 0. A group's subjects are left out together.
    outer : int array of shape (n,), optional
        Each subject's outer fold, for nested cross-validation. A fold must hold whole groups.

    Notes
    -----
    Without ``outer``, the results have one row. With it they have a row for each outer fold, and
    the models of row g also lack fold g. That fold's own subjects are scored by the model that
    lacks only the fold.
    """

    def __init__(self, group_ids: Ints, outer: Ints | None = None) -> None:
        self.group_ids = group_ids
        self.outer = outer
        sizes = np.bincount(group_ids)
        order = np.argsort(group_ids, kind="stable")
        # Groups of one size are solved as a batch, so each size has an array (n_groups, size).
        self._members_by_size = [
            order[sizes[group_ids[order]] == size].reshape(-1, size) for size in np.unique(sizes)
        ]

    def errors(self, maker: ResidualMaker, y: Floats) -> Floats:
        """Return each subject's true minus predicted value, by the model that lacks their group.

        Parameters
        ----------
        maker : FactoredMaker or FormedMaker
            The residual maker of the regression on everyone.
        y : array of shape (n,)

        Returns
        -------
        array of shape (n_outer_folds or 1, n)
        """
        residuals = maker @ y
        outer = self.outer
        if outer is not None and outer.max() + 1 == y.size:
            return _errors_without_pairs(maker.rows(np.arange(y.size)), residuals, outer)
        batches = [(members, maker.submatrices(members)) for members in self._members_by_size]
        if outer is None:
            errors = np.empty((1, y.size))
            for members, submatrices in batches:
                errors[0, members] = np.linalg.solve(submatrices, residuals[members, None])[..., 0]
            return errors
        errors = np.empty((outer.max() + 1, y.size))
        for fold, row in enumerate(errors):
            row[:] = _errors_without_fold(maker, residuals, batches, outer == fold)
        return errors

    def means(self, y: Floats) -> Floats:
        """Return, for each subject, the training mean of ``y`` in the model that lacks their group.

        The result has the shape (n_outer_folds or 1, n).
        """
        group_ids = self.group_ids
        group_sums = np.bincount(group_ids, y)[group_ids]
        group_sizes = np.bincount(group_ids)[group_ids]
        if self.outer is None:
            return np.asarray((y.sum() - group_sums) / (y.size - group_sizes))[None]
        outside_fold = self.outer != np.arange(self.outer.max() + 1)[:, None]
        totals = y.sum() - np.bincount(self.outer, y)[:, None] - outside_fold * group_sums
        counts = y.size - np.bincount(self.outer)[:, None] - outside_fold * group_sizes
        return np.asarray(totals / counts)


def _errors_without_fold(
    maker: ResidualMaker, residuals: Floats, batches: list[tuple[Ints, Floats]], in_fold: Bools
) -> Floats:
    """Return each subject's error (n,) by the ridge model that lacks their group and one fold.

    Parameters
    ----------
    maker : FactoredMaker or FormedMaker
        The residual maker R of the regression on everyone.
    residuals : array of shape (n,)
        That regression's residuals.
    batches : list of tuples
        For each size m of group: the members, (n_groups, m), and their submatrices of R.
    in_fold : bool array of shape (n,)
        The subjects of the outer fold.
    """
    fold_columns = maker.rows(np.flatnonzero(in_fold)).T
    inverse = np.linalg.inv(fold_columns[in_fold])
    fold_errors = inverse @ residuals[in_fold]
    residuals_without_fold = residuals - fold_columns @ fold_errors
    errors = np.empty(residuals.size)
    for members, submatrices in batches:
        system = submatrices - _quadratic_submatrices(fold_columns, inverse, members)
        # The fold's own groups would be singular. Their errors are replaced below.
        system[in_fold[members[:, 0]]] = np.eye(members.shape[1])
        errors[members] = np.linalg.solve(system, residuals_without_fold[members, None])[..., 0]
    errors[in_fold] = fold_errors
    return errors


def _quadratic_submatrices(columns: Floats, middle: Floats, members: Ints) -> Floats:
    """Return ``(columns @ middle @ columns.T)[S, S]`` for each row S of ``members`` (n_sets, m).

    The result, (n_sets, m, m), is computed a chunk of sets at a time to spare memory.
    """
    parts = []
    for chunk in np.split(members, range(_CHUNK_ROWS, len(members), _CHUNK_ROWS)):
        rows = columns[chunk]
        parts.append(np.tensordot(rows, middle, 1) @ rows.swapaxes(1, 2))
    return np.concatenate(parts)


def _errors_without_pairs(maker: Floats, residuals: Floats, outer: Ints) -> Floats:
    """Return a ridge regression's nested leave-one-out errors, (n, n), from its residual maker.

    Entry ``[outer[i], j]`` is the error on subject j of the model that lacks subjects i and j.
    ``outer`` (n,) gives every subject a fold of their own.
    """
    diagonal = maker.diagonal()
    errors = np.empty(maker.shape)
    diagonal_without = diagonal - maker**2 / diagonal[:, None]  # Row i is without subject i.
    np.fill_diagonal(diagonal_without, 1.0)
    errors[outer] = (residuals - maker * (residuals / diagonal)[:, None]) / diagonal_without
    errors[outer, np.arange(outer.size)] = residuals / diagonal
    return errors
