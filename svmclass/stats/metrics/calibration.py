"""Whether probabilities mean what they say. Probabilities and scores are (repeats, n).

Where some subjects were censored, the others are weighted to stand for them.
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import expit, logit

from svmclass.arrays import Bools, Floats
from svmclass.stats.metrics.intervals import (
    UNDEFINED,
    Estimate,
    Proportion,
    Sampling,
    mean_estimate,
    wilson,
)
from svmclass.stats.metrics.pairs import wins
from svmclass.stats.metrics.survival import Histories
from svmclass.stats.metrics.weighting import Weighting
from svmclass.svm.fitting.logistic import fit_logistic

BINS = 6
# The fewest subjects in each class on which risks are recalibrated.
MIN_FOR_INTERCEPT, MIN_FOR_SLOPE = 5, 50
SPAN = 0.75  # the share of the subjects behind each point of the smooth curve


@dataclass(frozen=True, kw_only=True)
class Calibration:
    """How good the probabilities are."""

    brier: Estimate
    constant_brier: Estimate  # of giving everyone the prevalence
    vote_brier: Estimate | None = None
    mean_risk: Estimate
    prevalence: Estimate
    calibration_slope: Estimate
    calibration_intercept: Estimate  # with the slope held at one
    probability_auc: Estimate
    observed_over_expected: Estimate | None = None  # None in the results of 0.1.0


@dataclass(frozen=True)
class RiskBin:
    """Subjects of like risk."""

    subjects: int
    predicted: float
    observed: Estimate


@dataclass(frozen=True)
class CurvePoint:
    """The smoothed share of positives at one predicted risk."""

    predicted: float
    observed: Estimate


@dataclass(frozen=True)
class NetBenefit:
    """Of acting on risks above a threshold, in true positives a subject (Vickers and Elkin)."""

    threshold: float
    model: float
    everyone: float


def log_odds_of(risk: Floats) -> Floats:
    """Finite, even for a risk of 0 or 1."""
    return np.asarray(logit(np.clip(risk, 1e-12, 1 - 1e-12)))


def calibration(
    positive: Bools,
    probability: Floats,
    votes: Floats | None,
    sampling: Sampling,
    censoring: Histories | None = None,
) -> Calibration:
    """How good the probabilities are, beside a constant and the share of votes."""
    weights = None if censoring is None else censoring.weights
    counts = _with_mean_one(weights)

    def brier(risk: Floats, sampling: Sampling = sampling) -> Estimate:
        estimate = mean_estimate(counts * ((risk - positive) ** 2).mean(axis=0), sampling)
        return replace(estimate, low=max(estimate.low, 0.0))

    def coefficient(predictors: list[Floats], offset: Floats) -> Estimate:
        return _first_coefficient(positive, predictors, offset, sampling, weights)

    log_odds = log_odds_of(probability)
    ones = np.ones_like(log_odds)
    no_model = replace(sampling, cross_validated=False)
    return Calibration(
        brier=brier(probability),
        constant_brier=brier(ones * (counts * positive).mean(), no_model),
        vote_brier=None if votes is None else brier(votes),
        mean_risk=mean_estimate(probability.mean(axis=0), sampling),
        prevalence=_observed_risk(positive, sampling, censoring),
        calibration_slope=coefficient([log_odds, ones], 0 * ones),
        calibration_intercept=coefficient([ones], log_odds),
        probability_auc=wins(positive, probability, Weighting(weights).of_pairs(positive)).auc(
            sampling
        ),
        observed_over_expected=observed_over_expected(positive, probability, sampling, censoring),
    )


def _with_mean_one(weights: Floats | None) -> Floats | float:
    return 1.0 if weights is None else weights / weights.mean()


def _observed_risk(positive: Bools, sampling: Sampling, censoring: Histories | None) -> Estimate:
    """The prevalence, which depends on no model and so on no folds."""
    no_model = replace(sampling, cross_validated=False)
    if censoring is not None:
        return censoring.risk(no_model)
    return Proportion(positive * 1.0, np.ones(positive.size), no_model).estimate


def observed_over_expected(
    positive: Bools, probability: Floats, sampling: Sampling, censoring: Histories | None = None
) -> Estimate:
    """The observed risk and its interval, over the mean predicted risk of everyone."""
    found = _observed_risk(positive, sampling, censoring)
    expected = max(float(probability.mean()), 1e-12)
    return Estimate(found.value / expected, found.low / expected, found.high / expected)


def _first_coefficient(
    positive: Bools,
    predictors: list[Floats],
    offset: Floats,
    sampling: Sampling,
    weights: Floats | None,
) -> Estimate:
    """From a logistic regression of the outcome, with a Wald interval."""
    repeats = len(offset)
    design = np.column_stack([predictor.ravel() for predictor in predictors])
    outcome = np.tile(positive, repeats) * 1.0
    counts = 1.0 if weights is None else np.tile(weights, repeats)
    coefficients = fit_logistic(design, outcome, offset.ravel(), counts=counts)
    fitted = expit(design @ coefficients + offset.ravel())
    information = (design.T * (counts * fitted * (1 - fitted))) @ design / repeats
    if np.isnan(coefficients).any() or np.linalg.eigvalsh(information)[0] < 1e-6:
        return UNDEFINED  # the classes separate, one is absent, or the probabilities are all equal
    covariance = np.linalg.inv(information)[0]
    value = float(coefficients[0])
    influence = design @ covariance * counts * (outcome - fitted)
    influence = influence.reshape(repeats, -1).mean(axis=0)
    # The information would take each weight for so many independent subjects.
    variance = covariance[0] if weights is None else max(covariance[0], influence @ influence)
    resampled = sampling.totals(value + positive.size * influence, np.ones(positive.size))
    return sampling.interval(value, float(variance), resampled)


def risk_bins(
    positive: Bools, risk: Floats, scores: Floats, sampling: Sampling, weights: Floats | None = None
) -> list[RiskBin]:
    """Six bins of equal size. The score orders equal risks, lest the table's order do so."""
    bins = []
    for positions in np.array_split(np.lexsort((scores, risk)), min(BINS, positive.size), axis=1):
        share = np.bincount(positions.ravel(), minlength=positive.size) / len(risk)
        predicted = float(np.take_along_axis(risk, positions, axis=1).mean())
        observed = Proportion(share * positive, share, sampling, weights).estimate
        bins.append(RiskBin(positions.shape[1], predicted, observed))
    return bins


def calibration_curve(
    positive: Bools, risk: Floats, sampling: Sampling, weights: Floats | None = None
) -> list[CurvePoint]:
    """Loess: a local straight line with tricube weights, over the middle 95% of the risks."""
    counts = np.ones(positive.size) if weights is None else weights
    points, (low, high) = [], np.quantile(risk, [0.025, 0.975])
    for at in np.unique(np.linspace(low, high, 25).round(9)):
        gap = risk - at
        reach = np.quantile(abs(gap[:, counts > 0]), SPAN) + 1e-8
        near = counts * (1 - np.minimum(abs(gap) / reach, 1) ** 3) ** 3
        near /= near.sum()
        centred = gap - (middle := (near * gap).sum())
        tilt = middle * centred / ((near * centred**2).sum() + 1e-14)
        shares = (near * (1 - tilt)).sum(axis=0)
        value = float(np.clip(shares @ positive, 0, 1))
        spread = max(value * (1 - value), 1e-6)
        resampled = sampling.totals(
            shares * (positive - value), np.full(positive.size, 1 / positive.size)
        )
        worth = spread / sampling.variance(spread * (shares @ shares), resampled)
        points.append(CurvePoint(float(at), wilson(value, worth)))
    return points


def net_benefit(positive: Bools, risk: Floats, weights: Floats | None = None) -> list[NetBenefit]:
    """At each whole percentage."""
    benefits = []
    for threshold in np.arange(1, 100) / 100:
        gain = _with_mean_one(weights) * np.where(positive, 1.0, -threshold / (1 - threshold))
        acting = float(((risk > threshold) * gain).mean())
        benefits.append(NetBenefit(float(threshold), acting, float(gain.mean())))
    return benefits
