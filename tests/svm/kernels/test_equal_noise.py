"""A linear kernel does not read the error of the confound regression."""

from dataclasses import replace

import nibabel as nib
import numpy as np
import pytest

import svmclass
from svmclass.stats.folds import Splitting
from svmclass.svm.kernels.equal_noise import equalising_noise
from svmclass.svm.preprocessing.fold import Sample
from tests.cohorts import read_image, save, simulate_table
from tests.oracles import reference
from tests.simulators.arrays import cross_validate, rethresholding
from tests.simulators.rbf import AGE, INDEPENDENT, figure, independent_vectors, simulated

RNG = np.random.default_rng(0)
SITE = np.arange(60) % 3
DESIGN = np.column_stack([SITE[:, None] == np.arange(3), RNG.normal(size=60)])
VECTORS = independent_vectors(RNG, 60, 10**8) / 10**4
ALONE = np.arange(60)


def test_unequal_noise_is_brought_to_one_level():
    features = VECTORS * np.array([0.7, 1.0, 1.5])[SITE, None]
    gram = features @ features.T
    raised = gram + equalising_noise(gram, DESIGN, ALONE)
    assert raised == pytest.approx(1.5**2 * np.eye(60), abs=0.01)


def test_repeated_scans_are_made_independent():
    person = np.append(np.arange(40), np.arange(20))
    features = np.hstack([0.8 * VECTORS[person], 0.6 * VECTORS])
    gram = features @ features.T
    raised = gram + equalising_noise(gram, DESIGN[person], person)
    assert raised == pytest.approx(1.64 * np.eye(60), abs=0.01)


def test_nothing_is_added_where_the_regression_has_no_such_error():
    assert equalising_noise(VECTORS @ VECTORS.T, DESIGN, ALONE) is None
    by_site = VECTORS * np.array([0.7, 1.0, 1.5])[SITE, None]
    assert equalising_noise(by_site @ by_site.T, DESIGN[:, :3], ALONE) is None
    few = RNG.normal(size=(60, 20)) * np.array([0.7, 1.0, 1.5])[SITE, None]
    assert equalising_noise(few @ few.T, DESIGN, ALONE) is None


def test_a_fold_is_libsvms_on_the_kernel_with_that_noise():
    y = np.arange(60) % 5 < 2
    features = independent_vectors(np.random.default_rng(3), 60, 10**4) * (1 + SITE[:, None]) / 100
    gram = features @ features.T
    sample, method = Sample(gram, design=DESIGN), rethresholding(Cs=[0.02])
    found = cross_validate(sample, y, method, Splitting.parse(2))
    out = found.fold == 0
    leaves = np.eye(30) - DESIGN[~out] @ np.linalg.pinv(DESIGN[~out])
    noise = np.linalg.solve(leaves**2, np.diag(leaves @ gram[~out][:, ~out] @ leaves))
    raised = gram.copy()
    raised[~out, ~out] += noise.max() - noise
    expected = reference.outer_fold(raised, y, out, [0.02], confounds=DESIGN[:, 1:])
    assert found.score[out] == pytest.approx(expected.score, abs=1e-3)


@pytest.mark.parametrize("change", [{"confounds": AGE}, {"rescans": True}])
def test_noise_at_unequal_sites_scores_at_chance(change):
    """Without it these score about 0.7. The standard error here is 0.02."""
    setting = replace(INDEPENDENT, **change)
    aucs = [figure(simulated(setting, "linear", seed)[0], "linear") for seed in range(8)]
    assert np.mean(aucs) == pytest.approx(0.5, abs=0.08)


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize(
    ("method", "target"),
    [
        ("rethreshold", {"label": "dx", "positive": "AD"}),
        ("rethreshold", {"label": "stage", "classes": ["0", "1", "2"]}),
        ("regress", {"target": "a"}),
    ],
)
def test_a_saved_model_scores_a_subject_as_its_fold_did(method, target, tmp_path):
    table = simulate_table(30).assign(stage=np.arange(30) // 3 % 3)
    spreads = table.site.map({"Leeds": 0.5, "UCL": 1.0, "York": 2.0}).to_numpy()
    stack = (np.random.default_rng(1).normal(size=(20, 20, 20, 30)) * spreads).astype(np.float32)
    nib.save(nib.Nifti1Image(stack, np.eye(4)), tmp_path / "stack.nii")
    file, given = save(table, tmp_path / "cohort.csv"), {"stack": tmp_path / "stack.nii"}
    asked = target | given | {"confound": ["site", "age"], "adjust": True, "C": 0.001}
    held_out = getattr(svmclass, method)(file, **asked)
    without = getattr(svmclass, method)(file, **asked, exclude="s01", cv=3)
    assert without.metrics.analysis.noise_equalised
    column = {"dx": "score", "stage": "pair_0_1"}.get(target.get("label"), "predicted")
    scored = svmclass.predict(without, file, **given).predictions
    assert scored[column][0] == pytest.approx(held_out.predictions[column][0], abs=1e-5)


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_the_pattern_is_the_covariance_with_the_saved_models_own_scores(tmp_path):
    table = simulate_table(30)
    stack = np.random.default_rng(2).normal(size=(20, 20, 20, 30)) * np.where(table.age > 70, 3, 1)
    nib.save(nib.Nifti1Image(stack.astype(np.float32), np.eye(4)), tmp_path / "stack.nii")
    file, given = save(table, tmp_path / "cohort.csv"), {"stack": tmp_path / "stack.nii"}
    asked = {"label": "dx", "positive": "AD", "confound": "age", "adjust": True, "cv": 3}
    results = svmclass.rethreshold(file, **asked, **given, out=tmp_path / "out", no_report=True)
    assert results.metrics.analysis.noise_equalised
    scores = svmclass.predict(results, file, **given).predictions.score
    left = scores - np.polyval(np.polyfit(table.age, scores, 1), table.age)
    expected = stack.reshape(-1, 30, order="F") @ left / 29
    assert read_image(tmp_path / "out/maps/pattern.nii.gz") == pytest.approx(expected, abs=1e-4)
