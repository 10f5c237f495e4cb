"""How often the p-value maps flag something in simulated cohorts, without and with an effect."""

from pathlib import Path
from tempfile import TemporaryDirectory

import nibabel as nib
import numpy as np

from benchmarks.measure import print_table
from benchmarks.simulated import image_features, labels
from svmclass.features.gather import gather_features
from svmclass.features.inferred import infer_layout
from svmclass.features.layout import Scans
from svmclass.options.catalogue import Options
from svmclass.study.maps import export_maps
from svmclass.study.permute import permute
from svmclass.study.run import run_study
from svmclass.study.study import Study, StudyInputs

PLANTED = np.arange(2000) // 5 == 20  # five features whose SD is 0.1
EFFECT = 0.3


def p_maps(seed, permutations, folder, effect):
    """Uncorrected and family-wise, from a stack on disk to the maps on disk."""
    y, stack, store = labels(8, 12), folder / "stack.mgh", folder / "store"
    X = image_features(np.random.default_rng(seed), y, effect=0.0).astype(np.float32)
    X[np.ix_(y, PLANTED)] += effect
    nib.MGHImage(X.T[:, None, None], np.eye(4)).to_filename(stack)
    gather_features(store, *infer_layout(Scans(stack_files=[stack]), list(map(str, range(y.size)))))
    study = Study("rethreshold", StudyInputs(y.tolist(), features_file=store), Options(seed=seed))
    model_file = run_study(study, folder).model_file
    export_maps(model_file, store, folder, permute(study, 0, permutations, folder))
    paths = (folder / "maps" / f"{name}.mgh" for name in ("p_uncorrected", "p_fwe"))
    return [nib.MGHImage.from_bytes(path.read_bytes()).get_fdata().ravel() for path in paths]


def flagged(cohorts, effect, permutations=39):
    """Where p is 0.05 or less: (uncorrected and family-wise, cohorts, features)."""
    with TemporaryDirectory() as name:
        maps = [p_maps(seed, permutations, Path(name), effect) for seed in range(cohorts)]
    return np.swapaxes(maps, 0, 1) <= np.float32(0.05)


def rates(found):
    """The share of features flagged uncorrected, and of cohorts with any flagged family-wise."""
    uncorrected, family_wise = found
    return uncorrected.mean(), family_wise.any(axis=1).mean()


def main():
    planted = flagged(100, EFFECT)
    rows = {
        "No effect (400 cohorts)": flagged(400, 0.0),
        "Five features that differ by three SDs": planted[:, :, PLANTED],
        "The other features of those cohorts": planted[:, :, ~PLANTED],
    }
    print_table(
        ["p <= 0.05", "Features, uncorrected", "Cohorts with any, family-wise"],
        ([name, *(f"{rate:.1%}" for rate in rates(found))] for name, found in rows.items()),
    )
