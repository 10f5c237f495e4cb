"""The AUC gained by tuning the sources' weights, when one of five sources has any signal."""

from functools import partial

import numpy as np

from tests.simulators.mixtures import aucs
from validation.studies.running import in_processes, print_table


def main():
    """Run the study and print its results in Markdown."""

    def row(effect):
        found = np.mean(list(in_processes(partial(aucs, effect), range(100))), axis=0)
        return effect, *(f"{auc:.3f}" for auc in found)

    header = ["Effect; mean AUC of 100 cohorts of 35 v 65", "That source alone", "Sum", "Tuned"]
    print_table(header, map(row, (0.0, 0.7, 1.0, 1.4)))
