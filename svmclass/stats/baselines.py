"""Simple rivals to the SVM, on the same folds."""

from typing import Any

import numpy as np

from svmclass.stats.folds import Split, Splitting, pooled, scores_by_repeat
from svmclass.stats.outcome import Outcome
from svmclass.svm.fitting.rule import Scores
from svmclass.svm.fitting.subsets import numbered
from svmclass.svm.preprocessing.fold import Fold, Sample


def cross_validate_baseline(
    sample: Sample, outcome: Outcome, splitting: Splitting, criterion: str, threads: int = 1
) -> Scores:
    """The target's own simple model of the sample's columns, (repeats, n)."""
    blocks = numbered(splitting.groups, outcome.size)

    def score(split: Split) -> dict[str, Any]:
        training = split.training & outcome.known
        seed = splitting.seed + split.repeat
        everyone = Fold(sample.known_to(training), training).points()
        scores = outcome.take(training).baseline_scores(
            everyone, training, blocks[training], criterion, seed
        )
        return scores.at(np.flatnonzero(split.held_out)).columns()

    return scores_by_repeat(
        pooled(splitting.splits(outcome), outcome, score, threads), outcome.scored
    )
