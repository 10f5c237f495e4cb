"""What svmclass 0.1.0 wrote for a simulated cohort, and the names that it made public.

Every later version must pass these tests. Never write the files of ``0.1.0/`` again.
"""

import json
import shutil
from pathlib import Path

import nibabel as nib
import numpy as np
import pandas as pd
import pytest

import svmclass
from tests.cohorts import apply
from tests.release.names import public_names
from tests.support import metrics, predictions, run

RELEASE = Path(__file__).parent / "0.1.0"
SCORES = pd.read_csv(RELEASE / "scores.csv")
STACKS = {"volume": "new.nii", "surface": "new.{hemi}.mgh", "cifti": "new.dscalar.nii"}

# The weights' p-values were removed, because they marked features that do not differ.
REMOVED_MAPS = {"p_fwe", "p_uncorrected"}
REMOVED_NAMES = {
    "inputs of ExportMaps": {"null_file"},
    "outputs of ExportMaps": {"p_value_files"},
    "inputs of WriteReport": {"p_value_files"},
    "outputnode of init_rethreshold_wf": {"p_value_files"},
    "outputnode of init_ensemble_wf": {"p_value_files"},
    "outputnode of init_regress_wf": {"p_value_files"},
}


def flattened(source):
    """A row a subject, as the manual of 0.1.0 asks."""
    if source == "cifti":
        return nib.load(RELEASE / STACKS[source]).get_fdata()
    names = dict.fromkeys(STACKS[source].format(hemi=hemi) for hemi in ("lh", "rh"))
    grids = [nib.load(RELEASE / name).get_fdata() for name in names]
    return np.hstack([grid.reshape(-1, 6, order="F").T for grid in grids])


def unaffected_by_gaps(found):
    """0.1.0 scored a missing value as the mean, which is wrong for an RBF kernel."""
    return (
        found.missing.fillna("").eq("").to_numpy()
        if "missing" in found
        else found.subject.notna().to_numpy()
    )


def assert_as_pinned(found, command):
    """But for two corrections: that one, and the ranked ensemble's scores and risks."""
    expected, rows = predictions(RELEASE / "results" / command), unaffected_by_gaps(found)
    assert set(expected) <= set(found)
    if command == "ensemble":
        expected = expected[["subject", "label", "truth", "repeat", "fold"]]
    pd.testing.assert_frame_equal(
        found[rows][expected.columns], expected[rows], check_dtype=False, atol=1e-6
    )


def assert_holds(found, pinned, where="metrics", values=True):
    """``found`` may have more keys. Intervals and wording are free to be corrected."""
    if isinstance(pinned, dict):
        assert pinned.keys() <= found.keys(), where
        for key in pinned.keys() - {"low", "high", "warnings", "notes", "version", "fingerprint"}:
            assert_holds(found[key], pinned[key], f"{where}.{key}", values or key == "cohort")
    elif isinstance(pinned, list):
        for one, other in zip(found, pinned, strict=True):
            assert_holds(one, other, where, values)
    elif values:
        assert found == pytest.approx(pinned, abs=1e-6), where


@pytest.mark.parametrize("name", SCORES.model.unique())
def test_a_saved_model_gives_the_scores_that_it_gave(tmp_path, name):
    path, source = RELEASE / "models" / f"{name}.npz", name.rpartition("-")[2]
    expected = SCORES[SCORES.model == name].drop(columns="model").dropna(axis=1)
    stack = ("--stack", RELEASE / STACKS[source]) if source in STACKS else ()
    found = predictions(apply(path, RELEASE / "new.csv", *stack, out=tmp_path))
    rows = np.array([True] * 6) if name.startswith("linear") else unaffected_by_gaps(found)
    expected = expected.reset_index(drop=True)[rows]
    pd.testing.assert_frame_equal(
        found[rows][expected.columns], expected, check_dtype=False, atol=1e-9
    )
    model, table = svmclass.load_model(path), pd.read_csv(RELEASE / "new.csv")
    given = (flattened(source), table) if stack else (table,)
    np.testing.assert_allclose(model.decision_function(*given)[rows], expected.score, atol=1e-5)


@pytest.mark.parametrize("command", ["rethreshold", "ensemble", "predict"])
def test_a_recorded_command_writes_what_it_wrote(tmp_path, monkeypatch, command):
    monkeypatch.chdir(RELEASE)
    pinned = RELEASE / "results" / command
    record = json.loads((pinned / "run.json").read_text())
    options = record["options"] | {"out": tmp_path}
    words = [options.pop(name) for name in ("model_file", "table_file") if name in options]
    for name, value in options.items():
        flag = f"--{name.replace('_', '-')}"
        for one in value if isinstance(value, list) else [value]:
            words += [] if one is None or one is False else [flag] if one is True else [flag, one]
    run(command, *words)
    assert_as_pinned(predictions(tmp_path), command)
    assert_holds(metrics(tmp_path), metrics(pinned), values=command == "rethreshold")
    missing = [name for name in record["outputs"] if not (tmp_path / name).is_file()]
    assert missing == [name for name in record["outputs"] if REMOVED_MAPS & {*name.split(".")}]


def test_overwriting_an_old_folder_removes_the_weights_p_values(tmp_path, monkeypatch):
    monkeypatch.chdir(RELEASE)
    out = shutil.copytree(RELEASE / "results/rethreshold", tmp_path / "out")
    assert (out / "maps/lh.p_fwe.mgh").exists()
    run(
        "rethreshold",
        "old.csv",
        "--label",
        "dx",
        "--positive",
        "AD",
        "--columns",
        "a",
        "--no-report",
        "--out",
        out,
        "--overwrite",
    )
    left = {path.name for path in (out / "maps").iterdir()}
    assert left == {"difference.tsv", "effect_size.tsv", "pattern.tsv", "weights.tsv"}


@pytest.mark.parametrize(
    ("release", "removed"), [("0.1.0", REMOVED_NAMES), ("0.2.0", REMOVED_NAMES), ("0.3.0", {})]
)
def test_every_public_name_remains(release, removed):
    pinned = json.loads((RELEASE.parent / release / "names.json").read_text())
    found = public_names()
    assert {key: set(names) - set(found[key]) for key, names in pinned.items()} == {
        key: removed.get(key, set()) for key in pinned
    }


@pytest.mark.parametrize(
    ("estimator", "names"),
    [
        (svmclass.RethresholdedSVC(), "C_ gamma_ threshold_ coef_ dual_coef_ intercept_"),
        (svmclass.SpanSVC(), "C_ widths_ span_error_ dual_coef_ intercept_ n_iter_"),
        (svmclass.ForwardRanker(1, 2), "frequencies_ support_ n_candidates_ get_support"),
        (
            svmclass.BalancedEnsembleSVC(2),
            "threshold_ subsets_ Cs_ widths_ n_flat_sigmoids_ predict_proba vote_share",
        ),
    ],
    ids=repr,
)
def test_every_fitted_attribute_remains(estimator, names):
    table = pd.read_csv(RELEASE / "old.csv")
    estimator.fit(table[["a", "b"]], table.dx)
    assert [name for name in names.split() if not hasattr(estimator, name)] == []


def test_what_the_functions_return_keeps_its_names():
    X, y = flattened("cifti"), np.arange(6) < 3
    result = svmclass.nested_cv(X @ X.T, y)
    columns = predictions(RELEASE / "results/rethreshold").columns.drop("label")
    assert [name for name in columns if len(getattr(result, name)) != 6] == []
    found = svmclass.binary_metrics(y, result.predicted, result.score)
    for name in ("accuracy", "sensitivity", "specificity", "balanced_accuracy", "auc"):
        assert getattr(found, name).low <= getattr(found, name).value <= getattr(found, name).high
    model = svmclass.load_model(RELEASE / "models/linear-adjusted-columns.npz")
    assert (model.feature_names, model.confound_names) == (("a", "b", "c"), ("age", "site"))
    assert (model.method, model.positive_class) == ("rethreshold", "dx = AD")
    assert isinstance(model.threshold, float)
    assert issubclass(svmclass.InputError, ValueError)
