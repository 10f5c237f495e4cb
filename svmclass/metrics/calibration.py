"""Whether probabilities mean what they say. Probabilities and scores are (repeats, n)."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import expit, logit

from svmclass.arrays import Bools, Floats
from svmclass.metrics.binary import wins
from svmclass.metrics.intervals import (
    UNDEFINED,
    Estimate,
    Sampling,
    mean_estimate,
    pair_mean,
    proportion,
)
from svmclass.selection.sigmoid import fit_logistic

BINS = 6


@dataclass(frozen=True)
class Calibration:
    """How good the probabilities are."""

    brier: Estimate
    constant_brier: Estimate  # of giving everyone the prevalence
    vote_brier: Estimate
    mean_risk: Estimate
    prevalence: Estimate
    calibration_slope: Estimate
    calibration_intercept: Estimate  # with the slope held at one
    probability_auc: Estimate


@dataclass(frozen=True)
class RiskBin:
    """Subjects of like risk."""

    subjects: int
    predicted: float
    observed: Estimate


def calibration(
    positive: Bools, probability: Floats, votes: Floats, sampling: Sampling
) -> Calibration:
    """Of the probabilities, beside a constant and the share of votes."""

    def brier(risk: Floats, sampling: Sampling = sampling) -> Estimate:
        estimate = mean_estimate(((risk - positive) ** 2).mean(axis=0), sampling)
        return replace(estimate, low=max(estimate.low, 0.0))

    log_odds = logit(np.clip(probability, 1e-12, 1 - 1e-12))
    ones = np.ones_like(log_odds)
    no_model = replace(sampling, cross_validated=False)
    return Calibration(
        brier=brier(probability),
        constant_brier=brier(ones * positive.mean(), no_model),
        vote_brier=brier(votes),
        mean_risk=mean_estimate(probability.mean(axis=0), sampling),
        prevalence=proportion(positive * 1.0, ones[0], no_model),
        calibration_slope=_first_coefficient(positive, [log_odds, ones], 0 * ones, sampling),
        calibration_intercept=_first_coefficient(positive, [ones], log_odds, sampling),
        probability_auc=pair_mean(wins(positive, probability), positive, sampling),
    )


def _first_coefficient(
    positive: Bools, predictors: list[Floats], offset: Floats, sampling: Sampling
) -> Estimate:
    """From a logistic regression of the outcome, with a Wald interval."""
    repeats = len(offset)
    design = np.column_stack([predictor.ravel() for predictor in predictors])
    outcome = np.tile(positive, repeats) * 1.0
    weights = fit_logistic(design, outcome, offset.ravel())
    fitted = expit(design @ weights + offset.ravel())
    information = (design.T * (fitted * (1 - fitted))) @ design / repeats
    if np.isnan(weights).any() or np.linalg.eigvalsh(information)[0] < 1e-6:
        return UNDEFINED  # the classes separate, one is absent, or the probabilities are all equal
    covariance = np.linalg.inv(information)[0]
    value = float(weights[0])
    influence = (design @ covariance * (outcome - fitted)).reshape(repeats, -1).mean(axis=0)
    resampled = sampling.totals(value + positive.size * influence, np.ones(positive.size))
    return sampling.interval(value, float(covariance[0]), resampled)


def risk_bins(positive: Bools, risk: Floats, scores: Floats, sampling: Sampling) -> list[RiskBin]:
    """Six bins of equal size. The score orders equal risks, lest the table's order do so."""
    bins = []
    for positions in np.array_split(np.lexsort((scores, risk)), min(BINS, positive.size), axis=1):
        share = np.bincount(positions.ravel(), minlength=positive.size) / len(risk)
        predicted = float(np.take_along_axis(risk, positions, axis=1).mean())
        observed = proportion(share * positive, share, sampling)
        bins.append(RiskBin(positions.shape[1], predicted, observed))
    return bins
