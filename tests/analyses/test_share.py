import json
import re
import shutil
from pathlib import Path

import numpy as np
import pytest

from svmclass import load_model
from tests.cohorts import LABEL, apply, save, simulate_scans, simulate_table, train, write_scans
from tests.support import metrics, predictions, refusal, run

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


def alone(out):
    """A copy of the model, away from its results."""
    (folder := out.with_name(f"{out.name}-shared")).mkdir()
    return Path(shutil.copy(out / "model.npz", folder))


def holds_ids(model_file):
    return any("patient-".encode(code) in model_file.read_bytes() for code in ("utf8", "utf-32-le"))


@pytest.mark.parametrize(
    "more", [(), ("--shareable",), ("--harmonise", "site", "--confound", "age", "--adjust")]
)
def test_a_linear_model_holds_nobody_and_scores_the_same_alone(tmp_path, more):
    cohort, images = save(TABLE, tmp_path / "cohort.csv"), write_scans(tmp_path, TABLE, SCANS)
    options = ("--images", images, "--columns", "a", "--columns", "b", "--cv", 2, *more)
    out = train(cohort, *options, "--where", "subject!=patient-99", out=tmp_path / "out")
    beside, away = (
        apply(model, cohort, "--images", images, out=tmp_path / name)
        for name, model in (("beside", out / "model.npz"), ("away", alone(out)))
    )
    assert predictions(beside).equals(predictions(away))
    assert metrics(beside)["analysis"]["also_in_training"] == list(TABLE.subject)
    assert metrics(away)["analysis"]["trained_on"] == 31
    assert any("holds no IDs" in note for note in metrics(away)["notes"])
    assert load_model(out / "model.npz").feature_names == ("a", "b")

    theirs = np.r_[TABLE[["a", "b", "age"]].to_numpy().ravel(), SCANS.ravel()]
    numbers, arrays = numbers_in(out / "model.npz")
    assert not holds_ids(out / "model.npz")
    assert not np.isin(numbers.round(11), theirs.round(11)).any()
    assert not any(31 in array.shape for array in arrays)


@pytest.mark.parametrize(
    "method",
    [
        ("rethreshold", *LABEL, "--kernel", "rbf"),
        ("ensemble", *LABEL, "--members", 2),
        ("regress", "--target", "age", "--kernel", "rbf"),
    ],
)
def test_a_model_that_needs_its_subjects_holds_them_unnamed_and_shuffled(tmp_path, method):
    cohort, images = save(TABLE, tmp_path / "cohort.csv"), write_scans(tmp_path, TABLE, SCANS)
    out = tmp_path / "out"
    printed = run(*method, cohort, "--images", images, "--cv", 2, "--no-report", "--out", out)
    assert "model.npz holds every training subject's features" in printed
    assert not holds_ids(out / "model.npz")
    with np.load(out / "model.npz") as archive:
        places = [SCANS[:, 0].tolist().index(value) for value in archive["images.scans"][0]]
        supports = [archive[name] for name in archive if name.endswith(".rows")]
        assert archive["loadings.pattern"].size == 0
    assert sorted(places) == list(range(31))
    assert abs(np.corrcoef(places, range(31))[0, 1]) < 0.7
    assert supports
    assert all((np.diff(rows) >= 0).all() for rows in supports)


def test_an_adapted_model_holds_no_ids_and_its_folder_knows_both_cohorts(tmp_path):
    table = simulate_table(n=90, prefix="patient-")
    cohort = save(table, tmp_path / "cohort.csv")
    options = ("--columns", "?", "--harmonise", "site", "--cv", 2, "--where", "site!=York")
    first = train(cohort, *options, out=tmp_path / "first")
    new_site = save(table[table.site == "York"], tmp_path / "york.csv")
    run("adapt", first / "model.npz", new_site, "--no-report", "--out", tmp_path / "adapted")
    shutil.rmtree(first)
    assert not holds_ids(tmp_path / "adapted/model.npz")
    again = apply(tmp_path / "adapted/model.npz", cohort, out=tmp_path / "again")
    assert metrics(again)["analysis"]["also_in_training"] == list(table.subject)


def test_another_models_provenance_is_not_taken_for_its_own(tmp_path):
    cohort = save(TABLE, tmp_path / "cohort.csv")
    first, second = (train(cohort, "--columns", x, "--cv", 2, out=tmp_path / x) for x in "ab")
    shutil.copy(first / "model.npz", second / "other.npz")
    found = metrics(apply(second / "other.npz", cohort, out=tmp_path / "new"))
    assert not found["analysis"]["also_in_training"]


def test_a_default_model_says_what_it_could_not_leave_out(tmp_path):
    cohort = save(TABLE.assign(rare=["Sark", *TABLE.site[1:]]), tmp_path / "cohort.csv")
    out = train(cohort, "--columns", "a", "--columns", "rare", "--cv", 2, out=tmp_path / "out")
    assert any("one or two subjects have in rare" in note for note in metrics(out)["notes"])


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


def test_conditions_that_name_a_subject_are_not_saved(tmp_path):
    table = simulate_table(n=90, prefix="patient-")
    cohort = save(table.assign(scan=table.subject + "-T1"), tmp_path / "cohort.csv")
    where = ("--where", "site!=York", "--where", "scan!=patient-01-T1")
    first = train(
        cohort, "--columns", "?", "--harmonise", "site", "--cv", 2, *where, out=tmp_path / "a"
    )
    reference = ("--reference", "subject!=patient-03", "--where", "site==York")
    run("adapt", first / "model.npz", cohort, *reference, "--no-report", "--out", tmp_path / "b")
    assert not holds_ids(first / "model.npz")
    assert not holds_ids(tmp_path / "b/model.npz")
