"""Whole commands on 100 to 10,000 simulated subjects, with ten folds and the report."""

import json
from pathlib import Path
from tempfile import TemporaryDirectory

import nibabel as nib
import numpy as np
import pandas as pd

from benchmarks.measure import duration, print_table, python, timed
from benchmarks.simulated import correlated_table, image_features

SIZES, COLUMNS, VERTICES = (100, 1000, 10_000), 20, 10_242
TARGETS = {"rethreshold": ("--label", "ill", "--positive", 1), "regress": ("--target", "score")}


def write_cohort(folder, n):
    """A table, and a stack for each hemisphere. Gives each one's options."""
    rng = np.random.default_rng(0)
    X, ill = correlated_table(rng, n, COLUMNS)
    table = pd.DataFrame(X).add_prefix("x").assign(ill=ill * 1, site=np.arange(n) % 4)
    table["score"] = ill + rng.normal(size=n)
    table.rename("s{}".format).to_csv(folder / "cohort.csv", index_label="participant_id")
    values = image_features(rng, ill, features=2 * VERTICES).astype(np.float32)
    for hemi, half in zip(("lh", "rh"), np.split(2.5 + values.T, 2), strict=True):
        nib.MGHImage(half[:, None, None], np.eye(4)).to_filename(folder / f"{hemi}.stack.mgh")
    return {"table": ("--columns", "x*"), "images": ("--stack", folder / "{hemi}.stack.mgh")}


def row(folder, n, method, name, options):
    out = folder / "out"
    seconds, (megabytes, _) = timed(
        lambda: python(
            *("-m", "svmclass", method, folder / "cohort.csv", *TARGETS[method], *options),
            *("--cv", 10, "--out", out, "--overwrite", "--quiet"),
        )
    )
    inner = json.loads((out / "metrics.json").read_text())["analysis"]["inner_cv"]
    return f"{n:,}", f"{method}, {name}", inner, duration(seconds), f"{megabytes:,.0f} MB"


def rows(folder, sizes=SIZES):
    for n in sizes:
        for name, options in write_cohort(folder, n).items():
            yield from (row(folder, n, method, name, options) for method in TARGETS)


def main():
    with TemporaryDirectory() as name:
        print_table(["Subjects", "Work", "Inner loop", "Time", "Peak memory"], rows(Path(name)))
