"""What each command does, for the terminal and for Python alike: read, run and publish."""

import inspect
import threading
from collections.abc import Mapping
from contextlib import chdir
from pathlib import Path
from typing import Any

import numpy as np

from svmclass import workflows
from svmclass.analyses.inputs.audit import audit
from svmclass.analyses.results import Checked, read_metrics
from svmclass.data.features.gather import gather_features
from svmclass.io.result_files import read_json
from svmclass.model.provenance import MODEL_PROVENANCE
from svmclass.options.commands import COMMANDS
from svmclass.run import slurm
from svmclass.run.folder import ResultsFolder
from svmclass.run.plugin import Plugin
from svmclass.run.progress import Progress
from svmclass.run.provenance import Record, Request, describe_run, finished
from svmclass.run.runner import run_workflow
from svmclass.run.tasks import PREPARATIONS, Preparation, Training
from svmclass.targets.comparison import Comparison
from svmclass.targets.registry import TARGETS, outcome_of
from svmclass.targets.result import Result
from svmclass.words import listed

# Nipype changes the working folder of the whole process, so runs in threads must take turns.
ONE_AT_A_TIME = threading.RLock()
STEPS = "steps"  # the name of every command's workflow, so that methods can share a kernel


def check_inputs(request: Request, progress: Progress) -> Checked:
    """Read and audit everything, and fit nothing."""
    request.options.conflicts().raise_any()
    options = request.options
    inputs = Training(request).read()
    with progress.activity("Reading the features"):
        contents = gather_features(None, inputs.scans, inputs.layout, options)
    cohort = audit(inputs.cohort, contents, inputs.labels, inputs.atlas_files, inputs.mesh_files)
    groups = np.array(inputs.groups) if inputs.groups else None
    summary = TARGETS[cohort.label.kind].summary(cohort, outcome_of(cohort, inputs.labels), groups)
    counts = contents.space.counts(contents.table)
    return Checked(summary, counts, cohort.notes, cohort.warnings, cohort.tables)


def run_request(request: Request, progress: Progress) -> Result | Comparison:
    """Read a command's inputs, run its workflow, put the results in ``out``, and return them."""
    preparation = PREPARATIONS[COMMANDS[request.command].task](request)
    options = request.options
    faults = options.conflicts()
    plugin = None
    assert options.out is not None
    with ResultsFolder(options.out, options.work_dir) as folder:
        with faults.collect():
            plugin = Plugin.parse(options.plugin, options.plugin_arg, options.jobs, folder.work)
        with faults.collect():
            folder.check_vacant(options.overwrite, preparation.writes_model)
        if preparation.writes_inputs:
            faults.raise_any()
        with faults.collect(), progress.activity(preparation.reading), chdir(request.directory):
            prepared = preparation.prepare(plugin)
            folder.spare(set(prepared.files) - set(request.copies))
        faults.raise_any()
        assert plugin is not None
        if cohort := prepared.cohort:
            progress.tell(cohort)
        # Now, before an input can be edited.
        record = describe_run(request, prepared.files, bool(cohort and cohort.simulated))
        if request.repeats:
            _tell_changes(request.repeats, record, progress)
        slurm.cancel_leftovers(folder.work, progress)

        workflow = workflow_of(preparation, plugin, prepared.mem_gb, STEPS)
        results = dict(request.kept)
        given = prepared.fields(folder.work)
        if listing := given.pop("subjects_file", None):
            results["subjects.tsv"] = Path(str(listing))
        workflow.get_node("inputnode").inputs.trait_set(**given)
        results |= run_workflow(workflow, folder.work, plugin, progress)
        result = read_metrics(results["metrics.json"])
        with progress.activity("Saving the results"):
            publish_results(folder, results, record)
        if strays := folder.strays():
            progress.warn([f"In {options.out}, but not from this run: {listed(strays)}."])
    if isinstance(result, Result):
        progress.note(result.notes)
    progress.warn(result.warnings)
    return result


def publish_results(folder: ResultsFolder, files: Mapping[str, Path], record: Record) -> None:
    """Put a run's files, by their names, in its results folder, with its ``run.json``."""
    files = {**files, **folder.description()}
    # As a file of its own, it would look like a part of the model, and be shared with it.
    provenance = files.pop(MODEL_PROVENANCE, None)
    folder.publish(files, finished(record) | (read_json(provenance) if provenance else {}))


def workflow_of(preparation: Preparation, plugin: Plugin, mem_gb: float, name: str) -> Any:
    """Return the Nipype workflow of a command, with its options set but no inputs yet."""
    return _builder(preparation)(**workflow_arguments(preparation, plugin, mem_gb, name))


def _builder(preparation: Preparation) -> Any:
    return getattr(workflows, f"init_{preparation.workflow}_wf")


def workflow_arguments(
    preparation: Preparation, plugin: Plugin, mem_gb: float, name: str
) -> dict[str, Any]:
    """Return whichever of the options the function of a command's workflow takes."""
    options = preparation.options
    arguments = vars(options) | {
        "reference_region": options.reference_region
        and preparation.request.directory / options.reference_region,
        "positive": (),  # the cohort's labels are codes already
        "report": not options.no_report,
        "num_threads": options.jobs,
        "permutation_jobs": plugin.permutation_jobs,
        "fold_jobs": plugin.fold_jobs,
        "mem_gb": plugin.mem_gb or mem_gb,
        "name": name,
    }
    return {key: arguments[key] for key in inspect.signature(_builder(preparation)).parameters}


def _tell_changes(earlier: Record, now: Record, progress: Progress) -> None:
    """Say which inputs and libraries differ from those of the run that is being repeated."""
    if now.changed_inputs:
        progress.warn([f"Inputs that have changed since that run: {listed(now.changed_inputs)}."])
    else:
        progress.say("No input has changed since that run.")
    versions = earlier.versions.items()
    if other := [f"{name} {was}" for name, was in versions if now.versions.get(name) != was]:
        progress.say(f"Note: That run had other versions: {listed(other)}.")
