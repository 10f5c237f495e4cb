"""False positives and power of the correction over a study's analyses."""

import numpy as np

from tests.simulators.outcomes import passes
from validation.studies.running import in_processes, print_table

COHORTS = 400


def main():
    """Run the study and print its results in Markdown."""
    rows = (
        "nothing to find: any outcome passes family-wise",
        "nothing to find: any outcome passes by FDR",
        "one real outcome: any other passes family-wise",
        "the real outcome passes family-wise",
        "the real outcome passes by Holm's method",
    )
    shares = np.mean(list(in_processes(passes, range(COHORTS))), axis=0)
    print_table(
        [f"{COHORTS} cohorts", "share"], zip(rows, map("{:.1%}".format, shares), strict=True)
    )
