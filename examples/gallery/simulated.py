"""The gallery's simulated cohorts. Each is written in the current folder, or returned."""

from pathlib import Path

import nibabel as nib
import numpy as np
import pandas as pd
from nilearn import datasets, image
from scipy.spatial import KDTree

FSAVERAGE5_VERTICES = 10_242


def thickness_cohort():
    """Write participants.tsv and thickness maps for 11 patients and 23 controls.

    The patients' cortex is thinner in a patch of each parietal lobe.
    """
    rng = np.random.default_rng(0)
    is_patient = np.arange(34) < 11
    ids = [f"sim-{number:02}" for number in range(34)]
    table = pd.DataFrame({"participant_id": ids, "diagnosis": np.where(is_patient, "AD", "HC")})
    table.to_csv("participants.tsv", sep="\t", index=False)

    Path("thickness").mkdir(exist_ok=True)
    meshes = datasets.load_fsaverage("fsaverage5")["white_matter"].parts
    thinning = is_patient * rng.normal(0.25, 0.1, len(ids))
    overall = rng.normal(2.5, 0.04, len(ids))
    for hemi, side, x in (("lh", "left", -48), ("rh", "right", 48)):
        points = meshes[side].coordinates
        patch = np.exp(-np.sum((points - (x, -58, 32)) ** 2, axis=1) / 500)
        neighbours = KDTree(points).query(points, 20)[1]
        for subject, mean, depth in zip(ids, overall, thinning, strict=True):
            noise = rng.normal(0, 0.6, FSAVERAGE5_VERTICES)[neighbours].mean(axis=1)
            values = (mean + noise - depth * patch).astype(np.float32)
            scan = nib.MGHImage(values[:, None, None], np.eye(4))
            scan.to_filename(f"thickness/{subject}_{hemi}.mgh")


def ageing_cohort():
    """Return a table of 80 adults and their grey-matter images, which shrink with age."""
    rng = np.random.default_rng(0)
    template = datasets.load_mni152_gm_template(resolution=4)
    grey = template.get_fdata()
    points = nib.affines.apply_affine(template.affine, np.moveaxis(np.indices(grey.shape), 0, -1))
    points[..., 0] = np.abs(points[..., 0])
    loss = np.exp(-np.sum((points - (28, -20, -14)) ** 2, axis=-1) / 400)  # the hippocampi

    age = rng.uniform(20, 85, 80).round()
    scans = []
    for apparent_age in rng.normal(age, 6):
        noise = image.smooth_img(image.new_img_like(template, rng.normal(size=grey.shape)), 10)
        values = grey * (1 - 0.004 * (apparent_age - 50) * loss + 0.3 * noise.get_fdata())
        scan = nib.Nifti1Image(np.where(grey > 0.2, values, 0).astype(np.float32), template.affine)
        scan.set_sform(template.affine, code="mni")
        scans.append(scan)
    ids = [f"sim-{number:02}" for number in range(len(age))]
    return pd.DataFrame({"participant_id": ids, "age": age}), scans


def clinical_cohort():
    """Return a table of 200 patients, about a quarter of whom have a complication."""
    rng = np.random.default_rng(0)
    dose, volume, age = rng.normal((40, 15, 60), (10, 4, 9), (200, 3)).T
    log_odds = -1.5 + 0.12 * (dose - 40) - 0.25 * (volume - 15)
    complication = np.where(rng.logistic(log_odds) > 0, "yes", "no")
    columns = {"complication": complication, "dose": dose, "volume": volume, "age": age}
    return pd.DataFrame(columns, pd.Index([f"sim-{k:03}" for k in range(200)], name="patient"))


def scored_cohort():
    """Write cohort.csv with four test scores, and regions.csv, which two of the scores follow."""
    rng = np.random.default_rng(0)
    ids = pd.Index([f"sim-{number:02}" for number in range(90)], name="participant_id")
    atrophy = rng.normal(size=len(ids))
    slopes = {"memory": -1.0, "fluency": -0.7, "speed": 0, "mood": 0}
    scores = {name: rng.normal(slope * atrophy) for name, slope in slopes.items()}
    pd.DataFrame(scores, ids).to_csv("cohort.csv")
    thickness = rng.normal(2.5 - 0.1 * atrophy[:, None], 0.15, (len(ids), 12))
    pd.DataFrame(thickness, ids).add_prefix("thickness_").to_csv("regions.csv")
