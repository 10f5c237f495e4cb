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

PATIENTS, CONTROLS = 11, 23
# In mm. The patients' thinning is deepest at the centre of a patch of parietal cortex.
_THINNING, _THINNING_SD, _LOCAL_SD, _GLOBAL_SD, _FINE_SD = 0.55, 0.15, 0.16, 0.03, 0.02
_PATCH_CENTRE, _PATCH_SD = (48.0, -58.0, 32.0), 16.0


def simulate_cohort(folder: Path, seed: int = 0) -> Path:
    """Write a subjects folder with ``participants.tsv``, and the truth as ``?h.planted.mgh``."""
    if (folder / "participants.tsv").exists() and not (folder / "lh.planted.mgh").exists():
        raise InputError(
            f"{folder} holds a cohort that the demo did not make. Choose another folder."
        )
    rng = np.random.default_rng(seed)
    patient = rng.permutation(np.arange(PATIENTS + CONTROLS) < PATIENTS)
    ids = [f"sim-{number:02d}" for number in range(1, patient.size + 1)]
    depth = patient * rng.normal(_THINNING, _THINNING_SD, patient.size)
    overall = rng.normal(0, _GLOBAL_SD, patient.size)
    for hemi in HEMISPHERES:
        sphere, faces = fsaverage5("sphere", hemi)
        white, typical = fsaverage5("white", hemi)[0], fsaverage5("thick", hemi)
        nearest = np.linalg.norm(
            white - np.multiply(_PATCH_CENTRE, (-1 if hemi == "lh" else 1, 1, 1)), axis=1
        ).argmin()
        patch = np.exp(-0.5 * (np.linalg.norm(sphere - sphere[nearest], axis=1) / _PATCH_SD) ** 2)
        noise = Smoother(faces, np.ones(len(sphere), bool), 8)(
            rng.normal(size=(len(sphere), len(ids)))
        )
        coarse = np.maximum(typical, 1.5)[:, None] + noise * (_LOCAL_SD / noise.std()) + overall
        coarse -= np.outer(patch, depth)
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
    groups = np.where(patient, "patient", "control").tolist()
    return write_tsv(folder / "participants.tsv", {"participant_id": ids, "group": groups})


def _upsample(values: Floats, edges: tuple[Ints, ...]) -> Floats:
    for ends in edges:
        values = np.concatenate([values, values[ends].mean(axis=1)])
    return values
