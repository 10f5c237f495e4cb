"""A finished run's files, model and meshes, found from its results folder."""

from collections.abc import Sequence
from contextlib import chdir, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from svmclass.analyses.analysis import ReportInputs
from svmclass.analyses.report_files import model_among, report_inputs, reported_files
from svmclass.analyses.results import read_result
from svmclass.data.sources.patterns import shared_files
from svmclass.errors import InputError
from svmclass.io.imaging.geometry import HEMISPHERES
from svmclass.io.result_files import RECORD
from svmclass.io.stamps import sha256_of
from svmclass.model.saved import SavedModel
from svmclass.options.spelling import option
from svmclass.report.style import Style
from svmclass.run.folder import MODEL, recorded_outputs
from svmclass.run.provenance import read_record


@dataclass(frozen=True)
class StoredRun:
    """What a run's report is drawn from.

    Attributes
    ----------
    files : dict
        Its files by the names of their outputs, with ``mesh_files``.
    model : SavedModel or None
        The model that it fitted or applied, if that is still at hand.
    warnings : tuple of str
        What could not be found.
    """

    files: dict[str, Any]
    model: SavedModel | None
    warnings: tuple[str, ...] = ()

    @classmethod
    def of(cls, folder: Path, meshes: Sequence[str] = ()) -> Self:
        """Open a results folder of any release. ``meshes`` replace those that its run was given."""
        check_holds_results(folder)
        files = reported_files(folder, names_in_folder(folder))
        if "predictions_file" not in files:
            raise InputError(f"{folder} has no predictions.tsv. Copy the whole folder again.")
        warnings = []
        if meshes:
            files["mesh_files"] = [file.path for file in shared_files(meshes, "mesh")]
        else:
            try:
                files["mesh_files"] = _recorded_meshes(folder)
            except InputError:
                warnings.append(
                    f"The run's meshes have gone or changed. Give them with {option('mesh')}."
                )
        model = None
        with suppress(InputError):  # It serves only as an underlay.
            if model_file := model_of(folder):
                model = model_among({"model_file": model_file})
        return cls(files, model, tuple(warnings))

    def read(self, style: Style) -> ReportInputs:
        """Read the result, its predictions and its maps. Refuse a comparison, which has no maps."""
        read_result(self.files["metrics_file"])
        return report_inputs(self.files, style, self.model)


def check_holds_results(folder: Path) -> None:
    """Refuse a folder that is not that of one run."""
    if (folder / "metrics.json").is_file():
        return
    if (folder / "summary.tsv").is_file():
        raise InputError(f"{folder} holds a whole study. Give the folder of one of its analyses.")
    raise InputError(f"{folder} holds no results: it has no metrics.json. Check the path.")


def names_in_folder(folder: Path) -> list[str]:
    """Return the names of a run's own files: those that it recorded or, without a record, all."""
    present = [str(path.relative_to(folder)) for path in folder.rglob("*") if path.is_file()]
    recorded = recorded_outputs(folder)
    return present if recorded is None else sorted(set(present) & set(recorded))


def model_of(folder: Path) -> Path | None:
    """Return the file of the model that a folder's run fitted or applied, if it is still there."""
    return _own_model(folder) or _applied_model(folder)


def _own_model(folder: Path) -> Path | None:
    """Return the folder's ``model.npz``, unless ``run.json`` shows that it is another run's."""
    recorded = recorded_outputs(folder)
    is_own = recorded is None or MODEL in recorded
    return folder / MODEL if is_own and (folder / MODEL).is_file() else None


def _applied_model(folder: Path) -> Path | None:
    """Return the model that made a folder of predictions, if it is still in place and unchanged."""
    with suppress(InputError, OSError, KeyError):
        record = read_record(folder / RECORD)
        name = record.options["model_file"]
        path = folder / name if name in record.inputs else Path(record.directory, name)
        if sha256_of(path) in record.inputs.values():
            return path
    return None


def _recorded_meshes(folder: Path) -> list[Path]:
    """Return the meshes that a folder's run read. Refuse the user's own if they are not as then."""
    if recorded_outputs(folder) is None:
        return []
    record = read_record(folder / RECORD)
    if not (patterns := record.options.get("mesh")):
        whites = [
            Path(name)
            for name in record.inputs
            if Path(name).name in {f"{hemi}.white" for hemi in HEMISPHERES}
        ]
        return [path for path in whites if path.is_file()]  # those of a FreeSurfer template
    with chdir(record.directory if Path(record.directory).is_dir() else Path.cwd()):
        paths = [file.path.absolute() for file in shared_files(patterns, "mesh")]
    if not set(map(sha256_of, paths)) <= set(record.inputs.values()):
        raise InputError("A mesh has changed.")
    return paths
