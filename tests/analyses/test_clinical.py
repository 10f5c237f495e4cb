"""What a journal asks for, against pandas and the saved model."""

import numpy as np
import pandas as pd
import pytest

import svmclass
from tests.cohorts import simulate_table

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
TABLE = simulate_table(n=40).assign(sex=np.arange(40) % 2 + 1, note="=1+1")
TABLE.loc[[0, 3, 4], "c"] = np.nan
ASKED = {"label": "dx", "positive": "AD", "columns": ["a", "c", "site"], "cv": 3}


def read(results, name):
    return pd.read_csv(results.folder / name, sep="\t", keep_default_na=False)


@pytest.fixture(scope="module", params=["rethreshold", "ensemble"])
def trained(request, tmp_path_factory):
    own = {"ensemble": {"members": 2, "keep": ["a", "site"]}}.get(request.param, {})
    more = {"describe": ["sex", "note"], "confound": "age", "criterion": "sensitivity=0.8"}
    function = getattr(svmclass, request.param)
    return function(TABLE, **ASKED, **own, **more, out=tmp_path_factory.mktemp("out"))


@pytest.mark.slow
def test_table_one_is_by_class_with_missing_counts(trained):
    table, ill = (
        read(trained, "cohort.tsv").set_index(["variable", "level"]),
        TABLE[TABLE.dx == "AD"],
    )
    assert list(table.columns) == ["all", "dx = AD", "dx = CN", "missing", "smd"]
    table = table.drop(columns="smd")
    assert table.loc["subjects", "n"].tolist() == ["40", "16", "24", 0]
    assert table.loc["age", "mean (SD)"]["dx = AD"] == f"{ill.age.mean():.1f} ({ill.age.std():.1f})"
    assert table.loc["site", "Leeds"]["all"] == "14 (35.0%)"
    assert table.loc["sex", "2"]["dx = CN"] == "12 (50.0%)"
    assert table.loc["c", "missing"].tolist() == ["3", "1", "2", 3]
    assert table.loc["note"].index.tolist() == ["'=1+1"]
    assert vars(trained.metrics.events_per_predictor) == {"events": 16, "predictors": 4, "value": 4}
    assert trained.predictions.missing[:5].tolist() == ["c", "", "", "c", "c"]


def test_the_risk_by_predictor_is_the_saved_models(trained):
    rows = read(trained, "tables/risk_by_predictor.tsv")
    assert {"a", "site"} <= set(rows.predictor)
    for name, value, risk in rows.itertuples(index=False):
        given = TABLE.assign(**{name: value})
        assert trained.model.predict_proba(given)[:, 1].mean() == pytest.approx(risk, abs=1e-8)


def test_subgroups_have_their_own_calibration(trained):
    young = trained.predictions[TABLE.age <= TABLE.age.median()]
    row = read(trained, "tables/subgroups.tsv").iloc[0]
    assert row.observed_over_expected == pytest.approx(young.truth.sum() / young.probability.sum())


def test_the_page_gives_the_operating_point_and_what_is_left_to_do(trained):
    page, reached = (trained.folder / "report.html").read_text(), trained.metrics.model.sensitivity
    assert f"a sensitivity of 80%, and the held-out subjects reached {reached.value:.1%}" in page
    assert "gave an expected sensitivity of 80%" in page
    assert "left to the authors" in page
    assert ("unranked ensemble" in page) == (trained.metrics.analysis.method == "ensemble")


def test_new_subjects_stand_beside_the_training_ones(trained, tmp_path):
    new = simulate_table(n=20, seed=1, prefix="n").replace("York", "UCL").assign(sex=[1, 2] * 10)
    applied = svmclass.predict(trained, new, confound="sex", out=tmp_path, no_report=True)
    table = read(applied, "cohort.tsv").set_index(["variable", "level"])
    assert table.loc["site", "York"][["all", "training"]].tolist() == ["0 (0.0%)", "32.5%"]
    assert table.loc["outcome", "positive"].training == "16 (40.0%)"
    assert float(table.loc["a", "mean (SD)"].training.split()[0]) == pytest.approx(
        TABLE.a.mean(), abs=0.05
    )
    assert read(applied, "tables/subgroups.tsv").level.tolist() == [1, 2]
