"""What Nipype's SLURM plugin leaves undone: cancelling jobs, and hearing Slurm's errors."""

import os
import re
import shlex
import shutil
import subprocess
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from nipype.pipeline import plugins

from svmclass.options.spelling import option
from svmclass.run.progress import Progress
from svmclass.words import joined

_LONGEST_PAUSE = 60  # seconds between questions to the controller
# These stand for options of squeue and scancel, and would hide our jobs or spare them.
_USERS_FILTERS = ("SQUEUE_", "SCANCEL_")
_OTHER_CLUSTER = re.compile(r"(?<!\S)(--clust(e|er|ers)?\b(?!-)|-M)")
_MEMORY_BY_UNIT = re.compile(r"(?<!\S)--mem-per-[cg]pu\b")
_MEMORY_OR_THREADS = re.compile(r"(?<!\S)(--mem\b(?!-bind)|--cpus-per-task|-c)")


def _ask(*command: str, script: str = "") -> subprocess.CompletedProcess[str]:
    """Run one of Slurm's programs, without the user's filters on which jobs it sees."""
    environment = {
        name: value for name, value in os.environ.items() if not name.startswith(_USERS_FILTERS)
    }
    return subprocess.run(
        command, input=script, env=environment, check=False, capture_output=True, text=True
    )


def unsupported_requests(sbatch_args: str, template: str) -> Iterator[str]:
    """Yield a fault for each request in sbatch_args or the template that cannot be honoured."""
    directives = " ".join(re.findall(r"^#SBATCH\s([^#\n]*)", template, re.MULTILINE))
    requests = {"sbatch_args": sbatch_args, "the job template": directives}
    elsewhere = [place for place, text in requests.items() if _OTHER_CLUSTER.search(text)]
    elsewhere += filter(os.environ.get, ("SLURM_CLUSTERS", "SBATCH_CLUSTERS"))
    if elsewhere:
        yield (
            f"The choice of a cluster in {joined(elsewhere)} is not supported: jobs there could "
            "not be followed or cancelled. Remove it, and run on that cluster's login node."
        )
    if _MEMORY_OR_THREADS.search(sbatch_args):
        yield (
            "Each job asks for its own memory and threads, whatever sbatch_args says. "
            f"Use {option('plugin_arg', 'mem_gb=GB')} and {option('jobs')}."
        )
    # A template's --mem just gives way to the job's own, but Slurm takes no memory in two forms.
    if found := _MEMORY_BY_UNIT.search(directives):
        yield (
            f"Each job asks for its own memory, so remove {found[0]} from the job template. "
            f"Use {option('plugin_arg', 'mem_gb=GB')}."
        )


class SLURMPlugin(plugins.SLURMPlugin):  # type: ignore[misc]
    """Nipype's SLURM plugin, made to poll all its jobs at once, and less often as they run on."""

    _queued: frozenset[int] = frozenset()
    _changed = _due = 0.0

    def _submit_batchtask(self, scriptfile: str, node: Any) -> int:
        job: int = super()._submit_batchtask(scriptfile, node)
        self._queued = self._queued | {job}
        self._changed = time.monotonic()
        self._due = 0.0
        return job

    def _is_pending(self, taskid: int) -> bool:
        if (now := time.monotonic()) >= self._due:
            jobs = ",".join(map(str, self._queued | {taskid}))
            answer = _ask("squeue", "--noheader", "--format=%i", f"--jobs={jobs}")
            # Nipype takes a busy controller's failure to answer for the end of the job.
            is_busy = answer.returncode and "Invalid job id" not in answer.stderr
            self._queued = frozenset(
                map(int, jobs.split(",") if is_busy else answer.stdout.split())
            )
            self._due = now + min(max((now - self._changed) / 10, 0.9), _LONGEST_PAUSE)
        return taskid in self._queued


def objection(sbatch_args: str, template: str | None) -> str:
    """Return why Slurm would refuse a job with these arguments, or "" if it would not.

    Nipype does not pass that reason on. Nothing is submitted.
    """
    script = template or "#!/bin/bash"
    script = script if script.startswith("#!") else Path(script).read_text()
    answer = _ask("sbatch", "--test-only", *shlex.split(sbatch_args), script=f"{script}\ntrue\n")
    return answer.stderr.strip() if answer.returncode else ""


def jobs_of(work: Path) -> list[str]:
    """Return the IDs of the queued or running jobs whose scripts are in this work folder."""
    if not any(work.glob("*/batch")) or shutil.which("squeue") is None:
        return []
    listing = _ask("squeue", "--noheader", "--all", f"--user={os.getuid()}", "--format=%i %o")
    jobs = (line.partition(" ") for line in listing.stdout.splitlines())
    return [job for job, _, script in jobs if Path(script).parent.parent.parent == work]


def cancel_jobs(work: Path) -> bool:
    """Cancel the jobs of a work folder, and return whether there were any."""
    if jobs := jobs_of(work):
        _ask("scancel", *jobs)
    return bool(jobs)


def cancel_leftovers(work: Path, progress: Progress) -> None:
    """Cancel any jobs that an earlier run left, which would write into this run's steps."""
    if jobs_of(work):
        with progress.activity("Cancelling the jobs that an earlier run left"):
            await_no_jobs(work)


def await_no_jobs(work: Path) -> None:
    """Cancel the jobs of a work folder, and wait until none is left."""
    while cancel_jobs(work):
        time.sleep(1)
