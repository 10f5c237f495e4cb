"""Figures of a binary classifier's scores: ROC curves, and the rates at each cut-point."""

from dataclasses import replace
from typing import NamedTuple, cast

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from svmclass.arrays import Floats
from svmclass.io.result_files import as_numbers
from svmclass.report.canvas import BLACK, BLUE, GREY, ORANGE, drawable, new_figure, style_axes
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

FALSE_POSITIVE_LABEL = "1 \N{MINUS SIGN} specificity"
_GOLDEN_RATIO = (5**0.5 - 1) / 2  # its multiples spread points evenly, without randomness


class _RocPanel(NamedTuple):
    """What one panel of the figure of ROC curves shows."""

    title: str
    column: str  # the column of predictions.tsv that holds the scores
    auc: Estimate
    metrics: BinaryMetrics | None  # these give the operating point, if the scores have one


def roc_figure(outputs: Outputs[BinaryResult]) -> Figure:
    """Draw the model's ROC curve, between panels for any plain SVM and any ensemble's risks."""
    panels = _roc_panels(outputs)
    outcome = cast(BinaryOutcome, outputs.outcome)
    figure = new_figure(4.1, 3.6 * len(panels))
    row = figure.subplots(1, len(panels), squeeze=False)[0]
    legend: dict[str, Artist] = {}
    for axes, panel in zip(row, panels, strict=True):
        draw_roc(axes, outcome, outputs.assessed_column(panel.column), panel.metrics)
        title = f"{panel.title}\nAUC {with_interval(panel.auc, '.2f')}"
        style_axes(axes, FALSE_POSITIVE_LABEL, "Sensitivity", title)
        handles, labels = axes.get_legend_handles_labels()
        legend |= dict(zip(labels, handles, strict=True))
    figure.legend(
        handles=legend.values(), loc="outside lower center", ncols=len(panels), frameon=False
    )
    return figure


def _roc_panels(outputs: Outputs[BinaryResult]) -> list[_RocPanel]:
    """Return a panel for each kind of score that a run has, from left to right."""
    model = outputs.result.model
    settings = outputs.result.analysis
    assert model is not None
    panels = []
    if plain := outputs.result.plain:
        panels.append(_RocPanel("Plain SVM", "plain_score", plain.auc, plain))
    panels.append(_RocPanel(outputs.text.method(settings).title(), "score", model.auc, model))
    # Risks that were recalibrated on these subjects are pooled from several folds' fits.
    is_pooled = isinstance(settings, ValidationSettings) and settings.was_just_recalibrated
    if isinstance(model, Calibration) and model.vote_brier and not is_pooled:
        title = "Ensemble's predicted risk"
        panels.append(_RocPanel(title, "probability", model.probability_auc, None))
    return panels


def draw_roc(
    axes: Axes, outcome: BinaryOutcome, scores: Floats, metrics: BinaryMetrics | None
) -> None:
    """Draw an ROC curve for each repeat of a cross-validation.

    Parameters
    ----------
    axes : Axes
        Where to draw.
    outcome : BinaryOutcome
        The subjects' true classes, with any weights and sites.
    scores : array of shape (n_repeats, n_subjects)
    metrics : BinaryMetrics or None
        If given, their operating point is marked. For one repeat without sites, so is the most
        accurate point in hindsight.
    """
    axes.plot([0, 1], [0, 1], ":", color=GREY, linewidth=0.8)
    is_one_repeat = len(scores) == 1
    for repeat in scores:
        axes.plot(
            *curves.roc(outcome.values, repeat, outcome.weighting),
            color=BLACK,
            linewidth=1.4 if is_one_repeat else 0.7,
            alpha=1 if is_one_repeat else 0.5,
        )
    if metrics and is_one_repeat and outcome.sites is None:
        axes.plot(
            *curves.most_accurate_point(outcome.values, scores[0], outcome.weighting.weights),
            "s",
            color=BLUE,
            markerfacecolor="none",
            markersize=10,
            label="Best accuracy in hindsight (optimistic)",
            clip_on=False,
        )
    if metrics:
        point = (1 - metrics.specificity.value, metrics.sensitivity.value)
        axes.plot(*point, "o", color=ORANGE, markersize=7, label="A priori operating point")
    axes.set(xlim=(-0.03, 1.03), ylim=(-0.03, 1.03))


def paired_roc_figure(comparison: Comparison, predictions: dict[str, list[str]]) -> Figure:
    """Draw two runs' ROC curves in one plot, from the columns of their joint predictions.tsv."""
    columns = {
        name: as_numbers(cells).reshape(-1, comparison.cohort.subjects)
        for name, cells in predictions.items()
        if name not in TEXT_COLUMNS
    }
    assessed = ~np.isnan(columns.get("time", columns["truth"])[0])
    first_repeat = {name: values[0, assessed] for name, values in columns.items()}
    outcome = cast(BinaryOutcome, comparison.cohort.outcome_in(first_repeat))
    if comparison.within_sites:
        outcome = replace(outcome, sites=first_repeat["compared_within"].astype(int))

    figure = new_figure(4.2, 4.4)
    axes = figure.subplots()
    axes.plot([0, 1], [0, 1], ":", color=GREY, linewidth=0.8)
    runs = (("a", comparison.a, ORANGE, "-"), ("b", comparison.b, BLUE, "--"))
    for letter, run, colour, style in runs:
        scores = columns[f"score_{letter}"][:, assessed]
        width = 1.4 if len(scores) == 1 else 0.7
        for repeat in scores:
            curve = curves.roc(outcome.values, repeat, outcome.weighting)
            (line,) = axes.plot(*curve, style, color=colour, linewidth=width)
        model = cast(BinaryMetrics, run.model)
        line.set_label(f"{letter.upper()}: AUC {with_interval(model.auc, '.2f')}")
        axes.plot(1 - model.specificity.value, model.sensitivity.value, "o", color=colour)
    axes.set(xlim=(-0.03, 1.03), ylim=(-0.03, 1.03))
    axes.legend(frameon=False, loc="lower right")
    style_axes(axes, FALSE_POSITIVE_LABEL, "Sensitivity")
    return figure


def scores_figure(outputs: Outputs[BinaryResult]) -> Figure:
    """Draw the subjects' scores by class and, if both are present, the rates at each cut-point."""
    n_trained = len(trained_scores(outputs))
    if not outputs.result.cohort.is_testable:
        figure = new_figure(2.0 + 0.3 * n_trained)
        axes = figure.subplots()
        _draw_scores(axes, outputs)
        style_axes(axes, "Score (above 0 is called positive)")
        return figure
    figure = new_figure(4.4 + 0.4 * n_trained)
    above, below = figure.subplots(2, sharex=True, height_ratios=(2 + 0.6 * n_trained, 3))
    _draw_scores(above, outputs)
    style_axes(above)
    _draw_rates(below, outputs)
    style_axes(below, "Score, or cut-point on it (0 is the a priori threshold)", "Proportion")
    figure.legend(loc="outside lower center", ncols=3, frameon=False)
    return figure


def trained_scores(outputs: Outputs[BinaryResult]) -> tuple[tuple[float, ...], ...]:
    """Return the mean and SD of each training class's scores, if a saved model had them."""
    settings = outputs.result.analysis
    return settings.trained_scores or () if isinstance(settings, ValidationSettings) else ()


def _draw_scores(axes: Axes, outputs: Outputs[BinaryResult]) -> None:
    """Draw each subject's mean score as a point, in a jittered strip for each class."""
    scores = outputs.column("score").mean(axis=0)
    truth = outputs.truth
    cohort = outputs.result.cohort
    strips = [
        ("No label", ~outputs.assessed, GREY, "D"),
        ("Censored", np.isnan(truth) & outputs.assessed, GREY, "s"),
        (cohort.negative, truth == 0, BLUE, "o"),
        (cohort.positive, truth == 1, ORANGE, "^"),
    ]
    size = 22 if scores.size < 100 else 9
    labels: list[str] = []
    for name, members, colour, marker in strips:
        if not members.any():
            continue
        jitter = (np.arange(members.sum()) * _GOLDEN_RATIO + 0.5) % 1 - 0.5
        heights = len(labels) + 0.6 * jitter
        axes.scatter(scores[members], heights, size, colour, marker=marker, alpha=0.8, lw=0)
        labels.append(f"{drawable(name, 30)}\n(n = {members.sum():,})")
    for name, (mean, sd), colour in zip(
        outputs.model_classes, trained_scores(outputs), (BLUE, ORANGE), strict=False
    ):
        axes.plot([mean - 2 * sd, mean + 2 * sd], [len(labels)] * 2, color=colour, linewidth=1)
        axes.barh(len(labels), 2 * sd, 0.4, mean - sd, color=colour, alpha=0.35)
        axes.plot(mean, len(labels), "|", color=colour, markersize=12)
        labels.append(f"{drawable(name, 30)}\n(in training)")
    axes.axvline(0, color=GREY, linewidth=0.8)
    axes.set_yticks(range(len(labels)), labels)
    axes.set_ylim(-0.55, len(labels) - 0.45)


def _draw_rates(axes: Axes, outputs: Outputs[BinaryResult]) -> None:
    """Draw sensitivity, specificity and accuracy as step functions of the cut-point."""
    scores = outputs.assessed_column("score")
    # The axis covers the threshold of 0 and everyone's score, whether or not they have a label.
    bars = [mean + side * sd for mean, sd in trained_scores(outputs) for side in (-2, 2)]
    covered = np.append(outputs.column("score"), [0.0, *bars])
    margin = 0.04 * (np.ptp(covered) or 1.0)
    cuts = np.concatenate([[covered.min() - margin], np.unique(scores), [covered.max() + margin]])
    outcome = cast(BinaryOutcome, outputs.outcome)
    rates = curves.rates_by_cut(outcome.values, scores, cuts, outcome.weighting)
    styles = ((ORANGE, "--", 1.1), (BLUE, "-.", 1.1), (BLACK, "-", 1.5))
    for (name, rate), (colour, style, width) in zip(rates.items(), styles, strict=True):
        axes.step(cuts, rate, where="post", color=colour, ls=style, linewidth=width, label=name)
    axes.axvline(0, color=GREY, linewidth=0.8)
    axes.set(xlim=cuts[[0, -1]], ylim=(-0.03, 1.03))
