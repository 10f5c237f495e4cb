"""Family-wise error rates and power of the tests of features, clusters and regions."""

from dataclasses import replace
from functools import partial
from unittest.mock import patch

from svmclass.stats.maps import skew
from tests.simulators.maps import COHORTS, PERMUTATIONS, Setting, flagged, rates, regions
from validation.studies.running import in_processes, print_table

COHORTS_FOR_POWER = 100


def plain_and_shrunk(setting, seed, folder):
    """Return what is `flagged` in one cohort by the plain t, and by the t shrunk for skew."""
    arguments = (setting, setting.inputs(seed, folder), seed, folder, PERMUTATIONS)
    with patch.object(skew, "SHRINKAGE", 0.0):
        plain = flagged(*arguments)
    return plain, flagged(*arguments)


UNEQUAL = [Setting(), Setting(spread=2), Setting(spread=0.5)]
WIDE = Setting(spread=2)
SKEWED = replace(WIDE, skew="skewed")
MIXED = replace(SKEWED, both_signs=True)
NUMBER = Setting((40,), spread=1.35, skew="skewed", number="exponential")
NOTHING_DIFFERS = [
    Setting(),
    WIDE,
    SKEWED,
    MIXED,
    replace(SKEWED, sizes=(30, 90)),
    replace(MIXED, sizes=(30, 90)),
    replace(MIXED, skew="strongly skewed"),
    replace(MIXED, skew="only the first skewed"),
    replace(MIXED, confounded=True),
    replace(MIXED, scans=2),
    replace(MIXED, sizes=(15, 15), paired=True),
    replace(MIXED, sizes=(11, 23, 23)),
    replace(NUMBER, both_signs=True),
    replace(SKEWED, columns=1, skew="strongly skewed"),
    replace(MIXED, columns=4),
    replace(MIXED, columns=4, skew="strongly skewed"),
    replace(SKEWED, columns=12),
    replace(MIXED, columns=12),
    replace(MIXED, columns=12, confounded=True, gaps=True),
    replace(NUMBER, columns=1),
    replace(NUMBER, columns=4, both_signs=True),
    replace(NUMBER, columns=12, both_signs=True),
]
# Effects near the edge of significance, where the cost in power is greatest; then strong ones.
SOMETHING_DIFFERS = [
    Setting(effect=1.75),
    replace(SKEWED, effect=3),
    replace(SKEWED, effect=-3),
    replace(MIXED, effect=3),
    Setting((40,), effect=0.8, number="normal"),
    Setting(effect=1.4, columns=12),
    replace(MIXED, effect=2.5, columns=12),
    replace(MIXED, effect=6),
]


def _difference_rows(settings, figures, cohorts=COHORTS):
    """Yield a table row for each setting, with each rate for the plain t and then the shrunk t.

    ``figures`` are positions in what `flagged` returns.
    """
    found = in_processes(partial(rates, plain_and_shrunk, cohorts=cohorts), settings)
    for setting, (plain, shrunk) in zip(settings, found, strict=True):
        yield setting, setting.effect, *(f"{plain[k]:.1%}, {shrunk[k]:.1%}" for k in figures)


def _region_rows():
    settings = [replace(one, effect=effect) for one in UNEQUAL for effect in (0.0, 3.0)]
    found = in_processes(partial(rates, regions), settings)
    for setting, shares in zip(settings, found, strict=True):
        yield setting, setting.effect, *(f"{share:.1%}" for share in shares)


def main():
    """Run the study and print its results in Markdown."""
    false = ["Any false feature", "Any false cluster"]
    print_table(["Plain t, shrunk t", "Effect", *false], _difference_rows(NOTHING_DIFFERS, (0, 2)))
    print_table(
        ["Plain t, shrunk t", "Effect", "Planted features found", "A true cluster", *false],
        _difference_rows(SOMETHING_DIFFERS, (1, 3, 0, 2), COHORTS_FOR_POWER),
    )
    print_table(["Regions", "Effect", "Any false region", "The planted region"], _region_rows())
