"""Simulated follow-up with censoring, in which each subject's true risk has a closed form.

The hazard of the event is constant in time and rises with one predictor. Censoring is at random, at
a rate that loses half the subjects before the horizon.
"""

import warnings
from functools import cache

import numpy as np
import pandas as pd
from scipy.optimize import brentq

import svmclass

HORIZON = 3.0
SUBJECTS = 400
ASKED = {"label": "status", "positive": "event", "negative": "well", "time": "years"}
ASKED |= {"horizon": HORIZON, "columns": ["x", "noise"], "quiet": True}


def _hazard(x, effect):
    return 0.15 * np.exp(effect * x)


def true_risk(x, effect=0.8, competing=0.0):
    """Return the chance of the event by the horizon, given the hazard of a ``competing`` event."""
    total = _hazard(x, effect) + competing
    return _hazard(x, effect) / total * -np.expm1(-total * HORIZON)


@cache
def _rate_that_censors_half(effect, competing):
    ending = _hazard(np.random.default_rng(0).normal(size=20_000), effect) + competing

    def excess(rate):
        return np.mean(rate / (rate + ending) * -np.expm1(-(rate + ending) * HORIZON)) - 0.5

    return brentq(excess, 0.01, 10)


def follow_up(rng, size, censored=True, effect=0.8, competing=0.0, prefix="s"):
    """Draw a table of subjects with a predictor, noise, a status and the years followed."""
    x = rng.normal(size=size)
    rates = [_rate_that_censors_half(effect, competing) * censored, _hazard(x, effect), competing]
    times = np.array([rng.exponential(size=size) / np.maximum(rate, 1e-12) for rate in rates])
    times[0] = times[0].clip(max=2 * HORIZON)
    return pd.DataFrame(
        {
            "subject": [f"{prefix}{k}" for k in range(size)],
            "x": x,
            "noise": rng.normal(size=size),
            "status": np.array(["well", "event", "died"])[times.argmin(axis=0)],
            "years": times.min(axis=0),
        }
    )


def errors(method, competing, seed, size=SUBJECTS):
    """Train on one censored cohort, and return four estimates of the mean risk minus the true one.

    They are the predicted risk of held-out subjects, of new subjects, and of new subjects after
    recalibration at a third cohort; and the risk observed among the new subjects.
    """
    rng = np.random.default_rng([seed, 7])
    trained_on, new, centre = (
        follow_up(rng, size, competing=competing, prefix=prefix) for prefix in "snc"
    )
    more = {"members": 3, "no_selection": True} if method == "ensemble" else {}
    with warnings.catch_warnings(action="ignore"):
        trained = getattr(svmclass, method)(trained_on, **ASKED, cv=5, **more)
        validated = svmclass.predict(trained, new, quiet=True).metrics.model
        adapted = svmclass.adapt(trained, centre, quiet=True)
        again = svmclass.predict(adapted, new, quiet=True).metrics.model
    truth, new_truth = (true_risk(one.x, competing=competing).mean() for one in (trained_on, new))
    return [
        trained.metrics.model.mean_risk.value - truth,
        validated.mean_risk.value - new_truth,
        again.mean_risk.value - new_truth,
        validated.prevalence.value - new_truth,
    ]
