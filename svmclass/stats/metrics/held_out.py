"""95% intervals for a cross-validated AUC or rate, made to cover the final model's true value.

Held-out results are not independent: subject i helps to score j, and j to score i. That adds most
variance near chance, and next to none where the classes nearly separate. The limits below follow
that pattern. They were chosen by simulation, and the study ``coverage`` checks them.
"""

from collections.abc import Sequence

import numpy as np
from scipy.special import ndtr, ndtri

from svmclass.stats.metrics.intervals import Estimate, Z, wilson

_PRIOR_ERRORS = 2  # The cohort's size counts for as much as this many observed errors.
_MAX_IMBALANCE = 3  # A larger class adds little once it is this many times the smallest.


def pooled_size(class_sizes: Sequence[float]) -> float:
    """Return the size of a balanced cohort whose mean rate is as precise as with these sizes."""
    sizes = np.minimum(class_sizes, _MAX_IMBALANCE * min(class_sizes))
    return float(sizes.size**2 / (1 / sizes).sum())


def effective_size(value: float, variance: float, smallest: float, expected: float) -> float:
    """Return the size of a binomial sample in which the fraction ``value`` has this ``variance``.

    The size is shrunk towards ``expected``, because the variance is itself estimated from the
    errors in the smallest class, whose size is ``smallest``. With few errors it says little, and
    with none it is ignored.
    """
    errors = smallest * min(value, 1 - value)
    observed = smallest * variance / max(value, 1 - value)
    return (errors + _PRIOR_ERRORS) / (observed + _PRIOR_ERRORS / expected)


def held_out_interval(
    value: float, size: float, chance: float | None = None, folds: int | None = None
) -> Estimate:
    """Return a cross-validated AUC or rate with its 95% interval.

    Parameters
    ----------
    value : float
        The held-out fraction.
    size : float
        The number of independent results that it is worth.
    chance : float, optional
        Its value by chance, which the upper limit then reaches. Folds can put a model far below
        chance, where the final model is not.
    folds : int, optional
        The number of folds. The upper limit then allows for the final model having more training
        subjects than the folds' models.

    Returns
    -------
    Estimate
    """
    value = float(np.clip(value, 0, 1))
    low = wilson(value, size / (1 + 4 * value * (1 - value))).low
    final_value = value
    if folds:
        final_value = max(value, float(ndtr(ndtri(value) * np.sqrt(folds / (folds - 1)))))
    angle = np.arcsin(np.sqrt(final_value)) + Z / np.sqrt(2 * size)
    high = float(np.sin(min(angle, np.pi / 2)) ** 2)
    # Near zero the arcsine limit is the shorter of the two.
    return Estimate(value, low, max(high, wilson(value, size).high, chance or 0.0))
