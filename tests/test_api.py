"""The commands as Python functions."""

import json
import logging
import os
import shutil
import signal
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import nbclient
import nbformat
import numpy as np
import pandas as pd
import pytest
from nipype import DataSink, Node, Workflow

import svmclass
from svmclass import InputError, interfaces, workflows
from tests.runs import HANG_SECONDS, contents, finished, simulate_study, write_overlay
from tests.support import ROOT, metrics, predictions, refusal, run

LABEL = {"label": "diagnosis", "positive": "AD"}
QUICK = {**LABEL, "columns": ["memory", "age"], "cv": 3}


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    return simulate_study(tmp_path_factory.mktemp("study"))


@pytest.fixture(scope="module")
def trained(study):
    return svmclass.rethreshold(study.rows, **QUICK)


@pytest.mark.parametrize(
    ("command", "settings"), [("rethreshold", {}), ("ensemble", {"members": 2})]
)
def test_command_function_graph_and_rerun_give_one_set_of_predictions(
    study, tmp_path, command, settings
):
    cohort = {"images": str(study.images[1]), "columns": "memory", "confound": "age"}
    cohort |= {"group": "family", "cv": "by:site", **LABEL}
    flags = [f"--{name}={value}" for name, value in (cohort | settings).items()]
    run(command, study.table, *flags, "--adjust", "--no-report", "--out", tmp_path / "command")
    expected = contents(tmp_path / "command")

    for name, table in (("path", study.table), ("frame", study.rows)):
        function = getattr(svmclass, command)
        results = function(
            table, **cohort, **settings, adjust=True, no_report=True, out=tmp_path / name
        )
        assert expected.items() <= contents(tmp_path / name).items()
        pd.testing.assert_frame_equal(
            results.predictions, predictions(tmp_path / "command"), check_dtype=False
        )
        run("rerun", tmp_path / name / "run.json", "--no-report", "--out", tmp_path / f"{name}2")
        assert contents(tmp_path / f"{name}2") == contents(tmp_path / name)

    graph = Workflow("graph", tmp_path)
    analysis = getattr(workflows, f"init_{command}_wf")(**settings, adjust=True, report=False)
    workflows.connect_cohort(
        graph, Node(interfaces.ReadCohort(table_file=study.table, **cohort), "read"), analysis
    )
    sink = Node(DataSink(base_directory=str(tmp_path / "sunk")), "sink")
    for name in ("predictions", "metrics"):
        graph.connect(analysis, f"outputnode.{name}_file", sink, f"@{name}")
    graph.run()
    assert contents(tmp_path / "sunk").items() < expected.items()


def test_results_hold_the_predictions_the_metrics_and_the_model(study, trained):
    table, auc = trained.predictions, trained.metrics.model.auc
    ill, well = (table.score[table.truth == truth].to_numpy() for truth in (1, 0))
    assert auc.low < auc.value == pytest.approx(np.greater.outer(ill, well).mean())
    assert table.subject.tolist() == study.ids
    assert trained.folder is None
    scores = trained.model.decision_function(study.rows)
    for model in (trained, trained.model):
        with pytest.warns(UserWarning, match="training set.*exclude="):
            applied = svmclass.predict(model, study.rows)
        np.testing.assert_allclose(applied.predictions.score, scores, atol=1e-9)
        np.testing.assert_allclose(applied.model.decision_function(study.rows), scores)


def test_results_keep_their_model_when_the_folder_is_replaced(study, tmp_path):
    first, second = (
        svmclass.rethreshold(
            study.rows, **LABEL, columns=name, out=tmp_path, overwrite=True, no_report=True, cv=3
        )
        for name in ("memory", "age")
    )
    assert (first.model.feature_names, second.model.feature_names) == (("memory",), ("age",))
    new = simulate_study(tmp_path / "new", seed=1).rows.assign(participant_id=range(30))
    found = svmclass.predict(first.model, new[["participant_id", "memory"]]).predictions.score
    np.testing.assert_allclose(found, first.model.decision_function(new), atol=1e-9)


def test_a_notebook_shows_the_verdict_and_the_table_as_text(study):
    rows = study.rows.replace({"AD": "<b>AD"})
    results = svmclass.rethreshold(rows, **QUICK | {"positive": "<b>AD"})
    page, auc = results._repr_html_(), f"{results.metrics.model.auc.value:.2f}"
    assert "&lt;b&gt;AD" in page
    assert "<b>AD" not in page
    assert f"an AUC of {auc}" in page
    assert "<td>Re-thresholded SVM</td>" in page
    assert "with permutations=999." in repr(results)


@pytest.mark.parametrize(
    "shape",
    [
        lambda rows: rows.set_index("participant_id"),
        lambda rows: rows.set_index("participant_id").rename_axis(None),
        lambda rows: rows.rename(columns={"participant_id": "PTID"}),
        lambda rows: rows.convert_dtypes(),
        lambda rows: rows.astype({"diagnosis": "category", "participant_id": "category"}),
        lambda rows: rows.set_index(np.arange(30)[::-1]),
        lambda rows: rows.set_index(np.arange(30) / 2),
    ],
)
def test_a_frame_of_any_shape_gives_the_same_results(study, trained, shape):
    found = svmclass.rethreshold(shape(study.rows), **QUICK).predictions
    pd.testing.assert_frame_equal(found, trained.predictions)


@pytest.mark.parametrize("first", ["memory", "diagnosis"])
def test_a_frame_without_ids_is_known_by_its_index_and_loses_no_column(study, trained, first):
    rows = study.rows[list(dict.fromkeys([first, "memory", "age", "diagnosis"]))]
    found = svmclass.rethreshold(rows, **QUICK | {"columns": "*"}).predictions
    assert found.subject.tolist() == list(map(str, range(30)))
    np.testing.assert_allclose(found.score, trained.predictions.score, atol=1e-9)


def test_frames_of_features_are_joined_by_id_and_keep_their_categories(study):
    features = study.rows.assign(scanner=pd.Categorical(np.arange(30) % 3))
    features = features[["participant_id", "memory", "scanner"]][::-1]
    found = svmclass.check(study.rows, **LABEL, table=features)
    assert (found.features, found.cohort.positives) == ({"table": 2}, 10)
    assert "Read as categories: scanner (0, 1, 2)." in found.notes


def test_a_fault_in_a_frame_names_no_scratch_file_and_no_flag(study):
    with pytest.raises(InputError) as raised:
        svmclass.rethreshold(study.rows.iloc[[*range(30), 4]], **QUICK, confound="agee")
    message = str(raised.value)
    assert f"the data frame: duplicate ID {study.ids[4]}" in message
    assert f"exclude='{study.ids[4]}'" in message
    assert "--" not in message
    assert ".tsv" not in message


def callers_state():
    loggers = [
        logging.getLogger(name) for name in (None, "svmclass", "nipype", "concurrent.futures")
    ]
    return (
        [(list(log.handlers), log.level, log.propagate) for log in loggers],
        [signal.getsignal(number) for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)],
        Path.cwd(),
        sorted(Path.cwd().iterdir()),
        dict(os.environ),
        {thread for thread in threading.enumerate() if "Queue" not in thread.name},
    )


@pytest.mark.parametrize("plugin", ["Linear", "MultiProc"])
@pytest.mark.slow
def test_a_function_leaves_its_caller_as_it_was(study, tmp_path, monkeypatch, capfd, plugin):
    monkeypatch.chdir(tmp_path)
    before = callers_state()
    svmclass.rethreshold(study.rows, **QUICK, plugin=plugin)
    assert callers_state()[:5] == before[:5]
    assert capfd.readouterr() == ("", "")


@pytest.mark.slow
def test_the_first_call_leaves_the_root_logger_alone(study):
    code = (
        "import logging, sys, svmclass;"
        "svmclass.rethreshold(sys.argv[1], label='memory<23', columns='age', kernel='rbf');"
        "print(logging.root.handlers, logging.root.level, logging.getLogger('svmclass').handlers)"
    )
    assert finished("-c", code, study.table, command=[sys.executable]) == "[] 30 []\n"


def test_ctrl_c_reaches_the_caller_and_the_run_resumes(study, trained, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "out").mkdir()
    before = callers_state()
    with monkeypatch.context() as patch:
        patch.setattr(
            "svmclass.analyses.cross_validation.analysis.run_study",
            lambda *_: signal.raise_signal(signal.SIGINT),
        )
        previous = signal.signal(signal.SIGINT, signal.default_int_handler)
        with pytest.raises(KeyboardInterrupt):
            svmclass.rethreshold(study.rows, **QUICK, out="out", no_report=True)
        signal.signal(signal.SIGINT, previous)
    assert callers_state() == before
    found = svmclass.rethreshold(study.rows, **QUICK, out="out", no_report=True)
    pd.testing.assert_frame_equal(found.predictions, trained.predictions)


def test_calls_from_several_threads_keep_their_own_relative_paths(study, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copy(study.table, "cohort.tsv")

    def analyse(name):
        return svmclass.rethreshold(
            "cohort.tsv", **LABEL, columns=name, cv=3, out=name, no_report=True
        )

    with ThreadPoolExecutor(3) as pool:
        found = list(pool.map(analyse, names := ["age", "memory", "height"]))
    assert [(one.folder, *one.model.feature_names) for one in found] == [
        (tmp_path / name, name) for name in names
    ]


def test_rerun_says_which_inputs_changed(tmp_path, monkeypatch):
    study = simulate_study(tmp_path / "study")
    monkeypatch.chdir(study.folder)
    images = ("--images", "{subject}_{hemi}.mgh", "--skip-missing", "--no-report")
    run("rethreshold", "participants.tsv", *study.cohort[1:], *images, "--out", "../first")
    monkeypatch.chdir(tmp_path)
    assert "No input has changed" in run("rerun", "first", "--no-report", "--out", "same")

    edited, removed = Path(study.in_files[2][0]), Path(study.in_files[5][1])
    write_overlay(edited, study.features[3, :42])
    removed.unlink()
    printed = run("rerun", "first/run.json", "--no-report", "--quiet", "--out", "other")
    changed = json.loads(Path("other/run.json").read_text())["changed_inputs"]
    gone = [f"{Path(file).name} (no longer read)" for file in study.in_files[5]]
    assert changed == [edited.name, *gone]
    assert f"changed since that run: {', '.join(changed)}." in printed
    assert metrics(tmp_path / "other")["cohort"]["subjects"] == 29


def test_rerun_refuses_what_it_cannot_repeat(study, tmp_path):
    run(*study.command("rethreshold", tmp_path / "first"))
    record = json.loads((tmp_path / "first/run.json").read_text())
    record["options"]["of_the_future"] = 1
    (tmp_path / "newer.json").write_text(json.dumps(record))
    for name, words in {
        "newer.json": "no option --of-the-future",
        "first/metrics.json": "is not a run.json",
        "absent.json": "Cannot read",
    }.items():
        assert words in refusal("rerun", tmp_path / name, "--out", tmp_path / "again")


@pytest.mark.slow
def test_the_example_notebook_runs_in_a_jupyter_kernel(tmp_path, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(ROOT))
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}")
    notebook = nbformat.read(ROOT / "examples" / "notebook.ipynb", 4)
    nbclient.NotebookClient(
        notebook,
        resources={"metadata": {"path": tmp_path}},
        startup_timeout=HANG_SECONDS,
        iopub_timeout=HANG_SECONDS,
    ).execute()
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", ())]
    assert "nipype" not in str(outputs).lower()
    pages = [output.get("data", {}).get("text/html", "") for output in outputs]
    assert any("Re-thresholded SVM" in page and "sensitivity of" in page for page in pages)
    assert svmclass.load_results(tmp_path / "cancer").metrics.model.auc.value > 0.95
    assert sum("image/png" in output.get("data", {}) for output in outputs) == 3
    assert "<iframe srcdoc=" in pages[-1]


def test_neither_the_index_nor_a_first_column_is_taken_for_what_it_is_not(study):
    rows = study.rows.assign(rank=np.random.default_rng(0).permutation(30))
    indexed = rows[["participant_id", "diagnosis", "rank"]].set_index(np.arange(30) / 2)
    for frame in (indexed, rows[["rank", "diagnosis"]]):
        model = svmclass.rethreshold(frame, **QUICK | {"columns": "*"}).model
        assert model.feature_names == ("rank",)
    for names in (["rank"], ["diagnosis", "rank"]):
        assert len(svmclass.predict(model, rows[names]).predictions) == 30


def test_pairs_may_be_a_dictionary(study):
    found = svmclass.check(study.rows, **LABEL, columns="age", na={"age": study.rows.age[0]})
    assert any("Missing values" in note for note in found.notes)
