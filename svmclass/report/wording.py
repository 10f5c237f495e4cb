"""How figures and names are written, on the page and in the terminal."""

import math
from collections.abc import Iterable, Sequence
from typing import Any

from svmclass.methods import METHODS
from svmclass.methods.base import Method
from svmclass.metrics.intervals import ALPHA, Estimate
from svmclass.results.base import Analysis, CohortSummary, CrossValidation, Result, Validation
from svmclass.words import counted, joined

NOT_DEFINED = "n/a"
SIGNIFICANT = f"p \N{LESS-THAN OR EQUAL TO} {ALPHA}"


def number(value: float, form: str) -> str:
    """Never "-0.00". ``form`` is a precision such as ".2f", which a "+" may lead."""
    return NOT_DEFINED if math.isnan(value) else format(value, form.replace(".", "z."))


def with_interval(estimate: Estimate, form: str = ".3f", scale: float = 1.0) -> str:
    """As in 0.87 (0.70-0.95)."""
    value, low, high = estimate.value, estimate.low, estimate.high
    if math.isnan(value + low + high):
        return number(value * scale, form)
    between = " to " if low < 0 or "+" in form else "\N{EN DASH}"
    middle, lowest, highest = (number(figure * scale, form) for figure in (value, low, high))
    return f"{middle} ({lowest}{between}{highest})"


def percent(estimate: Estimate) -> str:
    """Without the sign, as in 81.8 (48.2-97.7)."""
    return with_interval(estimate, ".1f", 100.0)


def percent_in_prose(estimate: Estimate) -> str:
    """As in 81.8% (48.2-97.7%)."""
    if math.isnan(estimate.low + estimate.high):
        return f"{estimate.value:.1%}"
    return f"{estimate.value:.1%} ({100 * estimate.low:.1f}\N{EN DASH}{estimate.high:.1%})"


def p_value(p: float) -> str:
    """To three decimals, or more where those would mislead."""
    if math.isnan(p):
        return NOT_DEFINED
    if ALPHA < round(p, 4) <= ALPHA + 0.0005:
        return f"{p:.4f}"  # "0.050" would read as significant
    return f"{p:.3f}" if p >= 0.001 else f"{p:.1e}"


def unit_of(cohort: CohortSummary) -> str:
    """What one row of the cohort is. Where rows share a group, they may be one person's."""
    return "observation" if cohort.groups and cohort.groups < cohort.subjects else "subject"


def sized(cohort: CohortSummary, rows: int, groups: int | None, kind: str = "") -> str:
    """As in "34 subjects" or "80 observations of 40 people", with ``kind`` before the noun."""
    if unit_of(cohort) == "subject" or not groups:
        return counted(rows, kind + unit_of(cohort))
    if cohort.groups_are_people:
        people = f"{groups:,} {kind}{'person' if groups == 1 else 'people'}"
        return f"{counted(rows, 'observation')} of {people}"
    return f"{counted(rows, kind + 'observation')} in {counted(groups, 'group')}"


def cohort_size(cohort: CohortSummary, kind: str = "") -> str:
    """`sized` for the whole cohort."""
    return sized(cohort, cohort.subjects, cohort.groups, kind)


def class_size(cohort: CohortSummary, code: int) -> str:
    """`sized` for one class."""
    groups = cohort.groups_by_class[code] if cohort.groups_by_class else None
    return sized(cohort, cohort.sizes[code], groups)


def training_size(analysis: Validation) -> str:
    """What a saved model was trained on, as in "80 observations in 40 groups"."""
    rows, groups = analysis.trained_on, analysis.trained_groups
    if groups and groups < rows:
        return f"{counted(rows, 'observation')} in {counted(groups, 'group')}"
    return counted(rows, "subject")


def baseline_name(key: str) -> str:
    """For a row of a table."""
    if key.startswith("mean"):
        return "Image mean" if key == "mean" else f"Mean of {key.removeprefix('mean_')}"
    return key.replace("_", " ").capitalize()


def baseline_noun(key: str) -> str:
    """For the middle of a sentence."""
    name = baseline_name(key)
    return name[0].lower() + name[1:]


def method_of(analysis: Analysis) -> type[Method[Any, Any]]:
    """The method that a result names."""
    return METHODS[analysis.method]


def model_title(analysis: Analysis) -> str:
    """As in "Re-thresholded SVM"."""
    noun = method_of(analysis).noun
    return noun[0].upper() + noun[1:]


def design_name(analysis: CrossValidation) -> str:
    """The outer cross-validation, as in "10-fold cross-validation repeated 5 times"."""
    cv = analysis.cv
    if cv.column:
        return f"cross-validation that left out one level of {cv.column} at a time"
    if cv.folds is None:
        return f"leave-one-{'group-' if analysis.group else ''}out cross-validation"
    again = f" repeated {cv.repeats} times" if cv.repeats > 1 else ""
    return f"{cv.folds}-fold cross-validation{again}"


def aligned(rows: Iterable[Sequence[object]]) -> str:
    """A table for the terminal."""
    cells = [list(map(str, row)) for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in cells)


def preparation(analysis: Analysis) -> str:
    """As in ", harmonised over site and adjusted for age"; empty for neither."""
    steps = [f"harmonised over {analysis.harmonise}"] if analysis.harmonise else []
    if others := [name for name in analysis.adjusted_for if name != analysis.harmonise]:
        steps.append(f"adjusted for {joined(others)}")
    return f", {joined(steps)}" if steps else ""


def interval_note(result: Result) -> str:
    """Whether the intervals allow for any folds."""
    if result.has_narrow_intervals:
        return (
            "The version that made these results did not allow for cross-validation, so the "
            "intervals can be too narrow. `svmclass rerun` corrects them."
        )
    return "The intervals allow for cross-validation." if result.design else ""


def cause_below_chance(analysis: Analysis) -> str:
    """Completes "A figure so far below chance"."""
    leaning = "a model with little to learn leans away from whoever was left out"
    if isinstance(analysis, CrossValidation) and (column := analysis.cv.column):
        return (
            f"may be an artefact of the folds: {leaning}. Or else the effect, or the coding of the "
            f"labels, differs between levels of {column}"
        )
    return f"is an artefact of the folds, and no finding: {leaning}"


def can_reach_alpha(permutations: int) -> bool:
    """Whether there are enough for any p-value to be significant."""
    return 1 / (1 + permutations) <= ALPHA


def too_few(permutations: int) -> str:
    """A sentence to follow a count of significant things, where none could have been."""
    if can_reach_alpha(permutations):
        return ""
    return f" With only {counted(permutations, 'permutation')}, none could."
