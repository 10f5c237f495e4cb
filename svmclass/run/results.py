"""A results folder, as Python objects."""

import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import cached_property
from os import PathLike
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any

import pandas as pd
from typing_extensions import override

from svmclass.analyses.registry import with_typed_findings
from svmclass.analyses.results import read_metrics
from svmclass.analyses.summary import summary_blocks
from svmclass.errors import InputError
from svmclass.io.result_files import RECORD, as_numbers, read_tsv
from svmclass.io.stamps import stamp
from svmclass.model.loaded import Model, load_model
from svmclass.options.catalogue import Options, names_in
from svmclass.options.commands import COMMANDS
from svmclass.options.spelling import check_names, keyword, spelled_as
from svmclass.report.notebook import as_html
from svmclass.report.style import Style
from svmclass.report.terminal import as_text
from svmclass.run.folder import COPIES, MODEL
from svmclass.run.presentation.notebook import MapView, maps_by_name
from svmclass.run.presentation.stored import (
    StoredRun,
    check_holds_results,
    model_of,
    names_in_folder,
)
from svmclass.run.provenance import result_files
from svmclass.targets.outputs import TEXT_COLUMNS
from svmclass.targets.result import Result
from svmclass.words import listed

if TYPE_CHECKING:
    from matplotlib.figure import Figure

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
        self._held: dict[str, bytes] | None = None  # the files, if their folder was not kept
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

    @cached_property
    def maps(self) -> dict[str, Any]:
        """Every map by its name, as in ``maps["difference"]``, with the values of its files.

        With several sources, the source comes first, as in ``maps["pet"]["difference"]``. With
        several classes, the pair comes before the name. A map is a nibabel image for a volume or
        dense CIFTI, a nilearn ``SurfaceImage`` for a surface whose mesh is known, and a data frame
        for a matrix, parcels or columns. Any other surface's is a nibabel image, by hemisphere.
        From ``explain``, ``maps["contribution"]`` has a map for each subject's ID.
        """
        if not isinstance(self.metrics, Result):
            return {}
        with self._stored() as run:
            return maps_by_name(run.read(Style()).maps, self.predictions.subject.tolist())

    @cached_property
    def plots(self) -> tuple[str, ...]:
        """The names of the report's figures, which `plot` takes."""
        return tuple(self._figures(Options()))

    def plot(self, name: str, **options: Any) -> "Figure":
        """Return a new Matplotlib figure of the report, to show, change or save.

        Parameters
        ----------
        name : str
            One of `plots`, such as "roc".
        **options
            ``threshold``, ``cmap``, ``subject`` and ``mesh``, as for ``svmclass report``.
        """
        figures = self._figures(_options_among(options, "drawing", "cmap", "subject", "mesh"))
        name = name.replace("_", "-")  # as in the map effect_size
        if name not in figures and name in self.plots:
            raise InputError(f"With these options, the plot {name!r} has nothing to show.")
        if name not in figures:
            raise InputError(f"There is no plot {name!r}. There are: {listed(figures, 40)}.")
        return figures[name]

    def _figures(self, options: Options) -> "dict[str, Figure]":
        from svmclass.analyses.page import page_of  # loads Matplotlib

        with self._stored(options.mesh) as run:
            return page_of(run.files, Style.of(options), run.model, has_viewer=False).figures()

    def view(self, **options: Any) -> MapView:
        """Return the report's interactive viewer of the maps, which a notebook shows.

        Parameters
        ----------
        **options
            ``threshold``, ``cmap`` and ``mesh``, as for ``svmclass report``.
        """
        from svmclass.analyses.map_viewer import run_viewer  # loads Matplotlib
        from svmclass.report.page import viewer_page

        chosen = _options_among(options, "drawing", "cmap", "mesh")
        with self._stored(chosen.mesh) as run:
            viewer = run_viewer(run.read(Style.of(chosen)))
        if viewer is None:
            raise InputError(
                "These results have no map of a volume or a known surface that is small enough to "
                "view. For their other maps, use plot() or maps."
            )
        return MapView(viewer_page(viewer))

    def report(self, **options: Any) -> Path:
        """Draw the report and its figures again, as ``svmclass report`` does. Return its path.

        Parameters
        ----------
        **options
            That command's options. Results that have no folder need ``out``.
        """
        from svmclass.run.presentation.redraw import redraw  # loads Matplotlib

        chosen = _options_among(options, *COMMANDS["report"].names)
        with self._stored(chosen.mesh) as run:
            return redraw(run, self.folder, chosen)

    def _let_go_of_folder(self) -> None:
        """Read all that the results need of their folder, which is about to be deleted."""
        assert self.folder is not None
        _ = self.model
        names = {RECORD, *names_in_folder(self.folder)} - {MODEL}
        self._held = {
            name: (self.folder / name).read_bytes()
            for name in names
            if not name.startswith(f"{COPIES}/")
        }
        self.folder = None

    @contextmanager
    def _stored(self, meshes: Sequence[str] = ()) -> Iterator[StoredRun]:
        """Yield the run's files, in its folder or else a temporary one. Messages name keywords."""
        with spelled_as(keyword), TemporaryDirectory(prefix="svmclass-") as name:
            folder = self.folder or Path(name)
            for file, content in (self._held or {}).items():
                (folder / file).parent.mkdir(parents=True, exist_ok=True)
                (folder / file).write_bytes(content)
            if not self._are_in(folder):
                raise InputError(f"{folder} no longer holds these results. Open it again.")
            run = StoredRun.of(folder, meshes)
            for warning in run.warnings:
                warnings.warn(warning, stacklevel=4)
            yield replace(run, model=self.model._saved) if self._held and self.model else run

    def _are_in(self, folder: Path) -> bool:
        """Return whether a folder has these very predictions and metrics."""
        with suppress(OSError):
            return [file.read_bytes() for file in result_files(folder)] == self._contents
        return False

    def _files(self, spare: Path) -> list[Path]:
        """Return the predictions and metrics files or, if those changed, copies at ``spare``."""
        files = list(result_files(self.folder or spare))
        if self._are_in(self.folder or spare):
            return files
        copies = [spare.with_name(f"{spare.name}.{file.name}") for file in files]
        for copy, content in zip(copies, self._contents, strict=True):
            copy.write_bytes(content)
        return copies

    @override
    def __repr__(self) -> str:
        lines = [f"Warning: {warning}" for warning in self.warnings]
        with spelled_as(keyword):
            return as_text([*lines, *summary_blocks(self.metrics)])

    def _repr_html_(self) -> str:
        with spelled_as(keyword):
            return as_html(summary_blocks(self.metrics), self.warnings)


def _options_among(given: dict[str, Any], *groups: str) -> Options:
    """Check a method's keywords, which may be the options of these groups or names."""
    with spelled_as(keyword):
        check_names(given, names_in(*groups))
        return Options.among(given)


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
    check_holds_results(folder)
    return Results(folder, model_of(folder))
