import subprocess

import nibabel as nib
import numpy as np
import pytest

from svmclass.errors import InputError
from svmclass.io.imaging.files import open_image, read_map, write_map
from svmclass.io.imaging.geometry import hemisphere_in_name
from tests.cohorts import AFFINE, GRID, SIZE, SUFFIXES, read_image, write_image
from tests.support import program

VALUES = np.random.default_rng(0).normal(size=SIZE).astype(np.float32)


@pytest.mark.parametrize("kind", SUFFIXES)
def test_a_cut_file_is_refused_by_name(tmp_path, kind):
    path = write_image(tmp_path / f"scan{SUFFIXES[kind]}", VALUES, kind)
    np.testing.assert_array_equal(read_map(path)[1], VALUES)
    victim = path.with_suffix(".img") if kind == "nifti-pair" else path
    whole = victim.read_bytes()
    for length in (0, 9, len(whole) // 2, len(whole) - 40):
        victim.write_bytes(whole[:length])
        with pytest.raises(InputError, match=r"scan\.\S+ is cut short"):
            read_map(path)


def test_a_wrong_gzip_checksum_is_noticed(tmp_path):
    path = tmp_path / "scan.nii.gz"
    nib.Nifti1Image(np.random.default_rng(0).normal(size=(40, 40, 40)), AFFINE).to_filename(path)
    damaged = bytearray(path.read_bytes())
    damaged[-6] ^= 1
    path.write_bytes(damaged)
    with pytest.raises(InputError, match="damaged"):
        read_map(path)


def test_scaled_integers_and_a_fourth_axis_of_one(tmp_path):
    image = nib.Nifti1Image(VALUES.reshape(*GRID, 1) + 40, AFFINE, dtype=np.int16)
    image.to_filename(path := tmp_path / "scan.nii")
    assert nib.load(path).dataobj.inter != 0
    np.testing.assert_allclose(read_map(path)[1], read_image(path), rtol=1e-7)


@pytest.mark.parametrize("shape", [(27307, 1, 6), (42, 47, 83)])
@pytest.mark.parametrize("kind", [nib.Nifti1Image, nib.MGHImage])
def test_a_folded_overlay_unfolds_and_is_written_back(tmp_path, shape, kind):
    vertices = np.arange(163842, dtype=np.float32)
    path = tmp_path / f"lh.scan{kind.valid_exts[0]}"
    kind(vertices.reshape(shape, order="F"), np.eye(4)).to_filename(path)
    image, values = read_map(path)
    assert image.geometry.kind == "surface"
    np.testing.assert_array_equal(values, vertices)
    for written in write_map(tmp_path / "lh.weights", values, image.geometry, "lh"):
        np.testing.assert_array_equal(read_image(written), vertices)
    if kind is nib.Nifti1Image:
        assert tuple(nib.load(tmp_path / "lh.weights.nii.gz").header["dim"][1:4]) == shape


def test_a_frame_past_two_gibibytes(tmp_path):
    header, size, frames = nib.freesurfer.mghformat.MGHHeader(), 163842, 3400
    header.set_data_shape((size, 1, 1, frames))
    last = np.arange(size, dtype=">f4")
    with (path := tmp_path / "stack.mgh").open("wb") as file:  # sparse: one frame is written
        header.writehdr_to(file)
        file.seek(284 + 4 * size * (frames - 1))
        file.write(last.tobytes())
    stack = open_image(path)
    assert stack.n_frames == frames
    np.testing.assert_array_equal(list(stack.read([0, frames - 1])), [0 * last, last])


def test_a_mesh_is_not_taken_for_a_map(tmp_path):
    points = nib.gifti.GiftiDataArray(np.ones((5, 3), np.float32), "pointset")
    nib.GiftiImage(darrays=[points]).to_filename(tmp_path / "white.surf.gii")
    with pytest.raises(InputError, match="holds a mesh"):
        read_map(tmp_path / "white.surf.gii")


@pytest.mark.parametrize(
    ("name", "hemi"),
    [
        ("lh.thickness", "lh"),
        ("12_rh2fsaverage5_20.mgh", "rh"),
        ("sub-1_hemi-L_thickness.shape.gii", "lh"),
        ("100307.R.thickness.32k_fs_LR.shape.gii", "rh"),
        ("entorhinal.nii", ""),
        ("lh_on_rh.mgh", ""),
    ],
)
def test_the_hemisphere_in_a_name(name, hemi):
    assert hemisphere_in_name(name) == hemi


def test_one_published_map_in_four_formats(data):
    paths = sorted((data / "formats/one-map-four-formats").iterdir())
    expected = np.nan_to_num(nib.freesurfer.read_morph_data(paths[0]))
    assert len(paths) == 4
    for path in paths:
        # Some have NaN on the medial wall, where the others have zero.
        np.testing.assert_allclose(np.nan_to_num(read_map(path)[1]), expected, atol=1e-6)


def workbench(*arguments):
    command = [program("wb_command"), *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, check=True).stdout


@pytest.mark.parametrize(
    ("kind", "described"),
    [("gifti", ["Metric", "CortexRight"]), ("cifti", ["Dense Scalar", "ThalamusLeft"])],
)
def test_workbench_accepts_the_maps(tmp_path, kind, described):
    image, _ = read_map(write_image(tmp_path / f"scan{SUFFIXES[kind]}", VALUES, kind))
    path = write_map(tmp_path / "weights", VALUES, image.geometry, "rh")[-1]
    information = workbench("-file-information", path)
    assert all(words in information for words in described)
    largest = workbench(
        "-metric-stats" if kind == "gifti" else "-cifti-stats", path, "-reduce", "MAX"
    )
    assert float(largest) == pytest.approx(VALUES.max(), rel=1e-6)


def test_a_published_cifti_file_goes_out_on_its_own_brain_models(data, tmp_path):
    (source,) = data.glob("formats/*.dscalar.nii")
    with pytest.raises(InputError, match="holds 2 maps"):
        read_map(source)
    image = open_image(source)
    (path,) = write_map(tmp_path / "weights", *image.read([1]), image.geometry, "")
    assert nib.load(path).header.get_axis(1) == nib.load(source).header.get_axis(1)
    np.testing.assert_array_equal(read_image(path), nib.load(source).get_fdata()[1])
    assert "CortexLeft" in workbench("-file-information", path)
