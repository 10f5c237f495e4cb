"""The solvers' machine code, which is made when svmclass is installed and is kept in the package.

Numba's own cache cannot be shipped: it serves one model of processor, and only from a folder that
can be written to. It stays in use for whatever the installed code does not fit, such as another
version of Numba.
"""

import hashlib
import os
import pickle
import platform
import sys
from collections.abc import Callable
from functools import cache, cached_property
from pathlib import Path
from typing import Any

import llvmlite.binding
import numba
from numba.core import serialize
from numba.core.caching import FunctionCache, NullCache
from numba.core.compiler import CompileResult
from numba.core.runtime import rtsys
from typing_extensions import override

HOME = Path(__file__).parent / "_machine_code"
# Set in the processes that compile for the package, which write there and not to Numba's cache.
IS_BUILDING = "SVMCLASS_PRECOMPILING"

# Numba checks a cached function against its own file only, not against those that it calls. So
# both caches are keyed by this hash of all the solvers' files.
SOURCE_HASH = hashlib.sha256(
    b"".join(path.read_bytes() for path in sorted(Path(__file__).parent.glob("*.py")))
).hexdigest()[:8]

_X86_64_V3 = ("avx", "avx2", "bmi", "bmi2", "f16c", "fma", "lzcnt", "movbe", "xsave")


@cache
def instruction_set() -> str:
    """Return LLVM's name for the family of processors that this one belongs to.

    Code for a family also runs on a cluster's other nodes, and wherever a container is taken.
    """
    if platform.machine() != "x86_64":
        return "generic"
    features = llvmlite.binding.get_host_cpu_features()
    return "x86-64-v3" if all(features.get(name) for name in _X86_64_V3) else "x86-64"


def folder() -> Path:
    """Return the folder of the machine code that fits this source, Python, Numba and processor."""
    versions = (sys.implementation.cache_tag, numba.__version__, llvmlite.__version__)
    machine = (sys.platform, platform.machine(), instruction_set())
    return HOME / "_".join([SOURCE_HASH, *versions, *machine])


class MachineCode(NullCache):
    """Where Numba finds one function's compiled code: in the package, or else in its own cache."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self.function = function

    @cached_property
    def _numbas_cache(self) -> Any:
        try:
            return FunctionCache(self.function)
        except RuntimeError:  # Neither the install folder nor the user's cache is writable.
            return NullCache()

    def file_for(self, argument_types: Any) -> Path:
        """Return the package's file for the function's code with these types of arguments."""
        digest = hashlib.sha256(str(argument_types).encode()).hexdigest()[:8]
        return folder() / f"{self.function.__name__}-{digest}.pickle"

    @override
    def load_overload(self, argument_types: Any, context: Any) -> Any:
        file = self.file_for(argument_types)
        if not file.exists():
            return self._numbas_cache.load_overload(argument_types, context)
        # Running needs Numba's memory manager, but not the compiler that its own cache loads.
        rtsys.initialize(context)
        return CompileResult._rebuild(context, *pickle.loads(file.read_bytes()))

    @override
    def save_overload(self, argument_types: Any, compiled: Any) -> None:
        if IS_BUILDING not in os.environ:
            self._numbas_cache.save_overload(argument_types, compiled)
            return
        # Another process of the build may look for the file at any moment.
        file = self.file_for(argument_types)
        unfinished = file.with_suffix(f".{os.getpid()}")
        unfinished.write_bytes(serialize.dumps(compiled._reduce()))
        unfinished.replace(file)
