"""A study file on the small simulated study, and the commands that its analyses stand for."""

import numpy as np
import pandas as pd
import pytest

from tests.runs import contents
from tests.support import metrics, run

STUDY = """
table_file = "participants.tsv"
images = "{subject}_{hemi}.mgh"
permutations = 9
no_report = true

[analyses.dx]
command = "rethreshold"
label = "diagnosis"
positive = "AD"

[analyses.score]
command = "regress"
cv = 3
each = { target = ["age", "memory"] }

[analyses.leeds]
command = "regress"
target = "age"
where = "site==Leeds"

[analyses.again]
command = "predict"
model_file = "dx"
"""
TABLE = ("participants.tsv", "--images", "{subject}_{hemi}.mgh", "--no-report")
TESTED = (*TABLE, "--permutations", 9)
ALONE = {
    "dx": ("rethreshold", *TESTED, "--label", "diagnosis", "--positive", "AD"),
    "score-age": ("regress", *TESTED, "--target", "age", "--cv", 3),
    "score-memory": ("regress", *TESTED, "--target", "memory", "--cv", 3),
    "leeds": ("regress", *TESTED, "--target", "age", "--where", "site==Leeds"),
    "again": ("predict", "alone/dx/model.npz", *TABLE),
}


def write_study(study, text=STUDY):
    (path := study.folder / "study.toml").write_text(text)
    return path


def run_alone(study, monkeypatch):
    """Run each analysis of `STUDY` as its own command, and return the folder of their folders."""
    with monkeypatch.context() as patch:
        patch.chdir(study.folder)
        for name, command in ALONE.items():
            run(*command, "--out", f"alone/{name}")
    return study.folder / "alone"


def assert_as_alone(out, alone):
    """Every file is the same, but for rounding where a kernel was cut from a larger one."""
    for name in ALONE.keys() - {"leeds"}:
        assert contents(out / name) == contents(alone / name), name
    assert_same_to_rounding(out / "leeds", alone / "leeds")


def assert_same_to_rounding(folder, other):
    assert contents(folder).keys() == contents(other).keys()
    tables = (pd.read_csv(one / "predictions.tsv", sep="\t") for one in (folder, other))
    pd.testing.assert_frame_equal(*tables, rtol=1e-9, atol=1e-10)
    theirs = dict(_leaves(metrics(other)))
    assert dict(_leaves(metrics(folder))) == {
        key: pytest.approx(value, rel=1e-9, abs=1e-10) if isinstance(value, float) else value
        for key, value in theirs.items()
    }
    if (folder / "null.npz").exists():
        ours, theirs = (np.load(one / "null.npz") for one in (folder, other))
        for name in set(ours) - {"header"}:
            np.testing.assert_allclose(ours[name], theirs[name], atol=1e-9)


def _leaves(tree, path=""):
    if not isinstance(tree, dict | list):
        yield path, tree
        return
    for key, branch in tree.items() if isinstance(tree, dict) else enumerate(tree):
        yield from _leaves(branch, f"{path}/{key}")
