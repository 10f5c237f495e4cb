"""The risk of an event by some time, where follow-up ends early for some."""

import warnings

import numpy as np

from svmclass.arrays import Bools, Floats
from svmclass.metrics.intervals import UNDEFINED, Estimate


def kaplan_meier_risk(times: Floats, had_event: Bools, horizon: float) -> Estimate:
    """One less the Kaplan-Meier estimate, with Greenwood's interval on the log-log scale."""
    from scipy.stats import CensoredData, ecdf

    if horizon > times.max():
        return UNDEFINED
    risk = ecdf(CensoredData.right_censored(times, np.logical_not(had_event))).cdf
    with warnings.catch_warnings(action="ignore"):  # the interval is undefined at 0 and 1
        ends = risk.confidence_interval(method="log-log")
    return Estimate(*(float(curve.evaluate(horizon)) for curve in (risk, ends.low, ends.high)))
