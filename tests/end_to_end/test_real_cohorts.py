"""The published cohorts. Much more than their known AUC would be a leak."""

import numpy as np
import pandas as pd
import pytest

import svmclass
from tests import connectomes, thickness
from tests.oracles import reference
from tests.runs import HEMISPHERES, read_overlays
from tests.support import metrics, predictions, run

FEATURES = ("--images", thickness.IMAGES, "--mask", thickness.MASK, "--no-report")
EVERYONE = (thickness.FOLDER / "thickness.csv", "--label", "AGE>=26", "--exclude", 32319)


def values(found):
    return {name: estimate["value"] for name, estimate in found.items()}


@pytest.mark.usefixtures("data")
def test_the_poster_sized_cohort_equals_libsvm(tmp_path):
    cohort = (thickness.FOLDER / "poster-sized.tsv", "--label", "group", "--positive", "older")
    run("rethreshold", *cohort, *FEATURES, "--out", tmp_path)
    found = predictions(tmp_path)
    gram, y = thickness.gram_of(thickness.read(found.subject)), found.truth.to_numpy() == 1
    folds = reference.leave_one_out(gram, y, reference.default_Cs(gram))
    assert y.sum() == 11
    assert found.score.tolist() == pytest.approx([fold.score[0] for fold in folds], abs=1e-5)


@pytest.mark.usefixtures("data")
def test_rethresholding_balances_the_whole_thickness_cohort(tmp_path):
    run("rethreshold", *EVERYONE, *FEATURES, "--out", tmp_path)
    plain, model = (values(metrics(tmp_path)[name]) for name in ("plain", "model"))
    assert metrics(tmp_path)["cohort"]["subjects"] == 257
    assert plain["specificity"] - plain["sensitivity"] > 0.3
    assert model["sensitivity"] == pytest.approx(model["specificity"], abs=0.05)
    assert model["auc"] == pytest.approx(0.85, abs=0.05)


@pytest.mark.usefixtures("data")
def test_every_significant_vertex_has_the_sign_of_its_group_difference(tmp_path):
    options = ("--cv", 3, "--C", 0.001, "--permutations", 39)
    run("rethreshold", *EVERYONE, *FEATURES, *options, "--out", tmp_path)
    t, p = (
        read_overlays([tmp_path / f"maps/{h}.{name}.mgh" for h in HEMISPHERES])[thickness.cortex()]
        for name in ("difference", "difference_p_fwe")
    )
    X, older = thickness.cohort()
    difference = X[older].mean(axis=0) - X[~older].mean(axis=0)
    assert (p <= 0.05).sum() > 1000
    assert (np.sign(t) == np.sign(difference))[p <= 0.05].all()


@pytest.mark.usefixtures("data")
def test_the_ensembles_pattern_shows_the_cortex_thinning_with_age(tmp_path):
    run("ensemble", *EVERYONE, *FEATURES, "--members", 5, "--out", tmp_path)
    pattern = read_overlays([tmp_path / "maps" / f"{hemi}.pattern.mgh" for hemi in HEMISPHERES])
    X, older = thickness.cohort()
    difference = X[older].mean(axis=0) - X[~older].mean(axis=0)
    assert np.corrcoef(pattern[thickness.cortex()], difference)[0, 1] > 0.9
    assert values(metrics(tmp_path)["model"])["auc"] == pytest.approx(0.85, abs=0.05)


@pytest.mark.slow
def test_hypothyroidism_risks_are_calibrated_and_beat_a_constant(data, tmp_path):
    table = data / "hypothyroidism" / "data_training.csv"
    columns = [f"--columns={name}" for name in ("Sex", "Age", "Thyroid_volume", "Thyroid_mean")]
    run(
        *("ensemble", table, "--label", "g2_event", "--positive", 1, *columns, "--no-selection"),
        *("--no-report", "--out", tmp_path),
    )
    found, event = predictions(tmp_path), pd.read_csv(table).g2_event
    assert found.probability.mean() == pytest.approx(event.mean(), abs=0.02)
    assert ((found.probability - event) ** 2).mean() < event.var(ddof=0)
    assert values(metrics(tmp_path)["model"])["auc"] == pytest.approx(0.60, abs=0.03)


def test_age_from_ixis_tables_is_within_seven_years(data):
    names = ("lh.aparc.thickness", "rh.aparc.thickness", "aseg")
    tables = [data / f"ixi/{name}.tsv" for name in names]
    found = svmclass.regress(data / "ixi/participants.tsv", target="age", table=tables, cv=10)
    assert found.metrics.model.mae.value <= 7.0
    assert abs(found.predictions.corrected_gap.corr(found.predictions.truth)) < 0.1
    assert found.predictions.gap.corr(found.predictions.truth) < -0.4


@pytest.mark.slow
def test_four_diagnoses_from_questionnaires_are_each_recalled(data):
    found = svmclass.rethreshold(
        data / "cnp/participants.tsv",
        label="diagnosis",
        classes=["CONTROL", "SCHZ", "BIPOLAR", "ADHD"],
        table=sorted(data.glob("cnp/phenotype/*.tsv")),
        cv=10,
    ).metrics.model
    assert found.balanced_accuracy.value == pytest.approx(0.6, abs=0.07)
    assert min(recall.value for recall in found.recall.values()) > 0.3


@pytest.mark.slow
def test_four_strains_of_mice_are_told_apart(data):
    found = svmclass.rethreshold(
        data / "mice/participants.tsv",
        label="genotype",
        classes=["B6", "BTBR", "CAST", "DBA2"],
        images=data / "mice/{subject}_connectome.csv",
    )
    assert found.metrics.model.balanced_accuracy.value > 0.9


@pytest.mark.usefixtures("data")
@pytest.mark.slow
def test_tangent_space_gains_on_real_connectomes():
    gains = [
        connectomes.auc((contrast, "tangent space")) - connectomes.auc((contrast, "correlations"))
        for contrast in connectomes.CONTRASTS
    ]
    assert np.mean(gains) >= 0.04
