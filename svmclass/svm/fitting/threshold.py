"""The cut-point that balances sensitivity and specificity (Ridgway et al.)."""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri

from svmclass.arrays import Bools, Floats, Ints
from svmclass.options.kinds import CRITERION, Criterion
from svmclass.svm.solvers.cuts import cut_rows

# Scores closer than this, times min(1, C per kernel unit), differ only by rounding.
TIE = 1e-8
Prices = tuple[float, float]  # in the negative class, then the positive


@dataclass(frozen=True)
class Cuts:
    """The best cut of each row of scores, (candidates, rows)."""

    threshold: Floats
    # Balanced accuracy times 2 * positives * negatives, which is whole and so compares exactly.
    # -1 where all the scores tie.
    merit: Ints


def best_cuts(
    scores: Floats,
    positive: Bools,
    criterion: str,
    ties: Floats | float = TIE,
    ignored: Bools | None = None,
    prices: Prices | None = None,
) -> Cuts:
    """The best midpoint between consecutive distinct scores, for each row of ``scores``.

    Parameters
    ----------
    scores : (candidates, rows, n)
    positive : (n,)
    ties : (candidates,)
    ignored : (rows, n), scores that a row may not see
    prices : of a false positive and a false negative, whose totals then stand for the two rates
    """
    ties = ties * np.ones(len(scores))
    if "=" in criterion:
        # Candidates are still judged at balance: the one that did best at an extreme was lucky.
        balanced = best_cuts(scores, positive, "balance", ties, ignored)
        reaching = [
            _reaching(Criterion(criterion), own, positive, tie, ignored)
            for own, tie in zip(scores, ties, strict=True)
        ]
        return Cuts(np.where(balanced.merit < 0, 0.0, reaching), balanced.merit)
    cuts = Cuts(np.empty(scores.shape[:2]), np.empty(scores.shape[:2], np.int64))
    cut_rows(
        np.ascontiguousarray(scores, float),
        np.ascontiguousarray(positive),
        np.zeros(scores.shape[1:], bool) if ignored is None else ignored,
        ties,
        criterion == "balance",
        np.array(prices or (), float),
        scores[0, 0].argsort(),
        cuts.threshold,
        cuts.merit,
    )
    return cuts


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
    return float(best_cuts(scores[None, None], positive, criterion).threshold[0, 0])


def snap(scores: Floats, tie: float | Floats = TIE) -> Floats:
    """Zero the scores that only rounding keeps from zero, so that rounding picks no class."""
    return np.where(np.abs(scores) <= tie, 0.0, scores)


def check_criterion(criterion: str) -> None:
    """Refuse one that is unknown."""
    try:
        Criterion(criterion)
    except ValueError:
        raise ValueError(f"criterion must be {CRITERION.wanted}, not {criterion!r}.") from None
