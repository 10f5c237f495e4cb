"""Cohorts whose target follows the confounds, to see how much of those an RBF kernel still reads.

The features are simulated, or are IXI's real cortical thicknesses.
"""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from svmclass.analyses.cross_validation.rbf_check import shuffled_figure
from svmclass.options.catalogue import Options
from svmclass.stats.folds import Splitting
from svmclass.stats.metrics.binary import auc_value
from svmclass.svm.fitting.grid import Grid
from svmclass.svm.preprocessing.coding import Columns
from svmclass.svm.preprocessing.confounds import Confounding
from svmclass.svm.preprocessing.fold import Sample
from svmclass.svm.preprocessing.registry import steps_asked_for
from svmclass.svm.preprocessing.stepped import with_preprocessing
from svmclass.targets.binary.ensemble import EnsembleMethod
from svmclass.targets.binary.outcome import BinaryOutcome
from svmclass.targets.binary.rethreshold import RethresholdMethod
from svmclass.targets.method import Problem
from svmclass.targets.multiclass.outcome import MulticlassOutcome
from svmclass.targets.multiclass.pairwise import PairwiseMethod
from svmclass.targets.regression.least_squares import RegressionMethod
from svmclass.targets.regression.outcome import RegressionOutcome
from tests.real_data import DATA
from tests.simulators.sites import ArrayImages

CORTEX = 327_684  # the vertices of both hemispheres of fsaverage
SITE_LOG_ODDS = np.array([1.0, -0.6, -1.6])
SITE_SPREADS = np.array([0.7, 1.0, 1.5])
# Ten inner folds, and three members, keep the simulations short.
METHODS = {
    "two classes": RethresholdMethod(Grid("rbf", inner="10")),
    "ensemble": EnsembleMethod(3, selection=False),
    "regression": RegressionMethod(Grid("rbf", inner="10")),
    "three classes": PairwiseMethod(Grid("rbf", inner="10")),
    "ranked ensemble": EnsembleMethod(3, features_per_subset=2),
    "linear": RethresholdMethod(Grid(inner="10")),
}


@dataclass(frozen=True)
class Setting:
    """A population at three sites that differ in mean, spread and prevalence.

    The target follows each confound. It is otherwise unrelated to the features, unless ``ring`` or
    ``shift`` is set.
    """

    features: int = 200
    is_table: bool = False
    harmonise: bool = False
    covariance: float = 1.0  # the SD of a factor that each site has to itself
    confounds: tuple[str, ...] = ("site",)  # with any of sex, hand and age
    spline: bool = False  # the target then follows age in a U
    age_effect: str = "straight"  # on the features; or "curved", or "spread"
    rescans: bool = False  # those with a high target have two scans
    cv: int | str = 5
    sizes: tuple[int, ...] = (18, 42, 60)
    ring: float = 0.0  # how much wider five features' spread is where the target is high
    shift: float = 0.0  # how many SDs those five move with each SD of the target
    on_ixi: bool = False  # its real thicknesses, ages and sexes stand in for the simulated ones


def independent_vectors(rng, count, features):
    """Draw standard normal vectors or, if they are long, coordinates with their inner products.

    Those coordinates are Bartlett's decomposition of a Wishart matrix.
    """
    if features <= 5000:
        return rng.normal(size=(count, features))
    vectors = np.tril(rng.normal(size=(count, count)), -1)
    return vectors + np.diag(np.sqrt(rng.chisquare(features - np.arange(count))))


def target_for(method, liability):
    """Return a method's outcome: a logistic liability, as it is or cut into classes."""
    if method == "regression":
        return RegressionOutcome(liability)
    if method == "three classes":
        return MulticlassOutcome(np.digitize(liability, [-1.0, 0.7]), ("a", "b", "c"))
    return BinaryOutcome(liability > 0)


def simulated(setting, method, seed):
    """Draw one cohort, and return its `Problem` for the named method and its `Confounding`."""
    if setting.on_ixi:
        return _from_ixi(setting, method, seed)
    rng = np.random.default_rng(seed)
    site = np.repeat(np.arange(3), setting.sizes)
    people = site.size
    sex = rng.integers(2, size=people)
    hand = rng.permutation(people) % 4
    age = rng.normal(size=people) + np.array([0.5, 0.0, -0.3])[site]
    log_odds = SITE_LOG_ODDS[site]
    if "sex" in setting.confounds:
        log_odds = log_odds + (2 * sex - 1) * np.array([0.3, 1.2, -0.3])[site]
    if "age" in setting.confounds:
        log_odds = log_odds + (1.2 * (age**2 - 1) if setting.spline else 1.5 * age)
    liability = log_odds + rng.logistic(size=people)
    person = np.repeat(np.arange(people), 1 + setting.rescans * (liability > 0))

    vectors = independent_vectors(rng, people + person.size + 9, setting.features)
    X = vectors[:people].copy()
    means, factors, (of_sex, of_age, of_curve) = np.split(vectors[-9:], 3)
    X += setting.covariance * rng.normal(size=(people, 1)) * factors[site]
    X[:, :5] *= 1 + setting.ring * (liability > 0)[:, None]
    values = target_for(method, liability).values
    X[:, :5] += setting.shift * (values / values.std())[:, None]
    X = X[person]
    if setting.rescans:
        X = 0.9 * X + 0.44 * vectors[people:-9]
    site, sex, hand, age = site[person], sex[person], hand[person], age[person]
    X *= SITE_SPREADS[site, None]
    if "sex" in setting.confounds:
        X = X * (1 + 0.3 * sex[:, None]) + 0.5 * np.outer(sex, of_sex)
    if "age" in setting.confounds:
        X *= np.exp(0.25 * age[:, None] * (setting.age_effect == "spread"))
        X += 0.5 * np.outer(age, of_age)
        X += 0.5 * np.outer(age**2, of_curve) * (setting.age_effect == "curved")
    X += means[site]

    columns = {
        "site": (site * 1.0, ("A", "B", "C")),
        "sex": (sex * 1.0, ("F", "M")),
        "hand": (hand * 1.0, ("a", "b", "c", "d")),
        "age": (age, ()),
    }
    confounding = _confounding(setting, columns)
    folds = site if setting.cv == "by:site" else setting.cv
    splitting = Splitting.parse(folds, person if setting.rescans else None, seed)
    sample = _sample(X, setting.is_table, confounding)
    return Problem(sample, target_for(method, liability[person]), splitting), confounding


def _confounding(setting, columns):
    return Confounding(
        Columns.of({name: columns[name] for name in setting.confounds}),
        adjust=not setting.harmonise or len(setting.confounds) > 1,
        site="site" if setting.harmonise else None,
        curved=("age",) if setting.spline else (),
    )


def _sample(X, is_table, confounding):
    centred = X - X.mean(axis=0)
    sample = Sample(table=Columns.numeric(X)) if is_table else Sample(centred @ centred.T)
    steps = steps_asked_for(Options(), confounding)
    return with_preprocessing(sample, ArrayImages(X), confounding, steps)


def _from_ixi(setting, method, seed):
    """Draw IXI's real thicknesses, with a simulated target that follows the confounds alone."""
    rng = np.random.default_rng(seed)
    people = pd.read_csv(DATA / "ixi/participants.tsv", sep="\t", index_col=0)
    tables = [
        pd.read_csv(DATA / f"ixi/{hemi}.aparc.thickness.tsv", sep="\t", index_col=0)
        for hemi in ("lh", "rh")
    ]
    X = pd.concat([table.loc[people.index] for table in tables], axis=1).to_numpy(float)
    hospitals = ("IOP", "HH", "Guys")
    rows = np.concatenate(
        [
            rng.choice(np.flatnonzero(people.site == name), size, replace=False)
            for name, size in zip(hospitals, setting.sizes, strict=True)
        ]
    )
    site = np.repeat(np.arange(3), setting.sizes)
    age = people.age.to_numpy()[rows]
    log_odds = np.array([0.0, 1.4, -1.4])[site]
    if "age" in setting.confounds:
        log_odds = log_odds + (age - age.mean()) / age.std()
    columns = {
        "site": (site * 1.0, hospitals),
        "sex": ((people.sex.to_numpy()[rows] == "M") * 1.0, ("F", "M")),
        "age": (age, ()),
    }
    confounding = _confounding(setting, columns)
    target = target_for(method, log_odds + rng.logistic(size=rows.size))
    sample = _sample(X[rows], True, confounding)
    return Problem(sample, target, Splitting.parse(setting.cv, seed=seed)), confounding


def figure(problem, method):
    """Cross-validate the named method, and return its AUC or, for regression, its correlation.

    The result is averaged over pairs of classes, and over sites if those are left out in turn.
    """
    target = problem.outcome
    score = METHODS[method].cross_validate(problem).score
    sites = problem.splitting.sites
    sites = np.zeros(target.size) if sites is None else sites
    figures, weights = [], []
    for members in sites == np.unique(sites)[:, None]:
        if method == "regression":
            figures.append(np.corrcoef(score[members], target.values[members])[0, 1])
            weights.append(members.sum())
            continue
        pairs = zip(target.contrasts(), score.reshape(target.size, -1).T, strict=True)
        for (among, higher), column in pairs:
            positive = higher[members[among]] > 0
            if 0 < positive.sum() < positive.size:
                figures.append(auc_value(positive, column[among & members]))
                weights.append(positive.size)
    return np.average(figures, weights=weights)


def is_refused(problem, method, confounding):
    """Return whether svmclass's check for leftover confounds would refuse to run this problem."""
    found = shuffled_figure(METHODS[method], problem, confounding)
    return found is not None and found.is_biased


def outcomes(setting, method, cohorts):
    """Return two arrays: each cohort's AUC or correlation, and whether it would be refused."""
    drawn = (simulated(setting, method, seed) for seed in range(cohorts))
    rows = [(figure(one, method), is_refused(one, method, rest)) for one, rest in drawn]
    figures, refused = zip(*rows, strict=True)
    return np.array(figures), np.array(refused)


TABLE = Setting(8, is_table=True)
INDEPENDENT = Setting(CORTEX, covariance=0.0)
SEX = ("site", "sex")
AGE = ("site", "age")
# Settings in which adjusting for the confounds works, so that no run should be refused.
SOUND = {
    "8 columns": replace(TABLE, confounds=AGE),
    "200 features, a spline": Setting(confounds=AGE, spline=True),
    "40 subjects": Setting(confounds=AGE, sizes=(10, 14, 16)),
    "a strong effect on the mean": replace(TABLE, confounds=AGE, shift=1.0),
    "a strong effect on the spread": replace(TABLE, confounds=AGE, ring=3.0),
}
