"""The curves that the figures draw. Scores and risks are (repeats, n) unless said otherwise."""

import numpy as np

from svmclass.arrays import Bools, Floats


def share_above(scores: Floats, cuts: Floats) -> Floats:
    """For each cut, the share of scores above it: the mean over repeats."""
    ranked = np.sort(scores, axis=None)
    return 1 - np.searchsorted(ranked, cuts, side="right") / ranked.size


def roc(positive: Bools, scores: Floats) -> tuple[Floats, Floats]:
    """False and true positive rates of one repeat, from (0, 0) to (1, 1). Ties make a diagonal."""
    cuts = np.append(np.unique(scores)[::-1], -np.inf)
    return share_above(scores[~positive], cuts), share_above(scores[positive], cuts)


def most_accurate_point(positive: Bools, scores: Floats) -> tuple[float, float]:
    """The point of one repeat's ROC that hindsight would pick; of equals, the most balanced."""
    false, true = roc(positive, scores)
    correct = np.rint(true * positive.sum() + (1 - false) * (~positive).sum())
    best = np.lexsort((np.abs(true + false - 1), -correct))[0]
    return float(false[best]), float(true[best])


def rates_by_cut(positive: Bools, scores: Floats, cuts: Floats) -> dict[str, Floats]:
    """Sensitivity, specificity and accuracy at each cut."""
    sensitivity = share_above(scores[:, positive], cuts)
    specificity = 1 - share_above(scores[:, ~positive], cuts)
    accuracy = sensitivity * positive.mean() + specificity * (1 - positive.mean())
    return {"Sensitivity": sensitivity, "Specificity": specificity, "Accuracy": accuracy}
