"""What each command does, for the terminal and for Python alike: read, run and publish."""

import inspect
import threading
from abc import ABC, abstractmethod
from contextlib import chdir
from dataclasses import replace
from pathlib import Path
from typing import Any

from svmclass import workflows
from svmclass.cohort.audit import audit
from svmclass.cohort.new_subjects import read_new_cohort
from svmclass.cohort.read import Inputs, read_cohort
from svmclass.execution import slurm
from svmclass.execution.folder import ResultsFolder
from svmclass.execution.plugin import Plugin
from svmclass.execution.progress import Progress
from svmclass.execution.provenance import Record, Request, describe_run, finished, input_files
from svmclass.execution.runner import run_workflow
from svmclass.features.gather import gather_features
from svmclass.methods import METHODS
from svmclass.methods.rethreshold import RethresholdMethod
from svmclass.options import Design
from svmclass.results import Checked, Result
from svmclass.study.cost import forecast, memory_gb
from svmclass.words import listed

# Nipype changes the working folder of the whole process, so runs in threads must take turns.
ONE_AT_A_TIME = threading.RLock()


def check_inputs(request: Request, progress: Progress) -> Checked:
    """Read and audit everything, and fit nothing."""
    request.options.conflicts().raise_any()
    options, inputs = request.options, _Training(request).read()
    with progress.step("Reading the features"):
        contents = gather_features(None, inputs.scans, inputs.layout, options)
    cohort = audit(inputs.cohort, contents, inputs.labels, inputs.atlas_files)
    summary = cohort.summary(cohort.label.target(inputs.labels), None)
    return Checked(summary, contents.space.counts(contents.table), cohort.notes, cohort.warnings)


class _Task(ABC):
    """What differs between the commands that write a results folder."""

    reading, writes_inputs = "Reading the cohort", False

    def __init__(self, request: Request) -> None:
        self.request, self.options, self.workflow = request, request.options, request.command

    @abstractmethod
    def read(self) -> Inputs: ...

    def forecast(self, inputs: Inputs, plugin: Plugin | None) -> str | None:
        return None


class _Training(_Task):
    def read(self) -> Inputs:
        assert self.request.table_file is not None
        return read_cohort(self.request.table_file, self.options)

    def forecast(self, inputs: Inputs, plugin: Plugin | None) -> str | None:
        layout = inputs.layout
        method = METHODS[self.workflow].from_options(self.options, layout.table, bool(layout.slots))
        at_once = plugin.permutation_jobs if plugin and plugin.submits else 1
        return forecast(method, self.options, inputs, self.options.permutations / at_once)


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
                positive="patient",
                subjects_dir=self.folder,
                cv=Design("loo"),
            ),
        )

    def read(self) -> Inputs:
        from svmclass.cohort.simulate import simulate_cohort

        inputs = read_cohort(simulate_cohort(self.folder, self.options.seed), self.options)
        return replace(inputs, cohort=replace(inputs.cohort, simulated=True, notes=()))


class _Prediction(_Task):
    def read(self) -> Inputs:
        assert self.request.model_file is not None
        return read_new_cohort(self.request.model_file, self.request.table_file, self.options)


_TASKS: dict[str, type[_Task]] = {
    **dict.fromkeys(METHODS, _Training),
    "demo": _Demo,
    "predict": _Prediction,
}


def run_request(request: Request, progress: Progress) -> Result:
    """Run its workflow, and put the results in ``out``."""
    task, options = _TASKS[request.command](request), request.options
    faults, plugin = options.conflicts(), None
    model_file = request.model_file and request.directory / request.model_file
    assert options.out is not None
    with ResultsFolder(options.out, options.work_dir) as folder:
        with faults.collect():
            plugin = Plugin.parse(options.plugin, options.plugin_arg, options.jobs, folder.work)
        with faults.collect():
            folder.check_vacant(options.overwrite)
        if task.writes_inputs:
            faults.raise_any()
        with faults.collect(), progress.step(task.reading), chdir(request.directory):
            inputs = task.read()
            files, estimate = input_files(inputs, model_file), task.forecast(inputs, plugin)
            folder.spare(set(files) - set(request.copies))
        faults.raise_any()
        assert plugin is not None
        progress.tell(inputs.cohort)
        record = describe_run(request, inputs, files)  # now, before an input can be edited
        if request.repeats:
            _tell_changes(request.repeats, record, progress)
        if estimate:
            progress.announce(estimate)
        if slurm.jobs_of(folder.work):  # they would write into this run's steps
            with progress.step("Cancelling the jobs that an earlier run left"):
                slurm.await_no_jobs(folder.work)

        workflow = _workflow(task, plugin, memory_gb(inputs, options.jobs, model_file))
        given = inputs.write(folder.work) | ({"model_file": str(model_file)} if model_file else {})
        results = {"subjects.tsv": Path(str(given.pop("subjects_file"))), **request.kept}
        workflow.get_node("inputnode").inputs.trait_set(**given)
        results |= run_workflow(workflow, folder.work, plugin, progress)
        result = Result.read(results["metrics.json"])
        with progress.step("Saving the results"):
            folder.publish(results, finished(record))
        if strays := folder.strays():
            progress.warn([f"In {options.out}, but not from this run: {listed(strays)}."])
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
