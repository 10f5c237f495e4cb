"""Figures of performance, such as the AUC, by their names."""

from typing import TypeVar

Value = TypeVar("Value")


class Metrics:
    """The estimates that a target reports of some scores. Each target's is a dataclass."""


class Figures(dict[str, Value]):
    """A value, such as a p-value, for each of whichever figures a target has.

    Each is also an attribute, as in ``figures.auc``. A figure that is absent is None.
    """

    def __getattr__(self, name: str) -> Value | None:
        if name.startswith("_"):
            raise AttributeError(name)
        return self.get(name)
