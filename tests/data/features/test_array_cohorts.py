"""Cohorts of MATLAB's or NumPy's matrices, and of rows of parcels, from training to prediction."""

import nibabel as nib
import numpy as np
import pandas as pd
import pytest
from nibabel.cifti2 import BrainModelAxis, ParcelsAxis, ScalarAxis
from scipy.io import loadmat, savemat
from scipy.spatial.distance import squareform

import svmclass
from tests.cohorts import (
    LABEL,
    SIZE,
    apply,
    check,
    read_image,
    save,
    simulate_scans,
    simulate_table,
    train,
    write_scans,
)
from tests.support import advised, metrics, predictions, refusal, run

TABLE = simulate_table()
SCANS = simulate_scans(TABLE)
NODES = np.array([f"Region {letter}" for letter in "ABCDEFGHIJKLMNOP"], object)  # 120 edges
PARCELS = [f"Parcel{k}" for k in range(SIZE)]


def write_row(path, values, order=slice(None)):
    frame = pd.DataFrame([values], columns=PARCELS).iloc[:, order]
    frame.to_csv(path, sep="\t", index=False, na_rep="n/a")


def write_mat(path, values):
    savemat(path, {"fc": squareform(values), "labels": NODES})


# How each is written, how its program would read a map, and what the report calls a feature.
KINDS = {
    ".npy": (lambda p, v: np.save(p, squareform(v)), lambda p: squareform(np.load(p)), "node 1"),
    ".mat": (write_mat, lambda p: squareform(loadmat(p)["connectivity"]), "Region A"),
    ".tsv": (write_row, lambda p: pd.read_csv(p, sep="\t").loc[0, PARCELS], "120 parcels"),
}


def write_all(folder, suffix, write, scans=SCANS):
    for subject, values in zip(TABLE.subject, scans, strict=True):
        write(folder / f"{subject}{suffix}", values)
    return save(TABLE, folder / "cohort.csv"), "--images", f"{folder}/{{subject}}{suffix}"


@pytest.fixture(scope="module")
def plain(tmp_path_factory):
    """A run on the same numbers as overlays, with its model's scores of them in new/."""
    folder = tmp_path_factory.mktemp("plain")
    inputs = (save(TABLE, folder / "cohort.csv"), "--images", write_scans(folder, TABLE, SCANS))
    apply(train(*inputs, out=folder / "out") / "model.npz", *inputs, out=folder / "new")
    return folder


def assert_same_scores(out, other):
    np.testing.assert_allclose(predictions(out).score, predictions(other).score, atol=1e-5)


@pytest.mark.slow
@pytest.mark.parametrize("suffix", KINDS)
def test_scores_and_maps_are_those_of_a_plain_overlay(tmp_path, plain, suffix):
    write, read, feature = KINDS[suffix]
    out = tmp_path / "out"
    run("rethreshold", *write_all(tmp_path, suffix, write), *LABEL, "--out", out)
    assert_same_scores(out, plain / "out")
    expected = read_image(plain / "out/maps/pattern.mgh")
    np.testing.assert_allclose(read(out / f"maps/pattern{suffix}"), expected, 1e-4)
    assert feature in (out / "report.html").read_text()


def test_a_model_of_cifti_parcels_takes_rows_of_them_by_name(tmp_path, plain):
    axis = ParcelsAxis.from_brain_models(
        [(n, BrainModelAxis.from_surface([k], SIZE, "CortexLeft")) for k, n in enumerate(PARCELS)]
    )

    def write_pscalar(path, values):
        nib.Cifti2Image(values[None], (ScalarAxis(["reho"]), axis)).to_filename(path)

    out = train(*write_all(tmp_path, ".pscalar.nii", write_pscalar), out=tmp_path / "out")
    rows = write_all(tmp_path, ".tsv", lambda p, v: write_row(p, v, slice(None, None, -1)))
    new = apply(out / "model.npz", *rows, "--explain", out=tmp_path / "new")
    assert_same_scores(new, plain / "new")


def test_a_parcel_without_coverage_is_left_out(tmp_path):
    scans = SCANS.copy()
    scans[3, 5] = np.nan
    assert "Features: 119" in check(*write_all(tmp_path, ".tsv", write_row, scans))


COUNTS = "atlas_A_count_connectivity"
LENGTHS = "atlas_A_length_connectivity"


def write_qsirecon(path, values, order=slice(None)):
    matrices = {COUNTS: squareform(values), LENGTHS: squareform(values[::-1] ** 2)}
    matrices = {name: matrix[order, order] for name, matrix in matrices.items()}
    savemat(path, matrices | {"atlas_A_region_labels": NODES[order]})


def test_a_model_remembers_which_of_several_matrices_it_reads(tmp_path, plain):
    inputs = write_all(tmp_path, ".mat", write_qsirecon)
    message = refusal("check", *inputs, *LABEL)
    assert f"matrix={COUNTS}" in message
    assert advised(message, "--entity") == ["--entity", f"matrix={LENGTHS}"]
    out = train(*inputs, "--entity", f"matrix={COUNTS}", out=tmp_path / "out")
    assert_same_scores(out, plain / "out")
    assert metrics(out)["analysis"]["matrices"] == {"images": COUNTS}

    write_qsirecon(tmp_path / "s03.mat", SCANS[2], slice(None, None, -1))
    model = out / "model.npz"
    assert_same_scores(apply(model, *inputs, out=tmp_path / "new"), plain / "new")
    files = [tmp_path / f"{subject}.mat" for subject in TABLE.subject]
    scores = svmclass.load_model(model).decision_function(files)
    np.testing.assert_allclose(scores, predictions(plain / "new").score, atol=1e-5)
    other = ("--entity", f"matrix={LENGTHS}", "--out", tmp_path / "other")
    assert f"reads the matrix '{COUNTS}'" in refusal("predict", model, *inputs, *other)


def test_two_matrices_of_one_file_are_two_sources(tmp_path):
    cohort, _, pattern = write_all(tmp_path, ".mat", write_qsirecon)
    images = ("--images", f"n={pattern}", "--images", f"mm={pattern}")
    entities = ("--entity", f"matrix={COUNTS}", "--entity", f"matrix={LENGTHS}")
    out = train(cohort, *images, *entities, out=tmp_path / "out")
    assert metrics(out)["analysis"]["matrices"] == {"n": COUNTS, "mm": LENGTHS}
    assert "2 matrices for 1 source" in refusal("check", cohort, *LABEL, *images[:2], *entities)


def test_matrices_of_other_names_are_not_mixed_unless_named_for_their_subjects(tmp_path):
    inputs = write_all(tmp_path, ".mat", write_mat)
    savemat(tmp_path / "s01.mat", {"fa": squareform(SCANS[0]), "labels": NODES})
    assert "s01.mat has the matrix 'fa' where" in refusal("check", *inputs, *LABEL)
    write_all(tmp_path, ".mat", lambda p, v: savemat(p, {p.stem: squareform(v)}))
    assert "Features: 120" in check(*inputs)


@pytest.mark.parametrize(
    ("suffix", "entity"), [(".npy", "matrix=fc"), (".mat", "atlas=A"), (".mat", "fc")]
)
def test_an_entity_that_chooses_nothing_is_refused(tmp_path, suffix, entity):
    inputs = write_all(tmp_path, suffix, KINDS[suffix][0])
    assert f"--entity {entity}" in refusal("check", *inputs, *LABEL, "--entity", entity)
