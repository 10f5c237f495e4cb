"""A results folder, as Python objects."""

from contextlib import suppress
from functools import cached_property
from os import PathLike
from pathlib import Path

import pandas as pd
from typing_extensions import override

from svmclass.analyses.registry import with_typed_findings
from svmclass.analyses.results import read_metrics
from svmclass.analyses.summary import summary_blocks
from svmclass.errors import InputError
from svmclass.io.result_files import RECORD, as_numbers, read_tsv
from svmclass.io.stamps import sha256_of, stamp
from svmclass.model.loaded import Model, load_model
from svmclass.options.catalogue import Options
from svmclass.options.spelling import keyword, spelled_as
from svmclass.report.notebook import as_html
from svmclass.report.terminal import as_text
from svmclass.run.folder import recorded_outputs
from svmclass.run.provenance import read_record, result_files
from svmclass.targets.outputs import TEXT_COLUMNS
from svmclass.targets.result import Result

_SMALL_MODEL_BYTES = 100_000_000


class Results:
    """What the commands' functions and `load_results` return.

    Attributes
    ----------
    predictions : DataFrame
        ``predictions.tsv``.
    metrics
        ``metrics.json``, with an attribute for each key: ``metrics.model.auc.value``.
    warnings : list of str
    folder : Path or None
    """

    def __init__(self, folder: Path, model_file: Path | None) -> None:
        self.folder: Path | None = folder.absolute()
        self.metrics = read_metrics(folder / "metrics.json")
        if isinstance(self.metrics, Result):
            self.metrics = with_typed_findings(self.metrics)
        self.predictions = _read_frame(folder / "predictions.tsv", not self.metrics.cohort.names)
        self.warnings = [Options().as_keywords(warning) for warning in self.metrics.warnings]
        self._contents = [file.read_bytes() for file in result_files(folder)]
        self._model_file = model_file and model_file.absolute()
        self._stamp = model_file and stamp(model_file)
        if model_file and model_file.stat().st_size < _SMALL_MODEL_BYTES:
            with suppress(InputError):  # raised again if the model is asked for
                _ = self.model  # now, before another run replaces the folder

    @cached_property
    def model(self) -> Model | None:
        """As `load_model` gives it. Raises if its file has changed since the results were opened.

        None for a comparison, or for predictions whose model had already gone or changed.
        """
        if self._model_file is None:
            return None
        if not self._model_file.exists() or stamp(self._model_file) != self._stamp:
            raise InputError(f"{self._model_file} is no longer the model of these results.")
        return load_model(self._model_file)

    def _files(self, spare: Path) -> list[Path]:
        """Its predictions and metrics or, if those have gone or changed, copies at ``spare``."""
        files = list(result_files(self.folder or spare))
        with suppress(OSError):
            if [file.read_bytes() for file in files] == self._contents:
                return files
        copies = [spare.with_name(f"{spare.name}.{file.name}") for file in files]
        for copy, content in zip(copies, self._contents, strict=True):
            copy.write_bytes(content)
        return copies

    @override
    def __repr__(self) -> str:
        warnings = [f"Warning: {warning}" for warning in self.warnings]
        with spelled_as(keyword):
            return Options().as_keywords(as_text([*warnings, *summary_blocks(self.metrics)]))

    def _repr_html_(self) -> str:
        with spelled_as(keyword):
            return as_html(summary_blocks(self.metrics), self.warnings)


def _read_frame(path: Path, is_number: bool) -> pd.DataFrame:
    try:
        cells = read_tsv(path)
        frame = pd.DataFrame(
            {
                name: column if name in TEXT_COLUMNS else as_numbers(column)
                for name, column in cells.items()
            }
        )
    except (OSError, ValueError) as error:
        raise InputError(f"{path} is missing or cut short. Copy the folder again.") from error
    counts = frame.filter(
        ["truth", "predicted", "plain_predicted", "predicted_a", "predicted_b", "repeat", "fold"]
    ).dropna(axis=1)
    return frame.astype(
        dict.fromkeys(counts.filter(["repeat", "fold"]) if is_number else counts, int)
    )


def load_results(folder: str | PathLike[str]) -> Results:
    """Open the results folder of this or any earlier version."""
    folder = Path(folder).expanduser()
    if not (folder / "metrics.json").is_file():
        raise InputError(f"{folder} holds no results: it has no metrics.json. Check the path.")
    return Results(folder, _own_model(folder) or _applied_model(folder))


def _own_model(folder: Path) -> Path | None:
    """Its ``model.npz``, unless its record shows that to be a stray."""
    model_file, recorded = folder / "model.npz", recorded_outputs(folder)
    is_own = recorded is None or model_file.name in recorded
    return model_file if is_own and model_file.is_file() else None


def _applied_model(folder: Path) -> Path | None:
    """The model that made a folder of predictions, if it is still where and as it was."""
    with suppress(InputError, OSError, KeyError):
        record = read_record(folder / RECORD)
        name = record.options["model_file"]
        path = folder / name if name in record.inputs else Path(record.directory, name)
        if sha256_of(path) in record.inputs.values():
            return path
    return None
