"""``--reference-region``, ``--smooth``, and features that some subjects lack."""

import nibabel as nib
import numpy as np
import pytest
from nilearn.image import smooth_img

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
    write_image,
    write_scans,
)
from tests.support import metrics, predictions, refusal, run

TABLE = simulate_table()
SCANS = simulate_scans(TABLE)
RAW = SCANS * np.random.default_rng(0).uniform(500, 3000, (len(TABLE), 1)).astype(np.float32)
PONS = np.arange(SIZE) >= 100


def volumes(folder, scans):
    pattern = write_scans(folder, TABLE, scans, "nifti")
    return save(TABLE, folder / "cohort.csv"), "--images", pattern


def by_nilearn(folder):
    cohort = volumes(folder, RAW / RAW[:, PONS].mean(axis=1, keepdims=True))
    for path in folder.glob("*.nii"):
        smooth_img(nib.load(path, mmap=False), 5).to_filename(path)
    return cohort


def test_scaling_and_smoothing_equal_nilearns_and_stay_with_the_model(tmp_path):
    pons = write_image(tmp_path / "pons.nii", PONS, "nifti")
    mask = ("--mask", write_image(tmp_path / "brain.nii", np.arange(SIZE) < 70, "nifti"))
    raw, ready = volumes(tmp_path / "raw", RAW), by_nilearn(tmp_path / "ready")
    ours = train(*raw, *mask, "--reference-region", pons, "--smooth", 5, out=tmp_path / "ours")
    theirs = train(*ready, *mask, out=tmp_path / "theirs")
    np.testing.assert_allclose(predictions(ours).score, predictions(theirs).score, atol=1e-3)
    assert "pons.nii" in (ours / "run.json").read_text()

    pons.unlink()
    found = predictions(apply(ours / "model.npz", *raw, out=tmp_path / "a")).score
    expected = predictions(apply(theirs / "model.npz", *ready, out=tmp_path / "b")).score
    np.testing.assert_allclose(found, expected, atol=1e-3)
    model, files = svmclass.load_model(ours / "model.npz"), sorted(tmp_path.glob("raw/*.nii"))
    for given in (files, np.array([nib.load(file).get_fdata() for file in files])):
        np.testing.assert_allclose(model.decision_function(given), expected, atol=1e-3)
    # 0.1.0 would score raw scans as they are, so it must refuse the first model.


@pytest.mark.slow
def test_the_methods_text_tells_both(tmp_path):
    pons = write_image(tmp_path / "pons.nii", PONS, "nifti")
    options = ("--reference-region", pons, "--smooth", 5, "--cv", 2, "--out", tmp_path / "out")
    run("rethreshold", *volumes(tmp_path / "raw", RAW), *LABEL, *options)
    page = (tmp_path / "out/report.html").read_text()
    assert "divided by its mean in the region pons.nii" in page
    assert "kernel of 5 mm FWHM" in page


def test_a_changed_reference_region_is_not_served_from_the_cache(tmp_path):
    cohort, scores = volumes(tmp_path / "raw", RAW), []
    for name, region in (("a", PONS), ("b", np.arange(SIZE) < 9)):
        pons = write_image(tmp_path / "pons.nii", region, "nifti")
        options = ("--reference-region", pons, "--work-dir", tmp_path / "work")
        scores.append(predictions(train(*cohort, *options, out=tmp_path / name)).score)
    assert np.abs(scores[0] - scores[1]).max() > 0.01


@pytest.mark.parametrize("option", ["--smooth", "--reference-region"])
def test_neither_is_ignored_where_there_is_no_volume(tmp_path, option):
    value = 5 if option == "--smooth" else write_image(tmp_path / "pons.nii", PONS, "nifti")
    cohort = save(TABLE, tmp_path / "cohort.csv")
    for source in (("--images", write_scans(tmp_path, TABLE, SCANS)), ("--columns", "a")):
        assert option in refusal("check", cohort, *LABEL, *source, option, value)


def test_an_empty_reference_region_names_the_scan(tmp_path):
    scans = RAW.copy()
    scans[4, PONS] = 0
    pons = ("--reference-region", write_image(tmp_path / "pons.nii", PONS, "nifti"))
    message = refusal("check", *volumes(tmp_path / "raw", scans), *LABEL, *pons)
    assert "s05.nii has a mean of 0 in the reference region" in message


def test_without_a_mask_nan_edges_are_left_out_as_a_mask_would(tmp_path):
    scans = SCANS.copy()
    scans[4, :3] = scans[9, 2:6] = np.nan
    cohort = volumes(tmp_path / "scans", scans)
    mask = ("--mask", write_image(tmp_path / "mask.nii", np.arange(SIZE) >= 6, "nifti"))
    found, masked = train(*cohort, out=tmp_path / "a"), train(*cohort, *mask, out=tmp_path / "b")
    np.testing.assert_allclose(predictions(found).score, predictions(masked).score, atol=1e-9)
    assert not read_image(found / "maps/pattern.nii.gz")[:6].any()
    assert any("NaN" in note for note in metrics(found)["notes"])
    write_image(mask[1], np.arange(SIZE) >= 5, "nifti")
    assert "s10.nii has NaN" in refusal("check", *cohort, *LABEL, *mask)


def test_a_scan_in_other_units_stands_out_even_in_pet(tmp_path):
    assert "No warnings." in check(*volumes(tmp_path, RAW))
    scans = RAW.copy()
    scans[3] /= 1000
    (warning,) = (line for line in check(*volumes(tmp_path, scans)).split("\n") if "Warn" in line)
    assert "s04" in warning
