"""Connectomes in tangent space, against SciPy's matrix logarithm."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import svmclass
from svmclass.data.spaces.tangent import Tangent
from svmclass.io.imaging.networks import image_of_matrix, numbered_nodes
from tests.cohorts import LABEL, apply, check, save, simulate_table, train, write_scans
from tests.simulators.connectomes import correlation_matrices, shrunk, tangent_edges, write_matrices
from tests.support import advised, metrics, predictions, refusal, run

NODES = 16
ABOVE = np.triu_indices(NODES, 1)
TABLE = simulate_table()
NEW_TABLE = simulate_table(6, prefix="new")
MATRICES, NEW_MATRICES = np.split(
    correlation_matrices(20, NODES, 60, np.random.default_rng(0)), [len(TABLE)]
)
TANGENT = ("--tangent", "correlation")


def cohort(folder, matrices=MATRICES, table=TABLE):
    """Write a table and its matrices, and return the arguments that name them."""
    images = write_matrices(folder, table.subject, matrices)
    return save(table, folder / "table.csv"), "--images", images


def as_overlays(folder, edges, table=TABLE):
    """The same for features that are already in tangent space, as plain images."""
    images = write_scans(folder, table, edges)
    return save(table, folder / "table.csv"), "--images", images


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    folder = tmp_path_factory.mktemp("tangent")
    run("rethreshold", *cohort(folder), *LABEL, *TANGENT, "--out", folder / "out")
    return folder / "out"


@pytest.fixture(scope="module")
def by_hand(tmp_path_factory):
    folder = tmp_path_factory.mktemp("by_hand")
    return train(*as_overlays(folder, tangent_edges(MATRICES, MATRICES)), out=folder / "out")


@pytest.mark.parametrize("n_volumes", [200, 8], ids=["full rank", "low rank"])
def test_the_transform_is_scipys_logarithm_of_the_whitened_matrix(n_volumes):
    matrices = correlation_matrices(5, NODES, n_volumes, np.random.default_rng(1))
    geometry = image_of_matrix("text", matrices[0], numbered_nodes(NODES)).geometry
    tangent = Tangent("correlation", np.ones(NODES, bool), shrunk(matrices).mean(axis=0))
    found = [tangent.transform(matrix[ABOVE], geometry, "a file") for matrix in matrices]
    np.testing.assert_allclose(found, tangent_edges(matrices, matrices), rtol=0, atol=1e-6)


@pytest.mark.slow
def test_scores_are_those_of_features_that_were_transformed_by_hand(trained, by_hand):
    np.testing.assert_allclose(predictions(trained).score, predictions(by_hand).score, atol=1e-5)


def test_fishers_z_with_an_infinite_diagonal_gives_the_same_scores(trained, tmp_path):
    with np.errstate(divide="ignore"):
        z = np.arctanh(MATRICES.clip(max=1))
    out = train(*cohort(tmp_path, z), "--tangent", "fisher-z", out=tmp_path / "out")
    np.testing.assert_allclose(predictions(out).score, predictions(trained).score, atol=1e-4)


def test_new_subjects_are_scored_at_the_models_reference_in_any_batch(trained, by_hand, tmp_path):
    edges = tangent_edges(NEW_MATRICES, MATRICES)
    plain = as_overlays(tmp_path / "plain", edges, NEW_TABLE)
    expected = predictions(apply(by_hand / "model.npz", *plain, out=tmp_path / "expected")).score
    for size in (1, 6):
        batch = cohort(tmp_path / f"{size}", NEW_MATRICES[:size], NEW_TABLE[:size])
        out = apply(trained / "model.npz", *batch, out=tmp_path / f"out{size}")
        np.testing.assert_allclose(predictions(out).score, expected[:size], atol=1e-5)


def test_a_loaded_model_transforms_the_matrices_that_it_is_given(trained, tmp_path):
    batch = cohort(tmp_path, NEW_MATRICES, NEW_TABLE)
    expected = predictions(apply(trained / "model.npz", *batch, out=tmp_path / "out")).score
    files = [tmp_path / f"{subject}.tsv" for subject in NEW_TABLE.subject]
    scores = svmclass.load_model(trained / "model.npz").decision_function(files)
    np.testing.assert_allclose(scores, expected, atol=1e-5)


def test_the_difference_map_is_of_the_raw_edges(trained, tmp_path):
    raw = train(*cohort(tmp_path), out=tmp_path / "out")
    ours, theirs = (next((out / "maps").glob("difference.*")) for out in (trained, raw))
    assert ours.read_text() == theirs.read_text()
    is_ill = (TABLE.dx == "AD").to_numpy()
    t = stats.ttest_ind(MATRICES[is_ill][:, *ABOVE], MATRICES[~is_ill][:, *ABOVE]).statistic
    found = pd.read_csv(ours, sep="\t", index_col=0).to_numpy()[ABOVE]
    assert np.corrcoef(found, t)[0, 1] > 0.95


def test_the_report_and_the_record_say_that_tangent_space_was_used(trained):
    assert metrics(trained)["analysis"]["tangent"] == {"images": "correlation"}
    page = (trained / "report.html").read_text()
    assert "tangent space" in page
    assert "Varoquaux" in page


def test_a_node_that_one_subject_lacks_is_left_out_for_everyone(tmp_path):
    gapped = MATRICES.copy()
    gapped[2, 5, :] = gapped[2, :, 5] = np.nan
    arguments = (*cohort(tmp_path / "gapped", gapped), *TANGENT)
    assert "1 of 16 nodes" in check(*arguments)
    smaller = np.delete(np.delete(MATRICES, 5, axis=1), 5, axis=2)
    expected = train(*cohort(tmp_path / "smaller", smaller), *TANGENT, out=tmp_path / "expected")
    found = train(*arguments, out=tmp_path / "found")
    np.testing.assert_allclose(predictions(found).score, predictions(expected).score, atol=1e-5)


def _symmetric(values):
    upper = np.triu(values, 1)
    return upper + upper.transpose(0, 2, 1)


_COUNTS = _symmetric(np.random.default_rng(2).negative_binomial(0.3, 0.01, MATRICES.shape))
NOT_CORRELATIONS = {
    "too large for a correlation": _COUNTS,
    "no negative edge": _COUNTS / _COUNTS.max(),
    "negative eigenvalues": _symmetric(np.random.default_rng(2).uniform(-1, 1, MATRICES.shape)),
    "not symmetric": np.random.default_rng(2).uniform(-1, 1, MATRICES.shape),
}


@pytest.mark.parametrize("cause", NOT_CORRELATIONS)
def test_matrices_that_hold_no_correlations_are_refused(cause, tmp_path):
    message = refusal("check", *cohort(tmp_path, NOT_CORRELATIONS[cause]), *LABEL, *TANGENT)
    assert cause in message
    assert advised(message, "--tangent") == ["--tangent", "none"]


def test_tangent_space_is_refused_without_matrices_and_with_intensity(tmp_path):
    overlays = as_overlays(tmp_path / "plain", MATRICES[:, *ABOVE])
    assert "none of the images is one" in refusal("check", *overlays, *LABEL, *TANGENT)
    scaled = (*cohort(tmp_path), *LABEL, *TANGENT, "--intensity", "global-mean")
    assert "--intensity has no meaning" in refusal("check", *scaled)
