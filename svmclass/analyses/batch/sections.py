"""The page of a study's summary, with its forest plot."""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

from matplotlib.figure import Figure

from svmclass import __version__
from svmclass.analyses.batch.summary import Row, Summary
from svmclass.analyses.batch.text import (
    is_difference,
    measure_of,
    summary_methods,
    summary_table,
    summary_verdict,
)
from svmclass.references import Bibliography
from svmclass.report.blocks import Block, Picture, Section
from svmclass.report.canvas import drawable, new_figure
from svmclass.report.forest import draw_forest
from svmclass.report.page import Page, ReportFiles, write_page
from svmclass.report.wording import SIGNIFICANT
from svmclass.stats.metrics.intervals import ALPHA
from svmclass.targets.registry import text_of

_MAX_ROWS = 60  # in one figure


def write_summary_page(summary: Summary, folder: Path) -> ReportFiles:
    """Write the summary's ``report.html`` and ``figures/`` in a folder."""
    blocks: list[Block] = []
    drawn = [row for row in summary.rows if row.estimate.is_defined]
    for number, first in enumerate(range(0, len(drawn), _MAX_ROWS), 1):
        caption = (
            "Bars are 95% confidence intervals, and the dotted line is chance or no difference. "
            f"Filled circles have a family-wise {SIGNIFICANT}."
        )
        figure = _forest_figure(drawn[first : first + _MAX_ROWS])
        name = "forest" if number == 1 else f"forest-{number}"
        blocks.append(Picture(name, figure, "The analyses.", caption))
    cite = Bibliography()
    methods = " ".join(summary_methods(summary, cite))
    page = Page(
        title=f"Summary of {summary.name}",
        version=__version__,
        simulated=any(row.result.cohort.simulated for row in summary.rows if row.result),
        verdict=list(summary_verdict(summary)),
        warnings=summary.warnings,
        sections=[Section("Results", [*blocks, summary_table(summary)])],
        methods=[methods],
        references=cite.references,
        full_numbers="summary.tsv holds",
    )
    return write_page(folder, page)


def _forest_figure(rows: Sequence[Row]) -> Figure:
    """Draw the rows' figures and intervals, with a panel for each scale that they are on."""
    panels = defaultdict(list)
    for row in rows:
        panels[_scale_of(row)].append(row)
    heights = [0.25 + 0.2 * len(own) for own in panels.values()]
    figure = new_figure(sum(heights) + 0.55 * len(panels), 6.4)
    column = figure.subplots(len(panels), squeeze=False, height_ratios=heights)[:, 0]
    for axes, ((label, chance), own) in zip(column, panels.items(), strict=True):
        names = [row.analysis for row in own]
        passed = [row.p_fwe <= ALPHA for row in own]
        draw_forest(axes, names, [row.estimate for row in own], passed, chance, label)
    return figure


def _scale_of(row: Row) -> tuple[str, float]:
    """Return the label of the axis that a row is drawn on, and the value that means nothing."""
    assert row.result is not None
    measure = measure_of(row)
    text = text_of(row.result.cohort)
    if not is_difference(row):
        return measure.name, text.measures.chance
    if measure.limits:
        return f"Difference in {measure.noun}", 0.0
    # An error is in the units of its own target.
    return f"Difference in {measure.noun} of {drawable(text.words.title)} (lower is better)", 0.0
