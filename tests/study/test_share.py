import json
import re

import numpy as np
import pytest

from svmclass import load_model
from tests.cohorts import LABEL, apply, save, simulate_scans, simulate_table, train, write_scans
from tests.support import metrics, predictions, refusal

TABLE = simulate_table(n=31, prefix="patient-")
TABLE = TABLE.assign(
    **{k: TABLE[k] + np.random.default_rng(0).random(31) for k in ("a", "b", "age")}
)
SCANS = simulate_scans(TABLE)


def numbers_in(file):
    with np.load(file) as archive:
        header = json.dumps(json.loads(archive["header"].item()))
        arrays = [archive[name] for name in archive if name != "header"]
    typed = list(map(float, re.findall(r"-?\d+\.\d+(?:e-?\d+)?", header)))
    return np.concatenate([typed, *(np.ravel(array) for array in arrays)]), arrays


@pytest.mark.parametrize("more", [(), ("--harmonise", "site", "--confound", "age", "--adjust")])
def test_it_scores_as_the_full_model_and_holds_nobody(tmp_path, more):
    cohort, images = save(TABLE, tmp_path / "cohort.csv"), write_scans(tmp_path, TABLE, SCANS)
    options = ("--images", images, "--columns", "a", "--columns", "b", "--cv", 2, *more)
    full = train(cohort, *options, out=tmp_path / "full")
    shared = train(cohort, *options, "--shareable", out=tmp_path / "shared")
    assert {f.name for f in shared.rglob("*")} == {f.name for f in full.rglob("*")}
    new = [
        apply(out / "model.npz", cohort, "--images", images, out=out / "new")
        for out in (full, shared)
    ]
    assert predictions(new[0]).equals(predictions(new[1]))
    assert metrics(new[1])["analysis"]["trained_on"] == 31
    assert any("holds no IDs" in note for note in metrics(new[1])["notes"])
    assert load_model(shared / "model.npz").feature_names == ("a", "b")

    theirs = np.r_[TABLE[["a", "b", "age"]].to_numpy().ravel(), SCANS.ravel()]
    for out, holds_subjects in ((full, True), (shared, False)):
        numbers, arrays = numbers_in(out / "model.npz")
        assert (b"patient-" in (out / "model.npz").read_bytes()) == holds_subjects
        assert np.isin(numbers.round(11), theirs.round(11)).any() == holds_subjects
        assert any(31 in array.shape for array in arrays) == holds_subjects


@pytest.mark.parametrize(
    ("method", "options", "words"),
    [
        ("ensemble", (), "cannot be used with the ensemble"),
        ("rethreshold", ("--kernel", "rbf"), "needs the linear kernel"),
        ("rethreshold", ("--confound", "age", "--spline", "age", "--adjust"), "a spline's knots"),
        ("rethreshold", ("--columns", "rare"), "one or two subjects have in rare"),
        ("rethreshold", ("--columns", "dose"), "one or two subjects have in dose"),
    ],
)
def test_it_is_refused_where_the_model_would_hold_a_subject(tmp_path, method, options, words):
    table = TABLE.assign(rare=["Sark", *TABLE.site[1:]], dose=[61.2] + [0] * 30)
    given = (save(table, tmp_path / "cohort.csv"), *LABEL, "--columns", "a", *options)
    assert words in refusal(method, *given, "--shareable", "--out", tmp_path / "out")


def test_a_voxel_that_one_subject_has_is_refused(tmp_path):
    scans = SCANS.copy()
    scans[1:, 5] = 0
    given = (save(TABLE, tmp_path / "cohort.csv"), "--images", write_scans(tmp_path, TABLE, scans))
    message = refusal("rethreshold", *given, *LABEL, "--shareable", "--out", tmp_path / "out")
    assert "at 1 image value only one or two" in message


def test_a_value_that_one_subject_of_a_site_has_is_refused_in_training_and_by_adapt(tmp_path):
    table = TABLE.assign(b=TABLE.b.mask((TABLE.site == "York") & (TABLE.index != 2)))
    options = ("--columns", "?", "--harmonise", "site", "--shareable", "--cv", 2)
    cohort, out = save(table, tmp_path / "cohort.csv"), ("--out", tmp_path / "out")
    model = train(cohort, *options, "--where", "site!=York", out=tmp_path / "two") / "model.npz"
    for command in (("rethreshold", cohort, *LABEL, *options), ("adapt", model, cohort)):
        assert "one or two subjects at a site have in b" in refusal(*command, *out)


def test_a_value_that_one_subject_of_a_class_has_is_refused_where_class_means_are_kept(tmp_path):
    table = TABLE.assign(b=TABLE.b.mask((TABLE.dx == "AD") & (TABLE.index > 0)))
    given = (save(table, tmp_path / "cohort.csv"), *LABEL, "--columns", "?", "--shareable")
    message = refusal("rethreshold", *given, "--harmonise", "site", "--out", tmp_path / "out")
    assert "one or two subjects of a class have in b" in message
