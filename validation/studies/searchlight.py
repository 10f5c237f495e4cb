"""The searchlight's mean on noise, its false positives beside a real effect, and its power."""

from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from tests.simulators.maps import COHORTS, PERMUTATIONS, Setting, flagged, rates
from tests.simulators.searchlight import NEAR, found, hidden_pattern, maps_in, searchlight
from validation.studies.running import in_processes, print_table

STRONG = 3.0
SETTINGS = (
    Setting(),
    Setting(spread=2),
    Setting(spread=0.5),
    Setting(skew="skewed"),
    Setting(spread=2, skew="skewed"),
    Setting(spread=2, skew="skewed", both_signs=True),
    Setting(spread=2, skew="strongly skewed"),
    Setting(confounded=True),
    Setting(spread=2, confounded=True),
    Setting(spread=2, scans=2),
    Setting((17, 17), paired=True),
    Setting((9, 14, 24), spread=2),
    Setting(number="normal", spread=1.5),
    Setting(number="exponential", skew="skewed"),
)


def _row(setting):
    mean, *shares = rates(found, replace(setting, effect=STRONG))
    return setting, f"{mean:z.3f}", *(f"{100 * s:.1f}" for s in shares)


def _hidden(seed):
    """Return whether the difference map finds any of the hidden pattern, and the searchlight."""
    with TemporaryDirectory() as name:
        folder = Path(name)
        inputs = hidden_pattern(seed, folder)
        _, share, _, has_cluster = flagged(Setting(effect=1), inputs, seed, folder, PERMUTATIONS)
        files = searchlight(inputs, folder, seed=seed, permutations=PERMUTATIONS)
        p = maps_in(files["searchlight_p_files"])[0]
        return share > 0 or has_cluster, (p[NEAR] <= 0.05).any()


def main():
    """Run the study and print its results in Markdown."""
    header = [f"{COHORTS} cohorts", "mean figure", "false centre, %", "false cluster, %"]
    print_table([*header, "true centre, %", "true cluster, %"], in_processes(_row, SETTINGS))
    shares = np.mean(list(in_processes(_hidden, range(100))), axis=0)
    header = ["hidden pattern found by the difference map", "by the searchlight"]
    print_table(header, [[f"{share:.0%}" for share in shares]])
