"""The workflows inside somebody else's graph, the example, and the manual's code."""

import os
import sys

import numpy as np
import pandas as pd
import pytest
from nipype import DataSink, Node, Workflow
from scipy.stats import ttest_ind

from svmclass import InputError, RethresholdedSVC, nested_cv
from svmclass.workflows import init_ensemble_wf, init_predict_wf, init_rethreshold_wf
from tests.manual import blocks
from tests.runs import HEMISPHERES, VERTICES, finished, read_overlays, simulate_study, write_overlay
from tests.support import ROOT, metrics, predictions, run

# Records what Nipype would send, in place of sending it.
OFFLINE = """
import sys, types
calls = []
check = lambda *arguments: calls.append(arguments)
sys.modules["etelemetry"] = types.SimpleNamespace(check_available_version=check)
{code}
print(len(calls), "calls")
"""

# Stands in for mris_preproc and mri_surf2surf: copies a prepared stack to where Nipype asks.
FREESURFER = """#!/bin/sh
while [ $# -gt 0 ]; do
  case $1 in
    --hemi) from=${from:-$SUBJECTS_DIR/$2.mgz};;
    --sval) from=$2;;
    --out|--tval) to=$2;;
    --s) subjects="$subjects $2";;
  esac
  shift
done
echo "${to##*/}$subjects" >> "$SUBJECTS_DIR/calls"
cp "$from" "$to"
"""


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    return simulate_study(tmp_path_factory.mktemp("study"))


def nest(outer, workflow, out, outputs):
    sink = Node(DataSink(base_directory=str(out)), f"save_{workflow.name}")
    outer.connect([(workflow, sink, [(f"outputnode.{name}", f"@{name}") for name in outputs])])


@pytest.mark.parametrize("plugin", ["Linear", "MultiProc"])
@pytest.mark.slow
def test_the_three_workflows_equal_the_functions_and_the_command(study, tmp_path, plugin):
    new = simulate_study(tmp_path / "new", n=6, seed=1)
    outer = Workflow("theirs", tmp_path)
    outer.config["execution"] |= {"poll_sleep_duration": 0.1, "crashdump_dir": str(tmp_path)}
    svm = init_rethreshold_wf(
        C=np.array([0.5, 2]), permutations=3, permutation_jobs=2, report=False
    )
    ensemble = init_ensemble_wf(members=2, cv=3, report=False)
    predict = init_predict_wf(report=False)
    for workflow, own in ((svm, study), (ensemble, study), (predict, new)):
        workflow.get_node("inputnode").inputs.trait_set(
            in_files=own.in_files, subject_ids=own.rows.participant_id, labels=np.array(own.labels)
        )
        nest(outer, workflow, tmp_path / workflow.name, ("predictions_file", "metrics_file"))
    outer.connect(svm, "outputnode.model_file", predict, "inputnode.model_file")
    outer.run(plugin, {"n_procs": 1, "mp_context": "forkserver"})

    expected = nested_cv(study.gram, study.labels, Cs=[0.5, 2]).score
    np.testing.assert_allclose(predictions(tmp_path / svm.name).score, expected, atol=1e-6)
    run(*study.command("rethreshold", tmp_path / "a", "--C", 0.5, "--C", 2, "--permutations", 3))
    run(*study.command("ensemble", tmp_path / "b", "--members", 2, "--cv", 3))
    assert metrics(tmp_path / svm.name)["permutation"] == metrics(tmp_path / "a")["permutation"]
    assert metrics(tmp_path / ensemble.name)["model"] == metrics(tmp_path / "b")["model"]
    pd.testing.assert_series_equal(
        *(predictions(tmp_path / name).probability for name in (ensemble.name, "b"))
    )
    fitted = RethresholdedSVC(Cs=[0.5, 2]).fit(study.features, study.labels)
    scores = predictions(tmp_path / predict.name).score
    np.testing.assert_allclose(scores, fitted.decision_function(new.features), atol=1e-5)


def test_tables_are_joined_by_id_for_training_and_for_prediction(study, tmp_path):
    table = tmp_path / "features.csv"
    study.rows[["participant_id", "memory", "site"]][::-1].to_csv(table, index=False)
    outer = Workflow("theirs", tmp_path)
    ensemble = init_ensemble_wf(members=2, cv=3, keep="site", report=False)
    predict = init_predict_wf(report=False)
    for workflow in (ensemble, predict):
        inputs = workflow.get_node("inputnode").inputs
        inputs.trait_set(table_files=table, subject_ids=study.ids, labels=study.labels)
        nest(outer, workflow, tmp_path / workflow.name, ["predictions_file"])
    outer.connect(ensemble, "outputnode.model_file", predict, "inputnode.model_file")
    outer.run()

    options = ("--table", table, "--no-report", "--out")
    run(
        "ensemble",
        *study.cohort,
        "--members",
        2,
        "--cv",
        3,
        "--keep",
        "site",
        *options,
        tmp_path / "a",
    )
    run("predict", tmp_path / "a" / "model.npz", study.table, *options, tmp_path / "b")
    for ours, commands in ((ensemble.name, "a"), (predict.name, "b")):
        pd.testing.assert_series_equal(*(predictions(tmp_path / n).score for n in (ours, commands)))


@pytest.mark.parametrize("arguments", [{"permutations": -1}, {"permutation_jobs": 0}])
def test_permutations_are_never_dropped_in_silence(arguments):
    with pytest.raises(InputError, match="permutation"):
        init_rethreshold_wf(**{"permutations": 9} | arguments)


@pytest.mark.parametrize(
    ("code", "calls"),
    [
        ("import nipype", 1),
        ("from svmclass.interfaces import ComputeKernel; ComputeKernel()", 0),
        ("from svmclass.workflows import init_ensemble_wf; init_ensemble_wf(permutations=1)", 0),
        ("import svmclass.run.commands", 0),
        ("import svmclass.run.batch.run", 0),
        ("import svmclass; svmclass.rethreshold", 0),
    ],
)
@pytest.mark.slow
def test_nipypes_version_check_is_off(code, calls):
    env = {name: value for name, value in os.environ.items() if not name.endswith("NO_ET")}
    printed = finished("-c", OFFLINE.format(code=code), command=[sys.executable], env=env)
    assert printed.endswith(f"{calls} calls\n")


@pytest.mark.slow
def test_the_example_follows_mris_preproc_and_surface_smooth(study, tmp_path):
    subjects, programs = tmp_path / "subjects", tmp_path / "bin"
    labels = subjects / "fsaverage" / "label"
    labels.mkdir(parents=True)
    programs.mkdir()
    for name in ("mris_preproc", "mri_surf2surf"):
        (programs / name).write_text(FREESURFER)
        (programs / name).chmod(0o755)
    cortex = np.arange(VERTICES) < 40
    for hemi, stack in zip(HEMISPHERES, np.split(study.features, 2, axis=1), strict=True):
        write_overlay(subjects / f"{hemi}.mgz", stack)
        rows = "".join(f"{vertex} 0 0 0 0\n" for vertex in range(40))
        (labels / f"{hemi}.cortex.label").write_text(f"#!ascii label\n40\n{rows}")

    finished(
        *(study.table, "diagnosis", "AD", subjects, tmp_path / "out", "--no-report"),
        command=(sys.executable, ROOT / "examples" / "freesurfer_workflow.py"),
        env=os.environ | {"PATH": f"{programs}{os.pathsep}{os.environ['PATH']}"},
    )
    assert (subjects / "calls").read_text().splitlines() == [
        *(f"concat_{hemi}_fsaverage.mgz {' '.join(study.ids)}" for hemi in HEMISPHERES),
        *(f"concat_{hemi}_fsaverage_smooth10.mgz fsaverage" for hemi in HEMISPHERES),
    ]
    inside = study.features[:, np.tile(cortex, 2)]
    expected = nested_cv(inside @ inside.T, study.labels).score
    np.testing.assert_allclose(predictions(tmp_path / "out").score, expected, atol=1e-6)
    left, right = (
        read_overlays([tmp_path / "out" / "maps" / f"{hemi}.pattern.mgh"]) for hemi in HEMISPHERES
    )
    fitted = RethresholdedSVC().fit(inside, study.labels).decision_function(inside)
    covariance = np.cov(fitted, inside.T)[0, 1:]
    np.testing.assert_allclose(np.append(left[cortex], right[cortex]), covariance, atol=1e-6)
    assert not left[~cortex].any()
    difference = read_overlays([tmp_path / "out" / "maps" / "lh.difference.mgh"])
    is_patient = np.array(study.labels, bool)
    t = ttest_ind(inside[is_patient], inside[~is_patient], equal_var=False).statistic
    assert np.corrcoef(difference[cortex], t[:40])[0, 1] > 0.99
    assert metrics(tmp_path / "out")["cohort"]["positive"] == "AD"


def test_the_manuals_code_runs(tmp_path, monkeypatch):
    study = simulate_study(tmp_path)
    monkeypatch.chdir(tmp_path)
    names = {}
    for block in blocks(ROOT / "docs" / "nipype.md", "python"):
        exec(block, names)
    grouped = nested_cv(study.gram, study.labels, groups=study.rows.family).score
    np.testing.assert_allclose(predictions(tmp_path / "results").score, grouped, atol=1e-6)
    table = pd.read_csv(names["fitted"].predictions_file, sep="\t")
    expected = nested_cv(study.gram, study.labels, kernel="rbf").score
    np.testing.assert_allclose(table.score, expected, atol=1e-6)
    assert predictions(tmp_path / "scores").subject.tolist() == study.ids[:2]
