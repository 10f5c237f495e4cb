"""The errors that users meet, and a way to gather faults."""

from collections.abc import Iterator
from contextlib import contextmanager

from typing_extensions import override


class InputError(ValueError):
    """One or more faults in the input. Each names what is wrong and the way out."""

    def __init__(self, *faults: str) -> None:
        super().__init__(*faults)
        self.faults = faults

    @override
    def __str__(self) -> str:
        return "\n".join(self.faults)


class RunError(RuntimeError):
    """A step failed for a cause outside the input, such as a killed worker or a refused job."""


class SolverError(ArithmeticError):
    """A model could not be certified as optimal."""


class Faults(list[str]):
    """Collects faults, so that the user hears of them all at once."""

    @contextmanager
    def collect(self, prefix: str = "") -> Iterator[None]:
        """Take over the faults that the block raises."""
        try:
            yield
        except InputError as error:
            self.extend(prefix + fault for fault in error.faults)

    def raise_any(self) -> None:
        """Each of them once, if there are any."""
        if self:
            raise InputError(*dict.fromkeys(self))
