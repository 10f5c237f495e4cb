"""Progress and warnings, on standard error."""

import logging
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from rich import progress
from rich.console import Console

from svmclass.cohort.record import Cohort


class Progress(logging.Handler):
    """Says each thing once. As a log handler, it passes on the library's own notices."""

    def __init__(self, quiet: bool) -> None:
        super().__init__()
        self.quiet, self.said = quiet, set[str]()
        # Users' text must not be read as markup.
        self.console = Console(
            stderr=True, markup=False, highlight=False, emoji=False, soft_wrap=True
        )
        self.spinners = progress.Progress(
            progress.SpinnerColumn(),
            progress.TextColumn("{task.description}"),
            progress.TimeElapsedColumn(),
            console=self.console,
            transient=True,
            disable=quiet or not self.console.is_terminal,
        )
        self.running: dict[str, progress.TaskID] = {}
        logger = logging.getLogger("svmclass")
        logger.handlers = [self]
        logger.setLevel(logging.INFO)

    def emit(self, record: logging.LogRecord) -> None:
        self.say(record.getMessage())

    def say(self, text: str) -> None:
        if not self.quiet:
            self._once(text, "dim")

    def warn(self, warnings: Iterable[str]) -> None:
        for warning in warnings:
            self._once(f"Warning: {warning}", "yellow")

    def tell(self, cohort: Cohort) -> None:
        for note in cohort.notes:
            self.say(f"Note: {note}")
        self.warn(cohort.warnings)

    def _once(self, text: str, style: str) -> None:
        if text not in self.said:
            self.said.add(text)
            self.console.print(text, style=style)

    def start(self, description: str) -> None:
        if self.spinners.disable:
            self.say(f"{description} ...")
        elif description not in self.running:
            self.spinners.start()
            self.running[description] = self.spinners.add_task(description)

    def finish(self, description: str) -> None:
        if description in self.running:
            self.spinners.remove_task(self.running.pop(description))
            if not self.running:
                self.spinners.stop()

    def stop(self) -> None:
        for description in list(self.running):
            self.finish(description)

    @contextmanager
    def step(self, description: str) -> Iterator[None]:
        self.start(description)
        try:
            yield
        finally:
            self.finish(description)
