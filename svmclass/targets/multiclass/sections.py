"""The pictures of the page that only a multiclass target has."""

from collections.abc import Iterator
from typing import cast

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from svmclass.report.blocks import Picture
from svmclass.report.canvas import BLACK, GREY, ORANGE, WIDTH, drawable, new_figure, style_axes
from svmclass.report.wording import with_interval
from svmclass.targets.binary.plots import FALSE_POSITIVE_LABEL, draw_roc
from svmclass.targets.multiclass.outcome import MulticlassOutcome
from svmclass.targets.multiclass.pairwise import PairwiseMethod
from svmclass.targets.multiclass.result import MulticlassResult
from svmclass.targets.outputs import Outputs

_CURVES_IN_ROW = 3
_MAX_CURVES = 15


def result_pictures(outputs: Outputs[MulticlassResult]) -> Iterator[Picture]:
    """Yield the pictures of the confusion matrix and recalls, and of each pair's ROC curve."""
    result = outputs.result
    if not result.model:
        return
    caption = (
        "On the left, the share of each true class that got each call, in %. On the right, each "
        "class's recall with its 95% confidence interval; the dotted line is chance."
    )
    if result.pooled:
        caption += " Only the recalls are weighted for the sites."
    yield Picture("recalls", _recall_figure(result), "Who was called what.", caption)
    if result.cohort.is_testable and len(result.model.pair_auc) <= _MAX_CURVES:
        yield Picture(
            "roc",
            _roc_figure(outputs),
            "ROC curves of the pairs.",
            "Each is of that pair's own subjects and score, with sensitivity to the class named "
            "first. With repeats, each line is one. AUCs have 95% confidence intervals.",
        )


def _recall_figure(result: MulticlassResult) -> Figure:
    """Draw the confusion matrix beside each class's recall, with a row for each true class."""
    figure = new_figure(1.9 + 0.32 * len(result.cohort.classes))
    left, right = figure.subplots(1, 2, sharey=True)
    _draw_confusion(left, result)
    _draw_recalls(right, result)
    figure.legend(loc="outside lower right", ncols=2, frameon=False)
    return figure


def _draw_confusion(axes: Axes, result: MulticlassResult) -> None:
    """Draw the confusion matrix, with each row in percent of its true class."""
    names = [drawable(name, 16) for name in result.cohort.classes]
    places = np.arange(len(names))
    shares = np.array(result.confusion) / np.maximum(result.cohort.sizes, 1)[:, None]
    axes.pcolormesh(places, places, shares, cmap="Blues", vmin=0, vmax=1)
    for (row, column), share in np.ndenumerate(shares):
        text = f"{100 * share:.0f}" if shares[row].any() else ""  # a class may have no subjects
        colour = "white" if share > 0.55 else BLACK
        axes.text(column, row, text, ha="center", va="center", color=colour)
    axes.set_xticks(places, names, rotation=30, ha="right")
    axes.set_yticks(places, names)
    axes.set_ylim(len(names) - 0.5, -0.5)
    style_axes(axes, "Called", "True class")


def _draw_recalls(axes: Axes, result: MulticlassResult) -> None:
    """Draw each class's recall and its interval, for the model and any plain SVM."""
    places = np.arange(len(result.cohort.classes))
    axes.axvline(1 / places.size, color=GREY, linestyle=":", linewidth=0.8)
    models = (
        (result.plain, "Plain SVM", GREY, 0.15),
        (result.model, PairwiseMethod.title(), ORANGE, -0.05),
    )
    for metrics, label, colour, shift in models:
        if metrics:
            value, low, high = np.transpose(
                [(recall.value, recall.low, recall.high) for recall in metrics.recall.values()]
            )
            axes.hlines(places + shift, low, high, color=colour)
            axes.plot(value, places + shift, "o", color=colour, label=label)
    axes.set_xlim(-0.03, 1.03)
    style_axes(axes, "Recall")


def _roc_figure(outputs: Outputs[MulticlassResult]) -> Figure:
    """Draw a grid of ROC curves, with a panel for each pair of classes."""
    assert outputs.result.model is not None
    aucs = outputs.result.model.pair_auc
    scores = outputs.scores.score
    pairs = cast(MulticlassOutcome, outputs.outcome).pairs()
    rows = -(-len(aucs) // _CURVES_IN_ROW)
    figure = new_figure(0.2 + rows * (WIDTH / _CURVES_IN_ROW + 0.2))
    for position, (name, (members, outcome)) in enumerate(zip(aucs, pairs, strict=True)):
        axes = figure.add_subplot(rows, _CURVES_IN_ROW, position + 1)
        draw_roc(axes, outcome, scores[:, members, position], None)
        title = f"{drawable(name, 28)}\nAUC {with_interval(aucs[name], '.2f')}"
        y_label = "Sensitivity" if position % _CURVES_IN_ROW == 0 else ""
        style_axes(axes, FALSE_POSITIVE_LABEL, y_label, title)
    return figure
