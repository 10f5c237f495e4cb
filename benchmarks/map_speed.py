"""The time of the difference map against nilearn's, and of --by-region against a run a region."""

from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import nibabel as nib
import numpy as np
import pandas as pd
from nilearn.mass_univariate import permuted_ols

from benchmarks import files
from benchmarks.measure import duration, python, timed
from tests import thickness
from validation.studies.running import print_table

SUBJECTS, PERMUTATIONS, SAMPLED, REPEATS = 340, 999, 50, 3


def map_rows(folder):
    """Yield table rows that time svmclass's difference map and nilearn's ``permuted_ols``.

    svmclass reads its store, runs every null distribution and finds clusters. nilearn has the data
    in memory, and its time is scaled up from a few permutations.
    """
    paths = files.write_subjects(folder, SUBJECTS)
    store = files.gathered(folder, paths)
    for count in (99, PERMUTATIONS):
        runs = [python("-m", "benchmarks.map_script", store.path, count) for _ in range(REPEATS)]
        megabytes, seconds = np.median([(peak, float(time)) for peak, (time,) in runs], axis=0)
        yield f"svmclass, {count:,} permutations", duration(seconds), f"{megabytes:,.0f} MB"
    X, ill = store.read(slice(0, store.space.size)), np.arange(SUBJECTS)[:, None] % 34 < 11
    peer = partial(permuted_ols, ill * 1.0, X, random_state=0, verbose=0)
    peer(n_perm=2)  # the first call also waits for its memory
    few, more = (timed(partial(peer, n_perm=count), REPEATS)[0] for count in (2, 2 + SAMPLED))
    scaled = few + (more - few) / SAMPLED * (PERMUTATIONS - 2)
    yield f"nilearn, {PERMUTATIONS} permutations, from {SAMPLED}", duration(scaled), ""


def region_rows(folder):
    """Yield table rows that time one run with --by-region, and a masked run for each region.

    The second time is scaled up from a few regions.
    """

    def command(mask, *options, repeats=1):
        return timed(
            partial(
                python,
                *("-m", "svmclass", "rethreshold", thickness.FOLDER / "poster-sized.tsv"),
                *("--label", "group", "--positive", "older", "--images", thickness.IMAGES),
                *("--mask", mask, "--permutations", PERMUTATIONS, "--no-report", "--quiet"),
                *("--out", folder / "out", "--overwrite", *options),
            ),
            repeats,
        )[0]

    together = command(thickness.MASK, "--atlas", thickness.ATLAS, "--by-region", repeats=REPEATS)
    regions = pd.read_csv(folder / "out" / "region_scores.tsv", sep="\t")
    yield f"--by-region, {len(regions)} regions", duration(together), ""
    each, sampled = [], regions[:: len(regions) // 4]
    for hemi, region in zip(sampled.hemi, sampled.region, strict=True):
        codes, _, names = nib.freesurfer.read_annot(thickness.ATLAS.format(hemi=hemi))
        for side in ("lh", "rh"):
            inside = (codes[:10242] == names.index(region.encode())) & (side == hemi)
            inside[0] = True  # neither hemisphere's mask may be empty
            mask = nib.MGHImage(np.float32(inside[:, None, None]), np.eye(4))
            mask.to_filename(folder / f"{side}.mask.mgh")
        each.append(command(folder / "{hemi}.mask.mgh"))
    yield f"a run for each, from {len(each)}", duration(np.median(each) * len(regions)), ""


def main():
    """Run the benchmark and print its results in Markdown."""
    with TemporaryDirectory() as name:
        print_table(["340 x 327,684", "Time", "Peak memory"], map_rows(Path(name)))
        print_table(["11 v 23, 999 permutations", "Time", ""], region_rows(Path(name)))
