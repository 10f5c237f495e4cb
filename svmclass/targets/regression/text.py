"""A continuous target."""

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

from typing_extensions import override

from svmclass.references import Bibliography
from svmclass.report.blocks import Block
from svmclass.report.measure import Measure
from svmclass.report.wording import number, with_interval
from svmclass.stats.metrics.intervals import Estimate
from svmclass.svm.preprocessing.coding import TABLE_SOURCE
from svmclass.targets.comparison import Comparison
from svmclass.targets.method import Method
from svmclass.targets.outputs import Outputs
from svmclass.targets.regression.result import RegressionCohort, RegressionResult
from svmclass.targets.settings import ValidationSettings
from svmclass.targets.text import CROSS_VALIDATED_VARIANCE, GROUPED_VARIANCE, Contrast, TargetText
from svmclass.targets.wording import cause_below_chance
from svmclass.words import counted, joined, quoted

_R2, _CORRELATION = (
    Measure("r2", "R\N{SUPERSCRIPT TWO}", ".2f", None),
    Measure("correlation", "correlation", ".2f", (-1, 1)),
)


def precision_for(scale: float) -> str:
    """Enough decimals for three figures of it."""
    decimals = 2 - math.floor(math.log10(scale)) if scale > 0 else 2
    return f".{max(decimals, 0)}f" if decimals <= 6 else ".2e"


class RegressionText(TargetText[RegressionCohort, RegressionResult]):
    """Errors and gaps are in its own units."""

    needs, options = "subjects with four or more true values that vary", "--target"
    site_loss = "mean value"
    within_sites = f"{_R2.noun} and the correlation"
    chance, confound_adjusted = (
        (_CORRELATION, 0.0),
        Measure("partial_correlation", "partial correlation", ".2f", (-1, 1)),
    )

    def __init__(self, cohort: RegressionCohort, methods: Sequence[type[Method[Any, Any]]]) -> None:
        super().__init__(cohort, methods)
        self.form = precision_for(cohort.sd / 2 if cohort.sd > 0 else abs(cohort.mean) / 10)
        self.lead, rmse = (
            Measure("mae", "MAE", self.form, None),
            Measure("rmse", "RMSE", self.form, None),
        )
        self.gap = Measure("mean_corrected_gap", "mean corrected gap", self.form, None)
        self.measures = self.brief = self.compared = (self.lead, rmse, _R2, _CORRELATION)
        self.tested, self.drawn = (self.lead, _CORRELATION), (self.lead, self.gap)
        self.in_strata = (
            self.lead,
            _CORRELATION,
            Measure("mean_gap", "mean gap", self.form, None),
            self.gap,
        )

    @property
    def _spread(self) -> str:
        cohort = self.cohort
        mean, sd = (number(figure, self.form) for figure in (cohort.mean, cohort.sd))
        return f"mean {mean}, SD {sd}, from {cohort.lowest:.4g} to {cohort.highest:.4g}"

    @override
    def _who(self, with_counts: bool) -> str:
        known = f" ({counted(self.cohort.known, self.unit)}; {self._spread})"
        return f"target is {quoted(self.cohort.target)}{known * with_counts}"

    @property
    @override
    def title(self) -> str:
        """Its name."""
        return self.cohort.target

    @override
    def aim(self, subjects: str) -> str:
        """With its spread."""
        return f"predict {quoted(self.cohort.target)} ({self._spread}) in {subjects}"

    @override
    def counts(self) -> list[tuple[str, int]]:
        """Of those who have it, unless all do."""
        known = self.cohort.known
        return [(f"With {self.cohort.target}", known)] * (known < self.cohort.subjects)

    @override
    def setting(self) -> str:
        """With its spread."""
        return f"Target: {self.cohort.target} ({self.cohort.known}; {self._spread})."

    @override
    def contrasts(self) -> list[Contrast]:
        """Towards high values."""
        name = quoted(self.cohort.target)
        return [
            Contrast(
                f"higher with a higher {name}",
                f"with a higher predicted {name}",
                f"raise the predicted {name}",
                output="prediction",
            )
        ]

    @override
    def figures(self, result: RegressionResult) -> list[str]:
        """The error, and any R squared and correlation."""
        error = self.lead.cell(result.model).replace("(", "(95% CI ")
        more = {f"an {_R2.noun}": _R2, "a correlation": _CORRELATION}
        return [
            f"a mean absolute error (MAE) of {error}",
            *(
                f"{name} of {measure.cell(result.model)}"
                for name, measure in more.items()
                if self.cohort.is_testable and measure.of(result.model).is_defined
            ),
        ]

    @override
    def calls(self, settings: ValidationSettings) -> str:
        """Their mean."""
        return f"their mean predicted {settings.trained_target} is {settings.mean_predicted:.4g}"

    @override
    def trained_for(self, settings: ValidationSettings) -> str:
        """Its own target."""
        target = settings.trained_target or ""
        return f" to predict {quoted(target)}" * (target.casefold() != self.title.casefold())

    @override
    def trained_with(self, settings: ValidationSettings) -> str:
        """The same."""
        return f"to predict {quoted(settings.trained_target or '')}"

    @override
    def untestable(self) -> str:
        """Too few values, or all alike."""
        lack = "true values that do not vary" if self.cohort.known > 3 else "so few true values"
        return f"With {lack}, the correlation cannot be estimated"

    @override
    def below_chance(self, result: RegressionResult, noun: str) -> str:
        """By its correlation."""
        return (
            f"The {noun}'s correlation, {_CORRELATION.cell(result.model)}, "
            f"{cause_below_chance(result.analysis)}. Do not reverse its predictions."
        )

    @override
    def confound_adjusted_finding(self, names: str, estimate: Estimate) -> str:
        """The partial correlation."""
        if not estimate.is_defined:
            return f"Nothing is left of the target, or of the predictions, given {names}"
        return f"Given {names}, the partial correlation was {with_interval(estimate, '.2f')}"

    @override
    def confound_adjusted_meaning(self, estimate: Estimate) -> str:
        """The partial correlation."""
        return (
            f"The partial correlation, {with_interval(estimate, '.2f')}, is between what the "
            "confounds leave of the predictions and of the target. Predictions that held nothing "
            "but the confounds would get 0, however well those follow the target."
        )

    @override
    def findings(self, result: RegressionResult) -> Iterator[str]:
        """What adjustment costs, and the gap of new subjects."""
        settings, model = result.analysis, result.model
        if others := [name for name in settings.adjusted_for if name != settings.harmonise]:
            yield (
                f"The fitted effect of {joined(others)} was removed from the features, so the "
                "errors include whatever of the target follows it."
            )
        if result.cross_validation or not (model and model.mean_corrected_gap):
            return
        yield (
            f"The mean gap, predicted less true, is {self.lead.signed(model.mean_gap)}. Corrected "
            "for the predictions' pull to the mean, it is "
            f"{self.gap.signed(model.mean_corrected_gap)}. Another scanner or pipeline shifts it "
            "too, so set it beside that of controls who "
            "were scanned alike and did not train the model."
        )

    @override
    def rival_notes(self, result: RegressionResult) -> Iterator[str]:
        """What the figures are."""
        against = (
            "each site's mean" if result.pooled else "the constant, which is the training mean"
        )
        yield (
            f"MAE and RMSE are in the units of {self.cohort.target}. {_R2.noun} is against "
            f"{against}."
        )

    @override
    def notes(self, result: RegressionResult) -> Iterator[str]:
        """Why the correlation is not quite that of the figure."""
        if result.cross_validation:
            yield (
                "The correlation is of the column score: each fold's predictions, centred and "
                "scaled by its own training subjects."
            )

    @override
    def each_subject(self, outputs: Outputs[RegressionResult]) -> dict[str, Sequence[str]]:
        """The prediction and any gaps."""
        form = self.form if self.cohort.known else ".4g"
        names = {"truth": "True", "predicted": "Predicted", "gap": "Gap"}
        return {
            name: [number(value, form) for value in outputs.column(key)[0]]
            for key, name in (names | {"corrected_gap": "Corrected gap"}).items()
            if key in outputs.predictions
        }

    @override
    def sections(self, outputs: Outputs[RegressionResult]) -> Mapping[str, Iterable[Block]]:
        from svmclass.targets.regression.sections import blocks_of  # which loads Matplotlib

        return blocks_of(outputs)

    @override
    def comparison_blocks(
        self, comparison: Comparison, predictions: dict[str, list[str]]
    ) -> Iterable[Block]:
        from svmclass.targets.regression.sections import compared

        return compared(comparison, predictions, self)

    @override
    def model_methods(self, result: RegressionResult, cite: Bibliography) -> Iterator[str]:
        """The gap's correction."""
        if result.model:
            yield (
                "The gap is the predicted value less the true one. It was corrected by removing "
                f"its linear regression on the true value ({cite('beheshti2019')}), fitted on the "
                "training subjects' inner held-out predictions. Corrected values entered no "
                "measure of accuracy."
            )

    @override
    def baseline_methods(self, result: RegressionResult, cite: Bibliography) -> Iterator[str]:
        """The constant, the image mean and linear regression."""
        keys, rivals = list(result.baselines or ()), ["the training mean"]
        if any(key.startswith("mean") for key in keys):
            rivals.append("a linear regression on each image's mean value")
        if "linear_regression" in keys:
            columns = counted(result.analysis.features[TABLE_SOURCE], "table column")
            rivals.append(f"a linear regression on the {columns}, standardised")
        if len(rivals) == 1:
            yield "The training mean was the baseline."
            return
        adjusted = " adjusted," if result.analysis.adjusted_for else ""
        yield (
            f"As baselines we used {joined(rivals)}, on the same outer folds,{adjusted} with a "
            "ridge penalty of 1."
        )

    @override
    def figure_methods(self, result: RegressionResult, cite: Bibliography) -> Iterator[str]:
        """The errors, R squared and the correlation."""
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
        """Centring on each site."""
        return (
            f"For {_R2.noun} and the correlation, the predictions and the true values were each "
            f"centred within the levels of {column}; for the errors they were not. Intervals for "
            "differences in MAE were widened to cover those with each level as one observation."
        )

    @override
    def confound_adjusted_methods(self, names: str, cite: Bibliography) -> Iterator[str]:
        """The partial correlation."""
        yield (
            f"The partial correlation was taken after regressing {names} out of the predictions "
            "and the target, with splines chosen by Akaike's criterion."
        )
        yield "that regression, with normal errors, and any categories"

    @override
    def comparison_methods(self, cite: Bibliography) -> Iterator[str]:
        """A paired test."""
        yield (
            "The difference in mean absolute error (MAE) was tested with the variance of the "
            "subjects' paired differences."
        )
        yield "Student's distribution"
