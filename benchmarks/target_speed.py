"""The time of nested leave-one-out for multiclass and regression, against scikit-learn loops.

Some of a loop's outer folds are timed and scaled up. svmclass's time is a median of several runs.
"""

from functools import partial

import numpy as np

from benchmarks.measure import duration, timed
from benchmarks.nested import LIBSVM_DEFAULT
from svmclass import nested_cv
from svmclass.svm.preprocessing.fold import Sample
from tests.oracles import reference
from tests.simulators.arrays import of_classes, of_number
from tests.simulators.cohorts import image_gram
from validation.studies.running import print_table

REPEATS = 21


def _row(name, analyse, fold, subjects, n):
    """Return a table row that times svmclass's ``analyse()`` against a loop over ``fold``.

    ``fold(held_out, tol)`` scores one left-out subject with scikit-learn. It is timed on the
    indices ``subjects``, and scaled up to all ``n``.
    """
    analyse()
    ours, found = timed(analyse, REPEATS)
    held_out = np.arange(n) == np.array(subjects)[:, None]
    theirs = timed(lambda: [fold(one, LIBSVM_DEFAULT) for one in held_out])[0] * n / len(subjects)
    difference = max(np.abs(found[one] - fold(one, reference.TIGHT)).max() for one in held_out)
    return (
        name,
        duration(ours),
        duration(theirs),
        len(subjects),
        f"{theirs / ours:,.0f}",
        f"{difference:.0e}",
    )


def _classes(sizes, folds):
    """Return the table row for classes of these sizes, timing so many of the loop's folds."""
    y = np.repeat(np.arange(len(sizes)), sizes)
    gram, (n, subjects) = image_gram(np.random.default_rng(0), y / 2), _timed_folds(y, folds)
    method, problem = of_classes(Sample(gram), y)

    def analyse():
        if len(sizes) == 2:
            return nested_cv(gram, y).score[:, None]
        return method.cross_validate(problem).score

    def fold(held_out, tol):
        return reference.pair_scores(gram, y, held_out, tol=tol)[0]

    return _row(" v ".join(map(str, sizes)), analyse, fold, subjects, n)


def _timed_folds(y, count):
    """Return the number of subjects, and the indices of ``count`` evenly spaced ones."""
    return y.size, np.linspace(0, y.size - 1, count).astype(int)


def _number(n, folds):
    """Return the table row for regression on ``n`` subjects, timing so many of the loop's folds."""
    rng = np.random.default_rng(0)
    gram = image_gram(rng, y := rng.normal(size=n))
    Cs = 4.0 ** np.arange(-4, 6) / reference.power_of_two(gram.diagonal().mean())
    method, problem = of_number(Sample(gram), y)
    ridge = partial(reference.ridge_fold, gram, y)
    return _row(
        f"a number, n = {n}",
        lambda: method.cross_validate(problem).predicted,
        lambda held_out, _: ridge(held_out, Cs)["predicted"],
        *_timed_folds(y, folds)[::-1],
    )


def main():
    """Run the benchmark and print its results in Markdown."""
    sizes = (((33, 14), 12), ((24, 14, 9), 12), ((140, 60), 4), ((102, 60, 38), 4))
    print_table(
        ["Simulated", "svmclass", "Loop", "Folds timed", "Times as fast", "Largest difference"],
        [*(_classes(*case) for case in sizes), _number(34, 12), _number(200, 4)],
    )
