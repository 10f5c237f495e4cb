"""What svmclass 0.2.0 and 0.3.0 wrote for simulated cohorts. Never write those files again."""

import pandas as pd
import pytest

import svmclass
from svmclass.interfaces import WriteReport
from svmclass.io.result_files import plain
from tests.cohorts import apply
from tests.release.test_folders import assert_within
from tests.support import ROOT, metrics, predictions

RELEASES = ROOT / "tests/release"

# What `predict` was given, for each model of each release.
TABLE = ("new.csv",)
STACK = ("new.csv", "--stack", "new.nii")
NEW_SUBJECTS = {
    ("0.2.0", "classes"): TABLE,
    ("0.2.0", "number"): STACK,
    ("0.2.0", "harmonised"): STACK,
    ("0.2.0", "ensemble"): TABLE,
    ("0.2.0", "adapted"): TABLE,
    ("0.3.0", "classes"): TABLE,
    ("0.3.0", "number"): STACK,
    ("0.3.0", "harmonised"): STACK,
    ("0.3.0", "searchlight"): STACK,
    ("0.3.0", "tangent"): ("new.csv", "--images", "matrices/{subject}.tsv"),
    ("0.3.0", "change"): ("new-visits.csv", "--id", "scan"),
    ("0.3.0", "horizon"): TABLE,
    ("0.3.0", "ensemble"): TABLE,
    ("0.3.0", "adapted"): ("third.csv", "--stack", "third.nii"),
}
WITHOUT_A_MODEL = [
    (release, name) for release in ("0.2.0", "0.3.0") for name in ("compared", "predicted")
]


@pytest.mark.parametrize(("release", "name"), NEW_SUBJECTS)
def test_a_saved_model_gives_the_scores_that_it_gave(release, name, tmp_path, monkeypatch):
    monkeypatch.chdir(RELEASES / release)
    model = f"results/{name}/model.npz"
    found = predictions(apply(model, *NEW_SUBJECTS[release, name], out=tmp_path))
    expected = pd.read_csv(f"scores/{name}.csv", dtype={"label": str})
    pd.testing.assert_frame_equal(found[expected.columns], expected, check_dtype=False, atol=1e-6)


@pytest.mark.parametrize(("release", "name"), [*NEW_SUBJECTS, *WITHOUT_A_MODEL])
def test_a_folder_opens_whole_and_its_report_is_written(release, name, tmp_path):
    folder = RELEASES / release / "results" / name
    results = svmclass.load_results(folder)
    assert_within(metrics(folder), plain(results.metrics))
    pd.testing.assert_frame_equal(results.predictions, predictions(folder), check_dtype=False)
    WriteReport(
        predictions_file=folder / "predictions.tsv", metrics_file=folder / "metrics.json"
    ).run(tmp_path)
    # A comparison records no version of its own, so its page gives that of the report's writer.
    version = svmclass.__version__ if name == "compared" else release
    assert version in (tmp_path / "report.html").read_text()
