"""The public cortical thickness cohort: 257 adults, with an age of 26 or more as the label."""

import nibabel as nib
import numpy as np
import pandas as pd

from tests.real_data import DATA

FOLDER = DATA / "thickness"
IMAGES = str(FOLDER / "maps" / "{subject}_{hemi}2fsaverage5_20.mgh")
MASK = str(FOLDER / "fsaverage5" / "{hemi}.cortex.label")
ATLAS = str(DATA / "formats" / "fsaverage" / "{hemi}.aparc.annot")


def cortex():
    """Return a boolean mask of the cortex over fsaverage5's vertices, left hemisphere first."""
    labels = (nib.freesurfer.read_label(MASK.format(hemi=hemi)) for hemi in ("lh", "rh"))
    return np.concatenate([np.isin(np.arange(10242), label) for label in labels])


def read(subjects):
    """Return the subjects' thickness inside the cortex, with shape (subjects, vertices)."""
    paths = [IMAGES.format(subject=s, hemi=hemi) for s in subjects for hemi in ("lh", "rh")]
    values = np.array([nib.load(path).get_fdata().ravel() for path in paths])
    return values.reshape(len(subjects), -1)[:, cortex()]


def cohort():
    """Return every adult's cortical thickness, and whether each is aged 26 or more."""
    table = pd.read_csv(FOLDER / "thickness.csv").drop_duplicates("ID2", keep=False)
    return read(table.ID2), (table.AGE >= 26).to_numpy()


def draw(rng, y, positives=11, negatives=23):
    """Return the row indices of a random sample with so many of each class, the positives first."""
    sizes = {True: positives, False: negatives}
    return np.concatenate([rng.choice(np.flatnonzero(y == k), sizes[k], False) for k in sizes])


def gram_of(features):
    """Return the (n, n) inner products of the subjects' features, after centring each feature."""
    centred = features - features.mean(axis=0)
    return centred @ centred.T
