"""Check that a change to the code changes no result.

One fixed set of runs covers every command, target, method and preprocessing step, on a simulated
cohort. Write its results with each version of the code, and then compare every file:

    PYTHONPATH=../old-checkout python validation/equivalence.py write before
    python validation/equivalence.py write after
    python validation/equivalence.py compare before after

The script uses only the command line, so it runs against any version.
"""

import argparse
import difflib
import json
import math
import re
import shlex
import sys
from collections.abc import Iterator
from contextlib import chdir
from pathlib import Path
from typing import Any

import nibabel
import numpy as np
import pandas as pd
from click.testing import CliRunner

TOLERANCE = 1e-8
# These hold a time, a path or a hash of the code's own class names.
VOLATILE_KEYS = {"finished", "directory", "fingerprint", "inputs", "changed_inputs"}

_BINARY = "--label dx --positive AD --negative CN"
_CLASSES = "--label dx --class CN --class MCI --class AD"
_COLUMNS = "--columns a --columns b --columns c --columns smoker"
_VOLUMES = "--images 'volumes/{subject}.nii'"
_SURFACES = "--images 'surfaces/{subject}_{hemi}.mgh'"
_HARMONISED = "--harmonise site --confound age --adjust"
_ENSEMBLE = "--members 3 --features-per-subset 2 --cv 3"

# Later runs use the models of earlier ones. Those that end in "+" also draw their report.
RUNS = {
    "check": f"check old.csv {_BINARY} {_VOLUMES}",
    "linear+": f"rethreshold old.csv {_BINARY} {_VOLUMES} --atlas atlas.nii --by-region "
    "--permutations 19 --confound age --describe sex",
    "surface+": f"rethreshold old.csv {_BINARY} {_SURFACES} --permutations 19 --cv 4x2 "
    "--intensity global-mean",
    "rbf": f"rethreshold old.csv {_BINARY} {_VOLUMES} --kernel rbf --confound sex --adjust "
    "--smooth 4 --reference-region region.nii --cv 5 --plugin-arg fold_jobs=2",
    "sources+": f"rethreshold old.csv {_BINARY} {_VOLUMES} {_COLUMNS} --combine tuned "
    "--by-source --cv 4 --permutations 4 --plugin-arg permutation_jobs=2",
    "harmonised+": f"rethreshold old.csv {_BINARY} {_VOLUMES} {_COLUMNS} {_HARMONISED} "
    "--spline age --cv 4 --permutations 5",
    "harmonised_rbf": f"rethreshold old.csv {_BINARY} {_VOLUMES} --harmonise site --kernel rbf "
    "--cv 3",
    "sites+": f"rethreshold old.csv {_BINARY} {_VOLUMES} --harmonise site --cv by:site "
    "--permutations 5",
    "groups": f"rethreshold old.csv {_BINARY} --columns a --columns b --group family "
    "--criterion sensitivity=0.9 --shareable --permutations 5 --permute-within sex",
    "connectomes+": f"rethreshold old.csv {_BINARY} --images 'matrices/{{subject}}.csv' "
    "--permutations 19",
    "ensemble+": f"ensemble old.csv {_BINARY} {_COLUMNS} {_ENSEMBLE} --size-study 2 --keep a",
    "ensemble_harmonised": f"ensemble old.csv {_BINARY} {_COLUMNS} {_ENSEMBLE} --harmonise site",
    "ensemble_images": f"ensemble old.csv {_BINARY} {_VOLUMES} {_ENSEMBLE}",
    "horizon+": f"rethreshold old.csv --label event --positive 1 --time months --horizon 24 "
    f"{_COLUMNS} {_VOLUMES} --cv 4 --harmonise site",
    "multiclass+": f"rethreshold old.csv {_CLASSES} {_VOLUMES} {_COLUMNS} --permutations 3 "
    "--confound sex --cv 4 --atlas atlas.nii",
    "multiclass_harmonised": f"rethreshold old.csv {_CLASSES} {_VOLUMES} --harmonise site --cv 3",
    "multiclass_rbf": f"rethreshold old.csv {_CLASSES} {_VOLUMES} --kernel rbf",
    "regression+": f"regress old.csv --target age {_VOLUMES} {_COLUMNS} --permutations 19 "
    "--confound sex --by-source",
    "regression_harmonised": f"regress old.csv --target age {_VOLUMES} --harmonise site --cv 4 "
    "--permutations 5",
    "regression_rbf": f"regress old.csv --target age {_COLUMNS} --kernel rbf --confound sex "
    "--adjust",
    "predict+": f"predict linear/model.npz new.csv {_VOLUMES} --explain --atlas atlas.nii",
    "predict_unlabelled+": f"predict rbf/model.npz unlabelled.csv {_VOLUMES}",
    "predict_ensemble+": "predict ensemble/model.npz new.csv --explain --confound sex",
    "predict_harmonised": f"predict harmonised/model.npz old.csv {_VOLUMES} --explain",
    "predict_multiclass+": f"predict multiclass/model.npz new.csv {_VOLUMES}",
    "predict_regression+": f"predict regression/model.npz new.csv {_VOLUMES}",
    "adapt+": f"adapt harmonised/model.npz new.csv {_VOLUMES}",
    "adapt_all": f"adapt harmonised_rbf/model.npz new.csv {_VOLUMES} --reference all",
    "adapt_ensemble": "adapt ensemble_harmonised/model.npz new.csv",
    "adapt_multiclass": f"adapt multiclass_harmonised/model.npz new.csv {_VOLUMES}",
    "adapt_regression+": f"adapt regression_harmonised/model.npz new.csv {_VOLUMES} "
    "--reference dx==CN",
    "recalibrate": "adapt ensemble/model.npz new.csv",
    "predict_adapted": f"predict adapt/model.npz new.csv {_VOLUMES}",
    "compare+": "compare ensemble ensemble_images",
    "compare_regression+": "compare regression regression_rbf",
    "rerun": "rerun groups/run.json",
    "demo": "demo --permutations 19",
}


def simulate(seed: int = 0) -> None:
    """Write 72 subjects from three sites, and 60 from a fourth, into the current folder."""
    rng = np.random.default_rng(seed)
    count = 132
    stage = np.tile([0, 0, 1, 2, 0, 2], count // 6)
    site = np.append(np.repeat([0, 1, 2], 24), np.full(60, 3))
    age = rng.uniform(55, 85, count).round(1)
    table = pd.DataFrame(
        {
            "subject": [f"s{number:03}" for number in range(count)],
            "dx": np.array(["CN", "MCI", "AD"])[stage],
            "site": np.array(["north", "south", "east", "west"])[site],
            "age": age,
            "sex": rng.choice(["F", "M"], count),
            "smoker": rng.choice(["no", "yes"], count),
            "family": [f"f{number // 2}" for number in range(count)],
            "a": rng.normal(0.6 * stage + 0.03 * age),
            "b": rng.normal(site - 0.4 * stage),
            "c": np.where(rng.random(count) < 0.1, np.nan, rng.normal(size=count)),
            "event": (rng.random(count) < 0.3 + 0.2 * stage).astype(int),
            "months": rng.uniform(3, 60, count).round(),
        }
    )
    table[:72].to_csv("old.csv", index=False)
    table[72:].to_csv("new.csv", index=False)
    table[72:].drop(columns="dx").to_csv("unlabelled.csv", index=False)

    affine = np.diag([3.0, 3.0, 3.0, 1.0])
    regions = np.repeat([1, 2, 3], 72).reshape(6, 6, 6).astype(np.int16)
    nibabel.Nifti1Image(regions, affine).to_filename("atlas.nii")
    nibabel.Nifti1Image((regions == 3).astype(np.int16), affine).to_filename("region.nii")
    for folder in ("volumes", "surfaces", "matrices"):
        Path(folder).mkdir()
    for row, subject in enumerate(table.subject):
        loss = 0.06 * stage[row] + 0.003 * age[row]
        volume = rng.normal(3 + 0.1 * site[row], 0.2, regions.shape) - loss * (regions == 1)
        nibabel.Nifti1Image(volume.astype(np.float32), affine).to_filename(f"volumes/{subject}.nii")
        for hemi in ("lh", "rh"):
            thickness = rng.normal(2.5, 0.2, (642, 1, 1)).astype(np.float32)
            thickness[:100] -= loss
            nibabel.MGHImage(thickness, np.eye(4)).to_filename(f"surfaces/{subject}_{hemi}.mgh")
        signals = rng.normal(size=(8, 60))
        signals[0] += loss * signals[1]
        np.savetxt(f"matrices/{subject}.csv", np.corrcoef(signals), delimiter=",")


def write(folder: Path, names: list[str]) -> None:
    """Simulate the cohort in a new folder, and do the named runs there, or all of them."""
    from svmclass.cli import main

    folder.mkdir(parents=True)
    with chdir(folder):
        simulate()
        for key, command in RUNS.items():
            name = key.rstrip("+")
            if names and name not in names:
                continue
            arguments = shlex.split(command)
            if name != "check":
                arguments += [name] if name == "demo" else ["--out", name]
                arguments += [] if key.endswith("+") else ["--no-report"]
            outcome = CliRunner().invoke(main, arguments, catch_exceptions=False)
            if outcome.exit_code:
                sys.exit(f"{name} failed:\n{outcome.output}")
            # What the terminal shows is a layout of the same figures, and is not compared.
            Path(f"{name}.log").write_text(outcome.output)


def read(path: Path) -> Any:
    """Return a file's content as nested lists and dictionaries of text, numbers and arrays."""
    name = path.name
    if name.endswith(".json"):
        content = json.loads(path.read_text())
        content.get("model_provenance", {}).pop("model", None)  # the model file's checksum
        return content
    if name.endswith(".tsv"):
        return pd.read_csv(path, sep="\t").to_dict("split", index=False)
    if name.endswith(".npz"):
        with np.load(path) as archive:
            return {**archive, "header": json.loads(archive["header"].item())}
    if name.endswith((".nii", ".nii.gz", ".mgh")):
        image = nibabel.load(path)
        return [np.asarray(image.dataobj), image.affine]
    if name.endswith(".html"):
        return re.sub(r"base64,[^\"]*", "", path.read_text())  # the figures are files too
    return path.read_bytes()


def differences(before: Any, after: Any, where: str) -> Iterator[str]:
    """Yield a line for each place where two files' contents differ."""
    if isinstance(before, dict) and isinstance(after, dict):
        for key in sorted((before.keys() | after.keys()) - VOLATILE_KEYS):
            if key in before and key in after:
                yield from differences(before[key], after[key], f"{where}.{key}")
            else:
                yield f"{where}.{key} is only {'before' if key in before else 'after'}"
    elif isinstance(before, list) and isinstance(after, list) and len(before) == len(after):
        for position, pair in enumerate(zip(before, after, strict=True)):
            yield from differences(*pair, f"{where}[{position}]")
    elif isinstance(before, np.ndarray):
        if before.shape != np.shape(after):
            yield f"{where}: the shapes differ"
        elif not np.allclose(before, after, rtol=0, atol=TOLERANCE, equal_nan=True):
            yield f"{where}: the arrays differ"
    elif isinstance(before, float) and isinstance(after, float):
        if not (abs(before - after) <= TOLERANCE or (math.isnan(before) and math.isnan(after))):
            yield f"{where}: {before} became {after}"
    elif isinstance(before, str) and isinstance(after, str) and "\n" in before:
        lines = difflib.unified_diff(before.splitlines(), after.splitlines(), n=0)
        yield from (f"{where}: {line}" for line in lines if re.match(r"[+-](?![+-])", line))
    elif before != after:
        yield f"{where}: {before!r:.300} became {after!r:.300}"


def compare(before: Path, after: Path) -> int:
    """Print how the runs in ``after`` differ from those in ``before``. Return an exit status."""
    runs = [name for key in RUNS if (after / (name := key.rstrip("+"))).is_dir()]
    paths = (
        path.relative_to(folder)
        for folder in (before, after)
        for run in runs
        for path in (folder / run).rglob("*")
        if path.is_file()
    )
    files = sorted(set(paths))
    found = []
    for file in files:
        if (before / file).exists() and (after / file).exists():
            found += differences(read(before / file), read(after / file), str(file))
        else:
            found.append(f"{file} is only {'before' if (before / file).exists() else 'after'}")
    print(*found, f"{len(runs)} runs, {len(files)} files, {len(found)} differences", sep="\n")
    return int(bool(found))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    commands = parser.add_subparsers(dest="command", required=True)
    writing = commands.add_parser("write", help="do the runs in a new folder")
    writing.add_argument("folder", type=Path)
    writing.add_argument("names", nargs="*", help="only these runs")
    comparing = commands.add_parser("compare", help="compare two such folders")
    comparing.add_argument("before", type=Path)
    comparing.add_argument("after", type=Path)
    given = parser.parse_args()
    if given.command == "write":
        write(given.folder, given.names)
    else:
        sys.exit(compare(given.before, given.after))
