"""The time that ``svmclass check`` takes to read a wide CSV file and an oversized workbook.

Each time is the median of five runs.
"""

from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from openpyxl import Workbook
from openpyxl.styles import Font

from benchmarks.measure import duration, in_turns, python, timed
from validation.studies.running import print_table

SUBJECTS, COLUMNS = 200, 20_000


def simulated(columns):
    """Return a table of 200 subjects with so many columns, counting the ID and the label."""
    values = np.random.default_rng(0).normal(2.5, 0.3, (SUBJECTS, columns - 2)).round(4)
    table = pd.DataFrame(values).add_prefix("v")
    table.insert(0, "ill", (np.arange(SUBJECTS) % 3 == 0).astype(int))
    table.insert(0, "subject", [f"s{k}" for k in range(SUBJECTS)])
    return table


def check(path):
    """Return a function that runs ``svmclass check`` on a table, in a fresh process."""
    options = ("--label", "ill", "--positive", 1, "--columns", "*")
    return partial(python, "-m", "svmclass", "check", path, *options)


def wide_rows(path):
    """Yield table rows that time checking 20,000 columns of CSV against ``pandas.read_csv``."""
    simulated(COLUMNS).to_csv(path, index=False)
    peers = {
        "a fresh interpreter": partial(python, "-c", f"import pandas; pandas.read_csv('{path}')"),
        "the call alone": partial(pd.read_csv, path),
    }
    for name, peer in peers.items():
        (ours, (_, printed)), (theirs, _) = in_turns(check(path), peer, 5)
        assert f"Features: {COLUMNS - 2:,}" in "".join(printed)
        yield name, duration(ours), duration(theirs), f"{ours / theirs:.1f}"


def workbook_row(path, last_cell):
    """Return a table row for checking a small workbook that is formatted up to ``last_cell``."""
    table, book = simulated(20), Workbook()
    for row in (list(table), *table.itertuples(index=False)):
        book.active.append(row)
    book.active[last_cell].font = Font(bold=True)
    book.save(path)
    seconds, (megabytes, _) = timed(check(path), 5)
    return f"A1:{last_cell}", duration(seconds), f"{megabytes:,.0f} MB"


def main():
    """Run the benchmark and print its results in Markdown."""
    with TemporaryDirectory() as name:
        header = ["pandas.read_csv in", "svmclass check", "pandas", "Ratio of times"]
        print_table(header, wide_rows(Path(name, "wide.csv")))
        print_table(
            ["Range that a workbook of 200 x 20 claims", "Time", "Peak memory"],
            (workbook_row(Path(name, "book.xlsx"), cell) for cell in ("T201", "XFD1048576")),
        )
