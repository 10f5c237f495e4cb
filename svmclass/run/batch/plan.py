"""Checking every analysis of a study before any work, and finding those that are done already."""

from collections.abc import Iterator, Mapping
from contextlib import chdir
from dataclasses import dataclass, replace
from pathlib import Path

from svmclass.analyses.permutations.null import NullDistribution
from svmclass.analyses.results import read_metrics
from svmclass.data.cohort.redcap.opening import open_cohort
from svmclass.errors import Faults, InputError
from svmclass.io.result_files import RECORD, plain
from svmclass.options.catalogue import Options, names_in
from svmclass.options.commands import COMMANDS
from svmclass.options.spelling import option, spelled_as, toml_key
from svmclass.run.batch.study_file import Entry, StudyFile
from svmclass.run.folder import MODEL, ResultsFolder, recorded_outputs
from svmclass.run.plugin import Plugin
from svmclass.run.provenance import Record, Request, describe_run, make_request, read_record
from svmclass.run.tasks import PREPARATIONS, Preparation, Prepared


@dataclass(frozen=True)
class Planned:
    """An analysis that has been checked.

    Attributes
    ----------
    name : str
    preparation : Preparation
    waits_for : tuple of str
        The analyses, still to be run, whose results it reads.
    prepared : Prepared or None
        Its inputs, or None if it waits for others.
    record : Record or None
        What its ``run.json`` is to say, if that is known yet.
    is_done : bool
        Whether its folder has the results of these very options and inputs.
    """

    name: str
    preparation: Preparation
    waits_for: tuple[str, ...] = ()
    prepared: Prepared | None = None
    record: Record | None = None
    is_done: bool = False

    @property
    def folder(self) -> Path:
        """The folder, inside the study's, that is to hold this analysis's results."""
        assert self.preparation.request.options.out is not None
        return self.preparation.request.options.out


def plan_study(study: StudyFile, running: Options, plugin: Plugin | None) -> list[Planned]:
    """Read and check the inputs of every analysis. Raise all the study's faults together.

    ``running`` has the study's folder as ``out``, and the other options on how to run.
    """
    planned: dict[str, Planned] = {}
    for entry in study.entries:
        try:
            planned[entry.name] = _planned(entry, study, running, plugin, planned)
        except InputError:
            # Results name options as the command alone would, but a fault names the file's keys.
            with study.faults.collect(entry), spelled_as(toml_key):
                planned[entry.name] = _planned(entry, study, running, plugin, planned)
    with spelled_as(toml_key):
        study.faults.raise_any()
    return list(planned.values())


def _planned(
    entry: Entry,
    study: StudyFile,
    running: Options,
    plugin: Plugin | None,
    earlier: Mapping[str, Planned],
) -> Planned:
    request = _request(entry, study.path.parent, running)
    preparation = preparation_of(request)
    waits_for = tuple(
        name for name in entry.earlier.values() if not (name in earlier and earlier[name].is_done)
    )
    planned = Planned(entry.name, preparation, waits_for)
    faults = request.options.conflicts()
    faults += _paths_into_the_study(entry, study, planned.folder.parent)
    with faults.collect():
        if waits_for:
            faults += _absent_inputs(entry, request)
        else:
            prepared, record = prepare(preparation, plugin, study.path.name)
            is_done = _is_done(planned.folder, record, request.options)
            planned = replace(planned, prepared=prepared, record=record, is_done=is_done)
    if not planned.is_done:
        with faults.collect():
            is_ours = study_of(planned.folder) == study.path.name
            folder = ResultsFolder(planned.folder, None)
            folder.check_vacant(running.overwrite or is_ours, preparation.writes_model)
    faults.raise_any()
    return planned


def _request(entry: Entry, directory: Path, running: Options) -> Request:
    """Return what the analysis's command would be asked, if it were run alone in ``directory``."""
    assert running.out is not None
    how = {name: getattr(running, name) for name in names_in("running")}
    how |= {"out": running.out / entry.name, "work_dir": None}
    how["no_report"] |= entry.options.no_report
    paths = dict(entry.paths)
    for key, name in entry.earlier.items():
        paths[key] = running.out / name / MODEL if key == "model_file" else running.out / name
    with chdir(directory):
        return make_request(entry.command, replace(entry.options, **how), **paths)


def preparation_of(request: Request) -> Preparation:
    """Return the reader of a request's inputs."""
    return PREPARATIONS[COMMANDS[request.command].task](request)


def prepare(preparation: Preparation, plugin: Plugin | None, study: str) -> tuple[Prepared, Record]:
    """Read and check an analysis's inputs. Return them, with its record as one of ``study``."""
    request = preparation.request
    assert request.options.out is not None
    with chdir(request.directory):
        prepared = preparation.prepare(plugin)
    ResultsFolder(request.options.out, None).spare(set(prepared.files) - set(request.copies))
    is_simulated = bool(prepared.cohort and prepared.cohort.simulated)
    return prepared, replace(describe_run(request, prepared.files, is_simulated), study=study)


def _paths_into_the_study(entry: Entry, study: StudyFile, out: Path) -> Iterator[str]:
    """Yield a fault for each argument that is a path to results which this run may replace."""
    for key, path in entry.paths.items():
        resolved = (study.path.parent / path).resolve()
        for other in study.entries:
            if resolved.is_relative_to(out / other.name):
                way_out = (
                    "Copy it elsewhere"
                    if key in ("run_json", "table_file")
                    else f"Give {option(key, other.name)}"
                )
                yield f"{option(key, str(path))} is among this study's own results. {way_out}."


def _absent_inputs(entry: Entry, request: Request) -> Iterator[str]:
    """Yield the faults that can be found before the model or results that an analysis reads."""
    options = request.options
    paths = [*entry.paths.items(), ("subjects_dir", options.subjects_dir)]
    paths += [(name, path) for name in ("join", "derivatives") for path in getattr(options, name)]
    absent = [
        (key, path) for key, path in paths if path and not (request.directory / path).exists()
    ]
    for key, path in absent:
        yield f"{option(key, str(path))} does not exist. Check the path."
    if request.table_file and not absent:
        faults = Faults()
        with faults.collect(), chdir(request.directory):
            faults += open_cohort(request.table_file, options, ()).faults
        yield from faults


def study_of(folder: Path) -> str | None:
    """Return the name of the study file that wrote a results folder, if one did."""
    try:
        return read_record(folder / RECORD).study
    except InputError:
        return None


def _is_done(folder: Path, record: Record, options: Options) -> bool:
    """Return whether a folder has all the results of a record's command, options and inputs."""
    outputs = recorded_outputs(folder)
    if not (outputs and all((folder / name).is_file() for name in outputs)):
        return False
    if not (options.no_report or "report.html" in outputs):
        return False
    try:
        read_metrics(folder / "metrics.json")
        if "null.npz" in outputs:
            NullDistribution.read(folder / "null.npz")
        return _what_decides(read_record(folder / RECORD)) == _what_decides(record)
    except InputError:
        return False


def _what_decides(record: Record) -> object:
    """Return the parts of a record on which the results depend."""
    running = names_in("running")
    options = {name: value for name, value in record.options.items() if name not in running}
    return plain([record.command, options, record.inputs, record.versions["svmclass"]])
