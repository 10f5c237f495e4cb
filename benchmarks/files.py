"""The time and peak memory of analyses of simulated .mgh files, of 327,684 values a subject.

It needs 6 GB of disk. The files are in the page cache for both svmclass and its peer.
"""

from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import nibabel as nib
import numpy as np
import pandas as pd

from benchmarks.measure import duration, in_turns, python, timed
from svmclass.data.features.gather import gather_features
from svmclass.data.features.inferred import infer_layout
from svmclass.data.features.kernel import kernel_of
from svmclass.data.features.layout import Scans
from svmclass.data.features.store import FeatureStore
from tests.oracles import reference
from tests.simulators.cohorts import VERTICES, image_features
from validation.studies.running import print_table

SIZES = (34, 340, 2000)
HARMONISED = ("--harmonise", "site")


def write_subjects(folder, count=SIZES[-1]):
    """Write a FreeSurfer subjects folder, and return each subject's left and right files.

    Of every 34 subjects the first 11 are ill, so the first n make a cohort for any n.
    """
    rng, ill = np.random.default_rng(0), np.arange(count) % 34 < 11
    files = []
    for subject, coarse in enumerate(image_features(rng, ill)):
        values = 2.5 + np.resize(coarse, VERTICES) + rng.normal(0, 0.02, VERTICES)
        surf = folder / f"s{subject}" / "surf"
        surf.mkdir(parents=True)
        files.append([surf / f"{hemi}.thickness.fwhm10.fsaverage.mgh" for hemi in ("lh", "rh")])
        for path, half in zip(files[-1], np.split(values.astype(np.float32), 2), strict=True):
            nib.MGHImage(half.reshape(-1, 1, 1), np.eye(4)).to_filename(path)
    return files


def command(folder, n, *options):
    """Write a table of the first ``n`` subjects, and return a function that analyses them."""
    groups = np.where(np.arange(n) % 34 < 11, "patient", "control")
    table = pd.DataFrame({"participant_id": [f"s{k}" for k in range(n)], "group": groups})
    table["site"] = np.arange(n) % 4
    table.to_csv(folder / "participants.tsv", sep="\t", index=False)
    return partial(
        python,
        *("-m", "svmclass", "rethreshold", folder / "participants.tsv", "--label", "group"),
        *("--positive", "patient", "--subjects-dir", folder, "--out", folder / "out"),
        *("--overwrite", "--quiet", *options),
    )


def gathered(folder, files):
    """Read the subjects' files into a new feature store in ``folder``, and return the store."""
    scans, layout = infer_layout(Scans(files), [str(k) for k in range(len(files))])
    (folder / "store").unlink(missing_ok=True)
    gather_features(folder / "store", scans, layout)
    return FeatureStore(folder / "store")


def kernel_row(folder, files):
    """Return a table row that times svmclass's streamed kernel against one computed in memory."""

    def streamed():
        return kernel_of(gathered(folder, files)).gram

    def in_memory():
        X = np.empty((len(files), 2, VERTICES // 2))
        for subject, pair in zip(X, files, strict=True):
            for half, path in zip(subject, pair, strict=True):
                half[:] = np.asarray(nib.load(path).dataobj).ravel()
        X = X.reshape(len(files), -1)
        return X @ X.T

    (ours, gram), (theirs, expected) = in_turns(streamed, in_memory, 9)
    np.testing.assert_allclose(gram, reference.centre(expected), atol=1e-9 * gram.max())
    name = f"Kernel of {len(files)} subjects, against one read and one product"
    return name, duration(ours), duration(theirs), f"{ours / theirs:.2f}"


def command_row(folder):
    """Return a table row that times the whole command against a script that must agree."""
    ours = command(folder, 34, "--no-report")
    script = partial(python, "-m", "benchmarks.script", folder, folder / "scores.txt")
    ours()  # fills the cache of compiled code
    script(reference.TIGHT)
    found = pd.read_csv(folder / "out" / "predictions.tsv", sep="\t").score
    np.testing.assert_allclose(found, np.loadtxt(folder / "scores.txt"), atol=1e-5)
    (own, _), (theirs, _) = in_turns(ours, script, 5)
    name = "Whole command for 34, against a nibabel and libsvm script"
    return name, duration(own), duration(theirs), f"{own / theirs:.2f}"


def memory_row(folder, n, *options):
    """Run the command on ``n`` subjects, and return a table row of its peak memory and time."""
    seconds, (megabytes, _) = timed(command(folder, n, *options))
    features = f"{4e-6 * n * VERTICES:,.0f} MB"
    return f"{n:,}", " ".join(options), features, f"{megabytes:,.0f} MB", duration(seconds)


def main():
    """Run the benchmark and print its results in Markdown."""
    with TemporaryDirectory() as name:
        folder = Path(name)
        files = write_subjects(folder)
        print_table(
            ["Work", "svmclass", "Peer", "Ratio of times"],
            [kernel_row(folder, files[:340]), command_row(folder)],
        )
        runs = [(34, "--no-report"), (340, "--no-report"), (34,), (340,), (2000, "--cv", "10")]
        for n, more in ((340, ()), (340, HARMONISED), (1000, HARMONISED)):
            runs.append((n, "--cv", "10", "--no-report", *more))
        print_table(
            ["Subjects", "Options", "Features as float32", "Peak memory", "Time"],
            (memory_row(folder, *run) for run in runs),
        )
