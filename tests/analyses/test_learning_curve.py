"""The learning curve's subsamples, its agreement with refits and the truth, and its report."""

from dataclasses import replace
from itertools import pairwise

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

import svmclass
from svmclass.analyses.learning_curve.run import learning_curve
from svmclass.analyses.learning_curve.subsamples import Subsamples
from svmclass.analyses.study import Study
from svmclass.options.catalogue import Options
from tests import cohorts
from tests.simulators.learning_curve import Population
from tests.simulators.maps import Setting
from tests.support import metrics, refusal, run


def test_subsamples_are_nested_keep_groups_whole_and_hold_nobody_who_is_tested(tmp_path):
    inputs = Setting((20, 40), scans=2, columns=3).inputs(0, tmp_path)
    site = np.where(np.arange(120) // 2 % 12 == 0, "rare", "common")
    pd.DataFrame({"site": site}).to_csv(tmp_path / "site.csv", index_label="subject")
    inputs = replace(inputs, confounds_file=tmp_path / "site.csv")
    study = Study("rethreshold", inputs, Options.among({"cv": "5x2", "harmonise": "site"}))
    subsamples = Subsamples(study)
    by_size = [subsamples.splits(share) for share in subsamples.shares]
    by_size.append(list(study.problem.splitting.splits(study.outcome)) * subsamples.draws)
    assert len(by_size) > 3
    for smaller, larger in pairwise(by_size):
        for one, other in zip(smaller, larger, strict=True):
            np.testing.assert_array_equal(one.held_out, other.held_out)
            assert other.training[one.training].all()
            assert one.training.sum() < other.training.sum()
            np.testing.assert_array_equal(one.training[::2], one.training[1::2])
            assert one.training[site == "rare"].sum() >= 6


def test_a_subsamples_mix_does_not_give_away_the_held_out_class(tmp_path):
    study = Population(34, 0, "loo").study(0, tmp_path)
    y = study.outcome.values
    counts = []
    for seed in range(10):
        splitting = replace(study.problem.splitting, seed=seed)
        study.problem = replace(study.problem, splitting=splitting)
        subsamples = Subsamples(study)
        counts.append([y[one.training].sum() for one in subsamples.splits(subsamples.shares[-1])])
    # Spacing the classes by their sizes in the fold would make this difference about 0.75.
    by_subject = np.reshape(counts, (-1, 34)).mean(axis=0)
    assert abs(by_subject[y].mean() - by_subject[~y].mean()) < 0.15


def test_a_subsample_has_two_subjects_of_each_pair_for_each_term_of_the_confounds(tmp_path):
    inputs = Setting((20, 20, 40), columns=3).inputs(0, tmp_path)
    confounds = pd.DataFrame(np.random.default_rng(0).normal(size=(80, 6))).add_prefix("c")
    confounds.to_csv(tmp_path / "c.csv", index_label="subject")
    inputs = replace(inputs, confounds_file=tmp_path / "c.csv")
    study = Study("rethreshold", inputs, Options.among({"cv": "4", "adjust": True}))
    subsamples = Subsamples(study)
    assert {one.training.sum() for one in subsamples.splits(subsamples.shares[0])} == {2 * 7 * 2}


def test_each_point_equals_the_estimator_fitted_on_the_subsamples(tmp_path):
    study = Population(45, 0.25).study(0, tmp_path)
    X, y = study.store.read(slice(0, 200)).astype(float), study.outcome.values
    subsamples = Subsamples(study)
    for share, point in zip(subsamples.shares, learning_curve(study).points[:-1], strict=True):
        scores = np.empty((subsamples.draws, 45))
        for split in subsamples.splits(share):
            model = svmclass.RethresholdedSVC().fit(X[split.training], y[split.training])
            scores[split.repeat, split.held_out] = model.decision_function(X[split.held_out])
            scores[split.repeat, split.held_out] += model.threshold_
        expected = np.mean([roc_auc_score(y, row) for row in scores])
        assert point.figure.value == pytest.approx(expected, abs=1e-3)


@pytest.mark.slow
@pytest.mark.parametrize("effect", [0, 0.2])
def test_the_mean_curve_is_the_true_one(effect):
    population = Population(60, effect)
    curves = [population.curve(seed) for seed in range(40)]
    mean = np.mean([[point.figure.value for point in curve.points] for curve in curves], axis=0)
    truth = [population.true_figure(point.subjects, 60) for point in curves[0].points]
    assert mean == pytest.approx(truth, abs=0.05)  # the mean's standard error is about 0.012
    assert effect or sum(curve.is_rising for curve in curves) <= 5


@pytest.mark.slow
@pytest.mark.parametrize(
    ("method", "options", "figure"),
    [
        ("rethreshold", (*cohorts.LABEL, "--confound", "age"), "auc"),
        ("rethreshold", ("--label", "site", "--class=Leeds", "--class=UCL", "--class=York"), "auc"),
        ("ensemble", (*cohorts.LABEL, "--members", 2, "--no-selection"), "auc"),
        ("regress", ("--target", "age", "--harmonise", "site"), "mae"),
    ],
)
def test_every_method_writes_a_curve_that_ends_at_its_own_result(tmp_path, method, options, figure):
    table = cohorts.save(cohorts.simulate_table(45), tmp_path / "cohort.csv")
    options += ("--columns", "a", "--columns", "b", "--cv", 5, "--learning-curve")
    out = tmp_path / "out"
    printed = run(method, table, *options, "--out", out)
    curve = pd.read_csv(out / "learning_curve.tsv", sep="\t")
    assert list(curve) == ["subjects", figure, "low", "high"]
    expected = metrics(out)["model"][figure]["value"]
    if "plain_score" in (rows := pd.read_csv(out / "predictions.tsv", sep="\t")):
        expected = roc_auc_score(
            rows.truth == rows.truth[rows.score.idxmax()], rows.score + rows.offset
        )
    assert curve.iloc[-1, :2].tolist() == pytest.approx([36, expected], abs=1e-3)
    assert "The learning curve" in printed
    assert "nested subsamples" in (out / "report.html").read_text()
    assert (out / "figures" / "learning-curve.png").exists()


def test_the_forecast_size_follows_the_square_root_law():
    curve = Population(90, 0.2).curve(0)
    figure = curve.points[-1].figure
    assert len(curve.sizes_for_widths) == 2
    for size in curve.sizes_for_widths:
        exact = 90 * ((figure.high - figure.low) / size.width) ** 2
        assert 90 < exact <= size.subjects < 1.1 * exact


def test_a_cohort_with_no_room_for_a_subsample_is_refused(tmp_path):
    table = cohorts.save(cohorts.simulate_table(11), tmp_path / "cohort.csv")
    options = (*cohorts.LABEL, "--columns", "a", "--learning-curve", "--out", tmp_path / "out")
    assert "--learning-curve needs a larger cohort" in refusal("rethreshold", table, *options)
