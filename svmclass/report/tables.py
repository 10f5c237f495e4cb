"""The report's tables."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from svmclass.evaluation.confounds import Stratum
from svmclass.evaluation.size_study import SizeStudy
from svmclass.metrics.calibration import Calibration
from svmclass.metrics.intervals import UNDEFINED
from svmclass.report.blocks import Table
from svmclass.report.outputs import Outputs
from svmclass.report.site_text import compared_within
from svmclass.report.views import Measure, View, view_of
from svmclass.report.wording import (
    baseline_noun,
    interval_note,
    model_title,
    number,
    p_value,
    unit_of,
    with_interval,
)
from svmclass.results.base import CohortSummary, Result
from svmclass.results.two_classes import RankedFeature
from svmclass.words import listed

MOST_ROWS = 20
_MOST_REASONS = 6


def flow_table(cohort: CohortSummary) -> Table:
    """From the subjects listed to those analysed."""
    reasons = Counter(entry.cause or entry.reason for entry in cohort.left_out).most_common()
    if others := sum(count for _, count in reasons[_MOST_REASONS:]):
        reasons[_MOST_REASONS:] = [("other reasons", others)]
    counts = [("Listed", cohort.rows)]
    counts += [(f"Left out: {reason}", count) for reason, count in reasons]
    analysed = len(counts)
    counts.append(("Analysed", cohort.subjects))
    if unit_of(cohort) != "subject" and cohort.groups:
        counts.append(("People" if cohort.groups_are_people else "Groups", cohort.groups))
    unlabelled = cohort.subjects - sum(cohort.sizes) - cohort.censored
    if unlabelled < cohort.subjects:
        counts += view_of(cohort).counts()
    if unlabelled:
        counts.append(("Scored without a label", unlabelled))
    note = "subjects.tsv gives each subject's reason." if reasons else ""
    rows = [(name, f"{count:,}") for name, count in counts]
    return Table(
        "Subject flow.",
        ("", "Count" if cohort.groups else "Subjects"),
        rows,
        note,
        stressed=analysed,
    )


def compared_models(result: Result, name: str, baseline: Callable[[str], str]) -> dict[str, Any]:
    """The rows of a table of results: the model under ``name``, among its rivals."""
    assert result.model is not None
    return {
        **({"Plain SVM": result.plain} if result.plain else {}),
        name: result.model,
        **{baseline(key): found for key, found in (result.baselines or {}).items()},
        **view_of(result.cohort).other_rows(result),
    }


def results_table(result: Result) -> Table:
    """The model beside its rivals."""
    title = model_title(result.analysis)
    models = compared_models(result, title, lambda key: f"Baseline: {baseline_noun(key)}")
    measures = view_of(result.cohort).measures
    rows = [[name, *(one.cell(found) for one in measures)] for name, found in models.items()]
    where = "held-out subjects" if result.design else "the labelled subjects"
    return Table(
        f"Performance on {where}, with 95% confidence intervals.",
        ["Method", *(one.heading.replace(" %", "\N{NO-BREAK SPACE}%") for one in measures)],
        rows,
        " ".join(_result_notes(result)),
        stressed=list(models).index(title),
    )


def _result_notes(result: Result) -> Iterator[str]:
    cohort, view = result.cohort, view_of(result.cohort)
    if column := compared_within(result):
        yield f"{view.within_sites} are within the levels of {column}."
    if cohort.censored:
        yield "The figures are weighted for censoring."
    yield from view.notes(result)
    yield from view.rival_notes(result)
    if result.design and result.design.cv.repeats > 1:
        yield (
            f"Figures are means over {result.design.cv.repeats} repeats, and the intervals count "
            f"each of the {cohort.subjects:,} {unit_of(cohort)}s once."
        )
    if note := interval_note(result):
        yield note


def strata_rows(
    view: View[Any, Any], name: str, strata: Sequence[Stratum], measures: Sequence[Measure]
) -> list[list[str]]:
    """The header, then a row for each fold, site or level."""
    return [
        [name, *view.stratum_counts(strata[0]), *(one.heading for one in measures)],
        *(
            [
                row.name,
                *(f"{count:,}" for count in view.stratum_counts(row).values()),
                *(one.cell(row.metrics) for one in measures),
            ]
            for row in strata
        ),
    ]


def strata_table(
    view: View[Any, Any], caption: str, name: str, strata: Sequence[Stratum], folded: bool = False
) -> Table:
    """For the page."""
    header, *rows = strata_rows(view, name, strata, view.in_strata)
    if any(row.observed_over_expected for row in strata):
        header.append("Observed / expected")
        for cells, row in zip(rows, strata, strict=True):
            cells.append(with_interval(row.observed_over_expected or UNDEFINED, ".2f"))
    return Table(f"{caption}, with 95% confidence intervals.", header, rows, folded=folded)


def calibration_table(model: Calibration) -> Table:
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
    return Table("Quality of the predicted risks.", ("", "Estimate (95% CI)"), rows)


def selection_table(features: Sequence[RankedFeature], keep: Sequence[str]) -> Table:
    """The columns picked most often, and all that were kept."""
    shown = [row for rank, row in enumerate(features) if rank < MOST_ROWS or row.selected]
    rows = [
        [
            row.feature,
            "always kept" if row.feature in keep else f"{100 * row.frequency:.0f}",
            "yes" if row.selected else "no",
            f"{100 * row.fold_share:.0f}",
        ]
        for row in shown
    ]
    return Table(
        "How often each column was selected.",
        ("Column", "Subsets that picked it %", "In the final model", "Outer folds that used it %"),
        rows,
        f"features.tsv has all {len(features):,} columns." if len(shown) < len(features) else "",
    )


def size_tables(study: SizeStudy) -> list[Table]:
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
        Table("AUC by ensemble size.", ("Members", "Minimum", "Mean", "Maximum"), sizes),
        Table(
            "Paired differences in AUC between sizes.",
            ("Members", "Larger is better: one-tailed t-test p", "Normality: Jarque-Bera p"),
            comparisons,
            study.note,
        ),
    ]


def predictions_table(outputs: Outputs[Any]) -> Table:
    """A row a subject."""
    own = view_of(outputs.result.cohort).each_subject(outputs)
    columns = {"Subject": outputs.predictions["subject"], **own}
    if "missing" in outputs.predictions:
        columns["Missing"] = [
            listed(cell.split("; "), 3) for cell in outputs.predictions["missing"]
        ]
    rows = list(zip(*columns.values(), strict=True))
    folded = len(rows) > MOST_ROWS
    texts = 1 + ("Called" in columns)
    return Table("Each subject's result.", list(columns), rows, text_columns=texts, folded=folded)
