"""A node that a workflow can trust the cache of, and that asks a scheduler for what it needs."""

from contextlib import suppress
from math import ceil
from pathlib import Path
from typing import Any

from nipype import Node
from nipype.interfaces.base import traits


class _FreshNode(Node):  # type: ignore[misc]
    """A node that offers a cached result only if it is current and complete.

    A batch plugin takes any result in a node's folder for that of the job, so a job that never
    started would pass on the numbers of an earlier run. Clusters also purge old scratch files.
    """

    _keeps_outdated = False

    def _result_files(self) -> tuple[Path, Path]:
        folder = Path(self.output_dir())
        return folder / f"result_{self.name}.pklz", folder / "outdated.pklz"

    def is_cached(self, rm_outdated: bool = False) -> tuple[bool, bool]:
        with suppress(OSError, EOFError, traits.TraitError):
            cached, current = super().is_cached(rm_outdated)
            if cached and (current or self._keeps_outdated) and self.result.outputs:
                return cached, current
        with suppress(FileNotFoundError):
            Path.replace(*self._result_files())
        return False, False

    def run(self, updatehash: bool = False) -> Any:
        result, outdated = self._result_files()
        self._keeps_outdated = updatehash
        if updatehash and outdated.exists():
            outdated.replace(result)
        return super().run(updatehash)

    def _update_hash(self) -> None:
        """Rename the hash file in place. Nipype's own method writes it where no run finds it."""
        for outdated in Path(self.output_dir()).glob("_0x*.json"):
            outdated.replace(outdated.with_name(f"_0x{self._hashvalue}.json"))


def make_node(interface: Any, name: str, threads: int, mem_gb: float) -> Any:
    """Return a node that asks for so many threads and so much memory."""
    node = _FreshNode(interface, name=name, n_procs=threads, mem_gb=mem_gb)
    # Nipype would delete results that only the outputnode refers to.
    node.config = {"execution": {"remove_unnecessary_outputs": False}}
    # Its Slurm plugins do not pass these on, and SLURMGraph joins them with no space.
    request = f" --cpus-per-task={threads} --mem={ceil(mem_gb * 1024)}M"
    node.plugin_args = {"sbatch_args": request}
    return node
