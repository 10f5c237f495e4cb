"""Censored follow-up: the risk of an event by a horizon, censoring weights and concordance."""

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
    clopper_pearson,
    larger_variance,
)
from svmclass.stats.metrics.pairs import auc_estimate, wins

# How a subject's follow-up ended. A competing event, such as death, rules the event out.
CENSORED = 0
EVENT = 1
COMPETING = 2
# Censoring at a site that is less likely than this means that its follow-up was cut short.
_BY_CHANCE = 0.001


@dataclass(frozen=True)
class Histories:
    """The subjects' follow-up for a time-to-event outcome: when each one's ended, and how.

    Attributes
    ----------
    times : array of shape (n_subjects,)
        When follow-up ended, in the units of ``horizon``.
    endings : int array of shape (n_subjects,)
        `CENSORED`, `EVENT` or `COMPETING`.
    horizon : float
        The time by which the event must occur for a subject to be positive.
    sites : int array of shape (n_subjects,) or None
        If given, censoring is estimated within sites, since one that joined later has shorter
        follow-up, and may have another risk too.
    """

    times: Floats
    endings: Ints
    horizon: float
    sites: Ints | None = None

    def take(self, subjects: Bools | Ints) -> Self:
        """Return the follow-up of the subjects in a mask or an index array."""
        sites = None if self.sites is None else self.sites[subjects]
        return type(self)(self.times[subjects], self.endings[subjects], self.horizon, sites)

    def _by_site(self) -> dict[int, tuple[Bools, Self]]:
        """Return for each site a mask of its subjects, and their follow-up."""
        assert self.sites is not None
        members = {int(site): self.sites == site for site in np.unique(self.sites)}
        without_sites = replace(self, sites=None)
        return {site: (at_site, without_sites.take(at_site)) for site, at_site in members.items()}

    @cached_property
    def _strata(self) -> list[tuple[Bools, Self]]:
        """The mask and follow-up of each set of subjects whose censoring is estimated apart.

        A site where nobody reached the horizon cannot stand for its own censored subjects, so it
        joins the largest site that can.
        """
        without_sites = replace(self, sites=None)
        sites = [] if self.sites is None else self._by_site().values()
        strata = sorted(
            (at_site for at_site, histories in sites if histories.reaches_horizon), key=np.sum
        )
        if len(strata) < 2:
            return [(np.ones(self.times.size, bool), without_sites)]
        strata[-1] = ~np.any(strata[:-1], axis=0)
        return [(at_site, without_sites.take(at_site)) for at_site in strata]

    def sites_cut_short(self) -> list[int]:
        """Return the sites where nobody reached the horizon, and chance cannot explain that."""
        if self.sites is None or not self.reaches_horizon:
            return []
        chance_of_censoring = 1 - 1 / self._unstratified_weights().max()
        return [
            site
            for site, (_, histories) in self._by_site().items()
            if not histories.reaches_horizon
            and chance_of_censoring ** (~histories.known).sum() < _BY_CHANCE
        ]

    @property
    def positive(self) -> Bools:
        """A mask of the subjects who had the event by the horizon."""
        return np.asarray((self.endings == EVENT) & (self.times <= self.horizon))

    @property
    def known(self) -> Bools:
        """A mask of the subjects with a known outcome: all not censored before the horizon."""
        return np.asarray((self.endings != CENSORED) | (self.times >= self.horizon))

    @property
    def reaches_horizon(self) -> bool:
        """Whether the risk by the horizon can be estimated.

        It can if the subjects who were followed longest have a known outcome.
        """
        return bool(self.times.size and self.known[self.times == self.times.max()].all())

    def _counts(self, chosen: Bools) -> tuple[Ints, Floats, Floats]:
        """Tabulate the follow-up by its distinct times.

        Return each subject's index among those times, the number at risk at each time, and the
        number of ``chosen`` subjects whose follow-up ended then.
        """
        place = np.unique(self.times, return_inverse=True)[1]
        followed = np.bincount(place)[::-1].cumsum()[::-1] * 1.0
        return place, followed, np.bincount(place, chosen) * 1.0

    @cached_property
    def weights(self) -> Floats:
        """Each subject's inverse probability of censoring weight, or 0 if censored too early.

        It is one over the Kaplan-Meier chance of staying uncensored until the outcome was known. At
        a tied time, events come first. So the weights sum to the number of subjects, and the
        weighted share of positives is the Kaplan-Meier risk, or Aalen and Johansen's.
        """
        weights = np.empty(self.times.size)
        for members, histories in self._strata:
            weights[members] = histories._unstratified_weights()
        return weights

    def _unstratified_weights(self) -> Floats:
        """Return the censoring weights from one Kaplan-Meier curve, ignoring any sites."""
        place, followed, lost = self._counts(~self.known)
        could_be_lost = followed - np.bincount(place, self.endings != CENSORED)
        staying = np.cumprod(1 - lost / np.maximum(could_be_lost, 1))
        return np.asarray(self.known / np.append(1.0, staying)[place])

    def risk(self, sampling: Sampling) -> Estimate:
        """Return the cumulative risk of the event by the horizon, with a 95% interval.

        The interval is formed on the log-log scale of survival. Without competing events, sites or
        groups, the variance is Greenwood's.
        """
        if not self.reaches_horizon:
            return UNDEFINED
        value = float(self.weights @ self.positive / self.times.size)
        if not 1e-12 < value < 1 - 1e-12:
            return clopper_pearson(round(value) * self.known.sum(), self.known.sum())
        influence = np.empty(self.times.size)
        for members, histories in self._strata:
            stratum_risk = np.average(histories.positive, weights=histories._unstratified_weights())
            influence[members] = histories._influence_on_risk() * members.mean()
            influence[members] += (stratum_risk - value) / members.size
        resampled = sampling.totals(influence * influence.size, np.ones(influence.size))
        error = np.sqrt(larger_variance(float(influence @ influence), resampled))
        stretch = np.exp(Z * error / ((1 - value) * -np.log(1 - value)))
        return Estimate(value, 1 - (1 - value) ** (1 / stretch), 1 - (1 - value) ** stretch)

    def _influence_on_risk(self) -> Floats:
        """Return each subject's contribution to the error of the Aalen-Johansen estimate."""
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
        """Return Harrell's C of scores (n_repeats, n_subjects), over the whole of the follow-up.

        It is the share of pairs in which the one with the earlier event has the higher score. A
        subject with a competing event never has the event, and so outlasts everyone. Given
        ``sites``, only pairs within a site count.
        """
        size = self.times.size
        cases = np.flatnonzero(self.endings == EVENT)
        times = np.where(self.endings == COMPETING, np.inf, self.times)

        def comparable(rows: slice) -> Floats:
            case = cases[rows, None]
            outlasts = (times > times[case]) | ((times == times[case]) & (self.endings == CENSORED))
            return np.asarray(outlasts * (1.0 if sites is None else sites[case] == sites))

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
            [np.bincount(subject, side) * 1.0 for side in pairs.class_weights],
            pairs.resampled(None if draws is None else draws[:, subject]),
            sampling,
            variance=float(deviations @ deviations) * size / (size - 1),
        )
