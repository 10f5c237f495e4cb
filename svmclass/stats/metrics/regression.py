"""Metrics of regression: errors, R squared, the correlation and the mean gap.

Each interval is Student's, on a scale where the metric is nearly normal, with the variance of each
subject's influence on it there. A small sample can miss the tail, so that variance is never less
than it would be for normal errors.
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
    """The performance of a regression, each measure with a 95% interval.

    Attributes
    ----------
    mae, rmse : Estimate
        The mean absolute error and the root mean square error, in the outcome's units.
    r2 : Estimate
        One minus the mean squared error over that of predicting the training mean.
    correlation : Estimate
        Pearson's correlation of the score with the truth.
    mean_gap : Estimate
        The mean of predicted minus true.
    mean_corrected_gap : Estimate or None
        The mean gap once its linear trend with the true value, fitted in training, is removed.
    """

    mae: Estimate
    rmse: Estimate
    r2: Estimate
    correlation: Estimate
    mean_gap: Estimate
    mean_corrected_gap: Estimate | None = None


def _variance_of_mean(influence: Floats, sampling: Sampling) -> float:
    """Return the variance of the mean of one value for each subject."""
    if influence.size < 2:
        return np.nan
    resampled = sampling.totals(influence, np.ones(influence.size))
    return sampling.variance(float(influence.var(ddof=1)) / influence.size, resampled)


def _effective_size(size: int, sampling: Sampling) -> float:
    """Return how many independent results ``size`` subjects are worth."""
    return sampling.effective_size(np.ones(size))


def _interval(
    centre: float,
    variance: float,
    n_effective: float,
    to_original_scale: Callable[[Floats], Floats] = np.asarray,
) -> Estimate:
    """Form Student's interval on a transformed scale, and map it back to the original one."""
    half = stdtrit(n_effective - 1, 0.975) * np.sqrt(variance) if n_effective >= 2 else np.nan
    value, *ends = to_original_scale(centre + np.array([0, -half, half])).tolist()
    return Estimate(value, min(ends), max(ends))


def _mean_loss(
    losses: Floats, normal_variance: float, sampling: Sampling, power: float = 1.0
) -> Estimate:
    """Return the mean of the subjects' losses to a ``power``, with an interval on the log scale.

    ``normal_variance`` is the variance of a loss over its mean if errors are normal. It is a floor.
    """
    mean = losses.mean()
    if not mean:
        return Estimate(0.0, np.nan, np.nan)
    n_effective = _effective_size(losses.size, sampling)
    variance = max(_variance_of_mean(losses / mean, sampling), normal_variance / n_effective)
    return _interval(np.log(mean), variance, n_effective, lambda logs: np.exp(power * logs))


def _r2(squares: Floats, constant: Floats, sampling: Sampling) -> Estimate:
    """Return R squared, from each subject's squared error and that of the training mean."""
    if not constant.any():
        return UNDEFINED
    if not squares.any() or np.array_equal(squares, constant):
        return Estimate(float(not squares.any()), np.nan, np.nan)
    ratio = squares.mean() / constant.mean()
    n_effective = _effective_size(squares.size, sampling)
    variance = _variance_of_mean(squares / squares.mean() - constant / constant.mean(), sampling)
    variance = max(variance, 4 * (1 - ratio) / n_effective)
    if sampling.cross_validated:
        # Folds that shrink to the mean show next to no spread, but the final model may not shrink.
        variance += 1 / n_effective**2
    return _interval(np.log(ratio), variance, n_effective, lambda logs: 1 - np.exp(logs))


def centre_within_sites(values: Floats, sites: Ints | None) -> Floats:
    """Subtract each site's mean from values (..., n_subjects). Without sites, change nothing."""
    if sites is None:
        return values
    rows = np.atleast_2d(values)
    means = np.array([np.bincount(sites, row) for row in rows]) / np.maximum(np.bincount(sites), 1)
    centred = (rows - means[:, sites]).reshape(values.shape)
    is_more_than_rounding = np.abs(centred).max() > 1e-9 * np.ptp(values)
    return np.asarray(centred if is_more_than_rounding else 0 * centred)


def squared_errors(
    truth: Floats, predictions: Predictions, sites: Ints | None
) -> tuple[Floats, Floats]:
    """Return each subject's squared error under the model, and under the training mean.

    Both have the shape (n_subjects,), and are means over repeats. Given ``sites``, each site's mean
    error is first removed from both.
    """
    model, constant = (
        (centre_within_sites(predicted - truth, sites) ** 2).mean(axis=0)
        for predicted in np.atleast_2d(predictions.predicted, predictions.training_mean)
    )
    return model, constant


def _z_scores(values: Floats) -> Floats:
    """Standardise values along the last axis. Values that do not vary become NaN."""
    centred = values - values.mean(axis=-1, keepdims=True)
    spread = centred.std(axis=-1, keepdims=True)
    return np.asarray(centred / np.where(spread > 1e-12 * np.abs(values).max(), spread, np.nan))


def correlation_value(truth: Floats, scores: Floats) -> float:
    """Return Pearson's r of truth and scores (n_repeats, n_subjects), averaged over repeats."""
    return float((_z_scores(scores) * _z_scores(truth)).mean())


def correlation(truth: Floats, scores: Floats, sampling: Sampling, removed: int = 0) -> Estimate:
    """Return Pearson's r of the truth with the scores, with an interval on Fisher's scale.

    For a partial correlation, ``removed`` is the number of terms that were regressed out of both.
    """
    value = correlation_value(truth, scores)
    n_effective = _effective_size(truth.size, sampling)
    if truth.size < 3 + removed:
        return UNDEFINED
    spare = n_effective * (1 - removed / truth.size) - 3
    if np.isnan(value) or spare <= 0 or abs(value) > 1 - 1e-12:
        return Estimate(value, np.nan, np.nan)
    variance = max(_variance_of_mean(_influence(truth, scores, value), sampling), 1 / spare)
    return _interval(np.arctanh(value), variance, n_effective, np.tanh)


def correlation_z_score(truth: Floats, scores: Floats) -> float:
    """Return how many standard errors the correlation of truth and scores is above zero.

    It is on Fisher's scale, and the standard error allows the scores' spread to follow the truth.
    """
    value = float(np.clip(correlation_value(truth, scores), 1e-12 - 1, 1 - 1e-12))
    variance = _influence(truth, scores, value).var(ddof=1) / truth.size
    return float(np.arctanh(value) / np.sqrt(max(variance, 1 / max(truth.size - 3, 1))))


def _influence(truth: Floats, scores: Floats, value: float) -> Floats:
    """Return each subject's influence on Fisher's z of the correlation ``value``."""
    z_scores = _z_scores(scores)
    z_truth = _z_scores(truth)
    products = z_scores * z_truth - value * (z_scores**2 + z_truth**2) / 2
    return np.asarray(products.mean(axis=0) / (1 - value**2))


def _mean(values: Floats, sampling: Sampling, more_variance: float = 0.0) -> Estimate:
    variance = _variance_of_mean(values, sampling) + more_variance
    return _interval(values.mean(), variance, _effective_size(values.size, sampling))


def measure_regression(
    truth: Floats, predictions: Predictions, sampling: Sampling, sites: Ints | None = None
) -> RegressionMetrics:
    """Compute all the regression metrics of predictions (n_repeats, n_subjects).

    Given each subject's site, R squared and the correlation are computed within sites.
    """
    site_terms = 0 if sites is None else np.unique(sites).size - 1
    gaps = predictions.predicted - truth
    corrected_gaps = predictions.corrected_gaps(truth)
    mean_corrected_gap = None
    if corrected_gaps is not None:
        # New subjects share the error of the line, which their own scatter does not show.
        line = predictions.line
        line_variance = line.variance_at(float(truth.mean())) if line else 0.0
        mean_corrected_gap = _mean(corrected_gaps.mean(axis=0), sampling, line_variance)
    return RegressionMetrics(
        mae=_mean_loss(np.abs(gaps).mean(axis=0), np.pi / 2 - 1, sampling),
        rmse=_mean_loss((gaps**2).mean(axis=0), 2.0, sampling, power=0.5),
        r2=_r2(*squared_errors(truth, predictions, sites), sampling),
        correlation=correlation(
            centre_within_sites(truth, sites),
            centre_within_sites(predictions.score, sites),
            sampling,
            site_terms,
        ),
        mean_gap=_mean(gaps.mean(axis=0), sampling),
        mean_corrected_gap=mean_corrected_gap,
    )


def mae_difference(
    truth: Floats, first: Floats, second: Floats, sampling: Sampling, sites: Ints | None = None
) -> Difference:
    """Return the mean absolute error of the ``first`` predictions minus that of the ``second``.

    Both have the shape (n_repeats, n_subjects). A site that was left out is predicted too high or
    too low as a whole, and that may help by luck. So given ``sites``, the interval and p-value are
    the more cautious of two: one that counts the subjects, and one that counts the sites.
    """
    differences = np.abs(first - truth).mean(axis=0) - np.abs(second - truth).mean(axis=0)
    if np.abs(differences).max() <= 1e-9 * truth.std():
        return Difference(0.0, np.nan, np.nan, p=1.0)
    over_subjects = _student(
        differences.mean(),
        _variance_of_mean(differences, sampling),
        _effective_size(differences.size, sampling),
    )
    if sites is None:
        return over_subjects
    count = np.unique(sites).size
    totals = np.bincount(sites, differences - differences.mean()) / differences.size
    over_sites = _student(differences.mean(), totals @ totals * count / (count - 1), count)
    return replace(
        over_subjects.covering(over_sites), p=float(np.maximum(over_subjects.p, over_sites.p))
    )


def _student(mean: float, variance: float, n_effective: float) -> Difference:
    """Return a mean difference with Student's interval and two-sided p-value."""
    estimate = _interval(mean, variance, n_effective)
    p = np.nan
    if estimate.low < estimate.high:
        p = 2 * stdtr(n_effective - 1, -abs(mean) / np.sqrt(variance))
    return Difference(estimate.value, estimate.low, estimate.high, p=float(p))
