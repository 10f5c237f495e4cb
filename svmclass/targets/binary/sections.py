"""The paragraphs, tables and captioned pictures of the page that only a binary target has."""

from collections.abc import Iterable, Iterator

from svmclass.report.blocks import Block, Picture
from svmclass.stats.metrics.calibration import Calibration
from svmclass.targets.binary import plots, risk_plots
from svmclass.targets.binary.journal import checklist_tables
from svmclass.targets.binary.result import BinaryResult
from svmclass.targets.binary.risk_text import what_positive_means
from svmclass.targets.binary.tables import calibration_table, selection_table, size_tables
from svmclass.targets.comparison import Comparison
from svmclass.targets.outputs import Outputs
from svmclass.targets.wording import row_noun
from svmclass.words import counted, quoted


def blocks_by_section(outputs: Outputs[BinaryResult]) -> dict[str, Iterable[Block]]:
    """Return the blocks that a binary target adds to the page, under their sections' titles."""
    result = outputs.result
    return {
        "Subjects": _events_per_predictor(result),
        "Results": _result_pictures(outputs),
        "Predicted risk": _risk_blocks(outputs),
        "Selected columns": _selected_columns(result),
        "Ensemble size": _size_study_blocks(result),
        "For the authors": checklist_tables(result),
    }


def comparison_picture(comparison: Comparison, predictions: dict[str, list[str]]) -> Picture:
    """Return the picture of two runs' ROC curves, given the columns of their predictions.tsv."""
    return Picture(
        "roc",
        plots.paired_roc_figure(comparison, predictions),
        "ROC curves.",
        "Each circle is a run's operating point, set without the subjects scored. With repeats, "
        "each line is one, and the AUC is their mean. AUCs have 95% confidence intervals.",
    )


def _events_per_predictor(result: BinaryResult) -> Iterator[Block]:
    """Yield a paragraph on the smaller class's size per candidate predictor, if it is recorded."""
    if ratio := result.events_per_predictor:
        yield (
            f"The smaller class has {counted(ratio.events, row_noun(result.cohort))} for "
            f"{counted(ratio.predictors, 'candidate predictor')}, counting each indicator of a "
            f"category: {ratio.value:.3g} events per predictor."
        )


def _result_pictures(outputs: Outputs[BinaryResult]) -> Iterator[Block]:
    """Yield the ROC curves, if both classes are present, and the picture of the scores."""
    if outputs.result.cohort.is_testable:
        caption = " ".join(_roc_caption(outputs))
        yield Picture("roc", plots.roc_figure(outputs), "ROC curves.", caption)
    caption = " ".join(_scores_caption(outputs))
    yield Picture("scores", plots.scores_figure(outputs), "Scores.", caption)


def _roc_caption(outputs: Outputs[BinaryResult]) -> Iterator[str]:
    """Yield the sentences of the caption under the ROC curves."""
    result = outputs.result
    yield f"Sensitivity is to {quoted(result.cohort.positive)}."
    yield "The circle is the result to report: its threshold was set without the subjects scored."
    if outputs.repeats > 1:
        yield f"Each line is one of {outputs.repeats} repeats; the circle and AUC are their means."
    elif result.pooled is None:
        yield "The square is the most accurate point in hindsight, which is biased upwards."
    if column := result.compared_within:
        yield (
            f"A curve is the mean of those within each level of {column}. The circle has one "
            "threshold for them all, so it need not lie on the curve."
        )
    if result.cohort.censored:
        yield "The curves are weighted for censoring."
    yield "AUCs have 95% confidence intervals."
    if result.cross_validation and result.plain:
        yield (
            "The plain SVM's scores include a bias term that differs between folds, which can "
            "distort its pooled curve."
        )
    if result.cross_validation and "votes" in outputs.predictions:
        yield (
            "Risks carry each fold's training prevalence, which can pull their pooled curve down, "
            "so the score's AUC is the one to report."
        )


def _scores_caption(outputs: Outputs[BinaryResult]) -> Iterator[str]:
    """Yield the sentences of the caption under the picture of the subjects' scores."""
    result = outputs.result
    score = "held-out score" if result.cross_validation else "score"
    averaged = f", averaged over {outputs.repeats} repeats" if outputs.repeats > 1 else ""
    yield (
        f"Each point is one {row_noun(result.cohort)}'s {score}{averaged}; those right of the "
        f"line are called {quoted(outputs.model_classes[1])}."
    )
    if plots.trained_scores(outputs):
        yield (
            "The bars are the training classes' held-out scores: the mean, with one and two "
            "standard deviations on each side."
        )
    if result.cohort.is_testable:
        yield (
            "Below is what moving the cut-point would give. Any cut-point but 0 is chosen in "
            "hindsight, and its accuracy is optimistic."
        )


def _risk_blocks(outputs: Outputs[BinaryResult]) -> Iterator[Block]:
    """Yield the blocks on predicted risks: calibration, net benefit and partial dependence."""
    result = outputs.result
    if not (result.risk_bins and result.cohort.is_testable):
        return
    if not isinstance(result.model, Calibration):
        return
    yield what_positive_means(result)
    yield calibration_table(result.model)
    caption = " ".join(_calibration_caption(result))
    yield Picture("calibration", risk_plots.calibration_figure(outputs), "Calibration.", caption)
    yield Picture(
        "decision-curve",
        risk_plots.decision_figure(outputs),
        "Decision curve.",
        "Net benefit, in true positives per subject, of acting on those whose predicted risk is "
        "above each threshold. The model helps only where its curve is above both others. The "
        "curve has no confidence band, and small gaps may be noise.",
    )
    if result.risk_by_predictor:
        yield Picture(
            "risk-by-predictor",
            risk_plots.predictor_figure(result.risk_by_predictor),
            "How the risk follows each predictor.",
            "The final model's mean risk over up to 100 subjects, were each given that value and "
            "otherwise left as they are, for up to twelve predictors that the score follows most. "
            "This describes the model, not a cause, and misleads where predictors cannot vary "
            "apart.",
        )


def _calibration_caption(result: BinaryResult) -> Iterator[str]:
    """Yield the sentences of the caption under the calibration plot."""
    assert result.risk_bins is not None
    bins = result.risk_bins.platt
    sizes = " or ".join(map(str, sorted({risk_bin.subjects for risk_bin in bins})))
    noun = row_noun(result.cohort)
    curve = ", and as a smooth curve" if result.calibration_curve else ""
    yield (
        f"Observed against predicted risk in {len(bins)} bins of {sizes} {noun}s{curve}, with 95% "
        f"confidence intervals. The diagonal is perfect calibration. Ticks mark the {noun}s' "
        "risks: the positive above, and the negative below."
    )
    if result.cohort.censored:
        yield "The observed proportions are weighted for censoring."
    if result.risk_bins.votes:
        yield "The share of members voting positive is shown for comparison, and is not a risk."
    if result.flat_sigmoids and 4 * result.flat_sigmoids.count > result.flat_sigmoids.of:
        yield (
            "A flat sigmoid gives its fold's training prevalence, which is lower where a positive "
            "subject was left out, so a falling curve or a negative slope is an artefact."
        )


def _selected_columns(result: BinaryResult) -> Iterator[Block]:
    """Yield the table of how often an ensemble selected each column, if it selected any."""
    settings = result.cross_validation
    if result.features and settings and settings.selection:
        yield selection_table(result.features, settings.keep or ())


def _size_study_blocks(result: BinaryResult) -> Iterator[Block]:
    """Yield the picture and tables of AUC against the ensemble's size, if that was studied."""
    if study := result.size_study:
        yield Picture(
            "ensemble-size",
            risk_plots.size_figure(study),
            "AUC by ensemble size.",
            f"Over {counted(study.trials, 'random folding')} of the same subjects.",
        )
        yield from size_tables(study)
