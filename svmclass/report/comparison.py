"""Two runs side by side, in words and tables."""

from collections.abc import Iterator

from svmclass.metrics.intervals import Difference
from svmclass.report.blocks import Table
from svmclass.report.methods import CROSS_VALIDATED_VARIANCE, features_in_words
from svmclass.report.verdict import classes_in_words
from svmclass.report.wording import (
    ALPHA,
    design_name,
    method_of,
    p_value,
    percent,
    preparation,
    with_interval,
)
from svmclass.results import Compared, Comparison, CrossValidation
from svmclass.words import joined, quoted


def _runs(comparison: Comparison) -> dict[str, Compared]:
    return {"A": comparison.a, "B": comparison.b}


def _described(letter: str, run: Compared) -> str:
    analysis, folder = run.analysis, f" ({quoted(run.name)})" if run.name else ""
    kernel = f" ({analysis.kernel} kernel)" if analysis.kernel and not analysis.members else ""
    return (
        f"{letter}{folder} is the {method_of(analysis).noun}{kernel} on "
        f"{features_in_words(analysis)}{preparation(analysis)}"
    )


def _finding(name: str, difference: Difference, figure: str) -> str:
    found = f"A minus B: {figure}, p = {p_value(difference.p)}"
    if not difference.p <= ALPHA:
        return f"There is no evidence that they differ in {name} ({found})."
    return f"{'A' if difference.value > 0 else 'B'} has the higher {name} ({found})."


def comparison_verdict(comparison: Comparison) -> Iterator[str]:
    """Who and what was compared, and what was found."""
    auc, balanced = comparison.difference.auc, comparison.difference.balanced_accuracy
    yield classes_in_words(comparison.cohort, with_counts=True)
    yield "; ".join(_described(*run) for run in _runs(comparison).items()) + "."
    findings = [
        _finding("AUC", auc, with_interval(auc, "+.2f")),
        _finding("balanced accuracy", balanced, f"{with_interval(balanced, '+.1f', 100)} points"),
    ]
    if not (auc.p <= ALPHA or balanced.p <= ALPHA):
        findings.append("That does not make them equal: the intervals show the gaps that remain.")
    yield " ".join([*findings, *_unequal_preparation(comparison)])


def _unequal_preparation(comparison: Comparison) -> Iterator[str]:
    runs = _runs(comparison)
    first, second = ({*run.analysis.adjusted_for} for run in runs.values())
    if first == second:
        return
    yield (
        f"Only one run had the effect of {joined(sorted(first ^ second))} removed, so the other is "
        "credited with whatever that says of the label, such as a site's prevalence."
    )
    a, b = comparison.a, comparison.b
    if (
        a.matched_auc
        and b.matched_auc
        and {*(a.analysis.matched_for or ())} == {*(b.analysis.matched_for or ())}
    ):
        yield (
            "Among subjects alike in the confounds, the AUC was "
            f"{with_interval(a.matched_auc, '.2f')} for A and "
            f"{with_interval(b.matched_auc, '.2f')} for B."
        )
    else:
        yield "Give both the same --confound, and compare their matched AUCs."


def comparison_table(comparison: Comparison) -> Table:
    """Each run, and the difference."""
    auc, balanced = comparison.difference.auc, comparison.difference.balanced_accuracy
    rows = [
        [
            f"{letter}: {run.name}" if run.name else letter,
            with_interval(run.model.auc, ".2f"),
            *map(
                percent, (run.model.balanced_accuracy, run.model.sensitivity, run.model.specificity)
            ),
        ]
        for letter, run in _runs(comparison).items()
    ]
    rows += [
        ["A minus B", with_interval(auc, "+.2f"), with_interval(balanced, "+.1f", 100), "", ""],
        ["p", p_value(auc.p), p_value(balanced.p), "", ""],
    ]
    return Table(
        "The two runs on the same subjects, with 95% confidence intervals.",
        ["Run", "AUC", "Balanced accuracy %", "Sensitivity %", "Specificity %"],
        rows,
        "The p-values are two-sided, and not corrected for any other comparisons.",
        stressed=2,
    )


def comparison_methods(comparison: Comparison) -> Iterator[str]:
    """Sentences for a paper."""
    design, subjects = (
        comparison.a.analysis,
        comparison.cohort.positives + comparison.cohort.negatives,
    )
    folds = (
        f", in the same folds of a {design_name(design)}"
        if isinstance(design, CrossValidation)
        else ""
    )
    yield f"Two models were compared on the same {subjects:,} subjects{folds}."
    yield (
        "The paired difference in the area under the ROC curve (AUC) was tested with DeLong's "
        "variance (DeLong et al., 1988), and that in balanced accuracy with the variance of each "
        "class's paired differences, adjusted for small counts (Agresti and Min, 2005)."
    )
    if comparison.cohort.groups:
        yield "The variance over a bootstrap of whole groups was used where it was larger."
    if folds:
        yield CROSS_VALIDATED_VARIANCE
    yield "Intervals and two-sided p-values are from the normal distribution."
