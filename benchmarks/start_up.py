"""The time of a small analysis in a fresh installation, against that of importing its libraries.

svmclass is installed as a user would install it, in a new environment without the tools for tests,
some of which Nipype and Numba would import.
"""

import os
import subprocess
import sys
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory, mkdtemp

from benchmarks.measure import ROOT, duration, in_turns
from tests import thickness
from validation.studies.running import print_table

IMPORTS = "import numpy, pandas, nibabel, nipype, numba"
REPEATS = 15


class Installation:
    """A new environment in ``folder``, with svmclass installed from a wheel of this checkout."""

    def __init__(self, folder):
        self.folder = folder
        self.home = folder
        subprocess.check_call([sys.executable, "-m", "venv", folder / "venv"])
        self.pip("wheel", "--no-deps", "--wheel-dir", folder, ROOT)
        (self.wheel,) = folder.glob("svmclass-*.whl")
        self.pip("install", self.wheel)

    def pip(self, *arguments):
        """Run the environment's pip."""
        subprocess.run([self.folder / "venv/bin/pip", *arguments], check=True, capture_output=True)

    def renew(self):
        """Install svmclass again, for a user who has no caches."""
        self.pip("install", "--force-reinstall", "--no-deps", self.wheel)
        self.home = mkdtemp(dir=self.folder)

    def run(self, program, *arguments):
        """Run one of the environment's programs."""
        variables = {name: value for name, value in os.environ.items() if "THREADS" in name}
        subprocess.check_call(
            [self.folder / "venv/bin" / program, *arguments],
            cwd=self.folder,
            env=variables | {"HOME": self.home},
        )

    def analyse(self, *options):
        """Analyse the real cohort of 11 v 23."""
        self.run(
            *("svmclass", "rethreshold", thickness.FOLDER / "poster-sized.tsv"),
            *("--label", "group", "--positive", "older"),
            *("--images", thickness.IMAGES, "--mask", thickness.MASK),
            *("--out", mkdtemp(dir=self.folder), "--quiet", *options),
        )


def rows(installation):
    """Yield a table row for the first command, a later one, and one that writes the report."""
    imports = partial(installation.run, "python", "-c", IMPORTS)
    no_report = partial(installation.analyse, "--no-report")
    for name, command, before in (
        ("the first after installing, --no-report", no_report, installation.renew),
        ("a later one, --no-report", no_report, None),
        ("a later one, with the report", installation.analyse, None),
    ):
        (ours, _), (theirs, _) = in_turns(command, imports, REPEATS, before)
        yield name, duration(ours), duration(theirs), f"{ours / theirs:.2f}"


def main():
    """Run the benchmark and print its results in Markdown."""
    with TemporaryDirectory() as name:
        header = ["Command", "Time", "Imports", "Times the imports"]
        print_table(header, rows(Installation(Path(name))))
