"""Simulated clinical cohorts, and how a model's risks and threshold hold up on new patients."""

import numpy as np
from sklearn.metrics import roc_auc_score

from svmclass import BalancedEnsembleSVC, RethresholdedSVC
from tests.oracles.reference import calibration_slope

PATIENTS, EVENTS, NEW = 70, 21, 2000
# What four of the columns add to the liability, whose noise has an SD of one.
SIGNALS = {
    "noise": lambda X: 0 * X[:, 0],
    "four straight predictors": lambda X: 0.7 * X[:, :4].sum(axis=1),
    "three straight, one U-shaped": lambda X: 2 * (X[:, :3].sum(axis=1) + X[:, 3] ** 2),
}
MODELS = {
    "ranked ensemble": lambda **asked: BalancedEnsembleSVC(features_per_subset=5, **asked),
    "unranked ensemble": BalancedEnsembleSVC,
    "re-thresholded SVM": lambda **asked: RethresholdedSVC(probability=True, **asked),
}


def draw(seed, signal, columns=80):
    """Draw ``X, y`` of a cohort with 30% events, and then ``X, y`` of similar new patients."""
    rng = np.random.default_rng([seed, 12])
    X = rng.normal(size=(NEW + 1000, columns))
    liability = SIGNALS[signal](X) + rng.normal(size=len(X))
    y = liability > np.quantile(liability, 1 - EVENTS / PATIENTS)
    cases, controls = NEW + np.flatnonzero(y[NEW:]), NEW + np.flatnonzero(~y[NEW:])
    cohort = np.r_[cases[:EVENTS], controls[: PATIENTS - EVENTS]]
    return X[cohort], y[cohort], X[:NEW], y[:NEW]


def on_new_patients(model, signal, cohorts=40):
    """Fit a model to each simulated cohort, and measure its risks on new patients.

    Returns the mean AUC, the mean Brier score minus that of predicting the prevalence, and the
    median calibration slope.
    """

    def one(seed):
        X, y, new, truth = draw(seed, signal)
        risk = model.fit(X, y).predict_proba(new)[:, 1]
        excess = ((risk - truth) ** 2 - (y.mean() - truth) ** 2).mean()
        slope = calibration_slope(truth, risk) if np.ptp(risk) > 1e-9 else np.inf
        return roc_auc_score(truth, model.decision_function(new)), excess, slope

    aucs, excesses, slopes = zip(*map(one, range(cohorts)), strict=True)
    return np.mean(aucs), np.mean(excesses), np.median(slopes)


def rate_reached(model, cohorts=100):
    """Return the mean and SD, over cohorts, of the sensitivity or specificity on new patients.

    The rate that is measured is the one that the model's ``criterion`` asks for.
    """
    side = model.criterion.startswith("sensitivity")

    def one(seed):
        X, y, new, truth = draw(seed, "four straight predictors", 8)
        return (model.fit(X, y).predict(new[truth == side]) == side).mean()

    rates = list(map(one, range(cohorts)))
    return np.mean(rates), np.std(rates)
