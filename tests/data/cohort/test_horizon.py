import numpy as np
import pandas as pd
import pytest
from scipy import stats

import svmclass
from svmclass import InputError

RNG = np.random.default_rng(0)
TABLE = pd.DataFrame(
    {
        "subject": [f"s{k}" for k in range(40)],
        "died": [1, 1, 0, 0, 1, *(RNG.random(35) < 0.6).astype(int)],
        "years": [2, 2.1, 2, 1.9, 0, *RNG.uniform(0.1, 5, 35).round(1)],
        "a": RNG.normal(size=40),
        "b": RNG.normal(size=40),
    }
)
ASKED = {"label": "died", "positive": 1, "time": "years", "horizon": 2, "columns": "*"}
pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    return svmclass.rethreshold(TABLE, **ASKED, cv=3, out=tmp_path_factory.mktemp("out"))


def test_the_classes_are_those_at_the_horizon_and_the_time_is_no_feature(trained):
    truth = trained.predictions.set_index("subject").truth
    assert truth[["s0", "s1", "s2", "s4"]].tolist() == [1, 0, 0, 1]
    assert np.isnan(truth["s3"])
    assert trained.model.feature_names == ("a", "b")


def test_the_kaplan_meier_risk_is_the_product_limit_and_stands_beside_the_prevalence(trained):
    deaths = TABLE.years[(TABLE.died == 1) & (TABLE.years <= 2)].value_counts()
    risk = 1 - np.prod([1 - count / (TABLE.years >= t).sum() for t, count in deaths.items()])
    assert trained.metrics.cohort.follow_up.kaplan_meier.value == pytest.approx(risk)
    page = (trained.folder / "report.html").read_text()
    assert f"the Kaplan-Meier risk is {risk:.1%}" in page
    assert "Kaplan and Meier, 1958" in page


def test_predict_scores_the_censored_and_validates_the_rest_at_the_models_horizon(trained):
    found = svmclass.predict(trained, TABLE).predictions.set_index("subject").truth
    assert (
        found.dropna().to_dict()
        == trained.predictions.set_index("subject").truth.dropna().to_dict()
    )
    renamed = TABLE.rename(columns={"years": "followed"})
    with pytest.raises(InputError, match="no column 'years'"):
        svmclass.predict(trained, renamed)
    later = svmclass.predict(trained, renamed, time="followed", horizon=3)
    assert any("judged here against died = 1 by followed 3" in w for w in later.warnings)


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"time": None}, "horizon=2 needs|needs time="),
        ({"horizon": None}, "needs horizon="),
        ({"horizon": 24}, "Nobody was followed"),
        ({"columns": "years"}, "is the follow-up time"),
        ({"confound": "years"}, "is the label's own column"),
        ({"time": "died", "horizon": 1}, "is the label's own column"),
        ({"time": "a"}, "is below 0"),
    ],
)
def test_what_makes_no_sense_is_refused(change, words):
    with pytest.raises(InputError, match=words):
        svmclass.check(TABLE, **ASKED | change)


def test_a_joined_tables_time_is_no_feature_either():
    asked = ASKED | {"columns": (), "table": TABLE}
    assert svmclass.check(TABLE, **asked).features == {"table": 2}


def test_hypothyroidism_at_three_years_agrees_with_scipy(data):
    table = pd.read_csv(data / "hypothyroidism/data_training.csv")
    asked = {"label": "g2_event", "positive": 1, "time": "g2_time", "horizon": 3, "columns": "Age"}
    cohort, had = svmclass.check(table, **asked).cohort, table.g2_event == 1
    assert cohort.positives == (had & (table.g2_time <= 3)).sum()
    assert cohort.follow_up.censored == (~had & (table.g2_time < 3)).sum()
    times = stats.CensoredData(table.g2_time[had], right=table.g2_time[~had])
    assert cohort.follow_up.kaplan_meier.value == pytest.approx(
        1 - stats.ecdf(times).sf.evaluate(3)
    )


def test_new_patients_with_short_follow_up_are_scored(trained):
    results = svmclass.predict(trained, TABLE[TABLE.years < 2])
    assert results.predictions.probability.notna().all()
    assert "nobody was followed to the horizon" in repr(results)


THREE_STATES = TABLE.assign(died=TABLE.died.mask((TABLE.died == 0) & (TABLE.index % 2 == 0), 2))


def test_a_third_state_is_a_competing_event_and_lowers_the_risk():
    found = svmclass.check(THREE_STATES, **ASKED, negative=0)
    ours, as_censored = found.cohort.follow_up, svmclass.check(TABLE, **ASKED).cohort.follow_up
    assert ours.competing == ((THREE_STATES.died == 2) & (TABLE.years <= 2)).sum() > 0
    assert ours.kaplan_meier.value < as_censored.kaplan_meier.value
    assert any("counted as a competing event" in warning for warning in found.warnings)


def test_a_comparison_that_pools_the_censored_with_a_competing_event_is_refused():
    with pytest.raises(InputError, match="who was censored and who had a competing event"):
        svmclass.check(THREE_STATES, **ASKED | {"label": "died==1", "positive": None})


def test_another_code_for_the_censored_is_not_taken_for_a_competing_event(trained):
    with pytest.raises(InputError, match="who was censored"):
        svmclass.predict(trained, TABLE.assign(died=TABLE.died.replace(0, 9)))


def test_a_model_is_not_recalibrated_to_another_horizon(trained):
    with pytest.raises(InputError, match="would change what its risks mean"):
        svmclass.adapt(trained, TABLE, horizon=3)
