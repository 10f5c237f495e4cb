"""``--plugin SLURM`` against a real Slurm."""

import os
import signal

import pytest

from svmclass.run.slurm import SLURMPlugin
from tests import cohorts
from tests.manual import commands, move_into_a_study
from tests.runs import contents, ended, simulate_study, started, wait_until, write_overlay
from tests.study_files import assert_as_alone, run_alone, write_study
from tests.support import ROOT, metrics, refusal, run

pytestmark = pytest.mark.slow
SLURM = ("--plugin", "SLURM")
NEVER_STARTS = (*SLURM, "--plugin-arg", "sbatch_args=--partition=closed")


@pytest.fixture
def study(tmp_path):
    return simulate_study(tmp_path / "study")


def queued(slurm):
    return slurm("squeue", "--noheader", "--format=%i").split()


def test_jobs_ask_for_their_needs_share_the_permutations_and_match_a_local_run(
    slurm, study, tmp_path
):
    options = ("--permutations", 9, "--seed", 3)
    run(*study.command("rethreshold", tmp_path / "local", *options))
    arguments = ("permutation_jobs=2", "mem_gb=2", "sbatch_args=--comment=whole")
    cluster = (*SLURM, "--jobs", 2, *(f"--plugin-arg={argument}" for argument in arguments))
    run(*study.command("rethreshold", tmp_path / "cluster", *options, *cluster))
    assert contents(tmp_path / "cluster") == contents(tmp_path / "local")

    listing = slurm("squeue", "--noheader", "--states=all", "--format=%k %j %c %m")
    jobs = [line.split()[1:] for line in listing.splitlines() if line.startswith("whole")]
    threaded = ("gather", "kernel", "rethreshold", "differences", "permute_1", "permute_2")
    assert {name.partition(".")[0]: (cpus, memory) for name, cpus, memory in jobs} == {
        **dict.fromkeys(threaded, ("2", "2G")),
        **dict.fromkeys(("audit", "p_values", "maps"), ("1", "2G")),
    }


def test_a_study_file_equals_its_commands(slurm, study, tmp_path, monkeypatch):
    shares = ("--plugin-arg", "permutation_jobs=1")
    run("batch", write_study(study), "--out", tmp_path / "out", *SLURM, *shares)
    assert_as_alone(tmp_path / "out", run_alone(study, monkeypatch))


def test_a_number_its_parts_and_its_split_folds_match_a_local_run(slurm, study, tmp_path):
    command = ("regress", study.table, "--target", "age", *study.images, "--columns", "memory")
    command += ("--cv", 3, "--by-source", "--no-report", "--out")
    run(*command, tmp_path / "local")
    run(*command, tmp_path / "cluster", *SLURM, "--plugin-arg", "fold_jobs=2")
    assert contents(tmp_path / "cluster") == contents(tmp_path / "local")


def test_a_searchlight_and_a_learning_curve_match_a_local_run(slurm, tmp_path):
    table = cohorts.simulate_table(30)
    images = cohorts.write_scans(tmp_path, table, cohorts.simulate_scans(table), "nifti")
    command = ("rethreshold", cohorts.save(table, tmp_path / "cohort.csv"), *cohorts.LABEL)
    command += ("--images", images, "--searchlight", 4, "--learning-curve", "--no-report", "--out")
    run(*command, tmp_path / "local")
    run(*command, tmp_path / "cluster", *SLURM, "--plugin-arg", "permutation_jobs=5")
    assert contents(tmp_path / "cluster") == contents(tmp_path / "local")
    assert "search_5" in slurm("squeue", "--noheader", "--states=all", "--format=%j")


def test_the_manuals_command_runs(slurm, tmp_path, monkeypatch):
    move_into_a_study(tmp_path, monkeypatch)
    (arguments,) = commands(ROOT / "docs" / "slurm.md")
    run(*arguments, "--no-report")
    assert metrics(tmp_path / "ad")["analysis"]["permutations"] == 999


def test_a_fault_that_a_job_finds_is_the_usual_message(slurm, study, tmp_path):
    write_overlay(study.in_files[4][0], [1.0] * 12)
    assert study.ids[4] in refusal(*study.command("rethreshold", tmp_path / "out", *SLURM))


def test_a_refused_job_gives_slurms_reason(slurm, study, tmp_path):
    arguments = ("--plugin-arg", "sbatch_args=--partition=absent")
    printed = run(*study.command("rethreshold", tmp_path / "out", *SLURM, *arguments), status=1)
    assert "invalid partition" in printed.lower()


def test_a_job_that_never_ran_does_not_pass_on_an_earlier_result(slurm, study, tmp_path):
    work = ("--work-dir", tmp_path / "work")
    run(*study.command("rethreshold", tmp_path / "first", *work))
    options = (*work, *NEVER_STARTS, "--plugin-arg", "job_finished_timeout=0.1", "--C", 0.01)
    with started(*study.command("rethreshold", tmp_path / "second", *options)) as process:
        slurm("scancel", *wait_until(lambda: queued(slurm), process))
        assert "The step rethreshold ended without a result" in ended(process, 1)
    assert not contents(tmp_path / "second")


def test_a_job_is_not_given_up_while_the_controller_does_not_answer(tmp_path, monkeypatch):
    (tmp_path / "squeue").write_text('#!/bin/sh\necho "slurm_load_jobs error: $WHY" >&2; exit 1\n')
    (tmp_path / "squeue").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    for why, pending in (("Socket timed out on send/recv", True), ("Invalid job id", False)):
        monkeypatch.setenv("WHY", why)
        assert SLURMPlugin()._is_pending(7) == pending


def test_ctrl_c_cancels_this_runs_jobs_and_no_other(slurm, study, tmp_path):
    other = slurm("sbatch", "--parsable", "--partition=closed", "--wrap=true")
    with started(*study.command("rethreshold", tmp_path / "out", *NEVER_STARTS)) as process:
        wait_until(lambda: len(queued(slurm)) == 2, process)
        os.killpg(process.pid, signal.SIGINT)
        ended(process, 130)
    assert queued(slurm) == [other]
    slurm("scancel", other)


def test_jobs_that_a_killed_run_left_are_cancelled_by_the_next(slurm, study, tmp_path):
    command = study.command("rethreshold", tmp_path / "out")
    with started(*command, *NEVER_STARTS) as process:
        wait_until(lambda: queued(slurm), process)
    assert queued(slurm)
    assert "Cancelling the jobs" in run(*command)
    assert not queued(slurm)


def test_an_ended_job_is_seen_to_end_though_squeue_is_set_to_list_all(
    slurm, study, tmp_path, monkeypatch
):
    monkeypatch.delenv("SQUEUE_PARTITION")
    monkeypatch.setenv("SQUEUE_STATES", "all")
    (template := tmp_path / "job.sh").write_text("#!/bin/bash\n#SBATCH --mem=100M --nice\n")
    options = (*SLURM, "--plugin-arg", f"template={template}")
    with started(*study.command("rethreshold", tmp_path / "out", *options)) as process:
        ended(process)


@pytest.mark.parametrize(
    ("argument", "directive", "variable", "words"),
    [
        ("--clusters=far", "", "", "cluster in sbatch_args"),
        ("-Mfar", "", "", "cluster in sbatch_args"),
        ("", "--clusters far", "", "cluster in the job template"),
        ("", "", "SLURM_CLUSTERS", "cluster in SLURM_CLUSTERS"),
        ("", "--mem-per-cpu=2G", "", "remove --mem-per-cpu from the job template"),
        ("--mem-per-cpu 2G", "", "", "its own memory"),
    ],
)
def test_what_the_jobs_cannot_be_given_is_refused_before_any_is_sent(
    slurm, study, tmp_path, monkeypatch, argument, directive, variable, words
):
    before = slurm("squeue", "--noheader", "--states=all", "--format=%i").split()
    (template := tmp_path / "job.sh").write_text(f"#!/bin/bash\n#SBATCH --nice {directive}\n")
    options = (f"--plugin-arg=template={template}", f"--plugin-arg=sbatch_args={argument}")
    with monkeypatch.context() as patch:
        patch.setenv(variable or "UNUSED", "far")
        assert words in refusal(*study.command("rethreshold", tmp_path / "out", *SLURM, *options))
    assert slurm("squeue", "--noheader", "--states=all", "--format=%i").split() == before
