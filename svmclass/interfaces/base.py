"""What all the nodes share: absolute paths, a cache key that can be trusted, and clear faults."""

import hashlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from nipype.interfaces.base import BaseInterfaceInputSpec, File, SimpleInterface, isdefined, traits

from svmclass import __version__
from svmclass.cohort.record import Cohort
from svmclass.errors import InputError
from svmclass.features.layout import stamp
from svmclass.io.records import load_record
from svmclass.io.results import plain, write_json
from svmclass.threads import one_blas_thread

# Nipype turns a node's exception into text, so a node also leaves its faults in this file.
FAULTS_FILE = "input-faults.json"
# Written afresh by every run, so only their content can tell whether they changed.
_HASHED_BY_CONTENT = ("cohort_file", "layout_file", "confounds_file")


class InputFile(File):
    """Made absolute, since a node runs in its own folder. Links are kept: their names matter."""

    def __init__(self, **metadata: Any) -> None:
        super().__init__(exists=True, **metadata)

    def validate(self, spec: Any, name: str, value: Any, return_pathlike: bool = False) -> Any:
        path = Path(super().validate(spec, name, value)).absolute()
        return path if return_pathlike else str(path)


class PerSubject(traits.List):
    """A list, which may be given as a tuple, an array or a data frame's column."""

    def validate(self, spec: Any, name: str, value: Any) -> Any:
        value = value.tolist() if hasattr(value, "tolist") else value
        return super().validate(spec, name, list(value) if isinstance(value, tuple) else value)


class Spec(BaseInterfaceInputSpec):
    version = traits.Str(__version__, usedefault=True, desc="a new version repeats cached steps")
    num_threads = traits.Range(low=1, value=1, usedefault=True, nohash=True, desc="threads")

    def get_hashval(self, hash_method: str | None = None) -> tuple[list[Any], str]:
        """Nipype's own hash leaves out file names, rounds floats and misses same-size edits."""
        described = [
            (name, _describe(name, value))
            for name, value in sorted(self.trait_get().items())
            if isdefined(value) and not self.has_metadata(name, "nohash", True)
        ]
        return described, hashlib.sha256(repr(described).encode()).hexdigest()[:32]


def _describe(name: str, value: Any) -> Any:
    if isinstance(value, list):
        return [_describe(name, item) for item in value]
    if name in _HASHED_BY_CONTENT:
        return hashlib.sha256(Path(value).read_bytes()).hexdigest()
    return stamp(Path(value)) if name.endswith(("_file", "_files")) else plain(value)


def _as_paths(value: Any) -> Any:
    return [_as_paths(item) for item in value] if isinstance(value, list) else Path(value)


class Step(SimpleInterface):
    """Traits around one call into ``svmclass.analysis``."""

    def _step(self, given: dict[str, Any], folder: Path) -> object:
        """Take the inputs that are set, and return a mapping or dataclass of outputs."""
        raise NotImplementedError

    def _run_interface(self, runtime: Any) -> Any:
        given = {
            name: _as_paths(value) if name.endswith(("_file", "_files")) else value
            for name, value in self.inputs.trait_get().items()
            if isdefined(value)
        }
        folder = Path(runtime.cwd)
        try:
            self._check_design(given)
            with one_blas_thread():
                outputs: Mapping[str, Any] = plain(self._step(given, folder))
        except InputError as error:
            write_json(folder / FAULTS_FILE, error.faults)
            raise
        self._results = {name: value for name, value in outputs.items() if value is not None}
        return runtime

    def _check_design(self, given: dict[str, Any]) -> None:
        """The results name the cohort's grouping, so it must not be left unconnected."""
        for field, option in (("groups", "group"), ("strata", "permute_within")):
            if "cohort_file" in given and self.inputs.trait(field) and field not in given:
                column = getattr(load_record(given["cohort_file"], Cohort), option)
                if column:
                    raise InputError(
                        f"The cohort was read with {option}={column}: connect {field}."
                    )

    def _list_outputs(self) -> Any:
        if not self._results:
            # Cached files were deleted. This makes Nipype run the node again, not pass on nothing.
            raise FileNotFoundError(f"{type(self).__name__} has not run.")
        return self._results


def labels_trait(desc: str = "1 for the positive class and 0 for the other", **more: Any) -> Any:
    return PerSubject(traits.Enum(0, 1, None), desc=desc, **more)
