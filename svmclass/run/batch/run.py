"""What ``svmclass batch`` does: check a study, run what is new, and write the summary."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from svmclass.analyses.batch.summary import Summary, by_analyses, summarise
from svmclass.analyses.batch.text import too_few_to_correct
from svmclass.io.result_files import RECORD
from svmclass.io.stamps import hashes_kept_in
from svmclass.options.catalogue import Options
from svmclass.options.commands import COMMANDS, Task
from svmclass.options.spelling import spelled_as, toml_key
from svmclass.run import slurm
from svmclass.run.batch.graph import StudyGraph
from svmclass.run.batch.plan import Planned, plan_study, study_of
from svmclass.run.batch.study_file import StudyFile
from svmclass.run.commands import publish_results
from svmclass.run.folder import SUMMARY, ResultsFolder
from svmclass.run.plugin import Plugin
from svmclass.run.progress import Progress
from svmclass.run.provenance import Request, describe_run
from svmclass.run.runner import run_branches
from svmclass.words import listed

# It outlasts a run, so that the next need not read the images again.
WORK = ".svmclass-study"


def run_study_file(path: Path, given: Mapping[str, Any], progress: Progress) -> Summary:
    """Run the analyses of a study file that are new or changed, and summarise them all.

    ``given`` has the options on how to run, such as ``out``. They take precedence over the file's.
    An analysis that fails raises nothing: the summary has its cause.
    """
    with spelled_as(toml_key):
        study = StudyFile(path)
        running = _running_options(study, given)
    assert running.out is not None
    with ResultsFolder(
        running.out, running.work_dir or running.out / WORK, is_study=True
    ) as folder:
        return _run(study, running, folder, progress)


def _running_options(study: StudyFile, given: Mapping[str, Any]) -> Options:
    """Return the options on how to run the study, with absolute paths."""
    command = COMMANDS["batch"]
    in_file: dict[str, Any] = {}
    for name, value in study.running.items():
        with study.faults.at_top.collect():
            in_file[name] = getattr(command.parse({name: value}), name)
    if "work_dir" in in_file:
        in_file["work_dir"] = study.path.parent / in_file["work_dir"]
    options = command.parse(
        in_file | {key: value for key, value in given.items() if value not in (None, ())}
    )
    assert options.out is not None
    return replace(options, out=options.out.resolve())


def _run(study: StudyFile, running: Options, folder: ResultsFolder, progress: Progress) -> Summary:
    plugin = None
    with study.faults.at_top.collect():
        plugin = Plugin.parse(running.plugin, running.plugin_arg, running.jobs, folder.work)
    with study.faults.at_top.collect():
        folder.check_vacant(running.overwrite or study_of(folder.out) == study.path.name, False)
    with progress.activity("Checking the study"), hashes_kept_in(folder.work / "hashes.json"):
        planned = plan_study(study, running, plugin)
        request = Request("batch", running, directory=study.path.parent)
        record = replace(describe_run(request, [study.path], False), study=study.path.name)
    assert plugin is not None
    _tell_plan(planned, progress)
    slurm.cancel_leftovers(folder.work, progress)

    failures = _run_pending(planned, study.path.name, folder.work, plugin, running.jobs, progress)
    summary = summarise(study.path.name, {one.name: one.folder for one in planned}, failures)
    summary = summary.with_remarks(_dropped_analyses(folder.out, planned, study.path.name))
    files = {SUMMARY: summary.write(folder.work / SUMMARY)}
    if not running.no_report:
        from svmclass.analyses.batch.sections import write_summary_page  # loads Matplotlib

        page = write_summary_page(summary, folder.work)
        files |= {
            str(file.relative_to(folder.work)): file
            for file in (page.report_file, *page.figure_files)
        }
    publish_results(folder, files, record)
    progress.warn(summary.warnings)
    return summary


def _tell_plan(planned: Sequence[Planned], progress: Progress) -> None:
    """Say what will be run, what reading the cohorts found, and if the permutations are too few."""
    done = sum(one.is_done for one in planned)
    progress.say(f"Analyses: {len(planned) - done:,} to run, {done:,} up to date.")
    pending = {one.name: one.prepared for one in planned if one.prepared and not one.is_done}
    cohorts = {name: prepared.cohort for name, prepared in pending.items() if prepared.cohort}
    progress.note(by_analyses({name: cohort.notes for name, cohort in cohorts.items()}))
    progress.warn(by_analyses({name: cohort.warnings for name, cohort in cohorts.items()}))

    permutations = []
    n_paired = 0
    for one in planned:
        inputs = one.prepared.training if one.prepared else None
        has_gain = inputs and inputs.cohort.columns_beside_others(bool(inputs.layout.slots))
        if has_gain or COMMANDS[one.preparation.request.command].task is Task.COMPARE:
            n_paired += 1
        elif one.preparation.options.permutations:
            permutations.append(one.preparation.options.permutations)
    if permutations:
        progress.warn(too_few_to_correct(min(permutations), len(permutations) + n_paired))


def _run_pending(
    planned: Sequence[Planned],
    study: str,
    work: Path,
    plugin: Plugin,
    threads: int,
    progress: Progress,
) -> dict[str, str]:
    """Run the analyses that are not done. Return the cause for each that failed, by its name."""
    if all(one.is_done for one in planned):
        return {}
    graph = StudyGraph(planned, study, work, plugin, threads)
    failures = run_branches(graph.workflow, graph.last_nodes, work, plugin, progress)
    for one in planned:
        if failed := [name for name in one.waits_for if name in failures]:
            failures[one.name] = f"It needs {failed[0]}, which failed."
    return failures


def _dropped_analyses(out: Path, planned: Sequence[Planned], study: str) -> list[str]:
    """Return a warning if the folder has analyses that the study file no longer does."""
    names = {one.name for one in planned}
    others = sorted(
        path.parent for path in out.glob(f"*/{RECORD}") if path.parent.name not in names
    )
    if dropped := [folder.name for folder in others if study_of(folder) == study]:
        return [
            f"The study file no longer has {listed(dropped)}, whose results are still in the "
            "folder. The corrected p-values do not allow for having tried them."
        ]
    return []
