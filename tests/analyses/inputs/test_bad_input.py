"""Faults are listed at once, before long work, and earlier results stay as they were."""

import shutil
from types import SimpleNamespace

import nibabel as nib
import numpy as np
import pytest

from tests.cohorts import (
    LABEL,
    SIZE,
    check,
    labelled,
    save,
    simulate_scans,
    simulate_table,
    train,
    write_image,
    write_scans,
)
from tests.support import refusal

TABLE = simulate_table()
SCANS = simulate_scans(TABLE)


def contents(out):
    return {path: path.is_file() and path.read_bytes() for path in out.rglob("*")}


@pytest.fixture(scope="module")
def earlier(tmp_path_factory):
    folder = tmp_path_factory.mktemp("earlier")
    return train(save(TABLE, folder / "cohort.csv"), "--columns", "a", out=folder / "out")


@pytest.fixture
def attempt(tmp_path, earlier):
    pattern, before = write_scans(tmp_path, TABLE, SCANS), contents(earlier)

    def refused(*options, table=TABLE, overwrite=True):
        arguments = (save(table, tmp_path / "cohort.csv"), "--images", pattern, *labelled(*options))
        flags = ("--no-report", "--overwrite") if overwrite else ("--no-report",)
        message = refusal("rethreshold", *arguments, "--out", earlier, *flags)
        assert contents(earlier) == before
        return message

    return refused


def spoil_files(folder):
    (folder / "s03.mgh").write_bytes((folder / "s03.mgh").read_bytes()[:400])
    write_image(folder / "s04.mgh", np.ones(SIZE + 1))
    write_image(folder / "s05.mgh", np.r_[-np.inf, np.inf, SCANS[4, 2:]])
    return [
        f"Subject s03: {folder}/s03.mgh is cut short",
        f"Subject s04: {folder}/s04.mgh has 121 vertices, not 120",
        f"Subject s05: {folder}/s05.mgh has NaN or infinity inside the mask, at 2 of 120",
    ]


def test_faults_inside_the_files_are_listed_together(tmp_path, attempt):
    expected, message = spoil_files(tmp_path), attempt()
    assert "3 faults" in message
    assert [words for words in expected if words not in message] == []


def test_faults_of_every_kind_are_listed_together(tmp_path, attempt):
    (tmp_path / "s02.mgh").unlink()
    expected = [
        *spoil_files(tmp_path),
        f"Subject s02 lacks {tmp_path}/s02.mgh. Supply it, or use --skip-missing",
        "duplicate ID s08 in column 'subject', on lines 9, 16",
        "--positive MCI is not in the column. Column 'dx' holds CN (9), AD (6)",
        "has no column 'agee'. Did you mean 'age'?",
        "--exclude s99: not an ID",
        "already holds results",
    ]
    options = ("--positive", "MCI", "--confound", "agee", "--exclude", "s99")
    message = attempt(*options, table=TABLE.iloc[[*range(14), 7]], overwrite=False)
    assert [words for words in expected if words not in message] == []


@pytest.mark.parametrize(
    ("options", "words"),
    [
        (("--where", "subject!=s01", "--where", "site==Leeds"), "The class dx = AD has 1 subject,"),
        (("--label", "site", "--positive", "UCL"), "Pick the class to compare with by --negative"),
        (("--negative", "ad"), "--positive and --negative are both AD"),
        (("--label", "age>60", "--positive", "AD"), "names both classes"),
        (("--where", "site==Hull"), "leaves no subjects"),
        (("--columns", "dx"), "is the label, which cannot be a feature"),
        (("--table", "absent.csv"), "Cannot read absent.csv"),
        (("--mask", "absent.label"), "absent.label does not exist"),
        (("--images", "one.nii"), "is the same for every subject"),
        (("--subjects-dir", "absent"), "is not a folder"),
        (("--fwhm", 5), "go with --subjects-dir"),
        (("--adjust",), "--adjust needs a --confound"),
    ],
)
def test_a_wrong_option(attempt, options, words):
    assert words in attempt(*options)


def test_nan_outside_the_mask_is_no_fault(tmp_path):
    scans = SCANS.copy()
    scans[4, 0] = np.nan
    mask = write_image(tmp_path / "mask.mgh", np.arange(SIZE))
    options = ("--images", write_scans(tmp_path, TABLE, scans), "--mask", mask)
    assert "Features: 119" in check(save(TABLE, tmp_path / "cohort.csv"), *options)


def test_too_little_disk_for_the_store(attempt, monkeypatch):
    monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=SCANS.nbytes - 1))
    assert "Put --work-dir on a larger disk" in attempt()


def test_too_many_subjects(attempt):
    assert "10,001 subjects, and the limit is 10,000" in attempt(table=simulate_table(10_001))


def test_too_many_columns(tmp_path, attempt):
    (tmp_path / "wide.dat").write_text("".join(f"{cell} " * 20_001 + "\n" for cell in "x1"))
    assert "20,001 columns" in attempt("--table", tmp_path / "wide.dat")


def test_too_large_a_table_is_not_read(tmp_path, attempt):
    with (tmp_path / "huge.csv").open("wb") as file:
        file.truncate(500_000_001)
    assert "the limit is 500,000,000" in attempt("--table", tmp_path / "huge.csv")


def test_too_many_voxels_are_refused_from_the_header(tmp_path, attempt):
    header = nib.Nifti1Header()
    header.set_data_shape((300, 300, 300))
    (tmp_path / "huge.nii").write_bytes(header.binaryblock + bytes(4))
    assert "the limit is 20,000,000" in attempt("--stack", tmp_path / "huge.nii")


def test_the_published_duplicate_is_named(data):
    images = data / "thickness/maps/{subject}_{hemi}2fsaverage5_20.mgh"
    options = ("--label", "AGE>=26", "--images", images)
    message = refusal("check", data / "thickness/thickness.csv", *options)
    assert "duplicate ID 32319" in message
    assert "--exclude 32319" in message


def test_a_confound_may_be_neither_the_label_nor_all_the_features(attempt, tmp_path):
    assert "--confound dx is the label's own column" in attempt("--confound", "dx")
    options = ("--columns", "age", "--confound", "age", "--adjust", "--out", tmp_path / "out")
    assert "nothing to learn" in refusal("rethreshold", tmp_path / "cohort.csv", *LABEL, *options)
