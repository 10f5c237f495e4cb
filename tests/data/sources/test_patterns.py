import re

import pytest

from svmclass.data.sources.patterns import Pattern
from tests.cohorts import (
    LABEL,
    check,
    save,
    simulate_scans,
    simulate_table,
    train,
    write_image,
    write_scans,
)
from tests.support import predictions, refusal


def touch(folder, *names):
    for name in names:
        (folder / name).touch()


def test_a_wildcard_does_not_carry_an_id_on_to_anothers(tmp_path):
    touch(tmp_path, "sub-10_T1.nii", "sub-2_T1.nii", "sub-21_T1.nii", "scan13.mgh")
    pattern = Pattern(f"{tmp_path}/sub-{{subject}}*.nii")
    assert pattern.find({"subject": "1"}) is None
    assert pattern.find({"subject": "2"}).name == "sub-2_T1.nii"
    assert pattern.subjects() == set()
    assert Pattern(f"{tmp_path}/*{{subject}}.mgh").find({"subject": "3"}) is None


@pytest.mark.parametrize("subject", ["{hemi}", "{0}", "*", "a?", "[ab]c"])
def test_an_id_is_no_field_and_no_wildcard(tmp_path, subject):
    touch(tmp_path, "lh_lh.mgh", "ac_lh.mgh")
    pattern = Pattern(f"{tmp_path}/{{subject}}_{{hemi}}.mgh", "lh")
    assert pattern.find({"subject": subject}) is None
    touch(tmp_path, f"{subject}_lh.mgh")
    assert pattern.find({"subject": subject}).name == f"{subject}_lh.mgh"


def test_ids_are_matched_across_spellings_and_the_run_says_so(tmp_path):
    table = simulate_table(prefix="sub-0")
    pattern = write_scans(tmp_path, table, simulate_scans(table))
    cohort = save(table.assign(subject=range(1, 15))[:-1], tmp_path / "cohort.csv")
    printed = check(cohort, "--images", pattern, "--exclude", "sub-002")
    assert "Matched 12 IDs spelled differently" in printed
    assert "1 as sub-001, 3 as sub-003" in printed
    assert "with no row in cohort.csv: sub-014" in printed
    write_image(tmp_path / "05.mgh", simulate_scans(table)[0])
    assert "Subject 5 has no certain match" in refusal("check", cohort, *LABEL, "--images", pattern)


def test_columns_fill_a_pattern(tmp_path):
    table = simulate_table()
    table["path"] = [f"{tmp_path}/{row.site}/{row.subject}.mgh" for row in table.itertuples()]
    for row, scan in zip(table.itertuples(), simulate_scans(table), strict=True):
        write_image(tmp_path / row.site / f"{row.subject}.mgh", scan)
    cohort = save(table, tmp_path / "cohort.csv")
    for pattern in (tmp_path / "{Site}/{subject}.mgh", "{path}"):
        assert "Matched: 14 of 14" in check(cohort, "--images", pattern)


def test_subjects_who_share_a_file_are_refused(tmp_path):
    table = simulate_table()
    write_scans(tmp_path, table.assign(subject=table.site), simulate_scans(table))
    cohort = save(table, tmp_path / "cohort.csv")
    assert "all lead to" in refusal("check", cohort, *LABEL, "--images", tmp_path / "{site}.mgh")


@pytest.mark.parametrize("option", ["--images", "--subjects-dir"])
def test_an_id_cannot_lead_to_another_folder(tmp_path, option):
    table = simulate_table()
    table.loc[0, "subject"] = "../outside"
    (folder := tmp_path / "scans").mkdir()
    pattern = write_scans(folder, table, simulate_scans(table))
    source = pattern if option == "--images" else folder
    message = refusal("check", save(table, tmp_path / "cohort.csv"), *LABEL, option, source)
    assert "'../outside' would lead" in message


def test_odd_ids_and_column_names_stay_text_in_the_outputs(tmp_path):
    table = simulate_table().rename(columns={"a": "=1+1", "b": "../{b}"})
    table.loc[:3, "subject"] = ["=SUM(A1)", "../up", "{subject}", "007"]
    columns = ("--columns", "=1+1", "--columns", "../{b}")
    out = train(save(table, tmp_path / "cohort.csv"), *columns, out=tmp_path / "out")
    assert list(predictions(out).subject[:4]) == ["'=SUM(A1)", "../up", "{subject}", "007"]
    assert "\n'=1+1\t" in (out / "maps/weights.tsv").read_text()
    cells = re.split("[\t\n]", "".join(path.read_text() for path in out.rglob("*.tsv")))
    assert not [cell for cell in cells if cell.startswith("=")]
    assert {path.name for path in tmp_path.iterdir()} == {"cohort.csv", "out"}
