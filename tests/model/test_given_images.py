"""A loaded model of images scores files, nibabel's images and arrays alike, or says why not."""

import nibabel as nib
import numpy as np
import pandas as pd
import pytest

from svmclass import InputError, load_model
from tests.cohorts import (
    GRID,
    SIZE,
    SUFFIXES,
    apply,
    save,
    simulate_scans,
    simulate_table,
    train,
    write_image,
    write_scans,
)
from tests.support import predictions

pytestmark = pytest.mark.filterwarnings("error::UserWarning")

TABLE = simulate_table(n=20)
FLAT = simulate_scans(TABLE.assign(dx="CN"))
SCANS = (simulate_scans(TABLE) + np.random.default_rng(0).uniform(0, 2, SIZE)).astype(np.float32)
INSIDE = np.arange(SIZE) % 7 > 0
GRIDS = SCANS.reshape(-1, *GRID[::-1]).transpose(0, 3, 2, 1)


def fitted(folder, *options):
    """The model, and the scores that the command gives its subjects."""
    cohort = save(TABLE, folder / "cohort.csv")
    file = train(cohort, *options, "--cv", 2, out=folder / "out") / "model.npz"
    return load_model(file), predictions(
        apply(file, cohort, *options[:2], out=folder / "new")
    ).score


@pytest.mark.parametrize("kind", SUFFIXES)
def test_paths_and_images_of_every_format(tmp_path, kind):
    pattern = write_scans(tmp_path, TABLE, SCANS, kind)
    model, expected = fitted(tmp_path, "--images", pattern)
    paths = [pattern.format(subject=subject) for subject in TABLE.subject]
    forms = [paths, pd.Series(paths), [[path] for path in paths], np.array(paths)]
    for given in forms if kind == "curv" else [*forms, list(map(nib.load, paths))]:
        np.testing.assert_allclose(model.decision_function(given), expected, atol=1e-9)
    assert model.decision_function(paths[3]) == pytest.approx([expected[3]])


@pytest.fixture(scope="module")
def volumes(tmp_path_factory):
    folder = tmp_path_factory.mktemp("volumes")
    mask = write_image(folder / "mask.nii", INSIDE, "nifti")
    return fitted(folder, "--images", write_scans(folder, TABLE, SCANS, "nifti"), "--mask", mask)


def test_arrays_in_the_models_order_or_shape(volumes):
    model, expected = volumes
    for given in (SCANS, SCANS[:, INSIDE], GRIDS):
        np.testing.assert_allclose(model.decision_function(given), expected, atol=1e-9)
    assert model.decision_function(GRIDS[0]) == pytest.approx([expected[0]])


@pytest.mark.parametrize(
    "given",
    [
        GRIDS[0].ravel(),
        GRIDS.reshape(20, -1),
        GRIDS[:, INSIDE.reshape(GRID, order="F")],
        np.where(INSIDE.reshape(GRID, order="F"), GRIDS, np.nan).reshape(20, -1),
        np.vstack([SCANS[1:], GRIDS[0].ravel()]),
    ],
    ids=["one", "all", "masked", "NaN outside", "one among the rest"],
)
def test_an_array_in_c_order_is_refused(volumes, given):
    with pytest.raises(InputError, match="only in C order"):
        volumes[0].decision_function(given)


def test_any_other_order_is_warned_of(volumes):
    with pytest.warns(UserWarning, match="does not rule out|far outside"):
        volumes[0].decision_function(SCANS[:, ::-1])


def test_a_mean_image_that_cannot_tell_the_order_says_so(tmp_path):
    model, _ = fitted(tmp_path, "--images", write_scans(tmp_path, TABLE, FLAT, "nifti"))
    with pytest.warns(UserWarning, match="does not rule out that X is in C order"):
        model.decision_function(simulate_scans(TABLE, seed=1))


def test_an_image_of_another_space_is_refused(volumes):
    with pytest.raises(InputError, match="another affine"):
        volumes[0].decision_function(nib.Nifti1Image(GRIDS[0], np.eye(4)))


def test_hemispheres_go_by_their_names_and_an_array_must_start_with_the_left(tmp_path):
    pairs = [
        [
            write_image(tmp_path / f"{subject}.{hemi}.mgh", half)
            for hemi, half in zip(("lh", "rh"), np.split(scan, 2), strict=True)
        ]
        for subject, scan in zip(TABLE.subject, SCANS, strict=True)
    ]
    model, expected = fitted(tmp_path, "--images", tmp_path / "{subject}.{hemi}.mgh")
    mixed = [pair[:: (-1) ** k] for k, pair in enumerate(pairs)]
    for given in (mixed, [list(map(nib.load, pair)) for pair in mixed], SCANS):
        np.testing.assert_allclose(model.decision_function(given), expected, atol=1e-9)
    assert model.decision_function(mixed[1]) == pytest.approx([expected[1]])
    for given, words in (
        (np.roll(SCANS, SIZE // 2, axis=1), "right hemisphere first"),
        ([pairs[0][0], pairs[1][0]], "is the model's rh image"),
        (pairs[0][0], "needs 2 images of each subject"),
    ):
        with pytest.raises(InputError, match=words):
            model.decision_function(given)
