"""A run that cannot fit says so at once."""

import resource
import sys

import numpy as np
import pytest

from svmclass.run import memory
from tests.runs import finished
from tests.simulators.cohorts import correlated_table, saved
from tests.support import refusal


@pytest.fixture(scope="module")
def command(tmp_path_factory):
    folder = tmp_path_factory.mktemp("large")
    table = saved(folder, *correlated_table(np.random.default_rng(0), 10_000, 4))
    label = ("--label", "y", "--positive", 1)
    return ("rethreshold", table, *label, "--columns", "x*", "--out", folder / "out")


def test_the_refusal_says_what_would_fit(command, monkeypatch):
    monkeypatch.setattr("svmclass.run.tasks.available_gb", lambda: 3.0)
    assert "With --jobs 1 it needs 2.8" in refusal(*command, "--inner", "loo", "--jobs", 2)
    assert "about 5.2 GB" in refusal(*command, "--inner", "loo", "--cv", 2, "--jobs", 32)
    assert "subjects would fit" in refusal(*command, "--kernel", "rbf")


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces the limit")
def test_a_limit_on_the_process_counts(command):
    def limit():
        resource.setrlimit(resource.RLIMIT_AS, (3 * 10**9, 3 * 10**9))

    assert "and has 3.0." in finished(*command, "--kernel", "rbf", status=2, preexec_fn=limit)


@pytest.mark.skipif(sys.platform != "linux", reason="control groups are Linux's")
def test_a_containers_limit_counts(tmp_path, monkeypatch):
    monkeypatch.setattr(memory, "_GROUPS", tmp_path)
    (tmp_path / "memory.max").write_text("max\n")
    assert memory.available_gb() > 1
    (tmp_path / "memory.max").write_text("500000000\n")
    assert memory.available_gb() == pytest.approx(0.5)
