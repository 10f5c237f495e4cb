"""What the page shows only of two classes."""

from collections.abc import Iterable, Iterator

from svmclass.report.blocks import Block, Picture
from svmclass.targets.binary import plots as binary_plots
from svmclass.targets.binary import risk_plots
from svmclass.targets.binary.journal import checklist_tables
from svmclass.targets.binary.result import BinaryResult
from svmclass.targets.binary.risk_sections import risk_blocks
from svmclass.targets.binary.tables import selection_table, size_tables
from svmclass.targets.comparison import Comparison
from svmclass.targets.outputs import Outputs
from svmclass.targets.wording import unit_of
from svmclass.words import counted, quoted


def blocks_of(outputs: Outputs[BinaryResult]) -> dict[str, Iterable[Block]]:
    """By section."""
    return {
        "Subjects": _events(outputs.result),
        "Results": _results(outputs),
        "Predicted risk": risk_blocks(outputs),
        "Selected columns": _selection(outputs),
        "Ensemble size": _sizes(outputs),
        "For the authors": checklist_tables(outputs.result),
    }


def _events(result: BinaryResult) -> Iterator[Block]:
    if found := result.events_per_predictor:
        yield (
            f"The smaller class has {counted(found.events, unit_of(result.cohort))} for "
            f"{counted(found.predictors, 'candidate predictor')}, counting each indicator of a "
            f"category: {found.value:.3g} events per predictor."
        )


def _results(outputs: Outputs[BinaryResult]) -> Iterator[Block]:
    if outputs.result.cohort.is_testable:
        figure = binary_plots.roc_figure(outputs)
        yield Picture("roc", figure, "ROC curves.", " ".join(_roc_caption(outputs)))
    held_out = "held-out " if outputs.result.cross_validation else ""
    caption = f"Each point is one {unit_of(outputs.result.cohort)}'s {held_out}score"
    caption += f", averaged over {outputs.repeats} repeats" if outputs.repeats > 1 else ""
    caption += f"; those right of the line are called {quoted(outputs.calls[1])}."
    if outputs.result.cohort.is_testable:
        caption += (
            " Below is what moving the cut-point would give. Any cut-point but 0 is chosen in "
            "hindsight, and its accuracy is optimistic."
        )
    yield Picture("scores", binary_plots.scores_figure(outputs), "Scores.", caption)


def _roc_caption(outputs: Outputs[BinaryResult]) -> Iterator[str]:
    yield f"Sensitivity is to {quoted(outputs.result.cohort.positive)}."
    yield "The circle is the result to report: its threshold was set without the subjects scored."
    if outputs.repeats > 1:
        yield f"Each line is one of {outputs.repeats} repeats; the circle and AUC are their means."
    elif outputs.result.pooled is None:
        yield "The square is the most accurate point in hindsight, which is biased upwards."
    if column := outputs.result.compared_within:
        yield (
            f"A curve is the mean of those within each level of {column}. The circle has one "
            "threshold for them all, so it need not lie on the curve."
        )
    if outputs.result.cohort.censored:
        yield "The curves are weighted for censoring."
    yield "AUCs have 95% confidence intervals."
    if outputs.result.cross_validation and outputs.result.plain:
        yield (
            "The plain SVM's scores include a bias term that differs between folds, which can "
            "distort its pooled curve."
        )
    if outputs.result.cross_validation and "votes" in outputs.predictions:
        yield (
            "Risks carry each fold's training prevalence, which can pull their pooled curve down, "
            "so the score's AUC is the one to report."
        )


def _selection(outputs: Outputs[BinaryResult]) -> Iterator[Block]:
    features, design = outputs.result.features, outputs.result.cross_validation
    if features and design and design.selection:
        yield selection_table(features, design.keep or ())


def _sizes(outputs: Outputs[BinaryResult]) -> Iterator[Block]:
    if study := outputs.result.size_study:
        yield Picture(
            "ensemble-size",
            risk_plots.size_figure(study),
            "AUC by ensemble size.",
            f"Over {counted(study.trials, 'random folding')} of the same subjects.",
        )
        yield from size_tables(study)


def compared(comparison: Comparison, predictions: dict[str, list[str]]) -> Iterator[Block]:
    """The two runs' curves."""
    yield Picture(
        "roc",
        binary_plots.paired_roc_figure(comparison, predictions),
        "ROC curves.",
        "Each circle is a run's operating point, set without the subjects scored. With repeats, "
        "each line is one, and the AUC is their mean. AUCs have 95% confidence intervals.",
    )
