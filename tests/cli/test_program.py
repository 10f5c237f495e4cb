"""How the program starts, and what it says while it runs."""

import os
import shutil
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from svmclass.cli import main
from svmclass.svm.solvers import machine_code
from tests.runs import contents, finished, simulate_study
from tests.support import ROOT, program, run


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    return simulate_study(tmp_path_factory.mktemp("study"))


@pytest.fixture(scope="module")
def expected(study, tmp_path_factory):
    out = tmp_path_factory.mktemp("expected")
    run(*study.command("rethreshold", out))
    return contents(out)


@pytest.mark.parametrize("command", ["", *main.commands])
def test_help_loads_no_numerical_library(command):
    python = (sys.executable, "-X", "importtime", "-m", "svmclass")
    printed = finished(*command.split(), "--help", command=python)
    loaded = {line.rpartition("|")[2].strip() for line in printed.splitlines()}
    assert "Usage: svmclass" in printed
    assert "click" in loaded
    assert not loaded & {"numpy", "scipy", "sklearn", "numba", "nipype", "nibabel", "pandas"}


def test_quiet_prints_nothing(study, expected, tmp_path):
    assert run(*study.command("rethreshold", tmp_path, "--quiet")) == ""
    assert contents(tmp_path) == expected


def test_it_runs_off_the_main_thread(study, expected, tmp_path):
    with ThreadPoolExecutor(1) as pool:
        pool.submit(run, *study.command("rethreshold", tmp_path)).result()
    assert contents(tmp_path) == expected


@pytest.mark.slow
def test_multiproc_gives_the_same_files_and_shows_progress_not_a_log(study, expected, tmp_path):
    printed = finished(
        *study.command("rethreshold", tmp_path, "--plugin", "MultiProc", "--jobs", 2)
    )
    assert contents(tmp_path) == expected
    assert "Computing the kernel" in printed
    assert "nipype" not in printed
    assert "Warning" not in printed


@pytest.mark.slow
@pytest.mark.parametrize("is_precompiled", [True, False])
def test_it_runs_from_a_read_only_install_with_no_home(study, tmp_path, is_precompiled):
    install, out = tmp_path / "install", tmp_path / "out"
    shutil.copytree(
        ROOT / "svmclass", install / "svmclass", ignore=shutil.ignore_patterns("__pycache__")
    )
    if is_precompiled:
        finished(command=(sys.executable, "-B", "-m", "svmclass.precompile"), cwd=install)
    else:
        shutil.rmtree(install / machine_code.HOME.relative_to(ROOT), ignore_errors=True)
    shipped = sorted(install.rglob("*"))
    for path in (install, *shipped):
        path.chmod(0o555)
    command = (sys.executable, "-m", "svmclass")
    if os.getuid() == 0:  # root writes anywhere, until it gives up that right
        command = (program("setpriv"), "--bounding-set=-dac_override", "--inh-caps=-all", *command)
    dropped = ("NUMBA_CACHE_DIR", "XDG_CACHE_HOME", "PYTHONPYCACHEPREFIX")
    env = {k: v for k, v in os.environ.items() if k not in dropped} | {"HOME": str(install)}
    try:
        printed = finished(
            *study.command("rethreshold", out), command=command, cwd=install, env=env
        )
        assert sorted(install.rglob("*")) == shipped
    finally:
        for path in (install, *shipped):
            path.chmod(0o755)
    assert ("Compiling the solver" in printed) != is_precompiled
    run(*study.command("rethreshold", tmp_path / "usual"))
    assert contents(out) == contents(tmp_path / "usual")
