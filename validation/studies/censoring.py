"""The bias of predicted risks when half the subjects are censored before the horizon."""

import numpy as np

from tests.simulators.censoring import SUBJECTS, errors
from validation.studies.running import in_processes, print_table

COHORTS = 40


def _row(task):
    found = np.array([errors(*task, seed) for seed in range(COHORTS)])
    means, spreads = found.mean(axis=0), found.std(axis=0, ddof=1) / COHORTS**0.5
    cells = (f"{mean:+.3f} ({spread:.3f})" for mean, spread in zip(means, spreads, strict=True))
    return f"{task[0]}{', with a competing event' if task[1] else ''}", *cells


def main():
    """Run the study and print its results in Markdown."""
    tasks = [(method, rate) for method in ("rethreshold", "ensemble") for rate in (0.0, 0.1)]
    print_table(
        [
            f"Less the true risk (SE), {COHORTS} cohorts of {SUBJECTS}",
            "held out",
            "new subjects",
            "recalibrated",
            "observed in validation",
        ],
        in_processes(_row, tasks),
    )
