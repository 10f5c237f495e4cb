"""Running a study file: equality with the commands, shared work, second runs and failures."""

import json
import os
import re
import signal

import numpy as np
import pandas as pd
import pytest

import svmclass
from svmclass.data.features import kernel, scans
from tests import cohorts
from tests.runs import contents, simulate_study, started, wait_until, write_overlay
from tests.study_files import (
    ALONE,
    STUDY,
    assert_as_alone,
    assert_same_to_rounding,
    run_alone,
    write_study,
)
from tests.support import metrics, refusal, run

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


@pytest.fixture
def study(tmp_path):
    return simulate_study(tmp_path / "study")


@pytest.fixture
def calls(monkeypatch):
    """The images that are read, and the sizes of the Gram matrices that are summed."""
    noted = {"images": [], "grams": []}
    read_map, chunkwise_gram = scans.read_map, kernel.chunkwise_gram

    def reading(path, *more):
        noted["images"].append(path.name)
        return read_map(path, *more)

    def summing(*arguments):
        noted["grams"].append(len(gram := chunkwise_gram(*arguments)))
        return gram

    monkeypatch.setattr(scans, "read_map", reading)
    monkeypatch.setattr(kernel, "chunkwise_gram", summing)
    return noted


def summary(out):
    return pd.read_csv(out / "summary.tsv", sep="\t", index_col="analysis")


def test_each_analysis_equals_its_command_and_the_images_are_read_once(
    study, tmp_path, calls, monkeypatch
):
    out = tmp_path / "out"
    printed = run("batch", write_study(study), "--out", out)
    assert len(calls["images"]) == 60 + 60  # `predict` reads its own
    assert calls["grams"] == [30]
    assert_as_alone(out, run_alone(study, monkeypatch))
    assert "That takes at least 79" in printed

    rows = summary(out)
    assert list(rows) == ["figure", "value", "low", "high", "p", "p_fwe", "p_fdr"]
    assert list(rows.index) == list(ALONE)
    assert rows.value["dx"] == pytest.approx(metrics(out / "dx")["model"]["auc"]["value"])
    assert rows.p["leeds"] == metrics(out / "leeds")["permutation"]["correlation"]
    assert (rows.p_fwe >= rows.p).sum() == 4
    assert np.isnan(rows.p["again"])
    run("rerun", out / "dx", "--no-report", "--out", tmp_path / "rerun")
    assert contents(tmp_path / "rerun") == contents(out / "dx")
    assert "whole study" in refusal("rerun", out, "--out", tmp_path / "no")


@pytest.mark.slow
def test_workers_give_the_same_and_one_failure_loses_nothing_else(study, tmp_path, monkeypatch):
    broken = '[analyses.broken]\ncommand = "regress"\ntarget = "age"\nimages = "{subject}.mgh"\n'
    for subject in study.ids:
        (study.folder / f"{subject}.mgh").write_text("no image")
    out = tmp_path / "out"
    command = ("batch", write_study(study, STUDY + broken), "--out", out)
    printed = run(*command, "--plugin", "MultiProc", "--plugin-arg", "n_procs=2", status=1)
    assert "Not finished: broken." in printed
    assert_as_alone(out, run_alone(study, monkeypatch))


@pytest.mark.slow
def test_a_killed_study_resumes(study, tmp_path, monkeypatch):
    out = tmp_path / "out"
    command = ("batch", write_study(study), "--out", out)
    with started(*command) as process:
        done = wait_until(lambda: list(out.glob("**/result_rethreshold.pklz")), process)
        os.killpg(process.pid, signal.SIGKILL)
    assert not (out / "summary.tsv").exists()
    kernels = {path: path.stat().st_mtime_ns for path in out.glob("**/grams.npz")}
    run(*command)
    assert done
    assert kernels == {path: path.stat().st_mtime_ns for path in out.glob("**/grams.npz")}
    assert_as_alone(out, run_alone(study, monkeypatch))


@pytest.mark.slow
def test_a_second_run_does_only_what_is_new_or_changed(study, tmp_path, calls):
    out = tmp_path / "out"
    text = STUDY.partition("[analyses.leeds]")[0].replace(
        "no_report", f'exclude = "{study.ids[0]}"\nno_report'
    )

    def second(text):
        calls["images"].clear()
        printed = run("batch", write_study(study, text), "--out", out, "--no-report")
        return re.findall(r"Finished ([\w-]+)", printed), printed

    assert len(second(text)[0]) == 3
    assert second(text)[0] == []
    text = text.replace('"memory"]', '"memory", "height"]')
    assert second(text)[0] == ["score-height"]
    assert (calls["images"], calls["grams"]) == ([], [29])
    text = text.replace('"AD"', '"AD"\nexclude = []')
    assert second(text)[0] == ["dx"]
    assert sorted(calls["images"]) == [f"{study.ids[0]}_{hemi}.mgh" for hemi in ("lh", "rh")]

    write_overlay(study.in_files[0][0], study.features[1, :42] + 0.1)
    assert second(text)[0] == ["dx"]
    assert calls["images"] == [f"{study.ids[0]}_lh.mgh"]
    (out / "score-age" / "predictions.tsv").unlink()
    (out / "dx" / "metrics.json").write_text("")
    finished, printed = second(text.replace(', "height"', ""))
    assert sorted(finished) == ["dx", "score-age"]
    assert "no longer has score-height" in printed


def test_a_bad_scan_fails_only_the_analyses_that_have_it(study, tmp_path):
    york = study.rows.site.tolist().index("York")
    write_overlay(study.in_files[york][1], np.ones(12))
    out = tmp_path / "out"
    printed = run("batch", write_study(study), "--out", out, status=1)
    assert re.search(f"dx, score-age, score-memory: Failed. Subject {study.ids[york]}", printed)
    assert "again: Failed. It needs dx" in printed
    rows = summary(out)
    assert list(rows.value.dropna().index) == ["leeds"]
    assert rows.p_fwe["leeds"] == pytest.approx(min(1, 5 * rows.p["leeds"]))

    study.write_images(study.features)
    assert "4 to run, 1 up to date" in run("batch", write_study(study), "--out", out)


@pytest.mark.parametrize(
    ("options", "n_grams"),
    [
        ({}, 1),
        ({"smooth": 4, "mask": "mask.nii", "harmonise": "site"}, 1),
        ({"intensity": "global-mean", "columns": "c"}, 1),
        ({"spoil": np.nan}, 2),
        ({"spoil": 1e9}, 2),
        ({"spoil": 0, "intensity": "global-mean"}, 2),
    ],
)
def test_a_kernel_is_shared_only_where_that_changes_no_number(
    tmp_path, calls, options, n_grams, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    table = cohorts.simulate_table(27)
    volumes = cohorts.simulate_scans(table)
    options = dict(options)
    if (spoil := options.pop("spoil", None)) is not None:  # in a subject whom one analysis lacks
        volumes[:, 5] = 2 if spoil == 0 else volumes[:, 5]
        volumes[0, 5] = spoil
    for subject, values in zip(table.subject, volumes, strict=True):
        cohorts.write_image(tmp_path / f"{subject}.nii", values, "nifti")
    cohorts.write_image(tmp_path / "mask.nii", np.arange(120) > 9, "nifti")
    cohorts.save(table, tmp_path / "cohort.csv")
    options |= {"images": "{subject}.nii", "label": "dx", "positive": "AD", "cv": 3}
    keys = options | {"table_file": "cohort.csv", "command": "rethreshold"}
    lines = [f"{key} = {json.dumps(value)}" for key, value in keys.items()]
    lines += ["[analyses.all]", "[analyses.some]", 'exclude = ["s01", "s09"]']
    (tmp_path / "study.toml").write_text("\n".join(lines))
    svmclass.batch("study.toml", out="out", no_report=True)
    assert len(calls["grams"]) == n_grams
    svmclass.rethreshold(
        "cohort.csv", **options, exclude=["s01", "s09"], out="alone", no_report=True
    )
    assert_same_to_rounding(tmp_path / "out" / "some", tmp_path / "alone")


@pytest.mark.slow
def test_the_page_has_the_figure_that_each_claim_rests_on_and_links_to_the_reports(study, tmp_path):
    text = """
        table_file = "participants.tsv"
        command = "rethreshold"
        images = "{subject}_{hemi}.mgh"
        label = "diagnosis"
        positive = "AD"
        cv = 3
        [analyses.plain]
        permutations = 9
        [analyses.aged]
        confound = "age"
        permutations = 9
        no_report = true
        [analyses.added]
        columns = "memory"
        no_report = true
        [analyses.credited]
        columns = "memory"
        confound = "site"
        no_report = true
        [analyses.versus]
        command = "compare"
        results_a = "added"
        results_b = "plain"
        no_report = true
    """
    results = svmclass.batch(write_study(study, text), out=tmp_path / "out")
    rows = results.summary.set_index("analysis")
    assert list(rows.figure) == [
        "auc",
        "matched_auc",
        "auc_difference",
        "matched_auc",
        "auc_difference",
    ]
    assert rows.p["aged"] == results["aged"].metrics.permutation.beyond_confounds
    assert rows.value["added"] == results["added"].metrics.gain.value
    assert rows.p["versus"] >= results["versus"].metrics.difference.auc.p
    assert "AUC less that of memory alone" in repr(results)
    page = (tmp_path / "out" / "report.html").read_text()
    assert re.findall(r'<a href="([^#].*?)"', page) == ["plain/report.html"]
    assert (tmp_path / "out" / "plain" / "report.html").exists()
    assert (tmp_path / "out" / "figures" / "forest.svg").exists()


def test_outcomes_of_the_same_subjects_share_their_permutations(study):
    study.rows.assign(months=12 * study.rows.age).to_csv(study.table, sep="\t", index=False)
    text = STUDY.partition("[analyses")[0] + '[analyses.a]\ncommand = "regress"\n'
    results = svmclass.batch(write_study(study, text + 'each = {target = ["age", "months"]}'))
    assert results.folder is None
    assert results["a-age"].model is not None
    assert list(results.summary.p_fwe) == list(results.summary.p)
    results = svmclass.batch(write_study(study, text + 'target = "age"\neach = {seed = [1, 2]}'))
    assert results.summary.p_fwe.min() > results.summary.p.min()


def test_other_results_are_not_replaced_unasked(study, tmp_path):
    out = tmp_path / "out"
    run(*study.command("rethreshold", out / "dx"))
    before = contents(out)
    assert "[analyses.dx]: " in refusal("batch", write_study(study), "--out", out)
    assert "already holds results" in refusal("batch", write_study(study), "--out", out / "dx")
    assert contents(out) == before
