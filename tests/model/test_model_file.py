"""Three small models of format 1, as Python callers and damaged copies meet them.

They were fitted on columns (``linear``, adjusted for age), on images (``rbf``) and on columns with
ranking (``ensemble``). ``new.csv`` has new subjects, their image values, and the scores and risks
that the models gave when they were written. Never write these files again.
"""

import pickle
import zipfile

import nibabel as nib
import numpy as np
import pandas as pd
import pytest

from svmclass import InputError, load_model
from svmclass.io.records import read_tree, save_tree
from svmclass.model.file import read_model, write_model
from tests.cohorts import apply, write_scans
from tests.support import ROOT, predictions, refusal

FOLDER = ROOT / "tests/release/0.1.0/small"
NEW = pd.read_csv(FOLDER / "new.csv")
SCANS = NEW.filter(like="vertex").to_numpy()
COMPLETE = NEW.notna().all(axis=1).to_numpy()  # 0.1.0's ensembles were wrong for a row with a gap


@pytest.mark.parametrize("kind", ["linear", "rbf", "ensemble"])
def test_a_model_of_format_1_gives_the_scores_that_it_always_gave(tmp_path, kind):
    path, expected = FOLDER / f"{kind}.npz", NEW[f"{kind}_score"]
    with np.load(path, allow_pickle=False) as archive:
        assert dict(archive)["format_version"] == 1
    model, given = load_model(path), SCANS if kind == "rbf" else NEW
    rows = COMPLETE | (kind != "ensemble")
    np.testing.assert_allclose(model.decision_function(given)[rows], expected[rows], atol=1e-9)
    assert list(model.predict(given)) == list(expected > 0)
    images = ("--images", write_scans(tmp_path, NEW, SCANS)) if kind == "rbf" else ()
    out = apply(path, FOLDER / "new.csv", *images, out=tmp_path / "out")
    np.testing.assert_allclose(predictions(out).score[rows], expected[rows], atol=1e-9)


def test_a_model_takes_frames_mappings_rows_and_arrays():
    model = load_model(str(FOLDER / "ensemble.npz"))
    assert model.positive_class == "dx = AD"
    ordered = NEW[list(model.feature_names)]
    risk = model.predict_proba(NEW)[:, 1]
    np.testing.assert_allclose(risk[COMPLETE], NEW.ensemble_risk[COMPLETE], atol=1e-9)
    for given in (
        NEW.convert_dtypes(),
        NEW.rename(columns=str.upper).to_dict("list"),
        ordered.to_numpy(),
    ):
        np.testing.assert_allclose(model.predict_proba(given)[:, 1], risk, atol=1e-9)
    assert model.decision_function(NEW.iloc[2]) == pytest.approx([NEW.ensemble_score[2]])


@pytest.mark.parametrize(
    ("kind", "given", "words"),
    [
        ("linear", NEW.drop(columns="b"), "one column of each of these names: b"),
        ("linear", NEW.assign(b="high"), "'b' must hold numbers"),
        ("linear", NEW.assign(b=np.inf), "infinity"),
        ("linear", NEW.assign(age=np.nan), "adjusted for age"),
        ("linear", np.ones((2, 9)), "in that order"),
        ("rbf", SCANS[:, :5], "a row of 12 values"),
        ("rbf", SCANS * np.nan, "NaN"),
    ],
)
def test_wrong_input_from_python_is_refused(kind, given, words):
    with pytest.raises(InputError, match=words):
        load_model(FOLDER / f"{kind}.npz").predict(given)


def test_a_loaded_model_names_options_as_keywords():
    two_maps = nib.MGHImage(np.ones((12, 1, 1, 2), np.float32), np.eye(4))
    with pytest.raises(InputError, match="can go to stack="):
        load_model(FOLDER / "rbf.npz").predict(two_maps)


def test_a_rethresholded_model_of_the_first_release_has_no_probabilities():
    with pytest.raises(InputError, match="Train this model again"):
        load_model(FOLDER / "linear.npz").predict_proba(NEW)


def test_cut_foreign_and_newer_files_are_refused(tmp_path):
    whole = (FOLDER / "linear.npz").read_bytes()
    (tmp_path / "cut.npz").write_bytes(whole[:-30])
    (tmp_path / "pickled.npz").write_bytes(pickle.dumps({"weights": [1]}))
    np.savez(tmp_path / "foreign.npz", weights=np.ones(3))
    with np.load(FOLDER / "linear.npz") as archive:
        np.savez(tmp_path / "newer.npz", **{**archive, "format_version": 5})
        np.savez(tmp_path / "objects.npz", **{**archive, "header": np.array([{}], object)})
    for name, words in {
        **dict.fromkeys(("cut", "pickled", "foreign", "objects"), "is not an svmclass model"),
        "newer": "has format 5, from a newer svmclass",
    }.items():
        path = tmp_path / f"{name}.npz"
        message = refusal("predict", path, FOLDER / "new.csv", "--out", tmp_path / "out")
        assert f"{path} {words}" in message
    absent = refusal("predict", tmp_path / "absent.npz", FOLDER / "new.csv", "--out", tmp_path)
    assert "absent.npz: it does not exist" in absent


@pytest.mark.parametrize("unknown", ["whitening", "survival"], ids=["key", "label kind"])
def test_a_model_of_format_4_with_an_unknown_part_is_from_a_newer_svmclass(tmp_path, unknown):
    path = write_model(tmp_path / "model.npz", read_model(FOLDER / "rbf.npz"))
    with zipfile.ZipFile(path) as archive:
        stored = read_tree(archive, "SavedModel")
    save_tree(path, "SavedModel", stored, format_version=np.int64(4))
    np.testing.assert_allclose(load_model(path).decision_function(SCANS), NEW.rbf_score, atol=1e-9)

    if unknown == "whitening":
        stored["whitening"] = {"scale": 2.0}
    else:
        stored["label"]["kind"] = "survival"
    save_tree(path, "SavedModel", stored, format_version=np.int64(4))
    with pytest.raises(InputError, match=f"from a newer svmclass, since it has {unknown}. Upgrade"):
        load_model(path)


def test_a_damaged_member_is_noticed(tmp_path):
    whole = (FOLDER / "rbf.npz").read_bytes()
    with zipfile.ZipFile(FOLDER / "rbf.npz") as archive:
        members = [archive.read(name) for name in archive.namelist()]
    for member in members:
        for position in (12, len(member) - 1):
            damaged = bytearray(whole)
            damaged[whole.index(member) + position] ^= 4
            (tmp_path / "model.npz").write_bytes(damaged)
            with pytest.raises(InputError, match="damaged"):
                load_model(tmp_path / "model.npz")
