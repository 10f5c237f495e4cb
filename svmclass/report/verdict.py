"""Who was compared, the result, and how far it can be trusted."""

import math
from collections.abc import Iterator

from svmclass.io.names import find_name
from svmclass.report.risk_verdict import clinical_findings
from svmclass.report.wording import (
    ALPHA,
    SIGNIFICANT,
    baseline_noun,
    design_name,
    method_of,
    number,
    p_value,
    preparation,
    with_interval,
)
from svmclass.results import Baseline, CohortSummary, Result, Validation
from svmclass.words import counted, joined, quoted


def verdict(result: Result) -> list[str]:
    """The opening of a report: three paragraphs, and one more for each doubt that there is."""
    classes = classes_in_words(result.cohort, with_counts=result.model is not None)
    return [
        classes,
        _result(result),
        *_artefacts(result),
        _evidence(result),
        *beyond_confounds(result),
        *clinical_findings(result),
    ]


def classes_in_words(cohort: CohortSummary, with_counts: bool) -> str:
    """Which is positive, and which negative."""
    opening = (
        "In this simulated cohort, which holds no real people, the" if cohort.simulated else "The"
    )
    positive, negative = quoted(cohort.positive), quoted(cohort.negative)
    if with_counts:
        positive += f" ({counted(cohort.positives, 'subject')})"
        negative += f" ({counted(cohort.negatives, 'subject')})"
    groups = f", in {counted(cohort.groups, 'group')}" if cohort.groups else ""
    return f"{opening} positive class is {positive} and the negative class is {negative}{groups}."


def _result(result: Result) -> str:
    analysis = result.analysis
    if isinstance(analysis, Validation):
        trained = counted(analysis.trained_on, "subject")
        how = (
            f"Adapted to {joined(analysis.adapted_to)}"
            if analysis.adapted_to
            else "Recalibrated"
            if analysis.recalibrations
            else "Applied unchanged"
        )
        subject = f"{how}, the {method_of(analysis).noun} trained on {trained}"
        if (target := analysis.trained_classes[1]) != result.cohort.positive:
            subject += f" to find {quoted(target)}"
    else:
        subject = f"In nested {design_name(analysis)}, the {method_of(analysis).noun}"
    if analysis.adjusted_for:
        subject += f"{preparation(analysis)},"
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


def _artefacts(result: Result) -> Iterator[str]:
    collapsed = result.collapsed
    if collapsed and 10 * collapsed.count >= collapsed.of:
        yield (
            f"The model collapsed: for {collapsed.count:,} of the {collapsed.of:,} held-out scores "
            "it, or its inner loop, gave everyone one value, so these figures do not show what the "
            "features can do."
        )
    if result.is_far_below_chance:
        yield (
            "An AUC so far below chance is an artefact of the folds, and no finding: a model with "
            "little to learn leans away from whoever was left out."
        )


def beyond_confounds(result: Result) -> Iterator[str]:
    """Whether the result is more than the confounds', if there are any."""
    matched, design = result.model and result.model.matched_auc, result.design
    if not (matched and result.analysis.matched_for):
        return
    names = joined(result.analysis.matched_for)
    if not matched.is_defined:
        yield (
            f"Too few subjects of the two classes are alike in {names} to compare, so the result "
            f"may be no more than the effect of {names}."
        )
        return
    found = f"Among subjects alike in {names}, the AUC was {with_interval(matched, '.2f')}"
    p = result.permutation.beyond_confounds if result.permutation else None
    is_more = matched.low > 0.5
    if p is not None and design and design.permutations:
        found += f", with p = {p_value(p)} in the conditional permutation test"
        is_more = p <= ALPHA if 1 / (1 + design.permutations) <= ALPHA else is_more
    claim = "is more" if is_more else "may be no more"
    sentence = f"{found}, so the result {claim} than the effect of {names}."
    if design and design.harmonise and find_name(design.harmonise, [design.cv.column or ""]):
        sentence += (
            " Report this AUC: a site that is harmonised by its own subjects loses its difference "
            "in prevalence, so scores compare only within sites."
        )
    elif design and design.harmonise:
        sentence += " Harmonising removes the sites' differences in prevalence from the scores too."
    yield sentence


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
        assert result.model is not None
        if result.has_narrow_intervals:
            return "It was not tested against chance, and the intervals can be too narrow"
        if result.model.auc.low > 0.5:
            return "It was not tested against chance, but the AUC's interval lies above 0.5"
        return "It was not tested against chance, and the AUC's interval does not lie above 0.5"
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
    )[(test.balanced_accuracy <= ALPHA) + (test.auc <= ALPHA)]
    return f"{claim} ({found}, {shuffles})"


def _against_baseline(key: str, baseline: Baseline) -> str:
    rival = "the " * (key != "logistic_regression") + baseline_noun(key)
    rival += " alone" * key.startswith("mean")
    if (auc := baseline.auc.value) < 0.5:  # a lead over that is no merit
        return f"{rival} did no better than chance (AUC {auc:.2f})"
    lead = baseline.auc_difference
    value, low, high = (number(figure, "+.2f") for figure in (lead.value, lead.low, lead.high))
    found = value if math.isnan(lead.low) else f"{value}, 95% CI {low} to {high}"
    if not (lead.low > 0 or lead.high < 0):
        return f"there is no evidence that it beats {rival} (AUC difference {found})"
    side = "higher" if lead.value > 0 else "lower"
    return f"its AUC was {side} than that of {rival} (difference {found})"
