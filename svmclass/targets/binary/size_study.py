"""Whether more members help: Tables 1 to 3 of Schiller et al., on the user's data."""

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
    """The AUCs of one size of ensemble."""

    members: int
    minimum: float
    mean: float
    maximum: float
    aucs: list[float]


@dataclass(frozen=True)
class SizeComparison:
    """Of paired differences in AUC; where the sizes are equal, of the AUCs themselves."""

    smaller: int
    larger: int
    jarque_bera_p: float
    t_test_p: float  # one-tailed, that the larger is better


@dataclass(frozen=True)
class SizeStudy:
    """Each size, and each pair of sizes, over ``trials`` foldings."""

    trials: int
    sizes: list[Size]
    comparisons: list[SizeComparison]
    note: str = CAVEAT


def compare_sizes(by_size: Sequence[Sequence[float]]) -> SizeStudy:
    """From the AUC of each of `SIZES` on each folding."""
    from scipy import stats

    aucs = dict(zip(SIZES, np.array(by_size), strict=True))
    comparisons = []
    for smaller, larger in combinations_with_replacement(SIZES, 2):
        values = aucs[larger] if smaller == larger else aucs[larger] - aucs[smaller]
        normal = better = np.nan
        if np.ptp(values) > 1e-12:
            normal = stats.jarque_bera(values).pvalue
            if smaller != larger:
                better = stats.ttest_1samp(values, 0.0, alternative="greater").pvalue
        comparisons.append(SizeComparison(smaller, larger, normal, better))
    sizes = [Size(size, a.min(), a.mean(), a.max(), a.tolist()) for size, a in aucs.items()]
    return SizeStudy(len(by_size[0]), sizes, comparisons)
