"""``run.json``: what would be needed to repeat a run."""

import hashlib
import platform
from datetime import UTC, datetime
from importlib.metadata import version
from pathlib import Path
from typing import Any

from svmclass import __version__
from svmclass.cohort.read import Inputs
from svmclass.io.images import files_of
from svmclass.threads import in_threads

_LIBRARIES = ("nibabel", "nipype", "numba", "numpy", "scikit-learn", "scipy")


def input_files(inputs: Inputs, model_file: Path | None) -> list[Path]:
    scans = inputs.scans
    files = [
        *([model_file] if model_file else []),
        *inputs.read_files,
        *(file for own in scans.in_files for file in own),
        *scans.stack_files,
        *scans.mask_files,
        *inputs.atlas_files,
        *map(Path, inputs.layout.side_files),
    ]
    return [part.absolute() for file in files for part in files_of(file) if part.is_file()]


def _sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def finishing_time() -> dict[str, str]:
    return {"finished": datetime.now(UTC).isoformat(timespec="seconds")}


def describe_run(command: str, given: dict[str, Any], inputs: Inputs) -> dict[str, Any]:
    files = input_files(inputs, given.get("model_file"))
    return {
        "command": command,
        "directory": Path.cwd(),
        "simulated": inputs.cohort.simulated,
        "seed": given.get("seed"),
        "options": dict(sorted(given.items())),
        "versions": {"svmclass": __version__, "python": platform.python_version()}
        | {library: version(library) for library in _LIBRARIES},
        "inputs": dict(zip(files, in_threads(_sha256, files, given["jobs"]), strict=True)),
    }
