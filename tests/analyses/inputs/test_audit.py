"""Each warning of ``svmclass check``: it names who, and the option that deals with them."""

import shlex

import numpy as np
import pytest

from tests.cohorts import check, save, simulate_scans, simulate_table, train, write_scans
from tests.support import metrics, run

TABLE = simulate_table(n=30)
ILL = TABLE.dx == "AD"


def warnings_in(printed):
    return [line for line in printed.splitlines() if line.startswith("Warning: ")]


def with_cell(column, value, table=TABLE):
    return table.assign(**{column: table[column].mask(table.subject == "s04", value)})


def test_a_clean_cohort_gets_its_counts_and_no_warning(tmp_path):
    pattern = write_scans(tmp_path, TABLE, simulate_scans(TABLE))
    printed = check(save(TABLE, tmp_path / "cohort.csv"), "--images", pattern, "--columns", "*")
    for line in ("Matched: 30 of 30", "Positive: 12 with dx = AD", "Negative: 18 with dx = CN"):
        assert line in printed
    assert "No warnings." in printed


def test_who_is_missing_and_who_is_left_over(tmp_path):
    pattern = write_scans(tmp_path, TABLE[1:], simulate_scans(TABLE[1:]))
    cohort = save(with_cell("dx", None)[:-1], tmp_path / "cohort.csv")
    printed = check(cohort, "--images", pattern, "--skip-missing")
    assert "Matched: 27 of 29" in printed
    assert "--skip-missing left out 2 subjects: s01, s04" in printed
    assert "with no row in cohort.csv: s30" in printed


@pytest.mark.parametrize(
    ("spoil", "words"),
    [
        (lambda scans: scans[7], "Identical scans (images): s04 = s08"),
        (lambda scans: scans[3] * 1.4, "far from the cohort's"),
        (lambda scans: np.r_[0, 0, 0, scans[3, 3:]], "are zero in s04 (2.5%)"),
    ],
)
def test_a_spoilt_scan(tmp_path, spoil, words):
    scans = simulate_scans(TABLE)
    scans[3] = spoil(scans)
    cohort, pattern = save(TABLE, tmp_path / "cohort.csv"), write_scans(tmp_path, TABLE, scans)
    (warning,) = warnings_in(check(cohort, "--images", pattern))
    assert all(part in warning for part in (words, "s04", "--exclude"))
    assert not warnings_in(check(cohort, "--images", pattern, "--exclude", "s04"))


COLUMN_CASES = {
    "zero thickness": (
        with_cell("l_thick", 0, TABLE.assign(l_thick=TABLE.a / 4)),
        "zero thickness, where the surface probably failed: l_thick (s04)",
        ("--na", "*thick*=0"),
    ),
    "-9999": (
        with_cell("c", -9999),
        "-9999 looks like a missing-value code in c (s04)",
        ("--na", "-9999"),
    ),
    "999": (with_cell("age", 999), "code in age (s04)", ("--na", "age=999")),
    "-1": (with_cell("b", -1), "code in b (s04)", ("--na", "b=-1")),
    "777": (with_cell("a", 777), "code in a (s04)", ("--na", "a=777")),
    "-4": (with_cell("b", -4), "code in b (s04)", ("--na", "b=-4")),
    "no height": (
        with_cell("HEIGHT", 0, TABLE.assign(HEIGHT=TABLE.a * 16)),
        "0 looks like a missing-value code in HEIGHT (s04)",
        ("--na", "HEIGHT=0"),
    ),
    "a wild whole number": (
        with_cell("cm", 1650, TABLE.assign(cm=(TABLE.a * 5 + 115).astype(int))),
        "far from the rest of their column: cm (s04: 1650)",
        ("--exclude", "s04"),
    ),
    "a slipped decimal point": (
        with_cell("age", 6530),
        "far from the rest of their column: age (s04: 6530)",
        ("--exclude", "s04"),
    ),
    "the label again": (
        TABLE.assign(x=TABLE.c - 9 * ILL),
        "nearly are the label: x",
        ("--drop-columns", "x"),
    ),
    "the label as text": (
        TABLE.assign(x=np.where(ILL, "ward", "home")),
        "nearly are the label: x",
        ("--drop-columns", "x"),
    ),
    "known in one class": (
        TABLE.assign(x=TABLE.c[ILL]),
        "nearly are the label: x",
        ("--drop-columns", "x"),
    ),
    "named like it": (
        TABLE.assign(dx_year=TABLE.c),
        "named like the label dx: dx_year",
        ("--drop-columns", "dx_*"),
    ),
    "a second ID": (
        TABLE.assign(scan_id=range(30)),
        "look like IDs: scan_id",
        ("--drop-columns", "scan_id"),
    ),
    "mostly missing": (
        with_cell("a", None, with_cell("b", None, with_cell("c", None))),
        "Most columns are missing for s04",
        ("--exclude", "s04"),
    ),
    "a row twice": (
        TABLE.iloc[[*range(29), 3]].assign(subject=TABLE.subject.to_numpy()),
        "Identical rows of features: s04 = s30",
        ("--exclude", "s30"),
    ),
    "an ID twice": (
        with_cell("subject", "S05"),
        "one subject twice: S05 and s05",
        ("--exclude", "S05"),
    ),
}


@pytest.mark.parametrize("case", COLUMN_CASES)
def test_a_warning_about_columns_goes_with_the_option_that_it_names(tmp_path, case):
    table, words, remedy = COLUMN_CASES[case]
    cohort = save(table, tmp_path / "cohort.csv")
    (warning,) = warnings_in(check(cohort, "--columns", "*"))
    assert words in warning
    assert (" ".join(remedy) if remedy[0] == "--na" else remedy[0]) in warning.replace("'", "")
    assert not warnings_in(check(cohort, "--columns", "*", *remedy))


def test_a_missing_value_code_in_a_confound_or_behind_the_label(tmp_path):
    cohort = save(with_cell("age", -9999), tmp_path / "cohort.csv")
    words = "-9999 looks like a missing-value code in age (s04)"
    assert words in check(cohort, "--columns", "a", "--confound", "age")
    assert words in run("check", cohort, "--label", "age>=65", "--columns", "a")


def test_a_confound_that_may_be_codes(tmp_path):
    options = ("--columns", "a", "--confound", "arm")
    cohort = save(TABLE.assign(arm=np.arange(30) % 3 + 1), tmp_path / "cohort.csv")
    (warning,) = warnings_in(check(cohort, *options))
    assert "If 1, 2, 3 are codes" in warning
    assert not warnings_in(check(cohort, *options, "--categorical", "arm"))


@pytest.mark.parametrize(("name", "lowest"), [("MMSE", 0), ("CDR_SB", 0), ("recall", 24)])
def test_a_score_is_not_taken_for_codes(tmp_path, name, lowest):
    cohort = save(TABLE.assign(**{name: np.arange(30) % 7 + lowest}), tmp_path / "cohort.csv")
    assert not warnings_in(check(cohort, "--columns", "a", "--confound", name))


@pytest.mark.parametrize(
    "options",
    [
        ("--where", "x<100"),
        ("--describe", "x"),
        ("--group", "x"),
        ("--confound", "x", "--categorical", "x"),
        ("--time", "x", "--horizon", 3),
    ],
)
def test_a_missing_value_code_is_seen_in_a_column_of_any_use(tmp_path, options):
    code = 9999 if "--time" in options else -9999
    cohort = save(TABLE.assign(x=[code, *(np.arange(29) % 12 + 1)]), tmp_path / "cohort.csv")
    (warning,) = warnings_in(check(cohort, "--columns", "a", *options))
    assert f"{code} looks like a missing-value code in x (s01)" in warning
    advised = shlex.split(warning.rpartition("add ")[2].rstrip("."))
    assert "looks like" not in check(cohort, "--columns", "a", *options, *advised, "--skip-missing")


def test_a_comparison_that_pools_stray_values(tmp_path):
    cohort = save(with_cell("dx", "AD?"), tmp_path / "cohort.csv")
    command = ("check", cohort, "--label", "dx==AD", "--columns", "a")
    assert "pools CN (17), AD? (1) in one class" in run(*command)
    assert not warnings_in(run(*command, "--where", "dx!=AD?"))


def test_strata_in_which_few_labels_can_move(tmp_path):
    cohort = save(TABLE.assign(scan=[0, 1, 0, *range(3, 30)]), tmp_path / "cohort.csv")
    options = ("--columns", "a", "--cv", 2, "--permutations", 1, "--permute-within", "scan")
    (warning,) = metrics(train(cohort, *options, out=tmp_path / "out"))["warnings"]
    assert warning.startswith("Only 2 of 30 subjects")


def test_those_who_lack_files_share_one_line(tmp_path):
    pattern = write_scans(tmp_path, TABLE[3:], simulate_scans(TABLE[3:]))
    printed = check(save(TABLE, tmp_path / "cohort.csv"), "--images", pattern, "--skip-missing")
    assert f"Left out: s01, s02, s03 (s01 lacks {tmp_path}" in printed


def test_the_audit_runs_before_an_analysis(tmp_path):
    cohort = save(with_cell("c", -9999), tmp_path / "cohort.csv")
    out = train(cohort, "--columns", "?", "--cv", 3, out=tmp_path / "out")
    assert any("-9999 looks like" in warning for warning in metrics(out)["warnings"])


def test_published_columns_that_leak_the_label(data):
    label = ("--label", "g2_event", "--positive", 1)
    printed = check(data / "hypothyroidism/data_training.csv", *label, "--columns", "*")
    assert "named like the label g2_event: g2_time, g1_event, g1_time." in printed
    assert "far from the rest" not in printed  # although doses have long tails
    printed = check(data / "enigma/cov.csv", "--label", "Dx", "--positive", 1, "--columns", "*")
    assert "nearly are the label: SDx, AO, DURILL." in printed


def test_ordinary_columns_raise_no_alarm(tmp_path):
    rng, table = np.random.default_rng(0), simulate_table(n=100)
    columns = {
        "lesion_volume": rng.lognormal(0, 1.2, 100) * (rng.random(100) < 0.8),
        "relapses": rng.poisson(1.5, 100),
        "iq": rng.normal(90, 5, 100).round().clip(max=99),
        "rating": rng.integers(-2, 3, 100),
        "share_dosed": (100 - rng.exponential(15, 100)).clip(0),
        "weight_change": rng.normal(0, 2, 100).round(),
    }
    assert not warnings_in(check(save(table.assign(**columns), tmp_path / "t.csv"), "--columns=*"))


@pytest.mark.parametrize(("top", "warns"), [(100, False), (1, False), (130, True)])
def test_a_share_that_reaches_the_whole_can_be_zero(tmp_path, top, warns):
    table = TABLE.assign(v36=[0, *np.linspace(0.55 * top, top, len(TABLE) - 1)])
    printed = check(save(table, tmp_path / "cohort.csv"), "--columns", "v36")
    assert ("0 looks like a missing-value code" in printed) == warns
