"""What a report says about a regression target."""

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence

from typing_extensions import override

from svmclass.options.spelling import option
from svmclass.references import Bibliography
from svmclass.report.blocks import Block, ReportTable
from svmclass.report.measure import Measure
from svmclass.report.wording import format_number, with_interval
from svmclass.stats.metrics.intervals import Estimate
from svmclass.targets.comparison import Comparison
from svmclass.targets.outputs import Outputs
from svmclass.targets.regression.result import RegressionCohort, RegressionResult
from svmclass.targets.settings import ValidationSettings
from svmclass.targets.tables import results_table
from svmclass.targets.text import TargetText
from svmclass.targets.text_terms import Contrast, TargetMeasures, TargetWords
from svmclass.targets.wording import (
    CROSS_VALIDATED_VARIANCE,
    GROUPED_VARIANCE,
    baseline_columns,
    cause_below_chance,
    cohort_size,
    features_in_words,
    model_in_words,
    opening_sentence,
    row_noun,
    studied_subjects,
)
from svmclass.words import counted, joined, quoted

_R2 = Measure("r2", "R\N{SUPERSCRIPT TWO}", ".2f", None)
_CORRELATION = Measure("correlation", "correlation", ".2f", (-1, 1))
_PARTIAL_CORRELATION = Measure("partial_correlation", "partial correlation", ".2f", (-1, 1))
_PREDICTION_HEADINGS = {
    "truth": "True",
    "predicted": "Predicted",
    "gap": "Gap",
    "corrected_gap": "Corrected gap",
}


class RegressionText(TargetText[RegressionCohort, RegressionResult]):
    """The report's measures, words and sections for a continuous target, such as age."""

    @property
    @override
    def measures(self) -> TargetMeasures:
        spec = _spec_for_units(self.cohort)
        mae = Measure("mae", "MAE", spec, None)
        rmse = Measure("rmse", "RMSE", spec, None)
        gap = Measure("mean_gap", "mean gap", spec, None)
        corrected_gap = Measure("mean_corrected_gap", "mean corrected gap", spec, None)
        return TargetMeasures(
            in_results=(mae, rmse, _R2, _CORRELATION),
            in_strata=(mae, _CORRELATION, gap, corrected_gap),
            plotted=(mae, corrected_gap),
            tested=(mae, _CORRELATION),
            compared=(mae, rmse, _R2, _CORRELATION),
            against_baselines=mae,
            ranking=_CORRELATION,
            confound_adjusted=_PARTIAL_CORRELATION,
            chance=0.0,
        )

    @property
    @override
    def words(self) -> TargetWords:
        cohort = self.cohort
        name = quoted(cohort.target)
        spread = _spread_in_words(cohort)
        labelled = counted(cohort.known, row_noun(cohort))
        lack = "true values that do not vary" if cohort.known > 3 else "so few true values"
        flow_rows = []
        if cohort.known < cohort.subjects:
            flow_rows.append((f"With {cohort.target}", cohort.known))
        contrast = Contrast(
            higher=f"higher with a higher {name}",
            scored=f"with a higher predicted {name}",
            favour=f"raise the predicted {name}",
            output="prediction",
        )
        return TargetWords(
            title=cohort.target,
            opening=opening_sentence(cohort, f"target is {name} ({labelled}; {spread})"),
            unlabelled_opening=opening_sentence(cohort, f"target is {name}"),
            aim=f"predict {name} ({spread}) in {studied_subjects(cohort)}",
            labelled=labelled,
            why_untestable=f"With {lack}, the correlation cannot be estimated",
            flow_rows=flow_rows,
            check_lines=[f"Target: {cohort.target} ({cohort.known}; {spread})"],
            stratum_counts={f"{row_noun(cohort).capitalize()}s": "subjects"},
            contrasts=[contrast],
            site_difference="mean value",
            within_site_measures=f"{_R2.noun} and the correlation",
            confound_adjusted_meaning=(
                "The partial correlation, {estimate}, is between what the confounds leave of the "
                "predictions and of the target. Predictions that held nothing but the confounds "
                "would get 0, however well those follow the target."
            ),
            permuted_given="that regression, with normal errors, and any categories",
            needed_to_compare="subjects with four or more true values that vary",
            defining_options=option("target"),
            comparison_distribution="Student's distribution",
        )

    @override
    def headline(self, result: RegressionResult) -> str:
        settings = result.analysis
        trained_to = ""
        if isinstance(settings, ValidationSettings):
            trained_target = settings.trained_target or ""
            if trained_target.casefold() != self.cohort.target.casefold():
                trained_to = f"predict {quoted(trained_target)}"
        model = model_in_words(settings, self.method(settings).noun, trained_to)
        if isinstance(settings, ValidationSettings) and result.model is None:
            return (
                f"{model} scored {cohort_size(self.cohort)}: their mean predicted "
                f"{settings.trained_target} is {settings.mean_predicted:.4g}."
            )
        return f"{model} had {_performance_in_words(result)}."

    @override
    def confound_adjusted_clause(self, confounds: str, estimate: Estimate) -> str:
        if not estimate.is_defined:
            return f"Nothing is left of the target, or of the predictions, given {confounds}"
        return f"Given {confounds}, the partial correlation was {with_interval(estimate, '.2f')}"

    @override
    def findings(self, result: RegressionResult) -> Iterator[str]:
        settings = result.analysis
        if confounds := [name for name in settings.adjusted_for if name != settings.harmonise]:
            yield (
                f"The fitted effect of {joined(confounds)} was removed from the features, so the "
                "errors include whatever of the target follows it."
            )
        model = result.model
        if not result.cross_validation and model and model.mean_corrected_gap:
            spec = f"+{_spec_for_units(self.cohort)}"
            yield (
                f"The mean gap, predicted less true, is {with_interval(model.mean_gap, spec)}. "
                "Corrected for the predictions' pull to the mean, it is "
                f"{with_interval(model.mean_corrected_gap, spec)}. Another scanner or pipeline "
                "shifts it too, so set it beside that of controls who were scanned alike and did "
                "not train the model."
            )

    @override
    def below_chance_warning(self, result: RegressionResult) -> str:
        model = self.method(result.analysis).noun
        return (
            f"The {model}'s correlation, {_CORRELATION.cell(result.model)}, "
            f"{cause_below_chance(result.analysis)}. Do not reverse its predictions."
        )

    @override
    def results_tables(self, result: RegressionResult) -> Iterator[ReportTable]:
        yield results_table(self, result, _result_notes(result))

    @override
    def prediction_columns(self, outputs: Outputs[RegressionResult]) -> dict[str, Sequence[str]]:
        spec = _spec_for_units(self.cohort) if self.cohort.known else ".4g"
        return {
            heading: [format_number(value, spec) for value in outputs.column(column)[0]]
            for column, heading in _PREDICTION_HEADINGS.items()
            if column in outputs.predictions
        }

    @override
    def sections(self, outputs: Outputs[RegressionResult]) -> Mapping[str, Iterable[Block]]:
        from svmclass.targets.regression.sections import result_pictures  # which loads Matplotlib

        return {"Results": result_pictures(outputs)}

    @override
    def comparison_blocks(
        self, comparison: Comparison, predictions: dict[str, list[str]]
    ) -> Iterable[Block]:
        from svmclass.targets.regression.sections import comparison_picture  # loads Matplotlib

        return [comparison_picture(comparison, predictions, self)]

    @override
    def saved_model_methods(self, settings: ValidationSettings) -> str:
        target = quoted(settings.trained_target or "")
        return f"It used {features_in_words(settings)}, to predict {target}."

    @override
    def model_methods(self, result: RegressionResult, cite: Bibliography) -> Iterator[str]:
        if result.model:
            yield (
                "The gap is the predicted value less the true one. It was corrected by removing "
                f"its linear regression on the true value ({cite('beheshti2019')}), fitted on the "
                "training subjects' inner held-out predictions. Corrected values entered no "
                "measure of accuracy."
            )

    @override
    def evaluation_methods(self, result: RegressionResult, cite: Bibliography) -> Iterator[str]:
        yield _baseline_methods(result)
        yield (
            "We give the mean absolute error (MAE), the root mean square error (RMSE), "
            f"{_R2.noun} against predicting the training mean, and Pearson's correlation."
        )
        if result.cross_validation:
            yield (
                "For the correlation, each fold's predictions were centred on its training "
                "subjects and divided by the root mean square of its centred inner predictions, "
                "since pooled predictions correlate negatively on noise."
            )
        yield (
            "Their 95% confidence intervals are Student's, by the delta method: on the log scale "
            f"for the errors and for 1 \N{MINUS SIGN} {_R2.noun}, and on Fisher's for the "
            "correlation."
        )
        if self.cohort.groups:
            yield GROUPED_VARIANCE
        if result.cross_validation:
            yield CROSS_VALIDATED_VARIANCE
        else:
            yield "That of the mean corrected gap includes the error of the training set's line."

    @override
    def within_site_methods(self, column: str) -> str:
        return (
            f"For {_R2.noun} and the correlation, the predictions and the true values were each "
            f"centred within the levels of {column}; for the errors they were not. Intervals for "
            "differences in MAE were widened to cover those with each level as one observation."
        )

    @override
    def confound_adjusted_methods(self, confounds: str) -> str:
        return (
            f"The partial correlation was taken after regressing {confounds} out of the "
            "predictions and the target, with splines chosen by Akaike's criterion."
        )

    @override
    def comparison_methods(self, cite: Bibliography) -> str:
        return (
            "The difference in mean absolute error (MAE) was tested with the variance of the "
            "subjects' paired differences."
        )


def _spec_for_units(cohort: RegressionCohort) -> str:
    """Return a format, such as ".2f", for errors and gaps in the target's own units.

    It shows three significant figures of half the target's SD or, if the target does not vary, of
    a tenth of its mean.
    """
    scale = cohort.sd / 2 if cohort.sd > 0 else abs(cohort.mean) / 10
    decimals = 2 - math.floor(math.log10(scale)) if scale > 0 else 2
    return f".{max(decimals, 0)}f" if decimals <= 6 else ".2e"


def _spread_in_words(cohort: RegressionCohort) -> str:
    """Return the target's distribution as a phrase, as in "mean 70.12, SD 8.50, from 55 to 85"."""
    spec = _spec_for_units(cohort)
    mean = format_number(cohort.mean, spec)
    sd = format_number(cohort.sd, spec)
    return f"mean {mean}, SD {sd}, from {cohort.lowest:.4g} to {cohort.highest:.4g}"


def _performance_in_words(result: RegressionResult) -> str:
    """Return the model's MAE as a phrase, with its R squared and correlation where defined."""
    assert result.model is not None
    mae = with_interval(result.model.mae, _spec_for_units(result.cohort), label="95% CI ")
    phrases = [f"a mean absolute error (MAE) of {mae}"]
    if result.cohort.is_testable:
        for article, measure in (("an", _R2), ("a", _CORRELATION)):
            if measure.of(result.model).is_defined:
                phrases.append(f"{article} {measure.noun} of {measure.cell(result.model)}")
    return joined(phrases)


def _result_notes(result: RegressionResult) -> Iterator[str]:
    """Yield the sentences under the main table of results that say what its measures are."""
    if result.cross_validation:
        # This is why the correlation is not quite that of the plotted predictions.
        yield (
            "The correlation is of the column score: each fold's predictions, centred and "
            "scaled by its own training subjects."
        )
    reference = "each site's mean" if result.pooled else "the constant, which is the training mean"
    yield (
        f"MAE and RMSE are in the units of {result.cohort.target}. {_R2.noun} is against "
        f"{reference}."
    )


def _baseline_methods(result: RegressionResult) -> str:
    """Return the methods text on the baselines: the training mean, and any linear regressions."""
    keys = list(result.baselines or ())
    baselines = ["the training mean"]
    if any(key.startswith("mean") for key in keys):
        baselines.append("a linear regression on each image's mean value")
    if "linear_regression" in keys:
        columns = counted(*baseline_columns(result))
        baselines.append(f"a linear regression on the {columns}, standardised")
    if len(baselines) == 1:
        return "The training mean was the baseline."
    adjusted = " adjusted," if result.analysis.adjusted_for else ""
    return (
        f"As baselines we used {joined(baselines)}, on the same outer folds,{adjusted} with a "
        "ridge penalty of 1."
    )
