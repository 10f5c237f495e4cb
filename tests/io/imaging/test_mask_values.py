"""A mask means what its maker meant, however it was resampled or stored."""

import nibabel as nib
import numpy as np
import pytest
from scipy import ndimage

from svmclass.data.spaces.regions import read_mask
from svmclass.errors import InputError
from svmclass.io.imaging.files import open_image

GRID = np.indices((24, 24, 24)) - 11.5
BALL = np.linalg.norm(GRID, axis=0) < 8
RNG = np.random.default_rng(0)


def read(folder, values, dtype=np.float32):
    nib.save(nib.Nifti1Image(values * 1, np.eye(4), dtype=dtype), path := folder / "mask.nii")
    notes = []
    inside = read_mask(path, open_image(path).geometry, [], notes)
    return inside.reshape(BALL.shape, order="F"), notes


@pytest.mark.parametrize("order", [1, 3, 5])
@pytest.mark.parametrize("shift", [(0.3, 0.2, 0.4), (0.25, 0, 0)])
@pytest.mark.parametrize("stored", ["float", "scaled", "255", "rounded 255"])
def test_a_resampled_mask_is_cut_at_half_its_height(tmp_path, order, shift, stored):
    graded = ndimage.shift(BALL * 1.0, shift, order=order)
    values = graded * (255 if "255" in stored else 1)
    values = np.rint(values) if stored == "rounded 255" else values
    inside, notes = read(tmp_path, values, np.int16 if stored == "scaled" else np.float32)
    assert (inside == (graded > 0.5))[np.abs(graded - 0.5) > 0.02].all()
    assert "thresholded at" in notes[0]


def test_a_probability_map_is_cut_at_a_half(tmp_path):
    graded = 0.95 * ndimage.gaussian_filter(BALL * 1.0, 2)
    inside, _ = read(tmp_path, graded)
    assert (inside == (graded > 0.5))[np.abs(graded - 0.5) > 0.002].all()


@pytest.mark.parametrize(
    "values",
    [
        BALL * 255,
        BALL * 0.001,
        BALL + 1e-6 * RNG.normal(size=BALL.shape),
        np.where(BALL, 1, np.nan),
        BALL * np.array([2, 17, 41, 53, 251, 255])[(GRID[0] + 12).astype(int) // 4],
        BALL * (1 + 2034 * (GRID[0] > 0)),
        BALL * RNG.uniform(3.1, 8, BALL.shape) * np.sign(GRID[0]),
        BALL * RNG.uniform(0.2, 1, BALL.shape),
    ],
    ids=["255", "small", "rounding", "NaN", "aseg", "aparc", "thresholded t", "thresholded"],
)
def test_what_is_not_zero_is_inside_where_the_maker_has_chosen(tmp_path, values):
    inside, notes = read(tmp_path, values)
    assert (inside == BALL).all()
    assert not any("It was thresholded" in note for note in notes)


def test_a_map_with_no_threshold_is_refused_until_it_has_one(tmp_path):
    statistic = RNG.normal(0, 3, BALL.shape)
    with pytest.raises(InputError, match="Choose a threshold, and save it as 0 and 1"):
        read(tmp_path, statistic)
    assert (read(tmp_path, statistic > 2)[0] == (statistic > 2)).all()


def test_a_percentage_that_never_reaches_100_is_cut_at_50(tmp_path):
    graded = np.rint(93 * ndimage.gaussian_filter(BALL * 1.0, 2))
    assert (read(tmp_path, graded.astype(np.uint8), np.uint8)[0] == (graded >= 50)).all()


def test_interpolated_labels_are_refused(tmp_path):
    labels = ndimage.shift(BALL * np.where(GRID[0] > 0, 17.0, 53.0), 0.3, order=1)
    with pytest.raises(InputError, match="Choose a threshold"):
        read(tmp_path, labels)
