"""Checking a workflow's arguments."""

import inspect
from collections.abc import Callable
from functools import wraps
from typing import Any, TypeVar, cast

from svmclass.options.catalogue import OPTIONS, Options
from svmclass.options.kinds import POSITIVE, SWITCH, Option, text, whole, with_parameters
from svmclass.options.spelling import check_names, keyword, spelled_as

# The arguments of workflows that are no command's options.
ARGUMENTS = OPTIONS | {
    "permutation_jobs": Option(whole(1), "Nodes to split the permutations over.", 1),
    "fold_jobs": Option(whole(1), "Nodes to split the outer folds over.", 1),
    "name": Option(text("NAME"), "The name of the workflow, and of its folder."),
    "report": Option(SWITCH, "Write the report.", True),
    "num_threads": OPTIONS["jobs"],
    "mem_gb": Option(POSITIVE, "The memory that each node asks for.", 1.0),
}


Builder = TypeVar("Builder", bound=Callable[..., Any])


def checked(build: Builder) -> Builder:
    """Make a workflow's function check its arguments as the command does, before a node is made.

    The arguments are also added to its docstring, as its Parameters.
    """
    parameters = inspect.signature(build).parameters

    @wraps(build)
    def checking(**given: Any) -> Any:
        with spelled_as(keyword):
            check_names(given, parameters)
            for name in given.keys() & ARGUMENTS.keys():
                given[name] = ARGUMENTS[name].parse(name, given[name])
            Options.among(given).conflicts().raise_any()
        return build(**given)

    entries = [ARGUMENTS[name].as_parameter(name) for name in parameters]
    checking.__doc__ = with_parameters(build, entries)
    return cast(Builder, checking)
