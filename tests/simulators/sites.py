"""Simulated cohorts with effects of site and age, and analyses that should see through them."""

import numpy as np

from svmclass.analyses.permutations.run import conditional_null
from svmclass.options.catalogue import Options
from svmclass.stats.folds import Splitting
from svmclass.stats.metrics.binary import auc_value
from svmclass.stats.metrics.matching import Matching
from svmclass.stats.permutation import p_value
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
from tests.simulators.arrays import cross_validate, rethresholding

# The patients and controls at each of three sites.
EVEN = ((9, 36), (22, 23), (36, 9))
UNEVEN = ((12, 3), (15, 35), (10, 60))


class ArrayImages:
    """A (subjects, features) array in memory that stands in for a feature store."""

    def __init__(self, values):
        self.values = values

    def chunks(self):
        yield "images", slice(0, self.values.shape[1])

    def read(self, chunk):
        return self.values[:, chunk]


def multi_site_cohort(rng, sizes=EVEN, features=200, effect=0.0, differ=True):
    """Draw features, labels and site codes. ``sizes`` gives each site's patients and controls.

    If the sites ``differ``, each has its own mean for each feature, and an SD of 0.7, 1 or 1.5.
    """
    site = np.repeat(np.arange(len(sizes)), [sum(size) for size in sizes])
    y = np.concatenate([np.arange(sum(size)) < size[0] for size in sizes])
    X = rng.normal(size=(y.size, features)) + effect * np.outer(y, rng.normal(size=features))
    if differ:
        X = X * np.array([0.7, 1.0, 1.5])[site, None] + rng.normal(size=(3, features))[site]
    return X, y, site


def prepared(X, site, treatment, as_table=False):
    """Return a `Sample` whose ``treatment`` of site is "raw", "adjusted" or "harmonised"."""
    centred = X - X.mean(axis=0)
    sample = Sample(table=Columns.numeric(X)) if as_table else Sample(centred @ centred.T)
    sites = Columns(("site",), site[:, None] * 1.0, (tuple(map(str, np.unique(site))),))
    confounding = Confounding(
        sites, treatment == "adjusted", "site" if treatment == "harmonised" else None
    )
    steps = steps_asked_for(Options(), confounding)
    return with_preprocessing(sample, ArrayImages(X), confounding, steps)


def method_named(name):
    """Return a small ensemble for "ensemble", or the re-thresholded SVM for "linear" or "rbf"."""
    return EnsembleMethod(3, selection=False) if name == "ensemble" else rethresholding(name)


def mean_auc(method, treatment, cohorts=100, cv=5, as_table=False, **cohort):
    """Return the mean AUC over multi-site cohorts, both pooled across sites and within them."""

    def one(seed):
        X, y, site = multi_site_cohort(np.random.default_rng(seed), **cohort)
        splitting = Splitting.parse(site if cv == "by:site" else cv)
        score = cross_validate(
            prepared(X, site, treatment, as_table), y, method_named(method), splitting
        ).score
        return auc_value(y, score), Matching(site, 0.0 * site[:, None], None).auc_value(y, score)

    return np.mean(list(map(one, range(cohorts))), axis=0)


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
        steps = steps_asked_for(Options(), confounding)
        sample = with_preprocessing(Sample(X @ X.T), ArrayImages(X), confounding, steps)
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
    """Analyse cohorts whose features follow age, and whose label follows it as ``shape`` names.

    Returns the mean AUC, the mean age-matched AUC, and how often the conditional permutation test
    gives p <= 0.05. ``effect`` adds a real difference between the classes.
    """

    def one(seed):
        rng, y = np.random.default_rng(seed), np.zeros(n, bool)
        while min(y.sum(), (~y).sum()) < 8:
            age = rng.normal(size=n)
            y = rng.random(n) < SHAPES[shape](age)
        causes = np.column_stack([age, age**2, effect * y])
        X = rng.normal(size=(n, 300)) + causes @ rng.normal(size=(3, 300)) * 0.3
        X -= X.mean(axis=0)
        method = rethresholding()
        problem = Problem(Sample(X @ X.T), BinaryOutcome(y), Splitting(seed=seed))
        matching = BinaryOutcome(y).matching(Columns.numeric(age[:, None]))
        scores = method.scores_for(problem, problem.outcome).score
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
