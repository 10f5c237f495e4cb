"""Figures of two classes' scores: ROC curves and cut-points."""

from dataclasses import replace
from typing import cast

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from svmclass.arrays import Floats
from svmclass.io.result_files import as_numbers
from svmclass.report.canvas import GREY, MODEL, NEGATIVE, POSITIVE, blank, drawable, tidy
from svmclass.report.wording import with_interval
from svmclass.stats.metrics.binary import BinaryMetrics
from svmclass.stats.metrics.calibration import Calibration
from svmclass.stats.metrics.intervals import Estimate
from svmclass.targets.binary import curves
from svmclass.targets.binary.outcome import BinaryOutcome
from svmclass.targets.binary.result import BinaryResult
from svmclass.targets.comparison import Comparison
from svmclass.targets.outputs import TEXT_COLUMNS, Outputs
from svmclass.targets.settings import ValidationSettings

_GOLDEN_RATIO = (5**0.5 - 1) / 2  # its multiples spread points evenly, without randomness


def roc_figure(outputs: Outputs[BinaryResult]) -> Figure:
    """A panel for each kind of score."""
    model, title = outputs.result.model, outputs.text.method(outputs.result.analysis).title()
    assert model is not None
    panels: list[tuple[str, str, Estimate, BinaryMetrics | None]] = [
        (title, "score", model.auc, model)
    ]
    if plain := outputs.result.plain:
        panels.insert(0, ("Plain SVM", "plain_score", plain.auc, plain))
    settings = outputs.result.analysis
    is_pooled = isinstance(settings, ValidationSettings) and settings.was_just_recalibrated
    if isinstance(model, Calibration) and model.vote_brier and not is_pooled:
        panels.append(("Ensemble's predicted risk", "probability", model.probability_auc, None))
    figure = blank(4.1, 3.6 * len(panels))
    entries: dict[str, Artist] = {}
    for axes, (name, column, auc, metrics) in zip(
        figure.subplots(1, len(panels), squeeze=False)[0], panels, strict=True
    ):
        draw_roc(axes, cast(BinaryOutcome, outputs.outcome), outputs.labelled(column), metrics)
        heading = f"{name}\nAUC {with_interval(auc, '.2f')}"
        tidy(axes, "1 \N{MINUS SIGN} specificity", "Sensitivity", heading)
        handles, labels = axes.get_legend_handles_labels()
        entries |= dict(zip(labels, handles, strict=True))
    figure.legend(
        handles=entries.values(), loc="outside lower center", ncols=len(panels), frameon=False
    )
    return figure


def draw_roc(
    axes: Axes, outcome: BinaryOutcome, scores: Floats, metrics: BinaryMetrics | None
) -> None:
    """A line for each repeat and, given ``metrics``, the operating points."""
    axes.plot([0, 1], [0, 1], ":", color=GREY, linewidth=0.8)
    alone = len(scores) == 1
    for row in scores:
        axes.plot(
            *curves.roc(outcome.values, row, outcome.weighting),
            color=MODEL,
            linewidth=1.4 if alone else 0.7,
            alpha=1 if alone else 0.5,
        )
    if metrics and alone and outcome.sites is None:
        axes.plot(
            *curves.most_accurate_point(outcome.values, scores[0], outcome.weighting.weights),
            "s",
            color=NEGATIVE,
            markerfacecolor="none",
            markersize=10,
            label="Best accuracy in hindsight (optimistic)",
            clip_on=False,
        )
    if metrics:
        point = 1 - metrics.specificity.value, metrics.sensitivity.value
        axes.plot(*point, "o", color=POSITIVE, markersize=7, label="A priori operating point")
    axes.set(xlim=(-0.03, 1.03), ylim=(-0.03, 1.03))


def paired_roc_figure(comparison: Comparison, predictions: dict[str, list[str]]) -> Figure:
    """Two runs' curves on one pair of axes."""
    columns = {
        name: as_numbers(cells).reshape(-1, comparison.cohort.subjects)
        for name, cells in predictions.items()
        if name not in TEXT_COLUMNS
    }
    assessed = ~np.isnan(columns.get("time", columns["truth"])[0])
    first = {name: values[0, assessed] for name, values in columns.items()}
    outcome = cast(BinaryOutcome, comparison.cohort.outcome_in(first))
    if comparison.within_sites:
        outcome = replace(outcome, sites=first["compared_within"].astype(int))
    figure = blank(4.2, 4.4)
    axes = figure.subplots()
    axes.plot([0, 1], [0, 1], ":", color=GREY, linewidth=0.8)
    for key, run, colour, line in (
        ("a", comparison.a, POSITIVE, "-"),
        ("b", comparison.b, NEGATIVE, "--"),
    ):
        scores = columns[f"score_{key}"][:, assessed]
        for row in scores:
            curve = curves.roc(outcome.values, row, outcome.weighting)
            (drawn,) = axes.plot(
                *curve, line, color=colour, linewidth=1.4 if len(scores) == 1 else 0.7
            )
        model = cast(BinaryMetrics, run.model)
        drawn.set_label(f"{key.upper()}: AUC {with_interval(model.auc, '.2f')}")
        axes.plot(1 - model.specificity.value, model.sensitivity.value, "o", color=colour)
    axes.set(xlim=(-0.03, 1.03), ylim=(-0.03, 1.03))
    axes.legend(frameon=False, loc="lower right")
    tidy(axes, "1 \N{MINUS SIGN} specificity", "Sensitivity")
    return figure


def scores_figure(outputs: Outputs[BinaryResult]) -> Figure:
    """The scores by class and, where there are both classes, the rates at every cut-point."""
    figure = blank(4.4 if outputs.result.cohort.is_testable else 2.0)
    x_label = "Score (above 0 is called positive)"
    if not outputs.result.cohort.is_testable:
        _draw_scores(axes := figure.subplots(), outputs)
        tidy(axes, x_label)
        return figure
    above, below = figure.subplots(2, sharex=True, height_ratios=(2, 3))
    _draw_scores(above, outputs)
    tidy(above)
    scores = outputs.labelled("score")
    every = np.append(outputs.column("score"), 0.0)
    margin = 0.04 * (np.ptp(every) or 1.0)
    cuts = np.concatenate([[every.min() - margin], np.unique(scores), [every.max() + margin]])
    outcome = cast(BinaryOutcome, outputs.outcome)
    rates = curves.rates_by_cut(outcome.values, scores, cuts, outcome.weighting)
    styles = ((POSITIVE, "--", 1.1), (NEGATIVE, "-.", 1.1), (MODEL, "-", 1.5))
    for (name, rate), (colour, line, width) in zip(rates.items(), styles, strict=True):
        below.step(cuts, rate, where="post", color=colour, ls=line, linewidth=width, label=name)
    below.axvline(0, color=GREY, linewidth=0.8)
    below.set(xlim=cuts[[0, -1]], ylim=(-0.03, 1.03))
    tidy(below, "Score, or cut-point on it (0 is the a priori threshold)", "Proportion")
    figure.legend(loc="outside lower center", ncols=3, frameon=False)
    return figure


def _draw_scores(axes: Axes, outputs: Outputs[BinaryResult]) -> None:
    scores, truth, cohort = (
        outputs.column("score").mean(axis=0),
        outputs.truth,
        outputs.result.cohort,
    )
    rows = [
        (drawable(name, 30), members, colour, marker)
        for name, members, colour, marker in (
            ("No label", ~outputs.assessed, GREY, "D"),
            ("Censored", np.isnan(truth) & outputs.assessed, GREY, "s"),
            (cohort.negative, truth == 0, NEGATIVE, "o"),
            (cohort.positive, truth == 1, POSITIVE, "^"),
        )
        if members.any()
    ]
    size = 22 if scores.size < 100 else 9
    for height, (_, members, colour, marker) in enumerate(rows):
        spread = (np.arange(members.sum()) * _GOLDEN_RATIO + 0.5) % 1 - 0.5
        axes.scatter(
            scores[members], height + 0.6 * spread, size, colour, marker=marker, alpha=0.8, lw=0
        )
    axes.axvline(0, color=GREY, linewidth=0.8)
    axes.set_yticks(range(len(rows)), [f"{row[0]}\n(n = {row[1].sum():,})" for row in rows])
    axes.set_ylim(-0.55, len(rows) - 0.45)
