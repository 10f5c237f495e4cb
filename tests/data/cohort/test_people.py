"""A person's rows stay in one fold, and different people are not joined."""

import numpy as np
import pandas as pd
import pytest

from svmclass.data.cohort.visits import people_in
from svmclass.data.features.look_alikes import look_alikes
from tests.cohorts import apply, check, save, simulate_scans, simulate_table, train, write_scans
from tests.support import advised, metrics, predictions

PEOPLE = [f"{k:04}" for k in range(1, 13)]


@pytest.mark.parametrize(
    "forms",
    [
        ("OAS2_{}_MR1", "OAS2_{}_MR2", "OAS2_{}_MR3"),
        ("OAS3{}_MR_d0000", "OAS3{}_MR_d0129"),
        ("sub-{}_ses-a", "sub-{}_ses-b"),
        ("sub-{}_run-1_T1w", "sub-{}_run-2_T1w"),
        ("002_S_{}_bl", "002_S_{}_m06", "002_S_{}_m12"),
        ("s{}v1", "s{}v2"),
        ("s{}_baseline", "s{}_followup"),
        ("s{}", "s{}_rescan"),
        ("s{}", "s{}b"),
        ("s{}_1", "s{}_2"),
        ("s{}_2019-03-01", "s{}_2021-04-12"),
        ("pre_{}", "post_{}"),
        ("s{}_L", "s{}_R"),
        ("s{}_t1.long.base", "s{}_t2.long.base"),
    ],
)
def test_visits_in_the_ids(forms):
    found = people_in([form.format(person) for person in PEOPLE for form in forms])
    assert pd.factorize(np.array(found))[0].tolist() == np.repeat(range(12), len(forms)).tolist()


@pytest.mark.parametrize(
    "ids",
    [
        [f"sub-{k:02}" for k in range(1, 25)],
        [f"sub-{k}" for k in range(1, 9)],
        [f"S2_{k:02}" for k in range(1, 25)],
        [f"{site:03}_S_{site * 10 + k:04}" for site in range(30) for k in range(4)],
        [f"site{site}_{k}" for site in range(30) for k in range(4)],
        [f"C{site}_{sex}{k:02}" for site in range(3) for sex in "MF" for k in range(12)],
        [f"{dx}_MR{k:02}" for dx in ("AD", "CN") for k in range(12)],
        [f"{year}_MR{k:02}" for year in (2019, 2020) for k in range(30)],
        [f"S{k}M" for k in range(10, 60)],
        [f"IXI{k:03}-Guys-{k + 800:04}" for k in range(40)],
    ],
)
def test_different_people_stay_apart(ids):
    assert len(set(people_in(ids))) == len(ids)


@pytest.mark.parametrize(
    "forms",
    [
        ("1{}_20252_2_0", "1{}_20252_3_0"),
        ("NDAR_INV{}_baseline_year_1_arm_1", "NDAR_INV{}_2_year_follow_up_y_arm_1"),
        ("002_S_{}_I1234", "002_S_{}_I777"),
        ("P{}_2019", "P{}_2021"),
        ("P{}_1.5T", "P{}_3T"),
    ],
)
def test_visits_of_any_convention_show_by_sharing_their_labels(forms):
    ids = [form.format(person) for person in PEOPLE for form in forms]
    found = people_in(ids, (np.arange(24) // 2 % 2).tolist())
    assert pd.factorize(np.array(found))[0].tolist() == np.repeat(range(12), 2).tolist()


def test_a_sites_subjects_are_seldom_taken_for_one_person():
    ids = [f"{site:02}-{k:03}" for site in range(12) for k in range(5)]
    labels = (np.random.default_rng(0).random((200, 60)) < 0.4).astype(int).tolist()
    assert sum(len(set(people_in(ids, one))) < 60 for one in labels) <= 4
    by_class = [f"{site}_{dx}_{k:02}" for site in "ABCD" for dx in ("AD", "CN") for k in range(5)]
    assert len(set(people_in(by_class, (np.arange(40) // 5 % 2).tolist()))) == 40


def scanned_thrice(seed=0):
    """Sixteen people, whose class has nothing to do with their features."""
    rng, person = np.random.default_rng(seed), np.repeat(np.arange(16), 3)
    features = rng.normal(size=(16, 20))[person] + rng.normal(0, 0.15, (48, 20))
    table = pd.DataFrame(features).add_prefix("f")
    ids = [f"STUDY_{one:04}_MR{k % 3 + 1}" for k, one in enumerate(person)]
    return table.assign(subject=ids, dx=np.where(person % 2, "AD", "CN"), who=person)


def test_by_default_they_get_the_scores_of_a_grouped_run(tmp_path):
    table = scanned_thrice()
    unnamed = table.assign(subject=[f"x{k}" for k in range(48)], RID=table.who)
    options = ("--columns", "f*", "--cv", 4)
    runs = [
        train(save(cohort, tmp_path / "t.csv"), *options, *more, out=tmp_path / str(k))
        for k, (cohort, more) in enumerate(
            [(table, ("--group", "who")), (table, ()), (unnamed, ())]
        )
    ]
    for out in runs[1:]:
        np.testing.assert_allclose(predictions(out).score, predictions(runs[0]).score)
        assert metrics(out)["cohort"]["groups"] == 16
        assert any("stay in one fold" in note for note in metrics(out)["notes"])


def test_groups_that_would_split_a_person_are_joined(tmp_path):
    table = scanned_thrice().assign(family=np.arange(48) // 2)
    options = ("--columns", "f*", "--group", "family", "--cv", 2)
    folds = predictions(train(save(table, tmp_path / "t.csv"), *options, out=tmp_path / "out")).fold
    for column in (table.who, table.family):
        assert (folds.groupby(column).nunique() == 1).all()


def test_the_note_says_how_to_keep_the_rows_apart(tmp_path):
    cohort = save(scanned_thrice(), tmp_path / "t.csv")
    options = ("--columns", "f*", *advised(check(cohort, "--columns", "f1"), "--group"))
    assert metrics(train(cohort, *options, out=tmp_path / "out"))["cohort"]["groups"] == 48


def test_predict_knows_a_later_visit_of_a_training_subject(tmp_path):
    table = scanned_thrice()
    out = train(save(table[::3], tmp_path / "t.csv"), "--columns", "f*", out=tmp_path / "out")
    new = apply(out / "model.npz", save(table[1::3], tmp_path / "n.csv"), out=tmp_path / "new")
    assert len(metrics(new)["analysis"]["also_in_training"]) == 16


def test_a_rescan_under_another_id_is_pointed_out_until_it_is_grouped(tmp_path):
    table = simulate_table(n=20).assign(pair=[0, 0, *range(2, 20)])
    scans = simulate_scans(table)
    scans[1] = scans[0] + np.random.default_rng(0).normal(0, 0.05, scans.shape[1])
    options = (save(table, tmp_path / "t.csv"), "--images", write_scans(tmp_path, table, scans))
    assert "far more alike than any others: s01 and s02." in check(*options)
    assert "No warnings" in check(*options, "--group", "pair")
    assert "No warnings" in check(*options, "--exclude", "s02")


def test_everyones_rescans_are_seen_in_a_table():
    found = look_alikes(scanned_thrice().filter(like="f").to_numpy())
    assert len(found) > 24  # of 48 pairs
    assert all(first // 3 == second // 3 for first, second in found)


@pytest.mark.parametrize("factors", [1, 3, 10, 100])
@pytest.mark.parametrize("size", [8, 34, 200])
def test_different_people_are_seldom_taken_for_alike(size, factors):
    alarms = 0
    for rng in map(np.random.default_rng, range(20)):
        shared = rng.normal(size=(size, factors)) @ rng.normal(size=(factors, 60))
        alarms += bool(look_alikes(shared + rng.normal(0, 0.1, (size, 60))))
    assert alarms <= 2


def test_a_copy_of_a_scan_stays_in_the_fold_of_its_original(tmp_path):
    table = simulate_table(n=20)
    scans = simulate_scans(table)
    scans[5] = scans[0]
    options = (save(table, tmp_path / "t.csv"), "--images", write_scans(tmp_path, table, scans))
    out = train(*options, "--permutations", 2, out=tmp_path / "out")
    folds = predictions(out).fold
    assert (folds[0], folds.nunique()) == (folds[5], 19)
    assert "s01 = s06. They stay in one fold." in metrics(out)["warnings"][0]
