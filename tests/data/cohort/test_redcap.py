"""A longitudinal REDCap export gives what the table that one would make of it by hand gives."""

import numpy as np
import pandas as pd
import pytest

import svmclass
from svmclass import InputError
from svmclass.analyses.inputs.read import read_cohort
from svmclass.options.catalogue import Options
from tests.support import advised, predictions, refusal, run

N = 16
EVENT = "redcap_event_name"
INSTRUMENT = "redcap_repeat_instrument"
INSTANCE = "redcap_repeat_instance"
FEATURES = ["f0", "f1", "f2"]
LABEL = ("--label", "dx", "--positive", "1")
DX = np.arange(N) % 2
AGE = 60 + np.arange(N) % 7
VALUES = np.random.default_rng(0).normal(size=(2, N, 3)).round(3) + DX[:, None]
MONTHS = np.array([np.zeros(N), 10 + np.arange(N) % 5])
SLOPES = (VALUES[1] - VALUES[0]) / MONTHS[1][:, None]


def export(n_scans=1, *, drugs=False, scans_repeat=False):
    """A screening with the label, scans at later events or as instances, and lists of drugs."""
    rows = []
    for k in range(N):
        screening = {"record_id": k + 1, EVENT: "screening_arm_1", INSTRUMENT: None, INSTANCE: None}
        rows.append(screening | {"dx": DX[k], "age": AGE[k], "intake_complete": 2 * DX[k]})
        for number in (1, 2) if drugs else ():
            rows.append(screening | {INSTRUMENT: "drugs", INSTANCE: number, "dose": number + k})
        for scan in range(n_scans):
            place = {EVENT: f"mri{scan + 1}_arm_1"}
            if scans_repeat:
                place = {INSTRUMENT: "mri", INSTANCE: scan + 1}
            values = dict(zip(FEATURES, VALUES[scan, k], strict=True))
            others = {"months": MONTHS[scan, k], "mri_complete": 2, "mri_timestamp": f"t{k}{scan}"}
            rows.append(screening | place | values | others)
    return pd.DataFrame(rows, dtype=object)


def labelled(table):
    statuses = {0: "Incomplete", 2: "Complete"}
    table = table.replace({"intake_complete": statuses, "mri_complete": statuses})
    table[EVENT] = table[EVENT].str.replace("_arm_1", " (Arm 1: All)")
    names = {"record_id": "Study number", EVENT: "Event Name", "mri_timestamp": "Survey Timestamp"}
    names |= {INSTRUMENT: "Repeat Instrument", INSTANCE: "Repeat Instance"}
    return table.rename(columns=names | dict.fromkeys(table.filter(like="complete"), "Complete?"))


@pytest.fixture
def saved(tmp_path):
    def save(table, name="export.csv"):
        table.to_csv(tmp_path / name, index=False)
        return tmp_path / name

    return save


def read(path, **options):
    return read_cohort(path, Options.among({"label": "dx", "positive": "1"} | options))


def assert_read(inputs, values, labels=DX, names=FEATURES):
    assert inputs.layout.table.names == tuple(names)
    np.testing.assert_allclose(inputs.layout.table.values, values, atol=1e-6)
    assert inputs.labels == list(labels)


@pytest.mark.parametrize(
    "resaved",
    [
        lambda table: table,
        labelled,
        lambda table: table.sort_values(EVENT, kind="stable"),
        lambda table: table.fillna("NA").reset_index(names=""),  # as R writes it
    ],
)
def test_a_records_events_are_merged_and_bookkeeping_is_no_feature(saved, resaved):
    path = saved(resaved(export(drugs=True)))
    inputs = read(path, columns="*", drop_columns=["dose", "months"])
    assert_read(inputs, np.column_stack([AGE, VALUES[0]]), names=["age", *FEATURES])
    assert inputs.layout.subject_ids == tuple(str(k + 1) for k in range(N))
    assert inputs.groups is None
    assert any("merged into one for each of 16 records" in note for note in inputs.cohort.notes)


def test_bookkeeping_is_no_feature_without_events_either(saved):
    table = pd.DataFrame({"record_id": range(N), "dx": DX, "age": AGE, "form_complete": 2 * DX})
    assert read(saved(table), columns="*").layout.table.names == ("age",)
    other = saved(table.rename(columns={"record_id": "subject"}))
    assert read(other, columns="*").layout.table.names == ("age", "form_complete")


@pytest.mark.parametrize("resaved", [lambda table: table, labelled])
@pytest.mark.parametrize("scans_repeat", [False, True])
def test_a_column_that_differs_is_refused_and_the_advice_works(saved, resaved, scans_repeat):
    path = saved(resaved(export(2, scans_repeat=scans_repeat)))
    message = refusal("check", path, *LABEL, "--columns", "f0")
    assert "'f0' differs between the rows of 16 records" in message
    assert "line 3" in message
    assert "--change-over" in message
    assert "--exclude" not in message
    assert_read(read(path, columns="f*", where=advised(message, "--where")[1]), VALUES[0])
    by_visit = read(path, columns="f*", group=advised(message, "--group")[1])
    assert_read(by_visit, VALUES.transpose(1, 0, 2).reshape(-1, 3), DX.repeat(2))
    assert by_visit.groups == [str(k + 1) for k in range(N) for _ in range(2)]


@pytest.mark.parametrize(
    "options",
    [
        {"confound": "dose"},
        {"where": "dose>1"},
        {"describe": "dose"},
        {"label": "dose>5", "positive": ()},
        {"group": "dose"},
        {"images": "{dose}.nii"},
        {"confound": EVENT},
    ],
)
def test_no_option_picks_from_a_column_that_differs(saved, options):
    with pytest.raises(InputError, match="differs between the rows"):
        read(saved(export(drugs=True)), columns="f*", **options)


def test_a_record_with_two_labels_can_be_excluded(saved):
    table = export()
    table.loc[1, "dx"] = 1
    with pytest.raises(InputError, match="'dx' differs between the rows of 1 record"):
        read(saved(table), columns="f*")
    assert_read(read(saved(table), columns="f*", exclude="1"), VALUES[0, 1:], DX[1:])


def test_a_chosen_event_borrows_only_what_is_named(saved):
    table = export(2)
    table.loc[table[EVENT] == "mri2_arm_1", "final"] = DX
    table.loc[1, "f0"] = None  # stays missing, though the second scan has it
    path = saved(table.drop(index=4))  # the second record has no first scan
    options = {"columns": ["f*", "age"], "where": f"{EVENT}==mri1_arm_1"}
    inputs = read(path, **options)
    expected = np.column_stack([VALUES[0], AGE])
    expected[0, 0] = np.nan
    assert_read(inputs, np.delete(expected, 1, 0), np.delete(DX, 1), [*FEATURES, "age"])
    assert inputs.cohort.entries[1].reason == f"--where {EVENT}==mri1_arm_1"
    assert inputs.cohort.selection == ()


def test_a_misspelt_event_is_refused(saved):
    path = saved(export(2))
    with pytest.raises(InputError, match=r"leaves no subjects.*'mri1_arm_1'"):
        read(path, columns="f*", where=f"{EVENT}==mri1")
    cohort = saved(pd.DataFrame({"record_id": range(1, N + 1), "x": AGE}), "cohort.csv")
    with pytest.raises(InputError, match="no row of a REDCap export meets it"):
        read(cohort, columns="x", join=path, where=f"{EVENT}==screening")


@pytest.mark.parametrize("scans_repeat", [False, True])
@pytest.mark.parametrize("resaved", [lambda table: table, labelled])
def test_events_stay_visits_for_rates_of_change(saved, scans_repeat, resaved):
    path = saved(resaved(export(2, drugs=True, scans_repeat=scans_repeat)))
    inputs = read(path, columns=["f*", "age"], change_over="months", where="age>60")
    kept = AGE > 60
    assert_read(inputs, np.column_stack([SLOPES, AGE])[kept], DX[kept], [*FEATURES, "age"])


def test_a_visit_without_a_time_is_not_dropped_unasked(saved):
    table = export(2)
    table.loc[1, "months"] = None
    with pytest.raises(InputError, match="lacks a value of months"):
        read(saved(table), columns="f*", change_over="months")
    inputs = read(saved(table), columns="f*", change_over="months", skip_missing=True)
    assert_read(inputs, SLOPES[1:], DX[1:])


def test_a_label_that_changes_between_visits_is_not_shared(saved):
    table = export(2)
    table["dx"] = table[EVENT].map({"mri1_arm_1": 0})
    table.loc[table[EVENT] == "mri2_arm_1", "dx"] = DX
    options = {"columns": "f*", "change_over": "months"}
    with pytest.raises(InputError, match="dx changes between the visits"):
        read(saved(table), **options)
    assert_read(read(saved(table), **options, label_visit="last"), SLOPES)


@pytest.mark.parametrize("ids", [["scan"], ["study_no", EVENT]])
def test_ids_that_differ_between_events_make_visits_that_stay_together(saved, ids):
    table = export(2).rename(columns={"record_id": "study_no"})
    table.loc[table.f0.notna(), "scan"] = [f"x{k * 7 % 32}y" for k in range(2 * N)]
    inputs = read(saved(table), columns="f*", id=ids)
    assert_read(inputs, VALUES.transpose(1, 0, 2).reshape(-1, 3), DX.repeat(2))
    assert inputs.groups == [str(k + 1) for k in range(N) for _ in range(2)]


def test_exports_are_merged_where_they_are_joined(saved):
    path = saved(export(2).drop(columns="months"))
    cohort = saved(pd.DataFrame({"subject": range(N, 0, -1), "x": AGE}), "cohort.csv")
    assert read(cohort, join=path, columns="x").labels == list(DX[::-1])
    for options in ({"columns": "f0"}, {"columns": "x", "where": "f0>0"}):
        with pytest.raises(InputError, match="'f0' differs between the rows"):
            read(cohort, join=path, **options)
    second = {"join": path, "where": f"{EVENT}==mri2_arm_1"}
    assert_read(read(cohort, **second, columns=FEATURES), VALUES[1, ::-1], DX[::-1])
    assert_read(read(cohort, **second, table=str(path)), VALUES[1, ::-1], DX[::-1])


def test_two_exports_are_joined_by_visit(saved):
    table = export(2)
    keys = ["record_id", EVENT]
    cohort = saved(table[[*keys, "months"]])
    labels = saved(table[[*keys, "dx"]].dropna(), "labels.csv")
    scans = saved(table[[*keys, *FEATURES]].dropna()[::-1], "scans.csv")
    assert_read(read(cohort, join=labels, table=str(scans), change_over="months"), SLOPES)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("n_scans", "options", "values"),
    [(1, {}, VALUES[0]), (2, {"change_over": "months"}, SLOPES)],
)
@pytest.mark.filterwarnings("ignore:Features that nearly are the label")
def test_training_predicting_and_rerunning(saved, tmp_path, n_scans, options, values):
    by_hand = pd.DataFrame(values, columns=FEATURES).assign(subject=range(1, N + 1), dx=DX)
    common = {"label": "dx", "positive": "1", "columns": "f*", "no_report": True, "quiet": True}
    svmclass.rethreshold(by_hand, **common, out=tmp_path / "hand")
    table = export(n_scans, drugs=True)
    svmclass.rethreshold(table, **common, **options, out=tmp_path / "ours")
    run("rerun", tmp_path / "ours" / "run.json", "--out", tmp_path / "again")
    for name, new in (("hand", by_hand), ("ours", table)):
        model = tmp_path / name / "model.npz"
        run("predict", model, saved(new), "--out", tmp_path / f"{name}_new", "--no-report")
    for ours, hand in (("ours", "hand"), ("again", "hand"), ("ours_new", "hand_new")):
        scores = (predictions(tmp_path / name).score for name in (ours, hand))
        np.testing.assert_allclose(*scores, atol=1e-5)


def test_the_report_says_that_rows_were_merged(saved, tmp_path):
    run("rethreshold", saved(export()), *LABEL, "--columns", "f*", "--out", tmp_path / "out")
    assert "merged into one for each of 16 records" in (tmp_path / "out/report.html").read_text()
