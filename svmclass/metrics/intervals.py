"""Estimates with 95% intervals. Each takes one entry a subject, so repeats add no confidence."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import betaincinv, expit, logit, ndtri

from svmclass.arrays import Bools, Floats
from svmclass.selection.subsets import numbered

Z = float(ndtri(0.975))
_RESAMPLES = 2000


@dataclass(frozen=True)
class Estimate:
    """A value and its 95% interval; NaN where the data do not define it."""

    value: float
    low: float
    high: float

    @property
    def is_defined(self) -> bool:
        """Whether there is a value, with or without an interval."""
        return not np.isnan(self.value)


UNDEFINED = Estimate(np.nan, np.nan, np.nan)


def group_resamples(groups: np.ndarray | None) -> Floats | None:
    """How often each subject is drawn when whole groups are resampled, (resamples, n)."""
    if groups is None:
        return None
    blocks = numbered(groups, len(groups))
    count = blocks.max() + 1
    draws = np.random.default_rng(0).multinomial(count, np.full(count, 1 / count), _RESAMPLES)
    return draws[:, blocks].astype(float)


def widened(estimate: Estimate, numerators: Floats, denominators: Floats) -> Estimate:
    """Stretch an interval over the middle 95% of resampled ratios. Groups never narrow it."""
    defined = denominators > 0
    low, high = np.percentile(numerators[defined] / denominators[defined], [2.5, 97.5])
    return replace(
        estimate, low=min(estimate.low, float(low)), high=max(estimate.high, float(high))
    )


def exact(hits: float, total: float) -> Estimate:
    """Clopper and Pearson's interval."""
    if total == 0:
        return UNDEFINED
    low = betaincinv(hits, total - hits + 1, 0.025) if hits > 0 else 0.0
    high = betaincinv(hits + 1, total - hits, 0.975) if hits < total else 1.0
    return Estimate(float(hits / total), float(low), float(high))


def proportion(hits: Floats, among: Floats | Bools, resamples: Floats | None) -> Estimate:
    """With an exact interval, widened for any groups."""
    estimate = exact(float(hits.sum()), float(among.sum()))
    if resamples is None or not among.any():
        return estimate
    return widened(estimate, resamples @ hits, resamples @ among)


def mean_estimate(values: Floats, resamples: Floats | None) -> Estimate:
    """With a normal interval, widened for any groups."""
    mean = float(values.mean())
    half = Z * float(values.std(ddof=1) / np.sqrt(values.size)) if values.size > 1 else np.nan
    estimate = Estimate(mean, mean - half, mean + half)
    if resamples is None:
        return estimate
    return widened(estimate, resamples @ values, resamples.sum(axis=1))


def pair_mean(
    pairs: Floats, positive: Bools, resamples: Floats | None, *, difference: bool = False
) -> Estimate:
    """The mean over (positives, negatives), with DeLong's variance; NaN pairs are left out.

    An AUC's interval is formed on the logit scale, and that of a difference of AUCs as it is.
    """
    known = ~np.isnan(pairs)
    if not known.any():
        return UNDEFINED
    value = float(pairs[known].mean())
    deviation = np.where(known, pairs - value, 0.0)
    variance = sum(
        (deviation.sum(axis=axis) ** 2).sum() * count / max(count - 1, 1)
        for axis, count in ((1, pairs.shape[0]), (0, pairs.shape[1]))
    )
    half = Z * float(np.sqrt(variance) / known.sum())
    if difference and half <= 1e-12:
        return replace(UNDEFINED, value=value)
    if difference:
        estimate = Estimate(value, max(value - half, -1.0), min(value + half, 1.0))
    elif half > 1e-12 and min(pairs.shape) > 1:
        low, high = expit(logit(value) + np.array([-half, half]) / (value * (1 - value)))
        estimate = Estimate(value, float(low), float(high))
    else:  # no spread to go by: count only the pairs that share no subject
        estimate = replace(exact(value * min(pairs.shape), min(pairs.shape)), value=value)
    if resamples is None:
        return estimate
    rows, columns = resamples[:, positive], resamples[:, ~positive]
    totals = ((rows @ np.where(known, pairs, 0.0)) * columns).sum(axis=1)
    return widened(estimate, totals, ((rows @ known) * columns).sum(axis=1))
