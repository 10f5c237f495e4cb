"""What each command does: read the inputs, run the workflow, publish and print the results."""

import inspect
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

import click

from svmclass import workflows
from svmclass.cli.forecast import forecast
from svmclass.cli.progress import Progress
from svmclass.cohort.audit import audit
from svmclass.cohort.read import Inputs, open_roster, read_cohort
from svmclass.errors import Faults
from svmclass.execution import slurm
from svmclass.execution.folder import ResultsFolder
from svmclass.execution.plugin import Plugin
from svmclass.execution.provenance import describe_run, finishing_time, input_files
from svmclass.execution.runner import run_workflow
from svmclass.features.gather import gather_features
from svmclass.io.results import read_json
from svmclass.options import CohortOptions, FeatureOptions, Settings
from svmclass.report import terminal
from svmclass.study import cost
from svmclass.study.predict import read_new_cohort
from svmclass.study.study import kept_columns
from svmclass.words import listed

Given = dict[str, Any]


def check(given: Given) -> None:
    features, progress = FeatureOptions.among(given), Progress(quiet=False)
    inputs = _read_cohort(given)
    with progress.step("Reading the features"):
        contents = gather_features(
            None, inputs.scans, inputs.layout, features.intensity, threads=given["jobs"]
        )
    cohort = audit(inputs.cohort, contents, inputs.labels, inputs.atlas_files)
    click.echo(terminal.of_check(cohort, contents, inputs.labels))


def train(method: str, given: Given) -> None:
    _run(method, given, lambda: _read_cohort(given))


def predict(given: Given) -> None:
    options, features = CohortOptions.among(given), FeatureOptions.among(given)
    _run(
        "predict",
        given,
        lambda: read_new_cohort(given["model_file"], given["table_file"], options, features),
    )


def demo(given: Given) -> None:
    from svmclass.cohort.simulate import simulate_cohort

    subjects_dir = given["out"] / "simulated"
    given |= {"label": "group", "positive": "patient", "subjects_dir": subjects_dir, "cv": "loo"}

    def simulate() -> Inputs:
        given["table_file"] = simulate_cohort(subjects_dir, given["seed"])
        inputs = _read_cohort(given)
        return replace(inputs, cohort=replace(inputs.cohort, simulated=True, notes=()))

    _run("demo", given, simulate)


def _read_cohort(given: Given) -> Inputs:
    roster = open_roster(given["table_file"], CohortOptions.among(given))
    return read_cohort(roster, FeatureOptions.among(given))


def _run(command: str, given: Given, read_inputs: Callable[[], Inputs]) -> None:
    progress, faults = Progress(given["quiet"]), Faults(_conflicts(given))
    with ResultsFolder(given["out"], given["work_dir"]) as folder:
        with faults.collect():
            plugin = Plugin.parse(given["plugin"], given["plugin_arg"], given["jobs"], folder.work)
        with faults.collect():
            folder.check_vacant(given["overwrite"])
        if command == "demo":
            faults.raise_any()  # simulating writes into the folder
        with (
            faults.collect(),
            progress.step("Simulating a cohort" if command == "demo" else "Reading the cohort"),
        ):
            inputs = read_inputs()
            kept_columns(given.get("keep", ()), inputs.layout.table)
            folder.check_spares(input_files(inputs, given.get("model_file")))
        faults.raise_any()
        progress.tell(inputs.cohort)

        method = "rethreshold" if command == "demo" else command
        if method != "predict":
            _tell_time(method, given, inputs, plugin, progress)
        if slurm.jobs_of(folder.work):  # they would write into this run's steps
            with progress.step("Cancelling the jobs that an earlier run left"):
                slurm.await_no_jobs(folder.work)
        record = describe_run(command, given, inputs)  # now, before an input can be edited
        workflow = _workflow(method, given, inputs, plugin)
        fields = inputs.write(folder.work)
        if method == "predict":
            fields["model_file"] = str(given["model_file"].absolute())
        results = {"subjects.tsv": Path(str(fields.pop("subjects_file")))}
        workflow.get_node("inputnode").inputs.trait_set(**fields)
        results |= run_workflow(workflow, folder.work, plugin, progress)
        metrics = read_json(results["metrics.json"])
        with progress.step("Saving the results"):
            folder.publish(results, record | finishing_time())
        if strays := folder.strays():
            progress.warn([f"In {given['out']}, but not from this run: {listed(strays)}."])
    progress.warn(metrics["warnings"])
    if not given["quiet"]:
        click.echo(terminal.of_results(metrics))
        page = "" if given["no_report"] else f"; open {given['out'] / 'report.html'}"
        click.echo(f"\nResults are in {given['out']}{page}")


def _conflicts(given: Given) -> list[str]:
    conflicts = {
        "--gamma needs --kernel rbf.": given.get("gamma") and given["kernel"] != "rbf",
        "--permute-within needs --permutations.": given.get("permute_within")
        and not given["permutations"],
    }
    return [message for message, holds in conflicts.items() if holds]


def _workflow(method: str, given: Given, inputs: Inputs, plugin: Plugin) -> Any:
    build = getattr(workflows, f"init_{method}_wf")
    arguments = given | {
        "report": not given["no_report"],
        "num_threads": given["jobs"],
        "permutation_jobs": plugin.permutation_jobs,
        "mem_gb": plugin.mem_gb or cost.memory_gb(inputs, given["jobs"], given.get("model_file")),
        "name": "steps",  # the same for both methods, which then share a kernel
    }
    accepted = inspect.signature(build).parameters
    return build(**{k: v for k, v in arguments.items() if k in accepted and v is not None})


def _tell_time(
    method: str, given: Given, inputs: Inputs, plugin: Plugin, progress: Progress
) -> None:
    in_turn = given["permutations"] / (plugin.permutation_jobs if plugin.submits else 1)
    settings = Settings.among({**given, "method": method})
    if estimate := forecast(settings, inputs, in_turn, given["jobs"]):
        progress.say(estimate)
