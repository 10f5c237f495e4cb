"""How the solvers are compiled and cached."""

import hashlib
import logging
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar, cast

import numpy as np
from numba import boolean, njit
from numba.core import event
from numba.extending import intrinsic

Function = TypeVar("Function", bound=Callable[..., Any])

# Passing a literal 0 would make Numba compile the callee a second time, for that literal.
ZERO = cast(int, np.int64(0))

# Numba checks a cached function against its own file only, not against those that it calls.
_SOURCES = hashlib.sha256(
    b"".join(path.read_bytes() for path in sorted(Path(__file__).parent.glob("*.py")))
).hexdigest()[:8]


def _compile(function: Function, **options: bool) -> Any:
    function.__qualname__ += f"_{_SOURCES}"
    return njit(
        function,
        nogil=True,
        error_model="numpy",
        fastmath={"contract"},
        no_cfunc_wrapper=True,
        **options,
    )


def _cached(dispatcher: Any) -> Any:
    with suppress(RuntimeError):  # neither the install folder nor the user's cache is writable
        dispatcher.enable_caching()
    return dispatcher


def compiled(function: Function) -> Function:
    """Compile a function that Python calls, and cache it on disk where there is room.

    Callers supply all workspace. Without Numba's runtime, passing an array costs no atomic
    reference count, which matters where a whole model takes a microsecond.
    """
    return cast(Function, _cached(_compile(function, _nrt=False)))


def allocating(function: Function) -> Function:
    """As `compiled`, for one that makes its own arrays, and so is in no inner loop."""
    return cast(Function, _cached(_compile(function, _nrt=True)))


def helper(function: Function) -> Function:
    """Compile a function that only compiled code calls; it is cached with its callers.

    It is inlined: on a small cohort, passing its arrays would take as long as its work.
    """
    options = {"no_cpython_wrapper": True, "forceinline": True}
    return cast(Function, _compile(function, _nrt=False, **options))


def _trailing_zeros(_: Any, kind: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.cttz(arguments[0], context.get_constant(boolean, False))

    return kind(kind), emit


# A search flags up to 64 entries as bits, which vectorises, and then visits only those.
BITS = 64
lowest_bit = cast(Callable[[int], int], intrinsic(_trailing_zeros))


class _CompileNotice(event.Listener):
    """Explains the pause on first use."""

    told = False

    def on_start(self, started: Any) -> None:
        if not self.told and started.data["dispatcher"].__module__.startswith(__package__):
            self.told = True
            logging.getLogger("svmclass").info(
                "Compiling the solver that this analysis needs. It can take a minute, once."
            )

    def on_end(self, ended: Any) -> None:
        pass


event.register("numba:compile", _CompileNotice())
