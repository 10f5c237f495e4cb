"""Several classes: a decision for each pair of them, and a vote."""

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
    """In the order of a score's last axis. Above zero is the second of the pair."""
    return list(combinations(range(classes), 2))


def class_scores(by_pair: Floats) -> Floats:
    """Each class's votes, and less than a third of a vote for its summed scores, to break ties."""
    classes = isqrt(2 * by_pair.shape[-1]) + 1
    first, second = np.eye(classes)[np.transpose(pairs_of(classes))]
    votes, summed = (by_pair > 0) @ second + (by_pair <= 0) @ first, by_pair @ (second - first)
    scores: Floats = votes + summed / (3 * (np.abs(summed) + 1))
    return scores


@dataclass(frozen=True)
class VotingRule(Rule):
    """A function for each pair, with its threshold already taken off."""

    @override
    def apply(self, new: Points) -> Scores:
        """(subjects, pairs)."""
        return Scores(snap(self.decisions(new).T, self.tie))
