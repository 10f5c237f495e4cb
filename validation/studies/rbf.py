"""How much an RBF kernel still reads of removed confounds, and how often a run is refused."""

from dataclasses import replace

from tests.real_data import DATA
from tests.simulators.rbf import (
    AGE,
    INDEPENDENT,
    SEX,
    SOUND,
    TABLE,
    Setting,
    is_refused,
    outcomes,
    simulated,
)
from validation.studies.running import in_processes, print_table


def refusals(setting, method, cohorts):
    """Count the cohorts whose runs would be refused."""
    drawn = (simulated(setting, method, seed) for seed in range(cohorts))
    return sum(is_refused(problem, method, confounding) for problem, confounding in drawn)


HARMONISED = Setting(2000, harmonise=True, covariance=0.0)
IXI = Setting(on_ixi=True, harmonise=True)
MAIN_METHODS = ("two classes", "ensemble", "regression")
COHORTS = 20

# Each row of the table has a setting, and the methods that are run on it.
ROWS = {
    "8 columns; site": (TABLE, MAIN_METHODS),
    "200 features; site harmonised, and sex": (
        Setting(harmonise=True, confounds=SEX),
        MAIN_METHODS,
    ),
    "327,684; site and sex": (replace(INDEPENDENT, confounds=SEX), MAIN_METHODS),
    "327,684; site and age": (replace(INDEPENDENT, confounds=AGE), MAIN_METHODS),
    "327,684; site, a spline of age, rescans": (
        replace(INDEPENDENT, confounds=AGE, spline=True, rescans=True),
        MAIN_METHODS,
    ),
    "2,000; site harmonised, and age; by site": (
        replace(HARMONISED, confounds=AGE, cv="by:site"),
        MAIN_METHODS,
    ),
    "2,000; site harmonised, and a spline of age": (
        replace(HARMONISED, confounds=AGE, spline=True),
        MAIN_METHODS,
    ),
    "IXI; site harmonised": (IXI, MAIN_METHODS),
    "IXI; site harmonised, and age": (replace(IXI, confounds=AGE), MAIN_METHODS),
    "8 columns whose spread follows age; site and age": (
        replace(TABLE, confounds=AGE, age_effect="spread"),
        MAIN_METHODS,
    ),
    "a real effect on spread; 8 columns; site": (replace(TABLE, ring=1.0), MAIN_METHODS),
    "200 features; site": (Setting(), ("three classes",)),
    "linear kernel; 327,684; site and age": (replace(INDEPENDENT, confounds=AGE), ("linear",)),
    "linear kernel; 327,684; site, rescans": (replace(INDEPENDENT, rescans=True), ("linear",)),
    "327,684; site and age; leave-one-out of 40": (
        replace(INDEPENDENT, confounds=AGE, cv="loo", sizes=(10, 14, 16)),
        MAIN_METHODS,
    ),
}


def _cell(setting, method):
    """Return the mean AUC or correlation with its standard error, and any refusals, as text."""
    figures, refused = outcomes(setting, method, COHORTS)
    text = f"{figures.mean():.2f} ± {figures.std(ddof=1) / COHORTS**0.5:.2f}"
    if refused.any():
        rest = "" if refused.all() else f", the rest {figures[~refused].mean():.2f}"
        text += f" ({refused.sum()} refused{rest})"
    return text


def _row(name):
    setting, methods = ROWS[name]
    if setting.on_ixi and not (DATA / "ixi").exists():
        return name, "no data"
    return name, *(_cell(setting, method) for method in methods)


def _sound_row(name):
    return name, *(
        refusals(SOUND[name], method, COHORTS) for method in ("two classes", "regression")
    )


def main():
    """Run the study and print its results in Markdown."""
    print_table(
        [f"Mean of {COHORTS} cohorts", "AUC, rethreshold", "AUC, ensemble", "Correlation, regress"],
        in_processes(_row, ROWS),
    )
    print_table(
        [f"Refused, of {COHORTS}", "Two classes", "Regression"], in_processes(_sound_row, SOUND)
    )
