"""The figure of the results in each site, or each level of a confound."""

from collections.abc import Sequence
from typing import Any

from matplotlib.figure import Figure

from svmclass.report.canvas import (
    GREY,
    NEGATIVE,
    POSITIVE,
    blank,
    drawable,
    frame_measure,
    tidy,
)
from svmclass.report.measure import Measure
from svmclass.stats.confounds import Stratum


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
        frame_measure(axes, measure)
        axes.set_ylim(len(strata) - 0.5, -0.5)
        tidy(axes, measure.name, drawable(name, 10 + 3 * len(strata)) * (axes is panels[0]))
    panels[0].set_yticks(range(len(strata)), [drawable(level.name) for level in strata])
    return figure
