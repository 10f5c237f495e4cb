"""Deciding from many cohorts whether a check is out of bounds, allowing for the number of cells.

A *cell* is one check in one row, or in all the rows together.
"""

import math
from collections import defaultdict
from dataclasses import dataclass

import numpy as np
from scipy import stats

from validation.checks import bounds_of

# The chance that a family of cells fails although every one of them is within its bounds.
FALSE_ALARM = 0.01
ALL_ROWS = 0  # in place of a row's number


@dataclass(frozen=True)
class Cell:
    """A check's readings in one row, a number for each cohort."""

    row: int
    check: str
    readings: tuple[float, ...]

    @property
    def bounds(self):
        """The range in which the true mean must lie."""
        return bounds_of(self.check)

    @property
    def mean(self):
        """The mean over the cohorts, which for a rate is their share."""
        return float(np.mean(self.readings))

    @property
    def is_outside(self):
        """Whether the mean is out of bounds, which with few cohorts it often is by chance."""
        return not self.bounds.low <= self.mean <= self.bounds.high

    @property
    def p(self):
        """The one-sided p-value of the mean, if the true mean were at the nearer bound."""
        count = len(self.readings)
        bounds = self.bounds
        if bounds.is_rate:
            hits = round(sum(self.readings))
            if bounds.high < math.inf:
                return float(stats.binom.sf(hits - 1, count, bounds.high))
            return float(stats.binom.cdf(hits, count, bounds.low))
        if count < 3:
            return 1.0
        excess = max(self.mean - bounds.high, bounds.low - self.mean)
        error = np.std(self.readings, ddof=1) / math.sqrt(count)
        if error == 0:
            return 0.0 if excess > 0 else 1.0
        return float(stats.t.sf(excess / error, count - 1))


def cells_of(outcomes):
    """Gather (row number, line of the results file) pairs into a cell for each row and check."""
    readings = defaultdict(list)
    for row, outcome in outcomes:
        for check, number in outcome["readings"].items():
            readings[row, check].append(number)
    return [Cell(row, check, tuple(numbers)) for (row, check), numbers in sorted(readings.items())]


def pooled(cells):
    """Join each check's cells over the rows, which shows a small fault that many of them share."""
    readings = defaultdict(tuple)
    for cell in cells:
        readings[cell.check] += cell.readings
    return [Cell(ALL_ROWS, check, numbers) for check, numbers in sorted(readings.items())]


def failures(cells):
    """Return the cells of a family that are out of bounds, by Bonferroni's correction."""
    return [cell for cell in cells if cell.p < FALSE_ALARM / len(cells)]


def suspects(cells):
    """Return the cells whose means are out of bounds, the least likely by chance first."""
    return sorted((cell for cell in cells if cell.is_outside), key=lambda cell: cell.p)
