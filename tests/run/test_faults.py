"""Real processes that are killed, interrupted, short of disk, or in each other's way."""

import json
import os
import resource
import shutil
import signal
import subprocess
import sys

import pytest

from svmclass.run.folder import ResultsFolder
from tests.runs import (
    contents,
    ended,
    family_of,
    finished,
    simulate_study,
    started,
    step_folder,
    wait_until,
)
from tests.support import refusal, run

pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(sys.platform != "linux", reason="processes are found in /proc"),
]

ENDLESS = ("--permutations", 10**6)
MULTIPROC = ("--plugin", "MultiProc", "--jobs", 2)

# For each number that it reads, this forks a run that is killed just before that many changes to
# its folder. Forking spares each run the imports. It first lists a whole run's changes.
KILLER = """
import json, os, signal, sys
from svmclass.cli import main

out, changes, fatal = sys.argv[sys.argv.index("--out") + 1], [], None

def watch(event, arguments):
    writes = event == "open" and arguments[2] & (os.O_WRONLY | os.O_RDWR)
    if (writes or event in ("os.rename", "os.remove", "os.rmdir")) and out in str(arguments[0]):
        if len(changes) == fatal:
            os.kill(os.getpid(), signal.SIGKILL)
        changes.append([event, "svmclass-work" in str(arguments[0])])

sys.addaudithook(watch)
main(standalone_mode=False)
print(json.dumps(changes), flush=True)
for line in sys.stdin:
    if (child := os.fork()) == 0:
        changes, fatal = [], int(line)
        main(standalone_mode=False)
        os._exit(0)
    print(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]), flush=True)
"""

# The solver's calls are short on a small cohort, so here a step is one that never returns.
STUCK = """
import hashlib
from svmclass.cli import main
from svmclass.analyses.cross_validation import analysis
from svmclass.threads import in_threads

def stuck(study, folder, fold_files):
    def compiled(_):
        (folder / "inside").touch()
        hashlib.pbkdf2_hmac("sha512", b"", b"", 2**31 - 1, dklen=2**20)
    list(in_threads(compiled, range(study.options.jobs), study.options.jobs))

analysis.run_study = stuck
main()
"""


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    return simulate_study(tmp_path_factory.mktemp("study"))


@pytest.fixture(scope="module")
def earlier(study, tmp_path_factory):
    out = tmp_path_factory.mktemp("earlier")
    run(*study.command("rethreshold", out, "--C", 0.01, "--permutations", 1))
    return out


@pytest.fixture(scope="module")
def expected(study, tmp_path_factory):
    out = tmp_path_factory.mktemp("expected")
    run(*study.command("rethreshold", out))
    return contents(out)


@pytest.fixture
def out(earlier, tmp_path):
    return shutil.copytree(earlier, tmp_path / "out")


@pytest.fixture
def command(study, out):
    return study.command("rethreshold", out, "--overwrite")


def scratch(out, step):
    return step_folder(out / ".svmclass", step)


def test_a_kill_at_any_moment_leaves_whole_results_and_the_run_resumes(
    command, out, earlier, expected
):
    old, states = contents(earlier), []
    killer = (sys.executable, "-c", KILLER)
    with started(*command, "--quiet", command=killer, stdin=subprocess.PIPE) as process:
        changes = json.loads(process.stdout.readline())
        working = [k for k, (_, in_scratch) in enumerate(changes) if in_scratch]
        swapping = [k for k, change in enumerate(changes) if change == ["os.rename", False]]
        staging = [swapping[0] - 3]
        for moment in (*working[::9], *staging, *swapping[::2], *swapping[-1:], swapping[-1] + 1):
            shutil.rmtree(out)
            shutil.copytree(earlier, out)
            print(moment, file=process.stdin, flush=True)
            assert int(process.stdout.readline()) == -signal.SIGKILL

            left = contents(out)
            if (out / "run.json").exists():
                assert left in (old, expected)
            else:
                assert left.items() <= old.items() or left.items() <= expected.items()
            with pytest.raises(KeyboardInterrupt), ResultsFolder(out, None):
                raise KeyboardInterrupt  # a next run that gets no further than opening the folder
            assert contents(out) in (old, expected)
            assert json.loads((out / "run.json").read_text())["outputs"] == sorted(contents(out))
            states.append("old" if left == old else "new" if left == expected else "between")
            if moment in working or states[-2:] == ["old", "between"]:
                run(*command)
                assert contents(out) == expected
                assert not (out / ".svmclass").exists()
    assert set(states) == {"old", "between", "new"}


@pytest.mark.parametrize(
    ("plugin", "room"), [((), 200), ((), 9_000), (MULTIPROC, 3_000)], ids=["early", "store", "pool"]
)
def test_out_of_disk_spares_earlier_results(command, out, earlier, expected, plugin, room):
    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (room, room))

    env = os.environ | {"PYTHONDONTWRITEBYTECODE": "1"}  # or Python would cache cut bytecode
    printed = finished(*command, *plugin, status=1, preexec_fn=limit, env=env)
    assert "Earlier results are untouched" in printed
    assert contents(out) == contents(earlier)
    run(*command)
    assert contents(out) == expected


def test_out_of_disk_while_saving_spares_earlier_results(study, out, earlier, tmp_path):
    command = study.command("rethreshold", out, "--overwrite", "--work-dir", tmp_path / "work")
    run(*study.command("rethreshold", tmp_path / "first", "--work-dir", tmp_path / "work"))
    room = (tmp_path / "first" / "run.json").stat().st_size - 100

    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (room, room))

    env = os.environ | {"PYTHONDONTWRITEBYTECODE": "1"}
    assert "Saving the results" in finished(*command, status=1, preexec_fn=limit, env=env)
    assert contents(out) == contents(earlier)


def test_ctrl_c_is_heard_inside_compiled_code_and_finished_steps_are_kept(
    command, out, earlier, expected, monkeypatch
):
    with started(*command, "--jobs", 2, command=(sys.executable, "-c", STUCK)) as process:
        wait_until((scratch(out, "rethreshold") / "inside").exists, process)
        os.killpg(process.pid, signal.SIGINT)
        assert "Interrupted" in ended(process, 130)
    assert contents(out) == contents(earlier)
    monkeypatch.delattr("svmclass.interfaces.inputs.gather_features")
    monkeypatch.delattr("svmclass.interfaces.inputs.compute_kernel")
    run(*command)
    assert contents(out) == expected


@pytest.mark.parametrize("fate", ["ctrl-c", "killed", "worker killed"])
def test_no_worker_outlives_the_run(command, out, earlier, fate):
    with started(*command, *MULTIPROC, *ENDLESS) as process:
        wait_until((scratch(out, "permute_1") / "_inputs.pklz").exists, process)
        if fate == "ctrl-c":
            os.killpg(process.pid, signal.SIGINT)
            assert ended(process, 130).endswith("resume from the finished steps.\n")
        elif fate == "killed":
            process.kill()
        else:
            family = family_of(process)
            workers = [pid for pid, parent in family.items() if family.get(parent) == process.pid]
            os.kill(workers[0], signal.SIGKILL)
            assert "lack of memory" in ended(process, 1)
        wait_until(lambda: not family_of(process))
    assert contents(out) == contents(earlier)


def test_a_folder_in_use_is_refused_until_its_run_is_stopped(study, expected, tmp_path):
    work = ("--work-dir", tmp_path / "work")
    command = study.command("rethreshold", tmp_path / "out", *work)
    with started(*command, *ENDLESS) as process:
        wait_until(step_folder(tmp_path / "work", "permute_1").exists, process)
        assert f"--out {tmp_path / 'out'} is in use" in refusal(*command, "--overwrite")
        other = study.command("rethreshold", tmp_path / "other", *work)
        assert f"--work-dir {tmp_path / 'work'} is in use" in refusal(*other)
        process.terminate()
        assert "Interrupted" in ended(process, 130)
    run(*command)
    assert contents(tmp_path / "out") == expected


def test_a_killed_run_resumes_from_the_folds_that_were_done(study, tmp_path):
    command = ("regress", study.table, "--target", "age", *study.images, "--columns", "memory")
    command += ("--cv", "10x10", "--no-report", "--out")
    split = (tmp_path / "out", "--plugin-arg", "fold_jobs=5", "--work-dir", tmp_path / "work")
    run(*command, tmp_path / "whole")
    steps = step_folder(tmp_path / "work", "folds_1").parent

    def written():
        return {path: path.stat().st_mtime_ns for path in steps.glob("folds_*/folds.npz")}

    with started(*command, *split) as process:
        wait_until(lambda: len(list(steps.glob("folds_*"))) > 1, process)
    before = written()
    run(*command, *split)
    assert before.items() & written().items()
    assert contents(tmp_path / "out") == contents(tmp_path / "whole")
