"""Measuring the time of a call, and the peak memory of a process."""

import subprocess
import sys
import time
from pathlib import Path

import numpy as np

ROOT = Path(__file__).parent.parent
# A child's peak starts from its parent's, so a small process stands between.
_LAUNCHER = """
import resource, subprocess, sys
subprocess.check_call(sys.argv[1:])
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""


def timed(work, repeats=1):
    """Call ``work()`` so many times, and return the median seconds and the last result."""
    seconds = []
    for _ in range(repeats):
        start = time.perf_counter()
        result = work()
        seconds.append(time.perf_counter() - start)
    return float(np.median(seconds)), result


def in_turns(first, second, repeats, before=None):
    """Time two functions, and return ``(median seconds, last result)`` for each.

    The calls alternate, so that a slow spell of the machine falls on both. Any function ``before``
    is called at the start of each turn, and is not timed.
    """

    def turn():
        if before:
            before()
        return timed(first), timed(second)

    runs = zip(*(turn() for _ in range(repeats)), strict=True)
    return [(float(np.median([seconds for seconds, _ in own])), own[-1][1]) for own in runs]


def python(*arguments):
    """Run a fresh interpreter. Return its peak resident memory in MB, and its lines of output."""
    command = [sys.executable, "-c", _LAUNCHER, sys.executable, *map(str, arguments)]
    *printed, peak = subprocess.check_output(command, cwd=ROOT, text=True).splitlines()
    return int(peak) * (1e-6 if sys.platform == "darwin" else 1024e-6), printed


def duration(seconds):
    """Format a time in seconds as text, such as "12 ms" or "3.4 s"."""
    return (
        f"{1000 * seconds:.3g} ms" if seconds < 1 else f"{seconds:,.{1 if seconds < 100 else 0}f} s"
    )
