"""The methods, in words for a paper, from the settings that the run recorded."""

from collections.abc import Iterator
from typing import Any

from svmclass.analyses.adapt.text import adaptation_methods
from svmclass.analyses.performance.site_text import site_methods
from svmclass.data.sources.subjects_dir import QCACHE
from svmclass.io.result_files import plain
from svmclass.references import Bibliography
from svmclass.svm.fitting.subsets import INNER_FOLDS
from svmclass.svm.kernels.donors import DONORS
from svmclass.svm.kernels.mixtures import LEADING_SHARE
from svmclass.svm.preprocessing.coding import TABLE_SOURCE
from svmclass.svm.preprocessing.registry import STEPS
from svmclass.targets.binary.risk_verdict import recalibration_in_words, whose_risks
from svmclass.targets.registry import method_of, text_of
from svmclass.targets.result import Result
from svmclass.targets.settings import CrossValidationSettings, Settings, ValidationSettings
from svmclass.targets.text import TargetText
from svmclass.targets.wording import cohort_size, scheme_name, training_size
from svmclass.words import counted, joined

_NOUNS = {None: "image value", "parcels": "parcel value", "edges": "connectivity edge"}


def performance_methods(result: Result, cite: Bibliography) -> list[str]:
    """Paragraphs: the data and the model, then the evaluation."""
    settings, view = result.analysis, text_of(result.cohort)
    evaluation = (
        [*view.baseline_methods(result, cite), *view.figure_methods(result, cite)]
        if result.model
        else []
    )
    if isinstance(settings, ValidationSettings):
        model = [*_saved_model(result, view, settings, cite)]
    else:
        model = [
            *_data(view, settings),
            *_mixtures(result),
            *_preprocessing(settings, cite),
            *method_of(settings).describe(settings, cite),
        ]
        evaluation = [*_folds(result, settings), *evaluation, *_permutations(result, settings)]
    model += [*view.model_methods(result, cite), *_gaps(result)]
    evaluation += [*site_methods(result), *_matching(result, view, cite)]
    return [" ".join(sentences) for sentences in (model, evaluation) if sentences]


def _image_sources(settings: Settings) -> dict[str, int]:
    return {name: count for name, count in settings.features.items() if name != TABLE_SOURCE}


def features_in_words(settings: Settings) -> str:
    """As in "2,000 image values and 3 table columns"."""
    images, surfaces = _image_sources(settings), settings.freesurfer
    parts = [
        f"{name} at {count:,} vertices of {surfaces.template}"
        if surfaces and name in surfaces.sources
        else counted(count, _NOUNS[(settings.units or {}).get(name)])
        + (f" ({name})" if len(images) > 1 else "")
        for name, count in images.items()
    ]
    if columns := settings.features.get(TABLE_SOURCE):
        parts.append(counted(columns, "table column"))
    return joined(parts)


def _data(view: TargetText[Any, Any], settings: CrossValidationSettings) -> Iterator[str]:
    cohort = view.cohort
    subjects = cohort_size(cohort, "simulated " if cohort.simulated else "")
    yield (
        f"We used svmclass {settings.version} to {view.aim(subjects)} from "
        f"{features_in_words(settings)}."
    )
    if (surfaces := settings.freesurfer) and not cohort.simulated:
        widths = joined(f"{width:g}" for width in surfaces.widths)
        smoothing = f"smoothed at {widths} mm FWHM" if any(surfaces.widths) else "not smoothed"
        by_us = set(settings.routes) - {QCACHE}
        made = "; those not already prepared by recon-all -qcache were prepared by svmclass"
        yield f"FreeSurfer's surface maps were {smoothing}{made if by_us else ''}."
    if "edges" in (settings.units or {}).values():
        yield "Each edge of a symmetric matrix counted once, and the diagonal was not used."
    if settings.filled_gaps:
        yield (
            f"Missing values scattered over {joined(settings.filled_gaps)} were each replaced by a "
            "random draw from a Bayesian regression on the cohort's leading principal components, "
            "without the labels."
        )
    if settings.reference_region:
        yield f"Each volume was divided by its mean in the region {settings.reference_region}."
    if settings.smooth:
        yield f"Volumes were smoothed with a Gaussian kernel of {settings.smooth:g} mm FWHM."
    if settings.intensity:
        yield "Each image was divided by its mean within the mask."
    if TABLE_SOURCE in settings.features:
        scaled = {"standard": "standardised", "range": "scaled to [0, 1]"}[
            method_of(settings).scaling
        ]
        fill = "their regression on the confounds" if settings.adjusted_for else "the mean"
        yield (
            f"Table columns were {scaled}, with any categories coded as indicators and any "
            f"missing values replaced by {fill}, using each outer fold's training subjects only."
        )
    if len(settings.features) > 1:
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


def _preprocessing(settings: CrossValidationSettings, cite: Bibliography) -> Iterator[str]:
    if settings.spline:
        yield (
            f"The effects of {joined(settings.spline)} were modelled by cubic splines with knots "
            "at quantiles."
        )
    yield from _steps(settings, cite)


def _steps(settings: Settings, cite: Bibliography) -> Iterator[str]:
    recorded = plain(settings)
    for step in STEPS:
        yield from step.methods_text(recorded, cite)


def _saved_model(
    result: Result, view: TargetText[Any, Any], settings: ValidationSettings, cite: Bibliography
) -> Iterator[str]:
    cohort, details = result.cohort, method_of(settings).describe_saved(settings, cite)
    yield (
        f"We used svmclass {settings.version} to apply a saved {method_of(settings).noun} "
        f"({details}), trained on {training_size(settings)}, to "
        f"{cohort_size(cohort)}. It used {features_in_words(settings)}, "
        f"{view.trained_with(settings)}."
    )
    changed = settings.adapted_to or settings.recalibrations
    yield (
        f"{'Except as follows, nothing' if changed else 'Nothing'} was refitted: the "
        f"preprocessing, the model and its {'threshold' if settings.trained_classes else 'tuning'} "
        "were those of training."
    )
    for one in settings.recalibrations or ():
        folds = f" Their figures come from a {INNER_FOLDS}-fold cross-validation of that step."
        yield (
            f"{whose_risks(one)} were recalibrated by a logistic regression on their log odds, "
            f"{recalibration_in_words(one)}.{folds * one.cross_validated}"
        )
    yield from _steps(settings, cite)
    yield from adaptation_methods(settings)
    if settings.explained:
        yield (
            "Each result was split into its features' terms, as weight times distance from the "
            "training mean."
            if settings.kernel == "linear"
            else "Each result was set against that with one predictor at a time averaged over the "
            f"{DONORS} training subjects nearest in the others."
        )
    if adjusted := settings.adjusted_for:
        yield f"The effects of {joined(adjusted)} were removed by the training set's regression."
    if result.model:
        yield f"Performance was measured on the {view.labelled} with a known label."


def _gaps(result: Result) -> Iterator[str]:
    if result.analysis.averaged_gaps:
        yield (
            "Where a scored subject lacked predictors, the results were averaged over the "
            f"values of the {DONORS} training subjects nearest in the others."
        )


def _folds(result: Result, settings: CrossValidationSettings) -> Iterator[str]:
    stratified = "stratified " if settings.cv.folds else ""
    yield (
        f"Performance was estimated by an outer {stratified}{scheme_name(settings)}, with all "
        "tuning inside the training folds and the held-out scores pooled "
        f"(random seed {settings.seed})."
    )
    if settings.cv.folds and not result.cohort.names:
        yield "The strata were quantiles of the target."
    if settings.balanced_over:
        yield f"The folds were balanced over {settings.balanced_over} as well."
    if group := settings.group:
        yield f"Observations with the same {group} were left out together, in the inner loops too."
    if settings.cv.repeats > 1:
        yield "Results were averaged over the repeats, and intervals count each subject once."


def _permutations(result: Result, settings: CrossValidationSettings) -> Iterator[str]:
    if not (count := settings.permutations):
        return
    within = f" within levels of {settings.permute_within}" if settings.permute_within else ""
    yield (
        f"To test against chance, the whole nested procedure was repeated on "
        f"{counted(count, 'random permutation')} of the labels{within}; one-sided p-values are "
        f"(1 + the number that did at least as well) / {count + 1:,}."
    )
    if settings.harmonise and settings.cv.folds:
        yield "The permutations kept the real labels' folds, and so their harmonisation."
        if not result.cohort.names:
            yield "Each one's error was taken in proportion to that of its own training means."
    if settings.group:
        mixed = " and with others of their size" * result.outcome_type.trades_mixed_groups
        yield f"Groups with one label were permuted whole, and the rest within themselves{mixed}."


def _matching(result: Result, view: TargetText[Any, Any], cite: Bibliography) -> Iterator[str]:
    if not (result.confound_adjusted and result.analysis.matched_for):
        return
    figure, given = view.confound_adjusted_methods(joined(result.analysis.matched_for), cite)
    yield figure
    if result.cross_validation and result.cross_validation.less_expected:
        yield (
            "For this, each held-out score was first reduced by what a regression of its fold's "
            "inner-loop scores on the confounds predicted, since a model that reads a confound "
            "leans away from whoever is held out."
        )
    is_tested = result.permutation and result.permutation.beyond_confounds is not None
    if is_tested and result.confound_adjusted.is_defined:
        yield (
            "It was tested by repeating the whole nested procedure on as many permutations of the "
            f"labels given {given} ({cite('berrett2020', 'spisak2022')})."
        )
