"""Finding the files that a report is drawn from, in a results folder of any release."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from svmclass.analyses.analysis import ReportInputs
from svmclass.analyses.registry import ANALYSES
from svmclass.analyses.results import read_outputs
from svmclass.analyses.run_maps import RunMaps
from svmclass.data.spaces.meshes import Meshes
from svmclass.errors import InputError
from svmclass.io.imaging.geometry import HEMISPHERES
from svmclass.model.file import read_model
from svmclass.model.saved import SavedModel
from svmclass.options.spelling import option
from svmclass.report.style import Style
from svmclass.words import listed

_REPORTED = {
    name: output
    for analysis in ANALYSES
    for name, output in analysis.outputs.items()
    if output.is_reported and output.saved_in
}
# The names of all the maps that a run can write.
MAP_NAMES = tuple(
    held
    for name, output in _REPORTED.items()
    if name.endswith("_files")
    for held in output.holds.split()
)


def reported_files(folder: Path, names: Iterable[str]) -> dict[str, Any]:
    """Return a results folder's files by the outputs that they were, given their names in it."""
    present = set(names)
    single = {
        name: str(Path(str(output.saved_in), output.holds))
        for name, output in _REPORTED.items()
        if name.endswith("_file")
    }
    files: dict[str, Any] = {
        name: folder / path for name, path in single.items() if path in present
    }
    others = [Path(path) for path in sorted(present - set(single.values()))]
    for name, output in _REPORTED.items():
        starts = tuple(
            f"{side}{held}."
            for held in output.holds.split()
            for side in ("", *(f"{hemi}." for hemi in HEMISPHERES))
        )
        own = [
            path
            for path in others
            if path.parts[0] == output.saved_in and path.name.startswith(starts)
        ]
        if own and name not in single:
            files[name] = [folder / path for path in own]
    return files


def model_among(files: Mapping[str, Any]) -> SavedModel | None:
    """Read the model among a run's files, if there is one, without any training scans."""
    return read_model(files["model_file"], with_scans=False) if "model_file" in files else None


def report_inputs(files: Mapping[str, Any], style: Style, model: SavedModel | None) -> ReportInputs:
    """Read what the report of a single run is drawn from."""
    outputs = read_outputs(files["predictions_file"], files["metrics_file"])
    if style.subjects and "contribution_files" not in files:
        raise InputError(
            f"{option('subject')} needs the maps of `predict` with {option('explain', True)}."
        )
    if absent := [subject for subject in style.subjects if subject not in outputs.ids]:
        raise InputError(f"{option('subject')}: these results have no {listed(absent)}.")
    meshes = Meshes(files.get("mesh_files", ()))
    return ReportInputs(outputs, files, RunMaps(outputs.result, files, meshes, style, model))
