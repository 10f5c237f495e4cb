"""The part of a report's text that binary and multiclass targets share."""

from collections.abc import Iterator

from typing_extensions import override

from svmclass.references import Bibliography
from svmclass.report.measure import Measure
from svmclass.report.wording import with_interval
from svmclass.stats.metrics.intervals import Estimate
from svmclass.stats.metrics.matching import CALIPER
from svmclass.targets.method_text import inner_folds_in_words
from svmclass.targets.outputs import TargetResult
from svmclass.targets.result import Result
from svmclass.targets.text import TargetCohort, TargetText
from svmclass.targets.wording import (
    CROSS_VALIDATED_VARIANCE,
    GROUPED_VARIANCE,
    baseline_clause,
    baseline_columns,
    baseline_in_sentence,
    cause_below_chance,
)
from svmclass.words import joined

ACCURACY = Measure("accuracy", "accuracy")
BALANCED_ACCURACY = Measure("balanced_accuracy", "balanced accuracy")
MATCHED_AUC = Measure("matched_auc", "matched AUC", ".2f")

# These are the values of `TargetWords` that are the same for any number of classes.
SITE_DIFFERENCE = "prevalence"
WITHIN_SITE_MEASURES = "The rates and AUCs"
PERMUTED_GIVEN = "those odds and categories"
COMPARISON_DISTRIBUTION = "the normal distribution"


class ClassificationText(TargetText[TargetCohort, TargetResult]):
    """The base of the report's text for binary and multiclass targets, which both rank by AUC."""

    @override
    def baseline_clauses(self, result: TargetResult) -> Iterator[str]:
        measure = self.measures.against_baselines
        for key, baseline in result.simple_baselines.items():
            auc = baseline.auc.value
            if auc < 0.5:  # beating such a baseline would be no merit
                name = baseline_in_sentence(key)
                yield f"{name} did no better than chance ({measure.noun} {auc:.2f})"
            else:
                yield baseline_clause(key, baseline, measure)

    @override
    def confound_adjusted_clause(self, confounds: str, estimate: Estimate) -> str:
        if not estimate.is_defined:
            classes = "the two classes" if len(self.cohort.sizes) == 2 else "some two classes"
            return f"Too few subjects of {classes} are alike in {confounds} to compare"
        auc = with_interval(estimate, ".2f")
        return f"Among subjects alike in {confounds}, the {self.measures.ranking.noun} was {auc}"

    @override
    def below_chance_warning(self, result: TargetResult) -> str:
        model = self.method(result.analysis).noun
        return (
            f"The {model}'s {self.measures.ranking.noun}, {result.model.auc.value:.2f}, is far "
            f"below chance. Its whole row {cause_below_chance(result.analysis)}. Do not reverse "
            "its scores."
        )

    @override
    def within_site_methods(self, column: str) -> str:
        return (
            f"AUCs counted only pairs of subjects from the same level of {column}. For the rates, "
            "subjects were weighted so that each level had the same share of every class; a level "
            "that lacked a class had none."
        )

    @override
    def confound_adjusted_methods(self, confounds: str) -> str:
        kind = "logistic" if len(self.cohort.sizes) == 2 else "multinomial"
        return (
            f"The matched AUC counted only pairs alike in {confounds}: with the same categories, "
            f"and within {CALIPER} on the log odds of the label given any numeric confounds (by "
            f"{kind} regression, with splines chosen by Akaike's criterion). Each pair was "
            "weighted by the chance that its labels were the other way round."
        )

    @override
    def comparison_methods(self, cite: Bibliography) -> str:
        return (
            "The paired difference in the area under the ROC curve (AUC) was tested with DeLong's "
            f"variance ({cite('delong1988')}), and that in balanced accuracy with the variance of "
            f"each class's paired differences, adjusted for small counts ({cite('agresti2005')})."
        )


def svm_notes(result: Result) -> Iterator[str]:
    """Yield notes for a classifier's table of results, on the rows of the two SVMs.

    They give any matched AUC and class weights, and explain a plain SVM that is below chance.
    """
    matched_auc = result.confound_adjusted
    if matched_auc and matched_auc.is_defined:
        yield f"Matched AUC: {with_interval(matched_auc, '.2f')}."
    if result.cross_validation and result.cross_validation.class_weight == "balanced":
        yield "Both SVMs had balanced class weights."
    if result.plain and result.plain.auc.value < 0.5:
        yield (
            "The plain SVM can fall below chance because its bias term leans away from the "
            "class that was left out; that is an artefact, not a finding."
        )


def baseline_notes(result: Result) -> Iterator[str]:
    """Yield a note for a classifier's table of results, if any baseline is below chance."""
    if any(baseline.auc.value < 0.5 for baseline in (result.baselines or {}).values()):
        yield (
            "A baseline with nothing to learn can fall well below chance when it is "
            "cross-validated; that is an artefact, and no standard to beat."
        )


def baseline_methods(result: Result) -> Iterator[str]:
    """Yield the methods text on a classifier's baselines: image means and logistic regression."""
    keys = list(result.baselines or ())
    settings = result.analysis
    baselines = []
    if any(key.startswith("mean") for key in keys):
        baselines.append("each image's mean value")
    if "logistic_regression" in keys:
        count, noun = baseline_columns(result)
        if count > 1:
            baselines.append(
                f"L2-penalised logistic regression (C = 1) on all the {noun}s, standardised"
            )
        else:
            baselines.append(
                f"the {noun} itself (by logistic regression if it has several categories)"
            )
    if baselines:
        adjusted = "adjusted, " if settings.adjusted_for else ""
        yield (
            f"As a baseline we used {joined(baselines)}, on the same outer folds, {adjusted}"
            f"centred and re-thresholded by an inner {inner_folds_in_words(settings)}."
        )


def interval_methods(result: Result, averaged_rates: str, cite: Bibliography) -> Iterator[str]:
    """Yield the methods text on how a classifier's confidence intervals were formed.

    The text follows the version of svmclass that made the result. ``averaged_rates`` names the
    rates whose mean is the balanced accuracy, as in "sensitivity and specificity".
    """
    if result.cross_validation and result.cross_validation.intervals:
        yield from _held_out_intervals(result, cite)
    else:
        yield from _classical_intervals(result, averaged_rates, cite)


def _held_out_intervals(result: Result, cite: Bibliography) -> Iterator[str]:
    """Yield the methods text on the intervals of a cross-validation made after version 0.2.0."""
    yield (
        "The 95% confidence intervals of proportions, balanced accuracy and the area under the "
        "ROC curve (AUC) allow for the folds' models being trained on each other's held-out "
        "subjects. Each rests on an effective sample size, from the binomial or DeLong's "
        f"variance ({cite('delong1988')}) shrunk towards that expected of the class sizes."
    )
    raised = ""
    if result.cross_validation and result.cross_validation.cv != "loo":
        raised = ", and were raised for the folds' smaller training sets"
    yield (
        f"Lower limits are Wilson's ({cite('wilson1927')}), with the variance raised by up to "
        "twice near one half, and upper limits are on the arcsine scale, with the variance "
        f"doubled. Those of the AUC and balanced accuracy reach at least chance{raised}."
    )
    if result.cohort.groups:
        yield GROUPED_VARIANCE
    if result.baselines:
        yield "Paired differences in the AUC use twice DeLong's variance."


def _classical_intervals(result: Result, averaged_rates: str, cite: Bibliography) -> Iterator[str]:
    """Yield the methods text on the intervals of a saved model's validation.

    Cross-validations made by versions up to 0.2.0 have intervals of the same kind.
    """
    allows_for_folds = result.cross_validation and not result.has_narrow_intervals
    if allows_for_folds:
        yield f"Proportions have Wilson's 95% confidence intervals ({cite('wilson1927')})."
    else:
        yield f"Proportions have exact 95% confidence intervals ({cite('clopper1934')})."
    if result.model.auc.is_defined:
        paired = ", and untransformed for paired differences" if result.baselines else ""
        yield (
            f"That of balanced accuracy combines those of {averaged_rates} (after "
            f"{cite('newcombe1998')}). Intervals for the area under the ROC curve (AUC) use "
            f"DeLong's variance ({cite('delong1988')}) on the logit scale{paired}."
        )
    if result.model.auc.value in (0, 1):
        yield "That variance being zero, the AUC has a proportion's, on the smaller class's size."
    if result.cohort.groups:
        yield "Intervals were widened where needed to cover a bootstrap over whole groups."
    if allows_for_folds:
        yield CROSS_VALIDATED_VARIANCE
        yield (
            "Intervals were stretched to include the exact one for a proportion, and the "
            "untransformed normal one for the AUC and balanced accuracy."
        )
    elif result.cross_validation:
        yield "The intervals ignore that the folds share subjects, so they can be too narrow."
