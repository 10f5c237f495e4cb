"""Two runs side by side, in words and tables."""

import math
from collections.abc import Iterator

from svmclass.analyses.performance.methods_text import features_in_words
from svmclass.references import Bibliography
from svmclass.report.blocks import ReportTable
from svmclass.report.measure import Measure
from svmclass.report.wording import p_value, with_interval
from svmclass.stats.metrics.intervals import ALPHA, Difference
from svmclass.stats.outcome import LOWER_IS_BETTER
from svmclass.targets.comparison import Compared, Comparison
from svmclass.targets.registry import method_of, text_of
from svmclass.targets.settings import CrossValidationSettings
from svmclass.targets.text import CROSS_VALIDATED_VARIANCE, GROUPED_VARIANCE
from svmclass.targets.wording import preparation, scheme_name, sized
from svmclass.words import joined, quoted


def _runs(comparison: Comparison) -> dict[str, Compared]:
    return {"A": comparison.a, "B": comparison.b}


def _described(letter: str, run: Compared) -> str:
    settings, folder = run.analysis, f" ({quoted(run.name)})" if run.name else ""
    kernel = f" ({settings.kernel} kernel)" if settings.kernel and not settings.members else ""
    return (
        f"{letter}{folder} is the {method_of(settings).noun}{kernel} on "
        f"{features_in_words(settings)}{preparation(settings)}"
    )


def _differences(comparison: Comparison) -> dict[Measure, Difference]:
    measures, found = text_of(comparison.cohort).compared, comparison.difference
    return {one: one.of(found) for one in measures if getattr(found, one.key, None)}


def _finding(measure: Measure, difference: Difference) -> str:
    figure = measure.signed(difference) + " points" * (measure.form == "%")
    found = f"A minus B: {figure}, p = {p_value(difference.p)}"
    if math.isnan(difference.p) and abs(difference.value) > 0:
        return f"Their difference in {measure.noun}, {figure}, has no variance and was not tested."
    if not difference.p <= ALPHA:
        return f"There is no evidence that they differ in {measure.noun} ({found})."
    sign, side = (-1, "lower") if measure.key in LOWER_IS_BETTER else (1, "higher")
    return f"{'A' if sign * difference.value > 0 else 'B'} has the {side} {measure.noun} ({found})."


def comparison_verdict(comparison: Comparison) -> Iterator[str]:
    """Who and what was compared, and what was found."""
    differences = _differences(comparison)
    yield text_of(comparison.cohort).who(with_counts=True)
    yield "; ".join(_described(*run) for run in _runs(comparison).items()) + "."
    if comparison.within_sites:
        figures = text_of(comparison.cohort).within_sites
        yield f"{figures} compare subjects only within a site."
    findings = [_finding(*item) for item in differences.items()]
    if not any(one.p <= ALPHA for one in differences.values()):
        findings.append("That does not make them equal: the intervals show the gaps that remain.")
    yield " ".join([*findings, *_unequal_preparation(comparison)])


def _unequal_preparation(comparison: Comparison) -> Iterator[str]:
    runs, view = _runs(comparison), text_of(comparison.cohort)
    first, second = ({*run.analysis.adjusted_for} for run in runs.values())
    if first == second:
        return
    for one, other, removed in (("A", "B", first - second), ("B", "A", second - first)):
        if removed:
            yield (
                f"Only {one} had the effect of {joined(sorted(removed))} removed, so {other} is "
                f"credited with whatever that says of the label, such as a site's {view.site_loss}."
            )
    a, b = (view.confound_adjusted.of(run.confound_adjusted) for run in runs.values())
    ours, theirs = ({*(run.analysis.matched_for or ())} for run in runs.values())
    if a and b and ours == theirs:
        found = view.confound_adjusted_finding("the confounds", a)
        yield f"{found} for A and {with_interval(b, '.2f')} for B." if a.is_defined else f"{found}."
    else:
        yield f"Give both the same --confound, and compare their {view.confound_adjusted.noun}s."


def comparison_table(comparison: Comparison) -> ReportTable:
    """Each run, and the difference."""
    measures, differences = text_of(comparison.cohort).compared, _differences(comparison)
    rows = [
        [
            f"{letter}: {run.name}" if run.name else letter,
            *(one.cell(run.model) for one in measures),
        ]
        for letter, run in _runs(comparison).items()
    ]
    blanks = [""] * (len(measures) - len(differences))
    rows += [
        ["A minus B", *(one.signed(found) for one, found in differences.items()), *blanks],
        ["p", *(p_value(found.p) for found in differences.values()), *blanks],
    ]
    return ReportTable(
        "The two runs on the same subjects, with 95% confidence intervals.",
        ["Run", *(one.heading for one in measures)],
        rows,
        "The p-values are two-sided, and not corrected for any other comparisons.",
        stressed=2,
    )


def comparison_methods(comparison: Comparison, cite: Bibliography) -> Iterator[str]:
    """Sentences for a paper."""
    design, cohort = comparison.a.analysis, comparison.cohort
    subjects = sized(cohort, sum(cohort.sizes) + cohort.censored, cohort.groups)
    test, distribution = text_of(comparison.cohort).comparison_methods(cite)
    folds = (
        f", in the same folds of a {scheme_name(design)}"
        if isinstance(design, CrossValidationSettings)
        else ""
    )
    yield f"Two models were compared on the same {subjects}{folds}."
    yield test
    if comparison.within_sites:
        column = (
            design.cv.column if isinstance(design, CrossValidationSettings) else design.harmonise
        )
        yield text_of(cohort).within_site_methods(column or "the site")
    if cohort.censored:
        yield f"The figures were weighted for censoring ({cite('blanche2013')})."
    if comparison.cohort.groups:
        yield GROUPED_VARIANCE
    if folds:
        yield CROSS_VALIDATED_VARIANCE
    yield f"Intervals and two-sided p-values are from {distribution}."
