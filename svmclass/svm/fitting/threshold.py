"""Choosing the threshold on scores that balances sensitivity and specificity (Ridgway et al.)."""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri

from svmclass.arrays import Bools, Floats, Ints
from svmclass.options.kinds import CRITERION, Criterion
from svmclass.svm.solvers.cuts import cut_rows

# Scores closer than this, times min(1, C per kernel unit), differ only by rounding.
TIE = 1e-8
ClassWeights = tuple[float, float]  # the negative class's, then the positive class's


@dataclass(frozen=True)
class Cuts:
    """The best threshold for each candidate model and row of scores, and how well it classifies.

    Attributes
    ----------
    threshold : ndarray of shape (n_candidates, n_rows)
        Scores above it are called positive.
    merit : int array of shape (n_candidates, n_rows)
        Balanced accuracy times ``2 * n_positive * n_negative``, which is a whole number and so
        compares exactly. It is -1 where all the scores tie.
    """

    threshold: Floats
    merit: Ints


def best_cuts(
    scores: Floats,
    positive: Bools,
    criterion: str,
    ties: Floats | float = TIE,
    ignored: Bools | None = None,
    error_costs: ClassWeights | None = None,
) -> Cuts:
    """Return the best threshold for each row of held-out scores.

    Parameters
    ----------
    scores : ndarray of shape (n_candidates, n_rows, n_subjects)
        Each candidate model's scores, with a row for each outer fold.
    positive : bool array of shape (n_subjects,)
        Which subjects are in the positive class.
    criterion : str
        "balance" minimises the difference between sensitivity and specificity, and "youden"
        maximises their sum; both choose a midpoint between consecutive distinct scores.
        "sensitivity=0.9" or "specificity=0.9" aims for that rate in new subjects.
    ties : float or ndarray of shape (n_candidates,)
        Scores that are closer than this count as equal.
    ignored : bool array of shape (n_rows, n_subjects), optional
        The scores that each row may not use.
    error_costs : tuple of two floats, optional
        The cost of a false positive and of a false negative. The total costs of the two kinds of
        error then take the place of their rates.

    Returns
    -------
    Cuts
        The thresholds and their merits.
    """
    ties = ties * np.ones(len(scores))
    if "=" in criterion:
        # Candidates are still judged at balance: the one that did best at an extreme was lucky.
        balanced = best_cuts(scores, positive, "balance", ties, ignored)
        thresholds = [
            _cuts_for_rate(Criterion(criterion), candidate_scores, positive, tie, ignored)
            for candidate_scores, tie in zip(scores, ties, strict=True)
        ]
        return Cuts(np.where(balanced.merit < 0, 0.0, thresholds), balanced.merit)
    cuts = Cuts(np.empty(scores.shape[:2]), np.empty(scores.shape[:2], np.int64))
    cut_rows(
        np.ascontiguousarray(scores, float),
        np.ascontiguousarray(positive),
        np.zeros(scores.shape[1:], bool) if ignored is None else ignored,
        ties,
        criterion == "balance",
        np.array(error_costs or (), float),
        scores[0, 0].argsort(),
        cuts.threshold,
        cuts.merit,
    )
    return cuts


def _cuts_for_rate(
    criterion: Criterion, scores: Floats, positive: Bools, tie: float, ignored: Bools | None
) -> Floats:
    """Return each row's threshold at which new subjects can expect the criterion's rate.

    The rate is a sensitivity or a specificity. ``scores`` and ``ignored`` are (n_rows, n_subjects).
    A new score is below the r-th of m with chance r / (m + 1). Past the last, the tail is normal.
    """
    is_sensitivity = criterion.rate == "sensitivity"
    sign = 1 if is_sensitivity else -1
    in_class = positive if is_sensitivity else ~positive
    miss_rate = 1 - criterion.level
    cuts = np.zeros(len(scores))
    for row, values in enumerate(sign * scores):
        class_scores = values[in_class if ignored is None else in_class & ~ignored[row]]
        count = class_scores.size
        if count:
            observable_rate = np.clip(miss_rate, 1 / (count + 1), count / (count + 1))
            tail = class_scores.std() * (ndtri(miss_rate) - ndtri(observable_rate))
            cuts[row] = sign * (np.quantile(class_scores, miss_rate, method="weibull") + tail)
    if is_sensitivity:
        # A score on the threshold counts as negative, so the threshold goes just below it.
        return cuts - 2 * tie
    return cuts


def best_threshold(scores: Floats, positive: Bools, criterion: str) -> float:
    """Return the threshold that best meets ``criterion`` on one set of held-out scores, (n,)."""
    return float(best_cuts(scores[None, None], positive, criterion).threshold[0, 0])


def snap(scores: Floats, tie: float | Floats = TIE) -> Floats:
    """Return the scores with any within ``tie`` of zero set to zero, so rounding picks no class."""
    return np.where(np.abs(scores) <= tie, 0.0, scores)


def check_criterion(criterion: str) -> None:
    """Raise ValueError unless ``criterion`` names a known way of choosing the threshold."""
    try:
        Criterion(criterion)
    except ValueError:
        raise ValueError(f"criterion must be {CRITERION.wanted}, not {criterion!r}.") from None
