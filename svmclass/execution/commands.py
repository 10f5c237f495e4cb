"""What each command does, for the terminal and for Python alike: read, run and publish."""

import inspect
import threading
from abc import ABC, abstractmethod
from collections.abc import Callable
from contextlib import chdir
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from svmclass import workflows
from svmclass.cohort.audit import audit
from svmclass.cohort.new_subjects import read_new_cohort
from svmclass.cohort.read import Inputs, read_cohort
from svmclass.cohort.record import Cohort
from svmclass.errors import Faults, InputError
from svmclass.execution import slurm
from svmclass.execution.folder import ResultsFolder
from svmclass.execution.memory import available_gb
from svmclass.execution.plugin import Plugin
from svmclass.execution.progress import Progress
from svmclass.execution.provenance import Record, Request, describe_run, finished, input_files
from svmclass.execution.runner import run_workflow
from svmclass.features.gather import gather_features
from svmclass.io.frames import save_copy
from svmclass.io.model import SavedModel
from svmclass.io.model_file import read_model
from svmclass.io.model_provenance import MODEL_PROVENANCE
from svmclass.io.results import read_json
from svmclass.kernels.mixtures import check_several
from svmclass.methods import METHODS, method_for
from svmclass.methods.rethreshold import RethresholdMethod
from svmclass.options import COMMANDS, Design, Options
from svmclass.results.base import Result
from svmclass.results.files import Checked, Comparison, read_metrics
from svmclass.study.cost import COMPARISON_GB, Cost, scoring_gb
from svmclass.study.explain import check_explicable
from svmclass.study.new_sites import new_sites
from svmclass.study.parts import NO_ATLAS
from svmclass.study.scoring import known_sites
from svmclass.words import listed
from svmclass.workflows.compare import COMPARED_FIELDS

# Nipype changes the working folder of the whole process, so runs in threads must take turns.
ONE_AT_A_TIME = threading.RLock()


def check_inputs(request: Request, progress: Progress) -> Checked:
    """Read and audit everything, and fit nothing."""
    request.options.conflicts().raise_any()
    options, inputs = request.options, _Training(request).read()
    with progress.step("Reading the features"):
        contents = gather_features(None, inputs.scans, inputs.layout, options)
    cohort = audit(inputs.cohort, contents, inputs.labels, inputs.atlas_files, inputs.mesh_files)
    summary = cohort.summary(
        cohort.target(inputs.labels), np.array(inputs.groups) if inputs.groups else None
    )
    return Checked(summary, contents.space.counts(contents.table), cohort.notes, cohort.warnings)


@dataclass(frozen=True)
class _Prepared:
    """A command's inputs, read and checked."""

    files: list[Path]
    fields: Callable[[Path], dict[str, object]]  # of inputnode, with their files in this folder
    mem_gb: float
    cohort: Cohort | None = None
    estimate: str | None = None


class _Task(ABC):
    """What differs between the commands that write a results folder."""

    reading = "Reading the cohort"
    writes_inputs = False
    writes_model = False

    def __init__(self, request: Request) -> None:
        self.request, self.options, self.workflow = request, request.options, request.command

    @abstractmethod
    def prepare(self, plugin: Plugin | None) -> _Prepared: ...

    def files_read(self, inputs: Inputs, model_file: Path | None) -> list[Path]:
        """Save what was used of any data frames, and return every input file."""
        for table in self.request.frames:
            if not table.is_copy:
                save_copy(table)
        return input_files(inputs, model_file)


class _Training(_Task):
    writes_model = True

    def read(self) -> Inputs:
        assert self.request.table_file is not None
        if "label" not in COMMANDS[self.workflow].names and not self.options.target:
            raise InputError("Name the number to predict: --target COLUMN.")
        return read_cohort(self.request.table_file, self.options, self.request.frames)

    def prepare(self, plugin: Plugin | None) -> _Prepared:
        inputs, options = self.read(), self.options
        layout, at_once = inputs.layout, plugin.permutation_jobs if plugin and plugin.submits else 1
        kind = inputs.cohort.label.kind
        method = method_for(self.workflow, kind).from_options(
            options, layout.table, bool(layout.slots)
        )
        _check_parts(inputs, options)
        cost = Cost.of(method, options, inputs)
        if not (plugin and plugin.submits):
            cost.check_fits(available_gb())
        elif plugin.mem_gb:
            cost.check_fits(plugin.mem_gb)
        return _Prepared(
            self.files_read(inputs, None),
            inputs.write,
            cost.requested_gb,
            inputs.cohort,
            cost.forecast(options.permutations / at_once),
        )


def _check_parts(inputs: Inputs, options: Options) -> None:
    """Now, and not after the long work."""
    if options.by_source or options.combine == "tuned":
        check_several(
            inputs.layout.sources, "--by-source" if options.by_source else "--combine 'tuned'"
        )
    if options.by_region and not inputs.atlas_files:
        raise InputError(NO_ATLAS)


class _Demo(_Training):
    reading, writes_inputs = "Simulating a cohort", True

    def __init__(self, request: Request) -> None:
        assert request.options.out is not None
        self.folder, self.workflow = (
            request.options.out.absolute() / "simulated",
            RethresholdMethod.name,
        )
        self.request, self.options = (
            request,
            replace(
                request.options,
                label="group",
                positive=("patient",),
                subjects_dir=self.folder,
                cv=Design("loo"),
            ),
        )

    def read(self) -> Inputs:
        from svmclass.cohort.simulate import simulate_cohort

        inputs = read_cohort(simulate_cohort(self.folder, self.options.seed), self.options)
        return replace(inputs, cohort=replace(inputs.cohort, simulated=True, notes=()))


class _Prediction(_Task):
    def check(self, model: SavedModel, inputs: Inputs) -> None:
        """Before the images are read."""
        if model.harmonisation:
            known_sites(model, inputs.confounds)
        if self.options.explain:
            check_explicable(model)
            if self.options.atlas and not (model.images and model.is_linear):
                raise InputError("--atlas needs a linear model of images. Leave it out.")
        elif self.options.atlas:
            raise InputError("--atlas needs --explain, whose contributions it sums by region.")

    def prepare(self, plugin: Plugin | None) -> _Prepared:
        assert self.request.model_file is not None
        model_file = self.request.directory / self.request.model_file
        inputs = read_new_cohort(
            self.request.model_file, self.request.table_file, self.options, self.request.frames
        )
        self.check(read_model(model_file, with_scans=False), inputs)
        return _Prepared(
            self.files_read(inputs, model_file),
            lambda work: inputs.write(work) | {"model_file": str(model_file)},
            scoring_gb(model_file),
            inputs.cohort,
        )


class _Adaptation(_Prediction):
    writes_model = True

    def check(self, model: SavedModel, inputs: Inputs) -> None:
        new_sites(model, inputs.cohort, inputs.confounds, inputs.labels)


class _Comparison(_Task):
    reading = "Reading the results"

    def prepare(self, plugin: Plugin | None) -> _Prepared:
        files = [self.request.directory / file for file in self.request.compared]
        Faults(
            f"{file.parent} holds no results: it has no {file.name}. Check the path."
            for file in {file.parent: file for file in files if not file.is_file()}.values()
        ).raise_any()
        fields: dict[str, object] = dict(zip(COMPARED_FIELDS, map(str, files), strict=True))
        return _Prepared(files, lambda _: dict(fields), COMPARISON_GB)


_TASKS: dict[str, type[_Task]] = {
    **dict.fromkeys(METHODS, _Training),
    "demo": _Demo,
    "predict": _Prediction,
    "adapt": _Adaptation,
    "compare": _Comparison,
}


def run_request(request: Request, progress: Progress) -> Result | Comparison:
    """Run its workflow, and put the results in ``out``."""
    task, options = _TASKS[request.command](request), request.options
    faults, plugin = options.conflicts(), None
    assert options.out is not None
    with ResultsFolder(options.out, options.work_dir) as folder:
        with faults.collect():
            plugin = Plugin.parse(options.plugin, options.plugin_arg, options.jobs, folder.work)
        with faults.collect():
            folder.check_vacant(options.overwrite, task.writes_model)
        if task.writes_inputs:
            faults.raise_any()
        with faults.collect(), progress.step(task.reading), chdir(request.directory):
            prepared = task.prepare(plugin)
            folder.spare(set(prepared.files) - set(request.copies))
        faults.raise_any()
        assert plugin is not None
        if cohort := prepared.cohort:
            progress.tell(cohort)
        # Now, before an input can be edited.
        record = describe_run(request, prepared.files, bool(cohort and cohort.simulated))
        if request.repeats:
            _tell_changes(request.repeats, record, progress)
        if prepared.estimate:
            progress.announce(prepared.estimate)
        if slurm.jobs_of(folder.work):  # they would write into this run's steps
            with progress.step("Cancelling the jobs that an earlier run left"):
                slurm.await_no_jobs(folder.work)

        workflow, results = _workflow(task, plugin, prepared.mem_gb), dict(request.kept)
        given = prepared.fields(folder.work)
        if listing := given.pop("subjects_file", None):
            results["subjects.tsv"] = Path(str(listing))
        workflow.get_node("inputnode").inputs.trait_set(**given)
        results |= run_workflow(workflow, folder.work, plugin, progress)
        result = read_metrics(results["metrics.json"])
        with progress.step("Saving the results"):
            # As a file of its own, it would look like a part of the model, and be shared with it.
            provenance = results.pop(MODEL_PROVENANCE, None)
            folder.publish(
                results, finished(record) | (read_json(provenance) if provenance else {})
            )
        if strays := folder.strays():
            progress.warn([f"In {options.out}, but not from this run: {listed(strays)}."])
    if isinstance(result, Result):
        progress.note(result.notes)
    progress.warn(result.warnings)
    return result


def _workflow(task: _Task, plugin: Plugin, mem_gb: float) -> Any:
    build, options = getattr(workflows, f"init_{task.workflow}_wf"), task.options
    arguments = vars(options) | {
        "reference_region": options.reference_region
        and task.request.directory / options.reference_region,
        "report": not options.no_report,
        "num_threads": options.jobs,
        "permutation_jobs": plugin.permutation_jobs,
        "fold_jobs": plugin.fold_jobs,
        "mem_gb": plugin.mem_gb or mem_gb,
        "name": "steps",  # the same for every method, which then share a kernel
    }
    return build(**{name: arguments[name] for name in inspect.signature(build).parameters})


def _tell_changes(earlier: Record, now: Record, progress: Progress) -> None:
    if now.changed_inputs:
        progress.warn([f"Inputs that have changed since that run: {listed(now.changed_inputs)}."])
    else:
        progress.say("No input has changed since that run.")
    versions = earlier.versions.items()
    if other := [f"{name} {was}" for name, was in versions if now.versions.get(name) != was]:
        progress.say(f"Note: That run had other versions: {listed(other)}.")
