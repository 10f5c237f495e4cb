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
from svmclass.options.spelling import keyword, spelled_as
from svmclass.report.notebook import as_html
from svmclass.report.terminal import as_text
from svmclass.run.folder import recorded_outputs
from svmclass.run.provenance import read_record, result_files
from svmclass.targets.outputs import TEXT_COLUMNS
from svmclass.targets.result import Result

_SMALL_MODEL_BYTES = 100_000_000


class Results:
    """The results of a run, as the commands' functions and `load_results` return them.

    Printing it, or showing it in a notebook, gives the report's verdict and main tables.

    Attributes
    ----------
    predictions : DataFrame
        The content of ``predictions.tsv``: a row for each subject, in each repeat.
    metrics : object
        The content of ``metrics.json``, with an attribute for each key, as in
        ``metrics.model.auc.value``.
    model : Model or None
        The model that was fitted or applied.
    warnings : list of str
        What the run warned of.
    folder : Path or None
        The results folder, or None if the run kept no files.
    """

    def __init__(self, folder: Path, model_file: Path | None) -> None:
        self.folder: Path | None = folder.absolute()
        self.metrics = read_metrics(folder / "metrics.json")
        if isinstance(self.metrics, Result):
            self.metrics = with_typed_findings(self.metrics)
        self.predictions = _read_frame(folder / "predictions.tsv", not self.metrics.cohort.names)
        self.warnings = list(self.metrics.warnings)
        self._contents = [file.read_bytes() for file in result_files(folder)]
        self._model_file = model_file and model_file.absolute()
        self._stamp = model_file and stamp(model_file)
        if model_file and model_file.stat().st_size < _SMALL_MODEL_BYTES:
            with suppress(InputError):  # raised again if the model is asked for
                _ = self.model  # now, before another run replaces the folder

    @cached_property
    def model(self) -> Model | None:
        """The model that the run fitted or applied, as `load_model` returns it.

        It is None for a comparison, and for predictions whose model had already gone or changed.
        If its file has changed since the results were opened, `InputError` is raised.
        """
        if self._model_file is None:
            return None
        if not self._model_file.exists() or stamp(self._model_file) != self._stamp:
            raise InputError(f"{self._model_file} is no longer the model of these results.")
        return load_model(self._model_file)

    def _files(self, spare: Path) -> list[Path]:
        """Return the predictions and metrics files or, if those changed, copies at ``spare``."""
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
            return as_text([*warnings, *summary_blocks(self.metrics)])

    def _repr_html_(self) -> str:
        with spelled_as(keyword):
            return as_html(summary_blocks(self.metrics), self.warnings)


def _read_frame(path: Path, is_regression: bool) -> pd.DataFrame:
    """Read ``predictions.tsv``, with classes, repeats and folds as integers."""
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
    integers = ["repeat", "fold"]
    if not is_regression:
        integers += ["truth", "predicted", "plain_predicted", "predicted_a", "predicted_b"]
    return frame.astype(dict.fromkeys(frame.filter(integers).dropna(axis=1), int))


def load_results(folder: str | PathLike[str]) -> Results:
    """Open a results folder that this or any earlier version wrote.

    Parameters
    ----------
    folder : path
        The folder that was given as ``out``.

    Returns
    -------
    Results
        Its predictions, metrics and model.
    """
    folder = Path(folder).expanduser()
    if (folder / "summary.tsv").is_file() and not (folder / "metrics.json").is_file():
        raise InputError(f"{folder} holds a whole study. Give the folder of one of its analyses.")
    if not (folder / "metrics.json").is_file():
        raise InputError(f"{folder} holds no results: it has no metrics.json. Check the path.")
    return Results(folder, _own_model(folder) or _applied_model(folder))


def _own_model(folder: Path) -> Path | None:
    """Return the folder's ``model.npz``, unless ``run.json`` shows that it is another run's."""
    model_file = folder / "model.npz"
    recorded = recorded_outputs(folder)
    is_own = recorded is None or model_file.name in recorded
    return model_file if is_own and model_file.is_file() else None


def _applied_model(folder: Path) -> Path | None:
    """Return the model that made a folder of predictions, if it is still in place and unchanged."""
    with suppress(InputError, OSError, KeyError):
        record = read_record(folder / RECORD)
        name = record.options["model_file"]
        path = folder / name if name in record.inputs else Path(record.directory, name)
        if sha256_of(path) in record.inputs.values():
            return path
    return None
