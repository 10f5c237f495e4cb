"""Simple rivals to the SVM, on the same folds."""

from typing import Any

import numpy as np

from svmclass.evaluation.folds import Split, Splitting, pooled, scores_by_repeat
from svmclass.kernels.fold import Fold, Sample
from svmclass.selection.rule import Scores
from svmclass.selection.subsets import numbered
from svmclass.targets import Target


def cross_validate_baseline(
    sample: Sample, target: Target, splitting: Splitting, criterion: str, threads: int = 1
) -> Scores:
    """The target's own simple model of the sample's columns, (repeats, n)."""
    blocks = numbered(splitting.groups, target.size)

    def score(split: Split) -> dict[str, Any]:
        training = split.training & target.known
        seed = splitting.seed + split.repeat
        everyone = Fold(sample.known_to(training), training).points()
        scores = target.take(training).simply_fitted(
            everyone, training, blocks[training], criterion, seed
        )
        return scores.at(np.flatnonzero(split.held_out)).columns()

    return scores_by_repeat(pooled(splitting.splits(target), target, score, threads), target.scored)
