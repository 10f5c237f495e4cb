import html
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import matplotlib as mpl
import pandas as pd
import pytest
from PIL import Image

from svmclass.analyses.page import write_report
from svmclass.errors import InputError
from svmclass.io.file_names import file_name
from svmclass.io.result_files import write_json
from svmclass.report.canvas import drawable
from tests.support import metrics, run


def report_of(predictions_file, metrics_file, folder):
    return write_report(
        {"predictions_file": predictions_file, "metrics_file": metrics_file}, folder
    )


def text_of(out):
    page = (out / "report.html").read_text(encoding="utf-8").partition("<body>")[2]
    return " ".join(html.unescape(re.sub("<[^>]*>", " ", page)).split())


def headings(out):
    return re.findall("<h2>(.*?)</h2>", (out / "report.html").read_text(encoding="utf-8"))


def figures(out):
    return {file.stem for file in (out / "figures").glob("*.png")}


def predict(cohort, model, out, change):
    change(pd.read_csv(cohort / "cohort.csv")).to_csv(out / "new.csv", index=False)
    run("predict", model / "model.npz", out / "new.csv", "--out", out)
    return text_of(out)


@pytest.fixture(scope="module")
def unlabelled(cohort, ensemble, tmp_path_factory):
    out = tmp_path_factory.mktemp("unlabelled")
    predict(cohort, ensemble, out, lambda table: table.drop(columns="marker"))
    return out


def test_a_rethresholded_report_has_its_parts_in_order(rethresholded):
    assert headings(rethresholded) == [
        *("Warnings", "Subjects", "Results", "Against chance", "Predicted risk", "Confounds"),
        *("Sites", "Viewer", "Differences", "Pattern", "Weights", "For the authors"),
        *("Methods", "References"),
    ]
    kinds = ("difference", "effect-size", "pattern", "weights")
    maps = {f"{kind}-{end}" for kind in kinds for end in ("1-images", "2-table")}
    charts = {"roc", "scores", "permutations", "beyond-confounds", "confound-1-i-age-i", "sites"}
    charts |= {"calibration", "decision-curve", "risk-by-predictor"}
    assert {name for name in figures(rethresholded) if "significant" not in name} == maps | charts


def test_like_reasons_for_leaving_out_add_up(rethresholded):
    assert re.search(
        r"Listed 30 \d+ \d+ Left out: lacks a file 2 \d \d Analysed 28", text_of(rethresholded)
    )


def test_the_table_gives_the_numbers_of_the_metrics_file(rethresholded):
    own = metrics(rethresholded)
    for name, model in (
        ("Plain SVM", own["plain"]),
        ("Re-thresholded SVM", own["model"]),
        ("Baseline: logistic regression", own["baselines"]["logistic_regression"]),
    ):
        cells = [
            "{:.1f} ({:.1f}\u2013{:.1f})".format(*(100 * x for x in model[key].values()))
            for key in ("accuracy", "sensitivity", "specificity", "balanced_accuracy")
        ]
        assert " ".join([name, *cells]) in text_of(rethresholded)


def test_an_ensemble_report_has_risks_and_no_weights(ensemble):
    names = {"roc", "scores", "calibration", "decision-curve", "ensemble-size", "pattern"}
    assert figures(ensemble) == {*names, "risk-by-predictor", "difference", "effect-size"}
    text = text_of(ensemble)
    for words in (
        "No permutation test was run",
        "it has no weights to show",
        "How often each column was selected",
        "Analysed 30",
        "means over 2 repeats, and the intervals count each of the 30 observations once",
    ):
        assert words in text
    assert not re.search(r"\b(nan|None)\b", text)


def test_figures_are_fit_to_print(rethresholded):
    for name in figures(rethresholded):
        with Image.open(rethresholded / "figures" / f"{name}.png") as image:
            assert round(image.info["dpi"][0]) == 300
    # matplotlib repeats each text in a comment, and would have raised had it read this as TeX.
    assert r"$\noise$" in (rethresholded / "figures/pattern-2-table.svg").read_text()


def test_a_validation_counts_only_subjects_with_labels(cohort, ensemble, tmp_path):
    text = predict(cohort, ensemble, tmp_path, lambda t: t.assign(marker=t.marker[4:]))
    assert text.startswith("Validation:")
    assert "Scored without a label 4" in text
    assert "Also in the model's training set" in text
    assert "cross-validation" not in text
    assert figures(tmp_path) == {"roc", "scores", "calibration", "decision-curve"}


def test_a_validation_on_one_class_draws_no_curve(cohort, ensemble, tmp_path):
    text = predict(cohort, ensemble, tmp_path, lambda table: table[table.marker > 1])
    assert "specificity and AUC cannot be estimated" in text
    assert "predictive value" not in text
    assert figures(tmp_path) == {"scores"}


def test_predictions_without_labels_claim_no_performance(unlabelled):
    text = text_of(unlabelled)
    assert text.startswith("Predictions:")
    assert "Each subject's result" in text
    assert not re.search("(?i)sensitivity|AUC|confidence", text)


def test_a_thread_writes_the_same_files_and_changes_no_setting(unlabelled, tmp_path):
    inputs = unlabelled / "predictions.tsv", unlabelled / "metrics.json"
    theirs = {"text.usetex": True, "axes.formatter.use_mathtext": True, "savefig.dpi": 20}
    with mpl.rc_context(theirs), ThreadPoolExecutor(1) as thread:
        before = mpl.rcParams.copy()
        written = thread.submit(report_of, *inputs, tmp_path).result()
        assert dict.__eq__(mpl.rcParams, before)
    assert sorted(written.figure_files) == sorted((tmp_path / "figures").iterdir())
    for file in (written.report_file, *written.figure_files):
        assert file.read_bytes() == (unlabelled / file.relative_to(tmp_path)).read_bytes()


def test_pyplot_is_never_imported():
    code = "import sys, svmclass.report.page; print('matplotlib.pyplot' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "False\n"


def test_figures_of_a_simulated_cohort_say_so(unlabelled, tmp_path):
    own = metrics(unlabelled)
    own["cohort"]["simulated"] = True
    report_of(unlabelled / "predictions.tsv", write_json(tmp_path / "m.json", own), tmp_path)
    assert "Simulated data" in (tmp_path / "figures/scores.svg").read_text()
    assert "Simulated data" not in (unlabelled / "figures/scores.svg").read_text()


def test_files_of_two_runs_are_refused(rethresholded, ensemble, tmp_path):
    with pytest.raises(InputError, match="Give the files of one run"):
        report_of(rethresholded / "predictions.tsv", ensemble / "metrics.json", tmp_path)


def test_names_are_safe_in_files_and_legible_in_figures():
    assert file_name("confound", 2, "../Âge (y)/\0") == "confound-2-ge-y"
    assert drawable("Größe 患") == r"Größe \u60a3"
    assert drawable("lh_" + "x" * 60 + "_area", 11) == "lh_xx…_area"
