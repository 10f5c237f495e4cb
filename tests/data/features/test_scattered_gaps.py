"""Matrices in which each subject lacks other parcels, and the spellings of their cells."""

import numpy as np
import pandas as pd
import pytest

from svmclass.data.features.filling import fill_missing
from svmclass.data.features.store import StoreWriter
from svmclass.io.imaging.files import read_map
from svmclass.targets.binary.nested import nested_cv
from tests.cohorts import LABEL, check, save, simulate_table, train, write_scans
from tests.support import metrics, predictions, refusal

NODES = [f"R{k}" for k in range(10)]
ABOVE = np.triu_indices(10, 1)
TABLE = simulate_table(n=20)


def write_matrices(folder, lacking, missing="n/a"):
    """The edge from R0 to R1 tells the class. ``lacking`` has each subject's absent nodes."""
    rng = np.random.default_rng(0)
    for row, absent in zip(TABLE.itertuples(), lacking, strict=True):
        matrix = np.eye(10)
        matrix[ABOVE] = matrix.T[ABOVE] = rng.normal(0.4, 0.02, 45)
        matrix[0, 1] = matrix[1, 0] = matrix[0, 1] + 0.5 * (row.dx == "AD")
        matrix[absent] = matrix[:, absent] = np.nan
        frame = pd.DataFrame(matrix, pd.Index(NODES, name="Node"), NODES)
        frame.to_csv(folder / f"{row.subject}.tsv", sep="\t", na_rep=missing)
    return save(TABLE, folder / "cohort.csv"), "--images", folder / "{subject}.tsv"


def test_scattered_gaps_cost_nobody_an_edge(tmp_path):
    cohort, *images = write_matrices(tmp_path, [[k] if k < 8 else [] for k in range(20)])
    out = train(cohort, *images, out=tmp_path / "out")
    analysis = metrics(out)["analysis"]
    assert (analysis["features"], analysis["filled_gaps"]) == ({"images": 45}, ["images"])
    found = predictions(out)
    assert (found.predicted == found.truth)[2:].all()  # all who have the edge
    backwards = train(save(TABLE[::-1], tmp_path / "back.csv"), *images, out=tmp_path / "back")
    np.testing.assert_allclose(predictions(backwards).score[::-1], found.score, atol=1e-6)


def test_too_many_gaps_are_refused_with_the_subjects_and_parcels(tmp_path):
    lacking = [[0, 1, 2, 3, 4] if k < 8 else [] for k in range(20)]
    cohort, *images = write_matrices(tmp_path, lacking)
    message = refusal("check", cohort, *LABEL, *images)
    assert "35 of the 45 edges of images for everyone, above all at R0, R1, R2, R3, R4" in message
    assert "s01 (35)" in message
    excluded = [f"--exclude={subject}" for subject in TABLE.subject[:8]]
    assert "Features: 45" in check(cohort, *images, *excluded)


def test_gaps_that_would_take_most_of_an_image_are_refused(tmp_path):
    scans = np.random.default_rng(0).normal(size=(20, 120))
    scans[np.arange(120) // 6 == np.arange(20)[:, None] - 4] = np.nan
    images = ("--images", write_scans(tmp_path, TABLE, scans))
    message = refusal("check", save(TABLE, tmp_path / "cohort.csv"), *LABEL, *images)
    assert "would remove 96 of the 120" in message


def completed(values, path):
    writer = StoreWriter(path, *values.shape)
    for subject, row in enumerate(values.astype(np.float32)):
        writer.write(subject, 0, row)
    fill_missing(writer, np.arange(values.shape[1]), [f"{k:03}" for k in range(len(values))])
    return np.fromfile(path, np.float32).reshape(values.shape).astype(float)


@pytest.mark.parametrize("kernel", ["linear", "rbf"])
def test_gaps_that_only_patients_have_do_not_tell_the_class(tmp_path, kernel):
    from sklearn.metrics import roc_auc_score

    is_patient, (rows, columns) = np.arange(40) % 5 < 2, np.triu_indices(30, 1)
    aucs = []
    for rng in map(np.random.default_rng, range(24)):
        values = rng.normal(size=(40, rows.size))
        for subject in np.flatnonzero(is_patient):
            absent = rng.choice(30, 3, replace=False)
            values[subject, np.isin(rows, absent) | np.isin(columns, absent)] = np.nan
        filled = completed(values, tmp_path / "store")
        assert (filled == values.astype(np.float32))[~np.isnan(values)].all()
        found = nested_cv(filled @ filled.T, is_patient, kernel=kernel, cv=4, Cs=[1.0])
        aucs.append(roc_auc_score(is_patient, found.score))
    assert np.mean(aucs) == pytest.approx(0.5, abs=0.09)  # 3.5 standard errors


def test_filled_subjects_lie_as_far_from_the_centre_as_the_others(tmp_path):
    rng = np.random.default_rng(0)
    values = rng.normal(size=(60, 5000))
    values[:30][rng.random((30, 50)).repeat(100, axis=1) < 0.25] = np.nan
    filled = completed(values, tmp_path / "store")
    squared = ((filled - filled.mean(axis=0)) ** 2).sum(axis=1)
    assert squared[:30].mean() / squared[30:].mean() == pytest.approx(1, abs=0.02)


@pytest.mark.parametrize("marker", ["-9999", "?", "missing"])
def test_a_matrix_takes_the_markers_of_a_table(tmp_path, marker):
    cohort, *images = write_matrices(tmp_path, [[9]] + [[]] * 19, marker)
    assert "Features: 36" in check(cohort, *images, "--na", marker)


@pytest.mark.parametrize("separator", ["\t", ";"])
def test_a_matrix_takes_the_numbers_of_a_table(tmp_path, separator):
    rows = [["0", "0,25", "\N{MINUS SIGN}1,5"], ["0,25", "0", "1 200,5"], ["-1,5", "1200,5", "0"]]
    (path := tmp_path / "matrix.csv").write_text("\n".join(map(separator.join, rows)))
    assert read_map(path)[1].tolist() == [0.25, -1.5, 1200.5]
