"""Newton's method on all of a large SVM's free subjects at once (Hintermüller et al., 2002)."""

import numpy as np

from svmclass.arrays import Floats
from svmclass.errors import SolverError
from svmclass.svm.solvers.bordered import Bordered

_MAX_STEPS = 25
_PATIENCE = 3  # steps that move no fewer subjects than an earlier one


def settled(
    kernel: Floats, y: Floats, start: Floats, lower: Floats, upper: Floats
) -> Floats | None:
    """The optimal beta, or None where the steps cycle. It is for the caller to certify."""
    beta, free = start.copy(), (lower < start) & (start < upper)
    gradient, fewest, patience = kernel @ beta - y, y.size, _PATIENCE
    for _ in range(_MAX_STEPS):
        members = np.flatnonzero(free)
        if members.size < 2 or patience < 0:
            break
        try:
            system = Bordered(_among(kernel, members), 0.0, overwrite=True)
        except SolverError:
            break
        step, bias = system.solve(-gradient[members], -beta.sum())
        del system  # before the next is made
        beta[members] += step
        gradient = kernel @ beta - y
        margin, slack = gradient + bias, 1e-11 * min(1.0, upper.max())
        leaving = (beta < lower) | (beta > upper)
        entering = ~free & (
            ((margin < -slack) & (beta < upper)) | ((margin > slack) & (beta > lower))
        )
        if not (moving := int(leaving.sum() + entering.sum())):
            return beta
        fewest, patience = (moving, _PATIENCE) if moving < fewest else (fewest, patience - 1)
        before, beta = beta, beta.clip(lower, upper)
        gradient += (beta - before)[leaving] @ kernel[leaving]
        free = (free & ~leaving) | entering
    return None


def _among(kernel: Floats, members: np.ndarray) -> Floats:
    """A row at a time, which is several times as fast as indexing both axes."""
    part = np.empty((members.size, members.size))
    for row, member in zip(part, members, strict=True):
        kernel[member].take(members, out=row, mode="clip")
    return part
