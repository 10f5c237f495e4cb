"""Simulated images and tables, and counts of the features, clusters and regions found in them."""

from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory

import nibabel as nib
import numpy as np
import pandas as pd
from scipy.ndimage import gaussian_filter

from svmclass.analyses.differences.run import map_differences
from svmclass.analyses.parts.run import score_parts
from svmclass.analyses.study import Study
from svmclass.analyses.subjects import StudyInputs, Subjects
from svmclass.data.features.gather import gather_features
from svmclass.data.features.inferred import infer_layout
from svmclass.data.features.layout import Layout, Scans
from svmclass.data.features.store import FeatureStore
from svmclass.options.catalogue import Options
from svmclass.svm.preprocessing.coding import Columns
from svmclass.targets.regression.target import Regression
from svmclass.words import counted

SHAPE = (16, 16, 8)
REGIONS = np.kron(np.arange(1, 9).reshape(2, 2, 2), np.ones((8, 8, 4), int))
PLANTED = np.zeros(SHAPE, bool)
PLANTED[2:6, 2:6, :3] = True  # inside the first region
COHORTS = 400
PERMUTATIONS = 99


# Each turns standard normal noise, given who is in the first class, into noise of mean 0 and SD 1.
SKEWS = {
    "": lambda noise, first: noise,
    "skewed": lambda noise, first: _lognormal(noise, 0.5),
    "strongly skewed": lambda noise, first: _lognormal(noise, 0.8),
    "only the first skewed": lambda noise, first: np.where(first, _lognormal(noise, 0.5), noise),
}


def _lognormal(noise, sigma):
    """Turn standard normal noise into log-normal noise of mean 0 and SD 1.

    A sigma of 0.5 gives a skewness of 1.75, and one of 0.8 gives 3.7.
    """
    return np.expm1(sigma * noise - sigma**2 / 2) / np.sqrt(np.expm1(sigma**2))


@dataclass(frozen=True)
class Setting:
    """A population of smooth images or table columns, with or without a planted effect.

    A quarter of the variance is shared by all of a subject's features.
    """

    sizes: tuple = (11, 23)  # of the classes; for a number, only their sum counts
    effect: float = 0.0  # in SDs of the other classes, or for each SD of a number
    spread: float = 1.0  # the first class's SD; for a number, the factor for each of its SDs
    skew: str = ""
    both_signs: bool = False  # the second half of the features is mirrored
    confounded: bool = False  # by an age that follows the target
    scans: int = 1
    paired: bool = False  # each person is in both of two equal classes
    number: str = ""  # the distribution of a continuous target: "normal" or "exponential"
    columns: int = 0  # of a table in place of the images; an effect is in the first
    gaps: bool = False  # every other column lacks a tenth of its values

    def __str__(self):
        size = " v ".join(map(str, self.sizes))
        words = {
            f"{self.number} target, n = {sum(self.sizes)}" if self.number else size: True,
            "paired": self.paired,
            f"SD x {self.spread:g}": self.spread != 1,
            self.skew: self.skew,
            "both signs": self.both_signs,
            "age": self.confounded,
            "two scans each": self.scans > 1,
            counted(self.columns, "column"): self.columns,
            "gaps": self.gaps,
        }
        return ", ".join(word for word, applies in words.items() if applies)

    @property
    def planted(self):
        """A boolean mask of the features that hold the effect, if there is one."""
        return np.arange(self.columns) == 0 if self.columns else PLANTED

    def noise(self, rng, count):
        """Draw correlated standard normal noise, of shape (count, features)."""
        if self.columns:
            own = rng.normal(size=(count, self.columns))
        else:
            own = gaussian_filter(rng.normal(size=(count, *SHAPE)), (0, 1, 1, 1), mode="wrap")
            own = own.reshape(count, -1) / own.std()
        return 0.75**0.5 * own + 0.5 * rng.normal(size=(count, 1))

    def target(self, rng):
        """Return the labels, and the regressor that the effect and the spread follow."""
        if self.number:
            values = getattr(rng, self.number)(size=sum(self.sizes))
            return values, (values - values.mean()) / values.std()
        codes = np.repeat(np.arange(len(self.sizes))[::-1], self.sizes)
        return codes, 1.0 * (codes == codes[0])

    def inputs(self, seed, folder):
        """Write a cohort's features and confounds in ``folder``, and return `StudyInputs`."""
        rng = np.random.default_rng([seed, 30])
        labels, regressor = self.target(rng)
        regressor = regressor[:, None]
        X = SKEWS[self.skew](self.noise(rng, labels.size), regressor > 0)
        age = rng.normal(size=regressor.shape) + regressor
        if self.both_signs:
            X[:, X.shape[1] // 2 :] *= -1
        X = self.spread**regressor * X + self.effect * regressor * self.planted.ravel()
        X += self.confounded * age * self.noise(rng, 1)

        person = np.repeat(np.arange(labels.size), self.scans)
        X = X[person] + (self.scans > 1) * 0.3 * self.noise(rng, person.size)
        groups = person.tolist() if self.scans > 1 else None
        if self.paired:
            groups = (person % self.sizes[0]).tolist()
            X += self.noise(rng, self.sizes[0])[groups]
        if self.gaps:
            X[:, 1::2] = np.where(rng.random(X[:, 1::2].shape) < 0.1, np.nan, X[:, 1::2])

        if self.columns:
            store = _table_store(X, folder)
        else:
            store = store_of(X.T.reshape(*SHAPE, -1), folder)
        inputs = StudyInputs(labels[person].tolist(), features_file=store, groups=groups)
        if self.confounded:
            pd.DataFrame({"age": age[person, 0]}).to_csv(folder / "age.csv", index_label="subject")
            inputs = replace(inputs, confounds_file=folder / "age.csv")
        return inputs

    def study(self, seed, folder, **options):
        """Draw a binary cohort, and return its `Study` for the re-thresholded SVM."""
        options = Options(seed=seed, adjust=self.confounded, **options)
        return Study("rethreshold", self.inputs(seed, folder), options)


def store_of(stack, folder):
    """Write a feature store from a 4D array with a volume for each subject, and return its path."""
    nib.Nifti1Image(stack.astype(np.float32), np.eye(4)).to_filename(path := folder / "stack.nii")
    ids = list(map(str, range(stack.shape[-1])))
    gather_features(folder / "store", *infer_layout(Scans(stack_files=[path]), ids))
    return folder / "store"


def _table_store(values, folder):
    subjects, count = values.shape
    table = Columns(tuple(f"x{k}" for k in range(count)), values, ((),) * count)
    layout = Layout(tuple(map(str, range(subjects))), (), (), 0, table)
    gather_features(folder / "store", Scans(), layout)
    return folder / "store"


def _read_map(path):
    if path.suffix == ".tsv":
        return pd.read_csv(path, sep="\t").iloc[:, 1].to_numpy()
    return nib.load(path).get_fdata()


def differences(setting, seed, folder, permutations=PERMUTATIONS):
    """Draw one cohort and test its difference map. Return what `flagged` does."""
    return flagged(setting, setting.inputs(seed, folder), seed, folder, permutations)


def flagged(setting, inputs, seed, folder, permutations):
    """Test a cohort's difference map, and compare what has p <= 0.05 with the planted effect.

    Returns whether any feature is falsely significant, the share of planted features that are
    found, whether any cluster is falsely significant, and whether any true cluster is found.
    """
    store = FeatureStore(inputs.features_file)
    options = Options(seed=seed, permutations=permutations)
    target = Regression() if setting.number else None
    subjects = Subjects(store.contents.subject_ids, inputs, options, target)
    files, _ = map_differences(store, subjects, folder)

    # With several classes, the first axis is the pair.
    true = setting.planted & bool(setting.effect)
    found = np.array([_read_map(path) <= 0.05 for path in files.difference_p_files])
    numbers = np.array([_read_map(path) for path in files.cluster_files])
    rows = pd.read_csv(files.clusters_file, sep="\t").dropna(subset="cluster")
    touches = [((numbers == k) & true).any() for k in rows.cluster[rows.p_fwe <= 0.05]]
    return found[:, ~true].any(), found[:, setting.planted].mean(), not all(touches), any(touches)


def regions(setting, seed, folder, permutations=19):
    """Test one cohort by region. Return whether any false region is found, and the planted one."""
    study = setting.study(seed, folder, permutations=permutations, by_region=True)
    nib.Nifti1Image(REGIONS.astype(np.int16), np.eye(4)).to_filename(atlas := folder / "atlas.nii")
    files = score_parts(study, folder, [atlas]).files
    p_fwe = pd.read_csv(files.region_scores_file, sep="\t").p_fwe
    return (p_fwe[int(setting.effect > 0) :] <= 0.05).any(), p_fwe[0] <= 0.05


def rates(measure, setting, cohorts=COHORTS, **options):
    """Return the mean over cohorts of what ``measure(setting, seed, folder)`` returns."""

    def one(seed):
        with TemporaryDirectory() as name:
            return measure(setting, seed, Path(name), **options)

    return np.mean([one(seed) for seed in range(cohorts)], axis=0)
