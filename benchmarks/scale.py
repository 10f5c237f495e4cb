"""The time and peak memory of whole commands on 100 to 10,000 simulated subjects.

Beside each measured peak is the estimate with which svmclass refuses a run that cannot fit.
"""

from pathlib import Path
from tempfile import TemporaryDirectory

import nibabel as nib
import numpy as np
import pandas as pd

from benchmarks.measure import duration, python, timed
from svmclass.analyses.cross_validation.memory import MemoryNeeds
from svmclass.analyses.inputs.read import read_cohort
from svmclass.options.commands import COMMANDS
from svmclass.options.spelling import flag
from svmclass.targets.registry import TARGETS, method_for
from tests.simulators.cohorts import correlated_table, image_features
from validation.studies.running import print_table

COLUMNS, VERTICES = 20, 10_242
CLASSES = {"label": "ill", "positive": "1"}
TARGET_OPTIONS = {"rethreshold": CLASSES, "ensemble": CLASSES, "regress": {"target": "score"}}
GROWTH = [
    (n, method, source, {"cv": "10"})
    for n in (100, 1000, 10_000)
    for source in ("table", "images")
    for method in ("rethreshold", "regress")
]


def write_cohort(folder, n):
    """Write ``cohort.csv`` for ``n`` simulated subjects, and an image stack for each hemisphere."""
    rng = np.random.default_rng(0)
    X, ill = correlated_table(rng, n, COLUMNS)
    table = pd.DataFrame(X).add_prefix("x").assign(ill=ill * 1, site=np.arange(n) % 4)
    table["score"], table["age"] = ill + rng.normal(size=n), rng.normal(60, 9, n)
    table["stage"] = np.where(ill, "ill", rng.choice(["well", "frail"], n))
    table.rename("s{}".format).to_csv(folder / "cohort.csv", index_label="participant_id")
    values = image_features(rng, ill, features=2 * VERTICES).astype(np.float32)
    for hemi, half in zip(("lh", "rh"), np.split(2.5 + values.T, 2), strict=True):
        nib.MGHImage(half[:, None, None], np.eye(4)).to_filename(folder / f"{hemi}.stack.mgh")


def estimated_megabytes(table, command, given):
    """Return svmclass's own estimate of a run's peak memory, given its options as a dictionary."""
    options = COMMANDS[command].parse(given)
    inputs = read_cohort(table, options)
    method_type = method_for(command, TARGETS[inputs.cohort.label.kind])
    method = method_type.from_options(options, inputs.layout.table, bool(inputs.layout.slots))
    return 1000 * MemoryNeeds.of(method, options, inputs).gb


def flags(given):
    """Turn a dictionary of options into command-line arguments. A list repeats its option."""
    arguments = []
    for name, values in given.items():
        for value in values if isinstance(values, list) else [values]:
            arguments.append(flag(name) if value is True else f"{flag(name)}={value}")
    return arguments


def row(folder, n, command, source, options):
    """Run one command on the cohort in ``folder``, and return its table row."""
    features = {"table": {"columns": "x*"}, "images": {"stack": str(folder / "{hemi}.stack.mgh")}}
    target = {"label": "stage"} if "classes" in options else TARGET_OPTIONS[command]
    given = target | features[source] | options
    table = folder / "cohort.csv"
    arguments = (command, table, *flags(given), "--out", folder / "out", "--overwrite", "--quiet")
    seconds, (megabytes, _) = timed(lambda: python("-m", "svmclass", *arguments))
    return (
        f"{n:,}",
        f"{command}, {source}, {' '.join(flags(options))}",
        duration(seconds),
        f"{megabytes:,.0f} MB",
        f"{estimated_megabytes(table, command, given):,.0f} MB",
    )


def print_runs(runs):
    """Measure each run, given as ``(subjects, command, source, options)``, and print the table."""

    def rows(folder):
        written = None
        for n, *run in runs:
            if n != written:
                write_cohort(folder, written := n)
            yield row(folder, n, *run)

    header = ["Subjects", "Work", "Time", "Peak memory", "Forecast memory"]
    with TemporaryDirectory() as name:
        print_table(header, rows(Path(name)))


def main():
    """Run the benchmark and print its results in Markdown."""
    print_runs([*GROWTH, (10_000, "rethreshold", "images", {"cv": "10", "harmonise": "site"})])
