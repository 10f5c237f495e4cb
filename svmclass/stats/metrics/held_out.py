"""95% intervals for a cross-validated AUC or rate, which hold the final model's true figure.

Held-out results are not independent: subject i helps to score j, and j to score i. That adds most
variance near chance, and next to none where the classes nearly separate. The limits below follow
that pattern. They were chosen by simulation, and ``python -m benchmarks coverage`` checks them.
"""

from collections.abc import Sequence

import numpy as np
from scipy.special import ndtr, ndtri

from svmclass.stats.metrics.intervals import Estimate, Z, wilson

_PRIOR_ERRORS = 2  # the cohort's size counts for as much as so many observed errors
_MAX_IMBALANCE = 3  # a larger class adds little once it is so many times the smallest


def pooled_size(class_sizes: Sequence[float]) -> float:
    """The number of subjects, in equal classes, whose mean rate would be as precise."""
    sizes = np.minimum(class_sizes, _MAX_IMBALANCE * min(class_sizes))
    return float(sizes.size**2 / (1 / sizes).sum())


def effective_size(value: float, variance: float, smallest: float, expected: float) -> float:
    """The size of the binomial sample that has this ``variance``, shrunk towards ``expected``.

    The variance is itself estimated from the errors in the smallest class, whose size is
    ``smallest``. With few errors it says little, and with none it is ignored.
    """
    errors = smallest * min(value, 1 - value)
    observed = smallest * variance / max(value, 1 - value)
    return (errors + _PRIOR_ERRORS) / (observed + _PRIOR_ERRORS / expected)


def held_out_interval(
    value: float, size: float, chance: float | None = None, folds: int | None = None
) -> Estimate:
    """The interval of a fraction that is worth ``size`` independent results.

    Given its value by ``chance``, the interval reaches that: folds can put a model far below
    chance, where the final model is not. Given the number of ``folds``, the upper limit allows for
    the final model having more training subjects than theirs.
    """
    value = float(np.clip(value, 0, 1))
    low = wilson(value, size / (1 + 4 * value * (1 - value))).low
    with_everyone = value
    if folds:
        with_everyone = max(value, float(ndtr(ndtri(value) * np.sqrt(folds / (folds - 1)))))
    angle = np.arcsin(np.sqrt(with_everyone)) + Z / np.sqrt(2 * size)
    high = float(np.sin(min(angle, np.pi / 2)) ** 2)
    # Near zero the arcsine limit is the shorter of the two.
    return Estimate(value, low, max(high, wilson(value, size).high, chance or 0.0))
