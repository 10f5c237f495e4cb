"""Whether more members help: Tables 1 to 3 of Schiller et al., on the user's data."""

from dataclasses import dataclass, replace
from itertools import combinations_with_replacement

import numpy as np

from svmclass.arrays import Bools
from svmclass.evaluation.folds import Splitting
from svmclass.kernels.fold import Sample
from svmclass.methods.ensemble import Recipe, cross_validate
from svmclass.metrics.binary import auc_value

SIZES = (1, 3, 5, 10)
CAVEAT = (
    "The foldings share their subjects, so they are not independent, and these p-values say "
    "nothing of other cohorts."
)


@dataclass(frozen=True)
class Size:
    members: int
    minimum: float
    mean: float
    maximum: float
    aucs: list[float]


@dataclass(frozen=True)
class Comparison:
    """Of paired differences in AUC; where the sizes are equal, of the AUCs themselves."""

    smaller: int
    larger: int
    jarque_bera_p: float
    t_test_p: float  # one-tailed, that the larger is better


@dataclass(frozen=True)
class SizeStudy:
    trials: int
    sizes: list[Size]
    comparisons: list[Comparison]
    note: str = CAVEAT


def study_sizes(
    sample: Sample, positive: Bools, recipe: Recipe, splitting: Splitting, trials: int, threads: int
) -> SizeStudy:
    """Cross-validate ``trials`` foldings, of the run's own number of folds or else of ten."""
    from scipy import stats

    foldings = replace(splitting, k=splitting.k or 10, repeats=trials, sites=None)
    result = cross_validate(
        sample, positive, replace(recipe, members=max(SIZES)), foldings, threads, SIZES
    )
    aucs = {
        size: np.array([auc_value(positive, trial) for trial in result.by_repeat(scores)])
        for size, scores in zip(SIZES, result.score_by_size.T, strict=True)
    }
    comparisons = []
    for smaller, larger in combinations_with_replacement(SIZES, 2):
        values = aucs[larger] if smaller == larger else aucs[larger] - aucs[smaller]
        normal = better = np.nan
        if np.ptp(values) > 1e-12:
            normal = stats.jarque_bera(values).pvalue
            if smaller != larger:
                better = stats.ttest_1samp(values, 0.0, alternative="greater").pvalue
        comparisons.append(Comparison(smaller, larger, normal, better))
    sizes = [Size(size, a.min(), a.mean(), a.max(), a.tolist()) for size, a in aucs.items()]
    return SizeStudy(trials, sizes, comparisons)
