"""Simulated binary cohorts whose final model has a known true performance, to test intervals.

The classes are Gaussian, so a linear model's true performance has a closed form. The ensemble's is
measured on 10,000 new subjects.
"""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import brentq
from scipy.special import ndtr
from sklearn.metrics import roc_auc_score

from svmclass import BalancedEnsembleSVC, RethresholdedSVC, nested_cv
from svmclass.stats.folds import Splitting
from svmclass.stats.metrics.intervals import Sampling
from svmclass.svm.preprocessing.coding import Columns
from svmclass.svm.preprocessing.fold import Sample
from svmclass.targets.binary.ensemble import EnsembleMethod
from svmclass.targets.binary.outcome import BinaryOutcome
from tests.simulators.arrays import cross_validate
from tests.simulators.cohorts import labels

COHORTS = 400
SIGNALS = {"none": 0.5, "weak": 0.7, "strong": 0.9}  # the AUC of the classes' mean difference
SITES = 5


@dataclass(frozen=True)
class Setting:
    """A population of two Gaussian classes, the size of its cohorts, and how they are analysed."""

    sizes: tuple
    features: int
    correlated: bool
    signal: str
    cv: str  # or "groups": two scans a person, leave-one-out; or "sites": five, each left out
    ensemble: bool = False

    def __str__(self):
        kind = "correlated" if self.correlated else "independent"
        method = ", ensemble" * self.ensemble
        return "{} v {}, ".format(*self.sizes) + (
            f"{self.features:,} {kind}, {self.signal}, {self.cv}{method}"
        )

    @property
    def sd(self):
        """The features' standard deviations.

        The features are taken as principal axes, since a linear SVM is unchanged by a rotation.
        """
        return np.arange(1, self.features + 1) ** (-0.5 * self.correlated)

    @property
    def effect(self):
        """The difference between the classes' means that gives the AUC that ``signal`` names."""
        variance, noise = self.sd**2, sum(1 / size for size in self.sizes)

        def auc(length):
            spread = np.sqrt(2 * (length + noise) * (variance @ variance))
            return ndtr(length * variance.sum() / spread) - SIGNALS[self.signal]

        return self.sd * np.sqrt(brentq(auc, 0, 100))

    def draw(self, rng):
        """Draw a cohort's features, labels, groups and folds. A person's scans correlate by 0.7."""
        y, groups, cv = labels(*self.sizes), None, self.cv
        noise = rng.normal(size=(y.size, self.features))
        if cv == "groups":
            groups, cv = np.repeat(np.arange(y.size), 2), "loo"
            y, noise = y[groups], 0.7**0.5 * noise[groups]
            noise += 0.3**0.5 * rng.normal(size=noise.shape)
        elif cv == "sites":
            cv = rng.permutation(y.size) % SITES
        return noise * self.sd + np.outer(y, self.effect), y, groups, cv

    def analyse(self, rng):
        """Draw and cross-validate one cohort.

        Returns the outcome, the `Sampling` for its intervals, the held-out scores, and a dictionary
        of the true metrics of the model that is fitted to the whole cohort.
        """
        X, y, groups, cv = self.draw(rng)
        if self.ensemble:
            sample, method = Sample(table=Columns.numeric(X)), EnsembleMethod(3, selection=False)
            held_out = cross_validate(sample, y, method, Splitting.parse(cv))
            new, truth, *_ = self.draw_new(rng)
            score = BalancedEnsembleSVC(3).fit(X, y).decision_function(new)
            true = (
                roc_auc_score(truth, score),
                (score[truth] > 0).mean(),
                (score[~truth] <= 0).mean(),
            )
        else:
            weight = "balanced" if self.features < y.size else None
            held_out = nested_cv(X @ X.T, y, cv=cv, groups=groups, class_weight=weight)
            svm = RethresholdedSVC(class_weight=weight).fit(X, y, groups)
            spread = np.linalg.norm(svm.coef_[0] * self.sd) or np.inf
            gap, offset = svm.coef_[0] @ self.effect / spread, svm.intercept_[0] / spread
            true = ndtr(gap / 2**0.5), ndtr(gap + offset), ndtr(-offset)
        target = BinaryOutcome(y, sites=cv if self.cv == "sites" else None)
        folds = None if self.cv in ("loo", "groups") else held_out.fold.max() + 1
        sampling = Sampling(groups, cross_validated=True, folds=folds)
        return target, sampling, held_out.scores(), _true_figures(*true, y.mean())

    def draw_new(self, rng):
        """Draw the features and labels of 5,000 new subjects of each class."""
        y = labels(5000, 5000)
        return rng.normal(size=(y.size, self.features)) * self.sd + np.outer(y, self.effect), y


def _true_figures(auc, sensitivity, specificity, prevalence):
    """Return every binary metric by name, from the AUC, the two rates and the prevalence."""
    found, cleared = prevalence * sensitivity, (1 - prevalence) * specificity
    called = found + (1 - prevalence) * (1 - specificity)
    return {
        "auc": auc,
        "balanced_accuracy": (sensitivity + specificity) / 2,
        "sensitivity": sensitivity,
        "specificity": specificity,
        "accuracy": found + cleared,
        "ppv": found / called if called else np.nan,
        "npv": cleared / (1 - called) if called < 1 else np.nan,
    }


SMALL, MIDDLE, LARGE = (11, 23), (30, 50), (100, 300)


def coverage(setting, cohorts=COHORTS):
    """Measure how well each metric's 95% interval holds the truth, over simulated cohorts.

    Returns, by metric, the share of cohorts with the truth inside the interval, the share with the
    truth below it, and the interval's median width.
    """
    rows = []
    for seed in range(cohorts):
        target, sampling, scores, true = setting.analyse(np.random.default_rng([seed, 3]))
        found = vars(target.metrics(scores, sampling))
        rows.append([(found[name].low, value, found[name].high) for name, value in true.items()])
    low, truth, high = np.transpose(rows)
    inside, below = (low <= truth) & (truth <= high), truth < low
    columns = inside.mean(axis=1), below.mean(axis=1), np.nanmedian(high - low, axis=1)
    return dict(zip(true, zip(*columns, strict=True), strict=True))


def rejections(first, second, cohorts=COHORTS):
    """Compare the models of two settings on the same labels, over simulated cohorts.

    Returns a row for the AUC and one for balanced accuracy. Each holds how often the difference has
    p <= 0.05, and how often its interval holds the true difference.
    """

    def one(seed):
        rng = np.random.default_rng([seed, 3])
        target, sampling, ours, true = first.analyse(rng)
        *_, theirs, rival = second.analyse(rng)
        return [
            [found.p <= 0.05, found.low <= true[name] - rival[name] <= found.high]
            for name, found in target.differences(ours, theirs, sampling).items()
        ]

    return np.mean(list(map(one, range(cohorts))), axis=0)
