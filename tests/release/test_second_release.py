"""What svmclass 0.2.0 wrote for a simulated cohort. Never write the files of ``0.2.0/`` again."""

import pandas as pd
import pytest

import svmclass
from svmclass.interfaces import WriteReport
from svmclass.io.result_files import plain
from tests.cohorts import apply
from tests.release.test_folders import assert_within
from tests.support import ROOT, metrics, predictions

RELEASE = ROOT / "tests/release/0.2.0"
MODELS = ["classes", "number", "harmonised", "ensemble", "adapted"]


@pytest.mark.parametrize("name", MODELS)
def test_a_saved_model_gives_the_scores_that_it_gave(name, tmp_path):
    stack = ("--stack", RELEASE / "new.nii") if name in ("number", "harmonised") else ()
    model = RELEASE / "results" / name / "model.npz"
    found = predictions(apply(model, RELEASE / "new.csv", *stack, out=tmp_path))
    expected = pd.read_csv(RELEASE / "scores" / f"{name}.csv", dtype={"label": str})
    pd.testing.assert_frame_equal(found[expected.columns], expected, check_dtype=False, atol=1e-6)


@pytest.mark.parametrize("name", [*MODELS, "compared", "predicted"])
def test_a_folder_opens_whole_and_its_report_is_written(name, tmp_path):
    folder = RELEASE / "results" / name
    results = svmclass.load_results(folder)
    assert_within(metrics(folder), plain(results.metrics))
    pd.testing.assert_frame_equal(results.predictions, predictions(folder), check_dtype=False)
    WriteReport(
        predictions_file=folder / "predictions.tsv", metrics_file=folder / "metrics.json"
    ).run(tmp_path)
    # A comparison records no version of its own, so its page gives that of the report's writer.
    version = svmclass.__version__ if name == "compared" else "0.2.0"
    assert version in (tmp_path / "report.html").read_text()
