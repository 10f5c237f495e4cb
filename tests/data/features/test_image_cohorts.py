"""Images from the command line to the maps, against the estimator fitted on plain arrays."""

import nibabel as nib
import numpy as np
import pytest

from svmclass import RethresholdedSVC, nested_cv
from tests.cohorts import (
    AFFINE,
    GRID,
    LABEL,
    SIZE,
    SUFFIXES,
    brain_models,
    check,
    read_image,
    read_maps_table,
    save,
    simulate_scans,
    simulate_table,
    train,
    write_image,
    write_label,
    write_scans,
)
from tests.support import metrics, predictions, refusal

TABLE = simulate_table()
SCANS, ILL = simulate_scans(TABLE), (TABLE.dx == "AD").to_numpy()
INSIDE = np.arange(SIZE) % 7 > 0
SURFACE_MAPS = {"weights.mgh", "weights.func.gii"}
MAPS = {
    **dict.fromkeys(("mgh", "mgz", "gifti"), SURFACE_MAPS),
    **{kind: {"weights.nii.gz"} for kind in ("nifti", "nifti-gz", "nifti-2")},
    "curv": {"weights", *SURFACE_MAPS},
    "cifti": {"weights.dscalar.nii"},
    "nifti-pair": {"weights.nii.gz", "weights.hdr", "weights.img"},
    "analyze": {"weights.nii.gz", "weights.hdr", "weights.img", "weights.mat"},
    "mgz-volume": {"weights.nii.gz", "weights.mgz"},
}


@pytest.fixture
def cohort(tmp_path):
    return save(TABLE, tmp_path / "cohort.csv")


def gram_of(features):
    centred = features - features.mean(axis=0, dtype=float)
    return centred @ centred.T


def assert_scores(out, features, ill=ILL, atol=1e-8):
    expected = nested_cv(gram_of(features), ill).score
    np.testing.assert_allclose(predictions(out).score, expected, atol=atol)


@pytest.mark.parametrize("kind", SUFFIXES)
def test_every_format_gives_the_same_scores_and_maps_in_place(tmp_path, cohort, kind):
    pattern = write_scans(tmp_path, TABLE, np.where(INSIDE, SCANS, np.nan), kind)
    out = train(cohort, "--images", pattern, out=tmp_path / "out")
    assert_scores(out, SCANS[:, INSIDE])

    fit = RethresholdedSVC().fit(SCANS[:, INSIDE], ILL)
    covariance = np.cov(fit.decision_function(SCANS[:, INSIDE]), SCANS[:, INSIDE].T)[0, 1:]
    assert {path.name for path in (out / "maps").glob("weights*")} == MAPS[kind]
    for name, expected in (("weights", fit.coef_[0]), ("pattern", covariance)):
        for path in set((out / "maps").glob(f"{name}*")) - {out / f"maps/{name}.mat"}:
            values = read_image(path)
            np.testing.assert_allclose(values[INSIDE], expected, atol=1e-6)
            assert not values[~INSIDE].any()
            if kind == "cifti":
                assert nib.load(path).header.get_axis(1) == brain_models()
            elif "weights.nii.gz" in MAPS[kind]:
                assert nib.load(path).shape == GRID
                np.testing.assert_allclose(nib.load(path).affine, AFFINE, atol=1e-6)


@pytest.mark.parametrize("kind", ["mgz", "gifti", "cifti", "nifti-gz"])
def test_a_stack_has_a_frame_for_each_row_as_written(tmp_path, cohort, kind):
    stack = write_image(tmp_path / f"all{SUFFIXES[kind]}", SCANS, kind)
    out = train(cohort, "--stack", stack, "--exclude", "s03", out=tmp_path / "out")
    assert_scores(out, np.delete(SCANS, 2, axis=0), np.delete(ILL, 2))


def test_a_stack_of_the_kept_subjects_only_is_refused(tmp_path, cohort):
    stack = write_image(tmp_path / "all.mgh", SCANS[1:])
    message = refusal("check", cohort, *LABEL, "--stack", stack, "--exclude", "s01")
    assert "13 frames for 14 subjects" in message


def test_hemispheres_keep_their_own_masks_and_maps(tmp_path):
    order = np.random.default_rng(0).permutation(len(TABLE))
    cohort = save(TABLE.iloc[order], tmp_path / "cohort.csv")
    for subject, scan in zip(TABLE.subject, SCANS, strict=True):
        for side, values in (("L", scan[:60]), ("R", scan[60:])):
            write_image(tmp_path / f"sub-{subject}_hemi-{side}.shape.gii", values, "gifti")
    write_label(tmp_path / "lh.label", range(50))
    write_label(tmp_path / "rh.label", range(20, 60))
    images = ("--images", tmp_path / "{subject}_hemi-{hemi}.shape.gii")
    out = train(cohort, *images, "--mask", tmp_path / "{hemi}.label", out=tmp_path / "out")
    inside = np.r_[0:50, 80:120]
    assert_scores(out, SCANS[order][:, inside], ILL[order])
    expected = np.zeros(SIZE)
    expected[inside] = RethresholdedSVC().fit(SCANS[:, inside], ILL).coef_[0]
    found = [read_image(out / f"maps/{hemi}.weights.func.gii") for hemi in ("lh", "rh")]
    np.testing.assert_allclose(np.concatenate(found), expected, atol=1e-6)
    assert metrics(out)["analysis"]["masked"] == ["images"]


def test_intensity_divides_by_the_mean_inside_the_mask(tmp_path, cohort):
    doses = np.linspace(0.5, 4, len(TABLE))[:, None]
    pattern = write_scans(tmp_path, TABLE, np.where(INSIDE, SCANS * doses, 50), "nifti")
    mask = write_image(tmp_path / "mask.img", INSIDE, "analyze")
    options = ("--images", pattern, "--mask", mask, "--intensity", "global-mean")
    inside = SCANS[:, INSIDE].astype(float)
    out = train(cohort, *options, out=tmp_path / "out")
    assert_scores(out, inside / inside.mean(axis=1, keepdims=True), atol=1e-4)  # float32 scans


def test_several_sources_count_alike_whatever_their_units(tmp_path, cohort):
    other, outs = simulate_scans(TABLE, seed=1), []
    surfaces = write_scans(tmp_path / "surfaces", TABLE, SCANS)
    for unit in (1, 1024):
        volumes = write_scans(tmp_path / f"volumes{unit}", TABLE, other * unit, "nifti")
        options = ("--images", surfaces, "--images", f"t1={volumes}", "--columns", "a")
        outs.append(train(cohort, *options, out=tmp_path / f"out{unit}"))
    np.testing.assert_allclose(*(predictions(out).score for out in outs), atol=1e-8)
    assert metrics(outs[0])["analysis"]["features"] == {"surfaces": 120, "t1": 120, "table": 1}
    small, large = (read_image(out / "maps/t1/weights.nii.gz") for out in outs)
    np.testing.assert_allclose(small, 1024 * large, rtol=1e-5)
    assert list(read_maps_table(outs[0] / "maps/table/weights.tsv").index) == ["a"]


@pytest.mark.parametrize("subject", ["s01", "s09"])
@pytest.mark.parametrize(
    ("kind", "odd", "cause"),
    [
        ("mgh", {"values": np.ones(119)}, "has 119 vertices, not 120"),
        ("nifti", {"affine": AFFINE + np.eye(4, k=3)}, "has another affine"),
        ("cifti", {"models": brain_models(first_vertex=1)}, "has other brain models"),
    ],
)
def test_another_geometry_is_refused_naming_the_subject(
    tmp_path, cohort, subject, kind, odd, cause
):
    pattern = write_scans(tmp_path, TABLE, SCANS, kind)
    write_image(tmp_path / f"{subject}{SUFFIXES[kind]}", kind=kind, **{"values": SCANS[0], **odd})
    message = refusal("check", cohort, *LABEL, "--images", pattern)
    assert f"Error: Subject {subject}:" in message
    assert cause in message


def test_another_grid_of_as_many_voxels_is_refused(tmp_path, cohort):
    pattern = write_scans(tmp_path, TABLE, SCANS, "nifti")
    nib.Nifti1Image(SCANS[4].reshape(6, 5, 4), AFFINE).to_filename(tmp_path / "s05.nii")
    message = refusal("check", cohort, *LABEL, "--images", pattern)
    assert "Subject s05:" in message
    assert "6 x 5 x 4 voxels, not a grid of 4 x 5 x 6" in message


def test_a_file_of_the_other_hemisphere_is_refused(tmp_path, cohort):
    pattern = write_scans(tmp_path, TABLE, SCANS, "gifti").replace("}.", "}.lh.")
    for subject, scan in zip(TABLE.subject, SCANS, strict=True):
        side = "CortexRight" if subject == "s04" else "CortexLeft"
        write_image(tmp_path / f"{subject}.lh.shape.gii", scan, "gifti", structure=side)
    message = refusal("check", cohort, *LABEL, "--images", pattern)
    assert "s04.lh.shape.gii says that it is of the right hemisphere" in message


def test_published_volumes_with_their_mask(data, tmp_path):
    rows = (data / "aomic/participants.tsv").read_text().splitlines()[:11]
    (cohort := tmp_path / "ten.tsv").write_text("\n".join(rows))
    mask = data / "aomic/vbm/GM226_mask.nii.gz"
    images = ("--images", data / "aomic/vbm/{subject}_*_mod.nii.gz", "--mask", mask)
    printed = check(cohort, *images, "--label", "sex", "--positive", "F")
    assert f"Features: {np.count_nonzero(read_image(mask)):,} (images)" in printed


def test_among_kinds_of_image_an_atlas_serves_its_own(tmp_path):
    surfaces = write_scans(tmp_path / "surfaces", TABLE, SCANS)
    volumes = write_scans(tmp_path / "volumes", TABLE, simulate_scans(TABLE, seed=1), "nifti")
    atlas = write_image(tmp_path / "atlas.nii", 1 + np.arange(SIZE) % 3, "nifti")
    given = ("--images", surfaces, "--images", volumes, "--atlas", atlas)
    out = train(save(TABLE, tmp_path / "cohort.csv"), *given, out=tmp_path / "out")
    assert len((out / "maps/regions.tsv").read_text().splitlines()) == 1 + 3
