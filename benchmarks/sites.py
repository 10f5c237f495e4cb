"""Sites and confounds, on simulated cohorts.

The tests run the same functions, some on fewer cohorts.
"""

from functools import partial

import numpy as np

from benchmarks.arrays import cross_validate, rethresholding
from benchmarks.measure import in_processes, print_table
from svmclass.analyses.permutations.run import conditional_null
from svmclass.options.catalogue import Options
from svmclass.stats.folds import Splitting
from svmclass.stats.metrics.binary import auc_value
from svmclass.stats.metrics.matching import Matching
from svmclass.stats.permutation import Shuffler, p_value
from svmclass.svm.preprocessing.coding import Columns
from svmclass.svm.preprocessing.confounds import Confounding
from svmclass.svm.preprocessing.fold import Sample
from svmclass.svm.preprocessing.registry import steps_asked_for
from svmclass.svm.preprocessing.stepped import with_preprocessing
from svmclass.targets.binary.ensemble import EnsembleMethod
from svmclass.targets.binary.outcome import BinaryOutcome
from svmclass.targets.method import Problem
from svmclass.targets.regression.least_squares import RegressionMethod
from svmclass.targets.regression.outcome import RegressionOutcome

EVEN, UNEVEN = ((9, 36), (22, 23), (36, 9)), ((12, 3), (15, 35), (10, 60))  # patients, controls


class ArrayImages:
    """One source of image features, in memory."""

    def __init__(self, values):
        self.values = values

    def chunks(self):
        yield "images", slice(0, self.values.shape[1])

    def read(self, block):
        return self.values[:, block]


def multi_site_cohort(rng, sizes=EVEN, features=200, effect=0.0, differ=True):
    """Each site has its own mean for each feature, and a spread of 0.7, 1 or 1.5."""
    site = np.repeat(np.arange(len(sizes)), [sum(size) for size in sizes])
    y = np.concatenate([np.arange(sum(size)) < size[0] for size in sizes])
    X = rng.normal(size=(y.size, features)) + effect * np.outer(y, rng.normal(size=features))
    if differ:
        X = X * np.array([0.7, 1.0, 1.5])[site, None] + rng.normal(size=(3, features))[site]
    return X, y, site


def prepared(X, site, treatment, as_table=False):
    """``treatment`` is raw, adjusted or harmonised."""
    centred = X - X.mean(axis=0)
    sample = Sample(table=Columns.numeric(X)) if as_table else Sample(centred @ centred.T)
    sites = Columns(("site",), site[:, None] * 1.0, (tuple(map(str, np.unique(site))),))
    confounding = Confounding(
        sites, treatment == "adjusted", "site" if treatment == "harmonised" else None
    )
    steps = steps_asked_for(Options(), confounding)
    return with_preprocessing(sample, ArrayImages(X), confounding, steps)


def method_named(name):
    return EnsembleMethod(3, selection=False) if name == "ensemble" else rethresholding(name)


def mean_auc(method, treatment, cohorts=100, cv=5, as_table=False, **cohort):
    """Pooled, and within sites."""

    def one(seed):
        X, y, site = multi_site_cohort(np.random.default_rng(seed), **cohort)
        splitting = Splitting.parse(site if cv == "by:site" else cv)
        score = cross_validate(
            prepared(X, site, treatment, as_table), y, method_named(method), splitting
        ).score
        return auc_value(y, score), Matching(site, 0.0 * site[:, None], None).auc_value(y, score)

    return np.mean(list(map(one, range(cohorts))), axis=0)


def harmonised_false_positives(cohorts=400, permutations=19):
    """How often the AUC's p is 0.05 or less, though the folds stay those of the real labels."""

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


def noise_beside_age(adjust, cv, cohorts=100, features=4096):
    """Return the mean correlation and AUC of white noise, harmonised with age as a confound.

    There are three sites of 20. The number follows age, and so does the class.
    """

    def one(seed):
        rng = np.random.default_rng(seed)
        site = np.repeat(np.arange(3), 20)
        age = rng.normal(size=site.size)
        number = age + 0.5 * rng.normal(size=site.size)
        is_high = number > np.median(number)
        X = rng.normal(size=(site.size, features))
        columns = Columns(("site", "age"), np.column_stack([site, age]), (("A", "B", "C"), ()))
        confounding = Confounding(columns, adjust, "site")
        sample = confounding.sample(Sample(X @ X.T), ArrayImages(X))
        splitting = Splitting.parse(site if cv == "by:site" else cv)
        predicted = RegressionMethod().cross_validate(
            Problem(sample, RegressionOutcome(number), splitting)
        )
        classed = cross_validate(sample, is_high, rethresholding(), splitting)
        return np.corrcoef(number, predicted.score)[0, 1], auc_value(is_high, classed.score)

    return np.mean(list(map(one, range(cohorts))), axis=0)


# The chance of being a patient, by standardised age.
SHAPES = {
    "logistic": lambda age: 1 / (1 + np.exp(1 - 2 * age)),
    "U-shaped": lambda age: 1 / (1 + np.exp(2.2 - 1.5 * age**2)),
    "a step": lambda age: np.where(age > 0.4, 0.8, 0.15),
    "decided by age": lambda age: 1.0 * (age > 0.4),
}


def beyond_age(shape, effect=0.0, n=60, cohorts=400, permutations=19):
    """The mean AUC and matched AUC, and how often the conditional test gives 0.05 or less."""

    def one(seed):
        rng, y = np.random.default_rng(seed), np.zeros(n, bool)
        while min(y.sum(), (~y).sum()) < 8:
            age = rng.normal(size=n)
            y = rng.random(n) < SHAPES[shape](age)
        causes = np.column_stack([age, age**2, effect * y])
        X = rng.normal(size=(n, 300)) + causes @ rng.normal(size=(3, 300)) * 0.3
        X -= X.mean(axis=0)
        method, problem = (
            rethresholding(),
            Problem(Sample(X @ X.T), BinaryOutcome(y), Splitting(seed=seed)),
        )
        matching, scores = (
            BinaryOutcome(y).matching(Columns.numeric(age[:, None])),
            method.scores_for(problem, problem.outcome).score,
        )
        null = np.array(list(map(conditional_null(method, problem, matching), range(permutations))))
        matched = matching.auc_value(y, scores)
        return auc_value(y, scores), matched, p_value(matched, null) <= 0.05

    found = np.array(list(map(one, range(cohorts))))
    defined = ~np.isnan(found[:, 1])
    return (
        found[:, 0].mean(),
        found[defined, 1].mean() if defined.any() else np.nan,
        found[:, 2].mean(),
    )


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
