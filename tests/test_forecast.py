"""A long loop says how long it will take, from the time of its first rounds."""

from itertools import count

import pytest

from svmclass import forecast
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
    assert caplog.messages == [
        f"Estimated time: roughly {left} minutes for the remaining {left} folds."
    ]


def test_a_short_loop_says_nothing(pace, caplog):
    pace(1)
    list(forecast.timed(range(50), 50, "fold", 1))
    assert not caplog.messages


def test_a_long_leave_one_out_is_announced_unless_the_run_is_quiet(pace, tmp_path):
    pace(60)
    study = simulate_study(tmp_path)
    options = ("--cv", "loo", "--members", 1)
    printed = run(*study.command("ensemble", tmp_path / "a", *options))
    assert "roughly 28 minutes for the remaining 28 folds. --cv 10 in place of" in printed
    assert "Estimated" not in run(*study.command("ensemble", tmp_path / "b", *options, "--quiet"))
