"""A module for each method."""

from typing import Any

from svmclass.errors import InputError
from svmclass.methods.base import Method
from svmclass.methods.ensemble import EnsembleMethod
from svmclass.methods.pairwise import PairwiseMethod
from svmclass.methods.regression import RegressionMethod
from svmclass.methods.rethreshold import RethresholdMethod
from svmclass.targets import Target

_ALL = (RethresholdMethod, PairwiseMethod, EnsembleMethod, RegressionMethod)
# By command. Those that share one share their words too.
METHODS: dict[str, type[Method[Any, Any]]] = {method.name: method for method in reversed(_ALL)}


def method_for(name: str, target: type[Target]) -> type[Method[Any, Any]]:
    """What a command does for this kind of target. Refuses one that it cannot predict."""
    able = {method.name: method for method in _ALL if method.target_type is target}
    if name not in able:
        raise InputError(
            f"The {METHODS[name].noun} cannot predict {target.kind}. Use the command, workflow or "
            f"node of `svmclass {next(iter(able))}`."
        )
    return able[name]
