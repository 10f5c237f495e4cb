"""The opening of a report: who was studied, how the model did, and how far to trust that."""

from collections.abc import Iterator
from typing import Any

from svmclass.analyses.performance.added_value import added_value_verdict
from svmclass.io.names import find_name
from svmclass.report.wording import SIGNIFICANT, can_reach_alpha, format_p
from svmclass.stats.metrics.intervals import ALPHA
from svmclass.targets.registry import text_of
from svmclass.targets.result import Result
from svmclass.targets.settings import ValidationSettings
from svmclass.targets.text import TargetText
from svmclass.targets.wording import cause_below_chance
from svmclass.words import counted, joined


def performance_verdict(result: Result) -> list[str]:
    """Return the verdict's paragraphs on performance.

    There are always three, on the subjects, the result and the evidence for it. Each reason for
    doubt adds another. What the other features add to ``--columns`` comes before them all.
    """
    text = text_of(result.cohort)
    return [
        *added_value_verdict(result),
        text.words.unlabelled_opening if result.model is None else text.words.opening,
        text.headline(result),
        *_artefacts(result, text),
        _evidence(result, text),
        *_within_sites(result, text),
        *_confound_adjusted(result, text),
        *text.findings(result),
    ]


def _artefacts(result: Result, text: TargetText[Any, Any]) -> Iterator[str]:
    """Yield a paragraph if the model often gave constant scores, and one if far below chance."""
    collapsed = result.collapsed
    if collapsed and 10 * collapsed.count >= collapsed.of:
        yield (
            f"The model collapsed: for {collapsed.count:,} of the {collapsed.of:,} held-out scores "
            "it, or its inner loop, gave everyone one value, so these figures do not show what the "
            "features can do."
        )
    if result.is_far_below_chance:
        noun = text.measures.ranking.noun
        article = "An" if noun == "AUC" else "A"
        yield f"{article} {noun} so far below chance {cause_below_chance(result.analysis)}."


def _evidence(result: Result, text: TargetText[Any, Any]) -> str:
    """Return the paragraph on whether the model beats chance and its baselines."""
    if result.model is None:
        return "These subjects have no labels, so nothing here shows whether those calls are right."
    if not result.cohort.is_testable:
        reason = text.words.why_untestable
        return f"{reason}, and nothing here shows that it beats chance or a baseline."
    clauses = [_against_chance(result, text)]
    if not result.baselines:
        clauses.append("no baseline was compared")
    clauses += text.baseline_clauses(result)
    settings = result.analysis
    if isinstance(settings, ValidationSettings) and settings.also_in_training:
        shared = counted(len(settings.also_in_training), "ID")
        clauses.append(f"the training set shares {shared} with these subjects")
    return "; ".join(clauses) + "."


def _against_chance(result: Result, text: TargetText[Any, Any]) -> str:
    """Return a clause on whether the model beat chance in the permutation test, if one was run."""
    settings = result.cross_validation
    if not (result.permutation and settings and settings.permutations):
        return _untested_against_chance(result, text)
    permutations = counted(settings.permutations, "permutation")
    if settings.permute_within:
        permutations += f" within {settings.permute_within}"
    p_values = {measure.noun: measure.of(result.permutation) for measure in text.measures.tested}
    stated = joined(f"p = {format_p(p)} for {noun}" for noun, p in p_values.items())
    if not can_reach_alpha(settings.permutations):
        return (
            f"With only {permutations}, too few to reach {SIGNIFICANT}, it is not known whether it "
            f"beats chance ({stated})"
        )
    # Both must be significant: accepting the better of two would be wrong more often than ALPHA.
    is_significant = [p <= ALPHA for p in p_values.values()]
    if all(is_significant):
        claim = "It beat chance"
    elif any(is_significant):
        claim = "The evidence that it beats chance is mixed"
    else:
        claim = "There is no evidence that it beats chance"
    return f"{claim} ({stated}, {permutations})"


def _untested_against_chance(result: Result, text: TargetText[Any, Any]) -> str:
    """Return a clause on whether the interval excludes chance, for a run with no permutations."""
    start = "It was not tested against chance"
    if result.has_narrow_intervals:
        return f"{start}, and the intervals can be too narrow"
    measure = text.measures.ranking
    chance = text.measures.chance
    if measure.of(result.model).low > chance:
        return f"{start}, but the {measure.noun}'s interval lies above {chance:g}"
    return f"{start}, and the {measure.noun}'s interval does not lie above {chance:g}"


def _within_sites(result: Result, text: TargetText[Any, Any]) -> Iterator[str]:
    """Yield a paragraph, if the measures are within sites, on why their pooled value misleads."""
    column = result.compared_within
    if not (result.pooled and column):
        return
    measure = text.measures.ranking
    yield (
        f"{text.words.within_site_measures} compare subjects only within a level of {column}. "
        f"Across the levels the {measure.noun} is {measure.in_prose(result.pooled)}, but that is "
        "no evidence: a level's scores shift together, and the shift may follow its "
        f"{text.words.site_difference}."
    )


def _confound_adjusted(result: Result, text: TargetText[Any, Any]) -> Iterator[str]:
    """Yield a paragraph on whether the result is more than the effect of any confounds."""
    estimate = result.confound_adjusted
    if not (estimate and result.analysis.matched_for):
        return
    confounds = joined(result.analysis.matched_for)
    evidence = text.confound_adjusted_clause(confounds, estimate)
    is_more = estimate.low > text.measures.chance
    p = result.permutation.get("beyond_confounds") if result.permutation else None
    if p is not None and result.permutations and estimate.is_defined:
        evidence += f", with p = {format_p(p)} in the conditional permutation test"
        is_more = p <= ALPHA
        if not can_reach_alpha(result.permutations):
            evidence += f", which had too few permutations to reach {SIGNIFICANT}"
    claim = "is more" if is_more else "may be no more"
    sentences = [f"{evidence}, so the result {claim} than the effect of {confounds}."]
    if estimate.is_defined:
        sentences += _harmonising_caveat(result, text)
    yield " ".join(sentences)


def _harmonising_caveat(result: Result, text: TargetText[Any, Any]) -> Iterator[str]:
    """Yield a sentence on what harmonising took from the scores, if they are pooled over sites."""
    settings = result.cross_validation
    if result.pooled or not (settings and settings.harmonise):
        return
    difference = text.words.site_difference
    # Only results of versions up to 0.2.0 pool the scores of harmonised sites that were left out.
    if find_name(settings.harmonise, [settings.cv.column or ""]):
        yield (
            f"Report this {text.measures.ranking.noun}: a site that is harmonised by its own "
            f"subjects loses its difference in {difference}, so scores compare only within sites."
        )
    else:
        yield f"Harmonising removes the sites' differences in {difference} from the scores too."
