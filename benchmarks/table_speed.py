"""The time of whole commands on tables against scikit-learn, with start-up but no report."""

from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from sklearn.preprocessing import StandardScaler

from benchmarks.measure import duration, in_turns, python, timed
from tests.oracles import reference
from tests.real_data import hypothyroidism
from tests.simulators.cohorts import correlated_table, saved
from validation.studies.running import print_table

TIMED_FOLDS, REPEATS = 4, 5


def command(path, *options, method="rethreshold"):
    """Return a function that runs an svmclass command on a table, in a fresh process."""
    label = ("--target", "y") if method == "regress" else ("--label", "y", "--positive", 1)
    return partial(
        python,
        *("-m", "svmclass", method, path, *label, "--columns", "x*"),
        *("--out", path.parent / "out", "--overwrite", "--quiet", *options),
    )


def libsvm_fold(X, y, subject, tol):
    """Return one left-out subject's score from the nested loop over libsvm, on scaled columns."""
    held_out = np.arange(y.size) == subject
    scaled = StandardScaler().fit(X[~held_out]).transform(X)
    gram = scaled @ scaled.T
    Cs = reference.default_Cs(gram[np.ix_(~held_out, ~held_out)])
    return reference.outer_fold(gram, y, held_out, Cs, tol=tol, balanced=True).score[0]


def _row(name, ours, theirs):
    return name, duration(ours), duration(theirs), f"{theirs / ours:.3g}"


def leave_one_out_row(folder, columns):
    """Return a table row that times leave-one-out on 200 subjects against the loop over libsvm.

    The loop is timed on some folds, in this process, and scaled up.
    """
    X, y = correlated_table(np.random.default_rng(0), 200, columns)
    ours = timed(command(saved(folder, X, y), "--no-report"), REPEATS)[0]
    subjects = np.linspace(0, y.size - 1, TIMED_FOLDS).astype(int)
    theirs = timed(lambda: [libsvm_fold(X, y, subject, 1e-3) for subject in subjects])[0]
    found = pd.read_csv(folder / "out" / "predictions.tsv", sep="\t").score[0]
    np.testing.assert_allclose(found, libsvm_fold(X, y, 0, 1e-7), atol=1e-3)
    return _row(f"200 x {columns}, leave-one-out; libsvm", ours, theirs * y.size / TIMED_FOLDS)


def script_row(name, ours, peer, path):
    """Return a table row that times the command ``ours`` against a peer in ``table_scripts``."""
    script = partial(python, "-m", "benchmarks.table_scripts", peer, path)
    (own, _), (theirs, _) = in_turns(ours, script, REPEATS)
    return _row(name, own, theirs)


def sites_row(folder):
    """Return a table row that times harmonising 100 sites against the same run without that."""
    path = saved(folder, *correlated_table(np.random.default_rng(0), 1000, 5))
    table = pd.read_csv(path)
    table.assign(site=[f"S{row % 100}" for row in table.index]).to_csv(path, index=False)
    plain = ("--cv", 5, "--no-report")
    harmonised = command(path, *plain, "--harmonise", "site")
    (ours, _), (theirs, _) = in_turns(harmonised, command(path, *plain), REPEATS)
    return _row("1,000 x 5, 5 folds, 100 harmonised sites; the plain run", ours, theirs)


def rows(folder):
    """Yield a table row for each comparison, using ``folder`` for the files."""
    yield from (leave_one_out_row(folder, columns) for columns in (8, 70))
    path = saved(folder, *correlated_table(np.random.default_rng(0), 1500, 90))
    ours = command(path, "--cv", 10, "--no-report")
    yield script_row("1,500 x 90, 10 folds; GridSearchCV of LinearSVC", ours, "grid", path)
    path = saved(folder, *hypothyroidism())
    ours = command(path, "--no-selection", "--no-report", method="ensemble")
    yield script_row("Hypothyroidism, ensemble; a random forest", ours, "forest", path)
    yield sites_row(folder)


def main():
    """Run the benchmark and print its results in Markdown."""
    with TemporaryDirectory() as name:
        print_table(["Table; peer", "svmclass", "Peer", "Times as fast"], rows(Path(name)))
