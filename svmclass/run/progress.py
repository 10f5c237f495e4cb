"""What a run tells its caller on the way."""

import logging
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import ClassVar

from svmclass.data.cohort.record import Cohort
from svmclass.forecast import FORECASTS


class Progress(ABC):
    """Says each thing once. The terminal and Python callers each have a subclass."""

    # Whether `abandon` ends the process, so that Ctrl-C need not wait for compiled code.
    exits: ClassVar[bool] = False

    def __init__(self, quiet: bool) -> None:
        self.quiet, self._said = quiet, set[str]()

    @abstractmethod
    def show(self, text: str, is_warning: bool) -> None:
        """Pass on one message."""

    def say(self, text: str) -> None:
        """Something that ``quiet`` leaves out."""
        if not self.quiet:
            self._once(text, False)

    def warn(self, warnings: Iterable[str]) -> None:
        """Things that are said even when quiet."""
        for warning in warnings:
            self._once(warning, True)

    def _once(self, text: str, is_warning: bool) -> None:
        if text not in self._said:
            self._said.add(text)
            self.show(text, is_warning)

    def note(self, notes: Iterable[str]) -> None:
        """Things that the user should know, but need not act on."""
        for note in notes:
            self.say(f"Note: {note}")

    def tell(self, cohort: Cohort) -> None:
        """Its notes and warnings."""
        self.note(cohort.notes)
        self.warn(cohort.warnings)

    def announce(self, estimate: str) -> None:
        """That the run will be long."""
        self.say(estimate)

    @contextmanager
    def announcing_forecasts(self) -> Iterator[None]:
        """Announce the estimates of time that steps in this process make inside the block."""

        def take_over(record: logging.LogRecord) -> bool:
            self.announce(record.getMessage())
            return False

        FORECASTS.addFilter(take_over)
        try:
            yield
        finally:
            FORECASTS.removeFilter(take_over)

    def mark(self, description: str, is_running: bool) -> None:
        """A step has started or ended."""
        if is_running:
            self.say(f"{description} ...")

    def abandon(self) -> None:  # noqa: B027
        """The run was interrupted while its steps were in this process."""

    @contextmanager
    def step(self, description: str) -> Iterator[None]:
        """Marks the start and the end of a block."""
        self.mark(description, True)
        try:
            yield
        finally:
            self.mark(description, False)
