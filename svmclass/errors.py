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
    """A fitted model failed the check that it is the optimum."""


class Faults(list[str]):
    """A list of faults in the input, so that the user hears of them all at once."""

    @contextmanager
    def collect(self, prefix: str = "") -> Iterator[None]:
        """Add the faults of any `InputError` that the block raises, each after ``prefix``."""
        try:
            yield
        except InputError as error:
            self.extend(prefix + fault for fault in error.faults)

    def raise_any(self) -> None:
        """Raise an `InputError` with each distinct fault, if there are any."""
        if self:
            raise InputError(*dict.fromkeys(self))
