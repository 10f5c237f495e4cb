"""What each column is taken for, and who may be left out."""

import numpy as np
import pandas as pd
import pytest

import svmclass
from svmclass.analyses.inputs.read import read_cohort
from svmclass.errors import InputError
from svmclass.io.identifiers import SITE_NAME
from svmclass.options.catalogue import Options
from tests.cohorts import LABEL, apply, check, save, simulate_table, train
from tests.support import advised, metrics, predictions, refusal, run

TABLE = simulate_table(n=60)


def features_of(cohort, **options):
    options = Options.among({"label": "dx", "positive": "AD", **options})
    return set(read_cohort(cohort, options).layout.table.names)


@pytest.mark.parametrize(
    "options",
    [
        {"confound": "site"},
        {"harmonise": "site"},
        {"group": "site"},
        {"cv": "by:site"},
        {"permute_within": "site"},
    ],
)
def test_a_wildcard_or_a_table_takes_no_column_with_another_role(tmp_path, options):
    table = TABLE.assign(site=[f"L{k // 5}" for k in range(60)])
    cohort = save(table, tmp_path / "cohort.csv")
    assert features_of(cohort, columns="*", **options) == {"age", *"abc"}
    assert features_of(cohort, columns="*", drop_columns="site", **options) == {"age", *"abc"}
    assert features_of(cohort, table=cohort, **options) == {"age", *"abc"}
    assert features_of(cohort, columns=["?", "site"], **options) == {"site", *"abc"}


def test_measures_of_quality_are_features_only_by_name(tmp_path):
    quality = dict.fromkeys(["lhSurfaceHoles", "euler", "mean_fd", "qc_rating"], TABLE.c.abs())
    cohort = save(TABLE[["subject", "dx"]], tmp_path / "cohort.csv")
    stats = save(TABLE[["subject", "a"]].assign(**quality), tmp_path / "aseg.csv")
    whole = save(TABLE[["subject", "dx", "a"]].assign(**quality), tmp_path / "whole.csv")
    assert features_of(cohort, table=stats) == features_of(whole, columns="*") == {"a"}
    _, name = advised(check(cohort, "--table", stats), "--columns")
    assert features_of(cohort, table=stats, columns=name) == {"a", "lhSurfaceHoles"}


def test_a_wildcard_takes_no_row_numbers(tmp_path):
    TABLE.to_csv(cohort := tmp_path / "cohort.csv")
    assert features_of(cohort, columns="*") == {"age", "site", *"abc"}


@pytest.mark.parametrize(
    ("name", "is_site"),
    [
        *((name, True) for name in ("site", "SITEID", "site_id", "Centre", "ScannerSerialNumber")),
        *((name, True) for name in ("batch2", "mri_info_deviceserialnumber", "scan_site")),
        *((name, True) for name in ("site_id_l", "Sites", "Site (1-20)", "ukb_centre_f54_2_0")),
        *((name, False) for name in ("days_in_hospital", "n_sites", "batch_size", "centre_x")),
        *((name, False) for name in ("composite", "memory_composite", "parasite", "template")),
    ],
)
def test_names_of_sites(name, is_site):
    assert bool(SITE_NAME.search(name)) == is_site


def test_numbered_sites_are_categories_however_many(tmp_path):
    table = simulate_table(n=120).assign(site=np.arange(120) // 8 + 1)
    options = ("--columns", "?", "--confound", "site", "--adjust", "--cv", 4)
    numbered = train(save(table, tmp_path / "t.csv"), *options, out=tmp_path / "numbered")
    table["site"] = [f"S{site:02}" for site in table.site]
    named = train(save(table, tmp_path / "t.csv"), *options, out=tmp_path / "named")
    np.testing.assert_allclose(predictions(numbered).score, predictions(named).score)
    assert any("taken for categories" in note for note in metrics(numbered)["notes"])


@pytest.mark.parametrize("skip", [(), ("--skip-missing",)])
def test_nearly_all_of_a_class_is_never_skipped(tmp_path, skip):
    is_lost = (TABLE.dx == "AD") & (TABLE.index > 6)
    table = TABLE.assign(age=TABLE.age.mask(is_lost))
    options = ("--columns", "a", "--confound", "age", *skip)
    message = refusal("check", save(table, tmp_path / "t.csv"), *LABEL, *options)
    assert "20 of the 24 subjects with dx = AD lack something" in message
    assert "--skip-missing" not in message
    assert "Matched: 40 of 40" in check(save(table[~is_lost], tmp_path / "t.csv"), *options)


def test_most_of_every_class_may_be_skipped(tmp_path):
    table = TABLE.assign(age=TABLE.age.mask(TABLE.index >= 10))
    options = ("--columns", "a", "--confound", "age", "--skip-missing")
    assert "Matched: 10 of 60" in check(save(table, tmp_path / "t.csv"), *options)


def test_times_for_the_dead_alone_are_refused_until_the_columns_are_joined(tmp_path):
    is_dead, days = TABLE.dx == "AD", pd.Series(np.arange(60) * 10.0 + 5)
    table = TABLE.assign(died=days.where(is_dead), last_seen=days.mask(is_dead))
    options = ("--time", "died", "--horizon", 300, "--columns", "a")
    cohort = save(table, tmp_path / "t.csv")
    message = refusal("check", cohort, *LABEL, *options, "--skip-missing")
    assert "Fill in the empty cells, such as from last_seen." in message
    mended = save(table.assign(died=table.died.fillna(table.last_seen)), tmp_path / "mended.csv")
    out = train(mended, *options, "--cv", 2, out=tmp_path / "out")
    survival = np.prod([1 - 1 / (60 - k) for k in np.flatnonzero(is_dead[:30])])
    risk = metrics(out)["cohort"]["follow_up"]["kaplan_meier"]["value"]
    assert risk == pytest.approx(1 - survival)
    assert "lack a time" in refusal("predict", out / "model.npz", cohort, "--out", tmp_path / "v")


def test_repeated_classes_are_pooled_in_training_and_in_the_saved_model(tmp_path):
    stage = np.where(TABLE.index % 2, TABLE.dx, TABLE.dx.map({"AD": "pMCI", "CN": "sMCI"}))
    cohort = save(TABLE.assign(stage=stage), tmp_path / "t.csv")
    sides = ("--label", "stage", "--positive", "AD", "--positive", "pmci")
    assert "repeats to pool" in refusal("check", cohort, *sides, "--columns", "a")
    sides += ("--negative", "CN", "--negative", "sMCI")
    pooled = train(cohort, *sides, "--columns", "a", "--cv", 3, out=tmp_path / "pooled")
    plain = train(cohort, "--columns", "a", "--cv", 3, out=tmp_path / "plain")
    np.testing.assert_array_equal(predictions(pooled).score, predictions(plain).score)
    assert metrics(pooled)["cohort"]["positive"] == "stage = AD or pMCI"
    validated = apply(pooled / "model.npz", cohort, out=tmp_path / "new")
    assert list(predictions(validated).truth) == list(TABLE.dx == "AD")
    run("rerun", pooled, "--no-report", "--out", tmp_path / "again")
    assert predictions(tmp_path / "again").equals(predictions(pooled))
    assert "both AD" in refusal("check", cohort, *sides, "--negative", "AD", "--columns", "a")


@pytest.mark.parametrize(
    "twice",
    [
        ("--cv", 3, "--cv", 4),
        ("--label", "site"),
        ("--seed", 1, "--seed", 2),
        ("--harmonise", "site", "--harmonize", "age"),
        ("--rename", "AD=ill", "--rename", "AD=sick"),
        ("--plugin-arg", "fold_jobs=1", "--plugin-arg", "fold_jobs=2"),
    ],
)
def test_an_option_given_twice_with_different_values_is_refused(tmp_path, twice):
    cohort, out = save(TABLE, tmp_path / "t.csv"), tmp_path / "out"
    message = refusal("rethreshold", cohort, *LABEL, "--columns", "a", *twice, "--out", out)
    assert any(words in message for words in ("give one", "Give it once", "Choose one"))


def test_an_option_may_be_given_twice_alike_but_not_under_two_spellings(tmp_path):
    cohort = save(TABLE, tmp_path / "t.csv")
    assert "Matched: 60" in run("check", cohort, *LABEL, *LABEL, "--columns", "a")
    with pytest.raises(InputError, match="are one option"):
        svmclass.check(cohort, label="dx", positive="AD", harmonise="site", harmonize="age")
