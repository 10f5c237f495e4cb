"""Tables and file names that could be misread: each gives the right cohort, or names the cause."""

import json

import nibabel as nib
import numpy as np
import pandas as pd
import pytest

from tests.cohorts import (
    LABEL,
    SIZE,
    apply,
    check,
    read_image,
    save,
    simulate_scans,
    simulate_table,
    train,
    write_image,
    write_scans,
)
from tests.support import metrics, predictions, refusal, run

TABLE = simulate_table(n=18)
SCANS = simulate_scans(TABLE)


@pytest.fixture
def scores(tmp_path):
    def of(table, *options):
        name = f"run{len(list(tmp_path.glob('run*')))}"
        return predictions(train(save(table, tmp_path / "t.csv"), *options, out=tmp_path / name))

    return of


def test_sessions_of_one_person_stay_together(tmp_path, scores):
    people = [f"sub-{k % 10:02}" for k in range(20)]
    table = simulate_table(20).assign(subject=people, session_id=["ses-1"] * 10 + ["ses-2"] * 10)
    for row, scan in zip(table.itertuples(), simulate_scans(table), strict=True):
        write_image(tmp_path / f"{row.subject}_{row.session_id}.mgh", scan)
    images = ("--images", tmp_path / "{subject}_{session_id}.mgh")
    found = scores(table.rename(columns={"subject": "participant_id"}), *images)
    advised = ("--id", "subject", "--id", "session_id", "--group", "subject")
    assert " ".join(advised) in refusal(
        "check", save(table, tmp_path / "t.csv"), *LABEL, *images
    ).replace("'", "")
    pd.testing.assert_frame_equal(scores(table, *images, *advised), found)
    assert found.subject.nunique() == 20
    assert list(found.fold[:10]) == list(found.fold[10:])
    assert found.fold.nunique() == 10


def test_several_columns_make_an_id_and_join_tables(tmp_path, scores):
    table = TABLE.assign(subject=np.arange(18) // 3)
    more = save(table[["site", "subject", "a"]][::-1], tmp_path / "more.csv")
    found = scores(table.drop(columns="a"), "--id", "site", "--id", "subject", "--table", more)
    np.testing.assert_allclose(found.score, scores(TABLE, "--columns", "a").score)


def test_a_class_may_be_renamed_and_new_subjects_keep_their_codes(tmp_path):
    cohort = save(TABLE.assign(dx=np.where(TABLE.dx == "AD", 1, 2)), tmp_path / "cohort.csv")
    names = ("--positive", 1, "--rename", "1=autism", "--rename", "2=control", "--columns", "a")
    out = train(cohort, *names, out=tmp_path / "out")
    assert "autism" in json.dumps(metrics(out)["cohort"])
    again = predictions(apply(out / "model.npz", cohort, out=tmp_path / "new"))
    assert list(again.truth) == list(TABLE.dx == "AD")
    assert "--rename" in refusal("check", cohort, *LABEL[:2], *names, "--rename", "3=other")


def test_a_confound_may_be_in_a_feature_table_and_is_then_no_feature(tmp_path, scores):
    more = save(TABLE[["subject", "a", "b", "age"]][::-1], tmp_path / "more.csv")
    adjusted = ("--confound", "age", "--adjust")
    found = scores(TABLE[["subject", "dx"]], "--table", more, *adjusted)
    np.testing.assert_allclose(found.score, scores(TABLE, "--columns", "[ab]", *adjusted).score)


def test_censored_cells_are_read_as_their_limits(tmp_path, scores):
    limited = TABLE.assign(b=TABLE.b.clip(upper=520), age=TABLE.age.clip(upper=75))
    typed = limited.astype(object).replace({"b": {520: ">520"}, "age": {75: "75+"}})
    columns = ("--columns", "b", "--columns", "age")
    np.testing.assert_allclose(scores(typed, *columns).score, scores(limited, *columns).score)
    cohort = save(typed, tmp_path / "cohort.csv")
    assert ">520" in check(cohort, *columns)
    assert ">520" in refusal("check", cohort, "--label", "b>600", "--columns", "a")


def test_levels_that_are_equal_only_as_numbers_stay_apart(scores):
    table = TABLE.assign(scanner=["1.1", "1.10", "2.1"] * 6)
    assert scores(table, "--columns", "a", "--cv", "by:scanner").fold.nunique() == 3


def test_a_condition_on_a_column_whose_name_holds_signs(tmp_path):
    cohort = save(TABLE.assign(**{"sex (1=m, 2=f)": [1, 1, 2] * 6}), tmp_path / "cohort.csv")
    assert "Matched: 12 of" in check(cohort, "--columns", "a", "--where", "sex (1=m, 2=f)==1")


def test_a_table_without_a_header_is_told_so(tmp_path):
    TABLE[["subject", "a", "b"]].to_csv(tmp_path / "more.csv", header=False, index=False)
    options = (save(TABLE, tmp_path / "cohort.csv"), *LABEL, "--table", tmp_path / "more.csv")
    assert "header" in refusal("check", *options, "--skip-missing")


def test_radiomics_diagnostics_are_no_features(tmp_path, scores):
    leak = {"diagnostics_Image-original_Mean": 1.0 * (TABLE.dx == "AD") + TABLE.c / 9}
    more = save(TABLE[["subject", "a"]].assign(**leak), tmp_path / "radiomics.csv")
    found = scores(TABLE, "--table", more)
    np.testing.assert_allclose(found.score, scores(TABLE, "--columns", "a").score)


def test_a_wildcard_gives_nobody_the_file_of_another(tmp_path):
    table = TABLE.assign(subject=[f"{k:03}" for k in range(1, 19)])
    write_scans(tmp_path, table.assign(subject="sub-" + table.subject), SCANS)
    options = (save(table, tmp_path / "cohort.csv"), "--images", tmp_path / "*{subject}.mgh")
    assert "Matched: 18 of 18" in check(*options)
    (tmp_path / "sub-001.mgh").rename(tmp_path / "sub-pil001.mgh")
    assert "Subject 001 lacks" in refusal("check", *options, *LABEL)


def test_a_bids_label_has_lost_its_underscore_and_a_near_name_is_shown(tmp_path):
    pattern = write_scans(tmp_path, TABLE.assign(subject="sub-ZZ" + TABLE.subject), SCANS)
    cohort = save(TABLE.assign(subject="ZZ_" + TABLE.subject), tmp_path / "cohort.csv")
    assert "Matched: 18 of 18" in check(cohort, "--images", pattern)
    (tmp_path / "sub-ZZs04.mgh").rename(tmp_path / "sub-ZZs04.mgz")
    assert "sub-ZZs04.mgz" in refusal("check", cohort, *LABEL, "--images", pattern)


def test_each_mask_goes_to_the_hemisphere_that_it_declares(tmp_path):
    for hemi, structure, inside, mask in (
        ("L", "CortexLeft", 30, "b"),
        ("R", "CortexRight", 70, "a"),
    ):
        write_image(
            tmp_path / f"{mask}.gii", np.arange(SIZE) < inside, "gifti", structure=structure
        )
        for subject, scan in zip(TABLE.subject, SCANS, strict=True):
            write_image(tmp_path / f"{subject}.{hemi}.gii", scan, "gifti", structure=structure)
    cohort = (save(TABLE, tmp_path / "cohort.csv"), "--images", tmp_path / "{subject}.{hemi}.gii")
    left, right = (("--mask", tmp_path / f"{name}.gii") for name in "ba")
    out = train(*cohort, *right, *left, out=tmp_path / "out")
    counts = [
        np.count_nonzero(read_image(out / f"maps/{h}.pattern.func.gii")) for h in ("lh", "rh")
    ]
    assert counts == [30, 70]
    assert "Features: 150" in check(*cohort, *left)


def write_with_outside_data(path, values):
    values.astype("<f4").tofile(path.with_suffix(".dat"))
    array = (
        f'<DataArray Intent="NIFTI_INTENT_NONE" DataType="NIFTI_TYPE_FLOAT32" Dimensionality="1" '
        f'Dim0="{values.size}" ArrayIndexingOrder="ColumnMajorOrder" Endian="LittleEndian" '
        f'Encoding="ExternalFileBinary" ExternalFileName="{path.stem}.dat" ExternalFileOffset="0">'
    )
    path.write_text(f'<GIFTI Version="1.0">{array}<Data></Data></DataArray></GIFTI>')
    np.testing.assert_array_equal(nib.load(path).agg_data(), values)


@pytest.mark.parametrize(("suffix", "side"), [(".gii", ".dat"), (".hdr", ".img")])
def test_the_cache_and_the_record_follow_side_files(tmp_path, scores, suffix, side):
    for subject, scan in zip(TABLE.subject, SCANS, strict=True):
        path = tmp_path / f"{subject}{suffix}"
        if side == ".dat":
            write_with_outside_data(path, scan)
        else:
            write_image(path, scan, "nifti-pair")
    images, work = ("--images", tmp_path / f"{{subject}}{suffix}"), ("--work-dir", tmp_path / "w")
    before = scores(TABLE, *images, *work)
    (tmp_path / f"s02{side}").write_bytes((SCANS[1, ::-1]).tobytes())
    after = scores(TABLE, *images, *work)
    pd.testing.assert_frame_equal(after, scores(TABLE, *images))
    assert not np.allclose(after.score, before.score)
    assert f"s02{side}" in (tmp_path / "run0/run.json").read_text()


@pytest.mark.parametrize("link", ["to the file", "to the folder"])
def test_no_run_replaces_an_input_behind_a_link(tmp_path, link):
    cohort = save(TABLE, tmp_path / "cohort.csv")
    model = train(cohort, "--columns", "a", out=tmp_path / "out") / "model.npz"
    before = model.read_bytes()
    (tmp_path / "best").symlink_to(model if link == "to the file" else model.parent)
    given = tmp_path / ("best" if link == "to the file" else "best/model.npz")
    message = refusal("predict", given, cohort, "--out", model.parent, "--overwrite")
    assert "would replace the input" in message
    assert model.read_bytes() == before


PUBLISHED = {
    "ixi/participants.tsv": ("ixi/[!p]*.tsv", "--label", "age>50", "--confound", "site"),
    "cnp/participants.tsv": ("cnp/phenotype/*.tsv", "--label", "diagnosis==CONTROL"),
}


@pytest.mark.parametrize("cohort", PUBLISHED)
def test_published_cohorts_pass_the_audit(data, cohort):
    pattern, *options = PUBLISHED[cohort]
    tables = [f"--table={path}" for path in data.glob(pattern)]
    assert tables
    where = ("--where", "diagnosis!=ADHD", "--where", "diagnosis!=BIPOLAR") * ("cnp" in cohort)
    assert "No warnings." in run("check", data / cohort, *options, *tables, *where)
