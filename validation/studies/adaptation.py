"""What `adapt` gives a new site whose mix of subjects differs from the training cohort's."""

import numpy as np
import pandas as pd

from tests.simulators.adaptation import Setting, patients_gap, unusual_sites
from validation.studies.running import in_processes, print_table

SETTINGS = [
    Setting(target, method, images)
    for target in ("two", "three", "age")
    for method in ("linear", "rbf", "ensemble")
    for images in (False, True)
    if method != "ensemble" or target == "two"
]


def _site_rows(setting, cohorts=10):
    means = (
        pd.concat(unusual_sites(setting, seed) for seed in range(cohorts)).groupby("site").mean()
    )
    form = "+.1f" if setting.target == "age" else ".2f"
    return [
        (
            setting,
            site,
            *(format(row[way], form) for way in ("known", "centred", "matched", "rescanned")),
            f"{row.covered:.0%}",
        )
        for site, row in means.iterrows()
    ]


def _gap_row(setting, cohorts=10):
    gaps = np.mean([patients_gap(setting, seed) for seed in range(cohorts)], axis=0)
    return setting, *(f"{gap:+.1f}" for gap in gaps)


def main():
    """Run the study and print its results in Markdown."""
    print_table(
        [
            "Model",
            "Site",
            "As site A",
            "Centred",
            "Matched",
            "Another scanner",
            "A within interval",
        ],
        (row for rows in in_processes(_site_rows, SETTINGS) for row in rows),
    )
    print_table(
        ["Patients' gap", "As site A", "Centred", "Another scanner, matched on controls"],
        in_processes(_gap_row, [one for one in SETTINGS if one.target == "age"]),
    )
