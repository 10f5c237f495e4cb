"""Checking a workflow's arguments."""

import inspect
from collections.abc import Callable
from functools import wraps
from typing import Any, TypeVar, cast

from svmclass.errors import InputError
from svmclass.options.catalogue import OPTIONS, Options
from svmclass.options.kinds import POSITIVE, SWITCH, Option, whole
from svmclass.options.spelling import check_names

# The arguments of workflows that are no command's options.
ARGUMENTS = OPTIONS | {
    "permutation_jobs": Option(whole(1), "Nodes to split the permutations over.", 1),
    "fold_jobs": Option(whole(1), "Nodes to split the outer folds over.", 1),
    "report": Option(SWITCH, "Write the report.", True),
    "num_threads": OPTIONS["jobs"],
    "mem_gb": Option(POSITIVE, "The memory that each node asks for.", 1.0),
}


Builder = TypeVar("Builder", bound=Callable[..., Any])


def checked(build: Builder) -> Builder:
    """Checks a workflow's arguments as the command does its options, before a node is made."""

    @wraps(build)
    def checking(**given: Any) -> Any:
        check_names(given, inspect.signature(build).parameters)
        for name in given.keys() & ARGUMENTS.keys():
            given[name] = ARGUMENTS[name].parse(name, given[name])
        options = Options.among(given)
        if conflicts := options.conflicts():
            raise options.for_python(InputError(*conflicts))
        return build(**given)

    return cast(Builder, checking)
