"""The methods, in words for a paper, from the settings that the run recorded."""

from collections.abc import Iterator

from svmclass.cohort.subjects_dir import QCACHE
from svmclass.evaluation.matching import CALIPER
from svmclass.io.space import TABLE_SOURCE
from svmclass.kernels.donors import DONORS
from svmclass.metrics.calibration import SPAN
from svmclass.report.risk_verdict import recalibration_in_words
from svmclass.report.wording import design_name, method_of
from svmclass.results import Analysis, CohortSummary, CrossValidation, Result, Validation
from svmclass.selection.subsets import INNER_FOLDS
from svmclass.words import counted, joined, quoted

_NOUNS = {None: "image value", "parcels": "parcel value", "edges": "connectivity edge"}
CROSS_VALIDATED_VARIANCE = (
    "Because the folds' models were trained on each other's held-out subjects, variances were "
    "doubled."
)


def methods_text(result: Result, has_pattern: bool, has_p_maps: bool) -> list[str]:
    """Paragraphs: the data and the model, then the evaluation."""
    analysis = result.analysis
    evaluation = [*_baselines(result), *_intervals(result), *_risks(result)]
    if isinstance(analysis, Validation):
        model = [*_saved_model(result, analysis)]
    else:
        model = [
            *_data(result.cohort, analysis),
            *_sites(analysis),
            *method_of(analysis).describe(analysis),
        ]
        evaluation = [*_folds(result, analysis), *evaluation, *_permutations(analysis)]
    model += _outcome_and_gaps(result)
    evaluation += _matching(result)
    evaluation += _maps(has_pattern, has_p_maps)
    return [" ".join(sentences) for sentences in (model, evaluation) if sentences]


def _image_sources(analysis: Analysis) -> dict[str, int]:
    return {name: count for name, count in analysis.features.items() if name != TABLE_SOURCE}


def features_in_words(analysis: Analysis) -> str:
    """As in "2,000 image values and 3 table columns"."""
    images, surfaces = _image_sources(analysis), analysis.freesurfer
    parts = [
        f"{name} at {count:,} vertices of {surfaces.template}"
        if surfaces and name in surfaces.measures
        else counted(count, _NOUNS[(analysis.units or {}).get(name)])
        + (f" ({name})" if len(images) > 1 else "")
        for name, count in images.items()
    ]
    if columns := analysis.features.get(TABLE_SOURCE):
        parts.append(counted(columns, "table column"))
    return joined(parts)


def _data(cohort: CohortSummary, analysis: CrossValidation) -> Iterator[str]:
    yield (
        f"We used svmclass {analysis.version} to classify {cohort.subjects:,} "
        f"{'simulated ' if cohort.simulated else ''}subjects as {quoted(cohort.positive)} "
        f"(the positive class, n = {cohort.positives:,}) or {quoted(cohort.negative)} "
        f"(n = {cohort.negatives:,}) from {features_in_words(analysis)}."
    )
    if (surfaces := analysis.freesurfer) and not cohort.simulated:
        fwhm = surfaces.fwhm
        smoothing = f"smoothed at {fwhm:g} mm FWHM" if fwhm else "not smoothed"
        by_us = set(analysis.routes) - {QCACHE}
        made = "; those not already prepared by recon-all -qcache were prepared by svmclass"
        yield f"FreeSurfer's surface maps were {smoothing}{made if by_us else ''}."
    if "edges" in (analysis.units or {}).values():
        yield "Each edge of a symmetric matrix counted once, and the diagonal was not used."
    if analysis.reference_region:
        yield f"Each volume was divided by its mean in the region {analysis.reference_region}."
    if analysis.smooth:
        yield f"Volumes were smoothed with a Gaussian kernel of {analysis.smooth:g} mm FWHM."
    if analysis.intensity:
        yield "Each image was divided by its mean within the mask."
    if TABLE_SOURCE in analysis.features:
        scaled = {"standard": "standardised", "range": "scaled to [0, 1]"}[
            method_of(analysis).scaling
        ]
        fill = "their regression on the confounds" if analysis.adjusted_for else "the mean"
        yield (
            f"Table columns were {scaled}, with any categories coded as indicators and any "
            f"missing values replaced by {fill}, using each outer fold's training subjects only."
        )
    if len(analysis.features) > 1:
        yield (
            "The sources' linear kernels were summed, each divided by its mean diagonal after "
            "centring, rounded to a power of two."
        )


def _sites(analysis: CrossValidation) -> Iterator[str]:
    if analysis.spline:
        yield (
            f"The effects of {joined(analysis.spline)} were modelled by cubic splines with knots "
            "at quantiles."
        )
    if not (site := analysis.harmonise):
        return
    kept = [name for name in analysis.matched_for or () if name != site]
    yield (
        f"Each source's numeric features were harmonised over {site} by parametric ComBat (Johnson "
        "et al., 2007; Fortin et al., 2018), fitted on each outer fold's training subjects without "
        f"their labels{f' and keeping the effects of {joined(kept)}' if kept else ''}."
    )
    if analysis.cv.column:
        yield (
            "A site that a training fold lacked was estimated and centred from its own subjects, "
            "without their labels."
        )


def _saved_model(result: Result, analysis: Validation) -> Iterator[str]:
    cohort, details = result.cohort, method_of(analysis).describe_saved(analysis)
    yield (
        f"We used svmclass {analysis.version} to apply a saved {method_of(analysis).noun} "
        f"({details}), trained on {counted(analysis.trained_on, 'subject')}, to "
        f"{counted(cohort.subjects, 'subject')}. It used {features_in_words(analysis)}, with "
        f"{quoted(analysis.trained_classes[1])} as the positive class."
    )
    changed = analysis.adapted_to or analysis.recalibrations
    yield (
        f"{'Except as follows, nothing' if changed else 'Nothing'} was refitted: the "
        "preprocessing, the model and its threshold were those of training."
    )
    for one in analysis.recalibrations or ():
        folds = f" Their figures come from a {INNER_FOLDS}-fold cross-validation of that step."
        yield (
            "The risks were recalibrated by a logistic regression on their log odds, "
            f"{recalibration_in_words(one)}.{folds * one.cross_validated}"
        )
    if analysis.harmonise:
        yield (
            f"Features were harmonised over {analysis.harmonise} by the model's ComBat parameters "
            "(Johnson et al., 2007; Fortin et al., 2018)."
        )
    if analysis.adapted_to:
        yield (
            f"Those of {joined(analysis.adapted_to)} alone were new: they were estimated, and the "
            "features centred, from subjects there without their labels."
        )
    if adjusted := analysis.adjusted_for:
        yield f"The effects of {joined(adjusted)} were removed by the training set's regression."
    if result.model:
        yield (
            f"Performance was measured on the {cohort.positives:,} positive and "
            f"{cohort.negatives:,} negative subjects with a known label."
        )


def _outcome_and_gaps(result: Result) -> Iterator[str]:
    if follow_up := result.cohort.follow_up:
        yield (
            f"The outcome was the event by a {follow_up.time} of {follow_up.horizon:g}, and "
            "subjects followed that long without it were negative. Those censored earlier "
            f"(n = {follow_up.censored:,}) counted only in the estimate of the overall risk "
            "(Kaplan and Meier, 1958)."
        )
    if result.analysis.averaged_gaps:
        yield (
            "Where a scored subject lacked predictors, the score and risk were averaged over the "
            f"values of the {DONORS} training subjects nearest in the others."
        )


def _folds(result: Result, analysis: CrossValidation) -> Iterator[str]:
    stratified = "stratified " if analysis.cv.folds else ""
    yield (
        f"Performance was estimated by an outer {stratified}{design_name(analysis)}, with all "
        "tuning inside the training folds and the held-out scores pooled "
        f"(random seed {analysis.seed})."
    )
    if group := analysis.group:
        yield f"Subjects with the same {group} were left out together, in the inner loops too."
    if analysis.cv.repeats > 1:
        yield "Results were averaged over the repeats, and intervals count each subject once."
    if result.model and result.model.leave_pair_out_auc:
        yield (
            "Because a pooled AUC can be biased, we also give the leave-pair-out AUC (Airola et "
            "al., 2011), from decision values summed over all candidate settings."
        )


def _baselines(result: Result) -> Iterator[str]:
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
            f"As a baseline we used {joined(rivals)}, on the same outer folds, {adjusted}centred "
            f"and re-thresholded by an inner {INNER_FOLDS}-fold cross-validation."
        )
    if "unranked_ensemble" in keys:
        yield "The same ensemble on all the columns, without ranking, was a further baseline."
    if confounds := result.confounds:
        yield (
            f"We also described, without cross-validation, how well "
            f"{joined(f'{name} alone' for name in confounds)} separated the classes."
        )


def _intervals(result: Result) -> Iterator[str]:
    if result.model is None:
        return
    allows_for_folds = result.design and not result.has_narrow_intervals
    if allows_for_folds:
        yield "Proportions have Wilson's 95% confidence intervals (Wilson, 1927)."
    else:
        yield "Proportions have exact 95% confidence intervals (Clopper and Pearson, 1934)."
    if result.model.auc.is_defined:
        paired = ", and untransformed for paired differences" if result.baselines else ""
        yield (
            "That of balanced accuracy combines those of sensitivity and specificity (after "
            "Newcombe, 1998). Intervals for the area under the ROC curve (AUC) use DeLong's "
            f"variance (DeLong et al., 1988) on the logit scale{paired}."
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
    elif result.design:
        yield "The intervals ignore that the folds share subjects, so they can be too narrow."


def _risks(result: Result) -> Iterator[str]:
    if result.risk_bins and result.has_both_classes:
        yield (
            "Predicted risks were assessed by the Brier score, the calibration slope and "
            f"intercept, observed rates in {len(result.risk_bins.platt)} bins of "
            "near-equal size, and a decision curve (Vickers and Elkin, 2006)."
        )
        if result.calibration_curve:
            yield (
                "We also give observed over expected events, and a loess calibration curve (local "
                f"linear, with a span of {SPAN})."
            )
        if result.risk_by_predictor:
            yield "The final model's risk is shown by partial dependence (Friedman, 2001)."


def _permutations(analysis: CrossValidation) -> Iterator[str]:
    if not (count := analysis.permutations):
        return
    within = f" within levels of {analysis.permute_within}" if analysis.permute_within else ""
    yield (
        f"To test against chance, the whole nested procedure was repeated on "
        f"{counted(count, 'random permutation')} of the labels{within}; one-sided p-values are "
        f"(1 + the number that did at least as well) / {count + 1:,}."
    )
    if analysis.harmonise and analysis.cv.folds:
        yield "The permutations kept the real labels' folds, and so their harmonisation."
    if analysis.group:
        yield "Groups with one label were permuted whole, and groups with both within themselves."


def _matching(result: Result) -> Iterator[str]:
    if not (result.model and result.model.matched_auc and result.analysis.matched_for):
        return
    yield (
        f"The matched AUC counted only pairs alike in {joined(result.analysis.matched_for)}: with "
        f"the same categories, and within {CALIPER} on the log odds of the label given any numeric "
        "confounds (by logistic regression, with splines chosen by Akaike's criterion). Each pair "
        "was weighted by the chance that its labels were the other way round."
    )
    if result.permutation and result.permutation.beyond_confounds is not None:
        yield (
            "It was tested by repeating the whole nested procedure on as many permutations of the "
            "labels given those odds and categories (Berrett et al., 2020; Spisak, 2022)."
        )


def _maps(has_pattern: bool, has_p_maps: bool) -> Iterator[str]:
    if has_pattern:
        yield (
            "A final model was fitted on all subjects. Its pattern is each feature's covariance "
            "with its score (Haufe et al., 2014)."
        )
    if has_p_maps:
        yield (
            "Its weights were margin-normalised (after Gaonkar et al., 2015), by dividing by the "
            "sum of the dual coefficients. They were tested, two-sided, against the same "
            "permutations, each feature scaled by its root mean square over them. The maximum "
            "statistic controlled the family-wise error under the null of no effect anywhere."
        )
