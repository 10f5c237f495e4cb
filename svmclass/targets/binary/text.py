"""Two classes."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

from typing_extensions import override

from svmclass.io.names import find_name
from svmclass.references import Bibliography
from svmclass.report.blocks import Block, TextBlock
from svmclass.report.measure import Measure
from svmclass.report.wording import number, p_value, percent, percent_in_prose, with_interval
from svmclass.stats.confounds import Stratum
from svmclass.stats.metrics.calibration import Calibration
from svmclass.stats.metrics.intervals import ALPHA, Estimate
from svmclass.targets.binary.journal import risk_tables
from svmclass.targets.binary.result import BinaryCohort, BinaryResult
from svmclass.targets.binary.risk_text import follow_up_methods, risk_methods
from svmclass.targets.binary.risk_verdict import clinical_findings, what_positive_means
from svmclass.targets.binary.tables import calibration_table, selection_table, size_tables
from svmclass.targets.classification_text import ACCURACY, BALANCED, ClassificationText
from svmclass.targets.comparison import Comparison
from svmclass.targets.outputs import Outputs
from svmclass.targets.settings import ValidationSettings
from svmclass.targets.text import Contrast, estimate_cells
from svmclass.targets.wording import class_size, cohort_size
from svmclass.words import joined, quoted

_AUC = Measure("auc", "AUC", ".2f")
_RATES = Measure("sensitivity", "sensitivity"), Measure("specificity", "specificity")


class BinaryText(ClassificationText[BinaryCohort, BinaryResult]):
    """One is positive."""

    needs, options = "labelled subjects of both classes", "--label and --positive"
    measures, brief = (ACCURACY, *_RATES, BALANCED, _AUC), (ACCURACY, *_RATES, _AUC)
    in_strata, drawn, tested = (*_RATES, _AUC), _RATES, (BALANCED, _AUC)
    compared, lead, chance = (_AUC, BALANCED, *_RATES), _AUC, (_AUC, 0.5)
    confound_adjusted, averaged = (
        Measure("matched_auc", "matched AUC", ".2f"),
        "sensitivity and specificity",
    )

    @override
    def _who(self, with_counts: bool) -> str:
        positive, negative = (
            quoted(self.cohort.names[code]) + f" ({class_size(self.cohort, code)})" * with_counts
            for code in (1, 0)
        )
        return f"positive class is {positive} and the negative class is {negative}"

    @property
    @override
    def title(self) -> str:
        """The positive class first."""
        return f"{self.cohort.positive} against {self.cohort.negative}"

    @override
    def aim(self, subjects: str) -> str:
        """With the classes' sizes."""
        cohort = self.cohort
        censored = f"; {cohort.censored:,} were censored earlier" if cohort.censored else ""
        return (
            f"classify {subjects} as {quoted(cohort.positive)} (the positive class, "
            f"n = {cohort.positives:,}) or {quoted(cohort.negative)} "
            f"(n = {cohort.negatives:,}{censored})"
        )

    @override
    def counts(self) -> list[tuple[str, int]]:
        """Of each class, and of any who were censored."""
        sides = self.cohort.subsets.items()
        rows = [(f"{side.capitalize()}: {name}", size) for side, (name, size) in sides]
        if self.cohort.censored:
            rows.append(("Censored before the horizon", self.cohort.censored))
        return rows

    @override
    def setting(self) -> str:
        """Both, with their sizes."""
        return " ".join(f"{name} ({size})." for name, size in self.counts())

    @override
    def checked(self) -> Iterator[str]:
        """And any follow-up."""
        for side, (name, size) in self.cohort.subsets.items():
            yield f"{side.capitalize()}: {size} with {name}"
        if follow_up := self.cohort.follow_up:
            risk = percent_in_prose(follow_up.kaplan_meier)
            yield f"Censored before the horizon: {follow_up.censored}"
            yield f"{follow_up.estimator} risk by the horizon: {risk}"

    @override
    def contrasts(self) -> list[Contrast]:
        """Towards the positive class."""
        return [Contrast.towards(self.cohort.positive)]

    @override
    def stratum_counts(self, stratum: Stratum) -> dict[str, int | None]:
        """Of each class."""
        return {"Positive": stratum.positives, "Negative": stratum.negatives}

    @override
    def figures(self, result: BinaryResult) -> list[str]:
        """Those of the two rates and the AUC that are defined."""
        rates = [(one.noun, one.of(result.model)) for one in _RATES]
        figures = [
            f"a {name} of {rate.value:.1%} ({'' if position else '95% CI '}"
            f"{100 * rate.low:.1f}\N{EN DASH}{rate.high:.1%})"
            for position, (name, rate) in enumerate(item for item in rates if item[1].is_defined)
        ]
        auc = _AUC.of(result.model)
        return [*figures, f"an AUC of {with_interval(auc, '.2f')}"] if auc.is_defined else figures

    @override
    def calls(self, settings: ValidationSettings) -> str:
        """How many are positive."""
        return f"{settings.predicted_positive} predicted positive ({settings.trained_classes[1]})"

    @override
    def called(self, settings: ValidationSettings) -> str:
        """Of how many."""
        scored = cohort_size(self.cohort)
        return f"called {settings.predicted_positive:,} of {scored} positive"

    @override
    def trained_for(self, settings: ValidationSettings) -> str:
        """Its own positive class."""
        outcome = settings.trained_classes[1]
        return f" to find {quoted(outcome)}" * (outcome != self.cohort.positive)

    @override
    def trained_with(self, settings: ValidationSettings) -> str:
        """The same."""
        return f"with {quoted(settings.trained_classes[1])} as the positive class"

    @property
    @override
    def labelled(self) -> str:
        """By class."""
        cohort = self.cohort
        return f"{cohort.positives:,} positive and {cohort.negatives:,} negative {self.unit}s"

    @override
    def untestable(self) -> str:
        """One class is absent."""
        absent, lost = (
            ("negative", "specificity") if self.cohort.positives else ("positive", "sensitivity")
        )
        return f"With no {absent} subjects, {lost} and AUC cannot be estimated"

    @override
    def doubts(self, result: BinaryResult) -> Iterator[str]:
        """A confound that does as well alone."""
        left_out = (
            result.cross_validation.cv.column if result.cross_validation and result.pooled else None
        )
        if rivals := [
            f"{name} alone"
            for name, confound in (result.confounds or {}).items()
            if name not in result.analysis.adjusted_for
            and not find_name(name, [left_out or ""])
            and confound.p <= ALPHA
            and confound.alone.auc.value >= _AUC.of(result.model).value
        ]:
            yield f"the AUC of {joined(rivals)}, not adjusted for, was at least as high"

    @override
    def confound_adjusted_meaning(self, estimate: Estimate) -> str:
        """The matched AUC."""
        return (
            f"The matched AUC, {with_interval(estimate, '.2f')}, counts only the pairs of a "
            "positive and a negative subject who are alike in the confounds. A score that held "
            "nothing but the confounds would get 0.5, however well they separate the classes."
        )

    @override
    def confound(self, name: str, found: Any, adjusted: bool) -> str:
        """Its own AUC, and how the score follows it in each class."""
        return (
            f"On its own, {name} separates this cohort's classes with an AUC of "
            f"{_AUC.cell(found.alone)}, against {found.shuffled_auc:.2f} for shuffled labels "
            f"(p = {p_value(found.p)}). It was {'' if adjusted else 'not '}regressed out of the "
            f"features. Its {found.statistic} with the score is "
            f"{number(found.within_positives, '.2f')} among positive subjects and "
            f"{number(found.within_negatives, '.2f')} among negative ones."
        )

    @override
    def findings(self, result: BinaryResult) -> Iterator[str]:
        """On the operating point, follow-up and calibration."""
        return clinical_findings(result)

    @override
    def other_rows(self, result: BinaryResult) -> dict[str, Any]:
        """Each confound alone."""
        return {f"{key} alone*": found.alone for key, found in (result.confounds or {}).items()}

    @override
    def notes(self, result: BinaryResult) -> Iterator[str]:
        """With the predictive values."""
        yield from self.evidence(result)
        yield from super().notes(result)
        if (model := result.model) and self.cohort.is_testable:
            prevalence = self.cohort.positives / sum(self.cohort.sizes)
            if self.cohort.censored and self.cohort.follow_up:
                prevalence = self.cohort.follow_up.kaplan_meier.value
            yield (
                f"The {self.method(result.analysis).noun}'s positive predictive value, in %, is "
                f"{percent(model.ppv)}, and its negative one {percent(model.npv)}; both hold only "
                f"at this cohort's prevalence, {prevalence:.1%}."
            )

    @override
    def rival_notes(self, result: BinaryResult) -> Iterator[str]:
        """Of the confounds' rows too."""
        if confounds := result.confounds:
            chance = joined(f"{one.shuffled_auc:.2f} for {name}" for name, one in confounds.items())
            yield f"*Not cross-validated, so shuffled labels give a mean AUC of {chance}."
            if self.cohort.censored:
                yield "Those rows are unweighted, and of the subjects whose outcome is known."
        yield from super().rival_notes(result)

    @override
    def evidence(self, result: BinaryResult) -> Iterator[str]:
        """The leave-pair-out AUC."""
        if result.model and (pairs := result.model.leave_pair_out_auc):
            yield f"Leave-pair-out AUC: {with_interval(pairs, '.2f')}."

    @override
    def summary(self, result: BinaryResult) -> Iterator[TextBlock]:
        if isinstance(result.model, Calibration) and result.cohort.is_testable:
            yield what_positive_means(result)
            yield calibration_table(result.model)
        if result.features and result.cross_validation and result.cross_validation.selection:
            selected = [row for row in result.features if row.selected]
            yield selection_table(selected, result.cross_validation.keep or ())
        if result.size_study:
            yield from size_tables(result.size_study)

    @override
    def each_subject(self, outputs: Outputs[BinaryResult]) -> dict[str, Sequence[str]]:
        """The call, the score and any risk."""
        scores = outputs.column("score")[0]
        columns: dict[str, Sequence[str]] = {
            "Called": [outputs.calls[int(score > 0)] for score in scores],
            "Score": [number(score, "+.3f") for score in scores],
        }
        if "probability" in outputs.predictions:
            columns["Risk %"] = [f"{100 * risk:.1f}" for risk in outputs.column("probability")[0]]
        return columns

    @override
    def sections(self, outputs: Outputs[BinaryResult]) -> Mapping[str, Iterable[Block]]:
        from svmclass.targets.binary.sections import blocks_of  # which loads Matplotlib

        return blocks_of(outputs)

    @override
    def comparison_blocks(
        self, comparison: Comparison, predictions: dict[str, list[str]]
    ) -> Iterable[Block]:
        from svmclass.targets.binary.sections import compared

        return compared(comparison, predictions)

    @override
    def journal_tables(self, result: BinaryResult) -> dict[str, list[dict[str, Any]]]:
        return risk_tables(result)

    @override
    def stratum_row(self, stratum: Stratum) -> dict[str, Any]:
        figures = super().stratum_row(stratum)
        del figures["subjects"]
        return {
            "positives": stratum.positives,
            "negatives": stratum.negatives,
            **figures,
            "mean_risk": stratum.mean_risk,
            **estimate_cells("observed_over_expected", stratum.observed_over_expected),
        }

    @override
    def model_methods(self, result: BinaryResult, cite: Bibliography) -> Iterator[str]:
        """Any horizon."""
        return follow_up_methods(result, cite)

    @override
    def baseline_methods(self, result: BinaryResult, cite: Bibliography) -> Iterator[str]:
        """With the unranked ensemble, and the confounds alone."""
        if result.model and result.model.leave_pair_out_auc:
            yield (
                f"Because a pooled AUC can be biased, we also give the leave-pair-out AUC ({cite('airola2011')}"
                "), from decision values summed over all candidate settings."
            )
        yield from super().baseline_methods(result, cite)
        if "unranked_ensemble" in (result.baselines or ()):
            yield "The same ensemble on all the columns, without ranking, was a further baseline."
        if confounds := result.confounds:
            yield (
                f"We also described, without cross-validation, how well "
                f"{joined(f'{name} alone' for name in confounds)} separated the classes."
            )

    @override
    def figure_methods(self, result: BinaryResult, cite: Bibliography) -> Iterator[str]:
        """With those of the risks."""
        yield from super().figure_methods(result, cite)
        yield from risk_methods(result, cite)
