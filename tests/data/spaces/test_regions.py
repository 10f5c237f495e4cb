from pathlib import Path

import nibabel as nib
import numpy as np
import pytest
from nibabel.cifti2 import BrainModelAxis, LabelAxis
from scipy.spatial import KDTree

from svmclass.data.sources.freesurfer_stats import read_stats, stats_files
from svmclass.data.spaces.regions import assign, read_atlas, read_mask
from svmclass.errors import InputError
from svmclass.io.imaging.files import read_map
from svmclass.io.imaging.geometry import Surface, Volume
from tests.cohorts import AFFINE, GRID, SIZE, SUFFIXES, write_image, write_label

SURFACE = Surface("mgh", (SIZE, 1, 1))
VOLUME = Volume("nifti", GRID, AFFINE)
INSIDE = np.arange(SIZE) % 3 > 0


@pytest.mark.parametrize("kind", SUFFIXES)
def test_a_mask_in_any_format(tmp_path, kind):
    path = write_image(tmp_path / f"mask{SUFFIXES[kind]}", np.where(INSIDE, 0.5, np.nan), kind)
    own = read_map(path)[0].geometry
    geometry = {"surface": SURFACE, "volume": VOLUME}.get(own.kind, own)
    np.testing.assert_array_equal(read_mask(path, geometry, []), INSIDE)


def test_an_analyze_mask_without_orientation_is_matched_with_a_warning(tmp_path):
    grid, warnings = INSIDE.reshape(GRID, order="F").astype(np.uint8), []
    nib.AnalyzeImage(grid, AFFINE).to_filename(tmp_path / "mask.img")
    np.testing.assert_array_equal(read_mask(tmp_path / "mask.img", VOLUME, warnings), INSIDE)
    assert "Check that left and right agree" in warnings[0]


def test_masks_that_do_not_fit_are_refused(tmp_path):
    cut = write_label(tmp_path / "cut.label", range(9))
    cut.write_text(cut.read_text()[:-36])
    flipped = write_image(
        tmp_path / "flipped.nii", INSIDE, "nifti", np.diag([-1, 1, 1, 1]) @ AFFINE
    )
    for path, geometry, cause in (
        (cut, SURFACE, "cut short"),
        (write_label(tmp_path / "long.label", [3, SIZE]), SURFACE, "up to vertex 120"),
        (write_image(tmp_path / "empty.mgh", np.zeros(SIZE)), SURFACE, "is empty"),
        (write_image(tmp_path / "small.mgh", np.ones(99)), SURFACE, "99 vertices, not 120"),
        (flipped, VOLUME, "another affine"),
    ):
        with pytest.raises(InputError, match=cause):
            read_mask(path, geometry, [])


def test_a_label_of_a_smaller_fsaverage_is_pointed_out(data):
    path, warnings = data / "thickness/fsaverage5/lh.cortex.label", []
    mask = read_mask(path, Surface("mgh", (163842, 1, 1)), warnings)
    np.testing.assert_array_equal(np.flatnonzero(mask), np.sort(nib.freesurfer.read_label(path)))
    assert "smaller fsaverage" in warnings[0]


def test_files_go_to_the_hemisphere_in_their_name():
    left, right, both = map(Path, ("lh.label", "rh.label", "cortex.label"))
    assert assign([right, left], ["lh", "rh", "lh", "rh"], "--mask") == [(left,), (right,)] * 2
    assert assign([both], ["lh", "rh"], "--mask") == [(both,), (both,)]
    assert assign([left], [""], "--mask") == [(left,)]
    assert assign([right, left], [""], "--mask") == [(left, right)]
    for files, hemis in (([left], ["rh"]), ([left, right], ["", ""])):
        with pytest.raises(InputError, match="not named for the same hemisphere"):
            assign(files, hemis, "--mask")


def test_the_aparc_of_fsaverage_serves_fsaverage5(data):
    path = data / "formats/fsaverage/lh.aparc.annot"
    atlas = read_atlas(path, Surface("mgh", (10242, 1, 1)))
    np.testing.assert_array_equal(atlas.region_of, nib.freesurfer.read_annot(path)[0][:10242])
    assert len(atlas.names) == 34


def write_dlabel(path, vertices):
    names = {0: "Background+FreeSurfer_Defined_Medial_Wall", 1: "front", 2: "back"}
    labels = LabelAxis(["atlas"], [{key: (name, (0, 0, 0, 1)) for key, name in names.items()}])
    models = BrainModelAxis.from_surface(np.arange(vertices), vertices, "CortexRight")
    keys = np.arange(vertices, dtype=np.float32)[None] % 3
    nib.Cifti2Image(keys, (labels, models)).to_filename(path)
    return path


def test_a_cifti_atlas_is_matched_vertex_by_vertex(tmp_path):
    geometry = read_map(write_image(tmp_path / "s.dscalar.nii", INSIDE, "cifti"))[0].geometry
    atlas = read_atlas(write_dlabel(tmp_path / "a.dlabel.nii", 64), geometry)
    assert atlas.names == {1: "front", 2: "back"}
    np.testing.assert_array_equal(atlas.region_of, [0] * 50 + [*np.arange(7, 57) % 3] + [0] * 20)
    with pytest.raises(InputError, match="other brain models"):
        read_atlas(write_dlabel(tmp_path / "b.dlabel.nii", 65), geometry)


def test_a_continuous_map_is_no_atlas(tmp_path):
    with pytest.raises(InputError, match="not whole"):
        read_atlas(write_image(tmp_path / "map.nii", INSIDE / 2, "nifti"), VOLUME)


@pytest.mark.parametrize("measure", ["aparc", "aseg"])
def test_a_cut_stats_file_is_refused(data, tmp_path, measure):
    wanted = stats_files(measure)[0]
    whole = (data / "aomic/freesurfer/sub-0001/stats" / wanted.name).read_bytes()
    (tmp_path / wanted.name).write_bytes(whole[:-30])
    with pytest.raises(InputError, match="not a whole FreeSurfer stats file"):
        read_stats(tmp_path / wanted.name, wanted)


@pytest.mark.parametrize("order", [3, 4])
def test_a_coarse_vertex_gets_the_region_at_its_position(data, order):
    folder = data / "formats/fsaverage"
    fine, coarse = (nib.freesurfer.read_geometry(folder / f"ico{k}.sphere")[0] for k in (7, order))
    nearest = KDTree(fine / np.abs(fine).max()).query(coarse / np.abs(coarse).max())[1]
    atlas = read_atlas(folder / "lh.aparc.annot", Surface("mgh", (len(coarse), 1, 1)))
    expected = nib.freesurfer.read_annot(folder / "lh.aparc.annot")[0][nearest]
    np.testing.assert_array_equal(atlas.region_of, expected)


@pytest.mark.parametrize(("name", "first"), [("lh.roi", 5000), ("rh.roi", 15242), ("roi", 5000)])
def test_one_hemispheres_label_finds_its_half_of_an_image_of_both(tmp_path, name, first):
    label = write_label(tmp_path / f"{name}.label", range(5000, 5200))
    inside = read_mask(label, Surface("gifti", (20484,)), [])
    assert np.flatnonzero(inside).tolist() == list(range(first, first + 200))
    assert read_mask(label, Surface("gifti", (10242,)), []).argmax() == 5000


def test_hemispheres_in_capitals_are_told_apart():
    left, right = Path("roi_LH.label"), Path("roi_RH.label")
    assert assign([right, left], ["lh", "rh"], "--mask") == [(left,), (right,)]
    assert assign([right], ["lh", "rh"], "--mask") == [(), (right,)]
