"""P-values that are corrected over several analyses."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from svmclass.arrays import Floats
from svmclass.stats.permutation import share_reaching

_ROUNDING = 1e-12


@dataclass(frozen=True)
class Tested:
    """One analysis's test.

    Attributes
    ----------
    p : float
        Its own p-value.
    statistics : array of shape (1 + n_permutations,) or None
        Its real statistic and then the permuted ones, if it has any. Higher is better.
    scheme : str or None
        Tests with the same scheme, and as many statistics, had the same permutations.
    """

    p: float
    statistics: Floats | None = None
    scheme: str | None = None


def family_wise(tests: Sequence[Tested]) -> Floats:
    """Return each test's family-wise p-value, by stepping down from the smallest.

    At each step, tests that share their permutations count the permutations in which any of them
    does as well (Westfall and Young's min-P). Those shares are added over the sets of such tests,
    so this is Holm's method if no two share any.
    """
    p = np.array([test.p for test in tests])
    # For each set, the smallest p-value of each permutation over the tests that have been added.
    smallest: defaultdict[object, Floats] = defaultdict(lambda: np.ones(1))
    n_alone = 0
    corrected = np.empty(p.size)
    order = np.argsort(p, kind="stable")
    for position in order[::-1]:
        test = tests[position]
        if test.statistics is None or test.scheme is None:
            n_alone += 1
        else:
            key = test.scheme, test.statistics.size
            smallest[key] = np.minimum(smallest[key], _p_of_each(test.statistics))
        shares = [np.mean(values <= test.p + _ROUNDING) for values in smallest.values()]
        corrected[position] = n_alone * test.p + sum(shares)
    corrected[order] = np.maximum.accumulate(corrected[order])
    return _rounded(np.clip(corrected, p, 1))


def _p_of_each(statistics: Floats) -> Floats:
    """Return the p-value that each statistic would have if it were the real one.

    As in `p_value`, an undefined statistic is as good as any other, and is itself no evidence.
    """
    is_undefined = np.isnan(statistics)
    filled = np.where(is_undefined, np.inf, statistics)
    return np.where(is_undefined, 1.0, share_reaching(filled, filled - _ROUNDING))


def false_discovery(tests: Sequence[Tested]) -> Floats:
    """Return each test's p-value adjusted for the false discovery rate (Benjamini and Hochberg)."""
    from scipy.stats import false_discovery_control

    return _rounded(false_discovery_control([test.p for test in tests]))


def _rounded(p: Floats) -> Floats:
    """Return p-values to twelve digits, so that five times 0.01 is not above 0.05."""
    return np.array([float(f"{value:.12g}") for value in p])
