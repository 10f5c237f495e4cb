"""Figures that every target has: the permutation null, and results by stratum."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from svmclass.arrays import Floats
from svmclass.evaluation.confounds import Stratum
from svmclass.report.canvas import GREY, NEGATIVE, PALE, POSITIVE, blank, drawable, tidy
from svmclass.report.outputs import Outputs
from svmclass.report.views import Measure, view_of
from svmclass.report.wording import number, p_value


def null_figure(outputs: Outputs[Any]) -> Figure:
    """The permutations' results beside the real one."""
    figure, result = blank(2.7), outputs.result
    for axes, one in zip(
        figure.subplots(1, 2, sharey=True), view_of(result.cohort).tested, strict=True
    ):
        _draw_null(
            axes, one, one.of(outputs.null), one.of(result.model).value, one.of(result.permutation)
        )
    figure.axes[1].set_ylabel("")
    return figure


def conditional_null_figure(measure: Measure, null: Floats, observed: float, p: float) -> Figure:
    """The results of labels permuted given the confounds, beside the real one."""
    figure = blank(2.7, 4.2)
    _draw_null(figure.subplots(), measure, null, observed, p)
    return figure


def _draw_null(axes: Axes, measure: Measure, null: Floats, observed: float, p: float) -> None:
    span = measure.limits or (min(null.min(), observed), max(null.max(), observed))
    axes.hist(null[~np.isnan(null)], 25, range=span, color=PALE, edgecolor="white")
    axes.axvline(observed, color=POSITIVE, linewidth=1.6)
    _frame(axes, measure)
    axes.locator_params("y", integer=True)
    found = number(observed, ".2f" if measure.limits else measure.form)
    tidy(axes, measure.name, "Permutations", f"Observed {found}, p = {p_value(p)}")


def _frame(axes: Axes, measure: Measure) -> None:
    if measure.limits:
        axes.set_xlim(measure.limits[0] - 0.03, measure.limits[1] + 0.03)


def strata_figure(
    name: str, strata: Sequence[Stratum], overall: Any, measures: Sequence[Measure]
) -> Figure:
    """Two figures in each stratum."""
    figure = blank(0.9 + 0.3 * len(strata))
    panels = figure.subplots(1, 2, sharey=True)
    for axes, measure, colour in zip(panels, measures, (POSITIVE, NEGATIVE), strict=True):
        axes.axvline(measure.of(overall).value, color=GREY, linestyle="--", linewidth=0.8)
        for height, level in enumerate(strata):
            found, margin = measure.of(level.metrics), axes.get_yaxis_transform()
            if not found.is_defined:
                axes.text(
                    0.05, height, "no such subjects", color=GREY, va="center", transform=margin
                )
            else:
                axes.plot([found.low, found.high], [height, height], color=colour)
                axes.plot(found.value, height, "o", color=colour)
        _frame(axes, measure)
        axes.set_ylim(len(strata) - 0.5, -0.5)
        tidy(axes, measure.name, drawable(name, 10 + 3 * len(strata)) * (axes is panels[0]))
    panels[0].set_yticks(range(len(strata)), [drawable(level.name) for level in strata])
    return figure
