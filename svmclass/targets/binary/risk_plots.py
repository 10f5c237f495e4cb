"""Figures of calibration, the decision curve, partial dependence and an ensemble's size."""

from collections.abc import Sequence
from typing import cast

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from svmclass.report.canvas import (
    BLACK,
    BLUE,
    GREY,
    ORANGE,
    WIDTH,
    drawable,
    new_figure,
    style_axes,
)
from svmclass.stats.metrics.calibration import RiskBin, net_benefit
from svmclass.stats.metrics.intervals import Estimate
from svmclass.targets.binary.outcome import BinaryOutcome
from svmclass.targets.binary.predictors import RiskByPredictor
from svmclass.targets.binary.result import BinaryResult
from svmclass.targets.binary.size_study import SizeStudy
from svmclass.targets.outputs import Outputs

_PREDICTORS_IN_ROW = 4


def calibration_figure(outputs: Outputs[BinaryResult]) -> Figure:
    """Draw observed against predicted risk, with a second panel for any ensemble's votes."""
    bins = outputs.result.risk_bins
    assert bins is not None
    panels = [(bins.platt, ORANGE, "Predicted risk", "Platt probabilities")]
    if bins.votes:
        panels.append((bins.votes, BLUE, "Mean share of votes", "Share of votes"))
    figure = new_figure(3.6, WIDTH if bins.votes else 3.9)
    row = figure.subplots(1, len(panels), squeeze=False)[0]
    for axes, (risk_bins, colour, x_label, title) in zip(row, panels, strict=True):
        _draw_bins(axes, risk_bins, colour)
        style_axes(axes, x_label, "Observed proportion positive", title)

    # The first panel also has a tick for each subject, and the smooth curve.
    axes = row[0]
    outcome = outputs.outcome
    risks = outputs.assessed_column("probability").mean(axis=0)[outcome.known]
    heights = np.where(outcome.values[outcome.known], 1.03, -0.03)
    axes.plot(risks, heights, "|", color=GREY, alpha=0.4)
    if curve := outputs.result.calibration_curve:
        predicted = [point.predicted for point in curve]
        value, low, high = _values_and_limits([point.observed for point in curve])
        axes.fill_between(predicted, low, high, color=BLACK, alpha=0.1, linewidth=0)
        axes.plot(predicted, value, color=BLACK, linewidth=1.2)
    return figure


def _draw_bins(axes: Axes, risk_bins: Sequence[RiskBin], colour: str) -> None:
    """Draw each bin's observed proportion, with its interval, against its mean predicted risk."""
    axes.plot([0, 1], [0, 1], ":", color=GREY, linewidth=0.8)
    predicted = [risk_bin.predicted for risk_bin in risk_bins]
    value, low, high = _values_and_limits([risk_bin.observed for risk_bin in risk_bins])
    axes.vlines(predicted, low, high, color=colour, linewidth=1)
    axes.plot(predicted, value, "o", color=colour, markersize=4.5)
    axes.set(xlim=(-0.03, 1.03), ylim=(-0.06, 1.06))


def _values_and_limits(estimates: Sequence[Estimate]) -> np.ndarray:
    """Return the estimates' values, lower limits and upper limits, of shape (3, n_estimates)."""
    return np.transpose([(estimate.value, estimate.low, estimate.high) for estimate in estimates])


def decision_figure(outputs: Outputs[BinaryResult]) -> Figure:
    """Draw the decision curve: the net benefit of acting on the model at each risk threshold."""
    outcome = cast(BinaryOutcome, outputs.outcome)
    risks = outputs.assessed_column("probability")
    weights = outcome.weighting.weights
    prevalence = np.average(outcome.values, weights=weights)
    points = net_benefit(outcome.values, risks, weights)
    thresholds, model, everyone = np.transpose(
        [(point.threshold, point.model, point.everyone) for point in points]
    )
    figure = new_figure(3.1, 4.8)
    axes = figure.subplots()
    axes.plot(thresholds, model, color=ORANGE, linewidth=1.6, label="Act on the predicted risk")
    axes.plot(thresholds, everyone, "--", color=BLUE, linewidth=1.1, label="Act on everyone")
    axes.axhline(0, color=BLACK, linestyle=":", linewidth=1.1, label="Act on no one")
    # Past the highest risk the model acts on no one, and past the prevalence "everyone" is a loss.
    last_threshold = min(max(risks.max(), prevalence) + 0.1, 0.95)
    axes.set(xlim=(0, last_threshold), ylim=(-0.3 * prevalence, 1.15 * prevalence))
    figure.legend(frameon=False, loc="outside lower center", ncols=3, columnspacing=1)
    style_axes(axes, "Risk threshold", "Net benefit")
    return figure


def predictor_figure(curves: Sequence[RiskByPredictor]) -> Figure:
    """Draw the risk's partial dependence on each predictor, in panels that share one scale."""
    columns = min(len(curves), _PREDICTORS_IN_ROW)
    rows = -(-len(curves) // columns)
    figure = new_figure(0.3 + 1.7 * rows, min(WIDTH, 1.2 + 1.8 * columns))
    panels = figure.subplots(rows, columns, sharey=True, squeeze=False).ravel()
    for position, (axes, curve) in enumerate(zip(panels, curves, strict=False)):
        _draw_partial_dependence(axes, curve)
        y_label = "Mean risk" if position % columns == 0 else ""
        style_axes(axes, drawable(curve.predictor, 22), y_label)
    highest_risk = max(max(curve.risks) for curve in curves)
    panels[0].set_ylim(0, min(1.15 * highest_risk, 1.03))
    for axes in panels[len(curves) :]:
        axes.remove()
    return figure


def _draw_partial_dependence(axes: Axes, curve: RiskByPredictor) -> None:
    """Draw the mean risk against one predictor: points for categories, or a line for a number."""
    if levels := curve.levels:
        axes.plot(curve.risks, "o", color=ORANGE, markersize=4.5)
        labels = [drawable(level, 10) for level in levels]
        rotation = 90 if sum(map(len, levels)) > 14 else 0
        axes.set_xticks(range(len(levels)), labels, rotation=rotation)
        axes.set_xlim(-0.5, len(levels) - 0.5)
    else:
        axes.plot(curve.values or (), curve.risks, ".-", color=ORANGE, linewidth=1.3)
        axes.locator_params("x", nbins=3)
        if len(curve.risks) <= 3:
            axes.set_xticks(curve.values or ())


def size_figure(study: SizeStudy) -> Figure:
    """Draw AUC against an ensemble's size, with a line for each random split and their mean."""
    members = [size.members for size in study.sizes]
    aucs = [size.aucs for size in study.sizes]
    means = [size.mean for size in study.sizes]
    figure = new_figure(2.8, 4.8)
    axes = figure.subplots()
    trial_lines = axes.plot(members, aucs, color=GREY, linewidth=0.5, alpha=0.6)
    (mean_line,) = axes.plot(members, means, "o-", color=ORANGE)
    axes.set_xticks(members)
    figure.legend(
        [trial_lines[0], mean_line],
        ["One folding", "Mean"],
        loc="outside lower center",
        ncols=2,
        frameon=False,
    )
    style_axes(axes, "Members", "Cross-validated AUC")
    return figure
