"""The error that every layer raises for a fault in the user's input."""

from collections.abc import Iterator
from contextlib import contextmanager


class InputError(ValueError):
    """One or more faults in the input. Each names what is wrong and the way out."""

    def __init__(self, *faults: str) -> None:
        super().__init__(*faults)
        self.faults = faults

    def __str__(self) -> str:
        return "\n".join(self.faults)


class Faults(list[str]):
    """Collects faults, so that the user hears of them all at once."""

    @contextmanager
    def collect(self, prefix: str = "") -> Iterator[None]:
        try:
            yield
        except InputError as error:
            self.extend(prefix + fault for fault in error.faults)

    def raise_any(self) -> None:
        if self:
            raise InputError(*dict.fromkeys(self))
