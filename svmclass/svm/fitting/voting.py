"""Multiclass prediction by one-versus-one voting: a decision for each pair of classes."""

from dataclasses import dataclass
from itertools import combinations
from math import isqrt

import numpy as np
from typing_extensions import override

from svmclass.arrays import Floats
from svmclass.svm.fitting.rule import Rule, Scores
from svmclass.svm.fitting.threshold import snap
from svmclass.svm.kernels.expansion import Points


def pairs_of(classes: int) -> list[tuple[int, int]]:
    """Return every pair of class codes, (0, 1), (0, 2), ..., given the number of classes.

    This is the order of a multiclass score's last axis. Above zero is the second class of the pair.
    """
    return list(combinations(range(classes), 2))


def class_scores(by_pair: Floats) -> Floats:
    """Turn pairwise scores (..., n_pairs) into a score for each class (..., n_classes).

    A class gets its number of votes, plus less than a third of a vote from its summed scores, which
    breaks ties.
    """
    classes = isqrt(2 * by_pair.shape[-1]) + 1
    first, second = np.eye(classes)[np.transpose(pairs_of(classes))]
    votes = (by_pair > 0) @ second + (by_pair <= 0) @ first
    summed = by_pair @ (second - first)
    scores: Floats = votes + summed / (3 * (np.abs(summed) + 1))
    return scores


@dataclass(frozen=True)
class VotingRule(Rule):
    """A multiclass model with one decision function for each pair of classes.

    Each function already has its threshold subtracted. The scores have shape (n_subjects, n_pairs).
    """

    @override
    def apply(self, new: Points) -> Scores:
        return Scores(snap(self.decisions(new).T, self.tie))
