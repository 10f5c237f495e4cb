"""What a report says about a multiclass target."""

from collections.abc import Iterable, Iterator, Mapping, Sequence

from typing_extensions import override

from svmclass.io.file_names import pair_folder
from svmclass.options.spelling import option
from svmclass.references import Bibliography
from svmclass.report.blocks import Block, ReportTable
from svmclass.report.measure import Measure
from svmclass.report.wording import capitalised, percent, percent_range, with_interval
from svmclass.stats.metrics.multiclass import MulticlassMetrics, pair_names
from svmclass.svm.fitting.voting import pairs_of
from svmclass.targets import classification_text as shared
from svmclass.targets.classification_text import ACCURACY, BALANCED_ACCURACY, ClassificationText
from svmclass.targets.multiclass.result import MulticlassCohort, MulticlassResult
from svmclass.targets.outputs import Outputs
from svmclass.targets.settings import ValidationSettings
from svmclass.targets.tables import results_table
from svmclass.targets.text_terms import Contrast, TargetMeasures, TargetWords
from svmclass.targets.wording import (
    baseline_noun,
    class_with_size,
    cohort_size,
    features_in_words,
    model_in_words,
    opening_sentence,
    row_noun,
    studied_subjects,
)
from svmclass.words import counted, joined, quoted

_MEAN_AUC = Measure("auc", "mean AUC", ".2f")


class MulticlassText(ClassificationText[MulticlassCohort, MulticlassResult]):
    """The report's measures, words and sections for three or more classes."""

    @property
    @override
    def measures(self) -> TargetMeasures:
        return TargetMeasures(
            in_results=(ACCURACY, BALANCED_ACCURACY, _MEAN_AUC),
            in_strata=(ACCURACY, BALANCED_ACCURACY, _MEAN_AUC),
            plotted=(BALANCED_ACCURACY, _MEAN_AUC),
            tested=(BALANCED_ACCURACY, _MEAN_AUC),
            compared=(_MEAN_AUC, BALANCED_ACCURACY, ACCURACY),
            against_baselines=_MEAN_AUC,
            ranking=_MEAN_AUC,
            confound_adjusted=shared.MATCHED_AUC,
            chance=0.5,
        )

    @property
    @override
    def words(self) -> TargetWords:
        cohort = self.cohort
        names = joined(map(quoted, cohort.names))
        names_with_sizes = joined(
            class_with_size(cohort, code) for code in range(len(cohort.names))
        )
        sizes = ", ".join(f"{name} ({size})" for name, size in cohort.classes.items())
        return TargetWords(
            title=joined(cohort.names),
            opening=opening_sentence(cohort, f"classes are {names_with_sizes}"),
            unlabelled_opening=opening_sentence(cohort, f"classes are {names}"),
            aim=_aim(cohort),
            labelled=counted(sum(cohort.sizes), row_noun(cohort)),
            why_untestable=_why_untestable(cohort),
            flow_rows=[(f"Class: {name}", size) for name, size in cohort.classes.items()],
            check_lines=[f"Classes: {sizes}"],
            stratum_counts={f"{row_noun(cohort).capitalize()}s": "subjects"},
            contrasts=_contrasts(cohort),
            site_difference=shared.SITE_DIFFERENCE,
            within_site_measures=shared.WITHIN_SITE_MEASURES,
            confound_adjusted_meaning=(
                "The matched AUC, {estimate}, is the mean over the pairs of classes, counting only "
                "subjects who are alike in the confounds. Scores that held nothing but the "
                "confounds would get 0.5, however well they separate the classes."
            ),
            permuted_given=shared.PERMUTED_GIVEN,
            needed_to_compare="labelled subjects of every class",
            defining_options=f"{option('label')} and {option('classes')}, in one order",
            comparison_distribution=shared.COMPARISON_DISTRIBUTION,
        )

    @override
    def headline(self, result: MulticlassResult) -> str:
        settings = result.analysis
        model = model_in_words(settings, self.method(settings).noun)
        if isinstance(settings, ValidationSettings) and result.model is None:
            counts = zip(settings.predicted_counts or (), settings.trained_classes, strict=True)
            calls = joined(f"{count:,} as {quoted(name)}" for count, name in counts)
            return f"{model} scored {cohort_size(self.cohort)}: {calls}."
        assert result.model is not None
        if not self.cohort.is_testable:
            return f"{model} had an accuracy of {ACCURACY.in_prose(result.model.accuracy)}."
        balanced = result.model.balanced_accuracy
        chance = 1 / len(self.cohort.classes)
        return (
            f"{model} had a balanced accuracy of {balanced.value:.1%} (95% CI "
            f"{percent_range(balanced)}; chance is {chance:.1%}) and a mean AUC over the pairs of "
            f"classes of {_MEAN_AUC.cell(result.model)}."
        )

    @override
    def findings(self, result: MulticlassResult) -> Iterator[str]:
        # A good mean AUC can hide pairs of classes that the model does not tell apart.
        aucs = result.model.pair_auc if result.model else {}
        unproven = [name for name, auc in aucs.items() if auc.is_defined and not auc.low > 0.5]
        if 0 < len(unproven) < len(aucs):
            yield f"The AUC's interval does not lie above 0.5 for {joined(unproven)}."

    @override
    def results_tables(self, result: MulticlassResult) -> Iterator[ReportTable]:
        assert result.model is not None
        notes = [*shared.svm_notes(result), *shared.baseline_notes(result)]
        yield results_table(self, result, notes)

        models: dict[str, MulticlassMetrics] = {}
        if result.plain:
            models["Plain SVM"] = result.plain
        models[self.method(result.analysis).heading] = result.model
        for key, baseline in (result.baselines or {}).items():
            models[capitalised(baseline_noun(key))] = baseline
        yield _recall_table(self.cohort.names, models)
        yield _confusion_table(result)
        yield _pair_auc_table(list(result.model.pair_auc), models)

    @override
    def prediction_columns(self, outputs: Outputs[MulticlassResult]) -> dict[str, Sequence[str]]:
        names = self.cohort.names
        columns: dict[str, Sequence[str]] = {
            "Called": [names[int(code)] for code in outputs.column("predicted")[0]]
        }
        for name in names:
            votes = outputs.column(f"score_{name}")[0]
            columns[f"Votes for {name}"] = [f"{count:z.0f}" for count in votes]
        return columns

    @override
    def sections(self, outputs: Outputs[MulticlassResult]) -> Mapping[str, Iterable[Block]]:
        from svmclass.targets.multiclass.sections import result_pictures  # which loads Matplotlib

        return {"Results": result_pictures(outputs)}

    @override
    def saved_model_methods(self, settings: ValidationSettings) -> str:
        classes = joined(map(quoted, settings.trained_classes))
        return f"It used {features_in_words(settings)}, with the classes {classes}."

    @override
    def model_methods(self, result: MulticlassResult, cite: Bibliography) -> Iterator[str]:
        pairs = len(pairs_of(len(self.cohort.classes)))
        yield (
            f"There was one such SVM for each of the {pairs} pairs of classes, trained on that "
            "pair's subjects. The class with the most votes was called, and ties went to the "
            "highest sum of scores."
        )

    @override
    def evaluation_methods(self, result: MulticlassResult, cite: Bibliography) -> Iterator[str]:
        yield from shared.baseline_methods(result)
        if result.baselines:
            yield "Baselines were fitted for each pair, and voted likewise."
        yield (
            "Balanced accuracy is the mean of the classes' recalls, and the mean AUC that of the "
            f"pairs of classes, each by its own score (after {cite('hand2001')})."
        )
        yield from shared.interval_methods(result, "the classes' recalls", cite)


def _aim(cohort: MulticlassCohort) -> str:
    """Return the study's aim for the methods text, with the size of each class."""
    *others, last = (f"{quoted(name)} (n = {size:,})" for name, size in cohort.classes.items())
    return f"classify {studied_subjects(cohort)} as {', '.join(others)} or {last}"


def _why_untestable(cohort: MulticlassCohort) -> str:
    """Return a clause that names the classes with no subjects, or "" if every class has some."""
    absent = [quoted(name) for name, size in cohort.classes.items() if not size]
    if not absent:
        return ""
    return (
        f"With no subjects of {joined(absent)}, balanced accuracy and the mean AUC cannot be "
        "estimated"
    )


def _contrasts(cohort: MulticlassCohort) -> list[Contrast]:
    """Return a contrast for each pair of classes, towards the class with the higher code."""
    names = list(cohort.classes)
    pairs = zip(pairs_of(len(names)), pair_names(names), strict=True)
    return [
        Contrast.towards(names[second], title, pair_folder(number, title))
        for number, ((_, second), title) in enumerate(pairs, 1)
    ]


def _recall_table(classes: Sequence[str], models: Mapping[str, MulticlassMetrics]) -> ReportTable:
    """Return the table of recalls, with a row for each class and a column for each model."""
    rows = [
        [name, *(percent(metrics.recall[name]) for metrics in models.values())] for name in classes
    ]
    return ReportTable(
        "Each class's recall, in %, with 95% confidence intervals.",
        ["Recall % (CI)", *models],
        rows,
    )


def _confusion_table(result: MulticlassResult) -> ReportTable:
    """Return the model's confusion matrix as a table, averaged over any repeats."""
    names = result.cohort.names
    repeats = result.cross_validation.cv.repeats if result.cross_validation else 1
    spec = ",.1f" if repeats > 1 else ",.0f"
    rows = [
        [name, *(format(count, spec) for count in counts)]
        for name, counts in zip(names, result.confusion or (), strict=True)
    ]
    return ReportTable(
        "Confusion matrix: a row for each true class, and a column for each call.",
        ["True class", *(f"Called {name}" for name in names)],
        rows,
        f"Counts are means over {repeats} repeats." if repeats > 1 else "",
    )


def _pair_auc_table(pairs: Sequence[str], models: Mapping[str, MulticlassMetrics]) -> ReportTable:
    """Return the table of AUCs, with a row for each pair of classes and a column for each model."""
    rows = [
        [pair, *(with_interval(metrics.pair_auc[pair], ".2f") for metrics in models.values())]
        for pair in pairs
    ]
    return ReportTable(
        "Each pair's AUC, among its own subjects, with 95% confidence intervals.",
        ["AUC (CI)", *models],
        rows,
        "The intervals are not corrected for the number of pairs.",
    )
