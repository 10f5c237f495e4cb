"""The cut-point that balances sensitivity and specificity (Ridgway et al.)."""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri

from svmclass.arrays import Bools, Floats, Ints
from svmclass.options.kinds import CRITERION, Criterion

# Scores closer than this, times min(1, C per kernel unit), differ only by rounding.
TIE = 1e-8
Prices = tuple[float, float]  # in the negative class, then the positive


@dataclass(frozen=True)
class Cuts:
    """The best cut of each row of scores."""

    threshold: Floats
    # Balanced accuracy times 2 * positives * negatives, which is whole and so compares exactly.
    # -1 where all the scores tie.
    merit: Ints


def best_cuts(
    scores: Floats,
    positive: Bools,
    criterion: str,
    tie: float = TIE,
    ignored: Bools | None = None,
    prices: Prices | None = None,
) -> Cuts:
    """The best midpoint between consecutive distinct scores, for each row of ``scores``.

    Parameters
    ----------
    scores : (rows, n)
    positive : (n,)
    ignored : (rows, n), scores that a row may not see
    prices : of a false positive and a false negative, whose totals then stand for the two rates
    """
    if "=" in criterion:
        # Candidates are still judged at balance: the one that did best at an extreme was lucky.
        balanced = best_cuts(scores, positive, "balance", tie, ignored)
        reaching = _reaching(Criterion(criterion), scores, positive, tie, ignored)
        return Cuts(np.where(balanced.merit < 0, 0.0, reaching), balanced.merit)
    rows, n = scores.shape
    positives, seen = np.full((rows, 1), positive.sum()), np.full((rows, 1), n)
    if ignored is not None:
        scores = np.where(ignored, np.finfo(np.float64).max, scores)  # sorted past the last cut
        positives -= (ignored & positive).sum(axis=1, keepdims=True)
        seen -= ignored.sum(axis=1, keepdims=True)
    order = scores.argsort(axis=1)
    each = np.arange(rows)
    ranked = scores[each[:, None], order]
    below = np.arange(1, n)
    missed = positive[order[:, :-1]].cumsum(axis=1)
    sensitivity = (positives - missed) * (seen - positives)
    specificity = (below - missed) * positives
    total, gap = sensitivity + specificity, np.abs(sensitivity - specificity)
    first = np.int64(n) * n  # more than any total or gap, so that the other only breaks ties
    cost = gap * first - total if criterion == "balance" else gap - total * first
    if prices is not None:
        alarms, misses = prices[0] * (seen - positives - below + missed), prices[1] * missed
        unequal, loss = np.abs(alarms - misses), alarms + misses
        cost = unequal + 1e-9 * loss if criterion == "balance" else loss + 1e-9 * unequal
    possible = (ranked[:, 1:] - ranked[:, :-1] > tie) & (below < seen)
    best = np.where(possible, cost, np.iinfo(np.int64).max).argmin(axis=1)
    found = possible[each, best]
    midpoint = (ranked[each, best] + ranked[each, best + 1]) / 2
    return Cuts(np.where(found, midpoint, 0.0), np.where(found, total[each, best], -1))


def _reaching(
    criterion: Criterion, scores: Floats, positive: Bools, tie: float, ignored: Bools | None
) -> Floats:
    """The cuts at which new subjects can expect that rate.

    A new score is below the r-th of m with chance r / (m + 1). Past the last, the tail is normal.
    """
    sign, side = (1, positive) if criterion.rate == "sensitivity" else (-1, ~positive)
    cuts, missed = np.zeros(len(scores)), 1 - criterion.level
    for row, values in enumerate(sign * scores):
        if (seen := values[side if ignored is None else side & ~ignored[row]]).size:
            within = np.clip(missed, 1 / (seen.size + 1), seen.size / (seen.size + 1))
            beyond = seen.std() * (ndtri(missed) - ndtri(within))
            cuts[row] = sign * (np.quantile(seen, missed, method="weibull") + beyond)
    return cuts - 2 * tie * (sign > 0)  # a score on the threshold is negative


def best_threshold(scores: Floats, positive: Bools, criterion: str) -> float:
    """`best_cuts` for one row."""
    return float(best_cuts(scores[None], positive, criterion).threshold[0])


def snap(scores: Floats, tie: float | Floats = TIE) -> Floats:
    """Zero the scores that only rounding keeps from zero, so that rounding picks no class."""
    return np.where(np.abs(scores) <= tie, 0.0, scores)


def check_criterion(criterion: str) -> None:
    """Refuse one that is unknown."""
    try:
        Criterion(criterion)
    except ValueError:
        raise ValueError(f"criterion must be {CRITERION.wanted}, not {criterion!r}.") from None
