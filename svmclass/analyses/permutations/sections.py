"""The page's pictures of the permutation test, and of the test conditional on the confounds."""

from collections.abc import Iterator

import numpy as np
from matplotlib.axes import Axes

from svmclass.analyses.analysis import ReportInputs
from svmclass.analyses.permutations.null import NullDistribution
from svmclass.arrays import Floats
from svmclass.report.blocks import Picture
from svmclass.report.canvas import ORANGE, PALE_GREY, frame_measure, new_figure, style_axes
from svmclass.report.measure import Measure
from svmclass.report.wording import format_number, format_p
from svmclass.words import counted


def null_pictures(run: ReportInputs) -> Iterator[Picture]:
    """Yield the picture of the null distributions and the real result, if labels were permuted."""
    result = run.result
    if not (result.permutation and "null_file" in run.files):
        return
    null = NullDistribution.read(run.files["null_file"])
    figure = new_figure(2.7)
    panels = figure.subplots(1, 2, sharey=True)
    for axes, measure in zip(panels, run.outputs.text.measures.tested, strict=True):
        observed = measure.of(result.model).value
        p = measure.of(result.permutation)
        _draw_null(axes, measure, measure.of(null.figures), observed, p)
    panels[1].set_ylabel("")
    count = null.index.size
    yield Picture(
        "permutations",
        figure,
        "Permutation test.",
        "Grey bars are the results of the whole nested procedure on "
        f"{counted(count, 'permutation')} of the labels, and the line is its result on the "
        f"real ones. The smallest possible p is 1/{count + 1:,}.",
    )


def conditional_null_pictures(run: ReportInputs, observed: float) -> Iterator[Picture]:
    """Yield the picture of the conditional permutation test, if the run had one.

    ``observed`` is the confound-adjusted measure, such as the matched AUC, on the real labels.
    """
    p = run.result.permutation.get("beyond_confounds") if run.result.permutation else None
    if p is None or "null_file" not in run.files:
        return
    measure = run.outputs.text.measures.confound_adjusted
    permuted = measure.of(NullDistribution.read(run.files["null_file"]).figures)
    if permuted is None:
        return
    figure = new_figure(2.7, 4.2)
    _draw_null(figure.subplots(), measure, permuted, observed, p)
    yield Picture(
        "beyond-confounds",
        figure,
        "Conditional permutation test.",
        "Grey bars are the results of the whole nested procedure on labels that follow the "
        "confounds as the real ones do, and are otherwise random. The line is the real result.",
    )


def _draw_null(axes: Axes, measure: Measure, null: Floats, observed: float, p: float) -> None:
    """Draw a histogram of a measure's null values, (n_permutations,), and mark the real one."""
    span = measure.limits or (min(null.min(), observed), max(null.max(), observed))
    axes.hist(null[~np.isnan(null)], 25, range=span, color=PALE_GREY, edgecolor="white")
    axes.axvline(observed, color=ORANGE, linewidth=1.6)
    frame_measure(axes, measure)
    axes.locator_params("y", integer=True)
    value = format_number(observed, ".2f" if measure.limits else measure.spec)
    style_axes(axes, measure.name, "Permutations", f"Observed {value}, p = {format_p(p)}")
