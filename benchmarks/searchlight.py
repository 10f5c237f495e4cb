"""The searchlight's time against nilearn's on real thickness, and its time on whole brains.

svmclass is timed from its feature store to its written maps, with 999 permutations, as many flips
of signs, and clusters. nilearn has the data in memory and svmclass's neighbourhoods. It is timed on
a sample of centres and one labelling, and that is scaled up to all centres and 1,000 labellings.
Each time of the comparison is the median of three runs, or of eleven for svmclass on 34 subjects.
"""

import warnings
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import nibabel as nib
import numpy as np
from nilearn.datasets import load_mni152_brain_mask
from nilearn.decoding.searchlight import search_light
from scipy import sparse
from sklearn.svm import LinearSVC

from benchmarks import files
from benchmarks.measure import duration, in_turns, python, timed
from svmclass.analyses.searchlight.maps import write_searchlight
from svmclass.analyses.searchlight.search import Search
from svmclass.analyses.subjects import StudyInputs, Subjects
from svmclass.data.features.gather import gather_features
from svmclass.data.features.inferred import infer_layout
from svmclass.data.features.layout import Scans
from svmclass.data.features.store import FeatureStore
from svmclass.options.catalogue import Options
from tests import thickness
from validation.studies.running import print_table

RADIUS, PERMUTATIONS, SAMPLED, REPEATS = 10, 999, 200, 3
ASKED = ("--searchlight", RADIUS, "--permutations", PERMUTATIONS, "--no-report")


def thickness_store(folder, positives, negatives):
    """Draw adults from the real cohort, and return their feature store and labels."""
    X, y = thickness.cohort()
    rows = thickness.draw(np.random.default_rng(0), y, positives, negatives)
    whole = np.zeros((rows.size, 20484), np.float32)
    whole[:, thickness.cortex()] = X[rows]
    stacks = [folder / f"{hemi}.stack.mgh" for hemi in ("lh", "rh")]
    for path, half in zip(stacks, np.split(whole, 2, axis=1), strict=True):
        nib.MGHImage(half.T[:, None, None], np.eye(4)).to_filename(path)
    (folder / "store").unlink(missing_ok=True)
    gather_features(
        folder / "store", *infer_layout(Scans(stack_files=stacks), list(map(str, rows)))
    )
    return FeatureStore(folder / "store"), y[rows]


def ours(store, y, threads):
    """Make and write the whole corrected searchlight. Return the `Search`."""
    options = Options(searchlight=RADIUS, permutations=PERMUTATIONS, jobs=threads)
    subjects = Subjects(store.contents.subject_ids, StudyInputs(y.tolist()), options, None)
    search = Search(store, subjects, ())
    write_searchlight(search, [search.run(store.path.parent)], store.path.parent, ())
    return search


def nilearn_seconds(search, y):
    """Return nilearn's time for one centre and one labelling, with five folds of LinearSVC."""
    X = search.store.read(slice(0, search.store.space.size)).astype(float)
    adjacency = sparse.lil_matrix((SAMPLED, X.shape[1]))
    rng = np.random.default_rng(0)
    for row in range(SAMPLED):
        discs = search.neighbourhoods[row % 2]
        block = discs.block(rng.choice(np.flatnonzero(discs.feature_at >= 0), 1))
        adjacency[row, block.features] = 1
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        peer = partial(
            search_light, X, y, LinearSVC(), adjacency, scoring="roc_auc", cv=5, n_jobs=1
        )
        return timed(peer, REPEATS)[0] / SAMPLED


def comparison_row(folder, positives, negatives, repeats):
    """Return the times of svmclass on one thread and two, and of nilearn, with their ratios."""
    store, y = thickness_store(folder, positives, negatives)
    (one, search), (two, _) = in_turns(*(partial(ours, store, y, k) for k in (1, 2)), repeats)
    each = nilearn_seconds(search, y)
    theirs = each * store.space.size * (1 + PERMUTATIONS)
    return (
        f"{positives} v {negatives}",
        *(duration(one), duration(two), f"{one / two:.2f}"),
        *(duration(each), f"{theirs / 86400:.1f} days", f"{theirs / one:,.0f}"),
    )


def whole_brain_rows(folder):
    """Yield the time and peak memory of whole commands on 11 v 23 simulated subjects."""
    files.write_subjects(folder, 34)
    without = files.command(folder, 34, *ASKED[2:])
    without()  # the first command may have solvers to compile
    seconds, (megabytes, _) = timed(without)
    yield "327,684 vertices, without the searchlight", duration(seconds), f"{megabytes:,.0f} MB"
    seconds, (megabytes, _) = timed(files.command(folder, 34, *ASKED))
    yield "327,684 vertices", duration(seconds), f"{megabytes:,.0f} MB"

    mask = load_mni152_brain_mask(2)
    inside = mask.get_fdata() > 0
    stack = np.zeros((*inside.shape, 34), np.float32)
    stack[inside] = np.random.default_rng(0).normal(5, 1, (inside.sum(), 34))
    for subject in range(34):
        nib.Nifti1Image(stack[..., subject], mask.affine).to_filename(folder / f"s{subject}.nii")
    command = partial(
        python,
        *("-m", "svmclass", "rethreshold", folder / "participants.tsv", "--label", "group"),
        *("--positive", "patient", "--images", folder / "{subject}.nii"),
        *("--out", folder / "volumes", "--quiet", *ASKED),
    )
    seconds, (megabytes, _) = timed(command)
    yield f"{inside.sum():,} voxels of 2 mm", duration(seconds), f"{megabytes:,.0f} MB"


def main():
    """Run the benchmark and print its results in Markdown."""
    with TemporaryDirectory() as name:
        folder = Path(name)
        header = ["Subjects", "One thread", "Two", "Gain", "nilearn, a centre", "nilearn", "Ratio"]
        cohorts = ((11, 23, 11), (60, 140, REPEATS))
        print_table(header, (comparison_row(folder, *cohort) for cohort in cohorts))
        print_table(["The whole command", "Time", "Peak memory"], whole_brain_rows(folder))
