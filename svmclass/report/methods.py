"""The methods, in words for a paper, from the settings that the run recorded."""

from collections.abc import Iterator
from typing import Any

from svmclass.cohort.subjects_dir import QCACHE
from svmclass.kernels.coding import TABLE_SOURCE
from svmclass.kernels.donors import DONORS
from svmclass.kernels.mixtures import LEADING_SHARE
from svmclass.report.adaptation_text import adaptation_methods, kept_by_combat
from svmclass.report.risk_verdict import recalibration_in_words, whose_risks
from svmclass.report.signal_text import signal_methods
from svmclass.report.site_text import site_methods
from svmclass.report.views import View, view_of
from svmclass.report.wording import cohort_size, design_name, method_of, training_size
from svmclass.results.base import Analysis, CrossValidation, Result, Validation
from svmclass.selection.subsets import INNER_FOLDS
from svmclass.words import counted, joined

_NOUNS = {None: "image value", "parcels": "parcel value", "edges": "connectivity edge"}


def methods_text(result: Result, has_pattern: bool) -> list[str]:
    """Paragraphs: the data and the model, the evaluation, and the maps."""
    analysis, view = result.analysis, view_of(result.cohort)
    evaluation = (
        [*view.baseline_methods(result), *view.figure_methods(result)] if result.model else []
    )
    if isinstance(analysis, Validation):
        model = [*_saved_model(result, view, analysis)]
    else:
        model = [
            *_data(view, analysis),
            *_mixtures(result),
            *_sites(analysis),
            *method_of(analysis).describe(analysis),
        ]
        evaluation = [*_folds(result, analysis), *evaluation, *_permutations(result, analysis)]
    model += [*view.model_methods(result), *_gaps(result)]
    evaluation += [*site_methods(result), *_matching(result, view)]
    maps = [*signal_methods(result), *_maps(result, has_pattern)]
    return [" ".join(sentences) for sentences in (model, evaluation, maps) if sentences]


def _image_sources(analysis: Analysis) -> dict[str, int]:
    return {name: count for name, count in analysis.features.items() if name != TABLE_SOURCE}


def features_in_words(analysis: Analysis) -> str:
    """As in "2,000 image values and 3 table columns"."""
    images, surfaces = _image_sources(analysis), analysis.freesurfer
    parts = [
        f"{name} at {count:,} vertices of {surfaces.template}"
        if surfaces and name in surfaces.sources
        else counted(count, _NOUNS[(analysis.units or {}).get(name)])
        + (f" ({name})" if len(images) > 1 else "")
        for name, count in images.items()
    ]
    if columns := analysis.features.get(TABLE_SOURCE):
        parts.append(counted(columns, "table column"))
    return joined(parts)


def _data(view: View[Any, Any], analysis: CrossValidation) -> Iterator[str]:
    cohort = view.cohort
    subjects = cohort_size(cohort, "simulated " if cohort.simulated else "")
    yield (
        f"We used svmclass {analysis.version} to {view.aim(subjects)} from "
        f"{features_in_words(analysis)}."
    )
    if (surfaces := analysis.freesurfer) and not cohort.simulated:
        widths = joined(f"{width:g}" for width in surfaces.widths)
        smoothing = f"smoothed at {widths} mm FWHM" if any(surfaces.widths) else "not smoothed"
        by_us = set(analysis.routes) - {QCACHE}
        made = "; those not already prepared by recon-all -qcache were prepared by svmclass"
        yield f"FreeSurfer's surface maps were {smoothing}{made if by_us else ''}."
    if "edges" in (analysis.units or {}).values():
        yield "Each edge of a symmetric matrix counted once, and the diagonal was not used."
    if analysis.filled_gaps:
        yield (
            f"Missing values scattered over {joined(analysis.filled_gaps)} were each replaced by a "
            "random draw from a Bayesian regression on the cohort's leading principal components, "
            "without the labels."
        )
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


def _mixtures(result: Result) -> Iterator[str]:
    if result.mixtures:
        yield (
            "Their weights in that sum were further candidates of the inner loop: all equal, "
            f"{LEADING_SHARE:.0%} on one source, or all on one."
        )


def _sites(analysis: CrossValidation) -> Iterator[str]:
    if analysis.spline:
        yield (
            f"The effects of {joined(analysis.spline)} were modelled by cubic splines with knots "
            "at quantiles."
        )
    if not (site := analysis.harmonise):
        return
    kept = kept_by_combat(analysis)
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


def _saved_model(result: Result, view: View[Any, Any], analysis: Validation) -> Iterator[str]:
    cohort, details = result.cohort, method_of(analysis).describe_saved(analysis)
    yield (
        f"We used svmclass {analysis.version} to apply a saved {method_of(analysis).noun} "
        f"({details}), trained on {training_size(analysis)}, to "
        f"{cohort_size(cohort)}. It used {features_in_words(analysis)}, "
        f"{view.trained_with(analysis)}."
    )
    changed = analysis.adapted_to or analysis.recalibrations
    yield (
        f"{'Except as follows, nothing' if changed else 'Nothing'} was refitted: the "
        f"preprocessing, the model and its {'threshold' if analysis.trained_classes else 'tuning'} "
        "were those of training."
    )
    for one in analysis.recalibrations or ():
        folds = f" Their figures come from a {INNER_FOLDS}-fold cross-validation of that step."
        yield (
            f"{whose_risks(one)} were recalibrated by a logistic regression on their log odds, "
            f"{recalibration_in_words(one)}.{folds * one.cross_validated}"
        )
    if analysis.harmonise:
        yield (
            f"Features were harmonised over {analysis.harmonise} by the model's ComBat parameters "
            "(Johnson et al., 2007; Fortin et al., 2018)."
        )
    yield from adaptation_methods(analysis)
    if analysis.explained:
        yield (
            "Each result was split into its features' terms, as weight times distance from the "
            "training mean."
            if analysis.kernel == "linear"
            else "Each result was set against that with one predictor at a time averaged over the "
            f"{DONORS} training subjects nearest in the others."
        )
    if adjusted := analysis.adjusted_for:
        yield f"The effects of {joined(adjusted)} were removed by the training set's regression."
    if result.model:
        yield f"Performance was measured on the {view.labelled} with a known label."


def _gaps(result: Result) -> Iterator[str]:
    if result.analysis.averaged_gaps:
        yield (
            "Where a scored subject lacked predictors, the results were averaged over the "
            f"values of the {DONORS} training subjects nearest in the others."
        )


def _folds(result: Result, analysis: CrossValidation) -> Iterator[str]:
    stratified = "stratified " if analysis.cv.folds else ""
    yield (
        f"Performance was estimated by an outer {stratified}{design_name(analysis)}, with all "
        "tuning inside the training folds and the held-out scores pooled "
        f"(random seed {analysis.seed})."
    )
    if analysis.cv.folds and not result.cohort.names:
        yield "The strata were quantiles of the target."
    if analysis.balanced_over:
        yield f"The folds were balanced over {analysis.balanced_over} as well."
    if group := analysis.group:
        yield f"Observations with the same {group} were left out together, in the inner loops too."
    if analysis.cv.repeats > 1:
        yield "Results were averaged over the repeats, and intervals count each subject once."


def _permutations(result: Result, analysis: CrossValidation) -> Iterator[str]:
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
        if not result.cohort.names:
            yield "Each one's error was taken in proportion to that of its own training means."
    if analysis.group:
        mixed = " and with others of their size" * result.target_type.trades_mixed_groups
        yield f"Groups with one label were permuted whole, and the rest within themselves{mixed}."


def _matching(result: Result, view: View[Any, Any]) -> Iterator[str]:
    if not (result.beyond and result.analysis.matched_for):
        return
    figure, given = view.beyond_methods(joined(result.analysis.matched_for))
    yield figure
    if result.design and result.design.less_expected:
        yield (
            "For this, each held-out score was first reduced by what a regression of its fold's "
            "inner-loop scores on the confounds predicted, since a model that reads a confound "
            "leans away from whoever is held out."
        )
    is_tested = result.permutation and result.permutation.beyond_confounds is not None
    if is_tested and result.beyond.is_defined:
        yield (
            "It was tested by repeating the whole nested procedure on as many permutations of the "
            f"labels given {given} (Berrett et al., 2020; Spisak, 2022)."
        )


def _maps(result: Result, has_pattern: bool) -> Iterator[str]:
    if has_pattern:
        of_pair = " of each pair of classes" * (len(result.cohort.names) > 2)
        yield (
            f"A final model was fitted on all subjects{of_pair}. Its pattern is each feature's "
            "covariance with its score (Haufe et al., 2014)."
        )
