"""A study file of twenty outcomes, against a command for each.

The time of the twenty commands is scaled up from the median of three, one before each study.
"""

import shutil
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

from benchmarks.files import write_subjects
from benchmarks.measure import duration, in_turns, python, timed
from validation.studies.running import print_table

SUBJECTS, OUTCOMES = 340, 20
QUIETLY = ("--no-report", "--quiet")


def write_table(folder):
    """Write the outcomes ``y0`` to ``y20``, and ``z0`` to ``z19``, which each lack ten subjects."""
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"participant_id": [f"s{k}" for k in range(SUBJECTS)]})
    for k in range(OUTCOMES + 1):
        table[f"y{k}"] = rng.normal(size=SUBJECTS)
        table[f"z{k}"] = table[f"y{k}"].drop(rng.choice(SUBJECTS, 10, replace=False))
    table.to_csv(folder / "participants.tsv", sep="\t", index=False)


def study(folder, prefix, count, afresh=True):
    """Run a study file of the first outcomes with this prefix, and return its peak memory."""
    targets = [f"{prefix}{k}" for k in range(count)]
    (folder / "study.toml").write_text(
        'table_file = "participants.tsv"\nsubjects_dir = "."\nskip_missing = true\n'
        f'[analyses.score]\ncommand = "regress"\neach = {{ target = {targets} }}\n'
    )
    if afresh:
        shutil.rmtree(folder / "study", ignore_errors=True)
    return python(
        "-m", "svmclass", "batch", folder / "study.toml", "--out", folder / "study", *QUIETLY
    )[0]


def main():
    """Run the benchmark and print its results in Markdown."""
    with TemporaryDirectory() as name:
        folder = Path(name)
        write_subjects(folder, SUBJECTS)
        write_table(folder)
        command = partial(
            python,
            *("-m", "svmclass", "regress", folder / "participants.tsv", "--target", "y0"),
            *("--subjects-dir", folder, "--out", folder / "one", "--overwrite", *QUIETLY),
        )
        command()  # fills the cache of compiled code
        (one, (memory, _)), whole = in_turns(command, partial(study, folder, "y", OUTCOMES), 3)
        runs = {
            f"{OUTCOMES} commands": (OUTCOMES * one, memory),
            "one study file": whole,
            "the same, with one outcome added": timed(
                partial(study, folder, "y", OUTCOMES + 1, False)
            ),
            "a study whose outcomes each lack other subjects": timed(
                partial(study, folder, "z", OUTCOMES)
            ),
        }
    rows = [
        (run, duration(seconds), f"{seconds / (OUTCOMES * one):.2f}", f"{megabytes:,.0f} MB")
        for run, (seconds, megabytes) in runs.items()
    ]
    print_table(["Run", "Time", "Share of the commands'", "Peak memory"], rows)
