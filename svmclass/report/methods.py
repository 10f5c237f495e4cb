"""The methods, in words for a paper, from the settings that the run recorded."""

from collections.abc import Iterable, Iterator

from svmclass.io.space import TABLE_SOURCE
from svmclass.report.results import Metrics, design_name, model_name
from svmclass.selection.ranking import LEAST_FREQUENCY, SUBSETS
from svmclass.selection.rethreshold import DEFAULT_CS, DEFAULT_GAMMAS, MOST_SUBJECTS_REBUILT
from svmclass.selection.subsets import INNER_FOLDS
from svmclass.words import counted, joined, quoted

_CRITERIA = {
    "balance": "minimised the difference between sensitivity and specificity",
    "youden": "maximised the sum of sensitivity and specificity (Youden's index)",
}


def methods_text(metrics: Metrics, has_pattern: bool, has_p_maps: bool) -> list[str]:
    """Paragraphs: the data and the model, then the evaluation."""
    analysis = metrics["analysis"]
    if analysis["cv"] is None:
        model = [*_saved_model(metrics)]
    else:
        method = _rethreshold if analysis["method"] == "rethreshold" else _ensemble
        model = [*_data(metrics), *method(analysis), *_adjustment(analysis)]
    evaluation = [*_folds(metrics), *_baselines(metrics), *_intervals(metrics), *_risks(metrics)]
    evaluation += [*_permutations(analysis), *_maps(has_pattern, has_p_maps)]
    return [" ".join(sentences) for sentences in (model, evaluation) if sentences]


def _values(values: Iterable[float]) -> str:
    return joined(f"{value:g}" for value in values)


def _image_sources(analysis: Metrics) -> dict[str, int]:
    return {name: count for name, count in analysis["features"].items() if name != TABLE_SOURCE}


def _features(analysis: Metrics) -> str:
    images, surfaces = _image_sources(analysis), analysis["freesurfer"]
    measures = surfaces["measures"] if surfaces else ()
    parts = [
        f"{name} at {count:,} vertices of {surfaces['template']}"
        if name in measures
        else counted(count, "image value") + (f" ({name})" if len(images) > 1 else "")
        for name, count in images.items()
    ]
    if columns := analysis["features"].get(TABLE_SOURCE):
        parts.append(counted(columns, "table column"))
    return joined(parts)


def _data(metrics: Metrics) -> Iterator[str]:
    cohort, analysis = metrics["cohort"], metrics["analysis"]
    yield (
        f"We used svmclass {analysis['version']} to classify {cohort['subjects']:,} "
        f"{'simulated ' if cohort['simulated'] else ''}subjects as {quoted(cohort['positive'])} "
        f"(the positive class, n = {cohort['positives']:,}) or {quoted(cohort['negative'])} "
        f"(n = {cohort['negatives']:,}) from {_features(analysis)}."
    )
    if (surfaces := analysis["freesurfer"]) and not cohort["simulated"]:
        fwhm = surfaces["fwhm"]
        smoothing = f"smoothed at {fwhm:g} mm FWHM" if fwhm else "not smoothed"
        own = set(analysis["routes"]) - {"qcache"}
        made = "; those not already prepared by recon-all -qcache were prepared by svmclass"
        yield f"FreeSurfer's surface maps were {smoothing}{made if own else ''}."
    if analysis["intensity"]:
        yield "Each image was divided by its mean within the mask."
    if TABLE_SOURCE in analysis["features"]:
        scaled = "standardised" if analysis["method"] == "rethreshold" else "scaled to [0, 1]"
        fill = "their regression on the confounds" if analysis["adjusted_for"] else "the mean"
        yield (
            f"Table columns were {scaled}, with any categories coded as indicators and any "
            f"missing values replaced by {fill}, using each outer fold's training subjects only."
        )
    if len(analysis["features"]) > 1:
        yield (
            "The sources' linear kernels were summed, each divided by its mean diagonal after "
            "centring, rounded to a power of two."
        )


def _rethreshold(analysis: Metrics) -> Iterator[str]:
    rbf = analysis["kernel"] == "rbf"
    yield (
        f"The classifier was a support vector machine (SVM) with a "
        f"{'Gaussian (RBF)' if rbf else 'linear'} kernel, re-thresholded for unbalanced classes "
        "(Ridgway et al.)."
    )
    inner = f"leave-one-{'group-' if analysis['group'] else ''}out cross-validation"
    if analysis["inner_cv"] != "loo":
        inner = (
            f"{INNER_FOLDS}-fold cross-validation ({inner} in training sets of up to "
            f"{MOST_SUBJECTS_REBUILT} subjects)"
        )
    yield (
        f"Within each training set, an inner {inner} gave the threshold that "
        f"{_CRITERIA[analysis['criterion']]}."
    )
    yield _candidates(
        "The cost C", analysis["C"], DEFAULT_CS, "the mean diagonal of the centred kernel"
    )
    if rbf:
        scale = "the median squared distance between subjects"
        yield _candidates("The kernel's gamma", analysis["gamma"], DEFAULT_GAMMAS, scale)
    yield (
        "Unlike in the original method, each model's decision values were centred on their mean "
        "over its own training subjects before thresholding, because the SVM's bias term reveals "
        "the class of a left-out subject. For comparison, a plain SVM kept its own threshold and "
        "was tuned for inner accuracy."
    )
    if analysis["group"]:
        yield (
            "Wherever groups differed in size and their members were measurably alike, that mean "
            "weighted each group by its effective size."
        )


def _candidates(name: str, given: list[float] | None, usual: Iterable[float], scale: str) -> str:
    if given and len(set(given)) == 1:
        return f"{name} was fixed at {given[0]:g}."
    among = (
        _values(sorted(set(given)))
        if given
        else f"{_values(usual)}, each divided by {scale} (rounded to a power of two)"
    )
    return f"{name} was chosen by inner balanced accuracy from {among}."


def _ensemble(analysis: Metrics) -> Iterator[str]:
    yield (
        "The classifier was an ensemble of support vector machines (SVMs) with Gaussian kernels "
        f"(Schiller et al., 2009). It had {counted(analysis['members'], 'member')}, each trained "
        "on all of the smaller class and an equally large random sample of the other."
    )
    if analysis["selection"]:
        kept = f", besides {joined(analysis['keep'])} (always kept)," if analysis["keep"] else ""
        yield (
            f"Within each training set, forward selection by {INNER_FOLDS}-fold AUC picked up to "
            f"{counted(analysis['features_per_subset'], 'column')}{kept} on each of {SUBSETS} "
            f"balanced subsets, and columns picked on at least {LEAST_FREQUENCY:.0%} of them "
            "(failing that, the one picked most often) were used."
        )
    else:
        yield "There was no feature selection."
    widths = "kernel widths (one for each feature)"
    if analysis["widths"] == 1 and not analysis["selection"]:
        widths = "single kernel width"
    yield (
        f"Each member's cost C and {widths} were tuned by minimising the span estimate "
        "of its leave-one-out error (Chapelle et al., 2002), and its decision values were centred "
        "on their mean over its own training subjects and divided by the standard deviation of "
        "its held-out values."
    )
    yield (
        "A sigmoid (Platt, 1999; Lin et al., 2007) turned each member's decision value into a "
        f"probability. It was fitted on the whole training set, using {INNER_FOLDS}-fold values "
        "for the member's own subjects, so that it reflects the training prevalence, and was held "
        "flat if its slope came out reversed. The predicted risk was the mean of these "
        "probabilities. Classes and the AUC came from the score: the members' mean decision value "
        f"less the threshold that {_CRITERIA[analysis['criterion']]} on the same inner values, "
        "after giving subjects outside a member the mean of their class inside it."
    )


def _adjustment(analysis: Metrics) -> Iterator[str]:
    if not analysis["adjusted_for"]:
        return
    refitted = (
        "every outer and inner model"
        if analysis["method"] == "rethreshold"
        else "every member and each of its inner models"
    )
    once = ", and once per training set for feature selection" if analysis.get("selection") else ""
    yield (
        f"The linear effects of {joined(analysis['adjusted_for'])} were regressed out of the "
        f"features, with the regression refitted on the training subjects of {refitted}{once}."
    )


def _saved_model(metrics: Metrics) -> Iterator[str]:
    cohort, analysis = metrics["cohort"], metrics["analysis"]
    kernel = "linear" if analysis["kernel"] == "linear" else "Gaussian"
    details = (
        f"{kernel} kernel; Ridgway et al."
        if analysis["method"] == "rethreshold"
        else f"{counted(analysis['members'], 'member')}; Schiller et al., 2009"
    )
    yield (
        f"We used svmclass {analysis['version']} to apply a saved {model_name(analysis)} "
        f"({details}), trained on {counted(analysis['trained_on'], 'subject')}, to "
        f"{counted(cohort['subjects'], 'subject')}. It used {_features(analysis)}, with "
        f"{quoted(analysis['trained_classes'][1])} as the positive class. Nothing was refitted: "
        "the preprocessing, the model and its threshold were those of training."
    )
    if adjusted := analysis["adjusted_for"]:
        yield f"The effects of {joined(adjusted)} were removed by the training set's regression."
    if "model" in metrics:
        yield (
            f"Performance was measured on the {cohort['positives']:,} positive and "
            f"{cohort['negatives']:,} negative subjects with a known label."
        )


def _folds(metrics: Metrics) -> Iterator[str]:
    analysis = metrics["analysis"]
    if (cv := analysis["cv"]) is None:
        return
    stratified = "stratified " if cv[0].isdigit() else ""
    yield (
        f"Performance was estimated by an outer {stratified}{design_name(analysis)}, with all "
        "tuning inside the training folds and the held-out scores pooled "
        f"(random seed {analysis['seed']})."
    )
    if group := analysis["group"]:
        yield f"Subjects with the same {group} were left out together, in the inner loops too."
    if stratified and int(cv.partition("x")[2] or 1) > 1:
        yield "Results were averaged over the repeats, and intervals count each subject once."
    if "leave_pair_out_auc" in metrics["model"]:
        yield (
            "Because a pooled AUC can be biased, we also give the leave-pair-out AUC (Airola et "
            "al., 2011), from decision values summed over all candidate settings."
        )


def _baselines(metrics: Metrics) -> Iterator[str]:
    keys = list(metrics.get("baselines", {}))
    rivals = ["each image's mean value"] if any(key.startswith("mean") for key in keys) else []
    if "logistic_regression" in keys:
        rivals.append(
            "L2-penalised logistic regression (C = 1) on all the table columns, standardised"
            if metrics["analysis"]["features"][TABLE_SOURCE] > 1
            else "the table column itself (by logistic regression if it has several categories)"
        )
    if rivals:
        adjusted = "adjusted, " if metrics["analysis"]["adjusted_for"] else ""
        yield (
            f"As a baseline we used {joined(rivals)}, on the same outer folds, {adjusted}centred "
            f"and re-thresholded by an inner {INNER_FOLDS}-fold cross-validation."
        )
    if confounds := metrics.get("confounds"):
        yield (
            f"We also described, without cross-validation, how well "
            f"{joined(f'{name} alone' for name in confounds)} separated the classes."
        )


def _intervals(metrics: Metrics) -> Iterator[str]:
    if "model" not in metrics:
        return
    yield "Proportions have exact 95% confidence intervals (Clopper and Pearson, 1934)."
    if metrics["model"]["auc"]["value"] is not None:
        paired = ", and untransformed for paired differences" if metrics.get("baselines") else ""
        yield (
            "That of balanced accuracy combines those of sensitivity and specificity (after "
            "Newcombe, 1998). Intervals for the area under the ROC curve (AUC) use DeLong's "
            f"variance (DeLong et al., 1988) on the logit scale{paired}."
        )
    if metrics["model"]["auc"]["value"] in (0, 1):
        yield "That variance being zero, the AUC has an exact interval on the smaller class's size."
    if metrics["cohort"]["groups"]:
        yield "Intervals were widened where needed to cover a bootstrap over whole groups."
    if metrics["analysis"]["cv"] is not None:
        yield (
            "The intervals ignore that the folds' models share training subjects, so they can be "
            "too narrow, and were not used to test against chance."
        )


def _risks(metrics: Metrics) -> Iterator[str]:
    cohort = metrics["cohort"]
    if "risk_bins" in metrics and cohort["positives"] and cohort["negatives"]:
        yield (
            "Predicted risks were assessed by the Brier score, the calibration slope and "
            f"intercept, observed rates in {len(metrics['risk_bins']['platt'])} bins of "
            "near-equal size, and a decision curve (Vickers and Elkin, 2006)."
        )


def _permutations(analysis: Metrics) -> Iterator[str]:
    if not (count := analysis.get("permutations")):
        return
    within = f" within levels of {analysis['permute_within']}" if analysis["permute_within"] else ""
    yield (
        f"To test against chance, the whole nested procedure was repeated on "
        f"{counted(count, 'random permutation')} of the labels{within}; one-sided p-values are "
        f"(1 + the number that did at least as well) / {count + 1:,}."
    )
    if analysis["group"]:
        yield "Groups with one label were permuted whole, and groups with both within themselves."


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
