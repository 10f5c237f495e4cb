"""A small simulated study on disk, and real processes to analyse it with."""

import os
import signal
import subprocess
import time
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import nibabel as nib
import numpy as np
import pandas as pd

from tests.support import COMMAND, ROOT

HEMISPHERES = ("lh", "rh")
VERTICES = 42
# Tests wait for a condition, or for a process to end. This only keeps one that hangs from stopping
# the suite for ever, so it is far beyond the longest wait, which is for the solver to compile.
HANG_SECONDS = 30 * 60


@dataclass(frozen=True)
class Study:
    folder: Path
    rows: pd.DataFrame
    features: np.ndarray  # (subjects, left then right vertices)

    @property
    def table(self):
        return self.folder / "participants.tsv"

    @property
    def ids(self):
        return self.rows.participant_id.tolist()

    @property
    def labels(self):
        return (self.rows.diagnosis == "AD").astype(int).tolist()

    @property
    def in_files(self):
        return [[str(self.folder / f"{id}_{hemi}.mgh") for hemi in HEMISPHERES] for id in self.ids]

    @property
    def gram(self):
        return self.features @ self.features.T

    @property
    def images(self):
        return ("--images", self.folder / "{subject}_{hemi}.mgh")

    @property
    def cohort(self):
        return (self.table, "--label", "diagnosis", "--positive", "AD")

    def write_images(self, features):
        for files, values in zip(self.in_files, features, strict=True):
            for file, half in zip(files, np.split(values, 2), strict=True):
                write_overlay(file, half)

    def command(self, method, out, *more):
        return (method, *self.cohort, *self.images, "--no-report", "--out", out, *more)


def write_overlay(path, values):
    """One subject's values, or (subjects, vertices) as a stack."""
    values = np.asarray(values, np.float32)
    shaped = values.T.reshape(values.shape[-1], 1, 1, *values.shape[:-1])
    nib.save(nib.MGHImage(shaped, np.eye(4)), path)


def read_overlays(paths):
    return np.concatenate([np.asarray(nib.load(path).dataobj).ravel() for path in paths])


def simulate_study(folder, n=30, seed=0):
    """A third are patients, in families of two that share a site and a diagnosis."""
    rng = np.random.default_rng(seed)
    family = np.arange(n) // 2
    patient = family % 3 == 0
    rows = pd.DataFrame(
        {
            "participant_id": [f"s{k:03d}" for k in rng.permutation(n)],
            "diagnosis": np.where(patient, "AD", "control"),
            "family": [f"f{k}" for k in family],
            "site": np.array(["Leeds", "York"])[family % 2],
            "age": rng.normal(70 + 3 * patient, 6).round(1),
            "memory": rng.normal(25 - 4 * patient, 3).round(1),
            "height": rng.normal(170, 9, n).round(1),
        }
    )
    features = rng.normal(2.5, 0.2, (n, 2 * VERTICES)) - 0.005 * (rows.age.values[:, None] - 70)
    features[:, :10] -= 0.2 * patient[:, None]
    study = Study(folder, rows, features.astype(np.float32).astype(float))
    folder.mkdir(parents=True, exist_ok=True)
    rows.to_csv(study.table, sep="\t", index=False)
    study.write_images(study.features)
    return study


def contents(out):
    """Every result's bytes, but for run.json, which has the time in it."""
    return {
        str(path.relative_to(out)): path.read_bytes()
        for path in out.rglob("*")
        if path.is_file() and ".svmclass" not in path.parts and path.name != "run.json"
    }


def step_folder(work_dir, step):
    return work_dir / "svmclass-work" / "steps" / step


def wait_until(condition, process=None):
    """Return the condition's value once it is true. Fail if the process ends before that."""
    deadline = time.monotonic() + HANG_SECONDS
    while True:
        # Asked first, since a process may meet the condition and end between the two questions.
        has_ended = process is not None and process.poll() is not None
        if found := condition():
            return found
        assert not has_ended, process.communicate()[0]
        assert time.monotonic() < deadline, "The condition never came about."
        time.sleep(0.02)


@contextmanager
def started(*arguments, command=COMMAND, **options):
    """A command in a session of its own, as at a terminal. Nothing of it outlives the block."""
    process = subprocess.Popen(
        [*command, *map(str, arguments)],
        **{"cwd": ROOT, "preexec_fn": _hear_interrupts, **options},
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        start_new_session=True,
    )
    with process:
        try:
            yield process
        finally:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)


def _hear_interrupts():
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # a shell ignores it for background jobs


def ended(process, status=0):
    output = process.communicate(timeout=HANG_SECONDS)[0]
    assert process.returncode == status, output
    assert "Traceback" not in output
    return output


def finished(*arguments, status=0, **options):
    with started(*arguments, **options) as process:
        return ended(process, status)


def family_of(process):
    """The living processes of its session, each with its parent."""
    family = {}
    for stat in Path("/proc").glob("[0-9]*/stat"):
        with suppress(OSError):
            state, parent, _, session = stat.read_text().rpartition(")")[2].split()[:4]
            if int(session) == process.pid and state != "Z":
                family[int(stat.parent.name)] = int(parent)
    return family
