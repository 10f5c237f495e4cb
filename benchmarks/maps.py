"""How often features, clusters and regions are flagged in simulated images, rightly and wrongly."""

from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import nibabel as nib
import numpy as np
import pandas as pd
from scipy.ndimage import gaussian_filter

from benchmarks.measure import in_processes, print_table
from benchmarks.simulated import labels
from svmclass.features.gather import gather_features
from svmclass.features.inferred import infer_layout
from svmclass.features.layout import Scans
from svmclass.features.store import FeatureStore
from svmclass.options.catalogue import Options
from svmclass.study.differences import map_differences
from svmclass.study.feature_tests import FeatureTests
from svmclass.study.parts import score_parts
from svmclass.study.study import Study, StudyInputs

SHAPE = (16, 16, 8)
REGIONS = np.kron(np.arange(1, 9).reshape(2, 2, 2), np.ones((8, 8, 4), int))
PLANTED = np.zeros(SHAPE, bool)
PLANTED[2:6, 2:6, :3] = True  # inside the first region
COHORTS = 400


@dataclass(frozen=True)
class Setting:
    """Noise is smooth, and a quarter of its variance is shared by all of a subject's voxels."""

    sizes: tuple = (11, 23)
    effect: float = 0.0  # in SDs of the second class
    spread: float = 1.0  # the first class's SD
    skewed: bool = False
    confounded: bool = False  # by an age that the classes differ in
    scans: int = 1

    def __str__(self):
        flags = [f"SD x {self.spread:g}"] * (self.spread != 1) + ["skewed"] * self.skewed
        flags += ["age"] * self.confounded + ["two scans each"] * (self.scans > 1)
        return ", ".join([" v ".join(map(str, self.sizes)), *flags])

    def noise(self, rng, count):
        own = gaussian_filter(rng.normal(size=(count, *SHAPE)), (0, 1, 1, 1), mode="wrap")
        return 0.75**0.5 * own / own.std() + 0.5 * rng.normal(size=(count, 1, 1, 1))

    def study(self, seed, folder, **options):
        """From a stack on disk."""
        rng, y = np.random.default_rng([seed, 30]), labels(*self.sizes)
        X, age = self.noise(rng, y.size), rng.normal(size=y.size) + y
        X = np.expm1(0.5 * X - 0.125) / 0.533 if self.skewed else X
        X[y] = self.spread * X[y] + self.effect * PLANTED
        X += self.confounded * age[:, None, None, None] * self.noise(rng, 1)
        person = np.repeat(np.arange(y.size), self.scans)
        X = X[person] + (self.scans > 1) * 0.3 * self.noise(rng, person.size)
        store = store_of(np.moveaxis(X, 0, -1), folder)
        inputs = StudyInputs(y[person].tolist(), features_file=store)
        if self.scans > 1:
            inputs = replace(inputs, groups=person.tolist())
        if self.confounded:
            pd.DataFrame({"age": age[person]}).to_csv(folder / "age.csv", index_label="subject")
            inputs = replace(inputs, confounds_file=folder / "age.csv")
        return Study("rethreshold", inputs, Options(seed=seed, adjust=self.confounded, **options))


def store_of(stack, folder):
    nib.Nifti1Image(stack.astype(np.float32), np.eye(4)).to_filename(path := folder / "stack.nii")
    ids = list(map(str, range(stack.shape[-1])))
    gather_features(folder / "store", *infer_layout(Scans(stack_files=[path]), ids))
    return folder / "store"


def _flagged(folder, name):
    return nib.load(folder / "maps" / f"{name}.nii.gz").get_fdata() <= 0.05


def differences(setting, seed, folder, permutations=199):
    """Any false voxel; the share of planted ones found; any false cluster; any true one."""
    study = setting.study(seed, folder, permutations=permutations)
    listing = map_differences(FeatureStore(folder / "store"), study, folder).clusters_file
    rows, true = pd.read_csv(listing, sep="\t"), PLANTED & bool(setting.effect)
    numbers = nib.load(folder / "maps" / "clusters.nii.gz").get_fdata()
    touches = [true[numbers == number].any() for number in rows.cluster[rows.p_fwe <= 0.05]]
    found = _flagged(folder, "difference_p_fwe")
    return found[~true].any(), found[PLANTED].mean(), not all(touches), any(touches)


def warned(setting, seed, folder):
    """Whether a finding would come with the warning of skewed classes of unequal spread."""
    study = setting.study(seed, folder)
    return [any(FeatureTests(study.store, study).lopsided_sources())]


def regions(setting, seed, folder, permutations=19):
    """Any false region; whether the planted one is found."""
    study = setting.study(seed, folder, permutations=permutations, by_region=True)
    nib.Nifti1Image(REGIONS.astype(np.int16), np.eye(4)).to_filename(atlas := folder / "atlas.nii")
    found = pd.read_csv(score_parts(study, folder, [atlas]).region_scores_file, sep="\t").p_fwe
    return (found[int(setting.effect > 0) :] <= 0.05).any(), found[0] <= 0.05


def rates(measure, setting, cohorts=COHORTS, **options):
    """The means of what ``measure`` gives."""

    def one(seed):
        with TemporaryDirectory() as name:
            return measure(setting, seed, Path(name), **options)

    return np.mean([one(seed) for seed in range(cohorts)], axis=0)


UNEQUAL = [Setting(), Setting(spread=2), Setting(spread=0.5)]
SETTINGS = [
    *UNEQUAL,
    Setting((30, 90), spread=2),
    Setting(spread=2, confounded=True),
    Setting(spread=2, scans=2),
    Setting((30, 90), skewed=True),
    Setting((30, 90), spread=2, skewed=True),
    Setting(spread=2, skewed=True),
]


def _table(measure, settings, header, effects=(0.0, 3.0)):
    settings = [replace(one, effect=effect) for one in settings for effect in effects]
    rows = zip(settings, in_processes(partial(rates, measure), settings), strict=True)
    print_table(
        [measure.__name__.capitalize(), "Effect", *header],
        ((one, one.effect, *(f"{rate:.1%}" for rate in found)) for one, found in rows),
    )


def main():
    voxels = ["Any false voxel", "Planted voxels found"]
    _table(differences, SETTINGS, [*voxels, "Any false cluster", "A true cluster"])
    _table(warned, SETTINGS, ["Cohorts"], effects=(0.0,))
    _table(regions, UNEQUAL, ["Any false region", "The planted region"])
