"""Three sentences: who was compared, the result, and how far it can be trusted."""

import math

from svmclass.report.wording import (
    ALPHA,
    SIGNIFICANT,
    design_name,
    method_of,
    number,
    p_value,
    with_interval,
)
from svmclass.results import Baseline, Result, Validation
from svmclass.words import counted, joined, quoted


def verdict(result: Result) -> tuple[str, str, str]:
    """The opening of a report."""
    return _classes(result), _result(result), _evidence(result)


def _classes(result: Result) -> str:
    cohort = result.cohort
    opening = (
        "In this simulated cohort, which holds no real people, the" if cohort.simulated else "The"
    )
    positive, negative = quoted(cohort.positive), quoted(cohort.negative)
    if result.model:
        positive += f" ({counted(cohort.positives, 'subject')})"
        negative += f" ({counted(cohort.negatives, 'subject')})"
    groups = f", in {counted(cohort.groups, 'group')}" if cohort.groups else ""
    return f"{opening} positive class is {positive} and the negative class is {negative}{groups}."


def _result(result: Result) -> str:
    analysis = result.analysis
    if isinstance(analysis, Validation):
        trained = counted(analysis.trained_on, "subject")
        subject = f"Applied unchanged, the {method_of(analysis).noun} trained on {trained}"
        if (target := analysis.trained_classes[1]) != result.cohort.positive:
            subject += f" to find {quoted(target)}"
    else:
        subject = f"In nested {design_name(analysis)}, the {method_of(analysis).noun}"
    if analysis.adjusted_for:
        subject += f", adjusted for {joined(analysis.adjusted_for)},"
    if isinstance(analysis, Validation) and result.model is None:
        scored = counted(result.cohort.subjects, "subject")
        return f"{subject} called {analysis.predicted_positive:,} of {scored} positive."
    model = result.model
    assert model is not None
    rates = {"sensitivity": model.sensitivity, "specificity": model.specificity}
    figures = [
        f"a {name} of {rate.value:.1%} ({'' if position else '95% CI '}"
        f"{100 * rate.low:.1f}\N{EN DASH}{rate.high:.1%})"
        for position, (name, rate) in enumerate(
            item for item in rates.items() if item[1].is_defined
        )
    ]
    if model.auc.is_defined:
        figures.append(f"an AUC of {with_interval(model.auc, '.2f')}")
    return f"{subject} had {joined(figures)}."


def _evidence(result: Result) -> str:
    cohort = result.cohort
    if result.model is None:
        return "These subjects have no labels, so nothing here shows whether those calls are right."
    if not result.has_both_classes:
        absent, lost = (
            ("negative", "specificity") if cohort.positives else ("positive", "sensitivity")
        )
        return (
            f"With no {absent} subjects, {lost} and AUC cannot be estimated, and nothing here "
            "shows that it beats chance or a baseline."
        )
    rivals = [_against_baseline(*item) for item in (result.baselines or {}).items()]
    clauses = [_against_chance(result), *(rivals or ["no baseline was compared"])]
    if confounds := _rival_confounds(result, result.model.auc.value):
        clauses.append(f"the AUC of {joined(confounds)}, not adjusted for, was at least as high")
    if isinstance(result.analysis, Validation) and (seen := len(result.analysis.also_in_training)):
        clauses.append(f"the training set shares {counted(seen, 'ID')} with these subjects")
    return "; ".join(clauses) + "."


def _rival_confounds(result: Result, auc: float) -> list[str]:
    return [
        f"{name} alone"
        for name, confound in (result.confounds or {}).items()
        if name not in result.analysis.adjusted_for
        and confound.p <= ALPHA
        and confound.alone.auc.value >= auc
    ]


def _against_chance(result: Result) -> str:
    test, design = result.permutation, result.design
    if not (test and design and design.permutations):
        return "It was not tested against chance, and the intervals are no such test"
    count, within = design.permutations, design.permute_within
    shuffles = counted(count, "permutation") + (f" within {within}" if within else "")
    found = (
        f"p = {p_value(test.balanced_accuracy)} for balanced accuracy and "
        f"p = {p_value(test.auc)} for AUC"
    )
    if 1 / (1 + count) > ALPHA:
        return (
            f"With only {shuffles}, too few to reach {SIGNIFICANT}, it is not known whether it "
            f"beats chance ({found})"
        )
    # Accepting the better of two p-values would be wrong more often than ALPHA.
    claim = (
        "There is no evidence that it beats chance",
        "The evidence that it beats chance is mixed",
        "It beat chance",
    )[sum(p <= ALPHA for p in vars(test).values())]
    return f"{claim} ({found}, {shuffles})"


def _against_baseline(key: str, baseline: Baseline) -> str:
    rival = {"logistic_regression": "logistic regression", "mean": "the image mean alone"}.get(
        key, f"the mean of {key.removeprefix('mean_')} alone"
    )
    if (auc := baseline.auc.value) < 0.5:  # a lead over that is no merit
        return f"{rival} did no better than chance (AUC {auc:.2f})"
    lead = baseline.auc_difference
    value, low, high = (number(figure, "+.2f") for figure in (lead.value, lead.low, lead.high))
    found = value if math.isnan(lead.low) else f"{value}, 95% CI {low} to {high}"
    if not (lead.low > 0 or lead.high < 0):
        return f"there is no evidence that it beats {rival} (AUC difference {found})"
    side = "higher" if lead.value > 0 else "lower"
    return f"its AUC was {side} than that of {rival} (difference {found}, which can be too narrow)"
