"""What a run tells its caller on the way."""

import logging
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import ClassVar

from svmclass.data.cohort.record import Cohort
from svmclass.forecast import FORECASTS, Count, OccasionalLines, counts_going_to


class Progress(ABC):
    """Tells a run's caller of its progress, and says each message only once.

    The terminal and Python callers each have a subclass.
    """

    # Whether `abandon` ends the process, so that Ctrl-C need not wait for compiled code.
    exits: ClassVar[bool] = False

    def __init__(self, quiet: bool) -> None:
        self.quiet = quiet
        self._said = set[str]()
        self._lines = OccasionalLines(self.say)

    @abstractmethod
    def show(self, text: str, is_warning: bool) -> None:
        """Show one message to the user."""

    def say(self, text: str) -> None:
        """Show a message, unless the run is quiet."""
        if not self.quiet:
            self._once(text, False)

    def warn(self, warnings: Iterable[str]) -> None:
        """Show warnings, even if the run is quiet."""
        for warning in warnings:
            self._once(warning, True)

    def _once(self, text: str, is_warning: bool) -> None:
        if text not in self._said:
            self._said.add(text)
            self.show(text, is_warning)

    def note(self, notes: Iterable[str]) -> None:
        """Show notes: things that the user should know, but need not act on."""
        for note in notes:
            self.say(f"Note: {note}")

    def tell(self, cohort: Cohort) -> None:
        """Show the notes and warnings that reading or auditing a cohort gave."""
        self.note(cohort.notes)
        self.warn(cohort.warnings)

    def announce(self, estimate: str) -> None:
        """Show an estimate of how long the run will take."""
        self.say(estimate)

    def count(self, count: Count) -> None:
        """Show how far a long loop has come. By default, that is a line now and then."""
        self._lines(count)

    @contextmanager
    def announcing_forecasts(self) -> Iterator[None]:
        """Show the counts and estimates of time that this process's steps make in the block."""

        def take_over(record: logging.LogRecord) -> bool:
            self.announce(record.getMessage())
            return False

        FORECASTS.addFilter(take_over)
        try:
            with counts_going_to(self.count):
                yield
        finally:
            FORECASTS.removeFilter(take_over)

    def mark(self, description: str, is_running: bool) -> None:
        """Show that an activity has started or ended."""
        if is_running:
            self.say(f"{description} ...")

    def abandon(self) -> None:  # noqa: B027
        """Act on Ctrl-C while nodes are running in this process. By default, do nothing."""

    @contextmanager
    def activity(self, description: str) -> Iterator[None]:
        """Show an activity as running for as long as the block takes."""
        self.mark(description, True)
        try:
            yield
        finally:
            self.mark(description, False)
