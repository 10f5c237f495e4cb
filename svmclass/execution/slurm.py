"""What Nipype's SLURM plugin leaves undone: cancelling jobs, and hearing Slurm's errors."""

import os
import shlex
import shutil
import subprocess
import time
from pathlib import Path

from nipype.pipeline import plugins


def _ask(*command: str, script: str = "") -> subprocess.CompletedProcess[str]:
    return subprocess.run(command, input=script, check=False, capture_output=True, text=True)


class SLURMPlugin(plugins.SLURMPlugin):  # type: ignore[misc]
    def _is_pending(self, taskid: int) -> bool:
        """Nipype takes a busy controller's failure to answer for the end of the job."""
        answer = _ask("squeue", "--noheader", "--format=%i", f"--jobs={taskid}")
        if answer.returncode:
            return "Invalid job id" not in answer.stderr
        return bool(answer.stdout.strip())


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
    while cancel_jobs(work):
        time.sleep(1)
