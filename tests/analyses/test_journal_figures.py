"""Effect sizes, further peaks and standardised differences, against their definitions."""

import nibabel as nib
import numpy as np
import pandas as pd
import pytest

import svmclass
from svmclass.stats.description import Summary, standardised_difference
from tests import cohorts

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
FEATURES = {"columns": ["a", "b", "c"], "cv": 2, "C": 1}


@pytest.mark.parametrize("more", [{}, {"confound": "age"}, {"permutations": 3}])
def test_the_effect_size_is_hedges_g_or_the_partial_correlation(more):
    table = cohorts.simulate_table(25)
    table.loc[3, "c"] = np.nan
    g = svmclass.rethreshold(table, label="dx", positive="AD", **FEATURES, **more).maps[
        "effect_size"
    ]
    table["y"] = table.a.fillna(0) + np.random.default_rng(0).normal(size=25)
    r = svmclass.regress(table, target="y", **FEATURES, **more).maps["effect_size"]
    for name in "abc":
        rows = table.dropna(subset=name)
        given = np.column_stack([np.ones(len(rows)), *([rows.age] if "confound" in more else [])])
        design = np.column_stack([rows.dx == "AD", given])
        (difference, *_), (squares,), *_ = np.linalg.lstsq(design, rows[name])
        freedom = len(rows) - design.shape[1]
        expected = difference / np.sqrt(squares / freedom) * (1 - 3 / (4 * freedom - 1))
        assert g.effect_size[name] == pytest.approx(expected)
        both = rows[[name, "y"]].to_numpy()
        residuals = both - given @ np.linalg.lstsq(given, both)[0]
        assert r.effect_size[name] == pytest.approx(np.corrcoef(residuals.T)[0, 1])


def test_a_long_cluster_lists_its_second_peak(tmp_path):
    table = cohorts.simulate_table(20)
    x = 4 * np.arange(24)
    ridge = 1 + 3 * np.exp(-(((x - 20) / 6) ** 2)) + 2 * np.exp(-(((x - 72) / 6) ** 2))
    # Every voxel has the same noise, so that t follows the ridge exactly.
    noise = np.random.default_rng(0).normal(0, 0.2, 20)
    images = [
        nib.Nifti1Image(
            np.broadcast_to((ill * ridge + own)[:, None, None], (24, 2, 2)), np.diag([4.0, 4, 4, 1])
        )
        for ill, own in zip(table.dx == "AD", noise, strict=True)
    ]
    options = {"label": "dx", "positive": "AD", "permutations": 39, "C": 1, "no_report": True}
    svmclass.rethreshold(table, images=images, **options, out=tmp_path)
    clusters, subpeaks = (
        pd.read_csv(tmp_path / f"maps/{name}.tsv", sep="\t") for name in ("clusters", "subpeaks")
    )
    assert (list(clusters.x), list(subpeaks.x), list(subpeaks.cluster)) == ([20], [72], [1])


def test_table_1_has_standardised_differences(tmp_path):
    table = cohorts.simulate_table(25)
    svmclass.rethreshold(
        table, label="dx", positive="AD", describe="site", **FEATURES, out=tmp_path, no_report=True
    )
    rows = pd.read_csv(tmp_path / "cohort.tsv", sep="\t", index_col=["variable", "level"])
    smd = rows.smd.dropna().str.replace("\N{MINUS SIGN}", "-").astype(float)
    ill, well = (table[table.dx == name] for name in ("AD", "CN"))
    expected = (ill.b.mean() - well.b.mean()) / np.sqrt((ill.b.var() + well.b.var()) / 2)
    assert smd["b", "mean (SD)"] == pytest.approx(expected, abs=0.005)
    p, q = ((rows.site == "York").mean() for rows in (ill, well))
    expected = (p - q) / np.sqrt((p * (1 - p) + q * (1 - q)) / 2)
    assert smd["site", "York"] == pytest.approx(expected, abs=0.005)


def test_one_new_subjects_number_has_no_standardised_difference():
    lone = Summary(0.5, 1, None, (0.5, 0.5, 0.5))  # as metrics.json gives it back
    assert np.isnan(standardised_difference([lone, Summary(0.2, sd=0.1)]))


def test_the_clusters_of_matrices_in_tsv_files_keep_both_their_map_and_their_table(tmp_path):
    table = cohorts.simulate_table(20)
    rng = np.random.default_rng(0)
    for subject, ill in zip(table.subject, table.dx == "AD", strict=True):
        matrix = rng.normal(size=(6, 6))
        matrix[0] += 4 * ill
        np.savetxt(tmp_path / f"{subject}.tsv", matrix + matrix.T, delimiter="\t")
    out = tmp_path / "out"
    options = {"label": "dx", "positive": "AD", "permutations": 39, "C": 1, "no_report": True}
    results = svmclass.rethreshold(table, images=tmp_path / "{subject}.tsv", **options, out=out)
    assert pd.read_csv(out / "maps/clusters.tsv", sep="\t").features[0] == 5
    assert list(results.maps["clusters"].iloc[0]) == [0, 1, 1, 1, 1, 1]
    assert "clusters" in results.plots
