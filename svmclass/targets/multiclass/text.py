"""Three or more classes."""

from collections.abc import Iterable, Iterator, Mapping, Sequence

from typing_extensions import override

from svmclass.references import Bibliography
from svmclass.report.blocks import Block, ReportTable, pair_folder
from svmclass.report.measure import Measure
from svmclass.report.wording import percent, with_interval
from svmclass.stats.metrics.intervals import Estimate
from svmclass.stats.metrics.multiclass import pair_names
from svmclass.svm.fitting.voting import pairs_of
from svmclass.targets.classification_text import ACCURACY, BALANCED, ClassificationText
from svmclass.targets.multiclass.result import MulticlassCohort, MulticlassResult
from svmclass.targets.outputs import Outputs
from svmclass.targets.settings import ValidationSettings
from svmclass.targets.text import Contrast
from svmclass.targets.wording import baseline_name, class_size
from svmclass.words import joined, quoted

_AUC = Measure("auc", "mean AUC", ".2f")


class MulticlassText(ClassificationText[MulticlassCohort, MulticlassResult]):
    """In the order of their codes."""

    needs, options = "labelled subjects of every class", "--label and --class, in one order"
    measures = brief = in_strata = (ACCURACY, BALANCED, _AUC)
    drawn = tested = (BALANCED, _AUC)
    compared, lead, chance = (_AUC, BALANCED, ACCURACY), _AUC, (_AUC, 0.5)
    confound_adjusted, averaged = (
        Measure("matched_auc", "matched AUC", ".2f"),
        "the classes' recalls",
    )

    @override
    def _who(self, with_counts: bool) -> str:
        each = (
            quoted(name) + f" ({class_size(self.cohort, code)})" * with_counts
            for code, name in enumerate(self.cohort.names)
        )
        return f"classes are {joined(each)}"

    @property
    @override
    def title(self) -> str:
        """Their names."""
        return joined(self.cohort.classes)

    @override
    def aim(self, subjects: str) -> str:
        """With the classes' sizes."""
        *first, last = (f"{quoted(name)} (n = {n:,})" for name, n in self.cohort.classes.items())
        return f"classify {subjects} as {', '.join(first)} or {last}"

    @override
    def counts(self) -> list[tuple[str, int]]:
        """Of each class."""
        return [(f"Class: {name}", size) for name, size in self.cohort.classes.items()]

    @override
    def setting(self) -> str:
        """Each, with its size."""
        return f"Classes: {', '.join(f'{name} ({n})' for name, n in self.cohort.classes.items())}."

    @override
    def contrasts(self) -> list[Contrast]:
        """For each pair, towards its later class."""
        names = list(self.cohort.classes)
        pairs = zip(pairs_of(len(names)), pair_names(names), strict=True)
        return [
            Contrast.towards(names[second], name, pair_folder(number, name))
            for number, ((_, second), name) in enumerate(pairs, 1)
        ]

    @override
    def figures(self, result: MulticlassResult) -> list[str]:
        """Balanced accuracy beside its chance level, and the mean AUC."""
        assert result.model is not None
        if not self.cohort.is_testable:
            return [f"an accuracy of {ACCURACY.in_prose(result.model.accuracy)}"]
        found = result.model.balanced_accuracy
        return [
            f"a balanced accuracy of {found.value:.1%} (95% CI {100 * found.low:.1f}\N{EN DASH}"
            f"{found.high:.1%}; chance is {1 / len(self.cohort.classes):.1%})",
            f"a mean AUC over the pairs of classes of {_AUC.cell(result.model)}",
        ]

    @override
    def calls(self, settings: ValidationSettings) -> str:
        """How many are put in each class."""
        counts = zip(settings.predicted_counts or (), settings.trained_classes, strict=True)
        return joined(f"{count:,} as {quoted(name)}" for count, name in counts)

    @override
    def trained_with(self, settings: ValidationSettings) -> str:
        """Its classes."""
        return f"with the classes {joined(map(quoted, settings.trained_classes))}"

    @override
    def untestable(self) -> str:
        """Some class is absent."""
        absent = joined(quoted(name) for name, size in self.cohort.classes.items() if not size)
        return (
            f"With no subjects of {absent}, balanced accuracy and the mean AUC cannot be estimated"
        )

    @override
    def confound_adjusted_meaning(self, estimate: Estimate) -> str:
        """The matched AUC."""
        return (
            f"The matched AUC, {with_interval(estimate, '.2f')}, is the mean over the pairs of "
            "classes, counting only subjects who are alike in the confounds. Scores that held "
            "nothing but the confounds would get 0.5, however well they separate the classes."
        )

    @override
    def findings(self, result: MulticlassResult) -> Iterator[str]:
        """The pairs that a good mean would hide."""
        aucs = result.model.pair_auc if result.model else {}
        unproven = [name for name, auc in aucs.items() if auc.is_defined and not auc.low > 0.5]
        if 0 < len(unproven) < len(aucs):
            yield f"The AUC's interval does not lie above 0.5 for {joined(unproven)}."

    @override
    def tables(self, result: MulticlassResult) -> Iterator[ReportTable]:
        """The recalls, the confusion matrix and the pairs' AUCs."""
        assert result.model is not None
        names = list(self.cohort.classes)
        models = {"Plain SVM": result.plain} if result.plain else {}
        models |= {self.method(result.analysis).heading: result.model}
        models |= {baseline_name(key): found for key, found in (result.baselines or {}).items()}
        yield ReportTable(
            "Each class's recall, in %, with 95% confidence intervals.",
            ["Recall % (CI)", *models],
            [[name, *(percent(one.recall[name]) for one in models.values())] for name in names],
        )
        rows = zip(names, result.confusion or (), strict=True)
        repeats = result.cross_validation.cv.repeats if result.cross_validation else 1
        yield ReportTable(
            "Confusion matrix: a row for each true class, and a column for each call.",
            ["True class", *(f"Called {name}" for name in names)],
            [[name, *(f"{n:,.{int(repeats > 1)}f}" for n in row)] for name, row in rows],
            f"Counts are means over {repeats} repeats." * (repeats > 1),
        )
        yield ReportTable(
            "Each pair's AUC, among its own subjects, with 95% confidence intervals.",
            ["AUC (CI)", *models],
            [
                [pair, *(with_interval(one.pair_auc[pair], ".2f") for one in models.values())]
                for pair in result.model.pair_auc
            ],
            "The intervals are not corrected for the number of pairs.",
        )

    @override
    def each_subject(self, outputs: Outputs[MulticlassResult]) -> dict[str, Sequence[str]]:
        """The call, and each class's votes."""
        names = list(self.cohort.classes)
        return {"Called": [names[int(code)] for code in outputs.column("predicted")[0]]} | {
            f"Votes for {name}": [f"{votes:z.0f}" for votes in outputs.column(f"score_{name}")[0]]
            for name in names
        }

    @override
    def sections(self, outputs: Outputs[MulticlassResult]) -> Mapping[str, Iterable[Block]]:
        from svmclass.targets.multiclass.sections import blocks_of  # which loads Matplotlib

        return blocks_of(outputs)

    @override
    def model_methods(self, result: MulticlassResult, cite: Bibliography) -> Iterator[str]:
        """The vote."""
        pairs = len(pairs_of(len(self.cohort.classes)))
        yield (
            f"There was one such SVM for each of the {pairs} pairs of classes, trained on that "
            "pair's subjects. The class with the most votes was called, and ties went to the "
            "highest sum of scores."
        )

    @override
    def baseline_methods(self, result: MulticlassResult, cite: Bibliography) -> Iterator[str]:
        """By the same vote."""
        yield from super().baseline_methods(result, cite)
        if result.baselines:
            yield "Baselines were fitted for each pair, and voted likewise."

    @override
    def figure_methods(self, result: MulticlassResult, cite: Bibliography) -> Iterator[str]:
        """With the mean AUC."""
        yield (
            "Balanced accuracy is the mean of the classes' recalls, and the mean AUC that of the "
            f"pairs of classes, each by its own score (after {cite('hand2001')})."
        )
        yield from super().figure_methods(result, cite)
