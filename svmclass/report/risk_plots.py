"""Figures of the ensemble: calibration, the decision curve and the size study."""

import numpy as np
from matplotlib.figure import Figure

from svmclass.evaluation.size_study import SizeStudy
from svmclass.report.canvas import GREY, MODEL, NEGATIVE, POSITIVE, blank, tidy
from svmclass.report.curves import net_benefit
from svmclass.report.outputs import Outputs
from svmclass.results import RiskBins


def calibration_figure(bins: RiskBins) -> Figure:
    """Observed against predicted risk."""
    figure, titles = blank(3.6), {"platt": "Platt probabilities", "votes": "Share of votes"}
    for axes, (key, title) in zip(figure.subplots(1, 2), titles.items(), strict=True):
        axes.plot([0, 1], [0, 1], ":", color=GREY, linewidth=0.8)
        predicted = [risk_bin.predicted for risk_bin in getattr(bins, key)]
        observed = [risk_bin.observed for risk_bin in getattr(bins, key)]
        value, low, high = np.transpose([(one.value, one.low, one.high) for one in observed])
        colour = POSITIVE if key == "platt" else NEGATIVE
        axes.vlines(predicted, low, high, color=colour, linewidth=1)
        axes.plot(predicted, value, "o", color=colour, markersize=4.5)
        axes.set(xlim=(-0.03, 1.03), ylim=(-0.03, 1.03))
        x_label = "Mean predicted risk" if key == "platt" else "Mean share of votes"
        tidy(axes, x_label, "Observed proportion positive", title)
    return figure


def decision_figure(outputs: Outputs) -> Figure:
    """Net benefit at each threshold."""
    positive, risks = outputs.positive, outputs.labelled("probability")
    prevalence = positive.mean()
    # Past the highest risk the model acts on no one, and past the prevalence "everyone" is a loss.
    last = min(max(risks.max(), prevalence) + 0.1, 0.95)
    thresholds = np.linspace(0, last, 200)
    figure = blank(3.1, 4.8)
    axes = figure.subplots()
    everyone = net_benefit(positive, np.ones_like(risks), thresholds)
    acting = net_benefit(positive, risks, thresholds)
    axes.plot(thresholds, acting, color=POSITIVE, linewidth=1.6, label="Act on the predicted risk")
    axes.plot(thresholds, everyone, "--", color=NEGATIVE, linewidth=1.1, label="Act on everyone")
    axes.axhline(0, color=MODEL, linestyle=":", linewidth=1.1, label="Act on no one")
    axes.set(xlim=(0, last), ylim=(-0.3 * prevalence, 1.15 * prevalence))
    axes.legend(frameon=False, loc="upper right")
    tidy(axes, "Risk threshold", "Net benefit")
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
