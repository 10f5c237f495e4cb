"""How well predictions of a number match the truth.

Each interval is Student's, on a scale where the figure is nearly normal, with the variance of each
subject's influence on it there. A small sample can miss the tail, so that is never less than it
would be for normal errors.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import stdtr, stdtrit

from svmclass.arrays import Floats, Ints
from svmclass.stats.figures import Metrics
from svmclass.stats.metrics.intervals import UNDEFINED, Difference, Estimate, Sampling
from svmclass.svm.fitting.predictions import Predictions


@dataclass(frozen=True)
class RegressionMetrics(Metrics):
    """Errors are in the target's units. R squared is against predicting the training mean."""

    mae: Estimate
    rmse: Estimate
    r2: Estimate
    correlation: Estimate
    mean_gap: Estimate
    mean_corrected_gap: Estimate | None = None


def _variance(influence: Floats, sampling: Sampling) -> float:
    """Of the mean of a value a subject."""
    if influence.size < 2:
        return np.nan
    resampled = sampling.totals(influence, np.ones(influence.size))
    return sampling.variance(float(influence.var(ddof=1)) / influence.size, resampled)


def _worth(size: int, sampling: Sampling) -> float:
    """How many independent results so many subjects count as."""
    return sampling.effective(np.ones(size))


def _interval(
    centre: float, variance: float, worth: float, back: Callable[[Floats], Floats] = np.asarray
) -> Estimate:
    half = stdtrit(worth - 1, 0.975) * np.sqrt(variance) if worth >= 2 else np.nan
    value, *ends = back(centre + np.array([0, -half, half])).tolist()
    return Estimate(value, min(ends), max(ends))


def _mean_loss(
    losses: Floats, normal_variance: float, sampling: Sampling, power: float = 1.0
) -> Estimate:
    """On the log scale."""
    if not (mean := losses.mean()):
        return Estimate(0.0, np.nan, np.nan)
    worth = _worth(losses.size, sampling)
    variance = max(_variance(losses / mean, sampling), normal_variance / worth)
    return _interval(np.log(mean), variance, worth, lambda logs: np.exp(power * logs))


def _r2(squares: Floats, constant: Floats, sampling: Sampling) -> Estimate:
    if not constant.any():
        return UNDEFINED
    if not squares.any() or np.array_equal(squares, constant):
        return Estimate(float(not squares.any()), np.nan, np.nan)
    ratio, worth = squares.mean() / constant.mean(), _worth(squares.size, sampling)
    variance = _variance(squares / squares.mean() - constant / constant.mean(), sampling)
    variance = max(variance, 4 * (1 - ratio) / worth)
    if sampling.cross_validated:
        # Folds that shrink to the mean show next to no spread, but the final model may not shrink.
        variance += 1 / worth**2
    return _interval(np.log(ratio), variance, worth, lambda logs: 1 - np.exp(logs))


def within(values: Floats, sites: Ints | None) -> Floats:
    """The values less their site's mean, along the last axis; unchanged if there are no sites."""
    if sites is None:
        return values
    rows = np.atleast_2d(values)
    means = np.array([np.bincount(sites, row) for row in rows]) / np.maximum(np.bincount(sites), 1)
    centred = (rows - means[:, sites]).reshape(values.shape)
    return np.asarray(centred * (np.abs(centred).max() > 1e-9 * np.ptp(values)))


def squared_errors(truth: Floats, found: Predictions, sites: Ints | None) -> tuple[Floats, Floats]:
    """For R squared: each subject's squared error, and that of predicting the training mean.

    Within sites, both lose their site's mean error.
    """
    ours, constant = (
        (within(predicted - truth, sites) ** 2).mean(axis=0)
        for predicted in np.atleast_2d(found.predicted, found.training_mean)
    )
    return ours, constant


def _z_scores(values: Floats) -> Floats:
    """Along the last axis; NaN where they do not vary."""
    centred = values - values.mean(axis=-1, keepdims=True)
    spread = centred.std(axis=-1, keepdims=True)
    return np.asarray(centred / np.where(spread > 1e-12 * np.abs(values).max(), spread, np.nan))


def correlation_value(truth: Floats, scores: Floats) -> float:
    """Pearson's, as the mean over repeats (repeats, n)."""
    return float((_z_scores(scores) * _z_scores(truth)).mean())


def correlation(truth: Floats, scores: Floats, sampling: Sampling, removed: int = 0) -> Estimate:
    """On Fisher's scale. ``removed`` counts any terms that were regressed out of both."""
    value, worth = correlation_value(truth, scores), _worth(truth.size, sampling)
    if truth.size < 3 + removed:
        return UNDEFINED
    spare = worth * (1 - removed / truth.size) - 3
    if np.isnan(value) or spare <= 0 or abs(value) > 1 - 1e-12:
        return Estimate(value, np.nan, np.nan)
    variance = max(_variance(_influence(truth, scores, value), sampling), 1 / spare)
    return _interval(np.arctanh(value), variance, worth, np.tanh)


def correlation_z_score(truth: Floats, scores: Floats) -> float:
    """Fisher's z over a standard error that allows the scores' spread to follow the truth."""
    value = float(np.clip(correlation_value(truth, scores), 1e-12 - 1, 1 - 1e-12))
    variance = _influence(truth, scores, value).var(ddof=1) / truth.size
    return float(np.arctanh(value) / np.sqrt(max(variance, 1 / max(truth.size - 3, 1))))


def _influence(truth: Floats, scores: Floats, value: float) -> Floats:
    """Each subject's, on Fisher's z."""
    ours, theirs = _z_scores(scores), _z_scores(truth)
    products = ours * theirs - value * (ours**2 + theirs**2) / 2
    return np.asarray(products.mean(axis=0) / (1 - value**2))


def _mean(values: Floats, sampling: Sampling, more_variance: float = 0.0) -> Estimate:
    variance = _variance(values, sampling) + more_variance
    return _interval(values.mean(), variance, _worth(values.size, sampling))


def measure_regression(
    truth: Floats, found: Predictions, sampling: Sampling, sites: Ints | None = None
) -> RegressionMetrics:
    """The figures of predictions (repeats, n). R squared and the correlation are within sites."""
    site_terms = 0 if sites is None else np.unique(sites).size - 1
    gaps, corrected = found.predicted - truth, found.corrected_gaps(truth)
    squares = (gaps**2).mean(axis=0)
    # New subjects share the error of the line, which their own scatter does not show.
    of_line = found.line.variance_at(float(truth.mean())) if found.line else 0.0
    return RegressionMetrics(
        mae=_mean_loss(np.abs(gaps).mean(axis=0), np.pi / 2 - 1, sampling),
        rmse=_mean_loss(squares, 2.0, sampling, power=0.5),
        r2=_r2(*squared_errors(truth, found, sites), sampling),
        correlation=correlation(
            within(truth, sites), within(found.score, sites), sampling, site_terms
        ),
        mean_gap=_mean(gaps.mean(axis=0), sampling),
        mean_corrected_gap=None
        if corrected is None
        else _mean(corrected.mean(axis=0), sampling, of_line),
    )


def mae_difference(
    truth: Floats, ours: Floats, theirs: Floats, sampling: Sampling, sites: Ints | None = None
) -> Difference:
    """The difference in error of two sets of predictions (repeats, n). Below zero, ours is less.

    A site that was left out is predicted too high or too low as a whole, and that may help by
    luck. So given ``sites``, the interval and p-value are the more cautious of two: one that
    counts the subjects, and one that counts the sites.
    """
    leads = np.abs(ours - truth).mean(axis=0) - np.abs(theirs - truth).mean(axis=0)
    if np.abs(leads).max() <= 1e-9 * truth.std():
        return Difference(0.0, np.nan, np.nan, p=1.0)
    found = _student(leads.mean(), _variance(leads, sampling), _worth(leads.size, sampling))
    if sites is None:
        return found
    count = np.unique(sites).size
    totals = np.bincount(sites, leads - leads.mean()) / leads.size
    over_sites = _student(leads.mean(), totals @ totals * count / (count - 1), count)
    return replace(found.covering(over_sites), p=float(np.maximum(found.p, over_sites.p)))


def _student(mean: float, variance: float, worth: float) -> Difference:
    found = _interval(mean, variance, worth)
    p = 2 * stdtr(worth - 1, -abs(mean) / np.sqrt(variance)) if found.low < found.high else np.nan
    return Difference(found.value, found.low, found.high, p=float(p))
