"""Running a workflow through a Nipype plugin, with progress in place of Nipype's log."""

import errno
import os
import re
import sys
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import BrokenExecutor, Future, InvalidStateError, wait
from contextlib import chdir, contextmanager, suppress
from contextvars import copy_context
from pathlib import Path
from typing import Any

from networkx import descendants
from nipype.interfaces.base import isdefined
from nipype.pipeline import plugins
from nipype.pipeline.engine.utils import topological_sort

from svmclass.analyses.map_files import published_name
from svmclass.data.cohort.record import Cohort
from svmclass.errors import InputError, RunError
from svmclass.interfaces.base import FAULTS_FILE, Interface
from svmclass.io.records import load_record
from svmclass.io.result_files import read_json
from svmclass.options.spelling import option, uses_flags
from svmclass.run import slurm
from svmclass.run.plugin import Plugin
from svmclass.run.progress import Progress
from svmclass.run.workers import Workers, silenced


def run_workflow(workflow: Any, work: Path, plugin: Plugin, progress: Progress) -> dict[str, Path]:
    """Run a workflow in ``work``. Return the result files by their names in a results folder."""

    def tell_audit(node: Any) -> None:
        if node.name == "audit":
            progress.tell(load_record(Path(node.result.outputs.cohort_file), Cohort))

    run = _Run(plugin, work, progress, tell_audit)
    with _running(workflow, run, stops_at_failure=True):
        try:
            graph = run.to_the_end(workflow)
        except Exception as error:
            run.stop()
            raise run.explained(error, run.failed) from error
        return _result_files(graph)


def run_branches(
    workflow: Any, last_nodes: Mapping[str, Any], work: Path, plugin: Plugin, progress: Progress
) -> dict[str, str]:
    """Run as much of a workflow as can be. Return why each branch that did not end failed.

    ``last_nodes`` has the node that ends each branch, by the name that the user knows it by.
    """
    pending = {node.name: name for name, node in last_nodes.items()}

    def tell_end(node: Any) -> None:
        if name := pending.pop(node.name, None):
            done = len(last_nodes) - len(pending)
            progress.say(f"Finished {name} ({done:,} of {len(last_nodes):,}).")

    run = _Run(plugin, work, progress, tell_end)
    with _running(workflow, run, stops_at_failure=False):
        try:
            run.to_the_end(workflow)
        except Exception as error:
            run.stop()
            if not run.failed:
                raise run.explained(error, []) from error
            causes = dict.fromkeys(pending, error)
            for node in reversed(run.failed):
                reached = _names_after(workflow, node)
                causes |= dict.fromkeys(
                    reached & pending.keys(), run.explained(_error_of(node), [node])
                )
            return {
                pending[last]: str(run.explained(error, []) if cause is error else cause)
                for last, cause in causes.items()
            }
    return {}


@contextmanager
def _running(workflow: Any, run: "_Run", stops_at_failure: bool) -> Iterator[None]:
    """Set up a workflow, and Nipype, for a run inside the block. Stop it at Ctrl-C."""
    plugin = run.plugin
    work = run.work
    if plugin.submits:
        os.environ.setdefault("LOGNAME", str(os.getuid()))  # Nipype names the jobs by it
    workflow.base_dir = str(work)
    workflow.config["execution"] |= {
        "crashdump_dir": str(work),
        "crashfile_format": "txt",
        "stop_on_first_crash": stops_at_failure,
        "poll_sleep_duration": 1 if plugin.submits else 0.1,
        "job_finished_timeout": plugin.job_finished_timeout,
        # A nipype.cfg that turned these the other way would lose or mix up results.
        "local_hash_check": True,
        "remove_node_directories": False,
        "create_report": False,
    }
    for node in map(workflow.get_node, workflow.list_node_names()):
        if isinstance(node.interface, Interface):
            node.inputs.names_flags = uses_flags()
    # The second would log a lost worker again. Nipype can be cut short in another folder.
    with (
        silenced("nipype", "concurrent.futures"),
        chdir(Path.cwd()),
        run.progress.announcing_forecasts(),
    ):
        try:
            yield
        except KeyboardInterrupt:
            run.stop()
            if plugin.name == "Linear":
                run.progress.abandon()
            raise


class _Run:
    """One run of a workflow: it follows the nodes, stops them, and explains a failure."""

    def __init__(
        self, plugin: Plugin, work: Path, progress: Progress, at_end: Callable[[Any], None]
    ) -> None:
        self.plugin = plugin
        self.work = work
        self.progress = progress
        self.at_end = at_end  # It is called with each node that ends well.
        self.outcome: Future[Any] = Future()
        self.failed: list[Any] = []
        self.latest: Any = None  # the node that started last
        self.running: dict[str, str] = {}  # what each running node is doing
        self.stopping = False
        self.thread: threading.Thread | None = None
        self.runner = getattr(slurm if plugin.name == "SLURM" else plugins, f"{plugin.name}Plugin")(
            plugin_args=plugin.arguments | {"status_callback": self._follow}
        )
        if plugin.name == "MultiProc":
            self.runner.pool.shutdown()
            self.runner.pool = Workers(plugin.arguments["n_procs"], self._fail)

    def to_the_end(self, workflow: Any) -> Any:
        """Run the workflow, and return its graph of finished nodes.

        Python hears Ctrl-C only between its own instructions, so the work gets a thread of its own.
        It gets none if the process must outlive Ctrl-C, since nothing can end a running thread.
        """
        if self.plugin.name == "Linear" and not self.progress.exits:
            return workflow.run(plugin=self.runner)

        def run() -> None:
            try:
                self.outcome.set_result(workflow.run(plugin=self.runner))
            except BaseException as error:
                self._fail(error)

        self.thread = threading.Thread(target=copy_context().run, args=(run,), daemon=True)
        self.thread.start()
        while not wait([self.outcome], timeout=0.2).done:
            pass
        return self.outcome.result()

    def stop(self) -> None:
        """Start no more nodes, and end the workers or cancel the jobs that are running."""
        self.stopping = True
        for activity in list(self.running.values()):
            self.progress.mark(activity, False)
        self.runner._get_result = self._check_running  # or Nipype would wait for ever
        if self.plugin.name == "MultiProc":
            self.runner.pool.dismiss()
        elif self.plugin.name == "SLURM":
            wait([self.outcome], timeout=1)  # for a job that is just being submitted
            slurm.cancel_jobs(self.work)
        elif self.plugin.submits:
            self.progress.warn(["Cancel any jobs that are still queued before you run again."])
        if self.thread and not self.progress.exits:
            self.thread.join(timeout=5)

    def explained(self, error: Exception, failed: Sequence[Any]) -> Exception:
        """Return the error to show the user for a failure that Nipype reported, of these nodes."""
        for node in failed:
            with suppress(OSError, ValueError):
                return InputError(*read_json(Path(node.output_dir()) / FAULTS_FILE))
        codes = map(int, re.findall(r"\[Errno (\d+)\]", str(error)))
        if full := {errno.ENOSPC, errno.EDQUOT, errno.EFBIG}.intersection(codes):
            return OSError(min(full), os.strerror(min(full)), str(self.work))
        return RunError(
            f"{self._cause(error, failed)}\nRepeat the command to resume from the finished steps."
        )

    def _cause(self, error: Exception, failed: Sequence[Any]) -> str:
        if isinstance(error, BrokenExecutor):
            return "A worker process was killed, perhaps for lack of memory."
        if self.plugin.name == "SLURM" and self.latest and not failed:
            given = self.plugin.arguments
            request = (
                f"{given.get('sbatch_args', '')} {self.latest.plugin_args.get('sbatch_args', '')}"
            )
            if reason := slurm.objection(request, given.get("template")):
                advice = f"Check {option('plugin_arg')} and {option('jobs')}."
                return f"Slurm refused a job. {advice}\n{reason}"
        step = f"The step {failed[0].name}" if failed else "A step"
        if self.plugin.submits and failed and not _left_traceback(failed[0]):
            return (
                f"{step} ended without a result: its job was cancelled, or ran out of time or "
                f"memory, or could not reach {self.work}. Any log is in steps/batch there."
            )
        reason = (str(error).strip().splitlines() or [type(error).__name__])[-1].strip()
        return f"{step} failed: {reason}\nThe details are in {self.work}."

    def _fail(self, error: BaseException) -> None:
        with suppress(InvalidStateError):  # the first failure is the one to report
            self.outcome.set_exception(error)

    def _check_running(self, *_: object) -> None:
        if self.stopping:
            raise RuntimeError("The run was stopped.")

    def _follow(self, node: Any, status: str) -> None:
        """Take Nipype's notice that a node has started, ended or failed."""
        self._check_running()  # before Nipype submits another job
        if status == "exception":
            self.failed.append(node)
        elif status == "start":
            self.latest = node
        if activity := getattr(node.interface, "activity", None):
            if status == "start":
                self.running[node.fullname] = activity
            else:
                self.running.pop(node.fullname, None)
            self.progress.mark(activity, activity in self.running.values())  # of any of its nodes
        # Nipype also reports the end of a node that failed, or that it skipped after a failure.
        is_skipped = self.plugin.name == "Linear" and node is not self.latest
        if status == "end" and not (sys.exception() or is_skipped or node in self.failed):
            self.at_end(node)


def _names_after(workflow: Any, node: Any) -> set[str]:
    """Return the name of a running node, or of its sub-workflow, and of all that depend on it."""
    outermost = workflow.get_node(node.fullname.split(".")[1])
    return {outermost.name, *(later.name for later in descendants(workflow._graph, outermost))}


def _error_of(node: Any) -> Exception:
    """Return an error with the traceback that a failed node left, if it left one."""
    with suppress(OSError, AttributeError, EOFError):
        return RuntimeError(node.result.runtime.traceback)
    return RuntimeError("It left no message.")


def _left_traceback(node: Any) -> bool:
    """Return whether a node's job ran far enough to save a traceback."""
    return Path(node.output_dir(), "crashstore.pklz").exists()


def _result_files(graph: Any) -> dict[str, Path]:
    """Return the files that the nodes publish. A later node's replaces an earlier one's."""
    files = {}
    for node in topological_sort(graph)[0]:
        if not isinstance(node.interface, Interface):
            continue
        outputs = node.result.outputs.get()
        for value in filter(isdefined, (outputs[name] for name in node.interface.published)):
            for path in map(Path, value if isinstance(value, list) else [value]):
                files[str(published_name(path.relative_to(node.output_dir())))] = path
    return files
