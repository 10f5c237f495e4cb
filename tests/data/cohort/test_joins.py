"""Each subject gets their own row of a feature table, or the run is refused."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import svmclass
from svmclass.analyses.inputs.read import read_cohort
from svmclass.errors import InputError
from svmclass.options.catalogue import Options
from tests.cohorts import LABEL, check, save, simulate_scans, simulate_table, write_scans
from tests.support import advised, refusal

SIZE = 12
OWN = np.arange(SIZE) + 0.5  # each subject's feature, which shows whose row they got
IDS = [f"sub-{k + 1:02}" for k in range(SIZE)]
SHUFFLED = np.random.default_rng(0).permutation(SIZE)


def cohort_of(ids, name="participant_id", **more):
    return pd.DataFrame({**more, name: ids, "dx": ["AD", "CN"] * (len(ids) // 2)})


def joined(folder, cohort, features, cohort_index=False, index=False, **options):
    cohort.to_csv(folder / "cohort.csv", index=cohort_index)
    features.to_csv(folder / "features.csv", index=index)
    options = {"label": "dx", "positive": "AD", "table": folder / "features.csv", **options}
    table = read_cohort(folder / "cohort.csv", Options.among(options)).layout.table
    assert table.names == ("x",)
    return table.values[:, 0].tolist()


@settings(max_examples=300)
@given(
    form=st.sampled_from(["sub-{:02}", "{}", "{:03}", "P{}", "s{}_x", "AB_1_{:04}", "{}0"]),
    around=st.sampled_from(
        [
            *("{}", "{}_T1w", "/data/study2/fs/{}", "C:\\scans\\{}\\image.nrrd", "{}.nii.gz"),
            *("mwp1{}_T1w.nii", "scan_{}_run-1", "{}_2", "1_{}", "{}0", "1{}", "/v/7/{}/t1_3.mgz"),
        ]
    ),
    name=st.sampled_from(["PatientID", "names", "Image", "Measure:volume", "participant_id"]),
    counter=st.sampled_from([None, "", "Unnamed: 0", "No.", "index", "ID", "X"]),
    start=st.integers(0, 1),
    order=st.permutations(range(SIZE)),
    sorts_later=st.booleans(),
    cohort_index=st.booleans(),
)
def test_whatever_the_order_counters_and_affixes(
    tmp_path_factory, form, around, name, counter, start, order, sorts_later, cohort_index
):
    ids = [form.format(k + 1) for k in range(SIZE)]
    features = pd.DataFrame({name: map(around.format, ids), "x": OWN}).iloc[order]
    if counter is not None:
        features.insert(0, counter, np.arange(SIZE) + start)
    if sorts_later:
        features = features.sort_values("x", ascending=False)
    folder = tmp_path_factory.mktemp("join")
    try:
        found = joined(folder, cohort_of(ids, "PatientID"), features, cohort_index)
    except InputError:
        assert around != "{}" or counter in ("ID", "X"), "plain IDs beside row numbers must join"
    else:
        assert found == OWN.tolist()


@pytest.mark.parametrize("dropped", [(), ("PatientID",)])
@pytest.mark.parametrize("counter", ["", "ID", "Lp."])
def test_row_numbers_beside_the_ids(tmp_path, counter, dropped):
    features = pd.DataFrame({"PatientID": IDS, "x": OWN}).iloc[SHUFFLED]
    features.insert(0, counter, np.arange(SIZE) + 1)
    assert joined(tmp_path, cohort_of(IDS), features, drop_columns=dropped) == OWN.tolist()


@pytest.mark.parametrize(
    ("name", "around"),
    [
        ("names", "{}_T1w"),
        ("Measure:volume", "/data/fs/{}"),
        ("bids_name", "{}_ses-1_run-2_T1w"),
        ("file", "mri/s8mwp1{}_T1w.nii"),
    ],
)
@pytest.mark.parametrize("is_bare", [False, True])
def test_ids_inside_names_and_paths(tmp_path, name, around, is_bare):
    features = pd.DataFrame({name: map(around.format, IDS), "x": OWN}).iloc[SHUFFLED]
    ids = [str(k + 1) for k in range(SIZE)] if is_bare else IDS
    assert joined(tmp_path, cohort_of(ids), features) == OWN.tolist()


def test_pyradiomics_names_each_subject_twice(tmp_path):
    ids = [f"P{k}" for k in range(1, SIZE + 1)]
    paths = {kind: [f"/scans/{one}/{kind}.nrrd" for one in ids] for kind in ("Image", "Mask")}
    features = pd.DataFrame({**paths, "diagnostics_Versions": "v3.0", "x": OWN}).iloc[SHUFFLED]
    assert joined(tmp_path, cohort_of(ids), features) == OWN.tolist()


def test_a_session_gets_its_own_scan_and_never_another(tmp_path):
    cohort = cohort_of(np.repeat(IDS[:6], 2), session_id=["ses-1", "ses-2"] * 6)
    names = cohort.participant_id + "_" + cohort.session_id + "_T1w"
    features = pd.DataFrame({"bids_name": names, "x": OWN})
    assert joined(tmp_path, cohort, features.iloc[SHUFFLED]) == OWN.tolist()
    with pytest.raises(InputError):
        joined(tmp_path, cohort_of(IDS[:6], session_id="ses-2"), features[::2])


def test_row_numbers_alone_are_refused_until_the_table_has_the_ids(tmp_path):
    features = pd.DataFrame({"x": OWN}, index=range(1, SIZE + 1))
    with pytest.raises(InputError, match=r"only counts the rows.*a column 'participant_id'"):
        joined(tmp_path, cohort_of(IDS), features, index=True)
    features = features.assign(participant_id=IDS)
    assert joined(tmp_path, cohort_of(IDS), features, index=True) == OWN.tolist()


def test_a_counter_called_id_is_not_trusted_beside_ids_that_match_nobody(tmp_path):
    others = [f"H{k:04}" for k in SHUFFLED]
    features = pd.DataFrame({"ID": range(1, SIZE + 1), "PatientID": others, "x": OWN[SHUFFLED]})
    with pytest.raises(InputError, match=r"may only count the rows.*Spell the IDs as the cohort"):
        joined(tmp_path, cohort_of(IDS), features, drop_columns="PatientID")
    respelled = features.assign(PatientID=np.array(IDS)[SHUFFLED])
    assert joined(tmp_path, cohort_of(IDS), respelled) == OWN.tolist()


def test_two_columns_that_pair_the_rows_differently_are_refused(tmp_path):
    features = pd.DataFrame({"scan": IDS, "twin": IDS[::-1], "x": OWN})
    with pytest.raises(InputError, match="'scan' and 'twin' both hold the cohort's IDs"):
        joined(tmp_path, cohort_of(IDS), features)
    assert joined(tmp_path, cohort_of(IDS), features.drop(columns="twin")) == OWN.tolist()
    named = features.rename(columns={"scan": "participant_id"})
    assert joined(tmp_path, cohort_of(IDS), named) == OWN.tolist()


def test_a_name_with_two_ids_is_refused(tmp_path):
    ids = [f"P{k}" for k in range(SIZE)]
    features = pd.DataFrame({"file": [f"{one}_to_P0.nii" for one in ids], "x": OWN})
    with pytest.raises(InputError, match=r"line 3: 'P1_to_P0\.nii' holds more than one"):
        joined(tmp_path, cohort_of(ids), features)
    assert joined(tmp_path, cohort_of(ids), features.assign(file=ids)) == OWN.tolist()


def test_counters_called_id_in_both_tables_give_way_to_the_ids_that_they_contradict(tmp_path):
    cohort = cohort_of([f"H{k}" for k in range(SIZE)], "RecordID", ID=range(1, SIZE + 1))
    features = pd.DataFrame({"RecordID": cohort.RecordID, "x": OWN}).iloc[SHUFFLED]
    features.insert(0, "ID", range(1, SIZE + 1))
    with pytest.raises(InputError, match="have another 'RecordID'") as error:
        joined(tmp_path, cohort, features)
    _, column = advised(str(error.value), "--id")
    features = features.drop(columns="ID")
    assert joined(tmp_path, cohort, features, id=column) == OWN.tolist()


def test_a_cohorts_own_row_numbers_choose_no_files(tmp_path):
    table = simulate_table().assign(subject=range(14))
    images = (
        "--images",
        write_scans(tmp_path, table.astype({"subject": str}), simulate_scans(table)),
    )
    cohort = save(table.rename(columns={"subject": ""}), tmp_path / "cohort.csv")
    message = refusal("check", cohort, *LABEL, *images)
    assert "only counts its rows" in message
    assert "Matched: 14 of 14" in check(cohort, *images, *advised(message, "--id"))
    frame, options = table.drop(columns="subject"), {"label": "dx", "positive": "AD"}
    with pytest.raises(InputError, match=r"only counts its rows.*add id='\(index\)'"):
        svmclass.check(frame, images=images[1], **options)
    assert svmclass.check(frame, images=images[1], id="(index)", **options).cohort.subjects == 14


@pytest.mark.parametrize("counter", ["X", "Obs", "ID"])
def test_a_counter_never_wins_by_dropping_the_column_that_names_the_rows(tmp_path, counter):
    paths = [f"/d/P{k + 1:03}/scan_{place + 1}.nii" for place, k in enumerate(SHUFFLED)]
    features = pd.DataFrame({counter: range(1, SIZE + 1), "x": OWN[SHUFFLED], "Image": paths})
    for ids in (IDS, range(1, SIZE + 1)):
        with pytest.raises(InputError, match=r"counts? the rows"):
            joined(tmp_path, cohort_of(ids, "PatientID"), features, drop_columns="Image")


def test_numeric_ids_behind_rs_row_numbers(tmp_path):
    features = pd.DataFrame({"X": range(1, SIZE + 1), "Code": SHUFFLED + 1, "x": OWN[SHUFFLED]})
    assert joined(tmp_path, cohort_of(range(1, SIZE + 1)), features) == OWN.tolist()


def test_a_shared_column_confirms_or_contradicts_a_numbering(tmp_path):
    cohort = cohort_of(range(1, SIZE + 1), "ID", Name=[f"H{k}" for k in range(SIZE)])
    features = pd.DataFrame({"ID": cohort.ID, "Name": cohort.Name, "x": OWN})
    assert joined(tmp_path, cohort, features, drop_columns="Name") == OWN.tolist()
    with pytest.raises(InputError, match="have another 'Name'"):
        joined(tmp_path, cohort, features[::-1].assign(ID=[*cohort.ID]), drop_columns="Name")
    with pytest.raises(InputError, match="may only count the rows") as error:
        joined(tmp_path, cohort.drop(columns="Name"), features, drop_columns="Name")
    _, column = advised(str(error.value), "--id")
    found = joined(tmp_path, cohort.drop(columns="Name"), features, drop_columns="Name", id=column)
    assert found == OWN.tolist()


def test_abides_padded_numbers_inside_names(tmp_path):
    ids = np.arange(SIZE) + 50002
    features = pd.DataFrame({"names": [f"Pitt_00{one}" for one in ids], "x": OWN}).iloc[SHUFFLED]
    assert joined(tmp_path, cohort_of(ids), features) == OWN.tolist()
