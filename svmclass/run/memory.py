"""How much memory a run on this machine may have."""

import os
import resource
from contextlib import suppress
from pathlib import Path

_GROUPS = Path("/sys/fs/cgroup")  # by which containers and Slurm set their limits


def available_gb() -> float:
    """Return the smallest of the machine's memory, its control groups' limits and ``ulimit -v``."""
    limits = [os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")]
    if (address_space := resource.getrlimit(resource.RLIMIT_AS)[0]) != resource.RLIM_INFINITY:
        limits.append(address_space)
    with suppress(OSError):
        group = Path(Path("/proc/self/cgroup").read_text().rpartition("::/")[2].strip())
        for folder in (group, *group.parents):
            with suppress(OSError, ValueError):  # it says "max" where there is no limit
                limits.append(int((_GROUPS / folder / "memory.max").read_text()))
    return 1e-9 * min(limits)
