"""``--plugin`` and ``--plugin-arg``, checked before any work."""

import math
import shlex
import shutil
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from svmclass.errors import Faults, InputError
from svmclass.options.spelling import option
from svmclass.run.slurm import unsupported_requests

# Each batch plugin, with the program that it submits jobs by.
_SUBMITTERS = {"SLURM": "sbatch", "SGE": "qsub", "PBS": "qsub", "LSF": "bsub"}
_SHARES_ON_A_CLUSTER = 8
_SHARED_DISK_SECONDS = 60.0


def _count(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise ValueError("a whole number from 1 up")
    return int(text)


def _amount(text: str) -> float:
    if not text.replace(".", "", 1).isdecimal() or not 0 < float(text) < math.inf:
        raise ValueError("a number above 0")
    return float(text)


_Readers = dict[str, Callable[[str], Any]]
_LOCAL: _Readers = {"permutation_jobs": _count, "fold_jobs": _count}
_SCHEDULED: _Readers = _LOCAL | {"mem_gb": _amount, "max_jobs": _count}
_BATCH: _Readers = _SCHEDULED | {
    "template": str,
    "job_finished_timeout": _amount,
}
# Nipype ignores a key that it does not know, so a misspelt one would pass unseen.
_ARGUMENTS: dict[str, _Readers] = {
    "Linear": _LOCAL,
    "MultiProc": _SCHEDULED | {"n_procs": _count, "memory_gb": _amount},
    "SLURM": _BATCH | {"sbatch_args": str, "jobid_re": str},
    "SGE": _BATCH | {"qsub_args": str},
    "PBS": _BATCH | {"qsub_args": str},
    "LSF": _BATCH | {"bsub_args": str},
}


@dataclass(frozen=True)
class Plugin:
    """The Nipype plugin of a run, with the arguments for Nipype and those that svmclass acts on."""

    name: str
    arguments: dict[str, Any]
    permutation_jobs: int
    fold_jobs: int
    mem_gb: float | None
    job_finished_timeout: float

    @property
    def submits(self) -> bool:
        """Whether the plugin submits each node as a job to a cluster's scheduler."""
        return self.name in _SUBMITTERS

    @classmethod
    def parse(cls, given: str, pairs: Sequence[str], jobs: int, work: Path) -> Self:
        """Check a plugin's name and its KEY=VALUE arguments. Raise every fault at once."""
        name = next((name for name in _ARGUMENTS if name.lower() == given.lower()), None)
        if name is None:
            raise InputError(f"{option('plugin', given)}: choose one of {', '.join(_ARGUMENTS)}.")
        faults = Faults()
        arguments = dict[str, Any]()
        for pair in pairs:
            with faults.collect(f"{option('plugin_arg', pair)}: "):
                key, value = _read(pair, name)
                if arguments.setdefault(key, value) != value:
                    raise InputError(f"{key} was given already, as {arguments[key]}. Give it once.")
        if name in _SUBMITTERS:
            faults += _cluster_faults(name, arguments, work)
        faults.raise_any()
        shares = arguments.pop(
            "permutation_jobs", _SHARES_ON_A_CLUSTER if name in _SUBMITTERS else 1
        )
        folds = arguments.pop("fold_jobs", 1)
        memory = arguments.pop("mem_gb", None)
        patience = arguments.pop("job_finished_timeout", _SHARED_DISK_SECONDS)
        if name == "MultiProc":
            # A step that asks for more than the limits runs alone.
            arguments = {"n_procs": jobs, "raise_insufficient": False} | arguments
        return cls(name, arguments, shares, folds, memory, patience)


def _read(pair: str, plugin: str) -> tuple[str, Any]:
    """Return the key and the checked value of one KEY=VALUE argument of a plugin."""
    key, equals, text = pair.partition("=")
    readers = _ARGUMENTS[plugin]
    if not equals or key not in readers:
        raise InputError(
            f"give KEY=VALUE. The keys of {option('plugin', plugin)} are {', '.join(readers)}."
        )
    try:
        return key, readers[key](text)
    except ValueError as error:
        raise InputError(f"give {error}.") from error


def _cluster_faults(name: str, arguments: dict[str, Any], work: Path) -> list[str]:
    """Return the reasons why jobs could not be submitted. Make any template's path absolute."""
    faults = []
    if shutil.which(_SUBMITTERS[name]) is None:
        faults.append(
            f"{option('plugin', name)} needs {_SUBMITTERS[name]}, which is not on the PATH. Run on "
            f"the cluster's login node, or leave out {option('plugin')}."
        )
    if shlex.quote(str(work)) != str(work):
        faults.append(
            f"Nipype's {name} plugin hands {work} to a shell unquoted. Give a "
            f"{option('work_dir')} without spaces or special characters."
        )
    script = arguments.get("template", "")
    if script and not script.startswith("#!"):
        if Path(script).is_file():
            arguments["template"] = str(Path(script).absolute())
            script = Path(script).read_text(errors="replace")
        else:
            faults.append(f"The job template {script} does not exist. Check the path.")
    if name == "SLURM":
        faults += unsupported_requests(arguments.get("sbatch_args", ""), script)
    return faults
