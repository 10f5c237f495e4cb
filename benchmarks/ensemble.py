"""The time of span tuning against a grid search, and of forward ranking against scikit-learn's.

``python -m validation.studies tuning`` gives the accuracy of the same fits.
"""

from functools import partial

import numpy as np

from benchmarks.measure import duration, timed
from validation.studies.running import print_table
from validation.studies.tuning import PICKS, real_tables, selection_tasks, splits, tuned_models


def tuning_row(name, X, y):
    """Return a table row with the median time to tune and fit each model on 48 v 48 subjects."""
    seconds = [
        [timed(partial(model.fit, *training))[0] for model in tuned_models()]
        for training, _ in splits(X, y)
    ]
    span, grid = np.median(seconds, axis=0)
    return name, duration(span), duration(grid), f"{grid / span:.0f}"


def ranking_row():
    """Return a table row with each selector's time to cross-validate one set of columns."""
    (ranker, X, y), (peer, peer_X, peer_y) = selection_tasks()
    seconds = timed(partial(ranker.fit, X, y), 3)[0] / ranker.n_candidates_
    peer_candidates = sum(X.shape[1] - picked for picked in range(PICKS))
    peer_seconds = timed(partial(peer.fit, peer_X, peer_y))[0] / peer_candidates
    return duration(seconds), duration(peer_seconds), f"{peer_seconds / seconds:.0f}"


def main():
    """Run the benchmark and print its results in Markdown."""
    print_table(
        ["96 x 4", "SpanSVC", "Grid search", "Times as fast"],
        (tuning_row(*table) for table in real_tables()),
    )
    print_table(["ForwardRanker, a candidate", "scikit-learn", "Times as fast"], [ranking_row()])
