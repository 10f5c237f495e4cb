"""Simulated new sites whose mix of subjects differs from the training cohort's, to test `adapt`.

The cohorts go through svmclass's public functions.
"""

import warnings
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory

import nibabel as nib
import numpy as np
import pandas as pd

import svmclass

CLASSES = ("control", "patient", "other")
AT_TRAINING_SITE, AT_NEW_SITE = 42, 20
COLUMNS, VOXELS = 12, 1000


@dataclass(frozen=True)
class Setting:
    """The kind of model to train.

    ``target`` is "two" or "three" (classes) or "age", and ``method`` is "linear", "rbf" or
    "ensemble". The features are voxels if ``images`` is set, and otherwise columns.
    """

    target: str = "two"
    method: str = "linear"
    images: bool = False
    shareable: bool = False

    def __str__(self):
        source = f"{VOXELS:,} voxels" if self.images else f"{COLUMNS} columns"
        return f"{self.target}, {self.method}, {source}"


class Population:
    """People whose features follow their class or age, and who can be scanned at any site."""

    def __init__(self, setting, seed, folder):
        self.setting = setting
        self.rng = np.random.default_rng(seed)
        self.folder = Path(folder)
        self.numbers = count()
        size = VOXELS if setting.images else COLUMNS
        # At these lengths, about nine in ten held-out subjects of two classes are classed rightly.
        length = 4.5 if setting.images else 2.8
        directions = self.rng.normal(size=(2, size))
        self.effects = length * directions / np.linalg.norm(directions, axis=1, keepdims=True)
        self.features = [f"x{k}" for k in range(size)]

    def draw(self, site, values, looks_older=0.0):
        """Return a table of people with these class codes or ages, and no site effect."""
        values = np.asarray(values)
        if self.setting.target == "age":
            signal = np.outer((values + looks_older - 50) / 17, self.effects[0])
            truth = {"age": values}
        else:
            signal = (values[:, None] == [1, 2]) @ self.effects
            truth = {"dx": np.array(CLASSES)[values]}
        ids = [f"s{next(self.numbers)}" for _ in values]
        facts = pd.DataFrame({"subject": ids, "site": site, **truth})
        features = pd.DataFrame(signal + self.rng.normal(size=signal.shape), columns=self.features)
        return pd.concat([facts, features], axis=1)

    def as_in_training(self, site, size=AT_TRAINING_SITE):
        """Return people of equal classes, or of ages from 20 to 80."""
        if self.setting.target == "age":
            return self.draw(site, self.rng.uniform(20, 80, size))
        return self.draw(site, np.arange(size) % (3 if self.setting.target == "three" else 2))

    def unusual_sites(self):
        """Return a site of older people, or a site for each class alone."""
        if self.setting.target == "age":
            return self.draw("older", self.rng.uniform(60, 80, AT_NEW_SITE))
        codes = range(3 if self.setting.target == "three" else 2)
        sites = [self.draw(f"{CLASSES[code]}s", [code] * AT_NEW_SITE) for code in codes]
        return pd.concat(sites, ignore_index=True)

    def rescanned(self, table):
        """Return the same people on a scanner that shifts each feature and widens its spread."""
        shift = np.random.default_rng(0).normal(size=len(self.features)) + self.effects[0]
        facts = table.drop(columns=self.features)
        facts = facts.assign(subject=facts.subject + "b", site=facts.site + "-b")
        return pd.concat([facts, 1.5 * table[self.features] + shift], axis=1)

    def run(self, command, *model, table, **options):
        """Run a public function, with the features as columns or as a stack of images."""
        if self.setting.images:
            stack = self.folder / f"stack{next(self.numbers)}.nii"
            frames = table[self.features].to_numpy(np.float32).T.reshape(10, 10, -1, len(table))
            nib.Nifti1Image(frames, np.eye(4)).to_filename(stack)
            table = table.drop(columns=self.features)
            options["stack"] = stack
        elif not model:
            options["columns"] = "x*"
        with warnings.catch_warnings(action="ignore"):
            return command(*model, table, **options)

    def train(self, table=None, **options):
        """Return a harmonised model of two sites, A and B."""
        setting = self.setting
        if table is None:
            table = pd.concat([self.as_in_training(site) for site in "AB"], ignore_index=True)
        options |= {
            "two": {"label": "dx", "positive": "patient"},
            "three": {"label": "dx", "classes": CLASSES},
            "age": {"target": "age"},
        }[setting.target]
        if setting.method == "ensemble":
            command = svmclass.ensemble
            options |= {"members": 3, "no_selection": True}
        else:
            command = svmclass.regress if setting.target == "age" else svmclass.rethreshold
            options |= {"kernel": setting.method, "shareable": setting.shareable}
        return self.run(command, table=table, **{"harmonise": "site", "cv": 2} | options).model


def outcome(results):
    """Return each subject's corrected age gap or, for classes, 1 if classed rightly, else 0."""
    found = results.predictions
    if "corrected_gap" in found:
        return found.corrected_gap.to_numpy()
    return 1.0 * (found.predicted == found.truth).to_numpy()


def unusual_sites(setting, seed, with_centring=True):
    """Return a table of the mean `outcome` at each unusual site of one cohort, scored in four ways.

    The columns are ``known`` (as if from training site A), ``centred`` (adapted on the site's own
    mean), ``matched`` (adapted given the labels) and ``rescanned`` (matched, after a change of
    scanner). ``covered`` says whether ``known`` is within the interval of ``matched``.
    """
    with TemporaryDirectory() as folder:
        people = Population(setting, seed, folder)
        model = people.train()
        new = people.unusual_sites()
        # A few subjects of a training site make the classes comparable, so that one run does all.
        parts = [new, people.rescanned(new), people.as_in_training("B", 6)]
        adapted = people.run(svmclass.adapt, model, table=pd.concat(parts, ignore_index=True))
        matched, rescanned, _ = np.split(outcome(adapted), [len(new), 2 * len(new)])
        known = outcome(people.run(svmclass.predict, model, table=new.assign(site="A")))
        ways = {"known": known, "matched": matched, "rescanned": rescanned}
        if with_centring:
            ways["centred"] = outcome(people.run(svmclass.adapt, model, table=new, reference="all"))
    rows = pd.DataFrame(ways).groupby(new.site).mean()
    figure = "mean_corrected_gap" if setting.target == "age" else "accuracy"
    intervals = {
        stratum.name: getattr(stratum.metrics, figure)
        for stratum in adapted.metrics.confounds["site"].strata
    }
    covered = [
        intervals[site].low <= rows.known[site] <= intervals[site].high for site in rows.index
    ]
    return rows.assign(covered=covered)


def patients_gap(setting, seed):
    """Return the mean corrected gap of patients who look ten years older, among as many controls.

    The three figures are as site A, centred, and matched on the controls after a change of scanner.
    """
    with TemporaryDirectory() as folder:
        people = Population(setting, seed, folder)
        model = people.train()
        is_patient = np.arange(2 * AT_NEW_SITE) % 2 == 1
        new = people.draw("C", people.rng.uniform(50, 70, is_patient.size), 10.0 * is_patient)
        new.insert(1, "dx", np.where(is_patient, "patient", "control"))
        runs = (
            people.run(svmclass.predict, model, table=new.assign(site="A")),
            people.run(svmclass.adapt, model, table=new, reference="all"),
            people.run(svmclass.adapt, model, table=people.rescanned(new), reference="dx==control"),
        )
    return [outcome(results)[is_patient].mean() for results in runs]
