"""Who was compared, the result, and how far it can be trusted."""

import math
from collections.abc import Iterator
from typing import Any

from svmclass.analyses.performance.site_text import site_findings
from svmclass.io.names import find_name
from svmclass.report.wording import SIGNIFICANT, can_reach_alpha, number, p_value
from svmclass.stats.metrics.intervals import ALPHA
from svmclass.targets.registry import method_of, text_of
from svmclass.targets.result import Result
from svmclass.targets.settings import ValidationSettings
from svmclass.targets.text import TargetText
from svmclass.targets.wording import (
    baseline_noun,
    cause_below_chance,
    preparation,
    scheme_name,
    training_size,
)
from svmclass.words import counted, joined


def performance_verdict(result: Result) -> list[str]:
    """The opening of a report: three paragraphs, and one more for each doubt that there is."""
    view = text_of(result.cohort)
    return [
        view.who(with_counts=result.model is not None),
        _result(result, view),
        *_artefacts(result, view),
        _evidence(result, view),
        *site_findings(result),
        *beyond_confounds(result),
        *view.findings(result),
    ]


def _result(result: Result, view: TargetText[Any, Any]) -> str:
    settings = result.analysis
    if isinstance(settings, ValidationSettings):
        trained = training_size(settings)
        how = (
            f"Adapted to {joined(settings.adapted_to)}"
            if settings.adapted_to
            else "Recalibrated"
            if settings.recalibrations
            else "Applied unchanged"
        )
        subject = f"{how}, the {method_of(settings).noun} trained on {trained}"
        subject += view.trained_for(settings)
    else:
        subject = f"In nested {scheme_name(settings)}, the {method_of(settings).noun}"
    if settings.adjusted_for:
        subject += f"{preparation(settings)},"
    if isinstance(settings, ValidationSettings) and result.model is None:
        return f"{subject} {view.called(settings)}."
    return f"{subject} had {joined(view.figures(result))}."


def _artefacts(result: Result, view: TargetText[Any, Any]) -> Iterator[str]:
    collapsed = result.collapsed
    if collapsed and 10 * collapsed.count >= collapsed.of:
        yield (
            f"The model collapsed: for {collapsed.count:,} of the {collapsed.of:,} held-out scores "
            "it, or its inner loop, gave everyone one value, so these figures do not show what the "
            "features can do."
        )
    if result.is_far_below_chance:
        noun = view.chance[0].noun
        article = "An" if noun == "AUC" else "A"
        yield f"{article} {noun} so far below chance {cause_below_chance(result.analysis)}."


def beyond_confounds(result: Result) -> Iterator[str]:
    """Whether the result is more than the confounds', if there are any."""
    estimate, design, view = (
        result.confound_adjusted,
        result.cross_validation,
        text_of(result.cohort),
    )
    if not (estimate and result.analysis.matched_for):
        return
    names = joined(result.analysis.matched_for)
    found, is_more = view.confound_adjusted_finding(names, estimate), estimate.low > view.chance[1]
    p = result.permutation.beyond_confounds if result.permutation else None
    if p is not None and result.permutations and estimate.is_defined:
        found += f", with p = {p_value(p)} in the conditional permutation test"
        is_more = p <= ALPHA
        if not can_reach_alpha(result.permutations):
            found += f", which had too few permutations to reach {SIGNIFICANT}"
    claim = "is more" if is_more else "may be no more"
    sentence = f"{found}, so the result {claim} than the effect of {names}."
    if result.pooled or not (design and design.harmonise and estimate.is_defined):
        yield sentence
    elif find_name(design.harmonise, [design.cv.column or ""]):  # results up to version 0.2.0
        yield (
            f"{sentence} Report this {view.chance[0].noun}: a site that is harmonised by its own "
            f"subjects loses its difference in {view.site_loss}, so scores compare only within "
            "sites."
        )
    else:
        yield (
            f"{sentence} Harmonising removes the sites' differences in {view.site_loss} from the "
            "scores too."
        )


def _evidence(result: Result, view: TargetText[Any, Any]) -> str:
    if result.model is None:
        return "These subjects have no labels, so nothing here shows whether those calls are right."
    if not result.cohort.is_testable:
        return f"{view.untestable()}, and nothing here shows that it beats chance or a baseline."
    rivals = [_against_baseline(view, *item) for item in (result.baselines or {}).items()]
    clauses = [_against_chance(result, view), *(rivals or ["no baseline was compared"])]
    clauses += view.doubts(result)
    if isinstance(result.analysis, ValidationSettings) and (
        seen := len(result.analysis.also_in_training)
    ):
        clauses.append(f"the training set shares {counted(seen, 'ID')} with these subjects")
    return "; ".join(clauses) + "."


def p_values_in_words(result: Result) -> list[str]:
    """As in "p = 0.012 for AUC"."""
    tested = text_of(result.cohort).tested
    return [f"p = {p_value(one.of(result.permutation))} for {one.noun}" for one in tested]


def _against_chance(result: Result, view: TargetText[Any, Any]) -> str:
    test, design = result.permutation, result.cross_validation
    if not (test and design and design.permutations):
        if result.has_narrow_intervals:
            return "It was not tested against chance, and the intervals can be too narrow"
        measure, level = view.chance
        link, verb = (
            ("but", "lies") if measure.of(result.model).low > level else ("and", "does not lie")
        )
        return (
            f"It was not tested against chance, {link} the {measure.noun}'s interval {verb} above "
            f"{level:g}"
        )
    count, within = design.permutations, design.permute_within
    shuffles = counted(count, "permutation") + (f" within {within}" if within else "")
    found = joined(p_values_in_words(result))
    if not can_reach_alpha(count):
        return (
            f"With only {shuffles}, too few to reach {SIGNIFICANT}, it is not known whether it "
            f"beats chance ({found})"
        )
    # Accepting the better of two p-values would be wrong more often than ALPHA.
    claim = (
        "There is no evidence that it beats chance",
        "The evidence that it beats chance is mixed",
        "It beat chance",
    )[sum(one.of(test) <= ALPHA for one in view.tested)]
    return f"{claim} ({found}, {shuffles})"


def _against_baseline(view: TargetText[Any, Any], key: str, baseline: Any) -> str:
    rival = "the " * (not key.endswith("_regression") or key.startswith("mean")) + baseline_noun(
        key
    )
    rival += " alone" * key.startswith("mean")
    if reason := view.no_rival(baseline):
        return f"{rival} {reason}"
    lead, noun, form = view.lead_over(baseline), view.lead.noun, f"+{view.lead.form}"
    value, low, high = (number(figure, form) for figure in (lead.value, lead.low, lead.high))
    found = value if math.isnan(lead.low) else f"{value}, 95% CI {low} to {high}"
    if math.isnan(lead.low) and abs(lead.value) > 0:
        return f"its {noun} difference from {rival}, {value}, has no variance and was not tested"
    if not (lead.low > 0 or lead.high < 0):
        return f"there is no evidence that it beats {rival} ({noun} difference {found})"
    side = "higher" if lead.value > 0 else "lower"
    return f"its {noun} was {side} than that of {rival} (difference {found})"
