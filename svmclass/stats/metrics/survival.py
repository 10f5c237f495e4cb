"""An event by some horizon, where follow-up ends early for some subjects."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from svmclass.arrays import Bools, Floats, Ints
from svmclass.stats.metrics.intervals import (
    UNDEFINED,
    Estimate,
    Sampling,
    Z,
    exact,
    larger_variance,
)
from svmclass.stats.metrics.pairs import auc_estimate, wins

# How a subject's follow-up ended. A competing event, such as death, rules the event out.
CENSORED, EVENT, COMPETING = 0, 1, 2
_BY_CHANCE = 0.001


@dataclass(frozen=True)
class Histories:
    """When each subject's follow-up ended, and how: `CENSORED`, `EVENT` or `COMPETING`.

    Given each subject's site, censoring is estimated within sites, since one that joined later has
    shorter follow-up, and may have another risk too.
    """

    times: Floats
    endings: Ints
    horizon: float
    sites: Ints | None = None

    def take(self, subjects: Bools | Ints) -> Self:
        """The histories of some of the subjects."""
        sites = None if self.sites is None else self.sites[subjects]
        return type(self)(self.times[subjects], self.endings[subjects], self.horizon, sites)

    def _by_site(self) -> dict[int, tuple[Bools, Self]]:
        """Each site's members, and their histories."""
        assert self.sites is not None
        members = {int(site): self.sites == site for site in np.unique(self.sites)}
        whole = replace(self, sites=None)
        return {site: (here, whole.take(here)) for site, here in members.items()}

    @cached_property
    def _strata(self) -> list[tuple[Bools, Self]]:
        """The sets of subjects that each have their own censoring, and their histories.

        A site where nobody reached the horizon cannot stand for its own censored subjects, so it
        joins the largest site that can.
        """
        whole = replace(self, sites=None)
        sites = [] if self.sites is None else self._by_site().values()
        strata = sorted((here for here, own in sites if own.reaches_horizon), key=np.sum)
        if len(strata) < 2:
            return [(np.ones(self.times.size, bool), whole)]
        strata[-1] = ~np.any(strata[:-1], axis=0)
        return [(here, whole.take(here)) for here in strata]

    def sites_cut_short(self) -> list[int]:
        """The sites where nobody reached the horizon, and too many were censored for chance."""
        if self.sites is None or not self.reaches_horizon:
            return []
        chance_of_censoring = 1 - 1 / self._own_weights().max()
        return [
            site
            for site, (_, own) in self._by_site().items()
            if not own.reaches_horizon and chance_of_censoring ** (~own.known).sum() < _BY_CHANCE
        ]

    @property
    def positive(self) -> Bools:
        """Who had the event by the horizon."""
        return np.asarray((self.endings == EVENT) & (self.times <= self.horizon))

    @property
    def known(self) -> Bools:
        """Whose outcome at the horizon is known: all but those censored before it."""
        return np.asarray((self.endings != CENSORED) | (self.times >= self.horizon))

    @property
    def reaches_horizon(self) -> bool:
        """Whether the risk by the horizon can be estimated: the last to be followed are known."""
        return bool(self.times.size and self.known[self.times == self.times.max()].all())

    def _counts(self, chosen: Bools) -> tuple[Ints, Floats, Floats]:
        """Each subject's place among the times; at each, the number followed and the ``chosen``."""
        place = np.unique(self.times, return_inverse=True)[1]
        followed = np.bincount(place)[::-1].cumsum()[::-1] * 1.0
        return place, followed, np.bincount(place, chosen) * 1.0

    @cached_property
    def weights(self) -> Floats:
        """How many subjects each one stands for: zero if censored before the horizon.

        It is one over the Kaplan-Meier chance of staying uncensored until the outcome was known.
        At a tied time, events come first. So the weights sum to the number of subjects, and the
        weighted share of positives is the Kaplan-Meier risk, or Aalen and Johansen's.
        """
        weights = np.empty(self.times.size)
        for members, own in self._strata:
            weights[members] = own._own_weights()
        return weights

    def _own_weights(self) -> Floats:
        place, followed, lost = self._counts(~self.known)
        could_be_lost = followed - np.bincount(place, self.endings != CENSORED)
        staying = np.cumprod(1 - lost / np.maximum(could_be_lost, 1))
        return np.asarray(self.known / np.append(1.0, staying)[place])

    def risk(self, sampling: Sampling) -> Estimate:
        """The risk by the horizon, with its interval formed on the log-log scale of survival.

        Without competing events, sites or groups, the variance is Greenwood's.
        """
        if not self.reaches_horizon:
            return UNDEFINED
        value = float(self.weights @ self.positive / self.times.size)
        if not 1e-12 < value < 1 - 1e-12:
            return exact(round(value) * self.known.sum(), self.known.sum())
        influence = np.empty(self.times.size)
        for members, own in self._strata:
            own_risk = np.average(own.positive, weights=own._own_weights())
            influence[members] = own._influence_on_risk() * members.mean()
            influence[members] += (own_risk - value) / members.size
        resampled = sampling.totals(influence * influence.size, np.ones(influence.size))
        error = np.sqrt(larger_variance(float(influence @ influence), resampled))
        stretch = np.exp(Z * error / ((1 - value) * -np.log(1 - value)))
        return Estimate(value, 1 - (1 - value) ** (1 / stretch), 1 - (1 - value) ** stretch)

    def _influence_on_risk(self) -> Floats:
        """What each subject adds to the error of Aalen and Johansen's estimate."""
        ended = (self.endings != CENSORED) & (self.times <= self.horizon)
        place, followed, events = self._counts(self.positive)
        hazard = np.bincount(place, ended) / followed
        survival_before = np.append(1.0, np.cumprod(1 - hazard)[:-1])
        steps = survival_before * events / followed
        # An event raises the risk at its own time. Any ending lowers the risk that comes later.
        gain = survival_before / followed
        loss = (steps.sum() - steps.cumsum()) / np.maximum(followed * (1 - hazard), 1)
        expected = np.cumsum(gain * events / followed - loss * hazard)
        return np.asarray(gain[place] * self.positive - loss[place] * ended - expected[place])

    def concordance(self, scores: Floats, sampling: Sampling, sites: Ints | None) -> Estimate:
        """Harrell's C of scores (repeats, n), over the whole of the follow-up.

        It is the share of pairs in which the one with the earlier event has the higher score.
        A subject with a competing event never has the event, and so outlasts everyone.
        """
        size = self.times.size
        cases = np.flatnonzero(self.endings == EVENT)
        times = np.where(self.endings == COMPETING, np.inf, self.times)

        def comparable(rows: slice) -> Floats:
            own = cases[rows, None]
            outlasts = (times > times[own]) | ((times == times[own]) & (self.endings == CENSORED))
            return np.asarray(outlasts * (1.0 if sites is None else sites[own] == sites))

        # A subject with the event is on both sides of the table of pairs.
        subject = np.append(cases, np.arange(size))
        pairs = wins(np.arange(subject.size) < cases.size, scores[:, subject], comparable)
        if np.isnan(pairs.value):
            return UNDEFINED
        deviations = np.bincount(subject, pairs.deviations) * 1.0
        draws = sampling.resamples
        return auc_estimate(
            pairs.value,
            deviations,
            [np.bincount(subject, side) * 1.0 for side in pairs.sides],
            pairs.resampled(None if draws is None else draws[:, subject]),
            sampling,
            variance=float(deviations @ deviations) * size / (size - 1),
        )
