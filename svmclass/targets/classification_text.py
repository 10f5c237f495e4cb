"""What is said of classes, however many there are."""

from collections.abc import Iterator
from typing import Any

from typing_extensions import override

from svmclass.references import Bibliography
from svmclass.report.measure import Measure
from svmclass.report.wording import with_interval
from svmclass.stats.metrics.intervals import Estimate
from svmclass.stats.metrics.matching import CALIPER
from svmclass.svm.preprocessing.coding import TABLE_SOURCE
from svmclass.targets.method_text import inner_folds_in_words
from svmclass.targets.outputs import TargetResult
from svmclass.targets.text import (
    CROSS_VALIDATED_VARIANCE,
    GROUPED_VARIANCE,
    TargetCohort,
    TargetText,
)
from svmclass.targets.wording import cause_below_chance
from svmclass.words import joined

ACCURACY, BALANCED = (
    Measure("accuracy", "accuracy"),
    Measure("balanced_accuracy", "balanced accuracy"),
)


class ClassificationText(TargetText[TargetCohort, TargetResult]):
    """``lead`` is an AUC."""

    site_loss = "prevalence"
    within_sites = "The rates and AUCs"
    averaged: str  # the rates whose mean is the balanced accuracy

    @override
    def below_chance(self, result: TargetResult, noun: str) -> str:
        """By its AUC."""
        return (
            f"The {noun}'s {self.lead.noun}, {result.model.auc.value:.2f}, is far below chance. "
            f"Its whole row {cause_below_chance(result.analysis)}. Do not reverse its scores."
        )

    @override
    def no_rival(self, baseline: Any) -> str | None:
        """One below chance."""
        auc = baseline.auc.value
        return f"did no better than chance ({self.lead.noun} {auc:.2f})" if auc < 0.5 else None

    @override
    def confound_adjusted_finding(self, names: str, estimate: Estimate) -> str:
        """The matched AUC."""
        if not estimate.is_defined:
            which = "the two classes" if len(self.cohort.sizes) == 2 else "some two classes"
            return f"Too few subjects of {which} are alike in {names} to compare"
        found = with_interval(estimate, ".2f")
        return f"Among subjects alike in {names}, the {self.lead.noun} was {found}"

    @override
    def notes(self, result: TargetResult) -> Iterator[str]:
        """The matched AUC, and any class weights."""
        if (matched := result.confound_adjusted) and matched.is_defined:
            yield f"Matched AUC: {with_interval(matched, '.2f')}."
        if result.cross_validation and result.cross_validation.class_weight == "balanced":
            yield "Both SVMs had balanced class weights."
        if result.plain and result.plain.auc.value < 0.5:
            yield (
                "The plain SVM can fall below chance because its bias term leans away from the "
                "class that was left out; that is an artefact, not a finding."
            )

    @override
    def rival_notes(self, result: TargetResult) -> Iterator[str]:
        """Of a baseline below chance."""
        if any(baseline.auc.value < 0.5 for baseline in (result.baselines or {}).values()):
            yield (
                "A baseline with nothing to learn can fall well below chance when it is "
                "cross-validated; that is an artefact, and no standard to beat."
            )

    @override
    def baseline_methods(self, result: TargetResult, cite: Bibliography) -> Iterator[str]:
        """The image mean, and logistic regression."""
        keys = list(result.baselines or ())
        rivals = ["each image's mean value"] if any(key.startswith("mean") for key in keys) else []
        if "logistic_regression" in keys:
            rivals.append(
                "L2-penalised logistic regression (C = 1) on all the table columns, standardised"
                if result.analysis.features[TABLE_SOURCE] > 1
                else "the table column itself (by logistic regression if it has several categories)"
            )
        if rivals:
            adjusted = "adjusted, " if result.analysis.adjusted_for else ""
            yield (
                f"As a baseline we used {joined(rivals)}, on the same outer folds, {adjusted}"
                f"centred and re-thresholded by an inner {inner_folds_in_words(result.analysis)}."
            )

    @override
    def figure_methods(self, result: TargetResult, cite: Bibliography) -> Iterator[str]:
        """The intervals, as the version that made the results formed them."""
        if result.cross_validation and result.cross_validation.intervals:
            yield from self._held_out_intervals(result, cite)
        else:
            yield from self._classical_intervals(result, cite)

    def _held_out_intervals(self, result: TargetResult, cite: Bibliography) -> Iterator[str]:
        yield (
            "The 95% confidence intervals of proportions, balanced accuracy and the area under the "
            "ROC curve (AUC) allow for the folds' models being trained on each other's held-out "
            "subjects. Each rests on an effective sample size, from the binomial or DeLong's "
            f"variance ({cite('delong1988')}) shrunk towards that expected of the class sizes."
        )
        folds = ""
        if result.cross_validation and result.cross_validation.cv != "loo":
            folds = ", and were raised for the folds' smaller training sets"
        yield (
            f"Lower limits are Wilson's ({cite('wilson1927')}), with the variance raised by up to twice "
            "near one half, and upper limits are on the arcsine scale, with the variance doubled. "
            f"Those of the AUC and balanced accuracy reach at least chance{folds}."
        )
        if result.cohort.groups:
            yield GROUPED_VARIANCE
        if result.baselines:
            yield "Paired differences in the AUC use twice DeLong's variance."

    def _classical_intervals(self, result: TargetResult, cite: Bibliography) -> Iterator[str]:
        """Those of a saved model's validation, and of cross-validations up to version 0.2.0."""
        allows_for_folds = result.cross_validation and not result.has_narrow_intervals
        if allows_for_folds:
            yield f"Proportions have Wilson's 95% confidence intervals ({cite('wilson1927')})."
        else:
            yield f"Proportions have exact 95% confidence intervals ({cite('clopper1934')})."
        if result.model.auc.is_defined:
            paired = ", and untransformed for paired differences" if result.baselines else ""
            yield (
                f"That of balanced accuracy combines those of {self.averaged} (after {cite('newcombe1998')}"
                "). Intervals for the area under the ROC curve (AUC) use DeLong's variance "
                f"({cite('delong1988')}) on the logit scale{paired}."
            )
        if result.model.auc.value in (0, 1):
            yield (
                "That variance being zero, the AUC has a proportion's, on the smaller class's size."
            )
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

    @override
    def within_site_methods(self, column: str) -> str:
        """Pairs within a site, and rates with each site's classes weighted alike."""
        return (
            f"AUCs counted only pairs of subjects from the same level of {column}. For the rates, "
            "subjects were weighted so that each level had the same share of every class; a level "
            "that lacked a class had none."
        )

    @override
    def confound_adjusted_methods(self, names: str, cite: Bibliography) -> Iterator[str]:
        """The matched AUC."""
        kind = "logistic" if len(self.cohort.sizes) == 2 else "multinomial"
        yield (
            f"The matched AUC counted only pairs alike in {names}: with the same categories, and "
            f"within {CALIPER} on the log odds of the label given any numeric confounds (by {kind} "
            "regression, with splines chosen by Akaike's criterion). Each pair was weighted by the "
            "chance that its labels were the other way round."
        )
        yield "those odds and categories"

    @override
    def comparison_methods(self, cite: Bibliography) -> Iterator[str]:
        """DeLong's test, and Agresti and Min's."""
        yield (
            "The paired difference in the area under the ROC curve (AUC) was tested with DeLong's "
            f"variance ({cite('delong1988')}), and that in balanced accuracy with the variance of "
            f"each class's paired differences, adjusted for small counts ({cite('agresti2005')})."
        )
        yield "the normal distribution"
