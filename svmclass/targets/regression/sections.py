"""What the page shows only of a number."""

from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from svmclass.arrays import Floats
from svmclass.io.result_files import as_numbers
from svmclass.report.blocks import Block, Picture
from svmclass.report.canvas import GREY, NEGATIVE, PALE, POSITIVE, blank, drawable, tidy
from svmclass.report.wording import number
from svmclass.stats.metrics.regression import correlation_value
from svmclass.targets.comparison import Comparison
from svmclass.targets.outputs import Outputs
from svmclass.targets.regression.result import RegressionResult
from svmclass.targets.text import TargetText
from svmclass.targets.wording import unit_of


def blocks_of(outputs: Outputs[RegressionResult]) -> dict[str, Iterable[Block]]:
    """By section."""
    return {"Results": _results(outputs)}


def _results(outputs: Outputs[RegressionResult]) -> Iterator[Block]:
    result, name = outputs.result, drawable(outputs.result.cohort.target)
    if not result.model:
        axes = (figure := blank(2.4, 4.2)).subplots()
        axes.hist(outputs.column("predicted")[0], 20, color=PALE, edgecolor="white")
        axes.locator_params("y", integer=True)
        tidy(axes, f"Predicted {name}", "Subjects")
        yield Picture("predicted", figure, "Predictions.", "No true values were given.")
        return
    each = f"Each point is one {unit_of(result.cohort)}'s " + "held-out " * bool(
        result.cross_validation
    )
    mean = f", averaged over {outputs.repeats} repeats" * (outputs.repeats > 1)
    figure = blank(4.0, 4.2)
    title = f"MAE {outputs.text.lead.cell(result.model)}"
    _draw_predictions(
        figure.subplots(), outputs.outcome.values, outputs.labelled("predicted"), name, title
    )
    yield Picture(
        "predicted",
        figure,
        "Predicted against true.",
        f"{each}prediction{mean}. The dotted line is a perfect one.",
    )
    yield Picture(
        "gap",
        _gap_figure(outputs, name),
        "The gap against the true value.",
        f"{each}gap, predicted less true{mean}. Predictions are pulled to the mean, so the gap "
        "falls as the true value rises. The corrected gap is less the line that it followed in "
        "training. Compare groups by that; since it uses the true value, it says nothing of "
        "accuracy.",
    )


def _scatter(axes: Axes, truth: Floats, values: Floats, colour: str) -> None:
    size = 20 if truth.size < 100 else 8 if truth.size < 2000 else 2
    axes.scatter(truth, values.mean(axis=0), size, colour, alpha=0.7, lw=0)


def _draw_predictions(axes: Axes, truth: Floats, predicted: Floats, name: str, title: str) -> None:
    _scatter(axes, truth, predicted, NEGATIVE)
    ends = [min(truth.min(), predicted.min()), max(truth.max(), predicted.max())]
    axes.plot(ends, ends, ":", color=GREY, linewidth=0.8)
    tidy(axes, f"True {name}", f"Predicted {name}", title)


def _gap_figure(outputs: Outputs[RegressionResult], name: str) -> Figure:
    figure, truth = blank(3.2), outputs.outcome.values
    panels = {"gap": ("Gap", NEGATIVE), "corrected_gap": ("Corrected gap", POSITIVE)}
    for axes, (key, (label, colour)) in zip(
        figure.subplots(1, 2, sharey=True), panels.items(), strict=True
    ):
        gaps = outputs.labelled(key)
        _scatter(axes, truth, gaps, colour)
        axes.axhline(0, color=GREY, linestyle=":", linewidth=0.8)
        follows = correlation_value(truth, gaps) if truth.size > 2 else np.nan
        tidy(axes, f"True {name}", label, f"r = {number(follows, '.2f')}")
    return figure


def compared(
    comparison: Comparison, predictions: dict[str, list[str]], view: TargetText[Any, Any]
) -> Iterator[Block]:
    """The two runs' predictions."""
    shape, figure = (-1, comparison.cohort.subjects), blank(3.6)
    truth = as_numbers(predictions["truth"]).reshape(shape)[0]
    known, runs = ~np.isnan(truth), {"a": comparison.a, "b": comparison.b}
    for axes, (key, run) in zip(figure.subplots(1, 2, sharey=True), runs.items(), strict=True):
        predicted = as_numbers(predictions[f"predicted_{key}"]).reshape(shape)[:, known]
        title = f"{key.upper()}: MAE {view.lead.cell(run.model)}"
        _draw_predictions(axes, truth[known], predicted, drawable(view.title), title)
    yield Picture(
        "predicted",
        figure,
        "Predicted against true.",
        "Each point is a subject, averaged over any repeats. The dotted line is a perfect one.",
    )
