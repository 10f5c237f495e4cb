"""What a report says about a binary target."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

from typing_extensions import override

from svmclass.io.names import find_name
from svmclass.options.spelling import option
from svmclass.references import Bibliography
from svmclass.report.blocks import Block, ReportTable, TextBlock
from svmclass.report.measure import Measure
from svmclass.report.wording import (
    format_number,
    format_p,
    percent,
    percent_in_prose,
    percent_range,
    with_interval,
)
from svmclass.stats.metrics.calibration import Calibration
from svmclass.stats.metrics.intervals import ALPHA
from svmclass.targets import classification_text as shared
from svmclass.targets.binary.journal import risk_tables
from svmclass.targets.binary.result import BinaryCohort, BinaryResult
from svmclass.targets.binary.risk_text import (
    clinical_findings,
    follow_up_methods,
    risk_methods,
    what_positive_means,
)
from svmclass.targets.binary.tables import calibration_table, selection_table, size_tables
from svmclass.targets.classification_text import ACCURACY, BALANCED_ACCURACY, ClassificationText
from svmclass.targets.comparison import Comparison
from svmclass.targets.outputs import Outputs
from svmclass.targets.settings import ValidationSettings
from svmclass.targets.tables import JournalRow, estimate_cells, results_table, subgroup_row
from svmclass.targets.text_terms import Contrast, TargetMeasures, TargetWords
from svmclass.targets.wording import (
    adjustment_sentence,
    class_with_size,
    cohort_size,
    features_in_words,
    model_in_words,
    opening_sentence,
    row_noun,
    studied_subjects,
)
from svmclass.words import joined, quoted

_AUC = Measure("auc", "AUC", ".2f")
_SENSITIVITY = Measure("sensitivity", "sensitivity")
_SPECIFICITY = Measure("specificity", "specificity")


class BinaryText(ClassificationText[BinaryCohort, BinaryResult]):
    """The report's measures, words and sections for a positive and a negative class."""

    @property
    @override
    def measures(self) -> TargetMeasures:
        return TargetMeasures(
            in_results=(ACCURACY, _SENSITIVITY, _SPECIFICITY, BALANCED_ACCURACY, _AUC),
            in_strata=(_SENSITIVITY, _SPECIFICITY, _AUC),
            plotted=(_SENSITIVITY, _SPECIFICITY),
            tested=(BALANCED_ACCURACY, _AUC),
            compared=(_AUC, BALANCED_ACCURACY, _SENSITIVITY, _SPECIFICITY),
            against_baselines=_AUC,
            ranking=_AUC,
            confound_adjusted=shared.MATCHED_AUC,
            chance=0.5,
        )

    @property
    @override
    def words(self) -> TargetWords:
        cohort = self.cohort
        counts = f"{cohort.positives:,} positive and {cohort.negatives:,} negative"
        return TargetWords(
            title=f"{cohort.positive} against {cohort.negative}",
            opening=_opening(cohort, class_with_size(cohort, 1), class_with_size(cohort, 0)),
            unlabelled_opening=_opening(cohort, quoted(cohort.positive), quoted(cohort.negative)),
            aim=_aim(cohort),
            labelled=f"{counts} {row_noun(cohort)}s",
            why_untestable=_why_untestable(cohort),
            flow_rows=list(_flow_rows(cohort)),
            check_lines=list(_check_lines(cohort)),
            stratum_counts={"Positive": "positives", "Negative": "negatives"},
            contrasts=[Contrast.towards(cohort.positive)],
            site_difference=shared.SITE_DIFFERENCE,
            within_site_measures=shared.WITHIN_SITE_MEASURES,
            confound_adjusted_meaning=(
                "The matched AUC, {estimate}, counts only the pairs of a positive and a negative "
                "subject who are alike in the confounds. A score that held nothing but the "
                "confounds would get 0.5, however well they separate the classes."
            ),
            permuted_given=shared.PERMUTED_GIVEN,
            needed_to_compare="labelled subjects of both classes",
            defining_options=f"{option('label')} and {option('positive')}",
            comparison_distribution=shared.COMPARISON_DISTRIBUTION,
        )

    @override
    def headline(self, result: BinaryResult) -> str:
        settings = result.analysis
        trained_to = ""
        if isinstance(settings, ValidationSettings):
            trained_positive = settings.trained_classes[1]
            if trained_positive != self.cohort.positive:
                trained_to = f"find {quoted(trained_positive)}"
        model = model_in_words(settings, self.method(settings).noun, trained_to)
        if isinstance(settings, ValidationSettings) and result.model is None:
            scored = cohort_size(self.cohort)
            return f"{model} called {settings.predicted_positive:,} of {scored} positive."
        return f"{model} had {_performance_in_words(result)}."

    @override
    def baseline_clauses(self, result: BinaryResult) -> Iterator[str]:
        yield from super().baseline_clauses(result)
        if confounds := [f"{name} alone" for name in _confounds_as_good_as_model(result)]:
            yield f"the AUC of {joined(confounds)}, not adjusted for, was at least as high"

    @override
    def findings(self, result: BinaryResult) -> Iterator[str]:
        return clinical_findings(result)

    @override
    def results_tables(self, result: BinaryResult) -> Iterator[ReportTable]:
        confounds = result.confounds or {}
        rows = {f"{name} alone*": confound.alone for name, confound in confounds.items()}
        notes = _result_notes(result, self.method(result.analysis).noun)
        yield results_table(self, result, notes, rows)

    @override
    def prediction_columns(self, outputs: Outputs[BinaryResult]) -> dict[str, Sequence[str]]:
        scores = outputs.column("score")[0]
        columns: dict[str, Sequence[str]] = {
            "Called": [outputs.model_classes[int(score > 0)] for score in scores],
            "Score": [format_number(score, "+.3f") for score in scores],
        }
        if "probability" in outputs.predictions:
            columns["Risk %"] = [f"{100 * risk:.1f}" for risk in outputs.column("probability")[0]]
        return columns

    @override
    def journal_tables(self, result: BinaryResult) -> dict[str, list[JournalRow]]:
        subgroups = [
            {
                **subgroup_row(self, name, stratum),
                "mean_risk": stratum.mean_risk,
                **estimate_cells("observed_over_expected", stratum.observed_over_expected),
            }
            for name, confound in (result.confounds or {}).items()
            for stratum in confound.strata
        ]
        return {**risk_tables(result), "subgroups": subgroups}

    @override
    def sections(self, outputs: Outputs[BinaryResult]) -> Mapping[str, Iterable[Block]]:
        from svmclass.targets.binary.sections import blocks_by_section  # which loads Matplotlib

        return blocks_by_section(outputs)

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
    def confound_paragraph(self, name: str, confound: Any, is_adjusted: bool) -> str:
        return (
            f"On its own, {name} separates this cohort's classes with an AUC of "
            f"{_AUC.cell(confound.alone)}, against {confound.shuffled_auc:.2f} for shuffled labels "
            f"(p = {format_p(confound.p)}). {adjustment_sentence(is_adjusted)} "
            f"Its {confound.statistic} with the score is "
            f"{format_number(confound.within_positives, '.2f')} among positive subjects and "
            f"{format_number(confound.within_negatives, '.2f')} among negative ones."
        )

    @override
    def comparison_blocks(
        self, comparison: Comparison, predictions: dict[str, list[str]]
    ) -> Iterable[Block]:
        from svmclass.targets.binary.sections import comparison_picture  # which loads Matplotlib

        return [comparison_picture(comparison, predictions)]

    @override
    def saved_model_methods(self, settings: ValidationSettings) -> str:
        positive = quoted(settings.trained_classes[1])
        return f"It used {features_in_words(settings)}, with {positive} as the positive class."

    @override
    def model_methods(self, result: BinaryResult, cite: Bibliography) -> Iterator[str]:
        return follow_up_methods(result, cite)

    @override
    def evaluation_methods(self, result: BinaryResult, cite: Bibliography) -> Iterator[str]:
        if result.model and result.model.leave_pair_out_auc:
            yield (
                "Because a pooled AUC can be biased, we also give the leave-pair-out AUC "
                f"({cite('airola2011')}), from decision values summed over all candidate settings."
            )
        yield from shared.baseline_methods(result)
        if "unranked_ensemble" in (result.baselines or ()):
            yield "The same ensemble on all the columns, without ranking, was a further baseline."
        if result.confounds:
            confounds = joined(f"{name} alone" for name in result.confounds)
            yield (
                f"We also described, without cross-validation, how well {confounds} separated the "
                "classes."
            )
        yield from shared.interval_methods(result, "sensitivity and specificity", cite)
        yield from risk_methods(result, cite)


def _opening(cohort: BinaryCohort, positive: str, negative: str) -> str:
    """Return the verdict's first sentence, given the words that name each class."""
    statement = f"positive class is {positive} and the negative class is {negative}"
    return opening_sentence(cohort, statement)


def _aim(cohort: BinaryCohort) -> str:
    """Return the study's aim for the methods text, with the size of each class."""
    censored = f"; {cohort.censored:,} were censored earlier" if cohort.censored else ""
    return (
        f"classify {studied_subjects(cohort)} as {quoted(cohort.positive)} (the positive class, "
        f"n = {cohort.positives:,}) or {quoted(cohort.negative)} "
        f"(n = {cohort.negatives:,}{censored})"
    )


def _why_untestable(cohort: BinaryCohort) -> str:
    """Return a clause on which measures are lost, supposing that one class has no subjects."""
    if cohort.positives:
        return "With no negative subjects, specificity and AUC cannot be estimated"
    return "With no positive subjects, sensitivity and AUC cannot be estimated"


def _flow_rows(cohort: BinaryCohort) -> Iterator[tuple[str, int]]:
    """Yield a heading and a count for each class, and for any subjects who were censored."""
    yield f"Positive: {cohort.positive}", cohort.positives
    yield f"Negative: {cohort.negative}", cohort.negatives
    if cohort.censored:
        yield "Censored before the horizon", cohort.censored


def _check_lines(cohort: BinaryCohort) -> Iterator[str]:
    """Yield the lines that ``svmclass check`` prints on the two classes and any follow-up."""
    yield f"Positive: {cohort.positives} with {cohort.positive}"
    yield f"Negative: {cohort.negatives} with {cohort.negative}"
    if follow_up := cohort.follow_up:
        risk = percent_in_prose(follow_up.kaplan_meier)
        yield f"Censored before the horizon: {follow_up.censored}"
        yield f"{follow_up.estimator} risk by the horizon: {risk}"


def _performance_in_words(result: BinaryResult) -> str:
    """Return the model's sensitivity, specificity and AUC as a phrase, omitting any undefined."""
    phrases: list[str] = []
    for measure in (_SENSITIVITY, _SPECIFICITY):
        rate = measure.of(result.model)
        if rate.is_defined:
            label = "" if phrases else "95% CI "  # only the first interval says what it is
            phrases.append(f"a {measure.noun} of {rate.value:.1%} ({label}{percent_range(rate)})")
    if _AUC.of(result.model).is_defined:
        phrases.append(f"an AUC of {_AUC.cell(result.model)}")
    return joined(phrases)


def _confounds_as_good_as_model(result: BinaryResult) -> list[str]:
    """Return the unadjusted confounds whose own AUC is significant, and at least the model's."""
    # If the model's AUC is within the sites that were left out, it owes nothing to their column.
    site_column = ""
    if result.cross_validation and result.pooled:
        site_column = result.cross_validation.cv.column or ""
    return [
        name
        for name, confound in (result.confounds or {}).items()
        if name not in result.analysis.adjusted_for
        and not find_name(name, [site_column])
        and confound.p <= ALPHA
        and confound.alone.auc.value >= _AUC.of(result.model).value
    ]


def _result_notes(result: BinaryResult, method_noun: str) -> Iterator[str]:
    """Yield the binary target's sentences for the note under the main table of results."""
    model = result.model
    cohort = result.cohort
    assert model is not None
    if model.leave_pair_out_auc:
        yield f"Leave-pair-out AUC: {with_interval(model.leave_pair_out_auc, '.2f')}."
    yield from shared.svm_notes(result)
    if cohort.is_testable:
        prevalence = cohort.positives / sum(cohort.sizes)
        if cohort.censored and cohort.follow_up:
            prevalence = cohort.follow_up.kaplan_meier.value
        yield (
            f"The {method_noun}'s positive predictive value, in %, is {percent(model.ppv)}, and "
            f"its negative one {percent(model.npv)}; both hold only at this cohort's prevalence, "
            f"{prevalence:.1%}."
        )
    if result.confounds:
        chance = joined(
            f"{confound.shuffled_auc:.2f} for {name}" for name, confound in result.confounds.items()
        )
        yield f"*Not cross-validated, so shuffled labels give a mean AUC of {chance}."
        if cohort.censored:
            yield "Those rows are unweighted, and of the subjects whose outcome is known."
    yield from shared.baseline_notes(result)
