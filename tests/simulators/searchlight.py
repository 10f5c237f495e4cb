"""Searchlights of simulated images, and what they find near a planted effect and far from it."""

import nibabel as nib
import numpy as np
import pandas as pd
from scipy.ndimage import distance_transform_edt

from svmclass.analyses.searchlight.maps import write_searchlight
from svmclass.analyses.searchlight.search import Search
from svmclass.analyses.subjects import StudyInputs, Subjects
from svmclass.data.features.store import FeatureStore
from svmclass.options.catalogue import Options
from svmclass.targets.regression.target import Regression
from tests.simulators.maps import PERMUTATIONS, PLANTED, SHAPE, Setting, store_of

RADIUS = 2.0  # in voxels of 1 mm, so a ball has 33
NEAR = distance_transform_edt(~PLANTED) <= RADIUS


def searchlight(inputs, folder, is_number=False, **options):
    """Run a searchlight of volumes. Return its files by the names of its outputs."""
    store = FeatureStore(inputs.features_file)
    target = Regression() if is_number else None
    options = Options(**{"searchlight": RADIUS} | options)
    search = Search(store, Subjects(store.contents.subject_ids, inputs, options, target), ())
    return write_searchlight(search, [search.run(folder)], folder, ()).files


def maps_in(paths):
    """Read volumes into one array, whose first axis is the pair of classes."""
    return np.array([nib.load(path).get_fdata() for path in paths])


def found(setting, seed, folder, permutations=PERMUTATIONS):
    """Draw one cohort, and test its searchlight.

    Returns the mean figure far from any effect, whether any centre there has p <= 0.05, whether any
    significant cluster lies wholly there, and whether a centre and a cluster near it are found.
    """
    inputs = setting.inputs(seed, folder)
    files = searchlight(inputs, folder, bool(setting.number), seed=seed, permutations=permutations)
    near = NEAR & bool(setting.effect)
    is_significant = maps_in(files["searchlight_p_files"]) <= 0.05
    numbers = maps_in(files["searchlight_cluster_files"])
    rows = pd.read_csv(files["searchlight_clusters_file"], sep="\t")
    touches = [((numbers == k) & near).any() for k in rows.cluster[rows.p_fwe <= 0.05]]
    return (
        maps_in(files["searchlight_files"])[:, ~near].mean(),
        is_significant[:, ~near].any(),
        not all(touches),
        is_significant[:, near].any(),
        any(touches),
    )


def hidden_pattern(seed, folder, sizes=(20, 40)):
    """Write a cohort whose classes differ only in the contrast between neighbouring voxels.

    Each subject has a large offset of their own, which hides that contrast from any single voxel.
    Returns the `StudyInputs`.
    """
    rng = np.random.default_rng([seed, 24])
    labels, is_patient = Setting(sizes).target(rng)
    checkerboard = (-1) ** np.indices(SHAPE).sum(axis=0) * PLANTED
    images = rng.normal(size=(*SHAPE, labels.size)) + 3 * rng.normal(size=labels.size)
    images += 0.7 * checkerboard[..., None] * is_patient
    return StudyInputs(labels.tolist(), features_file=store_of(images, folder))
