"""The compiled search for the best decision threshold in each of many rows of scores.

Consecutive rows are much alike, so each is sorted starting from the order of the row before.
"""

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
    """Find the best threshold for each row of scores, midway between two consecutive scores.

    Parameters
    ----------
    scores : array of shape (n_candidates, n_rows, n)
    positive : bool array of shape (n,)
        The subjects of the positive class.
    ignored : bool array of shape (n_rows, n)
        The subjects that each row may not use.
    ties : array of shape (n_candidates,)
        No threshold is put between scores that differ by this much or less.
    balances : bool
        Whether to bring sensitivity and specificity as near as possible, or else to maximise their
        sum. The other criterion breaks ties.
    prices : array of shape (2,) or (0,)
        The costs of a false positive and a false negative. If they are given, the total costs of
        the two kinds of error are balanced or minimised in place of the two rates.
    order : int array of shape (n,)
        The indices that sort ``scores[0, 0]``. It is overwritten.
    threshold : array of shape (n_candidates, n_rows)
        Filled with the thresholds, or 0 where all the scores tie.
    merit : int array of shape (n_candidates, n_rows)
        Filled with the balanced accuracy times ``2 * positives * negatives``, or -1 where all the
        scores tie.
    """
    for candidate in range(scores.shape[0]):
        for row in range(scores.shape[1]):
            values = scores[candidate, row]
            _insertion_sort(values, order)
            threshold[candidate, row], merit[candidate, row] = _best_cut(
                values, order, positive, ignored[row], ties[candidate], balances, prices
            )


@helper
def _insertion_sort(values: Floats, order: Ints) -> None:
    """Rearrange the indices ``order`` to sort ``values``, which is quick if they nearly do."""
    for end in range(1, order.size):
        subject = order[end]
        place = end
        while place and values[order[place - 1]] > values[subject]:
            order[place] = order[place - 1]
            place -= 1
        order[place] = subject


@helper
def _best_cut(
    values: Floats,
    order: Ints,
    positive: Bools,
    ignored: Bools,
    tie: float,
    balances: bool,
    prices: Floats,
) -> tuple[float, int]:
    """Return the best threshold for one row of scores, and its balanced accuracy as an integer.

    ``order`` sorts the scores, ``values`` (n,). `cut_rows` describes the rest, and the results.
    """
    positives = negatives = 0
    for k in range(order.size):
        positives += positive[k] & ~ignored[k]
        negatives += ~positive[k] & ~ignored[k]
    threshold = 0.0
    merit = -1
    min_cost = np.inf
    min_tie_break = np.inf
    false_negatives = 0
    true_negatives = 0
    previous = np.inf
    for k in order:
        if ignored[k]:
            continue
        if values[k] - previous > tie:
            # Both rates are multiplied by positives * negatives, so that they compare exactly.
            sensitivity = (positives - false_negatives) * negatives
            specificity = true_negatives * positives
            imbalance = float(abs(sensitivity - specificity))
            loss = -float(sensitivity + specificity)
            if prices.size:
                cost_of_alarms = prices[0] * (negatives - true_negatives)
                cost_of_misses = prices[1] * false_negatives
                imbalance = abs(cost_of_alarms - cost_of_misses)
                loss = cost_of_alarms + cost_of_misses
            if balances:
                cost = imbalance
                tie_break = loss
            else:
                cost = loss
                tie_break = imbalance
            if prices.size:
                cost += 1e-9 * tie_break  # Otherwise rounding would break the ties.
            if cost < min_cost or (cost == min_cost and tie_break < min_tie_break):
                min_cost = cost
                min_tie_break = tie_break
                threshold = (previous + values[k]) / 2
                merit = sensitivity + specificity
            if balances and specificity > sensitivity and not prices.size:
                break  # The imbalance only grows from here.
        false_negatives += positive[k]
        true_negatives += not positive[k]
        previous = values[k]
    return threshold, merit
