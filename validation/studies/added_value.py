"""How often a gain is claimed for imaging that adds nothing to an informative clinical column."""

import warnings
from dataclasses import replace

import numpy as np

from svmclass.analyses.performance.added_value import shows_gain
from tests.simulators.added_value import Clinic
from validation.studies.running import in_processes, print_table

COHORTS = 100
CLINICS = (Clinic(34, "loo"), Clinic(120, "5"), Clinic(120, "5", "regress"))
IMAGING = ({}, {"echo": 0.5}, {"effect": 0.3})


def _row(clinic):
    with warnings.catch_warnings(action="ignore"):
        results = [clinic.analysed(seed).metrics for seed in range(COHORTS)]
    mean = np.mean([result.gain.value for result in results])
    return *clinic.description, f"{mean:+.3f}", f"{np.mean(list(map(shows_gain, results))):.0%}"


def main():
    """Run the study and print its results in Markdown."""
    clinics = [replace(clinic, **imaging) for clinic in CLINICS for imaging in IMAGING]
    header = [f"{COHORTS} cohorts", "imaging", "mean difference", "gain claimed"]
    print_table(header, in_processes(_row, clinics))
