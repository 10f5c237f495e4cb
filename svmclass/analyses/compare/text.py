"""The verdict, table and methods text of a comparison of two runs, A and B."""

import math
from collections.abc import Iterator

from svmclass.options.spelling import option
from svmclass.references import Bibliography
from svmclass.report.blocks import ReportTable
from svmclass.report.measure import Measure
from svmclass.report.wording import format_p, with_interval
from svmclass.stats.metrics.intervals import ALPHA, Difference
from svmclass.stats.outcome import LOWER_IS_BETTER
from svmclass.targets.comparison import Compared, Comparison
from svmclass.targets.registry import method_of, text_of
from svmclass.targets.schemes import scheme_name
from svmclass.targets.settings import CrossValidationSettings
from svmclass.targets.wording import (
    CROSS_VALIDATED_VARIANCE,
    GROUPED_VARIANCE,
    features_in_words,
    preparation_in_words,
    size_in_words,
)
from svmclass.words import joined, quoted


def comparison_verdict(comparison: Comparison) -> Iterator[str]:
    """Yield a comparison's opening paragraphs: the subjects, the two runs, and which did better."""
    words = text_of(comparison.cohort).words
    yield words.opening
    yield f"{_run_in_words('A', comparison.a)}; {_run_in_words('B', comparison.b)}."
    if comparison.within_sites:
        yield f"{words.within_site_measures} compare subjects only within a site."
    differences = _tested_differences(comparison)
    sentences = [_finding(measure, difference) for measure, difference in differences.items()]
    if not any(difference.p <= ALPHA for difference in differences.values()):
        sentences.append("That does not make them equal: the intervals show the gaps that remain.")
    sentences += _unequal_adjustment(comparison)
    yield " ".join(sentences)


def _run_in_words(letter: str, run: Compared) -> str:
    """Return a clause that gives one run's folder, method, features and their preparation."""
    settings = run.analysis
    folder = f" ({quoted(run.name)})" if run.name else ""
    kernel = f" ({settings.kernel} kernel)" if settings.kernel and not settings.members else ""
    return (
        f"{letter}{folder} is the {method_of(settings).noun}{kernel} on "
        f"{features_in_words(settings)}{preparation_in_words(settings)}"
    )


def _tested_differences(comparison: Comparison) -> dict[Measure, Difference]:
    """Return A minus B for each measure whose difference was tested."""
    differences = {}
    for measure in text_of(comparison.cohort).measures.compared:
        if difference := comparison.difference.get(measure.key):
            differences[measure] = difference
    return differences


def _finding(measure: Measure, difference: Difference) -> str:
    """Return a sentence on whether the two runs differ in one measure, and which is better."""
    size = measure.signed(difference)
    if measure.is_percentage:
        size += " points"
    if math.isnan(difference.p) and abs(difference.value) > 0:
        return f"Their difference in {measure.noun}, {size}, has no variance and was not tested."
    evidence = f"A minus B: {size}, p = {format_p(difference.p)}"
    if not difference.p <= ALPHA:  # the p-value may be NaN
        return f"There is no evidence that they differ in {measure.noun} ({evidence})."
    if measure.key in LOWER_IS_BETTER:
        better = "A" if difference.value < 0 else "B"
        return f"{better} has the lower {measure.noun} ({evidence})."
    better = "A" if difference.value > 0 else "B"
    return f"{better} has the higher {measure.noun} ({evidence})."


def _unequal_adjustment(comparison: Comparison) -> Iterator[str]:
    """Yield sentences of caution if the two runs removed the effects of different confounds."""
    a = comparison.a
    b = comparison.b
    adjusted_a = set(a.analysis.adjusted_for)
    adjusted_b = set(b.analysis.adjusted_for)
    if adjusted_a == adjusted_b:
        return
    text = text_of(comparison.cohort)
    for letter, other, removed in (
        ("A", "B", adjusted_a - adjusted_b),
        ("B", "A", adjusted_b - adjusted_a),
    ):
        if removed:
            yield (
                f"Only {letter} had the effect of {joined(sorted(removed))} removed, so {other} is "
                "credited with whatever that says of the label, such as a site's "
                f"{text.words.site_difference}."
            )

    # The confound-adjusted measure is fair to both, provided that it is for the same confounds.
    measure = text.measures.confound_adjusted
    estimate_a = a.confound_adjusted.get(measure.key)
    estimate_b = b.confound_adjusted.get(measure.key)
    same_confounds = set(a.analysis.matched_for or ()) == set(b.analysis.matched_for or ())
    if not (estimate_a and estimate_b and same_confounds):
        yield f"Give both the same {option('confound')}, and compare their {measure.noun}s."
        return
    clause = text.confound_adjusted_clause("the confounds", estimate_a)
    if estimate_a.is_defined:
        yield f"{clause} for A and {with_interval(estimate_b, '.2f')} for B."
    else:
        yield f"{clause}."


def comparison_table(comparison: Comparison) -> ReportTable:
    """Return the table of two runs' performance, with their differences and p-values below."""
    measures = text_of(comparison.cohort).measures.compared
    rows = []
    for letter, run in (("A", comparison.a), ("B", comparison.b)):
        name = f"{letter}: {run.name}" if run.name else letter
        rows.append([name, *(measure.cell(run.model) for measure in measures)])
    differences = _tested_differences(comparison)
    sizes = [measure.signed(difference) for measure, difference in differences.items()]
    p_values = [format_p(difference.p) for difference in differences.values()]
    untested = [""] * (len(measures) - len(differences))
    rows.append(["A minus B", *sizes, *untested])
    rows.append(["p", *p_values, *untested])
    return ReportTable(
        "The two runs on the same subjects, with 95% confidence intervals.",
        ["Run", *(measure.heading() for measure in measures)],
        rows,
        "The p-values are two-sided, and not corrected for any other comparisons.",
        stressed=2,
    )


def comparison_methods(comparison: Comparison, cite: Bibliography) -> Iterator[str]:
    """Yield the sentences of the methods text on how two runs were compared."""
    settings = comparison.a.analysis
    cohort = comparison.cohort
    text = text_of(cohort)
    subjects = size_in_words(cohort, sum(cohort.sizes) + cohort.censored, cohort.groups)
    if isinstance(settings, CrossValidationSettings):
        folds = f", in the same folds of a {scheme_name(settings)}"
        site_column = settings.cv.column
    else:
        folds = ""
        site_column = settings.harmonise
    yield f"Two models were compared on the same {subjects}{folds}."
    yield text.comparison_methods(cite)
    if comparison.within_sites:
        yield text.within_site_methods(site_column or "the site")
    if cohort.censored:
        yield f"The figures were weighted for censoring ({cite('blanche2013')})."
    if cohort.groups:
        yield GROUPED_VARIANCE
    if isinstance(settings, CrossValidationSettings):
        yield CROSS_VALIDATED_VARIANCE
    yield f"Intervals and two-sided p-values are from {text.words.comparison_distribution}."
