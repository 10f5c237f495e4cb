"""Figures of risks: calibration, the decision curve, each predictor, and the ensemble's size."""

from collections.abc import Sequence
from typing import cast

import numpy as np
from matplotlib.figure import Figure

from svmclass.report.canvas import GREY, MODEL, NEGATIVE, POSITIVE, WIDTH, blank, drawable, tidy
from svmclass.stats.metrics.calibration import net_benefit
from svmclass.stats.metrics.intervals import Estimate
from svmclass.targets.binary.outcome import BinaryOutcome
from svmclass.targets.binary.predictors import RiskByPredictor
from svmclass.targets.binary.result import BinaryResult
from svmclass.targets.binary.size_study import SizeStudy
from svmclass.targets.outputs import Outputs


def _ends(estimates: Sequence[Estimate]) -> np.ndarray:
    return np.transpose([(one.value, one.low, one.high) for one in estimates])


def calibration_figure(outputs: Outputs[BinaryResult]) -> Figure:
    """Observed against predicted risk."""
    bins, curve = outputs.result.risk_bins, outputs.result.calibration_curve
    assert bins is not None
    panels = [(bins.platt, POSITIVE, "Predicted risk", "Platt probabilities")]
    panels += (
        [(bins.votes, NEGATIVE, "Mean share of votes", "Share of votes")] if bins.votes else []
    )
    figure = blank(3.6, WIDTH if bins.votes else 3.9)
    for axes, (binned, colour, x_label, title) in zip(
        figure.subplots(1, len(panels), squeeze=False)[0], panels, strict=True
    ):
        axes.plot([0, 1], [0, 1], ":", color=GREY, linewidth=0.8)
        predicted = [risk_bin.predicted for risk_bin in binned]
        value, low, high = _ends([risk_bin.observed for risk_bin in binned])
        axes.vlines(predicted, low, high, color=colour, linewidth=1)
        axes.plot(predicted, value, "o", color=colour, markersize=4.5)
        axes.set(xlim=(-0.03, 1.03), ylim=(-0.06, 1.06))
        tidy(axes, x_label, "Observed proportion positive", title)
    axes, outcome = figure.axes[0], outputs.outcome
    risks = outputs.labelled("probability").mean(axis=0)[outcome.known]
    axes.plot(
        risks, np.where(outcome.values[outcome.known], 1.03, -0.03), "|", color=GREY, alpha=0.4
    )
    if curve:
        predicted = [point.predicted for point in curve]
        value, low, high = _ends([point.observed for point in curve])
        axes.fill_between(predicted, low, high, color=MODEL, alpha=0.1, linewidth=0)
        axes.plot(predicted, value, color=MODEL, linewidth=1.2)
    return figure


def decision_figure(outputs: Outputs[BinaryResult]) -> Figure:
    """Net benefit at each threshold."""
    outcome, risks = cast(BinaryOutcome, outputs.outcome), outputs.labelled("probability")
    weights = outcome.weighting.weights
    prevalence = np.average(outcome.values, weights=weights)
    benefits = net_benefit(outcome.values, risks, weights)
    thresholds, acting, everyone = np.transpose(
        [(one.threshold, one.model, one.everyone) for one in benefits]
    )
    figure = blank(3.1, 4.8)
    axes = figure.subplots()
    axes.plot(thresholds, acting, color=POSITIVE, linewidth=1.6, label="Act on the predicted risk")
    axes.plot(thresholds, everyone, "--", color=NEGATIVE, linewidth=1.1, label="Act on everyone")
    axes.axhline(0, color=MODEL, linestyle=":", linewidth=1.1, label="Act on no one")
    # Past the highest risk the model acts on no one, and past the prevalence "everyone" is a loss.
    last = min(max(risks.max(), prevalence) + 0.1, 0.95)
    axes.set(xlim=(0, last), ylim=(-0.3 * prevalence, 1.15 * prevalence))
    figure.legend(frameon=False, loc="outside lower center", ncols=3, columnspacing=1)
    tidy(axes, "Risk threshold", "Net benefit")
    return figure


def predictor_figure(predictors: Sequence[RiskByPredictor]) -> Figure:
    """A panel each, on one scale."""
    across = min(len(predictors), 4)
    down = -(-len(predictors) // across)
    figure = blank(0.3 + 1.7 * down, min(WIDTH, 1.2 + 1.8 * across))
    grid = figure.subplots(down, across, sharey=True, squeeze=False).ravel()
    for position, (axes, found) in enumerate(zip(grid, predictors, strict=False)):
        if levels := found.levels:
            axes.plot(found.risks, "o", color=POSITIVE, markersize=4.5)
            tilt = 90 if sum(map(len, levels)) > 14 else 0
            axes.set_xticks(range(len(levels)), [drawable(x, 10) for x in levels], rotation=tilt)
            axes.set_xlim(-0.5, len(levels) - 0.5)
        else:
            axes.plot(found.values, found.risks, ".-", color=POSITIVE, linewidth=1.3)
            axes.locator_params("x", nbins=3)
            if len(found.risks) <= 3:
                axes.set_xticks(found.values or ())
        tidy(axes, drawable(found.predictor, 22), "Mean risk" * (position % across == 0))
    grid[0].set_ylim(0, min(1.15 * max(max(found.risks) for found in predictors), 1.03))
    for axes in grid[len(predictors) :]:
        axes.remove()
    return figure


def size_figure(study: SizeStudy) -> Figure:
    """The AUC of each size on each folding."""
    figure = blank(2.8, 4.8)
    axes = figure.subplots()
    members = [size.members for size in study.sizes]
    each = axes.plot(
        members, [size.aucs for size in study.sizes], color=GREY, linewidth=0.5, alpha=0.6
    )
    (mean,) = axes.plot(members, [size.mean for size in study.sizes], "o-", color=POSITIVE)
    axes.set_xticks(members)
    figure.legend(
        [each[0], mean], ["One folding", "Mean"], loc="outside lower center", ncols=2, frameon=False
    )
    tidy(axes, "Members", "Cross-validated AUC")
    return figure
