"""Calibration: whether predicted probabilities agree with the observed risks.

Probabilities and scores have the shape (n_repeats, n_subjects). Where some subjects were censored,
the others are weighted to stand for them.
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
MIN_FOR_INTERCEPT = 5
MIN_FOR_SLOPE = 50
SPAN = 0.75  # Each point of the smooth curve rests on this share of the subjects.


@dataclass(frozen=True, kw_only=True)
class Calibration:
    """Measures of the quality of predicted probabilities, each with a 95% interval.

    Attributes
    ----------
    brier, constant_brier, vote_brier : Estimate
        The Brier score of the probabilities, of giving everyone the prevalence, and of an
        ensemble's share of votes. The last is None for a single model.
    mean_risk, prevalence : Estimate
        The mean predicted risk, and the observed risk.
    calibration_slope : Estimate
        The slope of a logistic regression of the outcome on the predicted log odds.
    calibration_intercept : Estimate
        The intercept of that regression, with the slope held at one.
    probability_auc : Estimate
        The AUC of the probabilities.
    observed_over_expected : Estimate or None
        The observed risk over the mean predicted risk. The results of 0.1.0 do not have it.
    """

    brier: Estimate
    constant_brier: Estimate
    vote_brier: Estimate | None = None
    mean_risk: Estimate
    prevalence: Estimate
    calibration_slope: Estimate
    calibration_intercept: Estimate
    probability_auc: Estimate
    observed_over_expected: Estimate | None = None


@dataclass(frozen=True)
class RiskBin:
    """One bin of a calibration plot: its size, its mean predicted risk and its observed risk."""

    subjects: int
    predicted: float
    observed: Estimate


@dataclass(frozen=True)
class CurvePoint:
    """One point of a smooth calibration curve: the observed risk at one predicted risk."""

    predicted: float
    observed: Estimate


@dataclass(frozen=True)
class NetBenefit:
    """One point of a decision curve (Vickers and Elkin), in true positives per subject.

    ``model`` is the net benefit of treating those whose risk is above ``threshold``, and
    ``everyone`` that of treating all.
    """

    threshold: float
    model: float
    everyone: float


def log_odds_of(risk: Floats) -> Floats:
    """Return the logit of probabilities, clipped so that it is finite even at 0 and 1."""
    return np.asarray(logit(np.clip(risk, 1e-12, 1 - 1e-12)))


def calibration(
    positive: Bools,
    probability: Floats,
    votes: Floats | None,
    sampling: Sampling,
    censoring: Histories | None = None,
) -> Calibration:
    """Compute the Brier scores, calibration slope and intercept of predicted probabilities.

    Parameters
    ----------
    positive : bool array of shape (n_subjects,)
        The true classes.
    probability : array of shape (n_repeats, n_subjects)
        The predicted probability of the positive class.
    votes : array of shape (n_repeats, n_subjects) or None
        An ensemble's share of positive votes, whose Brier score is given for comparison.
    sampling : Sampling
        How the subjects' results depend on each other.
    censoring : Histories, optional
        The follow-up, if anyone was censored.

    Returns
    -------
    Calibration
    """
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
    pairs = wins(positive, probability, Weighting(weights).of_pairs(positive))
    return Calibration(
        brier=brier(probability),
        constant_brier=brier(ones * (counts * positive).mean(), no_model),
        vote_brier=None if votes is None else brier(votes),
        mean_risk=mean_estimate(probability.mean(axis=0), sampling),
        prevalence=_observed_risk(positive, sampling, censoring),
        calibration_slope=coefficient([log_odds, ones], 0 * ones),
        calibration_intercept=coefficient([ones], log_odds),
        probability_auc=pairs.auc(sampling),
        observed_over_expected=observed_over_expected(positive, probability, sampling, censoring),
    )


def _with_mean_one(weights: Floats | None) -> Floats | float:
    return 1.0 if weights is None else weights / weights.mean()


def _observed_risk(positive: Bools, sampling: Sampling, censoring: Histories | None) -> Estimate:
    """Return the prevalence. It depends on no model, so its interval ignores the folds."""
    no_model = replace(sampling, cross_validated=False)
    if censoring is not None:
        return censoring.risk(no_model)
    return Proportion(positive * 1.0, np.ones(positive.size), no_model).estimate


def observed_over_expected(
    positive: Bools, probability: Floats, sampling: Sampling, censoring: Histories | None = None
) -> Estimate:
    """Return the O/E ratio: the observed risk over the mean predicted risk, with an interval."""
    observed = _observed_risk(positive, sampling, censoring)
    expected = max(float(probability.mean()), 1e-12)
    return Estimate(observed.value / expected, observed.low / expected, observed.high / expected)


def _first_coefficient(
    positive: Bools,
    predictors: list[Floats],
    offset: Floats,
    sampling: Sampling,
    weights: Floats | None,
) -> Estimate:
    """Fit a logistic regression, and return its first coefficient with a Wald interval.

    Each predictor, and the fixed ``offset`` on the log odds, has the shape (n_repeats, n_subjects).
    """
    repeats = len(offset)
    design = np.column_stack([predictor.ravel() for predictor in predictors])
    outcome = np.tile(positive, repeats) * 1.0
    counts = 1.0 if weights is None else np.tile(weights, repeats)
    coefficients = fit_logistic(design, outcome, offset.ravel(), counts=counts)
    fitted = expit(design @ coefficients + offset.ravel())
    information = (design.T * (counts * fitted * (1 - fitted))) @ design / repeats
    if np.isnan(coefficients).any() or np.linalg.eigvalsh(information)[0] < 1e-6:
        # The classes separate, one is absent, or the probabilities are all equal.
        return UNDEFINED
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
    """Return the predicted and observed risk in up to six equal bins of predicted risk.

    ``risk`` and ``scores`` have the shape (n_repeats, n_subjects). The scores break ties in risk,
    so that the order of the table's rows does not.
    """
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
    """Return a loess curve of observed against predicted risk, over the middle 95% of the risks.

    Each point comes from a local straight line with tricube weights. ``risk`` has the shape
    (n_repeats, n_subjects), and ``weights`` are any for censoring.
    """
    counts = np.ones(positive.size) if weights is None else weights
    low, high = np.quantile(risk, [0.025, 0.975])
    points = []
    for predicted in np.unique(np.linspace(low, high, 25).round(9)):
        shares = _loess_weights(risk - predicted, counts)
        value = float(np.clip(shares @ positive, 0, 1))
        spread = max(value * (1 - value), 1e-6)
        resampled = sampling.totals(
            shares * (positive - value), np.full(positive.size, 1 / positive.size)
        )
        effective_size = spread / sampling.variance(spread * float(shares @ shares), resampled)
        points.append(CurvePoint(float(predicted), wilson(value, effective_size)))
    return points


def _loess_weights(distances: Floats, counts: Floats) -> Floats:
    """Return each subject's weight in a local line's value at one predicted risk.

    ``distances`` (n_repeats, n_subjects) are the subjects' risks minus that one.
    """
    reach = np.quantile(abs(distances[:, counts > 0]), SPAN) + 1e-8
    tricube = counts * (1 - np.minimum(abs(distances) / reach, 1) ** 3) ** 3
    tricube /= tricube.sum()
    middle = (tricube * distances).sum()
    centred = distances - middle
    tilt = middle * centred / ((tricube * centred**2).sum() + 1e-14)
    return np.asarray((tricube * (1 - tilt)).sum(axis=0))


def net_benefit(positive: Bools, risk: Floats, weights: Floats | None = None) -> list[NetBenefit]:
    """Return the decision curve: the net benefit at each risk threshold from 1% to 99%."""
    benefits = []
    for threshold in np.arange(1, 100) / 100:
        gain = _with_mean_one(weights) * np.where(positive, 1.0, -threshold / (1 - threshold))
        acting = float(((risk > threshold) * gain).mean())
        benefits.append(NetBenefit(float(threshold), acting, float(gain.mean())))
    return benefits
