"""What the page shows only of several classes."""

from collections.abc import Iterable, Iterator
from typing import cast

import numpy as np
from matplotlib.figure import Figure

from svmclass.report.blocks import Block, Picture
from svmclass.report.canvas import GREY, MODEL, POSITIVE, WIDTH, blank, drawable, tidy
from svmclass.report.wording import with_interval
from svmclass.targets.binary.plots import draw_roc
from svmclass.targets.multiclass.outcome import MulticlassOutcome
from svmclass.targets.multiclass.pairwise import PairwiseMethod
from svmclass.targets.multiclass.result import MulticlassResult
from svmclass.targets.outputs import Outputs

_IN_ROW, _MAX_CURVES = 3, 15


def blocks_of(outputs: Outputs[MulticlassResult]) -> dict[str, Iterable[Block]]:
    """By section."""
    return {"Results": _results(outputs)}


def _results(outputs: Outputs[MulticlassResult]) -> Iterator[Block]:
    result = outputs.result
    if not result.model:
        return
    yield Picture(
        "recalls",
        _recall_figure(result),
        "Who was called what.",
        "On the left, the share of each true class that got each call, in %. On the right, each "
        "class's recall with its 95% confidence interval; the dotted line is chance."
        + (" Only the recalls are weighted for the sites." if result.pooled else ""),
    )
    if result.cohort.is_testable and len(result.model.pair_auc) <= _MAX_CURVES:
        yield Picture(
            "roc",
            _roc_figure(outputs),
            "ROC curves of the pairs.",
            "Each is of that pair's own subjects and score, with sensitivity to the class named "
            "first. With repeats, each line is one. AUCs have 95% confidence intervals.",
        )


def _recall_figure(result: MulticlassResult) -> Figure:
    names = [drawable(name, 16) for name in result.cohort.classes]
    figure, places = blank(1.9 + 0.32 * len(names)), np.arange(len(names))
    left, right = figure.subplots(1, 2, sharey=True)
    shares = np.array(result.confusion) / np.maximum(result.cohort.sizes, 1)[:, None]
    left.pcolormesh(places, places, shares, cmap="Blues", vmin=0, vmax=1)
    for (row, column), share in np.ndenumerate(shares):
        colour, text = "white" if share > 0.55 else MODEL, f"{100 * share:.0f}"
        left.text(
            column, row, text * shares[row].any().item(), ha="center", va="center", color=colour
        )
    left.set_xticks(places, names, rotation=30, ha="right")
    left.set_yticks(places, names)
    left.set_ylim(len(names) - 0.5, -0.5)
    tidy(left, "Called", "True class")
    right.axvline(1 / len(names), color=GREY, linestyle=":", linewidth=0.8)
    shown = (
        (result.plain, "Plain SVM", GREY, 0.15),
        (result.model, PairwiseMethod.title(), POSITIVE, -0.05),
    )
    for metrics, label, colour, shift in shown:
        if metrics:
            value, low, high = np.transpose(
                [(r.value, r.low, r.high) for r in metrics.recall.values()]
            )
            right.hlines(places + shift, low, high, color=colour)
            right.plot(value, places + shift, "o", color=colour, label=label)
    right.set_xlim(-0.03, 1.03)
    tidy(right, "Recall")
    figure.legend(loc="outside lower right", ncols=2, frameon=False)
    return figure


def _roc_figure(outputs: Outputs[MulticlassResult]) -> Figure:
    result, scores = outputs.result, outputs.scores.score
    assert result.model is not None
    pairs = cast(MulticlassOutcome, outputs.outcome).pairs()
    rows = -(-len(result.model.pair_auc) // _IN_ROW)
    figure = blank(0.2 + rows * (WIDTH / _IN_ROW + 0.2))
    for position, ((name, auc), (members, pair)) in enumerate(
        zip(result.model.pair_auc.items(), pairs, strict=True)
    ):
        axes = figure.add_subplot(rows, _IN_ROW, position + 1)
        draw_roc(axes, pair, scores[:, members, position], None)
        heading = f"{drawable(name, 28)}\nAUC {with_interval(auc, '.2f')}"
        tidy(
            axes, "1 \N{MINUS SIGN} specificity", "Sensitivity" * (position % _IN_ROW == 0), heading
        )
    return figure
