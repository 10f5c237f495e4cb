"""Two small runs, which between them use most of what a report can show."""

from functools import cache

import nibabel as nib
import numpy as np
import pandas as pd
import pytest

from tests import planted
from tests.support import run

SUBJECTS = 30


@pytest.fixture(scope="session")
def cohort(tmp_path_factory):
    """Its names would be markup in HTML, a formula in matplotlib, and a path in a file name."""
    folder, rng = tmp_path_factory.mktemp("cohort"), np.random.default_rng(0)
    ill = np.arange(SUBJECTS) % 3 == 0
    table = pd.DataFrame(
        {
            "id": [f"s{k}" for k in range(SUBJECTS)],
            "state": np.where(ill, "<script>alert(1)</script>", r"$\oops$ & <b>well</b>"),
            "marker": rng.normal(size=SUBJECTS) + 2 * ill,
            r"$\noise$": rng.normal(size=SUBJECTS),
            "../<i>age</i>": rng.normal(60, 8, SUBJECTS),
            "site": np.repeat(["east", "west"], SUBJECTS // 2),
            "family": np.arange(SUBJECTS) // 15 * 15 + np.arange(SUBJECTS) % 9,
        }
    )
    table.to_csv(folder / "cohort.csv", index=False)
    for subject, own in zip(table["id"][:-2], ill, strict=False):
        values = rng.normal(2.5, 0.1, (642, 1, 1)).astype(np.float32)
        values[:40] -= own
        nib.MGHImage(values, np.eye(4)).to_filename(folder / f"{subject}.lh.mgh")
    return folder


@pytest.fixture(scope="session")
def rethresholded(cohort):
    out = cohort / "rethresholded"
    run(
        *("rethreshold", cohort / "cohort.csv", "--label", "state"),
        *("--positive", "<script>alert(1)</script>", "--images", cohort / "{subject}.lh.mgh"),
        *("--columns", "marker", "--columns", "*noise*", "--skip-missing", "--C", 1),
        *("--confound", "../<i>age</i>", "--cv", "by:site", "--permutations", 19, "--out", out),
    )
    return out


@pytest.fixture(scope="session")
def ensemble(cohort):
    out = cohort / "ensemble"
    run(
        *("ensemble", cohort / "cohort.csv", "--label", "marker>1", "--columns", "*noise*"),
        *("--columns", "*age*", "--members", 3, "--features-per-subset", 1, "--cv", "3x2"),
        *("--group", "family", "--size-study", 2, "--out", out),
    )
    return out


@pytest.fixture(scope="session")
def planted_runs(tmp_path_factory):
    """Returns the results folder of a cohort of one kind from `planted`, analysed once."""
    return cache(lambda kind: planted.analysed(kind, tmp_path_factory.mktemp(kind)))
