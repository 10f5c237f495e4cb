"""A long loop says how long it will take, from the time of its first rounds."""

from itertools import count

import pytest

from svmclass import forecast
from svmclass.cli.progress import TerminalProgress
from tests.runs import simulate_study
from tests.support import run


@pytest.fixture
def pace(monkeypatch):
    """Returns a function that sets how many seconds pass between two looks at the clock."""

    def set_pace(seconds):
        ticks = count(0, seconds)
        monkeypatch.setattr(forecast, "monotonic", lambda: next(ticks))

    return set_pace


@pytest.mark.parametrize("threads", [1, 2])
def test_the_estimate_is_the_timed_rounds_pace_and_is_said_once(pace, caplog, threads):
    pace(60 * threads)
    assert list(forecast.timed(range(50), 50, "fold", threads)) == list(range(50))
    left = 50 - 2 * threads
    assert [line for line in caplog.messages if "Estimated" in line] == [
        f"Estimated time: roughly {left} minutes for the remaining {left} folds."
    ]


def test_a_short_loop_says_nothing(pace, caplog):
    pace(0.5)
    list(forecast.timed(range(50), 50, "fold", 1))
    assert not caplog.messages


def test_a_long_leave_one_out_is_announced_unless_the_run_is_quiet(pace, tmp_path):
    pace(60)
    study = simulate_study(tmp_path)
    options = ("--cv", "loo", "--members", 1)
    printed = run(*study.command("ensemble", tmp_path / "a", *options))
    assert "roughly 28 minutes for the remaining 28 folds. --cv 10 in place of" in printed
    assert "Estimated" not in run(*study.command("ensemble", tmp_path / "b", *options, "--quiet"))


def test_a_log_gets_occasional_lines_with_the_count_and_the_time_left(pace, caplog):
    pace(1)
    list(forecast.timed(range(1000), 1000, "permutation", 1))
    lines = caplog.messages[1:]
    assert lines[0] == "31 of 1,000 permutations, about 16 minutes left."
    assert 10 < len(lines) < 20


def test_a_terminal_shows_the_count_beside_its_spinner(pace, monkeypatch):
    pace(1)
    monkeypatch.setenv("FORCE_COLOR", "1")
    progress = TerminalProgress(quiet=False)
    with progress.announcing_forecasts(), progress.activity("Permuting"):
        counts = [
            progress.spinners.tasks[0].fields["count"]
            for _ in forecast.timed(range(9), 9, "fold", 1)
        ]
    assert counts[4] == "5 of 9 folds, about 4 seconds left"
    assert counts[-1] == ""
