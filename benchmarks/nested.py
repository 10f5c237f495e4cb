"""The time of nested leave-one-out against a loop over libsvm, and on two threads against one.

libsvm is timed at its default tolerance. Its answers are compared at a tight one, untimed.
"""

from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from benchmarks.measure import duration, in_turns, timed
from svmclass import nested_cv
from svmclass.analyses.permutations.null import NullDistribution
from svmclass.analyses.permutations.run import permute
from svmclass.analyses.study import Study
from svmclass.analyses.subjects import StudyInputs
from svmclass.data.features.kernel import Kernel
from svmclass.io.records import save_record
from svmclass.options.catalogue import Options
from svmclass.stats.folds import Splitting
from svmclass.svm.preprocessing.fold import Sample
from tests import thickness
from tests.oracles import reference
from tests.simulators.arrays import cross_validate, rethresholding
from tests.simulators.cohorts import image_gram, labels
from validation.studies.running import print_table

LIBSVM_DEFAULT = 1e-3
TIMED_FOLDS = {34: 34, 200: 6, 1000: 1}
REPEATS = {34: 101, 200: 21, 1000: 3}


def simulated(n):
    """Return the Gram matrix and labels of ``n`` simulated subjects, a third of them positive."""
    y = labels(round(n * 11 / 34), n - round(n * 11 / 34))
    return image_gram(np.random.default_rng(0), y), y


def real(n):
    """Return the Gram matrix and labels of ``n`` (34 or 200) adults from the thickness cohort."""
    X, y = thickness.cohort()
    rows = thickness.draw(np.random.default_rng(0), y, *{34: (11, 23), 200: (50, 150)}[n])
    return thickness.gram_of(X[rows]), y[rows]


def libsvm_loop(gram, y, **options):
    """Time some outer folds of the nested loop over libsvm.

    Returns the seconds scaled up to the whole loop, the indices of the subjects who were left out,
    and their scores at a tight tolerance.
    """
    subjects = np.linspace(0, y.size - 1, TIMED_FOLDS[y.size]).astype(int)
    Cs = reference.default_Cs(reference.kernel_for(gram, np.ones(y.size, bool), **options))
    loop = partial(reference.leave_one_out, gram, y, Cs, subjects, **options)
    seconds, _ = timed(partial(loop, tol=LIBSVM_DEFAULT))
    return seconds * y.size / subjects.size, subjects, [fold.score[0] for fold in loop()]


def against_libsvm(cohort, n, adjusted=False):
    """Return a table row that times svmclass and libsvm on ``cohort(n)``; they must agree."""
    gram, y = cohort(n)
    age = np.random.default_rng(1).normal(size=n) + 0.5 * y if adjusted else None
    if adjusted:
        sample = Sample(gram, design=np.column_stack([np.ones(n), age]))
        analyse = partial(cross_validate, sample, y, rethresholding(), Splitting())
    else:
        analyse = partial(nested_cv, gram, y)
    if n == 34:
        analyse()  # loads the compiled code
    ours, result = timed(analyse, REPEATS[n])
    theirs, subjects, expected = libsvm_loop(gram, y, confounds=age)
    difference = np.abs(result.score[subjects] - expected).max()
    assert difference < 1e-5, difference
    return (
        f"{cohort.__name__}, n = {n:,}{', adjusted' if adjusted else ''}",
        *(
            duration(ours),
            duration(theirs),
            subjects.size,
            f"{theirs / ours:,.0f}",
            f"{difference:.0e}",
        ),
    )


def permutations(gram, y, count, threads):
    """Run ``count`` permutations as the PermutationTest node does, and return their AUCs."""
    with TemporaryDirectory() as name:
        folder, ids = Path(name), np.arange(y.size).astype(str)
        kernel_file = save_record(folder / "kernel.npz", Kernel(ids, gram, {"x": 1.0}, None, {}))
        study = Study("rethreshold", StudyInputs(y.tolist(), kernel_file), Options(jobs=threads))
        return NullDistribution.read(permute(study, 0, count, folder)).figures["auc"]


def on_two_threads(name, work, repeats):
    """Return a table row that times ``work(1)`` and ``work(2)``, which must agree exactly."""
    (one, expected), (two, found) = in_turns(partial(work, 1), partial(work, 2), repeats)
    assert np.array_equal(found, expected)
    return name, duration(one), duration(two), f"{one / two:.2f}"


def thread_rows():
    """Yield table rows of one thread against two, for cross-validation and for permutations."""
    for n, repeats in ((200, 41), (400, 9), (1000, 3)):
        gram, y = simulated(n)
        yield on_two_threads(
            f"nested_cv, n = {n:,}",
            lambda threads, gram=gram, y=y: nested_cv(gram, y, n_jobs=threads).score,
            repeats,
        )
    for n, count in ((34, 999), (70, 200), (200, 20)):
        work = partial(permutations, *simulated(n), count)
        yield on_two_threads(f"{count} permutations, n = {n}", work, 5)


def main():
    """Run the benchmark and print its results in Markdown."""
    cases = [(simulated, 34), (real, 34), (simulated, 200), (real, 200), (simulated, 1000)]
    cases += [(simulated, 34, True), (simulated, 200, True)]
    print_table(
        ["Cohort", "svmclass", "libsvm loop", "Folds timed", "Times as fast", "Largest difference"],
        (against_libsvm(*case) for case in cases),
    )
    print_table(["Work", "One thread", "Two threads", "Times as fast"], thread_rows())
    ours, _ = timed(partial(permutations, *real(34), 999, 1), 5)
    theirs = libsvm_loop(*real(34))[0]
    print(
        f"\n999 permutations, real, n = 34: {duration(ours)}, or {ours / theirs:.2f} libsvm loops"
    )
