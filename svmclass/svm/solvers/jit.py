"""The decorators that compile the solvers with Numba and cache them on disk."""

import logging
from collections.abc import Callable
from typing import Any, TypeVar, cast

import numpy as np
from numba import boolean, njit
from numba.core import event
from numba.extending import intrinsic
from typing_extensions import override

from svmclass.svm.solvers.machine_code import SOURCE_HASH, MachineCode

Function = TypeVar("Function", bound=Callable[..., Any])

# Passing a literal 0 would make Numba compile the callee a second time, for that literal.
ZERO = cast(int, np.int64(0))


def _compile(function: Function, **options: bool) -> Any:
    """Wrap a function with Numba's ``njit``, under a name that changes with any solver's source."""
    function.__qualname__ += f"_{SOURCE_HASH}"
    return njit(
        function,
        nogil=True,
        error_model="numpy",
        fastmath={"contract"},
        no_cfunc_wrapper=True,
        **options,
    )


def _cached(dispatcher: Any) -> Any:
    """Have a function's machine code loaded from disk, and saved there if it must be compiled."""
    dispatcher._cache = MachineCode(dispatcher.py_func)
    return dispatcher


def compiled(function: Function) -> Function:
    """Compile a function that Python calls and that allocates no array, and cache it on disk.

    Callers supply all workspace. Without Numba's runtime, passing an array costs no atomic
    reference count, which matters where a whole model takes a microsecond.
    """
    return cast(Function, _cached(_compile(function, _nrt=False)))


def allocating(function: Function) -> Function:
    """Compile a function that allocates arrays, and cache it on disk.

    Such a function needs Numba's reference counting, so it belongs in no inner loop.
    """
    return cast(Function, _cached(_compile(function, _nrt=True)))


def helper(function: Function) -> Function:
    """Compile a function that only compiled code calls, to be inlined and cached with its callers.

    On a small cohort, passing the function's arrays would take as long as its work.
    """
    options = {"no_cpython_wrapper": True, "forceinline": True}
    return cast(Function, _compile(function, _nrt=False, **options))


def _trailing_zeros(_: Any, integer_type: Any) -> Any:
    """Define the Numba intrinsic that counts the zero bits below an integer's lowest set bit."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.cttz(arguments[0], context.get_constant(boolean, False))

    return integer_type(integer_type), emit


# A search flags up to 64 entries as bits, which vectorises, and then visits only those.
# `lowest_bit` gives the position of the next flag.
BITS = 64
lowest_bit = cast(Callable[[int], int], intrinsic(_trailing_zeros))


class _CompileNotice(event.Listener):
    """A listener that logs, once, that a solver is being compiled, to explain the pause."""

    has_logged = False

    @override
    def on_start(self, started: Any) -> None:
        if self.has_logged:
            return
        if started.data["dispatcher"].__module__.startswith(__package__):
            self.has_logged = True
            logging.getLogger("svmclass").info(
                "Compiling the solver that this analysis needs. It can take a minute, once."
            )

    @override
    def on_end(self, ended: Any) -> None:
        pass


event.register("numba:compile", _CompileNotice())
