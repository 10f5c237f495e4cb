"""What is drawn, read back from the figures and checked against scikit-learn or by counting."""

import numpy as np
import pytest
from sklearn.metrics import accuracy_score, auc, recall_score, roc_auc_score, roc_curve

from svmclass.analyses.analysis import ReportInputs
from svmclass.analyses.permutations.sections import null_pictures
from svmclass.analyses.results import read_outputs
from svmclass.data.spaces.meshes import Meshes
from svmclass.targets.binary import curves, risk_plots
from svmclass.targets.binary import plots as binary_plots
from tests.support import predictions


def results_of(out):
    return read_outputs(out / "predictions.tsv", out / "metrics.json")


def line(axes, label):
    (found,) = [own for own in axes.lines if own.get_label().startswith(label)]
    return found.get_xydata()


@pytest.mark.parametrize("decimals", [-2, 0, 8])
def test_roc_is_scikit_learns_with_or_without_ties(decimals):
    positive = np.arange(50) % 4 == 0
    scores = (np.random.default_rng(0).normal(size=50) + positive).round(decimals)
    expected = roc_curve(positive, scores, drop_intermediate=False)[:2]
    np.testing.assert_allclose(curves.roc(positive, scores), expected, atol=1e-12)


def test_hindsight_picks_the_most_accurate_cut():
    positive = np.arange(50) % 4 == 0
    scores = np.random.default_rng(1).normal(size=50) + positive
    false, true = curves.most_accurate_point(positive, scores)
    best = max(accuracy_score(positive, scores > cut) for cut in scores)
    assert (true * 13 + (1 - false) * 37) / 50 == pytest.approx(best)


def test_each_roc_panel_shows_its_own_model(rethresholded):
    """Its sites were left out, so each site counts by its pairs of subjects."""
    table, figure = predictions(rethresholded), binary_plots.roc_figure(results_of(rethresholded))
    sites = [own for _, own in table.groupby("fold")]
    pairs = [own.truth.sum() * (1 - own.truth).sum() for own in sites]
    for axes, prefix in zip(figure.axes, ("plain_", ""), strict=True):
        aucs = [roc_auc_score(own.truth, own[f"{prefix}score"]) for own in sites]
        assert auc(*axes.lines[1].get_data()) == pytest.approx(np.average(aucs, weights=pairs))
        rates = [recall_score(own.truth, own[f"{prefix}predicted"], average=None) for own in sites]
        specificity, sensitivity = np.average(rates, axis=0, weights=pairs)
        assert line(axes, "A priori")[0] == pytest.approx([1 - specificity, sensitivity])


def test_repeats_get_a_curve_each_and_a_point_a_subject(ensemble):
    table, results = predictions(ensemble), results_of(ensemble)
    axes = binary_plots.roc_figure(results).axes[0]
    areas = [np.trapezoid(own.get_ydata(), own.get_xdata()) for own in axes.lines[1:-1]]
    expected = [roc_auc_score(own.truth, own.score) for _, own in table.groupby("repeat")]
    assert areas == pytest.approx(expected)
    assert f"AUC {np.mean(expected):.2f}" in axes.get_title()

    means = table.groupby("subject", sort=False)[["truth", "score"]].mean()
    classes = binary_plots.scores_figure(results).axes[0].collections
    for truth, points in enumerate(classes):
        np.testing.assert_allclose(points.get_offsets()[:, 0], means.score[means.truth == truth])
    assert sum(len(points.get_offsets()) for points in classes) == len(table) / 2


def test_the_cut_point_curves_count_calls_above_each_cut(ensemble):
    table, axes = predictions(ensemble), binary_plots.scores_figure(results_of(ensemble)).axes[1]
    rows = {"Accuracy": table, "Sensitivity": table[table.truth == 1]}
    for name, own in (rows | {"Specificity": table[table.truth == 0]}).items():
        cuts, drawn = line(axes, name).T
        assert drawn == pytest.approx([((own.score > cut) == own.truth).mean() for cut in cuts])


def test_the_decision_curve_is_vickers_and_elkins(ensemble):
    table, (axes,) = predictions(ensemble), risk_plots.decision_figure(results_of(ensemble)).axes
    ill, risk = table.truth.to_numpy() == 1, table.probability.to_numpy()
    for threshold, drawn in line(axes, "Act on the predicted"):
        true, false = (ill & (risk > threshold)).sum(), (~ill & (risk > threshold)).sum()
        assert drawn == pytest.approx((true - false * threshold / (1 - threshold)) / len(table))
    thresholds, drawn = line(axes, "Act on everyone").T
    assert drawn == pytest.approx((ill.mean() - thresholds) / (1 - thresholds))


def test_calibration_points_average_to_the_mean_risk_and_the_prevalence(ensemble):
    table = predictions(ensemble)
    figure = risk_plots.calibration_figure(results_of(ensemble))
    for axes, column in zip(figure.axes, ("probability", "votes"), strict=True):
        centre = axes.lines[1].get_xydata().mean(axis=0)  # the six bins are of five subjects each
        assert centre == pytest.approx([table[column].mean(), table.truth.mean()])


def test_the_null_holds_every_permutation_and_marks_the_real_result(rethresholded):
    files = {"null_file": rethresholded / "null.npz"}
    (picture,) = null_pictures(ReportInputs(results_of(rethresholded), files, Meshes(())))
    table, figure = predictions(rethresholded), picture.figure
    observed = (
        recall_score(table.truth, table.predicted, average="macro"),
        roc_auc_score(table.truth, table.score),
    )
    for axes, value in zip(figure.axes, observed, strict=True):
        assert sum(bar.get_height() for bar in axes.patches) == 19
        assert axes.lines[0].get_xdata()[0] == pytest.approx(value)
