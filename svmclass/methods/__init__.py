"""A module for each method."""

from typing import Any

from svmclass.methods.base import Method
from svmclass.methods.ensemble import EnsembleMethod
from svmclass.methods.rethreshold import RethresholdMethod

METHODS: dict[str, type[Method[Any, Any]]] = {
    RethresholdMethod.name: RethresholdMethod,
    EnsembleMethod.name: EnsembleMethod,
}
