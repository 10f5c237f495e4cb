"""Cross-validation of a simple baseline model, on the same folds as the SVM."""

from typing import Any

import numpy as np

from svmclass.stats.folds import Split, Splitting, score_folds, scores_by_repeat
from svmclass.stats.outcome import Outcome
from svmclass.svm.fitting.rule import Scores
from svmclass.svm.fitting.subsets import numbered
from svmclass.svm.preprocessing.fold import Fold, Sample


def cross_validate_baseline(
    sample: Sample, outcome: Outcome, splitting: Splitting, criterion: str, threads: int = 1
) -> Scores:
    """Return the held-out scores of a logistic or linear regression on a sample's features.

    Parameters
    ----------
    sample : Sample
        The baseline's features, usually a few table columns.
    outcome : Outcome
        The subjects' values. Its `baseline_scores` decides which model is fitted.
    splitting : Splitting
        The outer folds.
    criterion : str
        How a classifier's threshold is chosen.
    threads : int
        How many folds are fitted at once.

    Returns
    -------
    Scores
        Arrays of shape (n_repeats, n_subjects).
    """
    group_ids = numbered(splitting.groups, outcome.size)

    def score(split: Split) -> dict[str, Any]:
        training = split.training & outcome.known
        seed = splitting.seed + split.repeat
        points = Fold(sample.prepared_for(training), training).points()
        scores = outcome.take(training).baseline_scores(
            points, training, group_ids[training], criterion, seed
        )
        return scores.at(np.flatnonzero(split.held_out)).columns()

    columns = score_folds(splitting.splits(outcome), outcome, score, threads)
    return scores_by_repeat(columns, outcome.scored)
