"""The pictures of the page that only a regression target has."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from svmclass.arrays import Floats
from svmclass.io.result_files import as_numbers
from svmclass.report.blocks import Picture
from svmclass.report.canvas import BLUE, GREY, ORANGE, PALE_GREY, drawable, new_figure, style_axes
from svmclass.report.wording import format_number
from svmclass.stats.metrics.regression import correlation_value
from svmclass.targets.comparison import Comparison
from svmclass.targets.outputs import Outputs
from svmclass.targets.regression.result import RegressionResult
from svmclass.targets.text import TargetText
from svmclass.targets.wording import row_noun


def result_pictures(outputs: Outputs[RegressionResult]) -> Iterator[Picture]:
    """Yield the pictures of predictions and gaps against true values, or else a histogram."""
    result = outputs.result
    target = drawable(result.cohort.target)
    if not result.model:
        figure = _histogram_figure(outputs, target)
        yield Picture("predicted", figure, "Predictions.", "No true values were given.")
        return
    held_out = "held-out " if result.cross_validation else ""
    each_point = f"Each point is one {row_noun(result.cohort)}'s {held_out}"
    averaged = f", averaged over {outputs.repeats} repeats" if outputs.repeats > 1 else ""
    yield Picture(
        "predicted",
        _predictions_figure(outputs, target),
        "Predicted against true.",
        f"{each_point}prediction{averaged}. The dotted line is a perfect one.",
    )
    yield Picture(
        "gap",
        _gap_figure(outputs, target),
        "The gap against the true value.",
        f"{each_point}gap, predicted less true{averaged}. Predictions are pulled to the mean, so "
        "the gap falls as the true value rises. The corrected gap is less the line that it "
        "followed in training. Compare groups by that; since it uses the true value, it says "
        "nothing of accuracy.",
    )


def comparison_picture(
    comparison: Comparison, predictions: dict[str, list[str]], text: TargetText[Any, Any]
) -> Picture:
    """Return the picture of two runs' predictions against the true values, side by side."""
    shape = (-1, comparison.cohort.subjects)
    truth = as_numbers(predictions["truth"]).reshape(shape)[0]
    known = ~np.isnan(truth)
    runs = {"a": comparison.a, "b": comparison.b}
    figure = new_figure(3.6)
    for axes, (letter, run) in zip(figure.subplots(1, 2, sharey=True), runs.items(), strict=True):
        predicted = as_numbers(predictions[f"predicted_{letter}"]).reshape(shape)[:, known]
        title = f"{letter.upper()}: MAE {text.measures.against_baselines.cell(run.model)}"
        _draw_predictions(axes, truth[known], predicted, drawable(text.words.title), title)
    return Picture(
        "predicted",
        figure,
        "Predicted against true.",
        "Each point is a subject, averaged over any repeats. The dotted line is a perfect one.",
    )


def _histogram_figure(outputs: Outputs[RegressionResult], target: str) -> Figure:
    """Draw a histogram of the predictions, for subjects who have no true values."""
    figure = new_figure(2.4, 4.2)
    axes = figure.subplots()
    axes.hist(outputs.column("predicted")[0], 20, color=PALE_GREY, edgecolor="white")
    axes.locator_params("y", integer=True)
    style_axes(axes, f"Predicted {target}", "Subjects")
    return figure


def _predictions_figure(outputs: Outputs[RegressionResult], target: str) -> Figure:
    """Draw one run's predictions against the true values, with its MAE as the title."""
    predicted = outputs.assessed_column("predicted")
    title = f"MAE {outputs.text.measures.against_baselines.cell(outputs.result.model)}"
    figure = new_figure(4.0, 4.2)
    _draw_predictions(figure.subplots(), outputs.outcome.values, predicted, target, title)
    return figure


def _gap_figure(outputs: Outputs[RegressionResult], target: str) -> Figure:
    """Draw the gap and the corrected gap against the true value, each with its correlation."""
    truth = outputs.outcome.values
    panels = (("gap", "Gap", BLUE), ("corrected_gap", "Corrected gap", ORANGE))
    figure = new_figure(3.2)
    row = figure.subplots(1, 2, sharey=True)
    for axes, (column, label, colour) in zip(row, panels, strict=True):
        gaps = outputs.assessed_column(column)
        _scatter(axes, truth, gaps, colour)
        axes.axhline(0, color=GREY, linestyle=":", linewidth=0.8)
        correlation = correlation_value(truth, gaps) if truth.size > 2 else np.nan
        style_axes(axes, f"True {target}", label, f"r = {format_number(correlation, '.2f')}")
    return figure


def _draw_predictions(
    axes: Axes, truth: Floats, predicted: Floats, target: str, title: str
) -> None:
    """Plot predictions, (n_repeats, n_subjects), against true values, with the identity line."""
    _scatter(axes, truth, predicted, BLUE)
    ends = [min(truth.min(), predicted.min()), max(truth.max(), predicted.max())]
    axes.plot(ends, ends, ":", color=GREY, linewidth=0.8)
    style_axes(axes, f"True {target}", f"Predicted {target}", title)


def _scatter(axes: Axes, truth: Floats, values: Floats, colour: str) -> None:
    """Plot each subject's mean of ``values``, (n_repeats, n_subjects), against its true value."""
    if truth.size < 100:
        size = 20
    elif truth.size < 2000:
        size = 8
    else:
        size = 2
    axes.scatter(truth, values.mean(axis=0), size, colour, alpha=0.7, lw=0)
