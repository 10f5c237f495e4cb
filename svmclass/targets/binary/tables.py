"""The report's tables of calibration, of an ensemble's selected columns, and of its size."""

from collections.abc import Sequence

from svmclass.report.blocks import MAX_ROWS, ReportTable
from svmclass.report.wording import format_number, format_p, with_interval
from svmclass.stats.metrics.calibration import Calibration
from svmclass.targets.binary.result import RankedFeature
from svmclass.targets.binary.size_study import SizeStudy

# Each row's heading and format, under its attribute of `Calibration`.
_CALIBRATION_ROWS = {
    "brier": ("Brier score (lower is better)", ".3f"),
    "constant_brier": ("Brier score of giving everyone this cohort's prevalence", ".3f"),
    "vote_brier": ("Brier score of the share of votes", ".3f"),
    "mean_risk": ("Mean predicted risk", ".3f"),
    "prevalence": ("Prevalence", ".3f"),
    "observed_over_expected": ("Observed over expected (ideally 1)", ".2f"),
    "calibration_slope": ("Calibration slope (ideally 1)", ".2f"),
    "calibration_intercept": ("Calibration intercept (ideally 0)", ".2f"),
}


def calibration_table(calibration: Calibration) -> ReportTable:
    """Return the table of the predicted risks' Brier score and calibration, with intervals."""
    rows = []
    for attribute, (heading, spec) in _CALIBRATION_ROWS.items():
        if estimate := getattr(calibration, attribute):
            rows.append((heading, with_interval(estimate, spec)))
    return ReportTable("Quality of the predicted risks.", ("", "Estimate (95% CI)"), rows)


def selection_table(features: Sequence[RankedFeature], keep: Sequence[str]) -> ReportTable:
    """Return the table of how often an ensemble's feature selection picked each column.

    It shows the first `MAX_ROWS` of the ranked ``features``, and any others in the final model.
    ``keep`` names the columns that the user forced into every model.
    """
    shown = [row for rank, row in enumerate(features) if rank < MAX_ROWS or row.selected]
    rows = [
        [
            row.feature,
            "always kept" if row.feature in keep else f"{100 * row.frequency:.0f}",
            "yes" if row.selected else "no",
            f"{100 * row.fold_share:.0f}",
        ]
        for row in shown
    ]
    return ReportTable(
        "How often each column was selected.",
        ("Column", "Subsets that picked it %", "In the final model", "Outer folds that used it %"),
        rows,
        f"features.tsv has all {len(features):,} columns." if len(shown) < len(features) else "",
    )


def size_tables(study: SizeStudy) -> list[ReportTable]:
    """Return two tables: the AUC at each size of ensemble, and paired tests between the sizes."""
    sizes = []
    for size in study.sizes:
        aucs = (size.minimum, size.mean, size.maximum)
        sizes.append([str(size.members), *(format_number(auc, ".3f") for auc in aucs)])
    comparisons = [
        [f"{row.larger} against {row.smaller}", format_p(row.t_test_p), format_p(row.jarque_bera_p)]
        for row in study.comparisons
        if row.larger != row.smaller
    ]
    return [
        ReportTable("AUC by ensemble size.", ("Members", "Minimum", "Mean", "Maximum"), sizes),
        ReportTable(
            "Paired differences in AUC between sizes.",
            ("Members", "Larger is better: one-tailed t-test p", "Normality: Jarque-Bera p"),
            comparisons,
            study.note,
        ),
    ]
