"""Containers for measures of performance, such as the AUC, keyed by their names."""

from typing import TypeVar

Value = TypeVar("Value")


class Metrics:
    """The base class of the dataclasses that hold each target's estimates of performance."""


class Figures(dict[str, Value]):
    """A dictionary from the name of a measure, such as "auc", to a value such as its p-value.

    Each key is also an attribute, as in ``figures.auc``. The attribute of an absent key is None.
    """

    __slots__ = ()  # so that vars() fails, where it would give no figures

    def __getattr__(self, name: str) -> Value | None:
        if name.startswith("_"):
            raise AttributeError(name)
        return self.get(name)
