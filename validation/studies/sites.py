"""How well adjusting, harmonising and matching keep sites and age out of a model's AUC."""

from functools import partial

import numpy as np

from svmclass.stats.folds import Splitting
from svmclass.stats.metrics.binary import auc_value
from svmclass.stats.permutation import Shuffler, p_value
from svmclass.targets.binary.outcome import BinaryOutcome
from svmclass.targets.method import Problem
from tests.simulators.arrays import rethresholding
from tests.simulators.sites import (
    SHAPES,
    UNEVEN,
    beyond_age,
    mean_auc,
    multi_site_cohort,
    noise_beside_age,
    prepared,
)
from validation.studies.running import in_processes, print_table


def harmonised_false_positives(cohorts=400, permutations=19):
    """Return how often harmonised noise gives the AUC a permutation p-value of 0.05 or less.

    The permutations keep the folds that were stratified by the real labels.
    """

    def p(seed):
        rng, method = np.random.default_rng(seed), rethresholding(Cs=[1 / 64])
        X, y, site = multi_site_cohort(rng, ((3, 9), (6, 6), (4, 8)), 50)
        problem = Problem(
            prepared(X, site, "harmonised"), BinaryOutcome(y), Splitting(3, seed=seed)
        )
        problem = problem.for_permutations()
        shuffler = Shuffler(problem.outcome, problem.splitting, None)
        targets = (problem.outcome, *map(shuffler.draw, range(permutations)))
        real, *null = (auc_value(t.values, method.scores_for(problem, t).score) for t in targets)
        return p_value(real, np.array(null))

    return np.mean(np.array(list(map(p, range(cohorts)))) <= 0.05)


SITE_ROWS = {
    "sites alike": {"differ": False},
    "sites differ in mean and spread": {},
    "the same, 12 columns": {"features": 12, "as_table": True},
    "the same, 5,000 features, sites of 15, 50 and 70": {"features": 5000, "sizes": UNEVEN},
    "a real effect beside them": {"effect": 0.2},
}


def _site_row(name):
    cells = (
        " / ".join(
            f"{mean_auc(method, treatment, 30, **SITE_ROWS[name])[0]:.2f}"
            for method in ("linear", "rbf", "ensemble")
        )
        for treatment in ("raw", "adjusted", "harmonised")
    )
    return name, *cells


def _unseen_row(effect):
    run = partial(mean_auc, treatment="harmonised", cohorts=30, cv="by:site", effect=effect)
    return effect, *(
        "{:.2f} / {:.2f}".format(*run(method)) for method in ("linear", "rbf", "ensemble")
    )


def _age_row(case):
    auc, matched, rejected = beyond_age(*case, cohorts=100 if case[1] else 400)
    return *case, f"{auc:.2f}", f"{matched:.2f}", f"{rejected:.1%}"


def _noise_row(adjust):
    cells = ("{:.2f} / {:.2f}".format(*noise_beside_age(adjust, cv)) for cv in (5, "by:site"))
    return "--adjust" if adjust else "without --adjust", *cells


def main():
    """Run the study and print its results in Markdown."""
    print_table(
        ["AUC, linear / RBF / ensemble; 30 cohorts", "raw", "--adjust", "--harmonise"],
        in_processes(_site_row, SITE_ROWS),
    )
    print_table(
        ["Effect; each site left out: pooled / within sites", "linear", "RBF", "ensemble"],
        in_processes(_unseen_row, (0.0, 0.2)),
    )
    print_table(
        ["Noise beside age: correlation / AUC", "Five folds", "Each site left out"],
        in_processes(_noise_row, (False, True)),
    )
    cases = [
        *((shape, 0.0) for shape in SHAPES),
        ("logistic", 0.5),
        ("logistic", 1.0),
        ("U-shaped", 1.0),
    ]
    print_table(
        ["Label", "Effect", "AUC", "Matched AUC", "Conditional p <= 0.05"],
        in_processes(_age_row, cases),
    )
    print(f"\nHarmonised null cohorts with p <= 0.05: {harmonised_false_positives():.1%}")
