"""Frames go in, and a model comes out, with the checks that files and `predict` get."""

import shutil

import pytest

import svmclass
from tests.cohorts import simulate_table

TABLE = simulate_table(n=24).assign(subject=range(1, 25))
ASKED = {"label": "dx", "positive": "AD", "no_report": True}


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    out = tmp_path_factory.mktemp("trained")
    return svmclass.rethreshold(TABLE, **ASKED, columns=["a", "b", "site"], out=out)


def test_a_frames_row_numbers_are_not_taken_for_the_cohorts_ids(trained):
    features = TABLE[["a", "b", "site"]]
    with pytest.raises(svmclass.InputError, match="row numbers are not the cohort's IDs"):
        svmclass.rethreshold(TABLE, **ASKED, table=features, skip_missing=True)
    by_name, by_row = (
        svmclass.rethreshold(TABLE, **ASKED, table=features.set_index(TABLE.subject)),
        svmclass.rethreshold(TABLE[["dx"]], **ASKED, table=features),
    )
    for found in (by_name, by_row):
        assert list(found.predictions.score) == pytest.approx(list(trained.predictions.score))


@pytest.mark.parametrize(
    ("change", "words"),
    [({"a": TABLE.a * 1000}, "look recoded"), ({"site": "Leads"}, "training never saw")],
)
def test_a_loaded_model_warns_of_columns_unlike_training(trained, change, words):
    with pytest.warns(UserWarning, match=words):
        trained.model.predict(TABLE.assign(**change))


def test_a_stray_model_is_not_taken_for_the_one_that_predicted(trained, tmp_path):
    other = svmclass.rethreshold(TABLE, **ASKED, columns=["c"], out=tmp_path / "other")
    svmclass.predict(trained.folder / "model.npz", TABLE, out=tmp_path / "out", no_report=True)
    shutil.copy(other.folder / "model.npz", tmp_path / "out")
    assert svmclass.load_results(tmp_path / "out").model.feature_names == ("a", "b", "site")


def test_a_model_is_found_under_the_home_folder(trained, monkeypatch):
    monkeypatch.setenv("HOME", str(trained.folder))
    assert svmclass.load_model("~/model.npz").feature_names == ("a", "b", "site")


def test_an_atlas_is_refused_where_there_is_nothing_to_sum_by_it(trained, tmp_path):
    (atlas := tmp_path / "lh.aparc.annot").touch()
    with pytest.raises(svmclass.InputError, match="linear model of images"):
        svmclass.predict(trained, TABLE, explain=True, atlas=atlas)
