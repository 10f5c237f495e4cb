"""A study of whether more ensemble members help, as in Tables 1 to 3 of Schiller et al."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations_with_replacement

import numpy as np

SIZES = (1, 3, 5, 10)
CAVEAT = (
    "The foldings share their subjects, so they are not independent, and these p-values say "
    "nothing of other cohorts."
)


@dataclass(frozen=True)
class Size:
    """The cross-validated AUCs of one size of ensemble, one for each folding, and their summary."""

    members: int
    minimum: float
    mean: float
    maximum: float
    aucs: list[float]


@dataclass(frozen=True)
class SizeComparison:
    """Tests of the paired differences in AUC between two sizes of ensemble.

    ``jarque_bera_p`` tests their normality or, where the sizes are equal, that of the AUCs
    themselves. ``t_test_p`` is one-tailed, for the larger ensemble being better.
    """

    smaller: int
    larger: int
    jarque_bera_p: float
    t_test_p: float


@dataclass(frozen=True)
class SizeStudy:
    """The AUCs of ensembles of several sizes over ``trials`` foldings, and tests between sizes."""

    trials: int
    sizes: list[Size]
    comparisons: list[SizeComparison]
    note: str = CAVEAT


def compare_sizes(by_size: Sequence[Sequence[float]]) -> SizeStudy:
    """Summarise and test the AUCs (n_sizes, n_foldings) of an ensemble of each of `SIZES`."""
    from scipy import stats

    aucs = dict(zip(SIZES, np.array(by_size), strict=True))
    comparisons = []
    for smaller, larger in combinations_with_replacement(SIZES, 2):
        values = aucs[larger] if smaller == larger else aucs[larger] - aucs[smaller]
        normality_p = np.nan
        better_p = np.nan
        if np.ptp(values) > 1e-12:
            normality_p = stats.jarque_bera(values).pvalue
            if smaller != larger:
                better_p = stats.ttest_1samp(values, 0.0, alternative="greater").pvalue
        comparisons.append(SizeComparison(smaller, larger, normality_p, better_p))
    sizes = [
        Size(size, row.min(), row.mean(), row.max(), row.tolist()) for size, row in aucs.items()
    ]
    return SizeStudy(len(by_size[0]), sizes, comparisons)
