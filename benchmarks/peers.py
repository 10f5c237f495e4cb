"""The time and memory of svmclass and two other tools, for leave-one-out on 11 v 23 real subjects.

Each tool runs in its own process, so that its peak memory is its own.
``python -m validation.studies peers`` gives the accuracy of the same runs.
"""

import sys
from functools import partial

import numpy as np

from benchmarks.measure import duration, python, timed
from validation.studies.peers import TOOLS, draws
from validation.studies.running import print_table


def median_seconds(tool):
    """Return the median time that a tool takes to cross-validate one draw of subjects."""
    return np.median([timed(partial(tool, X, y))[0] for X, y in draws()])


def row(name):
    """Run the named tool in a fresh process, and return a table row of its time and memory."""
    megabytes, printed = python("-m", "benchmarks.peers", name)
    return name, duration(float(printed[-1])), f"{megabytes:.0f} MB"


def main():
    """Run the benchmark and print its results in Markdown."""
    print_table(["Tool", "Time a draw", "Peak memory"], map(row, TOOLS))


if __name__ == "__main__":
    print(median_seconds(TOOLS[sys.argv[1]]))
