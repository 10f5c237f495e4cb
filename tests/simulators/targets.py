"""Simulated multiclass and regression cohorts, to measure chance levels, p-values and coverage."""

from dataclasses import dataclass

import numpy as np

from svmclass import LeastSquaresSVR, RethresholdedSVC
from svmclass.analyses.permutations.run import conditional_null
from svmclass.stats.folds import Splitting
from svmclass.stats.permutation import Shuffler, p_value
from svmclass.svm.fitting.rule import Scores
from svmclass.svm.fitting.voting import class_scores
from svmclass.svm.preprocessing.coding import Columns
from svmclass.svm.preprocessing.fold import Sample
from tests.simulators.arrays import measured, of_classes, of_number

COHORTS, PERMUTATIONS = 400, 39
UNEQUAL = (24, 14, 9)


@dataclass(frozen=True)
class Setting:
    """A population with a multiclass or continuous target, and how its cohorts are analysed.

    ``sizes`` is a tuple of class sizes or, for regression, the number of subjects. The classes'
    means lie on a line, as the stages of a disease do.
    """

    sizes: tuple | int
    features: int
    signal: float = 0.0  # one step's distance, or one SD's, in SDs of the noise along it
    cv: str = "loo"  # or "groups", "uneven": two scans of everyone, or of the higher half
    skewed: bool = False
    adjusted: bool = False
    kernel: str = "linear"

    def __str__(self):
        flags = ["skewed"] * self.skewed + ["adjusted"] * self.adjusted
        flags += ["RBF"] * (self.kernel == "rbf")
        return ", ".join(map(str, [self.sizes, self.features, self.signal, self.cv, *flags]))

    @property
    def is_number(self):
        """Whether the target is continuous."""
        return isinstance(self.sizes, int)

    @property
    def sd(self):
        """The standard deviation of each feature's noise."""
        return np.arange(1, self.features + 1) ** -0.5

    @property
    def effect(self):
        """How far each feature moves for one step between classes, or one unit of the target."""
        return self.signal * self.sd**2 / np.linalg.norm(self.sd)

    def values(self, rng, count):
        """Draw ``count`` values of a continuous target."""
        return rng.exponential(size=count) if self.skewed else rng.normal(size=count)

    def draw(self, rng):
        """Draw a cohort's features, target and any groups. A person's scans correlate by 0.7."""
        if self.is_number:
            y = self.values(rng, self.sizes)
        else:
            y = np.repeat(np.arange(len(self.sizes)), self.sizes)
        noise, groups = rng.normal(size=(y.size, self.features)), None
        if self.cv in ("groups", "uneven"):
            groups = np.repeat(
                np.arange(y.size), 1 + (y > np.median(y)) if self.cv == "uneven" else 2
            )
            y, noise = y[groups], 0.7**0.5 * noise[groups]
            noise += 0.3**0.5 * rng.normal(size=noise.shape)
        return noise * self.sd + np.outer(y, self.effect), y, groups

    @property
    def weight(self):
        """The class weights: "balanced" with fewer features than subjects, and otherwise None."""
        return "balanced" if self.features < np.sum(self.sizes) else None

    def pose(self, X, y, groups, design=None):
        """Return a cohort's method and problem. ``design`` holds any confounds to remove."""
        sample = Sample(X @ X.T, design=design)
        splitting = Splitting.parse("loo" if groups is not None else self.cv, groups)
        if self.is_number:
            return of_number(sample, y, splitting, kernel=self.kernel)
        return of_classes(sample, y, splitting, kernel=self.kernel, class_weight=self.weight)

    def problem(self, rng):
        """Draw a cohort, and return its method and problem.

        With ``adjusted``, the features follow a confound that follows the target.
        """
        X, y, groups = self.draw(rng)
        if not self.adjusted:
            return self.pose(X, y, groups)
        age = y + rng.normal(size=y.size)
        X += np.outer(age, rng.normal(size=self.features) * self.sd)
        return self.pose(X, y, groups, np.column_stack([np.ones(y.size), age]))

    def truth(self, rng, X, y, groups):
        """Fit a model to the whole cohort, and return its true metrics in the order of `figures`.

        They are measured on many new subjects, whose scores are drawn without drawing features.
        """
        if self.is_number:
            model, new = LeastSquaresSVR().fit(X, y, groups), self.values(rng, 50_000)
            noise = np.linalg.norm(model.coef_ * self.sd) * rng.normal(size=new.size)
            predicted = model.intercept_ + model.coef_ @ self.effect * new + noise
            squares = ((predicted - new) ** 2).mean()
            r2 = 1 - squares / ((y.mean() - new) ** 2).mean()
            return (
                np.abs(predicted - new).mean(),
                squares**0.5,
                r2,
                np.corrcoef(predicted, new)[0, 1],
            )
        model = RethresholdedSVC(class_weight=self.weight).fit(X, y, groups)
        new, along = np.repeat(np.arange(len(self.sizes)), 1000), model.coef_ * self.sd
        noise = rng.multivariate_normal(0 * model.intercept_, along @ along.T, new.size)
        scores = model.intercept_ + np.outer(new, model.coef_ @ self.effect) + noise
        auc = of_classes(None, new)[1].outcome.statistics(Scores(scores[None]))["auc"]
        return (class_scores(scores).argmax(axis=1) == new).mean(), auc

    @property
    def figures(self):
        """The names of the metrics whose intervals are checked."""
        return (
            ("mae", "rmse", "r2", "correlation") if self.is_number else ("balanced_accuracy", "auc")
        )


def over_cohorts(one, cohorts, stream):
    """Return an array of ``one(rng)`` for each cohort. ``stream`` gives a study its own seeds."""
    return np.array([one(np.random.default_rng([seed, stream])) for seed in range(cohorts)])


def on_noise(setting, cohorts=200):
    """Return the mean recalls and AUC on noise or, for regression, correlation and R²."""

    def one(rng):
        found = measured(*setting.problem(rng))
        if setting.is_number:
            return found.correlation.value, found.r2.value
        return *(recall.value for recall in found.recall.values()), found.auc.value

    return over_cohorts(one, cohorts, 20).mean(axis=0)


def coverage(setting, cohorts=COHORTS):
    """Return, for each metric, how often its 95% interval holds the final model's true value."""

    def one(rng):
        drawn = setting.draw(rng)
        found, true = measured(*setting.pose(*drawn)), setting.truth(rng, *drawn)
        estimates = (getattr(found, name) for name in setting.figures)
        return [e.low <= value <= e.high for e, value in zip(estimates, true, strict=True)]

    return over_cohorts(one, cohorts, 25).mean(axis=0)


def rejections(setting, cohorts=COHORTS, permutations=PERMUTATIONS):
    """Return, for each tested metric, how often its permutation p-value is 0.05 or less."""

    def one(rng):
        method, problem = setting.problem(rng)
        splitting = Splitting(groups=problem.splitting.groups, seed=int(rng.integers(2**31)))
        shuffled = map(Shuffler(problem.outcome, splitting, None).draw, range(permutations))
        real, *null = (
            t.statistics(method.scores_for(problem, t)) for t in (problem.outcome, *shuffled)
        )
        signs = {name: -1 if name == "mae" else 1 for name in real}
        return [
            p_value(sign * real[name], sign * np.array([one[name] for one in null])) <= 0.05
            for name, sign in signs.items()
        ]

    return over_cohorts(one, cohorts, 22).mean(axis=0)


def conditional_rejections(setting, cohorts=COHORTS, permutations=PERMUTATIONS):
    """Return how often the permutation test conditional on age gives p <= 0.05.

    Age follows the target, and the features follow age.
    """

    def one(rng):
        X, y, groups = setting.draw(rng)
        age = y + rng.normal(size=y.size)
        X += np.outer(age, rng.normal(size=setting.features) * setting.sd)
        method, problem = setting.pose(X, y, groups)
        matching = problem.outcome.matching(Columns.numeric(age[:, None]))
        real = problem.outcome.confound_adjusted_value(
            matching, method.scores_for(problem, problem.outcome)
        )
        null = map(conditional_null(method, problem, matching), range(permutations))
        return [p_value(real, np.array(list(null))) <= 0.05]

    return over_cohorts(one, cohorts, 23).mean(axis=0)
