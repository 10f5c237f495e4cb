"""The best cut of each row of scores. Rows are much alike, so each is sorted from the last."""

import numpy as np

from svmclass.arrays import Bools, Floats, Ints
from svmclass.svm.solvers.jit import compiled, helper


@compiled
def cut_rows(
    scores: Floats,
    positive: Bools,
    ignored: Bools,
    ties: Floats,
    balances: bool,
    prices: Floats,
    order: Ints,
    threshold: Floats,
    merit: Ints,
) -> None:
    """Fill ``threshold`` and ``merit`` (candidates, rows). ``order`` sorts the very first row."""
    for candidate in range(scores.shape[0]):
        for row in range(scores.shape[1]):
            values = scores[candidate, row]
            _resort(values, order)
            threshold[candidate, row], merit[candidate, row] = _cut(
                values, order, positive, ignored[row], ties[candidate], balances, prices
            )


@helper
def _resort(values: Floats, order: Ints) -> None:
    for end in range(1, order.size):
        subject, place = order[end], end
        while place and values[order[place - 1]] > values[subject]:
            order[place] = order[place - 1]
            place -= 1
        order[place] = subject


@helper
def _cut(
    values: Floats,
    order: Ints,
    positive: Bools,
    ignored: Bools,
    tie: float,
    balances: bool,
    prices: Floats,
) -> tuple[float, int]:
    positives = negatives = 0
    for k in range(order.size):
        positives += positive[k] & ~ignored[k]
        negatives += ~positive[k] & ~ignored[k]
    threshold, merit, least, least_second = 0.0, -1, np.inf, np.inf
    missed, cleared, previous = 0, 0, np.inf
    for k in order:
        if ignored[k]:
            continue
        if values[k] - previous > tie:
            sensitivity, specificity = (positives - missed) * negatives, cleared * positives
            gap, loss = float(abs(sensitivity - specificity)), -float(sensitivity + specificity)
            if prices.size:
                alarms, misses = prices[0] * (negatives - cleared), prices[1] * missed
                gap, loss = abs(alarms - misses), alarms + misses
            cost, second = (gap, loss) if balances else (loss, gap)
            if prices.size:  # so that rounding breaks no tie
                cost += 1e-9 * second
            if cost < least or (cost == least and second < least_second):
                least, least_second = cost, second
                threshold, merit = (previous + values[k]) / 2, sensitivity + specificity
            if balances and specificity > sensitivity and not prices.size:
                break  # the gap only widens from here
        missed, cleared, previous = missed + positive[k], cleared + (not positive[k]), values[k]
    return threshold, merit
