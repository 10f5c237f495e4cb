"""The figures of the permutation test, and of the test given the confounds."""

from collections.abc import Iterator

import numpy as np
from matplotlib.axes import Axes

from svmclass.analyses.analysis import ReportInputs
from svmclass.analyses.permutations.null import NullDistribution
from svmclass.arrays import Floats
from svmclass.report.blocks import Picture
from svmclass.report.canvas import PALE, POSITIVE, blank, frame_measure, tidy
from svmclass.report.measure import Measure
from svmclass.report.wording import number, p_value
from svmclass.words import counted


def null_pictures(run: ReportInputs) -> Iterator[Picture]:
    """Yield the permutations' results beside the real one, if there was a test."""
    result = run.result
    if not (result.permutation and "null_file" in run.files):
        return
    null = NullDistribution.read(run.files["null_file"])
    figure = blank(2.7)
    for axes, measure in zip(
        figure.subplots(1, 2, sharey=True), run.outputs.text.tested, strict=True
    ):
        observed = measure.of(result.model).value
        _draw_null(
            axes, measure, measure.of(null.figures), observed, measure.of(result.permutation)
        )
    figure.axes[1].set_ylabel("")
    count = null.index.size
    yield Picture(
        "permutations",
        figure,
        "Permutation test.",
        f"Grey bars are the results of the whole nested procedure on "
        f"{counted(count, 'permutation')} of the labels, and the line is its result on the "
        f"real ones. The smallest possible p is 1/{count + 1:,}.",
    )


def conditional_null_pictures(run: ReportInputs, observed: float) -> Iterator[Picture]:
    """Yield the results of labels permuted given the confounds, if there was such a test."""
    p = run.result.permutation.get("beyond_confounds") if run.result.permutation else None
    if p is None or "null_file" not in run.files:
        return
    measure = run.outputs.text.confound_adjusted
    permuted = measure.of(NullDistribution.read(run.files["null_file"]).figures)
    if permuted is None:
        return
    figure = blank(2.7, 4.2)
    _draw_null(figure.subplots(), measure, permuted, observed, p)
    yield Picture(
        "beyond-confounds",
        figure,
        "Conditional permutation test.",
        "Grey bars are the results of the whole nested procedure on labels that follow the "
        "confounds as the real ones do, and are otherwise random. The line is the real result.",
    )


def _draw_null(axes: Axes, measure: Measure, null: Floats, observed: float, p: float) -> None:
    span = measure.limits or (min(null.min(), observed), max(null.max(), observed))
    axes.hist(null[~np.isnan(null)], 25, range=span, color=PALE, edgecolor="white")
    axes.axvline(observed, color=POSITIVE, linewidth=1.6)
    frame_measure(axes, measure)
    axes.locator_params("y", integer=True)
    found = number(observed, ".2f" if measure.limits else measure.form)
    tidy(axes, measure.name, "Permutations", f"Observed {found}, p = {p_value(p)}")
