"""The demo's simulated cohort: smooth thickness maps on fsaverage, with planted thinning."""

from pathlib import Path

import numpy as np

from svmclass.arrays import Floats, Ints
from svmclass.data.spaces.mesh import subdivide
from svmclass.data.spaces.smoothing import Smoother
from svmclass.data.spaces.templates import fsaverage5
from svmclass.errors import InputError
from svmclass.io.imaging.formats.grids import write_overlay
from svmclass.io.imaging.geometry import HEMISPHERES
from svmclass.io.result_files import write_tsv

PATIENTS = 11
CONTROLS = 23
# All in mm. The patients' thinning is deepest at the centre of a patch of parietal cortex.
_THINNING = 0.55
_THINNING_SD = 0.15  # between patients
_GLOBAL_SD = 0.03  # of a subject's overall thickness
_LOCAL_SD = 0.16  # of the smooth noise
_FINE_SD = 0.02  # of the independent noise at each vertex
_PATCH_CENTRE = (48.0, -58.0, 32.0)  # in the right hemisphere; the left's is its mirror image
_PATCH_SD = 16.0


def simulate_cohort(folder: Path, seed: int = 0) -> Path:
    """Write a simulated FreeSurfer subjects folder, and return the path of its table.

    The table is ``participants.tsv``. The true effect is saved beside it as ``?h.planted.mgh``.
    """
    if (folder / "participants.tsv").exists() and not (folder / "lh.planted.mgh").exists():
        raise InputError(
            f"{folder} holds a cohort that the demo did not make. Choose another folder."
        )
    rng = np.random.default_rng(seed)
    n_subjects = PATIENTS + CONTROLS
    is_patient = rng.permutation(np.arange(n_subjects) < PATIENTS)
    ids = [f"sim-{number:02d}" for number in range(1, n_subjects + 1)]
    thinning = is_patient * rng.normal(_THINNING, _THINNING_SD, n_subjects)
    offsets = rng.normal(0, _GLOBAL_SD, n_subjects)
    for hemi in HEMISPHERES:
        # The maps are drawn on fsaverage5, and subdivided twice to reach fsaverage.
        sphere, faces = fsaverage5("sphere", hemi)
        patch = _patch(sphere, hemi)
        smooth = Smoother(faces, np.ones(len(sphere), bool), 8)
        noise = smooth(rng.normal(size=(len(sphere), n_subjects)))
        typical = np.maximum(fsaverage5("thick", hemi), 1.5)
        coarse = typical[:, None] + noise * (_LOCAL_SD / noise.std()) + offsets
        coarse -= np.outer(patch, thinning)
        finer_faces, first_edges = subdivide(faces)
        edges = (first_edges, subdivide(finer_faces)[1])
        for subject, values in zip(ids, coarse.T, strict=True):
            fine = _upsample(values, edges)
            fine += rng.normal(0, _FINE_SD, fine.size)
            surf = folder / subject / "surf"
            surf.mkdir(parents=True, exist_ok=True)
            write_overlay(surf / f"{hemi}.thickness.fwhm10.fsaverage", fine.astype(np.float32))
        planted = _upsample(-_THINNING * patch, edges)
        write_overlay(folder / f"{hemi}.planted", planted.astype(np.float32))
    groups = np.where(is_patient, "patient", "control").tolist()
    return write_tsv(folder / "participants.tsv", {"participant_id": ids, "group": groups})


def _patch(sphere: Floats, hemi: str) -> Floats:
    """Return the share of the thinning at each vertex of fsaverage5: a Gaussian on its sphere."""
    white = fsaverage5("white", hemi)[0]
    centre = np.multiply(_PATCH_CENTRE, (-1 if hemi == "lh" else 1, 1, 1))
    nearest = np.linalg.norm(white - centre, axis=1).argmin()
    distances = np.linalg.norm(sphere - sphere[nearest], axis=1)
    return np.asarray(np.exp(-0.5 * (distances / _PATCH_SD) ** 2))


def _upsample(values: Floats, edges: tuple[Ints, ...]) -> Floats:
    """Interpolate vertex values onto a subdivided mesh, given the edges that each step split."""
    for ends in edges:
        values = np.concatenate([values, values[ends].mean(axis=1)])
    return values
