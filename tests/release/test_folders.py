"""The results folders of 0.1.0 open whole, and can be repeated and reported again."""

import pandas as pd
import pytest

import svmclass
from svmclass.interfaces import WriteReport
from svmclass.io.result_files import plain
from tests.release.test_release import assert_as_pinned
from tests.support import ROOT, metrics, predictions

RELEASE = ROOT / "tests/release/0.1.0"
pytestmark = pytest.mark.parametrize("command", ["rethreshold", "ensemble", "predict"])


def assert_within(pinned, found):
    if isinstance(pinned, dict):
        for key, value in pinned.items():
            assert_within(value, found[key])
    elif isinstance(pinned, list):
        for one, other in zip(pinned, found, strict=True):
            assert_within(one, other)
    else:
        assert pinned == found


def test_a_folder_opens_whole(command):
    folder = RELEASE / "results" / command
    results = svmclass.load_results(folder)
    assert_within(metrics(folder), plain(results.metrics))
    pd.testing.assert_frame_equal(results.predictions, predictions(folder), check_dtype=False)
    assert f"{results.metrics.model.auc.value:.2f}" in results._repr_html_()
    assert command == "predict" or results.model.method == command


@pytest.mark.filterwarnings("error:Inputs that have changed")
def test_its_run_is_repeated_where_the_study_now_is(command, monkeypatch):
    monkeypatch.chdir(RELEASE)
    assert_as_pinned(svmclass.rerun(f"results/{command}/run.json").predictions, command)


def test_its_report_is_written_from_it(command, tmp_path):
    folder = RELEASE / "results" / command
    files = {
        "predictions_file": folder / "predictions.tsv",
        "metrics_file": folder / "metrics.json",
    }
    null = {"null_file": folder / "null.npz"} if command == "rethreshold" else {}
    WriteReport(**files, **null).run(tmp_path)
    assert (
        f"an AUC of {metrics(folder)['model']['auc']['value']:.2f}"
        in (tmp_path / "report.html").read_text()
    )
