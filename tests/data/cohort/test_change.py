"""Rates of change over visits, against `numpy.polyfit`."""

import tracemalloc

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import svmclass
from svmclass.data.cohort.change import slopes
from svmclass.data.features import rates
from tests.cohorts import (
    LABEL,
    apply,
    check,
    save,
    simulate_scans,
    simulate_table,
    train,
    write_image,
    write_scans,
)
from tests.support import metrics, predictions, refusal, run

CHANGE = ("--group", "person", "--change-over", "years")
COLUMNS = ("--columns", "a", "--columns", "b")


def simulate_visits(n_people=15, seed=0, prefix="p"):
    """Two to four visits each, in no order, on schedules that are alike in the two classes."""
    rng = np.random.default_rng(seed)
    people = simulate_table(n_people, seed, prefix).rename(columns={"subject": "person"})
    visits = people.loc[people.index.repeat(2 + people.index // 5 % 3)].copy()
    number = visits.groupby("person").cumcount()
    visits["years"] = (number * (1 + visits.index // 5 / 10)).round(2)
    visits.insert(0, "subject", visits.person + "v" + number.astype(str))
    visits["age"] += visits.years
    visits["a"] += (rng.normal(size=len(visits)) - visits.years * (visits.dx == "AD")).round(3)
    visits["b"] += rng.normal(0, 20, len(visits)).round(3)
    later = visits[number.to_numpy() > 0].sample(frac=1, random_state=seed)
    return pd.concat([visits[number.to_numpy() == 0], later], ignore_index=True)


def rates_by_hand(visits, scans):
    """Return the table of people, with the slopes of ``a`` and ``b``, and the scans' slopes."""
    people = visits.sort_values("years", kind="stable").groupby("person").first()
    people = people.drop(columns="subject").rename_axis("subject")
    scan_rates = []
    for person, own in visits.groupby("person"):
        people.loc[person, ["a", "b"]] = np.polyfit(own.years, own[["a", "b"]], 1)[0]
        scan_rates.append(np.polyfit(own.years, scans[own.index].astype(float), 1)[0])
    return people.reset_index(), np.array(scan_rates)


def cohort(folder, table, scans):
    images = write_scans(folder, table, scans)
    return save(table, folder / "table.csv"), "--images", images


def assert_same_scores(found, expected):
    found, expected = predictions(found), predictions(expected)
    assert list(found.subject) == list(expected.subject)
    np.testing.assert_allclose(found.score, expected.score, atol=1e-4)


VISITS = simulate_visits()
SCANS = simulate_scans(VISITS)
ADJUSTED = (*COLUMNS, "--confound", "age", "--adjust")


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    folder = tmp_path_factory.mktemp("change")
    arguments = (*cohort(folder, VISITS, SCANS), *LABEL, *ADJUSTED, *CHANGE)
    run("rethreshold", *arguments, "--permutations", 19, "--out", folder / "out")
    return folder / "out"


@pytest.fixture(scope="module")
def by_hand(tmp_path_factory):
    folder = tmp_path_factory.mktemp("by_hand")
    return train(*cohort(folder, *rates_by_hand(VISITS, SCANS)), *ADJUSTED, out=folder / "out")


@given(st.integers(2, 6), st.integers(0, 1000), st.sampled_from([0, 2000]))
def test_slopes_are_polyfits_over_the_visits_that_have_a_value(n_visits, seed, origin):
    rng = np.random.default_rng(seed)
    times = origin + rng.uniform(0.1, 2, n_visits).cumsum()
    values = np.where(rng.random((n_visits, 8)) < 0.2, np.nan, rng.normal(3, 1, (n_visits, 8)))
    for column, slope in zip(values.T, slopes(times, values)[0], strict=True):
        known = ~np.isnan(column)
        expected = np.polyfit(times[known], column[known], 1)[0] if known.sum() > 1 else np.nan
        np.testing.assert_allclose(slope, expected, atol=1e-8)


@pytest.mark.slow
def test_scores_are_those_of_slopes_fitted_by_hand_with_baseline_confounds(trained, by_hand):
    assert_same_scores(trained, by_hand)


def test_the_report_says_how_visits_became_rates(trained):
    assert metrics(trained)["analysis"]["change"]["over"] == "years"
    page = (trained / "report.html").read_text()
    assert "rates of change" in page
    assert "first visit" in page


def test_predict_fits_the_new_peoples_slopes_unasked(trained, by_hand, tmp_path):
    visits = simulate_visits(8, seed=1, prefix="new")
    scans = simulate_scans(visits, seed=1)
    people = cohort(tmp_path / "people", *rates_by_hand(visits, scans))
    expected = apply(by_hand / "model.npz", *people, out=tmp_path / "expected")
    new = cohort(tmp_path / "visits", visits, scans)
    assert_same_scores(apply(trained / "model.npz", *new, out=tmp_path / "found"), expected)


def test_predict_refuses_times_in_other_units(trained, tmp_path):
    in_months = cohort(tmp_path, VISITS.assign(years=12 * VISITS.years), SCANS)
    message = refusal("predict", trained / "model.npz", *in_months, "--out", tmp_path / "out")
    assert "model's units" in message


def test_a_loaded_model_of_rates_refuses_one_visits_values(trained):
    with pytest.raises(svmclass.InputError, match="rates of change"):
        svmclass.load_model(trained / "model.npz").predict(SCANS, columns=VISITS)


def test_a_stack_and_a_joined_table_of_visits_give_the_same_scores(by_hand, tmp_path):
    stack = write_image(tmp_path / "stack.mgh", SCANS)
    table = save(VISITS.drop(columns=["a", "b", "c"]), tmp_path / "table.csv")
    measures = save(VISITS[["subject", "a", "b"]][::-1], tmp_path / "measures.csv")
    sources = ("--stack", stack, "--table", measures, "--confound", "age", "--adjust")
    assert_same_scores(train(table, *sources, *CHANGE, out=tmp_path / "out"), by_hand)


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore:Features that nearly are the label")
def test_a_data_frame_with_a_repeated_id_needs_no_group_and_reruns(by_hand, tmp_path):
    frame = VISITS.rename(columns={"subject": "scan", "person": "subject"})
    images = write_scans(tmp_path, VISITS, SCANS).replace("{subject}", "{scan}")
    options = {"label": "dx", "positive": "AD", "columns": ["a", "b"], "confound": "age"}
    options |= {"adjust": True, "change_over": "years", "no_report": True, "quiet": True}
    svmclass.rethreshold(frame, id="subject", images=images, out=tmp_path / "out", **options)
    assert_same_scores(tmp_path / "out", by_hand)
    run("rerun", tmp_path / "out/run.json", "--out", tmp_path / "again")
    assert_same_scores(tmp_path / "again", by_hand)


def test_dates_and_decimal_commas_give_the_same_scores(tmp_path):
    dates = pd.Timestamp("2020-03-01") + pd.to_timedelta((VISITS.years * 365.25).round(), "D")
    years = (dates - dates.min()).dt.days / 365.25
    plain = save(VISITS.assign(years=years), tmp_path / "plain.csv")
    VISITS.assign(years=dates).to_csv(tmp_path / "dated.csv", sep=";", decimal=",", index=False)
    options = (*COLUMNS, *CHANGE, "--confound", "follow_up", "--adjust")
    found = train(tmp_path / "dated.csv", *options, out=tmp_path / "found")
    assert_same_scores(found, train(plain, *options, out=tmp_path / "expected"))


def test_someone_with_one_visit_is_listed_and_left_out(tmp_path):
    table = save(VISITS[VISITS.subject != "p03v1"], tmp_path / "table.csv")
    out = train(table, *COLUMNS, *CHANGE, out=tmp_path / "out")
    subjects = pd.read_csv(out / "subjects.tsv", sep="\t", index_col="subject")
    assert subjects.reason.dropna().to_dict() == {"p03": "only one visit"}
    assert len(predictions(out)) == 14


def test_a_missing_scan_is_a_fault_or_with_skip_missing_costs_only_its_visit(tmp_path):
    arguments = (*cohort(tmp_path, VISITS, SCANS), *CHANGE)
    for visit in ("p03v1", "p13v2"):
        (tmp_path / f"{visit}.mgh").unlink()
    assert "p13v2" in refusal("check", *arguments, *LABEL)
    found = train(*arguments, "--skip-missing", out=tmp_path / "found")
    kept = VISITS[(VISITS.person != "p03") & (VISITS.subject != "p13v2")]
    people = cohort(tmp_path / "people", *rates_by_hand(kept, SCANS))
    assert_same_scores(found, train(*people, out=tmp_path / "expected"))


def test_a_label_that_changes_is_refused_until_a_visit_is_chosen(tmp_path):
    converted = VISITS.assign(dx=VISITS.dx.mask(VISITS.subject == "p04v1", "AD"))
    arguments = (save(converted, tmp_path / "table.csv"), *COLUMNS, *CHANGE)
    assert "dx changes between the visits of p04" in refusal("check", *arguments, *LABEL)
    for visit, label in (("first", "CN"), ("last", "AD")):
        out = train(*arguments, "--label-visit", visit, out=tmp_path / visit)
        assert predictions(out).set_index("subject").label["p04"] == label


def test_categories_constants_and_clocks_are_taken_at_the_first_visit(tmp_path):
    columns = [word for name in ("a", "age", "c", "site") for word in ("--columns", name)]
    printed = check(save(VISITS, tmp_path / "table.csv"), *columns, *CHANGE)
    assert "have no rate: age, c" in " ".join(printed.split())


@pytest.mark.parametrize(
    ("changed", "options", "cause"),
    [
        ({"site": ["Leeds", "York"] * 22 + ["UCL"]}, ("--harmonise", "site"), "site changes"),
        ({"followed": 3}, ("--time", "followed", "--horizon", 2), "cannot be used with --horizon"),
        ({"years": 0}, (), "nobody has visits at two times"),
        ({"years": "spring"}, (), "spring"),
    ],
)
def test_what_would_give_wrong_rates_is_refused(changed, options, cause, tmp_path):
    table = save(VISITS.assign(**changed), tmp_path / "table.csv")
    assert cause in refusal("check", table, *LABEL, *COLUMNS, *CHANGE, *options)


def test_memory_is_flat_in_the_number_of_people(tmp_path, monkeypatch):
    peaks = []

    def traced(*arguments):
        tracemalloc.start()
        rates.write_rates(*arguments)
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()

    monkeypatch.setattr("svmclass.data.features.gather.write_rates", traced)
    for n_people in (15, 60):
        visits = simulate_visits(n_people)
        stack = write_image(tmp_path / "stack.mgh", simulate_scans(visits, size=30_000))
        table = save(visits, tmp_path / "table.csv")
        train(table, "--stack", stack, *CHANGE, "--cv", 3, out=tmp_path / f"{n_people}")
    assert peaks[1] < 1.1 * peaks[0]
