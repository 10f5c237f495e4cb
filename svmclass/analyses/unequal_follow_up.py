"""Keeping follow-up that differs with the target from being taken for an effect.

A slope over a short follow-up is noisy. If one class was followed for less long, its slopes spread
more widely about the same mean. A linear model cannot read that: its scores spread in the same way,
so the AUC stays at chance, and so does the accuracy at a threshold that balances the two errors. An
RBF kernel can, and so can a threshold in the tail of the scores, so those runs are refused. The AUC
also varies more by chance than shuffled labels would suggest, so labels are exchanged only between
people whose slopes are about as noisy.
"""

from collections.abc import Iterator
from contextlib import suppress

import numpy as np

from svmclass.arrays import Bools, Floats, Ints
from svmclass.data.cohort.change import Visits
from svmclass.data.cohort.checks import crossed
from svmclass.data.cohort.timelines import FOLLOW_UP
from svmclass.errors import InputError
from svmclass.options.spelling import advice, option
from svmclass.stats.folds import Splitting
from svmclass.stats.outcome import Outcome
from svmclass.stats.permutation import Shuffler
from svmclass.svm.fitting.subsets import numbered

BANDS = "follow-up"  # what a result calls the strata of `strata_for`

_LEVEL_FOR_SHIFT = 0.05
_LEVEL_FOR_SPREAD = 0.01
_MIN_CORRELATION = 0.08  # between two equal classes, an AUC of about 0.55
_MIN_GROUPS = 20
_PEOPLE_PER_BAND = 8
_MAX_BANDS = 10
_MIN_MOVABLE_SHARE = 1 / 3


def follows_target(
    visits: Visits, outcome: Outcome, groups: np.ndarray | None, among: Bools | None = None
) -> bool:
    """Return whether the noise of people's slopes alone says something of their outcome.

    The ranks of the noise are tested for a shift with the outcome, as by Kruskal and Wallis, and
    for a change in their spread. ``among`` marks the people whom ``outcome`` and ``groups``
    cover, if not all.
    """
    from scipy.special import chdtrc
    from scipy.stats import rankdata

    noise = _rounded(visits.noise if among is None else visits.noise[among])
    ranks = rankdata(noise) - (noise.size + 1) / 2
    terms = outcome.indicators - outcome.indicators.mean(axis=0)
    for scores, level in ((ranks, _LEVEL_FOR_SHIFT), (np.abs(ranks), _LEVEL_FOR_SPREAD)):
        if not np.ptp(scores):
            continue
        scores = scores - scores.mean()
        coefficients, _, n_terms, _ = np.linalg.lstsq(terms, scores)
        explained = ((terms @ coefficients) ** 2).sum() / (scores**2).sum()
        statistic = (noise.size - 1) * explained / _design_effect(terms * scores[:, None], groups)
        if explained > _MIN_CORRELATION**2 and chdtrc(n_terms, statistic) < level:
            return True
    return False


def _design_effect(products: Floats, groups: np.ndarray | None) -> float:
    """Return how many times the likeness within groups inflates the variance of column sums.

    ``products`` has a row for each person. The result is at least 1, and is 1 for a few groups,
    among which the estimate could hide a real difference in follow-up.
    """
    group_ids = numbered(groups, len(products))
    centred = products - products.mean(axis=0)
    if group_ids.max() + 1 < _MIN_GROUPS or not centred.any():
        return 1.0
    totals = np.zeros((group_ids.max() + 1, products.shape[1]))
    np.add.at(totals, group_ids, centred)
    return max(float(np.vdot(totals, totals) / np.vdot(centred, centred)), 1.0)


def _rounded(noise: Floats) -> Floats:
    """Return the logarithms of the noise, rounded so that equal schedules tie exactly."""
    return np.log(noise).round(6)


def _noise_bands(visits: Visits) -> Ints:
    """Return a code for each person, which those with about equally noisy slopes share."""
    noise = _rounded(visits.noise)
    n_bands = int(np.clip(noise.size // _PEOPLE_PER_BAND, 2, _MAX_BANDS))
    levels, codes = np.unique(noise, return_inverse=True)
    if levels.size <= n_bands:
        return codes
    return np.searchsorted(np.quantile(noise, np.arange(1, n_bands) / n_bands), noise)


def strata_for(visits: Visits, strata: np.ndarray | None) -> Ints:
    """Return the strata for permutations: any that the run has, split into bands of noise."""
    bands = _noise_bands(visits)
    return bands if strata is None else crossed(bands, strata)


def check_overlap(visits: Visits, outcome: Outcome, splitting: Splitting, strata: Ints) -> None:
    """Refuse a permutation test in which few labels can move, so that its p would say nothing."""
    n_movable = 0
    with suppress(InputError):
        n_movable = Shuffler(outcome, splitting, strata).movable
    if n_movable < _MIN_MOVABLE_SHARE * outcome.size:
        raise _refusal(
            visits,
            f"Only {n_movable} of {outcome.size} people can exchange labels with someone who was "
            "followed alike, which is too few for a permutation test.",
            f"Leave out {option('permutations')} and read the confidence intervals",
        )


def _refusal(visits: Visits, problem: str, remedy: str) -> InputError:
    """Return the error for a run that unequal follow-up would mislead."""
    return InputError(
        "The length of follow-up, or the number of visits, differs with the target, and so does "
        f"the noise of the rates. {problem} {remedy}, or keep visits that make follow-up alike, "
        f"with {option('where')} on {visits.change.over}."
    )


def check_model(visits: Visits, is_linear: bool, criterion: str) -> None:
    """Refuse a model that could read the noise of slopes, which follows the target."""
    if not is_linear:
        raise _refusal(
            visits,
            "An RBF kernel would read that noise, even if nothing changed in anyone.",
            "Use a model with the linear kernel",
        )
    if criterion != "balance":
        raise _refusal(
            visits,
            f"With {advice('criterion', criterion)}, even a linear model would read it.",
            f"Use {advice('criterion', 'balance')}",
        )


def follow_up_warnings(visits: Visits, outcome: Outcome, groups: np.ndarray) -> Iterator[str]:
    """Yield a warning if follow-up differs with the target, which can also shift the mean rates."""
    if follows_target(visits, outcome, groups):
        yield (
            "Follow-up differs with the target. Noisier rates alone cannot mislead a linear model, "
            "but change that speeds up or slows down can, as with practice at a test. To see how "
            f"much of the result is follow-up, add {advice('confound', FOLLOW_UP)}."
        )


def check_validation(
    visits: Visits, outcome: Outcome, groups: np.ndarray | None, labelled: Bools, is_linear: bool
) -> None:
    """Refuse to measure an RBF model on new people whose slopes' noise follows their outcome."""
    if not is_linear and follows_target(visits, outcome, groups, labelled):
        raise _refusal(
            visits,
            "The model's RBF kernel reads that noise, so its figures here would mislead.",
            "To score these people without figures, remove the label's column",
        )
