"""Simulated cohorts with an effect at a known place: on a volume's left, or one hemisphere."""

import nibabel as nib
import numpy as np
import pandas as pd

from svmclass.data.spaces.templates import fsaverage5
from tests.support import run

SUBJECTS = 20
VOXEL_CENTRE = np.array([-40, -20, 24])
SIDES = {"lh": "left", "rh": "right"}
REGION = "</script><img src=x onerror=alert(1)>"


def patch_centre(hemi):
    return np.array([-55 if hemi == "lh" else 55, -30, 25])


def volumes(orientation, ill, rng):
    """Return images of 8 mm and an atlas of halves. Those that are LAS say that they are MNI152."""
    is_ras = orientation == "RAS"
    affine = nib.affines.from_matvec(
        np.diag([8.0 if is_ras else -8, 8, 8]), (-72 if is_ras else 72, -108, -64)
    )
    points = nib.affines.apply_affine(affine, np.indices((19, 23, 19)).T).transpose(2, 1, 0, 3)
    radius = np.linalg.norm((points - (0, -18, 10)) / (66, 84, 66), axis=-1)
    blob = np.linalg.norm(points - VOXEL_CENTRE, axis=-1) < 13
    grids = [
        (radius < 1) * (9 - 4 * radius + rng.normal(0, 0.2, blob.shape) + own * blob) for own in ill
    ]
    images = [
        nib.Nifti1Image(grid.astype(np.float32), affine)
        for grid in (*grids, 1 + (points[..., 0] > 0))
    ]
    for image in images:
        image.set_sform(affine, 2 if is_ras else 4)
    return images[:-1], images[-1]


def analysed(kind, folder):
    """Analyse a cohort of "RAS" or "LAS" volumes, or with a patch on "lh" or "rh". Return `out`."""
    rng = np.random.default_rng(0)
    ill = np.arange(SUBJECTS) % 2
    ids = [f"s{k}" for k in range(SUBJECTS)]
    pd.DataFrame({"subject": ids, "ill": ill}).to_csv(folder / "cohort.csv", index=False)
    if kind in SIDES:
        pattern, atlas = "{subject}.{hemi}.mgh", "{hemi}.atlas.annot"
        for hemi in SIDES:
            distances = np.linalg.norm(fsaverage5("white", hemi)[0] - patch_centre(hemi), axis=1)
            for subject, own in zip(ids, ill, strict=True):
                values = rng.normal(2.5, 0.1, 10242) + own * (hemi == kind) * (distances < 15)
                nib.MGHImage(values.astype(np.float32)[:, None, None], np.eye(4)).to_filename(
                    folder / f"{subject}.{hemi}.mgh"
                )
            colours = np.array([[9, 0, 0, 0], [0, 9, 0, 0]])
            nib.freesurfer.write_annot(
                folder / f"{hemi}.atlas.annot", 1 * (distances < 25), colours, ["rest", REGION]
            )
    else:
        pattern, atlas = "{subject}.nii", "atlas.nii.gz"
        images, halves = volumes(kind, ill, rng)
        halves.to_filename(folder / atlas)
        for subject, image in zip(ids, images, strict=True):
            image.to_filename(folder / f"{subject}.nii")
    run(
        *("rethreshold", folder / "cohort.csv", "--label", "ill", "--positive", 1, "--C", 1),
        *("--images", folder / pattern, "--atlas", folder / atlas, "--permutations", 39),
        *("--out", folder / "out"),
    )
    return folder / "out"


def value_at(image, point):
    voxel = nib.affines.apply_affine(np.linalg.inv(image.affine), point).round().astype(int)
    return image.get_fdata()[tuple(voxel)]


def opaque_points(axes):
    """Return the coordinates, (n, 2), of the strongly red pixels of a panel's overlay."""
    if not axes.images:
        return np.empty((0, 2))
    picture = np.asarray(axes.images[-1].get_array())
    left, right, bottom, top = axes.images[-1].get_extent()
    rows, columns = np.nonzero((picture[..., 3] == 1) & (picture[..., 0] - picture[..., 2] > 0.15))
    across = left + (columns + 0.5) * (right - left) / picture.shape[1]
    return np.column_stack([across, bottom + (rows + 0.5) * (top - bottom) / picture.shape[0]])
