"""Chance levels, false positive rates and coverage for multiclass and regression targets."""

import numpy as np

from svmclass.stats.metrics.intervals import Sampling
from tests.simulators.targets import (
    COHORTS,
    UNEQUAL,
    Setting,
    conditional_rejections,
    coverage,
    on_noise,
    over_cohorts,
    rejections,
)
from validation.studies.running import in_processes, print_table

VERY_UNEQUAL = (60, 12, 8, 6)


def false_differences(setting, cohorts=COHORTS):
    """Return how often two equally good models, each with its own features, differ at p <= 0.05."""

    def one(rng):
        X, y, groups = setting.draw(rng)
        other = rng.normal(size=X.shape) * setting.sd + np.outer(y, setting.effect)
        (method, problem), (_, rival) = (setting.pose(own, y, groups) for own in (X, other))
        scores = (method.cross_validate(posed).scores() for posed in (problem, rival))
        found = problem.outcome.differences(*scores, Sampling(groups, cross_validated=True))
        return [difference.p <= 0.05 for difference in found.values()]

    return over_cohorts(one, cohorts, 24).mean(axis=0)


NOISE = [
    *(Setting(sizes, features) for sizes in (UNEQUAL, VERY_UNEQUAL) for features in (4, 400)),
    Setting(UNEQUAL, 400, cv="uneven"),
    Setting(UNEQUAL, 400, adjusted=True),
    Setting(UNEQUAL, 400, kernel="rbf"),
    *(Setting(n, features) for n in (34, 100) for features in (4, 2000)),
    Setting(34, 400, skewed=True),
    Setting(34, 400, cv="uneven"),
    Setting(34, 400, adjusted=True),
    Setting(34, 400, kernel="rbf"),
]
COVERED = [
    *(
        Setting(n, features, signal, cv, skewed)
        for n, features, cv, skewed in (
            (34, 4, "loo", False),
            (34, 2000, "loo", False),
            (34, 400, "loo", True),
            (34, 400, "groups", False),
            (80, 400, "10", False),
            (200, 8, "loo", True),
        )
        for signal in (0.0, 0.5, 2.0)
    ),
    *(
        Setting(sizes, features, signal, cv)
        for sizes, features, cv in (
            (UNEQUAL, 4, "loo"),
            (UNEQUAL, 400, "loo"),
            (VERY_UNEQUAL, 400, "5"),
        )
        for signal in (0.0, 0.7, 2.0)
    ),
]
NULL = [Setting((12, 8, 6), 400), Setting(34, 400), Setting(20, 400, cv="groups", skewed=True)]
CONDITIONAL = [
    Setting(sizes, 400, signal, skewed=skewed)
    for sizes, skewed in (((18, 12, 10), False), (50, False), (50, True))
    for signal in (0.0, 2.0)
]
EQUAL = [Setting(sizes, 400, signal) for sizes in (UNEQUAL, 34) for signal in (0.0, 1.0)]


def _table(heading, work, settings, form):
    """Print a table of ``work(setting)`` for each setting, with numbers in the format ``form``."""
    rows = zip(settings, in_processes(work, settings), strict=True)
    print_table(
        ["Sizes, features, signal, design", heading],
        ((setting, " / ".join(format(value, form) for value in found)) for setting, found in rows),
    )


def main():
    """Run the study and print its results in Markdown."""
    _table("On noise: recalls, mean AUC; or correlation, R squared", on_noise, NOISE, ".3f")
    _table("Covered: MAE, RMSE, R squared, correlation; or BA, AUC", coverage, COVERED, ".1%")
    _table("p <= 0.05: BA, AUC; or MAE, R squared, correlation", rejections, NULL, ".1%")
    _table("p <= 0.05 beyond age", conditional_rejections, CONDITIONAL, ".1%")
    _table("Equal models differ: AUC, BA; or MAE", false_differences, EQUAL, ".1%")
