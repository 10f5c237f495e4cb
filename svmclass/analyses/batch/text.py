"""The verdict, table and methods text of a study's summary."""

from collections import Counter
from collections.abc import Iterator
from math import ceil

from svmclass.analyses.batch.summary import Row, Summary
from svmclass.analyses.performance.added_value import columns_in_words
from svmclass.references import Bibliography
from svmclass.report.blocks import ReportTable, TextBlock
from svmclass.report.measure import Measure
from svmclass.report.wording import SIGNIFICANT, capitalised, format_p, with_interval
from svmclass.stats.metrics.intervals import ALPHA
from svmclass.targets.comparison import Comparison
from svmclass.targets.registry import text_of
from svmclass.targets.result import Result
from svmclass.words import counted, joined, listed


def _analyses(count: int) -> str:
    return f"{count:,} {'analysis' if count == 1 else 'analyses'}"


def too_few_to_correct(permutations: int, n_tests: int) -> Iterator[str]:
    """Yield a warning if so few permutations could keep even the strongest result from passing."""
    needed = ceil(n_tests / ALPHA - 1e-9) - 1
    if permutations < needed:
        yield (
            f"With {counted(permutations, 'permutation')}, even the strongest of "
            f"{_analyses(n_tests)} can miss a family-wise {SIGNIFICANT}. That takes at least "
            f"{needed:,}: set permutations = {needed} or more."
        )


def is_difference(row: Row) -> bool:
    """Return whether a row's figure is the difference between two models."""
    return bool(row.figure and row.figure.endswith("_difference"))


def measure_of(row: Row) -> Measure:
    """Return the measure that a row's figure is a value of, or a difference in."""
    assert row.result is not None
    measures = text_of(row.result.cohort).measures
    if is_difference(row):
        return measures.against_baselines
    return measures.ranking if row.figure == measures.ranking.key else measures.confound_adjusted


def figure_in_words(row: Row) -> str:
    """Return what a row's figure is, as in "AUC" or "MAE less that of age and sex alone"."""
    result = row.result
    if result is None or row.figure is None:
        return "failed" if row.failure else "no labels"
    noun = measure_of(row).noun
    if isinstance(result, Comparison):
        return f"{noun} of {result.a.name} less {result.b.name}"
    if is_difference(row):
        return f"{noun} less that of {columns_in_words(result)} alone"
    return (
        f"{noun}, given {joined(result.analysis.matched_for or ())}"
        if result.confound_adjusted
        else noun
    )


def summary_verdict(summary: Summary) -> Iterator[str]:
    """Yield the paragraphs on which analyses passed, and on which were not tested."""
    tested = [row for row in summary.rows if row.test]
    if tested:
        passed = [row for row in tested if row.p_fwe <= ALPHA]
        names = f": {listed(map(_name_with_side, passed))}" if passed else ""
        discoveries = sum(row.p_fdr <= ALPHA for row in tested)
        yield (
            f"Of {_analyses(len(tested))} tested, {len(passed) or 'none'} reached a family-wise "
            f"{SIGNIFICANT}{names}. At a false discovery rate of {ALPHA:.0%}, "
            f"{discoveries or 'none'} passed."
        )
    if untested := [row.analysis for row in summary.rows if not (row.test or row.failure)]:
        yield (
            f"Not tested, and so not in the correction: {listed(untested)}. A cross-validation is "
            "tested if it has permutations, and a saved model's predictions never are."
        )
    if summary.failures:
        yield (
            f"{_analyses(len(summary.failures))} failed: {listed(summary.failures)}. The "
            "correction counts each as a test that found nothing."
        )


def _name_with_side(row: Row) -> str:
    """Return an analysis's name and, for a comparison, which run was the better."""
    if not isinstance(row.result, Comparison):
        return row.analysis
    is_first = (row.estimate.value > 0) == (row.figure == "auc_difference")
    return f"{row.analysis} ({(row.result.a if is_first else row.result.b).name} is better)"


def summary_table(summary: Summary) -> ReportTable:
    """Return the table of every analysis's figure and p-values, with links to their reports."""
    rows = []
    for row in summary.rows:
        value = ""
        if row.figure:
            value = with_interval(
                row.estimate, ("+" if is_difference(row) else "") + measure_of(row).spec
            )
        subjects = f"{row.result.cohort.subjects:,}" if row.result else ""
        p_values = [format_p(p) if row.test else "" for p in (row.p, row.p_fwe, row.p_fdr)]
        rows.append([row.analysis, capitalised(figure_in_words(row)), subjects, value, *p_values])
    return ReportTable(
        "Each analysis's main figure, with its 95% confidence interval.",
        ("Analysis", "Figure", "n", "Value (CI)", "p", "Family-wise p", "FDR p"),
        rows,
        "The intervals are not corrected for the number of analyses.",
        text_columns=2,
        links=[f"{row.analysis}/report.html" if row.has_report else None for row in summary.rows],
    )


def summary_blocks(summary: Summary) -> list[TextBlock]:
    """Return what a terminal or a notebook shows of a finished study."""
    return [*summary_verdict(summary), summary_table(summary)]


def summary_methods(summary: Summary, cite: Bibliography) -> Iterator[str]:
    """Yield the sentences of the methods text on the correction over the analyses."""
    yield f"The study had {_analyses(len(summary.rows))}, whose own reports give their methods."
    tests = [row.test for row in summary.rows if row.test]
    if not tests:
        return
    if any(test.statistics is not None for test in tests):
        adjusted = any(
            isinstance(row.result, Result) and row.result.confound_adjusted for row in summary.rows
        )
        yield (
            "A cross-validation was tested by permutation, one-sided, on its AUC or correlation"
            f"{', adjusted for any confounds' if adjusted else ''}."
        )
    if any(map(is_difference, summary.rows)):
        yield (
            "A difference between two models took the larger of its paired, two-sided p-value and "
            "that of the better model against chance."
        )
    method = f"Holm's step-down method ({cite('holm1979')})"
    if max(Counter(test.scheme for test in tests if test.scheme).values(), default=0) > 1:
        method += (
            ", in which analyses that shared their subjects and permutations were taken together, "
            f"by the smallest p-value of each permutation ({cite('westfall1993')})"
        )
    yield (
        f"Family-wise p-values over the {counted(len(tests) + len(summary.failures), 'test')} came "
        f"from {method}. We also adjusted for the false discovery rate ({cite('benjamini1995')})."
    )
