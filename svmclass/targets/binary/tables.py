"""Tables of the risks' calibration, and of what an ensemble chose."""

from collections.abc import Sequence

from svmclass.report.blocks import MAX_ROWS, ReportTable
from svmclass.report.wording import number, p_value, with_interval
from svmclass.stats.metrics.calibration import Calibration
from svmclass.targets.binary.result import RankedFeature
from svmclass.targets.binary.size_study import SizeStudy


def calibration_table(model: Calibration) -> ReportTable:
    """The quality of the risks."""
    names = {
        "brier": ("Brier score (lower is better)", ".3f"),
        "constant_brier": ("Brier score of giving everyone this cohort's prevalence", ".3f"),
        "vote_brier": ("Brier score of the share of votes", ".3f"),
        "mean_risk": ("Mean predicted risk", ".3f"),
        "prevalence": ("Prevalence", ".3f"),
        "observed_over_expected": ("Observed over expected (ideally 1)", ".2f"),
        "calibration_slope": ("Calibration slope (ideally 1)", ".2f"),
        "calibration_intercept": ("Calibration intercept (ideally 0)", ".2f"),
    }
    rows = [
        (name, with_interval(estimate, form))
        for key, (name, form) in names.items()
        if (estimate := getattr(model, key))
    ]
    return ReportTable("Quality of the predicted risks.", ("", "Estimate (95% CI)"), rows)


def selection_table(features: Sequence[RankedFeature], keep: Sequence[str]) -> ReportTable:
    """The columns picked most often, and all that were kept."""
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
    """Each size's AUC, and the differences between sizes."""
    sizes = [
        [str(row.members), *(number(auc, ".3f") for auc in (row.minimum, row.mean, row.maximum))]
        for row in study.sizes
    ]
    comparisons = [
        [
            f"{row.larger} against {row.smaller}",
            p_value(row.t_test_p),
            p_value(row.jarque_bera_p),
        ]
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
