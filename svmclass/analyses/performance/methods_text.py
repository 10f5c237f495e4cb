"""The methods text for a paper on the model and its evaluation, from a run's recorded settings."""

from collections.abc import Iterator
from typing import Any

from svmclass.analyses.adapt.text import adaptation_methods
from svmclass.analyses.inputs.text import selection_methods
from svmclass.analyses.performance.added_value import added_value_methods
from svmclass.data.sources.subjects_dir import QCACHE
from svmclass.data.sources.subregions import subregions_in
from svmclass.data.spaces.tangent import FISHER_Z, SHRINKAGE
from svmclass.io.result_files import plain
from svmclass.references import Bibliography
from svmclass.svm.fitting.subsets import INNER_FOLDS
from svmclass.svm.kernels.donors import DONORS
from svmclass.svm.kernels.mixtures import LEADING_SHARE
from svmclass.svm.preprocessing.coding import TABLE_SOURCE
from svmclass.svm.preprocessing.registry import STEPS
from svmclass.targets.binary.risk_text import recalibration_in_words, whose_risks
from svmclass.targets.registry import method_of, text_of
from svmclass.targets.result import Result
from svmclass.targets.schemes import scheme_name
from svmclass.targets.settings import CrossValidationSettings, Settings, ValidationSettings
from svmclass.targets.text import TargetText
from svmclass.targets.wording import cohort_size, features_in_words, training_size
from svmclass.words import counted, joined, listed

_SCALINGS = {"standard": "standardised", "range": "scaled to [0, 1]"}
_PIPELINE_MEASURES = {
    "thickness": "Cortical thickness",
    "gm": "Grey matter",
    "alff": "The amplitude of low-frequency fluctuations",
    "reho": "Regional homogeneity",
    "cbf": "Cerebral blood flow",
    "connectivity": "Connectivity",
}

# By the kind of geometry: what the images are called, and how they are smoothed.
_SMOOTHINGS = {
    "volume": ("Volumes", ""),
    "surface": (
        "Surface maps",
        ", by heat diffusion along the mesh, leaving out vertices without data",
    ),
    "grayordinates": (
        "Dense CIFTI maps",
        ", by heat diffusion along any cortical mesh and within each structure of voxels, leaving "
        "out grayordinates without data",
    ),
}


def performance_methods(result: Result, cite: Bibliography) -> list[str]:
    """Return the methods text's paragraphs on any filters, the model, and any evaluation."""
    text = text_of(result.cohort)
    parts = (selection_methods(result), _model(result, text, cite), _evaluation(result, text, cite))
    paragraphs = map(" ".join, parts)
    return [paragraph for paragraph in paragraphs if paragraph]


def _model(result: Result, text: TargetText[Any, Any], cite: Bibliography) -> Iterator[str]:
    """Yield the sentences on the data and on the model, whether it was trained here or saved."""
    settings = result.analysis
    if isinstance(settings, ValidationSettings):
        yield from _saved_model(result, text, settings, cite)
    else:
        yield from _training(result, text, settings, cite)
    yield from text.model_methods(result, cite)
    if settings.averaged_gaps:
        yield (
            "Where a scored subject lacked predictors, the results were averaged over the "
            f"values of the {DONORS} training subjects nearest in the others."
        )


def _evaluation(result: Result, text: TargetText[Any, Any], cite: Bibliography) -> Iterator[str]:
    """Yield the sentences on the folds, the measures of performance, and their tests."""
    settings = result.cross_validation
    if settings:
        yield from _folds(result, settings)
    if result.model:
        yield from added_value_methods(result)
        yield from text.evaluation_methods(result, cite)
    if settings:
        yield from _permutations(result, settings)
    if column := result.compared_within:
        yield text.within_site_methods(column)
    yield from _confound_adjusted(result, text, cite)


def _training(
    result: Result,
    text: TargetText[Any, Any],
    settings: CrossValidationSettings,
    cite: Bibliography,
) -> Iterator[str]:
    """Yield the sentences on a cross-validation's aim, features, preprocessing and method."""
    method = method_of(settings)
    yield (
        f"We used svmclass {settings.version} to {text.words.aim} from "
        f"{features_in_words(settings)}."
    )
    yield from _images(settings, result.cohort.simulated)
    yield from _tangent_space(settings, cite)
    yield from _rates_of_change(settings)
    if TABLE_SOURCE in settings.features:
        fill = "their regression on the confounds" if settings.adjusted_for else "the mean"
        yield (
            f"Table columns were {_SCALINGS[method.scaling]}, with any categories coded as "
            f"indicators and any missing values replaced by {fill}, using each outer fold's "
            "training subjects only."
        )
    if len(settings.features) > 1:
        yield (
            "The sources' linear kernels were summed, each divided by its mean diagonal after "
            "centring, rounded to a power of two."
        )
    if result.mixtures:
        yield (
            "Their weights in that sum were further candidates of the inner loop: all equal, "
            f"{LEADING_SHARE:.0%} on one source, or all on one."
        )
    if settings.spline:
        yield (
            f"The effects of {joined(settings.spline)} were modelled by cubic splines with knots "
            "at quantiles."
        )
    yield from _steps(settings, cite)
    yield from method.describe(settings, cite)


def _images(settings: CrossValidationSettings, is_simulated: bool) -> Iterator[str]:
    """Yield the sentences on how any images were masked, filled in, scaled and smoothed."""
    yield from _pipelines(settings)
    freesurfer = settings.freesurfer
    for measure in freesurfer.measures if freesurfer else ():
        if subregions := subregions_in(measure):
            structure, version = subregions
            yield f"The volumes of the {structure.parts} were FreeSurfer's ({version})."
    if freesurfer and freesurfer.sources.keys() & settings.features.keys() and not is_simulated:
        widths = joined(f"{width:g}" for width in freesurfer.widths)
        smoothing = f"smoothed at {widths} mm FWHM" if any(freesurfer.widths) else "not smoothed"
        prepared = ""
        if any(one.measure in freesurfer.measures for one in settings.derivatives or ()):
            prepared = (
                f" by svmclass, which first resampled them to {freesurfer.template} through each "
                "subject's registered sphere"
            )
        elif set(settings.routes) - {QCACHE}:
            prepared = "; those not already prepared by recon-all -qcache were prepared by svmclass"
        yield f"FreeSurfer's surface maps were {smoothing}{prepared}."
    if settings.masked:
        which = f" of {joined(settings.masked)}" if len(settings.features) > 1 else ""
        yield f"The features{which} were restricted to a mask, which was the same in every fold."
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
        yield from _smoothing(settings.smooth, settings)
    if settings.intensity:
        yield "Each image was divided by its mean within the mask."


def _pipelines(settings: Settings) -> Iterator[str]:
    """Yield a sentence on each measure of a pipeline's, with its version and which files."""
    for one in settings.derivatives or ():
        entities = [f"{key}-{value}" for key, value in one.entities.items() if key != "format"]
        which = f" ({', '.join(entities)})" if entities else ""
        yield f"{_PIPELINE_MEASURES[one.measure]} was taken from {joined(one.made_by)}{which}."


def _smoothing(fwhm: float, settings: Settings) -> Iterator[str]:
    """Yield a sentence on each kind of image that was smoothed by a Gaussian of this width."""
    kernel = f"a Gaussian kernel of {fwhm:g} mm FWHM"
    if settings.smoothed is None:  # in the results of a release that smoothed only volumes
        yield f"Volumes were smoothed with {kernel}."
        return
    for kind, (images, manner) in _SMOOTHINGS.items():
        if sources := [name for name, its_kind in settings.smoothed.items() if its_kind == kind]:
            names = f" ({joined(sources)})" if len(settings.features) > 1 else ""
            yield f"{images}{names} were smoothed with {kernel}{manner}."


def _tangent_space(settings: Settings, cite: Bibliography) -> Iterator[str]:
    """Yield the sentence on any matrices that were taken to tangent space."""
    if not settings.tangent:
        return
    which = f" of {joined(settings.tangent)}" if len(settings.features) > 1 else ""
    from_z = ", converted from Fisher's z," if FISHER_Z in settings.tangent.values() else ""
    if isinstance(settings, ValidationSettings):
        reference = "the training cohort's mean"
    else:
        reference = "the whole cohort's mean, found without the labels"
    yield (
        f"The correlation matrices{which}{from_z} were projected to tangent space "
        f"({cite('varoquaux2010')}): each was shrunk {SHRINKAGE:.0%} towards the identity, "
        f"whitened by {reference}, and replaced by its matrix logarithm."
    )


def _rates_of_change(settings: Settings) -> Iterator[str]:
    """Yield the sentences on how any visits became each person's rates of change."""
    change = settings.change
    if change is None:
        return
    yield (
        f"Each person's visits were reduced to each feature's least-squares slope over "
        f"{change.over}, and people with one visit were left out."
    )
    if change.fixed_columns:
        yield f"The first visit's value was used instead for {listed(change.fixed_columns, 10)}."
    if change.label_visit == "last":
        yield "The outcome was that of the last visit, and any confounds those of the first."
    else:
        yield "The outcome and any confounds were those of the first visit."


def _steps(settings: Settings, cite: Bibliography) -> Iterator[str]:
    """Yield the sentences that each step of preprocessing, such as harmonising, has on itself."""
    recorded = plain(settings)
    for step in STEPS:
        yield from step.methods_text(recorded, cite)


def _saved_model(
    result: Result, text: TargetText[Any, Any], settings: ValidationSettings, cite: Bibliography
) -> Iterator[str]:
    """Yield the sentences on a saved model, on any changes to it, and on how it was applied."""
    method = method_of(settings)
    yield (
        f"We used svmclass {settings.version} to apply a saved {method.noun} "
        f"({method.describe_saved(settings, cite)}), trained on {training_size(settings)}, to "
        f"{cohort_size(result.cohort)}."
    )
    yield text.saved_model_methods(settings)
    yield from _pipelines(settings)
    yield from _tangent_space(settings, cite)
    yield from _rates_of_change(settings)
    is_changed = settings.adapted_to or settings.recalibrations
    nothing = "Except as follows, nothing" if is_changed else "Nothing"
    tuning = "threshold" if settings.trained_classes else "tuning"
    yield (
        f"{nothing} was refitted: the preprocessing, the model and its {tuning} were those of "
        "training."
    )
    for recalibration in settings.recalibrations or ():
        yield (
            f"{whose_risks(recalibration)} were recalibrated by a logistic regression on their log "
            f"odds, {recalibration_in_words(recalibration)}."
        )
        if recalibration.cross_validated:
            yield f"Their figures come from a {INNER_FOLDS}-fold cross-validation of that step."
    yield from _steps(settings, cite)
    yield from adaptation_methods(settings)
    if settings.explained:
        yield _explanation(settings)
    if confounds := settings.adjusted_for:
        yield f"The effects of {joined(confounds)} were removed by the training set's regression."
    if result.model:
        yield f"Performance was measured on the {text.words.labelled} with a known label."


def _explanation(settings: ValidationSettings) -> str:
    """Return the sentence on how each new subject's result was attributed to the features."""
    if settings.kernel == "linear":
        return (
            "Each result was split into its features' terms, as weight times distance from the "
            "training mean."
        )
    return (
        "Each result was set against that with one predictor at a time averaged over the "
        f"{DONORS} training subjects nearest in the others."
    )


def _folds(result: Result, settings: CrossValidationSettings) -> Iterator[str]:
    """Yield the sentences on the outer cross-validation."""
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
    """Yield the sentences on the permutation test against chance, if one was run."""
    count = settings.permutations
    if not count:
        return
    within = f" within levels of {settings.permute_within}" if settings.permute_within else ""
    yield (
        "To test against chance, the whole nested procedure was repeated on "
        f"{counted(count, 'random permutation')} of the labels{within}; one-sided p-values are "
        f"(1 + the number that did at least as well) / {count + 1:,}."
    )
    if settings.harmonise and settings.cv.folds:
        yield "The permutations kept the real labels' folds, and so their harmonisation."
        if not result.cohort.names:
            yield "Each one's error was taken in proportion to that of its own training means."
    if settings.group:
        traded = " and with others of their size" if result.outcome_type.trades_mixed_groups else ""
        yield f"Groups with one label were permuted whole, and the rest within themselves{traded}."


def _confound_adjusted(
    result: Result, text: TargetText[Any, Any], cite: Bibliography
) -> Iterator[str]:
    """Yield the sentences on how any confound-adjusted measure was computed and tested."""
    if not (result.confound_adjusted and result.analysis.matched_for):
        return
    yield text.confound_adjusted_methods(joined(result.analysis.matched_for))
    if result.cross_validation and result.cross_validation.less_expected:
        yield (
            "For this, each held-out score was first reduced by what a regression of its fold's "
            "inner-loop scores on the confounds predicted, since a model that reads a confound "
            "leans away from whoever is held out."
        )
    is_tested = result.permutation and result.permutation.get("beyond_confounds") is not None
    if is_tested and result.confound_adjusted.is_defined:
        yield (
            "It was tested by repeating the whole nested procedure on as many permutations of the "
            f"labels given {text.words.permuted_given} ({cite('berrett2020', 'spisak2022')})."
        )
