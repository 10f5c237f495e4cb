"""Stored models say why they should be trained again, and keep saying so in the newest format."""

import shutil
import warnings
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import svmclass
from svmclass.interfaces import WriteReport
from svmclass.model.file import read_model, write_model
from svmclass.model.retraining import reasons_to_retrain
from tests.cohorts import apply, simulate_table
from tests.support import ROOT, metrics, predictions

RELEASES = ROOT / "tests/release"
SECOND = RELEASES / "0.2.0"
HARMONISED = SECOND / "results/harmonised/model.npz"
EXPECTED = {
    "0.1.0/models/linear-adjusted-columns.npz": None,
    "0.1.0/models/rbf-columns.npz": None,
    "0.1.0/models/rbf-adjusted-columns.npz": "RBF kernel can read",
    "0.1.0/models/ensemble-adjusted-columns.npz": "RBF kernel can read",
    "0.2.0/results/classes/model.npz": None,
    "0.2.0/results/harmonised/model.npz": "harmonised with confounds",
}


def said_on_loading(path):
    with warnings.catch_warnings(record=True, action="always") as caught:
        svmclass.load_model(path)
    return " ".join(str(one.message) for one in caught)


@pytest.mark.parametrize(("name", "words"), EXPECTED.items())
def test_a_stored_model_gives_its_reasons_even_when_written_again(name, words, tmp_path):
    rewritten = write_model(tmp_path / "model.npz", read_model(RELEASES / name))
    assert np.load(rewritten)["format_version"] == 4
    for path in (RELEASES / name, rewritten):
        said = said_on_loading(path)
        if words is None:
            assert not said
        else:
            assert "should be trained again" in said
            assert words in said


@pytest.mark.parametrize("name", ["linear-adjusted", "rbf-adjusted", "ensemble-adjusted"])
def test_a_stored_model_scores_the_same_in_the_newest_format(name, tmp_path):
    stored = RELEASES / f"0.1.0/models/{name}-columns.npz"
    rewritten = write_model(tmp_path / "model.npz", read_model(stored))
    before, after = (
        apply(path, RELEASES / "0.1.0/new.csv", out=tmp_path / out)
        for path, out in ((stored, "before"), (rewritten, "after"))
    )
    assert predictions(after).equals(predictions(before))
    assert metrics(after)["analysis"] == metrics(before)["analysis"]


def test_the_reasons_that_no_stored_model_has():
    stored = read_model(HARMONISED)
    harmonisation = stored.harmonisation
    summary = stored.confounds.summary
    site_alone = summary.pick([summary.names.index("site")])
    unadjusted = replace(stored, confounds=replace(stored.confounds, summary=site_alone))
    assert reasons_to_retrain(unadjusted) == ("confounds_in_features",)
    plain = replace(harmonisation, covariates=None)
    assert reasons_to_retrain(stored.with_harmonisation(plain)) == ()
    adapted = replace(plain, sites=(*plain.sites, "elsewhere"))
    assert reasons_to_retrain(stored.with_harmonisation(adapted)) == ("unknown_mix",)
    followed = replace(stored.with_harmonisation(plain), label=replace(stored.label, horizon=2.0))
    assert reasons_to_retrain(followed) == ("censored_left_out",)


def test_a_new_model_has_none(tmp_path):
    options = {"columns": "a", "confound": "age", "adjust": True, "harmonise": "site", "cv": 2}
    svmclass.rethreshold(
        simulate_table(30), label="dx", positive="AD", **options, out=tmp_path, no_report=True
    )
    assert not said_on_loading(tmp_path / "model.npz")


@pytest.mark.filterwarnings("ignore:Also in")
def test_a_stored_model_is_only_centred_on_a_new_site_and_goes_on_warning():
    table = pd.read_csv(SECOND / "new.csv").assign(site="elsewhere")
    scans = {"stack": SECOND / "new.nii"}
    with pytest.raises(svmclass.InputError, match=r"Train it again.*reference='all'"):
        svmclass.adapt(HARMONISED, table, **scans)
    with pytest.warns(UserWarning, match="should be trained again"):
        adapted = svmclass.adapt(HARMONISED, table, **scans, reference="all")
    with pytest.warns(UserWarning, match="harmonised with confounds"):
        svmclass.predict(adapted, table, **scans)


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_a_stored_folder_still_says_what_combat_kept_without_adjusting(tmp_path):
    folder = SECOND / "results/harmonised"
    shutil.copy(folder / "predictions.tsv", tmp_path)
    result = svmclass.load_results(folder).metrics.with_settings(adjusted_for=("site",))
    WriteReport(
        predictions_file=tmp_path / "predictions.tsv",
        metrics_file=result.write(tmp_path / "metrics.json"),
    ).run(tmp_path)
    assert "keeping the effects of age" in (tmp_path / "report.html").read_text()
