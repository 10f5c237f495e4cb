"""What Nipype's SLURM plugin leaves undone: cancelling jobs, and hearing Slurm's errors."""

import os
import shlex
import shutil
import subprocess
import time
from pathlib import Path
from typing import Any

from nipype.pipeline import plugins

_LONGEST_PAUSE = 60  # seconds between questions to the controller


def _ask(*command: str, script: str = "") -> subprocess.CompletedProcess[str]:
    return subprocess.run(command, input=script, check=False, capture_output=True, text=True)


class SLURMPlugin(plugins.SLURMPlugin):  # type: ignore[misc]
    """Asks the controller about all its jobs at once, and the less often the longer they take."""

    _queued: frozenset[int] = frozenset()
    _changed = _due = 0.0

    def _submit_batchtask(self, scriptfile: str, node: Any) -> int:
        job: int = super()._submit_batchtask(scriptfile, node)
        self._queued, self._changed, self._due = self._queued | {job}, time.monotonic(), 0.0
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
    """Why Slurm would refuse such a job, which Nipype does not pass on. Nothing is submitted."""
    script = template or "#!/bin/bash"
    script = script if script.startswith("#!") else Path(script).read_text()
    answer = _ask("sbatch", "--test-only", *shlex.split(sbatch_args), script=f"{script}\ntrue\n")
    return answer.stderr.strip() if answer.returncode else ""


def jobs_of(work: Path) -> list[str]:
    """A job is known by its script, which Nipype keeps in the work folder."""
    if not any(work.glob("*/batch")) or shutil.which("squeue") is None:
        return []
    listing = _ask("squeue", "--noheader", "--all", f"--user={os.getuid()}", "--format=%i %o")
    jobs = (line.partition(" ") for line in listing.stdout.splitlines())
    return [job for job, _, script in jobs if Path(script).parent.parent.parent == work]


def cancel_jobs(work: Path) -> bool:
    """Whether there were any."""
    if jobs := jobs_of(work):
        _ask("scancel", *jobs)
    return bool(jobs)


def await_no_jobs(work: Path) -> None:
    """Cancel them until none is left."""
    while cancel_jobs(work):
        time.sleep(1)
