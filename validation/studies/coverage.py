"""How often a binary model's 95% intervals hold its true performance, on simulated cohorts."""

from dataclasses import replace

from tests.simulators.coverage import (
    COHORTS,
    LARGE,
    MIDDLE,
    SIGNALS,
    SMALL,
    Setting,
    coverage,
    rejections,
)
from validation.studies.running import in_processes, print_table

SETTINGS = [
    Setting(sizes, features, correlated, signal, cv, ensemble)
    for sizes, features, correlated, signals, cv, ensemble in (
        (SMALL, 4, False, SIGNALS, "loo", False),
        (SMALL, 5000, True, SIGNALS, "loo", False),
        (SMALL, 500, False, SIGNALS, "10", False),
        (SMALL, 500, True, SIGNALS, "groups", False),
        (SMALL, 500, True, ("none", "strong"), "10x5", False),
        (SMALL, 4, False, ("none", "strong"), "10", True),
        (MIDDLE, 8, True, SIGNALS, "10", False),
        (MIDDLE, 5000, False, SIGNALS, "loo", False),
        (MIDDLE, 500, True, ("weak",), "10", False),
        (MIDDLE, 500, True, SIGNALS, "sites", False),
        (MIDDLE, 500, False, ("weak",), "10x5", False),
        (LARGE, 4, False, ("weak",), "10", False),
        (LARGE, 5000, True, ("none", "strong"), "10", False),
    )
    for signal in signals
]
COMPARED = [
    Setting(SMALL, 4, False, "weak", "loo"),
    Setting(SMALL, 5000, True, "none", "loo"),
    Setting(SMALL, 5000, True, "weak", "loo"),
    Setting(SMALL, 500, True, "weak", "10x5"),
    Setting(SMALL, 500, True, "weak", "groups"),
    Setting(MIDDLE, 500, False, "weak", "10"),
    Setting(MIDDLE, 5000, False, "strong", "loo"),
]


def _coverage_row(setting):
    found = coverage(setting)
    inside, below, width = found.pop("auc")
    others = (f"{figure[0]:.1%}" for figure in found.values())
    return setting, f"{inside:.1%}", f"{below:.1%}", f"{width:.2f}", *others


def _comparison_row(pair):
    name = f"{pair[0]}, against {pair[1].signal}"
    return name, *(f"{share:.1%}" for share in rejections(*pair).ravel())


def main():
    """Run the study and print its results in Markdown."""
    others = ("balanced accuracy", "sensitivity", "specificity", "accuracy", "PPV", "NPV")
    print_table(
        [f"{COHORTS} cohorts", "AUC covered", "truth below", "median width", *others],
        in_processes(_coverage_row, SETTINGS),
    )
    unequal = [
        (replace(setting, signal="strong"), replace(setting, signal="none"))
        for setting in (COMPARED[2], COMPARED[5])
    ]
    print_table(
        ["Two models", "AUC p <= 0.05", "covered", "BA p <= 0.05", "covered"],
        in_processes(_comparison_row, [*zip(COMPARED, COMPARED, strict=True), *unequal]),
    )
